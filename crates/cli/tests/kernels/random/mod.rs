//! Random kernels give the same bits as their source compiled for the host.

mod generator;
mod operations;

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::support::{GPUS, Outcome, compile};
use crate::{OTHERS, RDNA, run_on};

const LEVELS: [&str; 5] = ["-O0", "-O1", "-O2", "-O3", "-Os"];
/// The host must round after each operation, as the GPU does.
const FLAGS: &str =
    "-std=c++20 -fwrapv -ffp-contract=off -Xclang -ffloat16-excess-precision=none -w -nogpuinc -nogpulib";

/// Each seed, with its kernel's source file and that file's number of lines.
static KERNELS: LazyLock<Vec<(u64, PathBuf, usize)>> = LazyLock::new(|| seeds().map(write_kernel).collect());

/// `WAVETANK_TEST_SEEDS=100..200` chooses others.
fn seeds() -> Range<u64> {
    let text = std::env::var("WAVETANK_TEST_SEEDS").unwrap_or("10..18".into());
    let range = text.split_once("..").and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
    range.filter(|range| !range.is_empty()).expect("WAVETANK_TEST_SEEDS is a range such as 100..200")
}

fn write_kernel(seed: u64) -> (u64, PathBuf, usize) {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("random/{seed}"));
    let (source, text) = (folder.join("kernel.hip"), generator::kernel(seed));
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("prelude.h"), include_str!("prelude.h")).unwrap();
    fs::write(folder.join("shared.h"), include_str!("shared.h")).unwrap();
    fs::write(&source, &text).unwrap();
    (seed, source, text.lines().count())
}

/// Runs each kernel on the main targets in each wave size and on one other, and gives the number of results of each run.
pub fn check(backend: &str) -> String {
    let driver = compile("kernels/random/driver.hip", &[], &["-O1", "--offload-host-only"]);
    let common: Vec<&str> = FLAGS.split(' ').collect();
    let (mut counts, mut failures) = (String::new(), String::new());
    for (seed, source, lines) in &*KERNELS {
        let build = |gpus: &[&str], flags: &[&str]| compile(source, gpus, &[&common, flags].concat());
        let host = build(&[], &["-O0", "--offload-host-only", "-shared", "-fPIC"]);
        let modes = GPUS.map(|gpu| ((gpu, gpu), None)).into_iter();
        let modes = modes.chain(RDNA.map(|gpu| ((gpu, gpu), Some("-mwavefrontsize64"))));
        let modes = modes.chain([(OTHERS[*seed as usize % OTHERS.len()], None)]);
        // Five seeds in a row give each mode every level.
        let levels = LEVELS.into_iter().cycle().skip(*seed as usize % LEVELS.len());
        for (((gpu, built_for), wave64), level) in modes.zip(levels) {
            let code = build(&[built_for], &[&["--genco", "-gline-tables-only", level], wave64.as_slice()].concat());
            let mut command = run_on(gpu, backend);
            command.args([&driver, &host, &code]).args([lines.to_string(), seed.to_string()]);
            let Outcome { status, stdout, stderr } = Outcome::of(&mut command);
            if status != 0 {
                failures += &format!("{} at {level}: {command:?}\n{stdout}{stderr}\n", source.display());
            }
            counts += &stdout;
        }
    }
    assert!(failures.is_empty(), "{failures}");
    counts
}
