//! Contexts, which HIP keeps for code that was written for CUDA's driver. Each stands for the device.

use std::sync::atomic::Ordering::Relaxed;

use crate::error::Result;
use crate::handle::Handle;
use crate::pointer::Out;
use crate::runtime::device::{FLAGS, check_ordinal};

/// The only context. No other handle has this value.
const CONTEXT: Handle = Handle(0x1000);

export!(
    fn hipCtxCreate(context: Out<Handle>, _flags: u32, ordinal: i32) {
        check_ordinal(ordinal).and_then(|()| context.set(CONTEXT))
    }

    fn hipDevicePrimaryCtxRetain(context: Out<Handle>, ordinal: i32) {
        check_ordinal(ordinal).and_then(|()| context.set(CONTEXT))
    }

    #[alias(hipDevicePrimaryCtxReset)]
    fn hipDevicePrimaryCtxRelease(ordinal: i32) {
        check_ordinal(ordinal)
    }

    fn hipDevicePrimaryCtxGetState(ordinal: i32, flags: Out<u32>, active: Out<i32>) {
        check_ordinal(ordinal)?;
        flags.offer(FLAGS.load(Relaxed));
        active.offer(1);
        Ok(())
    }

    fn hipCtxGetCurrent(context: Out<Handle>) {
        context.set(CONTEXT)
    }

    fn hipCtxPopCurrent(context: Out<Handle>) {
        context.offer(CONTEXT);
        Ok(())
    }

    fn hipCtxSetCurrent(context: Handle) {
        if context == Handle::NULL { Ok(()) } else { check(context) }
    }

    #[alias(hipCtxDestroy)]
    fn hipCtxPushCurrent(context: Handle) {
        check(context)
    }
);

fn check(context: Handle) -> Result {
    require!(context == CONTEXT, InvalidContext, "{context} is not a context");
    Ok(())
}
