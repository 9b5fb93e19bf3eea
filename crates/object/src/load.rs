//! What a loader does: copy the segments to memory, then patch the addresses in them.

use bytes::Bytes;
use object::LittleEndian as LE;
use object::elf;
use object::read::elf::{ProgramHeader, Rela, SectionHeader, Sym};

use crate::elf::Elf;
use crate::error::part;
use crate::{CodeObject, Error, Result};

/// The most memory that a code object may ask for. Device arrays of a few gigabytes do occur.
const IMAGE_LIMIT: u64 = 64 << 30;

pub(crate) const R_AMDGPU_RELATIVE64: u32 = 13;

/// A part of a code object that is loaded into device memory.
#[derive(Clone, Debug)]
pub struct Segment {
    /// Its ELF address.
    pub address: u64,
    /// Its size in memory. What `data` does not cover is zero.
    pub size: u64,
    /// Its first bytes.
    pub data: Bytes,
    /// Kernels may store to it.
    pub writable: bool,
    /// It holds code.
    pub executable: bool,
}

pub(crate) fn segments(file: &Elf<'_>, bytes: &Bytes) -> Result<Vec<Segment>> {
    let loaded = file.segments.iter().filter(|segment| segment.p_type(LE) == elf::PT_LOAD);
    loaded
        .map(|segment| {
            let (address, size) = (segment.p_vaddr(LE), segment.p_memsz(LE));
            let data = part(bytes, "a segment", segment.p_offset(LE), segment.p_filesz(LE))?;
            if data.len() as u64 > size {
                return Err(Error::Elf("a segment is larger in the file than in memory".into()));
            }
            let end = address.saturating_add(size);
            if end > IMAGE_LIMIT {
                return Err(Error::TooLarge { what: "the loaded code object", size: end, limit: IMAGE_LIMIT });
            }
            let flag = |flag: elf::ProgramFlags| segment.p_flags(LE).0 & flag.0 != 0;
            let data = bytes.slice_ref(data);
            Ok(Segment { address, size, data, writable: flag(elf::PF_W), executable: flag(elf::PF_X) })
        })
        .collect()
}

/// The `R_AMDGPU_*` types that a loader applies. S is the symbol's address, A the addend and B the load address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationKind {
    /// The low 32 bits of S + A.
    Abs32Lo,
    /// The high 32 bits of S + A.
    Abs32Hi,
    /// S + A in 64 bits.
    Abs64,
    /// S + A in 32 bits.
    Abs32,
    /// B + A in 64 bits.
    Relative64,
}

/// What a relocation refers to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Referent {
    /// An ELF address of this code object.
    Address(u64),
    /// A value that does not move with the code object. A weak symbol that nothing defines is 0.
    Absolute(u64),
    /// A symbol that another code object would have to define.
    Undefined(String),
}

/// A place that holds an address, which is known only once the code object is loaded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// The ELF address of the place.
    pub address: u64,
    /// How to patch it.
    pub kind: RelocationKind,
    /// S, or ELF address 0 for B.
    pub referent: Referent,
    /// A.
    pub addend: i64,
}

impl CodeObject {
    /// The bytes of memory that [`load`](Self::load) fills, from ELF address 0.
    pub fn image_size(&self) -> u64 {
        self.segments().iter().map(|segment| segment.address + segment.size).max().unwrap_or(0)
    }

    /// The dynamic relocations.
    pub fn relocations(&self) -> Result<Vec<Relocation>> {
        let file = Elf::parse(self.bytes())?;
        let mut relocations = Vec::new();
        // Linkers mark the section as loaded. LLVM's guide only names it.
        let is_dynamic = |section: &&elf::SectionHeader64<LE>| {
            let is_named = || file.sections.section_name(LE, section) == Ok(b".rela.dyn");
            section.sh_type(LE) == elf::SHT_RELA && (section.sh_flags(LE).0 & elf::SHF_ALLOC.0 != 0 || is_named())
        };
        let Some(section) = file.sections.iter().find(is_dynamic) else { return Ok(relocations) };
        let symbols = file.sections.symbols(LE, file.bytes, elf::SHT_DYNSYM)?;
        for rela in section.rela(LE, file.bytes)?.map_or(&[][..], |(entries, _)| entries) {
            let address = rela.r_offset(LE);
            let kind = match rela.r_type(LE, false).0 {
                0 => continue,
                1 => RelocationKind::Abs32Lo,
                2 => RelocationKind::Abs32Hi,
                3 => RelocationKind::Abs64,
                6 => RelocationKind::Abs32,
                R_AMDGPU_RELATIVE64 => RelocationKind::Relative64,
                kind => return Err(Error::UnsupportedRelocation { address, kind }),
            };
            let referent = match rela.symbol(LE, false).map(|index| symbols.symbol(index)).transpose()? {
                _ if kind == RelocationKind::Relative64 => Referent::Address(0),
                None => Referent::Absolute(0),
                Some(symbol) if symbol.is_absolute(LE) => Referent::Absolute(symbol.st_value(LE)),
                Some(symbol) if !symbol.is_undefined(LE) => Referent::Address(symbol.st_value(LE)),
                Some(symbol) if symbol.is_weak() => Referent::Absolute(0),
                Some(symbol) => Referent::Undefined(String::from_utf8_lossy(symbols.symbol_name(LE, symbol)?).into()),
            };
            relocations.push(Relocation { address, kind, referent, addend: rela.r_addend(LE) });
        }
        Ok(relocations)
    }

    /// Loads the code object into `image`, which the device sees at the address `base`.
    ///
    /// `image` must be [`image_size`](Self::image_size) bytes of zeroes. Those that stay zero are not touched, so a
    /// large device array costs nothing here.
    pub fn load(&self, image: &mut [u8], base: u64) -> Result<()> {
        if self.segments().is_empty() {
            return Err(Error::NotLinked);
        }
        let mut store = |address: u64, data: &[u8]| {
            let place = image.get_mut(address as usize..).and_then(|rest| rest.get_mut(..data.len()));
            let outside = || Error::Elf(format!("address {address:#x} is outside its segments"));
            place.map(|place| place.copy_from_slice(data)).ok_or_else(outside)
        };
        for segment in self.segments() {
            store(segment.address, &segment.data)?;
        }
        for Relocation { address, kind, referent, addend } in self.relocations()? {
            let symbol = match referent {
                Referent::Address(address) => base.wrapping_add(address),
                Referent::Absolute(value) => value,
                Referent::Undefined(name) => return Err(Error::UndefinedSymbol(crate::demangle(&name))),
            };
            let value = symbol.wrapping_add_signed(addend).to_le_bytes();
            let value = match kind {
                RelocationKind::Abs32 | RelocationKind::Abs32Lo => &value[..4],
                RelocationKind::Abs32Hi => &value[4..],
                RelocationKind::Abs64 | RelocationKind::Relative64 => &value[..],
            };
            store(address, value)?;
        }
        Ok(())
    }
}
