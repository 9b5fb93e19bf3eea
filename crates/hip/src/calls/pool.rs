//! Allocation in stream order, and its pools.

use crate::abi::*;
use crate::error::Result;
use crate::handle::Handle;
use crate::pointer::{In, Out};
use crate::runtime::device::Device;
use crate::runtime::pool::{self, POOLS, Pool, with_choice};
use crate::runtime::stream::Stream;

export!(
    fn hipMallocAsync(pointer: Out<usize>, size: usize, stream: Handle) {
        allocate(pointer, size, None, stream)
    }

    fn hipMallocFromPoolAsync(pointer: Out<usize>, size: usize, pool: Handle, stream: Handle) {
        allocate(pointer, size, Some(pool), stream)
    }

    fn hipFreeAsync(address: usize, stream: Handle) {
        pool::free(address, Stream::find_or(stream, Status::InvalidHandle)?)
    }

    fn hipMemPoolCreate(pool: Out<Handle>, properties: In<MemPoolProps>) {
        let MemPoolProps { allocType, location, maxSize, .. } = properties.get()?;
        pool.check()?.set(Pool::create(pinned_on(allocType, location)?, maxSize))
    }

    /// What has been allocated from it stays valid.
    fn hipMemPoolDestroy(pool: Handle) {
        with_choice(owner(pool)?, |default, current| {
            require!(pool != default, InvalidValue, "the default pool cannot be destroyed");
            if *current == pool {
                *current = default;
            }
            POOLS.remove(pool).map(drop)
        })
    }

    fn hipDeviceGetDefaultMemPool(pool: Out<Handle>, ordinal: i32) {
        pool.check()?.set(with_choice(Device::find(ordinal)?, |default, _| default))
    }

    fn hipDeviceGetMemPool(pool: Out<Handle>, ordinal: i32) {
        pool.set(with_choice(Device::argument(ordinal)?, |_, current| *current))
    }

    fn hipDeviceSetMemPool(ordinal: i32, pool: Handle) {
        let (device, owner) = (Device::argument(ordinal)?, owner(pool)?);
        require!(device == owner, InvalidDevice, "the pool is on {owner}, not {device}");
        with_choice(device, |_, current| *current = pool);
        Ok(())
    }

    fn hipMemPoolTrimTo(pool: Handle, kept: usize) {
        POOLS.with(pool, |pool| {
            pool.trim(kept);
            Ok(())
        })
    }

    fn hipMemPoolSetAttribute(pool: Handle, attribute: u32, value: In<usize>) {
        POOLS.with(pool, |pool| match attribute {
            hipMemPoolAttrReleaseThreshold => value.get().map(|value| pool.release_threshold = value),
            hipMemPoolAttrReservedMemHigh => pool.reserved.reset_high(value.get()?),
            hipMemPoolAttrUsedMemHigh => pool.used.reset_high(value.get()?),
            _ => value.cast().get().and_then(|value| switch(pool, attribute).map(|switch| *switch = value)),
        })
    }

    fn hipMemPoolGetAttribute(pool: Handle, attribute: u32, value: Out<usize>) {
        POOLS.with(pool, |pool| match attribute {
            hipMemPoolAttrReleaseThreshold => value.set(pool.release_threshold),
            hipMemPoolAttrReservedMemCurrent => value.set(pool.reserved.current),
            hipMemPoolAttrReservedMemHigh => value.set(pool.reserved.high),
            hipMemPoolAttrUsedMemCurrent => value.set(pool.used.current),
            hipMemPoolAttrUsedMemHigh => value.set(pool.used.high),
            _ => value.cast().set(*switch(pool, attribute)?),
        })
    }

    fn hipMemPoolSetAccess(pool: Handle, grants: In<MemAccessDesc>, count: usize) {
        require!(!grants.is_null(), InvalidValue, "the list is null");
        require!(count <= Device::all().len(), InvalidDevice, "there are fewer than {count} devices");
        POOLS.with(pool, |pool| {
            for grant in grants.list(count)? {
                Device::find(grant.location.id)?;
                let (device, flags) = read_grant(grant)?;
                if device == pool.device {
                    require!(
                        flags != hipMemAccessFlagsProtNone,
                        InvalidDevice,
                        "{device} keeps access to its own pool"
                    );
                } else {
                    pool.access[device.index()] = flags;
                }
            }
            Ok(())
        })
    }

    fn hipMemPoolGetAccess(flags: Out<u32>, pool: Handle, location: In<MemLocation>) {
        POOLS.with(pool, |pool| flags.set(pool.access[Device::at(location.get()?)?.index()]))
    }
);

/// The device that a description of memory names.
pub fn pinned_on(allocation_type: u32, location: MemLocation) -> Result<Device> {
    require!(allocation_type == hipMemAllocationTypePinned, InvalidValue, "the type of allocation must be pinned");
    Device::at(location)
}

pub fn read_grant(MemAccessDesc { location, flags }: MemAccessDesc) -> Result<(Device, u32)> {
    let known = matches!(flags, hipMemAccessFlagsProtNone | hipMemAccessFlagsProtRead | hipMemAccessFlagsProtReadWrite);
    require!(known, InvalidValue, "{flags} is not a hipMemAccessFlags");
    Ok((Device::at(location)?, flags))
}

fn owner(pool: Handle) -> Result<Device> {
    POOLS.with(pool, |pool| Ok(pool.device))
}

fn switch(pool: &mut Pool, attribute: u32) -> Result<&mut i32> {
    let index = attribute.wrapping_sub(hipMemPoolReuseFollowEventDependencies) as usize;
    pool.reuse.get_mut(index).ok_or_else(|| error!(InvalidValue, "attribute {attribute} is unknown or cannot be set"))
}

fn allocate(pointer: Out<usize>, size: usize, pool: Option<Handle>, stream: Handle) -> Result {
    pointer.set(0)?;
    pointer.set(pool::allocate(size, pool, Stream::find_or(stream, Status::InvalidHandle)?)?)
}
