//! The layouts of the scalar and vector ALU formats.

use super::{Layout, Words, bit, bits, signed, vgpr};
use crate::Field::*;
use crate::{Extension, Format};

pub const SOP1: Layout = Layout::new(Format::Sop1, 1, 23, 0b1_0111_1101).with(&[
    (Sdst, bits(22, 16)),
    (Op, bits(15, 8)),
    (Src0, bits(7, 0)),
]);
pub const SOPC: Layout = Layout::new(Format::Sopc, 1, 23, 0b1_0111_1110).with(&[
    (Op, bits(22, 16)),
    (Src1, bits(15, 8)),
    (Src0, bits(7, 0)),
]);
pub const SOPP: Layout =
    Layout::new(Format::Sopp, 1, 23, 0b1_0111_1111).with(&[(Op, bits(22, 16)), (Simm16, signed(15, 0))]);
pub const SOPK: Layout =
    Layout::new(Format::Sopk, 1, 28, 0b1011).with(&[(Op, bits(27, 23)), (Sdst, bits(22, 16)), (Simm16, signed(15, 0))]);
pub const SOP2: Layout = Layout::new(Format::Sop2, 1, 30, 0b10).with(&[
    (Op, bits(29, 23)),
    (Sdst, bits(22, 16)),
    (Src1, bits(15, 8)),
    (Src0, bits(7, 0)),
]);

pub const VOP1: Layout =
    Layout::new(Format::Vop1, 1, 25, 0b011_1111).with(&[(Vdst, vgpr(24, 17)), (Op, bits(16, 9)), (Src0, bits(8, 0))]);
pub const VOPC: Layout =
    Layout::new(Format::Vopc, 1, 25, 0b011_1110).with(&[(Op, bits(24, 17)), (Src1, vgpr(16, 9)), (Src0, bits(8, 0))]);
pub const VOP2: Layout = Layout::new(Format::Vop2, 1, 31, 0).with(&[
    (Op, bits(30, 25)),
    (Vdst, vgpr(24, 17)),
    (Src1, vgpr(16, 9)),
    (Src0, bits(8, 0)),
]);

/// What VOP3, VOP3P and VINTERP share.
pub const fn three_sources(format: Format, low: u8, pattern: u64) -> Layout {
    Layout::new(format, 2, low, pattern).with(&[
        (Vdst, vgpr(7, 0)),
        (Clamp, bit(15)),
        (Src0, bits(40, 32)),
        (Src1, bits(49, 41)),
        (Src2, bits(58, 50)),
        (Neg, bits(63, 61)),
    ])
}

pub const VOP3: Layout = three_sources(Format::Vop3, 26, 0b11_0101).with(&[
    (Op, bits(25, 16)),
    (Sdst, bits(14, 8)),
    (Abs, bits(10, 8)),
    (OpSel, bits(14, 11)),
    (Omod, bits(60, 59)),
    (ByteSel, bit(12).then(bit(11))),
    (DstByteSel, bits(14, 13)),
    (ScaleSel, bits(14, 11)),
    (Bitop, bits(63, 61).then(bits(10, 8)).then(bits(60, 59))),
    (Attr, bits(37, 32)),
    (AttrChan, bits(39, 38)),
    (High, bit(40)),
    (Fi, bit(11)),
    (BoundCtrl, bit(12)),
]);
pub const VOP3_GFX9: Layout = VOP3.fixed(31, 26, 0b11_0100);

const PACKED: Layout = three_sources(Format::Vop3p, 24, 0b1100_1100).with(&[
    (Op, bits(23, 16)),
    (NegHi, bits(10, 8)),
    (Abs, bits(10, 8)),
    (OpSel, bits(13, 11)),
    (OpSelHi, bits(60, 59).then(bit(14))),
]);
pub const VOP3P: Layout = PACKED.with(&[
    (IndexKey, bits(12, 11)),
    (MatrixAFormat, bits(13, 11)),
    (MatrixBFormat, bits(60, 59).then(bit(14))),
    (MatrixAScale, bit(11)),
    (MatrixBScale, bit(59)),
    (MatrixAScaleFormat, bits(62, 61)),
    (MatrixBScaleFormat, bits(9, 8)),
    (MatrixAReuse, bit(13)),
    (MatrixBReuse, bit(14)),
]);
pub const VOP3P_GFX9: Layout = PACKED.fixed(31, 23, 0b1_1010_0111).with(&[
    (Op, bits(22, 16)),
    (Cbsz, bits(10, 8)),
    (Abid, bits(14, 11)),
    (Acc, bit(15)),
    (AccSrc, bits(60, 59)),
    (Blgp, bits(63, 61)),
]);

/// A scale prefix, then a matrix instruction in words 2 and 3.
const fn scaled(prefix: Layout, filler: Words) -> Layout {
    Layout { extension: Some(Extension::Scale), words: 4, filler, ..prefix }.with(&[
        (ScaleSrc0, bits(40, 32)),
        (ScaleSrc1, bits(49, 41)),
        (Vdst, vgpr(71, 64)),
        (Src0, bits(104, 96)),
        (Src1, bits(113, 105)),
        (Src2, bits(122, 114)),
    ])
}

