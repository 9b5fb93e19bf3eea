//! Totals beside the code, and their form as CSV.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::{self, Write};
use std::iter::Peekable;

use wavetank_isa::{DecodeError, Instruction};

use super::Totals;
use crate::Cycle;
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
    bare_listing(code, totals).map(|row| if row.is_heading { row } else { Row { source: code.source(row.pc), ..row } })
}

/// [`listing`] without the source lines of the instructions.
pub fn bare_listing<'a>(code: &'a Code, totals: &'a BTreeMap<Pc, Totals>) -> impl Iterator<Item = Row> + 'a {
    let row = |pc, instruction: Result<Instruction, DecodeError>, totals| {
        let mut text = String::with_capacity(64);
        // Writing to a string cannot fail.
        let _ = match instruction {
            Ok(instruction) => write!(text, "{instruction}"),
            Err(error) => write!(text, "<{error}>"),
        };
        Row { pc, is_heading: false, text, totals, source: String::new() }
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
    // Formatting each row by `write!` would take longer than decoding a few megabytes of trace.
    let (mut line, mut digits) = (String::new(), itoa::Buffer::new());
    for Row { pc, text, totals, source, .. } in rows {
        line.clear();
        for number in [pc.code_object, pc.address] {
            line.extend([digits.format(number), ","]);
        }
        push_quoted(&mut line, &text);
        for number in [totals.hits as Cycle, totals.latency, totals.stall, totals.idle] {
            line.extend([",", digits.format(number)]);
        }
        line.push(',');
        push_quoted(&mut line, &source);
        line.push('\n');
        out.write_all(line.as_bytes())?;
    }
    Ok(())
}

/// Adds a field that stays text: a spreadsheet would run one that starts like a formula.
fn push_quoted(line: &mut String, text: &str) {
    let opening = if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { "\"'" } else { "\"" };
    let escaped = text.contains('"').then(|| text.replace('"', "\"\""));
    line.extend([opening, escaped.as_deref().unwrap_or(text), "\""]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_paths_stay_text() {
        let (pc, totals) = (Pc { code_object: 1, address: 2 }, Totals { hits: 3, latency: 4, stall: 5, idle: -6 });
        let mut csv = Vec::new();
        write_csv(&mut csv, [Row { pc, is_heading: true, text: "; a\",b".into(), totals, source: "=1+1:7".into() }])
            .unwrap();
        assert_eq!(str::from_utf8(&csv).unwrap().lines().nth(1), Some(r#"1,2,"; a"",b",3,4,5,-6,"'=1+1:7""#));
    }
}
