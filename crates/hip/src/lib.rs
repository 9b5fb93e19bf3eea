//! The C ABI of `libamdhip64.so`, on an emulated GPU.
//!
//! `abi` has the types of HIP's headers, `calls` the exported functions, `runtime` the state behind them, and
//! `rtc` the run-time compiler. The library is preloaded into every child of `wavetank run`, so it has no constructor:
//! nothing happens until a call.

// Functions, fields and constants keep the names that they have in C.
#![allow(non_snake_case, non_upper_case_globals)]

#[macro_use]
mod error;
#[macro_use]
mod entry;

mod abi;
mod calls;
mod console;
mod fork;
mod handle;
mod names;
mod pointer;
mod python;
mod rtc;
mod runtime;

pub use names::{CORE_SONAME, HIP_SONAMES, VERSION_NODES};
