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
    /// Those that have begun and not ended, with why each last stopped.
    pub waves: Vec<(OwnedWave, Activity)>,
    pub barrier: Barrier,
    lds: Vec<Row>,
}

impl Workgroup {
    /// Becomes the workgroup `id`. Its LDS keeps what the last one left, as it does on a card.
    #[inline(always)]
    pub fn become_next(&mut self, kernel: &Kernel, id: [u32; 3], unit: u32) {
        self.size = std::array::from_fn(|axis| {
            let full = u32::from(kernel.packet.workgroup_size[axis]);
            full.min(kernel.packet.grid_size[axis] - id[axis] * full)
        });
        (self.id, self.unit, self.started, self.items) = (id, unit, 0, self.size.iter().product());
        self.wave_count = self.items.div_ceil(kernel.entry.wave_size.lanes());
        self.barrier = Barrier { members: self.wave_count, ..Barrier::default() };
        let rows = kernel.lds_bytes as usize / size_of::<Row>();
        if self.lds.len() != rows {
            self.lds.resize(rows, Row([0; _]));
        }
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
