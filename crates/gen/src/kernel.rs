//! Generating a kernel, and what comes of it.

use std::path::Path;
use std::time::{Duration, Instant};

use wavetank_isa::Target;

use crate::command::Input;
use crate::error::Result;
use crate::graph::{ControlGraph, CoordinateGraph};
use crate::lower::{self, Problem, Requirement, Workspace, choose};
use crate::machine::{self, Listing};
use crate::target::Gpu;
use crate::{ArgumentType, Command, DataDirection, DataType, Error, Expr, Parameter, Tensor, Tuning, assembly};

/// What a kernel takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resources {
    /// Vector registers, without the AGPRs.
    pub vgprs: u32,
    /// Accumulation registers.
    pub agprs: u32,
    /// Scalar registers.
    pub sgprs: u32,
    /// LDS.
    pub lds_bytes: u32,
    /// The work-items of a workgroup.
    pub workgroup_size: u32,
    /// The steps along K in one pass of the main loop; 0 without a contraction.
    pub steps_per_pass: u32,
}

/// A generated kernel.
#[derive(Clone, Debug)]
pub struct Kernel {
    pub(crate) name: String,
    pub(crate) target: Target,
    pub(crate) tuning: Tuning,
    pub(crate) resources: Resources,
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) arguments: Vec<Expr>,
    pub(crate) requirements: Vec<Requirement>,
    pub(crate) warnings: Vec<String>,
    pub(crate) workgroups: Expr,
    pub(crate) workspace: Workspace,
    pub(crate) steps_of_others: Expr,
    pub(crate) listing: Listing,
    control: ControlGraph,
    coordinates: CoordinateGraph,
    assembly: String,
    code_object: Vec<u8>,
    times: [Duration; 2],
}

/// Generates a kernel. If the tuning breaks a limit, the error also names the nearest tuning that does not.
pub fn generate(command: &Command, target: Target, tuning: &Tuning) -> Result<Kernel> {
    let start = Instant::now();
    let (gpu, problem) = (Gpu::new(target)?, Problem::new(command)?);
    let mut kernel = first_that_fits(&gpu, &problem, tuning).map_err(|failure| {
        let ((Error::Limit(limit), Some(tried)), true) = (&*failure, tuning.suggests) else { return failure.0 };
        let fits = |(_, near): &(String, Tuning)| first_that_fits(&gpu, &problem, near).is_ok();
        let nearest = choose::neighbours(&gpu, tried).into_iter().find(fits);
        Error::Limit(nearest.map_or(limit.clone(), |(change, _)| format!("{limit}; the nearest that fits is {change}")))
    })?;
    let mut source = String::new();
    kernel.write_source(&mut source).map_err(|error| Error::Assembler(error.to_string()))?;
    let generated = start.elapsed();
    kernel.code_object = assembly::assemble_source(&source, format!("{}.s", kernel.name).as_ref(), target, tuning)?;
    Ok(Kernel { assembly: source, times: [generated, start.elapsed() - generated], ..kernel })
}

/// A failure comes with the last complete tuning that was tried.
fn first_that_fits(gpu: &Gpu, problem: &Problem<'_>, given: &Tuning) -> Result<Kernel, Box<(Error, Option<Tuning>)>> {
    let mut tunings = choose::tunings(gpu, problem, given).map_err(|error| (error, None))?;
    let last = tunings.pop().unwrap_or_else(|| given.clone());
    let earlier =
        tunings.iter().map(|tuning| build(gpu, problem, tuning)).find(|built| !matches!(built, Err(Error::Limit(_))));
    earlier.unwrap_or_else(|| build(gpu, problem, &last)).map_err(|error| Box::new((error, Some(last))))
}

fn build(gpu: &Gpu, problem: &Problem<'_>, tuning: &Tuning) -> Result<Kernel> {
    let lowered = lower::lower(gpu, problem, tuning)?;
    let (mut listing, arguments) = machine::compile(gpu, &lowered.control, tuning, lowered.threads)?;
    listing.mend(gpu)?;
    let ([vgprs, sgprs, agprs], lds_bytes) = (listing.registers(), lowered.lds_bytes);
    let (workgroup_size, steps_per_pass) = (lowered.threads, lowered.steps_per_pass);
    Ok(Kernel {
        name: problem.command.name.clone(),
        target: gpu.target,
        tuning: tuning.clone(),
        resources: Resources { vgprs, agprs, sgprs, lds_bytes, workgroup_size, steps_per_pass },
        parameters: parameters(problem),
        arguments,
        requirements: lowered.requirements,
        warnings: lowered.warnings,
        workgroups: lowered.workgroups,
        workspace: lowered.workspace,
        steps_of_others: lowered.steps_of_others,
        listing,
        control: lowered.control,
        coordinates: lowered.coordinates,
        assembly: String::new(),
        code_object: Vec::new(),
        times: Default::default(),
    })
}

/// The command's parameters, with what the kernel does through each address, and then the workspace.
fn parameters(problem: &Problem<'_>) -> Vec<Parameter> {
    let command = problem.command;
    let is_read = |tensor: Tensor| {
        let mut inputs = command.inputs.iter().zip(&problem.used).filter(|input| *input.1);
        inputs.any(|(input, _)| matches!(input, Input::Load(loaded, _) if *loaded == tensor))
    };
    let mut parameters = command.parameters.clone();
    for &(tensor, _) in &command.stores {
        let direction = if is_read(tensor) { DataDirection::ReadWrite } else { DataDirection::WriteOnly };
        parameters[command.tensors[tensor.0].address].direction = Some(direction);
    }
    let (name, direction) = ("workspace".to_owned(), Some(DataDirection::ReadWrite));
    parameters.push(Parameter { name, argument_type: ArgumentType::Value, data_type: DataType::Raw32, direction });
    parameters
}

impl Kernel {
    /// Its symbol.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it is for.
    pub fn target(&self) -> Target {
        self.target
    }

    /// Its source, in LLVM's syntax.
    pub fn assembly(&self) -> &str {
        &self.assembly
    }

    /// Its code object.
    pub fn code_object(&self) -> &[u8] {
        &self.code_object
    }

    /// Assembles an edited source in place of its own. It must keep the kernel's name, arguments and workgroup.
    /// `path` is the file that findings and profiles name.
    pub fn replace_assembly(&mut self, source: &str, path: &Path) -> Result<()> {
        self.code_object = assembly::assemble_source(source, path, self.target, &self.tuning)?;
        source.clone_into(&mut self.assembly);
        Ok(())
    }

    /// As [`replace_assembly`](Self::replace_assembly), for a source that is assembled already.
    pub fn replace_code_object(&mut self, code_object: Vec<u8>) {
        self.code_object = code_object;
    }

    /// Its tuning, with all that was left open filled in.
    pub fn tuning(&self) -> &Tuning {
        &self.tuning
    }

    /// What it takes.
    pub fn resources(&self) -> Resources {
        self.resources
    }

    /// What a launch may set.
    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    /// The memory that a launch needs beside its tensors.
    pub fn workspace(&self) -> Workspace {
        self.workspace
    }

    /// What will make it slower than it might be, such as bank conflicts.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Its operations.
    pub fn control_graph(&self) -> &ControlGraph {
        &self.control
    }

    /// Where its data lies.
    pub fn coordinate_graph(&self) -> &CoordinateGraph {
        &self.coordinates
    }

    /// Its instructions and their registers.
    pub fn listing(&self) -> &Listing {
        &self.listing
    }

    /// How long it took to generate, and then to assemble.
    pub fn times(&self) -> [Duration; 2] {
        self.times
    }
}
