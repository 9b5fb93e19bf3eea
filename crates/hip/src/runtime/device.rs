//! The process's one device, which is made when it is first needed.

use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};

use wavetank_api::settings::LogLevel;
use wavetank_api::{Gpu, Shape};

use super::{event, memory, module, scheduler, stream};
use crate::abi::Status;
use crate::error::Result;
use crate::handle::lock;
use crate::{console, entry};

/// `hipLimitStackSize`.
pub static STACK_SIZE: AtomicU32 = AtomicU32::new(Shape::DEFAULT_STACK);
/// `hipLimitMallocHeapSize`. As on ROCm, the heap grows beyond it.
pub static HEAP_SIZE: AtomicUsize = AtomicUsize::new(8 << 20);
/// What `hipSetDeviceFlags` set.
pub static FLAGS: AtomicU32 = AtomicU32::new(0);

/// The error of a kernel that went wrong. From then on, queued work is dropped and calls return it.
static STICKY_ERROR: Mutex<Option<Status>> = Mutex::new(None);

/// The process that made the device.
static OWNER: AtomicU32 = AtomicU32::new(0);

pub fn gpu() -> &'static Gpu {
    static GPU: OnceLock<Gpu> = OnceLock::new();
    GPU.get_or_init(|| {
        let mut settings = console::settings().clone();
        settings.gpu = settings.gpu.or_else(module::program_target);
        let gpu = Gpu::with_output(&settings, console::Stdio).unwrap_or_else(|error| console::fail(error.to_string()));
        let properties = gpu.properties();
        let (target, units) = (&properties.target, properties.compute_units);
        console::log(LogLevel::Info, format_args!("emulating {target} with {units} compute units"));
        OWNER.store(std::process::id(), Ordering::Relaxed);
        // SAFETY: the handler is a function of this library, and the C library runs it before unloading that.
        unsafe { libc::atexit(finish_at_exit) };
        gpu
    })
}

extern "C" fn finish_at_exit() {
    entry::contain(finish_before_unloading);
}

/// Lets queued work finish before the program takes away what it uses. Tells whether the device can be used at all:
/// a forked child has a copy of the queues, but none of the threads.
pub fn finish_before_unloading() -> bool {
    let is_owner = OWNER.load(Ordering::Relaxed) == std::process::id();
    if is_owner && !scheduler::is_worker() {
        drain();
    }
    is_owner
}

/// Waits for all work that has been queued so far.
pub fn drain() {
    scheduler::ends(|_, _| true).into_iter().for_each(scheduler::wait);
}

/// Fails unless `ordinal` names the device.
pub fn check_ordinal(ordinal: i32) -> Result {
    require!(ordinal == 0, InvalidDevice, "there is no device {ordinal}: wavetank emulates one device");
    Ok(())
}

/// Fails if a kernel has gone wrong.
pub fn check_health() -> Result {
    lock(&STICKY_ERROR).map_or(Ok(()), |status| Err(status.into()))
}

pub fn set_sticky_error(status: Status) {
    lock(&STICKY_ERROR).get_or_insert(status);
}

/// Destroys the program's streams, events and allocations, and forgets its errors.
pub fn reset() {
    drain();
    stream::STREAMS.all().clear();
    event::EVENTS.all().clear();
    memory::free_all();
    FLAGS.store(0, Ordering::Relaxed);
    *lock(&STICKY_ERROR) = None;
}
