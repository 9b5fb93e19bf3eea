//! An emulated AMD GPU: memory, dispatch, waves and their execution.

mod accuracy;
mod backend;
mod control;
mod device;
mod dispatch;
mod exec;
mod fuse;
mod image;
mod jit;
mod lower;
mod memory;
mod mode;
pub mod observe;
mod ops;
mod packet;
mod pages;
mod simd;
mod stop;
#[cfg(test)]
mod tests;
mod translate;
mod uop;
mod wave;

pub use accuracy::Accuracy;
pub use backend::Backend;
pub use control::{Control, Host};
pub use device::{Config, Device, DeviceError, SHADER_CLOCK_HZ, WALL_CLOCK_HZ};
pub use image::{Image, LoadError};
pub use jit::Engine;
pub use memory::{Allocation, Memory, MemoryError, MemoryKind, Nearest, Reservation};
pub use packet::DispatchPacket;
pub use stop::{Access, Activity, Fault, PacketError, Place, Stop};
