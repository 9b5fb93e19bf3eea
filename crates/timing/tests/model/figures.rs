//! What goes beside the trace.

use crate::{Address, At, Case, ONE_WAVE};

#[test]
fn bank_conflicts_are_counted_and_take_time() {
    let run = |address: Address| {
        let code = "ds_read_b32 v1, v0; s_waitcnt lgkmcnt(0)";
        let outcome = Case { code, work_items: 64, address, ..ONE_WAVE }.run();
        let (read, wave) = (outcome.figures("ds_read")[0], &outcome.records.waves[0]);
        (
            read.lds_cycles,
            read.lds_conflict_cycles,
            outcome.issues(wave, "s_waitcnt")[0] - outcome.issues(wave, "ds_")[0],
        )
    };
    // The manual: 2 cycles at best, and 64 if every lane has its own address in one bank.
    let (free, worst) = (run(|at| 4 * at.lane), run(|at| 128 * at.lane));
    assert_eq!([(free.0, free.1), (worst.0, worst.1)], [(2, 0), (64, 62)]);
    assert_eq!(worst.2 - free.2, 60);
    assert_eq!(run(|_| 256).1, 0, "a broadcast");
}

#[test]
fn wide_reads_conflict_within_the_published_groups_of_lanes() {
    // On MI300 lanes 0 to 3 share a phase with 20 to 23, and on MI350 with 12 to 15 too. Only two lanes are in one bank.
    fn address<const OTHER: u64>(at: At) -> u64 {
        [0, 1024][usize::from(at.lane == OTHER)] + if at.lane == 0 || at.lane == OTHER { 0 } else { 16 }
    }
    let others: [Address; 3] = [address::<4>, address::<12>, address::<20>];
    for (gpu, expected) in [("gfx942", [0, 0, 1]), ("gfx950", [0, 1, 1])] {
        let case =
            |address| Case { gpu, code: "ds_read_b128 v[0:3], v4", work_items: 64, size: 16, address, ..ONE_WAVE };
        assert_eq!(
            others.map(|address| case(address).run().figures("ds_read")[0].lds_conflict_cycles),
            expected,
            "{gpu}"
        );
    }
}

#[test]
fn coalescing_and_active_lanes_are_exact() {
    let patterns: [(Address, _); 4] = [
        (|at| 4 * at.lane, (2, 2)),
        (|at| 124 + 4 * at.lane, (3, 2)),
        (|at| 512 * (50 - at.lane), (48, 2)),
        (|_| 8, (1, 1)),
    ];
    for (address, lines) in patterns {
        let code = "global_load_dword v1, v0, s[0:1]";
        let load = Case { code, work_items: 48, address, ..ONE_WAVE }.run().figures("global_load")[0];
        assert_eq!((load.cache_lines, load.ideal_cache_lines), lines);
        assert_eq!((load.executions, load.active_lanes, load.lanes, load.bytes), (1, 48, 64, 192));
    }
}

#[test]
fn operations_and_peaks_are_those_of_the_white_papers() {
    // Each with its operations in a wave, and the card's stated teraflops.
    for (gpu, code, flops, peak) in [
        ("gfx942", "v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], a[0:15]", 16384, 1307.4),
        ("gfx942", "v_pk_fma_f32 v[0:1], v[2:3], v[4:5], v[0:1]; v_add_u32 v6, v6, v6", 256, 163.4),
        ("gfx90a", "v_mfma_f32_16x16x1f32 a[0:15], v0, v1, a[0:15]", 2048, 45.3),
        ("gfx950", "v_mfma_f32_16x16x128_f8f6f4 a[0:3], v[0:3], v[4:7], a[0:3] cbsz:4 blgp:4", 65536, 10066.3),
        ("gfx1100", "v_dual_fmac_f32 v0, v1, v2 :: v_dual_add_f32 v3, v4, v5", 96, 61.4),
        ("gfx1201", "v_wmma_f32_16x16x16_f16 v[0:7], v[8:11], v[12:15], v[0:7]", 8192, 194.6),
    ] {
        let work_items = if gpu.len() == 6 { 64 } else { 32 };
        let modelled = Case { gpu, code, work_items, workgroups: 1000, ..ONE_WAVE }.run().profile.modelled;
        assert_eq!(modelled.flops, 1000 * flops, "{code}");
        assert!(
            (modelled.peak_flops_per_second / 1e12 - peak).abs() < 0.1,
            "{code}: {}",
            modelled.peak_flops_per_second
        );
    }
}

#[test]
fn shared_lines_come_from_memory_once_and_a_stream_runs_at_its_bandwidth() {
    let code = ".rept 16; global_load_dwordx4 v[4:7], v0, s[0:1]; .endr";
    let case = Case { code, workgroups: 304 * 256, work_items: 64, size: 16, ..ONE_WAVE };
    let shared = Case { address: |at| 1024 * at.access + 16 * at.lane, ..case }.run().profile.modelled;
    assert_eq!(shared.memory_bytes, 16 << 10);

    let own =
        Case { address: |at| 1024 * (16 * at.workgroup + at.access) + 16 * at.lane, ..case }.run().profile.modelled;
    assert_eq!(own.memory_bytes, 304 * 256 * (16 << 10));
    let bandwidth = own.memory_bytes as f64 * own.clock_hz as f64 / own.kernel_cycles as f64;
    assert!((0.7..0.85).contains(&(bandwidth / 5.3e12)), "{bandwidth}");
}

#[test]
fn a_first_workgroup_with_little_work_does_not_stand_for_all() {
    let code = ".rept 2000; v_add_f32 v0, v1, v1; .endr";
    let case = Case { code, workgroups: 256, work_items: 64, ..ONE_WAVE };
    let uneven = Case { skips: |workgroup, _, instruction| workgroup == 0 && instruction.is_valu(), ..case }.run();
    assert!(uneven.profile.modelled.kernel_cycles >= 8000);
}
