//! Splits a decoded trace in two: the streams and starts that the model gets, and the times that it must not see.

use rustc_hash::FxHashMap;
use wavetank_trace::Cycle;
use wavetank_trace::capture::Code;
use wavetank_trace::stats::Totals;
use wavetank_trace::wave::{Category, Dispatch, Location, Occupancy, Pc, Sink, Wave};

use super::addresses::{Effect, Identity, Lane};
use super::{Engine, Started, Times};
use crate::machine::Machine;
use crate::op::Kind;
use crate::stream::{OpId, Program, Stream};
use crate::unit::Place;

/// Waves that start so far apart are of different workgroups: where the size of those is not known, and where it is.
const LONGEST_GAP: [Cycle; 2] = [32, 2000];
/// The most instructions in a row that leave no token.
const LONGEST_SILENCE: usize = 16;
/// A start is taken to be no later than this after the first. Only the clock of a damaged trace gets so far.
const LATEST_START: Cycle = 1 << 48;

/// Builds the streams of the traces of one dispatch.
pub struct Loader<'a> {
    code: &'a Code,
    pub program: Program,
    pub measured: Times,
    effects: Vec<Vec<Effect>>,
    /// For each op, the one after it and the one that it branches to, once known.
    successors: Vec<[Option<OpId>; 2]>,
}

/// What a first pass over a trace keeps.
#[derive(Default)]
pub struct Launches {
    dispatches: Vec<Dispatch>,
    starts: Vec<(Location, Cycle)>,
    /// Where the first wave with a known entry began.
    pub entry: Option<Pc>,
}

impl Sink for Launches {
    fn wave(&mut self, wave: Wave) {
        let entry = wave.anchors.first().map(|anchor| anchor.pc).filter(|_| !wave.entries.is_empty());
        self.entry = self.entry.or(entry.filter(|pc| pc.code_object != 0));
    }

    fn dispatch(&mut self, dispatch: &Dispatch) {
        self.dispatches.push(*dispatch);
    }

    fn occupancy(&mut self, records: &[Occupancy]) {
        self.starts.extend(records.iter().filter(|record| record.start).map(|record| (record.location, record.time)));
    }
}

impl Launches {
    fn dispatch_at(&self, time: Cycle) -> Option<&Dispatch> {
        self.dispatches[..self.dispatches.partition_point(|dispatch| dispatch.time <= time)].last()
    }

    /// Sorts the waves that started on `cu` into workgroups. A unit gets one workgroup at a time.
    fn members(&self, cu: u8, lanes: u32) -> FxHashMap<(Location, Cycle), Member> {
        let mut members = FxHashMap::default();
        let (mut member, mut previous) = (Member::default(), None);
        for &(location, time) in self.starts.iter().filter(|(location, _)| location.cu == cu) {
            let size = self.dispatch_at(time).map(|dispatch| work_items(dispatch).div_ceil(lanes));
            let is_near = previous.is_some_and(|previous| time - previous <= LONGEST_GAP[usize::from(size.is_some())]);
            member = if is_near && size.is_none_or(|size| member.index + 1 < size) {
                Member { index: member.index + 1, ..member }
            } else {
                Member { group: member.group + 1, index: 0 }
            };
            members.insert((location, time), member);
            previous = Some(time);
        }
        members
    }
}

/// A wave's place in its workgroup.
#[derive(Clone, Copy, Default)]
struct Member {
    /// From 1. It is 0 for a wave whose start the trace lacks.
    group: u32,
    index: u32,
}

/// Takes the stitched waves of one shader engine, so that none is kept whole for long.
pub struct EngineLoader<'a> {
    launches: &'a Launches,
    lanes: u32,
    members: FxHashMap<(Location, Cycle), Member>,
    waves: Vec<(u32, Started)>,
}

impl<'a> EngineLoader<'a> {
    /// `cu` is the one that was traced.
    pub fn new(code: &Code, launches: &'a Launches, cu: u8) -> Self {
        let first = launches.entry.and_then(|entry| code.instruction(entry)?.ok());
        let lanes = first.map_or(64, |instruction| instruction.wave_size().lanes());
        Self { launches, lanes, members: launches.members(cu, lanes), waves: Vec::new() }
    }

    pub fn add(&mut self, loader: &mut Loader<'_>, wave: &Wave) {
        let member = self.members.get(&(wave.location, wave.begin)).copied().unwrap_or_default();
        let identity = loader.identity(self.launches.dispatch_at(wave.begin), member, self.lanes);
        let (place, stream) =
            (Place { simd: wave.location.simd, slot: wave.location.slot }, loader.stream(wave, &identity));
        self.waves.push((member.group, Started { place, start: wave.begin, stream }));
    }

