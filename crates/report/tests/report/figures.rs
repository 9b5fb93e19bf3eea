//! The figures of a report, where each can be worked out by hand.

use std::fs;

use wavetank_report::model::{Line, State, Unit};
use wavetank_report::{Analysis, Options, text};
use wavetank_trace::token::{Field, Kind};
use wavetank_trace::wave::Category;

use crate::made_up::{MadeUp, SUM, marked, usual, wave};
use crate::{assert_fits, assert_says, instruction, open, report, report_with};

#[test]
#[ignore = "needs LLVM"]
fn every_cycle_of_a_wave_is_counted_once() {
    let report = report(MadeUp::assemble(SUM).record(usual));
    let kernel = &report.kernels[0];
    // 2 instructions, 10 rounds of 6 and two waits, and the end.
    assert_eq!((kernel.waves, kernel.cycles), (2, 2 * (2 * 4 + 10 * (6 * 4 + 100 + 300) + 4)));
    assert_eq!(kernel.time.iter().map(|part| part.cycles).sum::<i64>(), kernel.cycles);
    assert_eq!(kernel.spent(State::Wait, Some(Unit::Memory)), (8000, 8000));
    assert_eq!(kernel.spent(State::Wait, Some(Unit::Scalar)).0, 8);
    assert_eq!(kernel.spent(State::Issue, Some(Unit::Valu)).0, 40);
    assert_eq!(kernel.busy(Unit::Valu), 40.0 / kernel.cycles as f64);
}

#[test]
#[ignore = "needs LLVM"]
fn a_wait_is_traced_to_its_loads() {
    let report = report(MadeUp::assemble(SUM).record(usual));
    let kernel = &report.kernels[0];
    let awaited = |wait| -> Vec<_> {
        let accesses = instruction(kernel, wait).waits_for.iter();
        accesses
            .map(|of| (kernel.instructions[of.instruction].mnemonic(), of.count, of.last, of.lead, of.waited))
            .collect()
    };
    assert_eq!(awaited("s_waitcnt vmcnt(1)"), [("global_load_b32", 20, 20, 20 * 9, 20 * 100)]);
    assert_eq!(
        awaited("s_waitcnt vmcnt(0)"),
        [("global_load_b64", 20, 20, 20 * 109, 20 * 300), ("ds_load_b32", 20, 0, 0, 0)]
    );
    let summary = text::summary(&report);
    assert_says(&summary, "s_waitcnt vmcnt(0) lgkmcnt(0) ← global_load_b64 at line 6, and 1 more");
    assert_says(&summary, "1. Memory latency is not hidden. 94% of a wave's time is exposed");
    assert_says(&summary, "(sum.s:6), which takes 409 cycles and is issued 109 ahead");
}

#[test]
#[ignore = "needs LLVM"]
fn another_waves_work_hides_a_wait_and_changes_the_ranking() {
    let code =
        MadeUp::assemble("\ns_nop 0\ns_waitcnt vmcnt(0)\ns_waitcnt lgkmcnt(0)\n.rept 60\nv_nop\n.endr\ns_endpgm\n");
    let mut recorder = code.launch(0);
    (0..2).for_each(|slot| recorder.start(slot));
    [1, 1, 1, 0].into_iter().for_each(|slot| recorder.run(slot, Category::Immed));
    // While wave 0 waits for 64 cycles, wave 1 issues in 60 of them. Its next wait, of 40, has no such company.
    for _ in 0..60 {
        recorder.time += 1;
        recorder.writer.write(recorder.time, Kind::ValuInst, &[(Field::Slot, 1)]).unwrap();
    }
    recorder.run(0, Category::Immed);
    recorder.time += 36;
    recorder.run(0, Category::Immed);
    (0..2).for_each(|slot| recorder.end(slot));
    let report = report(code.save(1, recorder));
    let cost = |start| Some(instruction(&report.kernels[0], start)).map(|wait| (wait.cycles, wait.exposed)).unwrap();
    assert_eq!([cost("s_waitcnt vmcnt"), cost("s_waitcnt lgkmcnt")], [(4 + 64, 4 + 4), (4 + 40, 4 + 40)]);
    let summary = text::summary(&report);
    let table = &summary[summary.find("\nInstructions").unwrap()..];
    assert!(table.find("lgkmcnt").unwrap() < table.find("vmcnt").unwrap(), "{summary}");
}

