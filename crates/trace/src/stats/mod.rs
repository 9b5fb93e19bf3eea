//! Totals for each instruction of a capture, as in rocprofv3's `stats_*.csv`.

mod listing;
mod tally;

use std::collections::BTreeMap;
use std::ops::AddAssign;

pub use listing::{Row, bare_listing, listing, write_csv};
pub use tally::Tally;

use crate::Cycle;
use crate::capture::{self, Capture, CaptureError, TraceFile};
use crate::health::Checkup;
use crate::wave::{Entry, Pc};

/// What one instruction cost, summed over the waves that ran it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
// Stall and latency lie as in an entry, so that one vector instruction adds both.
#[repr(C)]
pub struct Totals {
    /// Its stalls.
    pub stall: Cycle,
    /// Its durations, which include its stalls.
    pub latency: Cycle,
    /// The gaps between the instruction before and its first attempt to issue.
    pub idle: Cycle,
    /// How many times it ran.
    pub hits: u64,
}

impl Totals {
    /// The totals of one entry. `busy_until` starts as the wave's begin, and keeps the latest end among its entries.
    #[inline(always)]
    pub fn of(entry: &Entry, busy_until: &mut Cycle) -> Self {
        let idle = (entry.time - *busy_until).max(0);
        *busy_until = entry.end().max(*busy_until);
        Self { hits: 1, latency: entry.duration, stall: entry.stall, idle }
    }
}

impl AddAssign for Totals {
    /// Only the clock of a damaged trace gets far enough for these to wrap.
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        self.hits = self.hits.wrapping_add(other.hits);
        self.latency = self.latency.wrapping_add(other.latency);
        self.stall = self.stall.wrapping_add(other.stall);
        self.idle = self.idle.wrapping_add(other.idle);
    }
}

/// The totals of a capture.
pub struct Stats<'a> {
    /// For each instruction that ran.
    pub totals: BTreeMap<Pc, Totals>,
    /// How far they can be trusted.
    pub checkup: Checkup<'a>,
}

impl<'a> Stats<'a> {
    /// Decodes every trace of `capture`, in parallel. `progress` is told of each further number of bytes that is done.
    pub fn of(capture: &'a Capture, progress: &(dyn Fn(u64) + Sync)) -> Result<Self, CaptureError> {
        let add =
            |tally: &mut Tally<_>, file: &'a TraceFile| Ok((file, tally.add(&file.read()?, &file.options, progress)));
        let (outcomes, tallies) = capture::in_parallel_with(capture.traces(), || Tally::new(capture.code()), add);
        let checkup = Checkup::new(capture, outcomes.into_iter().collect::<Result<_, CaptureError>>()?);
        let mut totals = BTreeMap::<Pc, Totals>::new();
        for (pc, more) in tallies.iter().flat_map(Tally::totals) {
            *totals.entry(pc).or_default() += more;
        }
        Ok(Self { totals, checkup })
    }
}
