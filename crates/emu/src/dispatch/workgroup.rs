//! A resident workgroup.

use super::kernel::Kernel;
use crate::exec::{Barrier, Span};
use crate::wave::{OwnedWave, Row, Sreg, Wave, lanes_of};
use crate::{Activity, Place};

#[derive(Default)]
pub struct Workgroup {
    pub id: [u32; 3],
    /// Smaller than the packet's at the edge of the grid.
    pub size: [u32; 3],
    pub items: u32,
    /// The compute unit that it is said to run on.
    pub unit: u32,
    pub wave_count: u32,
    /// How many of its waves have begun. One that ends before the next begins hands on its registers, still in cache.
    pub started: u32,
    /// The first `live` have begun and not ended, and say why they last stopped. The rest are spare.
    pub waves: Vec<(OwnedWave, Activity)>,
    pub live: usize,
    pub barrier: Barrier,
    /// Its flat index, if an observer watches it.
    pub observed: Option<u64>,
    lds: Vec<Row>,
}

/// What a wave knows of its place in the grid.
#[derive(Clone, Copy)]
pub struct Seat {
    pub workgroup: [u32; 3],
    pub unit: u32,
    /// Its index among the workgroup's `wave_count`.
    pub index: u32,
    pub wave_count: u32,
    pub items: u32,
}

/// Moves the first of some live things to the end, where the spare ones begin.
#[inline(always)]
pub fn retire<T>(live: &mut [T]) {
    if live.len() > 1 {
        live.rotate_left(1);
    }
}

impl Workgroup {
    /// Becomes the workgroup `id`. Its LDS keeps what the last one left, as it does on a card.
    #[inline(always)]
    pub fn become_next(&mut self, kernel: &Kernel, id: [u32; 3], unit: u32) {
        self.size = std::array::from_fn(|axis| {
            let full = u32::from(kernel.packet.workgroup_size[axis]);
            full.min(kernel.packet.grid_size[axis] - id[axis] * full)
        });
        (self.id, self.unit, self.started, self.live, self.items) = (id, unit, 0, 0, self.size.iter().product());
        self.wave_count = self.items.div_ceil(kernel.entry.wave_size.lanes());
        self.barrier = Barrier { members: self.wave_count, ..Barrier::default() };
        let rows = kernel.lds_bytes as usize / size_of::<Row>();
        if self.lds.len() != rows {
            self.lds.resize(rows, Row([0; _]));
        }
    }

    #[inline(always)]
    pub fn has_ended(&self) -> bool {
        self.barrier.members == 0
    }

    /// That of the next wave to begin.
    #[inline(always)]
    pub fn seat(&self) -> Seat {
        Seat {
            workgroup: self.id,
            unit: self.unit,
            index: self.started,
            wave_count: self.wave_count,
            items: self.items,
        }
    }

    /// Counts one more wave as begun, and gives it registers and scratch.
    #[inline(always)]
    pub fn add_wave(&mut self, scratch_bytes: usize) -> std::io::Result<&mut Wave> {
        if self.live == self.waves.len() {
            self.waves.push((OwnedWave::new()?, Activity::Running));
        }
        let (wave, activity) = &mut self.waves[self.live];
        wave.reserve_scratch(scratch_bytes)?;
        (*activity, self.live, self.started) = (Activity::Running, self.live + 1, self.started + 1);
        Ok(wave)
    }

    /// Where the live waves are.
    pub fn places(&self) -> impl Iterator<Item = (Place, Activity)> {
        self.waves[..self.live].iter().map(|(wave, activity)| (self.place(wave, None), *activity))
    }

    pub fn lds(&mut self) -> Span {
        Span { start: self.lds.as_mut_ptr().expose_provenance() as u64, length: size_of_val(&self.lds[..]) as u64 }
    }

    /// The ids of the work-item with this flat index.
    pub fn work_item(&self, index: u32) -> [u32; 3] {
        let [x, y, _] = self.size;
        [index % x, index / x % y, index / x / y]
    }

    /// Where a wave is, and which work-item `lane` or else its first active lane is.
    pub fn place(&self, wave: &Wave, lane: Option<usize>) -> Place {
        let lane = lane.or_else(|| lanes_of(wave.mask(Sreg::EXEC)).next()).unwrap_or(0);
        let work_item = self.work_item(wave.index * wave.size().lanes() + lane as u32);
        Place { pc: wave.pc, workgroup: self.id, wave: wave.index, work_item }
    }
}
