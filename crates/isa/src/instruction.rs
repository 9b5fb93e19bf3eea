//! A decoded instruction.

use std::fmt;

use crate::encoding::{Layout, Words};
use crate::table::{Opcode, Signature};
use crate::{Decoder, Extension, Family, Field, Format, Generation, Operand, Processor, Role, WaveSize};

/// A decoded instruction. It prints as LLVM prints it.
///
/// It holds the machine code and its table row; operands and fields are read from those when asked for.
#[derive(Clone, Copy)]
pub struct Instruction {
    pub(crate) decoder: Decoder,
    pub(crate) layout: &'static Layout,
    pub(crate) opcode: &'static Opcode,
    pub(crate) signature: &'static Signature,
    pub(crate) words: Words,
    /// How many of `words` are its own.
    pub(crate) length: u8,
}

impl Instruction {
    /// LLVM's name for it on this processor, without `_e32`, `_e64`, `_dpp` or `_sdwa`.
    pub fn mnemonic(&self) -> &'static str {
        self.opcode.mnemonic
    }

    /// Its encoding format.
    pub fn format(&self) -> Format {
        self.layout.format
    }

    /// Its DPP, SDWA or scale words, if any.
    pub fn extension(&self) -> Option<Extension> {
        self.layout.extension
    }

    /// The processor that it was decoded for.
    pub fn processor(&self) -> Processor {
        self.decoder.processor()
    }

    /// The wave size that it was decoded for.
    pub fn wave_size(&self) -> WaveSize {
        self.decoder.wave_size()
    }

    /// Its length in bytes.
    pub fn size(&self) -> usize {
        4 * usize::from(self.length)
    }

    /// Its machine code.
    pub fn words(&self) -> &[u32] {
        &self.words[..usize::from(self.length)]
    }

    /// The operand in a role. VCC counts wherever LLVM prints it, and is `Src2` of `v_dual_cndmask_b32` too.
    pub fn operand(&self, role: Role) -> Option<Operand> {
        self.resolve(self.signature.slots.iter().find(|slot| slot.role == role)?)
    }

    /// Every operand, in printed order.
    pub fn operands(&self) -> impl Iterator<Item = (Role, Operand)> {
        self.signature.slots.iter().filter_map(|slot| Some((slot.role, self.resolve(slot)?)))
    }

    /// The value of a field, or `None` if the format lacks it or this opcode ignores it.
    pub fn field(&self, field: Field) -> Option<i32> {
        // Without `Imm`, gfx9 keeps a register in the offset field.
        let register = field == Field::Offset && self.field(Field::Imm) == Some(0);
        Some(self.layout.bits(field).filter(|_| self.signature.uses(field) && !register)?.value(&self.words))
    }

    /// Whether a field is there and not zero.
    pub fn flag(&self, field: Field) -> bool {
        self.field(field).is_some_and(|value| value != 0)
    }

    /// The Y half of a dual instruction, of which `self` is the X half.
    pub fn dual(&self) -> Option<Instruction> {
        let half = self.decoder.look_up(self.layout.dual?, self.words).ok()?;
        Some(Self { length: self.length, ..half })
    }

    /// Where a relative branch or call at `address` goes.
    pub fn branch_target(&self, address: u64) -> Option<u64> {
        let words = self.field(Field::Simm16).filter(|_| self.is_relative_branch())?;
        Some(address.wrapping_add_signed(4 + 4 * i64::from(words)))
    }

    /// What gfx1250 adds to the number of a VGPR in this role, after `s_set_vgpr_msb` with the immediate `vgpr_msb`.
    pub fn vgpr_base(&self, role: Role, vgpr_msb: u8) -> u16 {
        let position = match role {
            Role::Src0 | Role::Vaddr => 0,
            Role::Data0 if matches!(self.format(), Format::Mubuf | Format::Mtbuf) => 3,
            Role::Src1 | Role::Data0 => 1,
            Role::Src2 | Role::Data1 => 2,
            Role::Vdst => 3,
            _ => return 0,
        };
        256 * u16::from(vgpr_msb >> (2 * position) & 3)
    }

    pub(crate) fn is_relative_branch(&self) -> bool {
        ["s_branch", "s_cbranch_", "s_call_", "s_subvector_loop_"]
            .iter()
            .any(|start| self.mnemonic().starts_with(start))
    }

    /// Whether a vector memory atomic asks for the old value.
    pub(crate) fn returns(&self) -> bool {
        (self.raw(Field::Glc) | self.raw(Field::Th)) & 1 != 0
    }

    /// The bits of a field, even if the opcode ignores them; zero if the format lacks it.
    #[inline]
    pub(crate) fn raw(&self, field: Field) -> u32 {
        self.layout.bits(field).map_or(0, |bits| bits.get(&self.words))
    }

    pub(crate) fn family(&self) -> Family {
        self.processor().family()
    }

    pub(crate) fn generation(&self) -> Generation {
        self.processor().generation()
    }
}

impl PartialEq for Instruction {
    fn eq(&self, other: &Self) -> bool {
        self.decoder == other.decoder
            && self.words() == other.words()
            && self.layout.dual.is_some() == other.layout.dual.is_some()
    }
}

impl Eq for Instruction {}

impl fmt::Debug for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{self}` {:08x?}", self.words())
    }
}
