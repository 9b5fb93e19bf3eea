//! From a command and a complete tuning to the control and coordinate graphs.

mod atom;
pub mod choose;
mod epilogue;
mod feed;
mod grid;
mod lds;
mod pipeline;
mod problem;
mod product;
mod scalarize;
mod staging;
mod stream_k;
mod sums;
mod tile;
mod tiling;
mod window;

use crate::error::{Result, require};
use crate::expression::Kind;
use crate::graph::{ControlGraph, CoordinateGraph, Operation};
use crate::target::Gpu;
use crate::{DataType, Expr, Tuning};
pub use problem::{Problem, Requirement};

/// The memory that a launch needs beside its tensors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Workspace {
    /// Its size.
    pub bytes: u64,
    /// So many of its first bytes must be zero when the kernel starts.
    pub zeroed: u64,
}

/// A kernel's graphs, and what its launch needs.
pub struct Builder<'a> {
    gpu: &'a Gpu,
    problem: &'a Problem<'a>,
    tuning: &'a Tuning,
    results_use_lds: bool,
    pub control: ControlGraph,
    pub coordinates: CoordinateGraph,
    pub lds_bytes: u32,
    pub requirements: Vec<Requirement>,
    pub warnings: Vec<String>,
    pub workspace: Workspace,
    /// With Stream-K, the steps that other workgroups take of the first one's last tile.
    pub steps_of_others: Expr,
    pub workgroups: Expr,
    pub threads: u32,
    /// The steps along K in one pass of the main loop.
    pub steps_per_pass: u32,
}

pub fn lower<'a>(gpu: &'a Gpu, problem: &'a Problem<'a>, tuning: &'a Tuning) -> Result<Builder<'a>> {
    let mut b = Builder {
        gpu,
        problem,
        tuning,
        results_use_lds: false,
        control: ControlGraph::default(),
        coordinates: CoordinateGraph::default(),
        lds_bytes: 0,
        requirements: Vec::new(),
        warnings: Vec::new(),
        workspace: Workspace::default(),
        steps_of_others: 0_u32.into(),
        workgroups: 0_u32.into(),
        threads: 0,
        steps_per_pass: 0,
    };
    (b.workgroups, b.threads) = match &problem.contraction {
        Some(contraction) => grid::Job::lower(&mut b, contraction)?,
        None => epilogue::elementwise(&mut b)?,
    };
    let (needed, limit) = (b.lds_bytes, gpu.processor.capabilities().lds_bytes_per_workgroup);
    require!(needed <= limit, Limit, "the kernel needs {needed} bytes of LDS, and {} has {limit}", gpu.processor);
    b.requirements.dedup();
    Ok(b)
}

impl Builder<'_> {
    /// The workspace is a parameter after the command's own.
    fn workspace_address(&self) -> Expr {
        Expr::leaf(Kind::Parameter(self.problem.command.parameters.len(), "workspace".into()), DataType::UInt64)
    }

    fn nest<T>(&mut self, operation: Operation, body: impl FnOnce(&mut Self) -> T) -> T {
        let node = self.control.open(operation);
        let result = body(self);
        self.control.close(node);
        result
    }

    fn stage<T>(&mut self, title: &str, body: impl FnOnce(&mut Self) -> T) -> T {
        self.nest(Operation::Stage(title.to_owned()), body)
    }

    fn when<T>(&mut self, condition: Expr, title: &str, body: impl FnOnce(&mut Self) -> T) -> T {
        self.control.note(title);
        self.nest(Operation::If(condition), |b| b.stage(title, body))
    }
}
