//! The schedulers: policies that merge a block's streams, seeing only their heads.
//!
//! An instruction may move ahead of others only if the registers that it starts fit the budget all the way to where it
//! was. The first that is left always fits, so every policy ends.

use super::code::{Block, Code, Instruction, Stream};
use super::liveness::Liveness;
use super::streams::{Streams, issue_cycles, latency, wait_states};
use crate::{CostFunction, SchedulerProcedure, Tuning};

/// How far ahead of its place an instruction may go.
const WINDOW: usize = 512;

/// The weights of [`CostFunction::LinearWeighted`], each for one cycle, no-op or register.
const STALL: i32 = 8;
const NOP: i32 = 256;
const EARLY: i32 = 64;
const GROWTH: i32 = 1;

pub fn schedule(
    code: &Code,
    liveness: &Liveness,
    tuning: &Tuning,
    procedure: SchedulerProcedure,
    budget: [u32; 2],
) -> Code {
    let mut random = fastrand::Rng::with_seed(tuning.seed.into());
    let blocks = code.blocks.iter().enumerate().map(|(index, block)| {
        let order = Scheduler {
            instructions: &block.instructions,
            streams: Streams::new(code, liveness, index, tuning.mix_memory),
            pressure: liveness.pressure(code, index),
            budget,
            cost: tuning.cost,
            heads: [0; Stream::COUNT],
            issued: vec![None; block.instructions.len()],
            order: Vec::new(),
            first: 0,
            clock: 0,
            progress: 0,
        }
        .run(procedure, &mut random);
        let instructions = order.into_iter().map(|index| block.instructions[index].clone()).collect();
        Block { instructions, title: block.title.clone(), ..*block }
    });
    Code { blocks: blocks.collect(), registers: code.registers.clone(), initial: code.initial.clone() }
}

struct Scheduler<'a> {
    instructions: &'a [Instruction],
    streams: Streams,
    /// At each instruction, if the rest were to come in their own order.
    pressure: [Vec<u32>; 2],
    budget: [u32; 2],
    cost: CostFunction,
    /// How many of each stream are placed.
    heads: [usize; Stream::COUNT],
    /// The cycle and the place of each that is.
    issued: Vec<Option<(u32, usize)>>,
    order: Vec<usize>,
    /// The first that is not.
    first: usize,
    clock: u32,
    /// The cycles of the multiplies so far.
    progress: i32,
}

impl Scheduler<'_> {
    fn run(mut self, procedure: SchedulerProcedure, random: &mut fastrand::Rng) -> Vec<usize> {
        let (mut ready, mut last) = (Vec::new(), 0);
        while self.first < self.instructions.len() {
            ready.clear();
            ready.extend((0..Stream::COUNT).filter_map(|stream| self.ready_head(stream)));
            let stream = |index: usize| self.instructions[index].stream as usize;
            match procedure {
                SchedulerProcedure::Sequential => ready.sort_unstable(),
                SchedulerProcedure::RoundRobin => ready.sort_by_key(|&index| stream(index) <= last),
                SchedulerProcedure::Random => random.shuffle(&mut ready),
                SchedulerProcedure::Cooperative | SchedulerProcedure::Priority => ready.sort_by_cached_key(|&index| {
                    let cost = self.cost_of(index);
                    (!(procedure == SchedulerProcedure::Cooperative && stream(index) == last && cost <= 0), cost)
                }),
            }
            let chosen = ready.iter().copied().find(|&index| self.fits(index)).unwrap_or(self.first);
            last = stream(chosen);
            self.place(chosen);
        }
        self.order
    }

    fn ready_head(&self, stream: usize) -> Option<usize> {
        let index = *self.streams.members[stream].get(self.heads[stream])?;
        let placed = |after: &u32| *after == 0 || self.issued[*after as usize - 1].is_some();
        let window = if self.instructions[index].ends_block() { 0 } else { WINDOW };
        (index <= self.first + window && self.streams.nodes[index].needs.iter().all(placed)).then_some(index)
    }

    fn fits(&self, index: usize) -> bool {
        let fits = |(class, &growth): (usize, &u32)| {
            growth == 0
                || self.pressure[class][self.first..index]
                    .iter()
                    .max()
                    .is_none_or(|peak| peak + growth <= self.budget[class])
        };
        self.streams.nodes[index].growth.iter().enumerate().all(fits)
    }

    fn cost_of(&self, index: usize) -> i32 {
        let (node, instruction) = (&self.streams.nodes[index], &self.instructions[index]);
        let (mut stall, mut nops) = (0, 0);
        for (producer, (cycle, place)) in
            node.producers.iter().filter_map(|&at| Some((&self.instructions[at], self.issued[at]?)))
        {
            stall = stall.max((cycle + latency(producer, instruction)).saturating_sub(self.clock) as i32);
            nops = nops
                .max((place + 1 + wait_states(producer, instruction) as usize).saturating_sub(self.order.len()) as i32);
        }
        match self.cost {
            CostFunction::None | CostFunction::Uniform => 0,
            CostFunction::MinNops => nops,
            CostFunction::WaitCntNop => nops + (stall + 31) / 32,
            CostFunction::LinearWeighted => {
                // What is due goes before the next multiply, and loads before anything else that is.
                let urgency = match instruction.stream {
                    Stream::Multiply => 0,
                    Stream::Load | Stream::Argument => 96,
                    _ => 64,
                };
                let early = (node.due - self.progress).max(0) * EARLY * 4;
                stall * STALL + nops * NOP + early + node.growth[0] as i32 * GROWTH - urgency
            }
        }
    }

    fn place(&mut self, index: usize) {
        let (instruction, Streams { nodes, values, .. }) = (&self.instructions[index], &mut self.streams);
        let node = &nodes[index];
        for (pressure, growth) in self.pressure.iter_mut().zip(node.growth).filter(|class| class.1 > 0) {
            pressure[self.first..index].iter_mut().for_each(|pressure| *pressure += growth);
        }
        for &value in &node.values {
            let value = &mut values[value];
            value.reads_left -= 1;
            if value.reads_left == 0 && !value.outlives_block {
                let freed = self.pressure[value.class][self.first..=value.last_read.max(self.first)].iter_mut();
                freed.for_each(|pressure| *pressure = pressure.saturating_sub(1));
            }
        }
        let arrivals = node
            .producers
            .iter()
            .filter_map(|&at| Some(self.issued[at]?.0 + latency(&self.instructions[at], instruction)));
        self.clock = arrivals.fold(self.clock, u32::max);
        self.issued[index] = Some((self.clock, self.order.len()));
        self.order.push(index);
        self.clock += issue_cycles(instruction);
        self.progress += if instruction.stream == Stream::Multiply { issue_cycles(instruction) as i32 } else { 0 };
        self.heads[instruction.stream as usize] += 1;
        while self.issued.get(self.first).is_some_and(Option::is_some) {
            self.first += 1;
        }
    }
}
