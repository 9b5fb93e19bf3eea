//! The sections and the symbols of the source that is being assembled.

use std::collections::BTreeMap;
use std::ops::Range;

use object::elf;
use rustc_hash::FxHashMap;
use wavetank_isa::parse::{Expression, Scope, suggest};
use wavetank_isa::{Processor, Target};

use super::line::Line;
use crate::write::Contents;

/// How many symbols may be defined one by the next.
const CHAIN_LIMIT: usize = 200;
/// How many terms may be gone through in vain. A definition that has no value yet is tried anew at each use.
const RETRY_LIMIT: usize = 1 << 24;

/// The anchor that stands for the load address.
pub const BASE: u32 = 0;
const NEXT_FREE: [(u32, &str); 2] = [(1, ".amdgcn.next_free_vgpr"), (2, ".amdgcn.next_free_sgpr")];

const SPECIFIERS: &str =
    "@rel32@lo @rel32@hi @rel64 @gotpcrel32@lo @gotpcrel32@hi @gotpcrel @abs32@lo @abs32@hi @abs64";

pub struct Section {
    pub name: String,
    pub contents: Contents,
    pub alignment: u64,
    pub data: Vec<u8>,
    /// The size of a section that is all zeros, and has no `data`.
    pub zeros: u64,
    /// The anchor that stands for its start.
    pub anchor: u32,
}

impl Section {
    pub fn size(&self) -> u64 {
        self.data.len() as u64 + self.zeros
    }
}

/// What `@rel32@lo` and its kin make of an address.
#[derive(Clone, Copy)]
pub struct Specifier {
    /// It is the distance from the place that holds it.
    pub relative: bool,
    /// The half that is wanted, by its lowest bit.
    pub half: Option<u32>,
}

#[derive(Clone)]
pub enum Definition {
    Undefined,
    /// The start of this section, or else the load address.
    Anchor(Option<usize>),
    Label(Expression),
    /// By `.set`, which may set it again.
    Variable(Expression),
    Specified(u32, Specifier),
}

pub struct Symbol {
    pub name: String,
    pub definition: Definition,
    pub kind: elf::SymbolType,
    pub binding: elf::SymbolBind,
    pub visibility: elf::SymbolVisibility,
    /// An expression holds its number, so a new value needs a new symbol.
    referenced: bool,
}

/// What to make of a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Patch {
    /// So many bytes.
    Integer(usize),
    /// So many bytes of an instruction, in which an address stands for its distance, as it does for LLVM.
    Literal(usize),
    /// The words from the end of a branch.
    Branch,
    /// Eight bytes that give its distance from the place so many bytes before them.
    Distance(i64),
    /// A LEB128 number that is padded to [`LEB128_BYTES`].
    Leb128 { signed: bool },
}

pub const LEB128_BYTES: usize = 5;

/// A place that waits for a value.
pub struct Fixup {
    pub section: usize,
    pub offset: u64,
    pub patch: Patch,
    pub expression: Expression,
    pub line: Line,
    pub span: Range<usize>,
}

/// Why an expression has no value.
pub enum Unknown {
    Undefined(u32),
    Invalid(&'static str),
}

impl From<&'static str> for Unknown {
    fn from(cause: &'static str) -> Self {
        Self::Invalid(cause)
    }
}

pub struct Unit {
    pub target: Target,
    /// The code object version.
    pub version: u8,
    pub sections: Vec<Section>,
    pub current: usize,
    pub previous: usize,
    pub symbols: Vec<Symbol>,
    pub fixups: Vec<Fixup>,
    /// For each symbol that is reached through the global offset table, the label of its entry there.
    pub table_entries: BTreeMap<u32, u32>,
    /// The latest symbol of each name.
    by_name: FxHashMap<String, u32>,
    section_by_name: FxHashMap<String, usize>,
    /// How often each numbered label has been defined.
    numbered: FxHashMap<String, usize>,
    /// What counts towards [`RETRY_LIMIT`].
    retried: usize,
}

impl Unit {
    pub fn new(target: Target, predefined: &[(String, i64)]) -> Self {
        let mut unit = Self {
            target,
            version: 6,
            sections: Vec::new(),
            current: 0,
            previous: 0,
            symbols: Vec::new(),
            fixups: Vec::new(),
            table_entries: BTreeMap::new(),
            by_name: Default::default(),
            section_by_name: Default::default(),
            numbered: Default::default(),
            retried: 0,
        };
        unit.add("", Definition::Anchor(None));
        let own = NEXT_FREE.iter().map(|(_, name)| (*name, 0));
        for (name, value) in own.chain(predefined.iter().map(|(name, value)| (name.as_str(), *value))) {
            unit.add(name, Definition::Variable(Expression::Number(value)));
        }
        unit.section(".text", Contents::Code);
        unit
    }

