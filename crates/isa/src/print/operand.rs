//! Registers and constants as text.

use std::fmt::{self, Display};

use super::Printer;
use crate::table::{Slot, Source};
use crate::{Format, Half, InlineFloat, NumberType, Operand, Special, Value};

impl Special {
    /// LLVM's name for it, alone or as the start of a pair.
    fn name(self, pair: bool) -> &'static str {
        let name = match self {
            Self::FlatScratchLo => "flat_scratch_lo",
            Self::FlatScratchHi => "flat_scratch_hi",
            Self::XnackMaskLo => "xnack_mask_lo",
            Self::XnackMaskHi => "xnack_mask_hi",
            Self::VccLo => "vcc_lo",
            Self::VccHi => "vcc_hi",
            Self::M0 => "m0",
            Self::Null => "null",
            Self::ExecLo => "exec_lo",
            Self::ExecHi => "exec_hi",
            Self::FlatScratchBaseLo => return "src_flat_scratch_base_lo",
            Self::FlatScratchBaseHi => "src_flat_scratch_base_hi",
            Self::SharedBase => "src_shared_base",
            Self::SharedLimit => "src_shared_limit",
            Self::PrivateBase => "src_private_base",
            Self::PrivateLimit => "src_private_limit",
            Self::PopsExitingWaveId => "src_pops_exiting_wave_id",
            Self::Vccz => "src_vccz",
            Self::Execz => "src_execz",
            Self::Scc => "src_scc",
            Self::LdsDirect => "src_lds_direct",
        };
        name.strip_suffix("_lo").filter(|_| pair).unwrap_or(name)
    }
}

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

/// The inline constant that has these bits in an operand of this type, by LLVM's rules.
fn inline_equal(operand: &Operand, bits: u64) -> Option<Value> {
    let (integer, bits) = match operand.number_type {
        _ if operand.is_64_bit() => (bits as i64, bits),
        NumberType::F16 | NumberType::Bf16 => (i64::from(bits as i16), bits & 0xffff),
        _ => (i64::from(bits as i32), bits & 0xffff_ffff),
    };
    let float = || {
        InlineFloat::ALL
            .map(Value::Float)
            .into_iter()
            .find(|&value| Operand { value, ..*operand }.constant() == Some(bits))
    };
    if (-16..=64).contains(&integer) { Some(Value::Integer(integer as i8)) } else { float() }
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
            Value::Literal(word) => inline_equal(operand, word.into()).map(|_| "lit"),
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
                inline_equal(operand, bits).unwrap_or(match operand.number_type {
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
