//! Finds the 64-bit addresses that are a scalar plus a constant for each lane.
//!
//! Carries hide that from the nodes of the two halves, so each 64-bit result is noted with how it came about.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Guess;
use super::path::Chunks;
use super::program::Next;
use super::uses::Use;
use super::writer::Writer;
use crate::jit::ir::Width::W64;
use crate::jit::ir::{Graph, Id, Integer, Limit, Node, Op};
use crate::ops::{VectorOp, integer};
use crate::simd::MAX_LANES;
use crate::uop::VectorUop;
use crate::wave::Vreg;

/// No lane lies farther from the base, so that displacements cannot overflow.
pub const REACH: i64 = 1 << 28;

/// The low and the high half.
pub type Pair = [Id; 2];

#[derive(Clone, Copy)]
enum Origin {
    Sum(Pair, Pair),
    Shift(Pair, u32),
    /// Two factors of 32 bits, whether they are signed, and an addend.
    Mad(Pair, bool, Pair),
}

#[derive(Default)]
pub struct Provenance {
    pairs: FxHashMap<Pair, Origin>,
    /// By their flags and their mask, the additions that may be low halves: both addends and the sum.
    carries: FxHashMap<[Id; 2], [Chunks; 3]>,
}

/// A 64-bit scalar plus a constant for each lane, without wrapping.
#[derive(Clone, Copy)]
pub struct Linear {
    pub base: Id,
    pub offsets: [i64; MAX_LANES],
}

/// A 32-bit scalar that must stay below a power of two, with some displacements.
pub type Proviso = (Id, Range<i32>, u8);

impl Writer<'_, '_> {
    /// Gives the 64-bit values that an operation has completed.
    pub fn note_provenance(
        &mut self,
        uop: &VectorUop,
        sources: &[Chunks],
        results: &[Chunks; 2],
        flags: Id,
    ) -> Option<Vec<Pair>> {
        let is = |op: &'static VectorOp| std::ptr::eq(uop.op, op);
        let key = [if is(&integer::ADD_CO) { flags } else { self.path.mask(uop.carry) }, self.path.mask(uop.mask)];
        if is(&integer::ADD_CO) {
            self.path.provenance.carries.insert(key, [sources[0], sources[1], results[0]]);
        }
        let mut pairs = Vec::new();
        for chunk in self.path.chunks() {
            let ([a, b, c, d], [low, high]) =
                ([0, 1, 2, 3].map(|index| sources[index][chunk]), results.map(|half| half[chunk]));
            let (result, origin) = if is(&integer::ADD_64) {
                ([low, high], Origin::Sum([a, b], [c, d]))
            } else if let Some(count) = self.path.graph.as_uniform(c).filter(|_| is(&integer::SHL_64)) {
                ([low, high], Origin::Shift([a, b], count & 63))
            } else if is(&integer::MAD_U64) || is(&integer::MAD_I64) {
                ([low, high], Origin::Mad([a, b], is(&integer::MAD_I64), [c, d]))
            } else if let Some([x, y, sum]) = self.path.provenance.carries.get(&key).filter(|_| is(&integer::ADD_CO_CI))
            {
                ([sum[chunk], low], Origin::Sum([x[chunk], a], [y[chunk], b]))
            } else {
                return None;
            };
            self.path.provenance.pairs.entry(result).or_insert(origin);
            pairs.push(result);
        }
        Some(pairs)
    }

    /// Provenance ends with its unit. For a pointer that may outlive it, this gives a high half that is plainly the
    /// same in all lanes.
    pub fn common_high_half(&mut self, uop: &VectorUop, pairs: &[Pair]) -> Option<Chunks> {
        let is_plain = pairs.iter().all(|&[_, high]| self.path.graph.is_affine(high));
        if is_plain || !self.may_guess(Guess::Affine) || !self.outlives_run(uop.results[uop.op.outputs - 1]) {
            return None;
        }
        let (mut provisos, mut highs, lanes) = (Vec::new(), [Id::NONE; _], self.path.graph.all());
        for (high, &pair) in highs.iter_mut().zip(pairs) {
            let (graph, provenance) = (&mut self.path.graph, &self.path.provenance);
            let linear = Analysis { graph, provenance, lanes, patience: 256, provisos: &mut provisos }.pair(pair)?;
            provisos.push((graph.low(linear.base), linear.range(lanes), 32));
            let upper = graph.high(linear.base);
            *high = graph.splat(upper);
        }
        self.require_provisos(provisos);
        for (&high, pair) in highs.iter().zip(pairs) {
            let origin = self.path.provenance.pairs[pair];
            self.path.provenance.pairs.entry([pair[0], high]).or_insert(origin);
        }
        Some(highs)
    }

    pub fn require_provisos(&mut self, provisos: Vec<Proviso>) {
        for (value, range, bits) in provisos {
            self.require_within(value, range, Some(Limit::Bits(bits)), false, Guess::Affine);
        }
    }

    /// Whether a register is still live at the next branch, barrier or loop.
    fn outlives_run(&self, register: Vreg) -> bool {
        let holds = |first: Vreg, count: u16| register.since(first).is_some_and(|distance| distance < count);
        let overwrites = |used: &Use| matches!(*used, Use::WriteVector(first, count, _) if holds(first, count));
        for (index, instruction) in self.walk.program.instructions.iter().enumerate().skip(self.index).take(256) {
            if index > self.index && instruction.uses.iter().any(overwrites) {
                return false;
            } else if !matches!(instruction.next, Next::To(next) if next == index + 1 && !self.walk.is_head(next)) {
                return self.walk.liveness.after(instruction).active.contains(register.index());
            }
        }
        false
    }
}

