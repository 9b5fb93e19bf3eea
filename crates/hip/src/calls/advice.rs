//! Hints about managed memory.

use wavetank_api::settings::MAX_DEVICES;
use wavetank_api::{Allocation, MemoryKind};

use crate::abi::*;
use crate::error::Result;
use crate::handle::Handle;
use crate::pointer::{In, Out};
use crate::runtime::advice::Advice;
use crate::runtime::command::Command;
use crate::runtime::device::Device;
use crate::runtime::memory;
use crate::runtime::scheduler::Order;
use crate::runtime::stream::Stream;

const HOST: i32 = hipCpuDeviceId as i32;
const NOWHERE: i32 = hipInvalidDeviceId as i32;

export!(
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
        let (stream, allocation) = (Stream::find(stream)?, memory::expect("the pointer", address, 0)?);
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

/// The place in [`Advice::accessed_by`] of the device or the host that `ordinal` names.
fn place(ordinal: i32) -> Result<usize> {
    if ordinal == HOST { Ok(MAX_DEVICES) } else { Device::find(ordinal).map(Device::index) }
}

fn ordinal_of(location: MemLocation) -> Result<i32> {
    if location.r#type >= hipMemLocationTypeHost { Ok(HOST) } else { Device::at(location).map(Device::ordinal) }
}

fn holder(address: usize, size: usize) -> Result<Allocation> {
    require!(size > 0, InvalidValue, "the size is 0");
    memory::expect("the range", address, size)
}

fn prefetch(address: usize, size: usize, ordinal: i32, stream: Handle) -> Result {
    let allocation = holder(address, size)?;
    place(ordinal)?;
    Stream::find(stream)?.submit(Command::Empty)?;
    memory::with_advice(&allocation, |all| all.change(address, size, |advice| advice.last_prefetch = Some(ordinal)));
    Ok(())
}

fn take_hint(address: usize, size: usize, hint: u32, ordinal: i32) -> Result {
    let allocation = holder(address, size)?;
    require!(allocation.kind != MemoryKind::Device, InvalidValue, "{allocation} is not managed memory");
    let change =
        |change: &dyn Fn(&mut Advice)| memory::with_advice(&allocation, |all| all.change(address, size, change));
    match hint {
        hipMemAdviseSetReadMostly | hipMemAdviseUnsetReadMostly => {
            change(&|advice| advice.read_mostly = hint == hipMemAdviseSetReadMostly);
        }
        hipMemAdviseSetCoarseGrain | hipMemAdviseUnsetCoarseGrain => {
            change(&|advice| advice.coarse_grain = hint == hipMemAdviseSetCoarseGrain);
        }
        hipMemAdviseSetAccessedBy | hipMemAdviseUnsetAccessedBy => {
            let place = place(ordinal)?;
            change(&|advice| advice.accessed_by[place] = hint == hipMemAdviseSetAccessedBy);
        }
        hipMemAdviseSetPreferredLocation => {
            place(ordinal)?;
            change(&|advice| advice.preferred_location = Some(ordinal));
        }
        hipMemAdviseUnsetPreferredLocation => change(&|advice| advice.preferred_location = None),
        _ => return Err(error!(InvalidValue, "{hint} is not a hipMemoryAdvise")),
    }
    Ok(())
}

fn get_range_attribute(value: Out<i32>, capacity: usize, attribute: u32, address: usize, size: usize) -> Result {
    let is_list = attribute == hipMemRangeAttributeAccessedBy && capacity > 0 && capacity.is_multiple_of(4);
    require!(capacity == 4 || is_list, InvalidValue, "the result cannot have {capacity} bytes");
    let allocation = holder(address, size)?;
    if matches!(allocation.kind, MemoryKind::Device | MemoryKind::Host) {
        require!(attribute == hipMemRangeAttributeCoherencyMode, InvalidValue, "{allocation} is not managed memory");
        let flags = memory::with_notes(&allocation, |notes| notes.flags);
        let is_coarse = match allocation.kind {
            MemoryKind::Device => !matches!(flags, hipDeviceMallocFinegrained | hipDeviceMallocUncached),
            _ => flags & hipHostMallocNonCoherent != 0,
        };
        return value.set(is_coarse.into());
    }
    let common = |question: &dyn Fn(&Advice) -> Option<i32>| {
        memory::with_advice(&allocation, |all| all.common(address, size, question))
    };
    let uses = |&ordinal: &i32| {
        place(ordinal).is_ok_and(|place| common(&|advice| Some(advice.accessed_by[place].into())) == Some(Some(1)))
    };
    let mut users = Device::all().map(Device::ordinal).chain([HOST]).filter(uses);
    let (answer, if_mixed) = match attribute {
        hipMemRangeAttributeReadMostly => (common(&|advice| Some(advice.read_mostly.into())), 0),
        hipMemRangeAttributePreferredLocation => (common(&|advice| advice.preferred_location), NOWHERE),
        hipMemRangeAttributeLastPrefetchLocation => (common(&|advice| advice.last_prefetch), NOWHERE),
        hipMemRangeAttributeCoherencyMode => {
            (common(&|advice| Some(advice.coarse_grain.into())), hipMemRangeCoherencyModeIndeterminate as i32)
        }
        hipMemRangeAttributeAccessedBy => {
            return (0..capacity / 4).try_for_each(|index| value.at(index).set(users.next().unwrap_or(NOWHERE)));
        }
        _ => return Err(error!(InvalidValue, "{attribute} is not a hipMemRangeAttribute")),
    };
    value.set(answer.flatten().unwrap_or(if_mixed))
}
