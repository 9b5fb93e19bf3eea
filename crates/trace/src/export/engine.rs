//! The files of one shader engine, written as its trace is decoded.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;

use super::code::Listing;
use super::json::{self, List};
use super::states::States;
use super::{ExportError, waits};
use crate::Cycle;
use crate::capture::{Code, TraceFile};
use crate::stitch::Stitcher;
use crate::wave::{
    self, Counters, Dispatch, Effect, Event, Occupancy, OtherSimd, Progress, Realtime, ShaderData, Sink, Wave,
};

/// A file's name, and the first and last time that it covers.
pub(super) type Span = (String, Cycle, Cycle);

/// What an engine adds to the files that all engines of a dispatch share.
#[derive(Default)]
pub(super) struct Engine {
    pub number: u64,
    /// By SIMD and slot.
    pub wave_files: BTreeMap<(u8, u8), Vec<Span>>,
    pub shader_data_files: Vec<Span>,
    pub other_simd_files: Vec<Span>,
    pub occupancy: Vec<Occupancy>,
    pub effects: Vec<Effect>,
    pub realtime: Vec<Realtime>,
    pub realtime_frequency: Option<u64>,
    /// How many counters the sampled banks hold.
    pub counters: usize,
    pub states: States,
}

impl Engine {
    pub fn write(
        folder: &Path,
        file: &TraceFile,
        code: &Code,
        listing: &Listing,
        progress: &dyn Fn(u64),
    ) -> Result<Self, ExportError> {
        let (trace, engine) = (file.read()?, Self { number: file.engine, ..Self::default() });
        let stitcher = Stitcher::new(code);
        let mut writer =
            Writer { folder, listing, stitcher, engine, outcome: Ok(()), progress: Progress::new(progress) };
        // Summing the trace has met any fault already, and that is where it is reported.
        let _ = wave::decode(&trace, &file.options, &mut writer);
        writer.progress.finish(trace.len());
        writer.outcome.map(|()| writer.engine)
    }
}

struct Writer<'a> {
    folder: &'a Path,
    listing: &'a Listing,
    stitcher: Stitcher<&'a Code>,
    engine: Engine,
    /// After the first failure nothing more is written.
    outcome: Result<(), ExportError>,
    progress: Progress<'a>,
}

#[derive(Serialize)]
struct WaveFile<W> {
    duration: Cycle,
    name: String,
    num_insts: usize,
    num_stitched: usize,
    wave: W,
}

#[derive(Serialize)]
struct WaveBody<I, T, W> {
    begin: Cycle,
    cu: u8,
    end: Cycle,
    id: usize,
    instructions: I,
    simd: u8,
    slot: u8,
    timeline: T,
    waitcnt: W,
}

#[derive(Serialize)]
struct ShaderDataFile<R> {
    r#type: &'static str,
    begin_time: Cycle,
    end_time: Cycle,
    records_schema: [&'static str; 6],
    records_count: usize,
    records: R,
}

#[derive(Serialize)]
struct OtherSimdFile<I> {
    r#type: &'static str,
    begin_time: Cycle,
    end_time: Cycle,
    wgp: u8,
    instructions_schema: [&'static str; 3],
    instructions_count: usize,
    instructions: I,
}

#[derive(Serialize)]
struct CounterFile<D> {
    data: D,
}

impl Writer<'_> {
    fn write(&mut self, name: &str, contents: &impl Serialize) {
        if self.outcome.is_ok() {
            self.outcome = json::write(&self.folder.join(name), contents);
        }
    }
}

impl Sink for Writer<'_> {
    fn wave(&mut self, mut wave: Wave) {
        self.stitcher.stitch(&mut wave);
        if self.outcome.is_err() || (wave.entries.is_empty() && wave.timeline.len() < 3) {
            return;
        }
        let (engine, wave::Location { cu, simd, slot }) = (self.engine.number, wave.location);
        let (begin, end, count) = (wave.begin, wave.end, wave.entries.len());
        let in_slot = self.engine.wave_files.entry((simd, slot)).or_default();
        let id = in_slot.len();
        let name = format!("se{engine}_sm{simd}_sl{slot}_wv{id}.json");
        in_slot.push((name.clone(), begin, end));
        self.engine.states.add(&wave);

        let rows = self.listing.rows(&wave.pcs);
        let instructions = List(
            (wave.entries.iter().zip(&rows))
                .map(|(entry, row)| (entry.time, entry.category as u8, entry.stall, entry.duration, row.unwrap_or(0))),
        );
        let timeline = List(wave.timeline.iter().map(|segment| (segment.state as u8, segment.cycles)));
        let waits = waits::dependencies(rows.iter().flatten().copied(), &self.listing.usages);
        let waitcnt = List(waits.iter().map(|(wait, awaited)| (wait, List(awaited.iter().map(|row| (row, 0))))));
        let file = WaveFile {
            duration: end - begin,
            name: format!("SE{engine}"),
            num_insts: count,
            num_stitched: count,
            wave: WaveBody { begin, cu, end, id, instructions, simd, slot, timeline, waitcnt },
        };
        self.write(&name, &file);
    }

