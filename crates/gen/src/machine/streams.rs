//! A block as streams of instructions: what each needs of the other streams, and when it is due.

use rustc_hash::FxHashMap;

use super::code::{Code, Instruction, Stream, state};
use super::liveness::Liveness;

/// Rough latencies in cycles. They only rank choices: no figure depends on them.
const LDS_LATENCY: u32 = 128;
const MEMORY_LATENCY: u32 = 500;
const ISSUE: u32 = 4;

/// For each stream, one more than the index of the last instruction that must come first.
type Needs = [u32; Stream::COUNT];

/// A value in one dword, from its write to its last read in the block.
pub struct Value {
    pub class: usize,
    pub reads_left: u32,
    pub last_read: usize,
    pub outlives_block: bool,
}

#[derive(Default)]
pub struct Node {
    pub needs: Needs,
    /// The instructions whose results it takes.
    pub producers: Vec<usize>,
    /// The values that it reads, and how many of each class it starts.
    pub values: Vec<usize>,
    pub growth: [u32; 2],
    /// How many cycles of multiplies should have been issued before it.
    pub due: i32,
}

pub struct Streams {
    pub nodes: Vec<Node>,
    pub values: Vec<Value>,
    pub members: [Vec<usize>; Stream::COUNT],
}

#[derive(Default)]
struct Unit {
    writer: Option<usize>,
    readers: Needs,
    value: Option<usize>,
}

/// The cycles after `producer` at which `user` need not stall.
pub fn latency(producer: &Instruction, user: &Instruction) -> u32 {
    match producer.stream {
        Stream::Multiply if user.stream == Stream::Multiply => 0,
        Stream::Multiply => 2 * producer.cycles + 8,
        Stream::Load if producer.results > 0 => MEMORY_LATENCY,
        Stream::Local | Stream::Argument if producer.writes_state == 0 => LDS_LATENCY,
        _ => 0,
    }
}

/// About how many wait states must lie between the two. `flow` adds those that really must.
pub fn wait_states(producer: &Instruction, user: &Instruction) -> u32 {
    match (producer.stream, user.stream) {
        (Stream::Scalar, _) => u32::from(producer.writes_state & user.reads_state & state::M0 != 0),
        (Stream::Address | Stream::Data, Stream::Multiply) if user.cycles > 1 => 2,
        (Stream::Multiply, Stream::Data) => producer.cycles / 2,
        _ => 0,
    }
}

pub fn issue_cycles(instruction: &Instruction) -> u32 {
    if instruction.stream == Stream::Multiply { instruction.cycles.max(ISSUE) } else { ISSUE }
}

impl Streams {
    pub fn new(code: &Code, liveness: &Liveness, block: usize, spread_loads: bool) -> Self {
        let instructions = &code.blocks[block].instructions;
        let mut this = Self { nodes: Vec::new(), values: Vec::new(), members: Default::default() };
        let mut units: FxHashMap<usize, Unit> = FxHashMap::default();
        let states =
            |set: u8| (0..state::COUNT as usize).filter(move |bit| set >> bit & 1 != 0).map(|bit| usize::MAX - bit);
        let class_of = |unit: usize| if unit < liveness.owners.len() { liveness.class_of(code, unit) } else { None };
        for (index, instruction) in instructions.iter().enumerate() {
            let (mut node, stream) = (Node::default(), instruction.stream as usize);
            let start = |values: &mut Vec<Value>, class| {
                values.push(Value { class, reads_left: 0, last_read: index, outlives_block: false });
                values.len() - 1
            };
            let follow = |node: &mut Node, earlier: usize| {
                let need = &mut node.needs[instructions[earlier].stream as usize];
                *need = (*need).max(earlier as u32 + 1);
            };
            for key in
                instruction.reads().flat_map(|register| liveness.units(register)).chain(states(instruction.reads_state))
            {
                let unit = units.entry(key).or_default();
                if let Some(writer) = unit.writer.filter(|writer| !node.producers.contains(writer)) {
                    follow(&mut node, writer);
                    node.producers.push(writer);
                }
                unit.readers[stream] = index as u32 + 1;
                if let Some(class) = class_of(key) {
                    let value = *unit.value.get_or_insert_with(|| start(&mut this.values, class));
                    (this.values[value].reads_left, this.values[value].last_read) =
                        (this.values[value].reads_left + 1, index);
                    node.values.push(value);
                }
            }
            for key in instruction
                .writes()
                .flat_map(|register| liveness.units(register))
                .chain(states(instruction.writes_state))
            {
                let unit = units.entry(key).or_default();
                let in_place = unit.readers[stream] == index as u32 + 1;
                unit.writer.replace(index).into_iter().for_each(|writer| follow(&mut node, writer));
                for reader in
                    std::mem::take(&mut unit.readers).into_iter().filter_map(|after| (after as usize).checked_sub(1))
                {
                    follow(&mut node, reader);
                    // A wait is as late as the last LDS access before it.
                    if instruction.mnemonic.is_empty() && instructions[reader].stream == Stream::Local {
                        node.producers.push(reader);
                    }
                }
                if let Some(class) = class_of(key).filter(|_| !in_place) {
                    unit.value = Some(start(&mut this.values, class));
                    node.growth[class] += 1;
                }
            }
            node.needs[stream] = 0;
            this.members[stream].push(index);
            this.nodes.push(node);
        }
        for (&key, unit) in &units {
            unit.value
                .into_iter()
                .for_each(|value| this.values[value].outlives_block = liveness.live_out[block].contains(key));
        }
        this.set_dues(instructions, spread_loads);
        this
    }

