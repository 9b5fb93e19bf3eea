//! The C ABI of `libamdhip64.so`, on an emulated GPU.

mod names;

pub use names::{CORE_SONAME, HIP_SONAMES, VERSION_NODES};
