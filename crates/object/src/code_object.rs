//! One ELF file of GPU code.

use std::fmt;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use object::LittleEndian as LE;
use object::elf;
use object::read::elf::{FileHeader, SectionHeader};
use wavetank_isa::Target;

use crate::elf::Elf;
use crate::source::DebugInfo;
use crate::{Error, Kernel, Metadata, Result, Segment, SourceFrame, Symbol, SymbolKind, kernel, load, symbol, target};

pub(crate) const NT_AMDGPU_METADATA: u32 = 32;

/// A code object. Clones share it, and the metadata and DWARF are parsed on first use.
///
/// Addresses are ELF addresses: what `llvm-objdump` prints, and a program counter less the load address.
#[derive(Clone)]
pub struct CodeObject(Arc<Parsed>);

struct Parsed {
    bytes: Bytes,
    target: Target,
    version: u32,
    linked: bool,
    segments: Vec<Segment>,
    /// Those that take room in memory, by index.
    sections: Vec<Section>,
    symbols: Vec<Symbol>,
    /// Indices into `symbols`, in order of name.
    by_name: OnceLock<Vec<usize>>,
    metadata: OnceLock<Result<Metadata>>,
    kernels: OnceLock<Result<Vec<Kernel>>>,
    debug_info: OnceLock<Option<DebugInfo>>,
}

/// A section that takes room in memory.
#[derive(Clone, Debug)]
pub struct Section {
    /// Its index, as in [`Symbol::section`].
    pub index: usize,
    /// Its name, such as `.text`.
    pub name: String,
    /// Its ELF address.
    pub address: u64,
    /// Its contents; empty for `.bss`.
    pub data: Bytes,
    /// It holds code.
    pub executable: bool,
}

impl Section {
    /// The bytes from `address` to the section's end, if it holds that address.
    pub fn bytes_from(&self, address: u64) -> Option<&[u8]> {
        self.data.get(address.checked_sub(self.address)? as usize..).filter(|rest| !rest.is_empty())
    }
}

fn sections(file: &Elf<'_>, bytes: &Bytes) -> Result<Vec<Section>> {
    let mut sections = Vec::new();
    for (index, section) in file.sections.enumerate() {
        let flag = |flag: elf::SectionFlags| section.sh_flags(LE).0 & flag.0 != 0;
        let name = String::from_utf8_lossy(file.sections.section_name(LE, section)?);
        // Tools that write their own ELF files do not all set the flags.
        let executable = flag(elf::SHF_EXECINSTR) || name == ".text";
        if executable || flag(elf::SHF_ALLOC) {
            let (address, data) = (section.sh_addr(LE), bytes.slice_ref(file.data(section)?));
            if address.checked_add(data.len() as u64).is_none() {
                return Err(Error::Elf(format!("section {name} ends past the last address")));
            }
            sections.push(Section { index: index.0, name: name.into_owned(), address, data, executable });
        }
    }
    Ok(sections)
}

impl CodeObject {
    /// Reads a bare ELF code object. [`Bundle`](crate::Bundle) reads the wrapped forms too.
    pub fn parse(bytes: impl Into<Bytes>) -> Result<Self> {
        let bytes = bytes.into();
        let file = Elf::parse(&bytes)?;
        Ok(Self(Arc::new(Parsed {
            target: target::of_header(file.header)?,
            version: target::code_object_version(file.header)?,
            linked: file.header.e_type(LE) != elf::ET_REL,
            segments: load::segments(&file, &bytes)?,
            sections: sections(&file, &bytes)?,
            symbols: symbol::read(&file)?,
            by_name: OnceLock::new(),
            metadata: OnceLock::new(),
            kernels: OnceLock::new(),
            debug_info: OnceLock::new(),
            bytes: bytes.clone(),
        })))
    }

    /// The whole file.
    pub fn bytes(&self) -> &Bytes {
        &self.0.bytes
    }

    /// What it was built for, which may be a generic processor.
    pub fn target(&self) -> Target {
        self.0.target
    }

    /// The code object version, which decides the layout of the hidden arguments.
    pub fn version(&self) -> u32 {
        self.0.version
    }

    /// Whether it is a shared object, as a loader needs, and not the output of `-c`.
    pub fn is_linked(&self) -> bool {
        self.0.linked
    }

    /// The parts that a loader copies to memory.
    pub fn segments(&self) -> &[Segment] {
        &self.0.segments
    }