pub const MFMA_SCALE: Layout = scaled(Layout::new(Format::Vop3p, 2, 16, 0xd3ac), [0, 0, 0xd380_0000, 0, 0]).with(&[
    (OpSel, bits(12, 11)),
    (OpSelHi, bits(60, 59)),
    (Op, bits(86, 80)),
    (Cbsz, bits(74, 72)),
    (Abid, bits(78, 75)),
    (Acc, bit(79)),
    (AccSrc, bits(124, 123)),
    (Blgp, bits(127, 125)),
]);

/// The two prefixes differ in their lowest opcode bit, which therefore extends the opcode.
pub const fn wmma_scale(prefix: u64) -> Layout {
    scaled(VOP3P.fixed(23, 16, prefix), [0, 0x0400_0000, 0xcc00_0000, 0, 0]).with(&[
        (Op, bits(87, 80).then(bit(16))),
        (NegHi, bits(74, 72)),
        (Neg, bits(127, 125)),
        (MatrixAFormat, bits(77, 75)),
        (MatrixBFormat, bits(124, 123).then(bit(78))),
    ])
}

/// An extension word follows when the first source holds `marker`; its low byte is then that source.
const fn extended(base: Layout, extension: Extension, marker: u64) -> Layout {
    let (source, start) = (32 * (base.words - 1), 32 * base.words);
    Layout { extension: Some(extension), words: base.words + 1, ..base }
        .fixed(source + 8, source, marker)
        .with(&[(Src0, vgpr(start + 7, start))])
}

pub const fn dpp16(base: Layout) -> Layout {
    let at = 32 * base.words;
    let layout = extended(base, Extension::Dpp16, 250).with(&[
        (DppCtrl, bits(at + 16, at + 8)),
        (Fi, bit(at + 18)),
        (BoundCtrl, bit(at + 19)),
        (BankMask, bits(at + 27, at + 24)),
        (RowMask, bits(at + 31, at + 28)),
    ]);
    // The long formats have modifiers of their own.
    if base.words == 1 { layout.with(&[(Neg, bit(52).then(bit(54))), (Abs, bit(53).then(bit(55)))]) } else { layout }
}

/// DPP8 has two markers, 233 and 234, so `Fi` is the marker's bit 1.
pub const fn dpp8(base: Layout, fetch_inactive: bool) -> Layout {
    let at = 32 * base.words;
    extended(base, Extension::Dpp8, 233 + fetch_inactive as u64)
        .with(&[(Dpp8, bits(at + 31, at + 8)), (Fi, bit(at - 31))])
}

pub const fn sdwa(base: Layout) -> Layout {
    let layout = extended(base, Extension::Sdwa, 249).with(&[
        (Src0Sel, bits(50, 48)),
        (Src1Sel, bits(58, 56)),
        (Src0Scalar, bit(55)),
        (Src1Scalar, bit(63)),
        (Sext, bit(51).then(bit(59))),
        (Neg, bit(52).then(bit(60))),
        (Abs, bit(53).then(bit(61))),
    ]);
    match base.format {
        Format::Vopc => layout.with(&[(Sdst, bits(46, 40)), (SdstEnable, bit(47))]),
        _ => layout.with(&[(DstSel, bits(42, 40)), (DstUnused, bits(44, 43)), (Clamp, bit(45)), (Omod, bits(47, 46))]),
    }
}

const DUAL: Layout = Layout::new(Format::Vopd, 2, 26, 0b11_0010);
/// Y's destination lacks its lowest bit, which is the opposite of X's.
const VOPD_Y: Layout =
    DUAL.with(&[(Op, bits(21, 17)), (Src0, bits(40, 32)), (Src1, vgpr(48, 41)), (Vdst, vgpr(55, 49))]);
pub const VOPD: Layout = Layout { dual: Some(&VOPD_Y), ..DUAL }.with(&[
    (Op, bits(25, 22)),
    (Src0, bits(8, 0)),
    (Src1, vgpr(16, 9)),
    (Vdst, vgpr(63, 56)),
]);

const DUAL3: Layout = Layout::new(Format::Vopd3, 3, 24, 0b1100_1111);
const VOPD3_Y: Layout = DUAL3.with(&[
    (Op, bits(17, 12)),
    (Src0, bits(40, 32)),
    (Neg, bits(46, 44)),
    (Src1, vgpr(79, 72)),
    (Src2, vgpr(87, 80)),
    (Bitop, bits(87, 80)),
    (Vdst, vgpr(95, 88)),
]);
pub const VOPD3: Layout = Layout { dual: Some(&VOPD3_Y), ..DUAL3 }.with(&[
    (Op, bits(23, 18)),
    (Src0, bits(8, 0)),
    (Neg, bits(43, 41)),
    (Src1, vgpr(55, 48)),
    (Src2, vgpr(63, 56)),
    (Vdst, vgpr(71, 64)),
]);
