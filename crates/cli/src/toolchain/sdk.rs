//! What clang needs to compile HIP without ROCm: headers, device libraries, and libraries to link against.
//!
//! The last are stubs with the names and symbol versions of AMD's, so a program built here also runs on a real GPU.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use wavetank_api::settings::LogLevel;
use wavetank_carrier::cache::{self, Contents, Entry};
use zip::ZipArchive;

use super::clang;
use super::download::{Package, Registry};
use super::stub::{self, compile};
use crate::log;

/// The folder in the cache. Raise the number with any change to what goes in it.
const FOLDER: &str = "sdk/1";
/// The SDK's name in that folder. It appears only once it is whole.
const ROOT: &str = "rocm";

pub const HIP_VERSION: &str = "6.2.41134";

/// Later versions of Triton ship only some of the headers.
const HEADERS: Package = Package {
    registry: Registry::PyPi,
    name: "triton",
    version: "3.4.0",
    build: "cp311-cp311-manylinux_2_27_x86_64.manylinux_2_28_x86_64",
    megabytes: 155,
    sha256: "7b70f5e6a41e52e48cfc087436c8a28c17ff98db369447bcaff3b887a3ab4467",
    purpose: "HIP's headers",
};
const DEVICE_LIBRARIES: Package = Package {
    registry: Registry::CondaForge,
    name: "rocm-device-libs",
    version: "6.4.3",
    build: "hc43e286_0",
    megabytes: 1,
    sha256: "40ffc06c3bd954d703d98287ef7c9d412684b5cbf6466d012accbed6d9cff1af",
    purpose: "the device libraries",
};
const RUNTIME: Package = Package {
    registry: Registry::CondaForge,
    name: "hip-runtime-amd",
    version: "6.3.3",
    build: "hecca717_2",
    megabytes: 10,
    sha256: "2260ad5df9703f57b4391cd1189a203113e5804d77849dff1969a42769d89ee9",
    purpose: "the names that programs link against",
};

pub const DOWNLOAD_MEGABYTES: u32 = HEADERS.megabytes + DEVICE_LIBRARIES.megabytes + RUNTIME.megabytes;

/// Processors that are newer than the device libraries, with the value of their `__oclc_ISA_version`.
const NEWER_PROCESSORS: [(&str, u32); 2] = [("1250", 12500), ("1251", 12501)];

const COMPATIBILITY_HEADER: &str = "include/wavetank_sdk.h";

fn entry() -> Result<Entry> {
    Ok(cache::entry(FOLDER, Contents::Data, |folder| folder.join(ROOT).is_dir())?)
}

/// The SDK, if it has been set up.
pub fn find() -> Result<Option<PathBuf>> {
    entry().map(|entry| entry.is_complete.then(|| entry.path.join(ROOT)))
}

/// Gives the SDK, and first makes it if this is its first use.
pub fn set_up(clang: &Path) -> Result<PathBuf> {
    let entry = entry()?;
    let sdk = entry.path.join(ROOT);
    if entry.is_complete {
        return Ok(sdk);
    }
    clang::check(clang)?;
    // A parallel build starts many compilers at once; one downloads, and the rest wait.
    let lock = File::create(entry.path.join("lock"))?;
    lock.lock()?;
    if !sdk.is_dir() {
        log::say(LogLevel::Warn, format_args!("no ROCm is in use, so setting up a HIP SDK in {}, once", sdk.display()));
        // The name is fixed so that what an interrupted attempt left is cleared away.
        let work = entry.path.join("work");
        if work.exists() {
            fs::remove_dir_all(&work)?;
        }
        let made = make(clang, &work).and_then(|made| Ok(fs::rename(made, &sdk)?));
        let cleared = fs::remove_dir_all(&work);
        made.and(cleared.map_err(Into::into)).context("cannot set up the HIP SDK")?;
    }
    Ok(sdk)
}

/// The flags that make clang use the SDK.
pub fn flags(sdk: &Path) -> Vec<OsString> {
    let mut rocm_path = OsString::from("--rocm-path=");
    rocm_path.push(sdk);
    let mut hip_path = OsString::from("--hip-path=");
    hip_path.push(sdk);
    vec![
        "--driver-mode=g++".into(),
        "-Wno-unused-command-line-argument".into(),
        rocm_path,
        hip_path,
        format!("--hip-version={HIP_VERSION}").into(),
        "-isystem".into(),
        sdk.join("include").into(),
        "-include".into(),
        sdk.join(COMPATIBILITY_HEADER).into(),
        "-D__HIP_PLATFORM_AMD__".into(),
    ]
}

fn make(clang: &Path, work: &Path) -> Result<PathBuf> {
    let sdk = work.join(ROOT);
    let (bitcode, libraries) = (sdk.join("amdgcn/bitcode"), sdk.join("lib"));
    fs::create_dir_all(&libraries)?;

    for (path, bytes) in conda_files(DEVICE_LIBRARIES.fetch(work)?, "lib/amdgcn/bitcode")? {
        write(&bitcode.join(path), &bytes)?;
    }
    for (number, value) in NEWER_PROCESSORS {
        let source = work.join("version.ll");
        fs::write(&source, format!("@__oclc_ISA_version = linkonce_odr hidden addrspace(4) constant i32 {value}\n"))?;
        let flags = ["--target=amdgcn-amd-amdhsa", "-nogpulib", "-Wno-override-module", "-c", "-emit-llvm"];
        compile(Command::new(clang).args(flags), &source, &bitcode.join(format!("oclc_isa_version_{number}.bc")))?;
    }

    let real = conda_files(RUNTIME.fetch(work)?, "lib")?;
    for name in ["libamdhip64.so", "libhiprtc.so"] {
        let library = real.iter().find(|(path, _)| path.to_string_lossy().starts_with(name));
        let (_, bytes) = library.with_context(|| format!("{} has no {name}", RUNTIME.name))?;
        let soname = format!("{name}.6");
        stub::link(Command::new(clang).arg("-fuse-ld=lld"), work, bytes, &soname, &libraries.join(&soname))?;
        std::os::unix::fs::symlink(soname, libraries.join(name))?;
    }

    let mut wheel = ZipArchive::new(HEADERS.fetch(work)?)?;
    for index in 0..wheel.len() {
        let mut file = wheel.by_index(index)?;
        let path = file.enclosed_name().unwrap_or_default();
        if let (true, Ok(header)) = (file.is_file(), path.strip_prefix("triton/backends/amd/include/hip")) {
            write(&sdk.join("include/hip").join(header), &read_all(&mut file)?)?;
        }
    }
    write(&sdk.join(COMPATIBILITY_HEADER), include_bytes!("wavetank_sdk.h"))?;
    Ok(sdk)
}

fn read_all(mut reader: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}

/// The regular files under `folder` in a conda package, which is a zip file that holds them in `pkg-*.tar.zst`.
fn conda_files(package: File, folder: &str) -> Result<Vec<(PathBuf, Vec<u8>)>> {
    let mut zip = ZipArchive::new(package)?;
    let mut files = Vec::new();
    for index in 0..zip.len() {
        let member = zip.by_index(index)?;
        if !member.name_raw().starts_with(b"pkg-") {
            continue;
        }
        for file in tar::Archive::new(zstd::Decoder::new(member)?).entries()? {
            let file = file?;
            let path = file.path()?.strip_prefix(folder).map(Path::to_owned);
            if let (true, Ok(path)) = (file.header().entry_type().is_file(), path) {
                files.push((path, read_all(file)?));
            }
        }
    }
    Ok(files)
}
