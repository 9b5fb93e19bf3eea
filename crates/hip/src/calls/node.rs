//! The nodes of graphs. Each kind has a call to add one, to change one, and to change one in an executable graph.

use std::sync::Arc;

use super::copy::{from_driver, from_symbol, to_symbol};
use super::graph_memory::{add_free, allocation};
use super::stream::PRIORITIES;
use crate::abi::*;
use crate::error::Result;
use crate::handle::Handle;
use crate::pointer::{In, Out};
use crate::runtime::command::Command;
use crate::runtime::event::{EVENTS, Event};
use crate::runtime::executable::{EXECUTABLES, flatten};
use crate::runtime::graph::{Work, graphs};
use crate::runtime::launch::{Attributes, KernelCall};
use crate::runtime::transfer::{Fill, Transfer};

/// Exports the three calls of a kind of node, from the parameters that they share and the command that those make.
macro_rules! nodes {
    ($($add:ident, $set:ident, $set_in_executable:ident: ($($parameter:ident: $type:ty),*) => $command:expr;)*) => {
        export!($(
            fn $add(node: Out<Handle>, graph: Handle, dependencies: In<Handle>, count: usize, $($parameter: $type),*) {
                add(node, graph, dependencies.list(count)?, Work::Command($command))
            }

            fn $set(node: Handle, $($parameter: $type),*) {
                set(node, $command)
            }

            fn $set_in_executable(executable: Handle, node: Handle, $($parameter: $type),*) {
                let attempt = || set_in_executable(executable, node, &Work::Command($command));
                attempt()
                    .map_err(|error| error.recode(Status::InvalidMemcpyDirection, Status::InvalidValue))
                    .map_err(|error| error.recode(Status::InvalidPitchValue, Status::InvalidValue))
            }
        )*);
    };
}

nodes! {
    hipGraphAddKernelNode, hipGraphKernelNodeSetParams, hipGraphExecKernelNodeSetParams:
        (parameters: In<KernelNodeParams>) => Command::Kernel(KernelCall::from_parameters(parameters.get()?)?);
    hipGraphAddMemcpyNode, hipGraphMemcpyNodeSetParams, hipGraphExecMemcpyNodeSetParams:
        (parameters: In<Memcpy3D>) => copy(parameters.get()?)?;
    hipGraphAddMemcpyNode1D, hipGraphMemcpyNodeSetParams1D, hipGraphExecMemcpyNodeSetParams1D:
        (to: usize, from: usize, size: usize, kind: u32) => range_copy(Memcpy3D::range(to, from, size, kind))?;
    hipGraphAddMemcpyNodeToSymbol, hipGraphMemcpyNodeSetParamsToSymbol, hipGraphExecMemcpyNodeSetParamsToSymbol:
        (symbol: usize, from: usize, size: usize, offset: usize, kind: u32) =>
            range_copy(to_symbol(symbol, from, size, offset, kind)?)?;
    hipGraphAddMemcpyNodeFromSymbol, hipGraphMemcpyNodeSetParamsFromSymbol, hipGraphExecMemcpyNodeSetParamsFromSymbol:
        (to: usize, symbol: usize, size: usize, offset: usize, kind: u32) =>
            range_copy(from_symbol(to, symbol, size, offset, kind)?)?;
    hipDrvGraphAddMemcpyNode, hipDrvGraphMemcpyNodeSetParams, hipDrvGraphExecMemcpyNodeSetParams:
        (parameters: In<DriverMemcpy3D>) => driver_copy(parameters.get()?)?;
    hipGraphAddMemsetNode, hipGraphMemsetNodeSetParams, hipGraphExecMemsetNodeSetParams:
        (parameters: In<MemsetParams>) => Command::Fill(Fill::from_parameters(parameters.get()?)?);
    hipGraphAddHostNode, hipGraphHostNodeSetParams, hipGraphExecHostNodeSetParams:
        (parameters: In<HostNodeParams>) => Command::host(parameters.get()?)?;
    hipGraphAddEventRecordNode, hipGraphEventRecordNodeSetEvent, hipGraphExecEventRecordNodeSetEvent:
        (handle: Handle) => Command::Record(event(handle)?);
    hipGraphAddEventWaitNode, hipGraphEventWaitNodeSetEvent, hipGraphExecEventWaitNodeSetEvent:
        (handle: Handle) => Command::Wait(event(handle)?);
}

/// Exports calls that read a node, each from the work that it expects and the result that it makes of that.
macro_rules! getters {
    ($($name:ident: $work:pat => $type:ty = $value:expr;)*) => {
        export!($(
            fn $name(node: Handle, result: Out<$type>) {
                match &graphs().node(node)?.work {
                    $work => result.set($value),
                    _ => Err(error!(InvalidValue, "node {node} is of another type")),
                }
            }
        )*);
    };
}