    /// Adds a symbol, which hides any other of its name.
    pub fn add(&mut self, name: &str, definition: Definition) -> u32 {
        let id = self.symbols.len() as u32;
        self.symbols.push(Symbol {
            name: name.to_owned(),
            definition,
            kind: elf::STT_NOTYPE,
            binding: elf::STB_LOCAL,
            visibility: elf::STV_DEFAULT,
            referenced: false,
        });
        if !name.is_empty() {
            self.by_name.insert(name.to_owned(), id);
        }
        id
    }

    /// The symbol of this name, which need not be defined yet.
    pub fn id(&mut self, name: &str) -> u32 {
        self.by_name.get(name).copied().unwrap_or_else(|| self.add(name, Definition::Undefined))
    }

    pub fn named(&mut self, name: &str) -> &mut Symbol {
        let id = self.id(name);
        &mut self.symbols[id as usize]
    }

    pub fn is_defined(&self, name: &str) -> bool {
        let own = self.by_name.get(name).map(|&id| &self.symbols[id as usize].definition);
        own.is_some_and(|definition| !matches!(definition, Definition::Undefined)) || { self.target.processor }
            .symbol(name, "")
            .is_ok()
    }

    /// The section of this name, which is made if it is new.
    pub fn section(&mut self, name: &str, contents: Contents) -> usize {
        if let Some(&index) = self.section_by_name.get(name) {
            return index;
        }
        let index = self.sections.len();
        let anchor = self.add("", Definition::Anchor(Some(index)));
        let alignment = if contents == Contents::Code { 4 } else { 1 };
        self.sections.push(Section { name: name.to_owned(), contents, alignment, data: Vec::new(), zeros: 0, anchor });
        self.section_by_name.insert(name.to_owned(), index);
        // A section's name stands for its start, unless something else has that name.
        if let definition @ Definition::Undefined = &mut self.named(name).definition {
            *definition = Definition::Variable(Expression::Relative(anchor, 0));
        }
        index
    }

    pub fn has_section(&self, name: &str) -> bool {
        self.section_by_name.contains_key(name)
    }

    pub fn switch_to(&mut self, section: usize) {
        self.previous = std::mem::replace(&mut self.current, section);
    }

    /// The current section, and its size so far.
    pub fn position(&self) -> (usize, u64) {
        (self.current, self.sections[self.current].size())
    }

    fn here(&self) -> Expression {
        let section = &self.sections[self.current];
        Expression::Relative(section.anchor, section.size() as i64)
    }

    pub fn define_label(&mut self, name: &str) -> Result<(), String> {
        let here = Definition::Label(self.here());
        let symbol = if name.bytes().all(|byte| byte.is_ascii_digit()) {
            let count = self.numbered.entry(name.to_owned()).or_default();
            *count += 1;
            let own = format!(".L{name}:{count}");
            self.named(&own)
        } else {
            self.named(name)
        };
        match symbol.definition {
            Definition::Undefined => symbol.definition = here,
            _ => return Err(format!("`{name}` is defined already")),
        }
        Ok(())
    }

    pub fn define_variable(&mut self, name: &str, value: Expression) -> Result<(), String> {
        let symbol = self.named(name);
        match symbol.definition {
            Definition::Variable(_) if symbol.referenced => drop(self.add(name, Definition::Variable(value))),
            Definition::Undefined | Definition::Variable(_) => symbol.definition = Definition::Variable(value),
            _ => return Err(format!("`{name}` is a label, and cannot be set")),
        }
        Ok(())
    }

    pub fn note_registers(&mut self, next_free_vgpr: u16, next_free_sgpr: u16) {
        for ((id, _), used) in NEXT_FREE.into_iter().zip([next_free_vgpr, next_free_sgpr]) {
            if let Definition::Variable(Expression::Number(count)) = &mut self.symbols[id as usize].definition {
                *count = i64::from(used).max(*count);
            }
        }
    }

