//! Findings about kernels: what they are, how they print, and how they are found, with a run or without.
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

mod context;
pub mod findings;
mod kinds;
mod render;
mod run;
mod sarif;
mod subject;
mod suppress;
mod version;
mod wording;

pub use context::site;
pub use kinds::Kinds;
pub use render::Renderer;
pub use run::{Backlog, Checker, Moment, Options, Outcome, Watcher, describe_allocation};
pub use subject::Subject;
pub use suppress::Suppressions;
