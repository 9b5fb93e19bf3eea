//! Walking the program alongside the entries of one wave.

use super::program::{Fetched, Program, Shortcut, Voice};
use super::{Class, CodeSource, Gap, LineId, Placements, Stitched};
use crate::wave::{Category, Entry, Pc, Wave};
use crate::{Cycle, Generation};

/// After so many misfits in a row, the walk is lost.
const MOST_MISSES: u32 = 1000;
/// The most entries that are compared to tell whether an `s_barrier_wait` left one.
const LONGEST_TRIAL: usize = 1024;
/// The most that are compared one for one, to check that verdict.
const CLOSE_TRIAL: usize = 64;
/// What to do at an anchor with no code depends on tokens yet to come. A running wave waits so many entries for them.
const LONGEST_WAIT: usize = 1 << 15;
/// gfx9: the cycles that a scaled MFMA takes to load its scales.
const SCALE_LOAD: Cycle = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Course {
    /// The next entry should fit this line.
    At(Fetched),
    /// Entries are left unplaced until the next anchor.
    Leaping,
    /// Entries are left unplaced for good.
    Stopped,
}

/// How far the stitching of a wave has come.
pub struct Walk {
    course: Course,
    misses: u32,
    /// Instructions that the hardware skipped. Each lets one `s_waitcnt` match any entry.
    skipped: u32,
    /// The end of the entry before, or the wave's begin.
    previous_end: Cycle,
    /// An `s_barrier_wait` that was passed with no entry, and gets one before the next.
    silent_wait: Option<LineId>,
    /// Why entries are being left unplaced, if they are.
    reason: Gap,
    outcome: Stitched,
}

impl Walk {
    /// The start of a wave.
    pub fn new(wave: &Wave) -> Self {
        Self {
            course: Course::At(Err(Pc::UNKNOWN)),
            misses: 0,
            skipped: 0,
            previous_end: wave.begin,
            silent_wait: None,
            reason: Gap::NoAnchor,
            outcome: Stitched::default(),
        }
    }

    pub(super) fn outcome(&self) -> Stitched {
        self.outcome
    }
}

/// The walk cannot go on until the wave has more entries.
struct Wait;

/// One stretch of a walk.
pub(super) struct Walker<'a, S, P> {
    program: &'a mut Program<S>,
    walk: &'a mut Walk,
    wave: &'a mut Wave,
    out: &'a mut P,
    /// While the wave runs: how many of its entries will not change.
    settled: Option<usize>,
    /// The index of the current entry.
    at: usize,
    /// The index of the first anchor not yet dealt with.
    anchor: usize,
    added_waits: Vec<Entry>,
}

pub(super) struct Walked {
    /// How many of the wave's entries were dealt with.
    pub done: usize,
    /// The entries that were added for barrier waits, if the wave has a timeline to put them in.
    pub added_waits: Vec<Entry>,
}

impl<'a, S: CodeSource, P: Placements> Walker<'a, S, P> {
    pub fn new(
        program: &'a mut Program<S>,
        walk: &'a mut Walk,
        wave: &'a mut Wave,
        settled: Option<usize>,
        out: &'a mut P,
    ) -> Self {
        program.generation = wave.generation;
        let settled = settled.map(|settled| settled.min(wave.entries.len()));
        Self { program, walk, wave, out, settled, at: 0, anchor: 0, added_waits: Vec::new() }
    }

    pub fn run(mut self) -> Walked {
        // Some rules take the next entry too, so the last settled one waits for its neighbour.
        let limit = self.settled.map_or(self.wave.entries.len(), |settled| settled.saturating_sub(1));
        while self.at < limit {
            let anchored = self.next_anchored_entry().unwrap_or(usize::MAX);
            let course = self.walk.course;
            let step = match course {
                Course::Stopped => {
                    self.walk.outcome.stopped = true;
                    self.leave_unplaced(limit)
                }
                _ if anchored == self.at => self.take_anchor(),
                Course::Leaping => {
                    self.walk.outcome.stopped |= self.settled.is_none() && anchored == usize::MAX;
                    self.leave_unplaced(anchored.min(limit))
                }
                Course::At(Ok(line)) if self.take_shortcuts(line, anchored.min(limit)) => Ok(()),
                Course::At(cursor) => self.step(cursor),
            };
            if step.is_err() {
                break;
            }
        }
        Walked { done: self.at, added_waits: self.added_waits }
    }

