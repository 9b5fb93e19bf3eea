//! The state behind the calls: one device, and what programs have made on it.

pub mod capture;
pub mod command;
pub mod device;
pub mod event;
pub mod executable;
pub mod graph;
pub mod image;
pub mod launch;
pub mod memory;
pub mod module;
mod monitor;
pub mod scheduler;
pub mod stream;
pub mod transfer;
