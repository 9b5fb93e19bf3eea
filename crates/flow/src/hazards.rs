//! Pairs of instructions that are closer than the hardware allows.

use std::cmp::Reverse;

use wavetank_isa::hazard::{Filler, Hazard};

use crate::Graph;
use crate::graph::Node;
use crate::solve::Pending;

/// On some path, too few wait states lie between two instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MissingWaitStates {
    /// The address of the earlier instruction.
    pub first: u64,
    /// The address of the later one.
    pub then: u64,
    /// The rule, and the wait states that it asks for.
    pub hazard: Hazard,
    /// The wait states on the shortest path.
    pub found: u8,
    /// They are enough if each MFMA between the two waits for the passes of the MFMA before it. The manuals do not
    /// promise that, and compilers do not count on it, but hand-written kernels do.
    pub covered_by_stalls: bool,
}

impl MissingWaitStates {
    /// How many wait states to add.
    pub fn lacking(&self) -> u8 {
        self.hazard.wait_states.saturating_sub(self.found)
    }

    /// The lines of assembly that mend it, before the later instruction.
    pub fn mend(&self) -> Vec<String> {
        match self.hazard.rule.filler {
            Filler::Valu => vec!["v_nop".to_owned(); self.lacking().into()],
            // One `s_nop` gives at most 16.
            Filler::Any => {
                (1..=self.lacking()).rev().step_by(16).map(|left| format!("s_nop {}", left.min(16) - 1)).collect()
            }
        }
    }
}

impl Graph {
    /// The hazards, by the address of the later instruction.
    pub fn hazards(&self) -> Vec<MissingWaitStates> {
        let mut found = self.find_hazards(None);
        if !found.is_empty() {
            let certain = self.find_hazards(Some(&self.matrix_stalls()));
            found.retain(|missing| certain.binary_search_by_key(&missing.then, |certain| certain.then).is_err());
            found.iter_mut().for_each(|missing| missing.covered_by_stalls = true);
            found.extend(certain);
            found.sort_by_key(|missing| (missing.then, missing.first));
        }
        found
    }

    /// For each node, the wait states for which it stalls behind an earlier MFMA of its block.
    fn matrix_stalls(&self) -> Vec<u8> {
        let mut stalls = vec![0; self.nodes.len()];
        for block in &self.blocks {
            let mut busy: u8 = 0;
            for index in block.nodes.clone() {
                let party = &self.nodes[index].party;
                match party.passes() {
                    Some(passes) => (stalls[index], busy) = (busy, passes - 1),
                    None => busy = busy.saturating_sub(party.gives(Filler::Any)),
                }
            }
        }
        stalls
    }

    fn find_hazards(&self, stalls: Option<&[u8]>) -> Vec<MissingWaitStates> {
        let states = self.solve(
            |state, node| _ = pass_wait_states(&self.nodes, state, node, stalls),
            |state| pass_jump(&self.nodes, state),
        );
        let mut found = Vec::new();
        for (block, mut state) in self.blocks.iter().zip(states) {
            found
                .extend(block.nodes.clone().filter_map(|node| pass_wait_states(&self.nodes, &mut state, node, stalls)));
        }
        found.sort_by_key(|missing| (missing.then, missing.first, Reverse(missing.lacking())));
        found.dedup_by_key(|missing| (missing.then, missing.first));
        found
    }
}

/// A taken branch lasts five issue slots in real traces, while an MFMA goes on. Compilers' output can rely on that.
pub(crate) fn pass_jump(nodes: &[Node], state: &mut [Pending]) {
    const MORE_STATES: u8 = 3;
    for pending in state.iter_mut().filter(|pending| nodes[pending.node].party.passes().is_some()) {
        pending.age += MORE_STATES * u8::from(Filler::ALL[pending.effect] == Filler::Any);
    }
}

/// Steps over a node, and gives its worst hazard. An effect is a kind of filler, and an age counts wait states.
pub(crate) fn pass_wait_states(
    nodes: &[Node],
    state: &mut Vec<Pending>,
    index: usize,
    stalls: Option<&[u8]>,
) -> Option<MissingWaitStates> {
    let node = &nodes[index];
    let hazards = state.iter().flat_map(|pending| {
        let (first, filler) = (&nodes[pending.node], Filler::ALL[pending.effect]);
        let hazards = first.party.hazards(&node.party);
        hazards.filter(move |hazard| hazard.rule.filler == filler && hazard.wait_states > pending.age).map(|hazard| {
            MissingWaitStates {
                first: first.address,
                then: node.address,
                hazard,
                found: pending.age,
                covered_by_stalls: false,
            }
        })
    });
    let worst = hazards.max_by_key(MissingWaitStates::lacking);
    let mended = worst.map_or(0, |worst| worst.lacking());
    state.retain_mut(|pending| {
        let filler = Filler::ALL[pending.effect];
        pending.age += mended.max(stalls.map_or(0, |stalls| stalls[index])) + node.party.gives(filler);
        !node.opaque && pending.age < nodes[pending.node].party.reach(filler)
    });
    let effects = (0..Filler::ALL.len()).filter(|&effect| node.party.reach(Filler::ALL[effect]) > 0);
    state.extend(effects.map(|effect| Pending { node: index, effect, age: 0 }));
    worst
}
