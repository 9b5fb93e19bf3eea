//! Questions about pointers, and hints about managed memory.

use wavetank_api::settings::MAX_DEVICES;
use wavetank_api::{Allocation, MemoryKind};

use super::context::context_of;
use crate::abi::*;
use crate::error::Result;
use crate::handle::Handle;
use crate::pointer::{In, Out};
use crate::runtime::command::Command;
use crate::runtime::device::Device;
use crate::runtime::memory::{self, Advice, Notes};
use crate::runtime::scheduler::Order;
use crate::runtime::stream::Stream;

export!(
    fn hipPointerGetAttributes(attributes: Out<PointerAttributes>, address: usize) {
        attributes.check()?.set(match memory::locate("the pointer", address, 0)? {
            Some(allocation) => describe(address, &allocation),
            None => PointerAttributes { device: hipInvalidDeviceId as i32, ..PointerAttributes::default() },
        })
    }

    fn hipPointerGetAttribute(value: Out<u8>, attribute: u32, address: usize) {
        get_attribute(value, attribute, address)
    }

    fn hipDrvPointerGetAttributes(count: u32, attributes: In<u32>, values: In<Out<u8>>, address: usize) {
        require!(count > 0, InvalidValue, "no attribute is asked for");
        (0..count as usize).try_for_each(|at| get_attribute(values.at(at).get()?, attributes.at(at).get()?, address))
    }

    fn hipPointerSetAttribute(value: In<u8>, attribute: u32, address: usize) {
        require!(attribute == HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS, InvalidValue, "attribute {attribute} cannot be set");
        let (value, allocation) = (value.get()?, memory::locate("the pointer", address, 0)?);
        let foreign =
            || memory::foreign("the pointer", address).recode(Status::InvalidValue, Status::InvalidDevicePointer);
        memory::with_notes(&allocation.ok_or_else(foreign)?, |notes| notes.sync_memops = value != 0);
        Ok(())
    }

    fn hipMemGetAddressRange(start: Out<usize>, size: Out<usize>, address: usize) {
        let allocation = find(address).map_err(|error| error.recode(Status::InvalidValue, Status::NotFound))?;
        start.offer(allocation.address);
        size.offer(allocation.size);
        Ok(())
    }

    fn hipMemPtrGetInfo(address: usize, size: Out<usize>) {
        size.set(if address == 0 { 0 } else { find(address)?.size })
    }

    fn hipHostGetDevicePointer(pointer: Out<usize>, address: usize, flags: u32) {
        require!(flags == 0, InvalidValue, "the flags must be 0");
        find(address).and_then(|_| pointer.set(address))
    }

    fn hipHostGetFlags(flags: Out<u32>, address: usize) {
        flags.set(notes(&find(address)?).flags)
    }

    fn hipMemPrefetchAsync(address: usize, size: usize, ordinal: i32, stream: Handle) {
        prefetch(address, size, ordinal, stream)
    }

    fn hipMemPrefetchAsync_v2(address: usize, size: usize, to: MemLocation, flags: u32, stream: Handle) {
        require!(flags == 0, InvalidValue, "the flags must be 0");
        prefetch(address, size, ordinal_of(to)?, stream)
    }

    fn hipMemAdvise(address: usize, size: usize, hint: u32, ordinal: i32) {
        take_hint(address, size, hint, ordinal)
    }

    fn hipMemAdvise_v2(address: usize, size: usize, hint: u32, about: MemLocation) {
        take_hint(address, size, hint, ordinal_of(about)?)
    }

    fn hipMemRangeGetAttribute(value: Out<i32>, capacity: usize, attribute: u32, address: usize, size: usize) {
        get_range_attribute(value, capacity, attribute, address, size)
    }

    fn hipMemRangeGetAttributes(
        values: In<Out<i32>>,
        capacities: In<usize>,
        attributes: In<u32>,
        count: usize,
        address: usize,
        size: usize,
    ) {
        require!(count > 0, InvalidValue, "no attribute is asked for");
        (0..count).try_for_each(|at| {
            get_range_attribute(values.at(at).get()?, capacities.at(at).get()?, attributes.at(at).get()?, address, size)
        })
    }

    /// Managed memory is always visible to every stream.
    fn hipStreamAttachMemAsync(stream: Handle, address: usize, size: usize, flags: u32) {
        let (stream, allocation) = (Stream::find(stream)?, find(address)?);
        let known = matches!(flags, hipMemAttachGlobal | hipMemAttachHost | hipMemAttachSingle);
        require!(
            known && (flags, stream.order()) != (hipMemAttachSingle, Order::Null),
            InvalidValue,
            "bad flags {flags:#x}"
        );
        require!(size == 0 || size == allocation.size, InvalidValue, "{size} bytes are not all of {allocation}");
        Ok(())
    }
);

fn find(address: usize) -> Result<Allocation> {
    memory::expect("the pointer", address, 0)
}

fn notes(allocation: &Allocation) -> Notes {
    memory::with_notes(allocation, |notes| *notes)
}

fn describe(address: usize, allocation: &Allocation) -> PointerAttributes {
    let memory_type = match allocation.kind {
        MemoryKind::Host | MemoryKind::Registered => hipMemoryTypeHost,
        MemoryKind::Managed => hipMemoryTypeManaged,
        _ => hipMemoryTypeDevice,
    };
    PointerAttributes {
        r#type: memory_type,
        device: notes(allocation).device.ordinal(),
        devicePointer: address,
        hostPointer: if memory_type == hipMemoryTypeDevice { 0 } else { address },
        isManaged: (memory_type == hipMemoryTypeManaged).into(),
        allocationFlags: notes(allocation).flags,
    }
}