    fn dispatch(&mut self, dispatch: &Dispatch) {
        self.engine.effects.push(Effect::Dispatch(*dispatch));
    }

    fn event(&mut self, event: &Event) {
        self.engine.effects.push(Effect::Event(*event));
    }

    fn occupancy(&mut self, records: &[Occupancy]) {
        self.engine.occupancy.extend_from_slice(records);
    }

    fn shader_data(&mut self, records: &[ShaderData]) {
        let (Some(first), Some(last)) = (records.first(), records.last()) else { return };
        let name = format!("shaderdata_{}_{}.json", self.engine.number, self.engine.shader_data_files.len());
        let row = |record: &ShaderData| {
            let wave::Location { cu, simd, slot } = record.location;
            (record.time, record.value, cu, simd, slot, record.flags())
        };
        let file = ShaderDataFile {
            r#type: "shaderdata",
            begin_time: first.time,
            end_time: last.time,
            records_schema: ["time", "value", "cu", "simd", "wave_id", "flags"],
            records_count: records.len(),
            records: List(records.iter().map(row)),
        };
        self.write(&name, &file);
        self.engine.shader_data_files.push((name, file.begin_time, file.end_time));
    }

    fn realtime(&mut self, records: &[Realtime]) {
        self.engine.realtime.extend_from_slice(records);
    }

    fn other_simd(&mut self, records: &[OtherSimd]) {
        let (Some(first), Some(last)) = (records.first(), records.last()) else { return };
        let name = format!("other_simd_se{}_{}.json", self.engine.number, self.engine.other_simd_files.len());
        let file = OtherSimdFile {
            r#type: "OTHER_SIMD_INSTRUCTIONS",
            begin_time: first.time,
            end_time: last.time + Cycle::from(last.cycles),
            wgp: first.cu,
            instructions_schema: ["time", "duration", "category"],
            instructions_count: records.len(),
            instructions: List(records.iter().map(|record| (record.time, record.cycles, record.category as u8))),
        };
        self.write(&name, &file);
        self.engine.other_simd_files.push((name, file.begin_time, file.end_time));
    }

    fn realtime_frequency(&mut self, hertz: u64) {
        self.engine.realtime_frequency = Some(hertz);
    }

    fn counters(&mut self, records: &[Counters]) {
        let up_to_bank = records.iter().map(|record| record.counts.len() * (usize::from(record.bank) + 1));
        self.engine.counters = up_to_bank.max().unwrap_or(0);
        let rows =
            records.iter().map(|&Counters { time, cu, bank, counts: [a, b, c, d] }| (time, a, b, c, d, cu, bank));
        self.write(&format!("se{}_perfcounter.json", self.engine.number), &CounterFile { data: List(rows) });
    }

    fn progress(&mut self, bytes: usize) {
        self.progress.reach(bytes);
    }
}
