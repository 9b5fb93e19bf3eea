//! Rewrites an expression of any type as components that the ALUs work on.
//!
//! A component is a `Float`, a `Double`, an `Int32`, a `UInt32` or a condition. A complex or packed value has one for each
//! part, and a 64-bit integer two `UInt32`s. A narrower value is the low bits of a `UInt32`, with anything above them;
//! it is widened for each operation and rounded again after it.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::DataType::{self, *};
use crate::error::Result;
use crate::expression::Kind;
use crate::expression::Operator::{self, *};
use crate::{Error, Expr};

pub struct Scalarizer<'a> {
    /// The components of each of the command's inputs.
    inputs: &'a [Vec<Expr>],
    done: FxHashMap<Expr, Rc<[Expr]>>,
}

fn is_long(data_type: DataType) -> bool {
    matches!(data_type, Int64 | UInt64)
}

/// A component's bits.
pub fn words_of(component: &Expr) -> Vec<Expr> {
    match component.data_type() {
        Double => component.words().into(),
        Bool => vec![component.select(1_u32, 0_u32)],
        _ => vec![component.retype(UInt32)],
    }
}

/// The components of a value with these bits.
fn from_words(words: &[Expr], data_type: DataType) -> Vec<Expr> {
    match data_type.components() {
        (Double, _) => words.chunks(2).map(|pair| Expr::double_from([pair[0].clone(), pair[1].clone()])).collect(),
        (component @ (Float | Int32), _) => words.iter().map(|word| word.retype(component)).collect(),
        (component, count @ 2..) => (0..count).map(|index| &words[0] >> (index * component.bits())).collect(),
        _ => words.to_vec(),
    }
}

/// A component as the type in which it is worked on.
pub fn widen(value: &Expr, from: DataType) -> Expr {
    let spare = 32_u32.saturating_sub(from.bits());
    // The bits go where a `Float` has them, and a power of two mends the bias. Denormals come out right too.
    let scale = |bits: Expr, bias: i32, nan: u32| {
        bits.equals(nan).select(f32::NAN, (&bits << 20_u32).retype(Float) * 2_f32.powi(127 - bias))
    };
    match from {
        Half | FP8 | BF8 => value.retype(from).convert(Float),
        BFloat16 => (value << 16_u32).retype(Float),
        UInt8 | UInt16 => value & (u32::MAX >> spare),
        Int8 | Int16 => (value << spare).retype(Int32) >> spare,
        E8M0 => {
            let exponent = value & 0xff_u32;
            exponent.equals(0xff_u32).select(f32::NAN, (exponent << 23_u32).max(1_u32 << 22).retype(Float))
        }
        E5M3 => scale(value & 0xff_u32, 15, 0xff),
        E4M3 => scale(value & 0x7f_u32, 7, 0x7f),
        _ => value.clone(),
    }
}

/// Converts a widened component.
fn narrow(value: &Expr, to: DataType) -> Result<Expr> {
    Ok(match to {
        Bool if value.data_type() != Bool => !value.equals(Expr::from(0_u32).convert(value.data_type())),
        _ if value.data_type() == Bool && to != Bool => narrow(&value.select(1_u32, 0_u32), to)?,
        Half | FP8 | BF8 => value.convert(Float).convert(to).retype(UInt32),
        BFloat16 => {
            let bits = value.convert(Float).retype(UInt32);
            to_bfloat16(&bits, (&bits >> 16_u32 & 1_u32) + 0x7fff_u32)
        }
        Int8 | Int16 => value.convert(Int32).retype(UInt32),
        UInt8 | UInt16 => value.convert(UInt32),
        E8M0 | E5M3 | E4M3 => return Err(Error::Unsupported(format!("nothing converts to the scale {to}"))),
        _ => value.convert(to),
    })
}

/// Adds to a `Float`'s bits and drops their low half. A NaN stays one.
fn to_bfloat16(bits: &Expr, rounding: Expr) -> Expr {
    let value = bits.retype(Float);
    value.equals(&value).select((bits + rounding) >> 16_u32, 0x7fc0_u32)
}

impl<'a> Scalarizer<'a> {
    pub fn new(inputs: &'a [Vec<Expr>]) -> Self {
        Self { inputs, done: FxHashMap::default() }
    }

