//! The exported functions, grouped as in HIP's reference. Handles and device pointers are passed as numbers.

mod capture;
mod context;
mod copy;
mod device;
mod event;
mod executable;
mod graph;
mod launch;
mod library;
mod memory;
mod memset;
mod module;
mod node;
mod pointer;
mod pool;
mod properties;
mod rtc;
mod stream;
mod unsupported;
