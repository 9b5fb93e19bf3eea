//! Findings about kernels: what they are, how they print, and those that can be had without running anything.
//!
//! ```no_run
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let mut report = wavetank_check::findings::Report::default();
//! for object in wavetank_object::code_objects(wavetank_object::read_file("a.out")?, None)? {
//!     for subject in wavetank_check::Subject::all(&object)? {
//!         subject.check(&mut report);
//!     }
//! }
//! assert!(!report.has_errors());
//! # Ok(())
//! # }
//! ```

pub mod findings;
mod render;
mod subject;
mod wording;

pub use render::Renderer;
pub use subject::{Subject, site};
