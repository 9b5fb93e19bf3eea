//! Real captures: against `trace stats`, against what rocprofv3 wrote, and against the plain definition of hiding.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use wavetank_report::diff::Diff;
use wavetank_report::model::State;
use wavetank_report::text;
use wavetank_trace::stats::Stats;
use wavetank_trace::stitch::Stitcher;
use wavetank_trace::wave::{Category, Pc, Records};

use crate::{assert_fits, assert_says, open, page, perfetto, report};

/// Unoptimised, the few larger captures would take a minute.
const MOST_BYTES: u64 = 1 << 20;

fn capture(name: &str) -> PathBuf {
    Path::new(&std::env::var_os("WAVETANK_TEST_CAPTURES").unwrap()).join(name)
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

#[test]
#[ignore = "needs the captures"]
fn every_form_has_the_totals_of_trace_stats() {
    let mut tried = 0;
    for path in children(&capture("")).filter(|path| path.join("expected").exists()) {
        let capture = open(&path);
        if capture.traces().iter().map(|trace| trace.size).sum::<u64>() > MOST_BYTES {
            continue;
        }
        let (report, stats) = (report(&path), Stats::of(&capture, &|_| {}).unwrap());
        let ran = report.kernels.iter().flat_map(|kernel| &kernel.instructions).filter(|of| of.totals.hits > 0);
        let rows: Vec<_> = ran.map(|of| (Pc { code_object: of.code_object, address: of.address }, of.totals)).collect();
        assert_eq!(rows, Vec::from_iter(stats.totals.iter().map(|(&pc, &totals)| (pc, totals.into()))), "{path:?}");
        for kernel in &report.kernels {
            let split: i64 = kernel.time.iter().map(|part| part.cycles).sum();
            assert!((split - kernel.cycles).abs() <= kernel.cycles / 100, "{path:?}: {split} of {}", kernel.cycles);
        }
        assert_fits(&text::summary(&report));
        assert_says(&page(&path), "</html>");

        let events = perfetto::export(&path, &[]);
        let sum =
            |name| events.iter().filter(|of| of.category == "traced wave").map(|of| of.figures[name]).sum::<i64>();
        let totals = report.totals;
        assert_eq!(
            ["hits", "latency", "stall", "idle"].map(sum),
            [totals.hits as i64, totals.latency, totals.stall, totals.idle]
        );
        tried += 1;
    }
    assert!(tried > 0);
}

#[test]
#[ignore = "needs the captures"]
fn waits_are_for_the_loads_that_rocprofv3_lists() {
    for name in ["gfx950-wave-gemm", "gfx942-aster-load-mixed-w4"] {
        let folder = children(&capture(name).join("expected")).find(|path| path.is_dir()).unwrap();
        let read = |path: &Path| serde_json::from_slice::<Value>(&fs::read(path).unwrap()).unwrap();
        let code = read(&folder.join("code.json"));
        let address = |row: &Value| code["code"][row.as_u64().unwrap() as usize][5].as_u64().unwrap();
        let mut expected = BTreeMap::<_, u64>::new();
        for wave in children(&folder).filter(|path| path.to_str().unwrap().contains("_wv")).map(|path| read(&path)) {
            for wait in wave["wave"]["waitcnt"].as_array().unwrap() {
                for load in wait[1].as_array().unwrap() {
                    *expected.entry((address(&wait[0]), address(&load[0]))).or_default() += 1;
                }
            }
        }
        let all = report(&capture(name)).kernels.remove(0).instructions;
        let links = all.iter().flat_map(|wait| wait.waits_for.iter().map(move |load| (wait, load)));
        let found = links.map(|(wait, load)| ((wait.address, all[load.instruction].address), load.count)).collect();
        assert!(!expected.is_empty());
        assert_eq!(expected, found, "{name}");
    }
}

#[test]
#[ignore = "needs the captures"]
fn exposed_time_is_that_of_the_definition() {
    for name in ["gfx950-wave-gemm", "gfx1201-tinygrad-handwritten", "gfx1100-tinygrad-gemm"] {
        let (capture, mut expected) = (open(&capture(name)), BTreeMap::<u64, i64>::new());
        for file in capture.traces() {
            let (mut records, _) = Records::decode(&file.read().unwrap(), &file.options).unwrap();
            let mut stitcher = Stitcher::new(capture.code());
            records.waves.iter_mut().for_each(|wave| _ = stitcher.stitch(wave));
            (0..4).for_each(|simd| add_exposed(&capture, &records, simd, &mut expected));
        }
        let all = report(&self::capture(name)).kernels.remove(0).instructions;
        assert!(all.iter().any(|of| of.exposed < of.cycles), "{name}");
        assert_eq!(
            expected,
            all.iter().filter(|of| of.runs > 0).map(|of| (of.address, of.exposed)).collect(),
            "{name}"
        );
    }
}

/// Section by section as the definition has it, one cycle at a time.
fn add_exposed(capture: &wavetank_trace::capture::Capture, records: &Records, simd: u8, sums: &mut BTreeMap<u64, i64>) {
    let rank = |category, pc| match category {
        Category::Valu => {
            let name = capture.code().instruction(pc).unwrap().unwrap().mnemonic();
            usize::from(!name.contains("mfma") && !name.contains("wmma"))
        }
        Category::Vmem | Category::Flat | Category::Lds => 2,
        Category::Salu | Category::Smem => 3,
        _ => 4,
    };
    let waves = || records.waves.iter().filter(|wave| wave.location.simd == simd);
    let mut spans = [const { Vec::new() }; 5];
    spans[2].extend(records.other_simd.iter().map(|record| (record.time, i64::from(record.cycles))));
    for (entry, pc) in waves().flat_map(|wave| wave.instructions()) {
        let (rank, start, length) = (rank(entry.category, pc), entry.time + entry.stall, entry.duration - entry.stall);
        spans[rank].push((start, length));
        spans[1].extend((rank == 0).then_some((start, length * 3 / 4)));
    }
    let sets = spans.map(|mut spans| {
        spans.sort();
        let queued = spans.into_iter().scan(0, |end, (start, length)| {
            *end = start.max(*end) + length;
            Some(*end - length..*end)
        });
        queued.flatten().collect::<BTreeSet<i64>>()
    });
    let overlap =
        |sets: &[BTreeSet<i64>], from, to| (from..to).filter(|at| sets.iter().any(|set| set.contains(at))).count();
    for wave in waves() {
        let mut until = wave.begin;
        for (entry, pc) in wave.instructions() {
            let (from, issue) = (until.min(entry.time), entry.time + entry.stall);
            let hidden = match rank(entry.category, pc) {
                0 => overlap(&sets[..1], from, issue).max(overlap(&sets[1..2], from, issue)),
                4 => overlap(&sets[..4], from, entry.end()),
                rank => overlap(&sets[rank..=rank], from, issue).max(overlap(&sets[..rank], from, entry.end())),
            };
            *sums.entry(pc.address).or_default() += entry.end() - from - hidden as i64;
            until = until.max(entry.end());
        }
    }
}

#[test]
#[ignore = "needs the captures"]
fn the_diffs_of_the_fp4_gemms_find_what_changed() {
    let diff = |a: &str, b: &str| {
        let [a, b] = [a, b].map(|name| report(&capture(&format!("gfx950-aiter-fp4-{name}"))));
        Diff::of(&a, &b).kernels.remove(0)
    };
    let thousands = |cycles: f64| (cycles / 1000.0).round();

    let stages = diff("bn64", "bn64-3stage");
    let time = &stages.time[0];
    assert_eq!((time.state, thousands(time.cycles.a), thousands(time.cycles.b)), (State::Wait, 37.0, 21.0));
    assert_eq!(stages.lines[0].place.b.as_deref(), Some("gemm_afp4wfp4.py:97"));
    assert_eq!(stages.instructions[0].b.as_ref().unwrap().text, "s_waitcnt vmcnt(6) lgkmcnt(0)");
    // Triton asked for 98,304 bytes. The trace's header is that of a chip with smaller blocks.
    assert_eq!(stages.lds_bytes.a, Some(98_304_u32.next_multiple_of(1280)));

    let swizzle = diff("bn128", "bn128-swizzle");
    let time = &swizzle.time[0];
    assert_eq!((time.state, thousands(time.cycles.a), thousands(time.cycles.b)), (State::Barrier, 5.0, 15.0));
    let barrier = &swizzle.instructions[1];
    assert_eq!([&barrier.a, &barrier.b].map(|side| side.as_ref().unwrap().text.as_str()), ["s_barrier"; 2]);
}
