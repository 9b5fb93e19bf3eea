//! Makes vectors, in their simplest forms. Above all, what is affine stays so, and is computed with scalars.

use super::Integer::{Add, And, Mul, Or, Sar, Shl, Shr, Sub, Xor};
use super::Width::W32;
use super::{Binary, Comparison, Graph, Id, Integer, Node, Op, Relation, Vector};

/// A scalar plus a constant for each lane, modulo 2^32.
#[derive(Clone, Copy)]
pub struct Affine {
    pub base: Id,
    pub offsets: Vector,
}

impl Affine {
    fn offset_bits(&self) -> u64 {
        self.offsets.iter().fold(0, |all, &offset| all | u64::from(offset))
    }
}

impl Graph {
    pub fn splat(&mut self, scalar: Id) -> Id {
        let scalar = self.low(scalar);
        self.intern(Op::Splat, &[scalar])
    }

    pub fn is_affine(&self, id: Id) -> bool {
        match self[id] {
            Node { op: Op::Integer(Add), arguments: [a, b, _] } => self[a].op == Op::Splat && self.is_constant(b),
            Node { op, .. } => matches!(op, Op::Splat | Op::Lanes(_)),
        }
    }

    pub fn affine(&mut self, id: Id) -> Option<Affine> {
        let Node { op, arguments: [a, b, _] } = self[id];
        Some(match op {
            _ if !self.is_affine(id) => return None,
            _ if self.is_constant(id) => Affine { base: self.word(0), offsets: self.constant(id)?.lanes },
            Op::Splat => Affine { base: a, offsets: [0; _] },
            _ => Affine { base: self[a].arguments[0], offsets: self.constant(b)?.lanes },
        })
    }

    pub fn spread(&mut self, Affine { base, offsets }: Affine) -> Id {
        let parts = [self.splat(base), self.vector(offsets)];
        if self.as_uniform(parts[1]) == Some(0) { parts[0] } else { self.node(Op::Integer(Add), &parts) }
    }

    /// The scalar that all lanes hold, if they are known to.
    pub fn common(&mut self, id: Id) -> Option<Id> {
        let affine = self.affine(id).filter(|affine| self.is_flat(&affine.offsets))?;
        Some(self.scalar_with(Add, W32, affine.base, affine.offsets[0].into()))
    }

    /// The same value, split so that the base and the offsets have no bit in common.
    fn disjoint(&mut self, affine: Affine) -> Option<Affine> {
        let possible = self.possible(affine.base);
        if possible & affine.offset_bits() == 0 {
            return Some(affine);
        }
        let upper = u32::MAX << possible.trailing_zeros();
        let shared = self.each_lane(|lane| affine.offsets[lane] & upper);
        self.is_flat(&shared).then(|| Affine {
            base: self.scalar_with(Add, W32, affine.base, shared[0].into()),
            offsets: affine.offsets.map(|offset| offset & !upper),
        })
    }

    pub fn integer(&mut self, op: Integer, a: Id, b: Id) -> Id {
        if let Some(folded) = self.fold(Op::Integer(op), &[a, b]) {
            return folded;
        }
        let (a, b) = if op.commutes() && self.is_constant(a) { (b, a) } else { (a, b) };
        match (op, self.as_uniform(b)) {
            (And, Some(mask)) if self.possible(a) & !u64::from(mask) == 0 => a,
            (And | Or, _) if a == b => a,
            (Xor | Sub, _) if a == b => self.uniform(0),
            (Shl | Shr, Some(32..)) => self.uniform(0),
            (Or, Some(u32::MAX)) => b,
            (Mul, Some(factor)) if factor.is_power_of_two() => self.integer_with(Shl, a, factor.trailing_zeros()),
            (Add | Sub | Or | Xor | Shl | Shr | Sar, Some(0)) => a,
            (Sar, _) if self.possible(a) >> 31 == 0 => self.integer(Shr, a, b),
            _ => self.affine_result(op, a, b).unwrap_or_else(|| self.intern(Op::Integer(op), &[a, b])),
        }
    }

    /// As [`integer`](Self::integer), with a constant.
    pub fn integer_with(&mut self, op: Integer, a: Id, b: u32) -> Id {
        let b = self.uniform(b);
        self.integer(op, a, b)
    }

