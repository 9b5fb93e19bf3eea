//! Recognises the dozen instructions into which compilers turn a division, and divides instead.
//!
//! They give the correctly rounded quotient, as the host does. The quotient takes the place of the result of
//! `v_div_fmas`, which is right provided that only the matching `v_div_fixup` reads it.

use rustc_hash::FxHashMap;

use super::Guess;
use super::address::Pair;
use super::path::Chunks;
use super::program::Next;
use super::uses::Use;
use super::writer::Writer;
use crate::jit::ir::{Graph, Id, Integer};
use crate::ops::{VectorOp, division, float, transcendental};
use crate::simd::{F32, F64, Traced, trace};
use crate::uop::{Source, Uop, VectorUop};

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Scale,
    Reciprocal,
    Product,
    Fma,
    Fmas,
    Fixup,
}

/// The step that an operation is, and whether on doubles.
fn step_of(op: &'static VectorOp) -> Option<(Step, bool)> {
    let steps: [(Step, [&'static VectorOp; 2]); 6] = [
        (Step::Scale, [&division::SCALE_F32, &division::SCALE_F64]),
        (Step::Reciprocal, [&transcendental::RCP_F32, &transcendental::RCP_F64]),
        (Step::Product, [&float::MUL_F32, &float::MUL_F64]),
        (Step::Fma, [&float::FMA_F32, &float::FMA_F64]),
        (Step::Fmas, [&division::FMAS_F32, &division::FMAS_F64]),
        (Step::Fixup, [&division::FIXUP_F32, &division::FIXUP_F64]),
    ];
    steps.into_iter().find_map(|(step, ops)| Some((step, ops.iter().position(|&known| std::ptr::eq(known, op))? == 1)))
}

/// A single has no low half.
fn operands(sources: &[Chunks], chunk: usize, double: bool) -> [Pair; 3] {
    [0, 1, 2].map(|index| {
        if double {
            [sources[2 * index][chunk], sources[2 * index + 1][chunk]]
        } else {
            [Id::NONE, sources[index][chunk]]
        }
    })
}

#[derive(Default)]
pub struct Divisions {
    /// How each value came about, and the flags that came with it.
    steps: FxHashMap<Pair, (Step, [Pair; 3], Id)>,
    /// Each quotient that awaits its `v_div_fixup`: the address of its `v_div_fmas`, and the former's operands.
    pub pending: Vec<(u64, Vec<[Pair; 3]>)>,
}

struct Matcher<'a> {
    graph: &'a mut Graph,
    steps: &'a FxHashMap<Pair, (Step, [Pair; 3], Id)>,
    double: bool,
}

impl Matcher<'_> {
    fn operands(&self, value: Pair, step: Step) -> Option<[Pair; 3]> {
        self.steps.get(&value).filter(|made| made.0 == step).map(|made| made.1)
    }

    /// The other factor of a product or a multiply-add that has this one, and the addend.
    fn times(&self, value: Pair, step: Step, factor: Pair) -> Option<(Pair, Pair)> {
        let [a, b, c] = self.operands(value, step)?;
        [(a, b), (b, a)].into_iter().find(|(one, _)| *one == factor).map(|(_, other)| (other, c))
    }

    /// From `addend - divisor * x`: the divisor and the addend.
    fn remainder(&mut self, value: Pair, x: Pair) -> Option<(Pair, Pair)> {
        let ([low, high], addend) = self.times(value, Step::Fma, x)?;
        let node = self.graph[high];
        let is_negated = node.op == crate::jit::ir::Op::Integer(Integer::Xor)
            && self.graph.as_uniform(node.arguments[1]) == Some(1 << 31);
        is_negated.then_some(([low, node.arguments[0]], addend))
    }

    /// What a step of Newton's method for the reciprocal of `divisor` began with.
    fn before_refinement(&mut self, value: Pair, divisor: Pair) -> Option<Pair> {
        let estimate = self.operands(value, Step::Fma)?[2];
        let (error, _) = self.times(value, Step::Fma, estimate)?;
        let one = match self.double {
            true => [self.graph.uniform(0), self.graph.uniform(0x3ff0_0000)],
            false => [Id::NONE, self.graph.uniform(1_f32.to_bits())],
        };
        (self.remainder(error, estimate)? == (divisor, one)).then_some(estimate)
    }

    /// The divisor and the dividend, from the operands of `v_div_fmas`.
    fn division(&mut self, [remainder, reciprocal, mut quotient]: [Pair; 3], flags: Id) -> Option<[Pair; 2]> {
        let scaled @ (divisor, dividend) = self.remainder(remainder, quotient)?;
        // Singles refine the quotient once more, and doubles the reciprocal.
        let mut estimate = self.before_refinement(reciprocal, divisor)?;
        if self.double {
            estimate = self.before_refinement(estimate, divisor)?;
        } else {
            let error;
            (error, quotient) = self.times(quotient, Step::Fma, reciprocal)?;
            (self.remainder(error, quotient)? == scaled).then_some(())?;
        }
        let [_, d, n] = self.operands(divisor, Step::Scale)?;
        let is_whole = self.times(quotient, Step::Product, reciprocal)?.0 == dividend
            && self.operands(estimate, Step::Reciprocal)?[0] == divisor
            && self.operands(divisor, Step::Scale)? == [d, d, n]
            && self.steps.get(&dividend) == Some(&(Step::Scale, [n, d, n], flags));
        is_whole.then_some([d, n])
    }
}

