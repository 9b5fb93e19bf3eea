//! `wavetank gemm validate`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use wavetank_api::Stop;
use wavetank_api::gemm::{self, Mismatch, Validation};
use wavetank_api::generator::RunError;
use wavetank_api::settings::{LogLevel, Settings};

use super::result::Outcome;
use super::{WRONG_RESULT, arrays, generate, problem};
use crate::{findings, log};

/// Past so many multiplications, a checked run takes more than a few seconds.
const LONG: u64 = 1 << 31;

/// Run a kernel on the emulator under the checker, and compare each element with the host's
#[derive(clap::Args)]
pub struct Args {
    /// Write the solution, the problem and the result to this file
    #[arg(long, value_name = "FILE")]
    yaml: Option<PathBuf>,
    #[command(flatten)]
    pub source: generate::Source,
    #[command(flatten)]
    problem: problem::Flags,
    #[command(flatten)]
    arrays: arrays::Flags,
    #[command(flatten)]
    check: findings::Flags,
    #[command(flatten)]
    findings: findings::Files,
}

pub fn run(args: Args) -> Result<ExitCode> {
    args.findings.record(|report| {
        let (arrays, mut settings) = (args.arrays.read()?, Settings::from_env()?);
        args.check.apply(&mut settings)?;
        let (gemm, config) = args.source.open()?;
        let mut problem = args.problem.problem(&config, arrays.sizes())?;
        arrays.put_in(&mut problem);
        problem.seed = settings.seed.unwrap_or(0);
        let [m, n, k] = problem.sizes;
        if (u64::from(m) * u64::from(n)).saturating_mul(k.into()) > LONG {
            log::say(
                LogLevel::Warn,
                format_args!("checking {m}x{n}x{k} takes a while; --M, --N and --K set a smaller problem"),
            );
        }
        let validation = gemm::validate(&gemm, &problem, &settings).inspect_err(|error| {
            if let RunError::Stop(Stop::Fault(finding)) = error {
                report.add((**finding).clone());
            }
        })?;
        report.clone_from(&validation.findings);
        args.arrays.write(&validation.d)?;
        let outcome = Outcome { gemm: &gemm, problem: &problem, time: None, validation: Some(&validation) };
        args.yaml.iter().try_for_each(|path| outcome.write(path))?;
        conclude(&validation)
    })
}

/// Says whether the result is right. If it is not, that decides the status even if `head` has closed the pipe.
pub fn conclude(validation: &Validation) -> Result<ExitCode> {
    let (written, right) = (show(validation), validation.is_right());
    Ok(if right { written.map(|()| ExitCode::SUCCESS)? } else { ExitCode::from(WRONG_RESULT) })
}

fn show(validation: &Validation) -> io::Result<()> {
    let Validation { sizes: [m, n, k], rnorm, findings, .. } = validation;
    findings::print(&findings.findings);
    let (mut out, verdict) = (io::stdout(), if validation.is_right() { "right" } else { "WRONG" });
    writeln!(
        out,
        "{m}x{n}x{k}: {verdict} (relative error {rnorm:.1e}; checker: {})",
        findings::summary(findings, false)
    )?;
    if let Some(Mismatch { row, column, got, expected, .. }) = validation.first_wrong {
        let count = findings::counted(validation.wrong, "wrong element");
        writeln!(out, "{count}; the first is D[{row}][{column}], which is {got} and should be {expected}")?;
    }
    if validation.overwrote_padding {
        writeln!(out, "the kernel wrote between the columns of D")?;
    }
    Ok(())
}
