//! The flags that make a problem.

use std::str::FromStr;

use anyhow::{Context, Result};
use wavetank_api::gemm::{Matrix, Problem};
use wavetank_api::generator::ScaleMode;

use super::solution::Config;

const DEFAULT_SIZES: [u32; 3] = [3072, 4096, 4096];

/// The sizes and the scalars to run with.
#[derive(clap::Args)]
#[command(next_help_heading = "Problem (a result file that is given to --config sets these too)")]
#[group(id = "problem")]
pub struct Flags {
    /// The rows of A and D [default: 3072]
    #[arg(long = "M", alias = "m", short = 'M', value_name = "N")]
    m: Option<u32>,
    /// The columns of B and D [default: 4096]
    #[arg(long = "N", alias = "n", short = 'N', value_name = "N")]
    n: Option<u32>,
    /// The columns of A and the rows of B [default: 4096]
    #[arg(long = "K", alias = "k", short = 'K', value_name = "N")]
    k: Option<u32>,
    /// What multiplies A·B [default: 2]
    #[arg(long, allow_negative_numbers = true)]
    alpha: Option<f32>,
    /// What multiplies C [default: 0.5]
    #[arg(long, allow_negative_numbers = true)]
    beta: Option<f32>,
    /// A's single scale [default: random]
    #[arg(long = "scaleValue_A", value_name = "SCALE")]
    scale_a: Option<f32>,
    /// B's single scale [default: random]
    #[arg(long = "scaleValue_B", value_name = "SCALE")]
    scale_b: Option<f32>,
    /// Leave so many elements between the columns of each matrix [default: 0]
    #[arg(long, value_name = "N")]
    padding: Option<u32>,
}

/// A flag, or else the file's key.
fn setting<T: FromStr>(flag: Option<T>, config: &Config, key: &str) -> Result<Option<T>> {
    let Some(entry) = config.problem.iter().find(|entry| flag.is_none() && entry.key.eq_ignore_ascii_case(key)) else {
        return Ok(flag);
    };
    let wrong = || format!("line {} of the solution: {key} cannot be `{}`", entry.line, entry.value);
    entry.value.parse().ok().with_context(wrong).map(Some)
}

impl Flags {
    /// A size that has no flag is that of the user's arrays, if they have one.
    pub fn problem(&self, config: &Config, of_arrays: [Option<u32>; 3]) -> Result<Problem> {
        let mut problem = Problem::new(DEFAULT_SIZES);
        for (axis, (flag, key)) in [(self.m, "M"), (self.n, "N"), (self.k, "K")].into_iter().enumerate() {
            problem.sizes[axis] = setting(flag.or(of_arrays[axis]), config, key)?.unwrap_or(DEFAULT_SIZES[axis]);
        }
        problem.alpha = setting(self.alpha, config, "alpha")?.unwrap_or(problem.alpha);
        problem.beta = setting(self.beta, config, "beta")?.unwrap_or(problem.beta);
        problem.padding = setting(self.padding, config, "padding")?.unwrap_or(0);
        for (side, (flag, key)) in
            [(self.scale_a, "scaleValue_A"), (self.scale_b, "scaleValue_B")].into_iter().enumerate()
        {
            // rocRoller's scripts give a 1 even where there is no single scale.
            let counts =
                |&scale: &f32| scale != 1.0 || config.solution.operands[side].scale_mode == ScaleMode::SingleScale;
            problem.scales[side] =
                setting(flag, config, key)?.filter(counts).map(|scale| Matrix::from_fn([1, 1], |_, _| scale));
        }
        Ok(problem)
    }
}
