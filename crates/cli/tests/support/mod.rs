//! What the end-to-end tests share: compiling HIP programs, and running them with `wavetank run`.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

/// One target of each generation that is emulated.
pub const GPUS: [&str; 3] = ["gfx942", "gfx1100", "gfx1201"];

/// Compiles `source`, a path from `crates/cli/tests`, for each of `gpus`. The result is kept until a file beside the
/// source changes.
pub fn compile(source: impl AsRef<Path>, gpus: &[&str], flags: &[&str]) -> PathBuf {
    let hipcc = std::env::var_os("WAVETANK_TEST_HIPCC").expect("`cargo xtask test` sets WAVETANK_TEST_HIPCC");
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(source);
    let mut beside: Vec<_> = source.parent().unwrap().read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    beside.sort();
    let contents: Vec<_> = beside.iter().filter_map(|path| std::fs::read(path).ok()).collect();
    let mut hasher = DefaultHasher::new();
    (&hipcc, &source, gpus, flags, contents).hash(&mut hasher);

    let name = format!("{}-{:016x}", source.file_stem().unwrap().display(), hasher.finish());
    let built = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    // Tests that want the same program must not each build it.
    let turn = File::create(built.with_extension("lock")).unwrap();
    turn.lock().unwrap();
    if !built.exists() {
        let partial = built.with_extension("partial");
        let mut command = Command::new(hipcc);
        command.args(gpus.iter().map(|gpu| format!("--offload-arch={gpu}"))).args(flags).arg(&source);
        Outcome::of(command.arg("-o").arg(&partial)).expect_status(0);
        std::fs::rename(partial, &built).unwrap();
    }
    built
}

/// `wavetank run --gpu GPU`, to which the caller adds flags and then a program. A kernel that hangs fails its test.
pub fn wavetank_run(gpu: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wavetank"));
    command.args(["run", "--gpu", gpu]).env("WAVETANK_TIMEOUT", "120");
    command
}

/// How a command ended.
#[derive(Debug)]
pub struct Outcome {
    /// As a shell gives it: 128 and the signal's number, if one ended the command.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub fn expect_status(self, status: i32) -> Self {
        assert_eq!(self.status, status, "\n--- stdout\n{}\n--- stderr\n{}", self.stdout, self.stderr);
        self
    }
}

impl From<Output> for Outcome {
    fn from(Output { status, stdout, stderr }: Output) -> Self {
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { status: status.code().unwrap_or_else(|| 128 + status.signal().unwrap()), stdout, stderr }
    }
}
