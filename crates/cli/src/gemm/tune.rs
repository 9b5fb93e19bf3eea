//! `wavetank gemm tune`.

use std::fs;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use wavetank_api::gemm::{self, Gemm, Problem, Progress, Ranked, Ranking, Search, Solution};
use wavetank_api::settings::{LogLevel, Settings};

use super::benchmark::{label, microseconds, teraflops};
use super::generate::sizes;
use super::result::{Outcome, Runs};
use super::{WRONG_RESULT, problem, solution, timer};
use crate::{log, output};

/// Ranks have two digits.
const MOST_KEPT: u8 = 99;

/// Search for a problem's fastest solutions by the timing model, validate them, and write them ranked
///
/// Tuning flags that are given stay as they are. The same command resumes a search that was interrupted, or with a
/// larger --solutions goes on with one that has ended.
#[derive(clap::Args)]
pub struct Args {
    /// The folder to write into [default: tuned-TARGET-TYPES-MxNxK]
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
    /// How many solutions to time
    #[arg(long, value_name = "N", default_value = "200")]
    solutions: NonZeroUsize,
    /// How many of the fastest to validate and write
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..=i64::from(MOST_KEPT)))]
    keep: u8,
    /// How many host threads search [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    #[command(flatten)]
    problem: problem::Flags,
    #[command(flatten)]
    solution: solution::Flags,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (start, config) = (Instant::now(), args.solution.read(None)?);
    let mut search = Search::new(config.solution.clone(), args.problem.problem(&config, [None; 3])?);
    (search.solutions, search.keep) = (args.solutions.get(), args.keep.into());
    search.threads = args.threads.or(Settings::from_env()?.threads);
    search.held = args.solution.keys().map(str::to_owned).collect();

    let (untuned, [m, n, k]) = (gemm::generate(&search.solution)?, search.problem.sizes);
    let (processor, name) = (untuned.kernel.target().processor, untuned.kernel.name());
    let types = &name[search.solution.name.len() + 1..];
    let folder = args.output.unwrap_or_else(|| format!("tuned-{processor}-{types}-{m}x{n}x{k}").into());
    fs::create_dir_all(&folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
    search.journal = Some(folder.join("search.jsonl"));

    let bar = progress_bar(search.solutions);
    let ranking = search.run(&|progress| {
        bar.set_position(progress.timed as u64);
        ControlFlow::Continue(())
    })?;
    drop(bar);
    let all_right = write_files(&folder, &search, &ranking.best)?;

    let (mut out, Progress { timed, resumed, refused, .. }) = (io::stdout().lock(), ranking.progress);
    let resumed = if resumed > 0 { format!(", {resumed} of them in an earlier run") } else { String::new() };
    writeln!(out, "{name} at {m}x{n}x{k}, {}", label(&ranking.untuned))?;
    writeln!(
        out,
        "{timed} solutions timed{resumed}; {refused} more did not fit ({:.1} s)\n",
        start.elapsed().as_secs_f64()
    )?;
    write_table(&mut out, &ranking, &untuned, &search.problem)?;
    writeln!(out, "\nThe model cannot settle a few percent. To time these on a card, in {}:", folder.display())?;
    writeln!(out, "  hipcc time.hip -o time && ./time")?;
    Ok(if all_right { ExitCode::SUCCESS } else { ExitCode::from(WRONG_RESULT) })
}

fn progress_bar(solutions: usize) -> ProgressBar {
    let bar = if log::is_on(LogLevel::Warn) { ProgressBar::new(solutions as u64) } else { ProgressBar::hidden() };
    let style = ProgressStyle::with_template("tuning {wide_bar} {pos}/{len} solutions, {eta} left");
    bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar())).with_finish(ProgressFinish::AndClear)
}

/// Writes each solution, and the kernels of those that are right. Tells whether all are.
fn write_files(folder: &Path, Search { problem, .. }: &Search, best: &[Ranked]) -> Result<bool> {
    let path = |rank: usize, extension| folder.join(format!("rank{rank:02}.{extension}"));
    // An earlier run may have kept more, or others.
    let (timer, ranks) = (folder.join("time.hip"), 1..=usize::from(MOST_KEPT));
    let earlier = ranks.flat_map(|rank| ["yaml", "s", "co", "h"].map(|extension| path(rank, extension)));
    for file in [timer.clone()].into_iter().chain(earlier) {
        let _ = fs::remove_file(file);
    }
    let mut right = Vec::new();
    for (Ranked { gemm, estimate, validation, .. }, rank) in best.iter().zip(1..) {
        let outcome = Outcome { gemm, problem, time: Some((estimate, Runs::DEFAULT)), validation: Some(validation) };
        outcome.write(&path(rank, "yaml"))?;
        if validation.is_right() {
            output::write(&path(rank, "s"), gemm.kernel.assembly())?;
            output::write(&path(rank, "co"), gemm.kernel.code_object())?;
            output::write(&path(rank, "h"), gemm.kernel.header(&format!("rank{rank:02}"))?)?;
            right.push((format!("rank{rank:02}"), microseconds(estimate)));
        }
    }
    if let Some(first) = best.first() {
        output::write(&timer, timer::source(&first.gemm.solution, problem, &right))?;
    }
    Ok(right.len() == best.len())
}

fn write_table(out: &mut impl Write, ranking: &Ranking, untuned: &Gemm, problem: &Problem) -> io::Result<()> {
    writeln!(out, "   rank         µs   TFLOPS  tile         waves  checked  other changes")?;
    let ranked = ranking.best.iter().zip(1_u32..).map(|(Ranked { gemm, estimate, validation, .. }, rank)| {
        (rank.to_string(), gemm, estimate, if validation.is_right() { "right" } else { "WRONG" })
    });
    for (rank, gemm, estimate, verdict) in ranked.chain([("untuned".to_owned(), untuned, &ranking.untuned, "")]) {
        let (tuning, time, rate) = (gemm.kernel.tuning(), microseconds(estimate), teraflops(estimate, problem));
        let (tile, waves, changes) =
            (sizes(&tuning.tile), sizes(&tuning.waves), changes(&untuned.solution, &gemm.solution));
        let row = format!("{rank:>7} {time:>10.1} {rate:>8.1}  {tile:<12} {waves:<6} {verdict:<8} {changes}");
        writeln!(out, "{}", row.trim_end())?;
    }
    Ok(())
}

/// The flags in which a solution differs, beside those that have a column or follow from others.
fn changes(from: &Solution, to: &Solution) -> String {
    let (from, to) = (from.to_yaml(), to.to_yaml());
    let is_shown =
        |line: &&str| ["mac_", "workgroup_size", "wave_n", "wave_k", "numWGs"].iter().all(|key| !line.starts_with(key));
    let changed = to.lines().filter(is_shown).filter(|line| !from.lines().any(|own| own == *line));
    changed.map(|line| format!("--{}", line.replace(": ", " "))).collect::<Vec<_>>().join(" ")
}
