//! The instruction sets of AMD GPUs.

mod decode;
pub mod encoding;
mod float8;
mod format;
mod image;
mod instruction;
mod matrix;
mod names;
mod operand;
mod print;
mod processor;
mod resolve;
mod source;
pub mod table;
mod target;
pub mod wait;

pub use decode::{DecodeError, Decoder};
pub use float8::Float8;
pub use format::{Extension, Field, Format};
pub use instruction::Instruction;
pub use matrix::{MatrixLayout, MatrixPlace, MatrixShape};
pub use operand::{Half, InlineFloat, NumberType, Operand, Role, Special, Value};
pub use print::Surroundings;
pub use processor::{Capabilities, Family, Generation, Processor, WaveSize};
pub use target::{Setting, Target, TargetError};
