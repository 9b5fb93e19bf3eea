//! `wavetank trace stats`: rocprofv3's CSV.

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use anyhow::Result;
use wavetank_trace::stats::{self, Stats};

use super::CaptureArgs;
use super::progress::Progress;

/// Print the hits, latency, stall and idle time of each instruction, as rocprofv3's CSV
///
/// Without --dispatch, every dispatch is summed.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    capture: CaptureArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let capture = args.capture.open()?;
    let progress = Progress::new(&capture);
    let Stats { totals, checkup } = Stats::of(&capture, &|bytes| progress.advance(bytes))?;
    drop(progress);

    let mut written = Ok(());
    if checkup.failures.len() < capture.traces().len() {
        let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
        written = stats::write_csv(&mut out, stats::listing(capture.code(), &totals)).and_then(|()| out.flush());
    }
    // The warnings come last, where a terminal shows them, and come even if `head` has closed the pipe.
    let status = super::report(&checkup);
    super::note_lower_bounds(&checkup, !totals.is_empty());
    written?;
    Ok(status)
}
