//! The assembly around one source line or address.

use std::path::Path;
use std::str::FromStr;

use wavetank_trace::Cycle;

use super::sheet::{Sheet, bar};
use crate::model::{Instruction, Kernel, Report};
use crate::words::{self, clip, mean, number};

/// What a window is put around.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// The costliest instruction of a line, in a file whose path ends so. With no path, in any file.
    Line(String, u32),
    /// The instruction at an ELF address.
    Address(u64),
}

impl FromStr for Target {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (file, line) = text.rsplit_once(':').unwrap_or(("", text));
        let target = match text.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok()) {
            Some(address) => Some(Self::Address(address)),
            None => line.parse().ok().map(|line| Self::Line(file.trim_start_matches("./").to_owned(), line)),
        };
        target.ok_or("expected FILE:LINE, LINE or 0xADDRESS")
    }
}

/// No instruction is at the target.
#[derive(Debug, thiserror::Error)]
#[error("no instruction of the traced kernels is at {0}")]
pub struct NoSuchPlace(String);

impl Target {
    fn holds(&self, report: &Report, instruction: &Instruction) -> bool {
        match self {
            Self::Address(address) => instruction.address == *address,
            Self::Line(file, line) => (instruction.stack.iter())
                .any(|place| place.line == *line && Path::new(&report.files[place.file].path).ends_with(file)),
        }
    }

    fn missing(&self, report: &Report) -> NoSuchPlace {
        NoSuchPlace(match self {
            Self::Address(address) => format!("{address:#x}"),
            Self::Line(..) if report.files.is_empty() => "any line: the code has no line table".into(),
            Self::Line(file, line) if file.is_empty() => format!("line {line}"),
            Self::Line(file, line) => format!("{file}:{line}"),
        })
    }
}

/// The instruction that `target` names, with `context` more on each side. Those of the target are marked.
pub fn window(report: &Report, target: &Target, context: usize) -> Result<String, NoSuchPlace> {
    let all = report.kernels.iter().flat_map(|kernel| (0..kernel.instructions.len()).map(move |index| (kernel, index)));
    let held = all.filter(|&(kernel, index)| target.holds(report, &kernel.instructions[index]));
    let costliest = held.min_by_key(|&(kernel, index)| std::cmp::Reverse(kernel.instructions[index].exposed));
    let (kernel, centre): (&Kernel, _) = costliest.ok_or_else(|| target.missing(report))?;

    let (mut rows, mut shown) = (Vec::new(), None);
    let first = centre.saturating_sub(context);
    for of in kernel.instructions[first..].iter().take((centre - first + 1).saturating_add(context)) {
        let home = words::home(of);
        let ran = |text: String| if of.runs > 0 { text } else { String::new() };
        let place = home.filter(|_| home != shown).map(|home| words::place(&report.files, home));
        rows.push(vec![
            format!("{} {:#x}", if target.holds(report, of) { '>' } else { ' ' }, of.address),
            place.unwrap_or_default(),
            ran(mean(kernel.per_wave(of.runs as Cycle))),
            ran(number(of.cycles as f64 / of.runs.max(1) as f64)),
            ran(number(kernel.per_wave(of.exposed))),
            bar(4.0 * kernel.share(of.exposed), 5),
            of.text.clone(),
        ]);
        rows.extend(words::awaited(report, kernel, of).map(|awaited| vec![awaited]));
        shown = home;
    }
    let mut sheet = Sheet::default();
    sheet.line(format!("{}: {} cycles a wave", clip(&kernel.name, 90), number(kernel.per_wave(kernel.cycles))));
    for &place in kernel.instructions[centre].stack.iter().rev() {
        sheet.line(format!("  {}  {}", words::place(&report.files, place), report.source(place).unwrap_or_default()));
    }
    sheet.table("<<>>><<", &["    address", "line", "runs", "each", "exposed", "", ""], rows);
    Ok(sheet.finish())
}
