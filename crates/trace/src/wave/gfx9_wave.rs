//! One gfx9 wave: how its tokens become entries and a timeline.
//!
//! An instruction appears first as a status in an ISSUE token. Unless it needs no unit, an INST with its type follows,
//! after a lag that depends on the unit and on the SIMD's place in the round of 4 cycles.

use std::hint::cold_path;

use super::anchors::OpenAnchors;
use super::output::OpenWave;
use super::ring::Ring;
use super::{Category, Entry, Pc, State, Wave};
use crate::Cycle;

/// The cycles in which each SIMD gets one turn. No instruction takes less.
const ROUND: Cycle = 4;
/// An INST comes within a few instructions of its ISSUE, and a replay of its first try. In a damaged trace, one that
/// is further behind is given up.
const LONGEST_LAG: usize = 256;
/// The most anchors that are thought to point at one entry.
const MOST_ALIKE: usize = 256;

const NO_ENTRY: usize = usize::MAX;

const TYPES: usize = 32;
const PC_WRITE: usize = 7;
const TRAP: usize = 29;
/// The types that the XNACK replay types, from [`FIRST_REPLAY`] on, each retry.
const REPLAYED: [usize; 6] = [0, 16, 2, 3, 4, 14];
const FIRST_REPLAY: usize = 19;

/// The category of an INST type and the lag of its token. Replays, exports and halts are no instructions.
const fn describe(code: usize) -> Option<(Category, u8)> {
    Some(match code {
        0 | 16 => (Category::Smem, 5),
        1 | 17 => (Category::Salu, 5),
        2 | 3 => (Category::Vmem, 0),
        4 | 14 => (Category::Flat, 0),
        5 | 18 | 28 => (Category::Valu, 2),
        6 => (Category::Lds, 1),
        12 => (Category::Jump, 1),
        13 => (Category::Next, 1),
        15 => (Category::Message, 1),
        PC_WRITE => (Category::Salu, 0),
        TRAP => (Category::Context, 0),
        _ => return None,
    })
}

/// What an INST type makes of its entry.
#[derive(Clone, Copy)]
#[repr(align(8))]
struct Resolution {
    category: Category,
    /// For each place of the SIMD in the round, the whole rounds of lag in cycles.
    lag: [u8; 4],
    /// It is an indirect jump or a trap.
    leaves_path: bool,
}

static RESOLUTIONS: [Option<Resolution>; TYPES] = {
    let mut table = [None; TYPES];
    let mut code = 0;
    while code < TYPES {
        if let Some((category, lag)) = describe(code) {
            let lag = [lag & !3, (lag + 1) & !3, (lag + 2) & !3, (lag + 3) & !3];
            table[code] = Some(Resolution { category, lag, leaves_path: code == PC_WRITE || code == TRAP });
        }
        code += 1;
    }
    table
};

/// How far a wave is through a trap or a context switch. The handler's instructions are no part of the wave.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Normal,
    SaveRequested,
    Saved,
    Returning,
}

pub(super) struct Gfx9Wave {
    pub open: OpenWave,
    anchors: OpenAnchors,
    mode: Mode,
    /// No entry before this one awaits its INST. Counted from the wave's first.
    resolved: usize,
    /// When the wave was stalled, until an instruction takes those stalls as its own.
    stalls: Ring<Cycle>,
    /// The latest entry of each type, which a replay may lengthen, or [`NO_ENTRY`].
    latest: [usize; TYPES],
}

impl Gfx9Wave {
    pub fn new(open: OpenWave) -> Self {
        let (anchors, latest) = (OpenAnchors::default(), [NO_ENTRY; TYPES]);
        Self { open, anchors, mode: Mode::Normal, resolved: 0, stalls: Ring::new(), latest }
    }

    pub fn is_normal(&self) -> bool {
        self.mode == Mode::Normal
    }

