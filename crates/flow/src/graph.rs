//! The control flow graph of a kernel and of all that it calls.

use std::ops::Range;

use wavetank_isa::hazard::Party;
use wavetank_isa::wait::Counter;
use wavetank_isa::{Decoder, Instruction};

use crate::explore::{Explorer, Visit};
use crate::{Gap, GapKind};

/// A section of machine code.
#[derive(Clone, Copy, Debug)]
pub struct Code<'a> {
    /// Its processor and wave size.
    pub decoder: Decoder,
    /// The address of its first byte.
    pub address: u64,
    /// Its bytes.
    pub bytes: &'a [u8],
    /// The addresses at which functions end, in rising order. No path falls through one.
    pub function_ends: &'a [u64],
}

impl Code<'_> {
    /// The bytes from `address` on, if there are any.
    pub fn bytes_from(&self, address: u64) -> Option<&[u8]> {
        let offset = usize::try_from(address.checked_sub(self.address)?).ok()?;
        self.bytes.get(offset..).filter(|bytes| !bytes.is_empty())
    }
}

/// One instruction. A callee's instructions have a node for each chain of calls that reaches them.
pub(crate) struct Node {
    pub address: u64,
    pub instruction: Instruction,
    pub party: Party,
    pub in_callee: bool,
    /// It is a call that is not followed.
    pub opaque: bool,
}

/// Nodes that always run one after another.
pub(crate) struct Block {
    pub nodes: Range<usize>,
    pub successors: Vec<usize>,
}

/// The control flow graph of a kernel and of all that it calls.
pub struct Graph {
    pub(crate) nodes: Vec<Node>,
    pub(crate) blocks: Vec<Block>,
    pub(crate) entries: Vec<usize>,
    gaps: Vec<Gap>,
}

impl Graph {
    /// Follows every path from `entries`, at each of which nothing is in flight.
    pub fn new(code: &Code<'_>, entries: &[u64]) -> Self {
        let (Explorer { visits, mut gaps, .. }, entry_visits) = Explorer::run(code, entries);
        let mut predecessors = vec![0; visits.len()];
        entry_visits.iter().for_each(|&entry| predecessors[entry] = 2);
        for visit in &visits {
            // The target of a branch starts a block, just as a join does.
            visit.successors.iter().for_each(|&next| predecessors[next] += visit.successors.len());
        }
        let mut leaders: Vec<usize> = (0..visits.len()).filter(|&index| predecessors[index] > 1).collect();
        leaders.sort_by_key(|&leader| visits[leader].place);
        let block_of = |&visit: &usize| leaders.partition_point(|&leader| visits[leader].place < visits[visit].place);

        let mut nodes = Vec::with_capacity(visits.len());
        let blocks = leaders.iter().map(|&leader| {
            let (start, mut visit) = (nodes.len(), &visits[leader]);
            nodes.push(Node::new(visit));
            while let [next] = visit.successors[..]
                && predecessors[next] == 1
            {
                visit = &visits[next];
                nodes.push(Node::new(visit));
            }
            Block { nodes: start..nodes.len(), successors: visit.successors.iter().map(block_of).collect() }
        });
        let blocks = blocks.collect();

        let first = |kind, applies: fn(&Visit) -> bool| {
            let addresses = visits.iter().filter(|visit| applies(visit)).map(|visit| visit.place.address);
            addresses.min().map(|address| Gap { address, kind })
        };
        gaps.extend(first(GapKind::IndexedRegisters, indexes_registers));
        gaps.extend(first(GapKind::LdsTransfer, |visit| visit.instruction.is_lds_transfer()));
        if Counter::Translation.maximum(code.decoder.processor()).is_some() {
            gaps.extend(entries.first().map(|&address| Gap { address, kind: GapKind::UnmodelledRules }));
        }
        gaps.sort_by_cached_key(|gap| (gap.address, gap.kind.to_string()));
        gaps.dedup();
        Self { nodes, blocks, entries: entry_visits.iter().map(block_of).collect(), gaps }
    }

    /// Every instruction that can be reached, with its address. Those of a callee may come several times.
    pub fn instructions(&self) -> impl Iterator<Item = (u64, &Instruction)> {
        self.nodes.iter().map(|node| (node.address, &node.instruction))
    }

    /// Where the analyses give something up, by address.
    pub fn gaps(&self) -> &[Gap] {
        &self.gaps
    }
}

impl Node {
    /// Whether it is a conditional branch that must be taken for `next` to follow.
    pub fn jumps_to(&self, next: &Self) -> bool {
        self.instruction.mnemonic().starts_with("s_cbranch")
            && next.address != self.address.wrapping_add(self.instruction.size() as u64)
    }

    fn new(visit: &Visit) -> Self {
        let Visit { place, instruction, opaque, .. } = *visit;
        let party = Party::new(&instruction, visit.known.vgpr_msb);
        Self { address: place.address, instruction, party, in_callee: place.frame != 0, opaque }
    }
}

fn indexes_registers(visit: &Visit) -> bool {
    let name = visit.instruction.mnemonic();
    visit.known.vgpr_msb_varies && !name.starts_with("s_")
        || ["v_movrel", "s_movrel", "v_swaprel", "s_set_gpr_idx_on"].iter().any(|start| name.starts_with(start))
}
