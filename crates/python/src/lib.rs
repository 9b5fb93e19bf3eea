//! The native half of the Python package in `python/wavetank`.
//!
//! It is part of the core library, beside the HIP runtime, so that both use one emulator. Python sends a request as
//! JSON and gets JSON back; arrays travel as addresses. The two halves are always of one release, so none of this is an
//! interface that later releases keep.

mod error;
mod findings;
mod gemm;
mod gpu;
mod job;
mod loans;
mod objects;
mod request;
mod table;
mod trace;

pub use job::Job;

use wavetank_api::Gpu;
use wavetank_api::findings::{Finding, Report};
use wavetank_api::settings::Settings;

/// The HIP runtime of this process.
pub trait Runtime: Sync {
    /// Its device, and the settings that made it.
    fn device(&self) -> (&Gpu, &Settings);

    /// Waits for the work that has been queued on it.
    fn settle(&self);

    /// How many kernels it has run.
    fn launches(&self) -> u64;

    /// Records a finding for `wavetank run`, and perhaps prints it.
    fn publish(&self, finding: Finding, print: bool);

    /// What its own launches have found since the last call.
    fn take_findings(&self) -> Report;
}
