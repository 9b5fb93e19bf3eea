//! Registers and constants as text.

use std::fmt::{self, Display};

use super::Printer;
use crate::table::{Slot, Source};
use crate::{Format, Half, InlineFloat, NumberType, Operand, Value};

pub fn register(file: &str, first: u16, dwords: u8) -> impl Display {
    fmt::from_fn(move |f| match dwords {
        1 => write!(f, "{file}{first}"),
        _ => write!(f, "{file}[{first}:{}]", first + u16::from(dwords) - 1),
    })
}

/// Its registers or its constant, without modifiers.
impl Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const FLOATS: [&str; 9] = ["0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", "0.15915494"];
        match self.value {
            Value::Sgpr(index) => register("s", index.into(), self.dwords).fmt(f),
            Value::Ttmp(index) => register("ttmp", index.into(), self.dwords).fmt(f),
            Value::Agpr(index) => register("a", index, self.dwords).fmt(f),
            Value::Vgpr(index) => match self.half {
                None => register("v", index, self.dwords).fmt(f),
                Some(Half::Low) => write!(f, "v{index}.l"),
                Some(Half::High) => write!(f, "v{index}.h"),
            },
            Value::Special(special) => f.write_str(special.name(self.dwords > 1)),
            Value::Integer(value) => write!(f, "{value}"),
            Value::Float(InlineFloat::InverseTwoPi) if self.is_64_bit() => f.write_str("0.15915494309189532"),
            Value::Float(value) => f.write_str(FLOATS[value as usize]),
            Value::Literal(word) => write!(f, "{word:#x}"),
            Value::Literal64(bits) => write!(f, "{bits:#x}"),
        }
    }
}

impl Printer<'_> {
    pub(super) fn operand(&mut self, slot: &Slot, operand: &Operand) -> fmt::Result {
        // A minus before a constant would read as part of it.
        let (open, close) = match (operand.neg, operand.abs) {
            _ if operand.sext => ("sext(", ")"),
            (true, true) => ("-|", "|"),
            (false, true) => ("|", "|"),
            (true, false) if self.prints_as_number(slot, operand) => ("neg(", ")"),
            (true, false) => ("-", ""),
            (false, false) => ("", ""),
        };
        self.out.write_str(open)?;
        self.value(slot, &Operand { number_type: slot.printed_type, ..*operand })?;
        if let (Value::Vgpr(index), base @ 1..) =
            (operand.value, self.instruction.vgpr_base(slot.role, self.surroundings.vgpr_msb))
        {
            write!(self.out, " /*{}*/", Operand { value: Value::Vgpr(base + index), ..*operand })?;
        }
        self.out.write_str(close)
    }

    fn prints_as_number(&self, slot: &Slot, operand: &Operand) -> bool {
        operand.constant().is_some()
            && self.forced_literal(slot, &Operand { number_type: slot.printed_type, ..*operand }).is_none()
    }

    /// `lit` or `lit64` where the bare number would assemble to a shorter form.
    fn forced_literal(&self, slot: &Slot, operand: &Operand) -> Option<&'static str> {
        match operand.value {
            Value::Literal64(bits) if bits >> 32 == 0 => Some("lit64"),
            Value::Literal(_) if slot.source == Source::Literal || operand.number_type == NumberType::F64 => None,
            Value::Literal(word) => operand.inline_equal(word.into()).map(|_| "lit"),
            _ => None,
        }
    }

    fn value(&mut self, slot: &Slot, operand: &Operand) -> fmt::Result {
        if let Some(wrapper) = self.forced_literal(slot, operand) {
            return write!(self.out, "{wrapper}({operand})");
        }
        let value = match (operand.value, operand.constant()) {
            (Value::Literal(_), _) if slot.source == Source::Literal && self.instruction.format() != Format::Sopk => {
                operand.value
            }
            (Value::Literal(_) | Value::Literal64(_), Some(bits)) => {
                operand.inline_equal(bits).unwrap_or(match operand.number_type {
                    NumberType::B16 | NumberType::I16 | NumberType::F16 => Value::Literal64(bits & 0xffff),
                    NumberType::F64 if bits as u32 == 0 => Value::Literal64(bits >> 32),
                    _ if matches!(operand.value, Value::Literal(_)) => operand.value,
                    _ if operand.is_64_bit() => operand.value,
                    _ => Value::Literal(bits as u32),
                })
            }
            // LLVM shows the half-precision bits, though the hardware gives an integer operand the single-precision ones.
            (Value::Float(float), _) if matches!(operand.number_type, NumberType::B16 | NumberType::I16) => {
                Value::Literal64(float.bits(NumberType::F16))
            }
            _ => operand.value,
        };
        write!(self.out, "{}", Operand { value, ..*operand })
    }
}
