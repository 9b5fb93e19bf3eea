//! Runs each stream's jobs in order, and different streams side by side.
//!
//! Handing a job to another thread costs far more than a small kernel does. So a thread that waits for a job runs it
//! itself, and workers are not woken for each job: while jobs keep coming, one of them looks in every [`GLANCE`].
//! Whenever a job is ready some worker is watching, so work goes on while the host does something else.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::checking;
use super::stream::Stream;
use crate::fork::Inside;
use crate::handle::{Handle, lock};
use crate::{console, entry};

const GLANCE: Duration = Duration::from_micros(250);
/// How many times in a row a worker finds nothing before it sleeps until called.
const IDLE_GLANCES: u32 = 40;
/// How many streams can run at once. A real GPU has fewer hardware queues than this.
const MAX_WORKERS: usize = 64;
/// How far a program may run ahead of a stream before it has to wait.
const MAX_QUEUED: usize = 16384;

/// A place in a stream. It is reached when every job up to it has finished.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    stream: Handle,
    ticket: u64,
}

impl Point {
    /// Lets the checker take all later work for ordered after it.
    pub fn count_as_seen(self) {
        checking::has_seen(self.stream, self.ticket);
    }
}

/// How a stream is ordered against its device's null stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// The null stream: its jobs wait for all earlier jobs of blocking streams.
    Null,
    /// Its jobs wait for all earlier jobs of the null stream.
    Blocking,
    NonBlocking,
}

fn waits_for(stream: Stream, other: Stream) -> bool {
    let orders = (stream.order(), other.order());
    stream.device == other.device && matches!(orders, (Order::Null, Order::Blocking) | (Order::Blocking, Order::Null))
}

pub struct Job {
    work: Box<dyn FnOnce() + Send>,
    /// Whether the work is the program's own code, which must not run on the program's threads.
    is_callback: bool,
    after: Vec<Point>,
}

impl Job {
    pub fn new(work: impl FnOnce() + Send + 'static) -> Self {
        Self { work: Box::new(work), is_callback: false, after: Vec::new() }
    }

    pub fn callback(work: impl FnOnce() + Send + 'static) -> Self {
        Self { is_callback: true, ..Self::new(work) }
    }

    /// A job that only holds up its stream until `point` is reached.
    pub fn barrier(point: Point) -> Self {
        Self { after: vec![point], ..Self::new(|| ()) }
    }
}

/// A stream that has unfinished jobs.
struct Queue {
    stream: Stream,
    /// The last job's place.
    end: Point,
    /// The ticket of the job that is running.
    running: Option<u64>,
    jobs: VecDeque<(u64, Job)>,
}

struct State {
    queues: Vec<Queue>,
    tickets: u64,
    workers: usize,
    /// Workers that will look for a job soon, unasked.
    watching: usize,
    /// Workers that sleep until called.
    sleeping: usize,
    /// Calls that no sleeping worker has answered yet.
    calls: usize,
    /// Threads that wait for `FINISHED`.
    waiting: usize,
    /// Threads in [`wait`], whether they sleep or run jobs meanwhile.
    blocked: usize,
}

static STATE: Mutex<State> = Mutex::new(State {
    queues: Vec::new(),
    tickets: 0,
    workers: 0,
    watching: 0,
    sleeping: 0,
    calls: 0,
    waiting: 0,
    blocked: 0,
});
static FINISHED: Condvar = Condvar::new();
static LOOK_NOW: Condvar = Condvar::new();
static CALLED: Condvar = Condvar::new();

type Locked = MutexGuard<'static, State>;

impl State {
    fn position(&self, stream: Handle) -> Option<usize> {
        self.queues.iter().position(|queue| queue.end.stream == stream)
    }

    fn has_reached(&self, point: Point) -> bool {
        let oldest = |queue: &Queue| queue.running.or(queue.jobs.front().map(|(ticket, _)| *ticket));
        self.position(point.stream).and_then(|index| oldest(&self.queues[index])).is_none_or(|at| at > point.ticket)
    }

