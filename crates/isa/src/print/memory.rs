//! The modifiers of memory instructions as text.

use std::fmt;

use super::operand::register;
use super::{Printer, joined};
use crate::image::DIMENSIONS;
use crate::{Family, Field, Format, Generation, Role, source};

const DATA_FORMATS: [&str; 16] = [
    "INVALID",
    "8",
    "16",
    "8_8",
    "32",
    "16_16",
    "10_11_11",
    "11_11_10",
    "10_10_10_2",
    "2_10_10_10",
    "8_8_8_8",
    "32_32",
    "16_16_16_16",
    "32_32_32",
    "32_32_32_32",
    "RESERVED_15",
];
const NUMBER_FORMATS: [&str; 8] = ["UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", "RESERVED_6", "FLOAT"];

/// From gfx10, a buffer format counts through the valid pairs. These are each data format's number formats, as bits.
const PAIRS_GFX10: [u8; 15] = [0, 0x3f, 0xbf, 0x3f, 0xb0, 0xbf, 0xbf, 0xbf, 0x3f, 0x3f, 0x3f, 0xb0, 0xbf, 0xb0, 0xb0];
const PAIRS_GFX11: [u8; 15] = [0, 0x3f, 0xbf, 0x3f, 0xb0, 0xbf, 0x80, 0x80, 0x33, 0x3f, 0x3f, 0xb0, 0xbf, 0xb0, 0xb0];

