//! Events.

use crate::abi::*;
use crate::handle::Handle;
use crate::pointer::Out;
use crate::runtime::device;
use crate::runtime::event::{EVENTS, Event};
use crate::runtime::stream::Stream;

/// At most one of these may be given.
const RELEASE_FLAGS: u32 = hipEventDisableSystemFence | hipEventReleaseToDevice | hipEventReleaseToSystem;

export!(
    fn hipEventCreate(event: Out<Handle>) {
        event.check()?.set(Event::create(0))
    }

    fn hipEventCreateWithFlags(event: Out<Handle>, flags: u32) {
        let known = flags & !(hipEventBlockingSync | hipEventDisableTiming | hipEventInterprocess | RELEASE_FLAGS) == 0;
        let shared_and_timed = flags & (hipEventInterprocess | hipEventDisableTiming) == hipEventInterprocess;
        let valid = known && !shared_and_timed && (flags & RELEASE_FLAGS).count_ones() <= 1;
        require!(valid, InvalidValue, "bad flags {flags:#x}");
        event.check()?.set(Event::create(flags))
    }

    fn hipEventDestroy(event: Handle) {
        require!(event != Handle::NULL, InvalidHandle, "the event is null");
        EVENTS.remove(event).map(drop).map_err(|error| error.recode(Status::InvalidHandle, Status::ContextIsDestroyed))
    }

    #[per_thread(hipEventRecord_spt)]
    fn hipEventRecord(event: Handle, stream: Handle) {
        EVENTS.get(event)?.record(Stream::find(stream)?)
    }

    fn hipEventRecordWithFlags(event: Handle, stream: Handle, flags: u32) {
        require!(flags == 0, NotSupported, "external events are not supported");
        EVENTS.get(event)?.record(Stream::find(stream)?)
    }

    fn hipEventQuery(event: Handle) {
        EVENTS.get(event)?.query()
    }

    fn hipEventSynchronize(event: Handle) {
        EVENTS.get(event)?.synchronize()
    }

    fn hipEventElapsedTime(milliseconds: Out<f32>, start: Handle, stop: Handle) {
        milliseconds.check()?;
        let (start, stop) = EVENTS.get(start)?.time()?.zip(EVENTS.get(stop)?.time()?).ok_or(Status::NotReady)?;
        device::check_health()?;
        // A difference below zero is zero, so one of these is.
        milliseconds.set(((stop - start).as_secs_f32() - (start - stop).as_secs_f32()) * 1000.0)
    }
);
