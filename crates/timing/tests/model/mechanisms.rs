//! Distances between instructions. Each expected figure is one that a real capture or a manual shows.

use crate::{Case, ONE_WAVE};

#[test]
fn instructions_issue_at_the_distances_of_real_captures() {
    let chain = "v_add_f32 v0, v0, v1; s_delay_alu instid0(VALU_DEP_1); v_add_f32 v0, v0, v2; v_add_f32 v3, v4, v5";
    let mfma = "v_mfma_f32_16x16x4_f32 a[0:3], v0, v1, a[0:3]; v_mfma_f32_16x16x4_f32 a[4:7], v0, v1, a[4:7]";
    let wmma = "v_wmma_f32_16x16x16_f16 v[0:7], v[8:11], v[12:15], v[0:7]; v_wmma_i32_16x16x16_iu8 v[16:23], v[8:9], \
                v[12:13], v[16:23]; v_mov_b32 v30, 0";
    for (gpu, code, gaps) in [
        ("gfx1100", chain, &[5, 1][..]),
        ("gfx1100", "v_add_f32 v1, v1, v2; global_store_b32 v0, v1, s[4:5]", &[17]),
        ("gfx1100", "v_lshlrev_b64 v[1:2], 2, v[1:2]; v_lshlrev_b64 v[3:4], 2, v[3:4]", &[2]),
        ("gfx1151", "s_cmp_lg_u32 s0, 0; s_cbranch_scc1 1; s_mov_b32 s1, 0", &[9, 3]),
        ("gfx1201", "s_add_co_i32 s0, s2, s3; s_wait_alu 0xfffe; s_ashr_i32 s1, s0, 31", &[9]),
        ("gfx1201", wmma, &[16, 8]),
        ("gfx950", "v_add_f32 v0, v0, v1; v_add_f32 v0, v0, v2; ds_read_b32 v5, v6", &[4, 12]),
        ("gfx942", mfma, &[32]),
    ] {
        assert_eq!(Case { gpu, code, ..ONE_WAVE }.run().gaps("")[..gaps.len()], *gaps, "{gpu}: {code}");
    }
}

#[test]
fn vector_instructions_issue_beside_an_mfma() {
    let mfma = "v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], a[0:15];";
    let code = &format!("{mfma} .rept 5; v_add_f32 v8, v9, v9; .endr; {mfma}");
    assert_eq!(Case { code, ..ONE_WAVE }.run().gaps("v_mfma"), [32]);
}

#[test]
fn waves_of_one_simd_share_its_vector_alu() {
    let time = |work_items| {
        let outcome = Case { code: ".rept 50; v_add_f32 v0, v1, v1; .endr", work_items, ..ONE_WAVE }.run();
        let issues: Vec<_> = outcome.records.waves.iter().flat_map(|wave| outcome.issues(wave, "v_add")).collect();
        issues.iter().max().unwrap() - issues.iter().min().unwrap() + 4
    };
    assert_eq!([time(256), time(512), time(1024)], [200, 400, 800]);
}

#[test]
fn a_higher_priority_goes_first() {
    let code = "s_setprio 3; .rept 400; v_add_f32 v0, v1, v1; .endr";
    let skips = |_, wave, instruction: &wavetank_isa::Instruction| wave < 4 && instruction.mnemonic() == "s_setprio";
    let outcome = Case { code, work_items: 512, skips: |_, _, _| false, ..ONE_WAVE }.run();
    assert!(outcome.records.waves[0].end < outcome.records.waves[4].end, "the older wave wins among equals");
    // Without its first instruction a wave does not stitch, but its end still tells.
    let outcome = Case { code, work_items: 512, skips, ..ONE_WAVE }.run();
    assert!(outcome.records.waves[4].end < outcome.records.waves[0].end);
}

#[test]
fn a_wait_lets_younger_loads_stay_in_flight() {
    let code = "global_load_dword v1, v0, s[0:1]; s_waitcnt vmcnt(0); global_load_dword v1, v0, s[0:1]; \
                global_load_dword v2, v0, s[0:1]; s_waitcnt vmcnt(1); s_waitcnt vmcnt(0)";
    // The second load hits the line of the first, and the third misses.
    let outcome = Case { code, address: |at| 4096 * (at.access / 2) + 4 * at.lane, ..ONE_WAVE }.run();
    let wave = &outcome.records.waves[0];
    let (loads, waits) = (outcome.issues(wave, "global_load"), outcome.issues(wave, "s_waitcnt"));
    assert_eq!(waits[1] - loads[1], 100, "the latency of a hit on MI300X");
    assert!(waits[2] - loads[2] > 400);
    assert_eq!(outcome.figures("global_load").iter().map(|load| load.cache_hits).collect::<Vec<_>>(), [0, 1, 0]);
}

#[test]
fn a_full_queue_holds_wide_loads_to_64_bytes_a_cycle() {
    let code = ".rept 20; global_load_dwordx4 v[4:7], v0, s[0:1]; .endr";
    let gaps =
        Case { code, work_items: 64, size: 16, address: |at| 16 * at.lane, ..ONE_WAVE }.run().gaps("global_load");
    assert_eq!((gaps[0], gaps[18]), (4, 16));
}

#[test]
fn a_barrier_holds_every_wave_for_the_last() {
    for (gpu, barrier) in
        [("gfx942", "s_barrier"), ("gfx1100", "s_barrier"), ("gfx1201", "s_barrier_signal -1; s_barrier_wait -1")]
    {
        let code = &format!("s_sleep 60; {barrier}; v_mov_b32 v0, 0");
        let skips = |_, wave, instruction: &wavetank_isa::Instruction| wave != 1 && instruction.mnemonic() == "s_sleep";
        let ends = Case { gpu, code, work_items: 256, skips, ..ONE_WAVE }.run().records.occupancy;
        assert!(ends.iter().all(|record| record.start || record.time > 59 * 64), "{gpu}: {ends:?}");
    }
}

#[test]
fn lds_decides_how_many_workgroups_overlap() {
    let cycles = |lds_bytes, rounds: u64| {
        let case = Case { code: "s_sleep 100", workgroups: 304 * rounds, lds_bytes, ..ONE_WAVE };
        (case.run().profile.modelled.kernel_cycles as f64 / 6400.0).round()
    };
    assert_eq!([cycles(16 << 10, 4), cycles(32 << 10, 4), cycles(64 << 10, 4)], [1.0, 2.0, 4.0]);
    // Three times 21,800 bytes would fit in 64 KiB, but LDS is allocated in blocks of 512.
    assert_eq!([cycles(21_504, 3), cycles(21_800, 3)], [1.0, 2.0]);
    // Only four rounds are timed, and the rest is scaled.
    assert!((cycles(64 << 10, 100) / 100.0 - 1.0).abs() < 0.05);
}
