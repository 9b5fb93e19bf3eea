//! The step that multiplies matrices: D = A × B + C.
//!
//! In every layout a row of B, C or D, and a column of A, lie in neighbouring lanes of one register. So once A and B
//! are widened, each row of D is a chain of vector multiply-adds, in the order of K.

use wavetank_isa::SmallFloat;

use super::{Action, Context, Flow};
use crate::ops::small_float;
use crate::simd::{Lanes, Portable};
use crate::uop::Source;
use crate::wave::{Vreg, Wave};

/// The dwords that a factor's buffer holds, and that may be used from any register.
pub const FACTOR_DWORDS: usize = 64 * Vreg::MAX_SPAN;

/// The type of the elements of A or B.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    F32,
    /// A single, of whose fraction only the first 10 bits count.
    Xf32,
    F16,
    Bf16,
    Small(SmallFloat),
    Integer {
        bits: u8,
        signed: bool,
    },
}

impl Element {
    #[inline(always)]
    pub fn bits(self) -> u32 {
        match self {
            Self::F32 | Self::Xf32 => 32,
            Self::F16 | Self::Bf16 => 16,
            Self::Small(format) => format.bits(),
            Self::Integer { bits, .. } => bits.into(),
        }
    }
}

/// A or B.
#[derive(Clone, Copy, Debug)]
pub struct Factor {
    /// The first of [`dwords`](Self::dwords).
    pub register: Vreg,
    pub element: Element,
    /// Elements in each lane.
    pub items: u8,
    /// How many lanes hold elements that count: a multiple of 16.
    pub used_lanes: u8,
    /// For each block and then each K: `item * lanes + lane` of the first element of A's column or of B's row.
    pub places: [u16; 128],
}

impl Factor {
    pub fn dwords(&self) -> u16 {
        (u32::from(self.items) * self.element.bits()).div_ceil(32) as u16
    }

    /// Gives each element a dword of its own, as an f32 or an i32.
    #[inline(always)]
    fn widen<V: Lanes>(&self, wave: &mut Wave, buffer: *mut u32) {
        let (lanes, bits) = (wave.lanes(), self.element.bits());
        let (used, items) =
            (usize::from(self.used_lanes).min(lanes), usize::from(self.items).min(FACTOR_DWORDS / lanes));
        let registers = wave.vector(self.register);
        macro_rules! each_item {
            (|$packed:ident| $widened:expr) => {
                for item in 0..items {
                    let (dword, shift) = (item * bits as usize / 32, item as u32 * bits % 32);
                    for lane in (0..used / V::COUNT).map(|chunk| chunk * V::COUNT) {
                        // SAFETY: the items fit the buffer, so the fewer dwords that hold them lie in the file.
                        unsafe {
                            let mut $packed = V::load(registers.add(dword * lanes + lane)) >> shift;
                            if shift + bits > 32 {
                                $packed = $packed | V::load(registers.add((dword + 1) * lanes + lane)) << (32 - shift);
                            }
                            $widened.store(buffer.add(item * lanes + lane));
                        }
                    }
                }
            };
        }
        match self.element {
            Element::F16 => {
                for dword in 0..items / 2 {
                    for lane in (0..used / V::COUNT).map(|chunk| chunk * V::COUNT) {
                        // SAFETY: as above.
                        unsafe {
                            let [low, high] = V::load(registers.add(dword * lanes + lane)).f16_pairs_to_f32();
                            low.store(buffer.add(2 * dword * lanes + lane));
                            high.store(buffer.add((2 * dword + 1) * lanes + lane));
                        }
                    }
                }
            }
            Element::Small(format @ SmallFloat::E2m1) if V::COUNT == 16 => {
                let values = small_float::widen(V::indices(), format.facts());
                each_item!(|code| values.permute(code));
            }
            Element::Small(format) => {
                let facts = format.facts();
                each_item!(|code| small_float::widen(code, facts));
            }
            Element::Integer { signed: true, .. } => each_item!(|code| (code << (32 - bits)).sar(V::splat(32 - bits))),
            Element::Integer { signed: false, .. } => each_item!(|code| code & ((1 << bits) - 1)),
            Element::F32 | Element::Xf32 | Element::Bf16 => {
                let kept = if self.element == Element::Xf32 { 0xffff_e000 } else { u32::MAX };
                each_item!(|code| code << (32 - bits) & kept);
            }
        }
    }
}

/// The block scales of A or B, as singles.
#[derive(Clone, Copy, Debug)]
pub struct Scales {
    /// The first of as many as the places reach.
    pub register: Vreg,
    /// For each run of K: `register * lanes + lane` of the scale of the first row of A or column of B.
    pub places: [u16; 8],
}

