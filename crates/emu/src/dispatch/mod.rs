//! Runs a dispatch: shares its workgroups among threads, and takes turns among the waves that each thread holds.

mod float_environment;
mod kernel;
mod runner;
mod worker;
mod workgroup;

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::Scope;

pub use worker::Spares;

use self::kernel::Kernel;
use self::worker::Worker;
use crate::observe::Observer;
use crate::{Activity, Control, Device, DispatchPacket, Host, Place, Stop};

/// What the threads of one dispatch share.
struct Dispatch<'a> {
    device: &'a Device,
    kernel: Kernel,
    host: &'a dyn Host,
    control: &'a Control,
    /// Workgroups are claimed in order, as a card starts them. Kernels that wait for earlier workgroups rely on that.
    claimed: AtomicU64,
    workers: AtomicUsize,
    /// Some worker has an entry in `stops`.
    halted: AtomicBool,
    stops: Mutex<Vec<Stop>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn run(
    device: &Device,
    packet: &DispatchPacket,
    host: &dyn Host,
    control: &Control,
    observer: Option<&mut dyn Observer>,
) -> Result<(), Stop> {
    let mut spares = lock(&device.spares).pop().unwrap_or_default();
    let outcome = Kernel::new(device, packet, &mut spares).map(|kernel| {
        let (claimed, workers) = (AtomicU64::new(0), AtomicUsize::new(1));
        let dispatch =
            Dispatch { device, kernel, host, control, claimed, workers, halted: false.into(), stops: Mutex::default() };
        std::thread::scope(|scope| dispatch.work(scope, &mut spares, observer));
        dispatch.stops.into_inner().unwrap_or_else(PoisonError::into_inner)
    });
    lock(&device.spares).push(spares);
    verdict(outcome?)
}

/// The fault of the earliest workgroup, as one thread would have met it first, or else all cancelled waves.
fn verdict(stops: Vec<Stop>) -> Result<(), Stop> {
    let order = |place: &Place| (place.workgroup[2], place.workgroup[1], place.workgroup[0], place.wave);
    let mut cancelled: Option<Vec<(Place, Activity)>> = None;
    let mut failures = Vec::new();
    for stop in stops {
        match stop {
            Stop::Cancelled { waves } => cancelled.get_or_insert_default().extend(waves),
            _ => failures.push(stop),
        }
    }
    let rank = |stop: &Stop| if let Stop::Fault { place, .. } = stop { Some(order(place)) } else { None };
    match (failures.into_iter().min_by_key(rank), cancelled) {
        (Some(failure), _) => Err(failure),
        (None, Some(mut waves)) => {
            waves.sort_by_key(|(place, _)| order(place));
            Err(Stop::Cancelled { waves })
        }
        (None, None) => Ok(()),
    }
}

impl Dispatch<'_> {
    fn work<'scope>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        spares: &mut Spares,
        observer: Option<&mut dyn Observer>,
    ) {
        let _defaults = float_environment::Defaults::enter();
        if let Err(stop) = Worker::new(self, observer.map(|observer| observer as _)).run(spares, || self.recruit(scope))
        {
            lock(&self.stops).push(stop);
            self.halted.store(true, Relaxed);
        }
    }

    /// Starts one more thread, if there is work and room for it. Gives whether that may be so again.
    fn recruit<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) -> bool {
        let limit = self.device.config().threads.get();
        if self.unclaimed() == 0
            || self.workers.try_update(Relaxed, Relaxed, |count| (count < limit).then_some(count + 1)).is_err()
        {
            return false;
        }
        let helper = move || {
            let mut spares = lock(&self.device.spares).pop().unwrap_or_default();
            self.work(scope, &mut spares, None);
            lock(&self.device.spares).push(spares);
        };
        // Without a further thread, those that run already do its share.
        std::thread::Builder::new().name("wavetank".into()).spawn_scoped(scope, helper).is_ok()
    }

    fn unclaimed(&self) -> u64 {
        self.kernel.workgroups.saturating_sub(self.claimed.load(Relaxed))
    }

    /// Up to `count` workgroups that no other thread will run.
    fn claim(&self, count: u64) -> std::ops::Range<u64> {
        let end = |start: u64| start.saturating_add(count).min(self.kernel.workgroups);
        let start = self.claimed.update(Relaxed, Relaxed, end);
        start..end(start)
    }
}
