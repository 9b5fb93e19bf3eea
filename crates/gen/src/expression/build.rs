//! Building expressions: typing, promotion and simplification.

use std::ops;

use super::Operator::{self, *};
use super::{AlgebraicProperty, Category, Expr, Kind, Sum, evaluate};
use crate::DataType::{self, Bool, UInt32};

macro_rules! literals {
    ($($from:ty => $data_type:ident, $bits:expr;)*) => {$(
        impl From<$from> for Expr {
            fn from(value: $from) -> Self {
                Self::bits($bits(value), DataType::$data_type)
            }
        }
    )*};
}

literals! {
    bool => Bool, u64::from;
    u32 => UInt32, u64::from;
    u64 => UInt64, std::convert::identity;
    i32 => Int32, |value: i32| u64::from(value as u32);
    i64 => Int64, i64::cast_unsigned;
    f32 => Float, |value: f32| u64::from(value.to_bits());
    f64 => Double, f64::to_bits;
}

impl From<&Expr> for Expr {
    fn from(value: &Self) -> Self {
        value.clone()
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $operator:ident,)*) => {$(
        impl<T: Into<Expr>> ops::$name<T> for Expr {
            type Output = Expr;

            fn $method(self, other: T) -> Expr {
                Expr::apply($operator, vec![self, other.into()])
            }
        }

        impl<T: Into<Expr>> ops::$name<T> for &Expr {
            type Output = Expr;

            fn $method(self, other: T) -> Expr {
                Expr::apply($operator, vec![self.clone(), other.into()])
            }
        }
    )*};
}

operators! {
    Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide, Rem rem Modulo,
    BitAnd bitand BitAnd, BitOr bitor BitOr, BitXor bitxor BitXor, Shl shl ShiftLeft, Shr shr ShiftRight,
}

impl ops::Neg for Expr {
    type Output = Self;

    fn neg(self) -> Self {
        Self::apply(Negate, vec![self])
    }
}

/// The opposite of a condition, or the complement of an integer.
impl ops::Not for Expr {
    type Output = Self;

    fn not(self) -> Self {
        match self.data_type() {
            Bool => Self::apply(Not, vec![self]),
            bits => &self ^ Self::bits(u64::MAX >> (64 - bits.bits().clamp(1, 64)), bits),
        }
    }
}

