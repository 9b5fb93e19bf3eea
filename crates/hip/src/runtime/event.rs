//! Events: places in streams that the host and other streams can wait for.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use super::capture::{self, Mark};
use super::device::{self, Device};
use super::scheduler::{self, Job, Point};
use super::stream::{self, Stream};
use crate::abi::{Status, hipEventDisableTiming};
use crate::error::Result;
use crate::handle::{Handle, Table, lock};

pub static EVENTS: Table<Arc<Event>> = Table::new("event", Status::InvalidHandle);

pub struct Event {
    pub handle: Handle,
    pub device: Device,
    flags: u32,
    latest: Mutex<Record>,
}

#[derive(Clone)]
enum Record {
    Never,
    Queued { point: Point, time: Arc<OnceLock<Instant>> },
    Captured(Mark),
}

impl Event {
    pub fn create(flags: u32) -> Handle {
        let handle = Handle::fresh();
        let event = Self { handle, device: Device::current(), flags, latest: Mutex::new(Record::Never) };
        EVENTS.all().insert(handle, Arc::new(event));
        handle
    }

    pub fn record(&self, stream: Stream) -> Result {
        device::check_health()?;
        match capture::mark(stream)? {
            Some(mark) => *lock(&self.latest) = Record::Captured(mark),
            None => {
                let (own, other) = (self.device, stream.device);
                require!(own == other, InvalidHandle, "the event is on {own}, and the stream on {other}");
                self.enqueue_record(stream);
            }
        }
        Ok(())
    }

    pub fn enqueue_record(&self, stream: Stream) -> Point {
        let time = Arc::new(OnceLock::new());
        let stamp = Arc::clone(&time);
        let point = stream.enqueue(Job::new(move || _ = stamp.set(Instant::now())));
        *lock(&self.latest) = Record::Queued { point, time };
        point
    }

    /// Makes the later work of `stream` wait for the event as it was last recorded.
    pub fn hold_up(&self, stream: Stream) -> Result {
        device::check_health()?;
        let latest = lock(&self.latest).clone();
        if let Record::Captured(mark) = latest {
            return capture::join(stream, &mark);
        }
        match capture::mark(stream)? {
            // A graph cannot depend on work outside it, so that work is finished before the graph exists.
            Some(_) => self.synchronize(),
            None => {
                self.enqueue_wait(stream);
                Ok(())
            }
        }
    }

    pub fn enqueue_wait(&self, stream: Stream) -> Point {
        let job = match *lock(&self.latest) {
            Record::Queued { point, .. } => Job::barrier(point),
            _ => Job::new(|| ()),
        };
        stream.enqueue(job)
    }

    fn point(&self) -> Result<Option<Point>> {
        match &*lock(&self.latest) {
            Record::Never => Ok(None),
            Record::Queued { point, .. } => Ok(Some(*point)),
            Record::Captured(mark) => capture::forbid_after(mark).map(|()| None),
        }
    }

    pub fn query(&self) -> Result {
        let reached = self.point()?.is_none_or(scheduler::has_reached);
        device::check_health()?;
        if reached { Ok(()) } else { Err(Status::NotReady.into()) }
    }

    pub fn synchronize(&self) -> Result {
        self.point()?.map_or(Ok(()), stream::finish)
    }

    /// When the event happened, or `None` if it has not yet.
    pub fn time(&self) -> Result<Option<Instant>> {
        let handle = self.handle;
        require!(self.flags & hipEventDisableTiming == 0, InvalidHandle, "event {handle} has timing disabled");
        match &*lock(&self.latest) {
            Record::Queued { time, .. } => Ok(time.get().copied()),
            _ => Err(error!(InvalidHandle, "event {handle} has not been recorded")),
        }
    }
}
