use wavetank_isa::parse::Encoder;
use wavetank_isa::{Processor, WaveSize};

use crate::gpu;

fn encoder(name: &str) -> Encoder {
    Encoder::new(gpu(name), gpu(name).default_wave_size())
}

/// Each line of the sample: its encoder, its words and its text.
fn sample() -> impl Iterator<Item = (Encoder, Vec<u32>, &'static str)> {
    include_str!("llvm-sample.txt").lines().skip(1).map(|line| {
        let fields: Vec<_> = line.splitn(3, '\t').collect();
        let (name, lanes) = fields[0].split_once(' ').unwrap();
        let words = fields[1].split(' ').map(|word| u32::from_str_radix(word, 16).unwrap());
        (Encoder::new(gpu(name), WaveSize::from_lanes(lanes.parse().unwrap()).unwrap()), words.collect(), fields[2])
    })
}

#[test]
fn the_sample_assembles_to_the_words_that_it_was_decoded_from() {
    for (encoder, words, text) in sample() {
        assert_eq!(encoder.encode(text).map(|instruction| instruction.words().to_vec()), Ok(words), "{text}");
    }
}

#[test]
fn other_spellings_give_the_instruction_that_llvm_gives() {
    for (name, written, printed) in [
        ("gfx942", "V_ADD_F32 v0 v1 v2", "v_add_f32_e32 v0, v1, v2"),
        ("gfx942", "v_add_f32 v0, -abs(v1), neg(v2) mul:2", "v_add_f32_e64 v0, -|v1|, -v2 mul:2"),
        ("gfx942", "v_mul_f32 v0, -|2.0|, v1", "v_mul_f32_e32 v0, -2.0, v1"),
        ("gfx942", "v_mov_b32 v0, 0x3f800000", "v_mov_b32_e32 v0, 1.0"),
        ("gfx942", "v_add_f16 v0, 1.5, v1", "v_add_f16_e32 v0, 0x3e00, v1"),
        ("gfx942", "v_add_f16 v0, -17, v1", "v_add_f16_e32 v0, 0xffef, v1"),
        ("gfx942", "v_sqrt_f64 v[0:1], 1.5", "v_sqrt_f64_e32 v[0:1], 0x3ff80000"),
        ("gfx942", "s_mov_b64 [s2, s3], 1 + 2 << 3", "s_mov_b64 s[2:3], 17"),
        ("gfx942", "s_mov_b32 s0, 4 - 1 & 2", "s_mov_b32 s0, 4"),
        ("gfx942", "s_mov_b32 s0, 010 == 0b1000", "s_mov_b32 s0, -1"),
        ("gfx942", "s_waitcnt lgkmcnt(0) & vmcnt_sat(99)", "s_waitcnt lgkmcnt(0)"),
        ("gfx942", "v_cmp_lt_u32 v0, v1", "v_cmp_lt_u32_e32 vcc, v0, v1"),
        ("gfx942", "v_accvgpr_read v0, acc3", "v_accvgpr_read_b32 v0, a3"),
        (
            "gfx942",
            "v_mov_b32 v0, v1 row_shr:1 bound_ctrl:0",
            "v_mov_b32_dpp v0, v1 row_shr:1 row_mask:0xf bank_mask:0xf bound_ctrl:1",
        ),
        ("gfx950", "buffer_load_dwordx4 v1, s[4:7], 0 offen lds", "buffer_load_dwordx4 v1, s[4:7], 0 offen lds"),
        ("gfx1100", "s_load_dwordx2 s[0:1], s[2:3], 8", "s_load_b64 s[0:1], s[2:3], 0x8"),
        ("gfx1100", "v_cvt_f32_f16 v0, v200", "v_cvt_f32_f16_e64 v0, v200.l"),
        (
            "gfx1100",
            "v_dual_fmamk_f32 v0, v1, 0x41, v2 :: v_dual_add_f32 v1, v2, v6",
            "v_dual_fmamk_f32 v0, v1, 0x41, v2 :: v_dual_add_f32 v1, v2, v6",
        ),
        ("gfx1201", "s_getreg_b32 s0, hwreg(HW_REG_MODE)", "s_getreg_b32 s0, hwreg(HW_REG_WAVE_MODE)"),
        ("gfx1250", "s_mov_b64 s[0:1], 0x123456789", "s_mov_b64 s[0:1], 0x123456789"),
    ] {
        assert_eq!(encoder(name).encode(written).map(|instruction| instruction.to_string()), Ok(printed.to_owned()));
    }
}

