//! The kinds of instruction that the manuals' hazard tables tell apart.

use crate::access::MODE;
use crate::{Extension, Family, Field, Format, Instruction, MatrixShape, Registers, Role, Special, Value};

/// A set of the constants below.
pub type Classes = u32;

pub const SALU: Classes = 1 << 0;
/// The vector ALU, without matrix instructions.
pub const VALU: Classes = 1 << 1;
pub const VMEM: Classes = 1 << 2;
pub const LDS: Classes = 1 << 3;
/// Heeds M0 without an interlock. The manuals list every implied use of it but that by a buffer load into LDS.
pub const USES_M0: Classes = 1 << 4;
pub const DPP: Classes = 1 << 5;
pub const TRANS: Classes = 1 << 6;
pub const NOT_TRANS: Classes = 1 << 7;
pub const DOT: Classes = 1 << 8;
/// `v_readlane_b32` and `v_writelane_b32`.
pub const SELECTS_LANE: Classes = 1 << 9;
/// `v_readlane_b32` and `v_readfirstlane_b32`.
pub const READS_LANE: Classes = 1 << 10;
pub const PERMLANE: Classes = 1 << 11;
pub const DIV_FMAS: Classes = 1 << 12;
/// Its `Src2` is a lane mask: a carry, or the condition of `v_cndmask_b32`.
pub const CARRY_IN: Classes = 1 << 13;
/// SDWA or `op_sel` moves its result within the register.
pub const SHIFTS_RESULT: Classes = 1 << 14;
/// A store or atomic with over 64 bits of data, unless it is a buffer access with its offset in an SGPR.
pub const WIDE_STORE: Classes = 1 << 15;
pub const READS_VCCZ: Classes = 1 << 16;
pub const READS_EXECZ: Classes = 1 << 17;
pub const SETS_VSKIP: Classes = 1 << 18;
pub const ACCVGPR_READ: Classes = 1 << 19;
pub const ACCVGPR_WRITE: Classes = 1 << 20;
/// MFMA on narrow types; before gfx942 on f32 too.
pub const XDL: Classes = 1 << 21;
/// MFMA on f32, from gfx942.
pub const SGEMM: Classes = 1 << 22;
pub const DGEMM_4X4: Classes = 1 << 23;
pub const DGEMM_16X16: Classes = 1 << 24;
pub const WMMA: Classes = 1 << 25;
/// A matrix or dot product that adds to its destination.
pub const IN_PLACE: Classes = 1 << 26;
/// `s_setprio` and `s_sethalt`.
pub const SETS_STATE: Classes = 1 << 27;
/// `s_getreg_b32` of `STATUS` or `STATE_PRIV`, as gfx12 numbers them.
pub const GETS_STATE: Classes = 1 << 28;
/// The scalar ALU, without `s_setvskip`.
pub const NOT_SETVSKIP: Classes = 1 << 29;
pub const GETREG: Classes = 1 << 30;
pub const RFE: Classes = 1 << 31;

pub const DGEMM: Classes = DGEMM_4X4 | DGEMM_16X16;
pub const MFMA: Classes = XDL | SGEMM | DGEMM;
pub const MEMORY: Classes = VMEM | LDS;

/// Table 12 of the CDNA 3 manual.
const TRANSCENDENTAL: &[&str] = &["v_exp_", "v_log_", "v_rcp_", "v_rsq_", "v_sqrt_", "v_sin_", "v_cos_"];
const VSKIP_BIT: u32 = 28;

const fn when(condition: bool, classes: Classes) -> Classes {
    if condition { classes } else { 0 }
}

pub fn of(instruction: &Instruction) -> Classes {
    let name = instruction.mnemonic();
    if let Some(matrix) = matrix(instruction) {
        return matrix | when(name.contains("mac_"), IN_PLACE);
    }
    if instruction.is_valu() {
        return VALU | USES_M0 | valu(instruction);
    }
    if instruction.is_vmem() {
        let wide = instruction.operand(Role::Data0).is_some_and(|data| data.dwords > 2);
        let sgpr_offset = instruction.operand(Role::Soffset).is_some_and(|offset| Registers::of(&offset).is_some());
        let buffer_load = name.starts_with("buffer_load");
        return VMEM
            | when(!buffer_load, USES_M0)
            | when(wide && !sgpr_offset && instruction.format() != Format::Mimg, WIDE_STORE);
    }
    let hwreg = instruction.raw(Field::Simm16);
    let (id, offset, last) = (hwreg as u16 & 0x3f, hwreg >> 6 & 0x1f, hwreg >> 11 & 0x1f);
    when(instruction.is_salu(), SALU)
        | when(matches!(instruction.format(), Format::Ds | Format::Exp), LDS)
        | USES_M0
        | when(name != "s_setvskip" && instruction.is_salu(), NOT_SETVSKIP)
        | when(name == "s_getreg_b32", GETREG)
        | when(name.starts_with("s_rfe"), RFE)
        | when(name.starts_with("s_setreg") && id == MODE && (offset..=offset + last).contains(&VSKIP_BIT), SETS_VSKIP)
        | when(matches!(name, "s_setprio" | "s_sethalt"), SETS_STATE)
        | when(name == "s_getreg_b32" && matches!(id, 2 | 4), GETS_STATE)
}

