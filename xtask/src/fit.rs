//! `cargo xtask fit`: the costs of the timing model that no manual gives.

use anyhow::Result;

use crate::{captures, process};

/// Fit the timing model to the captures in $WAVETANK_TEST_CAPTURES, and print its errors on those held out
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<()> {
    let mut cargo = process::cargo();
    cargo.args(["run", "--quiet", "--release", "--package", "wavetank-timing", "--example", "fit", "--"]);
    cargo.args(captures::captures()?.into_iter().map(|(_, folder)| folder));
    process::run(cargo.arg("crates/timing/src/machine/fitted.rs"))
}
