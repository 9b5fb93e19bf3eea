//! Attaches the timing model to launches.

mod capture;
mod observer;

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use capture::Capture;
use observer::Watcher;
use wavetank_emu::observe::Choice;
use wavetank_timing::machine::Machine;
use wavetank_timing::profile::{Dispatch, Recorder};

use crate::settings::{Dispatches, Settings};
use crate::{Control, Launch, Stop};

/// The untimed workgroups that a profile watches too.
const PROBES: u64 = 8;

/// How long a launch would take on a real card, by the timing model.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// The card that stands for the target.
    pub card: String,
    /// Cycles of its shader clock.
    pub cycles: u64,
    /// The same at its peak clock.
    pub time: Duration,
    /// The model's median error in the time of a wave, on real captures that it was not fitted to.
    pub median_error: f64,
    /// Whether that error is of a related target, since there is no capture of this one.
    pub extrapolated: bool,
}

/// Profiles the launches of one GPU that its settings choose.
pub(crate) struct Profiler {
    kernel: Option<String>,
    dispatches: Option<Dispatches>,
    capture: Mutex<Capture>,
}

impl Profiler {
    pub fn new(settings: &Settings) -> Option<Self> {
        let capture = Mutex::new(Capture::new(settings.profile.as_deref()?));
        Some(Self { kernel: settings.profile_kernel.clone(), dispatches: settings.profile_dispatches.clone(), capture })
    }

    /// Runs a launch, and writes its profile if it is chosen.
    pub fn run(&self, launch: &Launch, control: &Control) -> Result<(), Stop> {
        let (kernel, lock) = (launch.kernel(), || self.capture.lock().unwrap_or_else(PoisonError::into_inner));
        let entry = lock().enter(kernel);
        let is_named = |part: &String| kernel.name().contains(part) || kernel.symbol().contains(part);
        let is_due = self.dispatches.as_ref().map_or(entry.is_first, |chosen| chosen.contains(entry.dispatch));
        if !(is_due && self.kernel.as_ref().is_none_or(is_named)) {
            return launch.run_under(control, None);
        }
        let units = kernel.module().gpu.properties().compute_units;
        let failed =
            |cause: String| Stop::Unsupported(format!("cannot write the profile of {}: {cause}", kernel.name()));
        let profile = launch.record(control, units, entry.code_object, Choice::Run)?.profile();
        lock().write(kernel, &entry, profile.map_err(|error| failed(error.to_string()))?).map_err(failed)
    }
}

impl Launch {
    /// Estimates its time on the card that stands for the GPU's target, however many compute units the GPU reports.
    ///
    /// Only the few workgroups that are timed run, so it is quick, and leaves the launch's results incomplete. It does
    /// not suit a kernel whose workgroups wait for one another.
    pub fn estimate(&self, control: &Control) -> Result<Estimate, Stop> {
        let modelled = self.record(control, self.machine().card.compute_units, 1, Choice::Skip)?.estimate();
        Ok(Estimate {
            cycles: modelled.kernel_cycles,
            time: Duration::from_secs_f64(modelled.kernel_cycles as f64 / modelled.clock_hz as f64),
            card: modelled.card,
            median_error: modelled.error.median,
            extrapolated: modelled.error.extrapolated,
        })
    }

    fn machine(&self) -> Machine {
        Machine::of(self.kernel().module().gpu.0.device.config().target.processor)
    }

    /// Runs the launch, and records the workgroups that are to be timed. It does with the `others` as told.
    fn record(&self, control: &Control, units: u32, code_object: u32, others: Choice) -> Result<Recorder<'_>, Stop> {
        let (kernel, shape) = (self.kernel(), self.shape());
        let dispatch = Dispatch {
            machine: self.machine(),
            units,
            kernel: kernel.object(),
            code_object,
            workgroups: shape.workgroup_count(),
            workgroup_size: shape.workgroup_size,
            lds_bytes: (kernel.resources().lds + shape.dynamic_lds) as u32,
        };
        let recorder = Recorder::new(dispatch, if others == Choice::Skip { 1 } else { PROBES });
        let mut watcher = Watcher::new(recorder, &kernel.module().image, others);
        self.run_under(control, Some(&mut watcher))?;
        Ok(watcher.recorder)
    }
}
