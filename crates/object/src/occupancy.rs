//! How many of a kernel's waves a GPU keeps resident, and what stops it from keeping more.

use wavetank_isa::{Generation, Processor};

use crate::Kernel;

/// The resource that a kernel runs out of first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// The wave slots of the SIMDs, filled with whole workgroups.
    WaveSlots,
    /// Vector registers.
    Vgprs,
    /// Scalar registers.
    Sgprs,
    /// LDS.
    Lds,
}

/// A kernel's occupancy at one workgroup size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occupancy {
    /// Resident waves on the fullest SIMD, as compilers report it.
    pub waves_per_simd: u32,
    /// Why there are no more.
    pub limit: Limit,
}

impl Kernel {
    /// The vector registers that each wave is given, AccVGPRs included where they share the file.
    pub fn allocated_vgprs(&self, processor: Processor) -> u32 {
        let granule = processor.vgpr_encoding_granule(self.descriptor.wave_size());
        (self.descriptor.granulated_workitem_vgpr_count() + 1) * granule
    }

    /// The occupancy on `processor` with workgroups of `workgroup_size` work-items and `dynamic_lds` more bytes of LDS.
    pub fn occupancy(&self, processor: Processor, workgroup_size: u32, dynamic_lds: u32) -> Occupancy {
        let (capabilities, wave_size) = (processor.capabilities(), self.descriptor.wave_size());
        let slots = capabilities.max_waves_per_simd;
        // In CU mode a workgroup stays in one half of a workgroup processor.
        let has_halves = processor.generation() >= Generation::Gfx10
            && capabilities.lds_bytes_per_unit > capabilities.lds_bytes_per_workgroup;
        let halves = if has_halves && !self.descriptor.wgp_mode() { 2 } else { 1 };
        let (simds, lds) = (4 / halves, capabilities.lds_bytes_per_unit / halves);

        let waves = workgroup_size.div_ceil(wave_size.lanes()).max(1);
        let waves_of = |workgroups: u32| workgroups.saturating_mul(waves).div_ceil(simds);
        let lds_used = self.descriptor.group_segment_fixed_size.saturating_add(dynamic_lds);
        let lds_used = lds_used.checked_next_multiple_of(processor.lds_block_bytes()).unwrap_or(lds_used);
        // Of equal limits the first is named: compilers pad the register counts up to what the LDS allows anyway.
        let limits = [
            (waves_of(slots * simds / waves), Limit::WaveSlots),
            (lds.checked_div(lds_used).map_or(slots, waves_of), Limit::Lds),
            (processor.waves_per_simd(wave_size, self.allocated_vgprs(processor), 0), Limit::Vgprs),
            (processor.waves_per_simd(wave_size, 0, self.metadata.sgpr_count), Limit::Sgprs),
        ];
        let (waves_per_simd, limit) = limits.into_iter().min_by_key(|&(waves, _)| waves).unwrap_or(limits[0]);
        Occupancy { waves_per_simd, limit }
    }
}