#[test]
#[ignore = "needs LLVM"]
fn loops_nest_and_a_block_out_of_line_is_none() {
    let code = MadeUp::assemble(
        "
        s_branch .Lrare
    .Louter:
        v_nop
    .Linner:
        v_nop
        s_cbranch_scc1 .Linner
        s_cbranch_scc0 .Louter
        s_endpgm
    .Lrare:
        v_nop
        s_branch .Louter
    ",
    );
    let report = report(code.record(usual));
    let loops = report.kernels[0].loops.iter();
    let loops: Vec<_> =
        loops.map(|of| (of.place.unwrap().line, of.parent, of.entries, of.iterations, of.cycles)).collect();
    assert_eq!(loops, [(8, None, 2, 20, 20 * (8 + 80)), (7, Some(0), 20, 200, 200 * 8)]);
}

#[test]
#[ignore = "needs LLVM"]
fn occupancy_has_its_limit_and_the_next_step() {
    let report = report(MadeUp::assemble(SUM).record(usual));
    let occupancy = &report.kernels[0].occupancy;
    let limit = occupancy.limit.as_ref().unwrap();
    assert_eq!((occupancy.mean, occupancy.peak, limit.workgroup_size, limit.lds_bytes), (1.0, 1, 64, 1024));
    // A SIMD has 1,536 VGPRs, and hands them out in blocks of 24.
    assert_eq!((limit.waves_per_simd, limit.limited_by), (7, "VGPRs"));
    assert_says(&text::summary(&report), "8 would fit with at most 192 VGPRs");
}

#[test]
#[ignore = "needs LLVM"]
fn cost_rolls_up_through_inlined_calls() {
    let code = MadeUp::compile(
        "static int fetch(volatile global int *p) {
            return *p;
        }
        static int twice(volatile global int *p) {
            int a = fetch(p);
            return a + fetch(p + 1);
        }
        kernel void k(global int *p) {
            int a = twice(p);
            p[9] = a * fetch(p + 5);
        }",
    );
    let report = report(code.record(usual));
    fn tree(lines: &[Line]) -> String {
        let mut lines: Vec<_> = lines.iter().filter(|line| line.cycles >= 600).collect();
        lines.sort_by_key(|line| line.place);
        lines.iter().map(|line| format!("{}x{}[{}]", line.place.line, line.cycles / 600, tree(&line.inlined))).collect()
    }
    // Each of the three loads is waited for, in two waves. Clang inlines the kernel's body at its own first line.
    assert_eq!(tree(&report.kernels[0].lines), "8x3[9x2[5x1[2x1[]]6x1[2x1[]]]10x1[2x1[]]]");
    let summary = text::summary(&report);
    assert_says(&summary, "int a = twice(p); kernel.cl:5 > kernel.cl:2");
    assert_says(
        &text::window(&report, &"kernel.cl:6".parse().unwrap(), 1).unwrap(),
        "kernel.cl:6 return a + fetch(p + 1);",
    );
}

