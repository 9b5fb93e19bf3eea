//! Static analysis of machine code: its control flow, and the waits and wait states that it needs on every path.
//!
//! ```
//! use wavetank_flow::{Code, Graph};
//! use wavetank_isa::{Decoder, WaveSize};
//!
//! // s_load_dword s0, s[4:5], 0x0; s_mov_b32 s1, s0; s_endpgm
//! let bytes = [0xc002_0002_u32, 0, 0xbe81_0000, 0xbf81_0000].map(u32::to_le_bytes).concat();
//! let decoder = Decoder::new("gfx942".parse()?, WaveSize::Wave64);
//! let graph = Graph::new(&Code { decoder, address: 0, bytes: &bytes, function_ends: &[] }, &[0]);
//! assert_eq!(graph.waits().missing[0].used_at, 8);
//! assert!(graph.hazards().is_empty() && graph.gaps().is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Every branch is taken to go both ways, and every instruction to touch all lanes. After a mistake an analysis goes on
//! as if it had been mended, so one missing wait is reported once, and the mends together leave nothing to report.

mod explore;
mod follow;
mod gap;
mod graph;
mod hazards;
mod known;
mod solve;
mod waits;

pub use follow::{Follower, Path};
pub use gap::{Gap, GapKind};
pub use graph::{Code, Graph};
pub use hazards::MissingWaitStates;
pub use waits::{Clash, MissingWait, StrongWait, Waits};
