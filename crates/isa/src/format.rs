//! The names of encoding formats and of their fields.

/// An encoding format, by its name in the manuals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Format {
    /// Scalar ALU, one source.
    Sop1,
    /// Scalar ALU, two sources.
    Sop2,
    /// Scalar ALU with a 16-bit immediate.
    Sopk,
    /// Scalar compare.
    Sopc,
    /// Program control.
    Sopp,
    /// Scalar memory.
    Smem,
    /// Vector ALU, one source.
    Vop1,
    /// Vector ALU, two sources.
    Vop2,
    /// Vector compare.
    Vopc,
    /// Vector ALU with modifiers, including the long forms of the three above.
    Vop3,
    /// Packed math and matrix instructions.
    Vop3p,
    /// Two vector operations issued together.
    Vopd,
    /// The 12-byte dual form of gfx1250.
    Vopd3,
    /// Parameter interpolation on gfx9 and gfx10.
    Vintrp,
    /// Parameter interpolation from gfx11.
    Vinterp,
    /// Parameter and direct loads from LDS (VDSDIR on gfx12).
    Ldsdir,
    /// LDS and GDS.
    Ds,
    /// Memory through a flat address.
    Flat,
    /// Global memory.
    Global,
    /// Private memory.
    Scratch,
    /// Untyped buffer memory (VBUFFER on gfx12).
    Mubuf,
    /// Typed buffer memory (VBUFFER on gfx12).
    Mtbuf,
    /// Image memory (VIMAGE on gfx12, which has gfx1250's tensor instructions too).
    Mimg,
    /// Sampled image memory on gfx12.
    Vsample,
    /// Exports.
    Exp,
}

/// Further words that change how a vector ALU instruction gets its sources.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Extension {
    /// The first source comes from another lane, by [`Field::DppCtrl`].
    Dpp16,
    /// The first source comes from another of eight lanes, by [`Field::Dpp8`].
    Dpp8,
    /// Sources and result are bytes or words of their registers.
    Sdwa,
    /// A prefix gives a matrix instruction its block scales.
    Scale,
}

