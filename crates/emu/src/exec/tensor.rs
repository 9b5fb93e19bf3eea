//! The tensor data mover of CDNA 5 (section 10.11), which copies a tile between global memory and LDS.
//!
//! It works as ordinary loads and stores would, in which each lane moves one piece of a row.

use super::{Action, Address, Context, Flow, MemoryUop, Space, Transfer};
use crate::Fault;
use crate::ops::atomic;
use crate::simd::Lanes;
use crate::wave::{ROW_LANES, Sreg, Vreg, Wave};

/// Several times what LDS can hold. A descriptor could otherwise keep a step busy for years.
const MAX_BYTES: u64 = 16 << 20;

#[derive(Clone, Copy, Debug)]
pub struct TensorUop {
    pub pc: u64,
    /// From LDS to global memory.
    pub stores: bool,
    /// The groups of the descriptor, of 4, 8, 4 and 4 registers. One that is absent is zeros.
    pub groups: [Option<Sreg>; 4],
    /// The first of [`TEMPORARIES`](Self::TEMPORARIES) registers that it overwrites.
    pub temporaries: Vreg,
}

/// The four groups, one after another.
struct Descriptor([u32; 20]);

/// Some bytes of one row of a tile.
#[derive(Clone, Copy)]
struct Piece {
    /// `None` outside the tensor.
    global: Option<u64>,
    lds: u32,
}

impl Descriptor {
    fn field(&self, group: usize, low: usize, width: u32) -> u64 {
        let words = self.0[[0, 4, 12, 16][group] + low / 32..].iter().take(3);
        let bits = words.rev().fold(0, |bits, &word| bits << 32 | u128::from(word));
        (bits >> (low % 32)) as u64 & u64::MAX >> (64 - width)
    }

    fn flag(&self, group: usize, bit: usize) -> bool {
        self.field(group, bit, 1) != 0
    }

    fn gathers(&self) -> bool {
        self.flag(0, 31)
    }

    fn iterates(&self) -> bool {
        self.flag(1, 19) && !self.gathers()
    }

    /// For each dimension after the first: the tile's size, the tensor's, and the stride in elements.
    fn outer_dimensions(&self) -> [(u64, u64, u64); 4] {
        let used = if self.gathers() {
            1
        } else if self.iterates() {
            2
        } else {
            4
        };
        let fields = [
            (self.field(1, 128, 16), self.field(1, 80, 32), self.field(1, 160, 48)),
            (self.field(1, 144, 16), self.field(2, 0, 32), self.field(1, 208, 48)),
            (self.field(2, 112, 16), self.field(2, 32, 32), self.field(2, 64, 48)),
            (self.field(3, 80, 16), self.field(3, 48, 32), self.field(3, 0, 48)),
        ];
        std::array::from_fn(|axis| match fields[axis] {
            (indices, size, stride) if self.gathers() && axis == 0 => {
                (indices.min(if self.flag(0, 30) { 8 } else { 16 }), size, stride)
            }
            (tile, ..) if tile == 0 || axis >= used => (1, 1, 0),
            dimension => dimension,
        })
    }

    /// The distance in elements from the tile's start to one of its rows, unless that lies outside the tensor.
    fn row_start(&self, dimensions: &[(u64, u64, u64); 4], mut row: u64) -> Option<u64> {
        dimensions.iter().enumerate().try_fold(0_u64, |start, (axis, &(tile, size, stride))| {
            let mut index = row % tile;
            row /= tile;
            if self.gathers() && axis == 0 {
                let width = if self.flag(0, 30) { 32 } else { 16 };
                index = self.field(2, width * index as usize, width as u32);
            }
            (index < size).then(|| start.wrapping_add(index.wrapping_mul(stride)))
        })
    }

