//! The modifiers of vector ALU instructions as text.

use std::fmt;

use super::{Printer, joined, named};
use crate::table::Signature;
use crate::table::traits::ABS;
use crate::{Extension, Field, Format, Generation};

const SELECTS: &[&str] = &["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"];
const UNUSED: &[&str] = &["UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE"];
const MATRIX_FORMATS: &[&str] =
    &["MATRIX_FMT_FP8", "MATRIX_FMT_BF8", "MATRIX_FMT_FP6", "MATRIX_FMT_BF6", "MATRIX_FMT_FP4"];
const SCALE_ROWS: &[&str] = &["MATRIX_SCALE_ROW0", "MATRIX_SCALE_ROW1"];
const SCALE_FORMATS: &[&str] = &["MATRIX_SCALE_FMT_E8", "MATRIX_SCALE_FMT_E5M3", "MATRIX_SCALE_FMT_E4M3"];

impl Printer<'_> {
    pub(super) fn alu_modifiers(&mut self) -> fmt::Result {
        let instruction = self.instruction;
        if !instruction.signature.uses(Field::Src2) {
            self.attribute()?;
        }
        self.flags(&[(Field::High, "high")])?;
        match self.nonzero(Field::Bitop) {
            Some(table @ ..=10) => write!(self.out, " bitop3:{table}")?,
            Some(table) => write!(self.out, " bitop3:{table:#x}")?,
            None => {}
        }
        self.numbers(&[(Field::IndexKey, "index_key"), (Field::ScaleSel, "scale_sel")])?;
        self.choices(&[
            (Field::MatrixAFormat, "matrix_a_fmt", MATRIX_FORMATS),
            (Field::MatrixBFormat, "matrix_b_fmt", MATRIX_FORMATS),
        ])?;
        self.choices(&[
            (Field::MatrixAScale, "matrix_a_scale", SCALE_ROWS),
            (Field::MatrixBScale, "matrix_b_scale", SCALE_ROWS),
            (Field::MatrixAScaleFormat, "matrix_a_scale_fmt", SCALE_FORMATS),
            (Field::MatrixBScaleFormat, "matrix_b_scale_fmt", SCALE_FORMATS),
        ])?;
        self.flags(&[(Field::MatrixAReuse, "matrix_a_reuse"), (Field::MatrixBReuse, "matrix_b_reuse")])?;
        let interpolates = instruction.format() == Format::Vinterp || instruction.signature.uses(Field::Attr);
        if !interpolates {
            self.lists()?;
        }
        self.numbers(&[(Field::Cbsz, "cbsz"), (Field::Abid, "abid")])?;
        match self.nonzero(Field::Blgp) {
            Some(bits) if instruction.mnemonic().ends_with("_f64") => {
                write!(self.out, " neg:[{},{},{}]", bits & 1, bits >> 1 & 1, bits >> 2)?
            }
            _ => self.numbers(&[(Field::Blgp, "blgp")])?,
        }
        self.numbers(&[(Field::ByteSel, "byte_sel"), (Field::DstByteSel, "byte_sel")])?;
        self.flags(&[(Field::Clamp, "clamp")])?;
        self.out.write_str(["", " mul:2", " mul:4", " div:2"][self.nonzero(Field::Omod).unwrap_or(0) as usize])?;
        if interpolates {
            self.lists()?;
        }
        self.waits()?;
        match instruction.extension() {
            Some(Extension::Dpp16) => self.dpp16(),
            Some(Extension::Dpp8) => self.dpp8(),
            Some(Extension::Sdwa) => self.sdwa(),
            Some(Extension::Scale) | None => self.numbers(&[(Field::BoundCtrl, "bound_ctrl"), (Field::Fi, "fi")]),
        }
    }

    /// Prints `name:CHOICE` for each field that is not zero.
    fn choices(&mut self, fields: &[(Field, &str, &[&str])]) -> fmt::Result {
        fields.iter().try_for_each(|&(field, name, names)| {
            self.nonzero(field).map_or(Ok(()), |value| write!(self.out, " {name}:{}", named(names, value as usize)))
        })
    }

    /// Prints `op_sel:[0,1,0]` and its kin, unless every entry has its default.
    fn lists(&mut self) -> fmt::Result {
        let instruction = self.instruction;
        let signature = instruction.signature;
        for ((field, name), entries) in Signature::LISTS.into_iter().zip(signature.lists) {
            if entries.is_empty() {
                continue;
            }
            // Only packed sources take their high halves by default: not those of `v_fma_mix*`, nor scales.
            let packed =
                !signature.slots.iter().any(|slot| slot.has(ABS)) && instruction.extension() != Some(Extension::Scale);
            let default = u32::from(field == Field::OpSelHi && packed);
            let bits = instruction.raw(field);
            let values = entries.chars().map(|entry| entry.to_digit(10).map_or(default, |bit| bits >> bit & 1));
            if values.clone().any(|value| value != default)
                || field == Field::OpSelHi && instruction.extension() == Some(Extension::Scale)
            {
                write!(self.out, " {name}:[{}]", joined(values, ","))?;
            }
        }
        Ok(())
    }

    /// The attribute of an interpolation, after the parameter that `v_interp_mov_f32` takes for a register.
    pub(super) fn attribute(&mut self) -> fmt::Result {
        let instruction = self.instruction;
        let Some(attribute) = instruction.field(Field::Attr) else { return Ok(()) };
        if instruction.mnemonic() == "v_interp_mov_f32" {
            match instruction.raw(if instruction.format() == Format::Vop3 { Field::Src1 } else { Field::Src0 }) {
                parameter @ 0..3 => self.item(["p10", "p20", "p0"][parameter as usize])?,
                parameter => self.item(format_args!("invalid_param_{parameter}"))?,
            }
        }
        self.item(format_args!("attr{attribute}.{}", ["x", "y", "z", "w"][instruction.raw(Field::AttrChan) as usize]))
    }

    fn waits(&mut self) -> fmt::Result {
        let vdst = if self.instruction.generation() == Generation::Gfx12 { "wait_va_vdst" } else { "wait_vdst" };
        [(Field::WaitExp, "wait_exp"), (Field::WaitVdst, vdst), (Field::WaitVsrc, "wait_vm_vsrc")]
            .into_iter()
            .try_for_each(|(field, name)| {
                self.instruction.field(field).map_or(Ok(()), |value| write!(self.out, " {name}:{value}"))
            })
    }

    fn dpp16(&mut self) -> fmt::Result {
        let instruction = self.instruction;
        let control = instruction.raw(Field::DppCtrl);
        let low = control & 15;
        let out = &mut self.out;
        match control {
            0..=0xff => write!(out, " quad_perm:[{}]", joined((0..4).map(|lane| control >> (2 * lane) & 3), ",")),
            0x101..=0x10f => write!(out, " row_shl:{low}"),
            0x111..=0x11f => write!(out, " row_shr:{low}"),
            0x121..=0x12f => write!(out, " row_ror:{low}"),
            0x130 => out.write_str(" wave_shl:1"),
            0x134 => out.write_str(" wave_rol:1"),
            0x138 => out.write_str(" wave_shr:1"),
            0x13c => out.write_str(" wave_ror:1"),
            0x140 => out.write_str(" row_mirror"),
            0x141 => out.write_str(" row_half_mirror"),
            0x142 => out.write_str(" row_bcast:15"),
            0x143 => out.write_str(" row_bcast:31"),
            0x150..=0x15f if instruction.generation() == Generation::Gfx9 => write!(out, " row_newbcast:{low}"),
            0x150..=0x15f => write!(out, " row_share:{low}"),
            0x160..=0x16f => write!(out, " row_xmask:{low}"),
            _ => out.write_str(" /* Invalid dpp_ctrl value */"),
        }?;
        write!(
            out,
            " row_mask:{:#x} bank_mask:{:#x}",
            instruction.raw(Field::RowMask),
            instruction.raw(Field::BankMask)
        )?;
        self.numbers(&[(Field::BoundCtrl, "bound_ctrl"), (Field::Fi, "fi")])
    }

    fn dpp8(&mut self) -> fmt::Result {
        let selects = self.instruction.raw(Field::Dpp8);
        write!(self.out, " dpp8:[{}]", joined((0..8).map(|lane| selects >> (3 * lane) & 7), ","))?;
        self.numbers(&[(Field::Fi, "fi")])
    }

    fn sdwa(&mut self) -> fmt::Result {
        let fields = [
            (Field::DstSel, "dst_sel", SELECTS),
            (Field::DstUnused, "dst_unused", UNUSED),
            (Field::Src0Sel, "src0_sel", SELECTS),
            (Field::Src1Sel, "src1_sel", SELECTS),
        ];
        fields.into_iter().try_for_each(|(field, name, names)| {
            self.instruction
                .field(field)
                .map_or(Ok(()), |value| write!(self.out, " {name}:{}", named(names, value as usize)))
        })
    }
}
