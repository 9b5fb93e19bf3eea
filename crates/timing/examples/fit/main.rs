//! Fits the model to real captures, and measures it on others. `cargo xtask fit` runs this.
//!
//! It takes the folder of the captures and the file to write, and prints the table of errors in docs/timing.md.

mod baseline;
mod search;

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use baseline::Baseline;
use wavetank_timing::machine::Fitted;
use wavetank_timing::replay::{Replay, Times};
use wavetank_trace::capture::{Capture, Selection};

/// A family, the captures that it is fitted to, and those that are held out. A row with none to fit to takes the costs of the row above.
#[rustfmt::skip]
const CAPTURES: &[(&str, &[&str], &[&str])] = &[
    ("Gfx942", &[
        "gfx942-amd-cwsr", "gfx942-amd-perf", "gfx942-amd-shaderdata", "gfx942-aster-load-mixed-reuse-w4",
        "gfx942-aster-load-mixed-w1", "gfx942-aster-load-x1-w4", "gfx942-aster-load-x4-w1", "gfx942-aster-load-x4-w4",
    ], &["gfx942-amd-pcs", "gfx942-aster-load-mixed-w4", "gfx942-aster-load-x2-w1", "gfx942-aster-load-x3-w4"]),
    ("Gfx950", &[
        "gfx950-aiter-fp4-bn128", "gfx950-aiter-fp4-bn128-swizzle", "gfx950-aiter-fp4-skinny", "gfx950-amd-histogram",
        "gfx950-tinygrad-gemm", "gfx950-tinygrad-plus", "gfx950-wave-gemm",
    ], &["gfx950-aiter-fp4-bn64", "gfx950-aiter-fp4-bn64-3stage", "gfx950-amd-scale", "gfx950-tinygrad-gemm64"]),
    // RDNA 2 has one capture and RDNA 3.5 two to fit to, which is too few. They share the costs of RDNA 3.
    ("Gfx1100", &[
        "gfx1100-tinygrad-gemm", "gfx1100-tinygrad-plus", "gfx1100-tinygrad-wave-sync", "gfx1101-amd-float",
        "gfx1151-amd-barrier", "gfx1151-tinygrad-plus",
    ], &["gfx1100-tinygrad-gemm64", "gfx1100-tinygrad-lds-sync"]),
    ("Gfx1030", &[], &["gfx1030-amd-fifo"]),
    ("Gfx1151", &[], &["gfx1151-tinygrad-elementwise", "gfx1151-tinygrad-gemm64"]),
    ("Gfx1201", &[
        "gfx1200-amd-cwsr", "gfx1200-tinygrad-gemm-large", "gfx1201-amd-barriernop", "gfx1201-tinygrad-gemm",
        "gfx1201-tinygrad-handwritten", "gfx1201-tinygrad-plus",
    ], &["gfx1200-amd-sdata", "gfx1200-tinygrad-gemm64", "gfx1201-amd-setpc", "gfx1201-tinygrad-lds-sync"]),
];

/// Where the search starts, for every family.
const START: [f64; 7] = [700.0, 300.0, 1200.0, 1200.0, 600.0, 32.0, 300.0];
/// The weight of putting the time on the right instructions, beside getting its sum right.
const ATTRIBUTION: f64 = 0.5;
/// The weight of staying near the start. Without it, one odd latency in a small capture would decide a cost.
const INERTIA: f64 = 0.1;

/// A dispatch with traced waves.
struct Case {
    name: &'static str,
    replay: Replay,
    measured: Times,
    /// The hits of each class of the baseline.
    classes: baseline::Counts,
}

fn load(folder: &Path, names: &[&'static str]) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for &name in names {
        let capture = Capture::open(&folder.join(name), &Selection::default())?;
        for traces in capture.dispatches() {
            if let Some((replay, measured)) = Replay::load(capture.code(), traces)?.replay {
                let classes = baseline::count(capture.code(), &replay, &measured);
                cases.push(Case { name, replay, measured, classes });
            }
        }
    }
    Ok(cases)
}

fn costs(values: [f64; 7]) -> Fitted {
    let [first_fetch, fetch_miss, kernarg, first_load, far_latency, far_kibibyte, store_latency] =
        values.map(|value| value.round() as i64);
    Fitted { first_fetch, fetch_miss, kernarg, first_load, far_latency, far_kibibyte, store_latency }
}

