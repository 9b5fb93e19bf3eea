//! `wavetank gemm generate`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use wavetank_api::gemm::{self, Gemm};
use wavetank_api::generator::Kernel;
use wavetank_api::settings::LogLevel;

use super::solution::{self, Config};
use super::{benchmark, validate};
use crate::{input, log, output};

/// Generate a kernel: its assembly, its code object and a header that launches it
#[derive(clap::Args)]
#[command(subcommand_precedence_over_arg = true)]
pub struct Args {
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    solution: solution::Flags,
    #[command(subcommand)]
    then: Option<Then>,
}

/// rocroller-gemm takes several commands in a row.
#[derive(clap::Subcommand)]
enum Then {
    /// Then run it on the emulator, and compare with the host
    Validate(Box<validate::Args>),
    /// Then estimate its time
    Benchmark(Box<benchmark::Args>),
}

/// The kernel that a command runs: a new one, or one from a file.
#[derive(clap::Args)]
pub struct Source {
    /// Run this generated source or code object, whose solution lies beside it, even if it was edited
    #[arg(long, value_name = "FILE")]
    load: Option<PathBuf>,
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    solution: solution::Flags,
}

impl Source {
    /// Gives the kernel, and its file's settings.
    pub fn open(&self) -> Result<(Gemm, Config)> {
        let config = self.solution.read(self.load.as_deref())?;
        let mut gemm = generate(&config.solution)?;
        if let Some(path) = &self.load {
            load(input::source(path)?, path, &mut gemm.kernel).with_context(|| path.display().to_string())?;
        }
        self.files.write(&gemm)?;
        writeln!(io::stdout(), "{}", summary(&gemm))?;
        Ok((gemm, config))
    }

    /// Takes over the flags of a `generate` before it.
    fn follow(&mut self, Files { asm, co, header }: Files, mut solution: solution::Flags) {
        let own = &mut self.files;
        *own = Files { asm: own.asm.take().or(asm), co: own.co.take().or(co), header: own.header.take().or(header) };
        solution.extend(&self.solution);
        self.solution = solution;
    }
}

fn load(bytes: Vec<u8>, path: &Path, kernel: &mut Kernel) -> Result<()> {
    if bytes.starts_with(b"\x7fELF") {
        kernel.replace_code_object(bytes);
        return Ok(());
    }
    let source = str::from_utf8(&bytes).context("it is neither a code object nor text in UTF-8")?;
    Ok(kernel.replace_assembly(source, path)?)
}

/// Where a kernel is written.
#[derive(clap::Args)]
#[group(id = "kernel files")]
struct Files {
    /// Write the assembly here [default: KERNEL.s], and the solution beside it
    #[arg(long, value_name = "FILE", num_args = 0..=1)]
    asm: Option<Option<PathBuf>>,
    /// Write the code object here [default: KERNEL.co], and the solution beside it
    #[arg(long, value_name = "FILE", num_args = 0..=1)]
    co: Option<Option<PathBuf>>,
    /// Write the launch header here [default: KERNEL.h]
    #[arg(long, value_name = "FILE", num_args = 0..=1)]
    header: Option<Option<PathBuf>>,
}

impl Files {
    fn write(&self, Gemm { solution, kernel, .. }: &Gemm) -> Result<()> {
        let header = kernel.header(&solution.name)?;
        let files = [
            (&self.asm, "s", kernel.assembly().as_bytes()),
            (&self.co, "co", kernel.code_object()),
            (&self.header, "h", header.as_bytes()),
        ];
        for (flag, extension, contents) in files {
            let Some(path) = flag else { continue };
            let path = path.clone().unwrap_or_else(|| format!("{}.{extension}", kernel.name()).into());
            let beside = path.with_extension("yaml");
            ensure!(beside != path, "{} is where the solution goes; choose another extension", path.display());
            output::write(&path, contents)?;
            // A device such as /dev/stdout has no place beside it.
            if extension != "h" && path.symlink_metadata().is_ok_and(|file| file.is_file()) {
                solution::write(&beside, solution, "")?;
            }
        }
        Ok(())
    }
}

/// Generates a kernel, and passes on its warnings.
pub fn generate(solution: &gemm::Solution) -> Result<Gemm> {
    let gemm = gemm::generate(solution)?;
    gemm.kernel.warnings().iter().for_each(|warning| log::say(LogLevel::Warn, format_args!("warning: {warning}")));
    Ok(gemm)
}

/// Such as 128x128x64.
pub fn sizes(sizes: &[Option<u32>]) -> String {
    sizes.iter().flatten().map(u32::to_string).collect::<Vec<_>>().join("x")
}

/// A line on what was chosen.
pub fn summary(Gemm { kernel, .. }: &Gemm) -> String {
    let (tuning, resources) = (kernel.tuning(), kernel.resources());
    let agprs = if resources.agprs > 0 { format!(", {} AGPRs", resources.agprs) } else { String::new() };
    format!(
        "{} for {}: tile {}, {} waves, instruction {}; {} VGPRs{agprs}, {} SGPRs, {} bytes of LDS",
        kernel.name(),
        kernel.target(),
        sizes(&tuning.tile),
        sizes(&tuning.waves),
        sizes(&tuning.instruction),
        resources.vgprs,
        resources.sgprs,
        resources.lds_bytes
    )
}

pub fn run(Args { files, solution, then }: Args) -> Result<ExitCode> {
    match then {
        Some(Then::Validate(mut args)) => {
            args.source.follow(files, solution);
            validate::run(*args)
        }
        Some(Then::Benchmark(mut args)) => {
            args.source.follow(files, solution);
            benchmark::run(*args)
        }
        None => Source { load: None, files, solution }.open().map(|_| ExitCode::SUCCESS),
    }
}
