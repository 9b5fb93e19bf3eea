//! Compiles a source file for `run`, unless the program from last time is still right.
//!
//! Each source, target and compiler command has one folder in the cache. Beside the program it holds a list of every
//! file that went into it, so a run that compiles nothing reads no header.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use wavetank_api::settings::LogLevel;
use wavetank_carrier::cache::{self, Contents};
use wavetank_isa::Target;

use crate::log;
use crate::toolchain::{self, Compiler};

/// The variables that change what the compiler makes of a command.
const COMPILER_VARIABLES: [&str; 5] =
    ["CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", toolchain::COMPILE_FLAGS, toolchain::LINK_FLAGS];

const INPUTS: &str = "inputs.json";

/// Enough of a file's status to tell that it changed. No program can set the time of its last change back.
#[derive(PartialEq, Serialize, Deserialize)]
struct Input {
    path: PathBuf,
    inode: u64,
    size: u64,
    changed: (i64, i64),
}

impl Input {
    fn of(path: &Path) -> io::Result<Self> {
        let file = fs::metadata(path)?;
        Ok(Self { path: path.into(), inode: file.ino(), size: file.len(), changed: (file.ctime(), file.ctime_nsec()) })
    }
}

/// The program that `source` compiles to.
pub fn program(source: &Path, target: Target) -> Result<PathBuf> {
    let cannot_read = || format!("cannot read {}", source.display());
    ensure!(!fs::metadata(source).with_context(cannot_read)?.is_dir(), "{} is a folder", source.display());
    let absolute = std::path::absolute(source).with_context(cannot_read)?;
    let stem = absolute.file_stem().context("the source has no name")?;
    let compiler = Compiler::set_up()?;

    let variables = COMPILER_VARIABLES.map(std::env::var_os);
    // Those variables may hold relative paths.
    let folder = std::env::current_dir().ok().filter(|_| variables.iter().any(Option::is_some));
    let mut key = DefaultHasher::new();
    (env!("CARGO_PKG_VERSION"), &compiler, &absolute, target.to_string(), variables, folder).hash(&mut key);
    let is_current = |folder: &Path| folder.join("bin").join(stem).is_file() && inputs_are_unchanged(folder);
    let entry = cache::entry(format!("programs/{:016x}", key.finish()), Contents::Programs, is_current)?;

    let program = entry.path.join("bin").join(stem);
    if !entry.is_complete {
        // Two runs at once must not leave one's program beside the other's list.
        let lock = File::create(entry.path.join("lock"))?;
        lock.lock()?;
        if !is_current(&entry.path) {
            log::say(LogLevel::Info, format_args!("compiling {} for {target}", source.display()));
            compile(&compiler, &absolute, target, &entry.path, &program)
                .with_context(|| format!("cannot compile {} for {target}", source.display()))?;
        }
    }
    Ok(program)
}

fn inputs_are_unchanged(folder: &Path) -> bool {
    let inputs: Option<Vec<Input>> =
        fs::read(folder.join(INPUTS)).ok().and_then(|json| serde_json::from_slice(&json).ok());
    inputs.is_some_and(|inputs| inputs.iter().all(|input| Input::of(&input.path).is_ok_and(|now| now == *input)))
}

fn compile(compiler: &Compiler, source: &Path, target: Target, folder: &Path, program: &Path) -> Result<()> {
    // Ctrl-C leaves these behind, so they have fixed names, which the next attempt reuses.
    let (headers, output) = (folder.join("headers"), folder.join("output"));
    fs::write(folder.join(INPUTS), "")?;
    // File times move in ticks, and a file that was saved just now must count as older than the compilation.
    std::thread::sleep(std::time::Duration::from_millis(20));
    fs::write(&headers, "")?;
    let started = Input::of(&headers)?.changed;

    let flags = [OsStr::new("-g"), source.as_os_str(), OsStr::new("-o"), output.as_os_str()];
    let mut command = compiler.command(&flags.map(OsStr::to_owned), target)?;
    // Unlike `-MD`, which each pass overwrites, this log gathers the headers of the host's pass and the device's.
    command.env("CC_PRINT_HEADERS", "1").env("CC_PRINT_HEADERS_FILE", &headers);
    let status = command.stdin(Stdio::null()).stdout(io::stderr()).status()?;
    ensure!(
        status.success(),
        "the compiler ended with {status}; flags such as -I go in {}",
        crate::toolchain::COMPILE_FLAGS
    );
    fs::create_dir_all(folder.join("bin"))?;
    fs::rename(&output, program)?;

    let log = fs::read(&headers)?;
    let mut paths: BTreeSet<PathBuf> =
        log.split(|&byte| byte == b'\n').map(|line| OsStr::from_bytes(line).into()).collect();
    paths.remove(Path::new(""));
    // The compiler's flags may name further sources, objects and archives.
    let named = command.get_args().map(PathBuf::from).filter(|path| path.is_file());
    paths.extend(named.chain([command.get_program().into()]));
    // If a file changed meanwhile, or cannot be listed, no list is kept and the next run compiles again.
    let inputs = paths.iter().map(|path| Input::of(path).ok().filter(|input| input.changed < started));
    if let Some(json) = inputs.collect::<Option<Vec<_>>>().and_then(|inputs| serde_json::to_vec(&inputs).ok()) {
        fs::write(folder.join(INPUTS), json)?;
    }
    Ok(())
}
