//! `wavetank trace report`: why a kernel is slow.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use wavetank_api::settings::LogLevel;
use wavetank_check::findings::EXIT_FINDINGS;
use wavetank_report::limit::Limit;
use wavetank_report::text::{self, Target};
use wavetank_report::{Analysis, Options, SourceMap, html};
use wavetank_trace::capture::Capture;

use super::CaptureArgs;
use super::progress::Progress;
use crate::log;

/// Say where a kernel's time goes, and what to try
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    capture: CaptureArgs,
    #[command(flatten)]
    focus: Focus,
    /// Print the assembly around FILE:LINE, LINE or 0xADDRESS instead of the summary
    #[arg(long, value_name = "PLACE", conflicts_with = "json")]
    around: Option<Target>,
    /// The instructions on each side of that place
    #[arg(long, value_name = "N", default_value_t = 20, requires = "around")]
    context: usize,
    /// Print everything, as JSON
    #[arg(long)]
    json: bool,
    /// Also write a page with the source, the assembly and a timeline. It works offline
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Exit with 66 if a figure is worse than this, such as wave-cycles=50000 or lds-conflicts=0. May be repeated
    #[arg(long, value_name = "NAME=NUMBER")]
    limit: Vec<Limit>,
}

/// The arguments that `trace diff` has too.
#[derive(clap::Args)]
pub struct Focus {
    /// Only the kernel of this name, or those that have it in their names
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// Look under TO for the sources that were compiled under FROM. May be repeated
    #[arg(long, value_name = "FROM=TO")]
    source_map: Vec<SourceMap>,
}

impl Focus {
    /// Analyses a capture that was opened from `path`.
    pub fn analyse<'a>(&self, capture: &'a Capture, path: &Path, timelines: bool) -> Result<Analysis<'a>> {
        let (name, kernel) = (path.display().to_string(), self.kernel.clone());
        let options = Options { name, kernel, source_maps: self.source_map.clone(), timelines };
        let progress = Progress::new(capture);
        Ok(Analysis::of(capture, &options, &|bytes| progress.advance(bytes))?)
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    let path = args.capture.path.clone();
    let capture = args.capture.open()?;
    let analysis = args.focus.analyse(&capture, &path, args.html.is_some())?;
    let Analysis { report, checkup, .. } = &analysis;
    if checkup.failures.len() == capture.traces().len() {
        return Ok(super::report(checkup));
    }

    if let Some(page) = &args.html {
        let written = wavetank_api::files::write_with(page, |file| html::write(&analysis, BufWriter::new(file)));
        written.with_context(|| format!("cannot write {}", page.display()))?;
    }
    let written = match &args.around {
        Some(target) => print(&text::window(report, target, args.context)?),
        None if args.json => print_json(report),
        None => print(&text::summary(report)),
    };
    // The summary has the warnings in it already.
    let status =
        if args.json || args.around.is_some() { super::report(checkup) } else { super::report_failures(checkup) };
    let breaches = args.limit.iter().map(|limit| limit.breaches(report)).collect::<Result<Vec<_>, _>>()?;
    conclude(written, &breaches.concat(), status)
}

pub fn print(text: &str) -> io::Result<()> {
    io::stdout().write_all(text.as_bytes())
}

pub fn print_json(value: &impl serde::Serialize) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    serde_json::to_writer(&mut out, value)?;
    writeln!(out).and_then(|()| out.flush())
}

/// Says which limits were passed. Those and a failure decide the status even if `head` has closed the pipe.
pub fn conclude(written: io::Result<()>, breaches: &[String], status: ExitCode) -> Result<ExitCode> {
    written.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })?;
    breaches.iter().for_each(|breach| log::say(LogLevel::Error, format_args!("error: {breach}")));
    Ok(if breaches.is_empty() || status != ExitCode::SUCCESS { status } else { ExitCode::from(EXIT_FINDINGS) })
}
