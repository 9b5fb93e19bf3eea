//! What can be checked of the generator without running a kernel. `wavetank-api`'s tests run them.
#![allow(clippy::unwrap_used, reason = "the tests' helpers fail by panicking too")]

mod inspection;
mod names;
mod refusals;
mod samples;
mod solutions;

use wavetank_gen::Error;
use wavetank_gen::gemm::{Gemm, Solution};

const SMALL: &str = "type_A=half type_B=half trans_A=T wgts=32x32x32";

fn solution(settings: &str) -> Result<Solution, Error> {
    let mut solution = Solution::default();
    settings
        .split(' ')
        .filter_map(|setting| setting.split_once('='))
        .try_for_each(|(key, value)| solution.set(key, value))?;
    Ok(solution)
}

fn generate(settings: &str) -> Result<Gemm, Error> {
    solution(settings)?.generate()
}
