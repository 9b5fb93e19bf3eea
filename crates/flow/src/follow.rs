//! The same two analyses, along the one path that a running wave takes.

use wavetank_isa::Instruction;
use wavetank_isa::hazard::Party;

use crate::graph::Node;
use crate::hazards::{pass_jump, pass_wait_states};
use crate::solve::Pending;
use crate::waits::Operations;
use crate::{MissingWait, MissingWaitStates};

/// The instructions that waves have reached so far.
#[derive(Default)]
pub struct Follower {
    nodes: Vec<Node>,
    operations: Operations,
}

/// What one wave has in flight, and its latest instructions.
#[derive(Clone, Debug, Default)]
pub struct Path {
    waits: Vec<Pending>,
    hazards: Vec<Pending>,
}

impl Path {
    /// Makes it that of a new wave.
    pub fn clear(&mut self) {
        self.waits.clear();
        self.hazards.clear();
    }
}

impl Follower {
    /// Adds an instruction, and gives its number for [`step`](Self::step). Results call it by `address`.
    pub fn add(&mut self, address: u64, instruction: Instruction, vgpr_msb: u8) -> usize {
        let node =
            Node { address, instruction, party: Party::new(&instruction, vgpr_msb), in_callee: false, opaque: false };
        self.operations.push(&node);
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    /// The wave has taken the conditional branch that it stepped over last.
    pub fn jump(&self, path: &mut Path) {
        pass_jump(&self.nodes, &mut path.hazards);
    }

    /// Steps a wave over an instruction that was added, and gives the waits and the wait states that it lacks.
    pub fn step(&self, path: &mut Path, number: usize) -> (Vec<MissingWait>, Option<MissingWaitStates>) {
        let mut missing = Vec::new();
        self.operations.analysis(&self.nodes).step(&mut path.waits, number, &mut missing);
        (missing, pass_wait_states(&self.nodes, &mut path.hazards, number, None))
    }
}
