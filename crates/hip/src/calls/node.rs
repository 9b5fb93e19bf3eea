//! The nodes of graphs. Each kind has a call to add one, to change one, and to change one in an executable graph.

use std::sync::Arc;

use super::copy::{from_symbol, to_symbol};
use crate::abi::*;
use crate::error::Result;
use crate::handle::Handle;
use crate::pointer::{In, Out};
use crate::runtime::command::Command;
use crate::runtime::event::{EVENTS, Event};
use crate::runtime::executable::{EXECUTABLES, flatten};
use crate::runtime::graph::{Work, graphs};
use crate::runtime::launch::KernelCall;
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
                set_in_executable(executable, node, &Work::Command($command))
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
        (to: usize, from: usize, size: usize, kind: u32) => copy(Memcpy3D::range(to, from, size, kind))?;
    hipGraphAddMemcpyNodeToSymbol, hipGraphMemcpyNodeSetParamsToSymbol, hipGraphExecMemcpyNodeSetParamsToSymbol:
        (symbol: usize, from: usize, size: usize, offset: usize, kind: u32) =>
            copy(to_symbol(symbol, from, size, offset, kind)?)?;
    hipGraphAddMemcpyNodeFromSymbol, hipGraphMemcpyNodeSetParamsFromSymbol, hipGraphExecMemcpyNodeSetParamsFromSymbol:
        (to: usize, symbol: usize, size: usize, offset: usize, kind: u32) =>
            copy(from_symbol(to, symbol, size, offset, kind)?)?;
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
);

fn copy(parameters: Memcpy3D) -> Result<Command> {
    Ok(Command::Copy(Arc::new(Transfer::new(parameters)?)))
}

fn event(handle: Handle) -> Result<Arc<Event>> {
    EVENTS.get(handle).map_err(|error| error.recode(Status::InvalidHandle, Status::InvalidValue))
}

fn add(node: Out<Handle>, graph: Handle, dependencies: Vec<Handle>, work: Work) -> Result {
    node.check()?.set(graphs().add(graph, work, dependencies)?)
}

fn set(handle: Handle, command: Command) -> Result {
    let mut graphs = graphs();
    let node = graphs.node(handle)?;
    require!(node.work.node_type() == command.node_type(), InvalidValue, "node {handle} is of another type");
    node.work = Work::Command(command);
    Ok(())
}

fn set_in_executable(executable: Handle, node: Handle, work: &Work) -> Result {
    let commands = flatten(&graphs(), work)?;
    EXECUTABLES.with(executable, |executable| {
        let step = executable.step(node)?;
        require!(step.node_type == work.node_type(), InvalidValue, "node {node} is of another type");
        let same_shape = step.commands.iter().map(Command::node_type).eq(commands.iter().map(Command::node_type));
        require!(same_shape, InvalidValue, "the new child graph has another shape");
        step.commands = commands;
        Ok(())
    })
}
