//! The program's allocations, and what a pointer points into.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use wavetank_api::{Allocation, Buffer, MemoryKind};

use super::advice::Advised;
use super::device::{self, Charge, Device, gpu};
use super::pool::Loan;
use super::{graph_memory, virtual_memory};
use crate::abi::hipHostRegisterReadOnly;
use crate::error::{Error, Result};
use crate::handle::{Handle, lock};
use crate::pointer;

/// What HIP remembers about an allocation.
#[derive(Clone, Copy, Default)]
pub struct Notes {
    pub id: Handle,
    pub device: Device,
    /// The flags that it was made with.
    pub flags: u32,
    pub sync_memops: bool,
}

/// Memory, and its share of a device.
pub struct Block {
    pub buffer: Buffer,
    _charge: Option<Charge>,
}

impl Block {
    pub fn new(size: usize, kind: MemoryKind, device: Device) -> Result<Self> {
        device::check_health()?;
        let charge = (kind != MemoryKind::Host).then(|| device.charge(size)).transpose()?;
        require!(charge.is_some() || size <= host_memory(), OutOfMemory, "the host cannot pin {size} bytes");
        let buffer = gpu().allocate(size, kind)?;
        // The host writes the other kinds unseen.
        if kind == MemoryKind::Device {
            buffer.leave_uninitialized();
        }
        Ok(Self { buffer, _charge: charge })
    }
}

fn host_memory() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) as usize * libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// An allocation of the program's. It is freed when this, and all queued work on its block, is gone.
pub struct Owned {
    pub block: Arc<Block>,
    pub notes: Notes,
    pub loan: Option<Loan>,
    advised: Advised,
}

/// What the program has allocated or registered, by address. Kernels may not have it yet, if it is in stream order.
static OWNED: Mutex<BTreeMap<usize, Owned>> = Mutex::new(BTreeMap::new());

/// Allocates memory for the program, on its current device. No bytes make a null pointer.
pub fn allocate(size: usize, kind: MemoryKind, flags: u32) -> Result<usize> {
    if size == 0 {
        return device::check_health().map(|()| 0);
    }
    let device = Device::current();
    Ok(adopt(Arc::new(Block::new(size, kind, device)?), device, flags, None))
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
    adopt(Arc::new(Block { buffer: buffer?, _charge: None }), Device::current(), flags, None);
    Ok(())
}

pub fn adopt(block: Arc<Block>, device: Device, flags: u32, loan: Option<Loan>) -> usize {
    let (address, notes) = (block.buffer.address(), Notes { id: Handle::fresh(), device, flags, ..Notes::default() });
    lock(&OWNED).insert(address, Owned { block, notes, loan, advised: Advised::default() });
    address
}

/// Takes away the program's allocation that starts at `address`.
pub fn take(address: usize, kinds: &[MemoryKind]) -> Result<Owned> {
    let allocation = expect("the pointer", address, 0)?;
    require!(allocation.address == address, InvalidValue, "{address:#x} is not the start of {allocation}");
    let owned = kinds.contains(&allocation.kind).then(|| lock(&OWNED).remove(&address)).flatten();
    owned.ok_or_else(|| error!(InvalidValue, "this call cannot release {allocation}"))
}

pub fn free_all(device: Device) {
    let freed: Vec<_> = lock(&OWNED).extract_if(.., |_, owned| owned.notes.device == device).collect();
    drop(freed);
}

/// Reads or changes the notes on an allocation. Unless the program allocated it, they are not kept.
pub fn with_notes<R>(allocation: &Allocation, action: impl FnOnce(&mut Notes) -> R) -> R {
    if let Some(owned) = lock(&OWNED).get_mut(&allocation.address) {
        return action(&mut owned.notes);
    }
    let device = graph_memory::find(allocation.address).map(|block| block.device);
    let device = device.or_else(|| virtual_memory::device_at(allocation.address)).unwrap_or_default();
    action(&mut Notes { device, ..Notes::default() })
}

/// Like [`with_notes`], for the advice about its pages.
pub fn with_advice<R>(allocation: &Allocation, action: impl FnOnce(&mut Advised) -> R) -> R {
    match lock(&OWNED).get_mut(&allocation.address) {
        Some(owned) => action(&mut owned.advised),
        None => action(&mut Advised::default()),
    }
}

/// The pool that an allocation came from.
pub fn pool_of(allocation: &Allocation) -> Option<Handle> {
    Some(lock(&OWNED).get(&allocation.address)?.loan.as_ref()?.pool)
}

/// The allocation that holds the byte at `address`, or will when a stream or a graph gets that far.
fn find(address: usize) -> Option<Allocation> {
    let promised = || {
        let allocation = lock(&OWNED).range(..=address).next_back()?.1.block.buffer.allocation();
        (address - allocation.address < allocation.size).then_some(allocation)
    };
    gpu().allocation(address).or_else(promised).or_else(|| Some(graph_memory::find(address)?.buffer.allocation()))
}

/// Fails unless kernels could use these bytes now.
pub fn check_alive(role: &str, address: usize, size: usize) -> Result {
    let holds = |allocation: Allocation| size <= allocation.address + allocation.size - address;
    if gpu().allocation(address).is_some_and(holds) { Ok(()) } else { Err(foreign(role, address)) }
}

/// The allocation that holds `size` bytes at `address`, or `None` if they start in the host's ordinary memory.
/// `role` names the pointer in errors.
pub fn locate(role: &str, address: usize, size: usize) -> Result<Option<Allocation>> {
    require!(address != 0, InvalidValue, "{role} is null");
    let Some(allocation) = find(address) else { return Ok(None) };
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
