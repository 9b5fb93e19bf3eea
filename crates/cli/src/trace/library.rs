//! `wavetank trace library`: the folder of the drop-in decoder.

use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::process::ExitCode;

use anyhow::Result;

/// Print the folder of wavetank's librocprof-trace-decoder.so, a drop-in for AMD's
///
/// Use it as: rocprofv3 --att --att-library-path "$(wavetank trace library)" -- ./program
///
/// The folder also holds the library's C header.
#[derive(clap::Args)]
pub struct Args {}

pub fn run(Args {}: Args) -> Result<ExitCode> {
    let folder = wavetank_carrier::unpack_trace_decoder()?;
    io::stdout().write_all(&[folder.as_os_str().as_bytes(), b"\n"].concat())?;
    Ok(ExitCode::SUCCESS)
}