    /// The queue's next job, if it can start now.
    fn ready(&self, index: usize) -> Option<&Job> {
        let queue = &self.queues[index];
        let (_, job) = queue.jobs.front().filter(|_| queue.running.is_none())?;
        job.after.iter().all(|&point| self.has_reached(point)).then_some(job)
    }

    fn first_ready(&self) -> Option<usize> {
        (0..self.queues.len()).find(|&index| self.ready(index).is_some())
    }

    /// Sees to it that, if a job is ready, a worker will come for it.
    fn keep_watch(&mut self) {
        if self.watching > 0 || self.first_ready().is_none() {
            return;
        }
        if self.sleeping > 0 {
            self.sleeping -= 1;
            self.calls += 1;
            self.watching += 1;
            CALLED.notify_one();
        } else if self.workers < MAX_WORKERS {
            self.workers += 1;
            self.watching += 1;
            spawn("wavetank-stream", work);
        }
    }
}

/// Starts a thread of the runtime's.
pub fn spawn(name: &str, body: fn()) {
    // It counts from now, as it may start after this call has returned, and it never ends.
    std::mem::forget(Inside::enter());
    // As much stack as a program's own threads get, since its callbacks run here.
    let builder = std::thread::Builder::new().name(name.into()).stack_size(8 << 20);
    if let Err(error) = builder.spawn(move || entry::contain(body)) {
        console::fail(format!("cannot start a thread: {error}"));
    }
}

/// Runs the next job of a queue that is ready, without holding the lock.
fn run_next(mut state: Locked, index: usize) -> Locked {
    let queue = &mut state.queues[index];
    let Some((ticket, job)) = queue.jobs.pop_front() else { return state };
    let stream = queue.end.stream;
    queue.running = Some(ticket);
    state.keep_watch();
    drop(state);

    (job.work)();

    let mut state = lock(&STATE);
    if let Some(index) = state.position(stream) {
        // To the back, so that busy streams take turns.
        let mut queue = state.queues.remove(index);
        queue.running = None;
        if !queue.jobs.is_empty() {
            state.queues.push(queue);
        }
    }
    if state.waiting > 0 {
        FINISHED.notify_all();
    }
    state
}

thread_local! {
    static IS_WORKER: Cell<bool> = const { Cell::new(false) };
}

/// Whether the caller is inside a callback, where waiting for all streams would mean waiting for itself.
pub fn is_worker() -> bool {
    IS_WORKER.get()
}

fn work() {
    IS_WORKER.set(true);
    let mut state = lock(&STATE);
    let mut idle = 0;
    loop {
        if let Some(index) = state.first_ready() {
            state.watching -= 1;
            state = run_next(state, index);
            state.watching += 1;
            idle = 0;
        } else if idle < IDLE_GLANCES && state.watching == 1 {
            state = LOOK_NOW.wait_timeout(state, GLANCE).unwrap_or_else(PoisonError::into_inner).0;
            idle += 1;
        } else {
            state.watching -= 1;
            state.sleeping += 1;
            state = CALLED.wait_while(state, |state| state.calls == 0).unwrap_or_else(PoisonError::into_inner);
            state.calls -= 1;
            idle = 0;
        }
    }
}

/// Adds a job to the end of a stream.
pub fn submit(stream: Stream, mut job: Job) -> Point {
    let mut state = lock(&STATE);
    state.tickets += 1;
    let end = Point { stream: stream.id, ticket: state.tickets };
    let after = job.after.iter().map(|point| (point.stream, point.ticket));
    job.work =
        checking::place((stream, end.ticket), |other| waits_for(stream, other), after, job.is_callback, job.work);
    job.after.extend(state.queues.iter().filter(|queue| waits_for(stream, queue.stream)).map(|queue| queue.end));
    let index = state.position(stream.id).unwrap_or_else(|| {
        state.queues.push(Queue { stream, end, running: None, jobs: VecDeque::new() });
        state.queues.len() - 1
    });
    let queue = &mut state.queues[index];
    queue.end = end;
    queue.jobs.push_back((end.ticket, job));
    let backlog = (queue.jobs.len() > MAX_QUEUED).then(|| Point { ticket: queue.jobs[MAX_QUEUED / 2].0, ..end });
    state.keep_watch();
    drop(state);
    if let Some(point) = backlog {
        wait(point);
    }
    end
}

