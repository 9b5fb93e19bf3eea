//! The instruction sets of AMD GPUs.

mod decode;
mod format;
mod instruction;
mod operand;
mod processor;
mod target;

pub use decode::{DecodeError, Decoder};
pub use format::{Extension, Field, Format};
pub use instruction::Instruction;
pub use operand::{Half, InlineFloat, NumberType, Operand, Role, Special, Value};
pub use processor::{Capabilities, Family, Generation, Processor, WaveSize};
pub use target::{Setting, Target, TargetError};
