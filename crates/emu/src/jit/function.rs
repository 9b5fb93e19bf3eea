//! Decides when the code at an entry is compiled, and when again with fewer guesses.
//!
//! It counts and never times, so that a run on one thread is the same every time.

use std::collections::HashMap;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::Engine;
use super::compiled::Compiled;
use super::front::{Guess, Guesses, Launch, Next, Program};
use crate::exec::StepPointer;
use crate::memory::Region;
use crate::translate::Entry;
use crate::{Backend, Config, Host};

/// Heat counts the blocks that the interpreter has run. Below this, the code is not even measured.
const LEAST_HEAT: u64 = 1024;
/// Compiling a block takes about as long as interpreting it so many times.
const HEAT_PER_BLOCK: u64 = 512;
/// From so many versions on, a guess is no longer made anywhere. Guards fail one after another, so without this a
/// kernel with many branches would be compiled once for each.
const ABANDON: [(usize, Guess); 4] =
    [(4, Guess::FullExec), (6, Guess::Affine), (8, Guess::Common), (10, Guess::OneRange)];

/// How a wave comes to an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Start {
    Jump,
    /// As a new wave of this kernel, in a workgroup of this size.
    Launch {
        kernel_object: u64,
        size: [u32; 3],
    },
}

/// The functions of one region. None is dropped before the region is, and no version of one either.
#[derive(Default)]
pub struct Functions(Mutex<HashMap<(Entry, Start), Box<Function>>>);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Functions {
    /// Gives nothing where there is no JIT.
    pub fn get(&self, entry: Entry, start: Start, config: &Config) -> Option<&Function> {
        if config.engine == Engine::Interpreter || config.backend == Backend::Portable || entry.observed {
            return None;
        }
        let threshold = if config.engine == Engine::Jit { 0 } else { LEAST_HEAT }.into();
        let (heat, current, history) = Default::default();
        let new = || Box::new(Function { entry, config: *config, heat, threshold, current, history });
        let function: *const Function = &raw const **lock(&self.0).entry((entry, start)).or_insert_with(new);
        // SAFETY: the box lives as long as `self` does.
        Some(unsafe { &*function })
    }
}

/// The code that direct branches lead to from one entry.
pub struct Function {
    pub(super) entry: Entry,
    pub(super) config: Config,
    heat: AtomicU64,
    threshold: AtomicU64,
    /// The last of the versions, unless the interpreter has taken over for good.
    current: AtomicPtr<Compiled>,
    history: Mutex<History>,
}

#[derive(Default)]
struct History {
    start: Launch,
    guesses: Guesses,
    #[expect(clippy::vec_box, reason = "steps point to them")]
    versions: Vec<Box<Compiled>>,
}

impl Function {
    /// The step that enters the compiled code, if there is any.
    #[inline(always)]
    pub fn step(&self) -> Option<StepPointer> {
        self.compiled()?.entry()
    }

    #[inline(always)]
    pub fn compiled(&self) -> Option<&Compiled> {
        // SAFETY: the pointer is null, or to a version, which lives as long as `self` does.
        unsafe { self.current.load(Acquire).as_ref() }
    }

    pub fn add_heat(&self, heat: u64) -> u64 {
        self.heat.fetch_add(heat, Relaxed) + heat
    }

    /// Adds heat, and compiles if that makes enough. `start` says what is known of the registers at the entry.
    pub fn warm(&self, heat: u64, region: &Region, host: &dyn Host, start: impl FnOnce() -> Launch) {
        let threshold = self.threshold.load(Relaxed);
        if threshold == u64::MAX || self.add_heat(heat) < threshold {
            return;
        }
        // While one thread compiles, the others interpret.
        let Ok(mut history) = self.history.try_lock() else { return };
        if !history.versions.is_empty() {
            return;
        }
        let program = Program::new(region, &self.config, self.entry);
        let ends = program.instructions.iter().filter(|instruction| !matches!(instruction.next, Next::To(_)));
        let needed = HEAT_PER_BLOCK * ends.count() as u64;
        if self.config.engine == Engine::Tiered && self.heat.load(Relaxed) < needed {
            return self.threshold.store(needed, Relaxed);
        }
        self.threshold.store(u64::MAX, Relaxed);
        history.start = start();
        self.compile(&mut history, program, host);
    }

    fn compile(&self, history: &mut History, program: Program, host: &dyn Host) {
        let compiled = Compiled::new(self, program, &history.start, history.guesses.clone());
        let current = compiled.as_deref().map_or(std::ptr::null(), |compiled| {
            host.compiled(self.entry.pc, compiled.addresses());
            compiled
        });
        history.versions.extend(compiled);
        self.current.store(current.cast_mut(), Release);
    }

    /// Compiles again without the guesses that have been failing in a version, unless there is a later one.
    pub(super) fn revise(&self, version: &Compiled, region: &Region, host: &dyn Host) {
        let Ok(mut history) = self.history.try_lock() else { return };
        if !self.compiled().is_some_and(|current| std::ptr::eq(current, version)) {
            return;
        }
        history.guesses.refuted.extend(version.failing_guesses());
        let abandoned = ABANDON.iter().filter(|(versions, _)| history.versions.len() >= *versions);
        history.guesses.abandoned = abandoned.map(|&(_, guess)| guess).collect();
        self.compile(&mut history, Program::new(region, &self.config, self.entry), host);
    }
}
