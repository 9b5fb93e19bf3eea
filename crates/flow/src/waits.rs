//! Memory operations in flight: the waits that are missing, and those that are stronger than needed.
//!
//! An effect is an operation's share of one counter. Its age is the number of younger operations of its own stream, so a
//! wait for N proves it done if its age is N or more. Operations outside any stream stay at age 0.

use rustc_hash::FxHashMap;
use wavetank_isa::wait::{Count, Counter, Stream, Wait};
use wavetank_isa::{Access, Field, Format, Generation, Registers, Role};

use crate::Graph;
use crate::graph::Node;
use crate::solve::Pending;

/// What an instruction does too early.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clash {
    /// It reads registers that the operation has yet to write.
    Read(Registers),
    /// It writes registers that the operation has yet to write or, for an export, to read.
    Write(Registers),
    /// It signals a barrier before the operation has written LDS. That is wrong only if another wave then reads there.
    Barrier,
}

/// On some path, an instruction runs while an operation that it depends on is in flight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MissingWait {
    /// The address of the operation.
    pub issued_at: u64,
    /// The address of the instruction that comes too early.
    pub used_at: u64,
    /// What it does.
    pub clash: Clash,
    /// The weakest wait before it that would make it safe.
    pub needed: Wait,
}

/// A wait that stalls for loads which a later wait covers before they are used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StrongWait {
    /// Its address.
    pub address: u64,
    /// The counter.
    pub counter: Counter,
    /// The threshold that it has.
    pub threshold: u8,
    /// The largest that would do; `None` if it need not wait for this counter.
    pub enough: Option<u8>,
}

/// What the analysis of waits finds, by address.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Waits {
    /// The waits that are missing, one for each pair of instructions.
    pub missing: Vec<MissingWait>,
    /// The waits that are stronger than needed. All can be weakened together. Empty if a register lacks a wait.
    pub strong: Vec<StrongWait>,
}

/// What a node means to the counters.
struct Operation {
    counts: Vec<Count>,
    wait: Option<Wait>,
    /// The registers that it writes on completion.
    results: Vec<Access>,
    stores_to_lds: bool,
    signals_barrier: bool,
    /// It is a load that only its result can be waited for: it is no atomic, and asks for no coherence.
    is_plain_load: bool,
}

impl Operation {
    fn new(Node { instruction, party, .. }: &Node) -> Self {
        let name = instruction.mnemonic();
        let counts: Vec<_> = instruction.counts().filter(|count| count.counter != Counter::Translation).collect();
        let results = party.accesses().iter().filter(|access| access.writes && !counts.is_empty());
        let results: Vec<_> = results.copied().collect();
        let has_data = !counts.is_empty() && instruction.operand(Role::Data0).is_some();
        let writes_memory = has_data && !name.contains("permute");
        let coherent = || [Field::Glc, Field::Scc, Field::Dlc, Field::Scope].iter().any(|&bit| instruction.flag(bit));
        Self {
            wait: if name.starts_with("s_wait") || instruction.format() == Format::Vinterp {
                instruction.wait()
            } else {
                None
            },
            stores_to_lds: writes_memory && instruction.format() == Format::Ds && !instruction.flag(Field::Gds),
            signals_barrier: name == "s_barrier" || name.starts_with("s_barrier_signal"),
            is_plain_load: !results.is_empty() && !writes_memory && !name.contains("time") && !coherent(),
            counts,
            results,
        }
    }

    /// Whether it only counts, as a store to memory does: no later instruction can clash with it.
    fn is_inert(&self) -> bool {
        self.results.is_empty()
            && !self.stores_to_lds
            && self.counts.iter().all(|count| count.counter != Counter::Export)
    }
}

/// What each of a list of nodes means to the counters.
#[derive(Default)]
pub(crate) struct Operations {
    operations: Vec<Operation>,
    /// The node that stands for each in a state. Inert operations that count alike share one, which keeps states small.
    stand_ins: Vec<usize>,
    firsts: FxHashMap<Vec<Count>, usize>,
}

