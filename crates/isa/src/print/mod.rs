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
        self.leading_immediate()?;
        for slot in instruction.signature.slots.iter().filter(|slot| !slot.has(HIDDEN)) {
            self.slot(slot)?;
        }
        self.trailing_immediate()?;
        match instruction.format() {
            Format::Smem => self.scalar_memory_modifiers(),
            Format::Ds => self.lds_modifiers(),
            Format::Flat | Format::Global | Format::Scratch => self.flat_modifiers(),
            Format::Mubuf | Format::Mtbuf => self.buffer_modifiers(),
            Format::Mimg | Format::Vsample => self.image_modifiers(),
            Format::Exp => self.flags(&[
                (Field::Done, "done"),
                (Field::Compr, "compr"),
                (Field::Vm, "vm"),
                (Field::RowEn, "row_en"),
            ]),
            Format::Sop1 | Format::Sop2 | Format::Sopk | Format::Sopc | Format::Sopp => Ok(()),
            _ => self.alu_modifiers(),
        }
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

    /// Prints the name of each field that is set.
    fn flags(&mut self, flags: &[(Field, &str)]) -> fmt::Result {
        let set = flags.iter().filter(|(field, _)| self.instruction.flag(*field));
        set.into_iter().try_for_each(|(_, name)| write!(self.out, " {name}"))
    }

    fn nonzero(&self, field: Field) -> Option<i32> {
        self.instruction.field(field).filter(|&value| value != 0)
    }

    /// Prints `name:value` for each field that is not zero.
    fn numbers(&mut self, fields: &[(Field, &str)]) -> fmt::Result {
        fields.iter().try_for_each(|&(field, name)| {
            self.nonzero(field).map_or(Ok(()), |value| write!(self.out, " {name}:{value}"))
        })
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

/// The name at an index, or else the index.
fn named(names: &[&str], index: usize) -> impl Display {
    fmt::from_fn(move |f| match names.get(index) {
        Some(name) => f.write_str(name),
        None => write!(f, "{index}"),
    })
}
