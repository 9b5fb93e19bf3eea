//! `wavetank gemm example`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::solution;

/// Write a solution file with the flags' settings, to edit and give to --config; -1 leaves a choice to the generator
#[derive(clap::Args)]
pub struct Args {
    /// The file to write
    file: PathBuf,
    #[command(flatten)]
    solution: solution::Flags,
}

pub fn run(args: Args) -> Result<ExitCode> {
    solution::write(&args.file, &args.solution.read(None)?.solution, "")?;
    Ok(ExitCode::SUCCESS)
}
