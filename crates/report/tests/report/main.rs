//! Reports of made-up traces, whose every cycle is known, and of real captures.
#![allow(clippy::unwrap_used, clippy::panic, reason = "the tests' helpers fail by panicking too")]

mod bad_input;
mod diff;
mod figures;
mod made_up;
mod modelled;
mod page;
mod perfetto;
mod real;
#[path = "../../../trace/tests/decode/recorder.rs"]
mod recorder;

use std::path::Path;

use wavetank_report::model::{Instruction, Kernel};
use wavetank_report::{Analysis, Options, Report};
use wavetank_trace::capture::{Capture, Selection};

fn open(path: &Path) -> Capture {
    Capture::open(path, &Selection::default()).unwrap()
}

fn report_with(path: &Path, options: &Options) -> Report {
    Analysis::of(&open(path), options, &|_| {}).unwrap().report
}

fn report(path: &Path) -> Report {
    report_with(path, &Options::default())
}

fn page(path: &Path) -> String {
    let (capture, mut page) = (open(path), Vec::new());
    let analysis = Analysis::of(&capture, &Options { timelines: true, ..Options::default() }, &|_| {}).unwrap();
    wavetank_report::html::write(&analysis, &mut page).unwrap();
    String::from_utf8(page).unwrap()
}

/// The first instruction that starts so.
#[track_caller]
fn instruction<'a>(kernel: &'a Kernel, start: &str) -> &'a Instruction {
    kernel.instructions.iter().find(|instruction| instruction.text.starts_with(start)).unwrap()
}

/// Whether `text` has `words`, wherever its lines are broken.
#[track_caller]
fn assert_says(text: &str, words: &str) {
    assert!(text.split_whitespace().collect::<Vec<_>>().join(" ").contains(words), "expected {words:?} in:\n{text}");
}

#[track_caller]
fn assert_fits(text: &str) {
    assert!(text.lines().count() <= 120, "{text}");
    assert!(text.lines().all(|line| line.chars().count() <= 120 && !line.contains(char::is_control)), "{text}");
}
