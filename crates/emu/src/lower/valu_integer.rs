//! Integer and bitwise instructions whose sources and result have one type.

use wavetank_isa::Role;

use super::builder::{Masks, Value, constant};
use super::operands::{Type, Valu};
use super::{Result, UNKNOWN};
use crate::ops::VectorOp;
use crate::ops::integer::*;

impl Valu<'_> {
    pub fn integer(&mut self, stem: &str, ty: Type) -> Result<Value> {
        if ty.bits() == 64 {
            return self.long(stem);
        }
        let signed = ty.is_signed();
        let (min, max) = if signed { (&MIN_I, &MAX_I) } else { (&MIN_U, &MAX_U) };
        // The low half of a sum or a product does not depend on the high halves of the sources.
        let wrapping = if ty.bits() == 16 && !self.clamps() { Type::B16 } else { ty };
        let op: &'static VectorOp = match stem.trim_end_matches("_nc").trim_end_matches("_legacy") {
            stem @ ("add" | "sub" | "subrev") => return self.sum(stem, wrapping),
            "add_co" => return self.carrying(&ADD_CO, false, u32::MAX),
            "sub_co" | "subrev_co" => return self.carrying(&SUB_CO, stem.contains("rev"), 0),
            "addc_co" | "add_co_ci" => return self.carrying(&ADD_CO_CI, false, u32::MAX),
            "subb_co" | "sub_co_ci" | "subbrev_co" | "subrev_co_ci" => {
                return self.carrying(&SUB_CO_CI, stem.contains("rev"), 0);
            }
            "mul_lo" => {
                let inputs = self.sources::<2>(if ty.bits() == 16 { Type::B16 } else { ty })?;
                return Ok(self.apply(&MUL, &inputs));
            }
            "mad" => {
                let inputs = self.sources::<3>(wrapping)?;
                let sum = self.apply(&MAD, &inputs);
                return Ok(match (self.clamps(), signed) {
                    (false, _) => sum,
                    (true, false) => self.apply(&MIN_U, &[sum, constant(0xffff)]),
                    (true, true) => self.saturate(sum, 16, true),
                });
            }
            "lshlrev" => return self.shift(&SHL, ty),
            "lshrrev" => return self.shift(&SHR, if ty == Type::B16 { Type::U16 } else { ty }),
            "ashrrev" => return self.shift(&SAR, ty),
            "min3" => return self.chain(min, min, ty),
            "max3" => return self.chain(max, max, ty),
            "minmax" => return self.chain(min, max, ty),
            "maxmin" => return self.chain(max, min, ty),
            "xad" => return self.chain(&XOR, &ADD, ty),
            "med3" => {
                let [a, b, c] = self.sources(ty)?;
                let (lesser, greater) = (self.apply(min, &[a, b]), self.apply(max, &[a, b]));
                let raised = self.apply(max, &[lesser, c]);
                return Ok(self.apply(min, &[greater, raised]));
            }
            "not" | "xnor" => {
                let a = self.source(0, ty)?;
                let bits = if stem == "not" { a } else { self.plain(&XOR, ty)? };
                return Ok(self.apply(&XOR, &[bits, constant(u32::MAX)]));
            }
            "bfm" => {
                let [width, offset] = self.sources(ty)?;
                let ones = self.apply(&BFE_U, &[constant(u32::MAX), constant(0), width]);
                return Ok(self.apply(&SHL, &[ones, offset]));
            }
            "alignbit" | "alignbyte" => {
                let ([high, low], mut count) = (self.sources(ty)?, self.source(2, Type::B16)?);
                if stem == "alignbyte" {
                    count = self.apply(&SHL, &[count, constant(3)]);
                }
                return Ok(self.apply(&ALIGNBIT, &[high, low, count]));
            }
            "cls" | "ffbh" if signed => {
                let a = self.source(0, ty)?;
                let sign = self.apply(&SAR, &[a, constant(31)]);
                let differing = self.apply(&XOR, &[a, sign]);
                return Ok(self.apply(&CLZ, &[differing]));
            }
            "sad" if ty == Type::U32 => {
                let [a, b, c] = self.sources(ty)?;
                let (greater, lesser) = (self.apply(max, &[a, b]), self.apply(min, &[a, b]));
                let difference = self.apply(&SUB, &[greater, lesser]);
                return Ok(self.accumulate(difference, c, false));
            }
            "mul_hi" => {
                if signed {
                    &MUL_HI_I
                } else {
                    &MUL_HI_U
                }
            }
            "bfe" => {
                if signed {
                    &BFE_I
                } else {
                    &BFE_U
                }
            }
            "min" => min,
            "max" => max,
            "and" => &AND,
            "or" => &OR,
            "xor" => &XOR,
            "or3" => &OR3,
            "xor3" => &XOR3,
            "and_or" => &AND_OR,
            "add3" => &ADD3,
            "lshl_add" => &SHL_ADD,
            "lshl_or" => &SHL_OR,
            "add_lshl" => &ADD_SHL,
            "bfi" => &BFI,
            "perm" => &PERM,
            "bfrev" => &BFREV,
            "ffbh" => &CLZ,
            "ffbl" => &CTZ,
            _ => return Err(UNKNOWN),
        };
        self.plain(op, ty)
    }

    /// Applies an operation to as many sources as it takes.
    pub fn plain(&mut self, op: &'static VectorOp, ty: Type) -> Result<Value> {
        let count = op.inputs / ty.pick(1, 2);
        let inputs = (0..count).map(|index| self.source(index, ty)).collect::<Result<Vec<_>>>()?;
        Ok(self.apply(op, &inputs))
    }

    /// Adds two 32-bit values, saturating if the instruction clamps.
    pub fn accumulate(&mut self, a: Value, b: Value, signed: bool) -> Value {
        let saturating = if signed { &ADD_SATURATING_I } else { &ADD_SATURATING_U };
        self.apply(if self.clamps() { saturating } else { &ADD }, &[a, b])
    }

    fn sum(&mut self, stem: &str, ty: Type) -> Result<Value> {
        let [a, b] = self.sources(ty)?;
        let inputs = if stem == "subrev" { [b, a] } else { [a, b] };
        let op = match (stem == "add", self.clamps().then_some(ty)) {
            (true, Some(Type::U32)) => &ADD_SATURATING_U,
            (true, Some(Type::I32)) => &ADD_SATURATING_I,
            (true, _) => &ADD,
            (false, Some(Type::U32)) => &SUB_SATURATING_U,
            (false, Some(Type::I32)) => &SUB_SATURATING_I,
            (false, _) => &SUB,
        };
        let sum = self.apply(op, &inputs);
        Ok(if self.clamps() && ty.bits() == 16 { self.saturate(sum, 16, ty.is_signed()) } else { sum })
    }

    /// With `clamp`, a lane that carries out gets `limit`.
    fn carrying(&mut self, op: &'static VectorOp, reversed: bool, limit: u32) -> Result<Value> {
        let [a, b] = self.sources(Type::U32)?;
        let masks = self.masks(self.instruction.operand(Role::Src2).is_some())?;
        let sum = self.b.apply_with(op, &if reversed { [b, a] } else { [a, b] }, masks);
        if !self.clamps() {
            return Ok(sum);
        }
        let carried = Masks { carry: masks.flags, ..masks };
        Ok(self.b.apply_with(&SELECT, &[sum, constant(limit)], carried))
    }

    fn shift(&mut self, op: &'static VectorOp, ty: Type) -> Result<Value> {
        let mut count = self.source(0, if ty.bits() == 16 { Type::B16 } else { Type::U32 })?;
        if ty.bits() == 16 {
            count = self.apply(&AND, &[count, constant(15)]);
        }
        let value = self.source(1, ty)?;
        Ok(self.apply(op, &[value, count]))
    }

    /// `second(first(a, b), c)`.
    fn chain(&mut self, first: &'static VectorOp, second: &'static VectorOp, ty: Type) -> Result<Value> {
        let [a, b, c] = self.sources(ty)?;
        let inner = self.apply(first, &[a, b]);
        Ok(self.apply(second, &[inner, c]))
    }

    fn long(&mut self, stem: &str) -> Result<Value> {
        match stem {
            "lshlrev" => self.shift(&SHL_64, Type::U64),
            "lshrrev" => self.shift(&SHR_64, Type::U64),
            "ashrrev" => self.shift(&SAR_64, Type::I64),
            "lshl_add" => {
                let (mut a, count, c) =
                    (self.source(0, Type::U64)?, self.source(1, Type::U32)?, self.source(2, Type::U64)?);
                let count = self.apply(&AND, &[count, constant(7)]);
                if count != constant(0) {
                    a = self.apply(&SHL_64, &[a, count]);
                }
                Ok(self.apply(&ADD_64, &[a, c]))
            }
            _ => Err(UNKNOWN),
        }
    }
}
