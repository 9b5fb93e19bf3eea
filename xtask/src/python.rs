//! `cargo xtask python`: the environment in which the Python package is checked and tested.

use std::ffi::OsString;
use std::process::Command;
use std::{env, fs};

use anyhow::Result;

use crate::process;
use crate::setup::{Variables, meet_needs};

const REQUIREMENTS: &str = "python/tests/requirements.txt";

/// Run a Python tool on the package in this checkout, such as `ruff check`, `mypy` or `pytest -k triton`
#[derive(clap::Args)]
pub struct Args {
    /// The tool's module, and its arguments
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> Result<()> {
    let variables = if args.command[0] == "pytest" { meet_needs().variables } else { Variables::new() };
    process::run(module()?.args(args.command).envs(variables))
}

/// `python -m`, in a virtual environment that has the requirements, this checkout's package and the program.
pub fn module() -> Result<Command> {
    let programs = process::programs()?;
    let folder = programs.with_file_name("python");
    let (python, installed) = (folder.join("bin/python"), folder.join("requirements.txt"));
    let requirements = process::root().join(REQUIREMENTS);
    if fs::read(&installed).ok() != Some(fs::read(&requirements)?) {
        eprintln!("installing {REQUIREMENTS} into {}", folder.display());
        process::run(Command::new("python3").args(["-m", "venv"]).arg(&folder))?;
        let install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-compile", "-r"];
        process::run(Command::new(&python).args(install).arg(&requirements))?;
        fs::copy(requirements, installed)?;
    }

    let path = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths([programs.clone(), folder.join("bin")].into_iter().chain(env::split_paths(&path)))?;
    let mut command = Command::new(python);
    command.arg("-m").current_dir(process::root()).env("PATH", path).env("PYTHONPATH", process::root().join("python"));
    command.env("WAVETANK_PROGRAM", programs.join("wavetank")).env("PYTEST_PLUGINS", "wavetank.pytest_plugin");
    command.env("TRITON_CACHE_DIR", folder.join("triton"));
    Ok(command)
}
