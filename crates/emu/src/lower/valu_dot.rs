//! Dot products of the two, four or eight elements in a dword.

use wavetank_isa::{Field, Generation, Half, SmallFloat, Value as Place};

use super::builder::{Value, constant};
use super::operands::{DESTINATION, Type, Valu};
use super::{Result, UNKNOWN};
use crate::ops::convert::{BF16_FROM_F32, F32_FROM_F16};
use crate::ops::float;
use crate::ops::integer::{AND, DOT2, DOT2_SATURATING, DOT4, DOT8, PACK, SHL};
use crate::ops::small_float::F32_FROM_SMALL;

impl Valu<'_> {
    pub fn dot(&mut self, stem: &str, result: &str, source: &str) -> Result {
        let addend = if stem.ends_with('c') { DESTINATION } else { 2 };
        if source.contains('f') {
            return self.float_dot(stem, result, source, addend);
        }
        let signs = match source {
            "iu8" | "iu4" => self.instruction.field(Field::Neg).unwrap_or(0) as u32 & 3,
            _ => 3 * u32::from(source.starts_with('i')),
        };
        let [a, b] = [0, 1].map(|index| if stem == "dot2" { self.integer_pair(index) } else { self.raw(index, false) });
        let (a, b, c) = (a?, b?, self.raw(addend, false)?);
        let op = match stem.trim_end_matches('c') {
            "dot2" if self.clamps() => &DOT2_SATURATING,
            "dot2" => &DOT2,
            "dot4" => &DOT4,
            "dot8" => &DOT8,
            _ => return Err(UNKNOWN),
        };
        let value = if self.clamps() && !stem.starts_with("dot2") {
            let products = self.apply(op, &[a, b, constant(0), constant(signs)]);
            self.accumulate(products, c, result == "i32")
        } else {
            self.apply(op, &[a, b, c, constant(signs)])
        };
        self.write_dwords(value)
    }

    /// The two halves that `op_sel` and `op_sel_hi` choose of a source.
    fn integer_pair(&mut self, index: usize) -> Result<Value> {
        let is_negated = self.bit(Field::Neg, index) || self.bit(Field::NegHi, index);
        if !self.bit(Field::OpSel, index) && self.bit(Field::OpSelHi, index) && !is_negated {
            return self.raw(index, false);
        }
        let [low, high] = [Half::Low, Half::High].map(|part| {
            self.part = Some(part);
            self.bits(index, Type::B16)
        });
        self.part = None;
        Ok(self.apply(&PACK, &[low?, high?]))
    }

    /// The products are added in single precision, lowest first.
    fn float_dot(&mut self, stem: &str, result: &str, source: &str, addend: usize) -> Result {
        let float8 = |name| SmallFloat::named(name, self.b.processor);
        let formats = float8(result).zip(float8(source)).map(<[SmallFloat; 2]>::from);
        let mut sum = match result {
            "f16" => self.source(addend, Type::F16)?,
            "bf16" => {
                let half = self.bits(addend, Type::B16)?;
                self.apply(&SHL, &[half, constant(16)])
            }
            _ => {
                self.part = (addend != DESTINATION).then_some(Half::Low);
                let mut raw = self.raw(addend, false)?;
                // Where the factors have 8 bits, `neg_hi` takes the addend's absolute value.
                if formats.is_some() && self.bit(Field::NegHi, addend) {
                    raw = self.apply(&AND, &[raw, constant(!(1 << 31))]);
                }
                let signed = self.with_sign_modifiers(addend, raw, 1 << 31);
                self.part = None;
                signed?
            }
        };
        for element in 0..if formats.is_some() { 4 } else { 2 } {
            let [a, b] = [0, 1].map(|index| match formats {
                Some(formats) => {
                    let word = self.raw(index, false)?;
                    Ok(self.apply(&F32_FROM_SMALL, &[word, constant(8 * element), constant(formats[index] as u32)]))
                }
                None => self.dot_factor(index, element == 1, source == "bf16", result == source),
            });
            sum = self.apply(&float::FMA_F32, &[a?, b?, sum]);
        }
        match result {
            "f16" => self.result(Type::F16, sum),
            "bf16" => {
                let normal = self.flush(Type::F32, sum);
                let half = self.apply(&BF16_FROM_F32, &[normal]);
                self.write(Type::B16, half)
            }
            // RDNA 3, section 7.2.3.1: from then on, `clamp` is ignored.
            _ if stem.starts_with("dot2") && self.b.generation() < Generation::Gfx11 => self.result(Type::F32, sum),
            _ => self.write_dwords(sum),
        }
    }

    /// One half of a source of a two-element dot product, as a single.
    fn dot_factor(&mut self, index: usize, second: bool, bfloat: bool, vop3: bool) -> Result<Value> {
        let inline = matches!(self.operand(index)?.value, Place::Integer(_) | Place::Float(_));
        let replicated = inline && (vop3 || self.b.generation() >= Generation::Gfx12);
        self.part = (!vop3).then_some(if second { Half::High } else { Half::Low });
        let high = !replicated && if vop3 { second } else { self.is_high(index)? };
        let word = self.raw(index, false)?;
        let offset = 16 * u32::from(high);
        let single =
            if bfloat { self.b.widen_bf16(word, offset) } else { self.apply(&F32_FROM_F16, &[word, constant(offset)]) };
        let single = if bfloat && vop3 { self.flush(Type::F32, single) } else { single };
        let signed = self.with_sign_modifiers(index, single, 1 << 31);
        self.part = None;
        signed
    }
}
