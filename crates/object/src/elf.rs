//! The ELF container, as code objects and 64-bit host programs share it.

use std::borrow::Cow;

use object::elf::{self, FileHeader64, ProgramHeader64, SectionHeader64};
use object::read::elf::{CompressionHeader, FileHeader, SectionHeader, SectionTable};
use object::{Endianness, LittleEndian as LE};

use crate::compression::{Method, expand};
use crate::error::part;
use crate::{Error, Result};

pub(crate) const MAGIC: &[u8] = b"\x7fELF";

pub(crate) type Header = FileHeader64<LE>;

pub(crate) struct Elf<'a> {
    pub bytes: &'a [u8],
    pub header: &'a Header,
    pub segments: &'a [ProgramHeader64<LE>],
    pub sections: SectionTable<'a, Header>,
}

/// Reads the file header alone.
pub(crate) fn header(bytes: &[u8]) -> Result<&Header> {
    if !bytes.starts_with(MAGIC) {
        return Err(Error::UnknownFormat);
    }
    let bytes = part(bytes, "the ELF header", 0, size_of::<Header>() as u64)?;
    if !FileHeader64::<Endianness>::parse(bytes).is_ok_and(FileHeader::is_little_endian) {
        return Err(Error::Elf("it is not 64-bit and little-endian".into()));
    }
    Ok(Header::parse(bytes)?)
}

impl<'a> Elf<'a> {
    pub(crate) fn parse(bytes: &'a [u8]) -> Result<Self> {
        let header = header(bytes)?;
        // Linkers put this table last, so it is what a cut file loses first.
        let table_size = u64::from(header.e_shnum(LE)) * size_of::<SectionHeader64<LE>>() as u64;
        part(bytes, "the section table", header.e_shoff(LE), table_size)?;
        Ok(Self { bytes, header, segments: header.program_headers(LE, bytes)?, sections: header.sections(LE, bytes)? })
    }

    pub(crate) fn is_amdgpu(&self) -> bool {
        self.header.e_machine(LE) == elf::EM_AMDGPU
    }

    pub(crate) fn data(&self, section: &SectionHeader64<LE>) -> Result<&'a [u8]> {
        section.file_range(LE).map_or(Ok(&[]), |(offset, size)| part(self.bytes, "a section", offset, size))
    }

    pub(crate) fn section(&self, name: &str) -> Option<&'a SectionHeader64<LE>> {
        self.sections.section_by_name(LE, name.as_bytes()).map(|(_, section)| section)
    }

    /// A DWARF section, expanded if `-gz` compressed it; empty if there is none.
    pub(crate) fn debug_section(&self, name: &str) -> Result<Cow<'a, [u8]>> {
        let Some(section) = self.section(name) else { return Ok(Cow::Borrowed(&[])) };
        let Some((header, offset, size)) = section.compression(LE, self.bytes)? else {
            return self.data(section).map(Cow::Borrowed);
        };
        let method = if header.ch_type(LE) == elf::ELFCOMPRESS_ZSTD { Method::Zstd } else { Method::Zlib };
        expand(method, part(self.bytes, "a section", offset, size)?, header.ch_size(LE)).map(Cow::Owned)
    }
}
