//! Evaluating expressions on the host: constants while generating, and arguments at launch.

use super::Operator::{self, *};
use super::{Expr, Kind};
use crate::DataType::{self, Bool, Double, Float};

impl Expr {
    /// Its bits, given those of its leaves, unless it needs an operation that only the GPU does.
    pub(crate) fn evaluate(&self, leaf: &impl Fn(&Kind) -> Option<u64>) -> Option<u64> {
        match self.kind() {
            Kind::Constant(bits) => Some(*bits),
            Kind::Sum(sum) => {
                let add = |total: u32, (term, factor): &(Self, u32)| {
                    Some(total.wrapping_add((term.evaluate(leaf)? as u32).wrapping_mul(*factor)))
                };
                sum.terms.iter().try_fold(sum.constant, add).map(u64::from)
            }
            Kind::Apply(operator, operands) => {
                let mut bits = [0; 3];
                for (bits, operand) in bits.iter_mut().zip(operands) {
                    *bits = operand.evaluate(leaf)?;
                }
                operate(*operator, operands[0].data_type(), self.data_type(), &bits)
            }
            other => leaf(other),
        }
    }

    /// Whether the host works it out at launch. The launch header does unsigned arithmetic alone.
    pub(crate) fn is_for_host(&self) -> bool {
        self.evaluation_time() <= super::EvaluationTime::KernelLaunch
            && matches!(self.data_type(), DataType::UInt32 | DataType::UInt64 | Bool)
            && !matches!(self.kind(), Kind::Apply(LowWord | HighWord, _))
            && self.operands().all(Self::is_for_host)
    }
}

/// Applies an operator whose first operand has type `from`.
pub fn operate(operator: Operator, from: DataType, to: DataType, bits: &[u64]) -> Option<u64> {
    let at = |index: usize| bits.get(index).copied().unwrap_or(0);
    let whole = |side: DataType| side.is_integer() || side == Bool;
    let integer = |index| match from.is_signed_integer() {
        true => i128::from(at(index).cast_signed() << (64 - from.bits()) >> (64 - from.bits())),
        false => i128::from(at(index)),
    };
    let real =
        |index| if from == Float { f64::from(f32::from_bits(at(index) as u32)) } else { f64::from_bits(at(index)) };
    let wrap = |value: i128| value as u64 & u64::MAX >> (64 - to.bits().clamp(1, 64));
    // Rounding to f64 first does no harm to one basic operation on f32.
    let round = |value: f64| if to == Float { u64::from((value as f32).to_bits()) } else { value.to_bits() };
    match (operator, from, to) {
        (Select, ..) => Some(if at(0) != 0 { at(1) } else { at(2) }),
        (Reinterpret | LowWord, ..) => Some(wrap(at(0).into())),
        (HighWord, ..) => Some(at(0) >> 32),
        (JoinWords, ..) => Some(at(0) | at(1) << 32),
        (Convert, _, Bool) if whole(from) => Some(u64::from(at(0) != 0)),
        (Convert, _, Float) if whole(from) => Some((integer(0) as f32).to_bits().into()),
        (Convert, _, Double) if whole(from) => Some((integer(0) as f64).to_bits()),
        _ if whole(from) && whole(to) => on_integers(operator, integer(0), integer(1), at(1)).map(wrap),
        (Less, Float | Double, _) => Some(u64::from(real(0) < real(1))),
        (LessOrEqual, Float | Double, _) => Some(u64::from(real(0) <= real(1))),
        (Equal, Float | Double, _) => Some(u64::from(real(0) == real(1))),
        (_, Float | Double, Float | Double) => Some(round(match operator {
            Convert => real(0),
            Add => real(0) + real(1),
            Subtract => real(0) - real(1),
            Multiply => real(0) * real(1),
            Divide => real(0) / real(1),
            Negate => -real(0),
            Absolute => real(0).abs(),
            _ => return None,
        })),
        _ => None,
    }
}

fn on_integers(operator: Operator, a: i128, b: i128, shift: u64) -> Option<i128> {
    Some(match operator {
        Convert | FirstLane | AnyLane => a,
        Add => a + b,
        Subtract => a - b,
        Multiply => a.wrapping_mul(b),
        MultiplyHigh => (a * b) >> 32,
        Divide => a.checked_div(b).unwrap_or(0),
        Modulo => a.checked_rem(b).unwrap_or(a),
        Negate => -a,
        Absolute => a.abs(),
        Minimum => a.min(b),
        Maximum => a.max(b),
        BitAnd | And => a & b,
        BitOr | Or => a | b,
        BitXor => a ^ b,
        ShiftLeft => a << (shift % 32),
        ShiftRight => a >> (shift % 32),
        Less => (a < b).into(),
        LessOrEqual => (a <= b).into(),
        Equal => (a == b).into(),
        Not => (a == 0).into(),
        // Granlund and Montgomery's round-up method, with the multiplier's 33rd bit left implicit.
        MagicShift => magic_shift(a).into(),
        MagicMultiplier => (((1 << magic_shift(a)) - a.max(1)) << 32) / a.max(1) + 1,
        _ => return None,
    })
}

fn magic_shift(divisor: i128) -> u32 {
    (divisor as u64).max(1).next_power_of_two().ilog2()
}
