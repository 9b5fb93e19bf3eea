//! Floating-point instructions whose sources and result have one type.

use wavetank_isa::{Format, Generation};

use super::builder::{Masks, Value, constant};
use super::operands::{DESTINATION, Type, Valu};
use super::{Result, UNKNOWN};
use crate::mode::Mode;
use crate::ops::float::*;
use crate::ops::transcendental::*;
use crate::ops::{VectorOp, convert, directed, division};
use crate::wave::Sreg;

impl Valu<'_> {
    pub fn float(&mut self, stem: &str, ty: Type) -> Result<Value> {
        // In half precision, `legacy` only changes what becomes of the other half of the register.
        let stem = if ty == Type::F16 { stem.trim_end_matches("_legacy") } else { stem };
        if stem.starts_with("min") || stem.starts_with("max") || stem.starts_with("med") {
            return self.extreme(stem, ty);
        }
        let op: &'static VectorOp = match (stem, ty) {
            ("add" | "mul", _) => {
                let [a, b] = self.sources(ty)?;
                return Ok(if stem == "add" { self.add(ty, a, b) } else { self.multiply(ty, a, b) });
            }
            ("sub" | "subrev", Type::F16 | Type::F32) => {
                let [a, b] = self.sources(ty)?;
                return Ok(self.rounded(
                    ty,
                    [&SUB_F32, &directed::SUB_F32],
                    &if stem == "sub" { [a, b] } else { [b, a] },
                ));
            }
            ("fma" | "fmaak" | "fmamk" | "fmac", _) => {
                let inputs = self.factors_and_addend(stem == "fmac", ty)?;
                return Ok(self.fma(ty, inputs));
            }
            ("mad" | "madak" | "madmk" | "mac", Type::F16) => return self.unfused(stem == "mac"),
            ("mad" | "madak" | "madmk" | "mac" | "mad_legacy" | "mac_legacy", Type::F32) => {
                let inputs = self.factors_and_addend(stem.starts_with("mac"), ty)?;
                return Ok(self.unfused_singles(inputs, stem.ends_with("legacy")));
            }
            ("fma_dx9_zero" | "fmac_dx9_zero" | "fma_legacy" | "fmac_legacy", Type::F32) => {
                let inputs = self.factors_and_addend(stem.starts_with("fmac"), ty)?.map(|input| self.flush(ty, input));
                let sum = self.apply(&FMA_DX9, &inputs);
                return Ok(self.flush(ty, sum));
            }
            ("ldexp", _) => {
                let inputs =
                    [self.source(0, ty)?, self.source(1, if ty == Type::F16 { Type::I16 } else { Type::I32 })?];
                let ops = ty.pick([&LDEXP_F32, &directed::LDEXP_F32], [&LDEXP_F64, &directed::LDEXP_F64]);
                return Ok(self.rounded(ty, ops, &inputs));
            }
            ("fract", Type::F16 | Type::F32) => {
                let limit = if ty == Type::F16 { 1.0 - 1.0 / 2048.0 } else { 1_f32.next_down() };
                let a = self.source(0, ty)?;
                return Ok(self.apply(&FRACT_F32, &[a, ty.float(limit)]));
            }
            ("trig_preop", Type::F64) => {
                let inputs = [self.source(0, ty)?, self.source(1, Type::U32)?];
                return Ok(self.apply(&TRIG_PREOP_F64, &inputs));
            }
            ("cubeid" | "cubesc" | "cubetc" | "cubema", Type::F32) => {
                let part = ["id", "sc", "tc"].iter().take_while(|&part| !stem.ends_with(part)).count();
                let [x, y, z] = self.sources(ty)?;
                return Ok(self.apply(&CUBE, &[x, y, z, constant(part as u32)]));
            }
            ("div_scale" | "div_fmas", Type::F32 | Type::F64) => {
                // The multiply-add sees denormals whatever MODE says.
                let inputs = if stem == "div_scale" {
                    self.sources(ty)?
                } else {
                    [self.bits(0, ty)?, self.bits(1, ty)?, self.bits(2, ty)?]
                };
                let masks = Masks { carry: Sreg::VCC, ..self.masks(false)? };
                let op = match stem {
                    "div_scale" => ty.pick(&division::SCALE_F32, &division::SCALE_F64),
                    _ => ty.pick(&division::FMAS_F32, &division::FMAS_F64),
                };
                return Ok(self.b.apply_with(op, &inputs, masks));
            }
            ("div_fixup", _) => ty.pick(&division::FIXUP_F32, &division::FIXUP_F64),
            ("mul_legacy" | "mul_dx9_zero", Type::F32) => &MUL_DX9,
            ("mullit", Type::F32) => &MULLIT,
            ("tanh", _) => &TANH_F32,
            ("trunc", _) => ty.pick(&TRUNC_F32, &TRUNC_F64),
            ("ceil", _) => ty.pick(&CEIL_F32, &CEIL_F64),
            ("floor", _) => ty.pick(&FLOOR_F32, &FLOOR_F64),
            ("rndne", _) => ty.pick(&RNDNE_F32, &RNDNE_F64),
            ("fract", _) => &FRACT_F64,
            ("frexp_mant", _) => ty.pick(&FREXP_MANT_F32, &FREXP_MANT_F64),
            ("rcp" | "rcp_iflag", _) => ty.pick(&RCP_F32, &RCP_F64),
            ("rsq", _) => ty.pick(&RSQ_F32, &RSQ_F64),
            ("sqrt", _) => ty.pick(&SQRT_F32, &SQRT_F64),
            ("exp" | "exp_legacy", Type::F16 | Type::Bf16 | Type::F32) => &EXP_F32,
            ("log" | "log_legacy", Type::F16 | Type::Bf16 | Type::F32) => &LOG_F32,
            ("sin", Type::F16 | Type::Bf16 | Type::F32) => &SIN_F32,
            ("cos", Type::F16 | Type::Bf16 | Type::F32) => &COS_F32,
            _ => return Err(UNKNOWN),
        };
        self.plain(op, ty)
    }

    fn add(&mut self, ty: Type, a: Value, b: Value) -> Value {
        self.rounded(ty, ty.pick([&ADD_F32, &directed::ADD_F32], [&ADD_F64, &directed::ADD_F64]), &[a, b])
    }

    fn multiply(&mut self, ty: Type, a: Value, b: Value) -> Value {
        self.rounded(ty, ty.pick([&MUL_F32, &directed::MUL_F32], [&MUL_F64, &directed::MUL_F64]), &[a, b])
    }

    pub fn fma(&mut self, ty: Type, inputs: [Value; 3]) -> Value {
        let ops = match ty {
            Type::F16 | Type::Bf16 => [&FMA_TO_ODD, &directed::FMA_F32],
            _ => ty.pick([&FMA_F32, &directed::FMA_F32], [&FMA_F64, &directed::FMA_F64]),
        };
        self.rounded(ty, ops, &inputs)
    }

    fn factors_and_addend(&mut self, accumulates: bool, ty: Type) -> Result<[Value; 3]> {
        let [a, b] = self.sources(ty)?;
        Ok([a, b, self.source(if accumulates { DESTINATION } else { 2 }, ty)?])
    }

    /// The half-precision multiply-add of gfx9 that rounds twice, and knows no denormals.
    fn unfused(&mut self, accumulates: bool) -> Result<Value> {
        let [a, b, c] = self.factors_and_addend(accumulates, Type::F16)?.map(|input| self.as_normal_half(input));
        let product = self.multiply(Type::F16, a, b);
        let product = self.as_normal_half(product);
        let sum = self.add(Type::F16, product, c);
        Ok(self.as_normal_half(sum))
    }

    /// The same in single precision. With `dx9`, zero times anything is zero.
    pub fn unfused_singles(&mut self, inputs: [Value; 3], dx9: bool) -> Value {
        let [a, b, c] = inputs.map(|input| self.flush(Type::F32, input));
        let product = if dx9 { self.apply(&MUL_DX9, &[a, b]) } else { self.multiply(Type::F32, a, b) };
        let product = self.flush(Type::F32, product);
        let sum = self.add(Type::F32, product, c);
        self.flush(Type::F32, sum)
    }

    fn as_normal_half(&mut self, value: Value) -> Value {
        let half = self.rounded(Type::F16, [&convert::F16_FROM_F32, &directed::F16_FROM_F32], &[value]);
        let normal = self.flush(Type::F16, half);
        self.apply(&convert::F32_FROM_F16, &[normal, constant(0)])
    }

    /// A multiply-add whose first factor, and in the first pass its addend, come from fixed lanes of each four.
    pub fn interpolate(&mut self, stem: &str, result: &str) -> Result {
        if self.instruction.format() != Format::Vinterp {
            return Err(UNKNOWN);
        }
        let (ty, first_pass) = (Type::named(result)?, stem.contains("p10"));
        let from_lane = |valu: &mut Self, index: usize, lane: u32| {
            let value = valu.source(index, ty)?;
            Ok(valu.b.permuted(value, |own| own & !3 | lane))
        };
        let (a, b) = (from_lane(self, 0, if first_pass { 1 } else { 2 })?, self.source(1, Type::F32)?);
        let c = if first_pass { from_lane(self, 2, 0)? } else { self.source(2, Type::F32)? };
        let finish = |valu: &mut Self| {
            let sum = valu.fma(Type::F32, [a, b, c]);
            valu.result(if first_pass { Type::F32 } else { ty }, sum)
        };
        if stem.ends_with("rtz") { self.with_rounding(Mode::TO_ZERO, finish) } else { finish(self) }
    }

    /// Minimum, maximum and median, in all their combinations.
    fn extreme(&mut self, stem: &str, ty: Type) -> Result<Value> {
        let rule = match self.b.generation() {
            _ if stem.contains("imum") => NanRule::All,
            Generation::Gfx9 | Generation::Gfx10 | Generation::Gfx11 if self.b.mode.ieee() => NanRule::Signalling,
            _ => NanRule::None,
        };
        let (rule, min, max) = (constant(rule as u32), ty.pick(&MIN_F32, &MIN_F64), ty.pick(&MAX_F32, &MAX_F64));
        let source = |valu: &mut Self, index| valu.source_by(index, ty, &convert::F32_FROM_F16_EXACTLY);
        let (a, b) = (source(self, 0)?, source(self, 1)?);
        let (first, second) = match stem.trim_end_matches("_num").replace("imum", "").as_str() {
            "min" => return Ok(self.apply(min, &[a, b, rule])),
            "max" => return Ok(self.apply(max, &[a, b, rule])),
            "med3" if ty != Type::F64 => {
                let c = source(self, 2)?;
                return Ok(self.apply(&MED3_F32, &[a, b, c, rule]));
            }
            "min3" => (min, min),
            "max3" => (max, max),
            "minmax" => (min, max),
            "maxmin" => (max, min),
            _ => return Err(UNKNOWN),
        };
        let (inner, c) = (self.apply(first, &[a, b, rule]), source(self, 2)?);
        Ok(self.apply(second, &[inner, c, rule]))
    }
}
