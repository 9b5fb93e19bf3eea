//! Diffs of builds in which addresses and lines have moved.

use std::fs;

use wavetank_report::diff::{Diff, Pair};
use wavetank_report::model::State;

use crate::made_up::{MadeUp, SUM, usual};
use crate::{assert_says, report};

/// [`SUM`], three lines and two instructions further on, with other registers.
fn moved() -> String {
    format!("\n\nv_nop\nv_nop{}", SUM.replace("v5", "v7"))
}

fn faster(text: &str) -> i64 {
    if text.contains("vmcnt(0)") { 46 } else { usual(text) }
}

#[test]
#[ignore = "needs LLVM"]
fn lines_and_instructions_are_aligned_with_or_without_the_sources() {
    let (a, b) = (MadeUp::assemble(SUM), MadeUp::assemble(&moved()));
    for has_sources in [true, false] {
        if !has_sources {
            [&a, &b].into_iter().for_each(|code| fs::remove_file(&code.source).unwrap());
        }
        let diff = Diff::of(&report(a.record(usual)), &report(b.record(faster)));
        let kernel = &diff.kernels[0];
        assert_eq!(kernel.wave_cycles.change(), 8.0 - 2500.0);
        assert_eq!((kernel.time[0].state, kernel.time[0].cycles.change()), (State::Wait, -2500.0));

        let line = &kernel.lines[0];
        assert_eq!(line.place, Pair { a: Some("sum.s:10".into()), b: Some("sum.s:13".into()) });
        assert_eq!(line.cycles, Pair { a: 3000.0, b: 500.0 });
        assert_eq!(kernel.lines.iter().filter(|line| line.place.b.is_none()).count(), 0);

        let (paired, added): (Vec<_>, Vec<_>) = kernel.instructions.iter().partition(|of| of.a.is_some());
        assert!(paired.iter().all(|of| of.b.as_ref().unwrap().address == of.a.as_ref().unwrap().address + 8));
        assert_eq!((paired.len(), added.len()), (11, 2));
        assert_says(&diff.text(), "sum.s:12 → sum.s:15 4,240 1,740 -2,500 10 424 → 174");
    }
}

#[test]
#[ignore = "needs LLVM"]
fn without_a_line_table_a_renamed_kernel_is_aligned_by_instruction() {
    let (a, b) = (MadeUp::assemble(SUM), MadeUp::assemble_as("sum_v2", "sum.s", &moved(), &[]));
    let diff = Diff::of(&report(a.record(usual)), &report(b.record(faster)));
    assert!(diff.kernels[0].lines.is_empty());
    assert_says(&diff.text(), "sum → sum_v2");
    assert_says(&diff.text(), "B has no line table");
    assert_says(&diff.text(), "3,000 500 -2,500 s_waitcnt vmcnt(0) lgkmcnt(0)");
}

#[test]
#[ignore = "needs LLVM"]
fn a_capture_does_not_differ_from_itself() {
    let report = report(MadeUp::assemble(SUM).record(usual));
    let kernel = Diff::of(&report, &report).kernels.remove(0);
    assert!(kernel.lines.iter().all(|line| line.place.a == line.place.b && line.cycles.change() == 0.0));
    assert!(kernel.instructions.iter().all(|of| of.a.as_ref().unwrap().address == of.b.as_ref().unwrap().address));
}
