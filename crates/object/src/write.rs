//! Writes a linked code object: a shared object with the segments and the dynamic tables that AMD's loader reads.

use object::elf::{self, Dyn64, FileHeader64, ProgramHeader64, Rela64, SectionHeader64, Sym64};
use object::{I64, LittleEndian as LE, U16, U32, U64, bytes_of, bytes_of_slice};
use wavetank_isa::Target;

use crate::code_object::NT_AMDGPU_METADATA;
use crate::load::R_AMDGPU_RELATIVE64;
use crate::target::ELFOSABI_AMDGPU_HSA;

const PAGE: u64 = 0x1000;
/// Four loaded segments, the note and the dynamic table.
const MOST_SEGMENTS: usize = 6;

/// What a section holds, in the order of the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Contents {
    Note,
    Constants,
    Code,
    Data,
    Zeros,
    /// For the loader.
    Tables,
    /// Not loaded.
    Other,
}

impl Contents {
    /// The segment that it is loaded in, and that segment's flags.
    fn segment(self) -> Option<(u64, elf::ProgramFlags)> {
        match self {
            Self::Note | Self::Constants => Some((0, elf::PF_R)),
            Self::Code => Some((1, elf::PF_R | elf::PF_X)),
            Self::Data | Self::Zeros => Some((2, elf::PF_R | elf::PF_W)),
            Self::Tables => Some((3, elf::PF_R)),
            Self::Other => None,
        }
    }
}

struct Placed {
    contents: Contents,
    header: SectionHeader64<LE>,
}

/// A symbol to write.
pub(crate) struct Definition<'a> {
    pub name: &'a str,
    /// From [`Writer::add`]. `None` makes it absolute.
    pub section: Option<u16>,
    pub value: u64,
    pub size: u64,
    pub kind: elf::SymbolType,
    pub binding: elf::SymbolBind,
    pub visibility: elf::SymbolVisibility,
}

/// Where [`Writer::add`] put a section.
#[derive(Clone, Copy, Default)]
pub(crate) struct Place {
    pub index: u16,
    /// Zero if it is not loaded.
    pub address: u64,
    pub offset: usize,
}

/// A code object that is being written. Sections must come in the order of their [`Contents`].
pub(crate) struct Writer {
    pub file: Vec<u8>,
    sections: Vec<Placed>,
    section_names: Vec<u8>,
    /// The address after the last section.
    end: u64,
}

/// Appends a name to a string table.
fn intern(table: &mut Vec<u8>, name: &str) -> U32<LE> {
    let offset = U32::new(LE, table.len() as u32);
    table.extend(name.bytes().chain([0]));
    offset
}

/// A symbol table and its strings.
fn symbol_table<'a>(symbols: impl Iterator<Item = &'a Definition<'a>>) -> (Vec<Sym64<LE>>, Vec<u8>) {
    let mut names = vec![0];
    let entries = symbols.map(|symbol| {
        let mut entry = Sym64 {
            st_name: intern(&mut names, symbol.name),
            st_other: elf::SymbolOther(symbol.visibility.0),
            st_shndx: U16::new(LE, symbol.section.map_or(elf::SHN_ABS, elf::SymbolSection)),
            st_value: U64::new(LE, symbol.value),
            st_size: U64::new(LE, symbol.size),
            ..Sym64::default()
        };
        entry.set_st_info(symbol.binding, symbol.kind);
        entry
    });
    (std::iter::once(Sym64::default()).chain(entries).collect(), names)
}

