//! Waits for a program, and outlives it whatever signal comes, so that its findings are still gathered.

use std::io;
use std::mem::MaybeUninit;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitCode, ExitStatus};
use std::time::{Duration, Instant};

use libc::{c_int, sigset_t};

/// A signal sent to the whole process group reaches the program by itself, and a second one would cut its last words
/// short. Nothing tells that from a signal sent to us alone, so the program gets this long to end by itself.
const GRACE: Duration = Duration::from_millis(300);

const ENDING_SIGNALS: [c_int; 4] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT];

pub struct Ended {
    pub status: ExitStatus,
    /// A signal asked for the run to end.
    pub interrupted: bool,
}

pub fn supervise(command: &mut Command) -> io::Result<Ended> {
    // Under nohup, or in a script's background job, some are ignored and must stay so.
    let signals = set_of(ENDING_SIGNALS.into_iter().filter(|&signal| !is_ignored(signal)).chain([libc::SIGCHLD]));
    // SAFETY: the default action is valid for SIGCHLD. If it were ignored, the program's status would be lost.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
    let unblocked = change_mask(libc::SIG_BLOCK, &signals);
    let prepare = move || {
        change_mask(libc::SIG_SETMASK, &unblocked);
        // SAFETY: this request takes a signal number. It keeps a kernel from spinning on if we are killed.
        unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong) };
        Ok(())
    };
    // SAFETY: `prepare` makes two system calls, and neither allocates nor takes a lock.
    let ended = unsafe { command.pre_exec(prepare) }.spawn().and_then(|child| wait(child, &signals));
    change_mask(libc::SIG_SETMASK, &unblocked);
    ended
}

fn wait(mut child: Child, signals: &sigset_t) -> io::Result<Ended> {
    let mut interrupted = false;
    let mut to_pass_on: Option<(c_int, Instant)> = None;
    loop {
        let status = child.try_wait()?;
        // Once the program has ended, this only collects the signals that came with its end.
        let deadline = if status.is_some() { Some(Instant::now()) } else { to_pass_on.map(|(_, when)| when) };
        match (next_signal(signals, deadline), status) {
            (Some(signal), _) if signal.si_signo != libc::SIGCHLD => {
                interrupted = true;
                // The terminal sends its keys' signals to the whole group.
                if signal.si_code != libc::SI_KERNEL || signal.si_signo == libc::SIGHUP {
                    to_pass_on.get_or_insert((signal.si_signo, Instant::now() + GRACE));
                }
            }
            (Some(_), _) => {}
            (None, Some(status)) => return Ok(Ended { status, interrupted }),
            (None, None) => {
                if let Some((signal, _)) = to_pass_on.take() {
                    // SAFETY: the child has not been waited for, so the id is still its own.
                    unsafe { libc::kill(child.id() as libc::pid_t, signal) };
                }
            }
        }
    }
}

fn next_signal(signals: &sigset_t, deadline: Option<Instant>) -> Option<libc::siginfo_t> {
    let timeout = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
    let timeout =
        timeout.map(|left| libc::timespec { tv_sec: left.as_secs() as _, tv_nsec: left.subsec_nanos().into() });
    let timeout = timeout.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
    let mut signal = MaybeUninit::uninit();
    // SAFETY: the pointers are valid, the timeout may be null, and a call that succeeds fills `signal`.
    unsafe { (libc::sigtimedwait(signals, signal.as_mut_ptr(), timeout) > 0).then(|| signal.assume_init()) }
}

fn set_of(signals: impl IntoIterator<Item = c_int>) -> sigset_t {
    let mut set = MaybeUninit::uninit();
    // SAFETY: `sigemptyset` initialises the set, and `sigaddset` checks each number.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        for signal in signals {
            libc::sigaddset(set.as_mut_ptr(), signal);
        }
        set.assume_init()
    }
}

/// Gives the mask as it was.
fn change_mask(how: c_int, signals: &sigset_t) -> sigset_t {
    let mut before = *signals;
    // SAFETY: both pointers lead to sets.
    unsafe { libc::pthread_sigmask(how, signals, &raw mut before) };
    before
}

fn is_ignored(signal: c_int) -> bool {
    let mut action = MaybeUninit::uninit();
    // SAFETY: without a new action this only reads the old one, and a call that succeeds fills `action`.
    unsafe {
        libc::sigaction(signal, std::ptr::null(), action.as_mut_ptr()) == 0
            && action.assume_init().sa_sigaction == libc::SIG_IGN
    }
}

/// Ends this process as Ctrl-C would have.
pub fn die_of_sigint() -> ExitCode {
    // SAFETY: `raise` takes any signal number.
    unsafe { libc::raise(libc::SIGINT) };
    ExitCode::from(128 + libc::SIGINT as u8)
}
