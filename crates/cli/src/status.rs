//! From a command's error to the program's exit status.

use std::io::ErrorKind;
use std::process::ExitCode;

use wavetank_api::settings::LogLevel;

use crate::log;

/// The command could not do its job. A wrong call is 2, which `clap` gives.
pub const FAILURE: u8 = 1;

/// Prints `error` with its causes, and gives `status`.
pub fn report(error: &anyhow::Error, status: u8) -> ExitCode {
    // A reader such as `head` has seen all it wants.
    let io_kind = |cause: &(dyn std::error::Error + 'static)| {
        let json = cause.downcast_ref().and_then(serde_json::Error::io_error_kind);
        json.or_else(|| cause.downcast_ref().map(std::io::Error::kind))
    };
    if error.chain().any(|cause| io_kind(cause) == Some(ErrorKind::BrokenPipe)) {
        return ExitCode::SUCCESS;
    }
    log::say(LogLevel::Error, format_args!("error: {error:#}"));
    ExitCode::from(status)
}
