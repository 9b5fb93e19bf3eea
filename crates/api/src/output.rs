//! Where the text that kernels print goes.

use std::io::{self, Write};

/// The stream that a kernel prints to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Channel {
    /// Standard output, for `printf`.
    Stdout,
    /// Standard error, for a failed `assert`.
    Stderr,
}

/// Receives what kernels print, from any thread.
pub trait Output: Send + Sync {
    /// Takes the text of one work-item's `printf`.
    fn write(&self, channel: Channel, text: &[u8]);

    /// Called at the end of each launch that may have printed.
    fn flush(&self) {}

    /// A kernel has executed an instruction whose result may differ from a card's, and is within `bound` of the true one.
    /// If the settings ask for it, each GPU calls this once for each such mnemonic.
    fn approximated(&self, mnemonic: &str, bound: &str) {
        self.write(Channel::Stderr, format!("wavetank: approximate: {mnemonic} is within {bound}\n").as_bytes());
    }
}

/// The process's standard streams. As in C, a kernel does not learn that one is closed.
pub(crate) struct Standard;

impl Output for Standard {
    fn write(&self, channel: Channel, text: &[u8]) {
        let _ = match channel {
            Channel::Stdout => io::stdout().write_all(text),
            Channel::Stderr => io::stderr().write_all(text),
        };
    }

    fn flush(&self) {
        let _ = io::stdout().flush();
    }
}
