//! Totals beside the code, and their form as CSV.

use std::collections::BTreeMap;
use std::io::{self, Write};

use wavetank_isa::{DecodeError, Instruction};

use super::Totals;
use crate::capture::Code;
use crate::wave::Pc;

/// A row of a listing: an instruction, or the heading of a function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    /// Where the instruction or the function is.
    pub pc: Pc,
    /// Whether it heads a function.
    pub is_heading: bool,
    /// The instruction in LLVM's syntax, or `; SYMBOL`.
    pub text: String,
    /// What it cost.
    pub totals: Totals,
    /// Its [source lines](Code::source), or the function's demangled name.
    pub source: String,
}

/// Every function in which an instruction ran, whole, by code object and address.
pub fn listing(code: &Code, totals: &BTreeMap<Pc, Totals>) -> Vec<Row> {
    let row = |pc, instruction: Result<Instruction, DecodeError>| Row {
        pc,
        is_heading: false,
        text: instruction.map_or_else(|error| format!("<{error}>"), |instruction| instruction.to_string()),
        totals: totals.get(&pc).copied().unwrap_or_default(),
        source: code.source(pc),
    };
    // The key puts a heading before the instruction at its address.
    let mut rows = BTreeMap::new();
    for &pc in totals.keys() {
        if rows.contains_key(&(pc, true)) {
            continue;
        }
        if let Some(function) = code.function(pc) {
            let (start, name) = (Pc { address: function.symbol.address, ..pc }, &function.symbol.name);
            let source =
                Some(wavetank_object::demangle(name)).filter(|demangled| demangled != name).unwrap_or_default();
            let heading =
                Row { pc: start, is_heading: true, text: format!("; {name}"), totals: Totals::default(), source };
            if rows.insert((start, false), heading).is_none() {
                rows.extend(function.instructions().map(|(pc, instruction)| ((pc, true), row(pc, instruction))));
            }
        }
        // It may lie in no function, or after data that put the function's listing out of step.
        if let Some(instruction) = code.instruction(pc) {
            rows.entry((pc, true)).or_insert_with(|| row(pc, instruction));
        }
    }
    rows.into_values().collect()
}

/// Writes a listing with the columns of rocprofv3's `stats_*.csv`.
pub fn write_csv(out: &mut impl Write, rows: &[Row]) -> io::Result<()> {
    writeln!(out, r#""CodeObj","Vaddr","Instruction","Hitcount","Latency","Stall","Idle","Source""#)?;
    for Row { pc, text, totals: Totals { hits, latency, stall, idle }, source, .. } in rows {
        let (text, source) = (quoted(text), quoted(source));
        writeln!(out, "{},{},{text},{hits},{latency},{stall},{idle},{source}", pc.code_object, pc.address)?;
    }
    Ok(())
}

/// A CSV field that stays text: a spreadsheet would run one that starts like a formula.
fn quoted(text: &str) -> String {
    let guard = if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { "'" } else { "" };
    format!("\"{guard}{}\"", text.replace('"', "\"\""))
}
