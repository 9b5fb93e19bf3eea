//! The hardware's 9-bit source numbers, which name registers and constants.

use crate::encoding::{Bits, Meaning, Words};
use crate::{Family, Generation, InlineFloat, Special, Value};

pub const VCC: u16 = 106;
pub const FIRST_TTMP: u16 = 108;
pub const EXEC: u16 = 126;
/// On gfx1250; `lds_direct` before gfx11.
pub const LITERAL64: u16 = 254;
pub const LITERAL: u16 = 255;
pub const FIRST_VGPR: u16 = 256;

/// The source number that a field holds.
#[inline]
pub fn number(bits: Bits, words: &Words) -> u16 {
    let raw = bits.get(words) as u16;
    match bits.meaning {
        Meaning::Vgpr => FIRST_VGPR + raw,
        Meaning::Group(size) => raw * u16::from(size),
        Meaning::Plain | Meaning::Signed => raw,
    }
}

/// The number of `null`. gfx11 swapped it with `m0`.
pub fn null(family: Family) -> u16 {
    if family.generation() >= Generation::Gfx11 { 124 } else { 125 }
}

pub fn is_literal(family: Family, number: u16) -> bool {
    number == LITERAL || number == LITERAL64 && family == Family::Gfx1250
}

/// Scalar pairs start at an even register and longer runs at a multiple of four: the hardware ignores the low bits.
pub fn align(number: u16, dwords: u8) -> u16 {
    match (number, dwords) {
        (0..VCC | FIRST_TTMP..124, 2) => number & !1,
        (0..VCC | FIRST_TTMP..124, 3..) => number & !3,
        _ => number,
    }
}

/// What an aligned number other than a literal's names; `None` if it is reserved, or the run leaves the scalar registers.
#[inline]
pub fn value(family: Family, number: u16, dwords: u8) -> Option<Value> {
    let end = number + u16::from(dwords);
    let gfx9 = family.generation() == Generation::Gfx9;
    let special = match number {
        FIRST_VGPR.. => return Some(Value::Vgpr(number - FIRST_VGPR)),
        102 if gfx9 => Special::FlatScratchLo,
        103 if gfx9 => Special::FlatScratchHi,
        104 if gfx9 => Special::XnackMaskLo,
        105 if gfx9 => Special::XnackMaskHi,
        0..VCC => return (end <= VCC).then_some(Value::Sgpr(number as u8)),
        VCC => Special::VccLo,
        107 => Special::VccHi,
        FIRST_TTMP..124 => return (end <= 124).then_some(Value::Ttmp((number - FIRST_TTMP) as u8)),
        124 | 125 if number == null(family) => Special::Null,
        124 | 125 => Special::M0,
        EXEC => Special::ExecLo,
        127 => Special::ExecHi,
        128..=192 => return Some(Value::Integer((number - 128) as i8)),
        193..=208 => return Some(Value::Integer(-((number - 192) as i8))),
        230 => Special::FlatScratchBaseLo,
        231 => Special::FlatScratchBaseHi,
        235 => Special::SharedBase,
        236 => Special::SharedLimit,
        237 => Special::PrivateBase,
        238 => Special::PrivateLimit,
        239 => Special::PopsExitingWaveId,
        240..=248 => return Some(Value::Float(InlineFloat::ALL[usize::from(number - 240)])),
        251 => Special::Vccz,
        252 => Special::Execz,
        253 => Special::Scc,
        254 => Special::LdsDirect,
        _ => return None,
    };
    let starts_no_pair = matches!(
        special,
        Special::FlatScratchHi
            | Special::XnackMaskHi
            | Special::VccHi
            | Special::M0
            | Special::ExecHi
            | Special::LdsDirect
    );
    (dwords == 1 || !starts_no_pair).then_some(Value::Special(special))
}

/// The number of an inline constant.
pub fn of_constant(constant: Value) -> Option<u16> {
    match constant {
        Value::Integer(value @ 0..) => Some(128 + value as u16),
        Value::Integer(value) => Some(192 + u16::from(value.unsigned_abs())),
        Value::Float(value) => Some(240 + value as u16),
        _ => None,
    }
}

/// Every named register and source of a family, with its number.
pub fn specials(family: Family) -> impl Iterator<Item = (Special, u16)> {
    (102..FIRST_TTMP).chain(124..128).chain(230..240).chain(251..LITERAL).filter_map(move |number| {
        let Some(Value::Special(special)) = value(family, number, 1) else { return None };
        let exists = match special {
            Special::Null => family.generation() > Generation::Gfx9,
            Special::FlatScratchBaseLo | Special::FlatScratchBaseHi => family == Family::Gfx1250,
            Special::PopsExitingWaveId | Special::Vccz | Special::Execz => family.generation() < Generation::Gfx11,
            Special::LdsDirect => family <= Family::Gfx908 || (Family::Gfx1010..=Family::Gfx1201).contains(&family),
            _ => true,
        };
        exists.then_some((special, number))
    })
}
