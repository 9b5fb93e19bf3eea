//! The functions through which the Python package makes its requests, and what it sees of this runtime.
//!
//! Only `python/wavetank/_core.py` of the same release calls them.

use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use wavetank_api::Gpu;
use wavetank_api::findings::{Entry, Finding, Report};
use wavetank_api::settings::Settings;
use wavetank_python::{Job, Runtime};

use crate::console;
use crate::handle::lock;
use crate::runtime::device;

static LAUNCHES: AtomicU64 = AtomicU64::new(0);
static FINDINGS: LazyLock<Mutex<Report>> = LazyLock::new(Mutex::default);

pub fn count_launch() {
    LAUNCHES.fetch_add(1, Relaxed);
}

pub fn keep(finding: &Finding) {
    lock(&FINDINGS).add(finding.clone());
}

struct Hip;

impl Runtime for Hip {
    fn device(&self) -> (&Gpu, &Settings) {
        (device::gpu(), console::settings())
    }

    fn settle(&self) {
        device::finish_before_unloading();
    }

    fn launches(&self) -> u64 {
        LAUNCHES.load(Relaxed)
    }

    fn publish(&self, finding: Finding, print: bool) {
        if print {
            console::show(&finding);
        }
        console::record(Entry::Finding(finding));
    }

    fn take_findings(&self) -> Report {
        std::mem::take(&mut lock(&FINDINGS))
    }
}

/// # Safety
/// `request` is a C string, and as [`Job::start`] asks. `job` owns the result even if an exception loses Python's place.
#[unsafe(no_mangle)]
unsafe extern "C" fn wavetank_python_start(job: &mut Option<Box<Job>>, request: *const c_char) {
    // SAFETY: the caller's promise.
    *job = Some(Box::new(unsafe { Job::start(&Hip, CStr::from_ptr(request).to_bytes()) }));
}

#[unsafe(no_mangle)]
extern "C" fn wavetank_python_reply(job: &mut Job, milliseconds: u32) -> *const c_char {
    job.reply(Duration::from_millis(milliseconds.into())).map_or(std::ptr::null(), CStr::as_ptr)
}

#[unsafe(no_mangle)]
extern "C" fn wavetank_python_cancel(job: &Job) {
    job.cancel();
}

#[unsafe(no_mangle)]
extern "C" fn wavetank_python_drop(job: &mut Option<Box<Job>>) {
    *job = None;
}
