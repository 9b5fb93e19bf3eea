//! LLVM's disassembler, called in this process through its C interface: the tables take millions of probes.

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::process::Command;
use std::ptr::null_mut;

use anyhow::{Context, Result, ensure};
use libloading::Library;
use wavetank_isa::encoding::{Layout, Words};
use wavetank_isa::{Family, Generation, Processor, WaveSize};

/// The name under which the loader finds LLVM 22.
pub const LIBRARY: &str = "libLLVM.so.22.1";

// The prototypes of `llvm-c/Disassembler.h`.
type Text = *const c_char;
type Opaque = *mut c_void;
type Create = unsafe extern "C" fn(Text, Text, Text, Opaque, c_int, Opaque, Opaque) -> Opaque;
type Disassemble = unsafe extern "C" fn(Opaque, *const u8, u64, u64, *mut u8, usize) -> usize;

/// The target features under which LLVM's text is the standard.
fn features(processor: Processor, wave_size: WaveSize) -> String {
    // Without true16, LLVM 22 rejects the high halves of registers on gfx12.
    let true16 = if processor.generation() == Generation::Gfx12 { ",+real-true16" } else { "" };
    format!("+wavefrontsize{}{true16}", wave_size.lanes())
}

/// LLVM 22 crashes on a literal where none can be.
pub fn survives_literal(family: Family, layout: &Layout, mnemonic: &str) -> bool {
    layout.takes_literal(family.generation()) && !mnemonic.contains("barrier")
}

/// LLVM's library, which stays loaded.
#[derive(Clone, Copy)]
pub struct Llvm {
    create: Create,
    disassemble: Disassemble,
}

impl Llvm {
    pub fn load(name: &OsStr) -> Result<Self> {
        // SAFETY: loading LLVM runs only its static constructors. Each symbol gets its prototype from `llvm-c`, and
        // the library is leaked, so the pointers stay valid.
        unsafe {
            let library = Box::leak(Box::new(Library::new(name).context("LLVM 22's library is needed")?));
            for part in ["TargetInfo", "TargetMC", "Disassembler"] {
                library.get::<unsafe extern "C" fn()>(format!("LLVMInitializeAMDGPU{part}").as_bytes())?();
            }
            Ok(Self {
                create: *library.get(b"LLVMCreateDisasmCPUFeatures")?,
                disassemble: *library.get(b"LLVMDisasmInstruction")?,
            })
        }
    }

    pub fn disassembler(self, processor: Processor, wave_size: WaveSize) -> Result<Disassembler> {
        let features = CString::new(features(processor, wave_size))?;
        let name = CString::new(processor.name())?;
        let triple = c"amdgcn-amd-amdhsa";
        // SAFETY: the strings are terminated and outlive the call; the callbacks may be null.
        let context = unsafe {
            (self.create)(triple.as_ptr(), name.as_ptr(), features.as_ptr(), null_mut(), 0, null_mut(), null_mut())
        };
        ensure!(!context.is_null(), "LLVM has no disassembler for {processor}");
        Ok(Disassembler { llvm: self, context })
    }
}

/// The disassembler for one processor and wave size.
pub struct Disassembler {
    llvm: Llvm,
    context: Opaque,
}

/// What LLVM makes of some words.
pub struct Line {
    /// Its text, with single spaces and no trailing comment.
    pub text: String,
    pub size: usize,
}

impl Line {
    /// Whether it is a legal instruction that fills the layout. LLVM prints some illegal operands with a complaint in
    /// a comment, and reads a scaled instruction that it does not know as a lone prefix.
    pub fn fits(&self, layout: &Layout) -> bool {
        !self.text.contains("/*") && self.size >= 4 * usize::from(layout.words)
    }
}

impl Disassembler {
    pub fn line(&self, words: &Words) -> Option<Line> {
        let code = words.map(u32::to_le_bytes);
        let code = code.as_flattened();
        let mut buffer = [0; 512];
        // SAFETY: the context is live, and both lengths are those of the buffers.
        let size = unsafe {
            (self.llvm.disassemble)(
                self.context,
                code.as_ptr(),
                code.len() as u64,
                0,
                buffer.as_mut_ptr(),
                buffer.len(),
            )
        };
        let text = CStr::from_bytes_until_nul(&buffer).ok()?.to_str().ok().filter(|_| size > 0)?;
        let words: Vec<_> = text.split(';').next()?.split_ascii_whitespace().collect();
        Some(Line { text: words.join(" "), size })
    }
}

/// What LLVM's assembler makes of each line: its words, or else its complaint.
pub fn assemble<'a>(
    processor: Processor,
    wave_size: WaveSize,
    lines: impl Iterator<Item = &'a str> + Clone,
) -> Result<Vec<Result<Encoded, String>>> {
    // The assembler echoes each `.byte`, which keeps the count where it refuses a line.
    let source = tempfile::NamedTempFile::new()?;
    std::fs::write(&source, lines.clone().map(|line| format!(".byte 0\n{line}\n")).collect::<String>())?;
    let output = Command::new("llvm-mc-22")
        .args(["-triple=amdgcn-amd-amdhsa", "-show-encoding", "-no-warn"])
        .args([format!("-mcpu={processor}"), format!("-mattr={}", features(processor, wave_size))])
        .arg(source.path())
        .output()
        .context("cannot run llvm-mc-22")?;
    let (listing, errors) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    let mut complaints = vec![""; lines.clone().count()];
    for (place, complaint) in errors.lines().rev().filter_map(|line| line.split_once(": error: ")) {
        let number: usize = place.rsplit(':').nth(1).context("an error has no line")?.parse()?;
        complaints[number / 2 - 1] = complaint;
    }
    let encoded = |part: &str| {
        let (text, bytes) = part.split_once("; encoding: [")?;
        let bytes = bytes.split_once(']')?.0.split(',').map(|byte| u8::from_str_radix(byte.get(2..)?, 16).ok());
        let words =
            bytes.collect::<Option<Vec<_>>>()?.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect();
        Some(Encoded { mnemonic: text.split_ascii_whitespace().nth(1)?.to_owned(), words })
    };
    let parts: Vec<_> = listing.split(".byte").skip(1).collect();
    ensure!(parts.len() == complaints.len(), "llvm-mc-22 stopped early ({})", output.status);
    Ok(parts.into_iter().zip(complaints).map(|(part, complaint)| encoded(part).ok_or(complaint.to_owned())).collect())
}

/// A line that LLVM's assembler took.
pub struct Encoded {
    /// The mnemonic that it prints, with its suffix.
    pub mnemonic: String,
    pub words: Vec<u32>,
}

/// For each line, whether LLVM's assembler turns its text back into its words.
pub fn round_trips<'a>(
    processor: Processor,
    wave_size: WaveSize,
    lines: impl Iterator<Item = (&'a Words, &'a Line)> + Clone,
) -> Result<Vec<bool>> {
    let verdicts = assemble(processor, wave_size, lines.clone().map(|(_, line)| line.text.as_str()))?;
    let same = |((words, line), verdict): ((&Words, &Line), Result<Encoded, String>)| {
        verdict.is_ok_and(|encoded| encoded.words == words[..line.size / 4])
    };
    Ok(lines.zip(verdicts).map(same).collect())
}
