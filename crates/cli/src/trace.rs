//! `wavetank trace`: the thread traces of real GPUs.

mod cut;
mod diff;
mod export;
mod input;
mod library;
mod outcome;
mod predict;
mod progress;
mod report;
mod scan;
mod stats;
mod tokens;

use std::process::ExitCode;

use anyhow::Result;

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
