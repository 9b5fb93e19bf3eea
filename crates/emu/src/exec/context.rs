//! What a step can reach besides its own wave. Each worker thread has one for each dispatch.

use std::ptr::NonNull;
use std::sync::Arc;

use wavetank_isa::Family;

use super::matrix::FACTOR_DWORDS;
use super::sync::NamedBarrier;
use super::{Flow, Gws, Link};
use crate::jit::Frame;
use crate::memory::{HeldRegions, Region};
use crate::observe::Observer;
use crate::wave::{OwnedWave, ROW_LANES, Row, Wave};
use crate::{Fault, Host, Memory};

/// Entries in each of the two caches of address ranges, which instructions share by their own address.
const SITES: usize = 128;
/// Reads in a row that show nothing new, and so make a wave count as polling.
const POLLING_READS: u32 = 3;

/// A range of host addresses.
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    pub start: u64,
    pub length: u64,
}

impl Span {
    #[inline(always)]
    pub fn holds(self, address: u64, size: u32) -> bool {
        let offset = address.wrapping_sub(self.start);
        offset < self.length && u64::from(size) <= self.length - offset
    }
}

/// A workgroup's barrier.
#[derive(Clone, Copy, Debug, Default)]
pub struct Barrier {
    /// Waves that have not ended.
    pub members: u32,
    pub arrived: u32,
    /// How many times it has opened.
    pub completed: u64,
    /// gfx1250's further barriers.
    pub named: [NamedBarrier; 16],
}

impl Barrier {
    #[inline(always)]
    pub fn signal(&mut self, wave: &mut Wave) {
        wave.barrier = self.completed + 1;
        self.arrived += 1;
        self.open_if_full();
    }

    /// The others do not wait for a wave that has ended.
    #[inline(always)]
    pub fn leave(&mut self, wave: &Wave) {
        self.members -= 1;
        self.arrived = self.arrived.saturating_sub(self.holds_back(wave).into());
        self.open_if_full();
    }

    /// Whether the wave has signalled, and others have yet to.
    #[inline(always)]
    pub fn holds_back(&self, wave: &Wave) -> bool {
        wave.barrier > self.completed
    }

    #[inline(always)]
    fn open_if_full(&mut self) {
        if self.arrived >= self.members {
            self.arrived = 0;
            self.completed += 1;
        }
    }
}

/// Why a wave came back to the scheduler. Its `pc` says where.
#[derive(Clone, Copy, Debug)]
pub enum Exit {
    End,
    Barrier,
    /// It is waiting for something that another wave, or the host, must do.
    Poll,
    /// Its observer, or compiled code, has ended its turn.
    Yield,
    /// It needs the block at its `pc`. See [`Context::jump`].
    Jump,
    /// See [`Context::fault`].
    Fault,
}

pub struct Context<'a> {
    pub exit: Exit,
    /// The address of the instruction that jumped, and its link if it wants to know where that led.
    pub jump: (u64, Option<NonNull<Link>>),
    /// The fault, and the lane that caused it.
    pub fault: Option<(Fault, Option<usize>)>,
    /// The LDS of the workgroup that is running.
    pub lds: Span,
    pub barrier: Barrier,
    /// Bytes of scratch for each lane, and the distance between two lanes' scratch.
    pub scratch_size: u32,
    pub scratch_stride: u32,
    pub family: Family,
    pub gws: Option<&'a Gws>,
    pub host: &'a dyn Host,
    /// The checked offsets of a memory access.
    pub offsets: Row,
    /// The address and the first active lane of the coherent load under way.
    pub watched: Option<(u64, usize)>,
    /// Matrices A and B, widened to 32 bits.
    pub factors: [[Row; FACTOR_DWORDS / ROW_LANES]; 2],
    pub observer: Option<&'a mut dyn Observer>,
    /// The wave on which the observer rehearses instructions.
    pub double: Option<OwnedWave>,
    /// That of compiled code, if any may run.
    pub frame: *mut Frame,
    memory: &'a Memory,
    held: HeldRegions,
    /// What each load, and then each store, last touched.
    sites: [[Span; SITES]; 2],
}

