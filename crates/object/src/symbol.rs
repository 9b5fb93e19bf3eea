//! The functions, variables and kernel descriptors that a code object names.

use object::LittleEndian as LE;
use object::elf;
use object::read::elf::{FileHeader, SectionHeader, Sym};

use crate::Result;
use crate::elf::Elf;

/// What a symbol names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SymbolKind {
    /// The code of a kernel or of a device function.
    Function,
    /// `NAME.kd`, the descriptor of the kernel `NAME`.
    KernelDescriptor,
    /// A device variable.
    Variable,
    /// A place with no type, such as a label in assembly source.
    Label,
}

/// A named place in a code object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// Its mangled name.
    pub name: String,
    /// Its ELF address.
    pub address: u64,
    /// Its size in bytes. Assembly source often states none.
    pub size: u64,
    /// What it names.
    pub kind: SymbolKind,
    /// Whether it is in the dynamic table, where AMD's loader looks.
    pub dynamic: bool,
    /// The index of its section. In an object that is not linked, every section starts at address 0.
    pub section: usize,
}

pub(crate) const DESCRIPTOR_SUFFIX: &str = ".kd";

/// The defined symbols of both tables, each once, by address.
pub(crate) fn read(file: &Elf<'_>) -> Result<Vec<Symbol>> {
    let mut symbols = Vec::new();
    let mut name_bytes = 0;
    for (table, dynamic) in [(elf::SHT_DYNSYM, true), (elf::SHT_SYMTAB, false)] {
        let table = file.sections.symbols(LE, file.bytes, table)?;
        for (index, symbol) in table.enumerate() {
            let Some(section) = table.symbol_section(LE, symbol, index)? else { continue };
            let name = String::from_utf8_lossy(table.symbol_name(LE, symbol)?);
            let kind = match symbol.st_type() {
                _ if name.is_empty() => continue,
                elf::STT_FUNC => SymbolKind::Function,
                elf::STT_OBJECT | elf::STT_NOTYPE if name.ends_with(DESCRIPTOR_SUFFIX) => SymbolKind::KernelDescriptor,
                elf::STT_OBJECT => SymbolKind::Variable,
                elf::STT_NOTYPE => SymbolKind::Label,
                _ => continue,
            };
            // Names may overlap in the file, but not so far that copying them would exhaust memory.
            name_bytes += name.len();
            if name_bytes / 16 > file.bytes.len() {
                return Err(crate::Error::Elf("its symbols' names overlap".into()));
            }
            let relative = file.header.e_type(LE) == elf::ET_REL;
            let base = if relative { file.sections.section(section)?.sh_addr(LE) } else { 0 };
            let (address, size) = (base.wrapping_add(symbol.st_value(LE)), symbol.st_size(LE));
            symbols.push(Symbol { name: name.into_owned(), address, size, kind, dynamic, section: section.0 });
        }
    }
    // The sort is stable, so of two copies the dynamic one stays.
    symbols.sort_by(|a, b| (a.address, a.kind, &a.name).cmp(&(b.address, b.kind, &b.name)));
    symbols.dedup_by(|a, b| a.address == b.address && a.name == b.name);
    Ok(symbols)
}
