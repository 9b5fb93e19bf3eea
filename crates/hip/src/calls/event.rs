//! Events.

use crate::abi::*;
use crate::handle::Handle;
use crate::pointer::Out;
use crate::runtime::command::Command;
use crate::runtime::event::{EVENTS, Event};
use crate::runtime::stream::Stream;
use crate::runtime::{capture, device, pool};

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
        require!(flags <= hipEventExternal, InvalidValue, "bad flags {flags:#x}");
        let (event, stream) = (EVENTS.get(event)?, Stream::find(stream)?);
        let is_node = flags == hipEventExternal && capture::mark(stream)?.is_some();
        if is_node { stream.submit(Command::Record(event)).map(drop) } else { event.record(stream) }
    }

    fn hipEventQuery(event: Handle) {
        EVENTS.get(event)?.query()
    }

    fn hipEventSynchronize(event: Handle) {
        EVENTS.get(event)?.synchronize().map(|()| pool::release_spare())
    }

    fn hipEventElapsedTime(milliseconds: Out<f32>, start: Handle, stop: Handle) {
        milliseconds.check()?;
        let (start, stop) = (EVENTS.get(start)?, EVENTS.get(stop)?);
        require!(start.device == stop.device, InvalidHandle, "the events are on {} and {}", start.device, stop.device);
        let (start, stop) = start.time()?.zip(stop.time()?).ok_or(Status::NotReady)?;
        device::check_health()?;
        // A difference below zero is zero, so one of these is.
        milliseconds.set(((stop - start).as_secs_f32() - (start - stop).as_secs_f32()) * 1000.0)
    }
);
