//! An emulated GPU.

use std::num::{NonZeroU32, NonZeroUsize};
use std::sync::{Arc, Mutex};

use wavetank_isa::{Processor, Target};

use crate::dispatch::{self, Spares};
use crate::observe::Observer;
use crate::{Backend, Control, DispatchPacket, Engine, Host, Memory, Stop};

/// The rate of the clock behind `clock64`. Both clocks follow the host's.
pub const SHADER_CLOCK_HZ: u64 = 1_000_000_000;
/// The rate of the clock behind `wall_clock64`.
pub const WALL_CLOCK_HZ: u64 = 100_000_000;

/// What to emulate, and with what.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Config {
    /// The processor and its settings.
    pub target: Target,
    /// The most host threads that one dispatch uses, the caller's included.
    pub threads: NonZeroUsize,
    /// The host instructions that execute lanes.
    pub backend: Backend,
    /// Whether code is compiled.
    pub engine: Engine,
    /// How many compute units there are. Whatever their occupancy allows can be resident at once.
    pub compute_units: NonZeroU32,
    /// Whether [`Host::approximated`] is called.
    pub reports_approximations: bool,
}

impl Config {
    /// All the host's cores and its widest vectors, and eight compute units, since programs size grids by them.
    pub fn new(target: Target) -> Self {
        Self {
            target,
            threads: std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
            backend: Backend::best(),
            engine: Engine::default(),
            compute_units: NonZeroU32::MIN.saturating_add(7),
            reports_approximations: false,
        }
    }
}

/// Why a device cannot be made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DeviceError {
    /// It is a generic target, which stands for several processors.
    #[error("{0} is no GPU; its code runs on {names}", names = .0.covers().map(Processor::name).collect::<Vec<_>>().join(", "))]
    Processor(Processor),
    /// The host lacks the back end's instructions.
    #[error("this CPU has no {0}")]
    Backend(Backend),
}

/// An emulated GPU. Threads may share it, and dispatch at the same time.
#[derive(Debug)]
pub struct Device {
    config: Config,
    memory: Arc<Memory>,
    pub(crate) spares: Mutex<Vec<Spares>>,
}

impl Device {
    /// Makes a device, which costs next to nothing until it is used.
    pub fn new(config: Config) -> Result<Self, DeviceError> {
        if !Self::emulates(config.target.processor) {
            return Err(DeviceError::Processor(config.target.processor));
        }
        if !config.backend.is_available() {
            return Err(DeviceError::Backend(config.backend));
        }
        Ok(Self { config, memory: Arc::default(), spares: Mutex::default() })
    }

    /// Whether a device can have this processor.
    pub fn emulates(processor: Processor) -> bool {
        !processor.is_generic()
    }

    /// What it was made from.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Its memory.
    pub fn memory(&self) -> &Arc<Memory> {
        &self.memory
    }

    /// Runs a kernel to its end, on this thread and others.
    pub fn dispatch(&self, packet: &DispatchPacket, host: &dyn Host, control: &Control) -> Result<(), Stop> {
        dispatch::run(self, packet, host, control, None)
    }

    /// Runs a kernel to its end under an observer, on this thread alone.
    pub fn observe(
        &self,
        packet: &DispatchPacket,
        host: &dyn Host,
        control: &Control,
        observer: &mut dyn Observer,
    ) -> Result<(), Stop> {
        dispatch::run(self, packet, host, control, Some(observer))
    }
}
