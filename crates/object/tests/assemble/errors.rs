use wavetank_object::assemble::SOURCE_LIMIT;

use crate::{LANGUAGE, ours, try_assemble};

const KERNEL: &str = ".globl k\n.p2align 8\nk: s_endpgm\n.rodata\n.amdhsa_kernel k\n";

#[test]
fn an_error_has_its_line_its_column_and_the_choices() {
    let kernel = |directives: &str| format!("{KERNEL}{directives}\n.end_amdhsa_kernel");
    let language = |from: &str, to: &str| LANGUAGE.replace(from, to);
    let line_of = |text: &str| LANGUAGE.lines().position(|line| line.contains(text)).unwrap() + 1;
    for (source, (line, column), message) in [
        ("\n  .globel k".to_owned(), (2, 3), "unknown directive `.globel`; did you mean .global or .globl"),
        ("/* é */ v_mov_b32 v0, v999".into(), (1, 23), "v0 to v255"),
        ("loop:\ns_branch lop".into(), (2, 10), "`lop` is not defined; the choices are loop"),
        ("a:\na:".into(), (2, 1), "`a` is defined already"),
        ("s_branch 1f".into(), (1, 10), "no label `1:` in that direction"),
        ("a: .zero 1 << 18\ns_branch a".into(), (2, 10), "a branch cannot reach"),
        ("a: s_mov_b32 s0, a@abs32@lo".into(), (1, 18), "not known before loading"),
        (".byte 256".into(), (1, 7), "256 does not fit in 8 bits"),
        (".byte 1\ns_nop 0".into(), (2, 1), "at a multiple of 4 bytes"),
        (".long 1 / 0".into(), (1, 7), "divides by zero"),
        ("a = b\nb = a\n.long a".into(), (3, 7), "defined by itself"),
        (".if x\n.endif".into(), (1, 5), "`x` has no value here"),
        (".if 1".into(), (1, 1), "no `.endif`"),
        ("s_nop 0\n/* a\n*/ s_nop 1 /* b\ns_nop 2".into(), (3, 12), "no `*/`"),
        (".macro m".into(), (1, 1), "no `.endm`"),
        (".macro m a\n.endm\nm b=1".into(), (3, 3), "unknown parameter `b`; the choices are a"),
        (".include \"absent.s\"".into(), (1, 10), "cannot read absent.s"),
        (".amd_kernel_code_t".into(), (1, 1), "code object version 2"),
        (".amdgcn_target \"amdgcn-amd-amdhsa--gfx90a\"".into(), (1, 16), "is for gfx90a, not for gfx942"),
        (kernel(""), (5, 1), "needs `.amdhsa_next_free_vgpr`"),
        (kernel(".amdhsa_next_fre_vgpr 1"), (6, 1), "did you mean .amdhsa_next_free_vgpr"),
        (kernel(".amdhsa_wavefront_size32 1"), (6, 1), "gfx942 has no `.amdhsa_wavefront_size32`"),
        (kernel(".amdhsa_next_free_vgpr 513"), (6, 24), "expected 0 to 512"),
        (kernel(".amdhsa_kernarg_size 8\n.amdhsa_user_sgpr_kernarg_preload_length 3"), (5, 1), "up to byte 12"),
        (language(".p2align 8", "s_nop 0"), (line_of(".amdhsa_kernel"), 16), "multiple of 256 bytes"),
        (language("    .sgpr_count: 16\n", ""), (line_of("- .name"), 5), "this kernel lacks .sgpr_count"),
        (language("'language.kd'", "language"), (line_of(".symbol"), 14), "the choices are language.kd"),
        (language("global_buffer", "global_bufer"), (line_of(".offset"), 60), "did you mean global_buffer"),
        (language(".wavefront_size: 64", ".wavefront_size: 64: 1"), (line_of(".wavefront_size"), 24), "not allowed"),
    ] {
        let error = try_assemble(&source, "gfx942").unwrap_err().errors.remove(0);
        assert!(error.message.contains(message), "{error}");
        assert_eq!((error.line.number as usize, error.column()), (line, column), "{error}");
    }
}