    /// Matches entries up to `end` in ways that have been seen before, and says whether there were any.
    fn take_shortcuts(&mut self, line: LineId, end: usize) -> bool {
        if self.walk.silent_wait.is_some() {
            return false;
        }
        let (matched, line) =
            follow_shortcuts(&self.program.shortcuts, line, &self.wave.entries[self.at..end], self.out);
        if matched > 0 {
            self.at += matched;
            self.walk.previous_end = self.wave.entries[self.at - 1].end();
            self.walk.course = Course::At(Ok(line));
            self.walk.misses = 0;
        }
        matched > 0
    }

    /// Drops the anchors of entries that are past, and gives the index of the entry that has the next one.
    fn next_anchored_entry(&mut self) -> Option<usize> {
        loop {
            match self.wave.anchors.get(self.anchor)?.entry.checked_sub(self.wave.entries_taken) {
                Some(entry) if entry >= self.at => return Some(entry),
                _ => self.anchor += 1,
            }
        }
    }

    /// Puts the current entry where its anchors say, whatever its category.
    fn take_anchor(&mut self) -> Result<(), Wait> {
        let (mut line, mut missing) = (None, None);
        while self.next_anchored_entry() == Some(self.at) {
            let pc = self.wave.anchors[self.anchor].pc;
            self.anchor += 1;
            let fetched = if pc.is_known() { self.program.fetch(pc) } else { Err(pc) };
            line = fetched.ok().or(line);
            missing = fetched.err();
        }
        if missing.is_some() && self.settled.is_some_and(|settled| settled - self.at < LONGEST_WAIT) {
            return Err(Wait);
        }
        if self.walk.course == Course::Leaping {
            self.walk.course = Course::At(Err(Pc::UNKNOWN));
        }
        let start = self.at;
        if let Some(line) = line {
            self.pin(line);
        }
        if let Some(pc) = missing {
            self.walk.reason = no_code(pc);
            // After the last anchor there is nowhere to leap to, and the walk carries on as it was.
            if self.settled.is_some() || self.anchor < self.wave.anchors.len() {
                self.walk.course = Course::Leaping;
                if self.at == start {
                    self.leave_unplaced(start + 1)?;
                }
            } else if self.walk.course == Course::At(Err(Pc::UNKNOWN)) {
                self.walk.course = Course::At(Err(pc));
            }
        }
        Ok(())
    }

    fn pin(&mut self, line: LineId) {
        let category = self.wave.entries[self.at].category;
        if category == Category::Context {
            return self.place(Some(line));
        }
        let line = self.program.pass(line, |line| line.class == Class::Skip);
        self.place(line.ok());
        self.walk.course = Course::At(line.and_then(|line| {
            let class = self.program.line(line).class;
            if class == Class::Barrier && self.at < self.wave.entries.len() {
                self.place(Some(line));
            }
            self.program.successor(line, class == Class::Branch && category == Category::Jump)
        }));
    }

    /// Compares the current entry with the line at the cursor, by all the rules.
    fn step(&mut self, cursor: Fetched) -> Result<(), Wait> {
        let category = self.wave.entries[self.at].category;
        if category == Category::Context {
            self.place(None);
            return Ok(());
        }
        match cursor.or_else(|pc| self.unanchored_start().ok_or(pc)) {
            Err(pc) => self.stop(no_code(pc)),
            Ok(_) if category == Category::Unresolved => self.stop(Gap::Unresolved),
            Ok(id) if self.is_silent_wait(id)? => {
                self.program.lines[id.index()].voice = Voice::Silent;
                if self.wave.entries_taken + self.at > 0 {
                    self.walk.silent_wait.get_or_insert(id);
                }
                self.walk.course = Course::At(self.program.successor(id, false));
            }
            Ok(id) => self.compare(id, category),
        }
        Ok(())
    }

    /// On gfx12, a trace from a simulator has no program counters, and its source puts the program at address 0.
    fn unanchored_start(&mut self) -> Option<LineId> {
        if self.wave.generation < Generation::Gfx12 || self.wave.entries_taken + self.at > 0 {
            return None;
        }
        let first = self.program.fetch(Pc::UNKNOWN).ok()?;
        self.program.pass(first, |line| line.class.leaves_no_entry()).ok()
    }

