//! `wavetank trace tokens`: a trace as text.

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use anyhow::Result;
use wavetank_api::settings::LogLevel;
use wavetank_trace::token::Tokens;
use wavetank_trace::{Generation, Header};

use super::input::TraceArgs;
use crate::log;

/// Print the tokens of one trace, each with its byte offset, cycle and fields
///
/// Padding and the tokens that only pass time are left out. An offset that ends in .5 is in mid-byte.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    trace: TraceArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let name = args.trace.file.display();
    let trace = args.trace.read()?;
    let header = Header::parse(&trace)?;
    let mut tokens = Tokens::new(&trace)?;

    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    writeln!(out, "{:>10}   {:>12}  {} token", "offset", "cycle", header.generation())?;
    // Only from gfx10 on is the header one of the tokens.
    let gfx9_header = (header.generation() == Generation::Gfx9).then_some(*header.token());
    for token in gfx9_header.into_iter().chain(&mut tokens) {
        let half = if token.position % 8 == 0 { "" } else { ".5" };
        writeln!(out, "{:>10}{half:2} {:>12}  {token}", token.offset(), token.time)?;
    }
    out.flush()?;
    if let Some(offset) = tokens.cut_token() {
        log::say(LogLevel::Info, format_args!("{name} ends within the token at offset {offset}"));
    }
    Ok(ExitCode::SUCCESS)
}
