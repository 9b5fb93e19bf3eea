//! A capture as a trace for Perfetto: dispatches, waves, markers and counters.
//!
//! A cycle is written as a nanosecond. Each trace has a clock of its own, so the engines of a dispatch start together,
//! and the dispatches follow one another.

mod proto;

use std::collections::BTreeMap;
use std::io::{self, Write};

use rustc_hash::FxHashMap;
use wavetank_trace::Cycle;
use wavetank_trace::capture::{Capture, Code, TraceFile};
use wavetank_trace::health::Checkup;
use wavetank_trace::stats::Totals;
use wavetank_trace::wave::{Location, Pc};

use crate::Error;
use crate::build::Names;
use crate::record::{Kind, Recorder, Recording, Sites, TracedWave, tame};
use proto::{Label, Track, Writer};

/// Within a traced wave, an instruction gets a slice if it takes so many cycles.
const LONG: Cycle = 128;
/// The cycles left empty between two dispatches.
const SPACING: u64 = 1000;

/// Writes the trace. `counter_names` are those of the sampled counters; without them they are numbered. `progress` is
/// told of each further number of the traces' bytes that is done.
pub fn write<'a>(
    capture: &'a Capture,
    out: impl Write,
    counter_names: &[String],
    progress: &dyn Fn(u64),
) -> Result<Checkup<'a>, Error> {
    let mut recorder = Recorder::new(capture.code(), true);
    let mut export = Export {
        writer: Writer::new(out),
        code: capture.code(),
        tracks: FxHashMap::default(),
        kernels: FxHashMap::default(),
        texts: FxHashMap::default(),
        engine: 0,
        origin: 0,
        start: 0,
        end: 0,
    };
    let mut outcomes = Vec::new();
    for files in capture.dispatches() {
        for file in files {
            let recorded = recorder.record(&file.read()?, &file.options, progress);
            if let Ok((recording, _)) = &recorded {
                export.add(file, recording, &recorder.sites, counter_names)?;
            }
            outcomes.push((file, recorded.map(|(_, health)| health)));
        }
        export.start = export.end + SPACING;
    }
    export.writer.flush()?;
    Ok(Checkup::new(capture, outcomes))
}

/// The tracks of an engine, in their order.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Row {
    Engine,
    Kernel(Pc),
    Resident,
    Events,
    Traced,
    TracedSlot(Location),
    Cu(u8),
    Counter(u8, u8),
    Slot(Location),
}

struct Export<'a, W> {
    writer: Writer<W>,
    code: &'a Code,
    tracks: FxHashMap<(u64, Row), Track>,
    kernels: FxHashMap<Pc, String>,
    /// The text of each instruction that has had a slice.
    texts: FxHashMap<Pc, String>,
    /// That of the trace being written, whose time `origin` is written as `start`.
    engine: u64,
    origin: Cycle,
    start: u64,
    /// The latest time written.
    end: u64,
}

