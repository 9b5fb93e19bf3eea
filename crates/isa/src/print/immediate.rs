//! Immediates with a syntax of their own: waits, hardware registers, messages, export targets.

use std::fmt::{self, Display};

use super::{Printer, joined};
use crate::wait::{Counter, unpack_waitcnt};
use crate::{Family, Field, Format, Generation, Role};

/// The fields of `s_wait_alu` in printed order: name, lowest bit and largest value.
const DEPENDENCY_COUNTERS: [(&str, u16, u16); 7] = [
    ("hold_cnt", 7, 1),
    ("sa_sdst", 0, 1),
    ("va_vdst", 12, 15),
    ("va_sdst", 9, 7),
    ("va_ssrc", 8, 1),
    ("va_vcc", 1, 1),
    ("vm_vsrc", 2, 7),
];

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

/// In decimal as far as an inline constant goes, and in hexadecimal beyond.
fn small(value: u16) -> impl Display {
    fmt::from_fn(move |f| if value <= 64 { write!(f, "{value}") } else { write!(f, "{value:#x}") })
}

impl Printer<'_> {
    /// What comes before the registers.
    pub(super) fn leading_immediate(&mut self) -> fmt::Result {
        let instruction = self.instruction;
        match instruction.format() {
            Format::Exp => self.export_target(),
            Format::Sopk if instruction.mnemonic().starts_with("s_setreg") => self.hardware_register(),
            Format::Smem if instruction.mnemonic().starts_with("s_atc_probe") => {
                self.item(small(instruction.raw(Field::Sdata) as u16))
            }
            _ => Ok(()),
        }
    }

    /// What comes after them.
    pub(super) fn trailing_immediate(&mut self) -> fmt::Result {
        let instruction = self.instruction;
        let name = instruction.mnemonic();
        match instruction.format() {
            Format::Sop1 if name.starts_with("s_sendmsg_rtn") => {
                return self.message(instruction.raw(Field::Src0) as u16);
            }
            Format::Sopc if instruction.operand(Role::Src1).is_none() => {
                return self.index_mode(instruction.raw(Field::Src1) as u16);
            }
            _ => {}
        }
        let Some(value) = instruction.field(Field::Simm16).map(|value| value as u16) else { return Ok(()) };
        match name {
            "s_setreg_b32" | "s_setreg_imm32_b32" => Ok(()),
            "s_getreg_b32" => self.hardware_register(),
            "s_waitcnt" => self.waitcnt(value),
            "s_wait_alu" | "s_waitcnt_depctr" => self.dependency_counters(value),
            "s_delay_alu" => self.delay(value),
            "s_sendmsg" | "s_sendmsghalt" => self.message(value),
            "s_set_gpr_idx_mode" => self.index_mode(value),
            "s_version" => self.version(value),
            "s_endpgm" if value == 0 => Ok(()),
            "s_endpgm" => self.item(value),
            _ if instruction.is_relative_branch() => match self.surroundings.target_label {
                Some(label) => self.item(label),
                None => self.item(value),
            },
            "s_clause" | "s_inst_prefetch" | "s_set_inst_prefetch_distance" | "s_round_mode" | "s_ttracedata_imm" => {
                self.item(format_args!("{value:#x}"))
            }
            _ if instruction.format() == Format::Sopk || name.starts_with("s_wait_") => {
                self.item(format_args!("{value:#x}"))
            }
            _ => self.item(small(value)),
        }
    }

    fn export_target(&mut self) -> fmt::Result {
        let (target, generation) = (self.instruction.raw(Field::Target), self.instruction.generation());
        let out = &mut self.out;
        match target {
            0..8 => write!(out, " mrt{target}"),
            8 => out.write_str(" mrtz"),
            9 if generation < Generation::Gfx11 => out.write_str(" null"),
            12..=16 if target < 16 || generation > Generation::Gfx9 => write!(out, " pos{}", target - 12),
            20 if generation > Generation::Gfx9 => out.write_str(" prim"),
            21 | 22 if generation >= Generation::Gfx11 => write!(out, " dual_src_blend{}", target - 21),
            32.. if generation < Generation::Gfx11 => write!(out, " param{}", target - 32),
            _ => write!(out, " invalid_target_{target}"),
        }
    }

    fn hardware_register(&mut self) -> fmt::Result {
        let value = self.instruction.raw(Field::Simm16) as u16;
        let (id, offset, width) = (value & 63, value >> 6 & 31, (value >> 11) + 1);
        match self.instruction.family().hardware_register_name(id) {
            Some(name) => self.item(format_args!("hwreg(HW_REG_{name}"))?,
            None => self.item(format_args!("hwreg({id}"))?,
        }
        if (offset, width) == (0, 32) { self.out.write_str(")") } else { write!(self.out, ", {offset}, {width})") }
    }

    /// Prints `name(value)` for those below their largest value, or for all if none is.
    fn thresholds(&mut self, prefix: &str, all: impl Iterator<Item = (&'static str, u16, u16)> + Clone) -> fmt::Result {
        let none = all.clone().all(|(_, value, largest)| value == largest);
        all.filter(|(_, value, largest)| none || value != largest)
            .try_for_each(|(name, value, _)| write!(self.out, " {prefix}{name}({value})"))
    }

    fn waitcnt(&mut self, value: u16) -> fmt::Result {
        let generation = self.instruction.generation();
        let both = unpack_waitcnt(generation, value).into_iter().zip(unpack_waitcnt(generation, u16::MAX));
        self.thresholds(
            "",
            both.map(|((counter, value), (_, largest))| {
                (Counter::name(counter, Generation::Gfx9), value.into(), largest.into())
            }),
        )
    }

    fn dependency_counters(&mut self, value: u16) -> fmt::Result {
        let fields = DEPENDENCY_COUNTERS.iter().skip(usize::from(self.instruction.family() < Family::Gfx1030));
        if fields.clone().fold(value, |rest, (_, low, largest)| rest & !(largest << low)) != 0 {
            return self.item(format_args!("{value:#x}"));
        }
        self.thresholds("depctr_", fields.map(|&(name, low, largest)| (name, value >> low & largest, largest)))
    }

    fn delay(&mut self, value: u16) -> fmt::Result {
        let parts = [
            ("instid0", value & 15, DELAYS),
            ("instskip", value >> 4 & 7, SKIPS),
            ("instid1", value >> 7 & 15, DELAYS),
        ];
        let parts = parts.iter().filter(|part| part.1 != 0).map(|&(name, index, names)| {
            fmt::from_fn(move |f| match names.get(usize::from(index)) {
                Some(choice) => write!(f, "{name}({choice})"),
                None => write!(f, "{name}(/* invalid {} value */)", name.trim_end_matches(['0', '1'])),
            })
        });
        if value.trailing_zeros() >= 11 { self.item(0) } else { self.item(joined(parts, " | ")) }
    }

    fn message(&mut self, value: u16) -> fmt::Result {
        const GS: [&str; 4] = ["NOP", "CUT", "EMIT", "EMIT_CUT"];
        let (id, operation, stream) = match self.instruction.generation() {
            Generation::Gfx9 | Generation::Gfx10 => (value & 15, value >> 4 & 7, value >> 8 & 3),
            Generation::Gfx11 | Generation::Gfx12 => (value & 255, 0, 0),
        };
        match (self.instruction.family().message_name(id), operation, stream) {
            (Some(name @ ("GS" | "GS_DONE")), 1..4, _) => {
                self.item(format_args!("sendmsg(MSG_{name}, GS_OP_{}, {stream})", GS[usize::from(operation)]))
            }
            (Some("GS_DONE"), 0, 0) => self.item("sendmsg(MSG_GS_DONE, GS_OP_NOP)"),
            (Some("SYSMSG"), 1, 0) => self.item("sendmsg(MSG_SYSMSG, SYSMSG_OP_ECC_ERR_INTERRUPT)"),
            (Some("SYSMSG"), 2, 0) => self.item("sendmsg(MSG_SYSMSG, SYSMSG_OP_REG_RD)"),
            (Some("SYSMSG"), 4, 0) => self.item("sendmsg(MSG_SYSMSG, SYSMSG_OP_TTRACE_PC)"),
            (Some(name), 0, 0) if name != "GS" && name != "SYSMSG" => self.item(format_args!("sendmsg(MSG_{name})")),
            _ if id | operation << 4 | stream << 8 == value => {
                self.item(format_args!("sendmsg({id}, {operation}, {stream})"))
            }
            _ => self.item(value),
        }
    }

    fn index_mode(&mut self, value: u16) -> fmt::Result {
        let operands = ["SRC0", "SRC1", "SRC2", "DST"].into_iter().enumerate().filter(|(bit, _)| value >> bit & 1 != 0);
        match value {
            0..16 => self.item(format_args!("gpr_idx({})", joined(operands.map(|(_, name)| name), ","))),
            _ => self.item(format_args!("{value:#x}")),
        }
    }

    fn version(&mut self, value: u16) -> fmt::Result {
        if value & 0x1f00 != 0 {
            return self.item(format_args!("{value:#x}"));
        }
        let mut text = match value & 255 {
            0 => "UC_VERSION_GFX7".to_owned(),
            4 => "UC_VERSION_GFX10".to_owned(),
            6 => "UC_VERSION_GFX11".to_owned(),
            9 => "UC_VERSION_GFX12".to_owned(),
            other => other.to_string(),
        };
        for (_, name) in [(13, "W64"), (14, "W32"), (15, "MDP")].into_iter().filter(|(bit, _)| value >> bit & 1 != 0) {
            text = if text.contains('|') {
                format!("({text})|UC_VERSION_{name}_BIT")
            } else {
                format!("{text}|UC_VERSION_{name}_BIT")
            };
        }
        self.item(text)
    }
}
