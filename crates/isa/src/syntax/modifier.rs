//! The modifiers that follow the operands: for each format, their names, their forms and their order.

use std::fmt::{self, Display};
use std::ops::RangeInclusive;

use crate::Field::{self, *};
use crate::table::Signature;
use crate::table::traits::ABS;
use crate::{Extension, Family, Format, Generation, Instruction};

/// How a modifier shows the value of its field.
#[derive(Clone, Copy)]
pub enum Form {
    /// `name`
    Flag,
    /// `name:12`
    Decimal,
    /// `name:0xc`
    Hexadecimal,
    /// In decimal up to 10, and in hexadecimal beyond.
    TruthTable,
    /// `name:CHOICE`, where each choice starts with the prefix.
    Choice(&'static str, &'static [&'static str]),
    /// `name:[1,0,3,2]`: so many entries of so many bits, the lowest first.
    Array(u32, u32),
    /// `name:[0,1,0]`, with the entries that this one of [`Signature::lists`] gives.
    List(usize),
    /// `name:argument` for these values, whose arguments count up from this one; a bare `name` if there is none.
    Span(u32, u32, Option<u32>),
    /// `offset:swizzle(SWAP,1)`
    Swizzle,
    /// `format:[BUF_FMT_32_FLOAT]`
    BufferFormat,
    /// `th:TH_LOAD_NT`
    TemporalHint,
}

/// One way to write one field.
#[derive(Clone, Copy)]
pub struct Modifier {
    pub field: Field,
    pub name: &'static str,
    pub form: Form,
    /// What the field holds when the modifier is left out.
    pub default: u32,
    /// LLVM prints it even then.
    pub always: bool,
    when: fn(&Instruction) -> bool,
}

const fn modifier(field: Field, name: &'static str, form: Form) -> Modifier {
    Modifier { field, name, form, default: 0, always: false, when: |_| true }
}

const fn flag(field: Field, name: &'static str) -> Modifier {
    modifier(field, name, Form::Flag)
}

const fn number(field: Field, name: &'static str) -> Modifier {
    modifier(field, name, Form::Decimal)
}

const fn choice(field: Field, name: &'static str, prefix: &'static str, names: &'static [&'static str]) -> Modifier {
    modifier(field, name, Form::Choice(prefix, names))
}

const fn list(index: usize) -> Modifier {
    modifier(Signature::LISTS[index].0, Signature::LISTS[index].1, Form::List(index))
}

const fn dpp(name: &'static str, values: RangeInclusive<u32>, first_argument: Option<u32>) -> Modifier {
    modifier(DppCtrl, name, Form::Span(*values.start(), *values.end(), first_argument))
}

impl Modifier {
    const fn when(self, when: fn(&Instruction) -> bool) -> Self {
        Self { when, ..self }
    }

    const fn always(self, default: u32) -> Self {
        Self { default, always: true, ..self }
    }

