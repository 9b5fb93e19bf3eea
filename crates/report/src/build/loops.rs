//! The loops of the course that the waves took.
//!
//! A branch backwards need not close a loop, since compilers move rare blocks out of line. So loops are found in the
//! graph of the jumps that were traced: a depth-first search meets a loop's header again by the edge that closes it.

use std::collections::BTreeMap;

use super::listing::{find, pc};
use crate::measure::KernelSums;
use crate::model::{Instruction, Loop, State};
use crate::words;

/// The instructions that ran, and how often a wave went from one to another within a function.
struct Graph {
    successors: Vec<Vec<(usize, u64)>>,
    predecessors: Vec<Vec<usize>>,
}

impl Graph {
    fn new(instructions: &[Instruction], sums: &KernelSums) -> Self {
        let mut successors = vec![Vec::new(); instructions.len()];
        let starts = instructions.iter().scan(0, |count, instruction| {
            *count += usize::from(instruction.starts.is_some());
            Some(*count)
        });
        let function: Vec<usize> = starts.collect();
        for (&(from, to), &count) in &sums.course.jumps {
            if let (Some(from), Some(to)) = (find(instructions, from), find(instructions, to)) {
                successors[from].push((to, count));
            }
        }
        let ran: Vec<usize> = (0..instructions.len()).filter(|&index| instructions[index].runs > 0).collect();
        let mut predecessors = vec![Vec::new(); instructions.len()];
        for (turn, &from) in ran.iter().enumerate() {
            let name = instructions[from].mnemonic();
            let stops = ["s_endpgm", "s_setpc", "s_set_pc"].iter().any(|start| name.starts_with(start));
            if successors[from].is_empty() && !stops {
                successors[from].extend(ran.get(turn + 1).map(|&to| (to, instructions[from].runs)));
            }
            successors[from].retain(|&(to, _)| function[to] == function[from]);
            successors[from].sort_unstable();
            successors[from].iter().for_each(|&(to, _)| predecessors[to].push(from));
        }
        Self { successors, predecessors }
    }
}

/// What a depth-first search finds.
struct Search {
    /// When each node was entered, and the last such time among its descendants.
    spans: Vec<Option<(usize, usize)>>,
    /// For each header, the edges back to it with their counts.
    latches: BTreeMap<usize, Vec<(usize, u64)>>,
}

impl Search {
    fn new(graph: &Graph) -> Self {
        const OPEN: usize = usize::MAX;
        let mut search = Self { spans: vec![None; graph.successors.len()], latches: BTreeMap::new() };
        let mut clock = 0;
        for root in 0..graph.successors.len() {
            let mut path = Vec::from_iter(search.spans[root].is_none().then_some((root, 0)));
            while let Some((node, taken)) = path.pop() {
                clock += usize::from(taken == 0);
                let span = search.spans[node].get_or_insert((clock, OPEN));
                let Some(&(to, count)) = graph.successors[node].get(taken) else {
                    span.1 = clock;
                    continue;
                };
                path.push((node, taken + 1));
                match search.spans[to] {
                    None => path.push((to, 0)),
                    Some((_, OPEN)) => search.latches.entry(to).or_default().push((node, count)),
                    Some(_) => {}
                }
            }
        }
        search
    }

    fn descends(&self, node: usize, from: usize) -> bool {
        self.spans[node].zip(self.spans[from]).is_some_and(|((time, _), (first, last))| (first..=last).contains(&time))
    }
}

/// Finds the loops, and tells each instruction the innermost that it is in.
pub(super) fn find_all(instructions: &mut [Instruction], sums: &KernelSums) -> Vec<Loop> {
    let graph = Graph::new(instructions, sums);
    let search = Search::new(&graph);
    // In the order of the search, a loop comes before those within it.
    let mut headers: Vec<_> = search.latches.iter().collect();
    headers.sort_by_key(|&(&header, _)| search.spans[header]);

    let mut loops: Vec<Loop> = Vec::new();
    for (&header, latches) in headers {
        let own = Some(loops.len());
        let parent = std::mem::replace(&mut instructions[header].in_loop, own);
        let (mut body, mut ahead) = (vec![header], Vec::from_iter(latches.iter().map(|&(latch, _)| latch)));
        while let Some(node) = ahead.pop() {
            if instructions[node].in_loop != own && search.descends(node, header) {
                instructions[node].in_loop = own;
                body.push(node);
                ahead.extend(&graph.predecessors[node]);
            }
        }
        let body = || body.iter().map(|&index| &instructions[index]);
        let called: i64 = body().filter_map(|call| sums.course.calls.get(&pc(call))).sum();
        let waits = body().filter(|wait| matches!(wait.state, Some(State::Wait | State::Barrier)));
        let iterations = instructions[header].runs;
        let lined = latches.iter().map(|&(latch, _)| &instructions[latch]).rev().chain(body());
        loops.push(Loop {
            header,
            parent,
            place: lined.filter_map(words::home).find(|place| place.line > 0),
            instructions: body().count(),
            entries: iterations.saturating_sub(latches.iter().map(|(_, count)| count).sum()).max(1),
            iterations,
            cycles: body().map(|instruction| instruction.cycles).sum::<i64>() + called,
            waiting: waits.map(|wait| wait.cycles).sum(),
        });
    }
    loops
}
