//! An emulated GPU.

use std::fmt;
use std::num::NonZeroU32;
use std::sync::Arc;

use wavetank_emu::{Backend, Config, Device};
use wavetank_isa::Target;
use wavetank_object::Bundle;
use wavetank_timing::machine::Card;

use crate::memory::Allocator;
use crate::output::Standard;
use crate::profile::Profiler;
use crate::services::Services;
use crate::settings::{Dispatches, Engine, Settings, Simd};
use crate::{Allocation, Buffer, Error, MemoryKind, Module, Output, Properties};

const DEFAULT_TARGET: &str = "gfx942";
/// Over three times as many as any card has. What the runtime sets aside for resident waves grows with it.
const MAX_COMPUTE_UNITS: u32 = 1024;
const MAX_THREADS: usize = 1024;

/// An emulated GPU. Clones share it, and threads may use it at the same time.
#[derive(Clone)]
pub struct Gpu(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub device: Device,
    pub properties: Properties,
    pub allocator: Arc<Allocator>,
    pub services: Services,
    pub profiler: Option<Profiler>,
    pub checked_dispatches: Option<Dispatches>,
}

impl Gpu {
    /// Makes a GPU whose kernels print to standard output and standard error.
    ///
    /// The target is gfx942 unless the settings name another. With several `devices`, it holds the memory of them all.
    /// It leaves `timeout`, `log` and `findings` to its caller, who can end a launch through [`Control`](crate::Control).
    pub fn new(settings: &Settings) -> Result<Self, Error> {
        Self::with_output(settings, Standard)
    }

    /// Makes a GPU whose kernels print to `output`.
    pub fn with_output(settings: &Settings, output: impl Output + 'static) -> Result<Self, Error> {
        let config = config(settings).map_err(Error::Settings)?;
        let device = Device::new(config).map_err(|error| Error::Settings(error.to_string()))?;
        let properties = Properties::new(&config, settings.full_size);
        let capacity = properties.memory_size * settings.device_count();
        let allocator = Arc::new(Allocator::new(
            Arc::clone(device.memory()),
            capacity,
            crate::check::checker(settings, device.memory())?,
        ));
        let services = Services::new(&config, Arc::clone(&allocator), Box::new(output), settings.perf_map);
        Ok(Self(Arc::new(Shared {
            device,
            properties,
            allocator,
            services,
            profiler: Profiler::new(settings),
            checked_dispatches: settings.check_dispatches.clone(),
        })))
    }

    /// An emulated target that runs the code object or bundle `image`, if there is one.
    pub fn target_for(image: &[u8]) -> Option<String> {
        let bundle = Bundle::parse(image.to_vec()).ok()?;
        let target = bundle.entries().iter().filter_map(|entry| entry.target()).find_map(|target| {
            let processor = target.processor.covers().find(|&processor| Device::emulates(processor))?;
            Some(Target { processor, ..target })
        });
        target.map(|target| target.to_string())
    }

    /// What it has.
    pub fn properties(&self) -> &Properties {
        &self.0.properties
    }

    /// Loads a code object, or this GPU's entry of a plain or compressed bundle.
    pub fn load(&self, image: &[u8]) -> Result<Module, Error> {
        Module::load(self, image)
    }

    /// Allocates `size` zero bytes, aligned to a page. They cost nothing until they are touched.
    pub fn allocate(&self, size: usize, kind: MemoryKind) -> Result<Buffer, Error> {
        self.0.allocator.allocate_for_program(size, kind)
    }

    /// Lets kernels use some of the caller's own memory, until the buffer is dropped.
    ///
    /// # Safety
    /// The bytes must stay valid for reads and writes, from any thread, until the buffer is dropped and every launch
    /// begun before then has ended.
    pub unsafe fn register(&self, address: usize, size: usize) -> Result<Buffer, Error> {
        // SAFETY: the caller makes the same promise.
        unsafe { self.0.allocator.register(address, size, true, MemoryKind::Registered) }
    }

    /// As [`register`](Self::register), but a kernel that writes to the memory faults.
    ///
    /// # Safety
    /// The bytes must stay valid for reads, for as long as that asks.
    pub unsafe fn register_read_only(&self, address: usize, size: usize) -> Result<Buffer, Error> {
        // SAFETY: the caller makes the same promise.
        unsafe { self.0.allocator.register(address, size, false, MemoryKind::Registered) }
    }

    /// As [`register`](Self::register), for pages that the caller maps to stand for the card's own memory.
    ///
    /// # Safety
    /// As for that, or for its read-only form unless they are `writable`.
    #[doc(hidden)]
    pub unsafe fn register_as_device(&self, address: usize, size: usize, writable: bool) -> Result<Buffer, Error> {
        // SAFETY: the caller makes the same promise.
        unsafe { self.0.allocator.register(address, size, writable, MemoryKind::Device) }
    }

    /// How many more bytes can be allocated.
    pub fn free_memory(&self) -> usize {
        self.0.allocator.free()
    }

    /// The allocation that holds the byte at `address`.
    pub fn allocation(&self, address: usize) -> Option<Allocation> {
        self.0.device.memory().find(address as u64).map(Allocation::of)
    }

    /// The allocation that held the byte at `address`, if it was freed lately.
    #[doc(hidden)]
    pub fn freed_allocation(&self, address: usize) -> Option<Allocation> {
        let nearest = self.0.device.memory().nearest(address as u64)?;
        nearest.released.then(|| Allocation::of(nearest.allocation))
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Gpu").field(self.properties()).finish()
    }
}

fn config(settings: &Settings) -> Result<Config, String> {
    let target = settings.gpu.as_deref().unwrap_or(DEFAULT_TARGET).parse::<Target>();
    let mut config = Config::new(target.map_err(|error| error.to_string())?);
    // A profile is of the card, so programs must size their grids as they would there.
    let is_full_size = settings.full_size || settings.profile.is_some();
    let of_card = NonZeroU32::new(Card::of(config.target.processor).compute_units).filter(|_| is_full_size);
    config.compute_units = settings.compute_units.or(of_card).unwrap_or(config.compute_units);
    if config.compute_units.get() > MAX_COMPUTE_UNITS {
        return Err(format!("a GPU has at most {MAX_COMPUTE_UNITS} compute units, not {}", config.compute_units));
    }
    if let Some(threads) = settings.threads.filter(|threads| threads.get() > MAX_THREADS) {
        return Err(format!("at most {MAX_THREADS} threads can run workgroups, not {threads}"));
    }
    config.threads = settings.threads.unwrap_or(config.threads);
    config.reports_approximations = settings.approximate;
    config.backend = match settings.simd {
        Some(Simd::Avx512) => Backend::Avx512,
        Some(Simd::Avx2) => Backend::Avx2,
        Some(Simd::Portable) => Backend::Portable,
        None => config.backend,
    };
    config.engine = match settings.engine {
        Some(Engine::Interpreter) => wavetank_emu::Engine::Interpreter,
        Some(Engine::Jit) => wavetank_emu::Engine::Jit,
        None => config.engine,
    };
    Ok(config)
}