    /// Whether it can write this value of its field.
    pub fn covers(&self, value: u32) -> bool {
        match self.form {
            Form::Span(first, last, _) => (first..=last).contains(&value),
            Form::Array(entries, bits) => value >> (entries * bits) == 0,
            _ => true,
        }
    }
}

fn gfx9(instruction: &Instruction) -> bool {
    instruction.generation() == Generation::Gfx9
}

fn gfx12(instruction: &Instruction) -> bool {
    instruction.generation() == Generation::Gfx12
}

fn interpolates(instruction: &Instruction) -> bool {
    instruction.format() == Format::Vinterp || instruction.signature.uses(Attr)
}

fn is_f64(instruction: &Instruction) -> bool {
    instruction.mnemonic().ends_with("_f64")
}

const SELECTS: &[&str] = &["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"];
const MATRIX_FORMATS: &[&str] = &["FP8", "BF8", "FP6", "BF6", "FP4"];
const SCALE_FORMATS: &[&str] = &["E8", "E5M3", "E4M3"];

const ALU: &[Modifier] = &[
    flag(High, "high"),
    modifier(Bitop, "bitop3", Form::TruthTable),
    number(IndexKey, "index_key"),
    number(ScaleSel, "scale_sel"),
    choice(MatrixAFormat, "matrix_a_fmt", "MATRIX_FMT_", MATRIX_FORMATS),
    choice(MatrixBFormat, "matrix_b_fmt", "MATRIX_FMT_", MATRIX_FORMATS),
    choice(MatrixAScale, "matrix_a_scale", "MATRIX_SCALE_", &["ROW0", "ROW1"]),
    choice(MatrixBScale, "matrix_b_scale", "MATRIX_SCALE_", &["ROW0", "ROW1"]),
    choice(MatrixAScaleFormat, "matrix_a_scale_fmt", "MATRIX_SCALE_FMT_", SCALE_FORMATS),
    choice(MatrixBScaleFormat, "matrix_b_scale_fmt", "MATRIX_SCALE_FMT_", SCALE_FORMATS),
    flag(MatrixAReuse, "matrix_a_reuse"),
    flag(MatrixBReuse, "matrix_b_reuse"),
    list(0).when(|instruction| !interpolates(instruction)),
    list(1),
    list(2),
    list(3),
    number(Cbsz, "cbsz"),
    number(Abid, "abid"),
    number(Blgp, "blgp").when(|instruction| !is_f64(instruction) || instruction.family() < Family::Gfx942),
    modifier(Blgp, "neg", Form::Array(3, 1))
        .when(|instruction| is_f64(instruction) && instruction.family() >= Family::Gfx942),
    number(ByteSel, "byte_sel"),
    number(DstByteSel, "byte_sel"),
    flag(Clamp, "clamp"),
    modifier(Omod, "mul", Form::Span(0, 1, Some(1))),
    modifier(Omod, "mul", Form::Span(2, 2, Some(4))),
    modifier(Omod, "div", Form::Span(0, 0, Some(1))),
    modifier(Omod, "div", Form::Span(3, 3, Some(2))),
    list(0).when(interpolates),
    number(WaitExp, "wait_exp").always(0),
    number(WaitVdst, "wait_vdst").always(0).when(|instruction| !gfx12(instruction)),
    number(WaitVdst, "wait_va_vdst").always(0).when(gfx12),
    number(WaitVsrc, "wait_vm_vsrc").always(0),
];

const DPP16: &[Modifier] = &[
    modifier(DppCtrl, "quad_perm", Form::Array(4, 2)).always(0),
    dpp("row_shl", 0x101..=0x10f, Some(1)),
    dpp("row_shr", 0x111..=0x11f, Some(1)),
    dpp("row_ror", 0x121..=0x12f, Some(1)),
    dpp("wave_shl", 0x130..=0x130, Some(1)).when(gfx9),
    dpp("wave_rol", 0x134..=0x134, Some(1)).when(gfx9),
    dpp("wave_shr", 0x138..=0x138, Some(1)).when(gfx9),
    dpp("wave_ror", 0x13c..=0x13c, Some(1)).when(gfx9),
    dpp("row_mirror", 0x140..=0x140, None),
    dpp("row_half_mirror", 0x141..=0x141, None),
    dpp("row_bcast", 0x142..=0x142, Some(15)).when(gfx9),
    dpp("row_bcast", 0x143..=0x143, Some(31)).when(gfx9),
    dpp("row_newbcast", 0x150..=0x15f, Some(0))
        .when(|instruction| (Family::Gfx90a..=Family::Gfx950).contains(&instruction.family())),
    dpp("row_share", 0x150..=0x15f, Some(0)).when(|instruction| !gfx9(instruction)),
    dpp("row_xmask", 0x160..=0x16f, Some(0)).when(|instruction| !gfx9(instruction)),
    modifier(RowMask, "row_mask", Form::Hexadecimal).always(15),
    modifier(BankMask, "bank_mask", Form::Hexadecimal).always(15),
];

const DPP8: &[Modifier] = &[modifier(Dpp8, "dpp8", Form::Array(8, 3)).always(0)];

const INACTIVE_LANES: &[Modifier] = &[number(BoundCtrl, "bound_ctrl"), number(Fi, "fi")];

const SDWA: &[Modifier] = &[
    choice(DstSel, "dst_sel", "", SELECTS).always(6),
    choice(DstUnused, "dst_unused", "UNUSED_", &["PAD", "SEXT", "PRESERVE"]).always(2),
    choice(Src0Sel, "src0_sel", "", SELECTS).always(6),
    choice(Src1Sel, "src1_sel", "", SELECTS).always(6),
];

/// CDNA 3 renamed the cache bits of its vector memory instructions.
fn has_scopes(instruction: &Instruction) -> bool {
    matches!(instruction.family(), Family::Gfx942 | Family::Gfx950) && instruction.format() != Format::Smem
}

const CACHE: &[Modifier] = &[
    flag(Glc, "sc0").when(has_scopes),
    flag(Slc, "nt").when(has_scopes),
    flag(Scc, "sc1").when(has_scopes),
    flag(Glc, "glc").when(|instruction| !has_scopes(instruction)),
    flag(Slc, "slc").when(|instruction| !has_scopes(instruction)),
    flag(Dlc, "dlc"),
    flag(Scc, "scc").when(|instruction| !has_scopes(instruction)),
    flag(ScaleOffset, "scale_offset"),
    modifier(Th, "th", Form::TemporalHint),
    choice(Scope, "scope", "SCOPE_", &["CU", "SE", "DEV", "SYS"]),
    flag(Nv, "nv").when(gfx12),
];

const LDS: &[Modifier] = &[
    modifier(Offset, "offset", Form::Swizzle).when(|instruction| instruction.mnemonic() == "ds_swizzle_b32"),
    number(Offset, "offset").when(|instruction| instruction.mnemonic() != "ds_swizzle_b32"),
    number(Offset0, "offset0"),
    number(Offset1, "offset1"),
    flag(Gds, "gds"),
];

fn stores_lds(instruction: &Instruction) -> bool {
    instruction.mnemonic() == "buffer_store_lds_dword"
}

const BUFFER: &[Modifier] = &[
    Modifier { default: 1, ..modifier(BufferFormat, "format", Form::BufferFormat) },
    flag(Idxen, "idxen"),
    flag(Offen, "offen"),
    number(Offset, "offset"),
    flag(Lds, "lds").when(stores_lds),
];

const FLAT: &[Modifier] = &[number(Offset, "offset")];

const DESTINATION: &[Modifier] = &[flag(Lds, "lds").when(|instruction| !stores_lds(instruction)), flag(Tfe, "tfe")];

fn is_tensor(instruction: &Instruction) -> bool {
    instruction.mnemonic().starts_with("tensor_")
}

const DIMENSIONS: &[&str] = &["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY"];

const IMAGE: &[Modifier] = &[
    modifier(Dmask, "dmask", Form::Hexadecimal),
    choice(Dim, "dim", "SQ_RSRC_IMG_", DIMENSIONS).always(0),
    flag(R128, "r128").when(is_tensor),
    flag(Unorm, "unorm"),
];

const IMAGE_FLAGS: &[Modifier] = &[
    flag(R128, "r128").when(|instruction| !is_tensor(instruction)),
    flag(A16, "a16"),
    flag(Tfe, "tfe"),
    flag(Lwe, "lwe"),
    flag(Da, "da"),
    flag(D16, "d16"),
];

const EXPORT: &[Modifier] = &[flag(Done, "done"), flag(Compr, "compr"), flag(Vm, "vm"), flag(RowEn, "row_en")];

impl Instruction {
    /// The modifiers that this opcode can have, in printed order.
    pub(crate) fn modifiers(&self) -> impl Iterator<Item = &'static Modifier> + use<> {
        let groups: &[&[Modifier]] = match (self.format(), self.extension()) {
            (_, Some(Extension::Dpp16)) => &[ALU, DPP16, INACTIVE_LANES],
            (_, Some(Extension::Dpp8)) => &[ALU, DPP8, INACTIVE_LANES],
            (_, Some(Extension::Sdwa)) => &[ALU, SDWA],
            (Format::Sop1 | Format::Sop2 | Format::Sopk | Format::Sopc | Format::Sopp, _) => &[],
            (Format::Vop1 | Format::Vop2 | Format::Vopc | Format::Vopd, _) => &[],
            (Format::Smem, _) => &[CACHE],
            (Format::Ds, _) => &[LDS],
            (Format::Flat | Format::Global | Format::Scratch, _) => &[FLAT, CACHE, DESTINATION],
            (Format::Mubuf | Format::Mtbuf, _) => &[BUFFER, CACHE, DESTINATION],
            (Format::Mimg | Format::Vsample, _) => &[IMAGE, CACHE, IMAGE_FLAGS],
            (Format::Exp, _) => &[EXPORT],
            _ => &[ALU, INACTIVE_LANES],
        };
        let instruction = *self;
        groups.iter().copied().flatten().filter(move |modifier| {
            let used = match modifier.form {
                Form::List(index) => !instruction.signature.lists[index].is_empty(),
                _ => instruction.signature.uses(modifier.field),
            };
            used && (modifier.when)(&instruction)
        })
    }

