//! How many waves were resident, how many could be, and what it would take to fit more.

use wavetank_isa::Processor;
use wavetank_object::{Kernel, Limit as Resource};
use wavetank_trace::capture::Code;
use wavetank_trace::wave::Pc;

use crate::measure::Presence;
use crate::model::{Limit, Occupancy, Step};

/// The field of `COMPUTE_PGM_RSRC1` that counts blocks of VGPRs, less one.
const VGPR_BLOCKS: u32 = 0x3f;

pub(super) fn of(code: &Code, start: Pc, presences: &[&Presence]) -> Occupancy {
    let sum = |figure: fn(&Presence) -> i64| presences.iter().map(|presence| figure(presence) as f64).sum::<f64>();
    Occupancy {
        mean: sum(|presence| presence.cycles) / sum(|presence| presence.simd_cycles).max(1.0),
        peak: presences.iter().map(|presence| presence.peak).max().unwrap_or(0),
        limit: limit(code, start, presences),
    }
}

fn limit(code: &Code, start: Pc, presences: &[&Presence]) -> Option<Limit> {
    let object = code.object(start.code_object).ok()?;
    let processor = object.target().processor;
    let mut kernel = object.kernels().ok()?.iter().find(|kernel| kernel.entry == start.address)?.clone();
    // That of the dispatch that took longest.
    let launch = presences.iter().filter_map(|presence| Some((presence.launch?, presence.engine_cycles)));
    let launch = launch.max_by_key(|&(_, cycles)| cycles).map(|(launch, _)| launch);
    let items = |size: [u32; 3]| size.into_iter().fold(1, u32::saturating_mul);
    let workgroup_size = (launch.map(|launch| items(launch.workgroup_size)).filter(|size| (1..=1024).contains(size)))
        .or(kernel.metadata.reqd_workgroup_size.map(items))
        .or(kernel.metadata.max_flat_workgroup_size)
        .unwrap_or(kernel.descriptor.wave_size().lanes());
    let lds_bytes = launch.map_or(0, |launch| launch.lds_bytes).max(kernel.descriptor.group_segment_fixed_size);
    kernel.descriptor.group_segment_fixed_size = 0;

    let occupancy = kernel.occupancy(processor, workgroup_size, lds_bytes);
    Some(Limit {
        waves_per_simd: occupancy.waves_per_simd,
        max_waves_per_simd: processor.capabilities().max_waves_per_simd,
        limited_by: match occupancy.limit {
            Resource::WaveSlots => "wave slots",
            Resource::Vgprs => "VGPRs",
            Resource::Sgprs => "SGPRs",
            Resource::Lds => "LDS",
        },
        vgprs: kernel.allocated_vgprs(processor),
        lds_bytes,
        workgroup_size,
        next: next_step(kernel, processor, workgroup_size, lds_bytes),
    })
}

/// The least that a kernel must give up for more waves to fit.
fn next_step(mut kernel: Kernel, processor: Processor, workgroup_size: u32, lds_bytes: u32) -> Option<Step> {
    let waves = |kernel: &Kernel, lds_bytes| kernel.occupancy(processor, workgroup_size, lds_bytes).waves_per_simd;
    let (now, vgprs) = (waves(&kernel, lds_bytes), kernel.allocated_vgprs(processor));
    while waves(&kernel, 0) <= now {
        if kernel.descriptor.rsrc1 & VGPR_BLOCKS == 0 {
            return None;
        }
        kernel.descriptor.rsrc1 -= 1;
    }
    let block = processor.lds_block_bytes();
    let fewer =
        (0..=lds_bytes.min(processor.capabilities().lds_bytes_per_unit) / block).rev().map(|blocks| block * blocks);
    let lds = std::iter::once(lds_bytes).chain(fewer).find(|&bytes| waves(&kernel, bytes) > now)?;
    Some(Step {
        waves_per_simd: waves(&kernel, lds),
        vgprs: Some(kernel.allocated_vgprs(processor)).filter(|&fewer| fewer < vgprs),
        lds_bytes: Some(lds).filter(|&less| less < lds_bytes),
    })
}
