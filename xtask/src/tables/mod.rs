//! Derives the opcode tables of `wavetank-isa` from LLVM's disassembler.
//!
//! For each layout and opcode number it finds an instruction that LLVM accepts, changes one field at a time, and reads
//! from the text which operands and modifiers the opcode has.

#[cfg(test)]
mod agreement;
mod alias;
#[cfg(test)]
mod assembly;
mod emit;
mod llvm;
mod number_type;
mod probe;
mod sample;
mod seed;
mod sweep;
mod text;

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result};
use wavetank_isa::Processor;

use llvm::Llvm;

/// Rebuild the opcode tables by probing LLVM 22
#[derive(clap::Args)]
pub struct Args {
    /// Rebuild instead the sample of LLVM's text that the tests of the printer read
    #[arg(long)]
    sample: bool,
    /// LLVM's shared library
    #[arg(long, default_value = llvm::LIBRARY)]
    llvm: OsString,
}

pub fn run(args: Args) -> Result<()> {
    let llvm = Llvm::load(&args.llvm)?;
    let files =
        if args.sample { vec![("tests/isa/llvm-sample.txt".to_owned(), sample::text(llvm)?)] } else { tables(llvm)? };
    files
        .iter()
        .try_for_each(|(name, text)| std::fs::write(path(name), text).with_context(|| format!("cannot write {name}")))
}

/// The name and the text of each generated file.
fn tables(llvm: Llvm) -> Result<Vec<(String, String)>> {
    let mut found = Vec::new();
    for processor in Processor::namesakes() {
        found.extend(probe::Prober::new(llvm, processor)?.opcodes());
    }
    Ok([emit::files(&found)?, vec![("src/table/aliases.rs".to_owned(), alias::text(&found)?)]].concat())
}

fn path(name: &str) -> PathBuf {
    crate::process::root().join("crates/isa").join(name)
}
