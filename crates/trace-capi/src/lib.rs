//! `librocprof-trace-decoder.so`: AMD's C interface to a thread trace decoder, versions 0.1 and 0.2, on
//! [`wavetank_trace`].
//!
//! `include/rocprof_trace_decoder.h` declares it, and states what each function asks of its caller. The `unsafe` blocks
//! here rest on that.

mod abi;
mod chunks;
mod exports;
mod handle;
mod parse;
mod source;
