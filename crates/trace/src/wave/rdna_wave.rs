//! One wave, from gfx10 on: how its tokens become entries and a timeline.

use std::hint::select_unpredictable;

use super::anchors::OpenAnchors;
use super::output::OpenWave;
use super::{Category, Entry, Operation, Pc, State};
use crate::{Cycle, Generation};

/// All that a token does to a wave that just runs: it adds one entry, or none.
#[derive(Clone, Copy)]
pub(super) struct Plain {
    pub category: Category,
    pub cycles: u32,
    pub is_entry: bool,
}

pub(super) struct RdnaWave {
    pub open: OpenWave,
    anchors: OpenAnchors,
    /// The wave just runs: it is not stalled, nothing below applies and it keeps no timeline. An instruction then only
    /// adds an entry. The mark may lag behind, since the next WAVE_READY will take it further anyway. So may the
    /// wave's end, which its entries or its WAVE_END settle.
    is_plain: bool,
    /// The trap handler's instructions are traced too, but are no part of the wave.
    in_trap: bool,
    /// gfx10 and gfx11 mark the arrival at a barrier, so only the wave's next token tells how long it waited.
    at_barrier: bool,
    /// MI400: the first half of a scaled WMMA has been seen.
    scale_loaded: bool,
    /// MI400: WAVE_READY is ignored up to this time. While a memory instruction is replayed, that is for ever.
    deaf_until: Cycle,
    /// MI400: a replay left the timeline with one segment of no cycles.
    empty_segment: bool,
}

impl RdnaWave {
    pub fn new(open: OpenWave) -> Self {
        Self {
            open,
            anchors: OpenAnchors::default(),
            is_plain: false,
            in_trap: false,
            at_barrier: false,
            scale_loaded: false,
            deaf_until: Cycle::MIN,
            empty_segment: false,
        }
    }

    /// Follows a token if the wave just runs, and says whether it does.
    #[inline(always)]
    pub fn try_plain(&mut self, Plain { category, cycles, is_entry }: Plain, time: Cycle) -> bool {
        if self.is_plain {
            let entries = &mut self.open.wave.entries;
            let count = entries.len() + usize::from(is_entry);
            // Adding an entry and taking it back is cheaper than a branch that cannot be predicted.
            entries.push(Entry { time, stall: 0, duration: cycles.into(), category });
            entries.truncate(count);
        }
        self.is_plain
    }

    /// A VALU_INST.
    #[inline(always)]
    pub fn valu(&mut self, time: Cycle) {
        self.with_care(move |wave| {
            wave.leave_barrier(time);
            if !wave.in_trap {
                wave.issue(Category::Valu, 1, time);
            }
        });
    }

    /// An INST.
    #[inline(always)]
    pub fn inst(&mut self, operation: Operation, time: Cycle) {
        self.with_care(move |wave| wave.any_inst(operation, time));
    }

    /// An IMM_ONE, or a bit of an IMMEDIATE.
    #[inline(always)]
    pub fn immediate(&mut self, time: Cycle) {
        if self.is_plain {
            self.add_wait(time);
            self.open.timeline.mark = self.open.timeline.mark.max(time + 1);
            return;
        }
        self.with_care(move |wave| {
            wave.leave_barrier(time);
            if !wave.in_trap {
                wave.wait(time);
            }
        });
    }

    /// A bit of a WAVE_READY.
    #[inline]
    pub fn ready(&mut self, time: Cycle) {
        self.is_plain = false;
        self.leave_barrier(time - 1);
        if time > self.deaf_until {
            self.open.timeline.enter(State::Stall, time);
        }
    }

    /// Follows an instruction by all the rules, and sees whether the next can do without.
    #[cold]
    #[inline(never)]
    fn with_care(&mut self, instruction: impl FnOnce(&mut Self)) {
        instruction(self);
        let OpenWave { wave, timeline, .. } = &self.open;
        let is_running = timeline.state == State::Exec && timeline.mark > wave.begin;
        self.is_plain = is_running
            && !(timeline.keep
                || self.in_trap
                || self.at_barrier
                || self.scale_loaded
                || self.deaf_until == Cycle::MAX);
    }

    fn any_inst(&mut self, operation: Operation, time: Cycle) {
        let mut extra = 0;
        if !matches!(operation, Operation::Replay | Operation::LoadScale) {
            extra = Cycle::from(std::mem::take(&mut self.scale_loaded));
        }
        let time = time - extra;
        self.leave_barrier(time);
        let count = self.open.wave.entry_count();
        match operation {
            Operation::Replay => self.replay(),
            Operation::LoadScale => self.scale_loaded = true,
            Operation::Trap => self.add_context(time),
            Operation::TrapReturn => {
                self.anchors.open(&mut self.open.wave, count);
                self.in_trap = false;
                self.stretch_context(time);
            }
            _ if self.in_trap => {}
            Operation::Issue(category, cycles) => self.issue_inst(category, Cycle::from(cycles) + extra, time),
            Operation::IndirectJump => {
                self.issue_inst(Category::Salu, 1 + extra, time);
                self.anchors.open(&mut self.open.wave, count + 1);
            }
            Operation::Barrier => {
                self.open.wave.end = time;
                self.wait(time);
                self.at_barrier = self.open.wave.generation < Generation::Gfx12;
            }
            Operation::Nothing | Operation::OtherSimd(..) => self.open.wave.end = time,
        }
    }

