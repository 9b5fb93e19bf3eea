//! `wavetank check`: missing waits and hazards on all paths, without running anything.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use wavetank_api::settings::LogLevel;
use wavetank_check::findings::{EXIT_FINDINGS, Finding, Kind, Report, Severity};
use wavetank_check::{Renderer, Subject};
use wavetank_isa::Target;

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
    /// Write the findings to this file, as JSON
    #[arg(long, value_name = "FILE")]
    findings: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut report = Report::default();
    let checked = check(&args, &mut report);
    if let Some(path) = &args.findings {
        let written = File::create(path).map(BufWriter::new).and_then(|mut file| {
            report.write_json(&mut file)?;
            file.flush()
        });
        written.with_context(|| format!("cannot write {}", path.display()))?;
    }
    let [functions, kernels] = checked?;
    // With standard error gone there is no one left to tell, but the status still counts.
    let _ = print(&report);

    let count = |is: fn(&Finding) -> bool| report.findings.iter().chain(&report.notes).filter(|one| is(one)).count();
    let mut subjects = counted(kernels, "kernel");
    if functions > 0 {
        subjects += &format!(" and {}", counted(functions, "function"));
    }
    let mut results = vec![
        counted(count(|finding| finding.severity == Severity::Error), "error"),
        counted(count(|finding| finding.severity == Severity::Warning && finding.kind != Kind::Unchecked), "warning"),
        counted(count(|finding| finding.severity == Severity::Note), "note"),
    ];
    let gaps = count(|finding| finding.kind == Kind::Unchecked);
    results.extend((gaps > 0).then(|| format!("{} not fully checked", counted(gaps, "place"))));
    let summary = writeln!(io::stdout(), "{subjects}: {}", results.join(", "));
    if report.has_errors() {
        return Ok(ExitCode::from(EXIT_FINDINGS));
    }
    summary.context("cannot write the summary")?;
    Ok(ExitCode::SUCCESS)
}

/// Gives the numbers of device functions and of kernels that it checked.
fn check(args: &Args, report: &mut Report) -> Result<[usize; 2]> {
    let path = args.object.display();
    let mut checked = [0; 2];
    for object in input::code_objects(&args.object, args.gpu)? {
        for subject in Subject::all(&object).with_context(|| path.to_string())? {
            if args.kernel.as_ref().is_none_or(|name| subject.is_called(name)) {
                subject.check(report);
                checked[usize::from(subject.is_kernel())] += 1;
            }
        }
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

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