    pub fn finish(mut self, machine: &Machine) -> Engine {
        // From gfx10 on one SIMD is traced. Its neighbour takes part only if the unit had waves enough for it.
        let has_neighbour = machine.core.simds_per_path == 2 && self.members.len() >= 2 * self.waves.len();
        self.waves.sort_by_key(|(_, wave)| wave.start);
        let origin = self.waves.first().map_or(0, |(_, wave)| wave.start);
        let (mut groups, mut last) = (Vec::<Vec<Started>>::new(), 0);
        for (number, mut wave) in self.waves {
            wave.start = (wave.start - origin).min(LATEST_START);
            let belongs = |group: &&mut Vec<Started>| {
                number != 0 && number == last && group.iter().all(|other| other.place != wave.place)
            };
            match groups.last_mut().filter(belongs) {
                Some(group) => group.push(wave),
                None => groups.push(vec![wave]),
            }
            last = number;
        }
        Engine { groups, has_neighbour }
    }
}

impl<'a> Loader<'a> {
    pub fn new(code: &'a Code, program: Program) -> Self {
        Self { code, program, measured: Times::default(), effects: Vec::new(), successors: Vec::new() }
    }

    fn identity(&self, dispatch: Option<&Dispatch>, member: Member, lanes: u32) -> Identity {
        let [x, y, _] = dispatch.map_or([1024; 3], |dispatch| dispatch.workgroup_size.map(|size| size.max(1)));
        let first = member.index.wrapping_mul(lanes);
        Identity {
            workgroup: member.group,
            work_item: [first % x, first / x % y, first / x / y],
            lanes: dispatch.map_or(lanes, |dispatch| work_items(dispatch).min(lanes)),
            user_sgprs: dispatch.map_or(6, |dispatch| dispatch.user_sgprs.into()),
            packed_ids: self.program.machine.processor.capabilities().packed_workitem_ids,
        }
    }

    fn stream(&mut self, wave: &Wave, identity: &Identity) -> Stream {
        let mut stream = Stream { ops: Vec::with_capacity(wave.entries.len()), ..Stream::default() };
        let mut lane = Lane::new(identity, self.program.machine.core.line_bytes);
        let (mut busy_until, mut expected, mut last) = (wave.begin, None, None);
        for (entry, pc) in wave.instructions() {
            let totals = Totals::of(entry, &mut busy_until);
            if entry.category == Category::Context {
                continue;
            }
            // gfx9 reports a barrier on arrival and again on leaving.
            let is_leaving = |&(id, category): &(OpId, Category)| {
                let op = &self.program.ops[id as usize];
                (op.kind, op.pc, category, entry.category) == (Kind::Barrier, pc, Category::Message, Category::Immed)
            };
            if let Some((barrier, _)) = last.take().filter(is_leaving) {
                self.measured.add(barrier, 0, totals.idle.saturating_add(totals.latency));
                continue;
            }
            for _ in 0..LONGEST_SILENCE {
                let Some(silent) = expected.filter(|&id| self.program.ops[id as usize].is_silent()) else {
                    break;
                };
                stream.ops.push(silent);
                expected = self.successor(silent, false);
            }
            let id = expected.filter(|&id| self.program.ops[id as usize].pc == pc).unwrap_or_else(|| self.id(pc));
            stream.ops.push(id);
            lane.run(&self.program.ops[id as usize], &self.effects[id as usize], &mut stream);
            self.measured.add(id, 1, totals.idle.saturating_add(totals.latency));
            (expected, last) = (self.successor(id, entry.category == Category::Jump), Some((id, entry.category)));
        }
        self.measured.waves += 1;
        self.measured.cycles = self.measured.cycles.saturating_add(wave.end - wave.begin);
        stream
    }

    fn id(&mut self, pc: Pc) -> OpId {
        let processor = self.program.machine.processor;
        let decode =
            || self.code.instruction(pc)?.ok().filter(|found| found.processor().generation() == processor.generation());
        let id = self.program.id(pc, decode);
        for (op, instruction) in self.program.ops.iter().zip(&self.program.instructions).skip(self.effects.len()) {
            self.effects.push(instruction.map_or_else(Vec::new, |instruction| Effect::all(&instruction, op)));
            self.successors.push([None; 2]);
        }
        id
    }

    fn successor(&mut self, id: OpId, jumps: bool) -> Option<OpId> {
        if let known @ Some(_) = self.successors[id as usize][usize::from(jumps)] {
            return known;
        }
        let (op, instruction) = (&self.program.ops[id as usize], self.program.instructions[id as usize]?);
        let pc =
            if jumps { Pc { address: instruction.branch_target(op.pc.address)?, ..op.pc } } else { op.fallthrough() };
        let next = Some(self.id(pc));
        self.successors[id as usize][usize::from(jumps)] = next;
        next
    }
}

fn work_items(dispatch: &Dispatch) -> u32 {
    dispatch.workgroup_size.iter().fold(1_u32, |all, &size| all.saturating_mul(size)).clamp(1, 1024)
}
