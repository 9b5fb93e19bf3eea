//! Where each field of each format lies. The decoder and the table generator both read these layouts.
//!
//! Bits are numbered as in the manuals, from bit 0 of the first word. A layout lists every field that any opcode of
//! its format has, so some overlap; an opcode's [`Signature`](crate::table::Signature) says which it uses.

mod alu;
mod graphics;
mod memory;

use crate::{Extension, Field, Format, Generation};

/// The machine code of one instruction, padded with zeros. The longest is a gfx10 image access with 13 addresses.
pub type Words = [u32; 5];

/// What the number in a field stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// Itself; for an operand, the hardware's source number.
    Plain,
    /// A two's complement number.
    Signed,
    /// A VGPR, unless the opcode keeps a scalar register there.
    Vgpr,
    /// A scalar register, counted in groups of this size.
    Group(u8),
}

/// The bits of one field: up to three runs, the least significant first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bits {
    /// The lowest bit and the width of each run. No run crosses a word.
    runs: [(u8, u8); 3],
    /// What its number stands for.
    pub meaning: Meaning,
}

const fn bits(high: u8, low: u8) -> Bits {
    Bits { runs: [(low, high - low + 1), (0, 0), (0, 0)], meaning: Meaning::Plain }
}

const fn bit(position: u8) -> Bits {
    bits(position, position)
}

const fn signed(high: u8, low: u8) -> Bits {
    Bits { meaning: Meaning::Signed, ..bits(high, low) }
}

const fn vgpr(high: u8, low: u8) -> Bits {
    Bits { meaning: Meaning::Vgpr, ..bits(high, low) }
}

const fn group(high: u8, low: u8, size: u8) -> Bits {
    Bits { meaning: Meaning::Group(size), ..bits(high, low) }
}

impl Bits {
    /// Adds a more significant run.
    const fn then(mut self, next: Self) -> Self {
        self.runs[if self.runs[1].1 == 0 { 1 } else { 2 }] = next.runs[0];
        self
    }

    /// The number of bits.
    pub fn width(self) -> u32 {
        self.runs.iter().map(|run| u32::from(run.1)).sum()
    }

    /// Reads the field, without sign extension.
    #[inline]
    pub fn get(self, words: &Words) -> u32 {
        let run = |(low, width): (u8, u8)| words[usize::from(low / 32)] >> (low % 32) & ((1 << width) - 1);
        let [first, second, third] = self.runs;
        if second.1 == 0 { run(first) } else { (run(third) << second.1 | run(second)) << first.1 | run(first) }
    }

    /// Reads the field, with sign extension if it is signed.
    pub fn value(self, words: &Words) -> i32 {
        let unused = if self.meaning == Meaning::Signed { 32 - self.width() } else { 0 };
        (self.get(words) << unused) as i32 >> unused
    }

    /// Writes the low bits of `value` to the field.
    pub fn set(self, words: &mut Words, mut value: u32) {
        for (low, width) in self.runs {
            let mask = ((1 << width) - 1) << (low % 32);
            let word = &mut words[usize::from(low / 32)];
            *word = *word & !mask | value << (low % 32) & mask;
            value >>= width;
        }
    }
}

/// One format of one generation, with or without an extension.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// The format.
    pub format: Format,
    /// The extension.
    pub extension: Option<Extension>,
    /// Its length in words, without a literal or further addresses.
    pub words: u8,
    /// The layout of the Y half of a dual format.
    pub dual: Option<&'static Layout>,
    /// The bits of the first two words that identify it, and their values.
    mask: u64,
    pattern: u64,
    /// Bits that assemblers set and that the decoder does not look at.
    filler: Words,
    fields: [Option<(Field, Bits)>; Field::COUNT],
}

impl Layout {
    /// A format whose first word has `pattern` from bit 31 down to bit `low`.
    const fn new(format: Format, words: u8, low: u8, pattern: u64) -> Self {
        Self {
            format,
            extension: None,
            words,
            dual: None,
            mask: 0,
            pattern: 0,
            filler: [0; 5],
            fields: [None; Field::COUNT],
        }
        .fixed(31, low, pattern)
    }

    const fn fixed(mut self, high: u8, low: u8, pattern: u64) -> Self {
        let mask = ((1 << (high - low + 1)) - 1) << low;
        self.mask |= mask;
        self.pattern = self.pattern & !mask | pattern << low;
        self
    }

    /// Adds fields, or moves those that it has.
    const fn with(mut self, fields: &[(Field, Bits)]) -> Self {
        let mut index = 0;
        while index < fields.len() {
            self.fields[fields[index].0 as usize] = Some(fields[index]);
            index += 1;
        }
        self
    }

    const fn named(self, format: Format) -> Self {
        Self { format, ..self }
    }

