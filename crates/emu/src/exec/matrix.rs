//! The step that multiplies matrices: D = A × B + C.
//!
//! In every layout a row of B, C or D, and a column of A, lie in neighbouring lanes of one register. So once A and B
//! are widened, each row of D is a chain of vector multiply-adds, in the order of K.

use wavetank_isa::Float8;

use super::{Action, Context, Flow};
use crate::simd::{Lanes, Portable};
use crate::uop::Source;
use crate::wave::{Vreg, Wave};

/// Rows of D that are worked on together, to hide the latency of the multiply-add.
const ROWS: usize = 4;
/// The dwords that a factor's buffer and the registers of D hold.
const FACTOR_DWORDS: usize = 1024;
const RESULT_DWORDS: usize = 64 * Vreg::MAX_SPAN;

/// The type of the elements of A or B.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    F32,
    /// A single, of whose fraction only the first 10 bits count.
    Xf32,
    F16,
    Bf16,
    Float8(Float8),
    Integer {
        bits: u8,
        signed: bool,
    },
}

impl Element {
    pub fn bits(self) -> u32 {
        match self {
            Self::F32 | Self::Xf32 => 32,
            Self::F16 | Self::Bf16 => 16,
            Self::Float8(_) => 8,
            Self::Integer { bits, .. } => bits.into(),
        }
    }

    /// The element in the low bits of each lane, as an f32 or an i32.
    #[inline(always)]
    fn widen<V: Lanes>(self, lanes: V) -> V {
        let spare = 32 - self.bits();
        match self {
            Self::F32 => lanes,
            Self::Xf32 => lanes & 0xffff_e000,
            Self::F16 => lanes.f16_to_f32(),
            Self::Bf16 => lanes << 16,
            Self::Float8(format) => {
                let mut bytes = lanes.to_array();
                for byte in bytes.iter_mut().take(V::COUNT) {
                    *byte = format.to_f32(*byte as u8).to_bits();
                }
                V::from_array(&bytes)
            }
            Self::Integer { signed: true, .. } => (lanes << spare).sar(V::splat(spare)),
            Self::Integer { signed: false, .. } => lanes << spare >> spare,
        }
    }
}

/// One or more independent products, called blocks, of square results.
#[derive(Clone, Copy, Debug)]
pub struct MatrixUop {
    /// A and B: their first registers, and their elements.
    pub factors: [(Vreg, Element); 2],
    /// Elements of a factor in each lane, and how many lanes hold elements that count: a multiple of 16.
    pub items: u8,
    pub used_lanes: u8,
    /// C: 32-bit elements in the layout of D, or one value for all.
    pub addend: Source,
    pub result: Vreg,
    pub blocks: u8,
    /// M and N: 4, 16 or 32.
    pub side: u8,
    pub depth: u8,
    /// For each block and then each K: `item * lanes + lane` of the first element of A's column and of B's row.
    pub factor_places: [u16; 64],
    /// For each block and then each row of D: `register * lanes + lane` of its first element.
    pub result_places: [u16; 64],
}

impl MatrixUop {
    #[inline(always)]
    fn widen_factors<V: Lanes>(&self, wave: &mut Wave, context: &mut Context<'_>) {
        let (lanes, used) = (wave.lanes(), usize::from(self.used_lanes).min(wave.lanes()));
        let items = usize::from(self.items).min(FACTOR_DWORDS / lanes);
        for (&(register, element), buffer) in self.factors.iter().zip(&mut context.factors) {
            let (from, to) = (wave.vector(register), buffer.as_mut_ptr().cast::<u32>());
            let per_dword = 32 / element.bits() as usize;
            for lane in (0..used / V::COUNT).map(|chunk| chunk * V::COUNT) {
                // SAFETY: there are at most 32 items, so they span at most 32 registers, and they fit the buffer.
                unsafe {
                    if element == Element::F16 {
                        for dword in 0..items / 2 {
                            let [low, high] = V::load(from.add(dword * lanes + lane)).f16_pairs_to_f32();
                            low.store(to.add(2 * dword * lanes + lane));
                            high.store(to.add((2 * dword + 1) * lanes + lane));
                        }
                        continue;
                    }
                    for item in 0..items {
                        let packed = V::load(from.add((item >> per_dword.trailing_zeros()) * lanes + lane));
                        element.widen(packed >> (item as u32 * element.bits() % 32)).store(to.add(item * lanes + lane));
                    }
                }
            }
        }
    }

