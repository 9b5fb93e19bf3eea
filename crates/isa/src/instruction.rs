//! A decoded instruction.

use std::fmt;

use crate::{Extension, Field, Format, Operand, Role};

/// A decoded instruction. It prints as LLVM prints it.
#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    mnemonic: &'static str,
    format: Format,
    extension: Option<Extension>,
    words: &'static [u32],
    operands: &'static [(Role, Operand)],
    fields: &'static [(Field, i32)],
    dual: Option<&'static Instruction>,
}

impl Instruction {
    /// LLVM's name for it on this processor, without `_e32`, `_e64`, `_dpp` or `_sdwa`.
    pub fn mnemonic(&self) -> &'static str {
        self.mnemonic
    }

    /// Its encoding format.
    pub fn format(&self) -> Format {
        self.format
    }

    /// Its DPP, SDWA or scale words, if any.
    pub fn extension(&self) -> Option<Extension> {
        self.extension
    }

    /// Its length in bytes.
    pub fn size(&self) -> usize {
        4 * self.words.len()
    }

    /// Its machine code.
    pub fn words(&self) -> &[u32] {
        self.words
    }

    /// The operand in a role. VCC counts wherever LLVM prints it, and is `Src2` of `v_dual_cndmask_b32` too.
    pub fn operand(&self, role: Role) -> Option<Operand> {
        self.operands().find(|operand| operand.0 == role).map(|operand| operand.1)
    }

    /// Every operand, in printed order.
    pub fn operands(&self) -> impl Iterator<Item = (Role, Operand)> {
        self.operands.iter().copied()
    }

    /// The value of a field, or `None` if the format lacks it or this opcode ignores it.
    pub fn field(&self, field: Field) -> Option<i32> {
        self.fields.iter().find(|entry| entry.0 == field).map(|entry| entry.1)
    }

    /// Whether a field is there and not zero.
    pub fn flag(&self, field: Field) -> bool {
        self.field(field).is_some_and(|value| value != 0)
    }

    /// The Y half of a dual instruction, of which `self` is the X half.
    pub fn dual(&self) -> Option<Instruction> {
        self.dual.copied()
    }

    /// Where a relative branch or call at `address` goes.
    pub fn branch_target(&self, address: u64) -> Option<u64> {
        let words = self.field(Field::Simm16).filter(|_| self.mnemonic.contains("branch"))?;
        Some(address.wrapping_add_signed(4 + 4 * i64::from(words)))
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.mnemonic)
    }
}
