//! Adds one instruction to a path.

use std::ops::Range;

use super::liveness::{Live, narrows_exec};
use super::path::{Chunks, Path};
use super::program::{Instruction, mask_dwords};
use super::uses::{self, Use};
use super::walk::Walk;
use super::{Exit, Guess};
use crate::jit::frame::{Frame, SITES};
use crate::jit::ir::{Check, Effect, Graph, Id, Limit, Relation, Width};
use crate::uop::{Source, Uop};
use crate::wave::{Sreg, Vreg, Wave};

pub struct Writer<'a, 'p> {
    pub walk: &'a mut Walk<'p>,
    pub path: &'a mut Path,
    pub index: usize,
    pub instruction: &'p Instruction,
    pub after: Live,
    exec_was_full: bool,
    /// The instruction has done what the interpreter must not do again, so it can have no more guards.
    pub is_committed: bool,
}

impl<'a, 'p> Writer<'a, 'p> {
    pub fn new(walk: &'a mut Walk<'p>, path: &'a mut Path, index: usize) -> Self {
        let instruction = &walk.program.instructions[index];
        let (after, exec_was_full) = (walk.liveness.after(instruction), path.exec_is_full());
        Self { walk, path, index, instruction, after, exec_was_full, is_committed: false }
    }

    pub fn graph(&mut self) -> &mut Graph {
        &mut self.path.graph
    }

    pub fn instruction(&mut self) {
        if self.instruction.uses.iter().any(Use::is_vector) {
            self.guess_exec();
        }
        for (index, uop) in self.instruction.uops.iter().enumerate() {
            let compiled = match uop {
                Uop::Vector(uop) => self.vector(uop),
                Uop::Scalar(uop) => self.scalar(uop),
                Uop::Fill(register, lanes) => self.fill(*register, lanes),
                Uop::Shuffle(uop) => self.shuffle(uop),
                Uop::Lane(uop) => self.lane(uop),
                Uop::Memory(uop) => self.memory(uop),
                Uop::ScalarLoad(uop) => self.scalar_load(uop),
                _ => None,
            };
            if compiled.is_none() {
                self.interpret(index, uop);
            }
        }
        if self.instruction.uses.iter().any(Use::writes_exec) && !narrows_exec(self.instruction) {
            self.path.diverged = false;
        }
    }

    fn guess_exec(&mut self) {
        let exec = self.path.mask(Sreg::EXEC);
        if self.path.diverged || self.path.graph.as_word(exec).is_some() {
            return;
        }
        self.path.diverged = !self.may_guess(Guess::FullExec);
        if !self.path.diverged {
            let (full, width) = (self.path.full_mask(), self.mask_width());
            let full = self.graph().word(full);
            let is_full = self.graph().test(Relation::Eq, width, exec, full);
            self.require(is_full, Guess::FullExec);
            self.path.set_mask(Sreg::EXEC, full);
            self.path.retire();
            self.exec_was_full = true;
        }
    }

    pub fn mask_width(&self) -> Width {
        if mask_dwords(self.path.wave_size) == 2 { Width::W64 } else { Width::W32 }
    }

    pub fn may_guess(&self, guess: Guess) -> bool {
        !self.is_committed && self.walk.guesses.allow(self.instruction.entry.pc, guess)
    }

    fn guard(&mut self, check: Check, guess: Guess) {
        let snapshot = self.path.snapshot(&self.walk.liveness.0[self.index], self.exec_was_full);
        let vectors = snapshot.vectors.iter().flat_map(|(_, chunks)| &chunks[self.path.chunks()]);
        let mut needs: Vec<Id> = snapshot.scalars.iter().map(|(_, id)| id).chain(vectors).copied().collect();
        if let Check::Within { value, .. } = check {
            needs.push(value);
        }
        let (entry, unit, effect) = (self.instruction.entry, self.path.label, self.path.effects.len());
        let exit = self.walk.exit(Exit::Guard { entry, guess, unit, effect, snapshot });
        self.path.effect(Effect::Guard { check, exit, needs });
    }

    /// Guards against a condition being zero.
    pub fn require(&mut self, condition: Id, guess: Guess) {
        if self.path.graph.as_word(condition).is_none_or(|known| known == 0) {
            self.guard(Check::NotZero(condition), guess);
        }
    }

    /// Guards against any of some truths.
    pub fn require_none(&mut self, truths: impl IntoIterator<Item = Id>, guess: Guess) {
        let graph = self.graph();
        let none = graph.mask(0);
        let any = truths.into_iter().fold(none, |any, next| graph.logic(crate::jit::ir::Integer::Or, any, next));
        let (bits, zero) = (graph.lane_mask(&[any]), graph.word(0));
        let is_none = graph.test(Relation::Eq, Width::W32, bits, zero);
        self.require(is_none, guess);
    }

