//! The operands of a vector ALU instruction: selection, modifiers, and the rules of MODE.
//!
//! A source comes out ready to compute with: a 16-bit integer extended, a half widened to single precision. A result
//! goes the reverse way. So one operation serves its 32-bit, 16-bit, packed and SDWA instructions.

use wavetank_isa::{Extension, Family, Field, Generation, Half, Operand, Role};

use super::builder::{Masks, Value, constant, scalar_register, vector_register};
use super::{Builder, Instruction, Result, UNKNOWN};
use crate::exec::LaneUop;
use crate::mode::Precision;
use crate::ops::{VectorOp, convert, directed, float, integer, scalar};
use crate::uop::{Source, Uop};
use crate::wave::{Sreg, Vreg};

/// How an operand is read or written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// 16 bits, with anything above them.
    B16,
    U16,
    I16,
    F16,
    /// Its instructions round to nearest and keep denormals, whatever MODE says.
    Bf16,
    U32,
    I32,
    F32,
    U64,
    I64,
    F64,
}

impl Type {
    pub fn named(name: &str) -> Result<Self> {
        Ok(match name {
            "b16" => Self::B16,
            "u16" => Self::U16,
            "i16" => Self::I16,
            "f16" => Self::F16,
            "bf16" => Self::Bf16,
            "b32" | "u32" => Self::U32,
            "i32" => Self::I32,
            "f32" => Self::F32,
            "b64" | "u64" => Self::U64,
            "i64" => Self::I64,
            "f64" => Self::F64,
            _ => return Err(UNKNOWN),
        })
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::B16 | Self::U16 | Self::I16 | Self::F16 | Self::Bf16 => 16,
            Self::U32 | Self::I32 | Self::F32 => 32,
            Self::U64 | Self::I64 | Self::F64 => 64,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16 | Self::F32 | Self::F64)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::I16 | Self::I32 | Self::I64)
    }

    pub fn precision(self) -> Precision {
        if self == Self::F32 { Precision::Single } else { Precision::HalfAndDouble }
    }

    /// Chooses by whether values of this type take two dwords.
    pub fn pick<T>(self, narrow: T, wide: T) -> T {
        if self.bits() == 64 { wide } else { narrow }
    }

    /// A number as values of this floating-point type are computed with.
    pub fn float(self, number: f32) -> Value {
        let high = (f64::from(number).to_bits() >> 32) as u32;
        self.pick(constant(number.to_bits()), Value::pair(constant(0), constant(high)))
    }
}

/// The operand index that stands for the destination, in `op_sel` too. As a source, it is the accumulator.
pub const DESTINATION: usize = 3;

/// A vector ALU instruction being lowered. Scalar floating point is lowered the same way, in lane 0.
pub struct Valu<'a> {
    pub b: &'a mut Builder,
    pub instruction: &'a Instruction,
    /// Which result of a packed instruction is being made.
    pub part: Option<Half>,
    /// The first source, where DPP has brought it from other lanes.
    pub shuffled: Option<Value>,
}

