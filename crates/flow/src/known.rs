//! The scalar values that long branches and calls are computed from.

use wavetank_isa::{Field, Instruction, RegisterFile, Registers, Role, Value};

/// What is the same on every path to an instruction.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Known {
    /// Single registers, and SCC. Plain moves of constants are left out, which keeps this empty in most code.
    values: Vec<(Registers, u32)>,
    /// The immediate of the last `s_set_vgpr_msb`.
    pub vgpr_msb: u8,
    /// Paths disagree about `vgpr_msb`.
    pub vgpr_msb_varies: bool,
}

fn dwords(registers: Registers) -> impl DoubleEndedIterator<Item = Registers> {
    (0..registers.count).map(move |index| Registers { first: registers.first + index, count: 1, ..registers })
}

impl Known {
    /// Keeps what `other` agrees with, and tells whether that changed anything.
    pub fn meet(&mut self, other: &Self) -> bool {
        let before = (self.values.len(), self.vgpr_msb_varies);
        self.values.retain(|value| other.values.contains(value));
        self.vgpr_msb_varies |= other.vgpr_msb_varies || self.vgpr_msb != other.vgpr_msb;
        before != (self.values.len(), self.vgpr_msb_varies)
    }

    /// Forgets what a callee may overwrite. The calling convention keeps at least these SGPRs.
    pub fn forget_for_call(&mut self) {
        self.values.retain(|(register, _)| {
            register.file == RegisterFile::Scalar
                && matches!(register.first, 34..40 | 48..56 | 64..72 | 80..88 | 96..106)
        });
    }

    /// The value of a source.
    pub fn source(&self, instruction: &Instruction, role: Role) -> Option<u64> {
        let operand = instruction.operand(role)?;
        let is_high_half = matches!(instruction.mnemonic(), "s_addc_u32" | "s_add_co_ci_u32");
        match operand.value {
            // The linker has yet to fill this in. Only the high half of an offset can be zero once it has.
            Value::Literal(0) | Value::Literal64(0) if !is_high_half => None,
            _ => operand.constant().or_else(|| self.get(Registers::of(&operand)?)),
        }
    }

    fn get(&self, registers: Registers) -> Option<u64> {
        dwords(registers).rev().try_fold(0, |high: u64, register| {
            Some(high << 32 | u64::from(self.values.iter().find(|value| value.0 == register)?.1))
        })
    }

    /// Steps over the instruction that ends at `next`.
    pub fn step(&mut self, instruction: &Instruction, next: u64) {
        if instruction.mnemonic() == "s_set_vgpr_msb" {
            (self.vgpr_msb, self.vgpr_msb_varies) = (instruction.field(Field::Simm16).unwrap_or(0) as u8, false);
        }
        let result = if instruction.is_salu() { self.result(instruction, next) } else { None };
        if !self.values.is_empty() {
            for write in instruction.accesses(0).iter().filter(|access| access.writes) {
                self.values.retain(|value| value.0.overlap(write.registers).is_none());
            }
        }
        let Some((value, carry)) = result else { return };
        let target = instruction.operand(Role::Sdst).and_then(|operand| Registers::of(&operand));
        self.values.extend(target.into_iter().flat_map(dwords).zip([value as u32, (value >> 32) as u32]));
        self.values.extend(carry.then_some((Registers::SCC, (value >> 32) as u32 & 1)));
    }

    /// The result, and whether its bit 32 goes to SCC.
    fn result(&self, instruction: &Instruction, next: u64) -> Option<(u64, bool)> {
        let a = || self.source(instruction, Role::Src0);
        let b = || self.source(instruction, Role::Src1);
        Some(match instruction.mnemonic() {
            "s_getpc_b64" | "s_get_pc_i64" => (next, false),
            "s_mov_b32" | "s_mov_b64" => (self.get(Registers::of(&instruction.operand(Role::Src0)?)?)?, false),
            "s_sext_i32_i16" => (a()? as i16 as u64, false),
            "s_abs_i32" => ((a()? as i32).unsigned_abs().into(), false),
            "s_add_i32" | "s_add_co_i32" | "s_add_nc_u64" => (a()?.wrapping_add(b()?), false),
            "s_add_u32" | "s_add_co_u32" => (a()?.wrapping_add(b()?), true),
            "s_sub_u32" | "s_sub_co_u32" => (a()?.wrapping_sub(b()?), true),
            "s_addc_u32" | "s_add_co_ci_u32" => (a()?.wrapping_add(b()?).wrapping_add(self.get(Registers::SCC)?), true),
            "s_subb_u32" | "s_sub_co_ci_u32" => (a()?.wrapping_sub(b()?).wrapping_sub(self.get(Registers::SCC)?), true),
            _ => return None,
        })
    }
}
