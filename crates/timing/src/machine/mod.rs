//! The parameters of the model. None is keyed to a kernel.

mod cards;
mod cores;
#[rustfmt::skip]
mod fitted;

pub use cards::Card;
pub(crate) use cores::Core;
use wavetank_isa::{Family, Processor};
use wavetank_trace::Cycle;
use wavetank_trace::modelled::ModelError;

use crate::unit::SIMDS;

/// The share of its peak that memory sustains. Assumed.
const MEMORY_EFFICIENCY: f64 = 0.8;

/// The costs that depend on what lies beyond a compute unit, in cycles. `cargo xtask fit` finds them from real captures.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fitted {
    /// The first instruction of a dispatch.
    pub first_fetch: Cycle,
    /// A later line of code that the instruction cache lacks.
    pub fetch_miss: Cycle,
    /// A line of kernel arguments.
    pub kernarg: Cycle,
    /// The first vector load of a dispatch, which finds every cache cold.
    pub first_load: Cycle,
    /// A line that this unit has not used before. It is a mean over L2, the last cache and memory.
    pub far_latency: Cycle,
    /// Moving a kibibyte of such lines. Only a replay uses it, since a profile knows which lines other units share.
    pub far_kibibyte: Cycle,
    /// A store, until it is acknowledged.
    pub store_latency: Cycle,
}

/// A family with real captures: what was fitted to some, and the error on the others.
struct Calibration {
    family: Family,
    fitted: Fitted,
    median_error: f64,
    worst_error: f64,
}

/// All that the model assumes of a target.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    /// The target.
    pub processor: Processor,
    /// The card that stands for it.
    pub card: &'static Card,
    /// The costs beyond the compute unit.
    pub fitted: Fitted,
    /// How far to trust the result.
    pub error: ModelError,
    pub(crate) core: &'static Core,
}

impl Machine {
    /// The parameters of `processor`. A family without captures borrows from its nearest relative.
    pub fn of(processor: Processor) -> Self {
        use Family::*;
        let relative = match processor.family() {
            Gfx900 | Gfx908 | Gfx90a => Gfx942,
            Gfx1010 | Gfx1012 => Gfx1030,
            Gfx1250 => Gfx1201,
            own => own,
        };
        let rows = &fitted::CALIBRATIONS;
        let row = rows.iter().find(|row| row.family == relative).unwrap_or(&rows[0]);
        let extrapolated = row.family != processor.family();
        Self {
            processor,
            card: Card::of(processor),
            fitted: row.fitted,
            error: ModelError { median: row.median_error, worst: row.worst_error, extrapolated },
            core: Core::of(processor.family()),
        }
    }

    /// The cycles that the card's memory takes for a cache line, times the compute units in a unit of four SIMDs.
    pub(crate) fn memory_line_cycles(&self) -> f64 {
        let seconds = f64::from(self.core.line_bytes) / (MEMORY_EFFICIENCY * self.card.bytes_per_second());
        seconds * self.card.clock_hz() as f64 * (SIMDS / self.core.simds_per_path) as f64
    }
}
