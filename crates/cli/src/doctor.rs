//! `wavetank doctor`: what works on this machine, and what to do about the rest.

use std::io::{self, Write};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, ensure};
use wavetank_api::settings::Settings;
use wavetank_carrier::HipRuntime;
use wavetank_emu::{Backend, Device};
use wavetank_isa::Processor;

use crate::toolchain::{self, clang, sdk};
use crate::{emulation, status};

/// Say what is installed, what is missing, and how to get it
#[derive(clap::Args)]
#[command(after_help = "Exits with 1 if something that `run` or `cc` needs is missing, and wavetank cannot get it.")]
pub struct Args {}

pub fn run(_: Args) -> Result<ExitCode> {
    let mut rows =
        vec![("emulator", emulator()), ("targets", targets()), ("settings", settings()), ("runtime", runtime())];
    match toolchain::rocm_hipcc() {
        Some(hipcc) => rows.push(("compiler", Ok(format!("ROCm's {}", hipcc.display())))),
        None => rows.extend([("compiler", compiler()), ("HIP SDK", sdk())]),
    }

    let mut out = io::stdout().lock();
    writeln!(out, "wavetank {}", env!("CARGO_PKG_VERSION"))?;
    for (part, state) in &rows {
        match state {
            Ok(text) => writeln!(out, "  ok       {part:<9} {text}")?,
            Err(error) => writeln!(out, "  PROBLEM  {part:<9} {error:#}")?,
        }
    }
    Ok(if rows.iter().all(|(_, state)| state.is_ok()) { ExitCode::SUCCESS } else { status::FAILURE.into() })
}

fn emulator() -> Result<String> {
    Ok(format!("{} cores, with {} vectors", std::thread::available_parallelism()?, Backend::best()))
}

fn targets() -> Result<String> {
    let emulated = Processor::all().filter(|&processor| Device::emulates(processor));
    Ok(emulated.map(Processor::name).collect::<Vec<_>>().join(" "))
}

fn settings() -> Result<String> {
    let settings = Settings::from_env()?;
    emulation::inherited_target(&settings)?;
    let set: Vec<_> = settings.to_env().iter().map(|(name, value)| format!("{name}={}", value.display())).collect();
    Ok(if set.is_empty() { "the defaults".to_owned() } else { set.join(" ") })
}

/// Starts a process with the runtime in it, since only the loader knows whether it will load.
fn runtime() -> Result<String> {
    let runtime = HipRuntime::unpack()?;
    let mut probe = Command::new(std::env::current_exe()?);
    let output = probe.arg("--version").envs(runtime.variables()).stdin(Stdio::null()).output();
    let output = output.context("cannot start a process with the runtime")?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success() && complaint.is_empty(),
        "it does not load; delete {} and try again: {}",
        runtime.folder().display(),
        complaint.lines().next().map_or(output.status.to_string(), str::to_owned),
    );
    Ok(format!("libamdhip64 is in {}", runtime.folder().display()))
}

fn compiler() -> Result<String> {
    let clang = clang::find()?;
    Ok(format!("clang {} at {}", clang::check(&clang)?, clang.display()))
}

fn sdk() -> Result<String> {
    Ok(match sdk::find()? {
        Some(folder) => format!("HIP {} in {}", sdk::HIP_VERSION, folder.display()),
        None => format!("not set up yet; the first compilation will download {} MB", sdk::DOWNLOAD_MEGABYTES),
    })
}
