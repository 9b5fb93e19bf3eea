//! Offload bundles: the code objects of one translation unit, one for each target.

use bytes::Bytes;
use wavetank_isa::Target;

use crate::compression::expand;
use crate::error::part;
use crate::header::{Fields, Format, end_of};
use crate::{CodeObject, Error, Result, elf, target};

/// The same code for one or more targets. A bare code object counts as a bundle of one.
#[derive(Clone, Debug)]
pub struct Bundle {
    entries: Vec<Entry>,
}

/// A bundle's code for one target.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The target as the bundle spells it, such as `gfx90a:xnack+`.
    pub target_id: String,
    /// The code object's file.
    pub bytes: Bytes,
}

impl Entry {
    /// The target, if wavetank knows its processor.
    pub fn target(&self) -> Option<Target> {
        self.target_id.parse().ok()
    }

    /// Reads the code object.
    pub fn code_object(&self) -> Result<CodeObject> {
        CodeObject::parse(self.bytes.clone())
    }
}

impl Bundle {
    /// Reads a plain bundle, a compressed bundle or a bare code object. Bytes after a bundle's end are ignored.
    pub fn parse(bytes: impl Into<Bytes>) -> Result<Self> {
        Self::parse_first(&bytes.into()).map(|(bundle, _)| bundle)
    }

    /// Also gives how many bytes the bundle takes.
    pub(crate) fn parse_first(bytes: &Bytes) -> Result<(Self, usize)> {
        match Format::of(bytes)? {
            Format::Plain => Self::plain(bytes),
            Format::Compressed => Self::compressed(bytes),
            Format::Elf => {
                let target_id = target::of_header(elf::header(bytes)?)?.to_string();
                Ok((Self { entries: vec![Entry { target_id, bytes: bytes.clone() }] }, bytes.len()))
            }
        }
    }

    fn plain(bytes: &Bytes) -> Result<(Self, usize)> {
        let mut fields = Fields::new(&bytes[..]);
        let headers = fields.plain_header()?;
        let mut entries = Vec::new();
        for header in &headers {
            let data = part(bytes, "an entry of the bundle", header.offset, header.size)?;
            if let Some(target_id) = target_id(&header.id) {
                entries.push(Entry { target_id: target_id.to_owned(), bytes: bytes.slice_ref(data) });
            }
        }
        let end = end_of(headers.iter().map(|header| (header.offset, header.size))).max(fields.position());
        Ok((Self { entries }, end as usize))
    }

    fn compressed(bytes: &[u8]) -> Result<(Self, usize)> {
        let mut fields = Fields::new(bytes);
        let header = fields.compressed_header()?;
        let start = fields.position();
        let end = header.total_size.unwrap_or(bytes.len() as u64).max(start);
        let mut stream = part(bytes, "the compressed bundle", start, end - start)?;
        let (bundle, _) = Self::plain(&expand(header.method, &mut stream, header.expanded_size)?.into())?;
        Ok((bundle, end as usize - if header.total_size.is_some() { 0 } else { stream.len() }))
    }

    /// The entries for AMD GPUs, in the bundle's order.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The entry that suits `device` best: its own processor before a generic one, then the most features stated.
    pub fn best_entry(&self, device: Target) -> Option<&Entry> {
        let ranked = self.entries.iter().filter_map(|entry| Some((target::fit(entry.target()?, device)?, entry)));
        // Of equals, `max_by_key` keeps the last.
        ranked.rev().max_by_key(|&(fit, _)| fit).map(|(_, entry)| entry)
    }

    /// Reads the code object that suits `device` best.
    pub fn select(&self, device: Target) -> Result<CodeObject> {
        let found = || self.entries.iter().map(|entry| entry.target_id.clone()).collect();
        self.best_entry(device).ok_or_else(|| Error::NoMatchingTarget { wanted: device, found: found() })?.code_object()
    }
}

/// The target in an entry's id: `KIND-amdgcn-amd-amdhsa-ENVIRONMENT-TARGET`, where old compilers have no environment.
fn target_id(entry_id: &str) -> Option<&str> {
    let (_, rest) = entry_id.split_once("-amdgcn-amd-amdhsa-")?;
    Some(&rest[rest.find("gfx")?..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entry_ids() {
        assert_eq!(target_id("hipv4-amdgcn-amd-amdhsa--gfx942:sramecc+:xnack-"), Some("gfx942:sramecc+:xnack-"));
        assert_eq!(target_id("hip-amdgcn-amd-amdhsa-gfx906"), Some("gfx906"));
        assert_eq!(target_id("hipv4-amdgcn-amd-amdhsa-unknown-gfx9-4-generic"), Some("gfx9-4-generic"));
        assert_eq!(target_id("host-x86_64-unknown-linux-gnu-"), None);
        assert_eq!(target_id("hip-spirv64-amd-amdhsa--amdgcnspirv"), None);
    }
}
