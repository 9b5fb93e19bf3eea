//! Operands with a syntax of their own: waits, hardware registers, messages, export targets.

use std::fmt::{self, Display};

use crate::{Family, Field, Format, Generation, Instruction};

/// How an operand that is no register or constant is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Immediate {
    /// In decimal as far as an inline constant goes, and in hexadecimal beyond.
    Small,
    Hexadecimal,
    /// In decimal, and left out when zero.
    Optional,
    Branch,
    HardwareRegister,
    Waitcnt,
    DependencyCounters,
    Delay,
    Message,
    IndexMode,
    Version,
    ExportTarget,
}

impl Instruction {
    /// The immediate that comes before the registers.
    pub(crate) fn leading_immediate(&self) -> Option<(Field, Immediate)> {
        match self.format() {
            Format::Exp => Some((Field::Target, Immediate::ExportTarget)),
            Format::Sopk if self.mnemonic().starts_with("s_setreg") => {
                Some((Field::Simm16, Immediate::HardwareRegister))
            }
            Format::Smem if self.mnemonic().starts_with("s_atc_probe") => Some((Field::Sdata, Immediate::Small)),
            _ => None,
        }
    }

    /// The one that comes after them.
    pub(crate) fn trailing_immediate(&self) -> Option<(Field, Immediate)> {
        let name = self.mnemonic();
        match self.format() {
            Format::Sop1 if name.starts_with("s_sendmsg_rtn") => return Some((Field::Src0, Immediate::Message)),
            Format::Sopc if name == "s_set_gpr_idx_on" => return Some((Field::Src1, Immediate::IndexMode)),
            _ if !self.signature.uses(Field::Simm16) => return None,
            _ => {}
        }
        let syntax = match name {
            "s_setreg_b32" | "s_setreg_imm32_b32" => return None,
            "s_getreg_b32" => Immediate::HardwareRegister,
            "s_waitcnt" => Immediate::Waitcnt,
            "s_wait_alu" | "s_waitcnt_depctr" => Immediate::DependencyCounters,
            "s_delay_alu" => Immediate::Delay,
            "s_sendmsg" | "s_sendmsghalt" => Immediate::Message,
            "s_set_gpr_idx_mode" => Immediate::IndexMode,
            "s_version" => Immediate::Version,
            "s_endpgm" => Immediate::Optional,
            _ if self.is_relative_branch() => Immediate::Branch,
            "s_clause" | "s_inst_prefetch" | "s_set_inst_prefetch_distance" | "s_round_mode" | "s_ttracedata_imm" => {
                Immediate::Hexadecimal
            }
            _ if self.format() == Format::Sopk || name.starts_with("s_wait_") => Immediate::Hexadecimal,
            _ => Immediate::Small,
        };
        Some((Field::Simm16, syntax))
    }

    /// Whether this is a prefetch, which keeps a length where other scalar memory instructions have data.
    pub(crate) fn has_prefetch_length(&self) -> bool {
        self.format() == Format::Smem && self.signature.uses(Field::Sdata) && self.mnemonic().contains("prefetch")
    }

    /// The field in which `v_interp_mov_f32` keeps one of [`PARAMETERS`].
    pub(crate) fn parameter_field(&self) -> Option<Field> {
        let field = if self.format() == Format::Vop3 { Field::Src1 } else { Field::Src0 };
        (self.mnemonic() == "v_interp_mov_f32").then_some(field)
    }
}

/// Some bits of an immediate.
#[derive(Clone, Copy)]
pub struct Part {
    pub low: u16,
    pub largest: u16,
}

const fn part(low: u16, width: u16) -> Part {
    Part { low, largest: (1 << width) - 1 }
}

impl Part {
    pub fn get(self, immediate: u16) -> u16 {
        immediate >> self.low & self.largest
    }

    /// `immediate` with `value` in these bits.
    pub fn with(self, immediate: u16, value: u16) -> u16 {
        immediate & !(self.largest << self.low) | value << self.low
    }
}

/// The register, its first bit, and the number of bits less one.
pub const HARDWARE_REGISTER: [Part; 3] = [part(0, 6), part(6, 5), part(11, 5)];

