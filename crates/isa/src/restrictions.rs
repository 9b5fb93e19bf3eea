//! What the fields can hold but the hardware cannot do.

use std::borrow::Cow;

use crate::table::Source;
use crate::{Family, Format, Generation, Instruction, Operand, Role, Special, Value, source};

/// The operand at fault, if one is, and the cause.
type Violation = (Option<Role>, Cow<'static, str>);

impl Instruction {
    pub(crate) fn check_restrictions(&self) -> Result<(), Violation> {
        if self.format() < Format::Vop1 {
            return Ok(());
        }
        let y = self.dual();
        [Some(self), y.as_ref()].into_iter().flatten().try_for_each(Self::check_alignment)?;
        if (Format::Vop1..=Format::Vopd3).contains(&self.format()) {
            self.check_constant_bus(y.as_ref())?;
        }
        y.map_or(Ok(()), |y| self.check_banks(&y))
    }

    /// From CDNA 2, a run of vector registers starts at an even one.
    fn check_alignment(&self) -> Result<(), Violation> {
        if !matches!(self.family(), Family::Gfx90a | Family::Gfx942 | Family::Gfx950 | Family::Gfx1250) {
            return Ok(());
        }
        // The 96-bit transposing loads may start anywhere.
        let exempt =
            |role| role == Role::Vdst && self.mnemonic().contains("_tr6_b96") || self.mnemonic() == "ds_read_b96_tr_b6";
        for slot in self.signature.slots {
            if let Some((number @ source::FIRST_VGPR.., 2..)) = self.locate(slot)
                && number % 2 == 1
                && !exempt(slot.role)
            {
                let cause = format!("on {}, a run of vector registers must start at an even one", self.processor());
                return Err((Some(slot.role), cause.into()));
            }
        }
        Ok(())
    }

    /// A vector instruction reads few scalar values: SGPRs and its literal share a bus.
    fn check_constant_bus(&self, y: Option<&Self>) -> Result<(), Violation> {
        let name = self.mnemonic();
        let shifts_64_bits = || name.ends_with("rev_b64") || name.ends_with("rev_i64");
        let limit = if self.generation() == Generation::Gfx9 || shifts_64_bits() { 1 } else { 2 };
        let mut read = [(0, 0); 8];
        let mut count = usize::from(name.starts_with("v_div_fmas"));
        if count > 0 {
            read[0] = (source::VCC, self.wave_size().lanes() as u8 / 32);
        }
        for half in [Some(self), y].into_iter().flatten() {
            for slot in half.signature.slots.iter().filter(|slot| (Role::Src0..=Role::Src2).contains(&slot.role)) {
                let Some((number, dwords)) = half.locate(slot).filter(|found| found.0 < source::FIRST_VGPR) else {
                    continue;
                };
                let value = match source::value(self.family(), number, dwords) {
                    _ if slot.source == Source::Literal || source::is_literal(self.family(), number) => {
                        (source::LITERAL, 0)
                    }
                    Some(Value::Integer(_) | Value::Float(_) | Value::Special(Special::Null | Special::LdsDirect)) => {
                        continue;
                    }
                    // The lane select may be M0 as well.
                    Some(Value::Special(Special::M0)) if name == "v_writelane_b32" && slot.role == Role::Src1 => {
                        continue;
                    }
                    _ => (number, dwords),
                };
                if !read[..count].contains(&value) {
                    read[count] = value;
                    count += 1;
                }
                if count > limit {
                    let most = ["one scalar register or literal", "two scalar registers or literals"][limit - 1];
                    return Err((
                        Some(slot.role),
                        format!("{name} can read only {most} on {}", self.processor()).into(),
                    ));
                }
            }
        }
        Ok(())
    }

    /// The halves of a dual instruction read each source from different banks of VGPRs.
    fn check_banks(&self, y: &Self) -> Result<(), Violation> {
        let vgpr = |half: &Self, field| {
            let slot = half.signature.slots.iter().find(|slot| slot.source == Source::Plain(field))?;
            half.resolve(slot)
                .and_then(|Operand { value, .. }| if let Value::Vgpr(index) = value { Some(index) } else { None })
        };
        // Two moves use different ports from gfx12.
        if self.generation() == Generation::Gfx12 && [self, y].iter().all(|half| half.mnemonic() == "v_dual_mov_b32") {
            return Ok(());
        }
        for (field, which) in [(crate::Field::Src0, "first"), (crate::Field::Src1, "second")] {
            if let Some((first, second)) = vgpr(self, field).zip(vgpr(y, field))
                && first % 4 == second % 4
                && (first != second || self.family() != Family::Gfx1250)
            {
                return Err((
                    None,
                    format!("the {which} sources, v{first} and v{second}, are in one of the four banks").into(),
                ));
            }
        }
        Ok(())
    }
}
