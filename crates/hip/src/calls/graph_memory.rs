//! The nodes that allocate and free, and the count of what they have allocated.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::node::add;
use super::pool::{pinned_on, read_grant};
use crate::abi::*;
use crate::error::Result;
use crate::handle::{Handle, lock};
use crate::pointer::{In, Out};
use crate::runtime::command::Command;
use crate::runtime::device::Device;
use crate::runtime::graph::Work;
use crate::runtime::graph_memory::{self, GraphBlock, USED};

export!(
    fn hipGraphAddMemAllocNode(
        node: Out<Handle>,
        graph: Handle,
        dependencies: In<Handle>,
        count: usize,
        parameters: Out<MemAllocNodeParams>,
    ) {
        add(node, graph, dependencies.list(count)?, allocation(parameters)?)
    }

    #[alias(hipDrvGraphAddMemFreeNode)]
    fn hipGraphAddMemFreeNode(
        node: Out<Handle>,
        graph: Handle,
        dependencies: In<Handle>,
        count: usize,
        address: usize,
    ) {
        require!(
            dependencies.is_null() || count > 0,
            InvalidValue,
            "there is a list of dependencies, but its length is 0"
        );
        add_free(node, graph, dependencies.list(count)?, address)
    }

    /// Graphs hold nothing back, so what is reserved is what is used.
    fn hipDeviceGetGraphMemAttribute(ordinal: i32, attribute: u32, value: Out<usize>) {
        let gauge = lock(&USED)[Device::find(ordinal)?.index()];
        match attribute {
            hipGraphMemAttrUsedMemCurrent | hipGraphMemAttrReservedMemCurrent => value.set(gauge.current),
            hipGraphMemAttrUsedMemHigh | hipGraphMemAttrReservedMemHigh => value.set(gauge.high),
            _ => Err(error!(InvalidValue, "{attribute} is not a hipGraphMemAttributeType")),
        }
    }

    fn hipDeviceSetGraphMemAttribute(ordinal: i32, attribute: u32, value: In<usize>) {
        let device = Device::find(ordinal)?;
        let is_mark = matches!(attribute, hipGraphMemAttrUsedMemHigh | hipGraphMemAttrReservedMemHigh);
        require!(is_mark, InvalidValue, "only the high-water marks can be set");
        lock(&USED)[device.index()].reset_high(value.get()?)
    }

    fn hipDeviceGraphMemTrim(ordinal: i32) {
        Device::find(ordinal).map(drop)
    }
);

/// The work of a node that allocates. The address goes into the parameters.
pub fn allocation(parameters: Out<MemAllocNodeParams>) -> Result<Work> {
    let given = parameters.get()?;
    parameters.set(MemAllocNodeParams { dptr: 0, ..given })?;
    let device = pinned_on(given.poolProps.allocType, given.poolProps.location)?;
    require!(given.bytesize > 0, InvalidValue, "the size is 0");
    let access = given.accessDescs.list(given.accessDescCount)?;
    access.iter().try_for_each(|&grant| read_grant(grant).map(drop))?;
    let block = GraphBlock::new(given.bytesize, device, access)?;
    parameters.set(MemAllocNodeParams { dptr: block.buffer.address(), ..given })?;
    Ok(Work::Command(Command::Allocate(block)))
}

pub fn add_free(node: Out<Handle>, graph: Handle, dependencies: Vec<Handle>, address: usize) -> Result {
    let block =
        graph_memory::starting_at(address).ok_or_else(|| error!(InvalidValue, "no node allocates {address:#x}"))?;
    require!(!block.has_free_node.load(Relaxed), InvalidValue, "another node frees {address:#x}");
    add(node, graph, dependencies, Work::Command(Command::Free(Arc::clone(&block))))?;
    block.has_free_node.store(true, Relaxed);
    Ok(())
}
