//! A GEMM's inputs: on the host as numbers, and on the GPU as the kernel reads them.

use super::format::Format;
use super::{Gemm, Layout, Matrix, Operand, Problem};
use crate::generator::{Arguments, DataType, Error, RunError, ScaleMode};
use crate::{Buffer, Gpu, MemoryKind};

/// What fills the gaps between lines: a NaN in every type that has one, so that a stray read shows.
const FILLER: u8 = 0xff;

/// A problem in a GPU's memory. Each buffer ends with its last element, so that the checker sees any access past it.
pub struct Data {
    /// The values of all the kernel's parameters, but for the workspace.
    pub arguments: Arguments,
    /// D is the last.
    buffers: Vec<Buffer>,
    /// A and the transpose of B, with their scales applied, and C.
    pub values: [Matrix; 3],
    pub result_format: Format,
    ldd: usize,
}

struct Maker<'a> {
    gpu: &'a Gpu,
    gemm: &'a Gemm,
    problem: &'a Problem,
    random: fastrand::Rng,
    arguments: Arguments,
    buffers: Vec<Buffer>,
}

impl Data {
    /// Makes a problem's tensors, and puts them on the GPU.
    pub fn new(gpu: &Gpu, gemm: &Gemm, problem: &Problem) -> Result<Self, RunError> {
        let (random, solution) = (fastrand::Rng::with_seed(problem.seed), &gemm.solution);
        let mut maker =
            Maker { gpu, gemm, problem, random, arguments: problem.arguments(solution), buffers: Vec::new() };
        let [m, n, k] = problem.sizes.map(|size| size as usize);
        let padded = |size: usize| size.max(1) + problem.padding as usize;
        let too_large =
            |&[rows, columns]: &[usize; 2]| padded(rows).saturating_mul(padded(columns)) > Matrix::MAX_ELEMENTS;
        if let Some([rows, columns]) = [[m, k], [k, n], [m, n]].into_iter().find(too_large) {
            let limit = format!("a matrix to validate has at most {} elements with its padding", Matrix::MAX_ELEMENTS);
            return Err(Error::Arguments(format!("{limit}, not {rows} × {columns}")).into());
        }
        let [a, b, scale_a, scale_b, c_layout, d] = problem.layouts(solution);
        let (a, b) = (
            maker.factor(0, &solution.operands[0], [a, scale_a])?,
            maker.factor(1, &solution.operands[1], [b, scale_b])?,
        );
        let [c_format, result_format] = solution.result_types.map(|data_type| maker.format(data_type));
        let c = maker.values("C", problem.c.as_ref(), [m, n], c_format, |random| 2.0 * random.f32() - 1.0)?;
        maker.upload(c_layout, &encode(c_layout, &c.transposed(), c_format))?;
        maker.upload(d, &vec![FILLER; d.bytes])?;
        Ok(Self { arguments: maker.arguments, buffers: maker.buffers, values: [a, b, c], result_format, ldd: d.stride })
    }

    /// D, and whether anything between its columns has changed.
    pub fn result(&self) -> Result<(Matrix, bool), RunError> {
        let (buffer, size) = (&self.buffers[self.buffers.len() - 1], self.result_format.data_type.bits() as usize / 8);
        let (mut bytes, shape) = (vec![0; buffer.size()], self.values[2].shape());
        buffer.read(0, &mut bytes)?;
        let d = Matrix::from_fn(shape, |row, column| {
            let element = &bytes[(column * self.ldd + row) * size..][..size];
            self.result_format.decode(element.iter().rev().fold(0, |code, &byte| code << 8 | u32::from(byte)))
        });
        let mut gaps = bytes.chunks((self.ldd * size).max(1)).flat_map(|column| column.iter().skip(shape[0] * size));
        Ok((d, gaps.any(|&byte| byte != FILLER)))
    }
}

