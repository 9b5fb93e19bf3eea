//! Carries wavetank's shared libraries, since `cargo install` copies only programs, and unpacks them on first use.

pub mod cache;

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use wavetank_carrier_macro::shared_library;

use crate::cache::{Contents, Error};

struct Library {
    name: &'static str,
    bytes: &'static [u8],
    /// Worked out at build time, so that finding the unpacked copy reads none of the bytes.
    digest: u64,
}

impl Library {
    const fn new(name: &'static str, (bytes, digest): (&'static [u8], u64)) -> Self {
        Self { name, bytes, digest }
    }

    fn is_in(&self, folder: &Path) -> bool {
        fs::metadata(folder.join(self.name)).is_ok_and(|file| file.len() == self.bytes.len() as u64)
    }
}

/// The core, then the thin libraries.
static HIP: &[Library] = include!(concat!(env!("OUT_DIR"), "/hip.rs"));

static DECODER: (&[u8], u64) = shared_library!(wavetank_trace_capi);

/// The name that clients open, the soname, and the header. The header changes only when the library does.
static TRACE_DECODER: &[Library] = &[
    Library::new("librocprof-trace-decoder.so", DECODER),
    Library::new("librocprof-trace-decoder.so.0.2", DECODER),
    Library::new("rocprof_trace_decoder.h", (include_bytes!("../../trace-capi/include/rocprof_trace_decoder.h"), 0)),
];

/// Unpacks `librocprof-trace-decoder.so` and its header, unless that was done before, and gives their folder.
pub fn unpack_trace_decoder() -> Result<PathBuf, Error> {
    unpack("trace-decoder", TRACE_DECODER)
}

/// Gives a folder that holds these libraries. It is named for their contents, so releases never share one.
fn unpack(kind: &str, libraries: &[Library]) -> Result<PathBuf, Error> {
    let digest = libraries.iter().fold(0, |digest: u64, library| digest.rotate_left(7) ^ library.digest);
    let is_complete = |folder: &Path| libraries.iter().all(|library| library.is_in(folder));
    let entry = cache::entry(format!("lib/{kind}-{digest:016x}"), Contents::Libraries, is_complete)?;
    for library in libraries.iter().filter(|library| !entry.is_complete && !library.is_in(&entry.path)) {
        cache::write(&entry.path.join(library.name), library.bytes)?;
    }
    Ok(entry.path)
}

/// The HIP runtime, unpacked.
#[derive(Clone, Debug)]
pub struct HipRuntime {
    folder: PathBuf,
}

impl HipRuntime {
    /// Unpacks the runtime, unless that was done before.
    pub fn unpack() -> Result<Self, Error> {
        unpack("hip", HIP).map(|folder| Self { folder })
    }

    /// The folder that holds `libamdhip64.so` under all its names.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The names of its libraries. The folder may also hold files that another process is still writing.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        HIP.iter().map(|library| library.name)
    }

    /// The library that holds the runtime, which the others lead to.
    pub fn core(&self) -> PathBuf {
        self.folder.join(HIP[0].name)
    }

    /// The variables that make a process use this runtime, joined with what this process has in them.
    pub fn variables(&self) -> Vec<(&'static str, OsString)> {
        self.variables_over(|name| std::env::var_os(name).unwrap_or_default())
    }

    fn variables_over(&self, inherited: impl Fn(&str) -> OsString) -> Vec<(&'static str, OsString)> {
        // Nothing less than preloading beats a program's DT_RPATH. The user's libraries stay first, as sanitizers
        // insist, but not another HIP runtime.
        let is_runtime = |path: &Path| HIP.iter().any(|library| path.ends_with(library.name));
        let mut preload = split(&inherited("LD_PRELOAD"), b": ");
        preload.retain(|path| !path.as_os_str().is_empty() && !is_runtime(path));
        preload.extend(HIP.iter().map(|library| self.folder.join(library.name)));

        let mut search = split(&inherited("LD_LIBRARY_PATH"), b":");
        search.retain(|folder| *folder != self.folder);
        search.insert(0, self.folder.clone());

        vec![
            ("LD_LIBRARY_PATH", join(&search)),
            ("LD_PRELOAD", join(&preload)),
            // Triton opens a library by its full path, and would prefer one from a ROCm wheel.
            ("TRITON_LIBHIP_PATH", self.folder.join("libamdhip64.so").into()),
        ]
    }
}

fn split(list: &OsStr, separators: &[u8]) -> Vec<PathBuf> {
    let parts = list.as_bytes().split(|byte| separators.contains(byte)).filter(|_| !list.is_empty());
    parts.map(|part| OsStr::from_bytes(part).into()).collect()
}

fn join(paths: &[PathBuf]) -> OsString {
    paths.iter().map(|path| path.as_os_str()).collect::<Vec<_>>().join(OsStr::new(":"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_entries_stay_and_other_runtimes_go() {
        let variables = HipRuntime { folder: "/new".into() }.variables_over(|name| match name {
            "LD_PRELOAD" => "libasan.so.8 /old/libwavetank-core.so:/opt/rocm/lib/libamdhip64.so.6".into(),
            _ => "/mine:/new".into(),
        });
        assert_eq!(variables[0].1, "/new:/mine");
        let preload = variables[1].1.to_str().unwrap();
        assert!(preload.starts_with("libasan.so.8:/new/libwavetank-core.so:/new/libamdhip64.so:"), "{preload}");
    }

    #[test]
    fn an_unset_search_path_does_not_gain_the_current_folder() {
        assert_eq!(HipRuntime { folder: "/new".into() }.variables_over(|_| OsString::new())[0].1, "/new");
    }
}
