//! Generate kernels in assembly from tensor operations, and run them.
//!
//! A [`Command`] says what to compute and a [`Tuning`] how; [`generate`] makes a [`Kernel`] of them, and [`run`] runs
//! that on an emulated GPU. [`crate::gemm`] has a ready command for GEMM.
//!
//! ```
//! use wavetank_api::generator::{self, Arguments, Command, DataType, Tuning};
//! use wavetank_api::settings::Settings;
//! use wavetank_api::{Gpu, MemoryKind};
//!
//! let mut command = Command::new("squares");
//! let n = command.axis("n");
//! let (out, index) = (command.tensor("out", DataType::UInt8, &[n]), command.index(n));
//! command.store(out, &index * &index);
//! let kernel = generator::generate(&command, "gfx942".parse()?, &Tuning::default())?;
//!
//! let gpu = Gpu::new(&Settings::default())?;
//! let out = gpu.allocate(5, MemoryKind::Device)?;
//! generator::run(&gpu, &kernel, Arguments::default().set("n", 5).set("out", out.address() as u64))?;
//! let mut squares = [0; 5];
//! out.read(0, &mut squares)?;
//! assert_eq!(squares, [0, 1, 4, 9, 16]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub use wavetank_gen::{
    AlgebraicProperty, AllocationState, AllocatorScheme, ArgumentType, Arguments, AssemblerType, AssertOpKind, Axis,
    Category, Command, CostFunction, DataDirection, DataType, Dependency, Error, EvaluationTime, Expr, Factor,
    GPUArchitectureGFX, Kernel, LaunchPlan, Listing, LogLevel, MemoryType, Operator, Parameter, PointerType,
    RegisterLiveState, Resources, Route, ScaleMode, SchedulerProcedure, SeedMode, StreamK, Target, Tensor, Tuning,
    Workspace, compatibility, generate, graph,
};

use crate::{Buffer, Control, Estimate, Gpu, Launch, MemoryKind, Shape, Stop};

/// Why a generated kernel was not run to its end, or timed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// The arguments do not suit the kernel.
    #[error(transparent)]
    Generator(#[from] Error),
    /// The GPU refused something.
    #[error(transparent)]
    Gpu(#[from] crate::Error),
    /// The kernel stopped.
    #[error(transparent)]
    Stop(#[from] Stop),
    /// A search's journal cannot be read or written, or is another search's.
    #[error("{0}")]
    Journal(String),
}

/// A launch of a generated kernel, with its workspace.
pub(crate) struct Prepared {
    /// An empty problem has none.
    pub launch: Option<Launch>,
    workspace: Option<Buffer>,
    others_done: Vec<u8>,
}

impl Prepared {
    /// Loads the kernel, and readies a workspace.
    pub fn new(gpu: &Gpu, kernel: &Kernel, arguments: &Arguments) -> Result<Self, RunError> {
        let (needs, mut arguments) = (kernel.workspace(), arguments.clone());
        let workspace =
            (needs.bytes > 0).then(|| gpu.allocate(needs.bytes as usize, MemoryKind::Device)).transpose()?;
        if let Some(buffer) = &workspace {
            buffer.leave_uninitialized();
            buffer.write(0, &vec![0; needs.zeroed as usize])?;
            arguments.set("workspace", buffer.address() as u64);
        }
        let (plan, loaded) = (kernel.plan(&arguments)?, gpu.load(kernel.code_object())?.kernel(kernel.name())?);
        let shape = Shape::new([plan.workgroups, 1, 1], [plan.workgroup_size, 1, 1]);
        let launch = (plan.workgroups > 0).then(|| loaded.prepare(shape, plan.arguments)).transpose()?;
        Ok(Self { launch, workspace, others_done: plan.others_done })
    }

    pub fn run(self) -> Result<(), RunError> {
        Ok(self.launch.as_ref().map_or(Ok(()), |launch| launch.run(&Control::default()))?)
    }

    /// Few workgroups run, so the first is told that the others are done. It then adds up their parts, as some must.
    pub fn estimate(self) -> Result<Estimate, RunError> {
        self.workspace.iter().try_for_each(|buffer| buffer.write(0, &self.others_done))?;
        let empty = || Error::Arguments("the result is empty, so there is nothing to time".to_owned());
        Ok(self.launch.as_ref().ok_or_else(empty)?.estimate(&Control::default())?)
    }
}

/// Runs a kernel once, with a workspace of its own.
pub fn run(gpu: &Gpu, kernel: &Kernel, arguments: &Arguments) -> Result<(), RunError> {
    Prepared::new(gpu, kernel, arguments)?.run()
}
