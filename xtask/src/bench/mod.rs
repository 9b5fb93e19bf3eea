//! `cargo xtask bench`: the emulator's speed and footprint. `benchmarks/README.md` gives the method.

mod usage;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use crate::process;
use usage::Usage;

const KERNELS: [&str; 6] = ["saxpy", "sgemm", "hgemm", "reduce", "mandelbrot", "hash"];

/// Measure the emulator against native code, and its start-up time and memory
#[derive(clap::Args)]
pub struct Args {
    /// The targets to emulate
    #[arg(long, value_delimiter = ',', default_value = "gfx942,gfx1100,gfx1201")]
    gpu: Vec<String>,
    /// Take the best of this many tries
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Measure this program instead of building one
    #[arg(long, value_name = "PROGRAM")]
    wavetank: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let this_program = std::env::current_exe()?;
    let target = this_program.ancestors().nth(2).context("xtask is not in a target folder")?;
    if args.wavetank.is_none() {
        process::run(process::cargo().args(["build", "--release"]))?;
    }
    let wavetank = args.wavetank.unwrap_or_else(|| target.join("release/wavetank"));
    let bench = Bench { wavetank, built: target.join("bench"), gpus: args.gpu, runs: args.runs };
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
}

/// Runs one of those programs, and gives a timing for each of [`KERNELS`].
fn timings(command: &mut Command) -> Result<Vec<Timing>> {
    let output = process::output(command)?;
    let parse = |kernel: &str| {
        let line = output.lines().find_map(|line| line.strip_prefix(kernel)).unwrap_or_default();
        let words: Vec<&str> = line.split_whitespace().filter(|&word| word != "ms").collect();
        let (&[checksum, cpu @ wall] | &[checksum, cpu, wall]) = words.as_slice() else {
            bail!("no timing of {kernel} in:\n{output}");
        };
        Ok(Timing { checksum: checksum.to_owned(), cpu: cpu.parse()?, wall: wall.parse()? })
    };
    KERNELS.into_iter().map(parse).collect()
}

fn print_row(label: &str, cells: impl IntoIterator<Item = String>) {
    println!("{label:<30}{}", cells.into_iter().map(|cell| format!("{cell:>12}")).collect::<String>());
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
        command.args(["run", "--gpu", gpu]).args(options).arg(self.built.join(program));
        command
    }

    fn speed(&self) -> Result<()> {
        let native = timings(&mut Command::new(self.built.join("native")))?;
        let emulated = |gpu: &str, threads: &str| {
            let mut command = self.emulate(gpu, &["--threads", threads], "driver");
            let timings = timings(command.arg(&self.built).arg(gpu).arg(self.runs.to_string()))?;
            for ((kernel, timing), wanted) in KERNELS.iter().zip(&timings).zip(&native) {
                ensure!(timing.checksum == wanted.checksum, "{kernel} is wrong on {gpu} with {threads} threads");
            }
            Ok(timings)
        };
        let cpu_times =
            |timings: &[Timing]| timings.iter().map(|timing| format!("{:.3}", timing.cpu)).collect::<Vec<_>>();
        let times = |ratio: f64| format!("{ratio:.2}x");

        println!();
        print_row("", KERNELS.into_iter().chain(["geom. mean"]).map(str::to_owned));
        print_row("native, CPU ms", cpu_times(&native));
        for gpu in &self.gpus {
            let (one, two) = (emulated(gpu, "1")?, emulated(gpu, "2")?);
            let ratios: Vec<f64> = one.iter().zip(&native).map(|(one, native)| one.cpu / native.cpu).collect();
            let mean = ratios.iter().product::<f64>().powf(1.0 / ratios.len() as f64);
            print_row(&format!("{gpu}, CPU ms"), cpu_times(&one));
            print_row("  over native", ratios.into_iter().chain([mean]).map(times));
            print_row("  speed-up of two threads", one.iter().zip(&two).map(|(one, two)| times(one.wall / two.wall)));
        }
        Ok(())
    }

    fn footprint(&self) -> Result<()> {
        println!();
        print_row("", ["wall ms", "CPU ms", "peak MiB"].map(str::to_owned));
        for gpu in &self.gpus {
            println!("{gpu}");
            for (label, arguments, runs) in [
                ("one workgroup", ["0", "1"], self.runs),
                ("with a 64 GB hipMalloc", ["64", "1"], self.runs),
                ("200,000 workgroups", ["0", "200000"], self.runs.min(3)),
                ("2,000,000 workgroups", ["0", "2000000"], self.runs.min(3)),
            ] {
                let Usage { wall, cpu, peak } =
                    Usage::best_of(runs, self.emulate(gpu, &[], "footprint").args(arguments))?;
                print_row(&format!("  {label}"), [wall, cpu, peak].map(|figure| format!("{figure:.1}")));
            }
        }
        Ok(())
    }
}
