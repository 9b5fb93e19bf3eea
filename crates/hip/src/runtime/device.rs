//! The devices that a program sees. They are all alike, and share one emulator, which is made when it is first needed.

use std::cell::Cell;
use std::fmt;
use std::sync::{Mutex, MutexGuard, OnceLock};

use wavetank_api::settings::{LogLevel, MAX_DEVICES};
use wavetank_api::{Gpu, Shape};

use super::{event, memory, module, pool, scheduler, stream};
use crate::abi::*;
use crate::error::Result;
use crate::handle::lock;
use crate::{console, entry, fork};

/// A device that exists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Device(u8);

/// What the program has set for a device, and used of it.
pub struct State {
    /// `hipLimitStackSize`.
    pub stack_size: u32,
    /// `hipLimitMallocHeapSize`. As on ROCm, the heap grows beyond it.
    pub heap_size: usize,
    pub flags: u32,
    /// AMD GPUs have no cache to configure, so this is only kept.
    pub cache_config: u32,
    /// Whether its kernels may use each other device's memory.
    pub peers: [bool; MAX_DEVICES],
    used_memory: usize,
}

impl State {
    const NEW: Self = Self {
        stack_size: Shape::DEFAULT_STACK,
        heap_size: 8 << 20,
        flags: 0,
        cache_config: 0,
        peers: [false; MAX_DEVICES],
        used_memory: 0,
    };
}

static STATES: [Mutex<State>; MAX_DEVICES] = [const { Mutex::new(State::NEW) }; MAX_DEVICES];

thread_local! {
    static CURRENT: Cell<Device> = const { Cell::new(Device::FIRST) };
}

impl Device {
    pub const FIRST: Self = Self(0);

    pub fn all() -> impl ExactSizeIterator<Item = Self> {
        (0..console::settings().device_count() as u8).map(Self)
    }

    pub fn find(ordinal: i32) -> Result<Self> {
        let count = Self::all().len();
        let missing = || error!(InvalidDevice, "there is no device {ordinal}: --devices is {count}");
        Self::all().find(|device| device.ordinal() == ordinal).ok_or_else(missing)
    }

    /// For the calls that take a bad ordinal for a bad value.
    pub fn argument(ordinal: i32) -> Result<Self> {
        Self::find(ordinal).map_err(|error| error.recode(Status::InvalidDevice, Status::InvalidValue))
    }

    pub fn at(location: MemLocation) -> Result<Self> {
        require!(location.r#type == hipMemLocationTypeDevice, InvalidValue, "the location is not a device");
        Self::argument(location.id)
    }

    /// The calling thread's device.
    pub fn current() -> Self {
        CURRENT.get()
    }

    pub fn make_current(self) {
        CURRENT.set(self);
    }

    pub fn ordinal(self) -> i32 {
        self.0.into()
    }

    pub fn location(self) -> MemLocation {
        MemLocation { r#type: hipMemLocationTypeDevice, id: self.ordinal() }
    }

    pub fn index(self) -> usize {
        self.0.into()
    }

    pub fn state(self) -> MutexGuard<'static, State> {
        lock(&STATES[self.index()])
    }

    pub fn free_memory(self) -> usize {
        gpu().properties().memory_size - self.state().used_memory
    }

    pub fn charge(self, size: usize) -> Result<Charge> {
        let total = gpu().properties().memory_size;
        let used = &mut self.state().used_memory;
        require!(
            size <= total - *used,
            OutOfMemory,
            "cannot allocate {size} bytes: the GPU has {} free",
            total - *used
        );
        *used += size;
        Ok(Charge { device: self, size })
    }

    /// Waits for all work that has been queued on it so far.
    pub fn drain(self) {
        scheduler::ends(|stream| stream.device == self).into_iter().for_each(scheduler::wait);
    }

    /// Destroys the program's streams, events and allocations on it, and forgets the program's errors.
    pub fn reset(self) {
        self.drain();
        stream::destroy_all(self);
        event::EVENTS.all().retain(|_, event| event.device != self);
        memory::free_all(self);
        pool::release_spare();
        let mut state = self.state();
        (state.flags, state.peers) = (State::NEW.flags, State::NEW.peers);
        *lock(&STICKY_ERROR) = None;
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "device {}", self.0)
    }
}

/// Some of a device's memory, which is in use until this is dropped.
pub struct Charge {
    device: Device,
    size: usize,
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.device.state().used_memory -= self.size;
    }
}

/// The error of a kernel that went wrong. From then on, queued work is dropped and calls return it.
static STICKY_ERROR: Mutex<Option<Status>> = Mutex::new(None);

pub fn gpu() -> &'static Gpu {
    static GPU: OnceLock<Gpu> = OnceLock::new();
    GPU.get_or_init(|| {
        let mut settings = console::settings().clone();
        settings.gpu = settings.gpu.or_else(module::program_target);
        let gpu = Gpu::with_output(&settings, console::Stdio).unwrap_or_else(|error| console::fail(error.to_string()));
        let properties = gpu.properties();
        let (target, units) = (&properties.target, properties.compute_units);
        console::log(LogLevel::Info, format_args!("emulating {target} with {units} compute units"));
        gpu.checker().inspect(|checker| checker.set_backlog(scheduler::backlog));
        // SAFETY: the handler is a function of this library, and the C library runs it before unloading that.
        unsafe { libc::atexit(finish_at_exit) };
        gpu
    })
}

extern "C" fn finish_at_exit() {
    entry::contain(finish_before_unloading);
}

/// Lets queued work finish before the program takes away what it uses.
pub fn finish_before_unloading() {
    if !fork::is_orphaned() && !scheduler::is_worker() {
        drain();
    }
}

/// Waits for all work that has been queued so far, on any device.
pub fn drain() {
    scheduler::ends(|_| true).into_iter().for_each(scheduler::wait);
}

/// Fails if a kernel has gone wrong.
pub fn check_health() -> Result {
    lock(&STICKY_ERROR).map_or(Ok(()), |status| Err(status.into()))
}

pub fn set_sticky_error(status: Status) {
    lock(&STICKY_ERROR).get_or_insert(status);
}
