//! Assembly source, in the syntax of LLVM 22, to a linked code object.
//!
//! One pass reads the lines, expands macros and writes the sections. An instruction's size never depends on a value
//! that comes later, so such values are only noted, and are filled in once every section has its address.
//!
//! ```
//! use wavetank_object::CodeObject;
//! use wavetank_object::assemble::{Options, assemble};
//!
//! let source = ".rept 2\n  s_nop 0\n.endr\nend: s_branch end";
//! let assembly = assemble(source, &Options { target: Some("gfx942".parse()?), ..Options::default() })?;
//! let object = CodeObject::parse(assembly.code_object)?;
//! assert_eq!(object.text_sections().map(|text| text.data.len()).sum::<usize>(), 12);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod control;
mod directive;
mod kernel;
mod line;
mod line_table;
mod link;
mod macros;
mod metadata;
mod unit;

use std::path::PathBuf;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use wavetank_isa::parse::{Cursor, Encoder, Expression, Hole, Result, SyntaxError};
use wavetank_isa::{Target, WaveSize};

pub use line::{AssemblyError, Diagnostic, SourceLine};

use crate::write::Contents;
use line::Line;
use unit::{Fixup, Patch, Unit};

/// The most bytes that a source may have, and the most that its macros, repetitions and included files may add.
pub const SOURCE_LIMIT: usize = 128 << 20;
/// After so many errors, the rest of the source is not read.
const ERROR_LIMIT: usize = 20;

/// How to assemble.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The GPU. Without one, the source must have an `.amdgcn_target`.
    pub target: Option<Target>,
    /// Without one, it is what the source's `.amdhsa_wavefront_size32` says, or else the GPU's usual size.
    pub wave_size: Option<WaveSize>,
    /// The source's file, for messages and source lines. `.include` looks beside it.
    pub path: PathBuf,
    /// Where else `.include` looks.
    pub include_folders: Vec<PathBuf>,
    /// Symbols that have a value from the start.
    pub symbols: Vec<(String, i64)>,
}

/// What a source gives.
#[derive(Clone, Debug)]
pub struct Assembly {
    /// The ELF file.
    pub code_object: Vec<u8>,
    /// What is legal but probably not meant.
    pub warnings: Vec<Diagnostic>,
}

struct Assembler<'a> {
    options: &'a Options,
    unit: Unit,
    /// The first is the default of kernel descriptors. There are two if the source has kernels of both sizes.
    wave_sizes: Vec<WaveSize>,
    macros: macros::Macros,
    budget: control::Budget,
    lines: line_table::LineTable,
    kernels: Vec<kernel::Kernel>,
    /// Whether the last of `kernels` is still being read.
    in_kernel: bool,
    metadata: Option<metadata::Document>,
    /// The sections that `.pushsection` left.
    section_stack: Vec<usize>,
    /// What `.size` states for each symbol.
    sizes: FxHashMap<u32, (Expression, Line)>,
    /// The bytes and the zeros that directives have asked for.
    emitted: (u64, u64),
    errors: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
}

/// The arguments of each use of a directive, for what must be known before the first instruction.
fn uses<'a>(lines: &'a [Line], directive: &'a str) -> impl Iterator<Item = (&'a Line, Cursor<'a>)> {
    lines.iter().filter_map(move |line| {
        let mut cursor = Cursor::new(&line.text);
        cursor.eat_word(directive).then_some((line, cursor))
    })
}

fn choose_target(lines: &[Line], options: &Options, whole: &Line) -> std::result::Result<Target, Diagnostic> {
    match (options.target, uses(lines, ".amdgcn_target").next()) {
        (Some(target), _) => Ok(target),
        (None, Some((line, mut cursor))) => directive::target(&mut cursor).map_err(|error| line.diagnostic(error)),
        (None, None) => {
            Err(whole.diagnostic(SyntaxError::new(0..0, "no GPU was named, and the source has no `.amdgcn_target`")))
        }
    }
}

