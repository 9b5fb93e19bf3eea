//! The model of four SIMDs: a compute unit on gfx9, and a workgroup processor later.
//!
//! Time moves from one issue to the next, never cycle by cycle. Each wave knows when its next instruction is ready, and
//! each port when it is free. Of the waves that can issue soonest, the one with the highest priority does, and then the
//! oldest.

mod cache;
mod memory;
mod wave;

use std::cmp::Reverse;

pub use memory::FarCycles;
use memory::{FETCH_BYTES, Memory};
use wave::Wave;
use wavetank_trace::Cycle;

use crate::machine::{Core, Machine};
use crate::op::{Kind, Op, Port};
use crate::stream::{OpId, Stream};

pub const SIMDS: usize = 4;
const NEVER: Cycle = Cycle::MAX / 2;

/// Where a wave runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub simd: u8,
    pub slot: u8,
}

/// A wave to be started. Its start is the only time that the model is given.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    /// The caller's name for it.
    pub id: usize,
    pub place: Place,
    pub start: Cycle,
    pub stream: &'a Stream,
    /// Added to its vector lines, so that one stream can stand for several waves.
    pub line_offset: u64,
}

/// One instruction, as one wave ran it.
#[derive(Clone, Copy, Debug)]
pub struct Issue {
    pub wave: usize,
    pub place: Place,
    pub op: OpId,
    /// The op after it, if any.
    pub next: Option<OpId>,
    /// When only its port could still hold it up.
    pub ready: Cycle,
    /// When it issued. For a wait that is its last turn, and for a barrier the arrival.
    pub at: Cycle,
    /// When the wave could go on.
    pub end: Cycle,
    /// Its lines that the first-level cache had.
    pub hits: u16,
}

/// A wave has ended.
#[derive(Clone, Copy, Debug)]
pub struct Ended {
    pub wave: usize,
    pub place: Place,
    pub time: Cycle,
}

/// What arbitration needs of a wave.
#[derive(Clone, Copy)]
struct Candidate {
    ready: Cycle,
    port: Port,
    wave: u32,
}

#[derive(Default)]
struct Simd {
    /// By falling priority, and then by age.
    candidates: Vec<Candidate>,
    free: [Cycle; Port::COUNT],
    /// The time of the next issue, and its candidate.
    next: (Cycle, usize),
}

impl Simd {
    #[inline]
    fn arbitrate(&mut self) {
        self.next = (NEVER, 0);
        for (index, candidate) in self.candidates.iter().enumerate() {
            let time = candidate.ready.max(self.free[candidate.port as usize]);
            self.next = if time < self.next.0 { (time, index) } else { self.next };
        }
    }

    fn occupy(&mut self, port: Port, until: Cycle) {
        self.free[port as usize] = self.free[port as usize].max(until);
    }
}

pub struct Unit<'a> {
    core: &'static Core,
    ops: &'a [Op],
    memory: Memory,
    simds: [Simd; SIMDS],
    /// A place that is `None` is taken by a later wave.
    waves: Vec<Option<Wave<'a>>>,
    groups: usize,
}

impl<'a> Unit<'a> {
    pub fn new(machine: &Machine, ops: &'a [Op], far: FarCycles) -> Self {
        let mut simds: [Simd; SIMDS] = Default::default();
        simds.iter_mut().for_each(Simd::arbitrate);
        let memory = Memory::new(machine, far);
        Self { core: machine.core, ops, memory, simds, waves: Vec::new(), groups: 0 }
    }

    /// Starts the waves of one workgroup. None starts before the end that [`Unit::run`] gave last.
    pub fn launch(&mut self, group: impl IntoIterator<Item = Launch<'a>>) {
        self.groups += 1;
        for launch in group {
            let index = self.waves.iter().position(Option::is_none).unwrap_or_else(|| {
                self.waves.push(None);
                self.waves.len() - 1
            });
            let wave = self.waves[index].insert(Wave::new(&launch, self.groups));
            let (ready, port) = prepare(self.core, self.ops, &mut self.memory, wave);
            let simd = &mut self.simds[usize::from(launch.place.simd) % SIMDS];
            simd.candidates.push(Candidate { ready, port, wave: index as u32 });
            simd.arbitrate();
        }
    }

