//! Vector ALU instructions whose operands differ in type: conversions and widening products.

use wavetank_isa::{Field, Half};

use super::builder::{Value, constant, vector_register};
use super::operands::{DESTINATION, Type, Valu};
use super::{Result, UNKNOWN};
use crate::mode::Mode;
use crate::ops::convert::*;
use crate::ops::integer::*;
use crate::ops::{VectorOp, directed, float};
use crate::wave::Vreg;

impl Valu<'_> {
    /// Gives whether the instruction is one of this module's.
    pub fn mixed(&mut self, stem: &str, result: &str, source: &str) -> Result<bool> {
        if stem.starts_with("dot") {
            self.dot(stem, result, source)?;
        } else if self.small_float(stem, result, source)? {
        } else if let "cvt_sr" | "cvt_sr_pk" = stem {
            self.round_to_halves_stochastically(Type::named(result)?, stem == "cvt_sr_pk")?;
        } else if let "sat_pk" | "sat_pk4" | "ashr_pk" = stem {
            self.saturate_and_pack(stem, result.starts_with('i'))?;
        } else if stem == "perm_pk16" {
            self.look_up(result.trim_start_matches('b').parse().map_err(|_| UNKNOWN)?)?;
        } else if stem.starts_with("cvt_pk") || stem == "pack" {
            self.convert_and_pack(stem, result, source)?;
        } else if stem.starts_with("cvt") {
            self.convert(stem, result, source)?;
        } else if let "qsad_pk" | "mqsad_pk" | "mqsad" = stem {
            self.sliding_differences(stem.starts_with('m'), Type::named(result)?.bits())?;
        } else if stem.starts_with("fma_mix") || stem.starts_with("mad_mix") {
            self.mixed_precision_fma(stem, if source == "bf16" { Type::Bf16 } else { Type::F16 })?;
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
            ("mad" | "mad_co" | "mad_nc", "u64" | "i64", _) => {
                let ([a, b], c) = (self.sources(Type::U32)?, self.source(2, Type::U64)?);
                let saturated =
                    self.clamps().then(|| self.apply(&MAD_SATURATING_64, &[a, b, c, constant(signed.into())]));
                let masks = self.masks(false)?;
                saturated.unwrap_or(self.b.apply_with(if signed { &MAD_I64 } else { &MAD_U64 }, &[a, b, c], masks))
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
        let (window, reference) = (self.source(0, Type::U64)?, self.source(1, Type::U32)?);
        let [a, b, c, d] = [0, 8, 16, 24].map(|shift| {
            let bytes = self.apply(&ALIGNBIT, &[window.dword(1), window.dword(0), constant(shift)]);
            self.apply(&SAD_U8, &[bytes, reference, constant(masked.into())])
        });
        if bits == 32 {
            let (addends, results) = (vector_register(self.operand(2)?)?, vector_register(self.operand(DESTINATION)?)?);
            for (index, sum) in (0..).zip([a, b, c, d]) {
                let total = self.accumulate(sum, addends.plus(index).into(), false);
                self.b.write(results.plus(index), total);
            }
            return Ok(());
        }
        let addends = self.source(2, Type::U64)?;
        let [low, high] = [(addends.dword(0), a, b), (addends.dword(1), c, d)].map(|(addend, low, high)| {
            let halves = [(0, low), (16, high)].map(|(offset, sum)| {
                let half = self.extend(addend, offset, 16, false);
                let total = self.apply(&ADD, &[half, sum]);
                if self.clamps() { self.saturate(total, 16, false) } else { total }
            });
            self.apply(&PACK, &halves)
        });
        self.write_dwords(Value::pair(low, high))
    }

    fn convert(&mut self, stem: &str, result: &str, source: &str) -> Result {
        use Type::{Bf16, F16, F32, F64, I16, I32, U16, U32};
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
            ("cvt" | "cvt_hi", F32, F16)
            | ("cvt", F32, Bf16)
            | ("cvt", F16, F32)
            | ("cvt", I32, I16)
            | ("cvt", U32, U16) => a,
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
                let single = self.clamped(Type::F32, single);
                let half = self.apply(&F16_FROM_F32_TO_ZERO, &[single]);
                if self.b.mode.flushes_outputs(Type::F16.precision()) { self.flush(Type::F16, half) } else { half }
            }),
            ("cvt_pknorm" | "cvt_pk_norm", ..) => {
                let op = normalising(Type::named(result)?);
                self.sources(Type::named(source)?)?.map(|single| self.apply(op, &[single]))
            }
            ("cvt_pk", "f16" | "bf16", "f32") => {
                let (ty, singles) = (Type::named(result)?, self.sources(Type::F32)?);
                self.with_rounding(Mode::TO_NEAREST, |valu| singles.map(|single| valu.finish(ty, single)))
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
            _ => return Err(UNKNOWN),
        };
        let value = self.apply(&PACK, &halves);
        self.write(Type::U32, value)
    }

    /// Saturates two or four integers, and packs them into 16 bits.
    fn saturate_and_pack(&mut self, stem: &str, signed: bool) -> Result {
        let parts = if stem == "ashr_pk" {
            let [a, b, count] = self.sources(Type::I32)?;
            [a, b].map(|whole| self.apply(&SAR, &[whole, count])).to_vec()
        } else {
            let (word, width) = (self.source(0, Type::U32)?, if stem == "sat_pk" { 16 } else { 8 });
            (0..32 / width).map(|part| self.extend(word, part * width, width, signed || width == 16)).collect()
        };
        let width = 16 / parts.len() as u32;
        let value = (0..).zip(parts).fold(constant(0), |packed, (index, part)| {
            let (part, offset) = (self.saturate(part, width, signed), index * width);
            self.apply(&INSERT, &[packed, part, constant(offset), constant(((1 << width) - 1) << offset)])
        });
        self.write(Type::U16, value)
    }

    /// The first two sources are a table of 16 entries, and the third has 16 indices.
    fn look_up(&mut self, bits: u32) -> Result {
        let (high, low, indices) = (self.raw(0, bits == 8)?, self.raw(1, bits > 4)?, self.raw(2, true)?);
        let mut table: Vec<Value> = low.dwords().chain(high.dwords()).map(Value::from).collect();
        table.resize(4, constant(0));
        let dwords = (bits / 2) as u16;
        let results = self.b.gather(dwords, |b, dword| {
            b.apply(&LOOK_UP, &[&table[..], &[indices, constant(4 * bits + u32::from(dword))]].concat())
        });
        self.b.write_all(vector_register(self.operand(DESTINATION)?)?, results, dwords);
        Ok(())
    }

    /// Each source is a single, or a `half` if its bit of `op_sel_hi` is set.
    fn mixed_precision_fma(&mut self, stem: &str, half: Type) -> Result {
        let [a, b, c] =
            [0, 1, 2].map(|index| self.source(index, if self.bit(Field::OpSelHi, index) { half } else { Type::F32 }));
        let inputs = [a?, b?, c?];
        let sum =
            if stem.starts_with("fma") { self.fma(Type::F32, inputs) } else { self.unfused_singles(inputs, false) };
        if stem.ends_with("mix") {
            return self.result(Type::F32, sum);
        }
        let narrowed = self.finish(half, sum);
        let value = self.insert(narrowed, if stem.ends_with("hi") { 16 } else { 0 }, 16)?;
        self.write_dwords(value)
    }
}

fn normalising(to: Type) -> &'static VectorOp {
    if to.is_signed() { &SNORM16_FROM_F32 } else { &UNORM16_FROM_F32 }
}
