//! AMD GPU code objects and the bundles that carry them.
//!
//! There are three layers. A host program or library holds [`bundles`], one for each translation unit. A [`Bundle`]
//! holds one [`CodeObject`] for each target. A code object holds [`Kernel`]s. All share the bytes they were read from.
//!
//! ```no_run
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let file = wavetank_object::read_file("a.out")?;
//! for object in wavetank_object::code_objects(file, Some("gfx942".parse()?))? {
//!     for kernel in object.kernels()? {
//!         println!("{} starts at {:?}", kernel.demangled_name(), object.source_stack(kernel.entry));
//!     }
//! }
//! # Ok(())
//! # }
//! ```

pub mod assemble;
mod bundle;
mod code_object;
mod compression;
mod descriptor;
mod elf;
mod error;
mod file;
mod header;
mod kernel;
mod load;
mod metadata;
mod occupancy;
mod source;
mod symbol;
mod target;
mod write;

pub use bundle::{Bundle, Entry};
pub use bytes::Bytes;
pub use code_object::{CodeObject, Section};
pub use descriptor::{DenormMode, KernelDescriptor, RoundMode, UserSgpr};
pub use error::{Error, Result};
pub use file::{Bundles, bundles, code_objects, read_file};
pub use header::image_size;
pub use kernel::Kernel;
pub use load::{Referent, Relocation, RelocationKind, Segment};
pub use metadata::{Argument, KernelKind, KernelMetadata, Metadata, PrintfFormat, ValueKind};
pub use occupancy::{Limit, Occupancy};
pub use source::{HostLines, SourceFrame, demangle, demangle_without_parameters};
pub use symbol::{Symbol, SymbolKind};
