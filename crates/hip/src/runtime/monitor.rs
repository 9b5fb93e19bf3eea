//! Watches the launches that are running: shows their progress, and ends them on a timeout or on Ctrl-C.

use std::io::IsTerminal;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, Once, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use wavetank_api::findings::{EXIT_FINDINGS, Finding, Kind};
use wavetank_api::settings::LogLevel;
use wavetank_api::{Control, Output, Stop};

use super::launch::KernelCall;
use super::{checking, device, scheduler};
use crate::abi::Status;
use crate::console::{self, Stdio};
use crate::error::{Error, Result};
use crate::handle::lock;

const TICK: Duration = Duration::from_millis(50);
/// How long a launch runs before its progress is shown.
const PATIENCE: Duration = Duration::from_secs(2);
/// How long cancelled launches get to say where their waves were.
const GRACE: Duration = Duration::from_secs(10);

/// Why the monitor cancelled a launch.
#[derive(Clone, Copy)]
enum Reason {
    Timeout(Duration),
    Interrupt,
}

struct Watched {
    call: Arc<KernelCall>,
    control: Control,
    start: Instant,
    reason: OnceLock<Reason>,
}

struct State {
    running: Vec<Arc<Watched>>,
    /// Whether a launch has started since the monitor last looked.
    busy: bool,
    asleep: bool,
    /// Whether the process is about to end. Launches then never return, so the program cannot end it differently.
    ending: bool,
}

static STATE: Mutex<State> = Mutex::new(State { running: Vec::new(), busy: false, asleep: false, ending: false });
static STARTED: Condvar = Condvar::new();

// What the signal handler uses, as it cannot lock.
static RUNNING: AtomicUsize = AtomicUsize::new(0);
static INTERRUPTED: AtomicBool = AtomicBool::new(false);
static PROGRAM_ACTION: OnceLock<libc::sigaction> = OnceLock::new();

/// Runs a launch under the monitor's eye, and reports how it stopped if it did not finish.
pub fn run(call: Arc<KernelCall>) -> Result {
    static START: Once = Once::new();
    START.call_once(|| {
        catch_interrupts();
        scheduler::spawn("wavetank-monitor", watch);
    });

    let watched =
        Arc::new(Watched { call, control: Control::default(), start: Instant::now(), reason: OnceLock::new() });
    let mut state = lock(&STATE);
    // Under the lock, so that a launch which fails now either prevents this one or cancels it.
    device::check_health()?;
    state.running.push(Arc::clone(&watched));
    state.busy = true;
    RUNNING.fetch_add(1, Ordering::SeqCst);
    if std::mem::take(&mut state.asleep) {
        STARTED.notify_one();
    }
    drop(state);

    let outcome = watched.call.launch.run(&watched.control);
    checking::pass_on_findings();
    let result = outcome.map_err(|stop| explain(stop, watched.reason.get()));

    let mut state = lock(&STATE);
    state.running.retain(|other| !Arc::ptr_eq(other, &watched));
    RUNNING.fetch_sub(1, Ordering::SeqCst);
    if result.is_err() && !state.ending {
        // They may be waiting for something that this launch will now never do.
        state.running.iter().for_each(|other| other.control.cancel());
    }
    console::show_progress(None);
    drop(STARTED.wait_while(state, |state| state.ending));
    result
}

/// Reports a stop that the monitor did not cause.
pub fn report(stop: Stop) -> Error {
    explain(stop, None)
}

fn explain(stop: Stop, reason: Option<&Reason>) -> Error {
    let status = match (stop, reason) {
        (Stop::Fault(finding), _) if finding.kind == Kind::Hang => {
            // As at a timeout: the program would only go on to wait for the device, or to print wrong results.
            console::report(*finding);
            console::exit(EXIT_FINDINGS)
        }
        (Stop::Fault(finding), _) => {
            console::report(*finding);
            Status::IllegalAddress
        }
        (Stop::Cancelled(mut finding), Some(Reason::Timeout(limit))) => {
            finding.message = format!("stopped at the time limit of {} s; {}", limit.as_secs_f64(), finding.message);
            console::report(*finding);
            Status::LaunchTimeOut
        }
        (Stop::Cancelled(finding), Some(Reason::Interrupt)) => {
            let Finding { kernel, message, sites, .. } = *finding;
            let sites: String = sites.iter().map(|site| format!("\n{site}")).collect();
            console::log(LogLevel::Error, format_args!("interrupted kernel {kernel}: {message}{sites}"));
            Status::LaunchFailure
        }
        (Stop::Cancelled(_), None) => Status::LaunchFailure,
        (Stop::Refused(cause), _) => {
            console::warn(cause);
            Status::LaunchOutOfResources
        }
        (Stop::Trap(report), _) => {
            // ROCm aborts too. A program that checks no results would otherwise pass with a failed assertion.
            console::log(LogLevel::Error, format_args!("error: {report}"));
            Stdio.flush();
            std::process::abort()
        }
        (stop, _) => console::fail(stop.to_string()),
    };
    device::set_sticky_error(status);
    status.into()
}

