//! Derives the opcode tables of `wavetank-isa` from LLVM's disassembler.
//!
//! For each layout and opcode number it finds an instruction that LLVM accepts, changes one field at a time, and reads
//! from the text which operands and modifiers the opcode has.

mod emit;
mod llvm;
mod number_type;
mod probe;
mod seed;
#[cfg(test)]
mod sweep;
mod text;

use std::ffi::OsString;

use anyhow::{Context, Result};
use wavetank_isa::Processor;

use llvm::Llvm;

/// Rebuild the opcode tables by probing LLVM 22
#[derive(clap::Args)]
pub struct Args {
    /// LLVM's shared library
    #[arg(long, default_value = llvm::LIBRARY)]
    llvm: OsString,
}

pub fn run(args: Args) -> Result<()> {
    let llvm = Llvm::load(&args.llvm)?;
    for (name, text) in tables(llvm)? {
        write(&format!("src/table/{name}"), &text)?;
    }
    Ok(())
}

/// The name and the text of each generated file.
fn tables(llvm: Llvm) -> Result<Vec<(String, String)>> {
    let mut found = Vec::new();
    for processor in namesakes() {
        found.extend(probe::Prober::new(llvm, processor)?.opcodes());
    }
    emit::files(&found)
}

/// The processor that each family is named for.
fn namesakes() -> impl Iterator<Item = Processor> {
    Processor::all().filter(|processor| format!("{:?}", processor.family()).eq_ignore_ascii_case(processor.name()))
}

fn write(name: &str, text: &str) -> Result<()> {
    let path = crate::process::root().join("crates/isa").join(name);
    std::fs::write(&path, text).with_context(|| format!("writing {}", path.display()))
}