    /// A NEW_PC.
    pub fn new_pc(&mut self, pc: Pc, time: Cycle) {
        self.leave_barrier(time);
        if !self.in_trap {
            self.anchors.fill(&mut self.open.wave, pc);
        }
    }

    /// The shader engine is about to save its waves, which happens in the trap handler.
    pub fn expect_save(&mut self) {
        self.enter_trap();
    }

    pub fn save(&mut self, time: Cycle) {
        self.open.wave.contexts = self.open.wave.contexts.saturating_add(1);
        self.add_context(time);
    }

    pub fn restore(&mut self, time: Cycle) {
        self.open.wave.contexts = self.open.wave.contexts.saturating_add(1);
        self.enter_trap();
        self.stretch_context(time);
    }

    /// A WAVE_END.
    pub fn end(&mut self, time: Cycle) {
        self.is_plain = false;
        self.open.timeline.enter(State::Empty, time);
        let wave = &mut self.open.wave;
        (wave.end, wave.ended) = (time, true);
        // `s_endpgm` has no token, so it is given the time that is left.
        if let Some(start) = wave.entries.last().map(Entry::end).filter(|&start| start < time && !self.in_trap) {
            wave.entries.push(Entry { time: start, stall: 0, duration: time - start, category: Category::Message });
        }
    }

    #[inline(always)]
    fn issue_inst(&mut self, category: Category, cycles: Cycle, time: Cycle) {
        self.open.wave.end = time;
        let stall = self.issue(category, cycles, time);
        if self.deaf_until == Cycle::MAX && stall > 0 {
            self.deaf_until = time;
        }
    }

    /// Adds an instruction that was issued at `time`, and returns its stall.
    #[inline(always)]
    fn issue(&mut self, category: Category, cycles: Cycle, time: Cycle) -> Cycle {
        let timeline = &mut self.open.timeline;
        let start = if timeline.state == State::Stall { timeline.mark.min(time) } else { time };
        let stall = time - start;
        timeline.enter(State::Exec, time);
        self.open.wave.entries.push(Entry { time: start, stall, duration: stall + cycles, category });
        stall
    }

    fn wait(&mut self, time: Cycle) {
        let start = self.add_wait(time);
        self.open.timeline.enter(State::Wait, start);
        self.open.timeline.enter(State::Exec, time + 1);
    }

    /// Adds an instruction that finished waiting at `time`, and returns when it began to: when the one before was done.
    #[inline(always)]
    fn add_wait(&mut self, time: Cycle) -> Cycle {
        let entries = &mut self.open.wave.entries;
        let start = entries.last().map_or(time, |last| select_unpredictable(last.end() < time, last.end(), time));
        entries.push(Entry { time: start, stall: time - start, duration: time - start + 1, category: Category::Immed });
        start
    }

    #[inline(always)]
    fn leave_barrier(&mut self, time: Cycle) {
        if self.at_barrier {
            self.time_barrier(time);
        }
    }

    #[cold]
    fn time_barrier(&mut self, time: Cycle) {
        self.at_barrier = false;
        if let Some(last) = self.open.wave.entries.last_mut().filter(|last| last.category == Category::Immed) {
            self.open.timeline.enter(State::Wait, last.end());
            self.open.timeline.enter(State::Exec, time + 1);
            (last.category, last.duration) = (Category::Message, (time - last.time).max(0));
        }
    }

    fn enter_trap(&mut self) {
        (self.in_trap, self.is_plain) = (true, false);
    }

    fn add_context(&mut self, time: Cycle) {
        self.open.wave.entries.push(Entry { time, stall: 0, duration: 1, category: Category::Context });
        self.enter_trap();
    }

    fn stretch_context(&mut self, time: Cycle) {
        if let Some(last) = self.open.wave.entries.last_mut().filter(|last| last.category == Category::Context) {
            last.duration = last.duration.max(time + 1 - last.time);
        }
    }

    /// XNACK: forgets the memory instruction that faulted and the waits after it. The time since counts as its stall.
    fn replay(&mut self) {
        let OpenWave { wave, timeline, .. } = &mut self.open;
        while wave.entries.pop_if(|last| last.category == Category::Immed).is_some() {}
        if let Some(last) = wave.entries.last() {
            let cut = last.time - 1;
            let has_segment = (timeline.mark > wave.begin || self.empty_segment) && cut >= wave.begin;
            timeline.end_at(cut);
            self.empty_segment = has_segment && cut == wave.begin;
            if !has_segment {
                timeline.mark = wave.begin;
            }
            wave.entries.pop_if(|last| matches!(last.category, Category::Vmem | Category::Lds | Category::Smem));
        }
        timeline.state = State::Stall;
        self.deaf_until = Cycle::MAX;
    }
}
