//! Virtual memory: reserved addresses, physical memory, and the mappings between them.
//!
//! Physical memory is a file in the host's memory, so one piece can appear at several addresses, and in several
//! processes. Kernels see each unbroken run of accessible mappings as one allocation.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::{Arc, Mutex, MutexGuard};

use wavetank_api::Buffer;
use wavetank_api::settings::MAX_DEVICES;

use super::device::{self, Charge, Device, gpu};
use crate::abi::*;
use crate::error::{Error, Result};
use crate::handle::{Handle, Table, lock};

/// Sizes and addresses are multiples of this, as on ROCm.
pub const GRANULARITY: usize = 4096;

/// Each piece of physical memory that the program has a handle to, with how often it must release that.
pub static PHYSICAL: Table<(Arc<Physical>, usize)> = Table::new("allocation handle", Status::InvalidValue);

pub struct Physical {
    handle: Handle,
    pub file: File,
    pub properties: MemAllocationProp,
    size: usize,
    device: Device,
    _charge: Charge,
}

fn exhausted(cause: io::Error) -> Error {
    error!(OutOfMemory, "the host refuses: {cause}")
}

fn check_size(size: usize) -> Result {
    require!(
        size > 0 && size.is_multiple_of(GRANULARITY),
        InvalidValue,
        "{size} is no multiple of {GRANULARITY} bytes"
    );
    Ok(())
}

impl Physical {
    pub fn create(size: usize, device: Device, properties: MemAllocationProp) -> Result<Handle> {
        check_size(size)?;
        // SAFETY: the name is terminated, and a descriptor that the call gives is nobody else's.
        let file = unsafe {
            let descriptor = libc::memfd_create(c"wavetank".as_ptr(), libc::MFD_CLOEXEC);
            (descriptor >= 0).then(|| File::from_raw_fd(descriptor)).ok_or_else(io::Error::last_os_error)
        };
        let file = file.and_then(|file| file.set_len(size as u64).map(|()| file)).map_err(exhausted)?;
        Self::adopt(file.into(), device, properties)
    }

    pub fn adopt(file: OwnedFd, device: Device, properties: MemAllocationProp) -> Result<Handle> {
        let file = File::from(file);
        let size = file.metadata().map_or(0, |metadata| metadata.len() as usize);
        check_size(size)?;
        let _charge = device.charge(size)?;
        Ok(Arc::new(Self { handle: Handle::fresh(), file, properties, size, device, _charge }).retain())
    }

    pub fn retain(self: Arc<Self>) -> Handle {
        let handle = self.handle;
        PHYSICAL.all().entry(handle).or_insert((self, 0)).1 += 1;
        handle
    }

    pub fn release(handle: Handle) -> Result {
        let is_last = PHYSICAL.with(handle, |(_, count)| {
            *count -= 1;
            Ok(*count == 0)
        })?;
        if is_last { PHYSICAL.remove(handle).map(drop) } else { Ok(()) }
    }
}

pub struct Mapping {
    size: usize,
    pub physical: Arc<Physical>,
    /// Each device's `hipMemAccessFlags`.
    pub access: [u32; MAX_DEVICES],
}

pub struct Space {
    /// The size of each reservation, by address.
    reservations: BTreeMap<usize, usize>,
    mappings: BTreeMap<usize, Mapping>,
    /// What kernels see.
    runs: BTreeMap<Run, Buffer>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Run {
    start: usize,
    end: usize,
    writable: bool,
}

pub fn space() -> MutexGuard<'static, Space> {
    static SPACE: Mutex<Space> =
        Mutex::new(Space { reservations: BTreeMap::new(), mappings: BTreeMap::new(), runs: BTreeMap::new() });
    lock(&SPACE)
}

/// The device whose memory is mapped at `address`.
pub fn device_at(address: usize) -> Option<Device> {
    space().mapping(address).ok().map(|mapping| mapping.physical.device)
}

/// Maps `file`, or else addresses with nothing behind them.
///
/// # Safety
/// With `MAP_FIXED`, the range must be in a reservation, and out of kernels' reach.
unsafe fn map(address: usize, size: usize, flags: i32, file: Option<&File>) -> Result<usize> {
    let (protection, kind, descriptor) = match file {
        Some(file) => (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED, file.as_raw_fd()),
        None => (libc::PROT_NONE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE, -1),
    };
    // SAFETY: by the caller's promise, nothing that is in use is replaced.
    let mapped = unsafe { libc::mmap(address as *mut _, size, protection, flags | kind, descriptor, 0) };
    if mapped == libc::MAP_FAILED { Err(exhausted(io::Error::last_os_error())) } else { Ok(mapped as usize) }
}

impl Space {
    /// Reserves addresses, at `hint` if they are free there.
    pub fn reserve(&mut self, size: usize, alignment: usize, hint: usize) -> Result<usize> {
        check_size(size).map_err(|error| error.recode(Status::InvalidValue, Status::OutOfMemory))?;
        require!(alignment.count_ones() <= 1, OutOfMemory, "the alignment, {alignment}, is not a power of two");
        let alignment = alignment.max(GRANULARITY);
        let length = size.saturating_add(alignment - GRANULARITY);
        // SAFETY: the mapping is fresh, and only its own unaligned ends are given back.
        let address = unsafe {
            let start = map(hint, length, 0, None)?;
            let address = start.next_multiple_of(alignment);
            libc::munmap(start as *mut _, address - start);
            libc::munmap((address + size) as *mut _, start + length - (address + size));
            address
        };
        self.reservations.insert(address, size);
        Ok(address)
    }

