//! Code on the device: modules that a program loads, and the fat binaries that the compiler registers for it.
//!
//! A library may register thousands of kernels before `main`, so a fat binary is loaded only when it is first used.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use wavetank_api::settings::LogLevel;
use wavetank_api::{Gpu, Kernel, Module, Variable};

use super::device::{self, Device, gpu};
use super::{image, monitor};
use crate::abi::Status;
use crate::console;
use crate::error::Result;
use crate::handle::{Handle, Table, lock};

static MODULES: Table<Arc<Loaded>> = Table::new("module", Status::NotFound);
pub static FUNCTIONS: Table<Arc<Function>> = Table::new("function", Status::InvalidHandle);
static FAT_BINARIES: Table<Arc<FatBinary>> = Table::new("fat binary", Status::InvalidHandle);
/// The kernels and variables of fat binaries, by the address of what stands for each on the host.
static SYMBOLS: Mutex<BTreeMap<usize, Arc<Symbol>>> = Mutex::new(BTreeMap::new());

pub struct Loaded {
    pub module: Module,
    /// The handles that have been given out, by symbol.
    functions: Mutex<BTreeMap<String, Handle>>,
}

pub struct Function {
    pub handle: Handle,
    pub kernel: Kernel,
    pub symbol: CString,
    pub preferences: Mutex<Preferences>,
}

/// What `hipFuncSetAttribute` set. AMD GPUs need neither.
#[derive(Clone, Copy, Default)]
pub struct Preferences {
    pub max_dynamic_lds: Option<i32>,
    pub carveout: i32,
}

/// A slot for each device.
type PerDevice<T> = Vec<OnceLock<T>>;

fn per_device<T>() -> PerDevice<T> {
    Device::all().map(|_| OnceLock::new()).collect()
}

struct FatBinary {
    /// The address of the compiler's wrapper, which points to the bundle.
    wrapper: usize,
    /// Each device has its own copy of the variables, and so of the code.
    loaded: PerDevice<Result<Loaded>>,
    has_managed: AtomicBool,
}

struct Symbol {
    binary: Arc<FatBinary>,
    name: String,
    function: PerDevice<Arc<Function>>,
}

impl Loaded {
    /// Its managed variables are those of `owner`, if there is one.
    fn new(image: &[u8], owner: Option<&Self>) -> Result<Self> {
        let module = gpu().load(image)?;
        owner.map(|owner| module.share_managed(&owner.module)).transpose()?;
        if console::shows(LogLevel::Info) {
            console::say(format_args!("loaded a code object with {} kernels", module.kernels().count()));
        }
        module.construct().map_err(monitor::report)?;
        Ok(Self { module, functions: Mutex::default() })
    }

    pub fn function(&self, symbol: &str) -> Result<Arc<Function>> {
        let mut functions = lock(&self.functions);
        if let Some(&handle) = functions.get(symbol) {
            return FUNCTIONS.get(handle);
        }
        let function = Arc::new(Function {
            handle: Handle::fresh(),
            kernel: self.module.kernel(symbol)?,
            symbol: CString::new(symbol).unwrap_or_default(),
            preferences: Mutex::default(),
        });
        functions.insert(symbol.to_owned(), function.handle);
        FUNCTIONS.all().insert(function.handle, Arc::clone(&function));
        Ok(function)
    }

    /// Runs its destructors, and withdraws its functions' handles.
    fn retire(&self) -> Result {
        lock(&self.functions).values().for_each(|&handle| drop(FUNCTIONS.remove(handle)));
        if device::check_health().is_ok() { self.module.destruct().map_err(monitor::report) } else { Ok(()) }
    }
}

pub fn load(image: &[u8]) -> Result<Handle> {
    Ok(MODULES.add(Arc::new(Loaded::new(image, None)?)))
}

pub fn find(module: Handle) -> Result<Arc<Loaded>> {
    MODULES.get(module).map_err(|error| error.recode(Status::NotFound, Status::InvalidHandle))
}

pub fn unload(module: Handle) -> Result {
    require!(module != Handle::NULL, InvalidHandle, "the module is null");
    let loaded = MODULES.remove(module)?;
    device::drain();
    loaded.retire()
}

