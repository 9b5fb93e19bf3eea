//! Instantiated graphs. One runs as a sequence of commands in the stream that it is launched in.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::command::Command;
use super::graph::{Graphs, Work};
use super::scheduler::Job;
use super::stream::{self, Stream};
use super::user_object::References;
use crate::abi::*;
use crate::error::Result;
use crate::handle::{Handle, Table};

pub static EXECUTABLES: Table<Executable> = Table::new("executable graph", Status::InvalidValue);

pub struct Executable {
    steps: Vec<Step>,
    pub flags: u64,
    objects: Arc<[References]>,
}

/// What a node of the graph became.
pub struct Step {
    node: Handle,
    pub node_type: u32,
    /// The indices of the steps that it depends on.
    dependencies: Vec<usize>,
    /// Its command, or all those of a child graph.
    pub commands: Vec<Command>,
    pub enabled: bool,
}

/// The commands of a node's work, in an order that they can run in.
pub fn flatten(graphs: &Graphs, work: &Work) -> Result<Vec<Command>> {
    match work {
        Work::Command(command) => Ok(vec![command.clone()]),
        Work::Child(child) => {
            Ok(Executable::new(graphs, *child, 0)?.steps.into_iter().flat_map(|step| step.commands).collect())
        }
    }
}

/// References to the user objects of a graph and of its children.
fn objects(graphs: &Graphs, graph: Handle) -> Result<Vec<References>> {
    let mut all = graphs.graph(graph)?.objects.clone();
    for (_, node) in graphs.nodes(graph)? {
        if let Work::Child(child) = node.work {
            all.extend(objects(graphs, child)?);
        }
    }
    Ok(all)
}

impl Executable {
    pub fn new(graphs: &Graphs, graph: Handle, flags: u64) -> Result<Self> {
        let sorted = graphs.sorted(graph)?;
        let indices: BTreeMap<_, _> = sorted.iter().enumerate().map(|(index, (handle, _))| (*handle, index)).collect();
        let steps = sorted.into_iter().map(|(handle, node)| {
            let dependencies = node.dependencies.iter().filter_map(|other| indices.get(other).copied()).collect();
            Ok(Step {
                node: handle,
                node_type: node.work.node_type(),
                dependencies,
                commands: flatten(graphs, &node.work)?,
                enabled: true,
            })
        });
        Ok(Self { steps: steps.collect::<Result<_>>()?, flags, objects: objects(graphs, graph)?.into() })
    }

    pub fn step(&mut self, node: Handle) -> Result<&mut Step> {
        let step = self.steps.iter_mut().find(|step| step.node == node);
        step.ok_or_else(|| error!(InvalidValue, "node {node} was not in the graph when it was instantiated"))
    }

    /// Takes the parameters of a graph of the same shape. Otherwise gives a `hipGraphExecUpdateResult`, and the node
    /// that differs.
    pub fn update(&mut self, other: Self) -> std::result::Result<(), (u32, Handle)> {
        if self.steps.len() != other.steps.len() {
            return Err((hipGraphExecUpdateErrorTopologyChanged, Handle::NULL));
        }
        for (old, new) in self.steps.iter().zip(&other.steps) {
            if old.node_type != new.node_type {
                return Err((hipGraphExecUpdateErrorNodeTypeChanged, new.node));
            } else if old.dependencies.len() != new.dependencies.len() {
                return Err((hipGraphExecUpdateErrorTopologyChanged, new.node));
            } else if let ([Command::Copy(before)], [Command::Copy(after)]) = (&old.commands[..], &new.commands[..])
                && before.parameters.kind != after.parameters.kind
            {
                return Err((hipGraphExecUpdateErrorParametersChanged, new.node));
            } else if let ([Command::Kernel(before)], [Command::Kernel(after)]) = (&old.commands[..], &new.commands[..])
                && before.device != after.device
            {
                return Err((hipGraphExecUpdateErrorUnsupportedFunctionChange, new.node));
            }
        }
        self.steps.iter_mut().zip(other.steps).for_each(|(old, new)| old.commands = new.commands);
        self.objects = other.objects;
        Ok(())
    }
}

pub fn launch(executable: Handle, stream: Stream) -> Result {
    let (steps, flags, objects) = EXECUTABLES.with(executable, |Executable { steps, flags, objects }| {
        let commands = |step: &Step| if step.enabled { step.commands.clone() } else { Vec::new() };
        Ok((
            Vec::from_iter(steps.iter().map(|step| (step.dependencies.clone(), commands(step)))),
            *flags,
            Arc::clone(objects),
        ))
    })?;
    for command in steps.iter().flat_map(|(_, commands)| commands) {
        if let Command::Allocate(block) = command
            && block.is_allocated()
        {
            let frees = flags & u64::from(hipGraphInstantiateFlagAutoFreeOnLaunch) != 0;
            require!(frees, InvalidValue, "{} from the graph's last launch is not freed", block.buffer.allocation());
            stream.submit(Command::Free(Arc::clone(block)))?;
        }
    }
    let mut awaited = None;
    super::checking::submit_graph(stream, steps, |command| {
        // As outside a graph, the host waits for a copy into pageable memory. Programs rely on that.
        let waits = matches!(&command, Command::Copy(transfer) if transfer.pageable_sides()[0]);
        awaited = stream.submit(command)?.filter(|_| waits).or(awaited);
        Ok(())
    })?;
    if !objects.is_empty() {
        stream.enqueue(Job::callback(move || drop(objects)));
    }
    awaited.map_or(Ok(()), stream::finish)
}