    /// Runs until a wave ends, and tells `hear` of each instruction. Gives `None` if no wave is left.
    pub fn run(&mut self, hear: &mut impl FnMut(&Issue)) -> Option<Ended> {
        let (core, ops) = (self.core, self.ops);
        loop {
            let which = (1..SIMDS)
                .fold(0, |best, simd| if self.simds[simd].next.0 < self.simds[best].next.0 { simd } else { best });
            let simd = &mut self.simds[which];
            let (now, position) = simd.next;
            let Candidate { ready, wave: index, .. } = *simd.candidates.get(position).filter(|_| now < NEVER)?;
            let index = index as usize;
            let wave = self.waves[index].as_mut()?;
            let Some(&id) = wave.ops.split_off_first() else {
                let (ended, group) = (Ended { wave: wave.id, place: wave.place, time: now }, wave.group);
                simd.candidates.remove(position);
                simd.arbitrate();
                self.waves[index] = None;
                self.release_barrier(group, now, hear);
                return Some(ended);
            };
            let (op, next) = (&ops[id as usize], wave.ops.first().copied());
            let now = now.max(wave.operands);
            wave.delayed = if let Kind::Silent(delayed) = op.kind { wave.delayed | delayed } else { wave.delayed >> 1 };
            let end = now + Cycle::from(op.hold);
            let mut issue = Issue { wave: wave.id, place: wave.place, op: id, next, ready, at: now, end, hits: 0 };
            wave.free = end;
            take_port(core, simd, wave, op, now);
            match op.kind {
                Kind::Branch | Kind::Jump if next.is_some_and(|next| ops[next as usize].pc != op.fallthrough()) => {
                    wave.free = now + Cycle::from(core.branch[1]);
                }
                Kind::ScalarMemory => {
                    let done = self.memory.scalar(wave.access().1, now);
                    wave.count(op, now, done);
                }
                Kind::Lds => {
                    let known = wave.access().0.lds_cycles;
                    let served = self.memory.lds(which, if known > 0 { known } else { op.cycles }.into(), now);
                    simd.occupy(Port::Lds, core.next_turn(served.room));
                    wave.count(op, now, served.done);
                }
                Kind::Memory(transfer) => {
                    let (offset, (access, lines)) = (wave.line_offset, wave.access());
                    let lines = lines.iter().map(|line| line.wrapping_add(offset));
                    let mut served = self.memory.vector(which, op, transfer, lines, now);
                    if access.lds_cycles > 0 {
                        served.done = served.done.max(self.memory.lds(which, access.lds_cycles.into(), now).done);
                    }
                    simd.occupy(Port::Memory, core.next_turn(served.room));
                    wave.count(op, now, served.done);
                    issue.hits = served.hits;
                }
                Kind::Priority(priority) => wave.priority = priority,
                Kind::Barrier | Kind::BarrierSignal => wave.at_barrier = true,
                _ => {}
            }
            let group = wave.group;
            if op.kind == Kind::Barrier {
                // It is told of, and prepares what follows, when it is released.
                wave.waiting_at = Some(issue);
                simd.candidates[position].ready = NEVER;
            } else {
                hear(&issue);
                let candidate = &mut simd.candidates[position];
                (candidate.ready, candidate.port) = prepare(core, ops, &mut self.memory, wave);
            }
            if let Kind::Priority(_) = op.kind {
                let rank = |wave: &Wave<'_>| (Reverse(wave.priority), wave.group, wave.place.slot);
                simd.candidates.sort_by_key(|candidate| self.waves[candidate.wave as usize].as_ref().map(rank));
            }
            simd.arbitrate();
            if matches!(op.kind, Kind::Barrier | Kind::BarrierSignal) {
                self.release_barrier(group, now, hear);
            }
        }
    }

    /// Lets a workgroup go on, if all the waves that it has left have arrived.
    fn release_barrier(&mut self, group: usize, now: Cycle, hear: &mut impl FnMut(&Issue)) {
        if self.waves.iter().flatten().any(|wave| wave.group == group && !wave.at_barrier) {
            return;
        }
        let release = now + self.core.barrier;
        for simd in &mut self.simds {
            for candidate in &mut simd.candidates {
                let wave = self.waves[candidate.wave as usize].as_mut();
                let Some(wave) = wave.filter(|wave| wave.group == group) else { continue };
                (wave.at_barrier, wave.released) = (false, release);
                if let Some(arrival) = wave.waiting_at.take() {
                    hear(&Issue { end: release, ..arrival });
                    wave.free = release;
                }
                if candidate.ready >= NEVER {
                    (candidate.ready, candidate.port) = prepare(self.core, self.ops, &mut self.memory, wave);
                }
            }
            simd.arbitrate();
        }
    }
}

/// Takes the port and the pipe of `op`, and notes when its results come.
#[inline]
fn take_port(core: &Core, simd: &mut Simd, wave: &mut Wave<'_>, op: &Op, now: Cycle) {
    let (turn, cycles) = (Cycle::from(core.turn), Cycle::from(op.cycles));
    // The three vector pipes share one issue slot.
    let slot = match op.port {
        Port::None => return,
        Port::Scalar => {
            simd.occupy(op.port, now + cycles);
            return wave.write(op, now + cycles - turn);
        }
        Port::Branch | Port::Lds | Port::Memory => {
            simd.occupy(op.port, now + turn);
            return wave.write(op, now);
        }
        Port::Vector => cycles,
        Port::Transcendental => turn,
        Port::Matrix => core.matrix_blocks_valu.map_or(cycles, |blocks| cycles.min(blocks.into())),
    };
    [Port::Vector, Port::Transcendental, Port::Matrix].into_iter().for_each(|port| simd.occupy(port, now + slot));
    simd.occupy(op.port, now + cycles);
    wave.write(op, now + cycles - turn);
}

/// When the next instruction of `wave` is ready, and for which port.
#[inline]
fn prepare(core: &Core, ops: &[Op], memory: &mut Memory, wave: &mut Wave<'_>) -> (Cycle, Port) {
    let Some(op) = wave.ops.first().map(|&id| &ops[id as usize]) else {
        return (core.next_turn(wave.free), Port::None);
    };
    if op.pc.address / FETCH_BYTES != wave.code_line && op.pc.is_known() {
        wave.code_line = op.pc.address / FETCH_BYTES;
        (wave.free, wave.prefetched) = memory.fetch(op.pc, wave.free);
    }
    let turn = Cycle::from(core.turn);
    let ready = match op.kind {
        Kind::BarrierWait if wave.at_barrier => return (NEVER, Port::None),
        Kind::BarrierWait => wave.free.max(wave.released - turn),
        _ => wave.ready(op, turn, core.idle_wait.into()),
    };
    if core.needs_delays && op.kind == Kind::Plain && wave.delayed & 1 == 0 {
        wave.operands = ready;
        return (wave.free, op.port);
    }
    (core.next_turn(ready), op.port)
}
