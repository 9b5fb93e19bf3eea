//! Searching for a problem's fastest solution, by the timing model.
//!
//! The search starts from tiles of all sizes, and then always tries the neighbours of the fastest solution whose
//! neighbours it has not tried. Its course depends on the times alone, so a journal of them is all it needs to resume,
//! and the number of threads has no part in it.

mod delegate;
mod journal;
mod space;

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

pub use journal::Trial;
use journal::{Journal, Outcome};
pub use space::Point;
use space::Space;

use super::estimate::with_cycles;
use super::{Gemm, Problem, Solution, Validation, estimate, generate, validate};
use crate::Estimate;
use crate::generator::{Error, LogLevel, RunError};
use crate::settings::Settings;

/// A search for the fastest solution to a problem.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Search {
    /// The target and the types. Any tuning that it sets to other than the default stays as it is.
    pub solution: Solution,
    /// Further keys that stay as they are.
    pub held: Vec<String>,
    /// The sizes to time.
    pub problem: Problem,
    /// How many solutions to time: 200. Those that are refused do not count.
    pub solutions: usize,
    /// How many of the fastest to validate and return: 5.
    pub keep: usize,
    /// How many threads search. Without a number, one for each core.
    pub threads: Option<NonZeroUsize>,
    /// A file that each trial is added to. A later search takes the trials that it finds there.
    pub journal: Option<PathBuf>,
}

/// How far a search has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The solutions that have a time.
    pub timed: usize,
    /// Those of them that the journal had.
    pub resumed: usize,
    /// Those that do not fit the target.
    pub refused: usize,
}

/// One of the fastest solutions.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ranked {
    /// Its solution and its kernel.
    pub gemm: Gemm,
    /// Its modelled time.
    pub estimate: Estimate,
    /// What came of running it on the [reduced](Problem::reduced) problem.
    pub validation: Validation,
}

/// What a search found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ranking {
    /// The fastest solutions, in order. There are none if the search was stopped.
    pub best: Vec<Ranked>,
    /// The time of the search's own solution, as the generator completes it.
    pub untuned: Estimate,
    /// What was tried.
    pub progress: Progress,
}

impl Search {
    /// A search with the default limits and no journal.
    pub fn new(solution: Solution, problem: Problem) -> Self {
        Self { solution, held: Vec::new(), problem, solutions: 200, keep: 5, threads: None, journal: None }
    }

    /// Searches. `watch` is called from any thread after each trial, and may stop the search.
    pub fn run(&self, watch: &(dyn Fn(Progress) -> ControlFlow<()> + Sync)) -> Result<Ranking, RunError> {
        let (space, own) = (self.space()?, generate(&self.solution)?);
        let untuned = estimate(&own, &self.problem)?;
        let (journal, tally) = (Journal::of(self)?, Mutex::<Tally>::default());
        let try_out = |point: &Point| {
            if lock(&tally).is_stopped {
                return Ok(());
            }
            let outcome = match journal.earlier.get(point) {
                Some(outcome) => outcome.clone(),
                None => self.time(&space, point).and_then(|outcome| journal.add(point, &outcome).map(|()| outcome))?,
            };
            let mut tally = lock(&tally);
            tally.add(outcome, journal.earlier.contains_key(point));
            tally.is_stopped |= watch(tally.progress).is_break();
            Ok(())
        };
        self.explore(&space, &own, &tally, |batch| self.in_parallel(batch, try_out).map(drop))?;

        let tally = tally.into_inner().unwrap_or_else(PoisonError::into_inner);
        let (mut fastest, progress) = (tally.fastest(), tally.progress);
        fastest.truncate(if tally.is_stopped { 0 } else { self.keep });
        let best = self.in_parallel(&fastest, |point| {
            let gemm = generate(&space.solution(point)?)?;
            let settings = Settings { seed: Some(self.problem.seed), ..Settings::default() };
            let validation = validate(&gemm, &self.problem.reduced(&gemm), &settings)?;
            // A second estimate could differ a little, and so be out of order.
            Ok(Ranked { estimate: with_cycles(&untuned, tally.cycles[point]), gemm, validation })
        })?;
        Ok(Ranking { best, untuned, progress })
    }