/// The ends of the streams that are busy and that `select` picks.
pub fn ends(select: impl Fn(Stream) -> bool) -> Vec<Point> {
    let state = lock(&STATE);
    checking::has_seen_idle(|stream| select(stream) && state.position(stream.id).is_none());
    state.queues.iter().filter(|queue| select(queue.stream)).map(|queue| queue.end).collect()
}

/// Whether a job that is still queued holds `stream` up until `point`.
pub fn is_held_until(stream: Stream, point: Point) -> bool {
    let state = lock(&STATE);
    let mut awaited = state
        .position(stream.id)
        .into_iter()
        .flat_map(|index| &state.queues[index].jobs)
        .flat_map(|(_, job)| &job.after);
    awaited.any(|other| other.stream == point.stream && other.ticket >= point.ticket)
}

pub fn has_reached(point: Point) -> bool {
    let has_reached = lock(&STATE).has_reached(point);
    if has_reached {
        point.count_as_seen();
    }
    has_reached
}

/// How many jobs are running or could, if some thread of the program waits for one.
pub fn backlog() -> Option<usize> {
    let state = lock(&STATE);
    let is_busy = |&index: &usize| state.queues[index].running.is_some() || state.ready(index).is_some();
    (state.blocked > 0).then(|| (0..state.queues.len()).filter(is_busy).count())
}

/// Returns once `point` is reached.
pub fn wait(point: Point) {
    let mut state = lock(&STATE);
    state.blocked += 1;
    while !state.has_reached(point) {
        match state.position(point.stream).filter(|&index| state.ready(index).is_some_and(|job| !job.is_callback)) {
            Some(index) => state = run_next(state, index),
            None => {
                if state.first_ready().is_some() {
                    state.keep_watch();
                    LOOK_NOW.notify_one();
                }
                state.waiting += 1;
                state = FINISHED.wait(state).unwrap_or_else(PoisonError::into_inner);
                state.waiting -= 1;
            }
        }
    }
    state.blocked -= 1;
    state.keep_watch();
    point.count_as_seen();
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::mpsc::channel;

    use super::*;
    use crate::abi::hipStreamNonBlocking;

    fn blocking() -> Stream {
        Stream { id: Handle::fresh(), ..Stream::default() }
    }

    fn non_blocking() -> Stream {
        Stream { flags: hipStreamNonBlocking, ..blocking() }
    }

    #[test]
    fn jobs_run_in_order_though_nobody_waits() {
        let (stream, (sender, receiver)) = (non_blocking(), channel());
        for number in 0..2 * MAX_QUEUED {
            let sender = sender.clone();
            submit(stream, Job::new(move || sender.send(number).unwrap()));
        }
        drop(sender);
        assert!(receiver.iter().eq(0..2 * MAX_QUEUED));
    }

    #[test]
    fn a_job_may_wait_for_a_later_job_of_another_stream() {
        let (sender, receiver) = channel();
        let first = submit(non_blocking(), Job::new(move || receiver.recv().unwrap()));
        assert!(!has_reached(first));
        submit(non_blocking(), Job::new(move || sender.send(()).unwrap()));
        wait(first);
        assert!(has_reached(first));
    }

    #[test]
    fn the_null_stream_separates_blocking_streams_only() {
        let log = Arc::new(Mutex::new(Vec::new()));
        let note = |name: &'static str| {
            let log = Arc::clone(&log);
            Job::new(move || lock(&log).push(name))
        };
        let (gate, held) = channel();
        let before = blocking();
        submit(before, Job::new(move || held.recv().unwrap()));
        submit(before, note("before"));
        submit(Stream::default(), note("null"));
        let last = submit(blocking(), note("after"));
        wait(submit(non_blocking(), note("free")));
        gate.send(()).unwrap();
        wait(last);
        assert_eq!(*lock(&log), ["free", "before", "null", "after"]);
    }
}
