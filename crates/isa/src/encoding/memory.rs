//! The layouts of the scalar memory, LDS, flat and buffer formats.

use super::{Layout, bit, bits, group, signed, vgpr};
use crate::Field::*;
use crate::Format;

const SMEM: Layout = Layout::new(Format::Smem, 2, 26, 0b11_1101).with(&[
    (Sbase, group(5, 0, 2)),
    (Sdata, bits(12, 6)),
    (Op, bits(25, 18)),
    (Offset, signed(52, 32)),
    (Soffset, bits(63, 57)),
]);
pub const SMEM_GFX9: Layout =
    SMEM.fixed(31, 26, 0b11_0000).with(&[(SoffsetEnable, bit(14)), (Nv, bit(15)), (Glc, bit(16)), (Imm, bit(17))]);
pub const SMEM_GFX10: Layout = SMEM.with(&[(Dlc, bit(14)), (Glc, bit(16))]);
pub const SMEM_GFX11: Layout = SMEM.with(&[(Dlc, bit(13)), (Glc, bit(14))]);
pub const SMEM_GFX12: Layout = SMEM.with(&[
    (Op, bits(18, 13)),
    (Nv, bit(20)),
    (Scope, bits(22, 21)),
    (Th, bits(24, 23)),
    (Offset, signed(55, 32)),
    (ScaleOffset, bit(56)),
]);

pub const DS: Layout = Layout::new(Format::Ds, 2, 26, 0b11_0110).with(&[
    (Offset, bits(15, 0)),
    (Offset0, bits(7, 0)),
    (Offset1, bits(15, 8)),
    (Gds, bit(17)),
    (Op, bits(25, 18)),
    (Vaddr, vgpr(39, 32)),
    (Data0, vgpr(47, 40)),
    (Data1, vgpr(55, 48)),
    (Vdst, vgpr(63, 56)),
]);
pub const DS_GFX9: Layout = DS.with(&[(Gds, bit(16)), (Op, bits(24, 17)), (Acc, bit(25))]);

const FLAT: Layout = Layout::new(Format::Flat, 2, 26, 0b11_0111).with(&[
    (Op, bits(24, 18)),
    (Vaddr, vgpr(39, 32)),
    (Data0, vgpr(47, 40)),
    (Saddr, bits(54, 48)),
    (Vdst, vgpr(63, 56)),
]);
pub const FLAT_GFX9: Layout = FLAT.fixed(15, 14, 0).with(&[
    (Offset, bits(12, 0)),
    (Lds, bit(13)),
    (Sve, bit(13)),
    (Glc, bit(16)),
    (Slc, bit(17)),
    (Scc, bit(25)),
    (Acc, bit(55)),
]);
pub const FLAT_GFX10: Layout = FLAT.fixed(15, 14, 0).with(&[
    (Offset, bits(11, 0)),
    (Dlc, bit(12)),
    (Lds, bit(13)),
    (Glc, bit(16)),
    (Slc, bit(17)),
]);
pub const FLAT_GFX11: Layout = FLAT.fixed(17, 16, 0).with(&[
    (Offset, bits(12, 0)),
    (Dlc, bit(13)),
    (Glc, bit(14)),
    (Slc, bit(15)),
    (Sve, bit(55)),
]);

pub const fn segment_gfx9(format: Format, segment: u64) -> Layout {
    FLAT_GFX9.named(format).fixed(15, 14, segment).with(&[(Offset, signed(12, 0))])
}

pub const fn segment_gfx10(format: Format, segment: u64) -> Layout {
    FLAT_GFX10.named(format).fixed(15, 14, segment).with(&[(Offset, signed(11, 0))])
}

pub const fn segment_gfx11(format: Format, segment: u64) -> Layout {
    FLAT_GFX11.named(format).fixed(17, 16, segment).with(&[(Offset, signed(12, 0))])
}

/// What the vector memory formats of gfx12 share.
pub const fn vmem_gfx12(format: Format, pattern: u64) -> Layout {
    Layout::new(format, 3, 26, pattern).with(&[
        (Nv, bit(7)),
        (Op, bits(21, 14)),
        (Scope, bits(51, 50)),
        (Th, bits(54, 52)),
        (Vaddr, vgpr(71, 64)),
    ])
}

pub const fn vflat(format: Format, segment: u64) -> Layout {
    vmem_gfx12(format, 0b11_1011).fixed(25, 24, segment).with(&[
        (Saddr, bits(6, 0)),
        (Vdst, vgpr(39, 32)),
        (ScaleOffset, bit(48)),
        (Sve, bit(49)),
        (Data0, vgpr(62, 55)),
        (Offset, signed(95, 72)),
    ])
}

const fn buffer(format: Format, pattern: u64) -> Layout {
    Layout::new(format, 2, 26, pattern).with(&[
        (Offset, bits(11, 0)),
        (Offen, bit(12)),
        (Idxen, bit(13)),
        (Glc, bit(14)),
        (Vaddr, vgpr(39, 32)),
        (Data0, vgpr(47, 40)),
        (Srsrc, group(52, 48, 4)),
        (Tfe, bit(55)),
        (Soffset, bits(63, 56)),
    ])
}

const fn buffer_gfx11(base: Layout) -> Layout {
    base.with(&[(Slc, bit(12)), (Dlc, bit(13)), (Tfe, bit(53)), (Offen, bit(54)), (Idxen, bit(55))])
}

const MUBUF: Layout = buffer(Format::Mubuf, 0b11_1000).with(&[(Op, bits(25, 18))]);
pub const MUBUF_GFX9: Layout =
    MUBUF.with(&[(Scc, bit(15)), (Lds, bit(16)), (Slc, bit(17)), (Op, bits(24, 18)), (Acc, bit(55))]);
pub const MUBUF_GFX10: Layout = MUBUF.with(&[(Dlc, bit(15)), (Lds, bit(16)), (Slc, bit(54))]);
pub const MUBUF_GFX11: Layout = buffer_gfx11(MUBUF);

const MTBUF: Layout =
    buffer(Format::Mtbuf, 0b11_1010).with(&[(Op, bits(18, 15)), (BufferFormat, bits(25, 19)), (Slc, bit(54))]);
pub const MTBUF_GFX9: Layout = MTBUF.with(&[(Scc, bit(53)), (Acc, bit(55))]);
pub const MTBUF_GFX10: Layout = MTBUF.with(&[(Dlc, bit(15)), (Op, bits(18, 16).then(bit(53)))]);
pub const MTBUF_GFX11: Layout = buffer_gfx11(MTBUF);

pub const VBUFFER: Layout = Layout { filler: [0, 1 << 23, 0, 0, 0], ..vmem_gfx12(Format::Mubuf, 0b11_0001) }.with(&[
    (Soffset, bits(6, 0)),
    (Tfe, bit(22)),
    (Data0, vgpr(39, 32)),
    (Srsrc, bits(47, 41)),
    (Offen, bit(62)),
    (Idxen, bit(63)),
    (Offset, signed(95, 72)),
]);
pub const VBUFFER_TYPED: Layout =
    VBUFFER.named(Format::Mtbuf).fixed(21, 18, 0b1000).with(&[(Op, bits(17, 14)), (BufferFormat, bits(61, 55))]);
