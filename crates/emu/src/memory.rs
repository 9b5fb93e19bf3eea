//! Device memory, which is host memory at the same addresses, and the record of who owns which of it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::pages::{PAGE, Pages};
use crate::translate::Translations;

/// How many released allocations are remembered, to explain a fault.
const REMEMBERED: usize = 256;

/// What an allocation is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MemoryKind {
    /// The card's own memory.
    Device,
    /// Pinned host memory.
    Host,
    /// Memory that migrates between host and card.
    Managed,
    /// The caller's memory, lent with [`Memory::register`].
    Registered,
    /// A loaded code object, with its variables.
    Code,
    /// The runtime's own structures, such as arguments and hostcall buffers.
    Runtime,
}

/// A range of addresses that kernels may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Allocation {
    /// Its first byte, for host and device alike.
    pub address: u64,
    /// Its length in bytes.
    pub size: u64,
    /// What it is for.
    pub kind: MemoryKind,
}

impl Allocation {
    /// The address after its last byte.
    pub fn end(&self) -> u64 {
        self.address + self.size
    }

    /// Whether it holds all of the `size` bytes at `address`.
    pub fn holds(&self, address: u64, size: u64) -> bool {
        address
            .checked_sub(self.address)
            .and_then(|offset| offset.checked_add(size))
            .is_some_and(|end| end <= self.size)
    }

    /// How far `address` is from its nearest byte.
    pub fn distance(&self, address: u64) -> u64 {
        self.address.saturating_sub(address).max(address.saturating_sub(self.end() - 1))
    }
}

/// The allocation that best explains a bad address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Nearest {
    /// The allocation.
    pub allocation: Allocation,
    /// It held the address, but has been released.
    pub released: bool,
}

/// Why a request to [`Memory`] failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum MemoryError {
    /// The host would not map that much.
    #[error("the host cannot map {size} bytes: {cause}")]
    Exhausted {
        /// The bytes asked for.
        size: u64,
        /// The host's reason.
        cause: std::io::Error,
    },
    /// The range is empty, or wraps around the address space.
    #[error("{size} bytes at {address:#x} are no range of addresses")]
    BadRange {
        /// Its start.
        address: u64,
        /// Its length.
        size: u64,
    },
    /// Part of the range is known already.
    #[error("the range overlaps the {} bytes at {:#x}", .0.size, .0.address)]
    Overlaps(Allocation),
    /// No allocation starts at this address.
    #[error("no allocation starts at {0:#x}")]
    NotAnAllocation(u64),
    /// No one allocation holds the range.
    #[error("no allocation holds the {size} bytes at {address:#x}")]
    OutOfBounds {
        /// Its start.
        address: u64,
        /// Its length.
        size: u64,
    },
}

/// An allocation with its pages. They stay mapped while a dispatch holds the region, even after a release.
#[derive(Debug)]
pub(crate) struct Region {
    pub allocation: Allocation,
    /// What has been translated of the code in it.
    pub code: Translations,
    owner: Owner,
}

#[derive(Debug)]
enum Owner {
    Device { pages: Pages },
    Caller { writable: bool },
}

impl Region {
    fn new(allocation: Allocation, owner: Owner) -> Arc<Self> {
        Arc::new(Self { allocation, code: Translations::default(), owner })
    }

    /// The address after the last byte that a kernel may touch. A card maps whole pages, so it lets a kernel run past
    /// an allocation's end as far as the page's.
    pub fn limit(&self, write: bool) -> u64 {
        match self.owner {
            Owner::Caller { writable: false } if write => self.allocation.address,
            // The rest of a lent page is someone else's, perhaps the host's heap.
            Owner::Caller { .. } if write => self.allocation.end(),
            _ => self.allocation.end().next_multiple_of(PAGE),
        }
    }

    /// Whether a wave may jump to `pc`.
    pub fn holds_code(&self, pc: u64) -> bool {
        self.allocation.kind == MemoryKind::Code && pc.is_multiple_of(4) && self.allocation.holds(pc, 4)
    }
}

/// The addresses of a released allocation.
#[derive(Debug)]
pub struct Reservation {
    _region: Arc<Region>,
}

/// Regions by their first address.
#[derive(Debug, Default)]
struct Regions(BTreeMap<u64, Arc<Region>>);

impl Regions {
    /// The last region that starts at or before `address`.
    fn at_or_before(&self, address: u64) -> Option<&Arc<Region>> {
        self.0.range(..=address).next_back().map(|(_, region)| region)
    }

