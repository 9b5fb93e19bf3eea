//! `wavetank demo`: kernels that the program carries on three GPUs, and then the whole loop on one that it generates.

mod gemm;
mod mandelbrot;
mod matrix;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use wavetank_api::settings::Settings;
use wavetank_api::{Buffer, Control, Gpu, MemoryKind, Module, Shape, Stop};

/// Run kernels on three emulated GPUs; then generate, check and profile one. Needs nothing but this program
#[derive(clap::Args)]
pub struct Args {
    /// Leave the generated kernel, its profile and its report here [default: a new temporary folder]
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
}

/// @generated from `demo/demo.hip` by `cargo xtask demo-kernels`.
const BUNDLE: &[u8] = include_bytes!("demo/demo.hipfb");

/// Each target, with a card that has it.
const GPUS: [(&str, &str); 3] =
    [("gfx942", "Instinct MI300X"), ("gfx1100", "Radeon RX 7900 XTX"), ("gfx1201", "Radeon RX 9070 XT")];

/// A GPU with the kernels loaded.
struct Card {
    gpu: Gpu,
    module: Module,
}

/// What a kernel wrote, and how long it took.
struct Answer {
    words: Vec<u32>,
    time: Duration,
}

impl Card {
    fn new(target: &str) -> Result<Self> {
        let mut settings = Settings::from_env()?;
        settings.gpu = Some(target.to_owned());
        let gpu = Gpu::new(&settings)?;
        Ok(Self { module: gpu.load(BUNDLE)?, gpu })
    }

    fn upload(&self, bytes: &[u8]) -> Result<Buffer> {
        let buffer = self.gpu.allocate(bytes.len(), MemoryKind::Device)?;
        buffer.write(0, bytes)?;
        Ok(buffer)
    }

    /// Runs a kernel whose first argument is room for `words` results.
    fn run(&self, name: &str, shape: Shape, words: usize, further: &[&[u8]]) -> Result<Answer> {
        let mut bytes = vec![0; words * 4];
        let output = self.upload(&bytes)?;
        let kernel = self.module.kernel(name)?;
        let address = output.address().to_le_bytes();
        let launch = kernel.prepare(shape, kernel.pack(&[&[&address[..]], further].concat())?)?;

        let start = Instant::now();
        launch.run(&Control::default())?;
        let time = start.elapsed();

        output.read(0, &mut bytes)?;
        Ok(Answer { words: bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect(), time })
    }
}

impl Answer {
    fn verdict(&self, expected: &[u32]) -> Result<String> {
        let wrong = self.words.iter().zip(expected).filter(|(got, expected)| got != expected).count();
        ensure!(wrong == 0, "{wrong} of {} results differ from the host's", expected.len());
        Ok(format!("exact, {:.1} ms", self.time.as_secs_f64() * 1e3))
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    let cards = GPUS.iter().map(|(target, _)| Card::new(target)).collect::<Result<Vec<_>>>()?;
    let mut out = io::stdout().lock();
    let (steps, product) = (mandelbrot::on_host(), matrix::on_host());

    writeln!(out, "This picture was computed by AMD GPU machine code, running on your CPU.\n")?;
    writeln!(out, "{}", mandelbrot::picture(&mandelbrot::on_card(&cards[0])?.words))?;

    writeln!(out, "Two kernels on three emulated GPUs, each compared with the host to the bit:\n")?;
    writeln!(out, "{:31}{:<22}{}", "", mandelbrot::title(), matrix::title())?;
    for (card, (target, name)) in cards.iter().zip(GPUS) {
        let first = mandelbrot::on_card(card).and_then(|answer| answer.verdict(&steps));
        let first = first.with_context(|| format!("mandelbrot on {target}"))?;
        let second = matrix::on_card(card).and_then(|answer| answer.verdict(&product));
        let second = second.with_context(|| format!("matrix_product on {target}"))?;
        writeln!(out, "  {target:<9}{name:<20}{first:<22}{second}")?;
    }

    writeln!(out, "\nA kernel that writes one element too many is stopped at its source line:\n")?;
    for line in overrun(&cards[0])?.lines() {
        writeln!(out, "  {line}")?;
    }

    writeln!(out, "\nNow the whole loop, with no compiler and no GPU.\n")?;
    let folder = match args.output {
        Some(folder) => std::fs::create_dir_all(&folder).and_then(|()| std::path::absolute(folder)),
        None => tempfile::Builder::new().prefix("wavetank-demo-").tempdir().map(tempfile::TempDir::keep),
    };
    gemm::show(&mut out, &folder.context("cannot make a folder for the demo's files; --output names one")?)?;
    writeln!(out, "\nNow try a program of your own: wavetank run FILE.hip")?;
    Ok(ExitCode::SUCCESS)
}

/// What wavetank says of the kernel with the bug.
fn overrun(card: &Card) -> Result<String> {
    // A whole page, since the emulator, like a card, lets an overrun pass until the page ends.
    const COUNT: u32 = 1024;
    let shape = Shape::new([COUNT / 64 + 1, 1, 1], [64, 1, 1]);
    match card.run("fill", shape, COUNT as usize, &[&COUNT.to_le_bytes()]) {
        Ok(_) => bail!("the kernel's write out of bounds went unnoticed"),
        Err(error) if matches!(error.downcast_ref(), Some(Stop::Fault(_))) => Ok(error.to_string()),
        Err(error) => Err(error),
    }
}
