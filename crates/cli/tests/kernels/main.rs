//! Kernels that clang compiled give the right bits on every target, wave size, SIMD back end and engine.

#![cfg(test)]

mod random;
#[path = "../support/mod.rs"]
mod support;

use std::process::Command;
use std::sync::LazyLock;

use support::{GPUS, Outcome, compile, wavetank_run};

/// The targets that have a wave64 mode beside their default.
const RDNA: [&str; 2] = ["gfx1100", "gfx1201"];

/// One of each other family, and one whose code is built for a generic target.
const OTHERS: [(&str, &str); 8] = [
    ("gfx950", "gfx950"),
    ("gfx1250", "gfx1250"),
    ("gfx90a", "gfx90a"),
    ("gfx1030", "gfx1030"),
    ("gfx908", "gfx908"),
    ("gfx1010", "gfx1010"),
    ("gfx1151", "gfx1151"),
    ("gfx906", "gfx9-generic"),
];

/// A back end's name ends in `_jit` if all code is to be compiled.
fn run_on(gpu: &str, backend: &str) -> Command {
    let (mut command, (simd, engine)) =
        (wavetank_run(gpu), backend.split_once('_').unwrap_or((backend, "interpreter")));
    command.env("WAVETANK_SIMD", simd).env("WAVETANK_ENGINE", engine);
    command
}

/// Runs a program that checks itself, and gives what it printed, which includes a digest of its results.
fn program(name: &str, gpus: &[&str], flags: &[&str], backend: &str) -> String {
    let built = compile(format!("kernels/programs/{name}.hip"), gpus, &[&["-O2", "-ffp-contract=off"], flags].concat());
    let mut printed = String::new();
    // Workgroups that wait for each other must not depend on having a thread each.
    let thread_counts: &[&str] = if name == "handoffs" { &["1", "2"] } else { &["2"] };
    for gpu in gpus {
        for threads in thread_counts {
            let outcome = Outcome::of(run_on(gpu, backend).args(["--threads", threads]).arg(&built));
            assert!(outcome.status == 0 && outcome.stdout.starts_with("all right"), "on {gpu}: {outcome:#?}");
            printed += &outcome.stdout;
        }
    }
    printed
}

#[test]
#[ignore = "needs the HIP SDK"]
fn the_checker_finds_nothing_in_correct_programs() {
    for name in ["atomics", "buffers", "calls", "handoffs", "lanes", "math", "matrix", "memory", "votes"] {
        let built = compile(format!("kernels/programs/{name}.hip"), &GPUS, &["-O2", "-ffp-contract=off"]);
        for gpu in GPUS {
            let outcome = Outcome::of(wavetank_run(gpu).arg("--check").arg(&built)).expect_status(0);
            assert_eq!(outcome.stderr, "wavetank: 0 errors, 0 warnings\n", "{name} on {gpu}");
        }
    }
}

#[test]
#[ignore = "needs the HIP SDK"]
fn a_run_names_the_approximate_instructions_that_it_executes() {
    let built = compile("kernels/programs/approximate.hip", &["gfx950"], &["-O2"]);
    let said = |flags: &[&str]| Outcome::of(wavetank_run("gfx950").args(flags).arg(&built)).expect_status(0).stderr;
    assert_eq!(said(&["--approximate"]), "wavetank: approximate: v_sqrt_f32 is within 1 ulp, as on a card\n");
    assert_eq!(said(&[]), "");
}

/// Makes each check a test for each back end. It tests its own results, and must give the same text on all.
///
/// Tests start in the order of their names. With the back end first, those that run together compile different programs.
macro_rules! on_each_backend {
    ($($name:ident: $check:expr;)*) => {
        $(mod $name {
            pub const CHECK: fn(&str) -> String = { use super::*; $check };
            pub static PORTABLE: super::LazyLock<String> = super::LazyLock::new(|| CHECK("portable"));
        })*

        mod portable {$(
            #[test]
            #[ignore = "needs the HIP SDK"]
            fn $name() {
                print!("{}", *crate::$name::PORTABLE);
            }
        )*}

        on_each_backend!(avx2, "needs the HIP SDK and AVX2", $($name)*);
        on_each_backend!(avx2_jit, "needs the HIP SDK and AVX2", $($name)*);
        on_each_backend!(avx512, "needs the HIP SDK and AVX-512", $($name)*);
        on_each_backend!(avx512_jit, "needs the HIP SDK and AVX-512", $($name)*);
    };
    ($backend:ident, $needs:literal, $($name:ident)*) => {
        mod $backend {$(
            #[test]
            #[ignore = $needs]
            fn $name() {
                assert_eq!(crate::$name::CHECK(stringify!($backend)), *crate::$name::PORTABLE);
            }
        )*}
    };
}

macro_rules! program {
    ($name:literal, $gpus:expr $(, $flag:literal)*) => {
        |backend| program($name, &$gpus, &[$($flag),*], backend)
    };
}

on_each_backend! {
    random_kernels: random::check;
    atomics: program!("atomics", GPUS);
    buffers: program!("buffers", GPUS);
    calls: program!("calls", GPUS);
    calls_unoptimised: program!("calls", GPUS, "-O0");
    calls_wave64: program!("calls", RDNA, "-mwavefrontsize64");
    calls_with_other_scratch: program!("calls", ["gfx90a", "gfx1030", "gfx1250"]);
    formats: program!("formats", GPUS);
    formats_flushing: program!("formats", GPUS, "-fgpu-flush-denormals-to-zero", "-DFLUSH");
    handoffs: program!("handoffs", GPUS);
    lanes: program!("lanes", GPUS);
    lanes_wave64: program!("lanes", RDNA, "-mwavefrontsize64");
    lds: program!("lds", GPUS);
    math: program!("math", GPUS);
    math_fast: program!("math", GPUS, "-Xarch_device", "-ffast-math", "-DFAST");
    matrix: program!("matrix", GPUS);
    matrix_wave64: program!("matrix", RDNA, "-mwavefrontsize64", "-DWAVE64");
    memory: program!("memory", GPUS);
    memory_wave64: program!("memory", RDNA, "-mwavefrontsize64");
    packed: program!("packed", GPUS);
    votes: program!("votes", GPUS);
}
