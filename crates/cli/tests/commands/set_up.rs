//! A machine that lacks things: what `doctor` and `cc` say, and how the SDK's packages are fetched.
//!
//! The path holds only stand-ins, so nothing here reaches a registry.

use std::process::Command;

use crate::{Expect, Folder};

/// `wavetank` with an empty cache, and with nothing on the path but what the test puts in `bin`.
fn bare(folder: &Folder, arguments: &str) -> Command {
    let mut command = folder.wavetank(arguments);
    command.env("PATH", folder.path("bin")).env("WAVETANK_CACHE", folder.path("cache"));
    command.env("TMPDIR", env!("CARGO_TARGET_TMPDIR")).env_remove("WAVETANK_CLANG");
    // This also keeps a ROCm in /opt out of sight.
    command.env("_WAVETANK_INSIDE_HIPCC", "1");
    command
}

fn clang(folder: &Folder, version: &str, helper: &str) {
    folder.script("bin/clang++", &format!("[ $1 = -dumpversion ] && echo {version} || echo {helper}"));
}

#[test]
fn what_wavetank_cannot_install_comes_with_its_command() {
    let folder = Folder::new();
    let check = |problem: &str| {
        let report = bare(&folder, "doctor").exits(1).out;
        assert!(report.lines().any(|line| line.contains("PROBLEM  compiler") && line.ends_with(problem)), "{report}");
        assert_eq!(report.matches("PROBLEM").count(), 1, "{report}");
        bare(&folder, "cc a.hip").fails(1, problem);
    };
    check("there is none; install it with `sudo apt-get install clang-22 lld-22 clang-tools-22`");
    folder.script("bin/apt-cache", "[ $2 = clang-20 ]");
    clang(&folder, "14.0.6", "/bin/sh");
    check("needs 19 or later; install that with `sudo apt-get install clang-20 lld-20 clang-tools-20`");
    clang(&folder, "21.1.0", "missing");
    check("has no lld; install it with `sudo apt-get install clang-21 lld-21 clang-tools-21`");
    folder.script("bin/dnf", "");
    check("`sudo dnf install clang lld clang-tools-extra`");

    bare(&folder, "cc a.hip").env("WAVETANK_CLANG", "nowhere").fails(1, "WAVETANK_CLANG=nowhere: no such program");
}

#[test]
fn doctor_downloads_nothing_and_checks_the_settings() {
    let folder = Folder::new();
    clang(&folder, "22.1.8", "/bin/sh");
    let report = bare(&folder, "doctor").exits(0).out;
    assert!(report.contains("ok       runtime   libamdhip64 is in "), "{report}");
    assert!(report.contains("the first compilation will download 166 MB"), "{report}");
    let report = bare(&folder, "doctor").env("WAVETANK_GPU", "gfx1").exits(1).out;
    assert!(report.contains("PROBLEM  settings  WAVETANK_GPU=gfx1: unknown GPU"), "{report}");
}

#[test]
fn a_package_comes_from_the_users_mirror_and_must_match_its_checksum() {
    let folder = Folder::new();
    clang(&folder, "22.1.8", "/bin/sh");
    let compile = || {
        let mut command = bare(&folder, "cc a.hip");
        command.env("CONDA_CHANNEL_ALIAS", "https://mirror.example/");
        command
    };
    compile().fails(1, "cannot download rocm-device-libs 6.4.3 from conda-forge: that needs curl");

    folder.script("bin/curl", r#"echo "$@" >&2; exit 22"#);
    compile().fails(1, "--url https://mirror.example/conda-forge/linux-64/rocm-device-libs-6.4.3-hc43e286_0.conda\n");

    folder.script("bin/curl", r#"while [ "$1" != --output ]; do shift; done; echo other >"$2""#);
    compile().fails(
        1,
        "is damaged or altered: its SHA-256 is 7e4fa2eb8c7ac089739d5defc4489fad68a100d92082ca35c6b40a4524821f87",
    );

    // A conda client knows the user's configuration best.
    folder.script("bin/conda", r#"echo "conda $*" >&2; exit 1"#);
    compile().fails(1, " rocm-device-libs=6.4.3=hc43e286_0\n");
    assert!(bare(&folder, "doctor").exits(0).out.contains("not set up yet"));
}
