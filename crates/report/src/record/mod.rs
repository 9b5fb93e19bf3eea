//! One trace, decoded, stitched and held whole: what hides an instruction's cost is known only from the other waves.

mod markers;
mod sites;
mod stays;
mod steps;

use rustc_hash::FxHashMap;
use wavetank_trace::capture::Code;
use wavetank_trace::health::{Health, WaveCounts};
use wavetank_trace::stitch::{Stitcher, Walk};
use wavetank_trace::wave::{
    self, Counters, Dispatch, Event, Location, Occupancy, Options, OtherSimd, Pc, Progress, ShaderData, Sink, Wave,
};
use wavetank_trace::{Cycle, Generation, TraceError};

pub(crate) use markers::Marks;
pub(crate) use sites::{Flow, Kind, Site, SiteId, Sites};
pub(crate) use stays::Stay;
pub(crate) use steps::Steps;

/// The hardware's clocks have 48 bits or fewer.
const LAST_TIME: Cycle = 1 << 48;

/// A wave that has instructions.
pub(crate) struct TracedWave {
    /// The start of its kernel.
    pub kernel: Pc,
    pub location: Location,
    pub begin: Cycle,
    pub end: Cycle,
    pub steps: Steps,
}

/// All that the reports use of one trace.
#[derive(Default)]
pub(crate) struct Recording {
    /// In order of starting.
    pub waves: Vec<TracedWave>,
    /// The waves of every CU, in order of starting.
    pub stays: Vec<Stay>,
    pub marks: Marks,
    /// Each entry point has been moved to the start of its kernel.
    pub dispatches: Vec<Dispatch>,
    pub events: Vec<Event>,
    pub other_simd: Vec<OtherSimd>,
    pub counters: Vec<Counters>,
}

impl Recording {
    /// Each time at which the number of waves on the shader engine changes, and the new number.
    pub fn resident(&self) -> Vec<(Cycle, u32)> {
        let mut changes: Vec<_> = self.stays.iter().flat_map(|stay| [(stay.begin, 1), (stay.end, -1)]).collect();
        changes.sort_unstable();
        let at_once = changes.chunk_by(|a, b| a.0 == b.0);
        let counts = at_once.scan(0_u32, |waves, changes| {
            *waves = waves.saturating_add_signed(changes.iter().map(|change| change.1).sum());
            Some((changes[0].0, *waves))
        });
        counts.collect()
    }
}

/// Records any number of traces that ran the same code.
pub(crate) struct Recorder<'a> {
    code: &'a Code,
    stitcher: Stitcher<&'a Code>,
    with_counters: bool,
    /// Those of all its recordings.
    pub sites: Sites,
}

impl<'a> Recorder<'a> {
    pub fn new(code: &'a Code, with_counters: bool) -> Self {
        Self { code, stitcher: Stitcher::new(code), with_counters, sites: Sites::new() }
    }