    fn insert(&mut self, region: Arc<Region>) {
        self.0.insert(region.allocation.address, region);
    }
}

/// The regions that one thread has used. None is let go, so all stay mapped, and their code stays translated.
#[derive(Default)]
pub(crate) struct HeldRegions {
    newest: Regions,
    /// Lent memory can be released and lent again at the same address.
    replaced: Vec<Arc<Region>>,
}

impl HeldRegions {
    /// The region whose pages a kernel may use at `address`.
    pub fn find(&mut self, memory: &Memory, address: u64, write: bool) -> Option<&Arc<Region>> {
        let reaches = |region: &&Arc<Region>| address < region.limit(write);
        if self.newest.at_or_before(address).filter(reaches).is_none() {
            let region = memory.region(address)?;
            // Every wild access that an observer forgives comes here, and mostly finds a region that is held already.
            let old = self.newest.0.insert(region.allocation.address, region.clone());
            self.replaced.extend(old.filter(|old| !Arc::ptr_eq(old, &region)));
        }
        self.newest.at_or_before(address).filter(reaches)
    }
}

#[derive(Debug, Default)]
struct Ledger {
    live: Regions,
    /// Those that count as released, but keep their pages.
    suspended: Regions,
    released: VecDeque<Allocation>,
}

impl Ledger {
    /// Takes a region out of use, and remembers it.
    fn retire(&mut self, address: u64) -> Option<Arc<Region>> {
        let region = self.live.0.remove(&address)?;
        // The host reuses what it had lent, so a later access there says nothing about this range.
        if !matches!(region.allocation.kind, MemoryKind::Runtime | MemoryKind::Registered) {
            self.released.truncate(REMEMBERED - 1);
            self.released.push_front(region.allocation);
        }
        Some(region)
    }
}

/// The memory of a device.
#[derive(Debug, Default)]
pub struct Memory(RwLock<Ledger>);

impl Memory {
    fn ledger(&self) -> RwLockReadGuard<'_, Ledger> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn ledger_mut(&self) -> RwLockWriteGuard<'_, Ledger> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// Maps `size` zero bytes, aligned to a page and to `align`. They cost nothing until they are touched.
    ///
    /// A page that belongs to no allocation follows, so an overrun never lands in a neighbour unnoticed.
    pub fn allocate(&self, size: u64, align: u64, kind: MemoryKind) -> Result<Allocation, MemoryError> {
        self.allocate_apart(size, align, 0, kind)
    }

    /// As [`allocate`](Self::allocate), with `gap` more bytes on each side of it that belong to no allocation.
    pub fn allocate_apart(&self, size: u64, align: u64, gap: u64, kind: MemoryKind) -> Result<Allocation, MemoryError> {
        if size == 0 {
            return Err(MemoryError::BadRange { address: 0, size });
        }
        let align = align.max(PAGE);
        let length = size.saturating_add(align).saturating_add(PAGE).saturating_add(gap.saturating_mul(2));
        let pages = Pages::new(length).map_err(|cause| MemoryError::Exhausted { size, cause })?;
        let address = (pages.address() + gap).next_multiple_of(align);
        let allocation = Allocation { address, size, kind };
        self.ledger_mut().live.insert(Region::new(allocation, Owner::Device { pages }));
        Ok(allocation)
    }

    /// Lets kernels use the caller's own memory.
    ///
    /// # Safety
    /// The bytes must stay readable, and writable if that is claimed, until they are released and every dispatch begun
    /// before then has ended.
    pub unsafe fn register(&self, address: u64, size: u64, writable: bool) -> Result<Allocation, MemoryError> {
        // SAFETY: the caller makes the same promise.
        unsafe { self.register_as(MemoryKind::Registered, address, size, writable) }
    }

    /// As [`register`](Self::register), for memory that stands for another kind.
    ///
    /// # Safety
    /// As for that.
    pub unsafe fn register_as(
        &self,
        kind: MemoryKind,
        address: u64,
        size: u64,
        writable: bool,
    ) -> Result<Allocation, MemoryError> {
        let end = address.checked_add(size).filter(|&end| size > 0 && end <= u64::MAX - PAGE);
        let end = end.ok_or(MemoryError::BadRange { address, size })?;
        let mut ledger = self.ledger_mut();
        if let Some(other) = ledger.live.at_or_before(end - 1).filter(|other| other.allocation.end() > address) {
            return Err(MemoryError::Overlaps(other.allocation));
        }
        let allocation = Allocation { address, size, kind };
        ledger.live.insert(Region::new(allocation, Owner::Caller { writable }));
        Ok(allocation)
    }