impl Writer<'_, '_> {
    pub fn note_division_step(&mut self, uop: &VectorUop, sources: &[Chunks], results: &[Chunks; 2], flags: Id) {
        let Some((step, double)) = step_of(uop.op) else { return };
        let steps = &mut self.path.divisions.steps;
        for chunk in (0..results[0].len()).filter(|&chunk| results[0][chunk] != Id::NONE) {
            if step == Step::Scale || !steps.is_empty() {
                let result = if double { results.map(|half| half[chunk]) } else { [Id::NONE, results[0][chunk]] };
                steps.insert(result, (step, operands(sources, chunk, double), flags));
            }
        }
    }

    /// The results of the last two steps of a division.
    pub fn quotient(&mut self, uop: &VectorUop, sources: &[Chunks]) -> Option<[Chunks; 2]> {
        let (step, double) = step_of(uop.op)?;
        let mut all: Vec<[Pair; 3]> = self.path.chunks().map(|chunk| operands(sources, chunk, double)).collect();
        if step == Step::Fixup {
            let pending = &mut self.path.divisions.pending;
            pending.remove(pending.iter().position(|(_, awaited)| *awaited == all)?);
        } else if step == Step::Fmas && self.may_guess(Guess::Division) && self.only_fixup_reads(uop) {
            let flags = self.path.mask(uop.carry);
            for operands in &mut all {
                let mut matcher = Matcher { graph: &mut self.path.graph, steps: &self.path.divisions.steps, double };
                let [divisor, dividend] = matcher.division(*operands, flags)?;
                let divide = || match [dividend, divisor].map(|halves| halves.map(Traced)) {
                    [[a, b], [c, d]] if double => {
                        let F64 { low, high } = F64 { low: a, high: b }.div(F64 { low: c, high: d });
                        [low.0, high.0]
                    }
                    [[_, a], [_, b]] => [Id::NONE, F32::new(a).div(F32::new(b)).high.0],
                };
                *operands = [trace(self.graph(), divide).0, divisor, dividend];
            }
            self.path.divisions.pending.push((self.instruction.entry.pc, all.clone()));
        } else {
            return None;
        }
        Some([usize::from(!double), 1].map(|half| self.path.each_chunk(|_, chunk| all[chunk][0][half])))
    }

    /// Whether the next instruction to use a result is a `v_div_fixup` of it, and the last.
    fn only_fixup_reads(&self, fmas: &VectorUop) -> bool {
        let results = &fmas.results[..fmas.op.outputs];
        let touches = |used: &Use| match *used {
            Use::ReadVector(first, count) | Use::WriteVector(first, count, _) => {
                results.iter().any(|result| result.since(first).is_some_and(|distance| distance < count))
            }
            _ => used.writes_exec(),
        };
        let instructions = &self.walk.program.instructions;
        let follows = |&index: &usize| matches!(instructions[index - 1].next, Next::To(next) if next == index);
        let mut later =
            (self.index + 1..instructions.len()).take(64).take_while(follows).map(|index| &instructions[index]);
        let Some(reader) = later.find(|instruction| instruction.uses.iter().any(touches)) else { return false };
        let Some((Uop::Vector(fixup), modifiers)) = reader.uops.split_last() else { return false };
        let reads = |uop: &Uop, skipped: usize| match uop {
            Uop::Vector(uop) => {
                results.iter().any(|&result| uop.sources()[skipped..].contains(&Source::Vector(result)))
            }
            _ => true,
        };
        let after = self.walk.liveness.after(reader);
        step_of(fixup.op).is_some_and(|(step, _)| step == Step::Fixup)
            && fixup.op.outputs == results.len()
            && (fixup.mask, reader.is_masked, self.instruction.is_masked) == (fmas.mask, true, true)
            && results.iter().zip(fixup.sources).all(|(&result, source)| source == Source::Vector(result))
            && !modifiers.iter().any(|uop| reads(uop, 0))
            && !reads(&reader.uops[modifiers.len()], results.len())
            && results
                .iter()
                .all(|result| fixup.results[..results.len()].contains(result) || !after.active.contains(result.index()))
    }
}
