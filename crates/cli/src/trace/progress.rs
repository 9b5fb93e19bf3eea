//! A progress bar over the bytes of a capture. It shows only on a terminal, and only once the work proves long.

use std::sync::Once;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use wavetank_api::settings::LogLevel;
use wavetank_trace::capture::Capture;

use crate::log;

const LONG: Duration = Duration::from_millis(300);

/// Clears itself when dropped.
pub struct Progress {
    bar: ProgressBar,
    shown: Once,
}

impl Progress {
    pub fn new(capture: &Capture) -> Self {
        let bytes = capture.traces().iter().map(|trace| trace.size).sum();
        let bar = ProgressBar::with_draw_target(Some(bytes), ProgressDrawTarget::hidden());
        Self { bar: bar.with_finish(ProgressFinish::AndClear), shown: Once::new() }
    }

    /// So many more bytes are done.
    pub fn advance(&self, bytes: u64) {
        self.bar.inc(bytes);
        if self.bar.elapsed() >= LONG && log::is_on(LogLevel::Warn) {
            self.shown.call_once(|| {
                let style = ProgressStyle::with_template("decoding {wide_bar} {bytes}/{total_bytes}, {eta} left");
                self.bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
                self.bar.set_draw_target(ProgressDrawTarget::stderr());
            });
        }
    }
}