impl Linear {
    pub fn uniform(base: Id) -> Self {
        Self { base, offsets: [0; _] }
    }

    /// The least offset, and one more than the greatest, of some lanes.
    pub fn range(&self, lanes: u32) -> Range<i32> {
        let offsets = || (0..MAX_LANES).filter(|lane| lanes >> lane & 1 != 0).map(|lane| self.offsets[lane] as i32);
        offsets().min().unwrap_or(0)..offsets().max().unwrap_or(0) + 1
    }

    fn checked(base: Id, offset: impl Fn(usize) -> Option<i64>) -> Option<Self> {
        let mut offsets = [0; _];
        for (lane, slot) in offsets.iter_mut().enumerate() {
            *slot = offset(lane).filter(|offset| (-REACH..REACH).contains(offset))?;
        }
        Some(Self { base, offsets })
    }

    pub fn plus(self, graph: &mut Graph, other: Self) -> Option<Self> {
        let mut base = graph.scalar(Integer::Add, W64, self.base, other.base);
        // A small constant joins the offsets, so that neighbouring accesses share a base and its guard.
        let mut constant = 0;
        if let Node { op: Op::Scalar(Integer::Add, W64), arguments: [rest, addend, _] } = graph[base]
            && let Some(addend) =
                graph.as_word(addend).map(u64::cast_signed).filter(|addend| (-1 << 20..1 << 20).contains(addend))
        {
            (base, constant) = (rest, addend);
        }
        Self::checked(base, |lane| Some(self.offsets[lane] + other.offsets[lane] + constant))
    }

    fn times(self, graph: &mut Graph, factor: i64) -> Option<Self> {
        let base = graph.scalar_with(Integer::Mul, W64, self.base, factor as u64);
        Self::checked(base, |lane| self.offsets[lane].checked_mul(factor))
    }

    /// The value of all lanes, if they agree.
    fn common(self, graph: &mut Graph) -> Option<Id> {
        let is_flat = self.offsets[..graph.lanes].iter().all(|&offset| offset == self.offsets[0]);
        is_flat.then(|| graph.scalar_with(Integer::Add, W64, self.base, self.offsets[0] as u64))
    }
}

/// Takes addresses apart for some lanes of a host vector.
pub struct Analysis<'a> {
    pub graph: &'a mut Graph,
    pub provenance: &'a Provenance,
    pub lanes: u32,
    /// How many more sums, shifts and products it looks through.
    pub patience: u32,
    pub provisos: &'a mut Vec<Proviso>,
}

impl Analysis<'_> {
    /// A 32-bit vector as it would be if it did not wrap.
    pub fn unwrapped(&mut self, value: Id) -> Option<Linear> {
        let affine = self.graph.affine(value)?;
        Linear::checked(affine.base, |lane| Some((affine.offsets[lane] as i32).into()))
    }

    /// A 32-bit vector, extended with zeros or with its sign.
    pub fn extended(&mut self, value: Id, signed: bool) -> Option<Linear> {
        let Some(linear) = self.unwrapped(value) else {
            let common = self.graph.common(value)?;
            return Some(Linear::uniform(if signed { self.signed(common) } else { common }));
        };
        let (range, bits) = (linear.range(self.lanes), 32 - u8::from(signed));
        if range.start >= 0 && self.graph.possible(linear.base) + range.end as u64 <= 1 << bits {
            return Some(linear);
        } else if range == (0..1) || self.graph.as_word(linear.base).is_some() {
            let common = self.graph.common(value)?;
            return Some(Linear::uniform(if signed { self.signed(common) } else { common }));
        }
        self.provisos.push((linear.base, range, bits));
        Some(linear)
    }

    fn signed(&mut self, scalar: Id) -> Id {
        let raised = self.graph.scalar_with(Integer::Shl, W64, scalar, 32);
        self.graph.scalar_with(Integer::Sar, W64, raised, 32)
    }

    pub fn pair(&mut self, [low, high]: Pair) -> Option<Linear> {
        let halves = [low, high].map(|half| self.graph.common(half));
        if let [Some(low), Some(high)] = halves
            && self.graph.as_word(high) != Some(0)
        {
            return Some(Linear::uniform(self.graph.concat(low, high, 32)));
        }
        self.patience = self.patience.checked_sub(1)?;
        match self.provenance.pairs.get(&[low, high]) {
            Some(&Origin::Sum(a, b)) if a != [low, high] && b != [low, high] => {
                let (a, b) = (self.pair(a)?, self.pair(b)?);
                a.plus(self.graph, b)
            }
            Some(&Origin::Shift(a, count @ 1..32)) => self.pair(a)?.times(self.graph, 1 << count),
            Some(&Origin::Mad([a, b], signed, addend)) => {
                let (a, b) = if self.graph.is_constant(a) { (b, a) } else { (a, b) };
                let (x, y) = (self.extended(a, signed)?, self.extended(b, signed)?.common(self.graph)?);
                let product = match self.graph.as_word(y) {
                    Some(factor) => x.times(self.graph, factor as i64)?,
                    None => {
                        let x = x.common(self.graph)?;
                        Linear::uniform(self.graph.scalar(Integer::Mul, W64, x, y))
                    }
                };
                let addend = self.pair(addend)?;
                product.plus(self.graph, addend)
            }
            _ if high == self.graph.integer_with(Integer::Sar, low, 31) => self.extended(low, true),
            _ => {
                let zero = self.graph.word(0);
                let (upper, lower) = (self.graph.concat(zero, halves[1]?, 32), self.extended(low, false)?);
                lower.plus(self.graph, Linear::uniform(upper))
            }
        }
    }
}
