//! The waves of one trace, packed for the page. `page/waves.js` reads them.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::Serialize;
use wavetank_trace::Cycle;
use wavetank_trace::capture::TraceFile;
use wavetank_trace::wave::{Category, EventKind, Pc};

use super::pack;
use crate::measure::InFlight;
use crate::model::{State, Unit};
use crate::record::{Kind, Recording, SiteId, Sites, TracedWave};
use crate::varint;

/// The count of resident waves is thinned to about so many points.
const RESIDENT_POINTS: Cycle = 8192;

/// A code object's id and an address.
type Address = (u64, u64);

fn address(pc: Pc) -> Address {
    (pc.code_object, pc.address)
}

#[derive(Serialize)]
pub(crate) struct Timeline {
    dispatch: u64,
    engine: u64,
    /// The kernels that have traced waves in it.
    kernels: Vec<Address>,
    /// An [`Outline`] as JSON, packed.
    outline: String,
    /// The steps of each wave in turn, packed. Each is these numbers: its site less the one before, the gap from the
    /// end of the one before, its stall, and the rest of its duration. They are signed, with the sign in the low bit.
    /// A wait goes on with the count of the accesses that it proved done, and how many steps back each is. The one
    /// that it ended on comes first.
    steps: String,
}

#[derive(Serialize)]
struct Outline<'a> {
    sites: Vec<(Address, State, Option<Unit>)>,
    waves: Vec<Wave<'a>>,
    /// The waves that there was no room for.
    left_out: usize,
    resident: Vec<(Cycle, u32)>,
    losses: Vec<Cycle>,
}

#[derive(Serialize)]
struct Wave<'a> {
    kernel: Address,
    cu: u8,
    simd: u8,
    slot: u8,
    begin: Cycle,
    end: Cycle,
    steps: usize,
    /// Whether those are all its steps.
    whole: bool,
    /// Name, depth, begin and end.
    marks: Vec<(&'a str, usize, Cycle, Option<Cycle>)>,
}

impl Timeline {
    /// The first waves of a recording, up to `room` steps in all. Nothing if it has no traced wave.
    pub fn new(file: &TraceFile, recording: &Recording, sites: &Sites, mut room: usize) -> Option<Self> {
        recording.waves.first()?;
        let mut marks = FxHashMap::<_, Vec<_>>::default();
        for mark in &recording.marks.named {
            marks.entry(recording.stays[mark.stay].location).or_default().push(mark);
        }
        let mut packer = Packer { sites, numbers: vec![None; sites.len()], used: Vec::new(), bytes: Vec::new() };
        let mut waves = Vec::new();
        for wave in &recording.waves {
            let steps = wave.steps.len().min(room);
            if steps == 0 {
                break;
            }
            packer.add(wave, steps);
            // A wave takes some room of its own, however short it is.
            room = room.saturating_sub(steps + 8);
            let own = marks.get(&wave.location).map_or(&[][..], Vec::as_slice);
            let own = own[own.partition_point(|mark| mark.begin < wave.begin)..].iter();
            let own = own.take_while(|mark| mark.begin < wave.end).take(steps);
            waves.push(Wave {
                kernel: address(wave.kernel),
                cu: wave.location.cu,
                simd: wave.location.simd,
                slot: wave.location.slot,
                begin: wave.begin,
                end: wave.end,
                steps,
                whole: steps == wave.steps.len(),
                marks: own.map(|mark| (&*mark.name, mark.depth, mark.begin, mark.end)).collect(),
            });
        }
        let mut kernels: Vec<_> = waves.iter().map(|wave| wave.kernel).collect();
        kernels.sort_unstable();
        kernels.dedup();
        let losses = recording.events.iter().filter(|event| event.kind == EventKind::PacketLoss);
        let outline = Outline {
            sites: packer.used.iter().map(|&id| describe(sites, id)).collect(),
            left_out: recording.waves.len() - waves.len(),
            waves,
            resident: thin(recording.resident()),
            losses: losses.map(|event| event.time).take(RESIDENT_POINTS as usize).collect(),
        };
        let outline = pack(&serde_json::to_vec(&outline).ok()?);
        Some(Self { dispatch: file.dispatch, engine: file.engine, kernels, outline, steps: pack(&packer.bytes) })
    }
}

fn describe(sites: &Sites, id: SiteId) -> (Address, State, Option<Unit>) {
    let (state, unit) = match sites[id].kind {
        Kind::Issue(unit) => (State::Issue, Some(unit)),
        Kind::Wait => (State::Wait, None),
        Kind::Barrier => (State::Barrier, None),
        Kind::Other => (State::Other, None),
        Kind::Away => (State::Away, None),
    };
    (address(sites[id].pc), state, unit)
}

/// Keeps the last point of each short stretch of time.
fn thin(points: Vec<(Cycle, u32)>) -> Vec<(Cycle, u32)> {
    let span = points.last().zip(points.first()).map_or(0, |(last, first)| last.0 - first.0);
    let stretch = if points.len() as Cycle > RESIDENT_POINTS { span / RESIDENT_POINTS + 1 } else { 1 };
    let by_stretch: BTreeMap<Cycle, _> = points.into_iter().map(|point| (point.0 / stretch, point)).collect();
    by_stretch.into_values().collect()
}

struct Packer<'a> {
    sites: &'a Sites,
    /// The page's number for each site, in order of first use.
    numbers: Vec<Option<u32>>,
    used: Vec<SiteId>,
    bytes: Vec<u8>,
}

impl Packer<'_> {
    fn add(&mut self, wave: &TracedWave, steps: usize) {
        let (mut in_flight, mut done) = (InFlight::default(), Vec::new());
        let (mut last_number, mut last_end) = (0, wave.begin);
        for (step, (id, entry)) in wave.steps.iter().enumerate().take(steps) {
            let id = if entry.category == Category::Context { SiteId::AWAY } else { id };
            let number = i64::from(*self.numbers[id.index()].get_or_insert_with(|| {
                self.used.push(id);
                self.used.len() as u32 - 1
            }));
            for figure in [number - last_number, entry.time - last_end, entry.stall, entry.duration - entry.stall] {
                varint::push(&mut self.bytes, figure.unsigned_abs() << 1 | u64::from(figure < 0));
            }
            (last_number, last_end) = (number, entry.end());

            let site = &self.sites[id];
            if site.kind == Kind::Wait {
                let last = in_flight.wait(site, |access| done.push(access.step)).map(|access| access.step);
                done.sort_unstable_by_key(|&access| (Some(access) != last, access));
                done.dedup();
                varint::push(&mut self.bytes, done.len() as u64);
                done.drain(..).for_each(|access| varint::push(&mut self.bytes, (step - access) as u64));
            } else {
                in_flight.issue(id, site, step, entry.time);
            }
        }
    }
}
