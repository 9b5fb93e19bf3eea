//! `wavetank trace stats`: rocprofv3's CSV.

use std::process::ExitCode;

use anyhow::Result;
use wavetank_trace::stats::{self, Stats};

use super::input::CaptureArgs;
use super::outcome::{conclude, note_lower_bounds, print_with, say_all};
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
    if checkup.has_figures {
        written = print_with(|out| stats::write_csv(out, stats::listing(capture.code(), &totals)));
    }
    // The warnings come last, where a terminal shows them, and come even if `head` has closed the pipe.
    let status = say_all(&checkup);
    note_lower_bounds(&checkup, !totals.is_empty());
    conclude(written, &[], status)
}
