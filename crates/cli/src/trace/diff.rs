//! `wavetank trace diff`: what changed between two captures.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use wavetank_report::Analysis;
use wavetank_report::diff::{Diff, KernelDiff};
use wavetank_report::limit::parse_amount;
use wavetank_report::model::Kernel;
use wavetank_trace::capture::{Capture, Selection};

use super::input::Focus;
use super::outcome::{conclude, ensure_whole, print, print_json, say_failures};

/// Say what changed between two captures, by source line and by instruction
#[derive(clap::Args)]
pub struct Args {
    /// The capture from before the change
    a: PathBuf,
    /// The capture from after it
    b: PathBuf,
    /// Only this dispatch of both, or one of each
    #[arg(long, value_name = "N[,M]", value_parser = one_or_two::<u64>)]
    dispatch: Option<[u64; 2]>,
    /// Only this run of both, or one of each
    #[arg(long, value_name = "NAME[,NAME]", value_parser = one_or_two::<String>)]
    run: Option<[String; 2]>,
    #[command(flatten)]
    focus: Focus,
    /// Print everything, as JSON
    #[arg(long)]
    json: bool,
    /// Exit with 66 if a kernel is slower in B by more than so many percent
    #[arg(long, value_name = "PERCENT", value_parser = parse_amount)]
    threshold: Option<f64>,
    /// What the threshold is for
    #[arg(long, default_value = "wave-cycles", requires = "threshold")]
    by: Figure,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Figure {
    /// The mean length of a traced wave
    WaveCycles,
    /// The mean length of a dispatch. Use this if a wave does other work in B
    Duration,
}

fn one_or_two<T: std::str::FromStr>(text: &str) -> Result<[T; 2], T::Err> {
    let (a, b) = text.split_once(',').unwrap_or((text, text));
    Ok([a.parse()?, b.parse()?])
}

pub fn run(args: Args) -> Result<ExitCode> {
    let selection = |side: usize| Selection {
        run: args.run.as_ref().map(|runs| runs[side].clone()),
        dispatch: args.dispatch.map(|dispatches| dispatches[side]),
    };
    let captures = [Capture::open(&args.a, &selection(0))?, Capture::open(&args.b, &selection(1))?];
    let (a, b) = (args.focus.analyse(&captures[0], &args.a, false)?, args.focus.analyse(&captures[1], &args.b, false)?);
    let diff = Diff::of(&a.report, &b.report);
    let written = if args.json { print_json(&diff) } else { print(&diff.text()) };
    let statuses = [&a, &b].map(|analysis| say_failures(&analysis.checkup));
    let status = if statuses[0] == ExitCode::SUCCESS { statuses[1] } else { statuses[0] };

    let Some(threshold) = args.threshold else { return conclude(written, &[], status) };
    ensure!(!diff.kernels.is_empty(), "the threshold cannot be checked: no kernel has traced waves in both captures");
    for Analysis { report, checkup, .. } in [&a, &b] {
        ensure_whole(checkup, &report.name, "the threshold")?;
        let is_timed_whole = !report.kernels.iter().any(Kernel::is_truncated);
        ensure!(
            is_timed_whole,
            "the threshold cannot be checked: the waves of {} were too long to time whole",
            report.name
        );
    }
    let breach = |kernel: &KernelDiff| {
        let (what, cycles) = match args.by {
            Figure::WaveCycles => ("a wave", kernel.wave_cycles),
            Figure::Duration => ("a dispatch", kernel.duration),
        };
        let (name, growth) = (kernel.name.b.escape_debug(), 100.0 * cycles.growth());
        (growth > threshold)
            .then(|| format!("{what} of {name} takes {growth:.1}% longer; the threshold is {threshold}%"))
    };
    conclude(written, &diff.kernels.iter().filter_map(breach).collect::<Vec<_>>(), status)
}
