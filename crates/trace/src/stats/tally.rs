//! Summing traces as they stream by. No wave is ever held whole.

use rustc_hash::FxHashMap;

use super::Totals;
use crate::health::{Health, WaveCounts};
use crate::stitch::{CodeSource, LineId, Placements, Stitcher, Walk};
use crate::wave::{self, Entry, Options, Pc, Progress, Sink, Wave};
use crate::{Cycle, TraceError};

/// The totals of any number of traces that ran the same code.
pub struct Tally<S> {
    stitcher: Stitcher<S>,
    by_line: Vec<Totals>,
}

impl<S: CodeSource> Tally<S> {
    /// No totals yet.
    pub fn new(code: S) -> Self {
        Self { stitcher: Stitcher::new(code), by_line: Vec::new() }
    }

    /// Decodes, stitches and adds a trace, and tells how it came out. `progress` hears of each further number of bytes.
    pub fn add(&mut self, trace: &[u8], options: &Options, progress: &dyn Fn(u64)) -> Result<Health, TraceError> {
        self.stitcher.forget_findings();
        let Self { stitcher, by_line } = self;
        let mut sink = Summing {
            stitcher,
            by_line,
            running: FxHashMap::default(),
            waves: WaveCounts::default(),
            progress: Progress::new(progress),
        };
        let summary = wave::decode(trace, &Options { instructions_only: true, ..options.clone() }, &mut sink);
        sink.progress.finish(trace.len());
        Ok(Health { summary: summary?, waves: sink.waves })
    }

    /// The totals of each instruction that ran, in no order.
    pub fn totals(&self) -> impl Iterator<Item = (Pc, Totals)> {
        self.stitcher
            .lines()
            .zip(&self.by_line)
            .filter(|(_, totals)| totals.hits > 0)
            .map(|(line, totals)| (line.pc, *totals))
    }
}

struct Summing<'a, S> {
    stitcher: &'a mut Stitcher<S>,
    by_line: &'a mut Vec<Totals>,
    /// By id, the waves of which parts are done: the walk, and the end of the last entry summed.
    running: FxHashMap<u64, (Walk, Cycle)>,
    waves: WaveCounts,
    progress: Progress<'a>,
}

impl<S: CodeSource> Sink for Summing<'_, S> {
    fn wave_part(&mut self, wave: &mut Wave, settled: usize) -> usize {
        let (walk, busy_until) = self.running.entry(wave.id).or_insert_with(|| (Walk::new(wave), wave.begin));
        let mut sums = WaveSums { by_line: self.by_line, busy_until: *busy_until };
        let taken = self.stitcher.stitch_part(walk, wave, settled, &mut sums);
        *busy_until = sums.busy_until;
        taken
    }

    fn wave(&mut self, mut wave: Wave) {
        let (walk, busy_until) = self.running.remove(&wave.id).unwrap_or_else(|| (Walk::new(&wave), wave.begin));
        let stitched = self.stitcher.stitch_rest(walk, &mut wave, &mut WaveSums { by_line: self.by_line, busy_until });
        self.waves.add(&wave, stitched);
    }

    fn progress(&mut self, bytes: usize) {
        self.progress.reach(bytes);
    }
}

struct WaveSums<'a> {
    by_line: &'a mut Vec<Totals>,
    /// See [`Totals::of`].
    busy_until: Cycle,
}

impl Placements for WaveSums<'_> {
    #[inline(always)]
    fn place(&mut self, entry: &Entry, line: Option<LineId>) {
        let Some(line) = line else { return };
        let totals = match self.by_line.get_mut(line.index()) {
            Some(totals) => totals,
            None => make_room(self.by_line, line),
        };
        *totals += Totals::of(entry, &mut self.busy_until);
    }
}

#[cold]
fn make_room(by_line: &mut Vec<Totals>, line: LineId) -> &mut Totals {
    by_line.resize(line.index() + 1, Totals::default());
    &mut by_line[line.index()]
}
