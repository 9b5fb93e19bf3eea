//! Workgroups, threads, waiting, and how a dispatch ends.
#![cfg(test)]

mod support;

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use support::{Loaded, assemble};
use wavetank_emu::{Activity, Backend, Control, DispatchPacket, Engine, Fault, Host, PacketError, Stop};
use wavetank_isa::{Processor, WaveSize};

fn load(body: &str, threads: usize) -> Loaded {
    let code = assemble(Processor::from_name("gfx1100").unwrap(), WaveSize::Wave32, &[body.into()]);
    Loaded::new(&code, Backend::best(), Engine::Tiered, threads)
}

/// Adds one to the buffer's first dword for each work-item.
const COUNT: &str = "v_mov_b32 v1, 0\nv_mov_b32 v2, 1\nglobal_atomic_add_u32 v1, v2, s[92:93]";

#[test]
#[ignore = "needs LLVM"]
fn every_work_item_of_a_ragged_grid_runs_once() {
    for threads in [1, 3] {
        let loaded = load(COUNT, threads);
        let packet = DispatchPacket { workgroup_size: [7, 5, 3], grid_size: [200, 33, 31], ..loaded.packet(0, 1, 1) };
        let control = Control::default();
        loaded.device.dispatch(&packet, &(), &control).unwrap();
        assert_eq!(loaded.dword(&packet, 0), 200 * 33 * 31);
        assert_eq!(control.finished_workgroups(), 29 * 7 * 11);
    }
}

#[test]
#[ignore = "needs LLVM"]
fn workgroups_that_wait_for_later_ones_make_progress() {
    let ways = [
        "s_sleep 1\nglobal_load_b32 v3, v1, s[92:93]",
        "global_load_b32 v3, v1, s[92:93] glc",
        "global_load_b32 v4, v1, s[92:93] offset:4 glc\nglobal_load_b32 v3, v1, s[92:93] glc",
        "global_atomic_or_b32 v3, v1, v1, s[92:93] glc",
        "s_load_b32 s4, s[92:93], 0 glc\nv_mov_b32 v3, s4",
    ];
    for (way, threads) in ways.into_iter().flat_map(|way| [(way, 1), (way, 2)]) {
        let loaded = load(&format!("{COUNT}\n1:\n{way}\nv_cmp_ne_u32 vcc_lo, 160, v3\ns_cbranch_vccnz 1b"), threads);
        let packet = loaded.packet(0, 5, 32);
        loaded.device.dispatch(&packet, &(), &Control::default()).unwrap();
        assert_eq!(loaded.dword(&packet, 0), 160);
    }
}

#[test]
#[ignore = "needs LLVM"]
fn gfx12_gives_y_alone_to_a_kernel_that_does_not_ask_for_z() {
    let body = "v_mov_b32 v1, 0\nv_mov_b32 v2, ttmp7\nglobal_atomic_max_u32 v1, v2, s[92:93]";
    let code = assemble(Processor::from_name("gfx1201").unwrap(), WaveSize::Wave32, &[body.into()]);
    let loaded = Loaded::new(&code, Backend::best(), Engine::Tiered, 1);
    let packet = DispatchPacket { grid_size: [1, 4, 3], ..loaded.packet(0, 1, 1) };
    loaded.device.dispatch(&packet, &(), &Control::default()).unwrap();
    assert_eq!(loaded.dword(&packet, 0), 3);
}

#[test]
#[ignore = "needs LLVM"]
fn a_barrier_does_not_wait_for_waves_that_have_ended() {
    let body = format!(
        "v_cmp_gt_u32 vcc_lo, 64, v0\ns_cbranch_vccz 1f\n{COUNT}\ns_barrier
        global_load_b32 v3, v1, s[92:93]\nglobal_atomic_add_u32 v1, v3, s[92:93] offset:4\n1:"
    );
    let loaded = load(&body, 1);
    let packet = loaded.packet(0, 1, 128);
    loaded.device.dispatch(&packet, &(), &Control::default()).unwrap();
    assert_eq!(loaded.dword(&packet, 1), 64 * 64);
}

#[test]
#[ignore = "needs LLVM"]
fn a_named_barrier_waits_for_its_members_alone() {
    // Waves 0 and 1 meet twice at barrier 1, while wave 2 waits for them at the workgroup's.
    let meet = format!("{COUNT}\ns_barrier_signal m0\ns_barrier_wait 1\nglobal_load_b32 v3, v1, s[92:93]");
    let body = format!(
        "v_cmp_gt_u32 vcc_lo, 64, v0\ns_cbranch_vccz 1f\ns_barrier_join 1\ns_mov_b32 m0, 2 << 16 | 1
        {meet}\nglobal_atomic_max_u32 v1, v3, s[92:93] offset:4\n{meet}\nglobal_atomic_add_u32 v1, v3, s[92:93] offset:8
        1: s_barrier_signal -1\ns_barrier_wait -1"
    );
    let code = assemble(Processor::from_name("gfx1250").unwrap(), WaveSize::Wave32, &[body]);
    let loaded = Loaded::new(&code, Backend::best(), Engine::Tiered, 1);
    let packet = loaded.packet(0, 1, 96);
    loaded.device.dispatch(&packet, &(), &Control::default()).unwrap();
    assert!(loaded.dword(&packet, 1) < 128);
    assert_eq!(loaded.dword(&packet, 2), 64 * 128);
}

