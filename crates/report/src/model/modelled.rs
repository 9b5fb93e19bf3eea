//! The part of a report that only a capture from `--profile` has.

use serde::Serialize;
use wavetank_trace::modelled::ModelError;

/// What no hardware reports, from `--profile`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Modelled {
    /// The card that the estimates are for.
    pub card: String,
    /// How far the model's wave times are from real ones.
    pub error: ModelError,
    /// Whether timing stopped before the workgroups had ended. The cycles are then too low; `seconds` is scaled up.
    pub truncated: bool,
    /// The estimated time of a dispatch. This and the next two are means over the dispatches.
    pub seconds: f64,
    /// The floating-point and matrix operations of a dispatch.
    pub flops: f64,
    /// The bytes that a dispatch moves past all caches.
    pub memory_bytes: f64,
    /// The card's peak for the kernel's kind of arithmetic.
    pub peak_flops_per_second: f64,
    /// The card's peak bandwidth.
    pub peak_bytes_per_second: f64,
    /// The sums over the instructions.
    #[serde(flatten)]
    pub counts: Counts,
}

/// Sums over the workgroups that `--profile` timed.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// The lanes of the vector instructions that ran.
    pub lanes: f64,
    /// Those that EXEC had on.
    pub active_lanes: f64,
    /// Cycles of the LDS banks.
    pub lds_cycles: f64,
    /// Those that bank conflicts added.
    pub lds_conflict_cycles: f64,
    /// The cache lines that accesses touched.
    pub cache_lines: f64,
    /// The fewest that could have held their bytes.
    pub ideal_cache_lines: f64,
    /// The cache lines that loads touched.
    pub loaded_cache_lines: f64,
    /// Those that were in the first-level cache.
    pub cache_hits: f64,
}

impl Counts {
    /// The share of LDS cycles that are bank conflicts.
    pub fn conflicts(&self) -> Option<f64> {
        ratio(self.lds_conflict_cycles, self.lds_cycles)
    }

    /// The share of the touched cache lines that was needed.
    pub fn coalescing(&self) -> Option<f64> {
        ratio(self.ideal_cache_lines, self.cache_lines)
    }

    /// The share of the loaded lines that hit.
    pub fn hit_rate(&self) -> Option<f64> {
        ratio(self.cache_hits, self.loaded_cache_lines)
    }

    /// The share of the lanes that was on.
    pub fn lane_use(&self) -> Option<f64> {
        ratio(self.active_lanes, self.lanes)
    }
}

fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}

impl Modelled {
    /// The shares of the peak arithmetic and of the peak bandwidth that the kernel reaches. The larger is its share of
    /// the roofline.
    pub fn of_peaks(&self) -> [f64; 2] {
        [(self.flops, self.peak_flops_per_second), (self.memory_bytes, self.peak_bytes_per_second)]
            .map(|(work, peak)| ratio(work, self.seconds * peak).unwrap_or(0.0))
    }
}