impl Maker<'_> {
    fn format(&self, data_type: DataType) -> Format {
        Format::new(data_type, self.gemm.kernel.target().processor)
    }

    fn values(
        &mut self,
        name: &str,
        given: Option<&Matrix>,
        shape: [usize; 2],
        format: Format,
        draw: impl Fn(&mut fastrand::Rng) -> f32,
    ) -> Result<Matrix, Error> {
        if let Some([rows, columns]) = given.map(Matrix::shape).filter(|&own| own != shape) {
            return Err(Error::Arguments(format!(
                "{name} must be {} × {}, not {rows} × {columns}",
                shape[0], shape[1]
            )));
        }
        let mut value =
            |row: usize, column: usize| given.map_or_else(|| draw(&mut self.random), |given| given.row(row)[column]);
        Ok(Matrix::from_fn(shape, |row, column| format.round(value(row, column))))
    }

    /// Uploads A or B, and gives it scaled, with K along its rows.
    fn factor(
        &mut self,
        side: usize,
        operand: &Operand,
        [layout, scale_layout]: [Layout; 2],
    ) -> Result<Matrix, RunError> {
        let (problem, block, name) = (self.problem, self.gemm.solution.scale_block as usize, ["A", "B"][side]);
        let (rows, k) = (problem.sizes[side] as usize, problem.sizes[2] as usize);
        let shape = |rows, depth| if side == 0 { [rows, depth] } else { [depth, rows] };
        let along_k = |matrix: Matrix| if side == 0 { matrix } else { matrix.transposed() };
        let (format, scale_format) = (self.format(operand.data_type), self.format(operand.scale_type));
        // The narrowest types have few values below 1.
        let range = if operand.data_type.bits() < 8 { 6.0 } else { 1.0 };
        let draw = |random: &mut fastrand::Rng| range * (2.0 * random.f32() - 1.0);
        let data = along_k(self.values(name, problem.factors[side].as_ref(), shape(rows, k), format, draw)?);
        let scale_shape = match operand.scale_mode {
            ScaleMode::Separate | ScaleMode::Inline => shape(rows, k.div_ceil(block)),
            ScaleMode::SingleScale => [1, 1],
            _ if problem.scales[side].is_some() => {
                return Err(Error::Arguments(format!("this kernel does not scale {name}")).into());
            }
            _ => [0, 0],
        };
        let (given, draw) =
            (problem.scales[side].as_ref(), |random: &mut fastrand::Rng| (3.0 * random.f32() - 2.0).exp2());
        let scales = along_k(self.values(&format!("the scales of {name}"), given, scale_shape, scale_format, draw)?);

        let lines =
            |matrix: &Matrix| if operand.transposed == (side == 0) { matrix.clone() } else { matrix.transposed() };
        let mut bytes = encode(layout, &lines(&data), format);
        if operand.scale_mode == ScaleMode::Inline {
            for (line, at) in (0..rows).flat_map(|line| (0..k).step_by(block).map(move |at| (line, at))) {
                scale_format.write(&mut bytes, layout.bit(line, at) - 8, scales.row(line)[at / block]);
            }
        } else {
            self.upload(scale_layout, &encode(scale_layout, &lines(&scales), scale_format))?;
        }
        self.upload(layout, &bytes)?;
        let scale = |row: usize, depth: usize| match operand.scale_mode {
            ScaleMode::None => 1.0,
            ScaleMode::SingleScale => scales.values()[0],
            _ => scales.row(row)[depth / block],
        };
        Ok(Matrix::from_fn(data.shape(), |row, depth| data.row(row)[depth] * scale(row, depth)))
    }

    fn upload(&mut self, layout: Layout, bytes: &[u8]) -> Result<(), RunError> {
        let bytes = if bytes.is_empty() { &[FILLER] } else { bytes };
        let buffer = self.gpu.allocate(bytes.len(), MemoryKind::Device)?;
        buffer.write(0, bytes)?;
        self.arguments.set(layout.name, buffer.address() as u64);
        self.buffers.push(buffer);
        Ok(())
    }
}

/// The bytes of a matrix whose rows are memory's lines.
fn encode(layout: Layout, lines: &Matrix, format: Format) -> Vec<u8> {
    let mut bytes = vec![FILLER; layout.bytes];
    for line in 0..lines.shape()[0] {
        lines
            .row(line)
            .iter()
            .enumerate()
            .for_each(|(at, &value)| format.write(&mut bytes, layout.bit(line, at), value));
    }
    bytes
}
