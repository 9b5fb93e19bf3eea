//! The folder for `ROCM_PATH`, under which tinygrad and hip-python look for the HIP runtime.
//!
//! Compilers read that variable too, so the folder mirrors the user's ROCm, if there is one, in all but the runtime.

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::{Context, Result};
use wavetank_api::settings::LogLevel;
use wavetank_carrier::HipRuntime;
use wavetank_carrier::cache::{self, Contents};

use crate::log;
use crate::toolchain::{self, stub};

/// In a finished folder, a link to the ROCm that it mirrors. It leads nowhere if there is none.
const ORIGINAL: &str = ".wavetank-original";

/// Stands in for a missing `hipcc`, which CuPy and build scripts run by name.
const HIPCC: &str = "#!/bin/sh\nexec \"${WAVETANK_PROGRAM:-wavetank}\" cc \"$@\"\n";

/// The root of the user's ROCm.
fn original() -> Option<PathBuf> {
    let root = match toolchain::variable("ROCM_PATH") {
        Some(chosen) => fs::read_link(Path::new(&chosen).join(ORIGINAL)).unwrap_or(chosen.into()),
        None if Path::new("/opt/rocm").is_dir() => "/opt/rocm".into(),
        None => toolchain::hipcc_on_path()?.canonicalize().ok()?.parent()?.parent()?.to_owned(),
    };
    root.canonicalize().ok().filter(|root| root.is_dir())
}

fn names_in(folder: &Path) -> Vec<OsString> {
    let mut names: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name()).collect();
    names.sort();
    names
}

/// Makes a link, unless it is there: any number of processes may be making the folder.
fn link(target: &Path, name: &Path) -> io::Result<()> {
    symlink(target, name)
        .or_else(|error| if error.kind() == io::ErrorKind::AlreadyExists { Ok(()) } else { Err(error) })
}

/// Makes the folder, unless that was done before.
pub fn folder(runtime: &HipRuntime) -> Result<PathBuf> {
    let original = original();
    let listing = original.as_ref().map(|root| {
        let changed = fs::metadata(root.join("lib")).and_then(|folder| folder.modified()).ok();
        (root, names_in(root), changed)
    });
    let mut key = DefaultHasher::new();
    (runtime.folder(), listing).hash(&mut key);
    let is_complete = |folder: &Path| folder.join(ORIGINAL).is_symlink();
    let entry = cache::entry(format!("rocm/{:016x}", key.finish()), Contents::Libraries, is_complete)?;
    if !entry.is_complete {
        make(&entry.path, runtime, original.as_deref())
            .with_context(|| format!("cannot make {}", entry.path.display()))?;
    }
    Ok(entry.path)
}

/// `PATH` with the stand-in for `hipcc` at its end, unless it has a `hipcc`.
pub fn search_path(folder: &Path) -> Option<OsString> {
    let path = toolchain::variable("PATH").filter(|_| which::which("hipcc").is_err())?;
    env::join_paths(env::split_paths(&path).chain([folder.join(toolchain::STAND_IN_FOLDER)])).ok()
}

fn make(folder: &Path, runtime: &HipRuntime, original: Option<&Path>) -> Result<()> {
    let libraries = folder.join("lib");
    fs::create_dir_all(&libraries)?;
    cache::write(&folder.join(toolchain::STAND_IN_FOLDER).join("hipcc"), HIPCC)?;
    for name in runtime.names() {
        let (own, place) = (runtime.folder().join(name), libraries.join(name));
        // The names without a version are the linker's too, which needs the real library's symbols and soname.
        let real =
            original.map(|root| root.join("lib").join(name)).filter(|real| real.extension() == Some("so".as_ref()));
        if let Some(real) = real.filter(|real| real.is_file())
            && let Err(error) = stub::link_filter(&real, &runtime.core(), &place)
        {
            log::say(
                LogLevel::Warn,
                format_args!("warning: programs will not link with {}: {error:#}", place.display()),
            );
        }
        link(&own, &place)?;
    }
    for (from, to) in original.into_iter().flat_map(|root| [(root.join("lib"), &*libraries), (root.to_owned(), folder)])
    {
        names_in(&from).iter().try_for_each(|name| link(&from.join(name), &to.join(name)))?;
    }
    Ok(link(original.unwrap_or(&folder.join("none")), &folder.join(ORIGINAL))?)
}
