//! The state behind the calls: the devices, and what programs have made on them.

pub mod advice;
pub mod capture;
pub mod checking;
pub mod command;
pub mod device;
pub mod event;
pub mod executable;
pub mod graph;
pub mod graph_memory;
pub mod image;
pub mod launch;
pub mod memory;
pub mod module;
mod monitor;
mod peer;
pub mod pool;
pub mod scheduler;
pub mod stream;
pub mod transfer;
pub mod user_object;
pub mod virtual_memory;
