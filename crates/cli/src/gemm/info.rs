//! `wavetank gemm info`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::{generate, result, solution};

/// Print a solution with every choice made, and what its kernel takes
#[derive(clap::Args)]
pub struct Args {
    /// A generated source or code object, whose solution lies beside it
    #[arg(value_name = "FILE", conflicts_with = "load")]
    file: Option<PathBuf>,
    /// The same
    #[arg(long, value_name = "FILE")]
    load: Option<PathBuf>,
    /// Print one of the kernel's graphs instead
    #[arg(long, value_name = "WHICH")]
    graph: Option<Graph>,
    #[command(flatten)]
    solution: solution::Flags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Graph {
    /// Its operations, as an indented list
    Control,
    /// Where its data lies, for Graphviz
    Coordinates,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let gemm = generate::generate(&args.solution.read(args.file.or(args.load).as_deref())?.solution)?;
    let (kernel, mut out) = (&gemm.kernel, io::BufWriter::new(io::stdout()));
    match args.graph {
        Some(Graph::Control) => write!(out, "{}", kernel.control_graph()),
        Some(Graph::Coordinates) => write!(out, "{}", kernel.coordinate_graph()),
        None => write!(out, "{}{}", gemm.solution.to_yaml(), result::resources(kernel)),
    }?;
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}
