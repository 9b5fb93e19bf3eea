//! From an instruction's address to the source lines that it came from.

use std::sync::{Arc, Mutex, PoisonError};

use cpp_demangle::DemangleOptions;
use gimli::{EndianArcSlice, LittleEndian};

use crate::elf::Elf;

/// One level of a stack of inlined calls.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SourceFrame {
    /// The function's demangled name, without its parameters.
    pub function: String,
    /// The source file, or nothing if the code has no debug information.
    pub file: Option<String>,
    /// The line, from 1. Code that the compiler made up has none.
    pub line: Option<u32>,
    /// The column, from 1.
    pub column: Option<u32>,
}

/// A symbol as C++ source spells it, such as `scan(int*)`. Other names come back as they are.
pub fn demangle(name: &str) -> String {
    demangle_with(name, &DemangleOptions::new())
}

/// A symbol without its parameters and return type, such as `scan`.
pub fn demangle_without_parameters(name: &str) -> String {
    demangle_with(name, &DemangleOptions::new().no_params().no_return_type())
}

fn demangle_with(name: &str, options: &DemangleOptions) -> String {
    // Without the prefix test, a C function called `f` would be read as the type `float`.
    let symbol = name.starts_with("_Z").then(|| cpp_demangle::Symbol::new(name).ok()).flatten();
    symbol.and_then(|symbol| symbol.demangle_with_options(options).ok()).unwrap_or_else(|| name.to_owned())
}

/// A code object's DWARF. The lock is there because `addr2line` parses each unit on first use.
pub(crate) struct DebugInfo(Mutex<addr2line::Context<EndianArcSlice<LittleEndian>>>);

impl DebugInfo {
    /// Gives nothing if the DWARF is damaged: lines only adorn reports, so that must not stop a kernel from running.
    pub(crate) fn load(elf: &Elf<'_>) -> Option<Self> {
        let dwarf = gimli::Dwarf::load(|id| {
            let data = elf.debug_section(id.name())?;
            Ok::<_, crate::Error>(EndianArcSlice::new(Arc::from(data), LittleEndian))
        });
        addr2line::Context::from_dwarf(dwarf.ok()?).ok().map(|context| Self(Mutex::new(context)))
    }

    pub(crate) fn stack(&self, address: u64, spell: fn(&str) -> String) -> Vec<SourceFrame> {
        let context = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let Ok(mut frames) = context.find_frames(address).skip_all_loads() else { return Vec::new() };
        std::iter::from_fn(|| frames.next().ok().flatten())
            .map(|frame| {
                let name = frame.function.as_ref().and_then(|function| function.raw_name().ok());
                let location = frame.location.as_ref();
                SourceFrame {
                    function: name.map(|name| spell(&name)).unwrap_or_default(),
                    file: location.and_then(|location| location.file).map(str::to_owned),
                    line: location.and_then(|location| location.line).filter(|&line| line != 0),
                    column: location.and_then(|location| location.column).filter(|&column| column != 0),
                }
            })
            .collect()
    }
}

/// The source lines of a host program or library.
pub struct HostLines(DebugInfo);

impl HostLines {
    /// Gives nothing if the file cannot be read.
    pub fn read(path: &std::path::Path) -> Option<Self> {
        DebugInfo::load(&Elf::parse(&crate::read_file(path).ok()?).ok()?).map(Self)
    }

    /// The line of the instruction at an ELF address, then the calls that it was inlined through.
    pub fn stack(&self, address: u64) -> Vec<SourceFrame> {
        self.0.stack(address, demangle_without_parameters)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names() {
        assert_eq!(demangle("_Z4scanPi"), "scan(int*)");
        assert_eq!(demangle_without_parameters("_Z3sumIfEvPT_"), "sum<float>");
        assert_eq!(demangle("f"), "f");
        assert_eq!(demangle("_Z"), "_Z");
    }
}
