//! The checks of a running kernel.
//!
//! A [`Checker`] belongs to one device, and hears of its allocations and copies. For each dispatch it gives a
//! [`Watcher`], which observes it. One thread at a time holds the checker's state, so a dispatch gives the same findings
//! every time; dispatches of other streams get their turns between its rounds.

mod blanks;
mod blocks;
mod bounds;
mod clock;
mod cycle;
mod data;
mod divergence;
mod dump;
mod evidence;
mod facts;
mod follow;
mod footprint;
mod hang;
mod heap;
mod history;
mod host;
mod idioms;
mod knowledge;
mod memory;
mod moment;
mod program;
mod race;
mod shuffle;
mod sync;
mod transfers;
mod undefined;
mod values;
mod watcher;
mod words;

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

pub use moment::Moment;
use rustc_hash::FxHashMap;
pub use watcher::{Outcome, Watcher};
use wavetank_emu::{Image, Memory};
use wavetank_object::{Kernel, demangle_without_parameters};
pub use words::allocation as describe_allocation;

use self::evidence::Evidence;
use self::facts::Facts;
use self::footprint::Shape;
use self::heap::Heap;
use self::history::History;
use self::host::{HostStack, Symbolizer};
use self::knowledge::Knowledge;
use self::program::Program;
use crate::Kinds;
use crate::findings::{Finding, Kind, Report, Severity};
use crate::suppress::{Suppressions, matches};

/// What to check.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The kinds of finding to look for. With none, a run is only shuffled or dumped.
    pub kinds: Kinds,
    /// Only kernels with such a name, in which `*` stands for anything.
    pub kernel: Option<String>,
    /// Findings to leave out.
    pub suppressions: Suppressions,
    /// Shuffles the waves, and delays their loads.
    pub seed: Option<u64>,
    /// Findings get the registers and the LDS of their waves.
    pub dumps: bool,
}

/// Counts the pieces of work that are running or could, or gives `None` while the host may yet queue more.
pub type Backlog = fn() -> Option<usize>;

/// What is kept for an instruction.
struct Known {
    facts: Facts,
    shape: Shape,
    /// The index of the shadow that it used last.
    shadow: usize,
}

struct State {
    /// By the ids of sites.
    sites: Vec<Option<Box<Known>>>,
    /// By the device address of the kernel's entry.
    programs: HashMap<u64, Arc<Program>>,
    heap: Heap,
    history: History,
    /// What reading each dword of global memory would tell a wave.
    flags: FxHashMap<u64, Knowledge>,
    symbolizer: Symbolizer,
    report: Report,
    running: usize,
    /// How many of those cannot go on by themselves, and a number that changes whenever another could free them.
    stuck: usize,
    activity: u64,
}

/// Checks the dispatches of one device.
pub struct Checker {
    options: Options,
    memory: Arc<Memory>,
    state: Mutex<State>,
    /// Threads that wait for the state.
    waiting: AtomicUsize,
    dispatches: AtomicU64,
    backlog: OnceLock<Backlog>,
}

impl Checker {
    /// A checker for the device that has this memory. Its record of accesses may take half of the host's.
    pub fn new(options: Options, memory: Arc<Memory>) -> Self {
        // SAFETY: `sysconf` has no preconditions.
        let (pages, size) = unsafe { (libc::sysconf(libc::_SC_PHYS_PAGES), libc::sysconf(libc::_SC_PAGESIZE)) };
        let state = State {
            sites: Vec::new(),
            programs: HashMap::new(),
            heap: Heap::new(pages.saturating_mul(size) as usize / 2),
            history: History::default(),
            flags: FxHashMap::default(),
            symbolizer: Symbolizer::default(),
            report: Report::default(),
            running: 0,
            stuck: 0,
            activity: 0,
        };
        Self { options, memory, state: state.into(), waiting: 0.into(), dispatches: 0.into(), backlog: OnceLock::new() }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.waiting.fetch_add(1, Relaxed);
        let state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        self.waiting.fetch_sub(1, Relaxed);
        state
    }

    /// Tells it how to learn whether anything else may yet end a kernel's wait. Without this, nothing does.
    pub fn set_backlog(&self, backlog: Backlog) {
        self.backlog.get_or_init(|| backlog);
    }

