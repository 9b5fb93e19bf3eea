//! All that Python can ask for.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};
use wavetank_api::findings::Finding;

use crate::error::Result;
use crate::job::Context;
use crate::objects::{self, Handle};
use crate::{findings, gemm, gpu, trace};

#[derive(Deserialize)]
#[serde(tag = "request", rename_all = "kebab-case")]
pub enum Request {
    Version,
    Release { handle: Handle },
    NewGpu { variables: BTreeMap<String, String> },
    ProcessGpu,
    HipLaunches,
    Settle,
    Allocate { gpu: Handle, size: usize },
    Load { gpu: Handle, image: Bytes },
    Variable { module: Handle, symbol: String },
    Launch(gpu::Launch),
    TakeFindings { gpu: Handle },
    ReadJournal { path: PathBuf },
    Render { finding: Finding },
    Sarif { findings: Vec<Finding>, failures: Vec<String>, root: PathBuf },
    TraceTable(trace::Query),
    Gemm(Box<gemm::Query>),
}

/// How a request is served.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    /// On the caller's thread.
    Quick,
    /// On another, which is left to end by itself after Ctrl-C.
    Slow,
    /// On another, which uses Python's memory and so must be waited for.
    Borrowing,
}

impl Request {
    pub fn pace(&self) -> Pace {
        match self {
            Self::Launch(_) => Pace::Borrowing,
            Self::Settle | Self::Load { .. } | Self::TraceTable(_) | Self::Gemm(_) => Pace::Slow,
            _ => Pace::Quick,
        }
    }

    pub fn serve(self, context: &mut Context) -> Result<Value> {
        match self {
            Self::Version => Ok(json!(env!("CARGO_PKG_VERSION"))),
            Self::Release { handle } => Ok(json!(objects::release(handle))),
            Self::NewGpu { variables } => gpu::new(&variables),
            Self::ProcessGpu => gpu::of_process(context.runtime),
            Self::HipLaunches => Ok(json!(context.runtime.launches())),
            Self::Settle => Ok(json!(context.runtime.settle())),
            Self::Allocate { gpu, size } => gpu::allocate(gpu, size),
            Self::Load { gpu, image } => gpu::load(gpu, &image.0),
            Self::Variable { module, symbol } => gpu::variable(module, &symbol),
            Self::Launch(launch) => launch.serve(context),
            Self::TakeFindings { gpu } => gpu::take_findings(gpu),
            Self::ReadJournal { path } => findings::read_journal(&path),
            Self::Render { finding } => findings::render(&finding),
            Self::Sarif { findings, failures, root } => findings::sarif(findings, failures, &root),
            Self::TraceTable(query) => query.serve(context),
            Self::Gemm(query) => query.serve(context),
        }
    }
}

/// Bytes that a request gives by their address and length. They are copied as it is read.
#[derive(Deserialize)]
#[serde(from = "(usize, usize)")]
pub struct Bytes(pub Vec<u8>);

impl From<(usize, usize)> for Bytes {
    fn from((address, length): (usize, usize)) -> Self {
        // SAFETY: only `Job::start` reads requests, and its caller promises that the range is valid.
        Self(unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(address), length) }.to_vec())
    }
}
