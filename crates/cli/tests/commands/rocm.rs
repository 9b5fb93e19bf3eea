//! `ROCM_PATH` leads clients to the emulator, and compilers still to the user's ROCm.

use std::process::Command;

use crate::{Expect, Folder, WAVETANK};

/// Prints the device's name, from the library that tinygrad would open.
const CLIENT: &str = r#"
#include <dlfcn.h>
#include <stdio.h>
int main(int count, char **arguments) {
  char properties[792];
  int (*get)(char *, int) = dlsym(dlopen(arguments[1], RTLD_NOW), "hipGetDeviceProperties");
  return get(properties, 0) || puts(properties + 396) < 0;
}
"#;

#[test]
fn rocm_path_mirrors_the_users_rocm_in_all_but_the_runtime() {
    let folder = Folder::new();
    folder.write("rocm/include/own.h", "a header\n");
    folder.write("rocm/lib/libown.so", "a library\n");
    folder.write("real.c", "int hipGetDeviceProperties(void) { return 100; }");
    folder.write("client.c", CLIENT);
    let build = "cc client.c -o client -ldl && cc -shared -fPIC real.c -o rocm/lib/libamdhip64.so";
    Command::new("sh").args(["-c", build]).current_dir(folder.path("")).exits(0);
    let body =
        r#"cd "$ROCM_PATH"; cat include/own.h lib/libown.so; echo "[$HIP_PATH]"; "$OLDPWD/client" lib/libamdhip64.so"#;
    folder.script("show", body);
    for call in ["run --gpu gfx1201 ./show".to_owned(), format!("run '{WAVETANK}' run --gpu gfx1201 ./show")] {
        let said = folder.wavetank(&call).env("ROCM_PATH", folder.path("rocm")).env_remove("HIP_PATH").exits(0);
        assert_eq!(said.out, "a header\na library\n[]\ngfx1201\n");
    }
}

#[test]
#[ignore = "needs the HIP SDK"]
fn hipcc_compiles_and_links_inside_run_and_after_env() {
    let folder = Folder::new();
    folder
        .write("p.hip", "#include <hip/hip_runtime.h>\nint main() { int n; return hipGetDeviceCount(&n) ?: 40 + n; }");
    let build_and_run = "hipcc p.hip -o p && ./p";
    folder.script("inside", build_and_run);
    folder.wavetank("run ./inside").exits(41);
    let lines = folder.wavetank("env --devices 2").exits(0).out;
    Command::new(folder.script("after", &(lines + build_and_run))).current_dir(folder.path("")).exits(42);
}
