//! The headers of bundles, and with them the size of an image of which only the start is known.
//!
//! The layouts are in Clang's "Clang Offload Bundler" guide.

use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};

use object::LittleEndian as LE;
use object::elf::{ProgramHeader64, SectionHeader64};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};

use crate::compression::{Method, expand};
use crate::{Error, Result, elf};

const PLAIN_MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_MAGIC: &[u8] = b"CCOB";

/// Real bundles have a few dozen entries, with ids of under 100 bytes.
const ENTRY_TABLE_LIMIT: u64 = 1 << 20;

/// What an image starts with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Elf,
    Plain,
    Compressed,
}

impl Format {
    /// Four bytes tell the formats apart, and no image is shorter.
    pub(crate) fn of(bytes: &[u8]) -> Result<Self> {
        [(elf::MAGIC, Self::Elf), (&PLAIN_MAGIC[..4], Self::Plain), (COMPRESSED_MAGIC, Self::Compressed)]
            .into_iter()
            .find_map(|(magic, format)| bytes.starts_with(magic).then_some(format))
            .ok_or(Error::UnknownFormat)
    }
}

/// Reads the fields of an image's headers, and nothing else of it.
pub(crate) struct Fields<R> {
    image: R,
    position: u64,
}

pub(crate) struct EntryHeader {
    pub offset: u64,
    pub size: u64,
    pub id: String,
}

pub(crate) struct CompressedHeader {
    pub method: Method,
    /// With the header. Version 1 does not state it.
    pub total_size: Option<u64>,
    pub expanded_size: u64,
}

impl<R: Read> Fields<R> {
    pub(crate) fn new(image: R) -> Self {
        Self { image, position: 0 }
    }

    pub(crate) fn position(&self) -> u64 {
        self.position
    }

    fn bytes(&mut self, what: &'static str, size: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let (start, end) = (self.position, self.position.saturating_add(size));
        // To a caller that reads memory, an error is just where the memory ends.
        match self.image.by_ref().take(size).read_to_end(&mut bytes) {
            Ok(read) if read as u64 == size => self.position = end,
            _ => return Err(Error::Truncated { what, end, len: start.saturating_add(bytes.len() as u64) }),
        }
        Ok(bytes)
    }

    fn number(&mut self, size: u64) -> Result<u64> {
        Ok(self.bytes("the bundle's header", size)?.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    pub(crate) fn plain_header(&mut self) -> Result<Vec<EntryHeader>> {
        if self.bytes("the bundle's header", PLAIN_MAGIC.len() as u64)? != PLAIN_MAGIC {
            return Err(Error::UnknownFormat);
        }
        let mut entries = Vec::new();
        for _ in 0..self.number(8)? {
            let (offset, size, id_size) = (self.number(8)?, self.number(8)?, self.number(8)?);
            let end = self.position.saturating_add(id_size);
            if end > ENTRY_TABLE_LIMIT {
                return Err(Error::TooLarge { what: "the bundle's header", size: end, limit: ENTRY_TABLE_LIMIT });
            }
            let id = String::from_utf8_lossy(&self.bytes("the bundle's header", id_size)?).into_owned();
            entries.push(EntryHeader { offset, size, id });
        }
        Ok(entries)
    }

    pub(crate) fn compressed_header(&mut self) -> Result<CompressedHeader> {
        let (_magic, version, method) = (self.number(4)?, self.number(2)?, self.number(2)?);
        let (total_size, expanded_size) = match version {
            1 => (None, self.number(4)?),
            2 => (Some(self.number(4)?), self.number(4)?),
            3 => (Some(self.number(8)?), self.number(8)?),
            _ => {
                return Err(Error::UnsupportedVersion {
                    what: "compressed bundle",
                    version: version as u32,
                    known: 1..=3,
                });
            }
        };
        let _hash = self.number(8)?;
        let method = match method {
            0 => Method::Zlib,
            1 => Method::Zstd,
            _ => return Err(Error::Compression(format!("unknown method {method}"))),
        };
        Ok(CompressedHeader { method, total_size, expanded_size })
    }
}

impl<R: Read + Seek> Fields<R> {
    fn seek(&mut self, position: u64) -> Result<()> {
        self.position = self.image.seek(SeekFrom::Start(position)).map_err(|_| Error::UnknownFormat)?;
        Ok(())
    }

    fn table<T: object::Pod>(&mut self, what: &'static str, offset: u64, count: u16) -> Result<Vec<T>> {
        self.seek(if count == 0 { 0 } else { offset })?;
        let bytes = self.bytes(what, u64::from(count) * size_of::<T>() as u64)?;
        Ok(object::slice_from_all_bytes(&bytes).map(<[T]>::to_vec).unwrap_or_default())
    }

    fn elf_size(&mut self) -> Result<u64> {
        let bytes = self.bytes("the ELF header", size_of::<elf::Header>() as u64)?;
        let header = elf::header(&bytes)?;
        let segments: Vec<ProgramHeader64<LE>> =
            self.table("the segment table", header.e_phoff(LE), header.e_phnum(LE))?;
        let segments_end = self.position;
        let sections: Vec<SectionHeader64<LE>> =
            self.table("the section table", header.e_shoff(LE), header.e_shnum(LE))?;
        let parts = sections.iter().filter_map(|section| section.file_range(LE));
        let parts = parts.chain(segments.iter().map(|segment| segment.file_range(LE)));
        Ok(end_of(parts).max(segments_end).max(self.position).max(bytes.len() as u64))
    }

    fn compressed_size(&mut self) -> Result<u64> {
        let header = self.compressed_header()?;
        if let Some(size) = header.total_size {
            return Ok(size);
        }
        let mut stream = BufReader::new(self.image.by_ref().take(u64::MAX));
        expand(header.method, &mut stream as &mut dyn BufRead, header.expanded_size)?;
        Ok(self.position + (u64::MAX - stream.get_ref().limit()) - stream.buffer().len() as u64)
    }
}

/// Where the last of some (offset, size) pairs ends.
pub(crate) fn end_of(parts: impl Iterator<Item = (u64, u64)>) -> u64 {
    parts.map(|(offset, size)| offset.saturating_add(size)).max().unwrap_or(0)
}

/// The size that the headers of a code object or a bundle give it, as `hipModuleLoadData` must work it out.
///
/// `image` yields the bytes from the image's start. Only headers are read, except from a compressed bundle of
/// version 1: that is read to its end, and up to 8 KiB beyond where there are any.
pub fn image_size(image: impl Read + Seek) -> Result<u64> {
    let mut fields = Fields::new(image);
    let format = Format::of(&fields.bytes("the magic number", 4)?)?;
    fields.seek(0)?;
    match format {
        Format::Elf => fields.elf_size(),
        Format::Compressed => fields.compressed_size(),
        Format::Plain => {
            let entries = fields.plain_header()?;
            Ok(end_of(entries.iter().map(|entry| (entry.offset, entry.size))).max(fields.position))
        }
    }
}
