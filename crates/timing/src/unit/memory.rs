//! What lies behind the memory ports: LDS, the caches, and the links to L2 and beyond.
//!
//! Each part serves requests in the order of their issue, so the time at which a request ends is known when it is made.

use std::collections::VecDeque;

use wavetank_trace::Cycle;
use wavetank_trace::wave::Pc;

use super::SIMDS;
use super::cache::Cache;
use crate::machine::{Core, Fitted, Machine};
use crate::op::{Op, Transfer};
use crate::stream::SCALAR_LINE_BYTES;

const SCALAR_CACHE_BYTES: u32 = 16 << 10;
/// As much of L2 as one unit can hope to find again, with the others using it too.
const L2_SHARE_BYTES: u32 = 1 << 20;
/// The scalar lines from the first that is read, which are taken to hold kernel arguments.
const KERNARG_LINES: u64 = 4096 / SCALAR_LINE_BYTES;
/// Code is fetched in lines of so many bytes.
pub const FETCH_BYTES: u64 = 128;

/// A pipe that serves one request at a time, with a queue for each SIMD in front of it.
#[derive(Default)]
struct Pipe {
    free: Cycle,
    /// When the latest requests of each SIMD leave its queue.
    queues: [VecDeque<Cycle>; SIMDS],
}

impl Pipe {
    /// Gives when the pipe begins with a request, and when the SIMD's queue has room for another.
    fn serve(&mut self, simd: usize, depth: usize, now: Cycle, cycles: Cycle) -> (Cycle, Cycle) {
        let start = now.max(self.free);
        self.free = start + cycles;
        let queue = &mut self.queues[simd];
        queue.push_back(start);
        (start, if queue.len() >= depth { queue.pop_front().unwrap_or(now) } else { now })
    }
}

/// A link that moves one line at a time, in a time that need not be whole cycles.
#[derive(Default)]
struct Link {
    free: f64,
}

impl Link {
    /// When a line that is asked for at `now` has been moved.
    fn carry(&mut self, now: Cycle, cycles: f64) -> Cycle {
        self.free = self.free.max(now as f64) + cycles;
        self.free as Cycle
    }
}

/// The cycles that one compute unit takes to move a line that it has not used before.
#[derive(Clone, Copy)]
pub struct FarCycles {
    pub usual: f64,
    /// For an access that is marked non-temporal.
    pub streamed: f64,
}

/// What the SIMDs of one compute unit share.
struct Path {
    lds: Pipe,
    addresses: Pipe,
    l1: Cache,
    from_l2: Link,
    from_afar: Link,
    /// When the latest load has returned its data.
    returned: Cycle,
    /// When the latest misses get their lines.
    misses: VecDeque<Cycle>,
}

/// How a request came out.
pub struct Served {
    /// When its counter falls.
    pub done: Cycle,
    /// When its SIMD can issue the next to the same port.
    pub room: Cycle,
    /// Its lines that the first-level cache had.
    pub hits: u16,
}

pub struct Memory {
    core: &'static Core,
    fitted: Fitted,
    far: FarCycles,
    paths: Vec<Path>,
    l2: Cache,
    scalar: Cache,
    code: Cache,
    first_scalar_line: Option<u64>,
    /// When the first vector load is back. None is before.
    warm: Option<Cycle>,
    has_fetched: bool,
}

impl Memory {
    pub fn new(machine: &Machine, far: FarCycles) -> Self {
        let core = machine.core;
        let path = |_| Path {
            lds: Pipe::default(),
            addresses: Pipe::default(),
            l1: Cache::new(core.l1_bytes, core.line_bytes),
            from_l2: Link::default(),
            from_afar: Link::default(),
            returned: 0,
            misses: VecDeque::new(),
        };
        Self {
            core,
            fitted: machine.fitted,
            far,
            paths: (0..SIMDS / core.simds_per_path).map(path).collect(),
            l2: Cache::new(L2_SHARE_BYTES, core.line_bytes),
            scalar: Cache::new(SCALAR_CACHE_BYTES, SCALAR_LINE_BYTES as u32),
            code: Cache::new(core.instruction_cache_bytes, FETCH_BYTES as u32),
            first_scalar_line: None,
            warm: None,
            has_fetched: false,
        }
    }

