//! Where the elements of a matrix instruction's operands lie among lanes and registers.
//!
//! The sources are sections 7.1.4 and 7.5 of the CDNA 4 manual, 7.9 of RDNA 3's, and 7.12 of RDNA 4's and CDNA 5's.

use crate::{Family, Generation, WaveSize};

/// The sizes of a matrix instruction, which computes `blocks` products of M × K by K × N.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MatrixShape {
    /// Rows of A and of the result.
    pub m: u32,
    /// Columns of B and of the result.
    pub n: u32,
    /// Columns of A and rows of B.
    pub k: u32,
    /// Independent products.
    pub blocks: u32,
    /// A holds only two of every four elements along K, and an index says which.
    pub sparse: bool,
}

impl MatrixShape {
    /// Reads a mnemonic.
    pub fn of(mnemonic: &str) -> Option<Self> {
        MatrixName::of(mnemonic).map(|name| name.shape)
    }
}

/// What the mnemonic of a matrix instruction says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MatrixName<'a> {
    /// Its sizes.
    pub shape: MatrixShape,
    /// The types of A and B, such as `f16`, `iu8` or `f8f6f4`.
    pub factors: [&'a str; 2],
    /// The type of C.
    pub addend: &'a str,
    /// The type of D.
    pub result: &'a str,
    /// How many elements along K share a scale, if it has block scales.
    pub scale_block: Option<u32>,
}

impl<'a> MatrixName<'a> {
    /// Reads `v_mfma_f32_16x16x4_4b_f16` and its kin, or `v_mfma_f32_16x16x4f16` as it was spelt before gfx942.
    pub fn of(mnemonic: &'a str) -> Option<Self> {
        let words: Vec<&str> = mnemonic.split('_').collect();
        let at = words.iter().position(|word| word.starts_with(|c: char| c.is_ascii_digit()))?;
        let (sizes, attached) = words[at].split_at(words[at].find(['f', 'b', 'i']).unwrap_or(words[at].len()));
        let mut sizes = sizes.split('x').map(|size| size.parse().ok().filter(|size| (1..=256).contains(size)));
        let (m, n, k): (u32, u32, u32) = (sizes.next()??, sizes.next()??, sizes.next()??);
        let (blocks, factors) = match (attached, &words[at + 1..]) {
            ("", [blocks, ty]) if blocks.ends_with('b') => (blocks.trim_end_matches('b').parse().ok()?, [*ty; 2]),
            ("", [ty]) => (1, [*ty; 2]),
            ("", [a, b]) => (1, [*a, *b]),
            ("", _) => return None,
            // There are as many blocks as fill each lane's registers.
            ("f32" | "f64", _) => (64 / (m * k), [attached; 2]),
            ("bf16", []) => (2 * 64 / (m * k), [attached; 2]),
            _ => (4 * 64 / (m * k), [attached; 2]),
        };
        let (result, addend) = match *words[..at].last()? {
            "bf16f32" => ("bf16", "f32"),
            ty => (ty, ty),
        };
        let scale_block = [("scale", 32), ("scale16", 16)].into_iter().find(|row| words.contains(&row.0));
        let shape = MatrixShape { m, n, k, blocks, sparse: words.contains(&"smfmac") || words.contains(&"swmmac") };
        Some(Self { shape, factors, addend, result, scale_block: scale_block.map(|row| row.1) })
    }
}

/// The place of an element. A lane's items are packed from the low bits of its first register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MatrixPlace {
    /// Its lane.
    pub lane: u32,
    /// Its index among that lane's elements.
    pub item: u32,
}

/// The layout of a matrix instruction with square results. CDNA 5's 32 × 16 ones are two of these, one after the other
/// in the registers of A, C and D.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MatrixLayout {
    /// Its sizes.
    pub shape: MatrixShape,
    /// The bits in an element of the factor in question. A and B of an `f8f6f4` instruction may differ.
    pub element_bits: u32,
    /// The instruction set.
    pub family: Family,
    /// The wave size.
    pub wave_size: WaveSize,
}

impl MatrixLayout {
    /// The place of `B[k][index]`, and of a dense `A[index][k]`. On gfx11 every later group of 16 lanes holds a copy.
    pub fn factor(&self, block: u32, index: u32, k: u32) -> MatrixPlace {
        self.place(block, index, k, self.shape.k, self.shape.sparse)
    }

