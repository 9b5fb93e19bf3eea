//! Building the timeline of a running wave.

use super::{Segment, State};
use crate::Cycle;

/// The states of a wave from its begin up to `mark`, and the state that it has been in since.
pub(super) struct Timeline {
    pub state: State,
    pub mark: Cycle,
    /// None when only the state and the mark are wanted.
    segments: Option<Vec<Segment>>,
}

impl Timeline {
    pub fn new(begin: Cycle, keep: bool) -> Self {
        Self { state: State::Idle, mark: begin, segments: keep.then(Vec::new) }
    }

    /// Charges the cycles up to `time`, if there are any, to the outgoing state.
    #[inline(always)]
    pub fn enter(&mut self, state: State, time: Cycle) {
        if let Some(segments) = &mut self.segments
            && time > self.mark
        {
            match segments.last_mut() {
                Some(last) if last.state == self.state => last.cycles += time - self.mark,
                _ => segments.push(Segment { state: self.state, cycles: time - self.mark }),
            }
        }
        self.mark = self.mark.max(time);
        self.state = state;
    }

    /// Adds a segment that is never merged with the one before.
    pub fn append(&mut self, state: State, cycles: Cycle) {
        if let Some(segments) = &mut self.segments {
            segments.push(Segment { state, cycles });
        }
    }

    pub fn has_segments(&self) -> bool {
        self.segments.as_ref().is_some_and(|segments| !segments.is_empty())
    }

    /// Makes the segments end at `time`: those that start later go, and the last one left is resized.
    pub fn end_at(&mut self, time: Cycle) {
        if let Some(segments) = &mut self.segments {
            let mut end = self.mark;
            while let Some(last) = segments.last_mut() {
                let start = end - last.cycles;
                if start <= time {
                    last.cycles = time - start;
                    break;
                }
                segments.pop();
                end = start;
            }
        }
        self.mark = time;
    }

    pub fn into_segments(self) -> Vec<Segment> {
        self.segments.unwrap_or_default()
    }
}
