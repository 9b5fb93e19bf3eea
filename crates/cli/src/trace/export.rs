//! `wavetank trace export`: a capture in another tool's format.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use wavetank_trace::export::{self, Exported};

use super::CaptureArgs;
use super::progress::Progress;

/// Write a capture in another tool's format, and print what to open
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    capture: CaptureArgs,
    /// What to write
    #[arg(long)]
    format: Format,
    /// The folder to write into. Files of the same names are replaced
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// The counters that the capture sampled, in order; a trace does not hold their names
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    counters: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// For each dispatch, the ui_output_* folder that AMD's viewer opens, and stats_*.csv
    Rocprofv3,
}

pub fn run(Args { capture, format: Format::Rocprofv3, output, counters }: Args) -> Result<ExitCode> {
    let capture = capture.open()?;
    let progress = Progress::new(&capture);
    let Exported { folders, checkup } =
        export::rocprofv3(&capture, &output, &counters, &|bytes| progress.advance(bytes))?;
    drop(progress);

    let written = folders.iter().try_for_each(|folder| writeln!(io::stdout(), "{}", folder.display()));
    let status = super::report(&checkup);
    super::note_lower_bounds(&checkup, !folders.is_empty());
    written?;
    Ok(status)
}
