//! The figures that `--profile` writes beside its traces, and limits.

use std::fs;

use wavetank_report::limit::Limit;
use wavetank_report::{Report, text};
use wavetank_trace::modelled::{InstructionFigures, ModelError, Modelled};

use crate::made_up::{MadeUp, SUM, usual};
use crate::{assert_says, instruction, report};

/// Gives the loads of [`SUM`] bank conflicts of 4 ways, and 8 cache lines where 2 would do.
pub fn add_side_file(code: &MadeUp) {
    let kernel = report(code.path()).kernels.remove(0);
    let figures = |start| InstructionFigures {
        code_object: 3,
        address: instruction(&kernel, start).address,
        executions: 10,
        lanes: 32,
        active_lanes: 240,
        ..InstructionFigures::default()
    };
    let file = Modelled {
        version: Modelled::VERSION,
        card: "RX 7900 XTX".into(),
        kernel: kernel.symbol.clone().unwrap(),
        error: ModelError { median: 0.12, worst: 0.4, extrapolated: false },
        kernel_cycles: 20_000,
        clock_hz: 2_000_000_000,
        flops: 6_000_000,
        memory_bytes: 3_000_000,
        peak_flops_per_second: 60e12,
        peak_bytes_per_second: 1e12,
        instructions: vec![
            InstructionFigures { lds_cycles: 40, lds_conflict_cycles: 30, ..figures("ds_load") },
            InstructionFigures { cache_lines: 80, ideal_cache_lines: 20, cache_hits: 8, ..figures("global_load_b64") },
        ],
        ..Modelled::default()
    };
    fs::write(code.path().join("run_5_modelled_1.json"), serde_json::to_vec(&file).unwrap()).unwrap();
}

fn breaches(report: &Report, limit: &str) -> Option<usize> {
    limit.parse::<Limit>().unwrap().breaches(report).ok().map(|breaches| breaches.len())
}

#[test]
#[ignore = "needs LLVM"]
fn modelled_figures_are_labelled_and_can_be_held_to_limits() {
    let code = MadeUp::assemble(SUM);
    let measured = report(code.record(usual));
    assert_eq!(breaches(&measured, "lds-conflicts=0"), None);
    assert_eq!(["wave-cycles=4252", "wave-cycles=4251"].map(|limit| breaches(&measured, limit)), [Some(0), Some(1)]);

    add_side_file(&code);
    let report = report(code.path());
    let summary = text::summary(&report);
    assert_says(
        &summary,
        "modelled, for RX 7900 XTX. The error in a wave's time is 12% at the median and 40% at worst",
    );
    assert_says(&summary, "10 µs a dispatch: 600 GFLOP/s (1.0% of peak), 300 GB/s (30% of peak)");
    assert_says(&summary, "2 FLOP a byte, and the roofs meet at 60, so bandwidth is the limit");
    assert_says(
        &summary,
        "75% of LDS cycles are bank conflicts, 25% coalesced, 10% cache hits (modelled), 75% of lanes",
    );
    assert_says(&summary, "Memory accesses are scattered. Their bytes would fit in 25%");
    for (name, met, missed) in [
        ("lds-conflicts", "75%", "74"),
        ("coalescing", "25", "26"),
        ("cache-hits", "10", "11"),
        ("active-lanes", "75", "76"),
        ("roofline", "29.9", "31"),
        ("microseconds", "10.1", "9"),
        ("occupancy", "7", "8"),
        ("matrix-busy", "0", "1"),
        ("duration", "8504", "8503"),
    ] {
        assert_eq!(
            [met, missed].map(|worst| breaches(&report, &format!("{name}={worst}"))),
            [Some(0), Some(1)],
            "{name}"
        );
    }
}