    /// Releases the allocation that starts at `address`.
    pub fn release(&self, address: u64) -> Result<Allocation, MemoryError> {
        self.remove(address).map(|region| region.allocation)
    }

    fn remove(&self, address: u64) -> Result<Arc<Region>, MemoryError> {
        let mut ledger = self.ledger_mut();
        let region = ledger.retire(address).or_else(|| ledger.suspended.0.remove(&address));
        drop(ledger);
        region.ok_or(MemoryError::NotAnAllocation(address))
    }

    /// Makes the allocation that starts at `address` count as released, but keeps its address for it.
    pub fn suspend(&self, address: u64) {
        let mut ledger = self.ledger_mut();
        ledger.retire(address).into_iter().for_each(|region| ledger.suspended.insert(region));
    }

    /// Undoes [`suspend`](Self::suspend).
    pub fn resume(&self, address: u64) {
        let mut ledger = self.ledger_mut();
        ledger.suspended.0.remove(&address).into_iter().for_each(|region| ledger.live.insert(region));
    }

    /// As [`release`](Self::release), but no new allocation gets its addresses while the reservation lives.
    pub fn release_and_reserve(&self, address: u64) -> Result<Reservation, MemoryError> {
        let region = self.remove(address)?;
        if let Owner::Device { pages } = &region.owner {
            pages.discard();
        }
        Ok(Reservation { _region: region })
    }

    /// The allocation that holds the byte at `address`.
    pub fn find(&self, address: u64) -> Option<Allocation> {
        self.region(address).map(|region| region.allocation).filter(|allocation| allocation.holds(address, 1))
    }

    /// Every live allocation, by rising address.
    pub fn allocations(&self) -> Vec<Allocation> {
        self.ledger().live.0.values().map(|region| region.allocation).collect()
    }

    /// The recently released allocation that held `address`, or else the nearest live one that a program made.
    pub fn nearest(&self, address: u64) -> Option<Nearest> {
        let released = self.ledger().released.iter().copied().find(|allocation| allocation.holds(address, 1));
        if let Some(allocation) = released.filter(|_| self.find(address).is_none()) {
            return Some(Nearest { allocation, released: true });
        }
        let live = self.allocations().into_iter().filter(|allocation| allocation.kind != MemoryKind::Runtime);
        let allocation = live.min_by_key(|allocation| allocation.distance(address))?;
        Some(Nearest { allocation, released: false })
    }

    /// Fills `bytes` from within one allocation.
    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<(), MemoryError> {
        let _held = self.holding(address, bytes.len(), false)?;
        // SAFETY: the held region keeps the source mapped, and `copy` allows an overlap.
        unsafe { std::ptr::copy(pointer(address), bytes.as_mut_ptr(), bytes.len()) };
        Ok(())
    }

    /// Copies `bytes` into one allocation.
    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<(), MemoryError> {
        let _held = self.holding(address, bytes.len(), true)?;
        // SAFETY: the held region keeps the destination mapped and writable, and `copy` allows an overlap.
        unsafe { std::ptr::copy(bytes.as_ptr(), pointer(address), bytes.len()) };
        Ok(())
    }

    fn holding(&self, address: u64, size: usize, write: bool) -> Result<Arc<Region>, MemoryError> {
        let size = size as u64;
        let region = self
            .region(address)
            .filter(|region| region.allocation.holds(address, size) && address + size <= region.limit(write));
        region.ok_or(MemoryError::OutOfBounds { address, size })
    }

    /// The only region that may hold `address`.
    pub(crate) fn region(&self, address: u64) -> Option<Arc<Region>> {
        self.ledger().live.at_or_before(address).cloned()
    }
}

/// The host's pointer to a device address.
#[inline(always)]
pub(crate) fn pointer(address: u64) -> *mut u8 {
    std::ptr::with_exposed_provenance_mut(address as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wild_addresses_do_not_pile_up_held_regions() {
        let (memory, mut held) = (Memory::default(), HeldRegions::default());
        let beyond = memory.allocate(PAGE, 1, MemoryKind::Device).unwrap().end();
        assert!((0..3).all(|_| held.find(&memory, beyond, false).is_none()));
        assert_eq!(held.replaced.len(), 0);
    }
}
