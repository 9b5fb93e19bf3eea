//! Vector ALU instructions whose operands differ in type: conversions, widening products and dot products.

use wavetank_isa::{Field, Float8, Generation, Half, Value as Place};

use super::builder::{Value, constant, vector_register};
use super::operands::{DESTINATION, Type, Valu};
use super::{Result, UNKNOWN, Unsupported};
use crate::ops::convert::*;
use crate::ops::integer::*;
use crate::ops::{VectorOp, directed, float};
use crate::wave::Vreg;

impl Valu<'_> {
    /// Gives whether the instruction is one of this module's.
    pub fn mixed(&mut self, stem: &str, result: &str, source: &str) -> Result<bool> {
        let float8 = |name| Float8::named(name, self.b.processor);
        if stem.starts_with("dot") {
            self.dot(stem, result, source)?;
        } else if let Some(format) = float8(source) {
            self.widen_float8(stem, format)?;
        } else if let Some(format) = float8(result) {
            self.narrow_to_float8(stem, format)?;
        } else if stem.starts_with("cvt_pk") || stem == "sat_pk" || stem == "pack" {
            self.convert_and_pack(stem, result, source)?;
        } else if stem.starts_with("cvt") {
            self.convert(stem, result, source)?;
        } else if let "qsad_pk" | "mqsad_pk" | "mqsad" = stem {
            self.sliding_differences(stem.starts_with('m'), Type::named(result)?.bits())?;
        } else if stem.starts_with("fma_mix") {
            self.mixed_precision_fma(stem)?;
        } else {
            return self.widening(stem, result, source);
        }
        Ok(true)
    }

    fn widening(&mut self, stem: &str, result: &str, source: &str) -> Result<bool> {
        let signed = source.starts_with('i');
        let value = match (stem, result, source) {
            ("mul" | "mad", _, "u24" | "i24") | ("mad", "u32" | "i32", "u16" | "i16") => {
                let narrow = source.ends_with("16");
                let [a, b] = self.sources(if narrow { Type::named(source)? } else { Type::U32 })?;
                let c = if stem == "mad" { self.source(2, Type::U32)? } else { constant(0) };
                if self.clamps() {
                    let [a, b] = [a, b].map(|factor| self.extend(factor, 0, 24, signed));
                    self.apply(if signed { &MAD_SATURATING_I } else { &MAD_SATURATING_U }, &[a, b, c])
                } else {
                    self.apply(if signed { &MAD_I24 } else { &MAD_U24 }, &[a, b, c])
                }
            }
            ("mul_hi", _, "u24" | "i24") => {
                let factors = self.sources::<2>(Type::U32)?.map(|factor| self.extend(factor, 0, 24, signed));
                self.apply(if signed { &MUL_HI_I } else { &MUL_HI_U }, &factors)
            }
            ("mad" | "mad_co", "u64" | "i64", _) if self.clamps() => return Err(Unsupported(Some("clamp"))),
            ("mad" | "mad_co", "u64" | "i64", _) => {
                let ([a, b], c) = (self.sources(Type::U32)?, self.source(2, Type::U64)?);
                let masks = self.masks(false)?;
                self.b.apply_with(if signed { &MAD_I64 } else { &MAD_U64 }, &[a, b, c], masks)
            }
            ("bcnt", ..) => self.plain(&BCNT, Type::U32)?,
            ("clz", ..) => self.plain(&CLZ, Type::U32)?,
            ("ctz", ..) => self.plain(&CTZ, Type::U32)?,
            ("mbcnt_lo" | "mbcnt_hi", ..) => {
                let [mask, addend] = self.sources(Type::U32)?;
                let lane = if stem == "mbcnt_lo" {
                    Vreg::LANE.into()
                } else {
                    self.apply(&SUB, &[Vreg::LANE.into(), constant(32)])
                };
                self.apply(&MBCNT, &[mask, addend, lane])
            }
            ("lerp", ..) => self.plain(&LERP_U8, Type::U32)?,
            ("sad" | "sad_hi" | "msad", _, "u8") | ("sad", _, "u16") => {
                let [a, b, c] = self.sources(Type::U32)?;
                let sum = match source {
                    "u16" => self.apply(&SAD_U16, &[a, b]),
                    _ => self.apply(&SAD_U8, &[a, b, constant((stem == "msad").into())]),
                };
                let sum = if stem == "sad_hi" { self.apply(&SHL, &[sum, constant(16)]) } else { sum };
                self.accumulate(sum, c, false)
            }
            ("frexp_exp", ..) => {
                let ty = Type::named(source)?;
                self.plain(ty.pick(&float::FREXP_EXP_F32, &float::FREXP_EXP_F64), ty)?
            }
            _ => return Ok(false),
        };
        let ty = if stem == "frexp_exp" {
            Type::named(result)?
        } else if value.high.is_some() {
            Type::U64
        } else {
            Type::U32
        };
        self.write(ty, value).map(|()| true)
    }

    /// Sums of absolute differences at each of four byte offsets, added to four accumulators of `bits` bits.
    fn sliding_differences(&mut self, masked: bool, bits: u32) -> Result {
        if self.clamps() {
            return Err(Unsupported(Some("clamp")));
        }
        let (window, reference) = (self.source(0, Type::U64)?, self.source(1, Type::U32)?);
        let [a, b, c, d] = [0, 8, 16, 24].map(|shift| {
            let bytes = self.apply(&ALIGNBIT, &[window.dword(1), window.dword(0), constant(shift)]);
            self.apply(&SAD_U8, &[bytes, reference, constant(masked.into())])
        });
        if bits == 32 {
            let (addends, results) = (vector_register(self.operand(2)?)?, vector_register(self.operand(DESTINATION)?)?);
            for (index, sum) in (0..).zip([a, b, c, d]) {
                let total = self.apply(&ADD, &[sum, addends.plus(index).into()]);
                self.b.write(results.plus(index), total);
            }
            return Ok(());
        }
        let addends = self.source(2, Type::U64)?;
        let [low, high] = [(addends.dword(0), a, b), (addends.dword(1), c, d)].map(|(addend, low, high)| {
            let upper = self.apply(&SHR, &[addend, constant(16)]);
            let halves = [self.apply(&ADD, &[addend, low]), self.apply(&ADD, &[upper, high])];
            self.apply(&PACK, &halves)
        });
        self.write_dwords(Value::pair(low, high))
    }

    fn convert(&mut self, stem: &str, result: &str, source: &str) -> Result {
        use Type::{F16, F32, F64, I16, I32, U16, U32};
        if let Some(byte) = stem.strip_prefix("cvt_f32_ubyte").and_then(|digit| digit.parse::<u32>().ok()) {
            let word = self.source(0, U32)?;
            let byte = self.extend(word, 8 * byte, 8, false);
            let value = self.apply(&F32_FROM_I32, &[byte]);
            return self.result(F32, value);
        }
        if stem == "cvt_off" {
            let word = self.source(0, U32)?;
            let nibble = self.extend(word, 0, 4, true);
            let whole = self.apply(&F32_FROM_I32, &[nibble]);
            let value = self.apply(&float::MUL_F32, &[whole, F32.float(1.0 / 16.0)]);
            return self.result(F32, value);
        }
        let (to, from) = (Type::named(result)?, Type::named(source)?);
        self.part = (stem == "cvt_hi").then_some(Half::High);
        let a = self.source(0, from)?;
        self.part = None;
        let value = match (stem, to, from) {
            ("cvt_flr" | "cvt_floor", I32, F32) => {
                let floor = self.apply(&float::FLOOR_F32, &[a]);
                self.apply(&I32_FROM_F32, &[floor])
            }
            ("cvt_rpi" | "cvt_nearest", I32, F32) => self.apply(&I32_FROM_F32_NEAREST, &[a]),
            ("cvt_norm", I16 | U16, F16) => self.apply(normalising(to), &[a]),
            ("cvt" | "cvt_hi", F32, F16) | ("cvt", F16, F32) | ("cvt", I32, I16) | ("cvt", U32, U16) => a,
            ("cvt", F16, I16 | U16) => self.apply(&F32_FROM_I32, &[a]),
            ("cvt", I16 | U16, F16) => self.truncate_to(a, 16, to.is_signed()),
            ("cvt", F32, I32) => self.rounded(to, [&F32_FROM_I32, &directed::F32_FROM_I32], &[a]),
            ("cvt", F32, U32) => self.rounded(to, [&F32_FROM_U32, &directed::F32_FROM_U32], &[a]),
            ("cvt", F32, F64) => self.rounded(to, [&F32_FROM_F64, &directed::F32_FROM_F64], &[a]),
            ("cvt", I32, F32) => self.apply(&I32_FROM_F32, &[a]),
            ("cvt", U32, F32) => self.apply(&U32_FROM_F32, &[a]),
            ("cvt", F64, F32) => self.apply(&F64_FROM_F32, &[a]),
            ("cvt", F64, I32) => self.apply(&F64_FROM_I32, &[a]),
            ("cvt", F64, U32) => self.apply(&F64_FROM_U32, &[a]),
            ("cvt", I32, F64) => self.apply(&I32_FROM_F64, &[a]),
            ("cvt", U32, F64) => self.apply(&U32_FROM_F64, &[a]),
            _ => return Err(UNKNOWN),
        };
        self.result(to, value)
    }

    fn truncate_to(&mut self, single: Value, bits: u32, signed: bool) -> Value {
        let whole = self.apply(&I32_FROM_F32, &[single]);
        self.saturate(whole, bits, signed)
    }

    fn convert_and_pack(&mut self, stem: &str, result: &str, source: &str) -> Result {
        let signed = result.starts_with('i');
        let halves = match (stem, result, source) {
            ("pack", ..) => [self.bits(0, Type::F16)?, self.bits(1, Type::F16)?],
            ("cvt_pkrtz" | "cvt_pk_rtz", ..) => self.sources(Type::F32)?.map(|single| {
                let half = self.apply(&F16_FROM_F32_TO_ZERO, &[single]);
                if self.b.mode.flushes_outputs(Type::F16.precision()) { self.flush(Type::F16, half) } else { half }
            }),
            ("cvt_pknorm" | "cvt_pk_norm", ..) => {
                let op = normalising(Type::named(result)?);
                self.sources(Type::named(source)?)?.map(|single| self.apply(op, &[single]))
            }
            ("cvt_pk", "i16" | "u16", "f32") => {
                self.sources(Type::F32)?.map(|single| self.truncate_to(single, 16, signed))
            }
            ("cvt_pk", "i16", "i32") => self.sources(Type::I32)?.map(|whole| self.saturate(whole, 16, true)),
            ("cvt_pk", "u16", "u32") => {
                self.sources(Type::U32)?.map(|whole| self.apply(&MIN_U, &[whole, constant(0xffff)]))
            }
            ("cvt_pk" | "cvt_pkaccum", "u8", "f32") => {
                let (single, position) = (self.source(0, Type::F32)?, self.source(1, Type::U32)?);
                let old = self.source(if stem == "cvt_pk" { 2 } else { DESTINATION }, Type::U32)?;
                let (byte, shift) = (self.truncate_to(single, 8, false), self.apply(&SHL, &[position, constant(3)]));
                let [byte, mask] = [byte, constant(0xff)].map(|bits| self.apply(&SHL, &[bits, shift]));
                let value = self.apply(&BFI, &[mask, byte, old]);
                return self.write(Type::U32, value);
            }
            ("sat_pk", "u8", "i16") => {
                let word = self.source(0, Type::U32)?;
                let [low, high] = [0, 16].map(|offset| {
                    let half = self.extend(word, offset, 16, true);
                    self.saturate(half, 8, false)
                });
                let value = self.apply(&SHL_OR, &[high, constant(8), low]);
                return self.write(Type::U16, value);
            }
            _ => return Err(UNKNOWN),
        };
        let value = self.apply(&PACK, &halves);
        self.write(Type::U32, value)
    }

    fn widen_float8(&mut self, stem: &str, format: Float8) -> Result {
        let word = self.raw(0, false)?;
        let offset = match (self.sdwa_field(Field::Src0Sel), stem) {
            (Some((offset, _)), _) => offset,
            (None, "cvt") => 8 * self.instruction.field(Field::ByteSel).unwrap_or(0) as u32,
            (None, _) => 16 * u32::from(self.is_high(0)?),
        };
        let mut widen = |offset| {
            let byte = self.extend(word, offset, 8, false);
            self.apply(&F32_FROM_FLOAT8, &[byte, constant(format as u32)])
        };
        let value = match stem {
            "cvt" => widen(offset),
            "cvt_pk" => Value::pair(widen(offset), widen(offset + 8)),
            _ => return Err(UNKNOWN),
        };
        self.write_dwords(value)
    }

    fn narrow_to_float8(&mut self, stem: &str, format: Float8) -> Result {
        let (format, saturate) = (constant(format as u32), constant(self.b.mode.fp16_overflow_clamps().into()));
        let value = match stem {
            "cvt_pk" => {
                let [low, high] =
                    self.sources(Type::F32)?.map(|a| self.apply(&FLOAT8_FROM_F32, &[a, format, saturate]));
                let both = self.apply(&SHL_OR, &[high, constant(8), low]);
                self.insert(both, 16 * u32::from(self.is_high(DESTINATION)?), 16)?
            }
            "cvt_sr" => {
                let inputs = [self.source(0, Type::F32)?, self.source(1, Type::U32)?, format, saturate];
                let byte = self.apply(&FLOAT8_FROM_F32_STOCHASTIC, &inputs);
                let in_op_sel = || self.instruction.field(Field::OpSel).map(|bits| bits >> 2);
                let position = self.instruction.field(Field::DstByteSel).or_else(in_op_sel).unwrap_or(0) as u32 & 3;
                self.insert(byte, 8 * position, 8)?
            }
            _ => return Err(UNKNOWN),
        };
        self.write_dwords(value)
    }

    /// Each source is a single, or a half if its bit of `op_sel_hi` is set.
    fn mixed_precision_fma(&mut self, stem: &str) -> Result {
        let [a, b, c] = [0, 1, 2]
            .map(|index| self.source(index, if self.bit(Field::OpSelHi, index) { Type::F16 } else { Type::F32 }));
        let sum = self.fma(Type::F32, [a?, b?, c?]);
        if stem == "fma_mix" {
            return self.result(Type::F32, sum);
        }
        let half = self.finish(Type::F16, sum);
        let value = self.insert(half, if stem == "fma_mixhi" { 16 } else { 0 }, 16)?;
        self.write_dwords(value)
    }

    fn dot(&mut self, stem: &str, result: &str, source: &str) -> Result {
        let addend = if stem.ends_with('c') { DESTINATION } else { 2 };
        if source.contains('f') {
            return self.float_dot(stem, result, source, addend);
        }
        let signs = match source {
            "iu8" | "iu4" => self.instruction.field(Field::Neg).unwrap_or(0) as u32 & 3,
            _ => 3 * u32::from(source.starts_with('i')),
        };
        let ([a, b], c) = ([self.raw(0, false)?, self.raw(1, false)?], self.raw(addend, false)?);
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

    /// The products are added in single precision, lowest first.
    fn float_dot(&mut self, stem: &str, result: &str, source: &str, addend: usize) -> Result {
        let mut sum = match result {
            "f16" => self.source(addend, Type::F16)?,
            "bf16" => {
                let half = self.bits(addend, Type::B16)?;
                self.apply(&SHL, &[half, constant(16)])
            }
            _ => {
                self.part = (addend != DESTINATION).then_some(Half::Low);
                let raw = self.raw(addend, false)?;
                let signed = self.with_sign_modifiers(addend, raw, 1 << 31);
                self.part = None;
                signed?
            }
        };
        let float8 = |name| Float8::named(name, self.b.processor);
        let formats = float8(result).zip(float8(source)).map(<[Float8; 2]>::from);
        for element in 0..if formats.is_some() { 4 } else { 2 } {
            let [a, b] = [0, 1].map(|index| match formats {
                Some(formats) => {
                    let word = self.raw(index, false)?;
                    let byte = self.extend(word, 8 * element, 8, false);
                    Ok(self.apply(&F32_FROM_FLOAT8, &[byte, constant(formats[index] as u32)]))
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
            _ if stem.starts_with("dot2") && self.b.generation() == Generation::Gfx9 => self.result(Type::F32, sum),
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
        let single = match (bfloat, high) {
            (false, _) => self.apply(&F32_FROM_F16, &[word, constant(16 * u32::from(high))]),
            (true, false) => self.apply(&SHL, &[word, constant(16)]),
            (true, true) => self.apply(&AND, &[word, constant(0xffff_0000)]),
        };
        let single = if bfloat && vop3 { self.flush(Type::F32, single) } else { single };
        let signed = self.with_sign_modifiers(index, single, 1 << 31);
        self.part = None;
        signed
    }
}

fn normalising(to: Type) -> &'static VectorOp {
    if to.is_signed() { &SNORM16_FROM_F32 } else { &UNORM16_FROM_F32 }
}
