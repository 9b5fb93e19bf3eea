//! From an opcode's slots to an instruction's operands: which are there, and how wide they are in this addressing mode.

use crate::table::traits::{ABS, HALF, NEG, RETURNED, SEXT};
use crate::table::{Slot, Source};
use crate::{Extension, Field, Format, Generation, Half, Instruction, NumberType, Operand, Role, Value, source};

/// The `Saddr` that means `off` on gfx9, and that turns both addresses of a scratch access off on gfx10.
pub const SADDR_OFF: u16 = 0x7f;

impl Instruction {
    /// The operand in a slot, unless this instruction leaves it out.
    pub(crate) fn resolve(&self, slot: &Slot) -> Option<Operand> {
        let (number, dwords) = self.locate(slot)?;
        let literal = |index: u8| self.words.get(usize::from(self.layout.words + index)).copied();
        let value = match number {
            source::LITERAL if slot.source != Source::Literal || slot.number_type != NumberType::F64 => {
                Value::Literal(literal(0)?)
            }
            _ if source::is_literal(self.family(), number) => {
                Value::Literal64(u64::from(literal(1)?) << 32 | u64::from(literal(0)?))
            }
            _ => source::value(self.family(), number, dwords)?,
        };
        let value = match (value, slot.source) {
            (Value::Vgpr(index), Source::Agpr(_)) => Value::Agpr(index),
            (Value::Vgpr(index), Source::Either(_, field, bit)) if self.raw(field) >> bit & 1 != 0 => {
                Value::Agpr(index)
            }
            _ => value,
        };
        let position = slot.position();
        let marked = |field| self.raw(field) >> position & 1 != 0;
        let half = (slot.has(HALF) && number >= source::FIRST_VGPR).then(|| {
            let high = match slot.source.field() {
                Some(field) if self.half_is_in_register_field() => self.raw(field) & 0x80 != 0,
                _ => marked(Field::OpSel),
            };
            if high { Half::High } else { Half::Low }
        });
        // A source of `v_fma_mix*` has 16 bits only if its bit of `OpSelHi` says so.
        let single = self.format() == Format::Vop3p && slot.has(ABS) && !marked(Field::OpSelHi);
        Some(Operand {
            value,
            number,
            dwords,
            number_type: if single { NumberType::F32 } else { slot.number_type },
            neg: slot.has(NEG) && marked(Field::Neg),
            abs: slot.has(ABS) && marked(Field::Abs),
            sext: slot.has(SEXT)
                && marked(if self.extension() == Some(Extension::Sdwa) { Field::Sext } else { Field::Neg }),
            half,
            fills_halves: self.fills_halves(slot),
        })
    }

    pub(crate) fn fills_halves(&self, slot: &Slot) -> bool {
        slot.number_type == NumberType::PackedF16
            && self.mnemonic() == "v_pk_fmac_f16"
            && self.generation() >= Generation::Gfx11
    }

    /// The short formats have no `OpSel`, so a 16-bit operand gives up the top bit of its register number.
    pub(crate) fn half_is_in_register_field(&self) -> bool {
        matches!(self.format(), Format::Vop1 | Format::Vop2 | Format::Vopc)
    }

    /// The source number and the width of the operand in a slot, unless this instruction leaves it out.
    #[inline]
    pub(crate) fn locate(&self, slot: &Slot) -> Option<(u16, u8)> {
        let dwords = slot.dwords[self.wave_size() as usize];
        let number = match slot.source {
            Source::Vcc => source::VCC,
            Source::Literal => source::LITERAL,
            Source::Scalar(field) => self.raw(field) as u16,
            Source::Plain(field) | Source::Agpr(field) | Source::Either(field, ..) => {
                source::number(self.layout.bits(field)?, &self.words)
            }
        };
        if slot.has(RETURNED) && !self.returns() {
            return None;
        }
        let (number, dwords) = match self.format() {
            Format::Vop1 | Format::Vop2 | Format::Vopc => (self.short_operand(slot, number), dwords),
            Format::Vop3p => (number, self.matrix_width(slot.role, dwords)),
            Format::Vopd if slot.role == Role::Vdst && self.layout.dual.is_none() => {
                let x_is_even = self.words[1] >> 24 & 1 == 0;
                (source::FIRST_VGPR + 2 * self.raw(Field::Vdst) as u16 + u16::from(x_is_even), dwords)
            }
            Format::Smem if slot.role == Role::Soffset => (self.scalar_offset(number)?, dwords),
            Format::Flat | Format::Global | Format::Scratch => (number, self.flat_width(slot.role, dwords)?),
            Format::Mubuf | Format::Mtbuf => (number, self.buffer_width(slot, dwords)?),
            Format::Mimg | Format::Vsample => self.image_operand(slot, number, dwords)?,
            Format::Exp => (self.export_source(slot.role)?, dwords),
            _ => (number, dwords),
        };
        Some((source::align(number, dwords), dwords))
    }