    /// `expression` in terms of anchors and specified symbols alone.
    pub fn resolve(&mut self, expression: &Expression) -> Result<Expression, Unknown> {
        expression.substitute(self.target.processor, |id| self.value(id, 0))
    }

    fn value(&mut self, id: u32, depth: usize) -> Result<Expression, Unknown> {
        let expression = match &self.symbols[id as usize].definition {
            _ if depth > CHAIN_LIMIT => return Err("this is defined by itself, or through too many symbols".into()),
            Definition::Undefined => return Err(Unknown::Undefined(id)),
            Definition::Anchor(_) | Definition::Specified(..) => return Ok(Expression::Relative(id, 0)),
            Definition::Label(expression) | Definition::Variable(expression) => expression.clone(),
        };
        let value = match expression.substitute(self.target.processor, |id| self.value(id, depth + 1)) {
            Ok(Expression::Later(_)) => Err("a symbol must be a number, or an address plus a number".into()),
            value => value,
        };
        match (&value, &mut self.symbols[id as usize].definition) {
            (Ok(value), Definition::Label(known) | Definition::Variable(known)) => *known = value.clone(),
            _ => self.retried += if let Expression::Later(steps) = expression { steps.len() } else { 1 },
        }
        value
    }

    pub fn explain(&self, unknown: Unknown) -> String {
        let name = match unknown {
            Unknown::Undefined(id) => &self.symbols[id as usize].name,
            Unknown::Invalid(cause) => return cause.to_owned(),
        };
        if let Some((number, _)) = name.strip_prefix(".L").and_then(|name| name.split_once(':')) {
            return format!("there is no label `{number}:` in that direction");
        }
        let defined = self.symbols.iter().filter(|symbol| !matches!(symbol.definition, Definition::Undefined));
        let similar = defined.map(|symbol| &symbol.name).filter(|other| is_near(name, other));
        format!("`{name}` is not defined{}", suggest(name, similar))
    }

    fn specified(&mut self, mut id: u32, specifier: &str) -> Result<u32, String> {
        if !SPECIFIERS.split(' ').any(|known| known == specifier) {
            return Err(format!("unknown specifier `{specifier}`{}", suggest(specifier, SPECIFIERS.split(' '))));
        }
        if specifier.starts_with("@got") {
            id = self.table_entries.get(&id).copied().unwrap_or_else(|| {
                let table = self.section(".got", Contents::Data);
                let table = &mut self.sections[table];
                let place = Expression::Relative(table.anchor, table.size() as i64);
                table.alignment = 8;
                table.data.extend([0; 8]);
                let entry = self.add("", Definition::Label(place));
                self.table_entries.insert(id, entry);
                entry
            });
        }
        let half = [("@lo", 0), ("@hi", 32)].into_iter().find(|half| specifier.ends_with(half.0)).map(|half| half.1);
        Ok(self.add("", Definition::Specified(id, Specifier { relative: !specifier.starts_with("@abs"), half })))
    }
}

/// Whether two names differ in one run of at most two letters.
fn is_near(name: &str, other: &str) -> bool {
    let start = name.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
    let end = name.bytes().rev().zip(other.bytes().rev()).take_while(|(a, b)| a == b).count();
    start + end > 1 && start + end + 2 >= name.len().max(other.len())
}

impl Scope for Unit {
    fn processor(&self) -> Processor {
        self.target.processor
    }

    fn symbol(&mut self, name: &str, specifier: &str) -> Result<Expression, String> {
        let id = match (self.by_name.get(name), name.as_bytes()) {
            (Some(&id), _) => id,
            (None, b".") => return Ok(self.here()),
            (None, [b'0'..=b'9', .., direction @ (b'b' | b'f')]) => {
                let number = &name[..name.len() - 1];
                let count = self.numbered.get(number).unwrap_or(&0) + usize::from(*direction == b'f');
                self.id(&format!(".L{number}:{count}"))
            }
            _ => match self.processor().symbol(name, "") {
                Ok(value) => return Ok(value),
                Err(_) => self.id(name),
            },
        };
        if self.retried > RETRY_LIMIT {
            return Err(format!("symbols that have no value yet may stand for {RETRY_LIMIT} terms at most, in all"));
        }
        match self.value(id, 0) {
            Ok(value) if specifier.is_empty() => return Ok(value),
            _ => self.symbols[id as usize].referenced = true,
        }
        Ok(Expression::Relative(if specifier.is_empty() { id } else { self.specified(id, specifier)? }, 0))
    }
}
