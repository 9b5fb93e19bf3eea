//! Files of the first release, which every later one must open. A new version gets a new sample; these never change.

use wavetank_gen::Arguments;
use wavetank_object::CodeObject;

use super::solutions::read;

const SOLUTION: &str = include_str!("../samples/gemm-1.yaml");
const CODE_OBJECT: &[u8] = include_bytes!("../samples/gemm-1.co");

#[test]
fn a_solution_of_version_1_opens_whole() {
    let solution = read(SOLUTION).generate().unwrap().solution;
    for (key, value) in SOLUTION.lines().skip(2).filter_map(|line| line.trim().split_once(": ")) {
        assert_eq!(solution.get(key).as_deref(), Some(value.trim_matches('"')), "{key}");
    }
}

/// The host works out some arguments for the kernel, and only the solution says how.
#[test]
fn a_stored_kernel_gets_the_arguments_that_it_was_made_for() {
    let kernel = read(SOLUTION).generate().unwrap().kernel;
    let [stored, fresh] = [CODE_OBJECT, kernel.code_object()].map(|bytes| CodeObject::parse(bytes.to_vec()).unwrap());
    assert_eq!((stored.version(), stored.target()), (5, kernel.target()));
    let ([old], [new]) = (stored.kernels().unwrap(), fresh.kernels().unwrap()) else { panic!("not one kernel") };
    assert_eq!((&*old.name, &old.metadata.args), (kernel.name(), &new.metadata.args));
    assert_eq!(old.descriptor.group_segment_fixed_size, 8192);
    assert_eq!(stored.source_lines(old.entry)[0].file.as_deref(), Some("gemm_half_half_tn.s"));

    let mut arguments = Arguments::default();
    let values = [100, 70, 50, 56, 64, 104, 112, 2, 3, 0x1000, 0x2000, 0x3000, 0x4000];
    for (name, value) in "m n k lda ldb ldc ldd alpha beta a b c d".split(' ').zip(values) {
        arguments.set(name, value);
    }
    let plan = kernel.plan(&arguments).unwrap();
    let words: Vec<_> = plan.arguments.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    assert_eq!((plan.workgroups, plan.workgroup_size), (12, 256));
    assert_eq!(words[..14], [4, 1, 2, 1, 1, 0, 0x1000, 0, 112, 0, 0x2000, 0, 128, 100]);
    assert_eq!(words[14..], [70, 1, 50, 2, 3_f32.to_bits(), 0, 0x3000, 0, 416, 0, 0x4000, 0, 448, 2_f32.to_bits()]);
}

#[test]
fn a_later_code_object_is_refused_by_its_version() {
    let mut later = CODE_OBJECT.to_vec();
    later[8] += 2;
    let refusal = CodeObject::parse(later).unwrap_err().to_string();
    assert_eq!(refusal, "code object version 7 is not supported: this wavetank reads versions 4 to 6");
}
