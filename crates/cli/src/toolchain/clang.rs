//! The user's clang. It is too large for wavetank to install, so all we can do is name the command that does.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

/// Names the `clang++` to use, whether or not there is a ROCm.
pub const VARIABLE: &str = "WAVETANK_CLANG";

/// The SDK's device libraries are LLVM 19's bitcode, which older versions cannot read. wavetank is tested with 22.
const VERSIONS: RangeInclusive<u32> = 19..=22;

/// Finds a `clang++` without running it, since `run` does this every time.
pub fn find() -> Result<PathBuf> {
    if let Some(chosen) = super::variable(VARIABLE) {
        return which::which(&chosen).ok().with_context(|| format!("{VARIABLE}={}: no such program", chosen.display()));
    }
    let names = VERSIONS.rev().map(|version| format!("clang++-{version}")).chain(["clang++".to_owned()]);
    match names.filter_map(|name| which::which(name).ok()).next() {
        Some(clang) => Ok(clang),
        None => bail!("compiling HIP needs clang, and there is none; install it with `{}`", install_command(None)),
    }
}

/// Checks that `clang` can compile HIP, and gives its major version.
pub fn check(clang: &Path) -> Result<u32> {
    let ask = |question: &str| -> Result<String> {
        let output =
            Command::new(clang).arg(question).output().with_context(|| format!("cannot run {}", clang.display()))?;
        Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    };
    let version = ask("-dumpversion")?.split('.').next().and_then(|major| major.parse().ok());
    let version: u32 = version.with_context(|| format!("{} does not say its version", clang.display()))?;
    let (name, oldest) = (clang.display(), *VERSIONS.start());
    ensure!(
        version >= oldest,
        "{name} is version {version}, and HIP needs {oldest} or later; install that with `{}`",
        install_command(None)
    );
    for helper in ["lld", "clang-offload-bundler"] {
        let is_found = which::which(ask(&format!("-print-prog-name={helper}"))?).is_ok();
        ensure!(is_found, "{name} has no {helper}; install it with `{}`", install_command(Some(version)));
    }
    Ok(version)
}

fn install_command(version: Option<u32>) -> String {
    let has = |program| which::which(program).is_ok();
    if has("dnf") {
        return "sudo dnf install clang lld clang-tools-extra".to_owned();
    }
    if has("pacman") {
        return "sudo pacman -S clang lld".to_owned();
    }
    let is_offered = |version: &u32| {
        let asked = Command::new("apt-cache").args(["show", &format!("clang-{version}")]).output();
        asked.is_ok_and(|output| output.status.success())
    };
    let version = version.or_else(|| VERSIONS.rev().find(is_offered)).unwrap_or(*VERSIONS.end());
    format!("sudo apt-get install clang-{version} lld-{version} clang-tools-{version}")
}
