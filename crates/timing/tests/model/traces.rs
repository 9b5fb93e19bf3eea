//! The traces of every generation.

use wavetank_isa::{Generation as Isa, Processor};
use wavetank_trace::Generation;

use crate::{Case, ONE_WAVE};

#[test]
fn every_wave_stitches_whole_in_the_format_of_its_target() {
    for (gpu, generation) in [
        ("gfx90a", Generation::Gfx9),
        ("gfx942", Generation::Gfx9),
        ("gfx1030", Generation::Gfx10),
        ("gfx1100", Generation::Gfx11),
        ("gfx1201", Generation::Gfx12),
        ("gfx1250", Generation::Mi400),
    ] {
        let isa = gpu.parse::<Processor>().unwrap().generation();
        let memory = match isa {
            Isa::Gfx9 | Isa::Gfx10 => {
                "global_load_dword v1, v0, s[0:1]; ds_write_b64 v0, v[2:3]; s_waitcnt 0; s_barrier"
            }
            Isa::Gfx11 => "global_load_b32 v1, v0, s[0:1]; ds_store_b64 v0, v[2:3]; s_waitcnt 0; s_barrier",
            Isa::Gfx12 => "global_store_b32 v1, v0, s[0:1]; s_wait_storecnt 0; s_barrier_signal -1; s_barrier_wait -1",
        };
        let code = &format!(
            "s_mov_b32 s0, 1; v_exp_f32 v1, v0; v_mul_lo_u32 v2, v1, v1; v_add_f64 v[4:5], v[4:5], v[6:7]; {memory}; \
             s_cbranch_scc0 5; s_branch 1; s_sethalt 0; s_nop 1; v_mov_b32 v0, 0"
        );
        let skips = |_, _, instruction: &wavetank_isa::Instruction| instruction.mnemonic() == "s_sethalt";
        let outcome = Case { gpu, code, workgroups: 3000, work_items: 256, lds_bytes: 10240, skips, ..ONE_WAVE }.run();

        let ran = outcome.program.iter().filter(|(_, instruction)| !skips(0, 0, instruction));
        let expected: Vec<u64> = ran.map(|&(address, _)| address).collect();
        assert!(outcome.records.waves.len() > 8, "{gpu}");
        for wave in &outcome.records.waves {
            let mut addresses: Vec<u64> = wave.pcs.iter().map(|pc| pc.address).collect();
            // gfx9 reports a barrier twice.
            addresses.dedup();
            assert_eq!((wave.generation, &addresses, wave.pcs[0].code_object), (generation, &expected, 7), "{gpu}");
        }
        let launch = outcome.records.dispatches[0];
        assert_eq!(
            (launch.workgroup_size, launch.lds_bytes, launch.entry_point.address),
            ([256, 1, 1], 10240, expected[0])
        );
        assert_eq!(outcome.profile.modelled.error.extrapolated, matches!(gpu, "gfx90a" | "gfx1250"));
    }
}
