//! How rocprofv3 writes JSON: compact, with keys in sorted order, and with `null` for most empty lists.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use serde::{Serialize, Serializer};

use super::ExportError;

/// The version of rocprofv3's format.
pub(super) const VERSION: &str = "3.1.0";

/// The items of an iterator as a list, without gathering them, or `null` if there are none.
pub(super) struct List<I>(pub I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for List<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut items = self.0.clone().peekable();
        if items.peek().is_some() { serializer.collect_seq(items) } else { serializer.serialize_none() }
    }
}

pub(super) fn write(path: &Path, value: &impl Serialize) -> Result<(), ExportError> {
    write_with(path, |out| Ok(serde_json::to_writer(out, value)?))
}

/// The file gets its name only once it is whole.
pub(super) fn write_with(
    path: &Path,
    contents: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> Result<(), ExportError> {
    let part = path.with_added_extension("part");
    let write = || {
        let mut out = BufWriter::with_capacity(1 << 16, File::create(&part)?);
        contents(&mut out)?;
        out.flush()?;
        fs::rename(&part, path)
    };
    write().map_err(|error| {
        // The first failure is the one to tell of.
        let _ = fs::remove_file(&part);
        ExportError::Write(path.to_owned(), error)
    })
}