impl Valu<'_> {
    pub fn operand(&self, index: usize) -> Result<Operand> {
        let role = *[Role::Src0, Role::Src1, Role::Src2, Role::Vdst].get(index).ok_or(UNKNOWN)?;
        let scalar_result = || self.instruction.operand(Role::Sdst).filter(|_| index == DESTINATION);
        self.instruction.operand(role).or_else(scalar_result).ok_or(UNKNOWN)
    }

    /// One operand's bit of a field.
    pub fn bit(&self, field: Field, index: usize) -> bool {
        let absent = if field == Field::OpSelHi { 7 } else { 0 };
        self.instruction.field(field).unwrap_or(absent) >> index & 1 != 0
    }

    pub fn clamps(&self) -> bool {
        self.instruction.flag(Field::Clamp)
    }

    pub fn apply(&mut self, op: &'static VectorOp, inputs: &[Value]) -> Value {
        self.b.apply(op, inputs)
    }

    /// An operand's registers or constant, untouched by modifiers.
    pub fn raw(&mut self, index: usize, wide: bool) -> Result<Value> {
        if let (0, Some(shuffled)) = (index, self.shuffled) {
            return Ok(if wide { shuffled } else { shuffled.dword(0) });
        }
        let operand = self.operand(index)?;
        if !(self.b.mode.indexes(index) && vector_register(operand).is_ok()) {
            return self.b.value(operand, wide);
        }
        let (result, source, source_index) = (self.b.temporaries(2), vector_register(operand)?, self.gpr_index());
        for dword in 0..=u16::from(wide) {
            let (result, source) = (result.plus(dword), source.plus(dword));
            self.b.push(Uop::Lane(LaneUop::MoveRelative { result, result_index: Sreg::ZERO, source, source_index }));
        }
        Ok(if wide { Value::pair(result.into(), result.plus(1).into()) } else { result.into() })
    }

    fn gpr_index(&mut self) -> Sreg {
        self.b.scalar_value(scalar::AND, Sreg::M0, 0xff)
    }

    /// Whether a 16-bit operand is the high half of its register.
    pub fn is_high(&self, index: usize) -> Result<bool> {
        Ok(match (self.part, self.operand(index)?.half) {
            (Some(part), _) if index == DESTINATION => part == Half::High,
            (Some(Half::High), _) => self.bit(Field::OpSelHi, index),
            (None, Some(half)) => half == Half::High,
            _ => self.bit(Field::OpSel, index),
        })
    }

    /// The offset and the width of the byte or word that SDWA selects.
    pub fn sdwa_field(&self, field: Field) -> Option<(u32, u32)> {
        match self.instruction.field(field).filter(|_| self.instruction.extension() == Some(Extension::Sdwa))? as u32 {
            byte @ 0..4 => Some((8 * byte, 8)),
            word @ 4..6 => Some((16 * (word - 4), 16)),
            _ => None,
        }
    }

    /// The dwords that hold a source, and the bit at which it begins.
    fn select(&mut self, index: usize, ty: Type) -> Result<(Value, u32)> {
        if self.part.is_some() && ty.bits() == 32 {
            let pair = self.raw(index, true)?;
            // gfx1250 reads one dword of a scalar source, for both results.
            let has_two = self.b.processor.family() != Family::Gfx1250 || matches!(pair.low, Source::Vector(_));
            return Ok((pair.dword((has_two && self.is_high(index)?).into()), 0));
        }
        // The manual has an inline bfloat16 in the high half, and LLVM 22 in the low. `op_sel` shows which is meant.
        let is_inline = matches!(self.operand(index)?.value, wavetank_isa::Value::Float(_));
        if ty == Type::Bf16 && is_inline && self.bit(Field::OpSel, index) && self.bit(Field::OpSelHi, index) {
            return Ok((self.raw(index, false)?, 0));
        }
        let value = self.raw(index, ty.bits() == 64)?;
        let field = [Field::Src0Sel, Field::Src1Sel].get(index).and_then(|&field| self.sdwa_field(field));
        Ok(match field {
            Some((offset, 16)) if ty.bits() == 16 => (value, offset),
            Some((offset, width)) if ty.bits() <= 32 => {
                (self.extend(value, offset, width, self.operand(index)?.sext && !ty.is_float()), 0)
            }
            // Some 32-bit instructions have one 16-bit source.
            _ if ty.bits() == 16 || self.operand(index)?.half.is_some() => {
                (value, 16 * u32::from(self.is_high(index)?))
            }
            _ => (value, 0),
        })
    }

    pub fn extend(&mut self, value: Value, offset: u32, width: u32, signed: bool) -> Value {
        self.apply(if signed { &integer::BFE_I } else { &integer::BFE_U }, &[value, constant(offset), constant(width)])
    }

    fn shifted_down(&mut self, value: Value, offset: u32) -> Value {
        if offset == 0 { value } else { self.apply(&integer::SHR, &[value, constant(offset)]) }
    }

    /// Applies `abs` and `neg` to a value whose last dword has its sign at `sign`.
    pub fn with_sign_modifiers(&mut self, index: usize, value: Value, sign: u32) -> Result<Value> {
        let operand = self.operand(index)?;
        let neg = match self.part {
            _ if index == DESTINATION => false,
            Some(Half::Low) => self.bit(Field::Neg, index),
            Some(Half::High) => self.bit(Field::NegHi, index),
            None => operand.neg,
        };
        let (op, bits) = match (operand.abs && index != DESTINATION, neg) {
            (false, false) => return Ok(value),
            (false, true) => (&integer::XOR, sign),
            (true, false) => (&integer::AND, !sign),
            (true, true) => (&integer::OR, sign),
        };
        let last = self.apply(op, &[value.high.unwrap_or(value.low).into(), constant(bits)]);
        Ok(if value.high.is_some() { Value::pair(value.dword(0), last) } else { last })
    }

    /// A source in its own format and in the low bits, with `abs` and `neg` applied.
    pub fn bits(&mut self, index: usize, ty: Type) -> Result<Value> {
        let (value, offset) = self.select(index, ty)?;
        let value = self.shifted_down(value, offset);
        self.with_sign_modifiers(index, value, if ty.bits() == 16 { 1 << 15 } else { 1 << 31 })
    }

    pub fn source(&mut self, index: usize, ty: Type) -> Result<Value> {
        self.source_by(index, ty, &convert::F32_FROM_F16)
    }

    /// As [`source`](Self::source), with another operation to widen a half.
    pub fn source_by(&mut self, index: usize, ty: Type, widen: &'static VectorOp) -> Result<Value> {
        let (mut value, mut offset) = self.select(index, ty)?;
        if !ty.is_float() {
            // clang folds the negation of a half into a packed integer instruction that reads its bits.
            if self.part.is_some() && ty.bits() == 16 {
                value = self.with_sign_modifiers(index, value, 0x8000 << offset)?;
            }
            return Ok(match ty {
                Type::U16 | Type::I16 => self.extend(value, offset, 16, ty.is_signed()),
                _ => self.shifted_down(value, offset),
            });
        }
        if ty == Type::Bf16 {
            value = self.b.widen_bf16(value, offset);
        } else if self.b.mode.flushes_inputs(ty.precision()) {
            (value, offset) = (self.shifted_down(value, offset), 0);
            value = self.flush(ty, value);
        }
        if ty == Type::F16 {
            value = self.apply(widen, &[value, constant(offset)]);
        }
        self.with_sign_modifiers(index, value, 1 << 31)
    }

    /// The first `N` sources.
    pub fn sources<const N: usize>(&mut self, ty: Type) -> Result<[Value; N]> {
        let mut values = [constant(0); N];
        for (index, value) in values.iter_mut().enumerate() {
            *value = self.source(index, ty)?;
        }
        Ok(values)
    }

    /// The lane masks that the instruction names: the third source, and the scalar result.
    pub fn masks(&mut self, reads_carry: bool) -> Result<Masks> {
        let flags = self.instruction.operand(Role::Sdst).map_or(Ok(Sreg::SINK), scalar_register)?;
        let carry = if reads_carry { self.b.uniform(self.operand(2)?)? } else { 0.into() };
        Ok(Masks { carry: self.b.in_scalar_register(carry), flags, invert: false })
    }

    pub fn flush(&mut self, ty: Type, value: Value) -> Value {
        self.apply(
            if ty == Type::F16 { &float::FLUSH_F16 } else { ty.pick(&float::FLUSH_F32, &float::FLUSH_F64) },
            &[value],
        )
    }

    /// Applies the first operation where MODE rounds to nearest, and else the second.
    pub fn rounded(&mut self, ty: Type, [nearest, directed]: [&'static VectorOp; 2], inputs: &[Value]) -> Value {
        match self.b.mode.rounding(ty.precision()) {
            mode if mode == 0 || ty == Type::Bf16 => self.apply(nearest, inputs),
            mode => self.apply(directed, &[inputs, &[constant(mode)]].concat()),
        }
    }

    /// Lowers part of an instruction that has a rounding mode of its own.
    pub fn with_rounding<T>(&mut self, rounding: u32, lower: impl FnOnce(&mut Self) -> T) -> T {
        let mode = self.b.mode;
        self.b.mode = mode.with_rounding(rounding);
        let lowered = lower(self);
        self.b.mode = mode;
        lowered
    }

    /// Limits a number to the range of an integer type of `bits` bits.
    pub fn saturate(&mut self, value: Value, bits: u32, signed: bool) -> Value {
        let (least, most) = if signed { (-1 << (bits - 1), (1 << (bits - 1)) - 1) } else { (0, (1 << bits) - 1) };
        let raised = self.apply(&integer::MAX_I, &[value, constant(i32::cast_unsigned(least))]);
        self.apply(&integer::MIN_I, &[raised, constant(most)])
    }

    /// Limits a floating-point value to the range from 0 to 1, if the instruction clamps.
    pub fn clamped(&mut self, ty: Type, value: Value) -> Value {
        if !self.clamps() {
            return value;
        }
        let keep_nan = self.b.generation() < Generation::Gfx12 && !self.b.mode.dx10_clamp();
        self.apply(ty.pick(&float::CLAMP_F32, &float::CLAMP_F64), &[value, constant(keep_nan.into())])
    }

    /// Turns a computed value into the bits of its type, through the output modifiers.
    pub fn finish(&mut self, ty: Type, mut value: Value) -> Value {
        if !ty.is_float() {
            return value;
        }
        let (mode, gfx12) = (self.b.mode, self.b.generation() >= Generation::Gfx12);
        let mut flushes = mode.flushes_outputs(ty.precision());
        let omod = self.instruction.field(Field::Omod).unwrap_or(0) as usize & 3;
        if omod != 0 && (gfx12 || (flushes && !mode.ieee())) {
            // Adding zero turns -0 into +0, as the hardware does.
            let fma = ty.pick(&float::FMA_F32, &float::FMA_F64);
            value = self.apply(fma, &[value, ty.float([1.0, 2.0, 4.0, 0.5][omod]), ty.float(0.0)]);
            flushes = true;
        }
        value = self.clamped(ty, value);
        if ty == Type::Bf16 {
            return self.b.nearest_half(value, true, mode.fp16_overflow_clamps());
        } else if ty == Type::F16 {
            if mode.fp16_overflow_clamps() {
                value = self.apply(&convert::LIMIT_TO_F16, &[value]);
            }
            value = self.rounded(ty, [&convert::F16_FROM_F32, &directed::F16_FROM_F32], &[value]);
        }
        if flushes { self.flush(ty, value) } else { value }
    }

    /// Writes a finished value to its place in the destination.
    pub fn write(&mut self, ty: Type, mut value: Value) -> Result {
        let narrow = ty.bits() == 16;
        if self.instruction.operand(Role::Vdst).is_none() {
            value = if narrow { self.extend(value, 0, 16, false) } else { value };
            let (result, source) = (scalar_register(self.operand(DESTINATION)?)?, self.b.in_register(value));
            self.b.push(Uop::Lane(LaneUop::Read { result, source, lane: Sreg::ZERO }));
            return Ok(());
        }
        let field = self.sdwa_field(Field::DstSel).filter(|_| ty.bits() <= 32);
        value = match (field, self.instruction.field(Field::DstUnused)) {
            (Some((offset, width)), Some(2)) => self.insert(value, offset, width)?,
            (Some((offset, width)), unused) => {
                let extended = self.extend(value, 0, width, unused == Some(1));
                self.apply(&integer::SHL, &[extended, constant(offset)])
            }
            // Narrowing to half precision has cleared the high half already.
            _ if narrow && self.clears_high_half() => {
                if ty == Type::F16 {
                    value
                } else {
                    self.extend(value, 0, 16, false)
                }
            }
            _ if narrow => self.insert(value, if self.is_high(DESTINATION)? { 16 } else { 0 }, 16)?,
            _ => value,
        };
        self.write_dwords(value)
    }

    /// The old destination, with a value in one field.
    pub fn insert(&mut self, value: Value, offset: u32, width: u32) -> Result<Value> {
        let (old, mask) = (self.raw(DESTINATION, false)?, u32::MAX >> (32 - width) << offset);
        Ok(self.apply(&integer::INSERT, &[old, value, constant(offset), constant(mask)]))
    }

    /// gfx9 kept this habit of gfx8 in the 16-bit instructions that it did not change.
    fn clears_high_half(&self) -> bool {
        let mnemonic = self.instruction.mnemonic();
        let changed = self.instruction.operand(Role::Src2).is_some()
            || matches!(mnemonic, "v_mac_f16" | "v_add_i16" | "v_sub_i16");
        self.b.generation() == Generation::Gfx9 && (!changed || mnemonic.contains("legacy"))
    }

    pub fn write_dwords(&mut self, value: Value) -> Result {
        let first = vector_register(self.operand(DESTINATION)?)?;
        if !self.b.mode.indexes(DESTINATION) {
            self.b.write(first, value);
            return Ok(());
        }
        let result_index = self.gpr_index();
        let sources: Vec<Vreg> = value.dwords().map(|dword| self.b.snapshot(dword.into())).collect();
        for (dword, source) in (0..).zip(sources) {
            let uop =
                LaneUop::MoveRelative { result: first.plus(dword), result_index, source, source_index: Sreg::ZERO };
            self.b.push(Uop::Lane(uop));
        }
        Ok(())
    }

    /// Finishes and writes a computed value.
    pub fn result(&mut self, ty: Type, value: Value) -> Result {
        let value = self.finish(ty, value);
        self.write(ty, value)
    }
}
