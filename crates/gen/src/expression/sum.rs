//! Sums of `UInt32` terms: the canonical form of indices and addresses.

use super::{Expr, Kind, Operator};
use crate::DataType;

/// `constant + Σ term × coefficient`, modulo 2³². No term is a sum or a constant, and terms are in order of hash.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Sum {
    pub terms: Vec<(Expr, u32)>,
    pub constant: u32,
}

impl Sum {
    pub fn of(value: &Expr) -> Self {
        match value.kind() {
            Kind::Sum(sum) => sum.clone(),
            Kind::Constant(bits) => Self { terms: Vec::new(), constant: *bits as u32 },
            _ => Self { terms: vec![(value.clone(), 1)], constant: 0 },
        }
    }

    /// Adds `value × factor`.
    pub fn plus(mut self, value: &Expr, factor: u32) -> Self {
        let mut add = |term: &Expr, coefficient: u32| match self.terms.iter_mut().find(|(own, _)| own == term) {
            Some((_, own)) => *own = own.wrapping_add(coefficient),
            None => self.terms.push((term.clone(), coefficient)),
        };
        let constant = match value.kind() {
            Kind::Sum(sum) => {
                sum.terms.iter().for_each(|(term, coefficient)| add(term, coefficient.wrapping_mul(factor)));
                sum.constant
            }
            Kind::Constant(bits) => *bits as u32,
            _ => {
                add(value, factor);
                0
            }
        };
        self.constant = self.constant.wrapping_add(constant.wrapping_mul(factor));
        self
    }

    /// Its largest value, unless it can wrap.
    fn largest(&self) -> Option<u32> {
        let add = |total: u32, (term, factor): &(Expr, u32)| total.checked_add(term.largest().checked_mul(*factor)?);
        self.terms.iter().try_fold(self.constant, add)
    }

    pub fn finish(mut self) -> Expr {
        self.terms.retain(|&(_, coefficient)| coefficient != 0);
        self.terms.sort_by_key(|(term, _)| (term.0.reads, term.0.hash));
        match (&self.terms[..], self.constant) {
            ([], constant) => constant.into(),
            ([(term, 1)], 0) => term.clone(),
            _ => {
                let max = self.largest().unwrap_or(u32::MAX);
                Expr::index(Kind::Sum(self), max)
            }
        }
    }

    /// The quotient and the remainder. Terms that the divisor divides stay out of the division, so that
    /// `(lane + 16 × tile) / 16` is `lane / 16 + tile`.
    pub fn divide(value: &Expr, divisor: u32) -> (Expr, Expr) {
        let sum = Self::of(value);
        let (mut whole, mut rest) = (Self::default(), Self::default());
        let mut common = 1;
        if sum.largest().is_some() {
            for (term, coefficient) in sum.terms {
                match coefficient % divisor {
                    0 => whole.terms.push((term, coefficient / divisor)),
                    _ => rest.terms.push((term, coefficient)),
                }
            }
            (whole.constant, rest.constant) = (sum.constant / divisor, sum.constant % divisor);
            common = rest.terms.iter().fold(divisor, |common, &(_, coefficient)| gcd(common, coefficient));
        } else {
            rest = sum;
        }
        // What is below a factor common to the divisor and all the terms cannot carry.
        let low = rest.constant % common;
        rest.constant /= common;
        rest.terms.iter_mut().for_each(|(_, coefficient)| *coefficient /= common);
        let (rest, divisor) = (rest.finish(), divisor / common);
        let (quotient, remainder) = if rest.largest() < divisor {
            (0_u32.into(), rest)
        } else {
            let apply = |operator, max| {
                Expr::new(Kind::Apply(operator, vec![rest.clone(), divisor.into()]), DataType::UInt32, max)
            };
            (apply(Operator::Divide, rest.largest() / divisor), apply(Operator::Modulo, divisor - 1))
        };
        let low = Self { terms: Vec::new(), constant: low };
        (whole.plus(&quotient, 1).finish(), low.plus(&remainder, common).finish())
    }
}

pub fn gcd(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { gcd(b, a % b) }
}

impl Expr {
    /// An address without the part of its constant that an offset field below `limit` can hold, and that part.
    pub(crate) fn split_offset(&self, limit: u32) -> (Self, u32) {
        let mut sum = Sum::of(self);
        let offset = if sum.constant < 1 << 31 { sum.constant % limit } else { 0 };
        sum.constant -= offset;
        (if offset == 0 { self.clone() } else { sum.finish() }, offset)
    }
}
