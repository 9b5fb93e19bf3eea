//! Operands and fields to machine code: the inverse of `resolve`, which then says whether they went in as they were meant.

use crate::encoding::{Layout, Meaning, Words};
use crate::resolve::SADDR_OFF;
use crate::syntax::modifier::Form;
use crate::table::traits::HALF;
use crate::table::{Opcode, Signature, Slot, Source};
use crate::{Decoder, Extension, Field, Format, Generation, Half, Instruction, Operand, Role, Value, source};

/// One way to encode a mnemonic.
#[derive(Clone, Copy)]
pub struct Encoding {
    pub layout: &'static Layout,
    pub opcode: &'static Opcode,
    pub signature: &'static Signature,
}

impl Encoding {
    /// The instruction that has this opcode among `words`, and the usual value in each field that may be left out.
    pub fn start(self, decoder: Decoder, words: Words) -> Instruction {
        let Self { layout, opcode, signature } = self;
        let mut draft = Instruction { decoder, layout, opcode, signature, words, length: layout.words };
        draft.set(Field::Op, opcode.number.into());
        draft.fill_unused_fields();
        for modifier in draft.modifiers() {
            match modifier.form {
                Form::List(index) if modifier.field == Field::OpSelHi => {
                    let default = draft.list_default(modifier.field) != 0;
                    for bit in signature.lists[index].chars().filter_map(|entry| entry.to_digit(10)) {
                        draft.set_bit(modifier.field, bit, default);
                    }
                }
                _ if modifier.default != 0 => draft.set(modifier.field, modifier.default),
                _ => {}
            }
        }
        draft
    }
}

impl Instruction {
    /// Writes the low bits of `value` to a field, if the format has it.
    pub(crate) fn set(&mut self, field: Field, value: u32) {
        if let Some(bits) = self.layout.bits(field) {
            bits.set(&mut self.words, value);
        }
    }

    pub(crate) fn set_bit(&mut self, field: Field, bit: u32, value: bool) {
        self.set(field, self.raw(field) & !(1 << bit) | u32::from(value) << bit);
    }

    /// Gives the fields that the text may not mention the values that LLVM gives them.
    fn fill_unused_fields(&mut self) {
        let (generation, null) = (self.generation(), source::null(self.family()).into());
        let uses = |field| self.signature.uses(field);
        match self.format() {
            Format::Vop3 if self.mnemonic().starts_with("v_cmpx") && !uses(Field::Vdst) => {
                self.set(Field::Vdst, source::EXEC.into());
            }
            Format::Vop1 if self.extension() == Some(Extension::Sdwa) && uses(Field::Vdst) => {
                self.set(Field::DstSel, 6)
            }
            Format::Vop3p if uses(Field::Cbsz) => self.set(Field::Abid, self.extension().is_some().into()),
            Format::Vop3p if self.mnemonic().starts_with("v_wmma_ld_scale") => self.set(Field::Src2, 256),
            // These bits are `OpSelHi` too, and the only ones that a scaled instruction has for that.
            Format::Vop3p if generation == Generation::Gfx12 => {
                if !uses(Field::MatrixBFormat) {
                    self.set(Field::MatrixBFormat, 7);
                }
                if self.signature.uses(Field::MatrixBReuse) {
                    self.set(Field::MatrixBReuse, 0);
                }
            }
            Format::Vop3p => self.set(Field::OpSelHi, 7),
            Format::Smem if generation > Generation::Gfx9 && uses(Field::Soffset) => self.set(Field::Soffset, null),
            Format::Flat if generation == Generation::Gfx9 => {}
            Format::Flat | Format::Global | Format::Scratch => {
                self.set(Field::Saddr, if generation == Generation::Gfx9 { SADDR_OFF.into() } else { null });
            }
            Format::Mimg if self.mnemonic().starts_with("tensor_") => {
                for field in [Field::Vaddr2, Field::Vaddr3, Field::Vaddr4] {
                    self.set(field, null);
                }
                self.set(Field::Dmask, 1);
                self.set(Field::Dim, 1);
            }
            Format::Mimg if self.mnemonic().starts_with("image_bvh") => {
                [Field::Dmask, Field::Unorm, Field::R128].into_iter().for_each(|field| self.set(field, u32::MAX));
            }
            _ => {}
        }
    }

