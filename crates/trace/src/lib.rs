//! Thread traces (SQTT, also called ATT) of AMD GPUs, decoded in layers that can each be used alone.
//!
//! | Layer | From | To |
//! |---|---|---|
//! | [`token`] | the bytes of one shader engine | timed tokens, and back |
//! | [`wave`] | tokens | waves, occupancy, dispatches, events and other records |
//! | [`stitch`] | a wave and its code | a program counter for each instruction |
//! | [`scan`] | the same bytes, undecoded | dispatches and their offsets; parts that stand alone |
//! | [`capture`] | a folder, a file or an archive | traces, and the code that goes with them |
//! | [`stats`] | a capture | totals for each instruction |
//! | [`export`] | a capture | the folders that AMD's viewer opens |
//! | [`health`] | what decoding met | warnings that say what is missing, and what to change |
//! | [`modelled`] | the file beside a modelled trace | figures that no hardware reports |

pub mod capture;
pub mod cpu;
mod error;
pub mod export;
mod header;
pub mod health;
pub mod modelled;
pub mod scan;
pub mod stats;
pub mod stitch;
pub mod token;
pub mod wave;

pub use error::{Cause, TraceError};
pub use header::{Generation, Header};

/// A time or a length of time, in cycles of the shader clock. Each trace has its own origin.
pub type Cycle = i64;