macro_rules! methods {
    ($($(#[$doc:meta])* $visibility:vis $method:ident($($other:ident),*) $operator:ident;)*) => {$(
        $(#[$doc])*
        $visibility fn $method(&self $(, $other: impl Into<Self>)*) -> Self {
            Self::apply($operator, vec![self.clone() $(, $other.into())*])
        }
    )*};
}

impl Expr {
    methods! {
        /// `self * factor + addend`, rounded once.
        pub multiply_add(factor, addend) MultiplyAdd;
        /// The absolute value.
        pub abs() Absolute;
        /// The smaller.
        pub min(other) Minimum;
        /// The larger.
        pub max(other) Maximum;
        /// 2 to the power of this.
        pub exp2() Exponential2;
        /// The base-2 logarithm.
        pub log2() Logarithm2;
        /// The square root.
        pub sqrt() SquareRoot;
        /// Whether it is less.
        pub less_than(other) Less;
        /// Whether it is less or equal.
        pub at_most(other) LessOrEqual;
        /// Whether it is equal.
        pub equals(other) Equal;
        /// Whether both conditions hold.
        pub and(other) And;
        /// Whether either holds.
        pub or(other) Or;
        /// `chosen` where this condition holds, and `other` elsewhere.
        pub select(chosen, other) Select;
        /// The complex number with this real part.
        pub complex(imaginary) Complex;
        /// The real part of a complex number.
        pub real() Real;
        /// Its imaginary part.
        pub imaginary() Imaginary;
        pub(crate) multiply_high(other) MultiplyHigh;
        pub(crate) first_lane() FirstLane;
        pub(crate) any_lane() AnyLane;
    }

    /// Whether it is greater.
    pub fn greater_than(&self, other: impl Into<Self>) -> Self {
        other.into().less_than(self)
    }

    /// The nearest value of another type. Floats become integers by truncation, and narrower integers wrap.
    pub fn convert(&self, to: DataType) -> Self {
        let from = self.data_type();
        let number = |side: DataType| side.is_integer() || side.is_float() && side.bits() >= 8 || side == Bool;
        let ((from_part, from_count), (to_part, to_count)) = (from.components(), to.components());
        let shapes_agree = from_count == to_count && from.is_complex() == to.is_complex() || from_count == 1;
        match self.fault() {
            _ if from == to => self.clone(),
            Some(_) => self.clone(),
            _ if number(from_part) && number(to_part) && shapes_agree => Self::fold(Convert, vec![self.clone()], to),
            _ => Self::ill_typed(format!("{from} does not convert to {to}")),
        }
    }

    /// Rounds a `Float` to `FP8`, `BF8` or `BFloat16`: away from zero as often as its place between the two nearest
    /// values says, by the high bits of the `UInt32` `random`.
    pub fn convert_stochastically(&self, to: DataType, random: impl Into<Self>) -> Self {
        let operands = vec![self.convert(DataType::Float), random.into().convert(UInt32)];
        match operands.iter().find(|operand| operand.fault().is_some()) {
            Some(fault) => fault.clone(),
            None if matches!(to, DataType::FP8 | DataType::BF8 | DataType::BFloat16) => {
                Self::fold(ConvertStochastically, operands, to)
            }
            None => Self::ill_typed(format!("stochastic rounding gives FP8, BF8 or BFloat16, not {to}")),
        }
    }

    /// The same bits, as another type of that width.
    pub fn reinterpret(&self, to: DataType) -> Self {
        match self.data_type() {
            DataType::None => self.clone(),
            from if from.bits() == to.bits() && from != Bool && to != Bool => self.retype(to),
            from => Self::ill_typed(format!("the bits of {from} cannot be taken as {to}")),
        }
    }

    /// The same register as another type. Above a narrow type's bits a register may hold anything.
    pub(crate) fn retype(&self, to: DataType) -> Self {
        match self.kind() {
            _ if self.data_type() == to => self.clone(),
            Kind::Apply(Reinterpret, operands) => operands[0].retype(to),
            _ => Self::fold(Reinterpret, vec![self.clone()], to),
        }
    }

    /// The low and the high half of 64 bits.
    pub(crate) fn words(&self) -> [Self; 2] {
        match self.kind() {
            Kind::Apply(JoinWords, words) => [words[0].clone(), words[1].clone()],
            _ => [LowWord, HighWord].map(|word| Self::fold(word, vec![self.clone()], UInt32)),
        }
    }

    pub(crate) fn double_from(words: [Self; 2]) -> Self {
        Self::fold(JoinWords, words.into(), DataType::Double)
    }

    pub(crate) fn div_ceil(&self, divisor: u32) -> Self {
        (self + (divisor - 1)) / divisor
    }

    /// Types an operation, promotes its operands, and simplifies it.
    pub(crate) fn apply(operator: Operator, mut operands: Vec<Self>) -> Self {
        if let Some(fault) = operands.iter().find(|operand| operand.fault().is_some()) {
            return fault.clone();
        }
        let (condition, values) = operands.split_at_mut(usize::from(operator == Select));
        let shifts = matches!(operator, ShiftLeft | ShiftRight);
        let types = values.iter().take(if shifts { 1 } else { 3 }).map(Self::data_type);
        let common = types.reduce(DataType::promoted).unwrap_or(DataType::None);
        let result = match (operator.category(), operator, common) {
            (_, Complex, DataType::Float) => DataType::ComplexFloat,
            (_, Complex, DataType::Double) => DataType::ComplexDouble,
            (_, Real | Imaginary, _) if common.is_complex() => common.components().0,
            (Category::Conversion, ..) => DataType::None,
            (Category::Comparison | Category::Logical, ..) => Bool,
            _ => common,
        };
        let suits = operator.takes(common)
            && condition.iter().all(|condition| condition.data_type() == Bool)
            && (!shifts || values[1].data_type().is_integer());
        if !suits || result == DataType::None {
            let types: Vec<_> = operands.iter().map(|operand| operand.data_type().name()).collect();
            return Self::ill_typed(format!("`{operator}` does not apply to {}", types.join(" and ")));
        }
        for (index, value) in values.iter_mut().enumerate() {
            *value = value.convert(if shifts && index == 1 { UInt32 } else { common });
        }
        Self::simplify(operator, operands, result)
    }

    fn simplify(operator: Operator, mut operands: Vec<Self>, result: DataType) -> Self {
        if operator.is(AlgebraicProperty::Commutative) {
            operands.sort_by_key(|operand| (operand.constant().is_some(), operand.0.hash));
        }
        let (a, constant) = (&operands[0], operands.get(1).and_then(Self::constant));
        if let (Some(_), Kind::Apply(inner, pair)) = (constant, a.kind())
            && *inner == operator
            && operator.is(AlgebraicProperty::Associative)
            && result.is_integer()
            && pair[1].constant().is_some()
        {
            let folded = Self::simplify(operator, vec![pair[1].clone(), operands[1].clone()], result);
            return Self::simplify(operator, vec![pair[0].clone(), folded], result);
        }
        let (index, small) = (a.data_type() == UInt32, constant.map(|constant| constant as u32));
        match (operator, small) {
            (Select, _) if a.constant().is_some() => operands[if a.constant() == Some(0) { 2 } else { 1 }].clone(),
            (Select, _) if operands[1] == operands[2] => operands[1].clone(),
            (And, Some(1)) | (Or, Some(0)) => a.clone(),
            (And | Or, Some(_)) => operands[1].clone(),
            (FirstLane | AnyLane, _) if a.is_scalar() => a.clone(),
            (ShiftLeft | ShiftRight, Some(0)) => a.clone(),
            _ if !index => Self::fold(operator, operands, result),
            (Add, _) => Sum::of(a).plus(&operands[1], 1).finish(),
            (Subtract, _) => Sum::of(a).plus(&operands[1], u32::MAX).finish(),
            (Negate, _) => Sum::default().plus(a, u32::MAX).finish(),
            (MultiplyAdd, _) => a * &operands[1] + &operands[2],
            (Multiply, Some(factor)) => Sum::default().plus(a, factor).finish(),
            (ShiftLeft, Some(shift)) => Sum::default().plus(a, 1 << (shift % 32)).finish(),
            (Divide | Modulo, Some(0)) => Self::ill_typed("an integer is divided by zero".to_owned()),
            (Divide, Some(divisor)) => Sum::divide(a, divisor).0,
            (Modulo, Some(divisor)) => Sum::divide(a, divisor).1,
            (Absolute, _) | (BitXor | BitOr | Maximum, Some(0)) => a.clone(),
            (Minimum, Some(bound)) if a.largest() <= bound => a.clone(),
            (Less, Some(bound)) if a.largest() < bound => true.into(),
            _ => Self::fold(operator, operands, result),
        }
    }

    /// Evaluates an operation on constants, or else makes its node.
    fn fold(operator: Operator, operands: Vec<Self>, result: DataType) -> Self {
        let constants: Option<Vec<_>> = operands.iter().map(Self::constant).collect();
        let folded = constants.and_then(|bits| evaluate::operate(operator, operands[0].data_type(), result, &bits));
        if let Some(bits) = folded {
            return Self::bits(bits, result);
        }
        let largest = |index: usize| operands[index].largest();
        let max = match operator {
            _ if result != UInt32 => u32::MAX,
            Multiply => largest(0).saturating_mul(largest(1)),
            Divide | ShiftRight | FirstLane => largest(0),
            Modulo | Minimum | BitAnd => largest(0).min(largest(1)),
            Maximum => largest(0).max(largest(1)),
            BitXor | BitOr => u32::MAX.unbounded_shr((largest(0) | largest(1)).leading_zeros()),
            Select => largest(1).max(largest(2)),
            _ => u32::MAX,
        };
        Self::new(Kind::Apply(operator, operands), result, max)
    }
}
