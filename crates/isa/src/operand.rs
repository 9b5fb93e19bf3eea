//! Operands: what they are for, where they are, and how their bits are read.

/// What an operand is for.
///
/// Roles follow meaning, not the field that holds them: a scalar result is `Sdst` even in VOP3's `VDST` field, and the
/// register that `s_cmpk_*` or `s_setreg_b32` reads is `Src0`. An accumulator (`v_fmac_f32`) appears only as `Vdst`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Role {
    /// The vector result: of the ALU, of any load, and of an atomic that returns.
    Vdst,
    /// The scalar result, lane mask or carry out. It is absent where `v_cmpx_*` writes only EXEC.
    Sdst,
    /// The first source, in printed order.
    Src0,
    /// The second source.
    Src1,
    /// The third source, carry in or condition.
    Src2,
    /// The fourth source of an export.
    Src3,
    /// The vector address of any memory instruction, LDS included. Absent where it is `off`.
    Vaddr,
    /// The second address of an image or tensor instruction.
    Vaddr1,
    /// The third such address.
    Vaddr2,
    /// The fourth such address.
    Vaddr3,
    /// The fifth such address.
    Vaddr4,
    /// The scalar address of a global or scratch access. Absent where it is `off`.
    Saddr,
    /// The data of any vector store or atomic.
    Data0,
    /// The second data of an LDS instruction.
    Data1,
    /// What a scalar memory instruction loads or stores.
    Sdata,
    /// The address or descriptor of a scalar memory instruction.
    Sbase,
    /// The scalar offset of a scalar memory or buffer access.
    Soffset,
    /// The buffer or image descriptor.
    Srsrc,
    /// The sampler descriptor.
    Ssamp,
    /// The block scales of matrix A.
    ScaleSrc0,
    /// The block scales of matrix B.
    ScaleSrc1,
}

/// How an operand's bits are read, which decides what a constant stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum NumberType {
    /// 16 bits, untyped or unsigned.
    B16,
    /// A signed 16-bit integer.
    I16,
    /// A half-precision float.
    F16,
    /// A bfloat16.
    Bf16,
    /// 32 bits, untyped or unsigned; also any run of registers that has no other type.
    B32,
    /// A signed 32-bit integer.
    I32,
    /// A single-precision float.
    F32,
    /// 64 bits, untyped or unsigned.
    B64,
    /// A signed 64-bit integer.
    I64,
    /// A double-precision float.
    F64,
    /// Pairs of 16-bit integers.
    PackedB16,
    /// Pairs of half-precision floats.
    PackedF16,
    /// Pairs of bfloat16.
    PackedBf16,
    /// One bit a lane.
    LaneMask,
}

/// A scalar register or source with a name of its own. A 64-bit pair goes by its low half.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Special {
    /// The scratch base of gfx9.
    FlatScratchLo,
    /// Its high half.
    FlatScratchHi,
    /// The lanes to replay on gfx9.
    XnackMaskLo,
    /// Its high half.
    XnackMaskHi,
    /// The vector condition code.
    VccLo,
    /// Its high half.
    VccHi,
    /// The memory descriptor register.
    M0,
    /// Reads zero and discards writes.
    Null,
    /// The execute mask.
    ExecLo,
    /// Its high half.
    ExecHi,
    /// The scratch base of gfx1250.
    FlatScratchBaseLo,
    /// Its high half.
    FlatScratchBaseHi,
    /// The start of the LDS aperture.
    SharedBase,
    /// The end of the LDS aperture.
    SharedLimit,
    /// The start of the scratch aperture.
    PrivateBase,
    /// The end of the scratch aperture.
    PrivateLimit,
    /// For primitive-ordered pixel shading.
    PopsExitingWaveId,
    /// Whether VCC is zero.
    Vccz,
    /// Whether EXEC is zero.
    Execz,
    /// The scalar condition code.
    Scc,
    /// The LDS word that M0 addresses.
    LdsDirect,
}

/// Where an operand is: its first register, or a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value {
    /// A scalar register.
    Sgpr(u8),
    /// A trap temporary.
    Ttmp(u8),
    /// A named scalar register or source.
    Special(Special),
    /// A vector register.
    Vgpr(u16),
    /// An accumulation register.
    Agpr(u16),
    /// An inline integer, from -16 to 64.
    Integer(i8),
    /// An inline float.
    Float(InlineFloat),
    /// A literal word.
    Literal(u32),
    /// A 64-bit literal of gfx1250.
    Literal64(u64),
}

