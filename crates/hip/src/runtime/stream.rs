//! Streams, and what the special handles mean.

use std::cell::Cell;

use wavetank_api::settings::MAX_DEVICES;

use super::command::Command;
use super::device::Device;
use super::scheduler::{self, Job, Order, Point};
use super::{capture, device, pool};
use crate::abi::{Status, hipStreamNonBlocking};
use crate::error::{Error, Result};
use crate::handle::{Handle, Table};

const LEGACY: Handle = Handle(1);
const PER_THREAD: Handle = Handle(2);

/// Each stream that the program created, with its mask of compute units if it has one.
static STREAMS: Table<(Stream, Vec<u32>)> = Table::new("stream", Status::ContextIsDestroyed);

thread_local! {
    static THREAD_STREAMS: [Handle; MAX_DEVICES] = std::array::from_fn(|_| Handle::fresh());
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

pub fn default_is_per_thread() -> bool {
    DEFAULT.get() == PER_THREAD
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Stream {
    /// Tells it from all other streams, unlike the special handles. A null stream has its device's ordinal.
    pub id: Handle,
    pub device: Device,
    pub flags: u32,
    pub priority: i32,
}

impl Stream {
    /// Makes a stream on the current device.
    pub fn create(flags: u32, priority: i32, mask: Vec<u32>) -> Handle {
        let id = Handle::fresh();
        STREAMS.all().insert(id, (Self { id, device: Device::current(), flags, priority }, mask));
        id
    }

    pub fn null(device: Device) -> Self {
        Self { id: Handle(device.index()), device, ..Self::default() }
    }

    pub fn find(handle: Handle) -> Result<Self> {
        let device = Device::current();
        match if handle == Handle::NULL { DEFAULT.get() } else { handle } {
            LEGACY => Ok(Self::null(device)),
            PER_THREAD => Ok(Self { id: THREAD_STREAMS.with(|ids| ids[device.index()]), ..Self::null(device) }),
            _ => STREAMS.with(handle, |(stream, _)| Ok(*stream)),
        }
    }

    pub fn mask(self) -> Vec<u32> {
        STREAMS.all().get(&self.id).map(|(_, mask)| mask.clone()).unwrap_or_default()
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
        match (self.id.0, self.flags & hipStreamNonBlocking) {
            (..MAX_DEVICES, _) => Order::Null,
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
        scheduler::submit(self, job)
    }

    /// What must be done before the stream counts as idle.
    pub fn backlog(self) -> Vec<Point> {
        let is_blocking = |other: Self| other.device == self.device && other.order() == Order::Blocking;
        scheduler::ends(|other| other.id == self.id || (self.order() == Order::Null && is_blocking(other)))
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
        pool::release_spare();
        device::check_health()
    }
}

pub fn destroy_all(device: Device) {
    STREAMS.all().retain(|_, (stream, _)| stream.device != device);
}

/// Waits for a point, and tells whether the work before it went well.
pub fn finish(point: Point) -> Result {
    scheduler::wait(point);
    device::check_health()
}
