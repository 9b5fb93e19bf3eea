//! From a number in the text to an inline constant or a literal, by LLVM's rules.

use half::{bf16, f16};

use crate::NumberType::{B16, Bf16, F16, F64, I16, PackedBf16, PackedF16};
use crate::{InlineFloat, Operand, Value};

/// A number in the text.
#[derive(Clone, Copy)]
pub enum Number {
    Integer(i64),
    Float(f64),
}

/// What the place of a constant allows.
#[derive(Clone, Copy)]
pub struct Room {
    /// The literal may have 64 bits.
    pub long_literal: bool,
    /// It must be a literal, of so many words.
    pub forced_words: Option<u8>,
}

/// Whether a value has so many bits, read as signed or as unsigned.
fn fits(value: i64, bits: u32) -> bool {
    (-1 << (bits - 1)..1 << bits).contains(&value)
}

/// The bits that `number` stands for in an operand like `like`.
pub fn bits(like: &Operand, number: Number) -> Result<u64, &'static str> {
    match (number, like.number_type) {
        (Number::Float(value), F64) => Ok(value.to_bits()),
        (Number::Float(value), _) if like.is_64_bit() => like
            .inline_equal(value.to_bits())
            .map(|_| value.to_bits())
            .ok_or("a 64-bit integer operand takes a float only if it is an inline constant"),
        (Number::Float(value), number_type) => {
            // 1/2π is written with the digits of a single, whatever its type.
            if (value as f32).to_bits() == InlineFloat::InverseTwoPi.bits(crate::NumberType::F32) as u32 {
                return Ok(InlineFloat::InverseTwoPi.bits(number_type));
            }
            let (bits, rounded, normal) = match number_type {
                F16 | PackedF16 => {
                    let half = f16::from_f64(value);
                    (half.to_bits().into(), half.to_f64(), half.is_normal())
                }
                Bf16 | PackedBf16 => {
                    let half = bf16::from_f64(value);
                    (half.to_bits().into(), half.to_f64(), half.is_normal())
                }
                _ => ((value as f32).to_bits(), f64::from(value as f32), (value as f32).is_normal()),
            };
            if normal || rounded == value { Ok(bits.into()) } else { Err("this number is out of the operand's range") }
        }
        // Unless it is an inline integer, a word is the high half of a double.
        (Number::Integer(value), F64) if fits(value, 32) && !(-16..=64).contains(&value) => Ok((value as u64) << 32),
        (Number::Integer(value), _) if like.is_64_bit() => Ok(value as u64),
        (Number::Integer(value), B16 | I16 | F16 | Bf16) if !fits(value, 16) => {
            Err("this number has more than 16 bits")
        }
        (Number::Integer(value), _) if !fits(value, 32) => Err("this number has more than 32 bits"),
        (Number::Integer(value), _) => Ok(u64::from(value as u32)),
    }
}

/// The shortest constant that gives `bits`, and whether it loses some of them.
pub fn encode(like: &Operand, number: Number, bits: u64, room: Room) -> Result<(Value, bool), &'static str> {
    let double = like.number_type == F64;
    Ok(match (room.forced_words, number) {
        (None, _) if let Some(inline) = like.inline_equal(bits) => (inline, false),
        (Some(2), _) if !like.is_64_bit() => (Value::Literal(bits as u32), false),
        (Some(2), _) if !room.long_literal => return Err("this operand cannot be a 64-bit literal"),
        (Some(2), Number::Integer(value)) => (Value::Literal64(value as u64), false),
        (Some(2), _) => (Value::Literal64(bits), false),
        (Some(_), Number::Integer(value)) if fits(value, 32) => (Value::Literal(value as u32), false),
        _ if matches!(like.number_type, F16 | Bf16) => (Value::Literal(bits as u32 & 0xffff), false),
        _ if !like.is_64_bit() => (Value::Literal(bits as u32), false),
        _ if double && bits as u32 == 0 => (Value::Literal((bits >> 32) as u32), false),
        (None, _) if room.long_literal && (double || bits >> 31 != 0) => (Value::Literal64(bits), false),
        (_, Number::Float(_)) if double => (Value::Literal((bits >> 32) as u32), true),
        _ if !double && fits(bits as i64, 32) => (Value::Literal(bits as u32), false),
        _ => return Err("a literal has only 32 bits here"),
    })
}
