//! A cycle model of a compute unit: instruction streams in, times and thread traces out.
//!
//! | Module | Its job |
//! |---|---|
//! | [`machine`] | The parameters of each target |
//! | `op`, `stream` | What the model needs to know of an instruction, and of a wave |
//! | `unit` | The model: four SIMDs, their LDS and their way to memory |
//! | [`replay`] | Runs the waves of a real capture through it |
//! | [`profile`] | Runs emulated waves through it, and writes their trace |

pub mod machine;
mod op;
pub mod profile;
pub mod replay;
mod stream;
mod unit;
