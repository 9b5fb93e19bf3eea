//! Totals beside the code, and their form as CSV.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, Write};
use std::iter::Peekable;

use wavetank_isa::{DecodeError, Instruction};

use super::Totals;
use crate::capture::{Code, Function};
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
pub fn listing<'a>(code: &'a Code, totals: &'a BTreeMap<Pc, Totals>) -> impl Iterator<Item = Row> + 'a {
    let row = |pc, instruction: Result<Instruction, DecodeError>, totals| {
        let text = instruction.map_or_else(|error| format!("<{error}>"), |instruction| instruction.to_string());
        Row { pc, is_heading: false, text, totals, source: code.source(pc) }
    };
    let mut ran = totals.iter().map(|(&pc, &totals)| (pc, totals)).peekable();
    let (mut listed, mut body) = (None, None::<Peekable<_>>);
    std::iter::from_fn(move || {
        loop {
            let next_run = ran.peek().map(|&(pc, _)| pc);
            let is_due = |&(pc, _): &(Pc, _)| next_run.is_none_or(|next_run| pc <= next_run);
            if let Some((pc, instruction)) = body.as_mut().and_then(|body| body.next_if(is_due)) {
                return Some(row(pc, instruction, ran.next_if(|&(run, _)| run == pc).unwrap_or_default().1));
            }
            let pc = next_run?;
            if let Some(function) = code.function(pc).filter(|function| Some(function.start()) > listed) {
                (listed, body) = (Some(function.start()), Some(function.instructions().peekable()));
                return Some(heading(&function));
            }
            // It lies in no function, or after data that put the listing of its function out of step.
            if let (Some((_, totals)), Some(instruction)) = (ran.next(), code.instruction(pc)) {
                return Some(row(pc, instruction, totals));
            }
        }
    })
}

fn heading(function: &Function<'_>) -> Row {
    let name = &function.symbol.name;
    let source = Some(wavetank_object::demangle(name)).filter(|demangled| demangled != name).unwrap_or_default();
    Row { pc: function.start(), is_heading: true, text: format!("; {name}"), totals: Totals::default(), source }
}

/// Writes a listing with the columns of rocprofv3's `stats_*.csv`.
pub fn write_csv(out: &mut impl Write, rows: impl IntoIterator<Item = Row>) -> io::Result<()> {
    writeln!(out, r#""CodeObj","Vaddr","Instruction","Hitcount","Latency","Stall","Idle","Source""#)?;
    for Row { pc, text, totals: Totals { hits, latency, stall, idle }, source, .. } in rows {
        let (text, source) = (Quoted(&text), Quoted(&source));
        writeln!(out, "{},{},{text},{hits},{latency},{stall},{idle},{source}", pc.code_object, pc.address)?;
    }
    Ok(())
}

/// A CSV field that stays text: a spreadsheet would run one that starts like a formula.
struct Quoted<'a>(&'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.0.starts_with(['=', '+', '-', '@', '\t', '\r']) { "\"'" } else { "\"" })?;
        for (index, part) in self.0.split('"').enumerate() {
            f.write_str(if index == 0 { "" } else { "\"\"" })?;
            f.write_str(part)?;
        }
        f.write_str("\"")
    }
}
