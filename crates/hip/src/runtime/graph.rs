//! Graphs as programs build and inspect them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard};

use super::command::Command;
use super::user_object::References;
use crate::abi::*;
use crate::error::Result;
use crate::handle::{Handle, lock};

#[derive(Clone)]
pub enum Work {
    Command(Command),
    /// A graph that belongs to the node.
    Child(Handle),
}

impl Work {
    /// Its `hipGraphNodeType`.
    pub fn node_type(&self) -> u32 {
        match self {
            Self::Command(command) => command.node_type(),
            Self::Child(_) => hipGraphNodeTypeGraph,
        }
    }

    pub fn is_memory(&self) -> bool {
        matches!(self, Self::Command(Command::Allocate(_) | Command::Free(_)))
    }
}

#[derive(Clone)]
pub struct Node {
    pub graph: Handle,
    pub work: Work,
    pub dependencies: Vec<Handle>,
    /// The node that this is a clone of.
    pub original: Option<Handle>,
}

#[derive(Default)]
pub struct Graph {
    /// Oldest first.
    nodes: Vec<Handle>,
    pub objects: Vec<References>,
    /// The executable that was last made of it.
    pub instance: Handle,
}

/// Every graph of the process. A node's handle alone names it, so they share one table.
pub struct Graphs {
    graphs: BTreeMap<Handle, Graph>,
    nodes: BTreeMap<Handle, Node>,
}

pub fn graphs() -> MutexGuard<'static, Graphs> {
    static GRAPHS: Mutex<Graphs> = Mutex::new(Graphs { graphs: BTreeMap::new(), nodes: BTreeMap::new() });
    lock(&GRAPHS)
}

impl Graphs {
    pub fn create(&mut self) -> Handle {
        let graph = Handle::fresh();
        self.graphs.insert(graph, Graph::default());
        graph
    }

    pub fn destroy(&mut self, graph: Handle) -> Result {
        self.members(graph)?;
        self.graphs.remove(&graph).into_iter().flat_map(|graph| graph.nodes).for_each(|node| self.discard(node));
        Ok(())
    }

    fn discard(&mut self, node: Handle) {
        if let Some(Node { work: Work::Child(child), .. }) = self.nodes.remove(&node) {
            // The program may have destroyed the child itself.
            let _ = self.destroy(child);
        }
    }

    pub fn members(&self, graph: Handle) -> Result<&[Handle]> {
        self.graph(graph).map(|graph| &graph.nodes[..])
    }

    pub fn graph(&self, graph: Handle) -> Result<&Graph> {
        self.graphs.get(&graph).ok_or_else(|| graph.is_no("graph", Status::InvalidValue))
    }

    pub fn graph_mut(&mut self, graph: Handle) -> Result<&mut Graph> {
        self.graphs.get_mut(&graph).ok_or_else(|| graph.is_no("graph", Status::InvalidValue))
    }

    pub fn has_memory_nodes(&self, graph: Handle) -> Result<bool> {
        Ok(self.nodes(graph)?.any(|(_, node)| node.work.is_memory()))
    }

    pub fn nodes(&self, graph: Handle) -> Result<impl Iterator<Item = (Handle, &Node)>> {
        Ok(self.members(graph)?.iter().filter_map(|handle| Some((*handle, self.nodes.get(handle)?))))
    }

    pub fn node(&mut self, node: Handle) -> Result<&mut Node> {
        self.nodes.get_mut(&node).ok_or_else(|| node.is_no("node", Status::InvalidValue))
    }

    /// Fails unless `nodes` are distinct nodes of `graph`.
    pub fn check_members(&mut self, graph: Handle, nodes: &[Handle]) -> Result {
        self.members(graph)?;
        let mut seen = BTreeSet::new();
        for &node in nodes {
            require!(self.node(node)?.graph == graph, InvalidValue, "node {node} belongs to another graph");
            require!(seen.insert(node), InvalidValue, "node {node} is named twice");
        }
        Ok(())
    }

    /// Adds a node. A child graph is cloned for it.
    pub fn add(&mut self, graph: Handle, work: Work, dependencies: Vec<Handle>) -> Result<Handle> {
        self.check_members(graph, &dependencies)?;
        let work = match work {
            Work::Child(child) => Work::Child(self.duplicate(child)?),
            command => command,
        };
        let handle = Handle::fresh();
        self.nodes.insert(handle, Node { graph, work, dependencies, original: None });
        self.graph_mut(graph)?.nodes.push(handle);
        Ok(handle)
    }

    pub fn remove(&mut self, node: Handle) -> Result {
        let graph = self.node(node)?.graph;
        require!(!self.node(node)?.work.is_memory(), NotSupported, "a memory node cannot be destroyed");
        self.discard(node);
        let members = &mut self.graphs.entry(graph).or_default().nodes;
        members.retain(|&member| member != node);
        for member in members {
            self.nodes.entry(*member).and_modify(|member| member.dependencies.retain(|&other| other != node));
        }
        Ok(())
    }

    pub fn duplicate(&mut self, graph: Handle) -> Result<Handle> {
        let originals: Vec<_> = self.nodes(graph)?.map(|(handle, node)| (handle, node.clone())).collect();
        let clone = self.create();
        self.graph_mut(clone)?.objects = self.graph(graph)?.objects.clone();
        let mut clones = BTreeMap::new();
        for (handle, node) in &originals {
            clones.insert(*handle, self.add(clone, node.work.clone(), Vec::new())?);
        }
        for (handle, original) in originals {
            let node = self.node(clones[&handle])?;
            node.dependencies = original.dependencies.iter().map(|dependency| clones[dependency]).collect();
            node.original = Some(handle);
        }
        Ok(clone)
    }

    /// The edges of a graph, each from a node to one that depends on it.
    pub fn edges(&self, graph: Handle) -> Result<Vec<(Handle, Handle)>> {
        let into = |(to, node): (Handle, &Node)| node.dependencies.iter().map(|&from| (from, to)).collect::<Vec<_>>();
        let mut edges: Vec<_> = self.nodes(graph)?.flat_map(into).collect();
        edges.sort();
        Ok(edges)
    }

    /// `nodes` and all that they depend on, directly or not.
    pub fn ancestry(&self, mut nodes: Vec<Handle>) -> BTreeSet<Handle> {
        let mut found = BTreeSet::new();
        while let Some(node) = nodes.pop() {
            if found.insert(node) {
                nodes.extend(self.nodes.get(&node).into_iter().flat_map(|node| &node.dependencies));
            }
        }
        found
    }

    /// The nodes of a graph, each after its dependencies and otherwise oldest first.
    pub fn sorted(&self, graph: Handle) -> Result<Vec<(Handle, &Node)>> {
        let edges = self.edges(graph)?;
        let mut unmet: BTreeMap<_, _> =
            self.nodes(graph)?.map(|(handle, node)| (handle, node.dependencies.len())).collect();
        let mut ready: BTreeSet<_> = unmet.iter().filter(|(_, count)| **count == 0).map(|(node, _)| *node).collect();
        let mut order = Vec::new();
        while let Some(node) = ready.pop_first() {
            order.push((node, &self.nodes[&node]));
            let first = edges.partition_point(|&(from, _)| from < node);
            for &(_, dependent) in edges[first..].iter().take_while(|(from, _)| *from == node) {
                if *unmet.entry(dependent).and_modify(|count| *count -= 1).or_default() == 0 {
                    ready.insert(dependent);
                }
            }
        }
        require!(order.len() == unmet.len(), InvalidValue, "the graph's dependencies form a cycle");
        Ok(order)
    }
}
