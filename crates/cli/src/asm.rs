//! `wavetank asm`: assembly source to a code object.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, anyhow, bail};
use wavetank_api::settings::LogLevel;
use wavetank_isa::parse::Cursor;
use wavetank_isa::{Processor, Target, WaveSize};
use wavetank_object::assemble::{Options, assemble};

use crate::{input, log, output, status};

/// Assemble a source in LLVM's syntax into a code object
#[derive(clap::Args)]
pub struct Args {
    /// The assembly source
    file: PathBuf,
    /// Where to write the code object
    #[arg(short, long, value_name = "OBJECT")]
    output: PathBuf,
    /// The GPU to assemble for [default: the source's .amdgcn_target]
    #[arg(long, value_name = "TARGET")]
    gpu: Option<Target>,
    /// The lanes in a wave [default: the source's .amdhsa_wavefront_size32, or else the GPU's usual size]
    #[arg(long, value_name = "LANES", value_parser = input::wave_size())]
    wave_size: Option<WaveSize>,
    /// Also look for included files in this folder
    #[arg(short = 'I', long = "include", value_name = "FOLDER")]
    include_folders: Vec<PathBuf>,
    /// Give a symbol a value before the source is read
    #[arg(short = 'D', long = "defsym", value_name = "NAME=VALUE", value_parser = symbol)]
    symbols: Vec<(String, i64)>,
}

fn symbol(text: &str) -> Result<(String, i64)> {
    let mut cursor = Cursor::new(text);
    let name = cursor.name()?.to_owned();
    cursor.expect("=")?;
    let mut scope = Processor::all().next().ok_or(anyhow!("there is no processor"))?;
    let value = cursor.number(&mut scope, i64::MIN..=i64::MAX)?;
    cursor.expect_end()?;
    Ok((name, value))
}

pub fn run(Args { file, output, gpu, wave_size, include_folders, symbols }: Args) -> Result<ExitCode> {
    let source = input::source(&file)?;
    if source.contains(&0) {
        bail!("{} is not assembly source in UTF-8: it holds zero bytes, as UTF-16 and code objects do", file.display());
    }
    let options = Options { target: gpu, wave_size, path: file, include_folders, symbols };
    match assemble(&String::from_utf8_lossy(&source), &options) {
        Ok(assembly) => {
            assembly.warnings.iter().for_each(|warning| log::say(LogLevel::Warn, format_args!("warning: {warning}")));
            output::write(&output, assembly.code_object)?;
            Ok(ExitCode::SUCCESS)
        }
        Err(failure) => {
            failure.errors.iter().for_each(|error| log::say(LogLevel::Error, format_args!("error: {error}")));
            Ok(ExitCode::from(status::FAILURE))
        }
    }
}
