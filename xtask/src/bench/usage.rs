//! The time and memory that a command takes.

use std::io;
use std::mem::MaybeUninit;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

/// It covers the processes that the command starts, too.
pub struct Usage {
    /// In milliseconds.
    pub wall: f64,
    /// In milliseconds.
    pub cpu: f64,
    /// The resident memory of the largest process, in MiB.
    pub peak: f64,
}

impl Usage {
    /// The least of each figure over `runs` runs, which must all succeed.
    pub fn best_of(runs: u32, command: &mut Command) -> Result<Self> {
        (1..runs).try_fold(Self::of(command)?, |best, _| {
            let next = Self::of(command)?;
            Ok(Self { wall: best.wall.min(next.wall), cpu: best.cpu.min(next.cpu), peak: best.peak.min(next.peak) })
        })
    }

    fn of(command: &mut Command) -> Result<Self> {
        let start = Instant::now();
        let child = command.spawn().with_context(|| format!("cannot run {command:?}"))?.id();
        let (mut status, mut usage) = (0, MaybeUninit::<libc::rusage>::uninit());
        // SAFETY: both pointers are valid for writes.
        let waited = unsafe { libc::wait4(child.cast_signed(), &raw mut status, 0, usage.as_mut_ptr()) };
        ensure!(waited > 0, io::Error::last_os_error());
        let wall = start.elapsed().as_secs_f64() * 1e3;
        ensure!(status == 0, "{command:?} failed ({})", ExitStatus::from_raw(status));
        // SAFETY: `wait4` succeeded, so it filled the structure.
        let usage = unsafe { usage.assume_init() };
        let ms = |time: libc::timeval| time.tv_sec as f64 * 1e3 + time.tv_usec as f64 / 1e3;
        Ok(Self { wall, cpu: ms(usage.ru_utime) + ms(usage.ru_stime), peak: usage.ru_maxrss as f64 / 1024.0 })
    }
}
