//! What the program says on standard error. Results go to standard output.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::OnceLock;

use wavetank_api::settings::{LogLevel, Settings};

static LEVEL: OnceLock<Option<LogLevel>> = OnceLock::new();

/// Takes `--log-level`, or else `WAVETANK_LOG`.
pub fn set_level(flag: Option<LogLevel>) {
    LEVEL.get_or_init(|| flag.or_else(|| Settings::from_env().ok()?.log));
}

/// The level that the user chose, if any.
pub fn level() -> Option<LogLevel> {
    LEVEL.get().copied().flatten()
}

/// Whether the user wants to hear of things at `importance`.
pub fn is_on(importance: LogLevel) -> bool {
    importance <= level().unwrap_or_default()
}

/// Says something, if its importance is on.
pub fn say(importance: LogLevel, message: impl Display) {
    if is_on(importance) {
        // With standard error gone there is no one left to tell.
        let _ = writeln!(io::stderr(), "wavetank: {message}");
    }
}