    /// The layouts of a generation. Some are special cases of others, and come before them.
    pub fn all(generation: Generation) -> &'static [&'static Layout] {
        match generation {
            Generation::Gfx9 => GFX9,
            Generation::Gfx10 => GFX10,
            Generation::Gfx11 => GFX11,
            Generation::Gfx12 => GFX12,
        }
    }

    /// Whether `words` has the bits that identify this layout.
    #[inline]
    pub fn matches(&self, words: &Words) -> bool {
        (u64::from(words[1]) << 32 | u64::from(words[0])) & self.mask == self.pattern
            && (self.extension != Some(Extension::Scale) || words[2] >> 24 == words[0] >> 24)
    }

    /// An instruction of this layout whose fields are all zero.
    pub fn blank(&self) -> Words {
        let mut words = self.filler;
        words[0] |= self.pattern as u32;
        words[1] |= (self.pattern >> 32) as u32;
        words
    }

    /// Whether a literal can follow.
    pub fn takes_literal(&self, generation: Generation) -> bool {
        match self.format {
            _ if self.extension.is_some() => false,
            Format::Sop1 | Format::Sop2 | Format::Sopc | Format::Sopk => true,
            Format::Vop1 | Format::Vop2 | Format::Vopc | Format::Vopd => true,
            Format::Vop3 | Format::Vop3p => generation > Generation::Gfx9,
            _ => false,
        }
    }

    /// Where a field lies.
    #[inline]
    pub fn bits(&self, field: Field) -> Option<Bits> {
        self.fields[field as usize].map(|entry| entry.1)
    }

    /// Every field.
    pub fn fields(&self) -> impl Iterator<Item = (Field, Bits)> {
        self.fields.iter().flatten().copied()
    }
}

use {alu::*, graphics::*, memory::*};

#[rustfmt::skip]
static GFX9: &[&Layout] = &[
    &SOP1, &SOPC, &SOPP, &SOPK, &SOP2,
    &dpp16(VOP1), &sdwa(VOP1), &VOP1, &dpp16(VOPC), &sdwa(VOPC), &VOPC, &dpp16(VOP2), &sdwa(VOP2), &VOP2,
    &MFMA_SCALE, &VOP3P_GFX9, &VOP3_GFX9, &SMEM_GFX9, &DS_GFX9,
    &FLAT_GFX9, &segment_gfx9(Format::Scratch, 1), &segment_gfx9(Format::Global, 2),
    &MUBUF_GFX9, &MTBUF_GFX9, &MIMG_GFX9, &VINTRP_GFX9, &EXP_GFX9,
];

#[rustfmt::skip]
static GFX10: &[&Layout] = &[
    &SOP1, &SOPC, &SOPP, &SOPK, &SOP2,
    &dpp16(VOP1), &dpp8(VOP1, false), &dpp8(VOP1, true), &sdwa(VOP1), &VOP1,
    &dpp16(VOPC), &dpp8(VOPC, false), &dpp8(VOPC, true), &sdwa(VOPC), &VOPC,
    &dpp16(VOP2), &dpp8(VOP2, false), &dpp8(VOP2, true), &sdwa(VOP2), &VOP2,
    &VOP3P, &VOP3, &SMEM_GFX10, &DS,
    &FLAT_GFX10, &segment_gfx10(Format::Scratch, 1), &segment_gfx10(Format::Global, 2),
    &MUBUF_GFX10, &MTBUF_GFX10, &MIMG_GFX10, &VINTRP_GFX10, &EXP,
];

#[rustfmt::skip]
static GFX11: &[&Layout] = &[
    &SOP1, &SOPC, &SOPP, &SOPK, &SOP2,
    &dpp16(VOP1), &dpp8(VOP1, false), &dpp8(VOP1, true), &VOP1,
    &dpp16(VOPC), &dpp8(VOPC, false), &dpp8(VOPC, true), &VOPC,
    &dpp16(VOP2), &dpp8(VOP2, false), &dpp8(VOP2, true), &VOP2,
    &dpp16(VOP3), &dpp8(VOP3, false), &dpp8(VOP3, true), &VOP3,
    &dpp16(VOP3P), &dpp8(VOP3P, false), &dpp8(VOP3P, true), &VOP3P,
    &VOPD, &SMEM_GFX11, &DS,
    &FLAT_GFX11, &segment_gfx11(Format::Scratch, 1), &segment_gfx11(Format::Global, 2),
    &MUBUF_GFX11, &MTBUF_GFX11, &MIMG_GFX11, &VINTERP, &LDSDIR, &EXP,
];

#[rustfmt::skip]
static GFX12: &[&Layout] = &[
    &SOP1, &SOPC, &SOPP, &SOPK, &SOP2,
    &dpp16(VOP1), &dpp8(VOP1, false), &dpp8(VOP1, true), &VOP1,
    &dpp16(VOPC), &dpp8(VOPC, false), &dpp8(VOPC, true), &VOPC,
    &dpp16(VOP2), &dpp8(VOP2, false), &dpp8(VOP2, true), &VOP2,
    &dpp16(VOP3), &dpp8(VOP3, false), &dpp8(VOP3, true), &VOP3,
    &wmma_scale(0x35), &wmma_scale(0x3a), &dpp16(VOP3P), &dpp8(VOP3P, false), &dpp8(VOP3P, true), &VOP3P,
    &VOPD, &VOPD3, &SMEM_GFX12, &DS,
    &vflat(Format::Flat, 0), &vflat(Format::Scratch, 1), &vflat(Format::Global, 2),
    &VBUFFER_TYPED, &VBUFFER, &VIMAGE, &VSAMPLE, &VINTERP, &LDSDIR, &EXP,
];
