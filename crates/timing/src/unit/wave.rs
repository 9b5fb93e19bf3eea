//! A resident wave: where it is in its stream, and what it has in flight.

use std::collections::VecDeque;

use wavetank_isa::wait::Counter;
use wavetank_trace::Cycle;

use super::{Issue, Launch, Place};
use crate::op::{Kind, Op, SLOTS};
use crate::stream::{Access, OpId};

/// Far enough in the past that no latency reaches the present.
const LONG_AGO: Cycle = -1 << 16;
const SLEEP_PERIOD: Cycle = 64;

pub struct Wave<'a> {
    pub id: usize,
    pub place: Place,
    pub group: usize,
    pub priority: u8,
    /// What is left of its stream. The first op is the one that it is trying to issue.
    pub ops: &'a [OpId],
    accesses: &'a [Access],
    lines: &'a [u64],
    pub line_offset: u64,
    /// The line of code that it holds.
    pub code_line: u64,
    /// When the code that it asked for last arrives. It cannot end before.
    pub prefetched: Cycle,
    /// It has signalled a barrier that has not been released.
    pub at_barrier: bool,
    /// The `s_barrier` at which it waits.
    pub waiting_at: Option<Issue>,
    /// When its last barrier was released.
    pub released: Cycle,
    /// When it could next issue, were it not for its next instruction's own needs.
    pub free: Cycle,
    /// A bit for each of its next instructions that an `s_delay_alu` has announced.
    pub delayed: u8,
    /// When its next instruction has its operands, if that is to wait for them in the pipe.
    pub operands: Cycle,
    /// For each slot of [`Dependencies`](crate::op::Dependencies): the time of its last write, times 4, plus the producer.
    written: Box<[Cycle; SLOTS]>,
    /// For each counter, when the operations in flight will end, earliest first.
    in_flight: [VecDeque<Cycle>; Counter::ALL.len()],
}

impl<'a> Wave<'a> {
    pub fn new(launch: &Launch<'a>, group: usize) -> Self {
        Self {
            id: launch.id,
            place: launch.place,
            group,
            priority: 0,
            ops: &launch.stream.ops,
            accesses: &launch.stream.accesses,
            lines: &launch.stream.lines,
            line_offset: launch.line_offset,
            code_line: u64::MAX,
            prefetched: 0,
            at_barrier: false,
            waiting_at: None,
            released: 0,
            free: launch.start,
            delayed: 0,
            operands: 0,
            written: Box::new([LONG_AGO; SLOTS]),
            in_flight: Default::default(),
        }
    }

    /// The earliest time at which `op` has its operands, has room in its counters, and has waited for what it waits for.
    #[inline]
    pub fn ready(&self, op: &Op, turn: Cycle, idle_wait: Cycle) -> Cycle {
        let mut ready = self.free;
        for &slot in &op.dependencies.reads {
            let written = self.written[usize::from(slot) % SLOTS];
            ready = ready.max((written >> 2) + Cycle::from(op.dependencies.delays[written as usize % 4]));
        }
        for &(counter, maximum) in &op.counts {
            ready = ready.max(self.falls_to(counter, maximum - 1));
        }
        // These report themselves in their last turn.
        match op.kind {
            Kind::Wait => {
                let fallen = op.thresholds.iter().map(|&(counter, threshold)| self.falls_to(counter, threshold) - turn);
                fallen.fold(ready + idle_wait - turn, Cycle::max)
            }
            Kind::Nop(cycles) => ready + Cycle::from(cycles) - turn,
            Kind::Sleep(periods) => ready.max((ready / SLEEP_PERIOD + Cycle::from(periods)) * SLEEP_PERIOD - turn),
            Kind::End => self
                .in_flight
                .iter()
                .filter_map(VecDeque::back)
                .fold(ready.max(self.prefetched), |ready, &done| ready.max(done)),
            _ => ready,
        }
    }

    fn falls_to(&self, counter: Counter, threshold: u8) -> Cycle {
        let ends = &self.in_flight[counter as usize];
        ends.len().checked_sub(usize::from(threshold) + 1).map_or(0, |last| ends[last])
    }

    /// Notes the results of `op`, whose last turn in its pipe is at `time`.
    #[inline]
    pub fn write(&mut self, op: &Op, time: Cycle) {
        for &(slot, producer) in &op.dependencies.writes {
            self.written[usize::from(slot) % SLOTS] = time << 2 | producer as Cycle;
        }
    }

    /// Raises the counters of `op` from `now` until `done`.
    pub fn count(&mut self, op: &Op, now: Cycle, done: Cycle) {
        for &(counter, _) in &op.counts {
            let ends = &mut self.in_flight[counter as usize];
            while ends.pop_front_if(|end| *end <= now).is_some() {}
            match (op.kind, ends.back()) {
                (_, Some(&last)) if last <= done => ends.push_back(done),
                (Kind::Memory(_), Some(&last)) => ends.push_back(last),
                _ => ends.insert(ends.partition_point(|&end| end <= done), done),
            }
        }
    }

    /// Takes the next access, and its lines.
    pub fn access(&mut self) -> (Access, &'a [u64]) {
        let access = self.accesses.split_off_first().copied().unwrap_or_default();
        (access, self.lines.split_off(..usize::from(access.lines)).unwrap_or_default())
    }
}
