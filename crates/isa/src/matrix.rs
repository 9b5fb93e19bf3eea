//! Where the elements of a matrix instruction's operands lie among lanes and registers.
//!
//! The sources are section 7.1.4 of the CDNA 3 manual, 7.9 of RDNA 3's and 7.12.2 of RDNA 4's.

use crate::{Generation, WaveSize};

/// The sizes of a dense matrix instruction, which computes `blocks` products of M × K by K × N.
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
}

impl MatrixShape {
    /// Reads `16x16x4` or `16x16x4_4b` in a mnemonic, as they are spelt from gfx942 on.
    pub fn of(mnemonic: &str) -> Option<Self> {
        let mut parts = mnemonic.split('_').skip_while(|part| !part.starts_with(|c: char| c.is_ascii_digit()));
        let mut sizes = parts.next()?.split('x').map(|size| size.parse().ok().filter(|&size| size > 0));
        let blocks = parts.next().and_then(|part| part.strip_suffix('b')?.parse().ok()).unwrap_or(1);
        Some(Self { m: sizes.next()??, n: sizes.next()??, k: sizes.next()??, blocks })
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

/// The layout of a dense matrix instruction with square results of up to 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MatrixLayout {
    /// Its sizes.
    pub shape: MatrixShape,
    /// The bits in an element of A and B.
    pub element_bits: u32,
    /// The instruction set.
    pub generation: Generation,
    /// The wave size.
    pub wave_size: WaveSize,
}

impl MatrixLayout {
    /// The place of `A[index][k]`, and of `B[k][index]`. On gfx11 every later group of 16 lanes holds a copy.
    pub fn factor(&self, block: u32, index: u32, k: u32) -> MatrixPlace {
        let MatrixShape { m, k: depth, blocks, .. } = self.shape;
        let (group, item) = match self.generation {
            Generation::Gfx9 | Generation::Gfx10 => {
                let per_lane = (depth * m * blocks / 64).max(1);
                (block + blocks * (k / per_lane), k % per_lane)
            }
            Generation::Gfx11 => (0, k),
            Generation::Gfx12 => {
                // In wave32, runs of K alternate between the two groups. Wave64 moves each lane's later registers to
                // the upper 32 lanes, where there are several.
                let run = (64 / self.element_bits).min(depth / 2);
                let (group, item) = (k / run % 2, k / (2 * run) * run + k % run);
                let per_lane = (depth / 4).max(32 / self.element_bits);
                match self.wave_size {
                    WaveSize::Wave32 => (group, item),
                    WaveSize::Wave64 => (group + 2 * (item / per_lane), item % per_lane),
                }
            }
        };
        MatrixPlace { lane: index + m * group, item }
    }

    /// The place of `D[row][column]`, and of C's. On gfx11 an item takes a whole register, even if it has 16 bits.
    pub fn result(&self, block: u32, row: u32, column: u32) -> MatrixPlace {
        let MatrixShape { m, n, .. } = self.shape;
        let groups = self.wave_size.lanes() / n;
        let (group, item) = match (self.generation, self.wave_size) {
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

#[cfg(test)]
mod tests {
    use super::*;

    fn layout(mnemonic: &str, element_bits: u32, generation: Generation, wave_size: WaveSize) -> MatrixLayout {
        MatrixLayout { shape: MatrixShape::of(mnemonic).unwrap(), element_bits, generation, wave_size }
    }

    #[test]
    fn cdna_results_follow_the_formula_of_the_manual() {
        for name in ["32x32x1_2b_f32", "16x16x1_4b_f32", "4x4x1_16b_f32", "32x32x8_f16", "16x16x16_f16"] {
            let layout = layout(&format!("v_mfma_f32_{name}"), 32, Generation::Gfx9, WaveSize::Wave64);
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
            let layout = layout(&format!("v_wmma_f32_16x16x{depth}_f16"), bits, Generation::Gfx12, wave_size);
            for k in 0..depth {
                let pick = |places: &[u32]| places.iter().fold(0, |value, place| value << 1 | k >> place & 1);
                assert_eq!(layout.factor(0, 5, k), MatrixPlace { lane: 16 * pick(group) + 5, item: pick(item) });
            }
        }
    }
}
