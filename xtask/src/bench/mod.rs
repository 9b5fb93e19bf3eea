//! `cargo xtask bench`: the emulator's speed and footprint. `benchmarks/README.md` gives the method.

mod usage;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail, ensure};

use crate::process;
use usage::Usage;

const KERNELS: [&str; 6] = ["saxpy", "sgemm", "hgemm", "reduce", "mandelbrot", "hash"];

/// Each is an engine, the options of `run`, and the driver's counts: of launches, and of repeats in a long one.
const MODES: [(&str, &str, &str); 6] = [
    ("", "--threads 1", "10 16"),
    ("", "--threads 2", "10 16"),
    ("jit", "--threads 1", "1"),
    ("interpreter", "--threads 1", "3"),
    ("interpreter", "--threads 1 --check", "2"),
    ("interpreter", "--threads 1 --profile profile --profile-dispatches all", "2"),
];

/// Measure the emulator against native code, and its start-up time and memory
#[derive(clap::Args)]
pub struct Args {
    /// The targets to emulate
    #[arg(long, value_delimiter = ',', default_value = "gfx942,gfx1100,gfx1201")]
    gpu: Vec<String>,
    /// Take the best of this many tries
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Measure this program instead of building one
    #[arg(long, value_name = "PROGRAM")]
    wavetank: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let programs = process::programs()?;
    if args.wavetank.is_none() {
        process::run(process::cargo().args(["build", "--release"]))?;
    }
    let wavetank = args.wavetank.map_or(Ok(programs.with_file_name("release/wavetank")), std::path::absolute)?;
    let bench = Bench { wavetank, built: programs.with_file_name("bench"), gpus: args.gpu, runs: args.runs };
    bench.compile()?;
    println!("{}, {} cores", cpu_name()?, std::thread::available_parallelism()?);
    bench.speed()?;
    bench.footprint()
}

fn cpu_name() -> Result<String> {
    let info = fs::read_to_string("/proc/cpuinfo")?;
    let field = |name: &str| {
        let mut fields = info.lines().filter_map(|line| line.split_once(':'));
        fields.find(|(key, _)| key.trim() == name).map_or("?", |(_, value)| value.trim())
    };
    // A virtual machine may give no more of a name than the brand.
    Ok(format!("{} (family {}, model {})", field("model name"), field("cpu family"), field("model")))
}

/// What `native.c` or `driver.hip` prints of a kernel. Times are in milliseconds.
struct Timing {
    checksum: String,
    cpu: f64,
    wall: f64,
    /// The CPU time of a first launch, of one workgroup.
    cold: f64,
    /// The wall time of a long launch.
    long: f64,
}

/// Runs one of those programs, and gives a timing for each of [`KERNELS`].
fn timings(command: &mut Command) -> Result<Vec<Timing>> {
    let output = process::output(command)?;
    let parse = |kernel: &str| {
        let line = output.lines().find_map(|line| line.strip_prefix(kernel)).unwrap_or_default();
        let words: Vec<&str> = line.split_whitespace().filter(|&word| word != "ms").collect();
        let (&[checksum, cpu @ wall @ cold @ long] | &[checksum, cpu, wall, cold, long]) = words.as_slice() else {
            bail!("no timing of {kernel} in:\n{output}");
        };
        let [cpu, wall, cold, long] = [cpu, wall, cold, long].map(str::parse);
        Ok(Timing { checksum: checksum.to_owned(), cpu: cpu?, wall: wall?, cold: cold?, long: long? })
    };
    KERNELS.into_iter().map(parse).collect()
}

/// A checksum is always the latest.
fn keep_best(best: &mut Vec<Timing>, mut latest: Vec<Timing>) {
    for (new, old) in latest.iter_mut().zip(&*best) {
        (new.cpu, new.wall) = (new.cpu.min(old.cpu), new.wall.min(old.wall));
        (new.cold, new.long) = (new.cold.min(old.cold), new.long.min(old.long));
    }
    *best = latest;
}

fn print_row(label: &str, cells: impl IntoIterator<Item = String>) {
    println!("{label:<30}{}", cells.into_iter().map(|cell| format!("{cell:>12}")).collect::<String>());
}

fn print_ratios(label: &str, over: &[Timing], under: &[Timing], time: impl Fn(&Timing) -> f64) {
    let ratios: Vec<f64> = over.iter().zip(under).map(|(over, under)| time(over) / time(under)).collect();
    let mean = ratios.iter().product::<f64>().powf(1.0 / ratios.len() as f64);
    print_row(label, ratios.into_iter().chain([mean]).map(|ratio| format!("{ratio:.2}x")));
}

struct Bench {
    wavetank: PathBuf,
    /// The folder of the compiled benchmarks.
    built: PathBuf,
    gpus: Vec<String>,
    runs: u32,
}