    /// The bytes to leave free beside an allocation, so that an overrun lands in no other.
    pub fn gap_around(size: u64) -> u64 {
        size.min(16 << 30) + (64 << 10)
    }

    /// The program has made an allocation, or lent its own memory.
    pub fn allocated(&self, address: u64) {
        if let Some(allocation) = self.memory.find(address) {
            let stack = caller();
            self.lock().heap.add(allocation, Some(stack));
        }
    }

    /// From now on, the allocation at `address` holds nothing that a kernel may rely on.
    pub fn leave_uninitialized(&self, address: u64) {
        if self.options.kinds.contains(Kind::Uninitialized)
            && let Some(shadow) = self.lock().heap.shadow(&self.memory, address)
        {
            shadow.blanks.reset(shadow.allocation.size);
        }
    }

    /// Releases the allocation at `address`, and keeps its addresses from being used again for a while.
    pub fn release(&self, address: u64) {
        let stack = caller();
        self.lock().heap.free(address, stack, self.memory.release_and_reserve(address).ok());
    }

    /// The allocation at `address` is about to go back to its pool, in the order of a stream.
    pub fn suspend(&self, address: u64) {
        let (stack, mut state, mut evidence) = (caller(), self.lock(), Evidence::default());
        transfers::find_late_uses(&mut state, &self.memory, address, &mut evidence);
        state.heap.free(address, stack, None);
        self.file(&mut state, evidence, None);
    }

    /// The observer for a launch, unless it is left out by the options, or by `is_chosen` for its number, from 1.
    pub fn watch(&self, image: &Image, kernel: &Kernel, is_chosen: impl FnOnce(u64) -> bool) -> Option<Watcher<'_>> {
        let number = self.dispatches.fetch_add(1, Relaxed) + 1;
        let is_named = |pattern: &String| {
            let names = [kernel.name.clone(), kernel.demangled_name(), demangle_without_parameters(&kernel.name)];
            names.iter().any(|name| matches(pattern, name))
        };
        let mut state = self.lock();
        if !self.options.kernel.as_ref().is_none_or(is_named) || !is_chosen(number) {
            // It may write anywhere, unseen.
            state.heap.shadows.iter_mut().flatten().for_each(|shadow| shadow.blanks.reset(0));
            state.heap.blocks.clear();
            return None;
        }
        let (object, entry) = (image.code_object(), image.address(kernel.entry));
        let is_current = |program: &&Arc<Program>| program.object.bytes().as_ptr() == object.bytes().as_ptr();
        let program = state.programs.get(&entry).filter(is_current).cloned();
        let program = program.unwrap_or_else(|| Arc::new(Program::new(object, image.address(0), kernel)));
        state.programs.insert(entry, Arc::clone(&program));
        Some(Watcher::new(self, state, program, number))
    }

    /// Says that something will not be checked.
    pub fn give_up(&self, what: &str) {
        if !self.options.kinds.is_empty() {
            self.lock().report.add(Finding::new(
                Kind::Unchecked,
                Severity::Warning,
                String::new(),
                what.to_owned(),
                Vec::new(),
            ));
        }
    }

    /// What it has found since the last call.
    pub fn take_report(&self) -> Report {
        std::mem::take(&mut self.lock().report)
    }

    /// Adds the findings that the options ask for to the report.
    fn file(&self, state: &mut State, mut evidence: Evidence, kernel: Option<&str>) {
        let kinds = self.options.kinds;
        evidence
            .cases
            .retain(|case| kinds.contains(case.draft.kind) || case.draft.kind == Kind::Unchecked && !kinds.is_empty());
        for finding in evidence.into_findings(state, kernel) {
            if !self.options.suppressions.covers(&finding) {
                state.report.add(finding);
            }
        }
    }
}

/// Where the program queued the work that this thread does, or else where it is now.
fn caller() -> HostStack {
    Moment::current().and_then(|moment| moment.queued_at).unwrap_or_else(HostStack::capture)
}

impl std::fmt::Debug for Checker {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Checker").field(&self.options).finish()
    }
}
