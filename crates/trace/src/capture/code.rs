//! The code objects of a capture, each read when it is first needed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::OnceLock;

use wavetank_isa::{DecodeError, Decoder, Format, Instruction, WaveSize};
use wavetank_object::{CodeObject, KernelDescriptor, Symbol, SymbolKind};

use super::manifest::Manifests;
use super::{CaptureError, Root, TraceFile, names};
use crate::Generation;
use crate::stitch::{CodeSource, Line};
use crate::wave::Pc;

/// Why a capture has no code object with some id.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CodeError {
    /// No file has the id.
    #[error("it is missing")]
    Missing,
    /// Its file cannot be read or is no code object.
    #[error("{}: {}", .0.display(), .1)]
    Unusable(PathBuf, String),
}

/// The code objects of a capture, by id.
#[derive(Default)]
pub struct Code(BTreeMap<u64, CodeFile>);

struct CodeFile {
    path: PathBuf,
    name: PathBuf,
    object: OnceLock<Result<CodeObject, CodeError>>,
}

/// A kernel or a device function.
pub struct Function<'a> {
    /// The id of its code object.
    pub code_object: u64,
    /// Its name and address.
    pub symbol: &'a Symbol,
    code: &'a [u8],
    decoder: Decoder,
}

impl<'a> Function<'a> {
    /// Where its first instruction is.
    pub fn start(&self) -> Pc {
        Pc { code_object: self.code_object, address: self.symbol.address }
    }

    /// Its instructions, each with its program counter.
    pub fn instructions(&self) -> impl Iterator<Item = (Pc, Result<Instruction, DecodeError>)> + use<'a> {
        let (code_object, start) = (self.code_object, self.symbol.address);
        let at = move |offset: usize| Pc { code_object, address: start + offset as u64 };
        self.decoder.decode_all(self.code).map(move |(offset, instruction)| (at(offset), instruction))
    }
}

impl Code {
    /// Finds the code objects of the runs to which `traces` belong. `all_runs` are those of every trace in `files`.
    pub(super) fn gather(
        root: Root<'_>,
        files: &[PathBuf],
        manifests: &Manifests,
        traces: &[TraceFile],
        all_runs: &BTreeSet<String>,
    ) -> Result<Self, CaptureError> {
        let runs: BTreeSet<&String> = traces.iter().map(|trace| &trace.run).collect();
        let named: Vec<_> =
            files.iter().filter_map(|file| Some((file, names::code_object(root.relative(file))?))).collect();
        let of_runs = |wanted: &dyn Fn(&String) -> bool| {
            named.iter().filter(|(_, (run, _))| wanted(run)).map(|&(file, (_, id))| (id, file)).collect::<Vec<_>>()
        };
        // A trace that rocprofv3 did not name, such as a cut, may be of any run.
        let is_renamed = traces.iter().all(|trace| trace.agent.is_none());
        // In falling order of certainty. The third are files that were moved or renamed: no other run claims them.
        let sources = [
            manifests.listed().map(|listed| (listed.id, &listed.file)).collect(),
            of_runs(&|run| runs.contains(run)),
            of_runs(&|run| !all_runs.contains(run)),
            of_runs(&|_| is_renamed),
        ];
        let mut code = Self::default();
        for source in sources {
            let mut found = BTreeMap::new();
            for (id, file) in source.into_iter().filter(|(id, _)| !code.0.contains_key(id)) {
                let first = *found.entry(id).or_insert(file);
                let contents = |file| wavetank_object::read_file(file).ok();
                if first != file && contents(first) != contents(file) {
                    let runs = runs.into_iter().cloned().collect();
                    return Err(CaptureError::MixedRuns { id, files: [root.show(first), root.show(file)], runs });
                }
            }
            let unread =
                |path: &PathBuf| CodeFile { path: path.clone(), name: root.show(path), object: OnceLock::new() };
            code.0.extend(found.into_iter().map(|(id, path)| (id, unread(path))));
        }
        Ok(code)
    }

    /// The code object with this id.
    pub fn object(&self, id: u64) -> Result<&CodeObject, CodeError> {
        let file = self.0.get(&id).ok_or(CodeError::Missing)?;
        let unusable = |cause: String| CodeError::Unusable(file.name.clone(), cause);
        let read = || {
            let bytes = wavetank_object::read_file(&file.path).map_err(|error| unusable(error.to_string()))?;
            CodeObject::parse(bytes).map_err(|error| unusable(error.to_string()))
        };
        file.object.get_or_init(read).as_ref().map_err(CodeError::clone)
    }

    /// The instruction at `pc`, or nothing if no code is there.
    pub fn instruction(&self, pc: Pc) -> Option<Result<Instruction, DecodeError>> {
        let object = self.object(pc.code_object).ok()?;
        Some(decoder(object, object.function_at(pc.address)).decode(object.code_at(pc.address)?))
    }