    /// The sections that hold code.
    pub fn text_sections(&self) -> impl Iterator<Item = &Section> {
        self.0.sections.iter().filter(|section| section.executable)
    }

    /// The code from `address` to the end of its section.
    pub fn code_at(&self, address: u64) -> Option<&[u8]> {
        self.text_sections().find_map(|section| section.bytes_from(address))
    }

    /// The bytes from `symbol` to the end of its section.
    pub fn bytes_from(&self, symbol: &Symbol) -> Option<&[u8]> {
        let at = self.0.sections.binary_search_by_key(&symbol.section, |section| section.index).ok()?;
        self.0.sections[at].bytes_from(symbol.address)
    }

    /// The defined symbols, dynamic and static, by address.
    pub fn symbols(&self) -> &[Symbol] {
        &self.0.symbols
    }

    /// The symbol with this mangled name.
    pub fn symbol(&self, name: &str) -> Option<&Symbol> {
        let symbols = self.symbols();
        let by_name = self.0.by_name.get_or_init(|| {
            let mut indices: Vec<usize> = (0..symbols.len()).collect();
            indices.sort_by_key(|&index| (&symbols[index].name, !symbols[index].dynamic));
            indices
        });
        let first = by_name.partition_point(|&index| symbols[index].name.as_str() < name);
        by_name.get(first).map(|&index| &symbols[index]).filter(|symbol| symbol.name == name)
    }

    /// The function that holds `address`. One that states no size reaches to the next.
    pub fn function_at(&self, address: u64) -> Option<&Symbol> {
        self.code_at(address)?;
        let before = &self.symbols()[..self.symbols().partition_point(|symbol| symbol.address <= address)];
        let function = before.iter().rfind(|symbol| symbol.kind == SymbolKind::Function)?;
        (function.size == 0 || address - function.address < function.size).then_some(function)
    }

    /// The metadata, which is empty if the code object has none.
    pub fn metadata(&self) -> Result<&Metadata> {
        self.0.metadata.get_or_init(|| read_metadata(self.bytes())).as_ref().map_err(Error::clone)
    }

    /// The kernels, in the order of their descriptors.
    pub fn kernels(&self) -> Result<&[Kernel]> {
        self.0.kernels.get_or_init(|| kernel::read(self)).as_deref().map_err(Error::clone)
    }

    /// The kernel with this mangled name.
    pub fn kernel(&self, name: &str) -> Result<Option<&Kernel>> {
        Ok(self.kernels()?.iter().find(|kernel| kernel.name == name))
    }

    /// The source line of the instruction at `address`, then the calls that it was inlined through, innermost first.
    ///
    /// Empty if the code object has no usable DWARF for it; [`function_at`](Self::function_at) still names it.
    pub fn source_stack(&self, address: u64) -> Vec<SourceFrame> {
        let mut stack = self.frames(address, crate::demangle_without_parameters);
        // Assembly source, and `-gline-tables-only` where nothing was inlined, give lines without functions.
        if let Some(outermost) = stack.last_mut().filter(|frame| frame.function.is_empty())
            && let Some(function) = self.function_at(address)
        {
            outermost.function = crate::demangle_without_parameters(&function.name);
        }
        stack
    }

    /// [`source_stack`](Self::source_stack) without the names of the functions, which take most of its time.
    pub fn source_lines(&self, address: u64) -> Vec<SourceFrame> {
        self.frames(address, |_| String::new())
    }

    fn frames(&self, address: u64, name: fn(&str) -> String) -> Vec<SourceFrame> {
        // Until it is linked, the DWARF's offsets are in relocations.
        let load = || Elf::parse(self.bytes()).ok().filter(|_| self.is_linked()).and_then(|elf| DebugInfo::load(&elf));
        self.0.debug_info.get_or_init(load).as_ref().map_or(Vec::new(), |info| info.stack(address, name))
    }
}

fn read_metadata(bytes: &[u8]) -> Result<Metadata> {
    let mut metadata = Metadata::default();
    for section in Elf::parse(bytes)?.sections.iter() {
        for note in section.notes(LE, bytes)?.into_iter().flatten() {
            let note = note?;
            if note.name() == b"AMDGPU" && note.n_type(LE).0 == NT_AMDGPU_METADATA {
                metadata.add_note(note.desc())?;
            }
        }
    }
    Ok(metadata)
}

impl fmt::Debug for CodeObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CodeObject(v{} for {}, {} bytes)", self.version(), self.target(), self.bytes().len())
    }
}
