//! `wavetank check`: missing waits and hazards on all paths, without running anything.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail};
use wavetank_api::settings::LogLevel;
use wavetank_check::findings::{EXIT_FINDINGS, Report, Severity};
use wavetank_check::{Renderer, Subject, Suppressions};
use wavetank_isa::Target;

use crate::findings::{self, counted};
use crate::{input, log};

/// Find missing waits and hazards in machine code, without running it
#[derive(clap::Args)]
#[command(after_help = "Exits with 66 after a finding of severity `error`. `--log-level error` prints only those.")]
pub struct Args {
    /// A code object, a bundle, or a host program or library that holds bundles
    object: PathBuf,
    /// Only the code that this GPU would run
    #[arg(long, value_name = "TARGET")]
    gpu: Option<Target>,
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
    // With standard error gone there is no one left to tell, but the status still counts.
    let _ = print(&report);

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
    let path = args.object.display();
    let suppressions =
        args.suppressions.as_deref().map(Suppressions::read).transpose().map_err(|cause| anyhow!(cause))?;
    let mut checked = [0; 2];
    for object in input::code_objects(&args.object, args.gpu)? {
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
        ([0, 0], Some(name)) => bail!("{path} has no kernel `{name}`; `wavetank info` lists its kernels"),
        ([0, 0], None) => bail!("{path} has no kernel or function to check"),
        _ => Ok(checked),
    }
}

/// Errors come last, where a terminal leaves them in sight.
fn print(report: &Report) -> io::Result<()> {
    let (mut renderer, mut out) = (Renderer::default(), BufWriter::new(io::stderr().lock()));
    let levels =
        [(Severity::Note, LogLevel::Warn), (Severity::Warning, LogLevel::Warn), (Severity::Error, LogLevel::Error)];
    let mut lacks_lines = false;
    for (severity, _) in levels.into_iter().filter(|&(_, level)| log::is_on(level)) {
        for finding in report.notes.iter().chain(&report.findings).filter(|finding| finding.severity == severity) {
            renderer.write(&mut out, finding)?;
            lacks_lines |= finding.sites.iter().all(|site| site.stack.is_empty());
        }
    }
    out.flush()?;
    if lacks_lines {
        log::say(LogLevel::Warn, "compile with -g to see source lines");
    }
    Ok(())
}
