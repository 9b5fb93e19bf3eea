//! The HIP compiler: the user's ROCm, or else their clang with an SDK that wavetank sets up.

mod arguments;
pub mod clang;
mod download;
pub mod sdk;
pub mod stub;

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use wavetank_api::settings::{LogLevel, Settings};
use wavetank_isa::Target;

use crate::log;

/// hipcc adds the flags in these variables to each command that compiles, and to each that links.
pub const COMPILE_FLAGS: &str = "HIPCC_COMPILE_FLAGS_APPEND";
pub const LINK_FLAGS: &str = "HIPCC_LINK_FLAGS_APPEND";

/// Set for the hipcc that we start, which may be a script that calls `wavetank cc`.
const INSIDE_HIPCC: &str = "_WAVETANK_INSIDE_HIPCC";

/// The name of the folder that holds our own `hipcc`.
pub const STAND_IN_FOLDER: &str = ".wavetank-bin";

#[derive(Hash)]
pub enum Compiler {
    Hipcc(PathBuf),
    Clang { clang: PathBuf, sdk: PathBuf },
}

impl Compiler {
    /// Finds the compiler, and downloads the SDK if that is needed and missing.
    pub fn set_up() -> Result<Self> {
        if let Some(hipcc) = rocm_hipcc() {
            return Ok(Self::Hipcc(hipcc));
        }
        let clang = clang::find()?;
        Ok(Self::Clang { sdk: sdk::set_up(&clang)?, clang })
    }

    /// The command that does what hipcc would with `arguments`. It compiles for `target` unless they name another.
    pub fn command(&self, arguments: &[OsString], target: Target) -> Result<Command> {
        let mut command;
        match self {
            Self::Hipcc(hipcc) => {
                command = Command::new(hipcc);
                command.env(INSIDE_HIPCC, "1").args(arguments::with_target(arguments, target));
            }
            Self::Clang { clang, sdk } => {
                let arguments = [arguments, &flags_in(COMPILE_FLAGS)?].concat();
                let arguments = arguments::for_clang(arguments::with_target(&arguments, target), flags_in(LINK_FLAGS)?);
                command = Command::new(clang);
                command.args(sdk::flags(sdk)).args(arguments);
            }
        }
        log::say(LogLevel::Debug, format_args!("{command:?}"));
        Ok(command)
    }
}

pub fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn flags_in(name: &str) -> Result<Vec<OsString>> {
    let flags = shlex::split(&variable(name).unwrap_or_default().to_string_lossy());
    Ok(flags.with_context(|| format!("{name} has an unclosed quote"))?.into_iter().map(OsString::from).collect())
}

/// The user's hipcc, unless they chose a clang.
pub fn rocm_hipcc() -> Option<PathBuf> {
    if variable(clang::VARIABLE).or_else(|| variable(INSIDE_HIPCC)).is_some() {
        return None;
    }
    let chosen =
        ["ROCM_PATH", "HIP_PATH"].into_iter().filter_map(variable).map(|root| Path::new(&root).join("bin/hipcc"));
    chosen.chain(hipcc_on_path()).chain(["/opt/rocm/bin/hipcc".into()]).find_map(|hipcc| which::which(hipcc).ok())
}

pub fn hipcc_on_path() -> Option<PathBuf> {
    which::which_all("hipcc").ok()?.find(|hipcc| !hipcc.ends_with(Path::new(STAND_IN_FOLDER).join("hipcc")))
}

/// What to compile for when nothing says.
pub fn default_target() -> Result<Target> {
    let name = Settings::from_env()?.gpu.unwrap_or_else(|| "gfx942".to_owned());
    name.parse().with_context(|| format!("WAVETANK_GPU={name}"))
}

/// Whether hipcc compiles a file of this name as HIP.
pub fn is_hip_source(path: &OsStr) -> bool {
    Path::new(path).extension().is_some_and(|extension| {
        ["hip", "cu", "cpp", "cxx", "cc"].iter().any(|known| extension.eq_ignore_ascii_case(known))
    })
}
