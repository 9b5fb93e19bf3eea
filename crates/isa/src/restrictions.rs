//! What the fields can hold but the hardware cannot do.

use std::borrow::Cow;

use crate::table::Source;
use crate::{Extension, Family, Field, Format, Generation, Instruction, Role, Special, Value, source};

/// The operand at fault, if one is, and the cause.
type Violation = (Option<Role>, Cow<'static, str>);

impl Instruction {
    pub(crate) fn check_restrictions(&self) -> Result<(), Violation> {
        if let Some((role, cause)) = self.misuse() {
            return Err((role, cause.into()));
        }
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

    /// The rules that concern few opcodes.
    fn misuse(&self) -> Option<(Option<Role>, &'static str)> {
        let operands = || self.signature.slots.iter().filter_map(|slot| Some((slot.role, self.locate(slot)?)));
        let number = |role| operands().find(|operand| operand.0 == role).map(|(_, (number, _))| number);
        let is_scalar = |role| number(role).is_some_and(|number| number < source::FIRST_VGPR);
        let (name, family, null) = (self.mnemonic(), self.family(), source::null(self.family()));
        let is_dpp = matches!(self.extension(), Some(Extension::Dpp16 | Extension::Dpp8));
        let (role, cause) = match self.format() {
            Format::Sop1 if name.contains("barrier") => match self.operand(Role::Src0)?.value {
                Value::Special(Special::M0) | Value::Integer(_) | Value::Float(_) | Value::Literal(_) => return None,
                _ => (Role::Src0, "a barrier is named by `m0` or by a constant"),
            },
            Format::Sopk
                if family >= Family::Gfx1100 && name.starts_with("s_waitcnt") && number(Role::Src0)? != null =>
            {
                (Role::Src0, "from gfx11, this must be `null`")
            }
            Format::Smem if number(Role::Sdata) == Some(source::EXEC) => (Role::Sdata, "this cannot be EXEC"),
            Format::Smem if name.contains("buffer") && number(Role::Sbase)? == null => {
                (Role::Sbase, "a descriptor cannot be `null`")
            }
            Format::Vop3 | Format::Vop3p if is_dpp && family == Family::Gfx1100 && is_scalar(Role::Src1) => {
                (Role::Src1, "with DPP, this must be a VGPR")
            }
            _ if is_dpp && self.operand(Role::Src0)?.dwords == 2 && self.raw(Field::DppCtrl) >> 4 != 0x15 => {
                (Role::Src0, "on 64 bits, DPP can only broadcast one lane of each row")
            }
            Format::Vop1 | Format::Vop3 if name.starts_with("v_movrels") && is_scalar(Role::Src0) => {
                (Role::Src0, "expected a VGPR")
            }
            Format::Vop3p if name.starts_with("v_mfma") => {
                let (result, addend) = self.operand(Role::Vdst).zip(self.operand(Role::Src2))?;
                let overlaps = std::mem::discriminant(&result.value) == std::mem::discriminant(&addend.value)
                    && result.dwords > 4
                    && (1..result.dwords.into()).contains(&result.number.abs_diff(addend.number));
                overlaps.then_some((Role::Src2, "this must be the destination, or lie apart from it"))?
            }
            Format::Vop3p if name.contains("wmma_") && number(Role::Src2)? == source::LITERAL => {
                (Role::Src2, "this operand cannot be a literal")
            }
            Format::Vop3p if name.starts_with("v_dot") && matches!(family, Family::Gfx942 | Family::Gfx950) => {
                let selects = self.raw(Field::OpSel) != 0 || self.raw(Field::OpSelHi) != 7;
                return selects.then_some((None, "from CDNA 3, dot products have no `op_sel`"));
            }
            Format::Vinterp => (operands().find(|(_, (number, _))| *number < source::FIRST_VGPR)?.0, "expected a VGPR"),
            Format::Ds | Format::Flat | Format::Global if family == Family::Gfx908 && self.flag(Field::Acc) => {
                return Some((None, "gfx908 cannot load or store accumulation registers"));
            }
            Format::Global if number(Role::Saddr) == Some(source::EXEC) && !name.contains("addtid") => {
                (Role::Saddr, "this cannot be EXEC")
            }
            Format::Mubuf if self.flag(Field::Tfe) && name.contains("store") => {
                return Some((None, "a store has no use for `tfe`"));
            }
            Format::Mubuf | Format::Mtbuf | Format::Mimg | Format::Vsample if number(Role::Srsrc)? == null => {
                (Role::Srsrc, "a descriptor cannot be `null`")
            }
            _ => return None,
        };
        Some((Some(role), cause))
    }

    /// What LLVM lets pass, though the hardware has no such thing.
    pub(crate) fn doubt(&self) -> Option<&'static str> {
        let has = |wanted: fn(Role, u16) -> bool| {
            self.signature.slots.iter().any(|slot| self.locate(slot).is_some_and(|found| wanted(slot.role, found.0)))
        };
        match self.format() {
            Format::Vop3 | Format::Vopd3 if has(|role, number| role == Role::Sdst && number >= 128) => {
                Some("this destination cannot be written")
            }
            Format::Vop1 | Format::Vop2 | Format::Vopc | Format::Vop3 | Format::Vop3p | Format::Vopd
                if self.generation() >= Generation::Gfx11
                    && self.family() != Family::Gfx1250
                    && has(|_, number| number == source::LITERAL64) =>
            {
                Some("from gfx11, there is no `lds_direct`")
            }
            _ if self.family() == Family::Gfx1201 && self.flag(Field::ScaleOffset) => {
                Some("`scale_offset` is for gfx1250")
            }
            _ => None,
        }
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
        if let Some((x, y)) = self.operand(Role::Vdst).zip(y.operand(Role::Vdst))
            && x.number < y.number + u16::from(y.dwords)
            && y.number < x.number + u16::from(x.dwords)
        {
            return Err((None, "the two destinations overlap".into()));
        }
        // Two moves use different ports from gfx12.
        if self.generation() == Generation::Gfx12 && [self, y].iter().all(|half| half.mnemonic() == "v_dual_mov_b32") {
            return Ok(());
        }
        let vgpr = |half: &Self, role| {
            let accumulates =
                role == Role::Src2 && (half.mnemonic().contains("fmac") || half.mnemonic().contains("dot2acc"));
            half.operand(if accumulates { Role::Vdst } else { role })?.number.checked_sub(source::FIRST_VGPR)
        };
        for (role, which) in [(Role::Src0, "first"), (Role::Src1, "second"), (Role::Src2, "third")] {
            let banks = self.format().vgpr_banks(role);
            if let Some((x, y)) = vgpr(self, role).zip(vgpr(y, role))
                && x % banks == y % banks
                && (x != y || self.generation() < Generation::Gfx12)
            {
                let cause =
                    format!("the {which} sources, v{x} and v{y}, must differ modulo {banks}, to be in two banks");
                return Err((None, cause.into()));
            }
        }
        Ok(())
    }
}
