//! The addresses of memory instructions that are more than one operand, as text.

use std::fmt;

use super::operand::register;
use super::{Printer, joined};
use crate::{Field, Generation, Role, source};

impl Printer<'_> {
    pub(super) fn scalar_offset(&mut self) -> fmt::Result {
        let instruction = self.instruction;
        let offset = instruction.field(Field::Offset);
        let hex = |offset: i32| {
            fmt::from_fn(move |f| write!(f, "{}{:#x}", if offset < 0 { "-" } else { "" }, offset.unsigned_abs()))
        };
        // Here LLVM takes a zero offset to mean that there is only the register.
        let exclusive = matches!(instruction.generation(), Generation::Gfx10 | Generation::Gfx11);
        let length = instruction.field(Field::Sdata).filter(|_| instruction.has_prefetch_length());
        match (instruction.operand(Role::Soffset), offset) {
            (soffset, Some(offset)) if length.is_some() => {
                self.item(hex(offset))?;
                soffset.iter().try_for_each(|soffset| self.item(soffset))?;
                soffset.map_or_else(|| self.item("null"), |_| Ok(()))?;
                self.item(length.unwrap_or(0))?;
            }
            (Some(soffset), Some(offset)) if offset != 0 || !exclusive => {
                self.item(format_args!("{soffset} offset:{}", hex(offset)))?
            }
            (Some(soffset), _) => self.item(soffset)?,
            (None, Some(0)) if exclusive => self.item("null")?,
            (None, Some(offset)) => self.item(hex(offset))?,
            (None, None) => {}
        }
        Ok(())
    }

    /// The addresses of an image instruction that names each one.
    pub(super) fn address_list(&mut self) -> fmt::Result {
        let instruction = self.instruction;
        let addresses = (0..).map_while(|index| instruction.image_address(index));
        let addresses = addresses.map(|(number, dwords)| register("v", number - source::FIRST_VGPR, dwords));
        let (open, close) = if addresses.clone().count() > 1 { ("[", "]") } else { ("", "") };
        self.item(format_args!("{open}{}{close}", joined(addresses, ", ")))
    }
}
