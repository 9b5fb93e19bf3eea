//! The program's allocations, and what a pointer points into.

use std::collections::BTreeMap;
use std::sync::Mutex;

use wavetank_api::{Allocation, Buffer, MemoryKind};

use super::device::{self, gpu};
use crate::abi::{hipHostRegisterReadOnly, hipInvalidDeviceId};
use crate::error::{Error, Result};
use crate::handle::{Handle, lock};
use crate::pointer;

/// What HIP remembers about an allocation.
#[derive(Clone, Copy, Default)]
pub struct Notes {
    pub id: Handle,
    /// The flags that it was made with.
    pub flags: u32,
    pub sync_memops: bool,
    pub advice: Advice,
}

/// Hints about managed memory. They change nothing, and are kept for whole allocations.
#[derive(Clone, Copy)]
pub struct Advice {
    pub read_mostly: bool,
    pub coarse_grain: bool,
    pub preferred_location: i32,
    pub accessed_by: i32,
    pub last_prefetch: i32,
}

impl Default for Advice {
    fn default() -> Self {
        let none = hipInvalidDeviceId as i32;
        Self {
            read_mostly: false,
            coarse_grain: false,
            preferred_location: none,
            accessed_by: none,
            last_prefetch: none,
        }
    }
}

/// What the program has allocated or registered, by address.
static OWNED: Mutex<BTreeMap<usize, (Buffer, Notes)>> = Mutex::new(BTreeMap::new());

/// Allocates memory for the program. No bytes make a null pointer.
pub fn allocate(size: usize, kind: MemoryKind, flags: u32) -> Result<usize> {
    device::check_health()?;
    Ok(if size == 0 { 0 } else { adopt(gpu().allocate(size, kind)?, flags) })
}

/// Lets kernels use a range of the host's memory.
pub fn register(address: usize, size: usize, flags: u32) -> Result {
    require!(size > 0, InvalidValue, "the size is 0");
    require!(pointer::is_readable(address, size), InvalidValue, "{size} bytes at {address:#x} are not the host's");
    // ROCm 6 lets a program register a range again, and those that never unregister rely on it.
    let covers = |old: Allocation| old.kind == MemoryKind::Registered && old.address == address && old.size >= size;
    if gpu().allocation(address).is_some_and(covers) {
        return Ok(());
    }
    let writable = flags & hipHostRegisterReadOnly == 0 && pointer::ends_are_writable(address, size);
    // SAFETY: the range is mapped, and HIP's contract has the program keep it so until it unregisters it.
    let buffer =
        unsafe { if writable { gpu().register(address, size) } else { gpu().register_read_only(address, size) } };
    adopt(buffer?, flags);
    Ok(())
}

fn adopt(buffer: Buffer, flags: u32) -> usize {
    let address = buffer.address();
    lock(&OWNED).insert(address, (buffer, Notes { id: Handle::fresh(), flags, ..Notes::default() }));
    address
}

/// Takes away the program's allocation that starts at `address`. Dropping the buffer frees it.
pub fn take(address: usize, kinds: &[MemoryKind]) -> Result<Buffer> {
    let allocation = expect("the pointer", address, 0)?;
    require!(allocation.address == address, InvalidValue, "{address:#x} is not the start of {allocation}");
    let buffer = kinds.contains(&allocation.kind).then(|| lock(&OWNED).remove(&address)).flatten();
    buffer.map(|(buffer, _)| buffer).ok_or_else(|| error!(InvalidValue, "this call cannot release {allocation}"))
}

pub fn free_all() {
    lock(&OWNED).clear();
}

/// Reads or changes the notes on an allocation. Those of a module's variables are blank and are not kept.
pub fn with_notes<R>(allocation: &Allocation, action: impl FnOnce(&mut Notes) -> R) -> R {
    match lock(&OWNED).get_mut(&allocation.address) {
        Some((_, notes)) => action(notes),
        None => action(&mut Notes::default()),
    }
}

/// The allocation that holds `size` bytes at `address`, or `None` if they start in the host's ordinary memory.
/// `role` names the pointer in errors.
pub fn locate(role: &str, address: usize, size: usize) -> Result<Option<Allocation>> {
    require!(address != 0, InvalidValue, "{role} is null");
    let Some(allocation) = gpu().allocation(address) else { return Ok(None) };
    let room = allocation.address + allocation.size - address;
    require!(
        size <= room,
        InvalidValue,
        "{role}, {size} bytes at {address:#x}, runs {} bytes past the end of {allocation}",
        size - room
    );
    Ok(Some(allocation))
}

/// Like [`locate`], for memory that the device must know.
pub fn expect(role: &str, address: usize, size: usize) -> Result<Allocation> {
    locate(role, address, size)?.ok_or_else(|| foreign(role, address))
}

/// The error for a pointer that is in no allocation.
pub fn foreign(role: &str, address: usize) -> Error {
    match gpu().freed_allocation(address) {
        Some(allocation) => error!(InvalidValue, "{role}, {address:#x}, is in {allocation}, which was freed"),
        None => error!(InvalidValue, "{role}, {address:#x}, is not in any memory that HIP allocated or registered"),
    }
}
