//! Integer instructions of the scalar ALU.

use wavetank_isa::{Field, Format, Role};

use super::builder::scalar_register;
use super::{Builder, Instruction, Result, UNKNOWN, split_types};
use crate::exec::SystemUop;
use crate::ops::scalar;
use crate::uop::Uniform;
use crate::wave::Sreg;

pub fn lower(b: &mut Builder, instruction: &Instruction) -> Result {
    let (name, _, ty) = split_types(instruction.mnemonic().trim_start_matches("s_"));
    let mut source = |role| instruction.operand(role).map_or(Ok(Uniform::Constant(0)), |operand| b.uniform(operand));
    let (first, second) = (source(Role::Src0)?, source(Role::Src1)?);
    let result = instruction.operand(Role::Sdst).map_or(Ok(Sreg::SINK), scalar_register)?;
    let named = |name: &str| scalar::named(name, ty).ok_or(UNKNOWN);
    let copy = if ty.ends_with("64") { scalar::MOV_64 } else { scalar::MOV };

    if instruction.format() == Format::Sopk {
        let immediate = instruction.field(Field::Simm16).ok_or(UNKNOWN)?;
        let immediate = Uniform::Constant(if ty == "u32" { (immediate as u16).into() } else { immediate as u64 });
        match name {
            "movk" => b.scalar(copy, result, immediate, 0),
            "cmovk" => b.scalar(named("cselect")?, result, immediate, result),
            "addk" | "addk_co" => b.scalar(named("add")?, result, result, immediate),
            "mulk" => b.scalar(named("mul")?, result, result, immediate),
            _ => b.scalar(named(&name.replacen("cmpk", "cmp", 1))?, Sreg::SINK, first, immediate),
        }
    } else if let Some(name) = name.strip_suffix("_saveexec") {
        if result == Sreg::EXEC || first == result.into() {
            let old = b.scalar_value(copy, Sreg::EXEC, 0);
            b.scalar(named(name)?, Sreg::EXEC, first, old);
            b.scalar(copy, result, old, 0);
        } else {
            b.scalar(copy, result, Sreg::EXEC, 0);
            b.scalar(named(name)?, Sreg::EXEC, first, Sreg::EXEC);
        }
    } else if let Some(name) = name.strip_suffix("_wrexec") {
        b.scalar(named(name)?, Sreg::EXEC, first, Sreg::EXEC);
        b.scalar(copy, result, Sreg::EXEC, 0);
    } else if name.starts_with("movrel") {
        let source = b.in_scalar_register(first);
        let (source_index, result_index) = b.relative_indices(name)?;
        for dword in 0..if ty == "b64" { 2 } else { 1 } {
            let (result, source) = (result.plus(dword), source.plus(dword));
            b.system(SystemUop::MoveRelative { result, result_index, source, source_index });
        }
    } else {
        match name {
            "cmov" => b.scalar(named("cselect")?, result, first, result),
            "bitset0" | "bitset1" => b.scalar(named(name)?, result, first, result),
            _ => b.scalar(named(name)?, result, first, second),
        }
    }
    Ok(())
}

impl Builder {
    /// What a relative move adds to the numbers of its source and its destination.
    pub(super) fn relative_indices(&mut self, name: &str) -> Result<(Sreg, Sreg)> {
        Ok(match name {
            "movrels" => (Sreg::M0, Sreg::ZERO),
            "movreld" => (Sreg::ZERO, Sreg::M0),
            "movrelsd" => (Sreg::M0, Sreg::M0),
            "movrelsd_2" => {
                let high = self.scalar_value(scalar::EXTRACT, Sreg::M0, 0x3ff_0000 << 32 | 16);
                (self.scalar_value(scalar::AND, Sreg::M0, 0x3ff), high)
            }
            _ => return Err(UNKNOWN),
        })
    }
}