#[test]
fn an_error_points_at_its_cause_and_names_the_choices() {
    for (name, text, culprit, message) in [
        ("gfx942", "v_ad_f32 v0, v1, v2", "v_ad_f32", "unknown instruction `v_ad_f32`; did you mean v_add_f32"),
        (
            "gfx1100",
            "v_mfma_f32_4x4x1f32 v0",
            "v_mfma_f32_4x4x1f32",
            "gfx1100 has no `v_mfma_f32_4x4x1f32`, which is for gfx908, gfx90a",
        ),
        ("gfx942", "v_fma_f32_e32 v0, v1, v2, v3", "v_fma_f32_e32", "has no `_e32` form"),
        ("gfx942", "v_add_f32 v0, v1", "", "expected another operand, but the line ends"),
        ("gfx942", "v_add_f32 v0, v1, v2, v3", "v3", "no more operands"),
        ("gfx942", "v_add_f32 v0, v1, v[2:3]", "v[2:3]", "expected one register, not 2"),
        ("gfx942", "v_add_f32 v256, v1, v2", "v256", "v0 to v255"),
        ("gfx942", "v_fma_f32 v0, s1, s2, v3", "s2", "can read only one scalar register or literal"),
        ("gfx942", "v_fma_f32 v0, v1, 1.5, v3", "1.5", "only a register or an inline constant"),
        ("gfx942", "v_add_f64 v[1:2], 0, 0", "v[1:2]", "must start at an even one"),
        ("gfx942", "s_mov_b64 s[1:2], 0", "s[1:2]", "must start at a multiple of 2"),
        ("gfx942", "s_add_u32 s0, 100, 200", "200", "only one literal"),
        ("gfx942", "s_mov_b32 s0, null", "null", "gfx942 has no `null`"),
        ("gfx942", "s_waitcnt vmcnt(64)", "64", "expected 0 to 63"),
        ("gfx942", "s_waitcnt vmcount(0)", "vmcount", "the choices are vmcnt, expcnt, lgkmcnt"),
        ("gfx942", "global_load_dword v0, v[2:3], off glc", "glc", "the choices are offset, sc0, nt, sc1"),
        ("gfx942", "global_load_dword v0, v2, off", "v2", "expected 2 registers, not 1"),
        ("gfx942", "global_atomic_add v0, v[2:3], v1, off", "v0", "a destination only with sc0"),
        ("gfx942", "buffer_load_dword v0, v1, s[0:3], 0", "v1", "needs `offen` or `idxen`"),
        ("gfx942", "ds_read_b32 v0, v1 offset:65536", "65536", "expected 0 to 65535"),
        ("gfx942", "v_readfirstlane_b32 s0, s1", "s1", "cannot be a scalar register"),
        ("gfx942", "v_mfma_f32_4x4x1_16b_f32 a[0:3], v0, v1, v[4:7]", "v[4:7]", "expected an accumulation register"),
        ("gfx1100", "v_mov_b32 v0, a0", "a0", "gfx1100 has no accumulation registers"),
        ("gfx1100", "v_cndmask_b32 v0, v1, v2, vcc", "vcc", "one register in waves of 32"),
        ("gfx1100", "v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v2, v2", "v2", "one must be even and one odd"),
        ("gfx1201", "global_store_b32 v0, v1, s[0:1] th:TH_LOAD_NT", "TH_LOAD_NT", "TH_STORE_NT"),
    ] {
        let error = encoder(name).encode(text).unwrap_err();
        assert!(&text[error.span.clone()] == culprit && error.message.contains(message), "{text}: {error:?}");
    }
}

#[test]
fn damaged_lines_never_panic_and_their_errors_lie_within_them() {
    let mut rng = fastrand::Rng::with_seed(1);
    let pieces = [
        "[",
        "]",
        "(",
        ")",
        ":",
        "::",
        ",",
        "-",
        "|",
        " ",
        "é",
        "0x",
        "99999999999999999999",
        ".h",
        "\"",
        "'",
        "@",
        "v255",
    ];
    let processors: Vec<_> = Processor::namesakes().collect();
    for (own, _, text) in sample() {
        for _ in 0..crate::rounds(6) {
            let (at, other) = (rng.usize(text.find(' ').unwrap_or(0)..=text.len()), rng.choice(&processors).unwrap());
            let line =
                [&text[..at], rng.choice(pieces).unwrap(), &text[(at + rng.usize(..4)).min(text.len())..]].concat();
            let encoder = if rng.u8(..) == 0 { Encoder::new(*other, other.default_wave_size()) } else { own };
            if let Err(error) = encoder.encode(&line) {
                assert!(line.get(error.span.clone()).is_some(), "{line}: {error:?}");
            }
        }
    }
}
