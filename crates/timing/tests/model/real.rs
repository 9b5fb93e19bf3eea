//! Replays of real captures.

use std::fs;
use std::path::{Path, PathBuf};

use wavetank_timing::replay::{Replay, Times};
use wavetank_trace::capture::{Capture, Selection};

fn folder(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("WAVETANK_TEST_CAPTURES").unwrap()).join(name)
}

/// The measured and the predicted times, and the predicted time in `s_waitcnt`.
fn replay(path: &Path) -> Option<(Times, Times, i64)> {
    let capture = Capture::open(path, &Selection::default()).unwrap();
    let (replay, measured) = Replay::load(capture.code(), capture.traces()).unwrap().replay?;
    let predicted = replay.predict();
    let is_wait =
        |pc| capture.code().instruction(pc).is_some_and(|found| found.is_ok_and(|it| it.mnemonic() == "s_waitcnt"));
    let waits =
        replay.pcs().zip(&predicted.instructions).filter(|&(pc, _)| is_wait(pc)).map(|(_, spent)| spent.cycles).sum();
    Some((measured, predicted, waits))
}

#[test]
#[ignore = "needs the captures"]
fn a_replay_runs_every_instruction_and_comes_near() {
    for name in [
        "gfx942-amd-perf",
        "gfx942-aster-load-x2-w1",
        "gfx950-wave-gemm",
        "gfx1100-tinygrad-gemm64",
        "gfx1151-amd-barrier",
        "gfx1201-amd-barriernop",
        "gfx1200-amd-sdata",
    ] {
        let (measured, predicted, _) = replay(&folder(name)).unwrap();
        let hits = |times: &Times| (times.waves, times.instructions.iter().map(|spent| spent.hits).collect::<Vec<_>>());
        assert_eq!(hits(&predicted), hits(&measured), "{name}");
        assert!((predicted.cycles as f64 / measured.cycles as f64 - 1.0).abs() < 0.2, "{name}");
    }
}

#[test]
#[ignore = "needs the captures"]
fn a_third_stage_hides_the_wait_for_memory() {
    let [(two, two_waits), (three, three_waits)] =
        ["gfx950-aiter-fp4-bn64", "gfx950-aiter-fp4-bn64-3stage"].map(|name| {
            let (_, predicted, waits) = replay(&folder(name)).unwrap();
            (predicted.cycles as f64 / predicted.waves as f64, waits as f64 / predicted.waves as f64)
        });
    assert!(three <= 0.85 * two, "{three} against {two}");
    assert!(two_waits - three_waits > 0.75 * (two - three), "{three_waits} against {two_waits}");
}

#[test]
#[ignore = "needs the captures"]
fn a_damaged_trace_is_replayed_to_its_end() {
    let rng = &mut fastrand::Rng::with_seed(1);
    for name in ["gfx942-aster-load-x4-w4", "gfx1151-amd-barrier", "gfx1201-amd-barriernop"] {
        let (copy, files) = (tempfile::tempdir().unwrap(), fs::read_dir(folder(name)).unwrap().flatten());
        let files = files.flat_map(|entry| match fs::read_dir(entry.path()) {
            Ok(within) => within.flatten().collect(),
            Err(_) => vec![entry],
        });
        let mut trace = None;
        for file in files.filter(|file| file.path().is_file()) {
            let (path, bytes) = (copy.path().join(file.file_name()), fs::read(file.path()).unwrap());
            fs::write(&path, &bytes).unwrap();
            trace = trace.or(path.extension().is_some_and(|extension| extension == "att").then_some((path, bytes)));
        }
        let (path, whole) = trace.unwrap();
        let mut replayed = 0;
        for _ in 0..100 {
            let mut bytes = whole.clone();
            (0..8).for_each(|_| bytes[rng.usize(8..whole.len())] = rng.u8(..));
            fs::write(&path, bytes).unwrap();
            if let Some((measured, predicted, _)) = replay(copy.path()) {
                assert_eq!(predicted.waves, measured.waves, "{name}");
                replayed += 1;
            }
        }
        assert!(replayed > 20, "{name}: {replayed}");
    }
}
