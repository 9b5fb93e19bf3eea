//! `wavetank check`: missing waits and hazards on all paths, without running anything.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail};
use wavetank_api::settings::LogLevel;
use wavetank_check::findings::{EXIT_FINDINGS, Report};
use wavetank_check::{Subject, Suppressions};

use crate::findings::{self, counted};
use crate::{input, log};

/// Find missing waits and hazards in machine code, without running it
#[derive(clap::Args)]
#[command(after_help = "Exits with 66 after a finding of severity `error`. `--log-level error` prints only those.")]
pub struct Args {
    #[command(flatten)]
    object: input::Object,
    /// Only this kernel or device function, by its mangled or its source name
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// Leave out the findings that this file names
    #[arg(long, value_name = "FILE")]
    suppressions: Option<PathBuf>,
    #[command(flatten)]
    files: findings::Files,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let ([functions, kernels], report) = args.files.record(|report| Ok((check(&args, report)?, report.clone())))?;
    let shown = findings::print(report.notes.iter().chain(&report.findings));
    if shown.iter().any(|finding| finding.sites.iter().all(|site| site.stack.is_empty())) {
        log::say(LogLevel::Warn, "compile with -g to see source lines");
    }

    let mut subjects = counted(kernels, "kernel");
    if functions > 0 {
        subjects += &format!(" and {}", counted(functions, "function"));
    }
    let summary = writeln!(io::stdout(), "{subjects}: {}", findings::summary(&report, true));
    if report.has_errors() {
        return Ok(ExitCode::from(EXIT_FINDINGS));
    }
    summary.context("cannot write the summary")?;
    Ok(ExitCode::SUCCESS)
}

/// Gives the numbers of device functions and of kernels that it checked.
fn check(args: &Args, report: &mut Report) -> Result<[usize; 2]> {
    let path = args.object.path.display();
    let suppressions =
        args.suppressions.as_deref().map(Suppressions::read).transpose().map_err(|cause| anyhow!(cause))?;
    let mut checked = [0; 2];
    for object in args.object.read()? {
        for subject in Subject::all(&object).with_context(|| path.to_string())? {
            if args.kernel.as_ref().is_none_or(|name| subject.is_called(name)) {
                subject.check(report);
                checked[usize::from(subject.is_kernel())] += 1;
            }
        }
    }
    for list in [&mut report.findings, &mut report.notes] {
        list.retain(|finding| !suppressions.as_ref().is_some_and(|suppressions| suppressions.covers(finding)));
    }
    match (checked, &args.kernel) {
        ([0, 0], Some(name)) => Err(input::no_kernel(&args.object.path, name)),
        ([0, 0], None) => bail!("{path} has no kernel or function to check"),
        _ => Ok(checked),
    }
}
