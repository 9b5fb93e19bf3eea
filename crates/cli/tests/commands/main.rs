//! The commands as a user meets them: their output, their exit codes, and what they make of bad input.
#![allow(clippy::unwrap_used, reason = "the tests' helpers fail by panicking too")]

mod asm;
mod cache;
mod check;
mod compile;
mod disasm;
mod full_disk;
mod gemm;
mod info;
mod launch;
mod rocm;
mod run;
mod samples;
mod set_up;
#[path = "../support/sigint.rs"]
mod sigint;
mod timing;
mod trace;
mod trace_report;
mod trace_tools;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Output};

use tempfile::TempDir;

const WAVETANK: &str = env!("CARGO_BIN_EXE_wavetank");

/// Three kernels for gfx942, gfx1100 and gfx1201.
const BUNDLE: &[u8] = include_bytes!("../../src/demo/demo.hipfb");

/// A folder to work in. Its name has a space in it, so every test is also one of such paths.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::Builder::new().prefix("wavetank test").tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    fn script(&self, name: &str, body: &str) -> PathBuf {
        // Written by a child: were it open in this process while another test forks, running it could fail as busy.
        let (text, path) = (self.write(&format!("{name}.text"), format!("#!/bin/sh\n{body}\n")), self.path(name));
        assert!(Command::new("cp").arg(text).arg(&path).status().unwrap().success());
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    /// `wavetank` in this folder, with arguments that are quoted as for a shell.
    fn wavetank(&self, arguments: &str) -> Command {
        let mut command = Command::new(WAVETANK);
        command.current_dir(self.0.path()).args(shlex::split(arguments).unwrap());
        if std::env::var_os("WAVETANK_CACHE").is_none() {
            command.env("WAVETANK_CACHE", env!("CARGO_TARGET_TMPDIR"));
        }
        command.env_remove("WAVETANK_GPU").env_remove("WAVETANK_LOG").env_remove("RUST_BACKTRACE");
        command
    }
}

struct Said {
    out: String,
    err: String,
}

trait Expect {
    /// Runs the command, which must exit with `status`.
    fn exits(&mut self, status: i32) -> Said;

    #[track_caller]
    fn fails(&mut self, status: i32, message: &str) {
        let said = self.exits(status);
        assert!(said.err.contains(message), "expected {message:?} in:\n{}", said.err);
        assert_eq!(said.out, "");
    }
}

impl Expect for Command {
    #[track_caller]
    fn exits(&mut self, expected: i32) -> Said {
        let Output { status, stdout, stderr } = self.output().unwrap();
        let said = Said { out: String::from_utf8(stdout).unwrap(), err: String::from_utf8(stderr).unwrap() };
        assert_eq!(status.code(), Some(expected), "{self:?}\n{}{}", said.out, said.err);
        said
    }
}

#[test]
fn a_wrong_call_exits_with_2() {
    let folder = Folder::new();
    for (arguments, message) in [
        ("", "Usage: wavetank"),
        ("runn", "a similar subcommand exists: 'run'"),
        ("run", "<PROGRAM>"),
        ("cc", "<ARG>"),
        ("info", "<OBJECT>"),
        ("check", "<OBJECT>"),
        ("demo now", "unexpected argument"),
        ("doctor --log-level loud", "expected one of off, error, warn, info, debug"),
        ("run --gpu gfx9000 true", "unknown GPU `gfx9000`"),
        ("run --gpu gfx942, true", "unknown GPU ``"),
        ("run --gpu gfx12-generic true", "gfx12-generic is no GPU; its code runs on gfx1200, gfx1201"),
        ("run --gpu gfx1100:xnack+ true", "gfx1100 has no `xnack` feature"),
        ("run --threads 0 true", "--threads"),
        ("run --timeout soon true", "expected a number of seconds above 0"),
        ("env --gpu sm_90", "unknown GPU `sm_90`"),
        ("info --gpu mi300 x", "unknown GPU `mi300`"),
    ] {
        folder.wavetank(arguments).fails(2, message);
    }
}

#[test]
fn a_closed_pipe_ends_a_command_quietly_and_a_full_disk_does_not() {
    let folder = Folder::new();
    folder.write("bundle", BUNDLE);
    for arguments in ["info bundle", "info --json bundle", "disasm bundle", "env", "doctor", "demo"] {
        let (_, writer) = std::io::pipe().unwrap();
        assert_eq!(folder.wavetank(arguments).stdout(writer).exits(0).err, "");
        let full = fs::File::options().write(true).open("/dev/full").unwrap();
        folder.wavetank(arguments).stdout(full).fails(1, "No space left on device");
    }
}

#[test]
fn the_demo_needs_nothing() {
    let folder = Folder::new();
    let said = folder.wavetank("demo").env_clear().env("TMPDIR", folder.path("")).exits(0);
    assert_eq!(said.err, "");
    for target in ["gfx942", "gfx1100", "gfx1201"] {
        let row = said.out.lines().find(|line| line.contains(target)).unwrap();
        assert_eq!(row.matches("exact").count(), 2, "{row}");
    }
    let source = include_str!("../../src/demo/demo.hip");
    let line = source.lines().position(|line| line.contains("i <= n")).unwrap() + 1;
    assert!(said.out.contains(&format!("demo.hip:{line}\n")), "run `cargo xtask demo-kernels`:\n{}", said.out);
    assert!(said.out.contains("error[missing-wait]") && said.out.contains("broken.s:"), "{}", said.out);
    let page = said.out.lines().find(|line| line.ends_with("report.html")).unwrap();
    assert!(fs::read_to_string(page.trim()).unwrap().starts_with("<!doctype html>"));
}
