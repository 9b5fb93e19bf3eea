//! Memory that kernels can use. A device address is the host's address of the same byte.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use wavetank_check::Checker;
use wavetank_emu::Memory;

use crate::{Error, MemoryKind};

/// A range of addresses that kernels may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Allocation {
    /// Its first byte.
    pub address: usize,
    /// Its length in bytes.
    pub size: usize,
    /// What it is for.
    pub kind: MemoryKind,
}

impl Allocation {
    pub(crate) fn of(allocation: wavetank_emu::Allocation) -> Self {
        Self { address: allocation.address as usize, size: allocation.size as usize, kind: allocation.kind }
    }
}

/// Such as "the 400-byte device allocation at 0x7f0000001000".
impl fmt::Display for Allocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&wavetank_check::describe_allocation(self.address as u64, self.size as u64, self.kind))
    }
}

/// Makes buffers, within the GPU's size.
#[derive(Debug)]
pub(crate) struct Allocator {
    memory: Arc<Memory>,
    free: AtomicUsize,
    pub checker: Option<Arc<Checker>>,
}

impl Allocator {
    pub fn new(memory: Arc<Memory>, size: usize, checker: Option<Arc<Checker>>) -> Self {
        Self { memory, free: AtomicUsize::new(size), checker }
    }

    pub fn free(&self) -> usize {
        self.free.load(Relaxed)
    }

    pub fn allocate(self: &Arc<Self>, size: usize, align: u64, kind: MemoryKind) -> Result<Buffer, Error> {
        self.allocate_apart(size, align, 0, kind)
    }

    /// Unlike the runtime's own memory, this is made known to the checker.
    pub fn allocate_for_program(self: &Arc<Self>, size: usize, kind: MemoryKind) -> Result<Buffer, Error> {
        let gap = self.checker.as_ref().map_or(0, |_| Checker::gap_around(size as u64));
        self.allocate_apart(size, 1, gap, kind).map(Buffer::announce)
    }

    fn allocate_apart(self: &Arc<Self>, size: usize, align: u64, gap: u64, kind: MemoryKind) -> Result<Buffer, Error> {
        let charge = if matches!(kind, MemoryKind::Runtime | MemoryKind::Host) { 0 } else { size };
        self.free
            .fetch_update(Relaxed, Relaxed, |free| free.checked_sub(charge))
            .map_err(|free| Error::OutOfMemory { size, cause: format!("the GPU has {free} free") })?;
        let allocation = self.memory.allocate_apart(size as u64, align, gap, kind).map_err(|error| {
            self.free.fetch_add(charge, Relaxed);
            Error::of_memory(error)
        })?;
        Ok(Buffer { allocator: Arc::clone(self), allocation: Allocation::of(allocation), charge, checker: None })
    }

    /// # Safety
    /// As for [`Gpu::register`](crate::Gpu::register), or for its read-only form.
    pub unsafe fn register(
        self: &Arc<Self>,
        address: usize,
        size: usize,
        writable: bool,
        kind: MemoryKind,
    ) -> Result<Buffer, Error> {
        // SAFETY: the caller makes the same promise.
        let allocation = unsafe { self.memory.register_as(kind, address as u64, size as u64, writable) }
            .map_err(Error::of_memory)?;
        Ok(Buffer { allocator: Arc::clone(self), allocation: Allocation::of(allocation), charge: 0, checker: None }
            .announce())
    }
}

/// Memory that kernels can use until it is dropped.
#[derive(Debug)]
pub struct Buffer {
    allocator: Arc<Allocator>,
    allocation: Allocation,
    /// What it takes of the GPU's memory.
    charge: usize,
    /// The checker that knows of it.
    checker: Option<Arc<Checker>>,
}

impl Buffer {
    fn announce(mut self) -> Self {
        self.checker.clone_from(&self.allocator.checker);
        self.tell(Checker::allocated);
        self
    }

    fn tell(&self, event: fn(&Checker, u64)) {
        self.checker.iter().for_each(|checker| event(checker, self.address() as u64));
    }

    /// Makes the checker report kernels that rely on bytes which nothing writes from now on.
    ///
    /// It sees [`write`](Self::write) and kernels, but not what the host does through the buffer's address.
    pub fn leave_uninitialized(&self) {
        self.tell(Checker::leave_uninitialized);
    }

    /// The address of its first byte, to pass to a kernel.
    pub fn address(&self) -> usize {
        self.allocation.address
    }

    /// Its length in bytes.
    pub fn size(&self) -> usize {
        self.allocation.size
    }

    /// Its range and kind.
    pub fn allocation(&self) -> Allocation {
        self.allocation
    }

    /// Fills `bytes` from `offset` on.
    pub fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<(), Error> {
        let from = self.at(offset, bytes.len())?;
        self.allocator.memory.read(from, bytes).map_err(Error::of_memory)?;
        self.checker.iter().for_each(|checker| checker.transfer(bytes.as_ptr() as u64, Some(from), bytes.len() as u64));
        Ok(())
    }

    /// Stores `bytes` from `offset` on.
    pub fn write(&self, offset: usize, bytes: &[u8]) -> Result<(), Error> {
        let to = self.at(offset, bytes.len())?;
        self.allocator.memory.write(to, bytes).map_err(Error::of_memory)?;
        self.checker.iter().for_each(|checker| checker.transfer(to, None, bytes.len() as u64));
        Ok(())
    }

    /// Makes kernels find it freed, until it is [resumed](Self::resume) at the same address.
    #[doc(hidden)]
    pub fn suspend(&self) {
        self.tell(Checker::suspend);
        self.allocator.memory.suspend(self.address() as u64);
    }

    /// Undoes [`suspend`](Self::suspend), and [leaves it uninitialised](Self::leave_uninitialized).
    #[doc(hidden)]
    pub fn resume(&self) {
        self.allocator.memory.resume(self.address() as u64);
        self.tell(Checker::allocated);
        self.leave_uninitialized();
    }

    /// The GPU's own check would take a neighbour's bytes for these.
    fn at(&self, offset: usize, length: usize) -> Result<u64, Error> {
        if offset.saturating_add(length) > self.size() {
            return Err(Error::Range(format!("{length} bytes at offset {offset} pass the end of {}", self.allocation)));
        }
        Ok((self.address() + offset) as u64)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        match &self.checker {
            Some(checker) => checker.release(self.address() as u64),
            // Nothing else releases it, so this cannot fail.
            None => _ = self.allocator.memory.release(self.address() as u64),
        }
        self.allocator.free.fetch_add(self.charge, Relaxed);
    }
}

/// Memory that the runtime shares with running waves.
#[derive(Debug)]
pub(crate) struct Words(Buffer);

impl Words {
    pub fn new(allocator: &Arc<Allocator>, count: usize) -> Result<Self, Error> {
        allocator.allocate(count * 8, 8, MemoryKind::Runtime).map(Self)
    }

    /// The device address of word `index`.
    pub fn address(&self, index: usize) -> u64 {
        (self.0.address() + 8 * index) as u64
    }
}

impl std::ops::Deref for Words {
    type Target = [AtomicU64];

    fn deref(&self) -> &[AtomicU64] {
        let start = std::ptr::with_exposed_provenance(self.0.address());
        // SAFETY: the buffer is aligned and stays mapped while `self` lives, and atomics allow others to change it.
        unsafe { std::slice::from_raw_parts(start, self.0.size() / 8) }
    }
}
