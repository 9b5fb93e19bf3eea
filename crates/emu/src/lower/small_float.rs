//! Conversions from and to the floats of 8 bits and fewer: of one element or many, with or without a scale.

use wavetank_isa::{Family, Field, Role, SmallFloat};

use super::builder::{Value, constant, vector_register};
use super::operands::{DESTINATION, Type, Valu};
use super::{Result, UNKNOWN, Unsupported};
use crate::ops::small_float::*;
use crate::ops::{convert, float, integer};
use crate::wave::Sreg;

/// What a mnemonic says.
#[derive(Clone, Copy)]
struct Conversion<'a> {
    stem: &'a str,
    format: SmallFloat,
    /// The type at the other end.
    ty: Type,
    /// Elements in each lane.
    count: u32,
}

impl Conversion<'_> {
    fn has(&self, word: &str) -> bool {
        self.stem.split('_').any(|part| part == word)
    }

    fn packed_bits(&self) -> u32 {
        self.count * self.format.bits()
    }
}

impl Valu<'_> {
    /// Gives whether the instruction is one of this module's.
    pub fn small_float(&mut self, stem: &str, result: &str, source: &str) -> Result<bool> {
        let (mut format, other, widens) = match [source, result].map(|name| SmallFloat::named(name, self.b.processor)) {
            [Some(format), _] => (format, result, true),
            [_, Some(format)] => (format, source, false),
            _ => return Ok(false),
        };
        if self.b.processor.family() == Family::Gfx1250 && self.clamps() && (format, other) == (SmallFloat::E4m3, "f32")
        {
            format = SmallFloat::E5m3;
        }
        let count = match stem.rsplit_once("pk") {
            None => 1,
            Some((_, "")) => 2,
            Some((start, count)) => count.parse::<u32>().map_err(|_| UNKNOWN)? << u32::from(start.ends_with("2x")),
        };
        let conversion = Conversion { stem, format, ty: Type::named(other)?, count };
        if widens { self.widen(conversion) } else { self.narrow(conversion) }.map(|()| true)
    }

    /// The scale as a single, from the last source.
    fn scale(&mut self, conversion: Conversion<'_>) -> Result<Option<Value>> {
        let last = 1 + usize::from(self.instruction.operand(Role::Src2).is_some());
        let (word, shift) = match () {
            () if conversion.has("scalef32") => (self.raw(last, false)?, constant(23)),
            () if conversion.has("scale") => self.scale_byte(conversion.format)?,
            () => return Ok(None),
        };
        Ok(Some(self.apply(&F32_FROM_E8M0, &[word, shift])))
    }

    /// Both halves of the wave take their scales from one half, by tables 36 and 37 of the CDNA 5 manual.
    fn scale_byte(&mut self, format: SmallFloat) -> Result<(Value, Value)> {
        let selector = self.instruction.field(Field::ScaleSel).unwrap_or(0) as u32;
        let [upper, second, third] = [0, 1, 2].map(|bit| selector >> bit & 1);
        let (first_byte, step) = match (format.bits(), selector) {
            (8, ..8) => (2 * second + third, 0),
            (8, 8) => (0, 1),
            (8, _) => return Err(Unsupported(Some("this scale_sel"))),
            _ if third == 0 => (2 * second, 1),
            _ => (second, 2),
        };
        let word = self.raw(1, false)?;
        let word = self.b.permuted(word, |lane| lane % 16 + 16 * upper);
        Ok((word, self.b.lane_table(|lane| 8 * (first_byte + step * (lane / 16))).into()))
    }

    /// The bit of the source at which the first element begins.
    fn first_bit(&self, conversion: Conversion<'_>) -> Result<u32> {
        let op_sel = self.instruction.field(Field::OpSel).unwrap_or(0) as u32;
        Ok(match (self.sdwa_field(Field::Src0Sel), conversion.packed_bits()) {
            (Some((offset, _)), _) => offset,
            (None, 8) if conversion.has("scalef32") => 8 * (op_sel & 3),
            (None, 8) => {
                8 * self.instruction.field(Field::ByteSel).map_or(op_sel.reverse_bits() >> 30, |byte| byte as u32)
            }
            (None, 16) => 16 * u32::from(self.is_high(0)?),
            _ => 0,
        })
    }

    fn widen(&mut self, conversion: Conversion<'_>) -> Result {
        let Conversion { format, ty, count, .. } = conversion;
        let (scale, first_bit, first) = (self.scale(conversion)?, self.first_bit(conversion)?, self.raw(0, false)?);
        let limits = self.b.mode.fp16_overflow_clamps();
        let element = |b: &mut super::Builder, index: u32| {
            let bit = first_bit + index * format.bits();
            let (mut word, mut shift) = (first.following((bit / 32) as u16), bit % 32);
            if shift + format.bits() > 32 {
                (word, shift) = (b.apply(&integer::ALIGNBIT, &[word.following(1), word, constant(shift)]), 0);
            }
            let value = b.apply(&F32_FROM_SMALL, &[word, constant(shift), constant(format as u32)]);
            let value = scale.map_or(value, |scale| b.apply(&float::MUL_F32, &[value, scale]));
            if ty == Type::F32 { value } else { b.nearest_half(value, ty == Type::Bf16, limits) }
        };
        let dword = |b: &mut super::Builder, dword: u16| match u32::from(dword) {
            index if ty == Type::F32 => element(b, index),
            index => {
                let halves = [element(b, 2 * index), element(b, 2 * index + 1)];
                b.apply(&integer::PACK, &halves)
            }
        };
        let value = match count * ty.bits() / 32 {
            0 => {
                let half = element(self.b, 0);
                self.insert(half, 16 * u32::from(self.is_high(DESTINATION)?), 16)?
            }
            1 => dword(self.b, 0),
            2 => Value::pair(dword(self.b, 0), dword(self.b, 1)),
            dwords => {
                let results = self.b.gather(dwords as u16, dword);
                self.b.write_all(vector_register(self.operand(DESTINATION)?)?, results, dwords as u16);
                return Ok(());
            }
        };
        self.write_dwords(value)
    }

    /// One of the numbers to narrow, as a single.
    fn wide_element(&mut self, conversion: Conversion<'_>, index: u32) -> Result<Value> {
        let Conversion { ty, count, .. } = conversion;
        if count == 1 || count == 2 && ty == Type::F32 && self.operand(0)?.dwords == 1 {
            return self.source(index as usize, ty);
        }
        let (source, dword) = match ty {
            _ if conversion.has("2xpk16") => (index % 2, index / 2),
            Type::F32 => (0, index),
            _ => (0, index / 2),
        };
        let word = self.raw(source as usize, false)?.following(dword as u16);
        let value = match ty {
            Type::F16 => self.apply(&convert::F32_FROM_F16, &[word, constant(16 * (index % 2))]),
            Type::Bf16 => self.b.widen_bf16(word, 16 * (index % 2)),
            _ if self.b.mode.flushes_inputs(ty.precision()) => self.flush(ty, word),
            _ => word,
        };
        self.with_sign_modifiers(source as usize, value, 1 << 31)
    }

    fn narrow(&mut self, conversion: Conversion<'_>) -> Result {
        let Conversion { format, ty, count, .. } = conversion;
        let (scale, gfx1250) = (self.scale(conversion)?, self.b.processor.family() == Family::Gfx1250);
        let saturation = match self.b.mode.fp16_overflow_clamps() {
            false => Saturation::None,
            true if gfx1250 && scale.is_some() => Saturation::Finite,
            true => Saturation::All,
        };
        let rest = [scale.unwrap_or(Type::F32.float(1.0)), constant(format as u32), constant(saturation as u32)];
        let random = if conversion.has("sr") { Some(self.raw(1, false)?) } else { None };
        let random = random.map(|seed| self.b.snapshot(seed));
        let halves_of_random = gfx1250 && ty.bits() == 16 && count > 1;
        let dwords = conversion.packed_bits().div_ceil(32) as u16;
        let packed = self.b.temporaries(dwords);
        for index in 0..count {
            let (mark, element) = (self.b.mark(), self.wide_element(conversion, index)?);
            let code = match random {
                None => self.apply(&SMALL_FROM_F32, &[element, rest[0], rest[1], rest[2]]),
                Some(random) => {
                    let reused = halves_of_random && index % 2 == 0;
                    let bits =
                        if reused { self.apply(&integer::SHL, &[random.into(), constant(16)]) } else { random.into() };
                    let code = self.apply(&SMALL_FROM_F32_STOCHASTIC, &[element, rest[0], rest[1], rest[2], bits]);
                    if !reused && index + 1 < count {
                        let next = self.apply(&PRNG, &[random.into()]);
                        self.b.copy(random, next, Sreg::ONES);
                    }
                    code
                }
            };
            let (word, shift) = (packed.plus((index * format.bits() / 32) as u16), index * format.bits() % 32);
            let merged =
                if shift == 0 { code } else { self.apply(&integer::SHL_OR, &[code, constant(shift), word.into()]) };
            self.b.copy(word, merged, Sreg::ONES);
            if shift + format.bits() > 32 {
                let spilt = self.apply(&integer::SHR, &[code, constant(32 - shift)]);
                self.b.copy(word.plus(1), spilt, Sreg::ONES);
            }
            self.b.release(mark);
        }
        let offset = match conversion.packed_bits() {
            8 => {
                let in_op_sel = || self.instruction.field(Field::OpSel).map(|bits| bits >> 2);
                8 * (self.instruction.field(Field::DstByteSel).or_else(in_op_sel).unwrap_or(0) as u32 & 3)
            }
            16 => 16 * u32::from(self.is_high(DESTINATION)?),
            _ => {
                self.b.write_all(vector_register(self.operand(DESTINATION)?)?, packed, dwords);
                return Ok(());
            }
        };
        let value = self.insert(packed.into(), offset, conversion.packed_bits())?;
        self.write_dwords(value)
    }

    /// `v_cvt_sr_f16_f32` and its kin.
    pub fn round_to_halves_stochastically(&mut self, ty: Type, packs: bool) -> Result {
        let (fraction_bits, least_exponent) = if ty == Type::F16 { (10, -14_i32) } else { (7, -126) };
        let limits = self.b.mode.fp16_overflow_clamps();
        let half = |valu: &mut Self, index: usize, random: Value| {
            let inputs =
                [valu.source(index, Type::F32)?, random, constant(fraction_bits), constant(least_exponent as u32)];
            let rounded = valu.apply(&ROUND_STOCHASTICALLY, &inputs);
            Ok(valu.b.nearest_half(rounded, ty == Type::Bf16, limits))
        };
        let random = self.raw(1 + usize::from(packs), false)?;
        let value = if packs {
            let [low, high] = [0, 16].map(|offset| self.b.widen_bf16(random, offset));
            let halves = [half(self, 0, low)?, half(self, 1, high)?];
            self.apply(&integer::PACK, &halves)
        } else {
            let half = half(self, 0, random)?;
            self.insert(half, 16 * u32::from(self.is_high(DESTINATION)?), 16)?
        };
        self.write_dwords(value)
    }
}
