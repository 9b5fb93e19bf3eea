//! Records the streams of the workgroups that are to be timed.

use std::collections::BTreeMap;

use wavetank_isa::{Instruction, LdsBanks};
use wavetank_trace::modelled::InstructionFigures;
use wavetank_trace::wave::Pc;

use super::Dispatch;
use super::accesses::{Space, Touched};
use super::footprint::Footprint;
use super::seats::seats;
use crate::op::Kind;
use crate::stream::{Access, OpId, Program, SCALAR_LINE_BYTES, Stream};
use crate::unit::Place;

/// The unit is filled with workgroups at most so many times, and not again once so many instructions have been recorded.
const MOST_ROUNDS: usize = 4;
const ENOUGH_INSTRUCTIONS: u64 = 200_000;
/// The most instructions that are timed in one round. Those beyond are only counted.
const MOST_INSTRUCTIONS: usize = 8 << 20;
/// Watching is slow, so no more than one in so many workgroups is a probe.
const WORKGROUPS_PER_PROBE: u64 = 32;
/// Scratch is given addresses that no allocation has.
const SCRATCH: u64 = 1 << 63;

/// Names a wave to a [`Recorder`].
pub type WaveId = usize;

pub(super) struct Wave {
    pub stream: Stream,
    workgroup: u64,
    index: u32,
    is_timed: bool,
    executed: u64,
}

/// Is told what the waves of some workgroups do. They may take turns, but only between instructions.
pub struct Recorder<'a> {
    pub(super) dispatch: Dispatch<'a>,
    pub(super) program: Program,
    pub(super) seats: Vec<Vec<Place>>,
    pub(super) figures: Vec<InstructionFigures>,
    pub(super) footprint: Footprint,
    waves: Vec<Wave>,
    /// The waves of each timed workgroup.
    groups: Vec<(u64, Vec<WaveId>)>,
    probes: u64,
    longest_stream: usize,
    executed: u64,
    recorded: u64,
    /// The memory instruction that began last, unless it is dealt with, and whether its stream has it.
    pending: Option<(WaveId, OpId, bool)>,
    touched: Touched,
    lines: Vec<u64>,
}

impl<'a> Recorder<'a> {
    /// Besides the timed workgroups it wants up to `probes` others, which show how far the dispatch reaches in memory. If
    /// there are several, they also show whether the timed ones have more work than the rest, or less.
    pub fn new(dispatch: Dispatch<'a>, probes: u64) -> Self {
        let seats = seats(&dispatch);
        let resident = seats.len().min(dispatch.workgroups.div_ceil(dispatch.units.into()).max(1) as usize);
        Self {
            dispatch,
            program: Program::new(dispatch.machine),
            longest_stream: MOST_INSTRUCTIONS / (resident * seats[0].len()),
            seats,
            probes: probes.min(dispatch.workgroups / WORKGROUPS_PER_PROBE).max(1),
            figures: vec![InstructionFigures::default()],
            footprint: Footprint::default(),
            waves: Vec::new(),
            groups: Vec::new(),
            executed: 0,
            recorded: 0,
            pending: None,
            touched: Touched::default(),
            lines: Vec::new(),
        }
    }

    /// Whether it wants to be told of a workgroup. Ask once for each, in the order of their flat indices.
    pub fn wants(&mut self, workgroup: u64) -> bool {
        let (round, seat) = (self.groups.len() / self.seats.len(), self.groups.len() % self.seats.len());
        let has_room = seat > 0 || (round < MOST_ROUNDS && self.executed < ENOUGH_INSTRUCTIONS);
        if has_room && workgroup == self.groups.len() as u64 * u64::from(self.dispatch.units) {
            self.groups.push((workgroup, Vec::new()));
            return true;
        }
        // Probes are spread evenly, and end with the last workgroup.
        (self.dispatch.workgroups - 1 - workgroup).is_multiple_of(self.dispatch.workgroups.div_ceil(self.probes))
    }

    /// A wave of a wanted workgroup starts.
    pub fn wave(&mut self, workgroup: u64) -> WaveId {
        let group = self.groups.iter_mut().rfind(|(own, _)| *own == workgroup).map(|(_, waves)| waves);
        let (id, index) = (self.waves.len(), group.as_ref().map_or(0, |waves| waves.len() as u32));
        self.waves.push(Wave { stream: Stream::default(), workgroup, index, is_timed: group.is_some(), executed: 0 });
        group.into_iter().for_each(|waves| waves.push(id));
        id
    }

    /// Numbers the instruction at an ELF virtual address of the kernel's code object. One that lies elsewhere takes
    /// a turn, and leaves no token.
    pub fn op(&mut self, address: Option<u64>, instruction: &Instruction) -> u32 {
        let Some(address) = address else { return Program::UNKNOWN };
        let (code_object, lanes) = (self.dispatch.code_object.into(), self.dispatch.lanes().into());
        let id = self.program.id(Pc { code_object, address }, || Some(*instruction));
        self.figures
            .resize(self.program.ops.len(), InstructionFigures { code_object, address, lanes, ..Default::default() });
        id
    }

