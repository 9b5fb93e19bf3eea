//! The user's matrices, in `.npy` files.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use half::{bf16, f16};
use wavetank_api::gemm::{Matrix, Problem};
use wavetank_api::signature::Element;

use crate::npy::{self, Header};

/// The files.
#[derive(clap::Args)]
#[command(next_help_heading = "Data (.npy files, which also give the sizes; what is missing is random)")]
#[group(id = "data")]
pub struct Flags {
    /// A, of M × K whatever --trans_A says. It is rounded to its type, as the others are
    #[arg(long = "A", value_name = "FILE")]
    a: Option<PathBuf>,
    /// B, of K × N
    #[arg(long = "B", value_name = "FILE")]
    b: Option<PathBuf>,
    /// C, of M × N
    #[arg(long = "C", value_name = "FILE")]
    c: Option<PathBuf>,
    /// The values of A's scales, of M × blocks
    #[arg(long = "scales_A", value_name = "FILE")]
    scales_a: Option<PathBuf>,
    /// Those of B's, of blocks × N
    #[arg(long = "scales_B", value_name = "FILE")]
    scales_b: Option<PathBuf>,
    /// Write the result here, as float32
    #[arg(long = "D", value_name = "FILE")]
    d: Option<PathBuf>,
}

/// A, B, C and the scales of A and B.
pub struct Arrays([Option<Matrix>; 5]);

impl Flags {
    pub fn read(&self) -> Result<Arrays> {
        let paths = [&self.a, &self.b, &self.c, &self.scales_a, &self.scales_b];
        let [a, b, c, scales_a, scales_b] = paths
            .map(|path| path.as_ref().map(|path| read(path).with_context(|| path.display().to_string())).transpose());
        Ok(Arrays([a?, b?, c?, scales_a?, scales_b?]))
    }

    pub fn write(&self, d: &Matrix) -> Result<()> {
        let Some(path) = &self.d else { return Ok(()) };
        npy::write(path, &Header::new(Element { kind: 'f', size: 4 }, d.shape().into()), |offset, piece| {
            let places = piece.as_chunks_mut().0.iter_mut();
            places.zip(&d.values()[offset / 4..]).for_each(|(place, value)| *place = value.to_le_bytes());
            Ok(())
        })
    }
}

impl Arrays {
    /// M, N and K, as far as they show.
    pub fn sizes(&self) -> [Option<u32>; 3] {
        let size = |array: usize, axis: usize| u32::try_from(self.0[array].as_ref()?.shape()[axis]).ok();
        [size(0, 0).or(size(2, 0)), size(1, 1).or(size(2, 1)), size(0, 1).or(size(1, 0))]
    }

    pub fn put_in(self, problem: &mut Problem) {
        let [a, b, c, scales_a, scales_b] = self.0;
        (problem.factors, problem.c) = ([a, b], c);
        problem.scales = [scales_a.or(problem.scales[0].take()), scales_b.or(problem.scales[1].take())];
    }
}

fn read(path: &Path) -> Result<Matrix> {
    let (Header { element, shape, fortran_order, .. }, data) = npy::read(path)?;
    let [rows, columns] = match shape[..] {
        [] | [1] => [1, 1],
        [rows, columns] => [rows, columns],
        _ => bail!("it must be a matrix, and its shape is {shape:?}"),
    };
    let decode = decoder(element).with_context(|| format!("it holds {element}; save it as float32"))?;
    let limit = Matrix::MAX_ELEMENTS;
    ensure!(
        rows.max(1).saturating_mul(columns.max(1)) <= limit,
        "a matrix has at most {limit} elements, not {rows} × {columns}"
    );
    Ok(Matrix::from_fn([rows, columns], |row, column| {
        let index = if fortran_order { column * rows + row } else { row * columns + column };
        let mut bits = [0; 8];
        bits[..element.size].copy_from_slice(&data.get(index * element.size, element.size));
        decode(u64::from_le_bytes(bits))
    }))
}

/// From an element's bits to its value.
fn decoder(Element { kind, size }: Element) -> Option<fn(u64) -> f32> {
    Some(match (kind, size) {
        ('f', 2) => |bits| f16::from_bits(bits as u16).to_f32(),
        ('V', 2) => |bits| bf16::from_bits(bits as u16).to_f32(),
        ('f', 4) => |bits| f32::from_bits(bits as u32),
        ('f', 8) => |bits| f64::from_bits(bits) as f32,
        ('i', 1) => |bits| (bits as i8).into(),
        ('i', 2) => |bits| (bits as i16).into(),
        ('i', 4) => |bits| bits as i32 as f32,
        ('i', 8) => |bits| bits as i64 as f32,
        ('u' | 'b', 1 | 2 | 4 | 8) => |bits| bits as f32,
        _ => return None,
    })
}
