//! Run AMD GPU kernels on an ordinary CPU.

pub mod findings;
pub mod settings;
