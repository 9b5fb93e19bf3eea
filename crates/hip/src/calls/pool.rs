//! Allocation in stream order, and its pools. Memory is never held back for reuse, so a pool is only its settings.

use std::sync::{Arc, LazyLock, Mutex};

use wavetank_api::MemoryKind;

use crate::abi::*;
use crate::error::Result;
use crate::handle::{Handle, Table, lock};
use crate::pointer::{In, Out};
use crate::runtime::command::Command;
use crate::runtime::device::check_ordinal;
use crate::runtime::memory;
use crate::runtime::stream::Stream;

#[derive(Clone, Copy)]
struct Pool {
    /// The three `hipMemPoolReuse*` switches.
    reuse: [i32; 3],
    release_threshold: u64,
}

const NEW_POOL: Pool = Pool { reuse: [1; 3], release_threshold: 0 };

static POOLS: Table<Pool> = Table::new("memory pool", Status::InvalidValue);
static DEFAULT: LazyLock<Handle> = LazyLock::new(|| POOLS.add(NEW_POOL));
static CURRENT: Mutex<Option<Handle>> = Mutex::new(None);

export!(
    fn hipMallocAsync(pointer: Out<usize>, size: usize, stream: Handle) {
        allocate(pointer, size, stream)
    }

    fn hipMallocFromPoolAsync(pointer: Out<usize>, size: usize, pool: Handle, stream: Handle) {
        POOLS.get(pool).and_then(|_| allocate(pointer, size, stream))
    }

    fn hipFreeAsync(address: usize, stream: Handle) {
        let stream = Stream::find_or(stream, Status::InvalidHandle)?;
        stream.submit(Command::Free { _held: Arc::new(memory::take(address, &[MemoryKind::Device])?) }).map(drop)
    }

    fn hipMemPoolCreate(pool: Out<Handle>, properties: In<u32>) {
        // The first field is the type of allocation.
        require!(properties.get()? == hipMemAllocationTypePinned, InvalidValue, "a pool's memory must be pinned");
        pool.check()?.set(POOLS.add(NEW_POOL))
    }

    fn hipMemPoolDestroy(pool: Handle) {
        require!(pool != *DEFAULT, InvalidValue, "the default pool cannot be destroyed");
        lock(&CURRENT).take_if(|current| *current == pool);
        POOLS.remove(pool).map(drop)
    }

    fn hipDeviceGetDefaultMemPool(pool: Out<Handle>, ordinal: i32) {
        check_ordinal(ordinal).and_then(|()| pool.set(*DEFAULT))
    }

    fn hipDeviceGetMemPool(pool: Out<Handle>, ordinal: i32) {
        check_ordinal(ordinal).and_then(|()| pool.set(lock(&CURRENT).unwrap_or(*DEFAULT)))
    }

    fn hipDeviceSetMemPool(ordinal: i32, pool: Handle) {
        check_ordinal(ordinal).and(POOLS.get(pool)).map(|_| *lock(&CURRENT) = Some(pool))
    }

    fn hipMemPoolTrimTo(pool: Handle, _kept: usize) {
        POOLS.get(pool).map(drop)
    }

    fn hipMemPoolSetAttribute(pool: Handle, attribute: u32, value: In<u64>) {
        POOLS.with(pool, |pool| match attribute {
            hipMemPoolAttrReleaseThreshold => value.get().map(|value| pool.release_threshold = value),
            _ => value.cast().get().and_then(|value| switch(pool, attribute).map(|switch| *switch = value)),
        })
    }

    fn hipMemPoolGetAttribute(pool: Handle, attribute: u32, value: Out<u64>) {
        POOLS.with(pool, |pool| match attribute {
            hipMemPoolAttrReleaseThreshold => value.set(pool.release_threshold),
            _ => value.cast().set(*switch(pool, attribute)?),
        })
    }
);

fn switch(pool: &mut Pool, attribute: u32) -> Result<&mut i32> {
    let counters = hipMemPoolAttrReservedMemCurrent..=hipMemPoolAttrUsedMemHigh;
    require!(!counters.contains(&attribute), NotSupported, "pools do not count their memory");
    let index = attribute.wrapping_sub(hipMemPoolReuseFollowEventDependencies) as usize;
    pool.reuse.get_mut(index).ok_or_else(|| error!(InvalidValue, "{attribute} is not a hipMemPoolAttr"))
}

fn allocate(pointer: Out<usize>, size: usize, stream: Handle) -> Result {
    pointer.set(0)?;
    Stream::find_or(stream, Status::InvalidHandle)?.submit(Command::Allocate)?;
    pointer.set(memory::allocate(size, MemoryKind::Device, 0)?)
}