    fn compare(&mut self, id: LineId, category: Category) {
        let (line, class) = (*self.program.line(id), self.class(id));
        let gfx9 = self.wave.generation == Generation::Gfx9;
        if class.fits(category) {
            self.accept(id, category == Category::Jump);
            if let Course::At(Ok(then)) = self.walk.course {
                self.program.learn(id, category, then);
            }
            return;
        }
        match (class, category) {
            (Class::Branch, _) => return self.stop(Gap::Misfit(line.pc)),
            (Class::Mov64, Category::Valu) => {
                let entry = &mut self.wave.entries[self.at];
                entry.duration = entry.duration.max(entry.stall + 2);
            }
            (Class::Scaled, Category::Valu) => self.add_scale_load(),
            (Class::Barrier, Category::Immed) => {}
            (Class::Barrier, Category::Message) => {
                self.accept(id, false);
                if let Some(leaving) = self.wave.entries.get(self.at) {
                    self.walk.reason = Gap::Misfit(line.pc);
                    self.place((leaving.category == Category::Immed).then_some(id));
                }
                return;
            }
            (Class::Barrier, _) => return self.miss(id, false),
            _ if gfx9 && self.is_out_of_order(id) => {
                self.wave.entries.swap(self.at, self.at + 1);
                return self.miss(id, true);
            }
            (_, Category::Immed) if !gfx9 && class.can_be_skipped() => {
                self.walk.skipped = self.walk.skipped.saturating_add(1)
            }
            _ if line.is_waitcnt && self.walk.skipped > 0 => self.walk.skipped -= 1,
            _ if line.must_match => return self.stop(Gap::Misfit(line.pc)),
            _ => return self.miss(id, false),
        }
        self.accept(id, false);
    }

    /// The class of a line. A wait that was once found silent fits nothing.
    fn class(&self, id: LineId) -> Class {
        let known = &self.program.lines[id.index()];
        if known.voice == Voice::Silent { Class::Plain(Category::Unresolved) } else { known.line.class }
    }

    fn accept(&mut self, id: LineId, jump: bool) {
        self.place(Some(id));
        self.program.lines[id.index()].voice = Voice::Heard;
        self.walk.misses = 0;
        self.walk.course = Course::At(self.program.successor(id, jump));
    }

    /// Keeps the entry, to try it on the same line again or on the next.
    fn miss(&mut self, id: LineId, same_line: bool) {
        if self.walk.misses == 0 {
            self.walk.reason = Gap::Misfit(self.program.line(id).pc);
        }
        self.walk.misses += 1;
        self.walk.course = match (self.walk.misses < MOST_MISSES, same_line) {
            (false, _) => Course::Stopped,
            (true, true) => Course::At(Ok(id)),
            (true, false) => Course::At(self.program.successor(id, false)),
        };
    }

    fn stop(&mut self, reason: Gap) {
        // A slide that runs into something is put down to the misfit that began it.
        if self.walk.misses == 0 {
            self.walk.reason = reason;
        }
        self.walk.course = Course::Stopped;
    }

    /// gfx9: whether this entry and the next fit this line and the next the other way round.
    fn is_out_of_order(&mut self, id: LineId) -> bool {
        let Some([first, second]) = self.wave.entries[self.at..].first_chunk() else { return false };
        self.program.line(id).class.category() == Some(second.category)
            && self
                .program
                .follow(id, false)
                .is_ok_and(|next| self.program.line(next).class.category() == Some(first.category))
    }

    /// Widens a scaled MFMA by the load of its scales, where its neighbours leave room.
    fn add_scale_load(&mut self) {
        // Nothing is known of what follows the last entry of an unfinished wave.
        let end = if self.wave.ended { self.wave.end } else { Cycle::MIN };
        let next = self.wave.entries.get(self.at + 1).map_or(end, |next| next.time);
        let entry = &mut self.wave.entries[self.at];
        let room_after = if entry.time > self.walk.previous_end {
            entry.time -= SCALE_LOAD;
            entry.duration += SCALE_LOAD;
            entry.end() < next
        } else {
            entry.end() + SCALE_LOAD <= next
        };
        entry.duration += SCALE_LOAD * Cycle::from(room_after);
    }

