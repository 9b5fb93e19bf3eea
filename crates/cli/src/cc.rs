//! `wavetank cc`: hipcc's job, with or without ROCm.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::toolchain::{self, Compiler};

/// Compile HIP as hipcc does: with your ROCm, or else with clang and a small SDK that is downloaded once
#[derive(clap::Args)]
#[command(after_help = "Example: wavetank cc --offload-arch=gfx1201 saxpy.hip -o saxpy")]
pub struct Args {
    /// hipcc's arguments. Without --offload-arch, the target is WAVETANK_GPU or gfx942
    #[arg(value_name = "ARG", required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let target = toolchain::default_target()?;
    let mut command = Compiler::set_up()?.command(&args.arguments, target)?;
    Err(command.exec()).with_context(|| format!("cannot run {}", command.get_program().display()))
}