/// A field of an encoding.
///
/// Those before `Op` hold operands, which [`Instruction::operand`](crate::Instruction::operand) interprets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Field {
    /// The vector destination; the scalar one of VOP3 compares and lane reads.
    Vdst,
    /// The scalar destination.
    Sdst,
    /// The first source.
    Src0,
    /// The second source.
    Src1,
    /// The third source.
    Src2,
    /// The fourth source of an export.
    Src3,
    /// The vector address.
    Vaddr,
    /// The second address of an image instruction.
    Vaddr1,
    /// The third address of an image instruction.
    Vaddr2,
    /// The fourth address of an image instruction.
    Vaddr3,
    /// The fifth address of an image instruction.
    Vaddr4,
    /// The scalar address.
    Saddr,
    /// The data to store; in buffer and image formats also where loads land.
    Data0,
    /// The second data of an LDS instruction.
    Data1,
    /// The data of a scalar memory instruction.
    Sdata,
    /// The base of a scalar memory instruction.
    Sbase,
    /// The scalar offset.
    Soffset,
    /// The resource descriptor.
    Srsrc,
    /// The sampler descriptor.
    Ssamp,
    /// The scales of matrix A.
    ScaleSrc0,
    /// The scales of matrix B.
    ScaleSrc1,
    /// The opcode.
    Op,
    /// The immediate of SOPK and SOPP, sign-extended.
    Simm16,
    /// The immediate byte offset, sign-extended where the hardware does so.
    Offset,
    /// The first offset of a two-address LDS instruction, in elements.
    Offset0,
    /// The second offset of a two-address LDS instruction, in elements.
    Offset1,
    /// Saturates the result.
    Clamp,
    /// Multiplies the result: 1 by 2, 2 by 4, 3 by 0.5.
    Omod,
    /// One bit a source. In VOP3P this is `neg_lo`.
    Neg,
    /// One bit a source: negates the high half.
    NegHi,
    /// One bit a source.
    Abs,
    /// One bit a source (SDWA).
    Sext,
    /// One bit a source, and bit 3 for the destination: takes the high half.
    OpSel,
    /// One bit a source: the high result takes the high half.
    OpSelHi,
    /// The DPP16 lane pattern.
    DppCtrl,
    /// The rows that DPP16 writes.
    RowMask,
    /// The banks that DPP16 writes.
    BankMask,
    /// A DPP16 source lane out of range reads zero.
    BoundCtrl,
    /// DPP reads inactive lanes too.
    Fi,
    /// Eight 3-bit lane selects, lane 0 lowest.
    Dpp8,
    /// SDWA: 0 to 3 a byte, 4 and 5 a word, 6 the dword.
    DstSel,
    /// SDWA: the other bits are 0 zeroed, 1 sign-extended, 2 preserved.
    DstUnused,
    /// SDWA: as `DstSel`.
    Src0Sel,
    /// SDWA: as `DstSel`.
    Src1Sel,
    /// SDWA: the first source is not a VGPR.
    Src0Scalar,
    /// SDWA: the second source is not a VGPR.
    Src1Scalar,
    /// SDWA: a compare writes `Sdst`, not VCC.
    SdstEnable,
    /// MFMA: the broadcast size, or the format of A.
    Cbsz,
    /// MFMA: the block of A to broadcast.
    Abid,
    /// MFMA: the lane pattern of B, the format of B, or the negations of an f64 instruction.
    Blgp,
    /// The data registers, or C and D of an MFMA, are AGPRs.
    Acc,
    /// MFMA: one bit each for A and B being in AGPRs.
    AccSrc,
    /// SWMMAC: the part of the index register to use.
    IndexKey,
    /// WMMA: 0 fp8, 1 bf8, 2 fp6, 3 bf6, 4 fp4.
    MatrixAFormat,
    /// WMMA: as `MatrixAFormat`.
    MatrixBFormat,
    /// WMMA: the lanes that hold A's scales.
    MatrixAScale,
    /// WMMA: the lanes that hold B's scales.
    MatrixBScale,
    /// WMMA: 0 e8, 1 e5m3, 2 e4m3.
    MatrixAScaleFormat,
    /// WMMA: as `MatrixAScaleFormat`.
    MatrixBScaleFormat,
    /// WMMA: the next instruction has the same A.
    MatrixAReuse,
    /// WMMA: the next instruction has the same B.
    MatrixBReuse,
    /// The byte that a conversion from 8 bits reads, from gfx12.
    ByteSel,
    /// The byte that a conversion to 8 bits writes, from gfx12.
    DstByteSel,
    /// The scale that a `v_cvt_scale_*` takes from its register.
    ScaleSel,
    /// The truth table of `v_bitop3_*` and `v_dual_bitop2_b32`.
    Bitop,
    /// Globally coherent; an atomic returns the old value. gfx942 calls it `sc0`.
    Glc,
    /// System-level coherent. gfx942 calls it `nt`.
    Slc,
    /// Device-level coherent.
    Dlc,
    /// gfx90a's system cache coherence. gfx942 calls it `sc1`.
    Scc,
    /// The temporal hint of gfx12; with bit 0 an atomic returns the old value.
    Th,
    /// The coherence scope of gfx12: 0 CU, 1 shader engine, 2 device, 3 system.
    Scope,
    /// Non-volatile.
    Nv,
    /// gfx1250: the offset register counts elements, not bytes.
    ScaleOffset,
    /// gfx9 SMEM: `Offset` is an immediate.
    Imm,
    /// gfx9 SMEM: `Soffset` is used.
    SoffsetEnable,
    /// A scratch access uses `Vaddr`.
    Sve,
    /// `Vaddr` holds a buffer offset.
    Offen,
    /// `Vaddr` holds a buffer index.
    Idxen,
    /// The load lands in LDS.
    Lds,
    /// The access goes to GDS.
    Gds,
    /// One more register receives the fault status.
    Tfe,
    /// LOD warning enable.
    Lwe,
    /// The data format of a typed buffer access.
    BufferFormat,
    /// The image channels.
    Dmask,
    /// The dimensions of an image.
    Dim,
    /// The image is an array.
    Da,
    /// Image coordinates are not normalised.
    Unorm,
    /// The image descriptor has 128 bits.
    R128,
    /// Image addresses have 16 bits.
    A16,
    /// Image data has 16 bits.
    D16,
    /// Further words hold addresses: their number on gfx10, else 1.
    Nsa,
    /// The attribute to interpolate.
    Attr,
    /// Its channel.
    AttrChan,
    /// Interpolates the high half of a 16-bit attribute.
    High,
    /// VINTERP: the export count to wait for.
    WaitExp,
    /// LDSDIR: the outstanding VALU writes to wait for.
    WaitVdst,
    /// LDSDIR: whether to skip waiting for vector memory to read its sources.
    WaitVsrc,
    /// Where an export goes.
    Target,
    /// The sources that an export sends.
    Enable,
    /// The export holds packed 16-bit data.
    Compr,
    /// The last export.
    Done,
    /// EXEC is the valid mask of the export.
    Vm,
    /// The export goes to the row in M0.
    RowEn,
}

impl Field {
    pub(crate) const COUNT: usize = Self::RowEn as usize + 1;
}
