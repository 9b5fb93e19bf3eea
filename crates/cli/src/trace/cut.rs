//! `wavetank trace cut`: a part of a trace that decodes by itself.

use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use wavetank_api::settings::LogLevel;
use wavetank_trace::scan::Chunk;
use wavetank_trace::stats::Tally;
use wavetank_trace::stitch::Gap;
use wavetank_trace::wave::{Options, Registers};

use super::input::TraceArgs;
use super::scan::no_dispatch;
use crate::{log, output};

/// Write one dispatch of a trace, or any span of its bytes, as a trace of its own
///
/// `wavetank trace scan` gives the numbers of dispatches, and offsets.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("part").required(true).multiple(true))]
pub struct Args {
    #[command(flatten)]
    trace: TraceArgs,
    /// The Nth dispatch in the file, counted from 1, up to the first that follows a flush
    #[arg(long, value_name = "N", group = "part", conflicts_with = "begin")]
    dispatch: Option<usize>,
    /// From the first token at or after this byte [default: the start]
    #[arg(long, value_name = "OFFSET", group = "part")]
    begin: Option<usize>,
    /// Up to this byte [default: the end of the dispatch, or of the trace]
    #[arg(long, value_name = "OFFSET", group = "part")]
    end: Option<usize>,
    /// The .att file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let trace = args.trace.read()?;
    let whole = Chunk::first(&trace)?;
    let span = args.span(&whole, trace.len())?;
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    ensure!(identity(&args.trace.file) != identity(&args.output), "{} is the trace itself", args.output.display());

    let cut = whole.cut(Registers::default(), span);
    output::write(&args.output, &cut)?;
    warn_of_split_waves(&cut, &args.output);
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn span(&self, whole: &Chunk<'_>, size: usize) -> Result<Range<usize>> {
        let name = self.trace.file.display();
        let mut span = self.begin.unwrap_or(0)..size;
        if let Some(number) = self.dispatch {
            let spans = whole.dispatch_spans();
            span = match (number.checked_sub(1).and_then(|index| spans.get(index)), spans.len()) {
                (Some(span), _) => span.clone(),
                (None, 0) => bail!("{name} {}; cut it with --begin and --end", no_dispatch(whole.header())),
                (None, count) => bail!("{name} has no dispatch {number}; its dispatches count from 1 to {count}"),
            };
        }
        span.end = self.end.unwrap_or(span.end);
        ensure!(span.start < size && span.end <= size, "{name} has only {size} bytes");
        ensure!(!span.is_empty(), "the cut would begin at offset {} and end at {}", span.start, span.end);
        Ok(span)
    }
}

fn warn_of_split_waves(cut: &[u8], file: &Path) {
    let warn = |what| log::say(LogLevel::Warn, format_args!("warning: {} {what}.", file.display()));
    let health = match Tally::new(|_, _| None).add(cut, &Options::default(), &|_| {}) {
        Ok(health) => health,
        Err(error) => return warn(format!("does not decode: {error}")),
    };
    let startless = health.summary.orphans + health.waves.unplaced.get(&Gap::NoAnchor).unwrap_or(&0);
    if startless > 0 {
        warn(format!("has {startless} instructions of waves that started before it. Begin at an earlier dispatch"));
    }
    if health.waves.unfinished > 0 {
        let (unfinished, waves) = (health.waves.unfinished, health.waves.waves);
        warn(format!("ends while {unfinished} of its {waves} traced waves still run. A later --end takes in more"));
    }
    if let Some(fault) = health.summary.fault {
        warn(format!("is damaged, as the trace is: {fault}"));
    }
}
