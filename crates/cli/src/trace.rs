//! `wavetank trace`: the thread traces of real GPUs.

mod cut;
mod diff;
mod export;
mod library;
mod predict;
mod progress;
mod report;
mod scan;
mod stats;
mod tokens;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use wavetank_api::settings::LogLevel;
use wavetank_trace::capture::{Capture, Selection};
use wavetank_trace::health::Checkup;

use crate::{log, status};

/// Decode the thread traces that `rocprofv3 --att` captures
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

crate::commands! {
    Report(report),
    Diff(diff),
    Stats(stats),
    Export(export),
    Predict(predict),
    Tokens(tokens),
    Scan(scan),
    Cut(cut),
    Library(library),
}

pub fn run(args: Args) -> Result<ExitCode> {
    args.command.run()
}

/// The arguments that name a capture.
#[derive(clap::Args)]
struct CaptureArgs {
    /// A capture's folder, one .att file, or a .tar.gz or .zip of a capture
    path: PathBuf,
    /// Only this dispatch: the last number in the names of its .att files
    #[arg(long, value_name = "N")]
    dispatch: Option<u64>,
    /// Only this run, where PATH holds several: the start of its files' names, such as HOST/PID
    #[arg(long, value_name = "NAME")]
    run: Option<String>,
}

impl CaptureArgs {
    fn open(self) -> Result<Capture> {
        Ok(Capture::open(&self.path, &Selection { run: self.run, dispatch: self.dispatch })?)
    }
}

/// Says what a capture lacks. Only a file that is no trace is a failure.
fn report(checkup: &Checkup<'_>) -> ExitCode {
    for warning in &checkup.warnings {
        log::say(LogLevel::Warn, format_args!("warning: {warning}"));
    }
    report_failures(checkup)
}

fn report_failures(checkup: &Checkup<'_>) -> ExitCode {
    for (file, error) in &checkup.failures {
        log::say(LogLevel::Error, format_args!("error: {}: {error}", file.name.display()));
    }
    if checkup.failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::from(status::FAILURE) }
}

/// The last word of a command that gave totals.
fn note_lower_bounds(checkup: &Checkup<'_>, has_totals: bool) {
    if has_totals && checkup.totals_are_lower_bounds() {
        log::say(LogLevel::Warn, "warning: the totals are lower bounds.");
    }
}
