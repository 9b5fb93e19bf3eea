//! Any file that holds GPU code: a code object, a bundle, or a host program or library.

use std::fs::File;
use std::io;
use std::path::Path;

use bytes::{Buf, Bytes};
use wavetank_isa::Target;

use crate::elf::Elf;
use crate::header::Format;
use crate::{Bundle, CodeObject, Error, Result};

/// The bytes of a file. A regular file is mapped, since a library of kernels may take gigabytes.
pub fn read_file(path: impl AsRef<Path>) -> io::Result<Bytes> {
    let mut file = File::open(path)?;
    if !file.metadata()?.is_file() {
        // A device such as /dev/zero never ends.
        const LIMIT: u64 = 1 << 30;
        let mut bytes = Vec::new();
        if io::copy(&mut io::Read::take(&mut file, LIMIT), &mut bytes)? == LIMIT {
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, "a pipe or device may give at most 1 GiB"));
        }
        return Ok(bytes.into());
    }
    // SAFETY: the mapping is only read. Like every loader of ELF files, we rely on no one rewriting the file meanwhile.
    Ok(Bytes::from_owner(unsafe { memmap2::Mmap::map(&file)? }))
}

/// The bundles in a file, read one at a time. A host program has one for each translation unit.
pub fn bundles(file: impl Into<Bytes>) -> Result<Bundles> {
    let file = file.into();
    if Format::of(&file)? == Format::Elf {
        let elf = Elf::parse(&file)?;
        if !elf.is_amdgpu() {
            let data = elf.data(elf.section(".hip_fatbin").ok_or(Error::NoDeviceCode)?)?;
            return if data.is_empty() { Err(Error::NoDeviceCode) } else { Ok(Bundles(file.slice_ref(data))) };
        }
    }
    Ok(Bundles(file))
}

/// The iterator of [`bundles`]. It ends after an error.
#[derive(Clone, Debug)]
pub struct Bundles(Bytes);

impl Iterator for Bundles {
    type Item = Result<Bundle>;

    fn next(&mut self) -> Option<Self::Item> {
        // The linker pads each bundle with zeroes to the next one's alignment.
        self.0.advance(self.0.iter().position(|&byte| byte != 0)?);
        let parsed = Bundle::parse_first(&self.0);
        self.0.advance(parsed.as_ref().map_or(self.0.len(), |&(_, size)| size));
        Some(parsed.map(|(bundle, _)| bundle))
    }
}

/// The code objects in a file: from each bundle the one that suits `device` best, or without a device all for known
/// processors. It is an error if there is none.
pub fn code_objects(file: impl Into<Bytes>, device: Option<Target>) -> Result<Vec<CodeObject>> {
    let (mut objects, mut found) = (Vec::new(), Vec::new());
    let mut first_unknown = None;
    for bundle in bundles(file)? {
        let bundle = bundle?;
        for entry in bundle.entries() {
            if !found.contains(&entry.target_id) {
                found.push(entry.target_id.clone());
            }
            match device {
                None if entry.target().is_some() => objects.push(entry.code_object()?),
                None => first_unknown = first_unknown.or_else(|| entry.code_object().err()),
                Some(_) => {}
            }
        }
        if let Some(entry) = device.and_then(|device| bundle.best_entry(device)) {
            objects.push(entry.code_object()?);
        }
    }
    match device {
        _ if !objects.is_empty() => Ok(objects),
        Some(wanted) => Err(Error::NoMatchingTarget { wanted, found }),
        None => Err(first_unknown.unwrap_or(Error::NoDeviceCode)),
    }
}
