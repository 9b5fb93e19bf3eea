//! A report as text: all that matters of a capture on two screens, or the assembly around one place.

mod kernel;
pub(crate) mod sheet;
mod window;

pub use window::{NoSuchPlace, Target, window};

use crate::model::Report;
use crate::words::{clip, count, number, percent};
use sheet::Sheet;

/// No report is longer.
pub const MOST_LINES: usize = 120;
/// A kernel after the first is described only if it took so much of the time.
const WORTH_DESCRIBING: f64 = 0.1;
/// The most rows that a kernel's tables are given.
const MOST_ROWS: usize = 12;

/// The report, in at most [`MOST_LINES`] lines.
pub fn summary(report: &Report) -> String {
    // The tables give way first, and then the kernels after the first.
    let ways = (1..=3)
        .rev()
        .flat_map(|kernels| (if kernels > 1 { 4 } else { 1 }..=MOST_ROWS).rev().map(move |rows| (kernels, rows)));
    let mut sheets = ways.map(|(kernels, rows)| write(report, kernels, rows));
    sheets.find(|sheet| sheet.len() <= MOST_LINES).unwrap_or_else(|| write(report, 0, 1)).finish()
}

fn write(report: &Report, most_kernels: usize, rows: usize) -> Sheet {
    let mut sheet = Sheet::default();
    let waves = report.kernels.iter().map(|kernel| kernel.waves).sum();
    let facts = [report.target.clone(), count(report.traces as u64, "trace"), count(waves, "traced wave")];
    let instructions = count(report.totals.hits, "instruction");
    sheet.line(format!("{}: {}, {instructions}", clip(&report.name, 50), facts.join(", ").trim_start_matches(", ")));

    if !report.warnings.is_empty() {
        sheet.heading(if report.lower_bounds { "Missing, so the figures are lower bounds" } else { "Missing" });
        report.warnings.iter().take(rows.min(4)).for_each(|warning| sheet.wrap("  - ", warning, 4));
        if let more @ 1.. = report.warnings.len().saturating_sub(rows.min(4)) {
            sheet.line(format!("  and {more} more, which --json lists"));
        }
    }
    if report.kernels.is_empty() {
        sheet.heading("No wave of any kernel is in the traces.");
    }

    let durations: Vec<f64> =
        report.kernels.iter().map(|kernel| kernel.duration() * kernel.dispatches.len() as f64).collect();
    let share = |index: usize| durations[index] / durations.iter().sum::<f64>().max(1.0);
    if report.kernels.len() > 1 {
        let row = |(index, kernel): (usize, &crate::model::Kernel)| {
            let wave = if kernel.waves > 0 { number(kernel.per_wave(kernel.cycles)) } else { "not traced".into() };
            let dispatches = number(kernel.dispatches.len() as f64);
            vec![percent(share(index)), dispatches, number(kernel.duration()), wave, kernel.name.clone()]
        };
        let mut listed: Vec<_> = report.kernels.iter().enumerate().take(rows.max(3)).map(row).collect();
        let more = report.kernels.len() - listed.len();
        listed.extend((more > 0).then(|| vec![format!("and {more} more")]));
        let head = ["Kernels", "dispatches", "cycles each", "cycles a wave", "name (--kernel NAME describes one)"];
        sheet.table("<>>><", &head, listed);
    }
    for (index, kernel) in report.kernels.iter().enumerate().take(most_kernels) {
        if index == 0 {
            kernel::describe(&mut sheet, report, kernel, rows);
        } else if share(index) >= WORTH_DESCRIBING {
            kernel::describe_briefly(&mut sheet, report, kernel);
        }
    }
    sheet
}
