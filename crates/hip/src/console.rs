//! All that the runtime prints and records, and the ways in which it ends the process.

use std::fmt;
use std::io::Write;
use std::sync::{LazyLock, Mutex, OnceLock};

use wavetank_api::check::Renderer;
use wavetank_api::findings::{EXIT_FAILURE, Entry, Finding, Journal, Report, Severity};
use wavetank_api::settings::{LogLevel, Settings};
use wavetank_api::{Channel, Output};

use crate::handle::lock;

/// Returns to the start of a terminal's line and erases it.
const ERASE_LINE: &str = "\r\x1b[K";

/// Whether the last thing on the terminal is a line of progress.
static PROGRESS_SHOWN: Mutex<bool> = Mutex::new(false);

pub fn settings() -> &'static Settings {
    static SETTINGS: OnceLock<Settings> = OnceLock::new();
    SETTINGS.get_or_init(|| {
        Settings::from_env().unwrap_or_else(|error| {
            say(format_args!("{error}"));
            exit(EXIT_FAILURE)
        })
    })
}

pub fn shows(level: LogLevel) -> bool {
    level <= settings().log.unwrap_or_default()
}

/// Writes in one piece, so that lines from several processes do not mix.
fn write(text: &str) {
    // If standard error is closed there is nobody to tell.
    let _ = std::io::stderr().write_all(text.as_bytes());
}

pub fn say(message: fmt::Arguments) {
    show_progress(None);
    write(&format!("wavetank: {message}\n"));
}

pub fn log(level: LogLevel, message: fmt::Arguments) {
    if shows(level) {
        say(message);
    }
}

/// Says why a call failed, unless the last call that failed said the same: programs make them in loops.
pub fn warn(message: String) {
    static PREVIOUS: Mutex<String> = Mutex::new(String::new());
    let mut previous = lock(&PREVIOUS);
    if *previous != message || shows(LogLevel::Debug) {
        log(LogLevel::Warn, format_args!("{message}"));
        *previous = message;
    }
}

/// Replaces the line of progress on the terminal, or removes it.
pub fn show_progress(line: Option<&str>) {
    let mut shown = lock(&PROGRESS_SHOWN);
    match line {
        // Wrapping is off meanwhile, as only one row can be erased.
        Some(line) => write(&format!("{ERASE_LINE}\x1b[?7lwavetank: {line}\x1b[?7h")),
        None if *shown => write(ERASE_LINE),
        None => {}
    }
    *shown = line.is_some();
}

/// Prints a finding and records it for `wavetank run`.
pub fn report(finding: Finding) {
    show(&finding);
    crate::python::keep(&finding);
    record(Entry::Finding(finding));
}

pub fn show(finding: &Finding) {
    match settings().check {
        Some(_) => show_once(finding),
        None => log(LogLevel::Error, format_args!("{}: {finding}", finding.severity)),
    }
}

pub fn report_all(found: Report) {
    found.notes.into_iter().chain(found.findings).for_each(report);
}

/// Prints a finding with its source lines, unless an earlier launch had the same.
fn show_once(finding: &Finding) {
    static SHOWN: LazyLock<Mutex<(Vec<Finding>, Renderer)>> = LazyLock::new(Mutex::default);
    let (shown, renderer) = &mut *lock(&SHOWN);
    let level = if finding.severity == Severity::Error { LogLevel::Error } else { LogLevel::Warn };
    let mut text = Vec::new();
    if shows(level) && !shown.iter().any(|old| old.repeats(finding)) && renderer.write(&mut text, finding).is_ok() {
        show_progress(None);
        write(&String::from_utf8_lossy(&text));
        shown.push(finding.clone());
    }
}

pub fn record(entry: Entry) {
    if let Some(path) = &settings().findings
        && let Err(error) = Journal::append(path, entry)
    {
        // Going on would let the run pass.
        log(LogLevel::Error, format_args!("cannot go on: cannot append to {}: {error}", path.display()));
        exit(EXIT_FAILURE);
    }
}

/// Ends the process because wavetank cannot go on.
pub fn fail(reason: String) -> ! {
    log(LogLevel::Error, format_args!("cannot go on: {reason}"));
    record(Entry::Failure(reason));
    exit(EXIT_FAILURE)
}

/// Ends the process without running its exit handlers, which would wait for the device.
pub fn exit(status: u8) -> ! {
    Stdio.flush();
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(status.into()) }
}

unsafe extern "C" {
    static mut stdout: *mut libc::FILE;
    static mut stderr: *mut libc::FILE;
}

/// C's standard streams. Kernels print through them, which keeps their text in order with the host's.
pub struct Stdio;

impl Output for Stdio {
    fn write(&self, channel: Channel, text: &[u8]) {
        show_progress(None);
        // SAFETY: the C library's own streams, which it locks; `text` is valid for its length.
        unsafe {
            let stream = if channel == Channel::Stderr { stderr } else { stdout };
            libc::fwrite(text.as_ptr().cast(), 1, text.len(), stream);
        }
    }

    fn flush(&self) {
        // SAFETY: the C library's own stream, which it locks.
        unsafe { libc::fflush(stdout) };
    }
}
