//! GPUs, their modules and memory, and launches.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::{Arc, Mutex};

use serde::Deserialize;
use serde_json::{Value, json};
use wavetank_api::findings::Report;
use wavetank_api::settings::Settings;
use wavetank_api::{Estimate, Gpu, Kernel, MemoryKind, Module, Shape, Stop};

use crate::Runtime;
use crate::error::{Error, Result};
use crate::findings::Supervisor;
use crate::job::Context;
use crate::loans::{Extent, Loans};
use crate::objects::{self, Handle, lock};
use crate::request::Bytes;

struct Device {
    gpu: Gpu,
    loans: Loans,
    /// What Python has not yet taken.
    findings: Mutex<Report>,
    /// The HIP runtime, if this is its device.
    runtime: Option<&'static dyn Runtime>,
    /// Whoever turned the checker on, if this is another device and that was not Python.
    supervisor: Option<Supervisor>,
}

impl Device {
    fn new(gpu: Gpu, runtime: Option<&'static dyn Runtime>, supervisor: Option<Supervisor>) -> Self {
        Self { gpu, loans: Loans::default(), findings: Mutex::default(), runtime, supervisor }
    }
}

struct Loaded {
    device: Arc<Device>,
    module: Module,
    kernels: Vec<Kernel>,
}

/// The settings of the environment, with `variables` in place of its own.
fn settings(variables: &BTreeMap<String, String>) -> Result<Settings> {
    let lookup = |name: &str| variables.get(name).map(OsString::from).or_else(|| std::env::var_os(name));
    Settings::from_variables(lookup).map_err(Error::refused)
}

pub fn new(variables: &BTreeMap<String, String>) -> Result<Value> {
    let settings = settings(variables)?;
    let supervisor = Supervisor::of(&settings).filter(|_| !variables.contains_key("WAVETANK_CHECK"));
    Ok(hold(Device::new(Gpu::new(&settings)?, None, supervisor), &settings))
}

pub fn of_process(runtime: &'static dyn Runtime) -> Result<Value> {
    // The runtime would answer bad settings by ending the process.
    Gpu::new(&settings(&BTreeMap::new())?)?;
    let (gpu, settings) = runtime.device();
    Ok(hold(Device::new(gpu.clone(), Some(runtime), None), settings))
}

fn hold(device: Device, settings: &Settings) -> Value {
    let properties = device.gpu.properties().clone();
    json!({
        "handle": objects::hold(device),
        "target": properties.target,
        "card": properties.card,
        "wave_size": properties.wave_size,
        "compute_units": properties.compute_units,
        "lds_size": properties.lds_size,
        "memory_size": properties.memory_size,
        "registers": properties.registers_per_compute_unit,
        "work_items": properties.work_items_per_compute_unit,
        "clock_rate": properties.clock_rate,
        "memory_clock_rate": properties.memory_clock_rate,
        "memory_bus_width": properties.memory_bus_width,
        "timeout": settings.timeout.map(|timeout| timeout.as_secs_f64()),
        "checks": settings.check.is_some(),
    })
}

pub fn allocate(gpu: Handle, size: usize) -> Result<Value> {
    let buffer = objects::find::<Device>(gpu)?.gpu.allocate(size.max(1), MemoryKind::Managed)?;
    Ok(json!({"address": buffer.address(), "handle": objects::hold(buffer)}))
}

pub fn load(gpu: Handle, image: &[u8]) -> Result<Value> {
    let device = objects::find::<Device>(gpu)?;
    let module = device.gpu.load(image)?;
    module.construct()?;
    let kernels: Vec<_> = module.kernels().collect();
    let described: Vec<_> = kernels.iter().map(describe).collect();
    Ok(json!({"handle": objects::hold(Loaded { device, module, kernels }), "kernels": described}))
}

fn describe(kernel: &Kernel) -> Value {
    let parameters = kernel.signature().into_iter().map(|parameter| {
        let element = parameter.element().map(|element| format!("{}{}", element.kind, element.size));
        let (offset, size) = parameter.place.unwrap_or_default();
        let text = parameter.to_string();
        json!({"offset": offset, "size": size, "is_value": parameter.is_value(), "element": element, "text": text})
    });
    let resources = kernel.resources();
    json!({
        "name": kernel.name(),
        "short_name": kernel.short_name(),
        "symbol": kernel.symbol(),
        "parameters": Vec::from_iter(parameters),
        "arguments_size": kernel.arguments_size(),
        "wave_size": resources.wave_size,
        "vgprs": resources.vgprs,
        "lds": resources.lds,
        "scratch": resources.scratch,
        "max_workgroup_size": resources.max_workgroup_size,
    })
}

pub fn variable(module: Handle, symbol: &str) -> Result<Value> {
    let variable = objects::find::<Loaded>(module)?.module.variable(symbol)?;
    Ok(json!([variable.address, variable.size]))
}

pub fn take_findings(gpu: Handle) -> Result<Value> {
    let device = objects::find::<Device>(gpu)?;
    let mut report = std::mem::take(&mut *lock(&device.findings));
    report.merge(device.runtime.map(Runtime::take_findings).unwrap_or_default());
    Ok(json!(report))
}

#[derive(Deserialize)]
pub struct Launch {
    module: Handle,
    kernel: usize,
    grid: [u32; 3],
    block: [u32; 3],
    lds: usize,
    cooperative: bool,
    arguments: Bytes,
    arrays: Vec<Extent>,
    /// Whether only its time on a card is wanted.
    estimate: bool,
    /// Whether the findings that it passes on are printed.
    print: bool,
    /// The seconds after which Python cancels it.
    timeout: Option<f64>,
}

impl Launch {
    pub fn serve(self, context: &Context) -> Result<Value> {
        let control = &context.control;
        let loaded = objects::find::<Loaded>(self.module)?;
        let kernel = loaded.kernels.get(self.kernel).ok_or_else(|| Error::Internal("no such kernel".to_owned()))?;
        let mut shape = Shape::new(self.grid, self.block).with_dynamic_lds(self.lds);
        shape.cooperative = self.cooperative;
        let (launch, device) = (kernel.prepare(shape, self.arguments.0)?, &loaded.device);
        // SAFETY: the caller of `Job::start` keeps the arrays until the job is dropped, and that waits for a launch.
        let _lent = unsafe { device.loans.lend(&device.gpu, self.arrays) }?;
        if self.estimate {
            return Ok(estimate(&launch.estimate(control)?));
        }

        let outcome = launch.run(control).map_err(|stop| match (stop, self.timeout) {
            (Stop::Cancelled(mut finding), Some(limit)) if !context.is_abandoned() => {
                finding.message = format!("stopped at the time limit of {limit} s; {}", finding.message);
                Stop::Fault(finding)
            }
            (stop, _) => stop,
        });
        let found = device.gpu.take_findings();
        if let Some(runtime) = device.runtime {
            found.notes.iter().chain(&found.findings).for_each(|finding| runtime.publish(finding.clone(), self.print));
            if let Err(Stop::Fault(finding)) = &outcome {
                // The exception prints it.
                runtime.publish(*finding.clone(), false);
            }
        }
        device.supervisor.iter().try_for_each(|supervisor| supervisor.tell(&found, self.print))?;
        lock(&device.findings).merge(found);
        Ok(json!(outcome?))
    }
}

pub fn estimate(estimate: &Estimate) -> Value {
    json!({
        "card": estimate.card,
        "cycles": estimate.cycles,
        "seconds": estimate.time.as_secs_f64(),
        "median_error": estimate.median_error,
        "extrapolated": estimate.extrapolated,
    })
}
