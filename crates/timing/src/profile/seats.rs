//! Where the workgroups that a unit holds at once have their waves.

use wavetank_isa::Generation;

use super::Dispatch;
use crate::unit::{Place, SIMDS};

/// A trace has tokens for no more slots of a SIMD.
const MOST_SLOTS: u32 = 16;

/// The places of each resident workgroup's waves. There is at least one seat, and it starts on the first SIMD.
pub fn seats(dispatch: &Dispatch<'_>) -> Vec<Vec<Place>> {
    let (processor, kernel) = (dispatch.machine.processor, dispatch.kernel);
    let capabilities = processor.capabilities();
    let (vgprs, sgprs) = (kernel.allocated_vgprs(processor), kernel.metadata.sgpr_count);
    let slots = processor.waves_per_simd(kernel.descriptor.wave_size(), vgprs, sgprs).min(MOST_SLOTS);
    // In CU mode a workgroup stays in one half of a workgroup processor.
    let has_halves = processor.generation() >= Generation::Gfx10
        && capabilities.lds_bytes_per_unit > capabilities.lds_bytes_per_workgroup;
    let parts = if has_halves && !kernel.descriptor.wgp_mode() { 2 } else { 1 };
    let allocated = dispatch.lds_bytes.next_multiple_of(processor.lds_block_bytes());
    let by_lds = (capabilities.lds_bytes_per_unit / parts as u32).checked_div(allocated).unwrap_or(u32::MAX);

    let (mut seats, mut taken) = (Vec::new(), [0; SIMDS]);
    loop {
        let first = seats.len() % parts * (SIMDS / parts);
        let mut place = |_| {
            let simd = (first..first + SIMDS / parts).min_by_key(|&simd| taken[simd]).unwrap_or(first);
            taken[simd] += 1;
            Place { simd: simd as u8, slot: taken[simd] - 1 }
        };
        let seat: Vec<Place> = (0..dispatch.waves_per_group()).map(&mut place).collect();
        let fits = seats.len() / parts < by_lds as usize && seat.iter().all(|place| u32::from(place.slot) < slots);
        if !fits && !seats.is_empty() {
            return seats;
        }
        seats.push(seat);
    }
}
