//! Contexts, which HIP keeps for code that was written for CUDA's driver. Each stands for a device.

use std::cell::RefCell;

use super::peer::set_access;
use crate::error::Result;
use crate::handle::Handle;
use crate::pointer::Out;
use crate::runtime::device::Device;

thread_local! {
    /// The devices that were current before each push.
    static PUSHED: RefCell<Vec<Device>> = const { RefCell::new(Vec::new()) };
}

export!(
    fn hipCtxCreate(context: Out<Handle>, _flags: u32, ordinal: i32) {
        let device = Device::argument(ordinal)?;
        context.set(context_of(device)).map(|()| push(device))
    }

    fn hipCtxDestroy(context: Handle) {
        if device_of(context)? == Device::current() {
            pop();
        }
        Ok(())
    }

    fn hipDevicePrimaryCtxRetain(context: Out<Handle>, ordinal: i32) {
        context.set(context_of(Device::find(ordinal)?))
    }

    #[alias(hipDevicePrimaryCtxReset)]
    fn hipDevicePrimaryCtxRelease(ordinal: i32) {
        Device::find(ordinal).map(drop)
    }

    fn hipDevicePrimaryCtxGetState(ordinal: i32, flags: Out<u32>, active: Out<i32>) {
        flags.offer(Device::find(ordinal)?.state().flags);
        active.offer(1);
        Ok(())
    }

    fn hipDevicePrimaryCtxSetFlags(ordinal: i32, _flags: u32) {
        Err(error!(ContextAlreadyInUse, "the primary context of {} is always active", Device::find(ordinal)?))
    }

    fn hipCtxGetCurrent(context: Out<Handle>) {
        context.set(context_of(Device::current()))
    }

    fn hipCtxSetCurrent(context: Handle) {
        if context == Handle::NULL { Ok(()) } else { device_of(context).map(Device::make_current) }
    }

    fn hipCtxPushCurrent(context: Handle) {
        device_of(context).map(push)
    }

    fn hipCtxPopCurrent(context: Out<Handle>) {
        context.offer(context_of(Device::current()));
        pop();
        Ok(())
    }

    fn hipCtxEnablePeerAccess(peer: Handle, _flags: u32) {
        set_access(device_of(peer)?, true)
    }

    fn hipCtxDisablePeerAccess(peer: Handle) {
        set_access(device_of(peer)?, false)
    }
);

/// No other handle is so low.
fn context_of(device: Device) -> Handle {
    Handle(0x1000 + 16 * device.index())
}

fn device_of(context: Handle) -> Result<Device> {
    Device::all()
        .find(|&device| context_of(device) == context)
        .ok_or_else(|| error!(InvalidContext, "{context} is not a context"))
}

// In an exit handler the stack is gone, and only the current device is left.
fn push(device: Device) {
    let _ = PUSHED.try_with(|stack| stack.borrow_mut().push(Device::current()));
    device.make_current();
}

fn pop() {
    PUSHED.try_with(|stack| stack.borrow_mut().pop()).into_iter().flatten().for_each(Device::make_current);
}
