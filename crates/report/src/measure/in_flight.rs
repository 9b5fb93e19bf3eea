//! The memory instructions that a wave has in flight, and which of them each wait proves done.

use std::collections::VecDeque;

use wavetank_isa::wait::Counter;
use wavetank_trace::Cycle;

use crate::model::Unit;
use crate::record::{Kind, Site, SiteId};

/// No counter goes higher, so anything older has finished.
const MOST_IN_FLIGHT: usize = 63;

/// One run of a memory instruction.
#[derive(Clone, Copy)]
pub(crate) struct Access {
    pub site: SiteId,
    /// Its place among the wave's steps.
    pub step: usize,
    pub unit: Unit,
    pub issued: Cycle,
}

#[derive(Default)]
pub(crate) struct InFlight {
    /// For each counter, those that finish in order.
    ordered: [VecDeque<Access>; Counter::ALL.len()],
    /// And those that only a wait for zero proves done.
    unordered: [VecDeque<Access>; Counter::ALL.len()],
}

impl InFlight {
    pub fn clear(&mut self) {
        self.ordered.iter_mut().chain(&mut self.unordered).for_each(VecDeque::clear);
    }

    #[inline(always)]
    pub fn issue(&mut self, id: SiteId, site: &Site, step: usize, issued: Cycle) {
        for count in &site.raises {
            let unit = if let Kind::Issue(unit) = site.kind { unit } else { Unit::Scalar };
            let queues = if count.stream.is_some() { &mut self.ordered } else { &mut self.unordered };
            let queue = &mut queues[count.counter as usize];
            if queue.len() == MOST_IN_FLIGHT {
                queue.pop_front();
            }
            queue.push_back(Access { site: id, step, unit, issued });
        }
    }

    /// Passes a wait. Gives `done` each access that it proves done, and returns the one that it most likely ended on:
    /// the last to the slowest kind of memory. A trace does not show when an access returns.
    #[inline(always)]
    pub fn wait(&mut self, site: &Site, mut done: impl FnMut(&Access)) -> Option<Access> {
        let lateness = |access: &Access| (access.unit == Unit::Memory, access.unit == Unit::Scalar, access.step);
        let mut last: Option<Access> = None;
        let mut release = |queue: &mut VecDeque<Access>, kept: usize| {
            while queue.len() > kept
                && let Some(access) = queue.pop_front()
            {
                done(&access);
                if last.is_none_or(|last| lateness(&access) > lateness(&last)) {
                    last = Some(access);
                }
            }
        };
        for &(counter, threshold) in &site.awaits {
            release(&mut self.ordered[counter as usize], threshold.into());
            if threshold == 0 {
                release(&mut self.unordered[counter as usize], 0);
            }
        }
        last
    }
}
