//! `wavetank gemm benchmark`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use wavetank_api::Estimate;
use wavetank_api::gemm::{self, Problem};
use wavetank_api::settings::Settings;

use super::result::{Outcome, Runs};
use super::{generate, problem, validate};
use crate::profile;

/// Estimate a kernel's time on its card by the timing model, and validate it at a smaller size
#[derive(clap::Args)]
pub struct Args {
    /// Write the solution, the problem and the modelled times to this file
    #[arg(long, value_name = "FILE")]
    yaml: Option<PathBuf>,
    /// Do not validate it
    #[arg(long = "noCheck", aliases = ["nocheck", "no-check"], value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_value_t = false, hide_default_value = true, default_missing_value = "true")]
    #[arg(action = clap::ArgAction::Set, value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    no_check: bool,
    /// Also run all of it, and write a modelled thread trace into this folder, for `trace report`
    #[arg(long, value_name = "DIR")]
    profile: Option<PathBuf>,
    #[command(flatten)]
    pub source: generate::Source,
    #[command(flatten)]
    problem: problem::Flags,
    #[command(flatten)]
    runs: Runs,
}

pub fn microseconds(estimate: &Estimate) -> f64 {
    estimate.time.as_secs_f64() * 1e6
}

pub fn teraflops(estimate: &Estimate, problem: &Problem) -> f64 {
    2e-6 * problem.sizes.map(f64::from).iter().product::<f64>() / microseconds(estimate)
}

/// The label that every modelled figure needs.
pub fn label(Estimate { card, median_error, extrapolated, .. }: &Estimate) -> String {
    match extrapolated {
        true => format!("modelled on {card} (extrapolated from another target, so its error is unknown)"),
        false => format!("modelled on {card} (median error {:.0}%)", 100.0 * median_error),
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (gemm, config) = args.source.open()?;
    let problem = args.problem.problem(&config, [None; 3])?;
    let (estimate, [m, n, k]) = (gemm::estimate(&gemm, &problem)?, problem.sizes);
    let mut settings = Settings::default();
    let validation = (!args.no_check).then(|| gemm::validate(&gemm, &problem.reduced(&gemm), &settings)).transpose()?;
    let outcome =
        Outcome { gemm: &gemm, problem: &problem, time: Some((&estimate, args.runs)), validation: validation.as_ref() };
    args.yaml.iter().try_for_each(|path| outcome.write(path))?;

    let status = validation.as_ref().map_or(Ok(ExitCode::SUCCESS), validate::conclude)?;
    let (time, rate) = (microseconds(&estimate), teraflops(&estimate, &problem));
    writeln!(io::stdout(), "{m}x{n}x{k}: {time:.1} µs and {rate:.1} TFLOPS, {}", label(&estimate))?;
    if let Some(folder) = &args.profile {
        settings.profile = Some(folder.clone());
        profile::announcing(&settings, || Ok(gemm::profile(&gemm, &problem, folder)?))?;
    }
    Ok(status)
}