/// Each value has the width that ROCm stores, which is not always CUDA's.
fn get_attribute(value: Out<u8>, attribute: u32, address: usize) -> Result {
    let allocation = find(address)?;
    let (about, notes) = (describe(address, &allocation), notes(&allocation));
    match attribute {
        HIP_POINTER_ATTRIBUTE_MEMORY_TYPE if about.isManaged != 0 => value.cast().set(hipMemoryTypeHost),
        HIP_POINTER_ATTRIBUTE_MEMORY_TYPE => value.cast().set(about.r#type),
        HIP_POINTER_ATTRIBUTE_DEVICE_POINTER => value.cast().set(address),
        HIP_POINTER_ATTRIBUTE_HOST_POINTER => {
            value.cast().set(about.hostPointer)?;
            require!(about.hostPointer != 0, InvalidValue, "{allocation} has no host pointer");
            Ok(())
        }
        HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS => value.set(notes.sync_memops.into()),
        HIP_POINTER_ATTRIBUTE_BUFFER_ID => value.cast().set(notes.id.0 as u32),
        HIP_POINTER_ATTRIBUTE_IS_MANAGED => value.set(about.isManaged as u8),
        HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL => value.cast().set(about.device),
        HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR => value.cast().set(allocation.address),
        HIP_POINTER_ATTRIBUTE_RANGE_SIZE => value.cast().set(allocation.size as u32),
        HIP_POINTER_ATTRIBUTE_CONTEXT => value.cast().set(context_of(notes.device)),
        HIP_POINTER_ATTRIBUTE_MEMPOOL_HANDLE => value.cast().set(memory::pool_of(&allocation).unwrap_or_default()),
        HIP_POINTER_ATTRIBUTE_MAPPED => value.set(1),
        HIP_POINTER_ATTRIBUTE_ACCESS_FLAGS => value.cast().set(notes.flags),
        _ if (HIP_POINTER_ATTRIBUTE_CONTEXT..=HIP_POINTER_ATTRIBUTE_MEMPOOL_HANDLE).contains(&attribute) => {
            Err(error!(NotSupported, "attribute {attribute} is not supported"))
        }
        _ => Err(error!(InvalidValue, "{attribute} is not a hipPointer_attribute")),
    }
}

/// The place in [`Advice::accessed_by`] of the device or the host that `ordinal` names.
fn place(ordinal: i32) -> Result<usize> {
    if ordinal == hipCpuDeviceId as i32 { Ok(MAX_DEVICES) } else { Device::find(ordinal).map(Device::index) }
}

fn ordinal_of(location: MemLocation) -> Result<i32> {
    if location.r#type >= hipMemLocationTypeHost {
        Ok(hipCpuDeviceId as i32)
    } else {
        Device::at(location).map(Device::ordinal)
    }
}

fn prefetch(address: usize, size: usize, ordinal: i32, stream: Handle) -> Result {
    advise(address, size, |advice| place(ordinal).map(|_| advice.last_prefetch = ordinal))?;
    Stream::find(stream)?.submit(Command::Empty).map(drop)
}

fn take_hint(address: usize, size: usize, hint: u32, ordinal: i32) -> Result {
    let allocation = find(address)?;
    require!(allocation.kind != MemoryKind::Device, InvalidValue, "{allocation} is not managed memory");
    advise(address, size, |advice| {
        match hint {
            hipMemAdviseSetReadMostly => advice.read_mostly = true,
            hipMemAdviseUnsetReadMostly => advice.read_mostly = false,
            hipMemAdviseSetCoarseGrain => advice.coarse_grain = true,
            hipMemAdviseUnsetCoarseGrain => advice.coarse_grain = false,
            hipMemAdviseSetPreferredLocation => advice.preferred_location = place(ordinal).map(|_| ordinal)?,
            hipMemAdviseUnsetPreferredLocation => advice.preferred_location = hipInvalidDeviceId as i32,
            hipMemAdviseSetAccessedBy => advice.accessed_by[place(ordinal)?] = true,
            hipMemAdviseUnsetAccessedBy => advice.accessed_by[place(ordinal)?] = false,
            _ => return Err(error!(InvalidValue, "{hint} is not a hipMemoryAdvise")),
        }
        Ok(())
    })
}

fn advise<R>(address: usize, size: usize, action: impl FnOnce(&mut Advice) -> Result<R>) -> Result<R> {
    require!(size > 0, InvalidValue, "the size is 0");
    memory::with_notes(&memory::expect("the range", address, size)?, |notes| action(&mut notes.advice))
}

fn get_range_attribute(value: Out<i32>, capacity: usize, attribute: u32, address: usize, size: usize) -> Result {
    let is_list = attribute == hipMemRangeAttributeAccessedBy && capacity > 0 && capacity.is_multiple_of(4);
    require!(capacity == 4 || is_list, InvalidValue, "the result cannot have {capacity} bytes");
    let advice = advise(address, size, |advice| Ok(*advice))?;
    let places = Device::all().map(Device::ordinal).chain([hipCpuDeviceId as i32]);
    let mut users = places.filter(|&ordinal| place(ordinal).is_ok_and(|place| advice.accessed_by[place]));
    let mut next_user = || users.next().unwrap_or(hipInvalidDeviceId as i32);
    value.set(match attribute {
        hipMemRangeAttributeReadMostly => advice.read_mostly.into(),
        hipMemRangeAttributePreferredLocation => advice.preferred_location,
        hipMemRangeAttributeAccessedBy => next_user(),
        hipMemRangeAttributeLastPrefetchLocation => advice.last_prefetch,
        hipMemRangeAttributeCoherencyMode => advice.coarse_grain.into(),
        _ => return Err(error!(InvalidValue, "{attribute} is not a hipMemRangeAttribute")),
    })?;
    (1..capacity / 4).try_for_each(|index| value.at(index).set(next_user()))
}