    fn affine_result(&mut self, op: Integer, a: Id, b: Id) -> Option<Id> {
        if !self.is_affine(b) {
            return None;
        }
        let (x, y) = (self.affine(a)?, self.affine(b)?);
        let in_both_parts =
            |graph: &mut Self, k: u32| Affine { base: graph.word(k.into()), offsets: graph.each_lane(|_| k) };
        // The operation distributes over the two parts of each argument.
        let parts = match (op, self.as_uniform(b)) {
            (Add | Sub, _) => Some((x, y)),
            (Mul | Shl, Some(k)) => Some((x, in_both_parts(self, k))),
            (And | Shr, Some(k)) => self.disjoint(x).zip(Some(in_both_parts(self, k))),
            (Or | Xor, Some(k)) => self.disjoint(x).map(|x| {
                let own = self.possible(x.base) as u32;
                (x, Affine { base: self.word((k & own).into()), offsets: self.each_lane(|_| k & !own) })
            }),
            (And | Or | Xor, None) => self.disjoint(x).zip(self.disjoint(y)).filter(|(x, y)| {
                (self.possible(x.base) | self.possible(y.base)) & (x.offset_bits() | y.offset_bits()) == 0
            }),
            _ => None,
        };
        if let Some((x, y)) = parts {
            let offsets = self.each_lane(|lane| op.on_lanes(x.offsets[lane], y.offsets[lane]));
            let base = self.scalar(op, W32, x.base, y.base);
            return Some(self.spread(Affine { base, offsets }));
        }
        let (a, b) = (self.common(a)?, self.common(b)?);
        (!op.shifts() || self.possible(b) < 32).then(|| {
            let result = self.scalar(op, W32, a, b);
            self.splat(result)
        })
    }

    pub fn binary(&mut self, op: Binary, a: Id, b: Id) -> Id {
        use Binary::{Evens, MaxI, MaxU, MinI, MinU, Odds, Permute, ZipHigh, ZipLow};
        let (x, y) = (self[a], self[b]);
        match (op, x.op, y.op) {
            // Doubles stay whole from one operation to the next.
            (ZipLow | ZipHigh, Op::Binary(Evens), Op::Binary(Odds)) if x.arguments == y.arguments => {
                return x.arguments[usize::from(op == ZipHigh)];
            }
            (Permute, _, Op::Splat) => return b,
            (Permute, Op::Lanes(index), _) => {
                let chosen = self.constants[index as usize].map(|lane| lane % self.lanes as u32);
                if chosen == self.each_lane(|lane| lane as u32) {
                    return b;
                }
            }
            (MinU | MaxU | MinI | MaxI, ..) => {
                if let Some((a, b)) = self.common(a).zip(self.common(b)) {
                    let less = self.test(if let MinU | MaxU = op { Relation::LtU } else { Relation::LtI }, W32, a, b);
                    let extreme = if let MinU | MinI = op { self.choose(less, a, b) } else { self.choose(less, b, a) };
                    return self.splat(extreme);
                }
            }
            _ => {}
        }
        self.node(Op::Binary(op), &[a, b])
    }

    pub fn compare(&mut self, comparison: Comparison, a: Id, b: Id) -> Id {
        match comparison {
            Comparison::Eq if a == b => self.mask(u32::MAX),
            Comparison::LtU | Comparison::LtI if a == b => self.mask(0),
            Comparison::LtU if self.as_uniform(b).is_some_and(|limit| self.possible(a) < limit.into()) => {
                self.mask(u32::MAX)
            }
            _ => self.node(Op::Compare(comparison), &[a, b]),
        }
    }

    pub fn select(&mut self, truths: Id, yes: Id, no: Id) -> Id {
        let (yes, no) = (self.where_true(truths, yes), self.chosen(truths, no, 2));
        match self[truths] {
            Node { op: Op::Mask(0), .. } => no,
            Node { op, .. } if yes == no || op == Op::Mask(self.all()) => yes,
            Node { op: Op::Invert, arguments: [inverse, ..] } => self.select(inverse, no, yes),
            _ => self.node(Op::Select, &[truths, yes, no]),
        }
    }

    /// A vector that equals this one in the lanes that are true.
    pub fn where_true(&self, truths: Id, id: Id) -> Id {
        let Node { op, arguments: [condition, yes, _] } = self[id];
        let narrows = self[truths].op == Op::Logic(And) && self[truths].arguments.contains(&condition);
        if op == Op::Select && (condition == truths || narrows) { yes } else { id }
    }

    fn chosen(&self, truths: Id, id: Id, side: usize) -> Id {
        if self[id].op == Op::Select && self[id].arguments[0] == truths { self[id].arguments[side] } else { id }
    }

    /// One lane of a register, given as its vectors. `lane` must be below the number of lanes in them all.
    pub fn lane(&mut self, vectors: &[Id], lane: Id) -> Id {
        let mut vector = vectors[0];
        if let Some(lane) = self.as_word(lane).map(|lane| lane as usize) {
            vector = vectors[lane / self.lanes % vectors.len()];
            if let Some(affine) = self.affine(vector) {
                return self.scalar_with(Add, W32, affine.base, affine.offsets[lane % self.lanes].into());
            } else if lane % self.lanes == 0 {
                return self.node(Op::First, &[vector]);
            }
        }
        let index = self.splat(lane);
        for (position, &next) in (1..).zip(&vectors[1..]) {
            let first = self.uniform(position * self.lanes as u32);
            let earlier = self.compare(Comparison::LtI, index, first);
            vector = self.select(earlier, vector, next);
        }
        self.common(vector).unwrap_or_else(|| {
            let everywhere = self.binary(Binary::Permute, index, vector);
            self.node(Op::First, &[everywhere])
        })
    }
}
