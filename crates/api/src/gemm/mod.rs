//! Generate a GEMM, D = alpha·A·B + beta·C, prove it right on the emulator, and time and tune it by the model.
//!
//! ```
//! use wavetank_api::gemm::{self, Problem, Solution};
//! use wavetank_api::settings::Settings;
//!
//! let mut solution = Solution::default();
//! for (key, value) in [("arch", "gfx1201"), ("type_A", "half"), ("type_B", "half"), ("wgts", "64x64x32")] {
//!     solution.set(key, value)?;
//! }
//! let validation = gemm::validate(&gemm::generate(&solution)?, &Problem::new([70, 33, 100]), &Settings::default())?;
//! assert!(validation.is_right());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod data;
mod estimate;
mod format;
mod problem;
mod reference;
mod tune;

pub use wavetank_gen::gemm::{Entry, Gemm, KEYS, Key, LoadPath, Operand, Solution, StorePath, read_yaml, type_name};

use data::Data;
pub use estimate::{estimate, profile};
#[doc(hidden)]
pub use problem::Layout;
pub use problem::{Matrix, Problem};
pub use reference::Mismatch;
#[doc(hidden)]
pub use tune::{Point, Trial};
pub use tune::{Progress, Ranked, Ranking, Search};
use wavetank_timing::machine::Card;

use crate::Gpu;
use crate::check::Kinds;
use crate::findings::Report;
use crate::generator::{Error, Prepared, RunError, StreamK};
use crate::settings::Settings;

/// Generates a solution's kernel. Unless it says otherwise, Stream-K has a workgroup for each compute unit of the card.
pub fn generate(solution: &Solution) -> Result<Gemm, Error> {
    let mut solution = solution.clone();
    if solution.tuning.stream_k != StreamK::None {
        let units = Card::of(solution.target()?.processor).compute_units;
        solution.tuning.workgroups.get_or_insert(units);
    }
    solution.generate()
}

/// What came of running a GEMM.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Validation {
    /// The M, N and K that it ran at.
    pub sizes: [u32; 3],
    /// The result.
    pub d: Matrix,
    /// The norm of its difference from the host's, over the norm of that.
    pub rnorm: f64,
    /// How many elements are further off than rounding explains.
    pub wrong: usize,
    /// The first of them.
    pub first_wrong: Option<Mismatch>,
    /// Whether the kernel wrote between the columns of D.
    pub overwrote_padding: bool,
    /// What the checker found.
    pub findings: Report,
}

impl Validation {
    /// Whether the result is right, and the checker found no error.
    pub fn is_right(&self) -> bool {
        self.wrong == 0 && !self.overwrote_padding && !self.findings.has_errors()
    }
}

/// Runs a GEMM on an emulated GPU of its target, under the checker, and compares each element with the host's.
///
/// Unless the settings name some kinds of mistake, the checker looks for all.
pub fn validate(gemm: &Gemm, problem: &Problem, settings: &Settings) -> Result<Validation, RunError> {
    let (gpu, check) = (Some(gemm.kernel.target().to_string()), settings.check.or(Some(Kinds::ALL)));
    let gpu = Gpu::new(&Settings { gpu, check, ..settings.clone() })?;
    let data = Data::new(&gpu, gemm, problem)?;
    Prepared::new(&gpu, &gemm.kernel, &data.arguments)?.run()?;
    let findings = gpu.take_findings();
    let (d, overwrote_padding) = data.result()?;
    let (rnorm, wrong, first_wrong) = reference::compare(&data, problem, &d);
    Ok(Validation { sizes: problem.sizes, d, rnorm, wrong, first_wrong, overwrote_padding, findings })
}
