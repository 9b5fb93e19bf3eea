//! Makes scalars and truths, in their simplest forms.

use super::Integer::{Add, And, AndNot, Mul, Or, Shl, Sub, Xor};
use super::Width::{W32, W64};
use super::{Graph, Id, Integer, Node, Op, Relation, Width};

impl Graph {
    pub fn scalar(&mut self, op: Integer, width: Width, a: Id, b: Id) -> Id {
        let (a, b) = if op.commutes() && self.as_word(a).is_some() { (b, a) } else { (a, b) };
        let ones = width.ones();
        let (left, right) = (self.as_word(a).map(|word| word & ones), self.as_word(b).map(|word| word & ones));
        let same = match (op, left, right) {
            (_, Some(_), Some(_)) => None,
            (And, _, Some(mask)) if self.possible(a) & ones & !mask == 0 => Some(a),
            (And | Or, ..) if a == b => Some(a),
            (Xor | Sub | AndNot, ..) if a == b => return self.word(0),
            (Or, _, Some(mask)) if mask == ones => Some(b),
            (AndNot, Some(mask), _) => {
                let kept = self.word(!mask & ones);
                return self.scalar(And, width, b, kept);
            }
            (Mul, _, Some(factor)) if factor.is_power_of_two() => {
                let count = self.word(factor.trailing_zeros().into());
                return self.scalar(Shl, width, a, count);
            }
            (And | AndNot | Mul, ..) => None,
            (_, _, Some(0)) => Some(a),
            (Add, _, Some(addend)) => {
                if let Node { op: Op::Scalar(Add, inner), arguments: [rest, other, _] } = self[a]
                    && let Some(other) = self.as_word(other).filter(|_| inner == width)
                {
                    let sum = self.word(other.wrapping_add(addend) & ones);
                    return self.scalar(Add, width, rest, sum);
                }
                None
            }
            _ => None,
        };
        match same {
            Some(same) if width == W32 => self.low(same),
            Some(same) => same,
            None => self.node(Op::Scalar(op, width), &[self.whole(a, width), self.whole(b, width)]),
        }
    }

    /// As [`scalar`](Self::scalar), with a constant.
    pub fn scalar_with(&mut self, op: Integer, width: Width, a: Id, b: u64) -> Id {
        let b = self.word(b & width.ones());
        self.scalar(op, width, a, b)
    }

    /// An operation on 32 bits need not wait for the high half to be cleared.
    fn whole(&self, id: Id, width: Width) -> Id {
        if width == W32 && self[id].op == Op::Low { self[id].arguments[0] } else { id }
    }

    pub fn test(&mut self, relation: Relation, width: Width, a: Id, b: Id) -> Id {
        if matches!(relation, Relation::Eq | Relation::Ne) && self.as_word(b) == Some(0) {
            let is_set = |id: Id| self.as_word(id).map(|word| word & width.ones() != 0);
            match self[a] {
                Node { op: Op::Test(..), .. } if relation == Relation::Ne => return a,
                Node { op: Op::Test(inner, width), arguments: [a, b, _] } => {
                    return self.test(inner.inverse(), width, a, b);
                }
                Node { op: Op::Choose, arguments: [condition, yes, no] }
                    if (is_set(yes), is_set(no)) == (Some(true), Some(false)) =>
                {
                    return self.test(relation, W64, condition, b);
                }
                _ => {}
            }
        }
        self.node(Op::Test(relation, width), &[self.whole(a, width), self.whole(b, width)])
    }

    pub fn not_zero(&mut self, id: Id) -> Id {
        let zero = self.word(0);
        self.test(Relation::Ne, W64, id, zero)
    }

    pub fn choose(&mut self, condition: Id, yes: Id, no: Id) -> Id {
        match self.as_word(condition) {
            Some(0) => no,
            None if yes != no => self.intern(Op::Choose, &[condition, yes, no]),
            _ => yes,
        }
    }

    pub fn low(&mut self, id: Id) -> Id {
        match self[id] {
            _ if self.possible(id) >> 32 == 0 => id,
            Node { op: Op::Concat(32), arguments: [low, ..] } => low,
            _ => self.node(Op::Low, &[id]),
        }
    }

    pub fn high(&mut self, id: Id) -> Id {
        match self[id] {
            Node { op: Op::Concat(32), arguments: [_, high, _] } => high,
            _ => self.node(Op::High, &[id]),
        }
    }

    /// `low` must have no more than `bits` bits.
    pub fn concat(&mut self, low: Id, high: Id, bits: u8) -> Id {
        match (self[low], self[high]) {
            (_, Node { op: Op::Word(0), .. }) => low,
            (Node { op: Op::Low, arguments: a }, Node { op: Op::High, arguments: b }) if bits == 32 && a == b => a[0],
            _ => self.node(Op::Concat(bits), &[low, high]),
        }
    }

    /// A lane mask from the truths of each vector, lowest first.
    pub fn lane_mask(&mut self, truths: &[Id]) -> Id {
        if let [only] = truths {
            return self.node(Op::Bits, &[*only]);
        }
        let (low, high) = truths.split_at(truths.len() / 2);
        let bits = (low.len() * self.lanes) as u8;
        let (low, high) = (self.lane_mask(low), self.lane_mask(high));
        self.concat(low, high, bits)
    }

    /// The truths in a lane mask from bit `first`. A trip through a scalar register is slow, so they come from the
    /// comparison that made the mask where they can.
    pub fn truths(&mut self, mask: Id, first: u8) -> Id {
        self.known_truths(mask, first, 2).unwrap_or_else(|| self.node(Op::Truths(first), &[mask]))
    }

    fn known_truths(&mut self, mask: Id, first: u8, depth: u32) -> Option<Id> {
        let Node { op, arguments: [a, b, _] } = self[mask];
        match op {
            _ if self.possible(mask) >> first == 0 => Some(self.mask(0)),
            Op::Bits => Some(a),
            Op::Concat(bits) if first < bits => self.known_truths(a, first, depth),
            Op::Concat(bits) => self.known_truths(b, first - bits, depth),
            Op::Low => self.known_truths(a, first, depth),
            Op::High => self.known_truths(a, first + 32, depth),
            Op::Scalar(op @ (And | Or | Xor | AndNot), _) if depth > 0 => {
                let known = [a, b].map(|side| self.known_truths(side, first, depth - 1));
                known[0].or(known[1])?;
                let [a, b] = [(a, known[0]), (b, known[1])]
                    .map(|(side, known)| known.unwrap_or_else(|| self.node(Op::Truths(first), &[side])));
                Some(self.logic(op, a, b))
            }
            _ => None,
        }
    }

    pub fn logic(&mut self, op: Integer, a: Id, b: Id) -> Id {
        let (a, b) = if op.commutes() && self.as_mask(a).is_some() { (b, a) } else { (a, b) };
        match (op, self.as_mask(b).map(|bits| (bits == 0, bits == self.all()))) {
            (And | Or, _) if a == b => a,
            (And, Some((_, true))) | (Or | Xor, Some((true, _))) => a,
            (And | AndNot, Some((true, _))) | (Or, Some((_, true))) => b,
            (Xor | AndNot, Some((_, true))) => self.invert(a),
            _ => self.node(Op::Logic(op), &[a, b]),
        }
    }

    pub fn invert(&mut self, truths: Id) -> Id {
        if self[truths].op == Op::Invert { self[truths].arguments[0] } else { self.node(Op::Invert, &[truths]) }
    }
}
