//! Run AMD GPU kernels on an ordinary CPU.
//!
//! Make a [`Gpu`], load a code object on it as a [`Module`], and launch one of its [`Kernel`]s on some [`Buffer`]s.
//! A kernel can touch only the GPU's own allocations, so a wild pointer gives a [`Stop`] and never harms the host.
//!
//! ```no_run
//! use wavetank_api::settings::Settings;
//! use wavetank_api::{Control, Gpu, MemoryKind, Shape};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let gpu = Gpu::new(&Settings::from_env()?)?;
//! let kernel = gpu.load(&std::fs::read("fill.co")?)?.kernel("fill")?;
//! let buffer = gpu.allocate(1024, MemoryKind::Device)?;
//!
//! let arguments = kernel.pack(&[&buffer.address().to_le_bytes(), &7u32.to_le_bytes()])?;
//! kernel.prepare(Shape::new([4, 1, 1], [64, 1, 1]), arguments)?.run(&Control::default())?;
//!
//! let mut result = [0; 1024];
//! buffer.read(0, &mut result)?;
//! # Ok(())
//! # }
//! ```
//!
//! # What later releases keep
//!
//! All that these pages show, but not the wording of messages, modelled times, or the code that is generated. What is
//! hidden from them is for wavetank's own front ends, and may change. So may a type that this crate does not export, such
//! as that of a field of [`generator::Target`]: parse and print a target instead.

pub mod check;
mod dispatches;
mod error;
#[doc(hidden)]
pub mod files;
pub mod gemm;
pub mod generator;
mod gpu;
mod launch;
mod memory;
mod module;
mod output;
mod profile;
mod properties;
mod services;
pub mod settings;
mod shape;
#[doc(hidden)]
pub mod signature;
mod stop;

pub use error::Error;
pub use gpu::Gpu;
pub use launch::Launch;
pub use memory::{Allocation, Buffer};
pub use module::{Kernel, Module, Resources, Variable};
pub use output::{Channel, Output};
pub use profile::Estimate;
pub use properties::Properties;
pub use shape::Shape;
pub use stop::Stop;
pub use wavetank_check::findings;
pub use wavetank_emu::{Control, MemoryKind};
