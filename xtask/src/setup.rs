//! Installs what some tests need.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use anyhow::{Context, Result};

use crate::process;

/// Something that tests ask for with `#[ignore = "needs ..."]`.
struct Need {
    /// The word by which a test's reason names it.
    word: &'static str,
    /// Installs it if it is missing, and gives the variables through which tests find it.
    meet: fn() -> Result<Variables>,
}

pub type Variables = Vec<(&'static str, OsString)>;

/// Later ones may build on earlier ones.
const NEEDS: &[Need] = &[
    Need { word: "LLVM", meet: || debian(&LLVM_PACKAGES) },
    Need { word: "SDK", meet: hip_sdk },
    Need { word: "Node", meet: node },
    Need { word: "Chromium", meet: || debian(&[("chromium", "chromium")]) },
    Need { word: "traces", meet: crate::captures::traces },
    Need { word: "captures", meet: crate::captures::captures },
    Need { word: "AVX2", meet: || cpu_has(is_x86_feature_detected!("avx2")) },
    Need { word: "AVX-512", meet: || cpu_has(is_x86_feature_detected!("avx512vl")) },
];

/// What came of setting up, by the words of the needs.
pub struct Needs {
    pub met: Vec<&'static str>,
    pub unmet: Vec<&'static str>,
    pub variables: Variables,
}

pub fn meet_needs() -> Needs {
    let (mut met, mut unmet, mut variables) = (Vec::new(), Vec::new(), Variables::new());
    for need in NEEDS {
        match (need.meet)() {
            Ok(more) => {
                variables.extend(more);
                met.push(need.word);
            }
            Err(error) => {
                eprintln!("tests that need {} will be skipped: {error:#}", need.word);
                unmet.push(need.word);
            }
        }
    }
    Needs { met, unmet, variables }
}

fn cpu_has(feature: bool) -> Result<Variables> {
    feature.then(Vec::new).context("this CPU lacks it")
}

/// Debian's packages of LLVM 22, each with a program that it holds.
const LLVM_PACKAGES: [(&str, &str); 4] = [
    ("clang-22", "clang-22"),
    ("lld-22", "ld.lld-22"),
    ("llvm-22", "llvm-objdump-22"),
    ("clang-tools-22", "clang-offload-bundler-22"),
];

/// Node, and the packages that check and drive the report's page.
fn node() -> Result<Variables> {
    debian(&[("nodejs", "node"), ("npm", "npm")])?;
    let page = process::root().join("crates/report/page");
    if !Command::new("npm").arg("ls").current_dir(&page).output()?.status.success() {
        process::run(
            Command::new("npm").args(["ci", "--ignore-scripts", "--no-audit", "--no-fund"]).current_dir(page),
        )?;
    }
    Ok(Vec::new())
}

/// Installs each package whose program is missing.
fn debian(packages: &[(&str, &str)]) -> Result<Variables> {
    let is_missing = |(_, program): &&(&str, &str)| Command::new(program).arg("--version").output().is_err();
    let missing: Vec<&str> = packages.iter().filter(is_missing).map(|&(package, _)| package).collect();
    if !missing.is_empty() {
        eprintln!("installing {}", missing.join(", "));
        let install = || {
            process::run(apt_get()?.arg("update"))?;
            process::run(apt_get()?.args(["install", "--yes", "--no-install-recommends"]).args(&missing))
        };
        install().with_context(|| format!("run `sudo apt-get install {}`", missing.join(" ")))?;
    }
    Ok(Vec::new())
}

fn apt_get() -> Result<Command> {
    let is_root = process::output(Command::new("id").arg("-u"))?.trim() == "0";
    let mut command = Command::new(if is_root { "env" } else { "sudo" });
    command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]);
    Ok(command)
}

/// Tests compile HIP with `$WAVETANK_TEST_HIPCC`, which is `wavetank cc` with LLVM 22 whatever ROCm there is.
fn hip_sdk() -> Result<Variables> {
    // Naming a test gives the dependencies the features that they have under `cargo test`, so nothing is built twice.
    process::run(process::cargo().args(["build", "--workspace", "--bin", "wavetank", "--test", "commands"]))?;
    let programs = process::programs()?;
    let hipcc = programs.join("hipcc");
    fs::write(&hipcc, "#!/bin/sh\nexec \"$(dirname \"$0\")/wavetank\" cc \"$@\"\n")?;
    fs::set_permissions(&hipcc, fs::Permissions::from_mode(0o755))?;

    let variables: Variables = vec![
        ("WAVETANK_TEST_HIPCC", hipcc.clone().into()),
        ("WAVETANK_CLANG", "clang++-22".into()),
        // Every build unpacks its own runtime, which would pile up in the user's cache.
        ("WAVETANK_CACHE", programs.join("cache").into()),
    ];
    process::output(Command::new(hipcc).arg("--version").envs(variables.iter().cloned()))?;
    Ok(variables)
}