    pub fn free(&mut self, address: usize, size: usize) -> Result {
        let is_reservation = self.reservations.get(&address) == Some(&size);
        require!(is_reservation, InvalidValue, "{size} bytes at {address:#x} are not a reservation");
        let mapped: Vec<_> = self.mappings.range(address..address + size).map(|(start, _)| *start).collect();
        self.remove(&mapped)?;
        self.reservations.remove(&address);
        // SAFETY: the range is this reservation's, and no kernel can reach it any more.
        unsafe { libc::munmap(address as *mut _, size) };
        Ok(())
    }

    pub fn map(&mut self, address: usize, size: usize, physical: Arc<Physical>) -> Result {
        check_size(size)?;
        require!(size <= physical.size, InvalidValue, "the memory has {} bytes, not {size}", physical.size);
        require!(address.is_multiple_of(GRANULARITY), InvalidValue, "{address:#x} is not aligned to a page");
        let end = address.saturating_add(size);
        // A program may grow a reservation by making another just after it.
        let reached = self.reservations.range(..end).fold(address, |reached, (&start, size)| {
            if start <= reached { reached.max(start + size) } else { reached }
        });
        require!(reached >= end, InvalidValue, "{size} bytes at {address:#x} are not all reserved");
        let overlaps =
            self.mappings.range(..end).next_back().is_some_and(|(start, other)| start + other.size > address);
        require!(!overlaps, InvalidValue, "some of the {size} bytes at {address:#x} are mapped already");
        // SAFETY: the range is reserved, and has no mapping.
        unsafe { map(address, size, libc::MAP_FIXED, Some(&physical.file)) }?;
        self.mappings.insert(address, Mapping { size, physical, access: [hipMemAccessFlagsProtNone; _] });
        Ok(())
    }

    pub fn unmap(&mut self, address: usize, size: usize) -> Result {
        self.remove(&self.whole_mappings(address, size)?)
    }

    fn remove(&mut self, starts: &[usize]) -> Result {
        let removed: Vec<_> = starts.iter().filter_map(|start| self.mappings.remove_entry(start)).collect();
        self.publish()?;
        // SAFETY: each range is in a reservation, and has just been taken from kernels.
        removed
            .iter()
            .try_for_each(|(start, mapping)| unsafe { map(*start, mapping.size, libc::MAP_FIXED, None) }.map(drop))
    }

    pub fn set_access(&mut self, address: usize, size: usize, grants: &[(Device, u32)]) -> Result {
        self.whole_mappings(address, size)?;
        for (_, mapping) in self.mappings.range_mut(address..address + size) {
            grants.iter().for_each(|&(device, flags)| mapping.access[device.index()] = flags);
        }
        self.publish()
    }

    /// The mapping that holds the byte at `address`.
    pub fn mapping(&self, address: usize) -> Result<&Mapping> {
        let found =
            self.mappings.range(..=address).next_back().filter(|(start, mapping)| address - *start < mapping.size);
        found.map(|(_, mapping)| mapping).ok_or_else(|| error!(InvalidValue, "nothing is mapped at {address:#x}"))
    }

    /// The starts of the mappings that make up a range exactly.
    fn whole_mappings(&self, address: usize, size: usize) -> Result<Vec<usize>> {
        let (mut starts, mut next) = (Vec::new(), address);
        while let Some(mapping) = self.mappings.get(&next).filter(|_| next - address < size) {
            starts.push(next);
            next += mapping.size;
        }
        require!(
            size > 0 && next - address == size,
            InvalidValue,
            "{size} bytes at {address:#x} are not whole mappings"
        );
        Ok(starts)
    }

    /// Shows kernels the mappings as they now are.
    fn publish(&mut self) -> Result {
        let mut runs: Vec<Run> = Vec::new();
        for (&start, Mapping { size, access, .. }) in &self.mappings {
            let writable = access.contains(&hipMemAccessFlagsProtReadWrite);
            match runs.last_mut() {
                _ if access.iter().all(|&flags| flags == hipMemAccessFlagsProtNone) => {}
                Some(last) if last.end == start && last.writable == writable => last.end += size,
                _ => runs.push(Run { start, end: start + size, writable }),
            }
        }
        let stays = |run: &Run| runs.binary_search(run).is_ok();
        if !self.runs.keys().all(stays) {
            device::drain();
            self.runs.retain(|run, _| stays(run));
        }
        for run in runs {
            if let Entry::Vacant(entry) = self.runs.entry(run) {
                // SAFETY: the pages stay mapped until a later call of this has waited for kernels and dropped the run.
                entry.insert(unsafe { gpu().register_as_device(run.start, run.end - run.start, run.writable) }?);
            }
        }
        Ok(())
    }
}
