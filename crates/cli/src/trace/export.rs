//! `wavetank trace export`: a capture in another tool's format.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use wavetank_report::perfetto;
use wavetank_trace::export::{self, Exported};
use wavetank_trace::health::Checkup;

use super::input::CaptureArgs;
use super::outcome::{conclude, note_lower_bounds, print_with, say_all};
use super::progress::Progress;

/// Write a capture in another tool's format, and print what to open
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    capture: CaptureArgs,
    /// What to write
    #[arg(long)]
    format: Format,
    /// The folder (rocprofv3) or file (perfetto) to write. Files of the same names are replaced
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
    /// One file of dispatches, waves, markers and counters, for ui.perfetto.dev
    Perfetto,
}

pub fn run(Args { capture, format, output, counters }: Args) -> Result<ExitCode> {
    let capture = capture.open()?;
    let progress = Progress::new(&capture);
    let advance = |bytes| progress.advance(bytes);
    let (paths, checkup) = match format {
        Format::Rocprofv3 => {
            let Exported { folders, checkup } = export::rocprofv3(&capture, &output, &counters, &advance)?;
            (folders, checkup)
        }
        Format::Perfetto => {
            let mut checkup = Checkup::default();
            let written = wavetank_api::files::write_with(&output, |file: &File| {
                checkup = perfetto::write(&capture, BufWriter::new(file), &counters, &advance)?;
                // An empty export must not take the place of an earlier one.
                ensure!(checkup.has_figures, "no file of the capture is a trace");
                Ok(())
            });
            if written.is_err() {
                say_all(&checkup);
            }
            written.with_context(|| format!("cannot export to {}", output.display()))?;
            (vec![output], checkup)
        }
    };
    drop(progress);

    let written = print_with(|out| paths.iter().try_for_each(|path| writeln!(out, "{}", path.display())));
    let status = say_all(&checkup);
    note_lower_bounds(&checkup, !paths.is_empty());
    conclude(written, &[], status)
}
