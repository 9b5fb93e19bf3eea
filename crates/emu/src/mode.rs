//! The MODE register. Code is translated for a known value of it, so no step looks at it while running.

use wavetank_isa::{Family, Generation};
use wavetank_object::KernelDescriptor;

use crate::wave::{Sreg, Wave};

/// The bits of MODE that change what instructions do, with the operands that M0 says to index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Mode(u32);

/// Which pair of rounding and denormal fields applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Single = 0,
    HalfAndDouble = 2,
}

impl Mode {
    pub const ROUND_FIELD: u32 = 0;
    pub const TO_NEAREST: u32 = 0;
    pub const TO_ZERO: u32 = 3;
    pub const DENORM_FIELD: u32 = 4;
    /// gfx9 only.
    pub const GPR_IDX_EN: u32 = 1 << 27;
    const DX10_CLAMP: u32 = 1 << 8;
    const IEEE: u32 = 1 << 9;
    const FP16_OVFL: u32 = 1 << 23;
    /// Where M0 holds one bit each for the three sources and the destination.
    pub const INDEXED_FIELD: u32 = 12;
    /// Where this type keeps those bits.
    const INDEXED: u32 = 24;
    /// gfx1250 only: the two high bits of the VGPR numbers of the destination and the three sources.
    pub const VGPR_MSB_FIELD: u32 = 12;
    const VGPR_MSB: u32 = 0xff << Self::VGPR_MSB_FIELD;
    /// gfx9 only: vector instructions are skipped.
    pub const VSKIP_FIELD: u32 = 28;

    /// The register's value when a kernel starts.
    pub fn initial(descriptor: &KernelDescriptor, generation: Generation) -> u32 {
        let has_ieee_mode = generation < Generation::Gfx12;
        let bit = |set: bool, bit: u32| if set { bit } else { 0 };
        descriptor.float_mode()
            | bit(has_ieee_mode && descriptor.enable_dx10_clamp(), Self::DX10_CLAMP)
            | bit(has_ieee_mode && descriptor.enable_ieee_mode(), Self::IEEE)
            | bit(descriptor.fp16_ovfl(), Self::FP16_OVFL)
    }

    pub fn new(register: u32, m0: u32) -> Self {
        let indexed = if register & Self::GPR_IDX_EN == 0 { 0 } else { m0 >> Self::INDEXED_FIELD & 0xf };
        let kept = 0xff | Self::DX10_CLAMP | Self::IEEE | Self::FP16_OVFL | Self::VGPR_MSB | 1 << Self::VSKIP_FIELD;
        Self(register & kept | indexed << Self::INDEXED)
    }

    pub fn of(wave: &Wave) -> Self {
        Self::new(wave.scalar(Sreg::MODE), wave.scalar(Sreg::M0))
    }

    /// The register's bits that count, unless M0 has a part in them.
    pub fn register(self) -> Option<u32> {
        (0..4).all(|operand| !self.indexes(operand)).then_some(self.0)
    }

    pub fn bits(self) -> u32 {
        self.0
    }

    /// 0 is to nearest even, 1 up, 2 down and 3 towards zero.
    pub fn rounding(self, precision: Precision) -> u32 {
        self.0 >> (Self::ROUND_FIELD + precision as u32) & 3
    }

    pub fn flushes_inputs(self, precision: Precision) -> bool {
        self.0 >> (Self::DENORM_FIELD + precision as u32) & 1 == 0
    }

    pub fn flushes_outputs(self, precision: Precision) -> bool {
        self.0 >> (Self::DENORM_FIELD + precision as u32) & 2 == 0
    }

    pub fn dx10_clamp(self) -> bool {
        self.0 & Self::DX10_CLAMP != 0
    }

    pub fn ieee(self) -> bool {
        self.0 & Self::IEEE != 0
    }

    pub fn fp16_overflow_clamps(self) -> bool {
        self.0 & Self::FP16_OVFL != 0
    }

    /// Whether M0 is added to a VGPR's number: operands 0 to 2 are the sources, and 3 is the destination.
    pub fn indexes(self, operand: usize) -> bool {
        self.0 >> Self::INDEXED >> operand & 1 != 0
    }

    pub fn skips_vector_instructions(self) -> bool {
        self.0 >> Self::VSKIP_FIELD & 1 != 0
    }

    /// In the order of `s_set_vgpr_msb`, which has the destination's bits last.
    pub fn vgpr_msb(self, family: Family) -> u8 {
        if family == Family::Gfx1250 { ((self.0 >> Self::VGPR_MSB_FIELD) as u8).rotate_right(2) } else { 0 }
    }

    pub fn with_vgpr_msb(self, msb: u8) -> Self {
        Self(self.0 & !Self::VGPR_MSB | u32::from(msb.rotate_left(2)) << Self::VGPR_MSB_FIELD)
    }

    /// For instructions that have a rounding mode of their own.
    pub fn with_rounding(self, rounding: u32) -> Self {
        Self(self.0 & !0xf | rounding << 2 | rounding)
    }
}
