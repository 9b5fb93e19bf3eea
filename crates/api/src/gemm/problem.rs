//! What a GEMM runs on: its sizes, its data, and how its tensors lie in memory.

use super::{Gemm, Solution};
use crate::generator::{Arguments, ScaleMode};

/// A matrix on the host.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix {
    shape: [usize; 2],
    values: Vec<f32>,
}

impl Matrix {
    /// The most elements of one that is validated. A later release may raise it.
    pub const MAX_ELEMENTS: usize = 1 << 28;

    /// The matrix with so many rows and columns, and with `element(row, column)` in each place.
    pub fn from_fn([rows, columns]: [usize; 2], mut element: impl FnMut(usize, usize) -> f32) -> Self {
        let values = (0..rows * columns).map(|at| element(at / columns, at % columns)).collect();
        Self { shape: [rows, columns], values }
    }

    /// Its rows and columns.
    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    /// Its elements, row after row.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    pub(super) fn row(&self, row: usize) -> &[f32] {
        &self.values[row * self.shape[1]..][..self.shape[1]]
    }

    pub(super) fn transposed(&self) -> Self {
        Self::from_fn([self.shape[1], self.shape[0]], |row, column| self.row(column)[row])
    }
}

/// The sizes and the data of one run. Each value is rounded to its tensor's type.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Problem {
    /// M, N and K.
    pub sizes: [u32; 3],
    /// What multiplies A·B.
    pub alpha: f32,
    /// What multiplies C.
    pub beta: f32,
    /// A, of M × K, and B, of K × N, however memory holds them. Without one, it is random and signed.
    pub factors: [Option<Matrix>; 2],
    /// C, of M × N, likewise.
    pub c: Option<Matrix>,
    /// Their scales, with a block of K in place of each element; 1 × 1 for a single scale.
    pub scales: [Option<Matrix>; 2],
    /// The elements by which each stride exceeds the least that it can be.
    pub padding: u32,
    /// The seed of what is random.
    pub seed: u64,
}

/// How one of a problem's tensors lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(hidden)]
pub struct Layout {
    /// Its parameter: `a`, `b`, `scale_a`, `scale_b`, `c` or `d`.
    pub name: &'static str,
    /// The elements from one column to the next.
    pub stride: usize,
    /// Its size, up to its last element.
    pub bytes: usize,
    bits: usize,
    /// The elements after each inline scale.
    block: Option<usize>,
}

impl Layout {
    fn new(name: &'static str, [length, lines]: [usize; 2], bits: u32, padding: u32, block: Option<usize>) -> Self {
        let bits = bits as usize;
        let unit = block.unwrap_or(8 >> bits.trailing_zeros().min(3));
        let stride = (length + padding as usize).next_multiple_of(unit);
        let layout = Self { name, stride, bytes: 0, bits, block };
        let end = || layout.bit(lines - 1, length - 1).saturating_add(bits).div_ceil(8);
        Self { bytes: if lines == 0 || length == 0 { 0 } else { end() }, ..layout }
    }

    /// Where an element starts.
    pub(super) fn bit(&self, line: usize, at: usize) -> usize {
        let element = line.saturating_mul(self.stride).saturating_add(at);
        let scales = self.block.map_or(0, |block| element / block + 1);
        element.saturating_mul(self.bits).saturating_add(scales.saturating_mul(8))
    }
}

impl Problem {
    /// Random data of these sizes, with an alpha of 2 and a beta of 0.5.
    pub fn new(sizes: [u32; 3]) -> Self {
        Self { sizes, alpha: 2.0, beta: 0.5, factors: [None, None], c: None, scales: [None, None], padding: 0, seed: 0 }
    }

    /// Random data of sizes that are quick to validate, and that end within a tile where these do.
    pub fn reduced(&self, gemm: &Gemm) -> Self {
        let whole_tiles = [1, 1, 2 * gemm.kernel.resources().steps_per_pass + 2];
        let sizes = [0, 1, 2].map(|axis| {
            let (size, tile) = (self.sizes[axis], gemm.kernel.tuning().tile[axis].unwrap_or(1));
            size.min(whole_tiles[axis] * tile + size.saturating_sub(1) % tile + 1)
        });
        let scales = self.scales.clone().map(|scales| scales.filter(|scales| scales.shape == [1, 1]));
        Self { sizes, factors: [None, None], c: None, scales, ..*self }
    }

    /// How A, B, their scales, C and D lie in memory for a solution.
    #[doc(hidden)]
    pub fn layouts(&self, solution: &Solution) -> [Layout; 6] {
        let ([m, n, k], block) = (self.sizes.map(|size| size as usize), solution.scale_block.max(1) as usize);
        let [[a, scale_a], [b, scale_b]] =
            [(0, m, ["a", "scale_a"]), (1, n, ["b", "scale_b"])].map(|(side, rows, names)| {
                let operand = solution.operands[side];
                let order = |depth| if operand.transposed == (side == 0) { [depth, rows] } else { [rows, depth] };
                let scales = match operand.scale_mode {
                    ScaleMode::Separate => order(k.div_ceil(block)),
                    ScaleMode::SingleScale => [1, 1],
                    _ => [0, 0],
                };
                let inline = (operand.scale_mode == ScaleMode::Inline).then_some(block);
                let data = Layout::new(names[0], order(k), operand.data_type.bits(), self.padding, inline);
                [data, Layout::new(names[1], scales, 8, 0, None)]
            });
        let result =
            |name, index: usize| Layout::new(name, [m, n], solution.result_types[index].bits(), self.padding, None);
        [a, b, scale_a, scale_b, result("c", 0), result("d", 1)]
    }

    /// All of a launch's arguments but the addresses.
    pub(super) fn arguments(&self, solution: &Solution) -> Arguments {
        let ([m, n, k], [a, b, .., c, d]) = (self.sizes, self.layouts(solution));
        let mut arguments = Arguments::default();
        arguments.set("m", m).set("n", n).set("k", k).set("alpha", self.alpha).set("beta", self.beta);
        for Layout { name, stride, .. } in [a, b, c, d] {
            arguments.set(&format!("ld{name}"), stride as u64);
        }
        arguments
    }
}