impl FatBinary {
    fn loaded(&self, device: Device) -> Result<&Loaded> {
        let load = || {
            let shares = device != Device::FIRST && self.has_managed.load(Relaxed);
            let owner = shares.then(|| self.loaded(Device::FIRST)).transpose()?;
            image::with_fat_binary(self.wrapper, |image| Loaded::new(image, owner))
        };
        self.loaded[device.index()].get_or_init(load).as_ref().map_err(Clone::clone)
    }
}

pub fn register_fat_binary(wrapper: usize) -> Handle {
    FAT_BINARIES.add(Arc::new(FatBinary { wrapper, loaded: per_device(), has_managed: AtomicBool::new(false) }))
}

pub fn unregister_fat_binary(handle: Handle) -> Result {
    let binary = FAT_BINARIES.remove(handle)?;
    let loaded = binary.loaded.iter().filter_map(|loaded| loaded.get()?.as_ref().ok());
    let result = loaded.inspect(|_| device::finish_before_unloading()).try_for_each(Loaded::retire);
    lock(&SYMBOLS).retain(|_, symbol| !Arc::ptr_eq(&symbol.binary, &binary));
    result
}

/// Notes that the host's `address` stands for a kernel or a variable of a fat binary.
pub fn register_symbol(binary: Handle, address: usize, name: String) -> Result {
    let symbol = Symbol { binary: FAT_BINARIES.get(binary)?, name, function: per_device() };
    // The linker merges the host's side of a template, so several binaries may name one address.
    lock(&SYMBOLS).entry(address).or_insert_with(|| Arc::new(symbol));
    Ok(())
}

/// Gives the address of a managed variable, which the host and the device share.
pub fn register_managed(handle: Handle, name: String) -> Result<usize> {
    let binary = FAT_BINARIES.get(handle)?;
    binary.has_managed.store(true, Relaxed);
    let module = &binary.loaded(Device::FIRST)?.module;
    let address = module.variable(&name)?.address;
    // The host's destructors may use the variable after its fat binary is unregistered.
    std::mem::forget(module.clone());
    register_symbol(handle, address, name).map(|()| address)
}

/// A target that the program was built for. Its own fat binaries are registered after those of its libraries.
pub fn program_target() -> Option<String> {
    let target =
        |binary: &FatBinary| image::with_fat_binary(binary.wrapper, |image| Ok(Gpu::target_for(image))).ok()?;
    FAT_BINARIES.all().values().rev().find_map(|binary| target(binary))
}

/// The function that a host function's address, or a `hipFunction_t`, stands for.
pub fn function(handle: Handle) -> Result<Arc<Function>> {
    function_on(Device::current(), handle)
}

pub fn function_on(device: Device, handle: Handle) -> Result<Arc<Function>> {
    let Some(symbol) = lock(&SYMBOLS).get(&handle.0).cloned() else {
        return FUNCTIONS.get(handle).map_err(|_| error!(InvalidDeviceFunction, "{handle} is not a kernel"));
    };
    let known = &symbol.function[device.index()];
    if let Some(function) = known.get() {
        return Ok(Arc::clone(function));
    }
    let function = symbol.binary.loaded(device)?.function(&symbol.name);
    let function = function.map_err(|error| error.recode(Status::NotFound, Status::InvalidDeviceFunction))?;
    Ok(Arc::clone(known.get_or_init(|| function)))
}

/// The current device's variable that the host's `address` stands for.
pub fn variable(address: usize) -> Result<Variable> {
    let symbol = lock(&SYMBOLS).get(&address).cloned();
    let symbol = symbol.ok_or_else(|| error!(InvalidSymbol, "{address:#x} is not a device variable"))?;
    let on = |device| {
        symbol.binary.loaded(device)?.module.variable(&symbol.name).map_err(|error| error!(InvalidSymbol, "{error}"))
    };
    // A managed variable stands for itself.
    let managed = symbol.binary.has_managed.load(Relaxed).then(|| on(Device::FIRST)).transpose()?;
    managed.filter(|variable| variable.address == address).map_or_else(|| on(Device::current()), Ok)
}