    fn space(&self) -> Result<Space<'_>, Error> {
        Space::new(&self.solution, self.problem.sizes, &self.held)
    }

    /// Chooses the points. `try_all` adds what comes of some of them to the tally, or stops it.
    fn explore(
        &self,
        space: &Space<'_>,
        own: &Gemm,
        tally: &Mutex<Tally>,
        mut try_all: impl FnMut(&[Point]) -> Result<(), RunError>,
    ) -> Result<(), RunError> {
        let mut waiting: Vec<_> = [space.locate(&own.solution)].into_iter().chain(space.starts()).collect();
        let (mut tried, mut expanded) = (BTreeSet::new(), BTreeSet::new());
        loop {
            let state = lock(tally);
            let room = self.solutions.max(1).saturating_sub(state.progress.timed);
            if room == 0 || state.is_stopped {
                break;
            }
            if waiting.is_empty() {
                let Some(next) = state.fastest().into_iter().find(|point| expanded.insert(point.clone())) else {
                    break;
                };
                waiting = space.neighbours(&next);
            }
            let mut batch: Vec<_> = waiting.drain(..room.min(waiting.len())).collect();
            batch.retain(|point| !state.cycles.contains_key(point) && tried.insert(point.clone()));
            drop(state);
            try_all(&batch)?;
        }
        Ok(())
    }

    fn time(&self, space: &Space<'_>, point: &Point) -> Result<Outcome, RunError> {
        let mut solution = space.solution(point)?;
        (solution.tuning.suggests, solution.tuning.comments) = (false, LogLevel::None);
        let timed = generate(&solution).map_err(RunError::from).and_then(|gemm| {
            Ok(Outcome::Timed { chosen: space.locate(&gemm.solution), cycles: estimate(&gemm, &self.problem)?.cycles })
        });
        match timed {
            Err(RunError::Generator(refusal)) if !matches!(refusal, Error::Assembler(_)) => {
                Ok(Outcome::Refused(refusal.to_string()))
            }
            other => other,
        }
    }

    /// The results of some work on each point, in order.
    fn in_parallel<T: Send>(
        &self,
        points: &[Point],
        work: impl Fn(&Point) -> Result<T, RunError> + Sync,
    ) -> Result<Vec<T>, RunError> {
        let threads = self.threads.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        let (next, results) = (AtomicUsize::new(0), Mutex::new(BTreeMap::new()));
        let worker = || {
            while let index = next.fetch_add(1, Relaxed)
                && let Some(point) = points.get(index)
            {
                let result = work(point);
                lock(&results).insert(index, result);
            }
        };
        thread::scope(|scope| (0..threads.min(points.len())).for_each(|_| _ = scope.spawn(worker)));
        results.into_inner().unwrap_or_else(PoisonError::into_inner).into_values().collect()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The times so far.
#[derive(Default)]
struct Tally {
    cycles: BTreeMap<Point, u64>,
    progress: Progress,
    is_stopped: bool,
}

impl Tally {
    fn add(&mut self, outcome: Outcome, is_resumed: bool) {
        match outcome {
            Outcome::Timed { chosen, cycles } => {
                let is_new = self.cycles.insert(chosen, cycles).is_none();
                self.progress.timed = self.cycles.len();
                self.progress.resumed += usize::from(is_new && is_resumed);
            }
            Outcome::Refused(_) => self.progress.refused += 1,
        }
    }

    /// In order of time. Of those with the very same time only one comes: they differ in a key that has no effect.
    fn fastest(&self) -> Vec<Point> {
        let by_time: BTreeMap<_, _> = self.cycles.iter().rev().map(|(point, cycles)| (cycles, point)).collect();
        by_time.into_values().cloned().collect()
    }
}
