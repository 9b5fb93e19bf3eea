//! Graphs and their edges.

use crate::error::Result;
use crate::handle::Handle;
use crate::pointer::{In, Out};
use crate::runtime::graph::{Graphs, graphs};

export!(
    fn hipGraphCreate(graph: Out<Handle>, flags: u32) {
        require!(flags == 0, InvalidValue, "the flags must be 0");
        graph.check()?.set(graphs().create())
    }

    fn hipGraphDestroy(graph: Handle) {
        graphs().destroy(graph)
    }

    fn hipGraphClone(clone: Out<Handle>, graph: Handle) {
        require!(!graphs().has_memory_nodes(graph)?, NotSupported, "a graph with memory nodes cannot be cloned");
        clone.check()?.set(graphs().duplicate(graph)?)
    }

    fn hipGraphNodeFindInClone(found: Out<Handle>, original: Handle, clone: Handle) {
        let mut graphs = graphs();
        graphs.node(original)?;
        let node = graphs.nodes(clone)?.find(|(_, node)| node.original == Some(original));
        found.set(node.ok_or_else(|| error!(InvalidValue, "the graph has no clone of node {original}"))?.0)
    }

    fn hipGraphDestroyNode(node: Handle) {
        graphs().remove(node)
    }

    fn hipGraphNodeGetType(node: Handle, node_type: Out<u32>) {
        node_type.set(graphs().node(node)?.work.node_type())
    }

    fn hipGraphAddDependencies(graph: Handle, from: In<Handle>, to: In<Handle>, count: usize) {
        for_each_edge(graph, from, to, count, |from, dependencies| {
            require!(!dependencies.contains(&from), InvalidValue, "the edge from node {from} exists already");
            dependencies.push(from);
            Ok(())
        })
    }

    fn hipGraphRemoveDependencies(graph: Handle, from: In<Handle>, to: In<Handle>, count: usize) {
        for_each_edge(graph, from, to, count, |from, dependencies| {
            require!(dependencies.contains(&from), InvalidValue, "there is no such edge from node {from}");
            dependencies.retain(|&node| node != from);
            Ok(())
        })
    }

    fn hipGraphGetNodes(graph: Handle, nodes: Out<Handle>, count: Out<usize>) {
        count.set(give(graphs().members(graph)?, nodes, count)?)
    }

    fn hipGraphGetRootNodes(graph: Handle, nodes: Out<Handle>, count: Out<usize>) {
        let graphs = graphs();
        let roots = graphs.nodes(graph)?.filter(|(_, node)| node.dependencies.is_empty()).map(|(handle, _)| handle);
        count.set(give(&roots.collect::<Vec<_>>(), nodes, count)?)
    }

    fn hipGraphGetEdges(graph: Handle, from: Out<Handle>, to: Out<Handle>, count: Out<usize>) {
        require!(from.is_null() == to.is_null(), InvalidValue, "only one of the two lists is null");
        let (tails, heads): (Vec<_>, Vec<_>) = graphs().edges(graph)?.into_iter().unzip();
        give(&tails, from, count)?;
        count.set(give(&heads, to, count)?)
    }

    fn hipGraphNodeGetDependencies(node: Handle, nodes: Out<Handle>, count: Out<usize>) {
        count.set(give(&graphs().node(node)?.dependencies, nodes, count)?)
    }

    fn hipGraphNodeGetDependentNodes(node: Handle, nodes: Out<Handle>, count: Out<usize>) {
        count.set(give(&dependents(&mut graphs(), node)?, nodes, count)?)
    }
);

fn dependents(graphs: &mut Graphs, node: Handle) -> Result<Vec<Handle>> {
    let graph = graphs.node(node)?.graph;
    Ok(graphs.edges(graph)?.into_iter().filter(|&(from, _)| from == node).map(|(_, to)| to).collect())
}

/// Lets `change` edit, for each edge, the dependencies of the node that it leads to.
fn for_each_edge(
    graph: Handle,
    from: In<Handle>,
    to: In<Handle>,
    count: usize,
    change: impl Fn(Handle, &mut Vec<Handle>) -> Result,
) -> Result {
    let mut graphs = graphs();
    graphs.members(graph)?;
    (0..count).try_for_each(|index| {
        let (from, to) = (from.at(index).get()?, to.at(index).get()?);
        graphs.check_members(graph, &[from, to])?;
        change(from, &mut graphs.node(to)?.dependencies)
    })
}

/// Fills a list of `capacity` handles, padding it with nulls, and gives how many are real. With no list, gives how
/// many there are.
fn give(handles: &[Handle], list: Out<Handle>, capacity: Out<usize>) -> Result<usize> {
    if list.is_null() {
        return Ok(handles.len());
    }
    let capacity = capacity.get()?;
    (0..capacity).for_each(|index| list.at(index).offer(handles.get(index).copied().unwrap_or_default()));
    Ok(capacity.min(handles.len()))
}