fn loss(case: &Case, fitted: Fitted) -> f64 {
    let (predicted, total) = (case.replay.predict_with(fitted), case.measured.cycles as f64);
    let pairs = predicted.instructions.iter().zip(&case.measured.instructions);
    let misplaced: f64 = pairs.map(|(predicted, measured)| predicted.cycles.abs_diff(measured.cycles) as f64).sum();
    (predicted.cycles as f64 / total).ln().abs() + ATTRIBUTION * misplaced / total
}

fn fit(cases: &[Case]) -> Fitted {
    // The long kernels that hardly use memory would take most of the time, and decide nothing.
    let cycles =
        |case: &Case, scale: f64| case.replay.predict_with(costs(START.map(|cost| scale * cost))).cycles as f64;
    let matters = |case: &&Case| cycles(case, 2.0) > 1.05 * cycles(case, 1.0);
    let cases: Vec<&Case> = cases.iter().filter(matters).collect();
    costs(search::minimise(START, |values| {
        let moved: f64 = values.iter().zip(START).map(|(value, start)| (value / start).ln().abs()).sum();
        cases.iter().map(|case| loss(case, costs(values))).sum::<f64>() + INERTIA * moved
    }))
}

/// The median and the largest of some errors.
fn summarise(mut errors: Vec<f64>) -> (f64, f64) {
    errors.iter_mut().for_each(|error| *error = error.abs());
    errors.sort_by(f64::total_cmp);
    let at = |index: usize| errors.get(index).copied().unwrap_or(0.0);
    let last = errors.len().saturating_sub(1);
    (at(last / 2).midpoint(at(last.div_ceil(2))), at(last))
}

fn main() -> Result<()> {
    let arguments: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [folder, output] = arguments.first_chunk().context("give the folder of the captures, and the file to write")?;
    let mut rows = String::new();
    let (mut fitted, mut baseline) = (costs(START), Baseline::default());
    let mut all = [[(); 2]; 2].map(|pair| pair.map(|()| Vec::new()));
    println!("| Capture | Held out | Measured cycles a wave | Model | Baseline |\n|---|---|--:|--:|--:|");
    for (family, seen, held_out) in CAPTURES {
        let (seen, held_out) = (load(folder, seen)?, load(folder, held_out)?);
        if !seen.is_empty() {
            (fitted, baseline) = (fit(&seen), Baseline::fit(&seen));
        }
        let first_held_out = all[1][0].len();
        for (cases, is_held_out) in [(&seen, false), (&held_out, true)] {
            for case in cases {
                let Times { waves, cycles, .. } = case.measured;
                let predictions = [case.replay.predict_with(fitted).cycles as f64, baseline.predict(case)];
                let [model, base] = predictions.map(|predicted| predicted / cycles as f64 - 1.0);
                all[usize::from(is_held_out)].iter_mut().zip([model, base]).for_each(|(all, error)| all.push(error));
                let (name, mark, each) = (case.name, if is_held_out { "yes" } else { "" }, cycles / waves as i64);
                println!("| {name} | {mark} | {each} | {:+.0}% | {:+.0}% |", 100.0 * model, 100.0 * base);
            }
        }
        let (median, worst) = summarise(all[1][0][first_held_out..].to_vec());
        writeln!(rows, "    Calibration {{\n        family: Family::{family},\n        median_error: {median:.3},")?;
        writeln!(rows, "        worst_error: {worst:.3},\n        fitted: {fitted:?},\n    }},")?;
    }
    for (set, errors) in ["fitted", "held out"].into_iter().zip(all) {
        let [model, base] =
            errors.map(summarise).map(|(median, worst)| format!("{:.0}%, {:.0}%", 100.0 * median, 100.0 * worst));
        println!("| **Median and worst, {set}** | | | {model} | {base} |");
    }
    let head = "// @generated by `cargo xtask fit`.\n\nuse wavetank_isa::Family;\n\nuse super::{Calibration, Fitted};";
    let text = format!("{head}\n\npub(super) const CALIBRATIONS: [Calibration; {}] = [\n{rows}];\n", CAPTURES.len());
    std::fs::write(output, text).with_context(|| format!("cannot write {}", output.display()))
}