    /// Works on tiles of `ROWS` rows and `VECTORS` vectors.
    #[inline(always)]
    fn multiply<V: Lanes, const VECTORS: usize, const INTEGER: bool>(&self, wave: &mut Wave, context: &Context<'_>) {
        let (side, depth) = (usize::from(self.side).min(32), usize::from(self.depth));
        let [a, b] = [context.factors[0].as_ptr().cast::<u32>(), context.factors[1].as_ptr().cast::<u32>()];
        let result = wave.vector(self.result);
        let (addend, uniform) = match self.addend {
            Source::Vector(register) => (Some(wave.vector(register)), 0),
            Source::Scalar(register) => (None, wave.scalar(register)),
            Source::Constant(constant) => (None, constant),
        };
        let blocks = self.factor_places.chunks_exact(depth.max(1)).zip(self.result_places.chunks_exact(side.max(1)));
        for (factor_places, result_places) in blocks.take(self.blocks.into()) {
            for (tile, rows) in result_places.as_chunks::<ROWS>().0.iter().enumerate() {
                for column in (0..side / (VECTORS * V::COUNT)).map(|index| index * VECTORS * V::COUNT) {
                    let place = |row: usize, vector: usize| {
                        usize::from(rows[row]).min(RESULT_DWORDS - side) + column + vector * V::COUNT
                    };
                    let mut sums = [[V::splat(uniform); VECTORS]; ROWS];
                    // SAFETY: each place is bounded so that `side` dwords from it lie in the registers or the buffer.
                    unsafe {
                        if let Some(addend) = addend {
                            for index in 0..ROWS * VECTORS {
                                let (row, vector) = (index / VECTORS, index % VECTORS);
                                sums[row][vector] = V::load(addend.add(place(row, vector)));
                            }
                        }
                        for &start in factor_places {
                            let start = usize::from(start).min(FACTOR_DWORDS - side);
                            for index in 0..ROWS * VECTORS {
                                let (row, vector) = (index / VECTORS, index % VECTORS);
                                let x = V::splat(*a.add(start + tile * ROWS + row));
                                let y = V::load(b.add(start + column + vector * V::COUNT));
                                let sum = sums[row][vector];
                                sums[row][vector] = if INTEGER { x * y + sum } else { x.fma_f32(y, sum) };
                            }
                        }
                        for index in 0..ROWS * VECTORS {
                            let (row, vector) = (index / VECTORS, index % VECTORS);
                            sums[row][vector].store(result.add(place(row, vector)));
                        }
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn multiply_with_best_tile<V: Lanes, const INTEGER: bool>(&self, wave: &mut Wave, context: &Context<'_>) {
        match usize::from(self.side) / V::COUNT {
            0 => self.multiply::<Portable, 1, INTEGER>(wave, context),
            1 => self.multiply::<V, 1, INTEGER>(wave, context),
            _ => self.multiply::<V, 2, INTEGER>(wave, context),
        }
    }
}

impl Action for MatrixUop {
    const VECTORISED: bool = true;
    const HEAVY: bool = true;

    #[inline(always)]
    fn run<V: Lanes>(&self, wave: &mut Wave, context: &mut Context<'_>) -> Flow {
        self.widen_factors::<V>(wave, context);
        match self.factors[0].1 {
            Element::Integer { .. } => self.multiply_with_best_tile::<V, true>(wave, context),
            _ => self.multiply_with_best_tile::<V, false>(wave, context),
        }
        Flow::Next
    }
}
