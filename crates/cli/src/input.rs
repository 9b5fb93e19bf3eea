//! The files that commands read: an OBJECT, and sources.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use wavetank_isa::{Target, WaveSize};
use wavetank_object::CodeObject;

/// As much as the assembler lets a source grow to.
const MAX_SOURCE_MIB: u64 = 128;

/// The code that a command looks at.
#[derive(clap::Args)]
pub struct Object {
    /// A code object, a bundle, or a host program or library that holds bundles
    #[arg(value_name = "OBJECT")]
    pub path: PathBuf,
    /// Only the code that this GPU would run
    #[arg(long, value_name = "TARGET")]
    pub gpu: Option<Target>,
}

impl Object {
    pub fn read(&self) -> Result<Vec<CodeObject>> {
        code_objects(&self.path, self.gpu)
    }
}

pub fn no_kernel(path: &Path, name: &str) -> anyhow::Error {
    anyhow!("{} has no kernel `{name}`; `wavetank info` lists its kernels", path.display())
}

/// The code objects in the file that suit `gpu`, or all of them.
pub fn code_objects(path: &Path, gpu: Option<Target>) -> Result<Vec<CodeObject>> {
    let file = wavetank_object::read_file(path).with_context(|| format!("cannot read {}", path.display()))?;
    wavetank_object::code_objects(file, gpu).with_context(|| path.display().to_string())
}

/// The bytes of an assembly source, or of a kernel that was generated.
pub fn source(path: &Path) -> Result<Vec<u8>> {
    let read = || {
        let (mut bytes, limit) = (Vec::new(), MAX_SOURCE_MIB << 20);
        File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= limit, "a source may have at most {MAX_SOURCE_MIB} MiB");
        Ok(bytes)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Reads `--wave-size`.
pub fn wave_size() -> impl TypedValueParser<Value = WaveSize> {
    PossibleValuesParser::new(["32", "64"]).map(|lanes| if lanes == "32" { WaveSize::Wave32 } else { WaveSize::Wave64 })
}
