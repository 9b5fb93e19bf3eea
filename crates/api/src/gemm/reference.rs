//! The host's product, in double precision, and how far a right result may be from it.

use std::num::NonZeroUsize;
use std::thread;

use super::data::Data;
use super::{Matrix, Problem};

/// An element of D that is wrong.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mismatch {
    /// Its row.
    pub row: usize,
    /// Its column.
    pub column: usize,
    /// What the kernel gave.
    pub got: f32,
    /// What the host did.
    pub expected: f64,
}

fn dot(a: &[f32], b: &[f32]) -> f64 {
    // Several sums, so that the compiler can keep them in one vector.
    let ((a, a_rest), (b, b_rest), mut sums) = (a.as_chunks::<8>(), b.as_chunks::<8>(), [0.0; 8]);
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|index| sums[index] + f64::from(a[index]) * f64::from(b[index]));
    }
    a_rest.iter().zip(b_rest).map(|(&a, &b)| f64::from(a) * f64::from(b)).chain(sums).sum()
}

/// The relative norm of the error, the number of wrong elements, and the first.
///
/// Summing K terms in single precision, in any order, errs by about √K·ε times the sum of their magnitudes, which the
/// norms of the row and the column bound. An element is right if it is what some value that near rounds to.
pub fn compare(data: &Data, problem: &Problem, d: &Matrix) -> (f64, usize, Option<Mismatch>) {
    let ([m, n], [a, b, c]) = (d.shape(), &data.values);
    let (alpha, beta) = (f64::from(problem.alpha), f64::from(problem.beta));
    let unit = (4.0 + f64::from(problem.sizes[2]).sqrt()) * f64::from(f32::EPSILON);
    let column_norms: Vec<_> = (0..n).map(|column| dot(b.row(column), b.row(column)).sqrt()).collect();
    let band = |rows: std::ops::Range<usize>| {
        let (mut squares, mut wrong, mut first) = ([0.0; 2], 0, None);
        for row in rows {
            let row_norm = dot(a.row(row), a.row(row)).sqrt();
            for (column, (&got, column_norm)) in d.row(row).iter().zip(&column_norms).enumerate() {
                let addend = if beta == 0.0 { 0.0 } else { beta * f64::from(c.row(row)[column]) };
                let expected = alpha * dot(a.row(row), b.row(column)) + addend;
                let slack = if expected.is_finite() {
                    unit * (alpha.abs() * row_norm * column_norm + addend.abs())
                } else {
                    0.0
                };
                let [low, high] =
                    [expected - slack, expected + slack].map(|bound| data.result_format.round(bound as f32));
                // A type without infinity overflows to NaN.
                let right = if got.is_nan() {
                    low.is_nan() || high.is_nan()
                } else {
                    !(got < low || got > high || low.is_nan() && high.is_nan())
                };
                if !right {
                    wrong += 1;
                    first.get_or_insert(Mismatch { row, column, got, expected });
                }
                if got.is_finite() && expected.is_finite() {
                    squares = [squares[0] + (f64::from(got) - expected).powi(2), squares[1] + expected * expected];
                }
            }
        }
        (squares, wrong, first)
    };
    let (rows, band) = (m.div_ceil(thread::available_parallelism().map_or(1, NonZeroUsize::get)).max(64), &band);
    let bands: Vec<_> = thread::scope(|scope| {
        let workers: Vec<_> =
            (0..m).step_by(rows).map(|row| scope.spawn(move || band(row..m.min(row + rows)))).collect();
        workers
            .into_iter()
            .map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    let [error, size] = [0, 1].map(|index| bands.iter().map(|band| band.0[index]).sum::<f64>());
    let rnorm = if error == 0.0 { 0.0 } else { (error / size).sqrt() };
    (rnorm, bands.iter().map(|band| band.1).sum(), bands.iter().find_map(|band| band.2))
}
