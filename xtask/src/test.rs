//! `cargo xtask test`: every test whose needs can be met.

use std::collections::BTreeMap;
use std::process::Command;

use anyhow::Result;

use crate::setup::{Needs, meet_needs};
use crate::{process, python};

/// Install what the tests need, then run them
#[derive(clap::Args)]
pub struct Args {
    /// Only this package's tests
    #[arg(short, long)]
    package: Vec<String>,
    /// Only the tests whose names contain this
    filter: Option<String>,
}

pub fn run(args: Args) -> Result<()> {
    let Needs { met, unmet, variables } = meet_needs();
    let cargo_test = |targets: &str| {
        let mut command = process::cargo();
        command.args(["test", "--no-fail-fast", targets]).envs(variables.iter().cloned());
        command.args(args.package.iter().flat_map(|package| ["--package", package]));
        command.args(args.package.is_empty().then_some("--workspace")).arg("--").args(&args.filter);
        command
    };

    let mut skipped = reasons(cargo_test("--tests"))?;
    skipped.retain(|_, reason| !can_run(reason, &met, &unmet));
    let mut tests = cargo_test("--tests");
    tests.arg("--include-ignored").args(skipped.keys().flat_map(|name| ["--skip", name]));
    // Without this, skipping a test would skip all whose names contain its name.
    tests.args(args.filter.is_none().then_some("--exact"));
    let mut outcome = process::run(&mut tests);
    if args.package.is_empty() {
        outcome = outcome.and(process::run(&mut cargo_test("--doc")));
    }
    if args.package.is_empty() && args.filter.is_none() {
        outcome =
            outcome.and(python::module().and_then(|mut python| process::run(python.arg("pytest").envs(variables))));
    }

    for (name, reason) in &skipped {
        println!("test {name} ... skipped, {reason}");
    }
    println!("{}; {} skipped", if outcome.is_ok() { "no test failed" } else { "some tests FAILED" }, skipped.len());
    outcome
}

/// Each ignored test's reason. Asked for benchmarks, a test program runs no test but prints these.
fn reasons(mut cargo_test: Command) -> Result<BTreeMap<String, String>> {
    let listing = process::output(cargo_test.arg("--bench"))?;
    let pairs = listing.lines().filter_map(|line| line.strip_prefix("test ")?.split_once(" ... ignored, "));
    Ok(pairs.map(|(name, reason)| (name.trim().to_owned(), reason.to_owned())).collect())
}

/// A test whose reason names no known need is not run either.
fn can_run(reason: &str, met: &[&str], unmet: &[&str]) -> bool {
    let names_one_of = |words: &[&str]| words.iter().any(|word| reason.contains(word));
    names_one_of(met) && !names_one_of(unmet)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_runs_only_with_all_its_needs() {
        let can_run = |reason| can_run(reason, &["LLVM", "SDK"], &["captures"]);
        assert!(can_run("needs LLVM 22"));
        assert!(!can_run("needs LLVM and the captures"));
        assert!(!can_run("needs a GPU"));
    }
}
