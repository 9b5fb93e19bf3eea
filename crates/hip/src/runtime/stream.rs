//! Streams, and what the special handles mean.

use std::cell::Cell;

use super::command::Command;
use super::scheduler::{self, Job, Order, Point};
use super::{capture, device};
use crate::abi::{Status, hipStreamNonBlocking};
use crate::error::{Error, Result};
use crate::handle::{Handle, Table};

const LEGACY: Handle = Handle(1);
const PER_THREAD: Handle = Handle(2);

/// The flags and priority of each stream that the program created.
pub static STREAMS: Table<(u32, i32)> = Table::new("stream", Status::ContextIsDestroyed);

thread_local! {
    static THREAD_STREAM: Handle = Handle::fresh();
    /// What a null handle stands for in the call that is under way.
    static DEFAULT: Cell<Handle> = const { Cell::new(LEGACY) };
}

/// Makes a call in which the default stream is the thread's own.
pub fn with_per_thread_default(call: impl FnOnce() -> Status) -> Status {
    DEFAULT.set(PER_THREAD);
    let status = call();
    DEFAULT.set(LEGACY);
    status
}

#[derive(Clone, Copy, Debug)]
pub struct Stream {
    /// Tells it from all other streams, unlike the special handles.
    pub id: Handle,
    pub flags: u32,
    pub priority: i32,
}

impl Stream {
    pub fn find(handle: Handle) -> Result<Self> {
        let (id, (flags, priority)) = match if handle == Handle::NULL { DEFAULT.get() } else { handle } {
            LEGACY => (Handle::NULL, (0, 0)),
            PER_THREAD => (THREAD_STREAM.with(|id| *id), (0, 0)),
            _ => (handle, STREAMS.get(handle)?),
        };
        Ok(Self { id, flags, priority })
    }

    /// For the calls that have their own code for a stream that does not exist.
    pub fn find_or(handle: Handle, status: Status) -> Result<Self> {
        Self::find(handle).map_err(|error| Error { status, ..error })
    }

    /// Destroys a stream once its work is done.
    pub fn destroy(handle: Handle) -> Result {
        require!(handle > PER_THREAD, InvalidHandle, "a default stream cannot be destroyed");
        let stream = Self::find(handle)?;
        capture::forget(stream);
        stream.backlog().into_iter().for_each(scheduler::wait);
        STREAMS.remove(handle).map(drop)
    }

    pub fn order(self) -> Order {
        match (self.id, self.flags & hipStreamNonBlocking) {
            (Handle::NULL, _) => Order::Null,
            (_, 0) => Order::Blocking,
            _ => Order::NonBlocking,
        }
    }

    /// Queues a command, or adds it to the graph if the stream is being captured. Then it gives no point.
    pub fn submit(self, command: Command) -> Result<Option<Point>> {
        device::check_health()?;
        Ok(capture::intercept(self, command)?.map(|command| command.enqueue(self)))
    }

    /// Queues a job, whether or not the stream is being captured.
    pub fn enqueue(self, job: Job) -> Point {
        scheduler::submit(self.id, self.order(), job)
    }

    /// What must be done before the stream counts as idle.
    fn backlog(self) -> Vec<Point> {
        scheduler::ends(|id, order| id == self.id || (self.order() == Order::Null && order == Order::Blocking))
    }

    /// A graph would not repeat a wait, so captures of other streams may forbid it too.
    fn forbid_capture(self) -> Result {
        capture::forbid_on(self)?;
        if self.order() == Order::Null { Ok(()) } else { capture::forbid_unrepeatable() }
    }

    pub fn query(self) -> Result {
        self.forbid_capture()?;
        device::check_health()?;
        if self.backlog().is_empty() { Ok(()) } else { Err(Status::NotReady.into()) }
    }

    pub fn synchronize(self) -> Result {
        self.forbid_capture()?;
        self.backlog().into_iter().for_each(scheduler::wait);
        device::check_health()
    }
}

/// Waits for a point, and tells whether the work before it went well.
pub fn finish(point: Point) -> Result {
    scheduler::wait(point);
    device::check_health()
}
