//! Summing one trace as it streams by. No wave is ever held whole.

use std::collections::HashMap;

use super::Totals;
use crate::health::{Health, WaveCounts};
use crate::stitch::{CodeSource, LineId, Stitcher, Walk};
use crate::wave::{self, Entry, Options, Pc, Sink, Wave};
use crate::{Cycle, TraceError};

/// Progress is reported about every so many bytes.
const PROGRESS_STEP: usize = 1 << 20;

/// The totals of one trace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tally {
    /// For each instruction that ran, in no order.
    pub totals: Vec<(Pc, Totals)>,
    /// What is missing from them.
    pub health: Health,
}

/// Decodes, stitches and sums one trace. `progress` is told of each further number of bytes that is done.
pub fn tally(
    trace: &[u8],
    options: &Options,
    code: impl CodeSource,
    progress: &dyn Fn(u64),
) -> Result<Tally, TraceError> {
    let mut sink = Summing {
        stitcher: Stitcher::new(code),
        by_line: Vec::new(),
        running: HashMap::new(),
        waves: WaveCounts::default(),
        progress,
        reported: 0,
    };
    let summary = wave::decode(trace, &Options { instructions_only: true, ..options.clone() }, &mut sink);
    progress((trace.len() - sink.reported) as u64);
    let totals =
        sink.stitcher.lines().map(|line| line.pc).zip(sink.by_line).filter(|(_, totals)| totals.hits > 0).collect();
    Ok(Tally { totals, health: Health { summary: summary?, waves: sink.waves } })
}

struct Summing<'a, S> {
    stitcher: Stitcher<S>,
    by_line: Vec<Totals>,
    /// By id, the waves of which parts are done: the walk, and the end of the last entry summed.
    running: HashMap<u64, (Walk, Cycle)>,
    waves: WaveCounts,
    progress: &'a dyn Fn(u64),
    reported: usize,
}

impl<S: CodeSource> Sink for Summing<'_, S> {
    fn wave_part(&mut self, wave: &mut Wave, settled: usize) -> usize {
        let (walk, busy_until) = self.running.entry(wave.id).or_insert_with(|| (Walk::new(wave), wave.begin));
        self.stitcher.stitch_part(walk, wave, settled, summing(&mut self.by_line, busy_until))
    }

    fn wave(&mut self, mut wave: Wave) {
        let (walk, mut busy_until) = self.running.remove(&wave.id).unwrap_or_else(|| (Walk::new(&wave), wave.begin));
        let stitched = self.stitcher.stitch_rest(walk, &mut wave, summing(&mut self.by_line, &mut busy_until));
        self.waves.add(&wave, stitched);
    }

    fn progress(&mut self, bytes: usize) {
        if bytes - self.reported >= PROGRESS_STEP {
            (self.progress)((bytes - self.reported) as u64);
            self.reported = bytes;
        }
    }
}

fn summing(by_line: &mut Vec<Totals>, busy_until: &mut Cycle) -> impl FnMut(&Entry, Option<LineId>) {
    #[inline(always)]
    |entry, line| {
        if let Some(line) = line {
            let more = Totals::of(entry, busy_until);
            match by_line.get_mut(line.index()) {
                Some(totals) => *totals += more,
                None => add_line(by_line, line, more),
            }
        }
    }
}

#[cold]
fn add_line(by_line: &mut Vec<Totals>, line: LineId, first: Totals) {
    by_line.resize(line.index(), Totals::default());
    by_line.push(first);
}
