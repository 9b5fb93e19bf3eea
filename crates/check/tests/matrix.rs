//! The hazard rules for matrix instructions against the padding that LLVM emits: no more, and no less.

use std::process::Command;

use wavetank_check::Subject;
use wavetank_check::findings::Report;
use wavetank_flow::{Code, Graph};

#[test]
#[ignore = "needs LLVM"]
fn the_compilers_padding_is_exactly_enough() {
    for gpu in ["gfx908", "gfx90a", "gfx942", "gfx950"] {
        let folder = tempfile::tempdir().unwrap();
        let (source, built) =
            (concat!(env!("CARGO_MANIFEST_DIR"), "/tests/matrix.cl"), folder.path().join("matrix.co"));
        let mut clang = Command::new("clang-22");
        clang.args([
            "--target=amdgcn-amd-amdhsa",
            "-nogpulib",
            "-cl-no-stdinc",
            "-O2",
            &format!("-mcpu={gpu}"),
            source,
        ]);
        assert!(clang.arg("-o").arg(&built).status().unwrap().success());
        let object = wavetank_object::CodeObject::parse(std::fs::read(built).unwrap()).unwrap();

        let (mut report, mut mutants) = (Report::default(), 0);
        for subject in Subject::all(&object).unwrap() {
            subject.check(&mut report);
            let code = subject.code();
            let graph = Graph::new(&code, subject.entries());
            let listing: Vec<_> = graph.instructions().collect();
            for &[(_, before), (address, nop), (_, after)] in listing.array_windows() {
                // LLVM pads this pair on gfx908, although the manual has no such rule.
                let extra = gpu == "gfx908" && before.mnemonic() == "v_accvgpr_read_b32" && after.is_vmem();
                if nop.mnemonic() == "s_nop" && nop.words()[0] & 0xf > 0 && !extra {
                    let mut bytes = code.bytes.to_vec();
                    bytes[(address - code.address) as usize] -= 1;
                    let hazards = Graph::new(&Code { bytes: &bytes, ..code }, subject.entries()).hazards();
                    assert!(!hazards.is_empty(), "{gpu}: `{nop}` between `{before}` and `{after}` is too long");
                    mutants += 1;
                }
            }
        }
        assert_eq!(report.findings, [], "{gpu}");
        assert!(mutants > 50, "{gpu}");
    }
}
