//! Turns the arguments of HIP's many launch calls into one checked launch.

use std::sync::{Arc, OnceLock};

use wavetank_api::settings::LogLevel;
use wavetank_api::{Kernel, Launch, Shape};

use super::device::Device;
use super::{module, monitor, peer};
use crate::abi::*;
use crate::console;
use crate::error::Result;
use crate::handle::Handle;
use crate::pointer::In;

/// The device's `maxGridSize`. ROCm holds the module calls to it, and others only to what the hardware can count.
pub const MAX_GRID: [u32; 3] = [i32::MAX as u32, 1 << 16, 1 << 16];

/// The two ways to pass a kernel's arguments, of which a call uses one.
#[derive(Clone, Copy)]
pub struct Arguments {
    /// A pointer to each argument.
    pub each: In<In<u8>>,
    /// A list of keys and values that leads to all of them, already laid out.
    pub extra: In<usize>,
}

impl Arguments {
    pub fn each(each: In<In<u8>>) -> Self {
        Self { each, extra: In::to_program(0) }
    }

    /// Lends `action` arguments that are laid out already.
    pub fn with_packed<R>(bytes: &[u8], action: impl FnOnce(Self) -> R) -> R {
        let size = bytes.len();
        let extra =
            [LAUNCH_PARAM_BUFFER_POINTER, bytes.as_ptr() as usize, LAUNCH_PARAM_BUFFER_SIZE, &raw const size as usize];
        action(Self { each: In::to_program(0), extra: In::to_program(extra.as_ptr() as usize) })
    }

    fn pack(self, kernel: &Kernel) -> Result<Vec<u8>> {
        let mut bytes = vec![0; kernel.arguments_size()];
        match (self.each.is_null(), self.extra.is_null()) {
            (false, false) => return Err(error!(InvalidValue, "only one of kernelParams and extra may be given")),
            (true, true) => {
                require!(kernel.parameters().is_empty(), InvalidValue, "{} got no arguments", kernel.name())
            }
            (false, true) => {
                for (index, parameter) in kernel.parameters().iter().enumerate() {
                    self.each.at(index).get()?.copy_to(&mut bytes[parameter.clone()])?;
                }
            }
            (true, false) if bytes.is_empty() => {}
            (true, false) => {
                let (buffer, size) = self.packed()?;
                // Callers pad their buffers, and some leave out arguments that the kernel does not use.
                let size = size.min(bytes.len());
                buffer.copy_to(&mut bytes[..size])?;
            }
        }
        Ok(bytes)
    }

    fn packed(self) -> Result<(In<u8>, usize)> {
        let (mut buffer, mut size) = (None, None);
        for index in [0, 2] {
            let value = self.extra.at(index + 1);
            match self.extra.at(index).get()? {
                LAUNCH_PARAM_BUFFER_POINTER => buffer = Some(value.cast::<In<u8>>().get()?),
                LAUNCH_PARAM_BUFFER_SIZE => size = Some(value.cast::<In<usize>>().get()?.get()?),
                _ => break,
            }
        }
        buffer.zip(size).ok_or_else(|| error!(InvalidValue, "extra lacks the argument buffer or its size"))
    }
}

/// The keys of `extra`. The headers define them as pointers.
const LAUNCH_PARAM_BUFFER_POINTER: usize = 1;
const LAUNCH_PARAM_BUFFER_SIZE: usize = 2;

/// The shape of a launch whose grid counts workgroups.
pub fn shape(grid: impl Into<[u32; 3]>, block: impl Into<[u32; 3]>, lds: usize) -> Shape {
    Shape::new(grid.into(), block.into()).with_dynamic_lds(lds)
}

/// What a graph keeps about a kernel node, beside its parameters.
#[derive(Clone, Copy, Default)]
pub struct Attributes {
    pub window: AccessPolicyWindow,
    pub cooperative: i32,
    pub priority: i32,
}

pub struct KernelCall {
    pub launch: Launch,
    pub device: Device,
    pub attributes: Attributes,
    /// What the program named the kernel by: a host function or a `hipFunction_t`.
    function: Handle,
    /// The address of each argument, for a program that asks a graph for them.
    addresses: OnceLock<Vec<usize>>,
}

impl KernelCall {
    pub fn new(function: Handle, device: Device, shape: Shape, arguments: Arguments) -> Result<Arc<Self>> {
        let kernel = &module::function_on(device, function)?.kernel;
        let stack = device.state().stack_size;
        let launch = kernel.prepare(shape.with_stack(stack), arguments.pack(kernel)?)?;
        peer::warn_of_unreachable(&launch, device);
        let attributes = Attributes { cooperative: shape.cooperative.into(), ..Attributes::default() };
        Ok(Arc::new(Self { launch, device, attributes, function, addresses: OnceLock::new() }))
    }

    pub fn with_launch(&self, launch: Launch) -> Self {
        Self { launch, addresses: OnceLock::new(), ..*self }
    }

    pub fn with_attributes(&self, attributes: Attributes) -> Result<Arc<Self>> {
        let mut shape = *self.launch.shape();
        shape.cooperative = attributes.cooperative != 0;
        let launch = self.launch.kernel().prepare(shape, self.launch.arguments().to_vec())?;
        Ok(Arc::new(Self { attributes, ..self.with_launch(launch) }))
    }

    pub fn from_parameters(parameters: KernelNodeParams) -> Result<Arc<Self>> {
        let KernelNodeParams { blockDim, extra, func, gridDim, kernelParams, sharedMemBytes } = parameters;
        let shape = shape(gridDim, blockDim, sharedMemBytes as usize);
        Self::new(Handle(func), Device::current(), shape, Arguments { each: kernelParams, extra })
            .map_err(|error| error.recode(Status::InvalidConfiguration, Status::InvalidValue))
    }

    pub fn parameters(&self) -> KernelNodeParams {
        let (shape, base) = (self.launch.shape(), self.launch.arguments().as_ptr() as usize);
        let parameters = self.launch.kernel().parameters();
        let addresses = self.addresses.get_or_init(|| parameters.iter().map(|range| base + range.start).collect());
        KernelNodeParams {
            blockDim: shape.workgroup_size.into(),
            extra: In::to_program(0),
            func: self.function.0,
            gridDim: shape.workgroups().into(),
            kernelParams: In::to_program(addresses.as_ptr() as usize),
            sharedMemBytes: shape.dynamic_lds as u32,
        }
    }

    pub fn run(self: Arc<Self>) -> Result {
        if console::shows(LogLevel::Info) {
            console::say(format_args!("launching {}: {}", self.launch.kernel().name(), self.launch.shape()));
        }
        crate::python::count_launch();
        monitor::run(self)
    }
}
