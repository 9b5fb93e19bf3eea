//! Puts a unit's nodes in order, and finds how long each is needed.
//!
//! A node is computed just before its first use, depth first. That finishes one host vector of a wave before it begins
//! the next, and so needs few registers.

use crate::jit::ir::{Check, Effect, End, Graph, Id, Op, Unit};

#[derive(Clone, Copy)]
pub enum Task {
    Compute(Id),
    /// An index into the unit's effects.
    Effect(usize),
    End,
}

pub const NEVER: u32 = u32::MAX;

pub struct Schedule {
    pub tasks: Vec<Task>,
    /// The operands of all tasks, each with the task that next uses it, and where each task's begin.
    uses: Vec<(Id, u32)>,
    starts: Vec<usize>,
    /// For each node, the first task that uses it, and the last that needs it kept.
    pub first_use: Vec<u32>,
    pub last_need: Vec<u32>,
    /// For each guard in turn, the computed nodes from which its needs follow.
    pub leaves: Vec<Vec<Id>>,
}

/// What a jump on a condition reads. A test is not computed, but becomes a comparison.
pub fn tested(graph: &Graph, condition: Id) -> [Id; 2] {
    match graph[condition].op {
        Op::Test(..) => [graph[condition].arguments[0], graph[condition].arguments[1]],
        _ => [condition, Id::NONE],
    }
}

fn operands(unit: &Unit, task: Task, mut visit: impl FnMut(Id)) {
    let mut all = |ids: &[Id]| ids.iter().filter(|&&id| id != Id::NONE).for_each(|&id| visit(id));
    match task {
        Task::Compute(id) => all(&unit.graph[id].arguments),
        Task::Effect(index) => match unit.effects[index].1 {
            Effect::Define(_) | Effect::Call { .. } => {}
            Effect::Put { value, .. } | Effect::Guard { check: Check::Within { value, .. }, .. } => all(&[value]),
            Effect::Guard { check: Check::NotZero(condition), .. } => all(&tested(&unit.graph, condition)),
            Effect::Store { address, value, mask, .. } => all(&[value, mask, address]),
            Effect::Scatter { base, offsets, rows: [a, b, c, d], mask, .. } => all(&[a, b, c, d, offsets, mask, base]),
            Effect::Add { address, value, .. } => all(&[value, address]),
        },
        Task::End => {
            unit.outputs.iter().for_each(|&(_, value)| all(&[value]));
            if let End::Branch { condition, .. } = unit.end {
                all(&tested(&unit.graph, condition));
            }
        }
    }
}

/// Passes each node's number on to its arguments, which keep the greatest.
fn propagate(graph: &Graph, numbers: &mut [u32]) {
    for (index, node) in graph.nodes.iter().enumerate().rev() {
        for argument in node.arguments() {
            numbers[argument.index()] = numbers[argument.index()].max(numbers[index]);
        }
    }
}

struct Scheduler<'a> {
    graph: &'a Graph,
    tasks: Vec<Task>,
    done: Vec<bool>,
    /// The longest chain of nodes that leads to each.
    depth: Vec<u32>,
    stack: Vec<Id>,
}

impl Scheduler<'_> {
    fn compute(&mut self, root: Id) {
        self.stack.push(root);
        while let Some(&id) = self.stack.last() {
            let waiting = self.graph[id].arguments().filter(|argument| !self.done[argument.index()]);
            if let Some(deepest) = waiting.max_by_key(|argument| self.depth[argument.index()]) {
                self.stack.push(deepest);
                continue;
            }
            self.stack.pop();
            if !std::mem::replace(&mut self.done[id.index()], true) {
                self.tasks.push(Task::Compute(id));
            }
        }
    }

    fn leaves(&mut self, needs: &[Id], seen: &mut [u32], stamp: u32) -> Vec<Id> {
        let mut leaves = Vec::new();
        self.stack.extend(needs);
        while let Some(id) = self.stack.pop() {
            if std::mem::replace(&mut seen[id.index()], stamp) == stamp || self.graph.is_constant(id) {
            } else if self.done[id.index()] {
                leaves.push(id);
            } else {
                self.stack.extend(self.graph[id].arguments());
            }
        }
        leaves
    }
}

