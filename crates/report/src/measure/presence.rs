//! How many waves of each kernel were resident during one trace.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use wavetank_trace::Cycle;
use wavetank_trace::wave::{Dispatch, Pc};

use crate::record::Recording;

/// One kernel in one trace.
#[derive(Clone, Debug, Default)]
pub(crate) struct Presence {
    /// Its first launch.
    pub launch: Option<Dispatch>,
    /// Its waves that have instructions.
    pub traced_waves: u64,
    /// Their lengths.
    pub traced_cycles: Cycle,
    /// The cycles in which a traced SIMD held any of those, summed over the SIMDs.
    pub traced_simd_cycles: Cycle,
    /// Its waves on every CU.
    pub waves: u64,
    /// Their lengths.
    pub cycles: Cycle,
    /// The cycles in which a SIMD held any of those, summed over the SIMDs.
    pub simd_cycles: Cycle,
    /// The cycles in which the shader engine held any.
    pub engine_cycles: Cycle,
    /// The most that one SIMD held at once.
    pub peak: u32,
}

/// Follows spans that come in order of beginning.
#[derive(Default)]
struct Cover {
    until: Cycle,
}

impl Cover {
    /// The cycles of a span that none before it covers.
    fn add(&mut self, begin: Cycle, end: Cycle) -> Cycle {
        let fresh = (end - begin.max(self.until)).max(0);
        self.until = self.until.max(end);
        fresh
    }
}

/// By the start of each kernel.
pub(crate) fn presence(recording: &Recording) -> BTreeMap<Pc, Presence> {
    let mut kernels = BTreeMap::<Pc, (Presence, Cover)>::new();
    let mut simds = FxHashMap::<_, (Cover, Vec<Cycle>)>::default();
    for stay in &recording.stays {
        let (kernel, engine) = kernels.entry(stay.kernel).or_default();
        let (simd, ends) = simds.entry((stay.kernel, stay.location.cu, stay.location.simd)).or_default();
        ends.retain(|&end| end > stay.begin);
        ends.push(stay.end);
        kernel.peak = kernel.peak.max(ends.len() as u32);
        kernel.waves += 1;
        kernel.cycles += stay.end - stay.begin;
        kernel.simd_cycles += simd.add(stay.begin, stay.end);
        kernel.engine_cycles += engine.add(stay.begin, stay.end);
    }
    let mut traced_simds = FxHashMap::<_, Cover>::default();
    for wave in &recording.waves {
        let (kernel, _) = kernels.entry(wave.kernel).or_default();
        kernel.traced_waves += 1;
        kernel.traced_cycles += wave.end - wave.begin;
        let simd = traced_simds.entry((wave.kernel, wave.location.simd)).or_default();
        kernel.traced_simd_cycles += simd.add(wave.begin, wave.end);
    }
    for dispatch in &recording.dispatches {
        if let Some((kernel, _)) = kernels.get_mut(&dispatch.entry_point) {
            kernel.launch.get_or_insert(*dispatch);
        }
    }
    // Waves that began before the trace belong to no kernel that it shows.
    kernels.retain(|pc, (kernel, _)| pc.is_known() || kernel.traced_waves > 0);
    kernels.into_iter().map(|(pc, (kernel, _))| (pc, kernel)).collect()
}