    /// Puts an operand in a slot. Bits that do not fit are lost, so [`resolve`](Self::resolve) then gives another one.
    pub(crate) fn put(&mut self, slot: &Slot, operand: &Operand) {
        let mut number = u32::from(operand.number);
        let position = slot.position();
        let vector = operand.number >= source::FIRST_VGPR;
        let sdwa = self.extension() == Some(Extension::Sdwa);
        for (marked, field) in [
            (operand.neg, Field::Neg),
            (operand.abs, Field::Abs),
            (operand.sext, if sdwa { Field::Sext } else { Field::Neg }),
        ] {
            if marked {
                self.set_bit(field, position, true);
            }
        }
        if operand.half == Some(Half::High) && slot.has(HALF) {
            if self.half_is_in_register_field() { number |= 0x80 } else { self.set_bit(Field::OpSel, position, true) }
        }
        if let (Source::Either(_, selector, bit), Value::Agpr(_)) = (slot.source, operand.value) {
            self.set_bit(selector, bit.into(), true);
        }
        let Some(mut field) = slot.source.field() else { return };
        match (self.format(), field) {
            (_, Field::Src0) if sdwa => self.set(Field::Src0Scalar, u32::from(!vector)),
            (_, Field::Src1) if sdwa => self.set(Field::Src1Scalar, u32::from(!vector)),
            (_, Field::Sdst) if sdwa && operand.number == source::VCC => return,
            (_, Field::Sdst) if sdwa => self.set(Field::SdstEnable, 1),
            (Format::Vopd, Field::Vdst) if self.layout.dual.is_none() => number >>= 1,
            (Format::Scratch, Field::Vaddr) if self.signature.uses(Field::Sve) => self.set(Field::Sve, 1),
            (Format::Smem, Field::Soffset) if self.generation() == Generation::Gfx9 => match self.raw(Field::Imm) {
                0 => field = Field::Offset,
                _ => self.set(Field::SoffsetEnable, 1),
            },
            (Format::Exp, _) => {
                let index = slot.role as u32 - Role::Src0 as u32;
                self.set_bit(Field::Enable, index, true);
                // A compressed export sends both halves of a register, or neither.
                self.set_bit(Field::Enable, index ^ u32::from(self.flag(Field::Compr)), true);
                field = self.export_field(slot.role);
            }
            _ => {}
        }
        match self.layout.bits(field).map(|bits| bits.meaning) {
            Some(Meaning::Group(size)) => self.set(field, number / u32::from(size)),
            _ => self.set(field, number),
        }
    }

    /// Puts the register with this source number in address `index` of an image instruction that names each one.
    pub(crate) fn put_image_address(&mut self, index: u8, number: u16) {
        let fields = [Field::Vaddr, Field::Vaddr1, Field::Vaddr2, Field::Vaddr3, Field::Vaddr4];
        if index == 0 || self.generation() == Generation::Gfx12 {
            fields.get(usize::from(index)).into_iter().for_each(|&field| self.set(field, number.into()));
        } else if let Some(word) = self.words.get_mut(usize::from(2 + (index - 1) / 4)) {
            *word |= u32::from(number & 0xff) << (8 * ((index - 1) % 4));
            self.set(Field::Nsa, index.div_ceil(4).into());
            self.length = self.layout.words + self.raw(Field::Nsa) as u8;
        }
    }

    /// Appends a literal of one or two words. Gives `false` if the instruction already has another.
    pub(crate) fn put_literal(&mut self, words: &[u32]) -> bool {
        let start = usize::from(self.layout.words);
        if self.length > self.layout.words {
            return self.words()[start..] == *words;
        }
        self.words[start..start + words.len()].copy_from_slice(words);
        self.length += words.len() as u8;
        true
    }
}
