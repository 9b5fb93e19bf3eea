//! How the world outside takes part in a running dispatch.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// The runtime, as a kernel sees it.
pub trait Host: Sync {
    /// A wave sent an interrupt, as the device library does when it has queued a hostcall.
    ///
    /// The wave waits until this returns. Waves on other threads go on, and may call it too.
    fn interrupt(&self);

    /// A wave has run an instruction that is [approximate](crate::Accuracy::Approximate), on a device that
    /// [reports](crate::Config::reports_approximations) those. It is called about once for each place in the code.
    fn approximated(&self, _mnemonic: &'static str) {}

    /// The code at an address has been compiled to the host's, which lies in this range.
    fn compiled(&self, _pc: u64, _addresses: std::ops::Range<u64>) {}
}

/// A host that ignores interrupts.
impl Host for () {
    fn interrupt(&self) {}
}

/// Lets other threads watch and end one dispatch.
#[derive(Debug, Default)]
pub struct Control {
    cancelled: AtomicBool,
    finished: AtomicU64,
}

impl Control {
    /// Ends the dispatch within milliseconds. It is safe in a signal handler.
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// Whether [`cancel`](Self::cancel) has been called.
    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }

    /// How many workgroups have finished. It may lag by a few.
    pub fn finished_workgroups(&self) -> u64 {
        self.finished.load(Relaxed)
    }

    pub(crate) fn finish(&self, workgroups: u64) {
        self.finished.fetch_add(workgroups, Relaxed);
    }
}