    pub fn components(&mut self, value: &Expr) -> Result<Rc<[Expr]>> {
        if let Some(done) = self.done.get(value) {
            return Ok(Rc::clone(done));
        }
        let data_type = value.data_type();
        let components: Rc<[_]> = match value.kind() {
            Kind::Input(index) => self.inputs[*index].clone(),
            Kind::Sum(sum) => {
                let add = |total: Expr, (term, factor): &(Expr, u32)| Ok(total + &self.components(term)?[0] * *factor);
                vec![sum.terms.iter().try_fold(sum.constant.into(), add)?]
            }
            Kind::Apply(operator, operands) => {
                let parts = operands.iter().map(|operand| self.components(operand)).collect::<Result<Vec<_>>>()?;
                apply(*operator, operands[usize::from(*operator == Select)].data_type(), data_type, &parts)?
            }
            _ if matches!(data_type, Bool | Double) => vec![value.clone()],
            _ if data_type.bits() == 64 => from_words(&value.words(), data_type),
            _ => from_words(&[value.retype(UInt32)], data_type),
        }
        .into();
        if let Some(why) = components.iter().find_map(Expr::fault) {
            return Err(Error::Invalid(why.to_owned()));
        }
        self.done.insert(value.clone(), Rc::clone(&components));
        Ok(components)
    }
}

fn apply(operator: Operator, from: DataType, to: DataType, operands: &[Rc<[Expr]>]) -> Result<Vec<Expr>> {
    let (a, (component, count)) = (&operands[0], from.components());
    Ok(match operator {
        Select => operands[1].iter().zip(&*operands[2]).map(|(chosen, other)| a[0].select(chosen, other)).collect(),
        Complex => vec![a[0].clone(), operands[1][0].clone()],
        Real | Imaginary => vec![a[usize::from(operator == Imaginary)].clone()],
        Reinterpret if component.bits() < 32 && count > 1 => {
            let (bits, mask) = (component.bits(), u32::MAX >> (32 - component.bits()));
            let word = a
                .iter()
                .zip(0..)
                .fold(0_u32.into(), |word: Expr, (part, index)| word | (part & mask) << (index * bits));
            from_words(&[word], to)
        }
        Reinterpret => from_words(&a.iter().flat_map(words_of).collect::<Vec<_>>(), to),
        ConvertStochastically if to == BFloat16 => vec![to_bfloat16(&a[0].retype(UInt32), &operands[1][0] >> 16_u32)],
        ConvertStochastically => vec![a[0].convert_stochastically(to, &operands[1][0]).retype(UInt32)],
        Convert => convert(a, from, to)?,
        _ if from.is_complex() => complex(operator, operands),
        _ if is_long(from) => long(operator, from == Int64, operands),
        _ => {
            let each = |index: usize| {
                let shift = |place: usize| place == 1 && matches!(operator, ShiftLeft | ShiftRight);
                let widened = operands.iter().enumerate().map(|(place, operand)| match shift(place) {
                    true => operand[0].clone(),
                    false => widen(&operand[index], component),
                });
                let result = match (operator, component) {
                    (_, Raw32) => return Ok(Expr::apply(operator, widened.collect())),
                    (Negate | Absolute, Float | Double) => set_sign(&a[index], operator),
                    (Negate | Absolute, _) if component.is_float() => set_sign(&widen(&a[index], component), operator),
                    _ => Expr::apply(operator, widened.collect()),
                };
                narrow(&result, to.components().0)
            };
            (0..count as usize).map(each).collect::<Result<_>>()?
        }
    })
}

/// Flips or clears a float's sign bit.
fn set_sign(value: &Expr, operator: Operator) -> Expr {
    let mut words = words_of(value);
    if let Some(high) = words.last_mut() {
        *high = if operator == Negate { &*high ^ (1_u32 << 31) } else { &*high & (u32::MAX >> 1) };
    }
    from_words(&words, value.data_type()).swap_remove(0)
}