impl<'a> Context<'a> {
    pub fn new(memory: &'a Memory, host: &'a dyn Host, family: Family, scratch_size: u32) -> Self {
        let row = Row([0; ROW_LANES]);
        Self {
            exit: Exit::End,
            jump: (0, None),
            fault: None,
            lds: Span::default(),
            barrier: Barrier::default(),
            scratch_size,
            // An odd number of cache lines spreads the lanes over the cache's sets.
            scratch_stride: if scratch_size > 64 { (scratch_size.div_ceil(64) | 1) * 64 } else { scratch_size },
            family,
            gws: None,
            host,
            offsets: row,
            watched: None,
            factors: [[row; _]; 2],
            observer: None,
            double: None,
            frame: std::ptr::null_mut(),
            memory,
            held: HeldRegions::default(),
            sites: [[Span::default(); SITES]; 2],
        }
    }

    /// The region that a kernel may use at `address`.
    pub fn region(&mut self, address: u64, write: bool) -> Option<&Arc<Region>> {
        self.held.find(self.memory, address, write)
    }

    /// The usable addresses around `address`, for the instruction at `pc`.
    #[inline(always)]
    pub fn span(&mut self, pc: u64, address: u64, write: bool) -> Option<Span> {
        let last = self.last_span(pc, write);
        if last.holds(address, 1) { Some(last) } else { self.find_span(pc, address, write) }
    }

    /// The usable addresses around the one that the instruction at `pc` used last, as a rule.
    #[inline(always)]
    pub fn last_span(&self, pc: u64, write: bool) -> Span {
        self.sites[usize::from(write)][pc as usize / 4 % SITES]
    }

    #[cold]
    fn find_span(&mut self, pc: u64, address: u64, write: bool) -> Option<Span> {
        let region = self.region(address, write)?;
        let start = region.allocation.address;
        let span = Span { start, length: region.limit(write) - start };
        self.sites[usize::from(write)][pc as usize / 4 % SITES] = span;
        Some(span)
    }

    /// Whether the observer lets a wave go on from an access that it may not make. A write to read-only memory is
    /// not forgiven, since observers cannot tell it from a good one.
    #[cold]
    pub fn forgives(&mut self, address: u64, write: bool) -> bool {
        self.observer.as_ref().is_some_and(|observer| observer.forgives_bad_addresses())
            && !(write && self.region(address, false).is_some() && self.region(address, true).is_none())
    }

    /// Ends the dispatch.
    #[cold]
    pub fn stop(&mut self, wave: &mut Wave, pc: u64, fault: Fault, lane: Option<usize>) -> Flow {
        wave.pc = pc;
        self.fault = Some((fault, lane));
        self.exit = Exit::Fault;
        Flow::Leave(None)
    }

    /// Lets other waves run, then goes on with the next step.
    #[inline(always)]
    pub fn pause(&mut self, wave: &mut Wave, pc: u64, exit: Exit) -> Flow {
        wave.pc = pc;
        self.exit = exit;
        Flow::Pause
    }

    /// Notes a read that can see other workgroups' writes, and pauses a wave that keeps seeing the same values.
    pub fn after_coherent_read(&mut self, wave: &mut Wave, pc: u64, address: u64, value: u32) -> Flow {
        if wave.last_reads.contains(&(address, value)) {
            wave.repeats = wave.repeats.saturating_add(1);
        } else {
            wave.last_reads.rotate_right(1);
            (wave.last_reads[0], wave.repeats) = ((address, value), 0);
        }
        if wave.repeats >= POLLING_READS { self.pause(wave, pc, Exit::Poll) } else { Flow::Next }
    }
}
