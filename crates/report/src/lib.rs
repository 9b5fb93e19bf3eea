//! Why a kernel is slow: analyses of thread traces, and the forms in which people read them.
//!
//! | Layer | From | To |
//! |---|---|---|
//! | `record` | one trace | its waves, packed, and what went on around them |
//! | `measure` | that recording | the cost of each instruction, what hid it, and what each wait was for |
//! | `build` | those sums, over a capture | a [`Report`], which is also the schema of the JSON |
//! | [`text`], [`html`] | a report | a summary for a terminal; a page |
//! | [`diff`] | two reports | what changed |
//! | [`perfetto`] | recordings | a trace for Perfetto |

mod analyse;
mod build;
pub mod diff;
pub mod html;
pub mod limit;
mod measure;
pub mod model;
pub mod perfetto;
mod record;
mod sources;
pub mod text;
mod varint;
mod words;

pub use analyse::{Analysis, Error, Options};
pub use model::Report;
pub use sources::SourceMap;