#[test]
#[ignore = "needs LLVM"]
fn a_global_barrier_holds_back_every_workgroup() {
    let meet = format!("{COUNT}\nv_mov_b32 v4, 4\nds_gws_barrier v4 gds");
    let body = format!(
        "s_mov_b32 m0, 0\n{meet}\n{meet}\nglobal_load_b32 v3, v1, s[92:93]\nglobal_atomic_add_u32 v1, v3, s[92:93] offset:4"
    );
    for threads in [1, 2] {
        let loaded = load(&body, threads);
        let packet = loaded.packet(0, 5, 32);
        loaded.device.dispatch(&packet, &(), &Control::default()).unwrap();
        assert_eq!(loaded.dword(&packet, 1), 160 * 320);
    }
}

#[test]
#[ignore = "needs LLVM"]
fn a_fault_names_its_work_item() {
    let body = "s_cmp_eq_u32 s91, 3\ns_cbranch_scc0 1f\nv_cmpx_eq_u32 0x200405, v0\nv_mov_b32 v2, 8\nv_mov_b32 v3, 0
        global_store_b64 v[2:3], v[2:3], off\n1:";
    let loaded = load(body, 2);
    let packet = DispatchPacket { workgroup_size: [8, 4, 4], grid_size: [80, 4, 4], ..loaded.packet(0, 1, 1) };
    let Err(Stop::Fault { place, fault }) = loaded.device.dispatch(&packet, &(), &Control::default()) else { panic!() };
    assert_eq!((place.workgroup, place.wave, place.work_item), ([3, 0, 0], 2, [5, 1, 2]));
    assert_eq!(place.pc - loaded.image.symbol("k0").unwrap(), 32);
    assert!(matches!(fault, Fault::BadAddress { address: 8, size: 8, .. }));
}

#[test]
#[ignore = "needs LLVM"]
fn cancelling_says_where_the_waves_were() {
    struct Canceller(Control, AtomicU32);
    impl Host for Canceller {
        fn interrupt(&self) {
            self.1.fetch_add(1, Relaxed);
            self.0.cancel();
        }
    }
    let loaded = load("v_cmp_eq_u32 vcc_lo, 0, v0\ns_cbranch_vccz 2f\ns_sendmsg 1\n1: s_branch 1b\n2: s_barrier", 1);
    let host = Canceller(Control::default(), AtomicU32::new(0));
    let Err(Stop::Cancelled { waves }) = loaded.device.dispatch(&loaded.packet(0, 9, 64), &host, &host.0) else {
        panic!()
    };
    let entry = loaded.image.symbol("k0").unwrap();
    let waves: Vec<_> = waves.iter().map(|(place, activity)| (place.pc - entry, *activity)).collect();
    assert_eq!(waves, [(20, Activity::Running), (24, Activity::AtBarrier)]);
    assert_eq!(host.1.into_inner(), 1);
}

#[test]
#[ignore = "needs LLVM"]
fn impossible_packets_are_rejected() {
    let loaded = load("", 1);
    let good = loaded.packet(0, 1, 1);
    for (packet, error) in [
        (DispatchPacket { workgroup_size: [33, 32, 1], ..good }, PacketError::WorkgroupSize(1056)),
        (DispatchPacket { workgroup_size: [0, 1, 1], ..good }, PacketError::WorkgroupSize(0)),
        (DispatchPacket { group_segment_size: 65537, ..good }, PacketError::Lds { size: 65537, limit: 65536 }),
        (DispatchPacket { grid_size: [u32::MAX; 3], ..good }, PacketError::GridSize),
        (DispatchPacket { kernel_object: 64, ..good }, PacketError::Unreadable { what: "descriptor", address: 64 }),
    ] {
        assert_eq!(loaded.device.dispatch(&packet, &(), &Control::default()), Err(Stop::Rejected(error)));
    }
}

#[test]
#[ignore = "needs LLVM"]
fn workgroups_that_watch_the_clock_wait_side_by_side() {
    // The first workgroup gives up long before it would be suspected of waiting in some other way.
    let body = format!(
        "{COUNT}\ns_movk_i32 s6, 2000\n1:\ns_getreg_b32 s4, hwreg(HW_REG_SHADER_CYCLES)
        s_sub_u32 s6, s6, 1\ns_cbranch_scc0 1b
        global_load_b32 v3, v1, s[92:93]\nglobal_atomic_add_u32 v1, v3, s[92:93] offset:4"
    );
    let loaded = load(&body, 1);
    let packet = loaded.packet(0, 3, 1);
    loaded.device.dispatch(&packet, &(), &Control::default()).unwrap();
    assert_eq!(loaded.dword(&packet, 1), 3 * 3);
}
