//! A diff as text.

use super::{Diff, KernelDiff, Pair, cycles};
use crate::text::MOST_LINES;
use crate::text::sheet::{Sheet, WIDTH};
use crate::words::{clip, mean, number, percent};

/// A row is left out if it changed by less than so much of a wave's time.
const NEGLIGIBLE: f64 = 0.003;

impl Diff {
    /// The diff in at most [`MOST_LINES`] lines, with the kernels that changed most.
    pub fn text(&self) -> String {
        let mut sheets = [10, 8, 6, 4, 2].into_iter().map(|rows| self.write(3, rows));
        sheets.find(|sheet| sheet.len() <= MOST_LINES).unwrap_or_else(|| self.write(1, 6)).finish()
    }

    fn write(&self, most_kernels: usize, rows: usize) -> Sheet {
        let mut sheet = Sheet::default();
        for (side, name, warnings, unpaired) in [
            ("A", &self.names.a, &self.warnings.a, &self.unpaired.a),
            ("B", &self.names.b, &self.warnings.b, &self.unpaired.b),
        ] {
            sheet.line(format!("{side}  {name}"));
            warnings.iter().take(2).for_each(|warning| sheet.wrap("   missing: ", warning, 3));
            if !unpaired.is_empty() {
                sheet.wrap("   not compared: ", &unpaired.join(", "), 2);
            }
        }
        let mut kernels: Vec<&KernelDiff> = self.kernels.iter().collect();
        kernels.sort_by(|x, y| y.duration.change().abs().total_cmp(&x.duration.change().abs()));
        if kernels.is_empty() {
            sheet.heading(
                "No kernel has traced waves in both. To compare kernels whose names differ, narrow each to one.",
            );
        } else if kernels.len() > 1 {
            let row = |of: &&KernelDiff| vec![growth(of.wave_cycles), growth(of.duration), of.name.b.clone()];
            let mut listed: Vec<_> = kernels.iter().take(rows).map(row).collect();
            listed.extend((kernels.len() > rows).then(|| vec![format!("and {} more", kernels.len() - rows)]));
            sheet.table("<><", &["Wave time", "duration", "kernel"], listed);
        }
        kernels.into_iter().take(most_kernels).for_each(|kernel| describe(&mut sheet, kernel, rows));
        sheet
    }
}

fn signed(text: String) -> String {
    if text.starts_with('-') || text.trim_end_matches('%') == "0" { text } else { format!("+{text}") }
}

fn growth(pair: Pair<f64>) -> String {
    signed(percent(pair.growth()))
}

/// `x`, or `x → y` if they differ.
fn both(Pair { a, b }: Pair<String>) -> String {
    if a == b { a } else { format!("{a} → {b}") }
}

/// The same for what one side may lack.
fn either<T>(pair: &Pair<Option<T>>, text: impl Fn(&T) -> String) -> String {
    both(Pair { a: &pair.a, b: &pair.b }.map(|side| side.as_ref().map_or("-".into(), &text)))
}

/// The cells that every table begins with.
fn row(name: String, cycles: Pair<f64>, more: impl IntoIterator<Item = String>) -> Vec<String> {
    [name, number(cycles.a), number(cycles.b), signed(number(cycles.change()))].into_iter().chain(more).collect()
}

fn describe(sheet: &mut Sheet, kernel: &KernelDiff, most: usize) {
    let name = clip(&both(kernel.name.clone()), WIDTH - 6);
    sheet.heading(format!("━━ {name} {}", "━".repeat(WIDTH - 4 - name.chars().count())));
    for (what, cycles) in [("a wave   ", kernel.wave_cycles), ("duration ", kernel.duration)] {
        sheet.line(format!("  {what}  {} cycles ({})", both(cycles.map(number)), growth(cycles)));
    }
    let units = kernel.utilisation.iter().map(|(unit, busy)| format!("{} {}", unit.words(), both(busy.map(percent))));
    sheet.line(format!("  busy       {}", units.collect::<Vec<_>>().join(", ")));
    let [vgprs, lds] = [&kernel.vgprs, &kernel.lds_bytes].map(|pair| either(pair, |&amount| number(amount.into())));
    let waves = both(kernel.occupancy.map(|waves| format!("{waves:.1}")));
    sheet.line(format!("  occupancy  {waves} waves on a SIMD; {vgprs} VGPRs, {lds} bytes of LDS"));
    kernel.notes.iter().for_each(|note| sheet.wrap("  note       ", note, 2));

    let matters =
        |cycles: Pair<f64>| cycles.change().abs() >= NEGLIGIBLE * kernel.wave_cycles.a.max(kernel.wave_cycles.b);
    let time = kernel.time.iter().map(|time| {
        let units = time.units.iter().filter(|(_, cycles)| matters(**cycles));
        let units = units.map(|(unit, cycles)| format!("{} {}", unit.words(), signed(number(cycles.change()))));
        row(time.state.words().into(), time.cycles, [units.collect::<Vec<_>>().join(", ")])
    });
    sheet.table("<>>><", &["Cycles a wave", "A", "B", "change", ""], time.collect());

    let loops =
        kernel.loops.iter().map(|of| (of, cycles(of, |side| side.cycles))).filter(|(_, cycles)| matters(*cycles));
    let loops = loops.take(most.div_ceil(2)).map(|(of, cycles)| {
        let rounds = [either(of, |side| mean(side.iterations)), either(of, |side| number(side.cycles_per_iteration))];
        row(either(of, |side| side.place.clone()), cycles, rounds)
    });
    sheet.table("<>>>>>", &["Loops", "A", "B", "change", "iterations", "cycles each"], loops.collect());

    let lines = kernel.lines.iter().filter(|line| matters(line.cycles)).take(most).map(|line| {
        row(clip(&either(&line.place, String::clone), 56), line.cycles, [line.text.clone().unwrap_or_default()])
    });
    sheet.table("<>>><", &["Source lines", "A", "B", "change", ""], lines.collect());

    let changed = kernel.instructions.iter().map(|of| (of, cycles(of, |side| side.cycles)));
    let rows = changed.filter(|(_, cycles)| matters(*cycles)).take(most).filter_map(|(of, cycles)| {
        let newest = of.b.as_ref().or(of.a.as_ref())?;
        let text = match (&of.a, &of.b) {
            (Some(a), Some(b)) if b.text.starts_with("s_wait") && a.text != b.text => {
                format!("{} → {}", a.text, b.text.split_once(' ').unwrap_or_default().1)
            }
            _ => newest.text.clone(),
        };
        let place = newest.place.clone().unwrap_or_default();
        Some(row(either(of, |side| format!("{:#x}", side.address)), cycles, [place, text]))
    });
    sheet.table("<>>><<", &["Instructions", "A", "B", "change", "", ""], rows.collect());
}
