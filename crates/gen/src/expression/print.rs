//! Expressions as text: for people, and as C for the launch header.

use std::fmt::{self, Display, Formatter};

use super::Operator::*;
use super::{Expr, Kind};
use crate::DataType;

/// Prints an expression, as C if it has the prefix of the header's helper functions.
struct Text<'a> {
    value: &'a Expr,
    c_prefix: Option<&'a str>,
    nested: bool,
}

impl Expr {
    /// An expression [for the host](Self::is_for_host) as C, in which `p` points to the parameters.
    pub(crate) fn in_c<'a>(&'a self, prefix: &'a str) -> impl Display + 'a {
        Text { value: self, c_prefix: Some(prefix), nested: false }
    }
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Text { value: self, c_prefix: None, nested: false }.fmt(f)
    }
}

impl fmt::Debug for Expr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{self}: {}", self.data_type())
    }
}

impl Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let inner = |value| Text { value, nested: true, ..*self };
        let whole = |value| Text { value, nested: false, ..*self };
        let (open, close) = if self.nested { ("(", ")") } else { ("", "") };
        let (data_type, c) = (self.value.data_type(), self.c_prefix.is_some());
        let wide = data_type.bits() == 64;
        let (cast, suffix) = match (c, wide) {
            (false, _) => ("", ""),
            (true, false) => ("(uint32_t)", "u"),
            (true, true) => ("(uint64_t)", "ull"),
        };
        match self.value.kind() {
            Kind::Constant(bits) => match data_type {
                DataType::Float => write!(f, "{:?}", f32::from_bits(*bits as u32)),
                DataType::Double => write!(f, "{:?}", f64::from_bits(*bits)),
                DataType::Int32 => write!(f, "{}", *bits as i32),
                _ => write!(f, "{bits}{suffix}"),
            },
            Kind::Parameter(_, name) if c => write!(f, "{cast}p->{name}"),
            Kind::Parameter(_, name) => f.write_str(name),
            Kind::Input(index) => write!(f, "input{index}"),
            Kind::Register(register) => write!(f, "{register}"),
            Kind::WorkItem => f.write_str("work_item"),
            Kind::Workgroup => f.write_str("workgroup"),
            Kind::IllTyped(why) => write!(f, "<{why}>"),
            Kind::Sum(sum) => {
                let mut terms: Vec<_> = sum.terms.iter().map(|(term, factor)| (Some(term), *factor as i32)).collect();
                terms.extend((sum.constant != 0).then_some((None, sum.constant as i32)));
                terms.sort_by_key(|&(_, factor)| factor < 0);
                f.write_str(open)?;
                for (index, (term, factor)) in terms.into_iter().enumerate() {
                    f.write_str([["", "-"], [" + ", " - "]][usize::from(index > 0)][usize::from(factor < 0)])?;
                    match (term, factor.unsigned_abs()) {
                        (Some(term), 1) => write!(f, "{}", inner(term))?,
                        (Some(term), factor) => write!(f, "{factor}{suffix} * {}", inner(term))?,
                        (None, constant) => write!(f, "{constant}{suffix}")?,
                    }
                }
                f.write_str(close)
            }
            Kind::Apply(operator, operands) => match (operator, &operands[..]) {
                (Convert, [a]) if data_type == DataType::Bool => write!(f, "{open}{} != 0{close}", inner(a)),
                (Convert | Reinterpret, [a]) if c || data_type == DataType::UInt64 => write!(f, "{cast}{}", inner(a)),
                (Convert, [a]) => write!(f, "{data_type}({})", whole(a)),
                (Not, [a]) => write!(f, "!{}", inner(a)),
                (Negate, [a]) => write!(f, "{open}-{}{close}", inner(a)),
                (Absolute, [a]) if c => write!(f, "{}", inner(a)),
                (Select, [a, b, c]) => write!(f, "{open}{} ? {} : {}{close}", inner(a), inner(b), inner(c)),
                (MultiplyAdd, [a, b, d]) if c => write!(f, "{open}{} * {} + {}{close}", inner(a), inner(b), inner(d)),
                (ShiftLeft | ShiftRight, [a, b]) if c => write!(f, "({} {operator} {} % 32)", inner(a), inner(b)),
                // C traps on a division by zero.
                (Divide | Modulo, [a, b]) if c && b.constant().is_none() => {
                    let by_zero = if *operator == Divide { "0u".to_owned() } else { inner(a).to_string() };
                    write!(f, "({1} ? {0} {operator} {1} : {by_zero})", inner(a), inner(b))
                }
                (_, [a, b]) if !operator.name().starts_with(char::is_alphabetic) => {
                    write!(f, "{open}{} {operator} {}{close}", inner(a), inner(b))
                }
                _ => {
                    self.c_prefix.map_or(Ok(()), |prefix| write!(f, "{cast}{prefix}_"))?;
                    write!(f, "{operator}(")?;
                    for (index, operand) in operands.iter().enumerate() {
                        write!(f, "{}{}", if index > 0 { ", " } else { "" }, whole(operand))?;
                    }
                    f.write_str(")")
                }
            },
        }
    }
}
