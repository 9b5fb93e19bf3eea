//! `wavetank gemm`: generating GEMM kernels, with `rocroller-gemm`'s flags, files and exit codes.

mod arrays;
pub mod benchmark;
mod example;
pub mod generate;
mod info;
mod problem;
mod result;
mod solution;
mod timer;
mod tune;
mod validate;

use std::process::ExitCode;

use anyhow::Result;
use wavetank_api::generator::{Error, RunError};

use crate::status;

const WRONG_RESULT: u8 = 2;
const UNSUPPORTED: u8 = 3;

/// Generate GEMM kernels in assembly, prove them right on the emulator, and tune them by the timing model
///
/// Exits with 1 if a kernel cannot be generated, 2 if its result is wrong, and 3 if the target lacks what it needs.
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

crate::commands! {
    Generate(generate),
    Validate(validate),
    Benchmark(benchmark),
    Tune(tune),
    Info(info),
    Example(example),
}

pub fn run(args: Args) -> Result<ExitCode> {
    args.command.run().or_else(|error| match (error.downcast_ref(), error.downcast_ref()) {
        (Some(Error::Unsupported(_)), _) => Ok(status::report(&error, UNSUPPORTED)),
        (_, Some(RunError::Stop(_))) => Ok(status::report(&error, WRONG_RESULT)),
        _ => Err(error),
    })
}