impl Operations {
    pub fn push(&mut self, node: &Node) {
        let (operation, index) = (Operation::new(node), self.operations.len());
        let is_shared = operation.is_inert() && !operation.counts.is_empty();
        self.stand_ins.push(if is_shared {
            *self.firsts.entry(operation.counts.clone()).or_insert(index)
        } else {
            index
        });
        self.operations.push(operation);
    }

    pub fn analysis<'a>(&'a self, nodes: &'a [Node]) -> Analysis<'a> {
        Analysis { nodes, operations: &self.operations, stand_ins: &self.stand_ins }
    }
}

pub(crate) struct Analysis<'a> {
    nodes: &'a [Node],
    operations: &'a [Operation],
    stand_ins: &'a [usize],
}

impl Graph {
    /// The waits that are missing, and those that are stronger than needed.
    pub fn waits(&self) -> Waits {
        let mut operations = Operations::default();
        self.nodes.iter().for_each(|node| operations.push(node));
        let analysis = operations.analysis(&self.nodes);
        let states = self.solve(|state, node| analysis.step(state, node, &mut Vec::new()), |_| {});
        let mut waits = Waits::default();
        for (block, mut state) in self.blocks.iter().zip(states.iter().cloned()) {
            block.nodes.clone().for_each(|node| analysis.step(&mut state, node, &mut waits.missing));
        }
        waits.missing.sort_by_key(|missing| (missing.used_at, missing.issued_at, missing.needed.thresholds().min()));
        waits.missing.dedup_by_key(|missing| (missing.used_at, missing.issued_at));
        if waits.missing.iter().all(|missing| missing.clash == Clash::Barrier) {
            for (block, mut state) in self.blocks.iter().zip(states) {
                for node in block.nodes.clone() {
                    analysis.step_weakly(&mut state, node, block.nodes.end, &mut waits.strong);
                }
            }
            waits.strong.sort_by_key(|strong| (strong.address, strong.counter));
        }
        waits
    }
}

