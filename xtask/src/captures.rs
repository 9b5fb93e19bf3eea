//! Finds the real thread traces that some tests use. They are other people's, so they are not in the repository.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::process;
use crate::setup::Variables;

/// Captures without their code objects.
pub fn traces() -> Result<Variables> {
    const VARIABLE: &str = "WAVETANK_TEST_TRACES";
    folder(VARIABLE, std::env::var_os(VARIABLE).map_or_else(|| process::root().join("../shared/traces"), PathBuf::from))
}

/// Captures with their code objects.
pub fn captures() -> Result<Variables> {
    const VARIABLE: &str = "WAVETANK_TEST_CAPTURES";
    folder(VARIABLE, std::env::var_os(VARIABLE).with_context(|| format!("{VARIABLE} is not set"))?.into())
}

fn folder(variable: &'static str, path: PathBuf) -> Result<Variables> {
    ensure!(path.is_dir(), "{} is no folder; {variable} can name another", path.display());
    Ok(vec![(variable, path.canonicalize()?.into())])
}
