//! The OBJECT argument: a code object, a bundle, or a host program or library that holds bundles.

use std::path::Path;

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use wavetank_isa::{Target, WaveSize};
use wavetank_object::CodeObject;

/// The code objects in the file that suit `gpu`, or all of them.
pub fn code_objects(path: &Path, gpu: Option<Target>) -> Result<Vec<CodeObject>> {
    let file = wavetank_object::read_file(path).with_context(|| format!("cannot read {}", path.display()))?;
    wavetank_object::code_objects(file, gpu).with_context(|| path.display().to_string())
}

/// Reads `--wave-size`.
pub fn wave_size() -> impl TypedValueParser<Value = WaveSize> {
    PossibleValuesParser::new(["32", "64"]).map(|lanes| if lanes == "32" { WaveSize::Wave32 } else { WaveSize::Wave64 })
}