    /// The place of the `stored`th element that a row of a sparse A holds, of K / 2. It multiplies one of the four rows
    /// of B from `stored / 2 * 4`. Which one is said by two bits for each item, in the same lane of the index.
    pub fn sparse_factor(&self, row: u32, stored: u32) -> MatrixPlace {
        self.place(0, row, stored, self.shape.k / 2, false)
    }

    /// Runs of K go round the groups of lanes. Facing a sparse A, runs are twice as long on gfx12.
    fn place(&self, block: u32, index: u32, k: u32, depth: u32, faces_sparse: bool) -> MatrixPlace {
        let (MatrixShape { m, n, blocks, .. }, bits) = (self.shape, self.element_bits);
        let (groups, longest_run) = match (self.family.generation(), bits) {
            (Generation::Gfx9 | Generation::Gfx10, _) => (64 / (m * blocks), if bits < 8 { 32 } else { 128 / bits }),
            (Generation::Gfx11, _) => (1, depth),
            _ if self.family != Family::Gfx1250 => (2, (64 / bits) << u32::from(faces_sparse)),
            (_, ..8) => (2, 32),
            _ => (2, if faces_sparse || depth == 128 { 16 } else { 8 }),
        };
        let run = longest_run.min(depth / groups).max(1);
        let (mut group, mut item) = (k / run % groups, k / (run * groups) * run + k % run);
        if self.family.generation() == Generation::Gfx12 && self.wave_size == WaveSize::Wave64 {
            // Each lane's later registers move to the upper 32 lanes, where there are several.
            let per_lane = (depth / 4).max(32 / bits);
            (group, item) = (group + 2 * (item / per_lane), item % per_lane);
        }
        MatrixPlace { lane: index + n * (block + blocks * group), item }
    }

    /// The place of the byte that scales the `block`th run of K, in row `index` of A or column `index` of B.
    ///
    /// On CDNA 4, `op_sel` adds to the item. On CDNA 5, a modifier may add 16 to the lane.
    pub fn scale(&self, index: u32, block: u32) -> MatrixPlace {
        match self.family.generation() {
            Generation::Gfx9 => MatrixPlace { lane: index + self.shape.n * block, item: 0 },
            _ => MatrixPlace { lane: index, item: block },
        }
    }

    /// The place of `D[row][column]`, and of C's. On gfx11 an item takes a whole register, even if it has 16 bits.
    pub fn result(&self, block: u32, row: u32, column: u32) -> MatrixPlace {
        let MatrixShape { m, n, blocks, .. } = self.shape;
        let groups = self.wave_size.lanes() / n;
        let (group, item) = match (self.family.generation(), self.wave_size) {
            _ if self.element_bits == 64 => ((row * blocks + block) % groups, row * blocks / groups),
            (Generation::Gfx9 | Generation::Gfx10, _) => {
                // Runs of four rows go round the groups of lanes, block after block.
                let run = (block * m + row) / 4;
                (run % groups, run / groups * 4 + row % 4)
            }
            (Generation::Gfx11, _) => (row % groups, row / groups),
            (Generation::Gfx12, WaveSize::Wave32) => (row / 8, row % 8),
            (Generation::Gfx12, WaveSize::Wave64) => (row / 8 + row / 4 % 2 * 2, row % 4),
        };
        MatrixPlace { lane: column + n * group, item }
    }
}

/// How a transposing load deals out what its lanes have read. A lane reads and receives [`items`](Self::items).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transposition {
    /// The bits in an element.
    pub element_bits: u32,
    /// The bits in the number of the lane that read an element, which become the number of the receiver's item.
    pub lane_bits: u32,
}

impl Transposition {
    /// That of a load such as `ds_read_b64_tr_b16` or `global_load_tr8_b64`. On gfx12 it holds for wave32.
    pub fn of(mnemonic: &str) -> Option<Self> {
        let (element_bits, lane_bits) = match mnemonic.split_once("_tr")?.1 {
            "_b16" => (16, 0b0_1100),
            "_b8" => (8, 0b0_1110),
            "_b6" => (6, 0b0_1111),
            "_b4" => (4, 0b0_1111),
            "16_b128" | "_b128" => (16, 0b0_0111),
            "8_b64" | "_b64" => (8, 0b0_1011),
            "6_b96" => (6, 0b1_1011),
            "4_b64" => (4, 0b1_0111),
            _ => return None,
        };
        Some(Self { element_bits, lane_bits })
    }

