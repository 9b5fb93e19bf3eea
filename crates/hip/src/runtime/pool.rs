//! Allocation in stream order, and the pools that it draws on.
//!
//! A pool keeps what is freed and hands it out again, as on ROCm. In between, kernels find it freed. Only a block of
//! the very size is reused, so that the end of an allocation stays exact.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use wavetank_api::MemoryKind;
use wavetank_api::settings::MAX_DEVICES;

use super::capture;
use super::command::Command;
use super::device::{self, Device};
use super::graph_memory::{self, GraphBlock};
use super::memory::{self, Block};
use super::scheduler::{self, Job, Point};
use super::stream::Stream;
use crate::abi::*;
use crate::error::Result;
use crate::handle::{Handle, Table, lock};

/// How many freed blocks a pool keeps, so that finding one stays quick.
const MAX_SPARE: usize = 256;

pub static POOLS: Table<Pool> = Table::new("memory pool", Status::InvalidValue);
/// Each device's default pool and its current one, once it has them.
static CHOSEN: Mutex<[Option<(Handle, Handle)>; MAX_DEVICES]> = Mutex::new([None; MAX_DEVICES]);
/// Lets the many programs that free nothing into a pool synchronise without looking through them.
static ANY_SPARE: AtomicBool = AtomicBool::new(false);

/// A count of bytes, and the most that it has been.
#[derive(Clone, Copy, Default)]
pub struct Gauge {
    pub current: usize,
    pub high: usize,
}

impl Gauge {
    pub fn add(&mut self, size: usize) {
        self.current += size;
        self.high = self.high.max(self.current);
    }

    pub fn reset_high(&mut self, value: usize) -> Result {
        require!(value == 0, InvalidValue, "a high-water mark can only be set to 0");
        self.high = 0;
        Ok(())
    }
}

pub struct Pool {
    pub device: Device,
    /// The three `hipMemPoolReuse*` switches.
    pub reuse: [i32; 3],
    pub release_threshold: usize,
    /// Each device's `hipMemAccessFlags`.
    pub access: [u32; MAX_DEVICES],
    pub used: Gauge,
    /// What is used, and what is spare.
    pub reserved: Gauge,
    max_size: usize,
    /// Oldest first.
    spare: Vec<Spare>,
}

struct Spare {
    block: Arc<Block>,
    stream: Handle,
    freed: Point,
}

/// An allocation's claim on its pool.
pub struct Loan {
    pub pool: Handle,
    size: usize,
}

impl Drop for Loan {
    fn drop(&mut self) {
        if let Some(pool) = POOLS.all().get_mut(&self.pool) {
            pool.used.current -= self.size;
            pool.reserved.current -= self.size;
        }
    }
}

impl Pool {
    /// A `max_size` of 0 is no limit.
    pub fn create(device: Device, max_size: usize) -> Handle {
        let mut access = [hipMemAccessFlagsProtNone; _];
        access[device.index()] = hipMemAccessFlagsProtReadWrite;
        let (used, reserved, spare) = Default::default();
        let max_size = if max_size == 0 { usize::MAX } else { max_size };
        POOLS.add(Self { device, reuse: [1; 3], release_threshold: 0, access, used, reserved, max_size, spare })
    }

    /// Gives back blocks that their streams are done with, until no more than `kept` bytes are spare.
    pub fn trim(&mut self, kept: usize) {
        self.spare.retain(|spare| {
            let goes = self.reserved.current - self.used.current > kept && scheduler::has_reached(spare.freed);
            self.reserved.current -= if goes { spare.block.buffer.size() } else { 0 };
            !goes
        });
    }

