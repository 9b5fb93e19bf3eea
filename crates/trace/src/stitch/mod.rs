//! Stitching: finding the instruction behind each entry of a wave.
//!
//! A trace gives few program counters: the kernel's entry, and the targets of indirect jumps. From each of those
//! *anchors* the program is walked alongside the entries, which say whether each branch was taken. Where a line and an
//! entry do not fit, the walk slides on through the program until they do. The rules are those of AMD's decoder, so
//! that the figures are the same.

mod line;
mod program;
mod walk;

pub use line::{Class, Line};
pub use program::LineId;
pub use walk::Walk;

use crate::wave::{Entry, Pc, Segment, State, Wave};
use crate::{Cycle, Generation};
use program::Program;
use walk::Walker;

/// Supplies the program, an instruction at a time. Each that it gives is asked for only once.
pub trait CodeSource {
    /// The instruction at `pc`, if there is one.
    fn line(&mut self, generation: Generation, pc: Pc) -> Option<Line>;
}

impl<F: FnMut(Generation, Pc) -> Option<Line>> CodeSource for F {
    fn line(&mut self, generation: Generation, pc: Pc) -> Option<Line> {
        self(generation, pc)
    }
}

/// Takes the entries of a wave as they are stitched.
pub trait Placements {
    /// The next entry, and its line if it has one.
    fn place(&mut self, entry: &Entry, line: Option<LineId>);
}

impl Placements for (Vec<Entry>, Vec<Option<LineId>>) {
    #[inline]
    fn place(&mut self, entry: &Entry, line: Option<LineId>) {
        self.0.push(*entry);
        self.1.push(line);
    }
}

/// Why entries of a wave were left without an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Gap {
    /// The trace does not say where the wave started, or where a jump went.
    NoAnchor,
    /// The source has no instruction here.
    NoCode(Pc),
    /// The entries stopped fitting the program here.
    Misfit(Pc),
    /// The trace lacks the type of an instruction.
    Unresolved,
}

/// How the stitching of a wave went.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stitched {
    /// The entries that got no instruction. Time in a trap handler has none, and is not counted.
    pub unplaced: u64,
    /// The reason for the first of them.
    pub gap: Option<Gap>,
    /// Whether the walk gave up before the wave's last entry, as opposed to leaping on to an anchor.
    pub stopped: bool,
}

/// Stitches waves to one program. It remembers the instructions that it has met, so use it for many waves.
pub struct Stitcher<S> {
    program: Program<S>,
}

impl<S: CodeSource> Stitcher<S> {
    /// A stitcher that takes its instructions from `source`.
    pub fn new(source: S) -> Self {
        Self { program: Program::new(source) }
    }

    /// Its source.
    pub fn source(&mut self) -> &mut S {
        &mut self.program.source
    }

    /// Starts afresh on whether each `s_barrier_wait` leaves entries, which it otherwise settles once and for all. After
    /// this, what was stitched before has no bearing on what is stitched next.
    pub fn forget_findings(&mut self) {
        self.program.forget_voices();
    }

    /// The instructions met so far, in the order of their [`LineId`]s.
    pub fn lines(&self) -> impl ExactSizeIterator<Item = &Line> {
        self.program.lines.iter().map(|known| &known.line)
    }

    /// Fills [`Wave::pcs`], corrects the times that only the instruction can tell, and adds the entries and timeline
    /// segments of untraced barrier waits.
    pub fn stitch(&mut self, wave: &mut Wave) -> Stitched {
        let mut placed = (Vec::with_capacity(wave.entries.len()), Vec::with_capacity(wave.entries.len()));
        let mut walk = Walk::new(wave);
        let added_waits = Walker::new(&mut self.program, &mut walk, wave, None, &mut placed).run().added_waits;
        let (entries, lines) = placed;
        wave.entries = entries;
        wave.pcs = lines.into_iter().map(|line| line.map_or(Pc::UNKNOWN, |id| self.program.line(id).pc)).collect();
        if !added_waits.is_empty() {
            wave.timeline = with_waits(wave, &added_waits);
        }
        walk.outcome()
    }

    /// Stitches what it can of the first `settled` entries of a wave that still runs, and returns how many that is.
    /// Each goes to `out`. This is the work of a [`Sink::wave_part`](crate::wave::Sink::wave_part).
    pub fn stitch_part(
        &mut self,
        walk: &mut Walk,
        wave: &mut Wave,
        settled: usize,
        out: &mut impl Placements,
    ) -> usize {
        Walker::new(&mut self.program, walk, wave, Some(settled), out).run().done
    }

    /// Stitches the entries that [`Stitcher::stitch_part`] has left, or all of them, once the wave is finished.
    pub fn stitch_rest(&mut self, mut walk: Walk, wave: &mut Wave, out: &mut impl Placements) -> Stitched {
        Walker::new(&mut self.program, &mut walk, wave, None, out).run();
        walk.outcome()
    }
}

/// The wave's timeline with each of `waits` cut out of the segment that covers it. Parts of no length are kept.
fn with_waits(wave: &Wave, waits: &[Entry]) -> Vec<Segment> {
    let mut timeline = Vec::with_capacity(wave.timeline.len() + 2 * waits.len());
    let mut rest = wave.timeline.iter();
    let mut end: Cycle = wave.begin;
    for wait in waits {
        while end <= wait.time
            && let Some(segment) = rest.next()
        {
            timeline.push(*segment);
            end += segment.cycles;
        }
        if let Some(last) = timeline.last_mut().filter(|last| end - last.cycles <= wait.time && wait.end() <= end) {
            last.cycles -= end - wait.time;
            let after = Segment { state: last.state, cycles: end - wait.end() };
            timeline.extend([Segment { state: State::Wait, cycles: wait.duration }, after]);
        }
    }
    timeline.extend(rest);
    timeline
}
