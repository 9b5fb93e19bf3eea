use std::collections::BTreeMap;
use std::process::Command;

use crate::{BUNDLE, Expect, Folder};

/// The text and the words at each address.
fn listing(text: &str) -> BTreeMap<u64, (String, String)> {
    let line = |line: &str| {
        let (text, rest) = line.strip_prefix('\t')?.split_once("// ")?;
        let (address, words) = rest.split_once(':')?;
        let words = words.split('<').next()?.trim().to_owned();
        Some((u64::from_str_radix(address, 16).ok()?, (text.split_whitespace().collect::<Vec<_>>().join(" "), words)))
    };
    text.lines().filter_map(line).collect()
}

/// Checks the listing of `object` against LLVM's, and gives it.
fn same_as_llvm(folder: &Folder, object: &str, gpu: &str) -> String {
    let true16 = gpu.starts_with("gfx12").then_some("--mattr=+real-true16");
    let theirs = Command::new("llvm-objdump-22").arg("-d").args(true16).arg(folder.path(object)).exits(0).out;
    let ours = folder.wavetank(&format!("disasm {object}")).exits(0).out;
    assert_eq!(listing(&ours), listing(&theirs), "{gpu}");
    ours
}

#[test]
fn a_bundle_lists_every_target_unless_one_is_chosen() {
    let folder = Folder::new();
    folder.write("bundle", BUNDLE);
    let all = folder.wavetank("disasm bundle").exits(0).out;
    assert_eq!(
        (all.matches("Disassembly of section .text for gfx").count(), all.matches(" <fill>:\n").count()),
        (3, 3)
    );
    assert!(!all.contains(".long"));

    let one = folder.wavetank("disasm bundle --gpu gfx942 --kernel fill").exits(0).out;
    assert!(
        one.starts_with("\nDisassembly of section .text for gfx942:\n") && one.matches(">:\n").count() == 1,
        "{one}"
    );
    assert_eq!(listing(&one).pop_last().unwrap().1, ("s_endpgm".to_owned(), "BF810000".to_owned()));
}

#[test]
fn the_wave_size_decides_how_lane_masks_print() {
    let folder = Folder::new();
    folder.write("bundle", BUNDLE);
    assert!(folder.wavetank("disasm bundle --gpu gfx1100").exits(0).out.contains(" vcc_lo,"));
    assert!(folder.wavetank("disasm bundle --gpu gfx1100 --wave-size 64").exits(0).out.contains(" vcc,"));
}

#[test]
fn bad_input_names_its_cause() {
    let folder = Folder::new();
    folder.write("bundle", BUNDLE);
    folder.wavetank("disasm bundle --kernel nope").fails(1, "bundle has no kernel `nope`");
    folder.wavetank("disasm bundle --wave-size 32").fails(1, "gfx942 has no waves of 32 lanes");
    folder.wavetank("disasm bundle --wave-size 16").fails(2, "possible values: 32, 64");
    folder.wavetank("disasm missing").fails(1, "cannot read missing");
}

#[test]
#[ignore = "needs LLVM 22"]
fn compiled_kernels_print_as_llvm_prints_them() {
    let folder = Folder::new();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/src/demo/demo.hip");
    for gpu in ["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1151", "gfx1201"] {
        let mut clang = Command::new("clang-22");
        clang.args(["-xhip", "-O2", "--cuda-device-only", "--no-gpu-bundle-output", "-nogpuinc", "-nogpulib", source]);
        clang.arg(format!("--offload-arch={gpu}")).arg("-o").arg(folder.path("kernels")).exits(0);
        assert!(listing(&same_as_llvm(&folder, "kernels", gpu)).len() > 100);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn labels_data_and_high_registers_print_as_llvm_prints_them() {
    let folder = Folder::new();
    let source = folder.write(
        "kernel.s",
        "again:
            s_set_vgpr_msb 0x79
            v_fma_f32 v1, -v2, |v3|, v4
            v_fmamk_f32 v1, v2, 0x41200000, v3
            v_dual_mov_b32 v0, v1 :: v_dual_add_f32 v3, v6, v7
            global_store_b64 v[0:1], v[2:3], off
            buffer_store_b32 v1, v2, s[0:3], null offen
            ds_store_2addr_b32 v1, v2, v3
            s_cbranch_scc1 again
            v_mov_b32 v1, v2
            .long 0xffffffff, 0, 0, 0
            s_endpgm",
    );
    let mut assembler = Command::new("llvm-mc-22");
    assembler
        .args(["-triple=amdgcn-amd-amdhsa", "-mcpu=gfx1250", "-filetype=obj", "-o"])
        .arg(folder.path("kernel.o"))
        .arg(source)
        .exits(0);
    let text = same_as_llvm(&folder, "kernel.o", "gfx1250");
    assert!(
        text.contains("s_cbranch_scc1 again") && text.contains("-v2 /*v258*/") && text.contains(".long 0xffffffff"),
        "{text}"
    );
}