/// The fields of `s_wait_alu`, in printed order.
pub fn dependency_counters(family: Family) -> &'static [(&'static str, Part)] {
    const ALL: [(&str, Part); 7] = [
        ("depctr_hold_cnt", part(7, 1)),
        ("depctr_sa_sdst", part(0, 1)),
        ("depctr_va_vdst", part(12, 4)),
        ("depctr_va_sdst", part(9, 3)),
        ("depctr_va_ssrc", part(8, 1)),
        ("depctr_va_vcc", part(1, 1)),
        ("depctr_vm_vsrc", part(2, 3)),
    ];
    &ALL[usize::from(family < Family::Gfx1030)..]
}

const DELAYS: &[&str] = &[
    "NO_DEP",
    "VALU_DEP_1",
    "VALU_DEP_2",
    "VALU_DEP_3",
    "VALU_DEP_4",
    "TRANS32_DEP_1",
    "TRANS32_DEP_2",
    "TRANS32_DEP_3",
    "FMA_ACCUM_CYCLE_1",
    "SALU_CYCLE_1",
    "SALU_CYCLE_2",
    "SALU_CYCLE_3",
];
const SKIPS: &[&str] = &["SAME", "NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4"];

/// The fields of `s_delay_alu`, and the names of their values.
pub const DELAY: [(&str, Part, &[&str]); 3] =
    [("instid0", part(0, 4), DELAYS), ("instskip", part(4, 3), SKIPS), ("instid1", part(7, 4), DELAYS)];

/// The message, its operation and its stream.
pub fn message_parts(generation: Generation) -> [Part; 3] {
    match generation {
        Generation::Gfx9 | Generation::Gfx10 => [part(0, 4), part(4, 3), part(8, 2)],
        Generation::Gfx11 | Generation::Gfx12 => [part(0, 8), part(8, 0), part(8, 0)],
    }
}

/// The operations of the message with this name.
pub fn message_operations(message: &str) -> &'static [(u16, &'static str)] {
    const GS: [(u16, &str); 4] = [(0, "GS_OP_NOP"), (1, "GS_OP_CUT"), (2, "GS_OP_EMIT"), (3, "GS_OP_EMIT_CUT")];
    match message {
        "GS" => &GS[1..],
        "GS_DONE" => &GS,
        "SYSMSG" => &[(1, "SYSMSG_OP_ECC_ERR_INTERRUPT"), (2, "SYSMSG_OP_REG_RD"), (4, "SYSMSG_OP_TTRACE_PC")],
        _ => &[],
    }
}

/// The bits of `gpr_idx()`.
pub const INDEXED_OPERANDS: &[&str] = &["SRC0", "SRC1", "SRC2", "DST"];

/// The symbols that `s_version` is written with: versions, and then flags.
pub const VERSION_SYMBOLS: [(&str, u16); 7] = [
    ("UC_VERSION_GFX7", 0),
    ("UC_VERSION_GFX10", 4),
    ("UC_VERSION_GFX11", 6),
    ("UC_VERSION_GFX12", 9),
    ("UC_VERSION_W64_BIT", 1 << 13),
    ("UC_VERSION_W32_BIT", 1 << 14),
    ("UC_VERSION_MDP_BIT", 1 << 15),
];

pub const PARAMETERS: &[&str] = &["p10", "p20", "p0"];
pub const CHANNELS: &[&str] = &["x", "y", "z", "w"];

pub fn export_target(generation: Generation, target: u16) -> impl Display {
    fmt::from_fn(move |out| match target {
        0..8 => write!(out, "mrt{target}"),
        8 => out.write_str("mrtz"),
        9 if generation < Generation::Gfx11 => out.write_str("null"),
        12..=16 if target < 16 || generation > Generation::Gfx9 => write!(out, "pos{}", target - 12),
        20 if generation > Generation::Gfx9 => out.write_str("prim"),
        21 | 22 if generation >= Generation::Gfx11 => write!(out, "dual_src_blend{}", target - 21),
        32.. if generation < Generation::Gfx11 => write!(out, "param{}", target - 32),
        _ => write!(out, "invalid_target_{target}"),
    })
}

/// The offset of `ds_swizzle_b32`. Below `QUAD_PERM`, a lane reads lane `(its own & AND | OR) ^ XOR`.
pub mod swizzle {
    use super::{Part, part};

    pub const AND: Part = part(0, 5);
    pub const OR: Part = part(5, 5);
    pub const XOR: Part = part(10, 5);
    pub const QUAD_PERM: u16 = 0x8000;
    pub const ROTATE: u16 = 0xc000;
    pub const FFT: u16 = 0xe000;
}