getters! {
    hipGraphKernelNodeGetParams: Work::Command(Command::Kernel(call)) => KernelNodeParams = call.parameters();
    hipGraphMemcpyNodeGetParams: Work::Command(Command::Copy(transfer)) => Memcpy3D = transfer.parameters;
    hipGraphMemsetNodeGetParams: Work::Command(Command::Fill(fill)) => MemsetParams = fill.parameters();
    hipGraphHostNodeGetParams: Work::Command(Command::Host(function, data)) =>
        HostNodeParams = HostNodeParams { r#fn: Some(*function), userData: *data };
    hipGraphEventRecordNodeGetEvent: Work::Command(Command::Record(event)) => Handle = event.handle;
    hipGraphEventWaitNodeGetEvent: Work::Command(Command::Wait(event)) => Handle = event.handle;
    hipDrvGraphMemcpyNodeGetParams: Work::Command(Command::Copy(transfer)) => DriverMemcpy3D =
        *transfer.driver.clone().ok_or_else(|| error!(InvalidValue, "the node was not made by a hipDrv call"))?;
    hipGraphMemAllocNodeGetParams: Work::Command(Command::Allocate(block)) => MemAllocNodeParams = block.parameters();
    hipGraphMemFreeNodeGetParams: Work::Command(Command::Free(block)) => usize = block.buffer.address();
    hipGraphChildGraphNodeGetGraph: Work::Child(child) => Handle = *child;
}

export!(
    fn hipGraphAddEmptyNode(node: Out<Handle>, graph: Handle, dependencies: In<Handle>, count: usize) {
        add(node, graph, dependencies.list(count)?, Work::Command(Command::Empty))
    }

    fn hipGraphAddChildGraphNode(
        node: Out<Handle>,
        graph: Handle,
        dependencies: In<Handle>,
        count: usize,
        child: Handle,
    ) {
        add(node, graph, dependencies.list(count)?, Work::Child(child))
    }

    fn hipGraphExecChildGraphNodeSetParams(executable: Handle, node: Handle, child: Handle) {
        set_in_executable(executable, node, &Work::Child(child))
    }

    fn hipDrvGraphAddMemsetNode(
        node: Out<Handle>,
        graph: Handle,
        dependencies: In<Handle>,
        count: usize,
        parameters: In<DriverMemsetParams>,
    ) {
        add(node, graph, dependencies.list(count)?, driver_fill(parameters.get()?)?)
    }

    fn hipDrvGraphExecMemsetNodeSetParams(executable: Handle, node: Handle, parameters: In<DriverMemsetParams>) {
        set_in_executable(executable, node, &driver_fill(parameters.get()?)?)
    }

    fn hipGraphAddNode(node: Out<Handle>, graph: Handle, dependencies: In<Handle>, count: usize, tagged: Out<u32>) {
        let dependencies = dependencies.list(count)?;
        match tagged.get()? {
            hipGraphNodeTypeMemAlloc => add(node, graph, dependencies, allocation(body(tagged))?),
            hipGraphNodeTypeMemFree => add_free(node, graph, dependencies, body(tagged).get()?),
            _ => add(node, graph, dependencies, untag(tagged)?),
        }
    }

    fn hipGraphNodeSetParams(node: Handle, tagged: Out<u32>) {
        match untag(tagged)? {
            Work::Command(command) => set(node, command),
            Work::Child(_) => Err(error!(NotSupported, "a node's child graph cannot be replaced")),
        }
    }

    fn hipGraphExecNodeSetParams(executable: Handle, node: Handle, tagged: Out<u32>) {
        set_in_executable(executable, node, &untag(tagged)?)
    }

    fn hipGraphKernelNodeGetAttribute(node: Handle, attribute: u32, value: Out<i32>) {
        let attributes = kernel(node)?.attributes;
        match attribute {
            hipLaunchAttributeAccessPolicyWindow => value.cast().set(attributes.window),
            hipLaunchAttributeCooperative => value.set(attributes.cooperative),
            hipLaunchAttributePriority => value.set(attributes.priority),
            _ => Err(error!(InvalidValue, "{attribute} is not a hipKernelNodeAttrID")),
        }
    }

    fn hipGraphKernelNodeSetAttribute(node: Handle, attribute: u32, value: In<i32>) {
        let mut attributes = kernel(node)?.attributes;
        match attribute {
            hipLaunchAttributeAccessPolicyWindow => attributes.window = checked_window(value.cast().get()?)?,
            hipLaunchAttributeCooperative => attributes.cooperative = value.get()?,
            hipLaunchAttributePriority => attributes.priority = value.get()?,
            _ => return Err(error!(InvalidValue, "{attribute} is not a hipKernelNodeAttrID")),
        }
        require!(PRIORITIES.contains(&attributes.priority), InvalidValue, "a priority is in {PRIORITIES:?}");
        set_attributes(node, attributes)
    }

    fn hipGraphKernelNodeCopyAttributes(from: Handle, to: Handle) {
        set_attributes(to, kernel(from)?.attributes)
    }
);

/// The union of a `hipGraphNodeParams`, which comes after its type and three reserved words.
fn body<T>(tagged: Out<u32>) -> Out<T> {
    tagged.at(4).cast()
}

fn untag(tagged: Out<u32>) -> Result<Work> {
    Ok(Work::Command(match tagged.get()? {
        hipGraphNodeTypeKernel => Command::Kernel(KernelCall::from_parameters(body(tagged).get()?)?),
        hipGraphNodeTypeMemcpy => copy(body::<MemcpyNodeParams>(tagged).get()?.copyParams)?,
        hipGraphNodeTypeMemset => Command::Fill(Fill::from_parameters(body(tagged).get()?)?),
        hipGraphNodeTypeHost => Command::host(body(tagged).get()?)?,
        hipGraphNodeTypeGraph => return Ok(Work::Child(body(tagged).get()?)),
        hipGraphNodeTypeEmpty => Command::Empty,
        hipGraphNodeTypeWaitEvent => Command::Wait(event(body(tagged).get()?)?),
        hipGraphNodeTypeEventRecord => Command::Record(event(body(tagged).get()?)?),
        other => return Err(error!(InvalidValue, "this call does not take nodes of type {other}")),
    }))
}

fn kernel(node: Handle) -> Result<Arc<KernelCall>> {
    match &graphs().node(node)?.work {
        Work::Command(Command::Kernel(call)) => Ok(Arc::clone(call)),
        _ => Err(error!(InvalidValue, "node {node} is not a kernel")),
    }
}

fn set_attributes(node: Handle, attributes: Attributes) -> Result {
    let call = kernel(node)?.with_attributes(attributes)?;
    graphs().node(node).map(|node| node.work = Work::Command(Command::Kernel(call)))
}

fn checked_window(window: AccessPolicyWindow) -> Result<AccessPolicyWindow> {
    require!((0.0..=1.0).contains(&window.hitRatio), InvalidValue, "the hit ratio is {}", window.hitRatio);
    require!(window.missProp != hipAccessPropertyPersisting, InvalidValue, "misses cannot persist");
    require!(window.num_bytes == 0, InvalidValue, "the window is beyond accessPolicyMaxWindowSize, which is 0");
    Ok(window)
}

fn driver_copy(parameters: DriverMemcpy3D) -> Result<Command> {
    let mut transfer = Transfer::new(from_driver(parameters)?)?;
    transfer.driver = Some(Box::new(parameters));
    Ok(Command::Copy(Arc::new(transfer)))
}

fn driver_fill(
    DriverMemsetParams { dst, pitch, value, elementSize, width, height }: DriverMemsetParams,
) -> Result<Work> {
    let fill = Fill::from_parameters(MemsetParams { dst, elementSize, height, pitch, value, width })?;
    Ok(Work::Command(Command::Fill(fill)))
}

fn copy(parameters: Memcpy3D) -> Result<Command> {
    Ok(Command::Copy(Arc::new(Transfer::new(parameters)?)))
}

fn range_copy(parameters: Memcpy3D) -> Result<Command> {
    require!(!parameters.extent.is_empty(), InvalidValue, "the size is 0");
    let command = copy(parameters)?;
    let is_pageable = matches!(&command, Command::Copy(transfer) if transfer.pageable_sides().contains(&true));
    require!(!is_pageable || parameters.kind != hipMemcpyDeviceToDevice, InvalidValue, "one side is not on the device");
    Ok(command)
}

fn event(handle: Handle) -> Result<Arc<Event>> {
    EVENTS.get(handle).map_err(|error| error.recode(Status::InvalidHandle, Status::InvalidValue))
}

pub fn add(node: Out<Handle>, graph: Handle, dependencies: Vec<Handle>, work: Work) -> Result {
    node.check()?.set(graphs().add(graph, work, dependencies)?)
}

fn set(handle: Handle, command: Command) -> Result {
    let mut graphs = graphs();
    let node = graphs.node(handle)?;
    require!(node.work.node_type() == command.node_type(), InvalidValue, "node {handle} is of another type");
    if let Work::Command(old) = &mut node.work {
        *old = command.replacing(old)?;
    }
    Ok(())
}

fn set_in_executable(executable: Handle, node: Handle, work: &Work) -> Result {
    let commands = flatten(&graphs(), work)?;
    EXECUTABLES.with(executable, |executable| {
        let step = executable.step(node)?;
        require!(step.node_type == work.node_type(), InvalidValue, "node {node} is of another type");
        let same_shape = step.commands.iter().map(Command::node_type).eq(commands.iter().map(Command::node_type));
        // ROCm has no better code for this.
        require!(same_shape, Unknown, "the new child graph has another shape");
        if let (Work::Command(Command::Copy(new)), [Command::Copy(old)]) = (work, &step.commands[..]) {
            require!(new.parameters.kind == old.parameters.kind, InvalidValue, "the kind of copy cannot change");
        }
        step.commands =
            commands.into_iter().zip(&step.commands).map(|(new, old)| new.replacing(old)).collect::<Result<_>>()?;
        Ok(())
    })
}
