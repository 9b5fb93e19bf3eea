//! From the starts and ends of waves on every CU to the time that each spent in its slot.

use rustc_hash::FxHashMap;
use wavetank_trace::Cycle;
use wavetank_trace::wave::{Location, Occupancy, Pc};

use super::steps::LONGEST;
use super::tame;

/// A wave's time in a slot, traced or not. From gfx10 on, a wave that is saved and restored has a stay for each turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stay {
    /// The start of its kernel.
    pub kernel: Pc,
    pub location: Location,
    pub begin: Cycle,
    pub end: Cycle,
}

#[derive(Default)]
pub(super) struct Pairing {
    stays: Vec<Stay>,
    /// The index of the latest stay in each slot.
    latest: FxHashMap<Location, usize>,
}

const OPEN: Cycle = Cycle::MAX;

impl Pairing {
    pub fn follow(&mut self, record: &Occupancy) {
        let (time, location) = (tame(record.time), record.location);
        let before = if record.start {
            self.stays.push(Stay { kernel: record.pc, location, begin: time, end: OPEN });
            self.latest.insert(location, self.stays.len() - 1)
        } else {
            self.latest.get(&location).copied()
        };
        // A start ends the wave before it too, if its end was lost.
        if let Some(stay) = before.map(|index| &mut self.stays[index]).filter(|stay| stay.end == OPEN) {
            stay.end = time;
        }
    }

    pub fn finish(mut self, end: Cycle) -> Vec<Stay> {
        for stay in &mut self.stays {
            stay.end = if stay.end == OPEN { end } else { stay.end }.min(stay.begin + LONGEST);
        }
        self.stays.retain(|stay| stay.end > stay.begin);
        self.stays.sort_by_key(|stay| stay.begin);
        // A wave that is restored into another slot comes without its kernel. It is most likely the one last launched.
        let mut latest = Pc::UNKNOWN;
        for stay in &mut self.stays {
            latest = if stay.kernel.is_known() { stay.kernel } else { latest };
            stay.kernel = latest;
        }
        self.stays
    }
}
