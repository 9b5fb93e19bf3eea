//! Questions about pointers.

use wavetank_api::{Allocation, MemoryKind};

use crate::abi::*;
use crate::error::Result;
use crate::pointer::{In, Out};
use crate::runtime::memory::{self, Notes};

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
        require!(address != 0, InvalidValue, "the pointer is null");
        // Unlike the call for one attribute, this passes over those that the pointer lacks.
        (0..count as usize).try_for_each(|at| {
            let _ = get_attribute(values.at(at).get()?, attributes.at(at).get()?, address);
            Ok(())
        })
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
        let allocation = find(address)?;
        require!(allocation.kind != MemoryKind::Device, InvalidValue, "{allocation} is not the host's");
        flags.set(notes(&allocation).flags)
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
        HIP_POINTER_ATTRIBUTE_MAPPED => value.set(1),
        HIP_POINTER_ATTRIBUTE_ACCESS_FLAGS => value.cast().set(notes.flags),
        _ if (HIP_POINTER_ATTRIBUTE_CONTEXT..=HIP_POINTER_ATTRIBUTE_MEMPOOL_HANDLE).contains(&attribute) => {
            Err(error!(NotSupported, "attribute {attribute} is not supported"))
        }
        _ => Err(error!(InvalidValue, "{attribute} is not a hipPointer_attribute")),
    }
}