    /// The elements in each lane.
    #[inline]
    pub fn items(self) -> u32 {
        1 << self.lane_bits.count_ones()
    }

    /// Where the element that ends up at `place` was read.
    pub fn source(self, place: MatrixPlace) -> MatrixPlace {
        let (mut item, mut rest, mut lane) = (place.item, place.lane / self.items(), 0);
        for bit in 0..6 {
            let from = if self.lane_bits >> bit & 1 != 0 { &mut item } else { &mut rest };
            lane |= (*from & 1) << bit;
            *from >>= 1;
        }
        MatrixPlace { lane, item: place.lane % self.items() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layout(mnemonic: &str, element_bits: u32, family: Family, wave_size: WaveSize) -> MatrixLayout {
        MatrixLayout { shape: MatrixShape::of(mnemonic).unwrap(), element_bits, family, wave_size }
    }

    #[test]
    fn cdna_results_follow_the_formula_of_the_manual() {
        for name in ["32x32x1_2b_f32", "16x16x1_4b_f32", "4x4x1_16b_f32", "32x32x8_f16", "16x16x16_f16"] {
            let layout = layout(&format!("v_mfma_f32_{name}"), 32, Family::Gfx942, WaveSize::Wave64);
            let MatrixShape { m, n, blocks, .. } = layout.shape;
            let blocks_per_item = 64_u32.div_ceil(n * m / 4);
            let rows_per_item = 64 / blocks_per_item / n;
            let groups = m / (4 * rows_per_item);
            for (b, i) in (0..blocks).flat_map(|b| (0..m).map(move |i| (b, i))) {
                let item = i % 4 + 4 * (i / (4 * rows_per_item) + groups * (b / blocks_per_item));
                let lane = 3 + n * (i / 4 % rows_per_item + rows_per_item * (b % blocks_per_item));
                assert_eq!(layout.result(b, i, 3), MatrixPlace { lane, item }, "{name}");
            }
        }
    }

    #[test]
    fn rdna4_factors_follow_the_bit_patterns_of_the_manual() {
        use WaveSize::{Wave32, Wave64};
        // The bits of K that make up the group of 16 lanes, and the item, highest first.
        let patterns = [
            (16, 16, Wave32, &[2_u32][..], &[3_u32, 1, 0][..]),
            (16, 16, Wave64, &[3, 2], &[1, 0]),
            (8, 16, Wave32, &[3], &[2, 1, 0]),
            (8, 16, Wave64, &[2, 3], &[1, 0]),
            (4, 16, Wave32, &[3], &[2, 1, 0]),
            (4, 16, Wave64, &[3], &[2, 1, 0]),
            (4, 32, Wave32, &[4], &[3, 2, 1, 0]),
            (4, 32, Wave64, &[3, 4], &[2, 1, 0]),
        ];
        for (bits, depth, wave_size, group, item) in patterns {
            let layout = layout(&format!("v_wmma_f32_16x16x{depth}_f16"), bits, Family::Gfx1201, wave_size);
            for k in 0..depth {
                let pick = |places: &[u32]| places.iter().fold(0, |value, place| value << 1 | k >> place & 1);
                assert_eq!(layout.factor(0, 5, k), MatrixPlace { lane: 16 * pick(group) + 5, item: pick(item) });
            }
        }
    }

    #[test]
    fn old_names_imply_their_blocks() {
        let names = ["f32_32x32x1f32", "f32_4x4x2bf16", "f32_16x16x4bf16_1k", "i32_32x32x8i8", "f64_4x4x4f64"];
        let blocks = names.map(|name| MatrixShape::of(&format!("v_mfma_{name}")).unwrap().blocks);
        assert_eq!(blocks, [2, 16, 4, 1, 4]);
    }

    #[test]
    fn cdna4_splits_a_lanes_bytes_but_not_its_narrower_elements() {
        let place = |bits| {
            layout("v_mfma_f32_16x16x128_f8f6f4", bits, Family::Gfx950, WaveSize::Wave64).factor(0, 3, 64 + 16 + 5)
        };
        assert_eq!(place(8), MatrixPlace { lane: 16 + 3, item: 16 + 5 });
        assert_eq!([place(6), place(4)], [MatrixPlace { lane: 32 + 3, item: 16 + 5 }; 2]);
    }
}
