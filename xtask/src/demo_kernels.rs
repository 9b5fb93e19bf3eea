//! `cargo xtask demo-kernels`: the GPU code inside `wavetank demo`, committed so that building needs no LLVM.

use std::process::Command;

use anyhow::Result;

use crate::process;

/// Compile crates/cli/src/demo/demo.hip to the bundle that `wavetank demo` embeds
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<()> {
    let mut clang = Command::new("clang-22");
    clang.current_dir(process::root().join("crates/cli/src/demo"));
    clang.args(["-x", "hip", "demo.hip", "-o", "demo.hipfb", "-nogpuinc", "-nogpulib"]);
    clang.args(["--offload-arch=gfx942,gfx1100,gfx1201", "--offload-device-only", "--offload-compress"]);
    // The host checks the results to the bit, and does not fuse either.
    clang.args(["-O2", "-ffp-contract=off"]);
    // Source lines, but nothing that tells one machine from another.
    clang.args(["-gline-tables-only", "-fdebug-compilation-dir=.", "-fuse-cuid=none", "-fno-ident"]);
    process::run(&mut clang)
}
