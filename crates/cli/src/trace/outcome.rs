//! How the commands end: their results, then what the capture lacks, then the status.

use std::io::{self, BufWriter, StdoutLock, Write};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use wavetank_api::settings::LogLevel;
use wavetank_check::findings::EXIT_FINDINGS;
use wavetank_trace::health::Checkup;

use crate::{log, status};

/// Lets `write` fill standard output.
pub fn print_with(write: impl FnOnce(&mut BufWriter<StdoutLock<'_>>) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    write(&mut out)?;
    out.flush()
}

pub fn print(text: &str) -> io::Result<()> {
    print_with(|out| out.write_all(text.as_bytes()))
}

pub fn print_json(value: &impl serde::Serialize) -> io::Result<()> {
    print_with(|out| {
        serde_json::to_writer(&mut *out, value)?;
        writeln!(out)
    })
}

/// Says what a capture lacks. Only a file that is no trace is a failure.
pub fn say_all(checkup: &Checkup<'_>) -> ExitCode {
    for warning in &checkup.warnings {
        log::say(LogLevel::Warn, format_args!("warning: {warning}"));
    }
    say_failures(checkup)
}

pub fn say_failures(checkup: &Checkup<'_>) -> ExitCode {
    for (file, error) in &checkup.failures {
        log::say(LogLevel::Error, format_args!("error: {}: {error}", file.name.display()));
    }
    if checkup.failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::from(status::FAILURE) }
}

/// The last word of a command that gave totals.
pub fn note_lower_bounds(checkup: &Checkup<'_>, has_totals: bool) {
    if has_totals && checkup.totals_are_lower_bounds() {
        log::say(LogLevel::Warn, "warning: the totals are lower bounds.");
    }
}

/// Part of a capture can meet a limit or a threshold that the whole would not.
pub fn ensure_whole(checkup: &Checkup<'_>, name: &str, what: &str) -> Result<()> {
    ensure!(!checkup.is_partial(), "{what} cannot be checked: a trace of {name} is missing, cut short or damaged");
    Ok(())
}

/// Says which limits were passed. Those and a failure decide the status even if `head` has closed the pipe.
pub fn conclude(written: io::Result<()>, breaches: &[String], status: ExitCode) -> Result<ExitCode> {
    written.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })?;
    breaches.iter().for_each(|breach| log::say(LogLevel::Error, format_args!("error: {breach}")));
    Ok(if breaches.is_empty() || status != ExitCode::SUCCESS { status } else { ExitCode::from(EXIT_FINDINGS) })
}
