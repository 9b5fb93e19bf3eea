//! The operands of image instructions, whose widths follow from the channels, the dimensions and the opcode's name.

use crate::table::Slot;
use crate::{Family, Field, Format, Generation, Instruction, Role, source};

/// For each `Dim`: the coordinates, and how many of them have gradients.
const DIMENSIONS: [(u8, u8); 8] = [(1, 1), (2, 2), (3, 3), (3, 2), (2, 1), (3, 2), (3, 2), (4, 2)];

impl Instruction {
    pub(crate) fn image_operand(&self, slot: &Slot, number: u16, dwords: u8) -> Option<(u16, u8)> {
        if self.mnemonic().starts_with("tensor_") {
            let short =
                [Field::Vaddr2, Field::Vaddr3].map(|field| self.raw(field) as u16) == [source::null(self.family()); 2];
            return (!short || slot.role < Role::Vaddr2).then_some((number, dwords));
        }
        match slot.role {
            Role::Vdst | Role::Data0 if self.signature.uses(Field::Dmask) => Some((number, self.image_data_width())),
            Role::Vaddr | Role::Vaddr1 | Role::Vaddr2 | Role::Vaddr3 | Role::Vaddr4
                if self.generation() > Generation::Gfx9 =>
            {
                self.image_address(slot.role as u8 - Role::Vaddr as u8)
            }
            _ => Some((number, dwords)),
        }
    }

    fn image_data_width(&self) -> u8 {
        let gathers = self.mnemonic().contains("gather4")
            || self.mnemonic() == "image_msaa_load" && self.family() >= Family::Gfx1100;
        let channels = if gathers { 4 } else { self.raw(Field::Dmask).count_ones().max(1) as u8 };
        (if self.flag(Field::D16) { channels.div_ceil(2) } else { channels }) + u8::from(self.flag(Field::Tfe))
    }

    /// The source number and width of address operand `index`, from gfx10. Only gfx10 has more than five.
    pub(crate) fn image_address(&self, index: u8) -> Option<(u16, u8)> {
        let operands = match (self.generation(), self.format()) {
            (Generation::Gfx12, Format::Vsample) => 4,
            (Generation::Gfx12, _) => 5,
            _ => 1 + 4 * self.raw(Field::Nsa) as u8,
        };
        let dwords = match self.ray_address_groups() {
            Some(groups) if operands > 1 && self.generation() > Generation::Gfx10 => *groups.get(usize::from(index))?,
            groups => {
                let total = groups.map_or_else(|| self.image_address_count(), |groups| groups.iter().sum());
                // The last operand holds all that the others leave.
                let left = total.checked_sub(index).filter(|&left| left > 0 && index < operands)?;
                if index + 1 < operands {
                    1
                } else if left > 12 {
                    16
                } else {
                    left
                }
            }
        };
        let register = match (self.generation(), index) {
            (_, 0) => self.raw(Field::Vaddr),
            (Generation::Gfx12, _) => {
                self.raw(*[Field::Vaddr1, Field::Vaddr2, Field::Vaddr3, Field::Vaddr4].get(usize::from(index) - 1)?)
            }
            _ => self.words.get(usize::from(2 + (index - 1) / 4))? >> (8 * ((index - 1) % 4)) & 0xff,
        };
        Some((source::FIRST_VGPR + register as u16, dwords))
    }

    /// The widths of the node pointer, the extent, the origin, the direction and so on.
    fn ray_address_groups(&self) -> Option<&'static [u8]> {
        Some(match (self.mnemonic(), self.raw(Field::A16) != 0) {
            ("image_bvh_intersect_ray", false) => &[1, 1, 3, 3, 3],
            ("image_bvh_intersect_ray", true) => &[1, 1, 3, 3],
            ("image_bvh64_intersect_ray", false) => &[2, 1, 3, 3, 3],
            ("image_bvh64_intersect_ray", true) => &[2, 1, 3, 3],
            ("image_bvh_dual_intersect_ray", _) => &[2, 2, 3, 3, 2],
            ("image_bvh8_intersect_ray", _) => &[2, 2, 3, 3, 1],
            _ => return None,
        })
    }

    fn image_address_count(&self) -> u8 {
        let has = |wanted: &[&str]| self.mnemonic().split('_').filter(|part| wanted.contains(part)).count() as u8;
        let (coordinates, gradients) = DIMENSIONS[self.raw(Field::Dim) as usize];
        let components = if has(&["resinfo"]) > 0 { 1 } else { coordinates + has(&["l", "cl", "mip"]) };
        let gradients = if has(&["g16"]) > 0 { gradients.div_ceil(2) } else { gradients };
        let components = if self.flag(Field::A16) { components.div_ceil(2) } else { components };
        has(&["o", "b", "c"]) + 2 * gradients * has(&["d", "cd"]) + components
    }
}