    fn short_operand(&self, slot: &Slot, number: u16) -> u16 {
        match (self.extension(), slot.source.field()) {
            (Some(Extension::Sdwa), Some(Field::Src0)) if self.flag(Field::Src0Scalar) => number & 0xff,
            (Some(Extension::Sdwa), Some(Field::Src1)) if self.flag(Field::Src1Scalar) => number & 0xff,
            (Some(Extension::Sdwa), Some(Field::Sdst)) if !self.flag(Field::SdstEnable) => source::VCC,
            _ if slot.has(HALF) && number >= source::FIRST_VGPR => number & !0x80,
            _ => number,
        }
    }

    /// The `f8f6f4` instructions take fewer registers for 6-bit and 4-bit elements.
    fn matrix_width(&self, role: Role, dwords: u8) -> u8 {
        let format = match role {
            _ if dwords < 8 || !self.mnemonic().ends_with("f8f6f4") => None,
            Role::Src0 => self.field(Field::Cbsz).or(self.field(Field::MatrixAFormat)),
            Role::Src1 => self.field(Field::Blgp).or(self.field(Field::MatrixBFormat)),
            _ => None,
        };
        match format {
            Some(2 | 3) => dwords / 4 * 3,
            Some(4) => dwords / 2,
            _ => dwords,
        }
    }

    fn scalar_offset(&self, number: u16) -> Option<u16> {
        match self.generation() {
            Generation::Gfx9 if self.raw(Field::SoffsetEnable) != 0 => Some(number),
            Generation::Gfx9 => (self.raw(Field::Imm) == 0).then(|| self.raw(Field::Offset) as u16 & 0x7f),
            _ => (number != source::null(self.family())).then_some(number),
        }
    }

    fn flat_width(&self, role: Role, dwords: u8) -> Option<u8> {
        let saddr = self.raw(Field::Saddr) as u16;
        let scratch = self.format() == Format::Scratch;
        let has_saddr = self.signature.uses(Field::Saddr)
            && match self.generation() {
                Generation::Gfx9 => saddr != SADDR_OFF,
                Generation::Gfx10 if scratch && saddr == SADDR_OFF => false,
                _ => saddr != source::null(self.family()),
            };
        match role {
            Role::Saddr => has_saddr.then_some(dwords),
            Role::Vaddr if scratch && self.generation() == Generation::Gfx10 => {
                (saddr == source::null(self.family())).then_some(1)
            }
            Role::Vaddr if scratch => self.field(Field::Sve).map_or(!has_saddr, |sve| sve != 0).then_some(1),
            Role::Vaddr => Some(if has_saddr { 1 } else { 2 }),
            Role::Vdst if self.flag(Field::Lds) => None,
            _ => Some(dwords),
        }
    }

    fn buffer_width(&self, slot: &Slot, dwords: u8) -> Option<u8> {
        match slot.role {
            Role::Vaddr => Some((self.raw(Field::Offen) + self.raw(Field::Idxen)) as u8).filter(|&dwords| dwords > 0),
            Role::Vdst if self.flag(Field::Lds) => None,
            Role::Vdst | Role::Data0 => Some(dwords + u8::from(self.flag(Field::Tfe))),
            _ => Some(dwords),
        }
    }

    /// A compressed export sends two channels from each of two registers.
    pub(crate) fn export_field(&self, role: Role) -> Field {
        let index = role as usize - Role::Src0 as usize;
        [Field::Src0, Field::Src1, Field::Src2, Field::Src3][index >> u32::from(self.flag(Field::Compr))]
    }

    fn export_source(&self, role: Role) -> Option<u16> {
        let enabled = self.raw(Field::Enable) >> (role as u32 - Role::Src0 as u32) & 1 != 0;
        enabled.then(|| source::FIRST_VGPR + self.raw(self.export_field(role)) as u16)
    }
}