    /// The index in `entries` of the first that a token may yet change: it awaits its INST, or may be replayed.
    pub fn first_unsettled(&mut self) -> usize {
        let Wave { entries, entries_taken, .. } = &self.open.wave;
        let recent = entries.len().saturating_sub(LONGEST_LAG)..entries.len();
        let accesses = REPLAYED.map(|code| self.latest[code].wrapping_sub(*entries_taken));
        accesses
            .into_iter()
            .filter(|index| recent.contains(index))
            .chain(self.seek_pending())
            .min()
            .unwrap_or(usize::MAX)
    }

    /// The index in `entries` of the first that awaits its INST.
    #[inline(always)]
    fn first_pending(&mut self) -> Option<usize> {
        let Wave { entries, entries_taken, .. } = &self.open.wave;
        let index = self.resolved.wrapping_sub(*entries_taken);
        if entries.get(index).is_some_and(|entry| entry.category == Category::Unresolved) {
            return Some(index);
        }
        self.seek_pending()
    }

    /// [`Self::first_pending`] the long way, which also gives up the entries that have lagged too long.
    #[cold]
    fn seek_pending(&mut self) -> Option<usize> {
        let Wave { entries, entries_taken, .. } = &self.open.wave;
        let from = self.resolved.saturating_sub(*entries_taken).max(entries.len().saturating_sub(LONGEST_LAG));
        let index = (from..entries.len()).find(|&index| entries[index].category == Category::Unresolved);
        self.resolved = entries_taken + index.unwrap_or(entries.len());
        index
    }

    /// The wave's status in an ISSUE token, which is 1, 2 or 3.
    #[inline(always)]
    pub fn status(&mut self, status: u32, time: Cycle) {
        if !self.is_normal() {
            cold_path();
            return;
        }
        let OpenWave { wave, timeline, .. } = &mut self.open;
        if status == 2 {
            wave.entries.push(Entry { time, stall: 0, duration: 0, category: Category::Unresolved });
            timeline.record(State::Exec, time);
        } else if status == 1 {
            self.stalls.push(time);
            timeline.record(State::Stall, time);
        } else {
            // An immediate is reported when it finishes. It began when the instruction before was done.
            let last = wave.entries.last_mut().filter(|last| last.category != Category::Unresolved);
            let start = last.map_or(time, |last| trim(last, time).min(time));
            let duration = time + ROUND - start;
            self.resolved += usize::from(self.resolved == wave.entry_count());
            wave.entries.push(Entry { time: start, stall: duration, duration, category: Category::Immed });
            timeline.record(State::Exec, start);
            timeline.append(State::Wait, duration);
            timeline.mark = time + ROUND;
        }
    }

    /// An INST token. `phase` estimates where SIMD 0 comes in the round, and all waves of the trace refine it.
    #[inline(always)]
    pub fn inst(&mut self, code: usize, time: Cycle, phase: &mut u8) {
        if !self.is_normal() {
            cold_path();
            if self.mode == Mode::Returning && code == PC_WRITE {
                self.return_from_trap(time);
            }
            return;
        }
        let Some(index) = self.first_pending() else { return };
        let wave = &mut self.open.wave;
        let entries = &mut wave.entries[..];
        let issued = entries[index].time;

        // An overlap means that too little lag was taken off.
        if entries.len() >= 2 && issued < entries[entries.len() - 2].end() {
            cold_path();
            *phase = phase.wrapping_add(1);
        }
        let previous_end = if index > 0 { trim(&mut entries[index - 1], issued) } else { 0 };
        let Some(resolution) = &RESOLUTIONS[code % TYPES] else {
            self.discard(index, code, time);
            return;
        };
        let lag = resolution.lag[usize::from(phase.wrapping_add(wave.location.simd) % 4)];
        let duration = ROUND + (time - issued - Cycle::from(lag)).max(0);

        let entry = &mut entries[index];
        (entry.category, entry.duration) = (resolution.category, duration);
        while let Some(stall) = self.stalls.pop_if(|stall| *stall < issued) {
            entry.time = stall.max(previous_end);
            entry.stall = (issued - entry.time).max(0);
            entry.duration = (issued + duration - entry.time).max(ROUND);
        }
        self.latest[code % TYPES] = self.resolved;
        self.resolved += 1;
        if resolution.leaves_path {
            self.leave_path(code);
        }
    }

