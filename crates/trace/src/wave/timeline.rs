//! Building the timeline of a running wave.

use super::{Segment, State};
use crate::Cycle;

/// The states of a wave from its begin up to `mark`, and the state that it has been in since.
pub(super) struct Timeline {
    pub state: State,
    pub mark: Cycle,
    /// Whether the segments are wanted, and not only the state and the mark.
    pub keep: bool,
    segments: Vec<Segment>,
}

impl Timeline {
    pub fn new(begin: Cycle, keep: bool) -> Self {
        Self { state: State::Idle, mark: begin, keep, segments: Vec::new() }
    }

    /// Charges the cycles up to `time`, if there are any, to the outgoing state.
    #[inline(always)]
    pub fn enter(&mut self, state: State, time: Cycle) {
        if self.keep {
            self.charge(time);
        }
        self.mark = self.mark.max(time);
        self.state = state;
    }

    /// [`Timeline::enter`], for a caller that has no other use for the state and the mark than the segments.
    #[inline(always)]
    pub fn record(&mut self, state: State, time: Cycle) {
        if self.keep {
            self.enter(state, time);
        }
    }

    /// Out of line, so that the loops that keep no segments stay small.
    #[cold]
    #[inline(never)]
    fn charge(&mut self, time: Cycle) {
        match self.segments.last_mut() {
            _ if time <= self.mark => {}
            Some(last) if last.state == self.state => last.cycles += time - self.mark,
            _ => self.segments.push(Segment { state: self.state, cycles: time - self.mark }),
        }
    }

    /// Adds a segment that is never merged with the one before.
    #[inline]
    pub fn append(&mut self, state: State, cycles: Cycle) {
        if self.keep {
            self.segments.push(Segment { state, cycles });
        }
    }

    pub fn has_segments(&self) -> bool {
        !self.segments.is_empty()
    }

    /// Makes the segments end at `time`: those that start later go, and the last one left is resized.
    pub fn end_at(&mut self, time: Cycle) {
        let mut end = self.mark;
        while let Some(last) = self.segments.last_mut() {
            let start = end - last.cycles;
            if start <= time {
                last.cycles = time - start;
                break;
            }
            self.segments.pop();
            end = start;
        }
        self.mark = time;
    }

    pub fn into_segments(self) -> Vec<Segment> {
        self.segments
    }
}
