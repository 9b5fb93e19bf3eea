//! What the generator asks of a target.

use rustc_hash::FxHashSet;
use wavetank_isa::table::Opcode;
use wavetank_isa::{Family, Generation, Processor, Target, WaveSize};

use crate::error::{Result, require};
use crate::names::named;
use crate::{DataType, Error};

named! {
    /// The processors that rocRoller names. The generator also takes any other [`Target`] from gfx908 on.
    GPUArchitectureGFX {
        /// None is chosen.
        UNKNOWN = "gfxunknown",
        /// MI100.
        GFX908 = "gfx908",
        /// MI200.
        GFX90A = "gfx90a",
        /// MI300.
        GFX942 = "gfx942",
        /// MI350.
        GFX950 = "gfx950",
        /// RDNA 1.
        GFX1012 = "gfx1012",
        /// RDNA 2.
        GFX1030 = "gfx1030",
        /// RDNA 3.
        GFX1100 = "gfx1100",
        /// RDNA 4.
        GFX1200 = "gfx1200",
        /// RDNA 4.
        GFX1201 = "gfx1201",
        /// MI400.
        GFX1250 = "gfx1250",
    }
}

impl GPUArchitectureGFX {
    /// Its target, if one is chosen.
    pub fn target(self) -> Option<Target> {
        self.name().parse().ok()
    }
}

/// A target, with its instructions.
pub struct Gpu {
    pub target: Target,
    pub processor: Processor,
    pub wave_size: WaveSize,
    pub lanes: u32,
    mnemonics: FxHashSet<&'static str>,
}

impl Gpu {
    /// The most that an operand can name without gfx1250's `s_set_vgpr_msb`.
    const NAMED_VGPRS: u32 = 256;

    pub fn new(target: Target) -> Result<Self> {
        let processor = target.processor;
        require!(
            !processor.is_generic() && (processor.capabilities().agprs || processor.generation() > Generation::Gfx9),
            Unsupported,
            "kernels are generated for gfx908 and later processors, not for {processor}"
        );
        let wave_size = processor.default_wave_size();
        let mnemonics = Opcode::all(processor.family()).map(|opcode| opcode.mnemonic).collect();
        Ok(Self { target, processor, wave_size, lanes: wave_size.lanes(), mnemonics })
    }

    pub fn generation(&self) -> Generation {
        self.processor.generation()
    }

    pub fn is(&self, family: Family) -> bool {
        self.processor.family() == family
    }

    pub fn mnemonic(&self, name: &str) -> Option<&'static str> {
        self.mnemonics.get(name).copied()
    }

    pub fn has(&self, name: &str) -> bool {
        self.mnemonics.contains(name)
    }

    /// The first that it has of an instruction's spellings, which are separated by `|`.
    pub fn spell(&self, spellings: &str) -> Result<&'static str> {
        spellings.split('|').find_map(|name| self.mnemonic(name)).ok_or_else(|| {
            Error::Unsupported(format!("{} lacks {}", self.processor, spellings.split('|').next().unwrap_or_default()))
        })
    }

    pub fn lane_mask(&self) -> DataType {
        DataType::lane_mask(self.wave_size)
    }

    /// The most bytes that a lane can load straight into LDS, if any.
    pub fn transfer_bytes(&self) -> Option<u32> {
        match self.processor.family() {
            Family::Gfx950 | Family::Gfx1250 => Some(16),
            _ => (self.generation() <= Generation::Gfx10).then_some(4),
        }
    }

    /// The vector registers that each of `waves` waves on one SIMD can have. AGPRs count where the file is unified.
    pub fn vector_registers(&self, waves: u32) -> u32 {
        let granule = self.processor.vgpr_allocation_granule(self.wave_size);
        let share = self.processor.vgprs_per_simd(self.wave_size) / waves.max(1) / granule * granule;
        share.min(Self::NAMED_VGPRS * if self.processor.capabilities().unified_register_file { 2 } else { 1 })
    }

    /// The VGPRs and the AGPRs that a wave can have in a workgroup of `threads`, if it takes `agprs` AGPRs.
    pub fn register_limits(&self, threads: u32, agprs: u32) -> (u32, u32) {
        let share = self.vector_registers((threads / self.lanes).div_ceil(4));
        let shared = if self.processor.capabilities().unified_register_file { agprs.next_multiple_of(4) } else { 0 };
        (share.saturating_sub(shared).min(Self::NAMED_VGPRS), share.min(Self::NAMED_VGPRS))
    }
}
