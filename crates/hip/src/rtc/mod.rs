//! The run-time compiler. It writes a program's files to a temporary folder, and runs `wavetank cc` there.

use std::ffi::{CString, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

use tempfile::TempDir;

use crate::runtime::device::gpu;

/// Names the `wavetank` program. `run` and `env` set it.
const PROGRAM_VARIABLE: &str = "WAVETANK_PROGRAM";
const PRELUDE: &str = include_str!("prelude.h");
/// Starts the name of each variable that points to what a name expression names.
const ANCHOR: &str = "__wavetank_name_";

/// A file's name and contents.
pub type Source = (Vec<u8>, Vec<u8>);

#[derive(Default)]
pub struct Program {
    pub source: Source,
    pub headers: Vec<Source>,
    /// Each name expression, and its symbol once the program is compiled.
    pub names: Vec<(String, Option<CString>)>,
    pub log: String,
    /// A code object, or LLVM bitcode if the options ask for relocatable code.
    pub output: Option<Vec<u8>>,
    pub is_bitcode: bool,
}

impl Program {
    /// Tells whether it compiled. Either way, the log has what the compiler said.
    pub fn compile(&mut self, options: &[Vec<u8>]) -> bool {
        self.log.clear();
        self.is_bitcode = options.iter().any(|option| option == b"-fgpu-rdc");
        self.output = self.try_compile(options).unwrap_or_else(|error| {
            self.log += &format!("wavetank: {error}\n");
            None
        });
        self.output.is_some()
    }

    fn try_compile(&mut self, options: &[Vec<u8>]) -> io::Result<Option<Vec<u8>>> {
        let folder = Folder::new()?;
        let (name, text) = &self.source;
        let name = Path::new(OsStr::from_bytes(name)).file_name().unwrap_or("program".as_ref());
        let anchor = |(index, (expression, _)): (usize, &(String, _))| {
            let target = expression.trim().trim_start_matches('&');
            format!("\nextern \"C\" {{ __device__ const void* {ANCHOR}{index} = (const void*)&{target}; }}")
        };
        let anchors: String = self.names.iter().enumerate().map(anchor).collect();
        let source = folder.write("source", name, &[text, anchors.as_bytes()].concat())?;
        for (name, text) in &self.headers {
            folder.write("source", OsStr::from_bytes(name), text)?;
        }
        let prelude = folder.write("", "hiprtc_runtime.h".as_ref(), PRELUDE.as_bytes())?;

        let mut arguments: Vec<OsString> = ["-D__HIPCC_RTC__", "-std=c++17", "-include"].map(OsString::from).into();
        arguments.extend([prelude.into(), "-I".into(), folder.0.path().join("source").into()]);
        arguments.extend(options.iter().filter_map(|option| translate(option)));
        arguments.extend(["-x".into(), "hip".into(), source.into()]);

        if !self.names.is_empty() {
            // Only the front end is needed for the symbols. Its messages will come again.
            let listing =
                [&arguments[..], &["-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes"].map(OsString::from)];
            let listing = folder.run(&listing.concat(), &mut String::new())?.unwrap_or_default();
            let listing = String::from_utf8_lossy(&listing);
            self.names.iter_mut().enumerate().for_each(|(index, (_, symbol))| *symbol = anchored(&listing, index));
        }
        folder.run(&arguments, &mut self.log)
    }
}

/// Makes a code object of LLVM bitcode, or else gives what the compiler said.
pub fn link(inputs: &[Vec<u8>]) -> Result<Vec<u8>, String> {
    let mut log = String::new();
    let mut attempt = || {
        let folder = Folder::new()?;
        let mut arguments = vec![folder.write("", "linked.hip".as_ref(), b"")?.into(), "-nogpuinc".into()];
        for (index, input) in inputs.iter().enumerate() {
            let path = folder.write("", format!("{index}.bc").as_ref(), input)?;
            arguments.extend(["-Xclang".into(), "-mlink-bitcode-file".into(), "-Xclang".into(), path.into()]);
        }
        folder.run(&arguments, &mut log)
    };
    attempt().map_err(|error| error.to_string())?.ok_or(log)
}

/// hiprtc's option as hipcc's.
fn translate(option: &[u8]) -> Option<OsString> {
    match option.strip_prefix(b"--gpu-architecture=") {
        Some(target) => Some(OsStr::from_bytes(&[b"--offload-arch=", target].concat()).into()),
        None => (!matches!(option, b"" | b"-hip-pch")).then(|| OsStr::from_bytes(option).into()),
    }
}

/// The symbol that an anchor points to, from a line such as `@anchor = global ptr @_Z1kv, align 8`.
fn anchored(listing: &str, index: usize) -> Option<CString> {
    let start = format!("@{ANCHOR}{index} = ");
    let (_, symbol) = listing.lines().find_map(|line| line.strip_prefix(&start))?.split_once('@')?;
    CString::new(symbol.split([',', ' ', ')']).next()?.trim_matches('"')).ok()
}

struct Folder(TempDir);

impl Folder {
    fn new() -> io::Result<Self> {
        tempfile::Builder::new().prefix("wavetank-rtc-").tempdir().map(Self)
    }

    fn write(&self, subfolder: &str, name: &OsStr, contents: &[u8]) -> io::Result<PathBuf> {
        if !Path::new(name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            return Err(io::Error::other(format!("the header name {} leaves the program's folder", name.display())));
        }
        let path = self.0.path().join(subfolder).join(name);
        path.parent().map(fs::create_dir_all).transpose()?;
        fs::write(&path, contents).map(|()| path)
    }

    /// Compiles for the device, unless the arguments name a target. Gives nothing if the compiler fails.
    fn run(&self, arguments: &[OsString], log: &mut String) -> io::Result<Option<Vec<u8>>> {
        let program = std::env::var_os(PROGRAM_VARIABLE).unwrap_or("wavetank".into());
        let output = self.0.path().join("output");
        let mut command = Command::new(&program);
        command.args(["cc", "--genco", "--no-gpu-bundle-output", "-o"]).arg(&output).args(arguments);
        command.env("WAVETANK_GPU", &gpu().properties().target).stdin(Stdio::null());
        let said =
            command.output().map_err(|cause| io::Error::other(format!("cannot run {}: {cause}", program.display())))?;
        let prefix = format!("{}/source/", self.0.path().display());
        *log += &String::from_utf8_lossy(&said.stderr).replace(&prefix, "");
        said.status.success().then(|| fs::read(output)).transpose()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_cannot_be_written_outside_the_folder() {
        let folder = Folder::new().unwrap();
        assert!(folder.write("source", "a/b.h".as_ref(), b"").is_ok());
        assert!(folder.write("source", "../b.h".as_ref(), b"").is_err());
        assert!(folder.write("source", folder.0.path().join("b.h").as_ref(), b"").is_err());
    }
}
