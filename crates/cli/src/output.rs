//! The files that commands write. After a full disk or a kill, each is whole or as it was.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};

pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    write_with(path, |mut file| file.write_all(contents.as_ref()))
}

pub fn write_with(path: &Path, fill: impl FnOnce(&File) -> io::Result<()>) -> Result<()> {
    wavetank_api::files::write_with(path, fill).with_context(|| cannot_write(path))
}

pub fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
