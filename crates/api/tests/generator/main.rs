//! The kernel generator, with its kernels run on the emulator under the checker.
#![allow(clippy::unwrap_used, clippy::panic, reason = "the tests' helpers fail by panicking too")]

mod effects;
mod elementwise;
mod loops;
mod sweep;
mod timing;

use wavetank_api::gemm::{self, Gemm, Problem, Solution};
use wavetank_api::generator::Error;
use wavetank_api::settings::Settings;

/// From words such as `arch=gfx942`. `types` and `trans` set both A and B.
fn solution(settings: &str) -> Result<Solution, Error> {
    let mut solution = Solution::default();
    for (key, value) in settings.split_whitespace().filter_map(|setting| setting.split_once('=')) {
        match key {
            "types" => ["type_A", "type_B"].iter().try_for_each(|key| solution.set(key, value)),
            "trans" => solution.set("trans_A", &value[..1]).and_then(|()| solution.set("trans_B", &value[1..])),
            _ => solution.set(key, value),
        }?;
    }
    Ok(solution)
}

fn generate(settings: &str) -> Result<Gemm, Error> {
    gemm::generate(&solution(settings)?)
}

/// What is wrong with a run in which waves are shuffled and loads are late, if anything. A warning counts.
fn fault(gemm: &Gemm, problem: &Problem) -> Option<String> {
    let mut settings = Settings::default();
    settings.seed = Some(problem.seed);
    match gemm::validate(gemm, problem, &settings) {
        Ok(run) if run.is_right() && run.findings.findings.is_empty() => None,
        Ok(run) => Some(format!("{} wrong, {:?}, {:?}", run.wrong, run.first_wrong, run.findings.findings.first())),
        Err(error) => Some(error.to_string()),
    }
}