    /// The function that holds `pc`.
    pub fn function(&self, pc: Pc) -> Option<Function<'_>> {
        let object = self.object(pc.code_object).ok()?;
        let symbol = object.function_at(pc.address)?;
        let code = object.code_at(symbol.address)?;
        let next =
            || object.symbols().iter().find(|next| next.kind == SymbolKind::Function && next.address > symbol.address);
        let size =
            if symbol.size > 0 { symbol.size } else { next().map_or(u64::MAX, |next| next.address - symbol.address) };
        let code = code.get(..size as usize).unwrap_or(code);
        Some(Function { code_object: pc.code_object, symbol, code, decoder: decoder(object, Some(symbol)) })
    }

    /// The source of the instruction at `pc` as rocprofv3 writes it: `path:line`, then ` -> path:line` for each call
    /// that it was inlined through. Empty without debug information.
    pub fn source(&self, pc: Pc) -> String {
        let frames = self.object(pc.code_object).map(|object| object.source_lines(pc.address)).unwrap_or_default();
        let places = || frames.iter().filter_map(|frame| Some((frame.file.as_deref()?, frame.line.unwrap_or(0))));
        let mut text = String::with_capacity(places().map(|(file, _)| file.len() + 16).sum());
        for (file, line) in places() {
            let arrow = if text.is_empty() { "" } else { " -> " };
            text.extend([arrow, file, ":", itoa::Buffer::new().format(line)]);
        }
        text
    }
}

impl CodeSource for &Code {
    fn line(&mut self, generation: Generation, pc: Pc) -> Option<Line> {
        Line::decode(generation, pc, self.object(pc.code_object).ok()?, pc.address)
    }
}

impl Line {
    /// The instruction at an ELF virtual `address` of `object`, which the trace knows as `pc`.
    pub fn decode(generation: Generation, pc: Pc, object: &CodeObject, address: u64) -> Option<Self> {
        let code = object.code_at(address).filter(|_| generation.runs(object))?;
        // The wave size changes how operands print, but no mnemonic or length.
        let processor = object.target().processor;
        let decoder = Decoder::new(processor, processor.default_wave_size());
        let (mnemonic, size, target) = match decoder.decode(code) {
            Ok(instruction) => (instruction.mnemonic(), instruction.size(), instruction.branch_target(pc.address)),
            Err(DecodeError::BadOperand { mnemonic, size, .. }) => (mnemonic, size, None),
            Err(DecodeError::UnknownOpcode { format, size, .. }) => (usual_prefix(format), size, None),
            Err(_) => return None,
        };
        Some(Self::new(generation, pc, mnemonic, size as u64, target))
    }
}

impl Generation {
    /// Whether a GPU that writes such traces could have run `object`.
    pub fn runs(self, object: &CodeObject) -> bool {
        use wavetank_isa::Generation as Isa;
        matches!(
            (self, object.target().processor.generation()),
            (Self::Gfx9, Isa::Gfx9)
                | (Self::Gfx10, Isa::Gfx10)
                | (Self::Gfx11, Isa::Gfx11)
                | (Self::Gfx12 | Self::Mi400, Isa::Gfx12)
        )
    }
}

/// How the mnemonics of a format begin. That is enough to stitch past an opcode that is newer than our tables.
fn usual_prefix(format: Format) -> &'static str {
    use Format::*;
    match format {
        Sop1 | Sop2 | Sopk | Sopc => "s_",
        Sopp => "s_nop",
        Smem => "s_load",
        Vop1 | Vop2 | Vopc | Vop3 | Vop3p | Vopd | Vopd3 | Vintrp | Vinterp => "v_",
        Ldsdir | Ds => "ds_",
        Flat => "flat_",
        Global | Scratch | Mubuf | Mtbuf | Mimg | Vsample => "global_",
        Exp => "exp",
    }
}

/// A decoder for the wave size of `function`. A device function has that of the kernels beside it.
fn decoder(object: &CodeObject, function: Option<&Symbol>) -> Decoder {
    let own = function.and_then(|function| object.symbol(&format!("{}.kd", function.name)));
    let descriptor = own.or_else(|| object.symbols().iter().find(|symbol| symbol.kind == SymbolKind::KernelDescriptor));
    let stated: Option<WaveSize> = descriptor
        .and_then(|symbol| Some(KernelDescriptor::parse(object.bytes_from(symbol)?.first_chunk()?).wave_size()));
    let processor = object.target().processor;
    Decoder::new(processor, stated.filter(|&size| processor.supports(size)).unwrap_or(processor.default_wave_size()))
}