    /// Guards against a value plus some displacements leaving a limit, or else an allocation. One guard serves all
    /// the displacements of a value in a unit. Gives the limit.
    pub fn require_within(
        &mut self,
        value: Id,
        range: Range<i32>,
        limit: Option<Limit>,
        write: bool,
        guess: Guess,
    ) -> Limit {
        let key = (value, limit, write && limit.is_none());
        // The caller checks the other lanes against the span itself, so no later guard may have taken over its site.
        let reads_span = guess == Guess::OneRange && limit.is_none();
        if let Some(&effect) = self.path.ranges.get(&key)
            && let Effect::Guard { check: Check::Within { displacements, limit, .. }, exit, .. } =
                &mut self.path.effects[effect].1
            && (!reads_span || self.walk.out.exits.len() - *exit as usize <= SITES)
        {
            *displacements = displacements.start.min(range.start)..displacements.end.max(range.end);
            return *limit;
        }
        // Functions begin at different sites, so that callers and callees seldom share one.
        let site = self.walk.program.instructions[0].entry.pc as usize / 4 + self.walk.out.exits.len();
        let limit = limit.unwrap_or(Limit::Span(Frame::span_offset(site, write)));
        self.path.ranges.insert(key, self.path.effects.len());
        self.guard(Check::Within { value, displacements: range, limit }, guess);
        limit
    }

    /// A vector as the instruction sees it: if it keeps to the active lanes, the others may be anything.
    pub fn read(&mut self, register: Vreg) -> Chunks {
        let value = self.path.vector(register);
        if !self.instruction.is_masked || self.exec_was_full {
            return value;
        }
        self.path.each_chunk(|path, chunk| {
            let active = path.truths(Sreg::EXEC, chunk);
            path.graph.where_true(active, value[chunk])
        })
    }

    pub fn source(&mut self, source: Source) -> Chunks {
        let scalar = match source {
            Source::Vector(register) => return self.read(register),
            Source::Scalar(register) => self.path.scalar(register),
            Source::Constant(constant) => self.graph().word(constant.into()),
        };
        [self.graph().splat(scalar); _]
    }

    /// Whether a write under a mask must keep the other lanes.
    fn merges(&mut self, register: Vreg, mask: Sreg) -> bool {
        let lanes = self.path.mask(mask);
        let is_needed = !self.instruction.is_masked
            || match register.is_temporary() {
                true => self.path.vectors.contains_key(&register),
                false => self.after.inactive.contains(register.index()),
            };
        is_needed && self.path.graph.as_word(lanes) != Some(self.path.full_mask())
    }

    pub fn write(&mut self, register: Vreg, mut value: Chunks, mask: Sreg) {
        if self.merges(register, mask) {
            let old = self.path.vector(register);
            value = self.path.each_chunk(|path, chunk| {
                let written = path.truths(mask, chunk);
                path.graph.select(written, value[chunk], old[chunk])
            });
        }
        self.path.set_vector(register, value);
    }

    /// Has the interpreter run a micro-operation, on registers that are at home.
    fn interpret(&mut self, index: usize, uop: &Uop) {
        let (mut uses, mut clobbers) = (Vec::new(), Vec::new());
        uses::append(uop, mask_dwords(self.path.wave_size), &mut uses);
        // A fault's report names the first active lane.
        self.path.store_scalars(Sreg::EXEC, mask_dwords(self.path.wave_size));
        for &used in &uses {
            match used {
                Use::ReadScalar(first, count) => self.path.store_scalars(first, count),
                Use::ReadVector(first, count) => (0..count).for_each(|dword| self.path.store_vector(first.plus(dword))),
                Use::WriteVector(first, count, mask) => {
                    for register in (0..count).map(|dword| first.plus(dword)) {
                        if self.merges(register, mask) {
                            self.path.store_vector(register);
                        }
                    }
                }
                Use::WriteScalar(..) => {}
            }
        }
        for &used in &uses {
            match used {
                Use::WriteScalar(first, count) => {
                    (0..count).for_each(|dword| _ = self.path.scalars.remove(&first.plus(dword)));
                    clobbers.push(Wave::scalar_offset(first)..Wave::scalar_offset(first) + 4 * i32::from(count));
                }
                Use::WriteVector(first, count, _) => {
                    (0..count).for_each(|dword| _ = self.path.vectors.remove(&first.plus(dword)));
                    clobbers.push(
                        self.path.home(first, 0)..self.path.home(first, usize::from(count) * self.path.chunks().end),
                    );
                }
                _ => {}
            }
        }
        let (step, exit) = (self.walk.out.steps.len(), self.walk.exit(Exit::Fault));
        self.walk.out.steps.push((self.index, index));
        self.path.effect(Effect::Call { step, clobbers, exit });
        self.is_committed = true;
    }
}