    /// The size of a piece, and all the pieces. `None` if there are too many.
    fn pieces(&self, padded: bool) -> Option<(u8, impl Iterator<Item = Piece>)> {
        let element = self.field(1, 16, 2);
        let (width, inside) = (self.field(1, 112, 16) << element, self.field(1, 48, 32) << element);
        let (interval, padding) = (8 << self.field(1, 22, 3), if padded { 4 * (self.field(1, 25, 7) + 1) } else { 0 });
        let size = 1 << (16 | width | inside.min(width) | if padded { interval } else { 0 }).trailing_zeros();
        let dimensions = self.outer_dimensions();
        let rows = dimensions.iter().fold(1, |rows: u64, dimension| rows.saturating_mul(dimension.0));
        let (passes, lds_step, global_step) = match self.iterates() {
            true => (self.field(2, 112, 16) + 1, self.field(2, 32, 32), self.field(2, 64, 48)),
            false => (1, 0, 0),
        };
        if rows.saturating_mul(passes).saturating_mul(width.max(1)) > MAX_BYTES {
            return None;
        }
        let pieces = (0..passes * rows).flat_map(move |index| {
            let (pass, row) = (index / rows, index % rows);
            let start = self.row_start(&dimensions, row).map(|start| start.wrapping_add(pass * global_step) << element);
            let start = start.map(|start| self.field(0, 64, 57).wrapping_add(start));
            (0..width).step_by(size).map(move |byte| {
                let packed = ((pass * lds_step) << element) + row * width + byte;
                Piece {
                    global: start.filter(|_| byte < inside).map(|start| start.wrapping_add(byte)),
                    lds: (self.field(0, 32, 32) + packed + packed / interval * padding) as u32,
                }
            })
        });
        Some((size as u8, pieces))
    }
}

impl TensorUop {
    /// A global address, an LDS address, and four dwords of data.
    pub const TEMPORARIES: u16 = 7;

    fn descriptor(&self, wave: &mut Wave) -> Descriptor {
        let mut words = [0; 20];
        for (group, range) in self.groups.into_iter().zip([0..4, 4..12, 12..16, 16..20]) {
            if let Some(first) = group {
                words[range.clone()].copy_from_slice(&wave.scalars(first)[..range.len()]);
            }
        }
        Descriptor(words)
    }

    /// Gives `perform` each access that the transfer is made of, with EXEC and its registers set, until one leaves.
    pub fn accesses(
        &self,
        wave: &mut Wave,
        context: &mut Context<'_>,
        mut perform: impl FnMut(&MemoryUop, &mut Wave, &mut Context<'_>) -> Flow,
    ) -> Flow {
        let (descriptor, exec, pc) = (self.descriptor(wave), wave.pair(Sreg::EXEC), self.pc);
        if descriptor.field(0, 0, 2) == 0 {
            return Flow::Next;
        }
        let Some((bytes, mut pieces)) = descriptor.pieces(descriptor.flag(1, 20) && !self.stores) else {
            let mnemonic = if self.stores { "tensor_store_from_lds" } else { "tensor_load_to_lds" };
            return context.stop(
                wave,
                pc,
                Fault::Unsupported { mnemonic, detail: Some("a tile of over 16 MiB") },
                None,
            );
        };
        let global = Address { space: Space::Flat { apertures: false }, register: self.temporaries, immediate: 0 };
        let (lds, data) =
            (Address { space: Space::Lds, register: self.temporaries.plus(2), ..global }, self.temporaries.plus(3));
        let mut access = |wave: &mut Wave, lanes: u64, address, transfer, bytes| {
            wave.set_pair(Sreg::EXEC, lanes);
            let flow = perform(&MemoryUop { pc, address, transfer, data, bytes }, wave, context);
            wave.set_pair(Sreg::EXEC, exec);
            !matches!(flow, Flow::Leave(_))
        };
        loop {
            let (mut lanes, mut inside) = (0, 0);
            for (lane, piece) in pieces.by_ref().take(ROW_LANES).enumerate() {
                let address = piece.global.unwrap_or(0);
                for (register, word) in (0..).zip([address as u32, (address >> 32) as u32, piece.lds, 0, 0, 0, 0]) {
                    wave.lanes_mut(self.temporaries.plus(register))[lane] = word;
                }
                (lanes, inside) = (lanes | 1 << lane, inside | u64::from(piece.global.is_some()) << lane);
            }
            if lanes == 0 {
                break;
            }
            let (from, to, written) = if self.stores { (lds, global, inside) } else { (global, lds, lanes) };
            if !(access(wave, inside, from, Transfer::Load { coherent: false }, bytes)
                && access(wave, written, to, Transfer::Store, bytes))
            {
                return Flow::Leave(None);
            }
        }
        if descriptor.flag(1, 18) {
            wave.lanes_mut(lds.register)[0] = 8 * descriptor.field(1, 32, 16) as u32;
            wave.lanes_mut(data)[0] = 1;
            access(wave, 1, lds, Transfer::Atomic { op: atomic::arrive, other: Vreg::ZERO, result: None }, 8);
        }
        Flow::Next
    }
}

impl Action for TensorUop {
    const VECTORISED: bool = false;
    const HEAVY: bool = true;

    fn run<V: Lanes>(&self, wave: &mut Wave, context: &mut Context<'_>) -> Flow {
        self.accesses(wave, context, MemoryUop::perform)
    }
}