fn choose_wave_sizes(lines: &[Line], target: Target) -> Vec<WaveSize> {
    let stated: Vec<_> = uses(lines, ".amdhsa_wavefront_size32").map(|(_, cursor)| cursor.rest().trim_end()).collect();
    let may_be = |size: &WaveSize| {
        let other = if *size == WaveSize::Wave32 { "0" } else { "1" };
        stated.iter().any(|&value| value != other)
    };
    let sizes: Vec<_> = target.processor.capabilities().wave_sizes.iter().copied().filter(may_be).collect();
    if sizes.is_empty() { vec![target.processor.default_wave_size()] } else { sizes }
}

/// Assembles and links one source.
pub fn assemble(source: &str, options: &Options) -> std::result::Result<Assembly, AssemblyError> {
    let file = Rc::from(options.path.as_path());
    let (whole, only) = (Line::whole_file(&file), |error| AssemblyError { errors: vec![error] });
    if source.len() > SOURCE_LIMIT {
        let message = format!("a source may have {} MiB at most", SOURCE_LIMIT >> 20);
        return Err(only(whole.diagnostic(SyntaxError::new(0..0, message))));
    }
    let lines = line::split(source, &file).map_err(only)?;
    let target = choose_target(&lines, options, &whole).map_err(only)?;
    let mut assembler = Assembler {
        options,
        unit: Unit::new(target, &options.symbols),
        wave_sizes: options.wave_size.map_or_else(|| choose_wave_sizes(&lines, target), |size| vec![size]),
        macros: Default::default(),
        budget: Default::default(),
        lines: Default::default(),
        kernels: Vec::new(),
        in_kernel: false,
        metadata: None,
        section_stack: Vec::new(),
        sizes: Default::default(),
        emitted: (0, 0),
        errors: Vec::new(),
        warnings: Vec::new(),
    };
    match options.wave_size.filter(|&size| !target.processor.supports(size)) {
        Some(size) => assembler.fail(&whole, format!("{} has no waves of {} lanes", target.processor, size.lanes())),
        None => assembler.run(&lines, 0),
    }
    let code_object = if assembler.errors.is_empty() { assembler.link(&whole) } else { Vec::new() };
    let Assembler { errors, warnings, .. } = assembler;
    if errors.is_empty() { Ok(Assembly { code_object, warnings }) } else { Err(AssemblyError { errors }) }
}

impl Assembler<'_> {
    fn report(&mut self, line: &Line, result: Result<()>) {
        if let Err(error) = result
            && self.errors.len() < ERROR_LIMIT
        {
            self.errors.push(line.diagnostic(error));
        }
    }

    /// Reports an error in a line as a whole.
    fn fail(&mut self, line: &Line, message: impl Into<String>) {
        self.report(line, Err(SyntaxError::new(line.span(), message.into())));
    }

    fn warn(&mut self, line: &Line, warning: SyntaxError) {
        if self.warnings.len() < ERROR_LIMIT {
            self.warnings.push(line.diagnostic(warning));
        }
    }

    fn instruction(&mut self, line: &Line, cursor: Cursor<'_>) -> Result<()> {
        let processor = self.unit.target.processor;
        let mut parsed = Encoder::new(processor, self.wave_sizes[0]).parse(cursor, &mut self.unit);
        if let (Err(_), Some(&other)) = (&parsed, self.wave_sizes.get(1)) {
            parsed = Encoder::new(processor, other).parse(cursor, &mut self.unit).or(parsed);
        }
        let parsed = parsed?;
        let (section, start) = self.unit.position();
        if start % 4 != 0 || self.unit.sections[section].contents == Contents::Zeros {
            return Err(SyntaxError::new(cursor.token(), "an instruction must be in code, at a multiple of 4 bytes"));
        }
        self.lines.note_instruction(line, section, start);
        for word in parsed.instruction.words() {
            self.unit.sections[section].data.extend(word.to_le_bytes());
        }
        self.unit.note_registers(parsed.next_free_vgpr, parsed.next_free_sgpr);
        if let Some(pending) = parsed.pending {
            let (offset, patch) = match pending.hole {
                Hole::Branch => (start, Patch::Branch),
                Hole::Literal(size) => (start + (parsed.instruction.size() - size) as u64, Patch::Literal(size)),
            };
            let (expression, span) = (pending.expression, pending.span);
            self.unit.fixups.push(Fixup { section, offset, patch, expression, line: line.clone(), span });
        }
        parsed.warning.into_iter().for_each(|warning| self.warn(line, warning));
        Ok(())
    }
}
