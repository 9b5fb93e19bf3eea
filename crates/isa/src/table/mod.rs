//! The opcode tables: for each format and opcode, its name, its operands and the fields that it uses.
//!
//! `cargo xtask tables` derives the rows from LLVM's disassembler.

#[rustfmt::skip]
mod aliases;
#[rustfmt::skip]
mod gfx10;
#[rustfmt::skip]
mod gfx11;
#[rustfmt::skip]
mod gfx12;
#[rustfmt::skip]
mod gfx9;
#[rustfmt::skip]
mod signatures;

use crate::{Extension, Family, Field, Format, Generation, NumberType, Role};

/// Where an operand comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// A field, whose vector registers are VGPRs.
    Plain(Field),
    /// A field that holds a scalar register, though the format usually keeps a VGPR there.
    Scalar(Field),
    /// A field whose vector registers are AGPRs.
    Agpr(Field),
    /// A field whose vector registers are AGPRs if this bit of the second field is set.
    Either(Field, Field, u8),
    /// VCC, implied by the opcode.
    Vcc,
    /// The literal, implied by the opcode.
    Literal,
}

impl Source {
    /// The field that holds the operand.
    pub fn field(self) -> Option<Field> {
        match self {
            Self::Plain(field) | Self::Scalar(field) | Self::Agpr(field) | Self::Either(field, ..) => Some(field),
            Self::Vcc | Self::Literal => None,
        }
    }
}

/// The bits of [`Slot::traits`].
pub mod traits {
    /// Its bit of `Neg` negates it.
    pub const NEG: u16 = 1;
    /// Its bit of `Abs` takes its absolute value.
    pub const ABS: u16 = 2;
    /// Its bit of `Sext`, or of `Neg` where the format has no `Sext`, sign-extends it.
    pub const SEXT: u16 = 4;
    /// As a VGPR it names one half.
    pub const HALF: u16 = 8;
    /// It is there only when the atomic returns the old value.
    pub const RETURNED: u16 = 16;
    /// LLVM does not print it.
    pub const HIDDEN: u16 = 32;
    /// Its field could name a vector register, but this opcode takes none there.
    pub const NO_VECTOR: u16 = 64;
    /// Likewise a scalar register.
    pub const NO_SCALAR: u16 = 128;
    /// Likewise an inline constant.
    pub const NO_INLINE: u16 = 256;
    /// Likewise a literal.
    pub const NO_LITERAL: u16 = 512;
}

/// One operand of an opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    /// What it is for.
    pub role: Role,
    /// Where it comes from.
    pub source: Source,
    /// How its bits are read.
    pub number_type: NumberType,
    /// The type by which LLVM prints its constants, which for a few opcodes is another.
    pub printed_type: NumberType,
    /// Its width in wave32 and in wave64. Addressing modes and data formats change that of some operands.
    pub dwords: [u8; 2],
    /// A set of [`traits`].
    pub traits: u16,
}

impl Slot {
    /// Whether it has one of these [`traits`].
    pub fn has(&self, traits: u16) -> bool {
        self.traits & traits != 0
    }

    /// Its bit in the fields that have one for each source, and then one for the destination.
    pub(crate) fn position(&self) -> u32 {
        match self.source.field() {
            Some(Field::Src0) => 0,
            Some(Field::Src1) => 1,
            Some(Field::Src2) => 2,
            _ => 3,
        }
    }
}

/// The operands and modifiers that some opcodes share.
#[derive(Debug)]
pub struct Signature {
    /// What LLVM appends to the mnemonic, such as `_e32`.
    pub suffix: &'static str,
    /// The operands, in printed order.
    pub slots: &'static [Slot],
    /// For each of [`Signature::LISTS`], the bit that each printed entry shows; `-` is an entry with no bit.
    pub lists: [&'static str; 4],
    fields: u128,
}

impl Signature {
    /// The fields that are printed as lists of bits, and LLVM's names for them.
    pub const LISTS: [(Field, &'static str); 4] =
        [(Field::OpSel, "op_sel"), (Field::OpSelHi, "op_sel_hi"), (Field::Neg, "neg_lo"), (Field::NegHi, "neg_hi")];

    /// Whether these opcodes heed a field.
    pub fn uses(&self, field: Field) -> bool {
        self.fields >> field as u32 & 1 != 0
    }
}

/// An opcode, as some families of one generation have it.
#[derive(Debug)]
pub struct Opcode {
    /// LLVM's name for it, without a suffix.
    pub mnemonic: &'static str,
    /// Its format.
    pub format: Format,
    /// The value of its opcode field.
    pub number: u16,
    /// One bit for each [`Family`].
    families: u16,
    /// Its signature without an extension, and then with each. Zero is none.
    signatures: [u16; 5],
}

impl Opcode {
    /// Every opcode of a family, by format and number.
    pub fn all(family: Family) -> impl Iterator<Item = &'static Self> {
        rows(family).iter().filter(move |row| row.belongs_to(family))
    }

    /// Looks up an opcode and its signature.
    #[inline]
    pub fn find(
        family: Family,
        format: Format,
        number: u16,
        extension: Option<Extension>,
    ) -> Option<(&'static Self, &'static Signature)> {
        let rows = rows(family);
        let key = |format: Format, number: u16| (format as u32) << 16 | u32::from(number);
        let wanted = key(format, number);
        rows[rows.partition_point(|row| key(row.format, row.number) < wanted)..]
            .iter()
            .take_while(|row| key(row.format, row.number) == wanted)
            .filter(|row| row.belongs_to(family))
            .find_map(|row| Some((row, row.signature(extension)?)))
    }

    /// Its signature with an extension, if it can have that one.
    pub fn signature(&self, extension: Option<Extension>) -> Option<&'static Signature> {
        let index = self.signatures[extension.map_or(0, |extension| extension as usize + 1)];
        signatures::SIGNATURES.get(usize::from(index.checked_sub(1)?))
    }

    fn belongs_to(&self, family: Family) -> bool {
        self.families >> family as u32 & 1 != 0
    }
}

/// The other names that LLVM's assembler takes in a family, each with the mnemonic that it stands for.
pub fn aliases(family: Family) -> impl Iterator<Item = (&'static str, &'static str)> {
    aliases::ALIASES.iter().filter(move |row| row.0 >> family as u32 & 1 != 0).map(|row| (row.1, row.2))
}

fn rows(family: Family) -> &'static [Opcode] {
    match family.generation() {
        Generation::Gfx9 => gfx9::OPCODES,
        Generation::Gfx10 => gfx10::OPCODES,
        Generation::Gfx11 => gfx11::OPCODES,
        Generation::Gfx12 => gfx12::OPCODES,
    }
}

// The generated files call these, to keep each row on one short line.

const fn slot(role: Role, source: Source, types: [NumberType; 2], dwords: [u8; 2], traits: u16) -> Slot {
    Slot { role, source, number_type: types[0], printed_type: types[1], dwords, traits }
}

const fn signature(suffix: &'static str, slots: &'static [Slot], fields: u128, lists: [&'static str; 4]) -> Signature {
    Signature { suffix, slots, lists, fields }
}

const fn set(mut fields: &[Field]) -> u128 {
    let mut set = 0;
    while let [field, rest @ ..] = fields {
        set |= 1 << *field as u32;
        fields = rest;
    }
    set
}

const fn op(format: Format, number: u16, families: u16, mnemonic: &'static str, signatures: [u16; 5]) -> Opcode {
    Opcode { mnemonic, format, number, families, signatures }
}
