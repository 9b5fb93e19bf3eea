//! What no hardware reports: the file that `--profile` writes beside the traces of each dispatch.
//!
//! It is JSON, named `RUN_AGENT_modelled_DISPATCH.json`. A later release may add keys within a version.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::capture::{Json, JsonError};

/// The most that a side file may have. That is room for about two million instructions.
const MOST_BYTES: u64 = 256 << 20;

/// The figures of one dispatch. Times and cache hits come from the timing model; the other counts are exact.
///
/// A key that is added within a version needs a default, so that earlier files still open.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Modelled {
    /// [`Modelled::VERSION`], in the files that this release writes.
    pub version: u32,
    /// The processor, such as `gfx942`.
    pub target: String,
    /// The card whose compute units, clock and bandwidth the estimates assume.
    pub card: String,
    /// The number in the names of the traces.
    pub dispatch: u64,
    /// The kernel's symbol.
    pub kernel: String,
    /// How far the model is from real GPUs.
    pub error: ModelError,
    /// The workgroups of the dispatch.
    pub workgroups: u64,
    /// Those that were timed, and that `instructions` sums over.
    pub timed_workgroups: u64,
    /// Whether those ran so long that only their beginning was timed. The trace ends there, and the time is scaled up.
    pub truncated: bool,
    /// The estimated time of the whole dispatch.
    pub kernel_cycles: u64,
    /// The card's peak shader clock.
    pub clock_hz: u64,
    /// Floating-point and matrix operations, scaled up to the whole dispatch.
    pub flops: u64,
    /// The estimated bytes that the whole dispatch moves to and from memory, past all caches.
    pub memory_bytes: u64,
    /// The card's peak for the kind of arithmetic that the kernel does most.
    pub peak_flops_per_second: f64,
    /// The card's peak memory bandwidth.
    pub peak_bytes_per_second: f64,
    /// Each instruction that the timed workgroups ran, by address.
    pub instructions: Vec<InstructionFigures>,
}

/// The model's error in the time of a wave, on real captures that it was not fitted to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelError {
    /// The median, as a fraction.
    pub median: f64,
    /// The largest.
    pub worst: f64,
    /// No capture of this target was at hand. The errors are those of its nearest relative, and the true ones unknown.
    pub extrapolated: bool,
}

/// Sums over the times that one instruction ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct InstructionFigures {
    /// The id of its code object.
    pub code_object: u64,
    /// Its ELF virtual address.
    pub address: u64,
    /// How many times a wave ran it.
    pub executions: u64,
    /// The lanes of a wave. Not a sum.
    pub lanes: u64,
    /// The lanes that EXEC had on.
    pub active_lanes: u64,
    /// Floating-point and matrix operations.
    #[serde(skip_serializing_if = "is_zero")]
    pub flops: u64,
    /// Cycles of the LDS banks, conflicts included.
    #[serde(skip_serializing_if = "is_zero")]
    pub lds_cycles: u64,
    /// Those that bank conflicts added.
    #[serde(skip_serializing_if = "is_zero")]
    pub lds_conflict_cycles: u64,
    /// The bytes that its lanes moved to or from global and scratch memory.
    #[serde(skip_serializing_if = "is_zero")]
    pub bytes: u64,
    /// The cache lines that those lie in.
    #[serde(skip_serializing_if = "is_zero")]
    pub cache_lines: u64,
    /// The fewest lines that could hold the distinct ones.
    #[serde(skip_serializing_if = "is_zero")]
    pub ideal_cache_lines: u64,
    /// The lines that a load found in the first-level cache.
    #[serde(skip_serializing_if = "is_zero")]
    pub cache_hits: u64,
}

impl Modelled {
    /// The newest version of the format.
    pub const VERSION: u32 = 1;

    /// Reads a side file.
    pub fn read(file: &Path) -> Result<Self, JsonError> {
        Json::read(file, MOST_BYTES)?.parse_up_to(Self::VERSION)
    }
}

/// The parts of the names of a profiled dispatch's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileNames<'a> {
    /// The start of their paths, such as `HOST/PID`.
    pub run: &'a str,
    /// The number of the GPU.
    pub agent: u64,
    /// The number of the dispatch.
    pub dispatch: u64,
}

impl<'a> FileNames<'a> {
    /// The parts of `path`, if it is that of a side file.
    pub fn of_side_file(path: &'a Path) -> Option<Self> {
        let (rest, dispatch) = path.to_str()?.strip_suffix(".json")?.rsplit_once("_modelled_")?;
        let (run, agent) = rest.rsplit_once('_')?;
        Some(Self { run, agent: agent.parse().ok()?, dispatch: dispatch.parse().ok()? })
    }

    /// The side file, which is written first.
    pub fn side_file(&self) -> String {
        format!("{}_{}_modelled_{}.json", self.run, self.agent, self.dispatch)
    }

    /// The trace, which is written last.
    pub fn trace(&self) -> String {
        format!("{}_{}_shader_engine_0_{}.att", self.run, self.agent, self.dispatch)
    }
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}
