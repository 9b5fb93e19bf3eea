//! Instructions of the vector ALU: which kind each is, and the moves and comparisons that all types share.

use wavetank_isa::{Format, Half, Role};

use super::builder::{Masks, Value, constant, scalar_register};
use super::operands::{DESTINATION, Type, Valu};
use super::{Builder, Instruction, Result, UNKNOWN, split_types};
use crate::ops::{compare, integer, scalar};
use crate::wave::Sreg;

pub fn lower(b: &mut Builder, instruction: &Instruction) -> Result {
    let mnemonic = instruction.mnemonic();
    let name =
        ["v_dual_", "v_s_", "v_", "s_"].iter().find_map(|prefix| mnemonic.strip_prefix(prefix)).ok_or(UNKNOWN)?;
    if mnemonic.starts_with("s_") || mnemonic.starts_with("v_s_") {
        b.active = b.in_scalar_register(1.into());
    }
    let mut valu = Valu { b, instruction, part: None, shuffled: None };
    valu.apply_dpp()?;
    let (stem, result, source) = split_types(name);
    if let Some((kind @ ("cmp" | "cmpx"), condition)) = stem.split_once('_') {
        return valu.compare(condition, Type::named(source)?, kind == "cmpx");
    }
    if stem.starts_with("interp") {
        return valu.interpolate(stem, result);
    }
    if valu.cross_lane(stem)? || valu.mixed(stem, result, source)? {
        return Ok(());
    }
    if result != source {
        return Err(UNKNOWN);
    }
    let ty = Type::named(source)?;
    if let Some(stem) = stem.strip_prefix("pk_") {
        return valu.packed(stem, ty);
    }
    let value = valu.compute(stem, ty)?;
    valu.result(ty, value)
}

impl Valu<'_> {
    /// Computes an instruction whose sources and result have one type.
    fn compute(&mut self, stem: &str, ty: Type) -> Result<Value> {
        match stem {
            "mov" | "accvgpr_read" | "accvgpr_write" | "accvgpr_mov" => self.bits(0, ty),
            "cndmask" => {
                let inputs = [self.bits(0, ty)?, self.bits(1, ty)?];
                let masks = self.masks(true)?;
                Ok(self.b.apply_with(&integer::SELECT, &inputs, masks))
            }
            _ if ty.is_float() => self.float(stem, ty),
            _ => self.integer(stem, ty),
        }
    }

    fn packed(&mut self, stem: &str, ty: Type) -> Result {
        if stem == "mov" {
            let [low, high] = [0, 1].map(|index| Ok(self.raw(index, true)?.dword(self.is_high(index)?.into())));
            return self.write_dwords(Value::pair(low?, high?));
        }
        let [low, high] = [Half::Low, Half::High].map(|part| {
            self.part = Some(part);
            self.compute(stem, ty).map(|value| self.finish(ty, value))
        });
        let both = if ty.bits() == 16 { self.apply(&integer::PACK, &[low?, high?]) } else { Value::pair(low?, high?) };
        self.write_dwords(both)
    }

    fn compare(&mut self, condition: &str, ty: Type, writes_exec: bool) -> Result {
        let (op, inputs, invert) = if condition == "class" {
            let op =
                if ty == Type::F16 { &compare::CLASS_F16 } else { ty.pick(&compare::CLASS_F32, &compare::CLASS_F64) };
            (op, [self.bits(0, ty)?, self.source(1, if ty == Type::F16 { Type::B16 } else { Type::U32 })?], false)
        } else if let "f" | "t" | "tru" = condition {
            (&compare::EQ, [constant(0); 2], condition == "f")
        } else if ty.is_float() {
            let [a, b] = self.sources(ty)?;
            let (plain, invert) = condition.strip_prefix('n').map_or((condition, false), |plain| (plain, true));
            let (lt, le) = (ty.pick(&compare::LT_F32, &compare::LT_F64), ty.pick(&compare::LE_F32, &compare::LE_F64));
            match plain {
                "lt" => (lt, [a, b], invert),
                "le" => (le, [a, b], invert),
                "gt" => (lt, [b, a], invert),
                "ge" => (le, [b, a], invert),
                "eq" => (ty.pick(&compare::EQ_F32, &compare::EQ_F64), [a, b], invert),
                "lg" => (ty.pick(&compare::LG_F32, &compare::LG_F64), [a, b], invert),
                "o" | "u" => (ty.pick(&compare::ORDERED_F32, &compare::ORDERED_F64), [a, b], plain == "u"),
                _ => return Err(UNKNOWN),
            }
        } else {
            let [a, b] = self.sources(ty)?;
            let lt = match ty.is_signed() {
                true => ty.pick(&compare::LT_I, &compare::LT_I64),
                false => ty.pick(&compare::LT_U, &compare::LT_U64),
            };
            match condition {
                "lt" | "ge" => (lt, [a, b], condition == "ge"),
                "gt" | "le" => (lt, [b, a], condition == "le"),
                "eq" | "ne" => (ty.pick(&compare::EQ, &compare::EQ_64), [a, b], condition == "ne"),
                _ => return Err(UNKNOWN),
            }
        };
        let flags = match self.instruction.operand(Role::Sdst) {
            _ if writes_exec => Sreg::EXEC,
            _ if self.instruction.format() == Format::Sopc => Sreg::SCC,
            result => scalar_register(result.ok_or(UNKNOWN)?)?,
        };
        self.b.apply_with(op, &inputs, Masks { flags, invert, ..Masks::NONE });
        // gfx9 writes both.
        if let (true, Ok(result)) = (writes_exec, self.operand(DESTINATION)) {
            let copy = if self.b.is_wave64() { scalar::MOV_64 } else { scalar::MOV };
            self.b.scalar(copy, scalar_register(result)?, Sreg::EXEC, 0);
        }
        Ok(())
    }
}