fn matrix(instruction: &Instruction) -> Option<Classes> {
    let name = instruction.mnemonic();
    if name.starts_with("v_wmma") || name.starts_with("v_swmmac") {
        return Some(WMMA);
    }
    let shape = (name.starts_with("v_mfma") || name.starts_with("v_smfmac")) && name.contains('x');
    shape.then(|| match name {
        _ if name.starts_with("v_mfma_f64_4x4") => DGEMM_4X4,
        _ if name.starts_with("v_mfma_f64") => DGEMM_16X16,
        _ if name.ends_with("_f32") => SGEMM,
        _ => XDL,
    })
}

fn valu(instruction: &Instruction) -> Classes {
    let name = instruction.mnemonic();
    let takes = |source| instruction.operands().any(|(_, operand)| operand.value == Value::Special(source));
    let op_sel = instruction.field(Field::OpSel).filter(|_| instruction.format() == Format::Vop3).unwrap_or(0);
    // Conversions to one byte choose it with two bits.
    let to_byte = name.starts_with("v_cvt_") && ["sr_fp8", "sr_bf8", "pk_fp4"].iter().any(|part| name.contains(part));
    let shifts =
        op_sel >> if to_byte { 2 } else { 3 } != 0 || instruction.field(Field::DstSel).is_some_and(|part| part != 6);
    let dot = name.starts_with("v_dot");
    (if TRANSCENDENTAL.iter().any(|start| name.starts_with(start)) { TRANS } else { NOT_TRANS })
        | when(matches!(instruction.extension(), Some(Extension::Dpp16 | Extension::Dpp8)), DPP)
        | when(dot, DOT)
        | when(dot && instruction.operand(Role::Src2).is_none(), IN_PLACE)
        | when(matches!(name, "v_readlane_b32" | "v_writelane_b32"), SELECTS_LANE)
        | when(matches!(name, "v_readlane_b32" | "v_readfirstlane_b32"), READS_LANE)
        | when(name.starts_with("v_permlane"), PERMLANE)
        | when(name.starts_with("v_div_fmas"), DIV_FMAS)
        | when(["v_addc", "v_subb", "v_cndmask"].iter().any(|start| name.starts_with(start)), CARRY_IN)
        | when(shifts, SHIFTS_RESULT)
        | when(takes(Special::Vccz), READS_VCCZ)
        | when(takes(Special::Execz), READS_EXECZ)
        | when(name == "v_accvgpr_read_b32", ACCVGPR_READ)
        | when(name == "v_accvgpr_write_b32", ACCVGPR_WRITE)
}

impl Instruction {
    /// Whether the transcendental unit executes it, as it does gfx12's `v_s_rcp_f32` and its kin too.
    pub fn is_transcendental(&self) -> bool {
        TRANSCENDENTAL.iter().chain(&["v_s_", "v_tanh_"]).any(|start| self.mnemonic().starts_with(start))
    }

    /// The passes, of four cycles each, that an MFMA takes: 2, 4, 8 or 16.
    pub fn passes(&self) -> Option<u8> {
        let (name, class) = (self.mnemonic(), matrix(self).filter(|&class| class != WMMA)?);
        let full = [("_4x4x", 2), ("_16x16x", 8), ("_32x32x", 16)].into_iter().find(|size| name.contains(size.0))?.1;
        let has_8_bits =
            || self.operands().any(|(role, factor)| matches!(role, Role::Src0 | Role::Src1) && factor.dwords == 8);
        let doubled_rate = || {
            MatrixShape::of(name).is_some_and(|shape| shape.blocks == 1) && !(name.ends_with("f8f6f4") && has_8_bits())
        };
        Some(match class {
            DGEMM_4X4 => 4,
            DGEMM_16X16 if self.family() == Family::Gfx950 => 16,
            XDL if self.family() >= Family::Gfx942 && doubled_rate() => full / 2,
            _ => full,
        })
    }
}
