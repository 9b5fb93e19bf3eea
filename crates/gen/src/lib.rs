//! Generates AMD GPU kernels in assembly, with no compiler.
//!
//! A [`Command`] says what to compute, as [`Expr`]essions of tensors, and a [`Tuning`] how. [`generate`] gives a
//! [`Kernel`]: commented assembly, a code object, a [launch header](Kernel::header) and [plans](Kernel::plan) for launches.
//! [`gemm`] has the command and the settings of rocRoller's `rocroller-gemm`.
//!
//! ```
//! use wavetank_gen::{Arguments, Command, DataType, Tuning, generate};
//!
//! let mut command = Command::new("axpy");
//! let n = command.axis("n");
//! let [x, y] = ["x", "y"].map(|name| command.tensor(name, DataType::Half, &[n]));
//! let sum = command.scalar("a", DataType::Float) * command.load(x) + command.load(y);
//! command.store(y, sum);
//!
//! let kernel = generate(&command, "gfx1201".parse()?, &Tuning::default())?;
//! let plan = kernel.plan(Arguments::default().set("n", 5000).set("a", 2.0).set("x", 0x1000_u64).set("y", 0x9000_u64))?;
//! assert_eq!((plan.workgroups, plan.workgroup_size), (3, 256));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod assembly;
mod command;
pub mod compatibility;
mod error;
mod expression;
pub mod gemm;
pub mod graph;
mod header;
mod kernel;
mod launch;
mod lower;
mod machine;
mod names;
mod target;
mod tuning;
mod types;

pub use command::{ArgumentType, Axis, Command, Factor, Parameter, ScaleMode, SeedMode, Tensor};
pub use error::Error;
pub use expression::{AlgebraicProperty, Category, EvaluationTime, Expr, Operator};
pub use kernel::{Kernel, Resources, generate};
pub use launch::{Arguments, LaunchPlan};
pub use lower::Workspace;
pub use machine::{AllocationState, Dependency, Listing, RegisterLiveState};
pub use target::GPUArchitectureGFX;
pub use tuning::{
    AllocatorScheme, AssemblerType, AssertOpKind, CostFunction, LogLevel, MemoryType, Route, SchedulerProcedure,
    StreamK, Tuning,
};
pub use types::{DataDirection, DataType, PointerType};
pub use wavetank_isa::Target;