/// A float that an operand field can hold, in the order of its encodings 240 to 248.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum InlineFloat {
    /// 0.5
    Half,
    /// -0.5
    MinusHalf,
    /// 1.0
    One,
    /// -1.0
    MinusOne,
    /// 2.0
    Two,
    /// -2.0
    MinusTwo,
    /// 4.0
    Four,
    /// -4.0
    MinusFour,
    /// 1 / 2π
    InverseTwoPi,
}

/// One half of a VGPR.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Half {
    /// Bits 0 to 15: `v0.l`.
    Low,
    /// Bits 16 to 31: `v0.h`.
    High,
}

/// An operand of a decoded instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Operand {
    /// Its first register, or its constant.
    pub value: Value,
    /// The hardware's number for `value` as a source: below 128 a scalar register, from 256 a vector register.
    pub number: u16,
    /// How many registers it spans. Nothing keeps a run of vector registers within what the kernel has, or below 256.
    pub dwords: u8,
    /// How its bits are read.
    pub number_type: NumberType,
    /// Negate it, after `abs`. VOP3P sets this only for `v_fma_mix*`; see [`Field::Neg`](crate::Field::Neg).
    pub neg: bool,
    /// Take its absolute value.
    pub abs: bool,
    /// Sign-extend the part that SDWA selects.
    pub sext: bool,
    /// The half that a 16-bit VGPR operand names, from gfx11. Otherwise see [`Field::OpSel`](crate::Field::OpSel).
    pub half: Option<Half>,
    /// An inline float fills both halves, as it does for `v_pk_fmac_f16` from gfx11.
    pub(crate) fills_halves: bool,
}

impl Operand {
    /// The bits that the hardware reads for a constant, before modifiers; `None` for a register.
    ///
    /// A type of up to 32 bits gives a whole dword, of which a 16-bit operation takes one half.
    pub fn constant(&self) -> Option<u64> {
        use NumberType::{F64, I64};
        let wide = self.is_64_bit();
        Some(match self.value {
            Value::Integer(value) if wide => i64::from(value) as u64,
            Value::Integer(value) => u64::from(i32::from(value) as u32),
            Value::Float(value) if wide => value.bits(F64),
            Value::Float(value) if self.fills_halves => value.bits(self.number_type) * 0x1_0001,
            Value::Float(value) => value.bits(self.number_type),
            Value::Literal(word) if self.number_type == F64 => u64::from(word) << 32,
            Value::Literal(word) if self.number_type == I64 => i64::from(word as i32) as u64,
            Value::Literal(word) => u64::from(word),
            Value::Literal64(bits) => bits,
            _ => return None,
        })
    }

    /// The inline constant that has these bits in an operand of this type, by LLVM's rules.
    pub(crate) fn inline_equal(&self, bits: u64) -> Option<Value> {
        let (integer, bits) = match self.number_type {
            _ if self.is_64_bit() => (bits as i64, bits),
            NumberType::F16 | NumberType::Bf16 => (i64::from(bits as i16), bits & 0xffff),
            _ => (i64::from(bits as i32), bits & 0xffff_ffff),
        };
        let float = || {
            InlineFloat::ALL
                .map(Value::Float)
                .into_iter()
                .find(|&value| Operand { value, ..*self }.constant() == Some(bits))
        };
        if (-16..=64).contains(&integer) { Some(Value::Integer(integer as i8)) } else { float() }
    }

    pub(crate) fn is_64_bit(&self) -> bool {
        use NumberType::{B64, F64, I64, LaneMask};
        matches!((self.number_type, self.dwords), (B64 | I64 | F64, _) | (LaneMask, 2))
    }
}

impl InlineFloat {
    /// All nine, in the order of their encodings.
    pub const ALL: [Self; 9] = [
        Self::Half,
        Self::MinusHalf,
        Self::One,
        Self::MinusOne,
        Self::Two,
        Self::MinusTwo,
        Self::Four,
        Self::MinusFour,
        Self::InverseTwoPi,
    ];

    /// Its bits in an operand of this type. Integer operands of up to 32 bits get the single-precision pattern.
    pub fn bits(self, number_type: NumberType) -> u64 {
        const HALF: [u16; 9] = [0x3800, 0xb800, 0x3c00, 0xbc00, 0x4000, 0xc000, 0x4400, 0xc400, 0x3118];
        const DOUBLE: [f64; 9] = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, f64::from_bits(0x3fc4_5f30_6dc9_c882)];
        let double = DOUBLE[self as usize];
        let single = u64::from((double as f32).to_bits());
        match number_type {
            NumberType::F16 | NumberType::PackedF16 => u64::from(HALF[self as usize]),
            NumberType::Bf16 | NumberType::PackedBf16 => single >> 16,
            NumberType::B64 | NumberType::I64 | NumberType::F64 => double.to_bits(),
            _ => single,
        }
    }
}