fn watch() {
    let on_terminal = std::io::stderr().is_terminal() && console::shows(LogLevel::Warn);
    loop {
        std::thread::sleep(TICK);
        let mut state = lock(&STATE);
        let oldest = state.running.first().map(|watched| (watched, watched.start.elapsed()));
        let exceeded = console::settings().timeout.filter(|&limit| oldest.is_some_and(|(_, age)| age >= limit));
        let reason = INTERRUPTED.swap(false, Ordering::SeqCst).then_some(Reason::Interrupt);
        if let Some(reason) = reason.or(exceeded.map(Reason::Timeout)) {
            for watched in &state.running {
                watched.reason.get_or_init(|| reason);
                watched.control.cancel();
            }
            // A program with its own handler has been told of the interrupt, and decides what follows.
            if matches!(reason, Reason::Timeout(_)) || !program_handles_interrupts() {
                state.ending = true;
                drop(state);
                end_process(reason);
            }
        } else if let Some((watched, age)) = oldest {
            if on_terminal && age >= PATIENCE {
                let launch = &watched.call.launch;
                let (done, all) = (watched.control.finished_workgroups(), launch.shape().workgroup_count());
                let (seconds, name) = (age.as_secs(), launch.kernel().name());
                console::show_progress(Some(&format!("{seconds} s, {done} of {all} workgroups done in {name}")));
            }
        } else if !std::mem::take(&mut state.busy) && !INTERRUPTED.load(Ordering::SeqCst) {
            state.asleep = true;
            drop(STARTED.wait_while(state, |state| state.asleep).unwrap_or_else(PoisonError::into_inner));
        }
    }
}

fn end_process(reason: Reason) -> ! {
    let deadline = Instant::now() + GRACE;
    let is_reporting = || lock(&STATE).running.iter().any(|watched| watched.reason.get().is_some());
    while is_reporting() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(1));
    }
    match reason {
        Reason::Timeout(_) => console::exit(EXIT_FINDINGS),
        Reason::Interrupt => {
            Stdio.flush();
            die_of_interrupt();
            console::exit(128 + libc::SIGINT as u8)
        }
    }
}

fn program_handles_interrupts() -> bool {
    PROGRAM_ACTION.get().is_some_and(|action| action.sa_sigaction != libc::SIG_DFL)
}

fn die_of_interrupt() {
    // SAFETY: both calls are allowed anywhere, even in a signal handler.
    unsafe {
        libc::signal(libc::SIGINT, libc::SIG_DFL);
        libc::raise(libc::SIGINT);
    }
}

/// Puts [`on_interrupt`] in front of whatever the program does on SIGINT, unless it ignores the signal.
fn catch_interrupts() {
    // SAFETY: all zeroes is a valid `sigaction`, and the handler does only what is safe in one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        if libc::sigaction(libc::SIGINT, std::ptr::null(), &mut action) == 0 && action.sa_sigaction != libc::SIG_IGN {
            PROGRAM_ACTION.get_or_init(|| action);
            action.sa_sigaction = on_interrupt as InfoHandler as usize;
            action.sa_flags |= libc::SA_SIGINFO;
            libc::sigaction(libc::SIGINT, &action, std::ptr::null_mut());
        }
    }
}

type InfoHandler = extern "C" fn(libc::c_int, *mut libc::siginfo_t, *mut libc::c_void);

extern "C" fn on_interrupt(signal: libc::c_int, info: *mut libc::siginfo_t, context: *mut libc::c_void) {
    let in_kernel = RUNNING.load(Ordering::SeqCst) > 0;
    INTERRUPTED.fetch_or(in_kernel, Ordering::SeqCst);
    match PROGRAM_ACTION.get().filter(|_| program_handles_interrupts()) {
        // SAFETY: the program installed this function for the signal, and the flag tells which type it has.
        Some(action) => unsafe {
            if action.sa_flags & libc::SA_SIGINFO != 0 {
                std::mem::transmute::<usize, InfoHandler>(action.sa_sigaction)(signal, info, context);
            } else {
                std::mem::transmute::<usize, extern "C" fn(libc::c_int)>(action.sa_sigaction)(signal);
            }
        },
        None if in_kernel => {}
        None => die_of_interrupt(),
    }
}