    /// `progress` hears of each further number of bytes.
    pub fn record(
        &mut self,
        trace: &[u8],
        options: &Options,
        progress: &dyn Fn(u64),
    ) -> Result<(Recording, Health), TraceError> {
        self.stitcher.forget_findings();
        let mut sink = Listener {
            stitcher: &mut self.stitcher,
            recording: Recording::default(),
            running: FxHashMap::default(),
            counts: WaveCounts::default(),
            stays: stays::Pairing::default(),
            shader_data: Vec::new(),
            with_counters: self.with_counters,
            progress: Progress::new(progress),
        };
        let options = Options { instructions_only: true, all_records: true, ..options.clone() };
        let summary = wave::decode(trace, &options, &mut sink);
        sink.progress.finish(trace.len());
        let Listener { mut recording, counts, stays, shader_data, .. } = sink;
        let summary = summary?;
        self.sites.catch_up(self.code, self.stitcher.lines());

        recording.waves.sort_by_key(|wave| (wave.begin, wave.location));
        recording.stays = stays.finish(summary.end);
        // A kernel whose arguments are preloaded is entered past its start.
        let mut starts = FxHashMap::default();
        let kernels = (recording.waves.iter_mut().map(|wave| &mut wave.kernel))
            .chain(recording.stays.iter_mut().map(|stay| &mut stay.kernel))
            .chain(recording.dispatches.iter_mut().map(|dispatch| &mut dispatch.entry_point));
        for pc in kernels {
            *pc = *starts.entry(*pc).or_insert_with(|| self.code.function(*pc).map_or(*pc, |kernel| kernel.start()));
        }
        // A trace counts LDS in blocks whose size goes by its header, and some tools write that of an older chip.
        for dispatch in recording.dispatches.iter_mut().filter(|_| summary.header.generation() == Generation::Gfx9) {
            if let Ok(object) = self.code.object(dispatch.entry_point.code_object) {
                let blocks = dispatch.lds_bytes / summary.header.lds_block_bytes();
                dispatch.lds_bytes = blocks * object.target().processor.lds_block_bytes();
            }
        }
        recording.marks = Marks::read(self.code, &recording.stays, &shader_data);
        Ok((recording, Health { summary, waves: counts }))
    }
}

/// Keeps the time of a damaged trace where sums of times cannot overflow.
pub(crate) fn tame(time: Cycle) -> Cycle {
    time.clamp(0, LAST_TIME)
}

struct Listener<'s, 'a> {
    stitcher: &'s mut Stitcher<&'a Code>,
    recording: Recording,
    running: FxHashMap<u64, (Walk, TracedWave)>,
    counts: WaveCounts,
    stays: stays::Pairing,
    shader_data: Vec<ShaderData>,
    with_counters: bool,
    progress: Progress<'s>,
}

fn open(wave: &Wave) -> (Walk, TracedWave) {
    let kernel = wave.anchors.first().filter(|anchor| anchor.entry == 0).map_or(Pc::UNKNOWN, |anchor| anchor.pc);
    let begin = tame(wave.begin);
    (Walk::new(wave), TracedWave { kernel, location: wave.location, begin, end: begin, steps: Steps::new(begin) })
}

impl Sink for Listener<'_, '_> {
    fn wave_part(&mut self, wave: &mut Wave, settled: usize) -> usize {
        let (walk, traced) = self.running.entry(wave.id).or_insert_with(|| open(wave));
        let taken = self.stitcher.stitch_part(walk, wave, settled, &mut traced.steps);
        // Until its first entry is placed, a late marker may still say which code the wave runs.
        if traced.steps.len() == 0 {
            self.running.remove(&wave.id);
        }
        taken
    }

    fn wave(&mut self, mut wave: Wave) {
        let (walk, mut traced) = self.running.remove(&wave.id).unwrap_or_else(|| open(&wave));
        let stitched = self.stitcher.stitch_rest(walk, &mut wave, &mut traced.steps);
        self.counts.add(&wave, stitched);
        traced.end = wave.end.clamp(traced.begin, traced.begin + steps::LONGEST);
        if traced.steps.len() > 0 {
            self.recording.waves.push(traced);
        }
    }

    fn dispatch(&mut self, dispatch: &Dispatch) {
        self.recording.dispatches.push(*dispatch);
    }

    fn event(&mut self, event: &Event) {
        self.recording.events.push(*event);
    }

    fn occupancy(&mut self, records: &[Occupancy]) {
        records.iter().for_each(|record| self.stays.follow(record));
    }

    fn shader_data(&mut self, records: &[ShaderData]) {
        self.shader_data.extend(records.iter().filter(|record| !record.from_trap));
    }

    fn other_simd(&mut self, records: &[OtherSimd]) {
        self.recording.other_simd.extend_from_slice(records);
    }

    fn counters(&mut self, records: &[Counters]) {
        if self.with_counters {
            self.recording.counters.extend_from_slice(records);
        }
    }

    fn progress(&mut self, bytes: usize) {
        self.progress.reach(bytes);
    }
}
