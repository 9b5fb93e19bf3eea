//! The HIP program that times a search's best kernels on a real card.

use wavetank_api::gemm::{Problem, Solution};

const TEMPLATE: &str = include_str!("time.hip.in");

/// Each kernel comes as the stem of its files, which is also its header's prefix, and its modelled microseconds.
pub fn source(solution: &Solution, problem: &Problem, kernels: &[(String, f64)]) -> String {
    let (layouts, [m, n, k]) = (problem.layouts(solution), problem.sizes);
    let [lda, ldb, _, _, ldc, ldd] = layouts.map(|layout| layout.stride);
    let beta = u8::from(problem.beta != 0.0);
    let includes = kernels.iter().map(|(stem, _)| format!("#include \"{stem}.h\"\n"));
    let tensors = layouts.map(|layout| format!("  void *{} = tensor({});\n", layout.name, layout.bytes.max(1)));
    let timings =
        kernels.iter().map(|(stem, time)| format!("  TIME({stem}, {}_KERNEL, {time:.1});\n", stem.to_uppercase()));
    TEMPLATE
        .replace("@INCLUDES@\n", &includes.collect::<String>())
        .replace("@PROBLEM@", &format!("{m}, {n}, {k}, {lda}, {ldb}, {ldc}, {ldd}, 1, {beta}"))
        .replace("@TENSORS@\n", &tensors.concat())
        .replace("@TIMINGS@\n", &timings.collect::<String>())
}
