//! The dataflow that both analyses share: which earlier instructions still matter, and how recent they can be.

use std::collections::BTreeSet;

use crate::Graph;

/// An earlier instruction that still matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Pending {
    pub node: usize,
    /// Which of the instruction's effects this is; each analysis numbers them in its own way.
    pub effect: usize,
    /// What has passed since, on the path where that is least.
    pub age: u8,
}

impl Graph {
    /// What is pending at the start of each block, given what one node does to it, and what a jump does.
    ///
    /// States only gain members and lose age, so this ends even though a step that mends a mistake is not monotonic.
    pub(crate) fn solve(
        &self,
        mut step: impl FnMut(&mut Vec<Pending>, usize),
        jump: impl Fn(&mut Vec<Pending>),
    ) -> Vec<Vec<Pending>> {
        let mut states = vec![Vec::new(); self.blocks.len()];
        let mut seen = vec![false; self.blocks.len()];
        let mut work: BTreeSet<usize> = self.entries.iter().copied().collect();
        // Sweeps in address order settle sooner than going back at each loop's end does.
        let mut last = 0;
        while let Some(index) = work.range(last..).next().or(work.first()).copied() {
            work.remove(&index);
            (seen[index], last) = (true, index + 1);
            let mut state = states[index].clone();
            self.blocks[index].nodes.clone().for_each(|node| step(&mut state, node));
            for &successor in &self.blocks[index].successors {
                let mut joined = state.clone();
                if self.nodes[self.blocks[index].nodes.end - 1]
                    .jumps_to(&self.nodes[self.blocks[successor].nodes.start])
                {
                    jump(&mut joined);
                }
                joined.extend(&states[successor]);
                joined.sort();
                joined.dedup_by_key(|pending| (pending.node, pending.effect));
                if joined != states[successor] || !seen[successor] {
                    states[successor] = joined;
                    work.insert(successor);
                }
            }
        }
        states
    }
}
