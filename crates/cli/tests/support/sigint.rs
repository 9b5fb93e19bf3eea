//! For tests of Ctrl-C.

use std::os::unix::process::CommandExt;
use std::process::Command;

/// A shell starts its background jobs, such as these tests, ignoring SIGINT, and their children inherit that.
pub fn heeding_sigint(command: &mut Command) -> &mut Command {
    let restore = || {
        // SAFETY: the default action is valid.
        unsafe { libc::signal(libc::SIGINT, libc::SIG_DFL) };
        Ok(())
    };
    // SAFETY: the closure makes one system call.
    unsafe { command.pre_exec(restore) }
}
