//! `wavetank env`: the variables of `run`, for a shell.

use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::process::ExitCode;

use anyhow::Result;
use wavetank_isa::Target;

use crate::emulation;

/// Print shell lines that make any process use the emulator: eval "$(wavetank env)"
#[derive(clap::Args)]
pub struct Args {
    /// The GPU to emulate [default: one that each program was built for]
    #[arg(long, value_name = "TARGET", value_parser = emulation::emulated_target)]
    gpu: Option<Target>,
    #[command(flatten)]
    flags: emulation::Flags,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let settings = args.flags.settings()?;
    let gpu = if args.gpu.is_some() { args.gpu } else { emulation::inherited_target(&settings)? };
    let mut out = io::stdout().lock();
    for (name, value) in emulation::variables(&settings, gpu)? {
        let value = shlex::bytes::try_quote(value.as_bytes())?;
        out.write_all(&[b"export ", name.as_bytes(), b"=", &value, b"\n"].concat())?;
    }
    Ok(ExitCode::SUCCESS)
}
