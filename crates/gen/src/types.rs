//! The types of values.

use wavetank_isa::WaveSize;

use crate::names::named;

named! {
    /// The type of a value, which sets its width and the opcodes that work on it.
    DataType {
        /// A 32-bit float.
        Float,
        /// A 64-bit float.
        Double,
        /// Two `Float`s, the real part first.
        ComplexFloat,
        /// Two `Double`s, the real part first.
        ComplexDouble,
        /// A 16-bit float.
        Half,
        /// Two `Half`s.
        Halfx2,
        /// The high half of a `Float`.
        BFloat16,
        /// Two `BFloat16`s.
        BFloat16x2,
        /// E4M3: the FNUZ form on gfx942, and OCP's elsewhere.
        FP8,
        /// Four `FP8`s.
        FP8x4,
        /// E5M2: the FNUZ form on gfx942, and OCP's elsewhere.
        BF8,
        /// Four `BF8`s.
        BF8x4,
        /// E2M3, densely packed. Only contractions read it.
        FP6,
        /// E3M2, likewise.
        BF6,
        /// E2M1, likewise.
        FP4,
        /// Four `Int8`s.
        Int8x4,
        /// A signed 8-bit integer.
        Int8,
        /// A signed 16-bit integer.
        Int16,
        /// A signed 32-bit integer.
        Int32,
        /// A signed 64-bit integer.
        Int64,
        /// 32 bits, with only the bitwise operations.
        Raw32,
        /// Four `UInt8`s.
        UInt8x4,
        /// An unsigned 8-bit integer.
        UInt8,
        /// An unsigned 16-bit integer.
        UInt16,
        /// An unsigned 32-bit integer.
        UInt32,
        /// An unsigned 64-bit integer.
        UInt64,
        /// A condition. In memory it is a byte.
        Bool,
        /// A condition that differs among the lanes of a wave of 32: a lane mask.
        Bool32,
        /// The same in a wave of 64.
        Bool64,
        /// A scale that is a power of two.
        E8M0,
        /// Four `E8M0`s.
        E8M0x4,
        /// An unsigned scale with three bits of fraction.
        E5M3,
        /// Four `E5M3`s.
        E5M3x4,
        /// A scale in OCP's FP8 format.
        E4M3,
        /// Four `E4M3`s.
        E4M3x4,
        /// No type: what an ill-typed expression has.
        None,
    }

    /// How an address is held.
    PointerType {
        /// It is no address.
        Value,
        /// A 32-bit offset into LDS.
        PointerLocal,
        /// A 64-bit address.
        PointerGlobal,
        /// A buffer descriptor, in four SGPRs.
        Buffer,
        /// A descriptor for gfx1250's tensor data mover.
        TDM,
    }

    /// What a kernel does with the memory behind an argument.
    DataDirection {
        /// It loads.
        ReadOnly = "read_only",
        /// It stores.
        WriteOnly = "write_only",
        /// It does both.
        ReadWrite = "read_write",
    }
}

use DataType::*;

impl DataType {
    /// The type and the number of its parts, which for a plain type is itself and 1.
    pub const fn components(self) -> (Self, u32) {
        match self {
            ComplexFloat => (Float, 2),
            ComplexDouble => (Double, 2),
            Halfx2 => (Half, 2),
            BFloat16x2 => (BFloat16, 2),
            FP8x4 => (FP8, 4),
            BF8x4 => (BF8, 4),
            Int8x4 => (Int8, 4),
            UInt8x4 => (UInt8, 4),
            E8M0x4 => (E8M0, 4),
            E5M3x4 => (E5M3, 4),
            E4M3x4 => (E4M3, 4),
            plain => (plain, 1),
        }
    }

    /// Its width in memory.
    pub const fn bits(self) -> u32 {
        let (component, count) = self.components();
        count
            * match component {
                None => 0,
                FP4 => 4,
                FP6 | BF6 => 6,
                FP8 | BF8 | Int8 | UInt8 | Bool | E8M0 | E5M3 | E4M3 => 8,
                Half | BFloat16 | Int16 | UInt16 => 16,
                Double | Int64 | UInt64 | Bool64 => 64,
                _ => 32,
            }
    }

    /// Whether it is one floating-point number.
    pub const fn is_float(self) -> bool {
        matches!(self, Float | Double | Half | BFloat16 | FP8 | BF8 | FP6 | BF6 | FP4 | E8M0 | E5M3 | E4M3)
    }

    /// Whether it is one integer.
    pub const fn is_integer(self) -> bool {
        self.is_signed_integer() || matches!(self, UInt8 | UInt16 | UInt32 | UInt64)
    }

    pub(crate) const fn is_signed_integer(self) -> bool {
        matches!(self, Int8 | Int16 | Int32 | Int64)
    }

    pub(crate) const fn is_complex(self) -> bool {
        matches!(self, ComplexFloat | ComplexDouble)
    }

    pub(crate) const fn lane_mask(wave_size: WaveSize) -> Self {
        match wave_size {
            WaveSize::Wave32 => Bool32,
            WaveSize::Wave64 => Bool64,
        }
    }

    /// The type in which two operands meet: the wider, with complex over real and real over integer.
    pub(crate) fn promoted(self, other: Self) -> Self {
        let plain = |side: Self| side.is_float() || side.is_integer() || side.is_complex();
        let rank = |side: Self| (side.is_complex(), side.is_float(), side.bits(), !side.is_signed_integer());
        match (self, other) {
            _ if self == other => self,
            _ if !plain(self) || !plain(other) => None,
            (ComplexFloat, Double) | (Double, ComplexFloat) => ComplexDouble,
            _ if rank(self) == rank(other) => Float,
            _ if rank(self) > rank(other) => self,
            _ => other,
        }
    }
}

impl PointerType {
    /// The registers that hold one.
    pub const fn dwords(self) -> u32 {
        match self {
            Self::Value | Self::PointerLocal => 1,
            Self::PointerGlobal => 2,
            Self::Buffer => 4,
            Self::TDM => 12,
        }
    }
}