impl Analysis<'_> {
    /// How many instructions ahead to look for the wait that makes an earlier one needless.
    const LOOK_AHEAD: usize = 256;

    fn count(&self, pending: &Pending) -> Count {
        self.operations[pending.node].counts[pending.effect]
    }

    fn proves(&self, wait: &Wait, pending: &Pending) -> bool {
        wait.threshold(self.count(pending).counter).is_some_and(|threshold| pending.age >= threshold)
    }

    pub fn step(&self, state: &mut Vec<Pending>, node: usize, missing: &mut Vec<MissingWait>) {
        if let Some(wait) = &self.operations[node].wait {
            state.retain(|pending| !self.proves(wait, pending));
        }
        // The youngest first: the wait for it covers the older ones of its stream.
        while let Some((youngest, clash)) = (state.iter().rev())
            .filter_map(|pending| Some((*pending, self.clash(pending, node)?)))
            .min_by_key(|(pending, _)| pending.age)
        {
            let shares = state.iter().filter(|share| share.node == youngest.node && self.clash(share, node).is_some());
            let needed = shares.fold(Wait::default(), |wait, share| wait.until(self.count(share).counter, share.age));
            let (issued_at, used_at) = (self.nodes[youngest.node].address, self.nodes[node].address);
            missing.push(MissingWait { issued_at, used_at, clash, needed });
            // A barrier may be right as it is, so it must not hide a later mistake.
            if clash == Clash::Barrier {
                break;
            }
            state.retain(|pending| !self.proves(&needed, pending));
        }
        self.issue(state, node);
    }

    fn issue(&self, state: &mut Vec<Pending>, node: usize) {
        if self.nodes[node].opaque {
            state.clear();
        }
        let (counts, node) = (&self.operations[node].counts, self.stand_ins[node]);
        if !counts.is_empty() {
            state.retain_mut(|pending| pending.node != node && self.outlasts(pending, node));
            state.extend((0..counts.len()).map(|effect| Pending { node, effect, age: 0 }));
        }
    }

    /// Ages an operation by the issue of `node`, and tells whether it can still be in flight: a full counter stalls.
    fn outlasts(&self, pending: &mut Pending, node: usize) -> bool {
        let Count { counter, stream, .. } = self.count(pending);
        let follows = |count: &Count| (count.counter, count.stream) == (counter, stream);
        if stream.is_none() || !self.operations[node].counts.iter().any(follows) {
            return true;
        }
        pending.age += 1;
        Some(pending.age) < counter.maximum(self.nodes[node].instruction.processor())
    }

    fn clash(&self, pending: &Pending, node: usize) -> Option<Clash> {
        let (earlier, later) = (&self.operations[pending.node], &self.operations[node]);
        if earlier.stores_to_lds && later.signals_barrier {
            return Some(Clash::Barrier);
        }
        let (count, accesses) = (self.count(pending), self.nodes[node].party.accesses());
        if count.counter == Counter::Export && self.nodes[pending.node].instruction.format() != Format::Ldsdir {
            let sources = self.nodes[pending.node].party.accesses().iter();
            let mut sources = sources.filter(|source| !source.writes && source.registers.is_vector());
            let overwritten =
                |source| accesses.iter().filter(|write| write.writes).find_map(|write| write.overlap(source));
            return sources.find_map(overwritten).map(Clash::Write);
        }
        earlier.results.iter().find_map(|result| {
            let touched = |writes| {
                accesses.iter().filter(|access| access.writes == writes).find_map(|access| access.overlap(result))
            };
            let overwritten = || touched(true).filter(|_| !self.lands_after(count, node)).map(Clash::Write);
            touched(false).map(Clash::Read).or_else(overwritten)
        })
    }

    /// Whether the result of `node` is sure to reach the registers after that of an earlier operation.
    fn lands_after(&self, earlier: Count, node: usize) -> bool {
        let in_order = self.nodes[node].instruction.processor().generation() < Generation::Gfx12;
        earlier.stream.is_some_and(|stream| in_order || stream == Stream::Lds)
            && self.operations[node].counts == [earlier]
    }

    /// Steps over a node of a correct block that ends at `end`, with its wait as weak as it can be.
    fn step_weakly(&self, state: &mut Vec<Pending>, node: usize, end: usize, strong: &mut Vec<StrongWait>) {
        let Node { address, in_callee, instruction, .. } = &self.nodes[node];
        // A callee's waits serve other callers too.
        let may_weaken = !in_callee && instruction.format() != Format::Vinterp;
        for (counter, threshold) in self.operations[node].wait.iter().flat_map(Wait::thresholds) {
            // The wait may be there for a store or a transfer.
            let inert =
                |pending: &Pending| self.count(pending).counter == counter && self.operations[pending.node].is_inert();
            let may_weaken = may_weaken && !state.iter().any(inert);
            let covered = |pending: &Pending| self.count(pending).counter == counter && pending.age >= threshold;
            let needed = |pending: &&Pending| !may_weaken || !self.can_stay_in_flight(**pending, node + 1..end);
            let ages = || state.iter().filter(|pending| covered(pending));
            let enough = ages().filter(needed).map(|pending| pending.age).min();
            let spared = |pending: &Pending| enough.is_none_or(|enough| pending.age < enough);
            if ages().any(spared) {
                strong.push(StrongWait { address: *address, counter, threshold, enough });
            }
            state.retain(|pending| !covered(pending) || spared(pending));
        }
        self.issue(state, node);
    }

    /// Whether one of `nodes` waits for a load before any uses it, or does what the wait might be there to order.
    fn can_stay_in_flight(&self, mut pending: Pending, nodes: std::ops::Range<usize>) -> bool {
        if !self.operations[pending.node].is_plain_load {
            return false;
        }
        for node in nodes.take(Self::LOOK_AHEAD) {
            let operation = &self.operations[node];
            if operation.wait.is_some_and(|wait| self.proves(&wait, &pending)) {
                return true;
            }
            let orders = operation.signals_barrier || !operation.counts.is_empty() && !operation.is_plain_load;
            let invalidates = self.nodes[node].instruction.mnemonic().ends_with("_inv");
            if orders || invalidates || self.nodes[node].opaque || self.clash(&pending, node).is_some() {
                return false;
            }
            if !self.outlasts(&mut pending, node) {
                return true;
            }
        }
        false
    }
}
