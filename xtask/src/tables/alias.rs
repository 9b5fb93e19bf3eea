//! Finds the other names that LLVM's assembler takes for an opcode, which are mostly its names in other families.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use anyhow::Result;
use wavetank_isa::Processor;

use super::probe::Found;
use super::{emit, llvm, text};

/// Names that are no family's own.
const OTHER_NAMES: [&str; 3] = ["v_accvgpr_read", "v_accvgpr_write", "v_mul_lo_i32"];

/// `s`, `v`, `ds`, `global` and so on.
fn kind(mnemonic: &str) -> Option<&str> {
    mnemonic.split('_').next()
}

/// The generated file.
pub fn text(found: &[Found]) -> Result<String> {
    let names: BTreeSet<_> = found.iter().map(|opcode| opcode.mnemonic.as_str()).chain(OTHER_NAMES).collect();
    let mut rows = BTreeMap::<_, u16>::new();
    for processor in Processor::namesakes() {
        let assemble = |lines: &[String]| {
            llvm::assemble(processor, processor.default_wave_size(), lines.iter().map(String::as_str))
        };
        let own = || found.iter().filter(|opcode| opcode.family == processor.family());
        let own_names: BTreeSet<_> = own().map(|opcode| opcode.mnemonic.as_str()).collect();
        let foreign: Vec<_> = names.difference(&own_names).map(|&name| name.to_owned()).collect();
        // Without operands, LLVM complains of them only if it knows the name.
        let is_known =
            |verdict: &Result<_, String>| verdict.as_ref().err().is_none_or(|cause| cause.contains("operand"));
        let known = foreign.iter().zip(assemble(&foreign)?).filter(|(_, verdict)| is_known(verdict));

        let plain = own().filter(|opcode| opcode.extension.is_none() && !opcode.example.contains("::"));
        let operands: BTreeSet<_> = plain
            .map(|opcode| (kind(&opcode.mnemonic), opcode.example.split_once(' ').unwrap_or_default().1))
            .collect();
        let lines: Vec<_> = known
            .flat_map(|(name, _)| {
                let fitting = operands.iter().filter(move |operands| operands.0 == kind(name));
                fitting.map(move |(_, operands)| format!("{name} {operands}"))
            })
            .collect();
        for (line, verdict) in lines.iter().zip(assemble(&lines)?) {
            let Ok(encoded) = verdict else { continue };
            if let Some((&mnemonic, (alias, _))) =
                own_names.get(text::split_suffix(&encoded.mnemonic).0).zip(line.split_once(' '))
            {
                *rows.entry((alias.to_owned(), mnemonic)).or_default() |= 1 << processor.family() as u32;
            }
        }
    }
    let mut text = format!(
        "{}\npub static ALIASES: &[(u16, &str, &str)] = &[\n",
        emit::HEADER.replace("disassembler", "assembler")
    );
    for ((alias, mnemonic), families) in rows {
        writeln!(text, "({families:#05x}, {alias:?}, {mnemonic:?}),")?;
    }
    Ok(text + "];\n")
}
