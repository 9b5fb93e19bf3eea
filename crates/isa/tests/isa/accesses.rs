use crate::decode;

/// What an instruction reads, and what it writes. A mask follows registers of which only some bytes count.
#[track_caller]
fn touches(gpu: &str, words: &[u32], text: &str, expected: [&str; 2]) {
    let accesses = decode(gpu, words, text).accesses(0);
    let list = |writes| {
        let names = accesses.iter().filter(|access| access.writes == writes).map(|access| match access.bytes {
            0b1111 => access.registers.to_string(),
            bytes => format!("{}/{bytes:04b}", access.registers),
        });
        names.collect::<Vec<_>>().join(" ")
    };
    assert_eq!([list(false), list(true)], expected, "{text}");
}

#[test]
fn scalar_instructions_imply_scc_and_exec() {
    touches("gfx942", &[0x8200_0201], "s_addc_u32 s0, s1, s2", ["s1 s2 scc", "s0 scc"]);
    touches("gfx942", &[0x9200_8301], "s_mul_i32 s0, s1, 3", ["s1", "s0"]);
    touches("gfx942", &[0xb700_0100], "s_addk_i32 s0, 0x100", ["s0", "s0 scc"]);
    touches("gfx942", &[0xbe80_206a], "s_and_saveexec_b64 s[0:1], vcc", ["vcc exec", "s[0:1] exec scc"]);
    touches("gfx1201", &[0x987d_7c01], "s_cselect_b32 m0, s1, null", ["s1 scc", "m0"]);
    touches("gfx1201", &[0xa000_0201], "s_add_f32 s0, s1, s2", ["s1 s2", "s0"]);
    touches("gfx1201", &[0xbf41_0201], "s_cmp_lt_f32 s1, s2", ["s1 s2", "scc"]);
    touches("gfx1201", &[0xa980_8102], "s_add_nc_u64 s[0:1], s[2:3], 1", ["s[2:3]", "s[0:1]"]);
}

#[test]
fn vector_instructions_imply_masks_and_accumulators() {
    touches("gfx942", &[0x7600_0501], "v_fmac_f32_e32 v0, v1, v2", ["v0 v1 v2 exec", "v0"]);
    touches("gfx1100", &[0x7d94_0300], "v_cmpx_eq_u32_e32 v0, v1", ["v0 v1 exec_lo", "exec_lo"]);
    touches("gfx942", &[0xd1e2_0000, 0x040e_0501], "v_div_fmas_f32 v0, v1, v2, v3", ["v1 v2 v3 exec vcc", "v0"]);
    touches("gfx942", &[0x7e00_a301], "v_swap_b32 v0, v1", ["v0 v1 exec", "v0 v1"]);
    touches("gfx942", &[0xd289_0000, 0x0001_0701], "v_readlane_b32 s0, v1, 3", ["v1", "s0"]);
}

#[test]
fn memory_instructions_touch_halves_and_m0() {
    touches("gfx1030", &[0xda9c_0000, 0x0100_0000], "ds_read_u16_d16_hi v1, v0", ["v0 exec_lo", "v1/1100"]);
    touches(
        "gfx1100",
        &[0xdc66_0000, 0x0002_0100],
        "global_store_b16 v0, v1, s[2:3]",
        ["v0 v1/0011 s[2:3] exec_lo", ""],
    );
    touches("gfx942", &[0xdca8_8000, 0x0002_0000], "global_load_lds_dword v0, s[2:3]", ["v0 s[2:3] exec m0", ""]);
    touches("gfx942", &[0xc042_0100, 0x0000_0000], "s_store_dword s4, s[0:1], 0x0", ["s4 s[0:1]", ""]);
}