    /// Whether the line is an `s_barrier_wait` that left no entry.
    fn is_silent_wait(&mut self, id: LineId) -> Result<bool, Wait> {
        let known = &self.program.lines[id.index()];
        if !self.wave.barrier_waits_excluded || known.line.class != Class::BarrierWait || known.voice == Voice::Heard {
            return Ok(false);
        }
        if self.wave.entries[self.at].category != Category::Immed {
            return Ok(true);
        }
        if self.settled.is_some_and(|settled| settled - self.at < LONGEST_TRIAL) {
            return Err(Wait);
        }
        // AMD's trial passes over every other entry, and so cannot tell among immediates. Where the entries fit only if
        // the wait takes one, it is overruled.
        Ok(self.entries_fit_after(id) && (self.all_fit_after(id, self.at) || !self.all_fit_after(id, self.at + 1)))
    }

    /// Whether the entries from `first` on fit the lines after `id` one for one, up to the next barrier wait.
    fn all_fit_after(&mut self, id: LineId, first: usize) -> bool {
        let mut cursor = self.program.successor(id, false);
        for entry in self.wave.entries[first..].iter().take(CLOSE_TRIAL) {
            let Ok(id) = cursor else { return false };
            let line = self.program.line(id);
            let fits = match entry.category {
                _ if line.class == Class::BarrierWait => break,
                category if line.is_message => category == Category::Message,
                Category::Immed if line.class.can_be_skipped() => true,
                category => line.class.fits(category) || (line.class, category) == (Class::Mov64, Category::Valu),
            };
            if !fits {
                return false;
            }
            cursor = self.program.successor(id, entry.category == Category::Jump);
        }
        true
    }

    /// Tries the entries from the current one on the lines after `id`, until two telling classes have fitted.
    fn entries_fit_after(&mut self, id: LineId) -> bool {
        let end = self.wave.entries.len().min(self.at + LONGEST_TRIAL);
        let (mut at, mut cursor, mut telling) = (self.at, self.program.follow(id, false), None);
        while let (true, Ok(id)) = (at < end, cursor) {
            let (class, category) = (self.class(id), self.wave.entries[at].category);
            cursor = self.program.follow(id, class == Class::Branch && category == Category::Jump);
            // These strides are AMD's. They are one too long, but decide which entries its figures count.
            at += if class.leaves_no_entry() { 1 } else { 2 };
            if cursor.is_err() || class.leaves_no_entry() {
                continue;
            }
            if !(class.fits(category) || (category == Category::Immed && class.can_be_skipped())) {
                return false;
            }
            let kind = class.category().map_or(class, Class::Plain);
            if category != Category::Immed
                && kind != Class::Plain(Category::Valu)
                && *telling.get_or_insert(kind) != kind
            {
                break;
            }
        }
        true
    }

    fn leave_unplaced(&mut self, end: usize) -> Result<(), Wait> {
        while self.at < end {
            self.place(None);
        }
        Ok(())
    }

    /// Is done with the current entry.
    fn place(&mut self, line: Option<LineId>) {
        let entry = &mut self.wave.entries[self.at];
        if let Some(silent) = self.walk.silent_wait.take() {
            // The wait fills the gap before this entry. If there is none, it takes a cycle that this entry can spare.
            let time = self.walk.previous_end;
            if entry.time == time && entry.duration > 1 {
                entry.time += 1;
                entry.duration -= 1;
            }
            let wait = Entry { time, stall: 0, duration: entry.time - time, category: Category::Immed };
            self.out.place(&wait, Some(silent));
            if !self.wave.timeline.is_empty() {
                self.added_waits.push(wait);
            }
        }
        if line.is_none() && entry.category != Category::Context {
            self.walk.outcome.unplaced += 1;
            self.walk.outcome.gap.get_or_insert(self.walk.reason);
        }
        self.out.place(entry, line);
        self.walk.previous_end = entry.end();
        self.at += 1;
    }
}

/// Gives how many of `entries` match by shortcuts from `line` on, and the line after them. Nearly all time is spent here,
/// and as a function of its own it keeps the state of `out` in registers.
#[inline(never)]
fn follow_shortcuts(
    shortcuts: &[Shortcut],
    mut line: LineId,
    entries: &[Entry],
    out: &mut impl Placements,
) -> (usize, LineId) {
    for (matched, entry) in entries.iter().enumerate() {
        let Some(then) = shortcuts.get(line.index()).and_then(|shortcut| shortcut.after(entry.category)) else {
            return (matched, line);
        };
        out.place(entry, Some(line));
        line = then;
    }
    (entries.len(), line)
}

fn no_code(pc: Pc) -> Gap {
    if pc.is_known() { Gap::NoCode(pc) } else { Gap::NoAnchor }
}
