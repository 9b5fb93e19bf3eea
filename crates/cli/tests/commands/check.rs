use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::{BUNDLE, Expect, Folder};

fn findings(folder: &Folder) -> Value {
    serde_json::from_slice(&fs::read(folder.path("findings.json")).unwrap()).unwrap()
}

/// Assembles the kernel `k` for gfx942 into `k.o`.
fn assemble(folder: &Folder, code: &str, directives: &str) {
    let registers = ".amdhsa_next_free_vgpr 8\n.amdhsa_next_free_sgpr 8\n.amdhsa_accum_offset 8";
    let descriptor = format!(".rodata\n.p2align 6\n.amdhsa_kernel k\n{registers}\n{directives}\n.end_amdhsa_kernel");
    folder.write("k.s", format!(".text\n.type k,@function\nk:\n{code}\n{descriptor}\n"));
    let arguments = ["-triple=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-filetype=obj", "k.s", "-o", "k.o"];
    Command::new("llvm-mc-22").args(arguments).current_dir(folder.path("")).exits(0);
}

#[test]
fn compiled_kernels_are_clean() {
    let folder = Folder::new();
    folder.write("bundle", BUNDLE);
    assert!(folder.wavetank("check bundle").exits(0).out.starts_with("9 kernels: 0 errors, 0 warnings"));
    let one = folder.wavetank("check bundle --gpu gfx1100 --findings findings.json").exits(0);
    assert!(one.out.starts_with("3 kernels: 0 errors"));
    assert_eq!((&findings(&folder)["version"], &findings(&folder)["findings"]), (&json!(1), &json!([])));
}

#[test]
fn bad_input_fails_and_still_writes_the_findings() {
    let folder = Folder::new();
    folder.write("bundle", BUNDLE);
    folder.wavetank("check bundle --kernel absent").fails(1, "has no kernel `absent`");
    folder.wavetank("check bundle --findings absent/findings.json").fails(1, "cannot write absent/findings.json");
    folder.wavetank("check absent --findings findings.json").fails(1, "cannot read absent");
    assert_eq!(
        findings(&folder),
        json!({"version": 1, "findings": [], "failures": ["cannot read absent: No such file or directory (os error 2)"]})
    );
}

#[test]
#[ignore = "needs the HIP SDK"]
fn bugs_are_named_by_kind_and_line_and_their_twins_are_clean() {
    let folder = Folder::new();
    for (kind, source, gpus) in [
        ("missing-wait", include_str!("../checker/bugs/missing-wait.hip"), &["gfx942", "gfx1100", "gfx1201"][..]),
        ("hazard", include_str!("../checker/bugs/hazard.hip"), &["gfx942"]),
    ] {
        folder.write("bug.hip", source);
        let targets: String = gpus.iter().map(|gpu| format!(" --offload-arch={gpu}")).collect();
        folder.wavetank(&format!("cc -O2 -g --cuda-device-only{targets} bug.hip -o bug")).exits(0);
        let said = folder.wavetank("check bug --findings findings.json").exits(66);
        let (index, text) = source.lines().enumerate().find(|(_, line)| line.contains("// BUG")).unwrap();
        for expected in
            [format!("error[{kind}]: "), format!("{} | {}\n", index + 1, text.trim()), "= help: insert `s_".into()]
        {
            assert_eq!(said.err.matches(&expected).count(), gpus.len(), "{expected} in\n{}", said.err);
        }
        let found = findings(&folder)["findings"].as_array().unwrap().clone();
        assert_eq!(found.len(), gpus.len());
        for finding in found {
            assert_eq!((&finding["kind"], &finding["sites"][0]["stack"][0]["line"]), (&json!(kind), &json!(index + 1)));
        }

        folder.wavetank(&format!("cc -O2 -g --cuda-device-only{targets} -DFIXED bug.hip -o fixed")).exits(0);
        folder.wavetank("check fixed --findings findings.json").exits(0);
        assert_eq!(findings(&folder)["findings"], json!([]));
    }
}

#[test]
#[ignore = "needs LLVM"]
fn a_kernel_that_preloads_is_checked_from_both_entries() {
    let folder = Folder::new();
    let code = "s_endpgm\n.p2align 8\nds_read_b32 v1, v0\nv_mov_b32 v2, v1\ns_endpgm";
    assemble(&folder, code, "");
    assert_eq!(folder.wavetank("check k.o").exits(0).out, "1 kernel: 0 errors, 0 warnings, 0 notes\n");
    assemble(&folder, code, ".amdhsa_user_sgpr_kernarg_preload_length 1");
    let expected = [
        "error[missing-wait]: v1 is read while a load into it may be in flight",
        "  | read at 0x108: v_mov_b32_e32 v2, v1",
        "  | load at 0x100: ds_read_b32 v1, v0",
        "  = in k for gfx942",
        "  = help: insert `s_waitcnt lgkmcnt(0)` before the read\n\n",
    ];
    assert_eq!(folder.wavetank("check k.o --kernel k --log-level error").exits(66).err, expected.join("\n"));
}

#[test]
#[ignore = "needs LLVM"]
fn what_is_not_checked_is_said() {
    let folder = Folder::new();
    assemble(&folder, "s_setpc_b64 s[0:1]", "");
    let said = folder.wavetank("check k.o --findings findings.json").exits(0);
    assert!(said.out.ends_with("1 place not fully checked\n"), "{}", said.out);
    assert!(said.err.starts_with("warning[unchecked]: the target of this jump is not known"), "{}", said.err);
    assert_eq!(findings(&folder)["notes"][0]["kind"], "unchecked");
}