impl Bench {
    fn compile(&self) -> Result<()> {
        fs::create_dir_all(&self.built)?;
        let build = |compiler: &Path, flags: &str, source: &str, output: &str| {
            let mut command = Command::new(compiler);
            command.args(flags.split(' ')).args(["-O3", "-ffp-contract=off"]);
            command.arg(process::root().join("benchmarks").join(source)).arg("-o").arg(self.built.join(output));
            process::run(&mut command)
        };
        let clang = Path::new("clang-22");
        build(clang, "-march=native -mprefer-vector-width=512 -Wno-psabi", "native.c", "native")?;
        for gpu in &self.gpus {
            let flags =
                format!("--offload-arch={gpu} --offload-device-only --no-gpu-bundle-output -nogpuinc -nogpulib");
            for kernel in KERNELS {
                build(clang, &flags, &format!("{kernel}.hip"), &format!("{kernel}.{gpu}.hsaco"))?;
            }
        }
        build(&self.wavetank, "cc --offload-host-only", "driver.hip", "driver")?;
        build(&self.wavetank, &format!("cc --offload-arch={}", self.gpus.join(",")), "footprint.hip", "footprint")
    }

    fn emulate(&self, gpu: &str, options: &[&str], program: &str) -> Command {
        let mut command = Command::new(&self.wavetank);
        command.args(["run", "--log-level", "error", "--gpu", gpu]).args(options).arg(self.built.join(program));
        command
    }

    /// The best times of native code and of each of [`MODES`]. They take turns, so that a busy spell favours none.
    fn best_times(&self, gpu: &str) -> Result<(Vec<Timing>, [Vec<Timing>; MODES.len()])> {
        let (mut native, mut best) = (Vec::new(), MODES.map(|_| Vec::new()));
        for _ in 0..self.runs {
            keep_best(&mut native, timings(&mut Command::new(self.built.join("native")))?);
            for ((engine, options, counts), best) in MODES.into_iter().zip(&mut best) {
                let mut command = self.emulate(gpu, &Vec::from_iter(options.split(' ')), "driver");
                command.env("WAVETANK_ENGINE", engine).current_dir(&self.built);
                keep_best(best, timings(command.args([".", gpu]).args(counts.split(' ')))?);
                for ((kernel, timing), wanted) in KERNELS.iter().zip(&*best).zip(&native) {
                    ensure!(timing.checksum == wanted.checksum, "{kernel} is wrong on {gpu} with {engine} {options}");
                }
            }
            fs::remove_dir_all(self.built.join("profile"))?;
        }
        Ok((native, best))
    }

    fn speed(&self) -> Result<()> {
        let print_times =
            |label: &str, timings: &[Timing]| print_row(label, timings.iter().map(|one| format!("{:.3}", one.cpu)));
        let cpu = |timing: &Timing| timing.cpu;
        for gpu in &self.gpus {
            let (native, [one, two, compiled, interpreted, checked, profiled]) = self.best_times(gpu)?;
            println!();
            print_row(gpu, KERNELS.into_iter().chain(["geom. mean"]).map(str::to_owned));
            print_times("  native, CPU ms", &native);
            print_times("  emulated, CPU ms", &one);
            print_ratios("  over native", &one, &native, cpu);
            print_ratios("  speed-up of two threads", &one, &two, |timing| timing.wall);
            print_ratios("  the same, 16 times the grid", &one, &two, |timing| timing.long);
            let compiling = compiled.iter().zip(&interpreted).map(|(with, without)| with.cold - without.cold);
            print_row("  compiling, CPU ms", compiling.map(|time| format!("{time:.2}")));
            print_ratios("  interpreter over native", &interpreted, &native, cpu);
            print_ratios("  --check over interpreter", &checked, &interpreted, cpu);
            print_ratios("  --profile over interpreter", &profiled, &interpreted, cpu);
        }
        Ok(())
    }

    fn footprint(&self) -> Result<()> {
        println!();
        print_row("", ["wall ms", "CPU ms", "peak MiB"].map(str::to_owned));
        for gpu in &self.gpus {
            println!("{gpu}");
            let few = self.runs.min(3);
            for (label, options, arguments, runs) in [
                ("one workgroup", &[][..], ["0", "1"], self.runs),
                ("with a 64 GB hipMalloc", &[], ["64", "1"], self.runs),
                ("200,000 workgroups", &[], ["0", "200000"], few),
                ("2,000,000 workgroups", &[], ["0", "2000000"], few),
                ("20,000, checked", &["--check"], ["0", "20000"], few),
                ("200,000, checked", &["--check"], ["0", "200000"], few),
            ] {
                let Usage { wall, cpu, peak } =
                    Usage::best_of(runs, self.emulate(gpu, options, "footprint").args(arguments))?;
                print_row(&format!("  {label}"), [wall, cpu, peak].map(|figure| format!("{figure:.1}")));
            }
        }
        Ok(())
    }
}