impl Schedule {
    pub fn new(unit: &Unit) -> Self {
        let (graph, count) = (&unit.graph, unit.graph.nodes.len());
        // One more than the last effect that uses each node, and than the last guard that needs it.
        let (mut used, mut needed) = (vec![0; count], vec![0; count]);
        for (number, (index, (_, effect))) in (1..).zip(unit.effects.iter().enumerate()) {
            operands(unit, Task::Effect(index), |id| used[id.index()] = number);
            if let Effect::Guard { needs, .. } = effect {
                needs.iter().for_each(|id| needed[id.index()] = number);
            }
        }
        operands(unit, Task::End, |id| used[id.index()] = NEVER);
        propagate(graph, &mut used);
        propagate(graph, &mut needed);

        let mut scheduler =
            Scheduler { graph, tasks: Vec::new(), done: Vec::new(), depth: Vec::new(), stack: Vec::new() };
        for (id, node) in (0..).map(Id).zip(&graph.nodes) {
            scheduler.done.push(graph.is_constant(id) || matches!(node.op, Op::Param(..) | Op::Get { .. }));
            let deepest = node.arguments().map(|argument| scheduler.depth[argument.index()] + 1).max();
            scheduler.depth.push(deepest.unwrap_or(0));
        }
        let (mut leaves, mut seen, mut settled) = (Vec::new(), vec![0; count], 0);
        for (number, (index, (made, effect))) in (1..).zip(unit.effects.iter().enumerate()) {
            operands(unit, Task::Effect(index), |id| scheduler.compute(id));
            match effect {
                Effect::Guard { needs, .. } => leaves.push(scheduler.leaves(needs, &mut seen, number)),
                Effect::Define(_) | Effect::Put { .. } => {}
                // Loads must not pass what may store. Their users come along, or all that is loaded would pile up.
                _ => {
                    for id in (std::mem::replace(&mut settled, *made)..*made).rev().map(Id) {
                        let is_costly = !graph.is_affine(id) && !matches!(graph[id].op, Op::Test(..) | Op::Truths(_));
                        if graph[id].op.loads() && needed[id.index()] > number || is_costly && used[id.index()] > number
                        {
                            scheduler.compute(id);
                        }
                    }
                }
            }
            scheduler.tasks.push(Task::Effect(index));
        }
        operands(unit, Task::End, |id| scheduler.compute(id));
        scheduler.tasks.push(Task::End);

        let (tasks, uses, starts) = (scheduler.tasks, Vec::new(), Vec::new());
        let mut schedule =
            Self { tasks, uses, starts, first_use: vec![NEVER; count], last_need: vec![0; count], leaves };
        schedule.find_uses(unit);
        schedule
    }

    fn find_uses(&mut self, unit: &Unit) {
        let mut guards = self.leaves.iter();
        for (position, &task) in (0..).zip(&self.tasks) {
            self.starts.push(self.uses.len());
            operands(unit, task, |id| {
                self.uses.push((id, NEVER));
                self.last_need[id.index()] = position;
            });
            if matches!(task, Task::Effect(index) if matches!(unit.effects[index].1, Effect::Guard { .. })) {
                guards.next().into_iter().flatten().for_each(|id| self.last_need[id.index()] = position);
            }
        }
        self.starts.push(self.uses.len());
        for position in (0..self.tasks.len()).rev() {
            let uses = &mut self.uses[self.starts[position]..self.starts[position + 1]];
            uses.iter_mut().for_each(|(id, next)| *next = self.first_use[id.index()]);
            uses.iter().for_each(|(id, _)| self.first_use[id.index()] = position as u32);
        }
    }

    /// The operands of a task, each with the task that next uses it.
    pub fn uses(&self, position: usize) -> &[(Id, u32)] {
        &self.uses[self.starts[position]..self.starts[position + 1]]
    }
}
