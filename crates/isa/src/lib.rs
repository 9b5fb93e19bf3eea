//! The instruction sets of AMD GPUs.
//!
//! A [`Processor`] says what a GPU has. A [`Decoder`] turns its machine code into [`Instruction`]s, which give their
//! operands by [`Role`], their modifiers by [`Field`], and LLVM's text through `Display`. An
//! [`Encoder`](parse::Encoder) turns that text back into instructions.
//!
//! ```
//! use wavetank_isa::{Decoder, Role, Value, WaveSize};
//!
//! let decoder = Decoder::new("gfx942".parse()?, WaveSize::Wave64);
//! let add = decoder.decode(&0x3802_0702_u32.to_le_bytes())?;
//! assert_eq!(add.to_string(), "v_addc_co_u32_e32 v1, vcc, v2, v3, vcc");
//! assert_eq!(add.operand(Role::Src1).map(|source| source.value), Some(Value::Vgpr(3)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod access;
mod banks;
mod buffer_format;
mod decode;
mod encode;
pub mod encoding;
mod format;
pub mod hazard;
mod image;
mod instruction;
mod matrix;
mod names;
mod operand;
pub mod parse;
mod print;
mod processor;
mod register;
mod resolve;
mod restrictions;
mod small_float;
mod source;
mod syntax;
pub mod table;
mod target;
pub mod wait;

pub use access::Access;
pub use banks::{LdsBanks, LdsCycles};
pub use buffer_format::{BufferFormat, NumberFormat};
pub use decode::{DecodeError, Decoder};
pub use format::{Extension, Field, Format};
pub use instruction::Instruction;
pub use matrix::{MatrixLayout, MatrixName, MatrixPlace, MatrixShape, Transposition};
pub use operand::{Half, InlineFloat, NumberType, Operand, Role, Special, Value};
pub use print::Surroundings;
pub use processor::{Capabilities, Family, Generation, Processor, WaveSize};
pub use register::{RegisterFile, Registers};
pub use small_float::{SmallFloat, SmallFloatFacts, e8m0_to_f32};
pub use target::{Setting, Target, TargetError};