impl Printer<'_> {
    pub(super) fn scalar_memory_modifiers(&mut self) -> fmt::Result {
        let instruction = self.instruction;
        let offset = instruction.field(Field::Offset);
        let hex = |offset: i32| {
            fmt::from_fn(move |f| write!(f, "{}{:#x}", if offset < 0 { "-" } else { "" }, offset.unsigned_abs()))
        };
        // Here LLVM takes a zero offset to mean that there is only the register.
        let exclusive = matches!(instruction.generation(), Generation::Gfx10 | Generation::Gfx11);
        // The prefetches keep a length where others have data.
        let length = instruction.field(Field::Sdata).filter(|_| instruction.mnemonic().contains("prefetch"));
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
        self.cache_policy()
    }

    pub(super) fn lds_modifiers(&mut self) -> fmt::Result {
        match self.nonzero(Field::Offset) {
            Some(pattern) if self.instruction.mnemonic() == "ds_swizzle_b32" => self.swizzle(pattern as u16)?,
            _ => {
                self.numbers(&[(Field::Offset, "offset"), (Field::Offset0, "offset0"), (Field::Offset1, "offset1")])?
            }
        }
        self.flags(&[(Field::Gds, "gds")])
    }

    fn swizzle(&mut self, pattern: u16) -> fmt::Result {
        let (and, or, xor) = (pattern & 31, pattern >> 5 & 31, pattern >> 10 & 31);
        let group = 32 - and;
        let out = &mut self.out;
        match pattern {
            0xe000.. => write!(out, " offset:swizzle(FFT,{and})"),
            0xc000.. => write!(out, " offset:swizzle(ROTATE,{},{or})", xor & 1),
            0x8100.. => write!(out, " offset:{pattern}"),
            0x8000.. => {
                write!(out, " offset:swizzle(QUAD_PERM,{})", joined((0..4).map(|lane| pattern >> (2 * lane) & 3), ","))
            }
            _ if (and, or) == (31, 0) && xor.is_power_of_two() => write!(out, " offset:swizzle(SWAP,{xor})"),
            _ if (and, or) == (31, 0) && xor > 0 && (xor + 1).is_power_of_two() => {
                write!(out, " offset:swizzle(REVERSE,{})", xor + 1)
            }
            _ if group > 1 && group.is_power_of_two() && or < group && xor == 0 => {
                write!(out, " offset:swizzle(BROADCAST,{group},{or})")
            }
            _ => {
                // What each bit of the lane number becomes, from a 0 and from a 1: fixed, preserved or inverted.
                let (from_zero, from_one) = (or ^ xor, (and | or) ^ xor);
                let letters = (0..5)
                    .rev()
                    .map(|bit| ['0', 'p', 'i', '1'][usize::from((from_zero >> bit & 1) << 1 | from_one >> bit & 1)]);
                write!(out, " offset:swizzle(BITMASK_PERM,\"{}\")", joined(letters, ""))
            }
        }
    }

    pub(super) fn flat_modifiers(&mut self) -> fmt::Result {
        self.numbers(&[(Field::Offset, "offset")])?;
        self.cache_policy()?;
        self.flags(&[(Field::Lds, "lds")])
    }

    pub(super) fn buffer_modifiers(&mut self) -> fmt::Result {
        self.buffer_format()?;
        self.flags(&[(Field::Idxen, "idxen"), (Field::Offen, "offen")])?;
        self.numbers(&[(Field::Offset, "offset")])?;
        let lds_first = self.instruction.mnemonic() == "buffer_store_lds_dword";
        if lds_first {
            self.flags(&[(Field::Lds, "lds")])?;
        }
        self.cache_policy()?;
        self.flags(&[(Field::Lds, "lds"), (Field::Tfe, "tfe")][usize::from(lds_first)..])
    }

    fn buffer_format(&mut self) -> fmt::Result {
        let Some(format) = self.instruction.field(Field::BufferFormat).filter(|&format| format != 1) else {
            return Ok(());
        };
        let pairs = match self.instruction.generation() {
            Generation::Gfx9 => {
                let (data, number) = (format as usize & 15, format as usize >> 4);
                let parts = [("DATA", DATA_FORMATS[data], data != 1), ("NUM", NUMBER_FORMATS[number], number != 0)];
                let parts = parts
                    .iter()
                    .filter(|part| part.2)
                    .map(|(kind, name, _)| fmt::from_fn(move |f| write!(f, "BUF_{kind}_FORMAT_{name}")));
                return write!(self.out, " format:[{}]", joined(parts, ","));
            }
            Generation::Gfx10 => PAIRS_GFX10,
            Generation::Gfx11 | Generation::Gfx12 => PAIRS_GFX11,
        };
        let Some(index) = (format as usize).checked_sub(1) else {
            return self.out.write_str(" format:[BUF_FMT_INVALID]");
        };
        match (0..8 * pairs.len()).filter(|pair| pairs[pair / 8] >> (pair % 8) & 1 != 0).nth(index) {
            Some(pair) => write!(self.out, " format:[BUF_FMT_{}_{}]", DATA_FORMATS[pair / 8], NUMBER_FORMATS[pair % 8]),
            None => write!(self.out, " format:{format}"),
        }
    }

    /// The addresses of an image instruction that names each one.
    pub(super) fn address_list(&mut self) -> fmt::Result {
        let instruction = self.instruction;
        let addresses = (0..).map_while(|index| instruction.image_address(index));
        let addresses = addresses.map(|(number, dwords)| register("v", number - source::FIRST_VGPR, dwords));
        let (open, close) = if addresses.clone().count() > 1 { ("[", "]") } else { ("", "") };
        self.item(format_args!("{open}{}{close}", joined(addresses, ", ")))
    }

    pub(super) fn image_modifiers(&mut self) -> fmt::Result {
        if let Some(channels) = self.nonzero(Field::Dmask) {
            write!(self.out, " dmask:{channels:#x}")?;
        }
        if let Some(dimensions) = self.instruction.field(Field::Dim) {
            write!(self.out, " dim:SQ_RSRC_IMG_{}", DIMENSIONS[dimensions as usize].0)?;
        }
        if self.instruction.mnemonic().starts_with("tensor_") {
            return self.flags(&[(Field::R128, "r128")]).and_then(|()| self.cache_policy());
        }
        self.flags(&[(Field::Unorm, "unorm")])?;
        self.cache_policy()?;
        self.flags(&[
            (Field::R128, "r128"),
            (Field::A16, "a16"),
            (Field::Tfe, "tfe"),
            (Field::Lwe, "lwe"),
            (Field::Da, "da"),
            (Field::D16, "d16"),
        ])
    }

    fn cache_policy(&mut self) -> fmt::Result {
        let instruction = self.instruction;
        match instruction.family() {
            Family::Gfx942 | Family::Gfx950 if instruction.format() != Format::Smem => {
                self.flags(&[(Field::Glc, "sc0"), (Field::Slc, "nt"), (Field::Scc, "sc1")])
            }
            Family::Gfx1201 | Family::Gfx1250 => {
                self.flags(&[(Field::ScaleOffset, "scale_offset")])?;
                self.temporal_hint()?;
                self.out.write_str(
                    ["", " scope:SCOPE_SE", " scope:SCOPE_DEV", " scope:SCOPE_SYS"]
                        [self.nonzero(Field::Scope).unwrap_or(0) as usize],
                )?;
                self.flags(&[(Field::Nv, "nv")])
            }
            _ => self.flags(&[(Field::Glc, "glc"), (Field::Slc, "slc"), (Field::Dlc, "dlc"), (Field::Scc, "scc")]),
        }
    }

    fn temporal_hint(&mut self) -> fmt::Result {
        let Some(hint) = self.nonzero(Field::Th) else { return Ok(()) };
        let (name, scope) = (self.instruction.mnemonic(), self.instruction.raw(Field::Scope));
        let kind =
            if name.contains("store") || matches!(name, "tensor_save" | "tensor_stop") { "STORE" } else { "LOAD" };
        let out = &mut self.out;
        match hint {
            1..=3 if name.contains("atomic") => {
                write!(out, " th:TH_ATOMIC_{}", ["RETURN", "NT", "NT_RETURN"][hint as usize - 1])
            }
            _ if name.contains("atomic") && scope < 2 => write!(out, " th:TH_ATOMIC_{hint:#x}"),
            _ if name.contains("atomic") => {
                write!(out, " th:TH_ATOMIC_CASCADE_{}", if hint & 2 == 0 { "RT" } else { "NT" })
            }
            3 if scope == 3 => write!(out, " th:TH_{kind}_BYPASS"),
            3 if kind == "LOAD" => out.write_str(" th:TH_LOAD_LU"),
            7 if kind == "LOAD" => out.write_str(" th:0x7"),
            _ => write!(
                out,
                " th:TH_{kind}_{}",
                ["NT", "HT", "WB", "NT_RT", "RT_NT", "NT_HT", "NT_WB"][hint as usize - 1]
            ),
        }
    }
}
