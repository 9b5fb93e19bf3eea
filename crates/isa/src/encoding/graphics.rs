//! The layouts of the image, interpolation and export formats.

use super::alu::three_sources;
use super::memory::vmem_gfx12;
use super::{Layout, bit, bits, group, vgpr};
use crate::Field::*;
use crate::Format;

const MIMG: Layout = Layout::new(Format::Mimg, 2, 26, 0b11_1100).with(&[
    (Dmask, bits(11, 8)),
    (Unorm, bit(12)),
    (Glc, bit(13)),
    (R128, bit(15)),
    (Tfe, bit(16)),
    (Lwe, bit(17)),
    (Op, bits(24, 18).then(bit(0))),
    (Slc, bit(25)),
    (Vaddr, vgpr(39, 32)),
    (Data0, vgpr(47, 40)),
    (Srsrc, group(52, 48, 4)),
    (Ssamp, group(57, 53, 4)),
    (D16, bit(63)),
]);
pub const MIMG_GFX9: Layout = MIMG.with(&[(Scc, bit(7)), (Da, bit(14)), (A16, bit(15)), (Acc, bit(16))]);
pub const MIMG_GFX10: Layout = MIMG.with(&[(Nsa, bits(2, 1)), (Dim, bits(5, 3)), (Dlc, bit(7)), (A16, bit(62))]);
pub const MIMG_GFX11: Layout = MIMG.with(&[
    (Nsa, bit(0)),
    (Dim, bits(4, 2)),
    (Unorm, bit(7)),
    (Slc, bit(12)),
    (Dlc, bit(13)),
    (Glc, bit(14)),
    (A16, bit(16)),
    (D16, bit(17)),
    (Op, bits(25, 18)),
    (Tfe, bit(53)),
    (Lwe, bit(54)),
    (Ssamp, group(62, 58, 4)),
]);

const fn image_gfx12(format: Format, pattern: u64) -> Layout {
    vmem_gfx12(format, pattern).with(&[
        (Dim, bits(2, 0)),
        (R128, bit(4)),
        (D16, bit(5)),
        (A16, bit(6)),
        (Dmask, bits(25, 22)),
        (Data0, vgpr(39, 32)),
        (Srsrc, bits(47, 41)),
        (Vaddr1, vgpr(79, 72)),
        (Vaddr2, vgpr(87, 80)),
        (Vaddr3, vgpr(95, 88)),
    ])
}

pub const VIMAGE: Layout = image_gfx12(Format::Mimg, 0b11_0100).with(&[(Tfe, bit(55)), (Vaddr4, vgpr(63, 56))]);
pub const VSAMPLE: Layout = image_gfx12(Format::Vsample, 0b11_1001).with(&[
    (Tfe, bit(3)),
    (Unorm, bit(13)),
    (Lwe, bit(40)),
    (Ssamp, bits(61, 55)),
]);

pub const VINTRP_GFX9: Layout = Layout::new(Format::Vintrp, 1, 26, 0b11_0101).with(&[
    (Src0, vgpr(7, 0)),
    (AttrChan, bits(9, 8)),
    (Attr, bits(15, 10)),
    (Op, bits(17, 16)),
    (Vdst, vgpr(25, 18)),
]);
pub const VINTRP_GFX10: Layout = VINTRP_GFX9.fixed(31, 26, 0b11_0010);

pub const VINTERP: Layout = three_sources(Format::Vinterp, 24, 0b1100_1101).with(&[
    (WaitExp, bits(10, 8)),
    (OpSel, bits(14, 11)),
    (Op, bits(22, 16)),
]);

pub const LDSDIR: Layout = Layout::new(Format::Ldsdir, 1, 24, 0b1100_1110).with(&[
    (Vdst, vgpr(7, 0)),
    (AttrChan, bits(9, 8)),
    (Attr, bits(15, 10)),
    (WaitVdst, bits(19, 16)),
    (Op, bits(21, 20)),
    (WaitVsrc, bit(23)),
]);

pub const EXP: Layout = Layout::new(Format::Exp, 2, 26, 0b11_1110).with(&[
    (Enable, bits(3, 0)),
    (Target, bits(9, 4)),
    (Compr, bit(10)),
    (Done, bit(11)),
    (Vm, bit(12)),
    (RowEn, bit(13)),
    (Src0, vgpr(39, 32)),
    (Src1, vgpr(47, 40)),
    (Src2, vgpr(55, 48)),
    (Src3, vgpr(63, 56)),
]);
pub const EXP_GFX9: Layout = EXP.fixed(31, 26, 0b11_0001);