#[derive(Clone, Copy, Debug)]
pub enum Product {
    Dense,
    /// Each `run` of K is summed by itself, and then added in, times the product of its two scales.
    Scaled {
        scales: [Scales; 2],
        run: u8,
    },
    /// A holds half of K. From `first_bit` of one or two registers, two bits for each item choose among four rows of B.
    Sparse {
        index: Vreg,
        first_bit: u8,
    },
}

/// One or more independent products, called blocks, of square results. It ignores EXEC.
#[derive(Clone, Copy, Debug)]
pub struct MatrixUop {
    pub factors: [Factor; 2],
    pub product: Product,
    /// C: 32-bit elements in the layout of D, or one value for all.
    pub addend: Source,
    /// The first of the registers that `blocks` squares fill.
    pub result: Vreg,
    pub blocks: u8,
    /// M and N: 4, 16 or 32.
    pub side: u8,
    pub depth: u8,
    /// For each block and then each row of D: `register * lanes + lane` of its first element.
    pub result_places: [u16; 64],
}

/// The widened factors, and the part of D that is being worked on.
#[derive(Clone, Copy)]
struct Tile {
    a: *const u32,
    b: *const u32,
    row: usize,
    column: usize,
    /// No place is greater, so a whole row from it lies in its buffer or in the file.
    last_place: usize,
}

impl Tile {
    /// Adds the products of some columns of A with those rows of B.
    #[inline(always)]
    fn accumulate<V: Lanes, const ROWS: usize, const VECTORS: usize, const INTEGER: bool>(
        self,
        sums: &mut [[V; VECTORS]; ROWS],
        [columns, rows]: [&[u16]; 2],
    ) {
        for (&a, &b) in columns.iter().zip(rows) {
            let (a, b) = (usize::from(a).min(self.last_place), usize::from(b).min(self.last_place));
            for index in 0..ROWS * VECTORS {
                let (row, vector) = (index / VECTORS, index % VECTORS);
                // SAFETY: the tile lies within a row's length of places that are no greater than the last.
                let (x, y) = unsafe {
                    (
                        V::splat(*self.a.add(a + self.row + row)),
                        V::load(self.b.add(b + self.column + vector * V::COUNT)),
                    )
                };
                let sum = sums[row][vector];
                sums[row][vector] = if INTEGER { x * y + sum } else { x.fma_f32(y, sum) };
            }
        }
    }
}

impl MatrixUop {
    /// Works on tiles of `ROWS` rows and `VECTORS` vectors, enough to hide the latency of the multiply-add.
    #[inline(always)]
    fn multiply<V: Lanes, const ROWS: usize, const VECTORS: usize>(&self, wave: &mut Wave, context: &Context<'_>) {
        // Scaling needs more host registers than there are. In code that it shared, the sums of all would be spilled.
        match &self.product {
            Product::Scaled { scales, run } => self.each_tile::<V, ROWS, VECTORS>(wave, context, Some((scales, *run))),
            _ => self.each_tile::<V, ROWS, VECTORS>(wave, context, None),
        }
    }

