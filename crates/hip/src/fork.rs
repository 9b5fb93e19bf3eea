//! Notices a child of `fork` that cannot use the runtime: it has other threads' queues and locks, but not the threads.

use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

static INSIDE: AtomicUsize = AtomicUsize::new(0);
static ORPHANED: AtomicBool = AtomicBool::new(false);

/// Whether this process was forked while a thread was inside the runtime.
pub fn is_orphaned() -> bool {
    ORPHANED.load(SeqCst)
}

/// Stands for a thread that is inside the runtime: in a call, or one of its own.
pub struct Inside(());

impl Inside {
    pub fn enter() -> Self {
        extern "C" fn in_child() {
            ORPHANED.fetch_or(INSIDE.load(SeqCst) > 0, SeqCst);
        }
        static WATCH: Once = Once::new();
        // SAFETY: the handler only uses atomics, and the C library forgets it if this library is unloaded.
        WATCH.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(in_child)) });
        INSIDE.fetch_add(1, SeqCst);
        Self(())
    }
}

impl Drop for Inside {
    fn drop(&mut self) {
        INSIDE.fetch_sub(1, SeqCst);
    }
}