    /// A wave is about to run an [`op`](Self::op), with these lanes on.
    #[inline]
    pub fn instruction(&mut self, id: WaveId, op: u32, exec: u64) {
        if self.pending.is_some() {
            self.settle();
        }
        let wave = &mut self.waves[id];
        let is_recorded = wave.is_timed && wave.stream.ops.len() < self.longest_stream;
        wave.executed += 1;
        if is_recorded {
            wave.stream.ops.push(op);
            self.recorded += 1;
        }
        if wave.is_timed {
            let figures = &mut self.figures[op as usize];
            figures.executions += 1;
            figures.active_lanes += u64::from(exec.count_ones());
            self.executed += 1;
        }
        if self.program.ops[op as usize].accesses_memory() {
            self.pending = Some((id, op, is_recorded));
        }
    }

    /// That instruction reads or writes `size` bytes for each of some lanes, which come with their addresses.
    pub fn access(&mut self, space: Space, writes: bool, size: u32, lanes: impl Iterator<Item = (usize, u64)>) {
        let Some(wave) = self.pending.map(|(wave, ..)| &self.waves[wave]) else { return };
        let touched = &mut self.touched;
        match space {
            Space::Lds if wave.is_timed => {
                touched.add_lds(LdsBanks::of(self.dispatch.machine.processor), writes, size, lanes);
            }
            Space::Lds => {}
            Space::Global => {
                touched.writes |= writes;
                touched.add_memory(size, lanes.map(|(_, address)| address));
            }
            // The lanes of a wave take turns, dword by dword.
            Space::Scratch => {
                let (base, stride) = (
                    SCRATCH | (wave.workgroup << 5 | u64::from(wave.index)) << 28,
                    4 * u64::from(self.dispatch.lanes()),
                );
                let dwords = lanes.flat_map(|(lane, offset)| {
                    (offset / 4..)
                        .take(size.div_ceil(4) as usize)
                        .map(move |dword| base.wrapping_add(dword * stride + 4 * lane as u64))
                });
                touched.is_scratch = true;
                touched.add_memory(size.min(4), dwords);
            }
        }
    }

    /// Is done with the pending memory instruction. The `s_endpgm` that follows each sees to the last.
    fn settle(&mut self) {
        let Some((id, op, is_recorded)) = self.pending.take() else { return };
        let (wave, touched) = (&mut self.waves[id], &mut self.touched);
        let is_scalar = self.program.ops[op as usize].kind == Kind::ScalarMemory;
        let line_bytes = if is_scalar { SCALAR_LINE_BYTES } else { self.dispatch.machine.core.line_bytes.into() };
        self.lines.clear();
        let ideal_lines = touched.lines(line_bytes, &mut self.lines);
        self.lines.truncate(u16::MAX.into());
        let lds_cycles = touched.lds.phases + touched.lds.conflicts;
        if is_recorded {
            wave.stream.accesses.push(Access { lds_cycles: lds_cycles as u16, lines: self.lines.len() as u16 });
            wave.stream.lines.extend(&self.lines);
        }
        if !is_scalar && !touched.is_scratch {
            self.footprint.add(op, touched.writes, &self.lines, wave.is_timed);
        }
        if !is_scalar && wave.is_timed {
            let figures = &mut self.figures[op as usize];
            figures.lds_cycles += u64::from(lds_cycles);
            figures.lds_conflict_cycles += u64::from(touched.lds.conflicts);
            figures.bytes += touched.bytes;
            figures.cache_lines += self.lines.len() as u64;
            figures.ideal_cache_lines += ideal_lines;
        }
        touched.clear();
    }

    pub(super) fn timed_groups(&self) -> impl Iterator<Item = Vec<&Wave>> {
        let started = self.groups.iter().filter(|(_, waves)| !waves.is_empty());
        started.map(|(_, waves)| waves.iter().map(|&id| &self.waves[id]).collect())
    }

    /// The instructions of the average workgroup and of the longest, as multiples of the average timed one's.
    pub(super) fn imbalance(&self) -> (f64, f64) {
        let mut groups = BTreeMap::<u64, u64>::new();
        for wave in self.waves.iter().filter(|wave| wave.is_timed || self.probes > 1) {
            *groups.entry(wave.workgroup).or_default() += wave.executed;
        }
        let timed = self.executed.max(1) as f64 / self.groups.len().max(1) as f64;
        let mean = groups.values().sum::<u64>() as f64 / groups.len().max(1) as f64;
        (mean / timed, groups.into_values().max().unwrap_or(0) as f64 / timed)
    }

    /// The share of the timed workgroups' instructions that their streams hold.
    pub(super) fn recorded_share(&self) -> f64 {
        self.recorded.max(1) as f64 / self.executed.max(1) as f64
    }
}
