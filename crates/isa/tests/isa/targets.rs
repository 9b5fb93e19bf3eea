use std::io::Write;
use std::process::{Command, Stdio};

use wavetank_isa::{Processor, Setting, Target, TargetError};

use crate::gpu;

fn target(id: &str) -> Target {
    id.parse().unwrap()
}

#[test]
fn target_ids_print_in_canonical_order() {
    assert_eq!(target("amdgcn-amd-amdhsa--gfx942:xnack-:sramecc+").to_string(), "gfx942:sramecc+:xnack-");
    assert_eq!(Target::from_elf_flags(0xe4c), Some(target("gfx942:sramecc+:xnack-")));
    assert_eq!(target("gfx9-4-generic").xnack, Setting::Any);
}

#[test]
fn bad_target_ids_name_their_fault() {
    let error = |id: &str| id.parse::<Target>().unwrap_err();
    assert_eq!(error("gfx803"), TargetError::UnknownProcessor("gfx803".into()));
    assert_eq!(error("gfx942:xnack"), TargetError::BadFeature("xnack".into()));
    assert_eq!(error("gfx942:xnack+:xnack-"), TargetError::BadFeature("xnack-".into()));
    assert_eq!(error("gfx1100:xnack+"), TargetError::UnsupportedFeature(gpu("gfx1100"), "xnack"));
}

#[test]
fn code_runs_where_processor_and_settings_agree() {
    let card = target("gfx942:sramecc+:xnack-");
    let runs = ["gfx942", "gfx942:xnack-", "gfx9-4-generic", "gfx942:xnack+", "gfx950", "gfx9-generic"]
        .map(|id| card.runs(target(id)));
    assert_eq!(runs, [true, true, true, false, false, false]);
    assert_eq!(gpu("gfx12-generic").covers().collect::<Vec<_>>(), [gpu("gfx1200"), gpu("gfx1201")]);
}

/// Runs an LLVM tool on `input`.
fn llvm(tool: &str, arguments: &[&str], input: &str) -> Vec<u8> {
    let mut child = Command::new(tool).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{tool} {arguments:?}");
    output.stdout
}

#[test]
#[ignore = "needs LLVM 22"]
fn elf_flags_agree_with_llvm() {
    for processor in Processor::all() {
        let arguments = [
            "-triple=amdgcn-amd-amdhsa",
            "--amdhsa-code-object-version=6",
            "-filetype=obj",
            &format!("-mcpu={processor}"),
        ];
        let flags = &llvm("llvm-mc-22", &arguments, "")[48..];
        let capabilities = processor.capabilities();
        assert_eq!(
            (flags[0], flags[1] & 3 != 0, flags[1] & 12 != 0),
            (processor.elf_machine(), capabilities.xnack, capabilities.sramecc),
            "{processor}"
        );
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn occupancy_agrees_with_llvm() {
    const VGPRS: [u32; 6] = [24, 41, 65, 97, 129, 250];
    let kernel = |vgprs: u32| {
        format!(
            "define amdgpu_kernel void @k{vgprs}() #0 {{\n call void asm sideeffect \"\", \"~{{v{}}}\"()\n ret void\n}}\n",
            vgprs - 1
        )
    };
    let source = VGPRS.map(kernel).concat() + "attributes #0 = { \"amdgpu-flat-work-group-size\"=\"1,256\" }";
    for processor in Processor::all() {
        for &wave_size in processor.capabilities().wave_sizes {
            let arguments = [
                "-mtriple=amdgcn-amd-amdhsa",
                &format!("-mcpu={processor}"),
                &format!("-mattr=+wavefrontsize{}", wave_size.lanes()),
            ];
            let listing = String::from_utf8(llvm("llc-22", &arguments, &source)).unwrap();
            let theirs: Vec<u32> =
                listing.lines().filter_map(|line| line.strip_prefix("; Occupancy: ")?.parse().ok()).collect();
            assert_eq!(
                theirs,
                VGPRS.map(|vgprs| processor.waves_per_simd(wave_size, vgprs, 16)),
                "{processor} {wave_size:?}"
            );
        }
    }
}