    fn lend(&mut self, size: usize, stream: Stream) -> Result<Arc<Block>> {
        let [follows_events, opportunistic, _] = self.reuse;
        let is_safe = |spare: &Spare| {
            spare.stream == stream.id
                || (opportunistic != 0 && scheduler::has_reached(spare.freed))
                || (follows_events != 0 && scheduler::is_held_until(stream, spare.freed))
        };
        let block = match self.spare.iter().position(|spare| spare.block.buffer.size() == size && is_safe(spare)) {
            // The checker can tell a stale pointer only if its address is not handed out again.
            Some(index) if super::checking::is_on() && size <= self.device.free_memory() => {
                let block = Arc::new(Block::new(size, MemoryKind::Device, self.device)?);
                self.spare.remove(index);
                block
            }
            Some(index) => {
                let Spare { block, freed, .. } = self.spare.remove(index);
                // Like a new block, it is then there for every stream at once, as on ROCm.
                if scheduler::has_reached(freed) {
                    block.buffer.resume();
                }
                block
            }
            None => {
                if size > self.device.free_memory().min(self.max_size - self.reserved.current) {
                    self.trim(0);
                }
                let room = self.max_size - self.reserved.current;
                require!(size <= room, OutOfMemory, "cannot allocate {size} bytes: the pool has room for {room}");
                let block = Arc::new(Block::new(size, MemoryKind::Device, self.device)?);
                self.reserved.add(size);
                block
            }
        };
        self.used.add(size);
        Ok(block)
    }

    fn keep(&mut self, spare: Spare) {
        if self.spare.len() == MAX_SPARE {
            self.reserved.current -= self.spare.remove(0).block.buffer.size();
        }
        self.reserved.current += spare.block.buffer.size();
        self.spare.push(spare);
        ANY_SPARE.store(true, Relaxed);
    }
}

/// Lends `action` a device's default pool, and its choice of the current one.
pub fn with_choice<R>(device: Device, action: impl FnOnce(Handle, &mut Handle) -> R) -> R {
    let mut chosen = lock(&CHOSEN);
    let (default, current) = chosen[device.index()].get_or_insert_with(|| [Pool::create(device, 0); 2].into());
    action(*default, current)
}

/// Allocates from `pool`, or else from the current one of the stream's device.
pub fn allocate(size: usize, pool: Option<Handle>, stream: Stream) -> Result<usize> {
    device::check_health()?;
    let pool = pool.unwrap_or_else(|| with_choice(stream.device, |_, current| *current));
    let device = POOLS.with(pool, |pool| Ok(pool.device))?;
    if size == 0 {
        return Ok(0);
    }
    if capture::mark(stream)?.is_some() {
        let block = GraphBlock::new(size, device, Vec::new())?;
        let address = block.buffer.address();
        return stream.submit(Command::Allocate(block)).map(|_| address);
    }
    let block = POOLS.with(pool, |pool| pool.lend(size, stream))?;
    let resumed = Arc::clone(&block);
    stream.enqueue(Job::new(move || resumed.buffer.resume()));
    Ok(memory::adopt(block, device, 0, Some(Loan { pool, size })))
}

pub fn free(address: usize, stream: Stream) -> Result {
    let is_captured = capture::mark(stream)?.is_some();
    if let Some(block) = graph_memory::starting_at(address) {
        if !is_captured {
            block.check_allocated()?;
        }
        return stream.submit(Command::Free(block)).map(drop);
    }
    let owned = memory::take(address, &[MemoryKind::Device])?;
    if is_captured {
        return stream.submit(Command::Release(owned.block)).map(drop);
    }
    let suspended = Arc::clone(&owned.block);
    let freed = stream.enqueue(Job::new(move || suspended.buffer.suspend()));
    if let Some(handle) = owned.loan.map(|loan| loan.pool)
        && let Some(pool) = POOLS.all().get_mut(&handle)
    {
        pool.keep(Spare { block: owned.block, stream: stream.id, freed });
    }
    device::check_health()
}

/// What a synchronisation does: each pool gives back what it has beyond its threshold.
pub fn release_spare() {
    if ANY_SPARE.load(Relaxed) {
        POOLS.all().values_mut().for_each(|pool| pool.trim(pool.release_threshold));
    }
}
