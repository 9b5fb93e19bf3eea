//! Virtual memory.

use std::os::fd::{BorrowedFd, IntoRawFd};
use std::sync::Arc;

use super::pool::{pinned_on, read_grant};
use crate::abi::*;
use crate::error::Result;
use crate::handle::Handle;
use crate::pointer::{In, Out};
use crate::runtime::device::Device;
use crate::runtime::virtual_memory::{GRANULARITY, PHYSICAL, Physical, space};

export!(
    fn hipMemGetAllocationGranularity(granularity: Out<usize>, properties: In<MemAllocationProp>, option: u32) {
        require!(option <= hipMemAllocationGranularityRecommended, InvalidValue, "bad option {option}");
        device_of(properties.get()?).and_then(|_| granularity.set(GRANULARITY))
    }

    fn hipMemAddressReserve(pointer: Out<usize>, size: usize, alignment: usize, hint: usize, flags: u64) {
        no_flags(flags)?;
        pointer.check()?.set(space().reserve(size, alignment, hint)?)
    }

    fn hipMemAddressFree(address: usize, size: usize) {
        space().free(address, size)
    }

    fn hipMemCreate(handle: Out<Handle>, size: usize, properties: In<MemAllocationProp>, flags: u64) {
        let properties = no_flags(flags).and(properties.get())?;
        let shareable = properties.requestedHandleType <= hipMemHandleTypePosixFileDescriptor;
        require!(shareable, NotSupported, "memory can only be shared as a file descriptor");
        handle.check()?.set(Physical::create(size, device_of(properties)?, properties)?)
    }

    /// The memory stays until it is unmapped everywhere.
    fn hipMemRelease(handle: Handle) {
        Physical::release(handle)
    }

    fn hipMemRetainAllocationHandle(handle: Out<Handle>, address: usize) {
        handle.check()?.set(Arc::clone(&space().mapping(address)?.physical).retain())
    }

    fn hipMemGetAllocationPropertiesFromHandle(properties: Out<MemAllocationProp>, handle: Handle) {
        properties.set(physical(handle)?.properties)
    }

    fn hipMemMap(address: usize, size: usize, offset: usize, handle: Handle, flags: u64) {
        require!(offset == 0, InvalidValue, "the offset must be 0");
        no_flags(flags)?;
        space().map(address, size, physical(handle)?)
    }

    fn hipMemUnmap(address: usize, size: usize) {
        space().unmap(address, size)
    }

    fn hipMemSetAccess(address: usize, size: usize, grants: In<MemAccessDesc>, count: usize) {
        require!(count > 0, InvalidValue, "the list is empty");
        let grants: Vec<_> = grants.list(count)?.into_iter().map(read_grant).collect::<Result<_>>()?;
        space().set_access(address, size, &grants)
    }

    fn hipMemGetAccess(flags: Out<u64>, location: In<MemLocation>, address: usize) {
        flags.set(space().mapping(address)?.access[Device::at(location.get()?)?.index()].into())
    }

    fn hipMemExportToShareableHandle(descriptor: Out<i32>, handle: Handle, handle_type: u32, flags: u64) {
        let physical = no_flags(flags).and(descriptor.check()).and(physical(handle))?;
        check_handle_type(handle_type).and(check_handle_type(physical.properties.requestedHandleType))?;
        let file = physical.file.try_clone().map_err(|cause| error!(OperatingSystem, "{cause}"))?;
        descriptor.set(file.into_raw_fd())
    }

    /// HIP 6 passes the descriptor's address, and HIP 7 the descriptor itself.
    fn hipMemImportFromShareableHandle(handle: Out<Handle>, shared: usize, handle_type: u32) {
        check_handle_type(handle_type).and(handle.check())?;
        let descriptor = if shared < MAX_DESCRIPTOR { shared as i32 } else { In::to_program(shared).get()? };
        require!(descriptor > 0, InvalidValue, "{descriptor} is not a descriptor of shared memory");
        // SAFETY: the program lends the descriptor for the call.
        let file = unsafe { BorrowedFd::borrow_raw(descriptor) }.try_clone_to_owned();
        let file = file.map_err(|cause| error!(InvalidValue, "descriptor {descriptor}: {cause}"))?;
        let device = Device::current();
        let properties = MemAllocationProp {
            r#type: hipMemAllocationTypePinned,
            requestedHandleType: handle_type,
            location: device.location(),
            ..MemAllocationProp::default()
        };
        handle.set(Physical::adopt(file, device, properties)?)
    }
);

/// Linux's default for `fs.nr_open`. No program's variables lie as low.
const MAX_DESCRIPTOR: usize = 1 << 20;

fn no_flags(flags: u64) -> Result {
    require!(flags == 0, InvalidValue, "the flags must be 0");
    Ok(())
}

fn check_handle_type(handle_type: u32) -> Result {
    require!(
        handle_type == hipMemHandleTypePosixFileDescriptor,
        InvalidValue,
        "the handle's type is not a file descriptor"
    );
    Ok(())
}

fn device_of(properties: MemAllocationProp) -> Result<Device> {
    pinned_on(properties.r#type, properties.location)
}

fn physical(handle: Handle) -> Result<Arc<Physical>> {
    PHYSICAL.get(handle).map(|(physical, _)| physical)
}