    #[inline(always)]
    fn each_tile<V: Lanes, const ROWS: usize, const VECTORS: usize>(
        &self,
        wave: &mut Wave,
        context: &Context<'_>,
        scaling: Option<(&[Scales; 2], u8)>,
    ) {
        let (side, depth) = (usize::from(self.side).clamp(1, 32), usize::from(self.depth));
        let (a, b) = (context.factors[0].as_ptr().cast::<u32>(), context.factors[1].as_ptr().cast::<u32>());
        let (result, last_place) = (wave.vector(self.result), FACTOR_DWORDS - side);
        let (addend, uniform) = match self.addend {
            Source::Vector(register) => (Some(wave.vector(register)), 0),
            Source::Scalar(register) => (None, wave.scalar(register)),
            Source::Constant(constant) => (None, constant),
        };
        for (block, result_places) in self.result_places.chunks_exact(side).take(self.blocks.into()).enumerate() {
            let along_k = block * depth..(block + 1) * depth;
            let places = [&self.factors[0].places[along_k.clone()], &self.factors[1].places[along_k]];
            for (index, rows) in result_places.as_chunks::<ROWS>().0.iter().enumerate() {
                for column in (0..side / (VECTORS * V::COUNT)).map(|index| index * VECTORS * V::COUNT) {
                    let tile = Tile { a, b, row: index * ROWS, column, last_place };
                    let place =
                        |row: usize, vector: usize| usize::from(rows[row]).min(last_place) + column + vector * V::COUNT;
                    let mut sums = [[V::splat(uniform); VECTORS]; ROWS];
                    if let Some(addend) = addend {
                        for index in 0..ROWS * VECTORS {
                            let (row, vector) = (index / VECTORS, index % VECTORS);
                            // SAFETY: the tile lies within a row's length of a place no greater than the last.
                            sums[row][vector] = unsafe { V::load(addend.add(place(row, vector))) };
                        }
                    }
                    match (scaling, self.factors[0].element) {
                        (Some((scales, run)), _) => {
                            let [a, b] = [wave.vector(scales[0].register), wave.vector(scales[1].register)];
                            let (run, scale_tile) = (usize::from(run).max(16), Tile { a, b, ..tile });
                            for (index, (columns, rows)) in places[0].chunks(run).zip(places[1].chunks(run)).enumerate()
                            {
                                // Adding to -0 changes no product, not even a zero.
                                let [mut part, mut scale] = [[[V::splat(1 << 31); VECTORS]; ROWS]; 2];
                                tile.accumulate::<V, ROWS, VECTORS, false>(&mut part, [columns, rows]);
                                let chosen = [&scales[0].places[index..=index], &scales[1].places[index..=index]];
                                scale_tile.accumulate::<V, ROWS, VECTORS, false>(&mut scale, chosen);
                                for index in 0..ROWS * VECTORS {
                                    let (row, vector) = (index / VECTORS, index % VECTORS);
                                    sums[row][vector] =
                                        part[row][vector].fma_f32(scale[row][vector], sums[row][vector]);
                                }
                            }
                        }
                        (_, Element::Integer { .. }) => tile.accumulate::<V, ROWS, VECTORS, true>(&mut sums, places),
                        _ => tile.accumulate::<V, ROWS, VECTORS, false>(&mut sums, places),
                    }
                    for index in 0..ROWS * VECTORS {
                        let (row, vector) = (index / VECTORS, index % VECTORS);
                        // SAFETY: as for the addend.
                        unsafe { sums[row][vector].store(result.add(place(row, vector))) };
                    }
                }
            }
        }
    }

    /// Each row of A meets its own rows of B. Those that it skips do not count, even if they are infinite.
    #[inline(always)]
    fn multiply_sparse<V: Lanes>(&self, wave: &mut Wave, context: &Context<'_>, index: Vreg, first_bit: usize) {
        let (side, lanes) = (usize::from(self.side).min(32), wave.lanes());
        let Source::Vector(addend) = self.addend else { return };
        let [index, addend, result] = [wave.vector(index), wave.vector(addend), wave.vector(self.result)];
        let (a, b) = (context.factors[0].as_ptr().cast::<u32>(), context.factors[1].as_ptr().cast::<u32>());
        let bounded = |place: u16| usize::from(place).min(FACTOR_DWORDS - side);
        let integer = matches!(self.factors[0].element, Element::Integer { .. });
        for row in 0..side {
            for column in (0..side / V::COUNT).map(|chunk| chunk * V::COUNT) {
                let place = bounded(self.result_places[row]) + column;
                // SAFETY: a row from a bounded place lies in its buffer or in the file, and so do ten index registers.
                unsafe {
                    let mut sum = V::load(addend.add(place));
                    for stored in 0..usize::from(self.depth) / 2 {
                        let at = bounded(self.factors[0].places[stored]) + row;
                        let bit = first_bit + 2 * (at >> lanes.trailing_zeros());
                        let choice = *index.add(bit / 32 * lanes + (at & (lanes - 1))) >> (bit % 32) & 3;
                        let y =
                            V::load(b.add(bounded(self.factors[1].places[stored / 2 * 4 + choice as usize]) + column));
                        let x = V::splat(*a.add(at));
                        sum = if integer { x * y + sum } else { x.fma_f32(y, sum) };
                    }
                    sum.store(result.add(place));
                }
            }
        }
    }
}

impl Action for MatrixUop {
    const VECTORISED: bool = true;
    const HEAVY: bool = true;

    #[inline(always)]
    fn run<V: Lanes>(&self, wave: &mut Wave, context: &mut Context<'_>) -> Flow {
        for (factor, buffer) in self.factors.iter().zip(&mut context.factors) {
            factor.widen::<V>(wave, buffer.as_mut_ptr().cast());
        }
        match (&self.product, usize::from(self.side) / V::COUNT) {
            (&Product::Sparse { index, first_bit }, _) => {
                self.multiply_sparse::<V>(wave, context, index, first_bit.into())
            }
            (_, 0) => self.multiply::<Portable, 4, 1>(wave, context),
            (_, 1) => self.multiply::<V, 8, 1>(wave, context),
            _ => self.multiply::<V, 4, 2>(wave, context),
        }
        Flow::Next
    }
}
