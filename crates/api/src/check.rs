//! Checking kernels as they run.
//!
//! Give [`Settings::check`] some [`Kinds`], launch as usual, and collect the result with [`Gpu::take_findings`].

use std::sync::Arc;

#[doc(hidden)]
pub use wavetank_check::Moment;
use wavetank_check::{Checker, Options, Suppressions};
pub use wavetank_check::{Kinds, Renderer};
use wavetank_emu::Memory;

use crate::findings::Report;
use crate::settings::Settings;
use crate::{Control, Error, Gpu, Launch, Stop};

/// Whether the settings ask for the checker, unless they also ask for what it rules out.
#[doc(hidden)]
pub fn is_wanted(settings: &Settings) -> Result<bool, Error> {
    let is_wanted = settings.check.is_some() || settings.seed.is_some() || settings.dump;
    if is_wanted && settings.profile.is_some() {
        return Err(Error::Settings("a run cannot be profiled while it is checked, shuffled or dumped".to_owned()));
    }
    Ok(is_wanted)
}

/// The checker that the settings ask for, if any.
pub(crate) fn checker(settings: &Settings, memory: &Arc<Memory>) -> Result<Option<Arc<Checker>>, Error> {
    if !is_wanted(settings)? {
        return Ok(None);
    }
    let suppressions = settings.suppressions.as_deref().map(Suppressions::read).transpose().map_err(Error::Settings)?;
    let options = Options {
        kinds: settings.check.unwrap_or_default(),
        kernel: settings.check_kernel.clone(),
        suppressions: suppressions.unwrap_or_default(),
        seed: settings.seed,
        dumps: settings.dump,
    };
    Ok(Some(Arc::new(Checker::new(options, Arc::clone(memory)))))
}

impl Gpu {
    /// What the checker has found since the last call. A mistake that ends a launch is in its [`Stop`] instead.
    pub fn take_findings(&self) -> Report {
        self.checker().map(Checker::take_report).unwrap_or_default()
    }

    /// For wavetank's own HIP runtime, which copies memory by itself.
    #[doc(hidden)]
    pub fn checker(&self) -> Option<&Checker> {
        self.0.allocator.checker.as_deref()
    }
}

impl Launch {
    pub(crate) fn run_checked(&self, checker: &Checker, control: &Control) -> Result<(), Stop> {
        let module = self.kernel().module();
        let is_chosen = |number| module.gpu.0.checked_dispatches.as_ref().is_none_or(|chosen| chosen.contains(number));
        let Some(mut watcher) = checker.watch(&module.image, self.kernel().object(), is_chosen) else {
            return self.run_under(control, None);
        };
        let result = self.run_under(control, Some(&mut watcher));
        let outcome = watcher.finish();
        result.map_err(|stop| match (stop, outcome.cause) {
            (Stop::Cancelled(_), Some(cause)) => Stop::Fault(cause.into()),
            (Stop::Fault(mut finding), _) => {
                finding.dump = outcome.dump;
                Stop::Fault(finding)
            }
            (Stop::Trap(text), _) => {
                Stop::Trap(outcome.dump.iter().fold(text, |text, line| format!("{text}\n  {line}")))
            }
            (stop, _) => stop,
        })
    }
}
