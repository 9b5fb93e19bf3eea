//! The exported functions, grouped as in HIP's reference. Handles and device pointers are passed as numbers.

mod advice;
mod capture;
mod context;
mod copy;
mod device;
mod dot;
mod event;
mod executable;
mod graph;
mod graph_memory;
mod launch;
mod library;
mod memory;
mod memset;
mod module;
mod multi_launch;
mod node;
mod peer;
mod pointer;
mod pool;
mod properties;
mod rtc;
mod stream;
mod unsupported;
mod user_object;
mod virtual_memory;
