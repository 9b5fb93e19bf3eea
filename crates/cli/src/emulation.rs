//! What `run`, `launch` and `env` share: the flags that steer the emulator, and the variables that carry them into a process.

mod rocm;

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::{Result, anyhow};
use wavetank_api::settings::{Settings, parse_devices, parse_timeout};
use wavetank_carrier::HipRuntime;
use wavetank_emu::{Device, DeviceError};
use wavetank_isa::{Target, TargetError};

use crate::{log, profile};

#[derive(clap::Args)]
pub struct Flags {
    /// How many host threads run workgroups [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// How many GPUs a HIP program sees [default: 1]
    #[arg(long, value_name = "N", value_parser = parse_devices)]
    devices: Option<NonZeroUsize>,
    /// Give each GPU its card's compute units and memory [default: 8 units, and at least 192 GiB]
    #[arg(long)]
    full_size: bool,
    /// End a launch that takes longer than this, and say where its waves were
    #[arg(long, value_name = "SECONDS", value_parser = parse_timeout)]
    timeout: Option<Duration>,
    /// Name each instruction that is executed and whose result may differ from a card's in the last places
    #[arg(long)]
    approximate: bool,
    #[command(flatten, next_help_heading = "Profiling")]
    profile: profile::Flags,
    #[command(flatten)]
    check: crate::findings::Flags,
}

impl Flags {
    /// The settings of this process's environment, overridden by the flags.
    pub fn settings(&self) -> Result<Settings> {
        let mut settings = Settings::from_env()?;
        settings.threads = self.threads.or(settings.threads);
        settings.devices = self.devices.or(settings.devices);
        settings.full_size |= self.full_size;
        settings.approximate |= self.approximate;
        settings.timeout = self.timeout.or(settings.timeout);
        self.check.apply(&mut settings)?;
        self.profile.apply(&mut settings)?;
        settings.log = log::level();
        wavetank_api::check::is_wanted(&settings)?;
        Ok(settings)
    }
}

/// The GPUs to run on, in turn.
#[derive(clap::Args)]
pub struct Gpus {
    /// The GPU to emulate; with several, run on each in turn [default: one that the code was built for]
    #[arg(long, value_name = "TARGET,...", value_delimiter = ',', value_parser = emulated_target)]
    gpu: Vec<Target>,
}

impl Gpus {
    pub fn are_several(&self) -> bool {
        self.gpu.len() > 1
    }

    /// There is at least one. `None` leaves the choice to the code.
    pub fn targets(&self, settings: &Settings) -> Result<Vec<Option<Target>>> {
        match self.gpu[..] {
            [] => Ok(vec![inherited_target(settings)?]),
            _ => Ok(self.gpu.iter().copied().map(Some).collect()),
        }
    }
}

/// Reads `--gpu`.
pub fn emulated_target(text: &str) -> Result<Target, String> {
    let target: Target = text.trim().parse().map_err(|error: TargetError| error.to_string())?;
    Device::emulates(target.processor).then_some(target).ok_or(DeviceError::Processor(target.processor).to_string())
}

/// The target that `WAVETANK_GPU` names.
pub fn inherited_target(settings: &Settings) -> Result<Option<Target>> {
    let target = |name: &String| emulated_target(name).map_err(|cause| anyhow!("WAVETANK_GPU={name}: {cause}"));
    settings.gpu.as_ref().map(target).transpose()
}

/// The variables that make a process use the emulator, as `gpu` or else as whatever the process was built for.
pub fn variables(settings: &Settings, gpu: Option<Target>) -> Result<Vec<(&'static str, OsString)>> {
    let mut settings = settings.clone();
    settings.gpu = gpu.map(|gpu| gpu.to_string());
    // hiprtc compiles through `cc`.
    let program = vec![("WAVETANK_PROGRAM", std::env::current_exe()?.into())];
    let runtime = HipRuntime::unpack()?;
    let folder = rocm::folder(&runtime)?;
    let path = Vec::from_iter(rocm::search_path(&folder).map(|path| ("PATH", path)));
    let root = OsString::from(folder);
    // CuPy takes only headers from `ROCM_HOME`. `HIP_PATH` stays as it is, since clang would link with what it names.
    let roots =
        vec![("ROCM_HOME", crate::toolchain::variable("ROCM_HOME").unwrap_or(root.clone())), ("ROCM_PATH", root)];
    Ok([runtime.variables(), roots, path, program, settings.to_env()].concat())
}