#[test]
fn an_error_in_a_macro_shows_the_expanded_line_and_the_invocation() {
    let error = try_assemble(".macro clear r\n\tv_mov_b32 \\r, 0\n.endm\nclear s[4:5]", "gfx942").unwrap_err();
    let expected = "k.s:2:12: expected a VGPR\n    2 |  v_mov_b32 s[4:5], 0\n      |            ^^^^^^\n      = in the macro at k.s:4";
    assert_eq!(error.to_string(), expected);
}

#[test]
fn a_source_past_a_limit_is_refused_at_once() {
    let sparse = tempfile::NamedTempFile::new().unwrap();
    sparse.as_file().set_len(1 << 36).unwrap();
    for (source, message) in [
        (" ".repeat(SOURCE_LIMIT + 1), "a source may have 128 MiB"),
        (format!(".include \"{}\"", sparse.path().display()), "128 MiB of source"),
        (format!(".macro m a\n{}\n.endm\nm {}", "\\a".repeat(20_000), "x".repeat(100_000)), "128 MiB of source"),
        (format!(".macro m a={}\n.endm\n.rept 1000000\nm\n.endr", "x".repeat(100_000)), "128 MiB of source"),
        (format!(".macro m {}\n.endm", "a=1, ".repeat(1000)), "256 parameters"),
        (format!("a = b{}\n.rept 1000000\n.long a\n.endr", " * b".repeat(20_000)), "16777216 terms"),
        (".rept 5000\n.section .text.\\+\n.p2align 16\n.endr".into(), "256 MiB"),
        (".rept 40000\n.section s\\+\n.endr".into(), "30000 sections"),
        (".rept 1 << 40\n.endr".to_owned(), "128 MiB of source"),
        (".macro m\nm\nm\n.endm\nm".into(), "nest 100 deep"),
        (".macro m a\nm \\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\n.endm\nm x".into(), "at most"),
        (".fill 1 << 62, 8".into(), "256 MiB"),
        (".bss\n.zero 1 << 40".into(), "32768 MiB"),
        (".p2align 40".into(), "expected 0 to 16"),
        (format!(".long {}1", "(-".repeat(10_000)), "nest 64 deep"),
        (format!(".amdgpu_metadata\n{}\n.end_amdgpu_metadata", "- ".repeat(100)), "nest 32 deep"),
    ] {
        let error = try_assemble(&source, "gfx942").unwrap_err().errors.remove(0);
        assert!(error.message.contains(message), "{}", error.message);
    }
    assert_eq!(try_assemble(&"nonsense\n".repeat(1000), "gfx942").unwrap_err().errors.len(), 20);
    ours(&format!("a: .long b - a{}\nb:", " + 1".repeat(20_000)), "gfx942");
}

#[test]
fn the_sections_that_the_assembler_fills_cannot_be_declared_empty() {
    for name in [".debug_line", ".debug_rnglists", ".got"] {
        let object = ours(&format!(".section {name},\"aw\",@nobits\n.text\nf: s_mov_b32 s0, f@gotpcrel"), "gfx942");
        assert_eq!(object.source_lines(object.symbol("f").unwrap().address)[0].line, Some(3), "{name}");
    }
}

#[test]
fn a_damaged_source_never_panics() {
    let mut rng = fastrand::Rng::with_seed(1);
    let rounds = std::env::var("WAVETANK_TEST_ROUNDS").map_or(300, |rounds| rounds.parse().unwrap());
    let words: Vec<_> = LANGUAGE.split_inclusive([' ', '\n', ',', '(']).collect();
    let odd = [
        "é",
        "\\",
        "\"",
        "'",
        "-1",
        "0x7fffffffffffffff",
        "\n.bss\n",
        "\n.section x\n",
        ".",
        "@rel32@lo",
        "/*",
        "=",
        "%",
        "<",
    ];
    for _ in 0..rounds {
        let mut source = words.clone();
        for _ in 0..rng.usize(1..4) {
            let other = if rng.bool() { rng.choice(odd) } else { rng.choice(words.iter().copied()) };
            source[rng.usize(..words.len())] = other.unwrap();
        }
        if let Err(error) = try_assemble(&source.concat(), "gfx942") {
            assert!(error.to_string().starts_with("k.s"));
        }
    }
}