#[test]
#[ignore = "needs LLVM"]
fn a_source_comes_from_a_map_or_else_a_snapshot_or_else_its_own_path() {
    let code = MadeUp::assemble(SUM);
    let path = code.record(usual);
    let second_line = |maps: &[String]| {
        let source_maps = maps.iter().map(|map| map.parse().unwrap()).collect();
        let report = report_with(path, &Options { source_maps, ..Options::default() });
        report.files[0].lines.as_ref().map(|lines| lines[1].trim().to_owned())
    };
    assert_eq!(second_line(&[]).unwrap(), "s_load_b64 s[0:1], s[0:1], 0");

    let tree = code
        .source
        .iter()
        .rev()
        .fold(serde_json::json!("source_0_sum.s"), |tree, part| serde_json::json!({ part.to_str().unwrap(): tree }));
    fs::write(path.join("snapshots.json"), tree.to_string()).unwrap();
    fs::write(path.join("source_0_sum.s"), b"\xef\xbb\xbfone\r\nsnapshot \xff\r\n").unwrap();
    assert_eq!(second_line(&[]).unwrap(), "snapshot \u{fffd}");

    fs::write(path.join("sum.s"), "one\nmapped").unwrap();
    let (folder, file) = (path.display(), code.source.display());
    for map in [format!("{folder}/src/={folder}"), format!("{file}={folder}/sum.s")] {
        assert_eq!(second_line(&["/elsewhere=.".into(), map]).unwrap(), "mapped");
    }

    [code.source.clone(), path.join("snapshots.json")].into_iter().for_each(|file| fs::remove_file(file).unwrap());
    assert_says(&text::summary(&report(path)), "sum.s is not in the capture or on this machine. --source-map");
}

#[test]
#[ignore = "needs LLVM"]
fn markers_make_scopes_and_points() {
    let report = report(MadeUp::assemble(&marked("main loop")).record(usual));
    let kernel = &report.kernels[0];
    let markers: Vec<_> = kernel.markers.iter().map(|of| (of.name.as_str(), of.count, of.cycles)).collect();
    // The outer scope is never left, so it lasts from a wave's first token to its end.
    let fetch = 4 + 100 + 4 + 300 + 4;
    assert_eq!(
        markers,
        [("main loop", 2, Some(kernel.cycles - 8)), ("fetch", 20, Some(20 * fetch)), ("tick", 20, None)]
    );
    assert_says(&text::summary(&report), "fetch 20 412 tick 20 a point");
}

#[test]
#[ignore = "needs LLVM"]
fn a_marker_may_carry_clock_bits_and_replace_a_scope() {
    let map = "M:shader_clock_bits=20;shader_clock_shift=4\\nU:1:a\\nU:2:b";
    let code = MadeUp::assemble(&format!("\nv_nop\ns_endpgm\n.section .sqtt_funcmap\n.asciz \"{map}\""));
    let mut recorder = code.launch(0);
    recorder.start(0);
    for marker in [1 << 2 | 2, 2 << 2 | 3, 9 << 2, 1, 1] {
        recorder.write(Kind::ShaderData, &[(Field::Data, 0xabcd_e000 | marker)]);
    }
    recorder.end(0);
    let report = report(code.save(1, recorder));
    let markers: Vec<_> = report.kernels[0].markers.iter().map(|of| (of.name.as_str(), of.cycles)).collect();
    assert_eq!(markers, [("b", Some(8)), ("a", Some(4)), ("marker 9", None)]);
}

#[test]
#[ignore = "needs LLVM"]
fn many_kernels_and_dispatches_still_fit_and_one_can_be_chosen() {
    let kernel =
        |index| format!("kernel void k{index}(volatile global int *p) {{ {} }}\n", "p[0] += p[1];\n".repeat(20));
    let code = MadeUp::compile(&(0..30).map(kernel).collect::<String>());
    for dispatch in 0..90 {
        let index = dispatch as usize % 30;
        let mut recorder = code.launch(index);
        wave(&mut recorder, 0, &code.course(index, 1), |text| usual(text) * if index < 3 { 50 } else { 1 });
        code.save(dispatch, recorder);
    }
    let summary = text::summary(&report(code.path()));
    assert_fits(&summary);
    assert_eq!(summary.matches("━━ k").count(), 3, "{summary}");

    let capture = open(code.path());
    let count = |name: &str| {
        let options = Options { kernel: Some(name.into()), ..Options::default() };
        Analysis::of(&capture, &options, &|_| {}).map(|of| of.report.kernels.len()).map_err(|error| error.to_string())
    };
    assert_eq!([count("k1"), count("9")], [Ok(1), Ok(3)]);
    assert_says(&count("gemm").unwrap_err(), "is called gemm; it has k0, k1,");
}