    /// Spreads the memory instructions evenly among the multiplies, but early enough for what needs them.
    fn set_dues(&mut self, instructions: &[Instruction], spread_loads: bool) {
        let multiplies =
            self.members[Stream::Multiply as usize].iter().map(|&index| issue_cycles(&instructions[index]));
        let total = multiplies.sum::<u32>() as i32;
        // A load into registers that were just written to LDS goes with that write, and so has a whole step to land.
        let reloads = |index: usize| {
            instructions[index].stream == Stream::Load
                && instructions[index].results == 1
                && index > 0
                && self.nodes[index].needs[Stream::Local as usize] == index as u32
        };
        let reloads: Vec<_> = (0..instructions.len()).map(reloads).collect();
        let weight = |index: usize| match &instructions[index] {
            _ if reloads[index] => 0,
            Instruction { mnemonic: "", .. } => 3,
            Instruction { stream: Stream::Load, .. } => i32::from(spread_loads),
            access @ Instruction { stream: Stream::Local, writes_state: 0, .. } => {
                i32::from(access.results > 0 || spread_loads)
            }
            _ => 0,
        };
        let weights: Vec<_> = (0..instructions.len()).map(weight).collect();
        let (span, all) = ((total - LDS_LATENCY as i32).max(total / 2), weights.iter().sum::<i32>().max(1));
        let (mut progress, mut weighed) = (0, 0);
        for ((node, instruction), weight) in self.nodes.iter_mut().zip(instructions).zip(weights) {
            weighed += weight;
            node.due = match instruction.stream {
                Stream::Multiply => progress,
                Stream::Load | Stream::Local => (i64::from(span) * i64::from(weighed) / i64::from(all)) as i32,
                _ => span,
            };
            progress += if instruction.stream == Stream::Multiply { issue_cycles(instruction) as i32 } else { 0 };
        }
        let mut next_due = [i32::MAX; Stream::COUNT];
        for (index, instruction) in instructions.iter().enumerate().rev() {
            let stream = instruction.stream as usize;
            next_due[stream] = next_due[stream].min(self.nodes[index].due);
            let (due, Node { needs, producers, .. }) = (next_due[stream], &self.nodes[index]);
            let lead = |earlier: usize| {
                let producer = &instructions[earlier];
                let cycles = latency(producer, instruction) + wait_states(producer, instruction) * 4 * ISSUE;
                (earlier, if total > 0 && producer.stream != Stream::Load { cycles as i32 } else { 0 })
            };
            let before = needs.iter().filter_map(|after| (*after as usize).checked_sub(1)).map(|earlier| (earlier, 0));
            for (earlier, lead) in before.chain(producers.iter().copied().map(lead)).collect::<Vec<_>>() {
                if instructions[earlier].stream != Stream::Multiply {
                    self.nodes[earlier].due = self.nodes[earlier].due.min(due - lead);
                }
            }
            self.nodes[index].due = due;
        }
        for index in (0..instructions.len()).filter(|&index| reloads[index]) {
            self.nodes[index].due = self.nodes[index].due.min(self.nodes[index - 1].due);
        }
    }
}