    /// The value of each entry of a list that is left out.
    pub(crate) fn list_default(&self, field: Field) -> u32 {
        // Only packed sources take their high halves by default: not those of `v_fma_mix*`, nor scales.
        u32::from(
            field == OpSelHi
                && !self.signature.slots.iter().any(|slot| slot.has(ABS))
                && self.extension() != Some(Extension::Scale),
        )
    }

    /// The name of a temporal hint, which depends on the kind of access and on its scope.
    pub(crate) fn temporal_hint(&self, hint: u32, scope: u32) -> impl Display {
        let name = self.mnemonic();
        let kind =
            if name.contains("store") || matches!(name, "tensor_save" | "tensor_stop") { "STORE" } else { "LOAD" };
        let atomic = name.contains("atomic");
        fmt::from_fn(move |out| match hint {
            0..=3 if atomic => write!(out, "TH_ATOMIC_{}", ["RT", "RETURN", "NT", "NT_RETURN"][hint as usize]),
            _ if atomic && scope < 2 => write!(out, "TH_ATOMIC_{hint:#x}"),
            _ if atomic => write!(out, "TH_ATOMIC_CASCADE_{}", if hint & 2 == 0 { "RT" } else { "NT" }),
            3 if scope == 3 => write!(out, "TH_{kind}_BYPASS"),
            3 if kind == "LOAD" => out.write_str("TH_LOAD_LU"),
            7 if kind == "LOAD" => out.write_str("0x7"),
            _ => {
                write!(out, "TH_{kind}_{}", ["RT", "NT", "HT", "WB", "NT_RT", "RT_NT", "NT_HT", "NT_WB"][hint as usize])
            }
        })
    }
}

pub const DATA_FORMATS: [&str; 16] = [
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
pub const NUMBER_FORMATS: [&str; 8] = ["UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", "RESERVED_6", "FLOAT"];

/// The indices in [`DATA_FORMATS`] and [`NUMBER_FORMATS`] that a buffer format stands for.
pub fn buffer_format(generation: Generation, format: u32) -> Option<(usize, usize)> {
    crate::BufferFormat::of(format, generation).map(|format| (format.data.into(), format.number.into()))
}
