//! `wavetank trace predict`: the timing model beside a real capture.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;
use wavetank_timing::replay::{Replay, Times};
use wavetank_trace::Cycle;
use wavetank_trace::capture::{Code, TraceFile};
use wavetank_trace::health::Checkup;
use wavetank_trace::modelled::ModelError;

use super::input::CaptureArgs;
use super::outcome::{conclude, print_json, print_with, say_all};
use super::progress::Progress;
use crate::profile;

const VERSION: u32 = 1;

/// Replay a capture's instructions through the timing model, and show measured beside predicted time
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    capture: CaptureArgs,
    /// List so many instructions of each dispatch: those that take the most time, measured or predicted
    #[arg(long, value_name = "N", default_value_t = 20)]
    top: usize,
    /// Print JSON, with every instruction
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Prediction {
    version: u32,
    dispatches: Vec<Dispatch>,
}

/// Cycles are summed over the waves that have instructions.
#[derive(Default, Serialize)]
struct Dispatch {
    dispatch: u64,
    run: String,
    kernel: Option<String>,
    target: Option<String>,
    model_error: Option<ModelError>,
    waves: u64,
    measured_cycles: Cycle,
    predicted_cycles: Cycle,
    instructions: Vec<Instruction>,
}

#[derive(Serialize)]
struct Instruction {
    code_object: u64,
    address: u64,
    instruction: String,
    hits: u64,
    measured_cycles: Cycle,
    predicted_cycles: Cycle,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let capture = args.capture.open()?;
    let progress = Progress::new(&capture);
    let (mut dispatches, mut outcomes) = (Vec::new(), Vec::new());
    for traces in capture.dispatches() {
        let loaded = Replay::load(capture.code(), traces)?;
        dispatches.push(compare(capture.code(), &traces[0], loaded.replay));
        outcomes.extend(loaded.outcomes);
        progress.advance(traces.iter().map(|trace| trace.size).sum());
    }
    drop(progress);

    let written = if args.json {
        print_json(&Prediction { version: VERSION, dispatches })
    } else {
        print_with(|out| dispatches.iter().try_for_each(|dispatch| write_text(out, dispatch, args.top)))
    };
    conclude(written, &[], say_all(&Checkup::new(&capture, outcomes)))
}

fn compare(code: &Code, file: &TraceFile, replay: Option<(Replay, Times)>) -> Dispatch {
    let untraced = Dispatch { dispatch: file.dispatch, run: file.run.clone(), ..Dispatch::default() };
    let Some((replay, measured)) = replay else { return untraced };
    let (predicted, machine) = (replay.predict(), replay.machine());
    let mut instructions: Vec<_> = (replay.pcs().zip(&measured.instructions).zip(&predicted.instructions))
        .filter(|((_, measured), _)| measured.hits > 0)
        .map(|((pc, measured), predicted)| Instruction {
            code_object: pc.code_object,
            address: pc.address,
            instruction: code
                .instruction(pc)
                .and_then(Result::ok)
                .map_or("(unknown)".to_owned(), |found| found.to_string()),
            hits: measured.hits,
            measured_cycles: measured.cycles,
            predicted_cycles: predicted.cycles,
        })
        .collect();
    instructions.sort_by_key(|row| (row.code_object, row.address));
    let kernel = replay.pcs().find_map(|pc| code.function(pc));
    Dispatch {
        kernel: kernel.map(|kernel| wavetank_object::demangle(&kernel.symbol.name)),
        target: Some(machine.processor.to_string()),
        model_error: Some(machine.error),
        waves: measured.waves,
        measured_cycles: measured.cycles,
        predicted_cycles: predicted.cycles,
        instructions,
        ..untraced
    }
}

fn write_text(out: &mut impl Write, dispatch: &Dispatch, top: usize) -> io::Result<()> {
    let (Some(target), Some(error)) = (&dispatch.target, dispatch.model_error) else {
        return writeln!(out, "Dispatch {}: no traced wave to replay\n", dispatch.dispatch);
    };
    let (kernel, waves) = (dispatch.kernel.as_deref().unwrap_or("an unknown kernel"), dispatch.waves);
    let each = |cycles: Cycle| cycles as f64 / waves.max(1) as f64;
    let (measured, predicted) = (each(dispatch.measured_cycles), each(dispatch.predicted_cycles));
    writeln!(out, "Dispatch {}: {} on {target}, {waves} traced waves", dispatch.dispatch, kernel.escape_debug())?;
    writeln!(out, "  measured  {measured:>12.0} cycles a wave")?;
    let miss = 100.0 * (predicted / measured.max(1.0) - 1.0);
    writeln!(out, "  predicted {predicted:>12.0} cycles a wave: {miss:+.0}% ({})\n", profile::trust(error))?;

    let mut rows: Vec<&Instruction> = dispatch.instructions.iter().collect();
    rows.sort_by_key(|row| std::cmp::Reverse(row.measured_cycles.max(row.predicted_cycles)));
    rows.truncate(top);
    rows.sort_by_key(|row| (row.code_object, row.address));
    if !rows.is_empty() {
        writeln!(out, "  {:>9} {:>9} {:>10} {:>10}  instruction", "address", "hits", "measured", "predicted")?;
    }
    for Instruction { address, hits, measured_cycles, predicted_cycles, instruction, .. } in rows {
        let (measured, predicted) = (each(*measured_cycles), each(*predicted_cycles));
        writeln!(out, "  {address:>#9x} {hits:>9} {measured:>10.0} {predicted:>10.0}  {instruction}")?;
    }
    writeln!(out)
}