    /// For a wave that reaches the line of code at `pc` at `now`: when it has that line, and when its prefetch is back.
    pub fn fetch(&mut self, pc: Pc, now: Cycle) -> (Cycle, Cycle) {
        let line = pc.code_object << 40 ^ (pc.address / FETCH_BYTES);
        let latency = if self.has_fetched { self.fitted.fetch_miss } else { self.fitted.first_fetch };
        self.has_fetched = true;
        let mut fetch = |ahead, arrival| {
            let (hit, time) = self.code.touch(line.wrapping_add(ahead));
            *time = if hit { *time } else { arrival };
            *time
        };
        // Two lines come at once, and the third is asked for when they have.
        let there = fetch(0, now + latency).max(now);
        fetch(1, now + latency);
        (there, fetch(2, there + self.fitted.fetch_miss))
    }

    /// When a scalar access is done.
    pub fn scalar(&mut self, lines: &[u64], now: Cycle) -> Cycle {
        let mut done = now + self.core.scalar_latency;
        for &line in lines {
            let is_kernarg = line.abs_diff(*self.first_scalar_line.get_or_insert(line)) < KERNARG_LINES;
            let (hit, time) = self.scalar.touch(line);
            if !hit {
                *time = now + if is_kernarg { self.fitted.kernarg } else { self.fitted.far_latency };
            }
            done = done.max(*time);
        }
        done
    }

    pub fn lds(&mut self, simd: usize, cycles: Cycle, now: Cycle) -> Served {
        let path = &mut self.paths[simd / self.core.simds_per_path];
        let (start, room) = path.lds.serve(simd, self.core.queue[0], now, cycles);
        Served { done: start + cycles + self.core.lds_latency, room, hits: 0 }
    }

    /// A vector access. It takes the cycles of `op` in the address unit, or one for each line if that is more.
    pub fn vector(
        &mut self,
        simd: usize,
        op: &Op,
        transfer: Transfer,
        lines: impl ExactSizeIterator<Item = u64>,
        now: Cycle,
    ) -> Served {
        let (core, fitted) = (self.core, &self.fitted);
        let path = &mut self.paths[simd / core.simds_per_path];
        let cycles = Cycle::from(op.cycles).max(lines.len() as Cycle);
        let l2_cycles = f64::from(core.line_bytes) / f64::from(core.l2_bytes_per_cycle);
        let far_cycles = if op.is_non_temporal { self.far.streamed } else { self.far.usual };
        let (mut start, room) = path.addresses.serve(simd, core.queue[1], now, cycles);
        let (mut done, mut hits) = (0, 0);
        for line in lines {
            let (was_there, kept) = path.l1.touch(line);
            // Stores write through and leave their line behind. Atomics are done in L2.
            let (hit, mut unkept) = (was_there && transfer == Transfer::Load, 0);
            let time = if transfer == Transfer::Load { kept } else { &mut unkept };
            if !hit {
                if path.misses.len() >= core.misses_in_flight {
                    start = start.max(path.misses.pop_front().unwrap_or(0));
                }
                let carried = path.from_l2.carry(start, l2_cycles);
                let (in_l2, arrival) = self.l2.touch(line);
                if !in_l2 {
                    let moved = path.from_afar.carry(start, far_cycles);
                    *arrival = match transfer {
                        Transfer::Store => moved + fitted.store_latency,
                        _ => (moved + fitted.far_latency).max(*self.warm.get_or_insert(start + fitted.first_load)),
                    };
                }
                *time = (carried + core.l1_latency + core.l2_latency).max(*arrival);
                path.misses.push_back(*time);
            }
            hits += u16::from(hit);
            done = done.max(*time);
        }
        path.addresses.free = start + cycles;
        done = done.max(start + cycles + core.l1_latency);
        if core.returns_in_order && transfer == Transfer::Load {
            done = done.max(path.returned + cycles);
            path.returned = done;
        }
        Served { done, room, hits }
    }
}
