//! Which devices may use which memory.
//!
//! All devices share one address space, so nothing stops a kernel from using another's memory. But on real cards that
//! faults, so a launch that is given such a pointer draws a warning.

use wavetank_api::{Allocation, Launch, MemoryKind};

use super::device::Device;
use super::pool::POOLS;
use super::{graph_memory, memory, virtual_memory};
use crate::abi::hipMemAccessFlagsProtNone;
use crate::console;

pub fn warn_of_unreachable(launch: &Launch, device: Device) {
    if Device::all().len() == 1 {
        return;
    }
    for bytes in launch.kernel().parameters() {
        if let Ok(address) = launch.arguments()[bytes.clone()].try_into().map(usize::from_le_bytes)
            && let Ok(Some(allocation)) = memory::locate("the argument", address, 0)
            && allocation.kind == MemoryKind::Device
            && let owner = memory::with_notes(&allocation, |notes| notes.device)
            && !can_reach(device, owner, address, &allocation)
        {
            let kernel = launch.kernel().name();
            console::warn(format!(
                "warning: {kernel} runs on {device}, which has no access to {allocation} of {owner}"
            ));
        }
    }
}

fn can_reach(device: Device, owner: Device, address: usize, allocation: &Allocation) -> bool {
    let mapped = virtual_memory::space().mapping(address).ok().map(|mapping| mapping.access);
    let pooled = || POOLS.with(memory::pool_of(allocation)?, |pool| Ok(pool.access)).ok();
    if let Some(access) = mapped.or_else(pooled) {
        return access[device.index()] != hipMemAccessFlagsProtNone;
    }
    let is_granted =
        |block: &graph_memory::GraphBlock| block.access.iter().any(|to| to.location.id == device.ordinal());
    device == owner
        || device.state().peers[owner.index()]
        || graph_memory::find(address).as_deref().is_some_and(is_granted)
}
