//! Instructions as text, in the syntax of LLVM 22.

mod immediate;
mod memory;
mod modifier;
mod operand;

use std::fmt::{self, Display, Formatter, Write};

use crate::table::Slot;
use crate::table::traits::HIDDEN;
use crate::{Field, Format, Generation, Instruction, Role};

/// What the text of an instruction takes from the code around it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Surroundings<'a> {
    /// The label at its branch target, printed in place of the distance.
    pub target_label: Option<&'a str>,
    /// The immediate of the `s_set_vgpr_msb` in force. Each VGPR that it moves gets its true name in a comment.
    pub vgpr_msb: u8,
}

impl Instruction {
    /// Its text in a listing.
    pub fn text(&self, surroundings: Surroundings<'_>) -> impl Display {
        fmt::from_fn(move |out| {
            Printer { out, instruction: self, surroundings, separator: " " }.print()?;
            let Some(y) = self.dual() else { return Ok(()) };
            out.write_str(" :: ")?;
            Printer { out, instruction: &y, surroundings, separator: " " }.print()
        })
    }
}

impl Display for Instruction {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let text = self.text(Surroundings::default());
        if f.width().is_some() { f.pad(&text.to_string()) } else { text.fmt(f) }
    }
}

struct Printer<'a> {
    out: &'a mut dyn Write,
    instruction: &'a Instruction,
    surroundings: Surroundings<'a>,
    /// What comes before the next operand.
    separator: &'static str,
}

impl Printer<'_> {
    fn print(&mut self) -> fmt::Result {
        let instruction = self.instruction;
        self.out.write_str(instruction.mnemonic())?;
        self.out.write_str(instruction.signature.suffix)?;
        self.immediate(instruction.leading_immediate())?;
        for slot in instruction.signature.slots.iter().filter(|slot| !slot.has(HIDDEN)) {
            self.slot(slot)?;
        }
        self.immediate(instruction.trailing_immediate())?;
        if instruction.format() == Format::Smem {
            self.scalar_offset()?;
        }
        if !instruction.signature.uses(Field::Src2) {
            self.attribute()?;
        }
        self.modifiers()
    }

    fn slot(&mut self, slot: &Slot) -> fmt::Result {
        let instruction = self.instruction;
        let format = instruction.format();
        let image = matches!(format, Format::Mimg | Format::Vsample);
        let has_list = instruction.generation() == Generation::Gfx12 || instruction.raw(Field::Nsa) != 0;
        if image && has_list && slot.role == Role::Vaddr && instruction.mnemonic().starts_with("image_") {
            return self.address_list();
        }
        if format == Format::Smem && slot.role == Role::Soffset {
            return Ok(());
        }
        if slot.source.field() == Some(Field::Src2) {
            self.attribute()?;
        }
        match instruction.resolve(slot) {
            Some(operand) => self.next().and_then(|()| self.operand(slot, &operand)),
            None if slot.role == Role::Vdst || image || format == Format::Flat => Ok(()),
            None if instruction.mnemonic().starts_with("tensor_") => self.item("null"),
            None => self.item("off"),
        }
    }

    /// Starts an operand.
    fn next(&mut self) -> fmt::Result {
        self.out.write_str(std::mem::replace(&mut self.separator, ", "))
    }

    /// Prints an operand that is no register or constant.
    fn item(&mut self, text: impl Display) -> fmt::Result {
        self.next()?;
        write!(self.out, "{text}")
    }
}

/// Items with a separator between them.
fn joined<T: Display>(items: impl Iterator<Item = T> + Clone, separator: &str) -> impl Display {
    fmt::from_fn(move |f| {
        items
            .clone()
            .enumerate()
            .try_for_each(|(index, item)| write!(f, "{}{item}", if index == 0 { "" } else { separator }))
    })
}
