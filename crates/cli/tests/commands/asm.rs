//! `asm`. What it makes of a source is compared with LLVM in `wavetank-object`.

use std::fs;

use crate::{Expect, Folder};

const SOURCE: &str = ".amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"
.include \"body.s\"
.rodata
.p2align 6
.amdhsa_kernel k
  .amdhsa_next_free_vgpr 4
  .amdhsa_next_free_sgpr 0
  .amdhsa_accum_offset 4
.end_amdhsa_kernel
";

#[test]
fn a_source_assembles_the_same_however_it_was_saved() {
    let folder = Folder::new();
    folder.write("parts/body.s", ".text\n.globl k\n.p2align 8\n.type k,@function\nk: v_mov_b32 v1, VALUE\ns_endpgm\n");
    let assembled = |source: &str| {
        folder.write("k.s", source);
        folder.wavetank("asm k.s -I parts -D VALUE=6*7 -o k.co").fails(0, "k.s:5:1: AMD's runtime cannot launch");
        fs::read(folder.path("k.co")).unwrap()
    };
    assert_eq!(assembled(SOURCE), assembled(&format!("\u{feff}{}", SOURCE.replace('\n', "\r\n"))));
    assert!(folder.wavetank("disasm k.co").exits(0).out.contains("v_mov_b32_e32 v1, 42 "));
}

#[test]
fn an_error_names_its_place_and_leaves_no_file() {
    let folder = Folder::new();
    for (source, message) in [
        ("s_nop 0\n  v_mov_b32 v0, v999", "k.s:2:17: "),
        (".glob k", ".globl"),
        ("v_mfma_f32_16x16x16_f16 v[0:3], v[0:1], v[2:3], 0", "gfx942"),
        ("s\0_\0n\0o\0p\0", "UTF-16"),
    ] {
        folder.write("k.s", source);
        folder.wavetank("asm k.s --gpu gfx1100 -o k.co").fails(1, message);
        assert!(!folder.path("k.co").exists());
    }
    folder.wavetank("asm none.s --gpu gfx1100 -o k.co").fails(1, "cannot read none.s");
    folder.wavetank("asm /dev/zero --gpu gfx1100 -o k.co").fails(1, "at most 128 MiB");
}
