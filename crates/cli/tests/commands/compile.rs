//! `cc`, and `run` on a source file.

use std::process::Command;

use crate::{Expect, Folder};

const PROGRAM: &str = r#"
#include <hip/hip_runtime.h>
#include <cstdio>
#ifdef __HIP_DEVICE_COMPILE__
#include "device only.h"
#else
#include "host.h"
#endif
__global__ void answer(int *out) { *out = VALUE + warpSize; }
int main(int, char **argv) {
  int *out;
  if (hipMallocManaged(&out, sizeof *out)) return 2;
  answer<<<1, 1>>>(out);
  if (hipGetLastError() || hipDeviceSynchronize()) return 3;
  printf("%s %d %d\n", argv[1], VALUE, *out);
}
"#;

fn project() -> Folder {
    let folder = Folder::new();
    folder.write("src/my program.hip", PROGRAM);
    folder.write("src/host.h", "#define VALUE 1");
    folder.write("src/device only.h", "#define VALUE 100");
    folder
}

#[test]
#[ignore = "needs the HIP SDK"]
fn a_source_is_compiled_again_only_when_something_that_went_into_it_changes() {
    let folder = project();
    let run = |flags: &str| {
        let said = folder.wavetank(&format!("run --log-level info {flags} 'src/my program.hip' got")).exits(0);
        (said.out, said.err.contains("wavetank: compiling"))
    };
    assert_eq!(run(""), ("got 1 164\n".into(), true));
    assert_eq!(run("--gpu gfx942"), ("got 1 164\n".into(), false));
    folder.write("src/device only.h", "#define VALUE 200");
    assert_eq!(run(""), ("got 1 264\n".into(), true));
    folder.write("src/host.h", "#define VALUE 2");
    assert_eq!(run("--gpu gfx1100,gfx942"), ("got 2 232\ngot 2 264\n".into(), true));
    assert_eq!(run("--gpu gfx1100,gfx942"), ("got 2 232\ngot 2 264\n".into(), false));

    let mut with_flags = folder.wavetank("run 'src/my program.hip' got");
    with_flags.env("HIPCC_COMPILE_FLAGS_APPEND", "-include 'no such.h'").fails(125, "'no such.h' file not found");
    folder.write("src/host.h", "#error broken");
    folder.wavetank("run 'src/my program.hip' got").fails(125, "cannot compile src/my program.hip for gfx942");
}

#[test]
#[ignore = "needs the HIP SDK"]
fn run_picks_a_target_that_the_program_was_built_for() {
    let folder = project();
    assert_eq!(folder.wavetank("cc -c --offload-arch=gfx1201 'src/my program.hip' -o p.o").exits(0).err, "");
    assert_eq!(folder.wavetank("cc p.o -o program").exits(0).err, "");
    assert!(folder.wavetank("info program").exits(0).out.starts_with("gfx1201: "));
    assert_eq!(folder.wavetank("run ./program got").exits(0).out, "got 1 132\n");
    folder.wavetank("run --gpu gfx942 ./program got").fails(3, "gfx1201");
}

#[test]
#[ignore = "needs the HIP SDK"]
fn the_sdk_compiles_device_math_for_old_and_new_targets() {
    let folder = Folder::new();
    folder.write("k.cpp", "#include <hip/hip_runtime.h>\n__global__ void k(float *x) { *x = sinf(*x); }");
    folder.wavetank("cc --genco --offload-arch=gfx908,gfx1250 k.cpp -o k.co").exits(0);
    assert_eq!(folder.wavetank("info k.co").exits(0).out.matches("\n  k(float*)\n").count(), 2);
    folder.wavetank("cc missing.hip").fails(1, "no such file or directory: 'missing.hip'");
}

fn with_rocm(folder: &Folder, arguments: &str) -> Command {
    let mut command = folder.wavetank(arguments);
    command.env_remove("WAVETANK_CLANG").env("ROCM_PATH", folder.path("rocm"));
    command
}

#[test]
fn the_users_rocm_comes_first() {
    let folder = Folder::new();
    let hipcc = folder.script("rocm/bin/hipcc", r#"printf '[%s]' "$@"; exit 9"#);
    assert_eq!(
        with_rocm(&folder, "cc -O2 'a b.hip' --help").exits(9).out,
        "[--offload-arch=gfx942][-O2][a b.hip][--help]"
    );
    assert_eq!(
        with_rocm(&folder, "cc --version").env("WAVETANK_GPU", "gfx950").exits(9).out,
        "[--offload-arch=gfx950][--version]"
    );
    assert_eq!(with_rocm(&folder, "cc --offload-arch=gfx90a").exits(9).out, "[--offload-arch=gfx90a]");
    assert!(with_rocm(&folder, "doctor").exits(0).out.contains(&format!("ROCm's {}\n", hipcc.display())));
}

#[test]
fn a_hipcc_that_calls_wavetank_does_not_loop() {
    let folder = Folder::new();
    folder.script("rocm/bin/hipcc", &format!("exec '{}' cc \"$@\"", crate::WAVETANK));
    with_rocm(&folder, "cc a.hip").env("PATH", folder.path("rocm/bin")).fails(1, "needs clang");
}
