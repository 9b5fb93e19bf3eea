//! Integer and bitwise instructions whose sources and result have one type.

use wavetank_isa::{Field, Role};

use super::builder::{Masks, Value, constant};
use super::operands::{Type, Valu};
use super::{Result, UNKNOWN};
use crate::ops::integer::*;
use crate::ops::{VectorOp, compare, small_float};
use crate::wave::Sreg;

impl Valu<'_> {
    pub fn integer(&mut self, stem: &str, ty: Type) -> Result<Value> {
        if ty.bits() == 64 {
            return self.long(stem, ty);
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
            "min3" | "max3" | "add_min" | "add_max" => {
                let op = if stem.contains("min") { min } else { max };
                let value = if stem.ends_with('3') { self.chain(op, op, ty)? } else { self.limited_sum(op, ty)? };
                // Where it has any effect, `clamp` is a rectifier.
                let rectifies = self.clamps() && signed && (self.part.is_some() || stem.starts_with("add"));
                return Ok(if rectifies { self.apply(&MAX_I, &[value, constant(0)]) } else { value });
            }
            "bitop2" | "bitop3" => {
                let [a, b] = self.sources(ty)?;
                let c = if stem == "bitop3" { self.source(2, ty)? } else { constant(0) };
                return Ok(self.truth_table(self.instruction.field(Field::Bitop).unwrap_or(0) as u32, &[a, b, c]));
            }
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
            "prng" => &small_float::PRNG,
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
        let mut masks = self.masks(self.instruction.operand(Role::Src2).is_some())?;
        if self.clamps() && masks.flags == Sreg::SINK {
            masks.flags = self.b.scalar_temporary();
        }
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

    /// `op(a + b, c)`, where the sum saturates.
    fn limited_sum(&mut self, op: &'static VectorOp, ty: Type) -> Result<Value> {
        let [a, b, c] = self.sources(ty)?;
        let sum = self.apply(if ty.is_signed() { &ADD_SATURATING_I } else { &ADD_SATURATING_U }, &[a, b]);
        let sum = if ty.bits() == 16 { self.saturate(sum, 16, ty.is_signed()) } else { sum };
        Ok(self.apply(op, &[sum, c]))
    }

    /// Any bitwise function. The first input chooses between the upper and the lower half of the table, and so on.
    fn truth_table(&mut self, table: u32, inputs: &[Value]) -> Value {
        let Some((&first, rest)) = inputs.split_first() else { return constant((table & 1).wrapping_neg()) };
        let ones = (1 << (1 << rest.len())) - 1;
        let (set, clear) = (table >> (1 << rest.len()) & ones, table & ones);
        let (op, halves): (_, &[u32]) = match (set, clear) {
            _ if set == clear || first == constant(0) => return self.truth_table(clear, rest),
            (_, 0) if set == ones => return first,
            (_, 0) => (&AND, &[set]),
            _ if set == ones => (&OR, &[clear]),
            _ if set == clear ^ ones => (&XOR, &[clear]),
            _ => (&BFI, &[set, clear]),
        };
        let mut operands = vec![first];
        operands.extend(halves.iter().map(|&half| self.truth_table(half, rest)));
        self.apply(op, &operands)
    }

    fn long(&mut self, stem: &str, ty: Type) -> Result<Value> {
        match stem {
            "add_nc" => self.plain(if self.clamps() { &ADD_SATURATING_U64 } else { &ADD_64 }, ty),
            "sub_nc" => self.plain(if self.clamps() { &SUB_SATURATING_U64 } else { &SUB_64 }, ty),
            "mul" => {
                let [a, b] = self.sources(ty)?;
                let crossed = self.apply(&MUL, &[a.dword(0), b.dword(1)]);
                let crossed = self.apply(&MAD, &[a.dword(1), b.dword(0), crossed]);
                Ok(self.apply(&MAD_U64, &[a.dword(0), b.dword(0), constant(0), crossed]))
            }
            "min" | "max" => {
                let ([a, b], flags) = (self.sources(ty)?, self.b.scalar_temporary());
                let less = if ty.is_signed() { &compare::LT_I64 } else { &compare::LT_U64 };
                self.b.apply_with(less, &[a, b], Masks { flags, invert: stem == "max", ..Masks::NONE });
                let chosen = Masks { carry: flags, ..Masks::NONE };
                let [low, high] =
                    [0, 1].map(|dword| self.b.apply_with(&SELECT, &[b.dword(dword), a.dword(dword)], chosen));
                Ok(Value::pair(low, high))
            }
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