/// The System V hash table of the dynamic symbols.
fn hash_table(symbols: &[&Definition<'_>]) -> Vec<u8> {
    let count = symbols.len() + 1;
    let (mut buckets, mut chains) = (vec![0; count], vec![0; count]);
    for (index, symbol) in (1..).zip(symbols) {
        chains[index] = std::mem::replace(&mut buckets[elf::hash(symbol.name.as_bytes()) as usize % count], index);
    }
    [vec![count; 2], buckets, chains].concat().into_iter().flat_map(|word| (word as u32).to_le_bytes()).collect()
}

impl Writer {
    pub fn new() -> Self {
        let headers = size_of::<FileHeader64<LE>>() + MOST_SEGMENTS * size_of::<ProgramHeader64<LE>>();
        Self { file: vec![0; headers], sections: Vec::new(), section_names: vec![0], end: headers as u64 }
    }

    /// Adds the note that holds MessagePack metadata.
    pub fn add_metadata(&mut self, metadata: &[u8]) {
        let mut note = [7, metadata.len() as u32, NT_AMDGPU_METADATA].map(u32::to_le_bytes).concat();
        note.extend(b"AMDGPU\0\0".iter().chain(metadata));
        note.resize(note.len().next_multiple_of(4), 0);
        self.add(".note", Contents::Note, 4, &note, note.len() as u64);
    }

    /// Adds a section of `size` bytes, which is the length of `data` unless it is all zeros.
    pub fn add(&mut self, name: &str, contents: Contents, alignment: u64, data: &[u8], size: u64) -> Place {
        let segment = |contents: Contents| contents.segment().map(|segment| segment.0);
        let before = self.sections.last().map_or(Contents::Note, |last| last.contents);
        let (offset, address) = if segment(contents) == segment(before) {
            // Within a segment, addresses and offsets advance together.
            let address = self.end.next_multiple_of(alignment);
            (self.file.len() as u64 + if contents == Contents::Zeros { 0 } else { address - self.end }, address)
        } else {
            // A segment has pages of its own, at the same place in a page as in the file.
            let offset = (self.file.len() as u64).next_multiple_of(alignment);
            (offset, self.end.next_multiple_of(alignment.max(PAGE)) + offset % PAGE)
        };
        self.end = address + size;
        self.file.resize(offset as usize, 0);
        self.file.extend_from_slice(data);
        let address = if contents == Contents::Other { 0 } else { address };
        let (kind, flags) = match contents {
            Contents::Note => (elf::SHT_NOTE, elf::SHF_ALLOC),
            Contents::Constants | Contents::Tables => (elf::SHT_PROGBITS, elf::SHF_ALLOC),
            Contents::Code => (elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR),
            Contents::Data => (elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_WRITE),
            Contents::Zeros => (elf::SHT_NOBITS, elf::SHF_ALLOC | elf::SHF_WRITE),
            Contents::Other => (elf::SHT_PROGBITS, elf::SectionFlags(0)),
        };
        let header = SectionHeader64 {
            sh_name: intern(&mut self.section_names, name),
            sh_type: U32::new(LE, kind),
            sh_flags: U64::new(LE, flags),
            sh_addr: U64::new(LE, address),
            sh_offset: U64::new(LE, offset),
            sh_size: U64::new(LE, size),
            sh_link: U32::new(LE, 0),
            sh_info: U32::new(LE, 0),
            sh_addralign: U64::new(LE, alignment),
            sh_entsize: U64::new(LE, 0),
        };
        self.sections.push(Placed { contents, header });
        Place { index: self.sections.len() as u16, address, offset: offset as usize }
    }

    /// Adds a table, with the section that it refers to and the meaning of its `sh_info`.
    fn add_table<T: object::Pod>(
        &mut self,
        (name, contents, kind): (&str, Contents, elf::SectionType),
        entries: &[T],
        link: u16,
        info: usize,
    ) -> Place {
        let (data, entry) = (bytes_of_slice(entries), size_of::<T>() as u64);
        let place = self.add(name, contents, entry.min(8), data, data.len() as u64);
        let header = &mut self.sections[usize::from(place.index) - 1].header;
        header.sh_type = U32::new(LE, kind);
        header.sh_link = U32::new(LE, link.into());
        header.sh_info = U32::new(LE, info as u32);
        header.sh_entsize = U64::new(LE, if entry > 1 { entry } else { 0 });
        place
    }

    /// Adds the loader's tables. Each relocation is the address of a pointer, and the address that it points to.
    pub fn add_dynamic_tables(&mut self, symbols: &[Definition<'_>], relocations: &[(u64, i64)]) {
        let exported: Vec<_> = symbols.iter().filter(|symbol| symbol.binding != elf::STB_LOCAL).collect();
        let (entries, names) = symbol_table(exported.iter().copied());
        let strings = self.add_table((".dynstr", Contents::Tables, elf::SHT_STRTAB), &names, 0, 0);
        let table = self.add_table((".dynsym", Contents::Tables, elf::SHT_DYNSYM), &entries, strings.index, 1);
        let hash = hash_table(&exported);
        let hash = self.add_table((".hash", Contents::Tables, elf::SHT_HASH), hash.as_chunks::<4>().0, table.index, 0);
        let mut tags = vec![
            (elf::DT_SYMTAB, table.address),
            (elf::DT_SYMENT, size_of::<Sym64<LE>>() as u64),
            (elf::DT_STRTAB, strings.address),
            (elf::DT_STRSZ, names.len() as u64),
            (elf::DT_HASH, hash.address),
        ];
        if !relocations.is_empty() {
            let relocation = |&(address, target): &(u64, i64)| Rela64 {
                r_offset: U64::new(LE, address),
                r_info: U64::new(LE, R_AMDGPU_RELATIVE64.into()),
                r_addend: I64::new(LE, target),
            };
            let entries: Vec<_> = relocations.iter().map(relocation).collect();
            let place = self.add_table((".rela.dyn", Contents::Tables, elf::SHT_RELA), &entries, table.index, 0);
            let sizes = [size_of_val(&entries[..]), size_of::<Rela64<LE>>()].map(|size| size as u64);
            tags.extend([(elf::DT_RELA, place.address), (elf::DT_RELASZ, sizes[0]), (elf::DT_RELAENT, sizes[1])]);
        }
        tags.push((elf::DT_NULL, 0));
        let tags: Vec<_> =
            tags.iter().map(|&(tag, value)| Dyn64 { d_tag: I64::new(LE, tag), d_val: U64::new(LE, value) }).collect();
        self.add_table((".dynamic", Contents::Tables, elf::SHT_DYNAMIC), &tags, strings.index, 0);
    }

    fn segments(&self) -> Vec<ProgramHeader64<LE>> {
        let span = |kind, flags, alignment, sections: &[Placed]| {
            let (first, last) = (&sections.first()?.header, &sections.last()?.header);
            let (offset, address) = (first.sh_offset.get(LE), first.sh_addr.get(LE));
            // The first segment holds the headers too.
            let lead = if kind == elf::PT_LOAD && offset == address { offset } else { 0 };
            let stored = sections.iter().rfind(|section| section.contents != Contents::Zeros);
            let stored = stored.map_or(offset, |last| last.header.sh_offset.get(LE) + last.header.sh_size.get(LE));
            Some(ProgramHeader64 {
                p_type: U32::new(LE, kind),
                p_flags: U32::new(LE, flags),
                p_offset: U64::new(LE, offset - lead),
                p_vaddr: U64::new(LE, address - lead),
                p_paddr: U64::new(LE, address - lead),
                p_filesz: U64::new(LE, stored - offset + lead),
                p_memsz: U64::new(LE, last.sh_addr.get(LE) + last.sh_size.get(LE) - address + lead),
                p_align: U64::new(LE, alignment),
            })
        };
        let groups = self.sections.chunk_by(|a, b| a.contents.segment() == b.contents.segment());
        let loaded = groups.filter_map(|group| span(elf::PT_LOAD, group[0].contents.segment()?.1, PAGE, group));
        let others = [(elf::PT_DYNAMIC, elf::SHT_DYNAMIC, 8), (elf::PT_NOTE, elf::SHT_NOTE, 4)];
        let others = others.into_iter().filter_map(|(kind, wanted, alignment)| {
            let section = self.sections.iter().find(|section| section.header.sh_type.get(LE) == wanted)?;
            span(kind, elf::PF_R, alignment, std::slice::from_ref(section))
        });
        loaded.chain(others).collect()
    }

    /// Adds the symbol table and the headers.
    pub fn finish(mut self, target: Target, version: u8, symbols: &[Definition<'_>]) -> Vec<u8> {
        let (local, global): (Vec<_>, Vec<_>) = symbols.iter().partition(|symbol| symbol.binding == elf::STB_LOCAL);
        let (entries, names) = symbol_table(local.iter().chain(&global).copied());
        let strings = self.add_table((".strtab", Contents::Other, elf::SHT_STRTAB), &names, 0, 0);
        self.add_table((".symtab", Contents::Other, elf::SHT_SYMTAB), &entries, strings.index, 1 + local.len());
        let names = [&self.section_names[..], b".shstrtab\0"].concat();
        let section_names = self.add_table((".shstrtab", Contents::Other, elf::SHT_STRTAB), &names, 0, 0);

        let table = self.file.len().next_multiple_of(8);
        self.file.resize(table + size_of::<SectionHeader64<LE>>(), 0);
        self.sections.iter().for_each(|section| self.file.extend(bytes_of(&section.header)));
        let segments = self.segments();
        let header = FileHeader64 {
            e_ident: elf::Ident {
                magic: elf::ELFMAG,
                class: elf::ELFCLASS64,
                data: elf::ELFDATA2LSB,
                version: elf::EV_CURRENT,
                os_abi: elf::OsAbi(ELFOSABI_AMDGPU_HSA),
                abi_version: version - 2,
                padding: [0; 7],
            },
            e_type: U16::new(LE, elf::ET_DYN),
            e_machine: U16::new(LE, elf::EM_AMDGPU),
            e_version: U32::new(LE, 1),
            e_entry: U64::new(LE, 0),
            e_phoff: U64::new(LE, size_of::<FileHeader64<LE>>() as u64),
            e_shoff: U64::new(LE, table as u64),
            e_flags: U32::new(LE, elf::FileFlags(target.elf_flags())),
            e_ehsize: U16::new(LE, size_of::<FileHeader64<LE>>() as u16),
            e_phentsize: U16::new(LE, size_of::<ProgramHeader64<LE>>() as u16),
            e_phnum: U16::new(LE, segments.len() as u16),
            e_shentsize: U16::new(LE, size_of::<SectionHeader64<LE>>() as u16),
            e_shnum: U16::new(LE, self.sections.len() as u16 + 1),
            e_shstrndx: U16::new(LE, elf::SymbolSection(section_names.index)),
        };
        let headers = [bytes_of(&header), bytes_of_slice(&segments)].concat();
        self.file[..headers.len()].copy_from_slice(&headers);
        self.file
    }
}