impl<W: Write> Export<'_, W> {
    fn add(&mut self, file: &TraceFile, recording: &Recording, sites: &Sites, names: &[String]) -> io::Result<()> {
        let firsts = [
            recording.stays.first().map(|stay| stay.begin),
            recording.waves.first().map(|wave| wave.begin),
            recording.counters.first().map(|sample| tame(sample.time)),
        ];
        (self.engine, self.origin) = (file.engine, firsts.into_iter().flatten().min().unwrap_or(0));
        self.track(Row::Engine, &[])?;
        self.dispatches(file, recording)?;
        self.stays(recording)?;
        let mut free = FxHashMap::default();
        for wave in &recording.waves {
            self.traced_wave(wave, sites, free.entry(wave.location).or_default())?;
        }
        let mut latest = FxHashMap::default();
        for sample in &recording.counters {
            for (counter, &value) in (4 * sample.bank..).zip(&sample.counts) {
                if latest.insert((sample.cu, counter), value) != Some(value) {
                    let (track, time) = (self.track(Row::Counter(sample.cu, counter), names)?, self.time(sample.time));
                    self.writer.count(track, time, value.into())?;
                }
            }
        }
        let origin = self.origin;
        for event in recording.events.iter().filter(|event| event.time >= origin) {
            let (track, time) = (self.track(Row::Events, &[])?, self.time(event.time));
            self.writer.instant(
                track,
                time,
                &Label { category: "event", name: &format!("{:?}", event.kind), figures: &[] },
            )?;
        }
        Ok(())
    }

    /// A launch lasts from its first wave to its last, or to the first of the kernel's next launch.
    fn dispatches(&mut self, file: &TraceFile, recording: &Recording) -> io::Result<()> {
        let mut launches = BTreeMap::<Pc, Vec<Cycle>>::new();
        for dispatch in &recording.dispatches {
            launches.entry(dispatch.entry_point).or_default().push(dispatch.time);
        }
        let mut spans = BTreeMap::<(Pc, usize), (Cycle, Cycle, i64)>::new();
        for stay in &recording.stays {
            let turn = launches.get(&stay.kernel).map_or(0, |times| times.partition_point(|&time| time <= stay.begin));
            let (_, end, waves) = spans.entry((stay.kernel, turn)).or_insert((stay.begin, stay.end, 0));
            (*end, *waves) = (stay.end.max(*end), *waves + 1);
        }
        let mut spans = spans.into_iter().peekable();
        while let Some(((kernel, _), (begin, end, waves))) = spans.next() {
            let end = spans.peek().filter(|next| next.0.0 == kernel).map_or(end, |next| end.min(next.1.0));
            let track = self.track(Row::Kernel(kernel), &[])?;
            self.begin_kernel(
                track,
                begin,
                "dispatch",
                kernel,
                &[("dispatch", file.dispatch as i64), ("waves", waves)],
            )?;
            self.close(track, end)?;
        }
        Ok(())
    }

    /// The waves of every CU, with their markers, and their number over time.
    fn stays(&mut self, recording: &Recording) -> io::Result<()> {
        let mut marks: Vec<_> = recording.marks.named.iter().collect();
        marks.sort_by_key(|mark| mark.stay);
        let mut marks = marks.into_iter().peekable();
        for (index, stay) in recording.stays.iter().enumerate() {
            let track = self.track(Row::Slot(stay.location), &[])?;
            self.begin_kernel(track, stay.begin, "wave", stay.kernel, &[])?;
            let mut ends = vec![stay.end];
            while let Some(mark) = marks.next_if(|mark| mark.stay == index) {
                ends.drain(mark.depth + 1..).rev().try_for_each(|end| self.close(track, end))?;
                let (time, label) =
                    (self.time(mark.begin), Label { category: "marker", name: &mark.name, figures: &[] });
                ends.extend(mark.end);
                if mark.end.is_some() {
                    self.writer.begin(track, time, &label)
                } else {
                    self.writer.instant(track, time, &label)
                }?;
            }
            ends.into_iter().rev().try_for_each(|end| self.close(track, end))?;
        }
        for (_, data) in &recording.marks.raw {
            let (track, time) = (self.track(Row::Slot(data.location), &[])?, self.time(data.time));
            let label =
                Label { category: "shader data", name: "s_ttracedata", figures: &[("value", data.value.into())] };
            self.writer.instant(track, time, &label)?;
        }
        for (time, waves) in recording.resident() {
            let (track, time) = (self.track(Row::Resident, &[])?, self.time(time));
            self.writer.count(track, time, waves.into())?;
        }
        Ok(())
    }

    /// `free` is when the wave before it in its slot ended. Slices on one track must not overlap.
    fn traced_wave(&mut self, wave: &TracedWave, sites: &Sites, free: &mut Cycle) -> io::Result<()> {
        let (mut totals, mut until) = (Totals::default(), wave.begin);
        for (_, entry) in wave.steps.iter().filter(|(site, _)| site.is_placed()) {
            totals += Totals::of(&entry, &mut until);
        }
        let Totals { hits, latency, stall, idle } = totals;
        let figures = [("hits", hits as i64), ("latency", latency), ("stall", stall), ("idle", idle)];
        let track = self.track(Row::TracedSlot(wave.location), &[])?;
        *free = wave.begin.max(*free);
        self.begin_kernel(track, *free, "traced wave", wave.kernel, &figures)?;
        for (site, entry) in wave.steps.iter().filter(|(_, entry)| entry.duration >= LONG) {
            let (site, begin, end) = (&sites[site], entry.time.max(*free), entry.end().min(wave.end));
            let category = match site.kind {
                _ if begin >= end => continue,
                _ if entry.category == wavetank_trace::wave::Category::Context => "away",
                Kind::Wait => "wait",
                Kind::Barrier => "barrier",
                Kind::Issue(_) => "stall",
                Kind::Other | Kind::Away => "other",
            };
            let time = self.time(begin);
            let text = || self.code.instruction(site.pc)?.ok().map(|instruction| instruction.to_string());
            let text = self.texts.entry(site.pc).or_insert_with(|| text().unwrap_or_default());
            let name = if text.is_empty() || category == "away" { category } else { text };
            self.writer.begin(
                track,
                time,
                &Label { category, name, figures: &[("address", site.pc.address as i64)] },
            )?;
            self.close(track, end)?;
            *free = end;
        }
        *free = wave.end.max(*free);
        self.close(track, *free)
    }

    fn begin_kernel(
        &mut self,
        track: Track,
        time: Cycle,
        category: &'static str,
        kernel: Pc,
        figures: &[(&'static str, i64)],
    ) -> io::Result<()> {
        let time = self.time(time);
        // Each of perhaps millions of waves repeats the name.
        let name =
            self.kernels.entry(kernel).or_insert_with(|| crate::words::clip(&Names::of(self.code, kernel).brief, 80));
        self.writer.begin(track, time, &Label { category, name, figures })
    }

    fn close(&mut self, track: Track, time: Cycle) -> io::Result<()> {
        let time = self.time(time);
        self.writer.end(track, time)
    }

    fn time(&mut self, time: Cycle) -> u64 {
        let time = self.start + (tame(time) - self.origin).max(0) as u64;
        self.end = self.end.max(time);
        time
    }

    /// The track of a row, which is added with its parents when it is first used.
    fn track(&mut self, row: Row, counter_names: &[String]) -> io::Result<Track> {
        if let Some(&track) = self.tracks.get(&(self.engine, row)) {
            return Ok(track);
        }
        let slot = |Location { simd, slot, .. }| {
            (format!("SIMD {simd} slot {slot}"), 256 * (1 + u32::from(simd)) + u32::from(slot))
        };
        let (parent, (name, rank)) = match row {
            Row::Engine => (None, (format!("Shader engine {}", self.engine), self.engine as u32 & 0xffff)),
            Row::Kernel(start) => (Some(Row::Engine), (Names::of(self.code, start).full, 0)),
            Row::Resident => (Some(Row::Engine), ("Resident waves".into(), 1)),
            Row::Events => (Some(Row::Engine), ("Events".into(), 2)),
            Row::Traced => (Some(Row::Engine), ("Traced waves".into(), 3)),
            Row::TracedSlot(location) => (Some(Row::Traced), slot(location)),
            Row::Cu(cu) => (Some(Row::Engine), (format!("CU {cu}"), 4 + u32::from(cu))),
            Row::Counter(cu, counter) => {
                let name = counter_names.get(usize::from(counter)).cloned();
                (Some(Row::Cu(cu)), (name.unwrap_or_else(|| format!("counter_{counter}")), counter.into()))
            }
            Row::Slot(location) => (Some(Row::Cu(location.cu)), slot(location)),
        };
        let parent = parent.map(|parent| self.track(parent, &[])).transpose()?;
        let track = self.writer.track(parent, &name, rank, matches!(row, Row::Resident | Row::Counter(..)))?;
        self.tracks.insert((self.engine, row), track);
        Ok(track)
    }
}
