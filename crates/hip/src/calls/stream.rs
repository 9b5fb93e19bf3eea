//! Streams.

use std::ops::RangeInclusive;

use crate::abi::*;
use crate::error::Result;
use crate::handle::Handle;
use crate::pointer::{In, Out};
use crate::runtime::command::{Command, ValueWait};
use crate::runtime::event::EVENTS;
use crate::runtime::scheduler::{Job, Order};
use crate::runtime::stream::Stream;
use crate::runtime::transfer::Fill;
use crate::runtime::{capture, device};

/// Priorities are kept and reported. They change nothing, as all streams run at once.
const LEAST_PRIORITY: i32 = 1;
const GREATEST_PRIORITY: i32 = -1;
pub const PRIORITIES: RangeInclusive<i32> = GREATEST_PRIORITY..=LEAST_PRIORITY;

/// `hipStreamCallback_t`.
type Callback = extern "C" fn(stream: Handle, status: Status, data: usize);

export!(
    fn hipStreamCreate(stream: Out<Handle>) {
        create(stream, 0, 0)
    }

    fn hipStreamCreateWithFlags(stream: Out<Handle>, flags: u32) {
        create(stream, flags, 0)
    }

    fn hipStreamCreateWithPriority(stream: Out<Handle>, flags: u32, priority: i32) {
        create(stream, flags, priority.clamp(GREATEST_PRIORITY, LEAST_PRIORITY))
    }

    /// The mask is kept and reported, and changes nothing.
    fn hipExtStreamCreateWithCUMask(stream: Out<Handle>, words: u32, mask: In<u32>) {
        require!(!stream.is_null(), InvalidHandle, "the pointer for the result is null");
        require!(words > 0, InvalidValue, "the mask is empty");
        stream.set(Stream::create(0, 0, mask.list(words as usize)?))
    }

    fn hipExtStreamGetCUMask(stream: Handle, words: u32, mask: Out<u32>) {
        let units = device::gpu().properties().compute_units;
        require!(words >= units.div_ceil(32), InvalidValue, "{words} words do not hold {units} compute units");
        let all: Vec<_> = (0..units).step_by(32).map(|first| u32::MAX >> (first + 32).saturating_sub(units)).collect();
        let own: Vec<_> = Stream::find(stream)?.mask().iter().zip(&all).map(|(own, all)| own & all).collect();
        let chosen = if own.iter().any(|&word| word != 0) { own } else { all };
        chosen.into_iter().enumerate().try_for_each(|(index, word)| mask.at(index).set(word))
    }

    fn hipDeviceGetStreamPriorityRange(least: Out<i32>, greatest: Out<i32>) {
        least.offer(LEAST_PRIORITY);
        greatest.offer(GREATEST_PRIORITY);
        Ok(())
    }

    fn hipStreamDestroy(stream: Handle) {
        Stream::destroy(stream)
    }

    #[per_thread(hipStreamQuery_spt)]
    fn hipStreamQuery(stream: Handle) {
        Stream::find(stream)?.query()
    }

    #[per_thread(hipStreamSynchronize_spt)]
    fn hipStreamSynchronize(stream: Handle) {
        Stream::find(stream)?.synchronize()
    }

    #[per_thread(hipStreamWaitEvent_spt)]
    fn hipStreamWaitEvent(stream: Handle, event: Handle, flags: u32) {
        let event = EVENTS.get(event)?;
        let stream = Stream::find_or(stream, Status::InvalidHandle)?;
        if flags == hipEventExternal && capture::mark(stream)?.is_some() {
            return stream.submit(Command::Wait(event)).map(drop);
        }
        require!(flags == 0, InvalidValue, "the flags must be 0 outside a capture");
        event.hold_up(stream)
    }

    #[per_thread(hipStreamGetFlags_spt)]
    fn hipStreamGetFlags(stream: Handle, flags: Out<u32>) {
        let found = Stream::find(stream)?;
        require!(
            stream != Handle::NULL || found.order() != Order::Null,
            InvalidValue,
            "ROCm gives the null stream no flags"
        );
        flags.set(found.flags)
    }

    #[per_thread(hipStreamGetPriority_spt)]
    fn hipStreamGetPriority(stream: Handle, priority: Out<i32>) {
        priority.set(Stream::find(stream)?.priority)
    }

    fn hipStreamGetId(stream: Handle, id: Out<Handle>) {
        id.set(Stream::find(stream)?.id)
    }

    fn hipStreamGetDevice(stream: Handle, ordinal: Out<i32>) {
        ordinal.set(Stream::find(stream)?.device.ordinal())
    }

    #[per_thread(hipStreamAddCallback_spt)]
    fn hipStreamAddCallback(handle: Handle, callback: Option<Callback>, data: usize, flags: u32) {
        let callback = callback.ok_or_else(|| error!(InvalidValue, "the callback is null"))?;
        require!(flags == 0, InvalidValue, "the flags must be 0");
        let stream = Stream::find(handle)?;
        capture::forbid_on(stream)?;
        let status = || device::check_health().map_or_else(|error| error.status, |()| Status::Success);
        stream.enqueue(Job::callback(move || callback(handle, status(), data)));
        Ok(())
    }

    #[per_thread(hipLaunchHostFunc_spt)]
    fn hipLaunchHostFunc(stream: Handle, function: Option<HostFunction>, data: usize) {
        Stream::find(stream)?.submit(Command::host(HostNodeParams { r#fn: function, userData: data })?).map(drop)
    }

    fn hipStreamWaitValue32(stream: Handle, address: usize, value: u32, comparison: u32, mask: u32) {
        wait_value(stream, ValueWait { address, size: 4, value: value.into(), mask: mask.into(), comparison })
    }

    fn hipStreamWaitValue64(stream: Handle, address: usize, value: u64, comparison: u32, mask: u64) {
        wait_value(stream, ValueWait { address, size: 8, value, mask, comparison })
    }

    fn hipStreamWriteValue32(stream: Handle, address: usize, value: u32, _flags: u32) {
        write_value(stream, address, 4, value.into())
    }

    fn hipStreamWriteValue64(stream: Handle, address: usize, value: u64, _flags: u32) {
        write_value(stream, address, 8, value)
    }
);

/// Gives a device's ordinal rather than a status.
#[unsafe(no_mangle)]
extern "C" fn hipGetStreamDeviceId(stream: Handle) -> i32 {
    Stream::find(stream).map_or(-1, |stream| stream.device.ordinal())
}

fn create(stream: Out<Handle>, flags: u32, priority: i32) -> Result {
    require!(flags <= hipStreamNonBlocking, InvalidValue, "bad flags {flags:#x}");
    stream.check()?.set(Stream::create(flags, priority, Vec::new()))
}

fn wait_value(stream: Handle, wait: ValueWait) -> Result {
    let stream = Stream::find(stream)?;
    // The first look finds whatever is wrong with the arguments.
    wait.is_met()?;
    stream.submit(Command::WaitValue(wait)).map(drop)
}

fn write_value(stream: Handle, address: usize, size: usize, value: u64) -> Result {
    let stream = Stream::find(stream)?;
    Fill::new(PitchedPtr::new(address, size, 1), Extent::row(size), size, value)?.submit(stream, true)
}