    /// An INST_PC.
    pub fn new_pc(&mut self, pc: Pc) {
        if self.is_normal() {
            self.anchors.fill(&mut self.open.wave, pc);
        }
    }

    /// The shader engine is about to save its waves.
    pub fn expect_save(&mut self) {
        self.mode = Mode::SaveRequested;
    }

    /// A WAVE_START that marks a context switch: first the save, then the restore.
    pub fn switch_context(&mut self, time: Cycle) {
        let wave = &mut self.open.wave;
        match self.mode {
            Mode::SaveRequested => {
                self.mode = Mode::Saved;
                wave.contexts = wave.contexts.saturating_add(1);
                wave.entries.push(Entry { time, stall: 0, duration: ROUND, category: Category::Context });
            }
            Mode::Saved => self.mode = Mode::Returning,
            Mode::Normal | Mode::Returning => {}
        }
    }

    /// A WAVE_END.
    pub fn end(mut self, time: Cycle) -> OpenWave {
        let OpenWave { wave, timeline, .. } = &mut self.open;
        (wave.end, wave.ended) = (time + ROUND, true);
        if !wave.entries.is_empty() && timeline.has_segments() && wave.end > timeline.mark {
            timeline.append(timeline.state, wave.end - timeline.mark);
        }
        self.open
    }

    /// An indirect jump, or a trap.
    #[cold]
    fn leave_path(&mut self, code: usize) {
        if code == PC_WRITE {
            return self.anchors.open(&mut self.open.wave, self.resolved);
        }
        self.mode = Mode::Returning;
        // The trap took the place of the instruction that a jump had gone to.
        let count = self.open.wave.entry_count();
        for anchor in self.open.wave.anchors.iter_mut().rev().take(MOST_ALIKE) {
            anchor.entry += usize::from(anchor.entry + 1 == count);
        }
    }

    #[cold]
    fn return_from_trap(&mut self, time: Cycle) {
        self.mode = Mode::Normal;
        let wave = &mut self.open.wave;
        self.anchors.open(wave, wave.entry_count());
        if let Some(last) = wave.entries.last_mut().filter(|last| last.category == Category::Context) {
            last.duration = time + ROUND - last.time;
        }
    }

    /// Removes an entry that turned out to be no instruction. A replay's time goes to the instruction that it retries.
    /// Later entries keep their INSTs; in AMD's decoder they slip by one.
    #[cold]
    fn discard(&mut self, index: usize, code: usize, time: Cycle) {
        let wave = &mut self.open.wave;
        let retried = REPLAYED.get(code.wrapping_sub(FIRST_REPLAY));
        let first_try = retried.map_or(NO_ENTRY, |&code| std::mem::replace(&mut self.latest[code], NO_ENTRY));
        let within_lag = wave.entries.len().saturating_sub(LONGEST_LAG)..index.saturating_sub(1);
        let first_try = first_try.checked_sub(wave.entries_taken).filter(|first| within_lag.contains(first));
        if let Some(entry) = first_try.map(|first| &mut wave.entries[first]) {
            let longer = (time + ROUND - entry.end()).max(0);
            entry.duration += longer;
            entry.stall += longer;
        }
        wave.entries.remove(index);
        self.seek_pending();
    }
}

/// Shortens an entry that runs past `time`, though to no less than a round, and returns its end.
#[inline(always)]
fn trim(entry: &mut Entry, time: Cycle) -> Cycle {
    if time < entry.end() {
        entry.duration = (time - entry.time).max(ROUND);
        entry.stall = entry.stall.min(entry.duration);
    }
    entry.end()
}