fn convert(parts: &[Expr], from: DataType, to: DataType) -> Result<Vec<Expr>> {
    let ((component, _), (target, count)) = (from.components(), to.components());
    let mut widened: Vec<_> = parts.iter().map(|part| widen(part, component)).collect();
    if is_long(from) {
        let (low, high) = (&parts[0], parts[1].retype(if from == Int64 { Int32 } else { UInt32 }));
        widened = match target {
            Int64 | UInt64 => return Ok(parts.to_vec()),
            Bool => vec![low | &parts[1]],
            _ if target.is_integer() => vec![low.clone()],
            _ => vec![high.convert(Double).multiply_add(2_f64.powi(32), low.convert(Double))],
        };
    }
    if is_long(to) {
        return match widened[0].data_type() {
            Int32 => Ok(vec![widened[0].retype(UInt32), (&widened[0] >> 31_u32).retype(UInt32)]),
            UInt32 | Bool => Ok(vec![narrow(&widened[0], UInt32)?, 0_u32.into()]),
            _ => Err(Error::Unsupported(format!("{from} does not convert to {to}; go through Int32"))),
        };
    }
    // One number becomes a real part, or every part of a packed value.
    widened.resize(count as usize, if to.is_complex() { 0_u32.into() } else { widened[0].clone() });
    widened.iter().map(|part| narrow(part, target)).collect()
}

fn complex(operator: Operator, operands: &[Rc<[Expr]>]) -> Vec<Expr> {
    let (a, b) = (&operands[0], &operands[operands.len().min(2) - 1]);
    let minus = |value: &Expr| set_sign(value, Negate);
    let product =
        |b: [&Expr; 2]| vec![a[0].multiply_add(b[0], minus(&(&a[1] * b[1]))), a[0].multiply_add(b[1], &a[1] * b[0])];
    match operator {
        Negate => a.iter().map(minus).collect(),
        Multiply => product([&b[0], &b[1]]),
        MultiplyAdd => product([&b[0], &b[1]]).iter().zip(&*operands[2]).map(|(part, addend)| part + addend).collect(),
        Divide => {
            let norm = b[0].multiply_add(&b[0], &b[1] * &b[1]);
            product([&b[0], &minus(&b[1])]).iter().map(|part| part / &norm).collect()
        }
        _ => a.iter().zip(&**b).map(|(a, b)| Expr::apply(operator, vec![a.clone(), b.clone()])).collect(),
    }
}

fn long(operator: Operator, signed: bool, operands: &[Rc<[Expr]>]) -> Vec<Expr> {
    let (a, b, zero) = (&operands[0], &operands[operands.len().min(2) - 1], Rc::from([0_u32.into(), 0_u32.into()]));
    let of = |operator, a: &Rc<[Expr]>, b: &Rc<[Expr]>| long(operator, signed, &[Rc::clone(a), Rc::clone(b)]);
    let carry = |condition: Expr| condition.select(1_u32, 0_u32);
    let choose =
        |condition: &Expr, a: &[Expr], b: &[Expr]| vec![condition.select(&a[0], &b[0]), condition.select(&a[1], &b[1])];
    match operator {
        Add => vec![&a[0] + &b[0], &a[1] + &b[1] + carry((&a[0] + &b[0]).less_than(&a[0]))],
        Subtract => vec![&a[0] - &b[0], &a[1] - &b[1] - carry(a[0].less_than(&b[0]))],
        Multiply => vec![&a[0] * &b[0], a[0].multiply_high(&b[0]) + &a[0] * &b[1] + &a[1] * &b[0]],
        MultiplyAdd => of(Add, &of(Multiply, a, b).into(), &operands[2]),
        Negate => of(Subtract, &zero, a),
        Absolute => choose(&of(Less, a, &zero)[0], &of(Negate, a, a), a),
        Minimum => choose(&of(Less, a, b)[0], a, b),
        Maximum => choose(&of(Less, a, b)[0], b, a),
        Equal => vec![a[0].equals(&b[0]).and(a[1].equals(&b[1]))],
        Less | LessOrEqual => {
            let high = |value: &[Expr]| value[1].retype(if signed { Int32 } else { UInt32 });
            let low = Expr::apply(operator, vec![a[0].clone(), b[0].clone()]);
            vec![high(a).less_than(high(b)).or(a[1].equals(&b[1]).and(low))]
        }
        _ => a.iter().zip(&**b).map(|(a, b)| Expr::apply(operator, vec![a.clone(), b.clone()])).collect(),
    }
}
