//! Taking in the files that `--profile` writes beside its traces.

use wavetank_trace::capture::{CaptureError, TraceFile};
use wavetank_trace::modelled::{InstructionFigures, Modelled as SideFile};
use wavetank_trace::wave::Pc;

use super::listing::find;
use crate::model::{Counts, Instruction, Kernel, Modelled};
use crate::words;

/// Adds the figures of the dispatches to which `traces` belong, one of each.
///
/// A side file that cannot be read is an error, since without it modelled times would pass for measured ones.
pub(super) fn add_to<'a>(kernel: &mut Kernel, traces: impl Iterator<Item = &'a TraceFile>) -> Result<(), CaptureError> {
    let mut dispatches = traces.filter_map(|file| file.modelled().transpose()).collect::<Result<Vec<_>, _>>()?;
    dispatches.retain(|dispatch| kernel.symbol.as_ref().is_none_or(|symbol| *symbol == dispatch.kernel));
    let Some(first) = dispatches.first() else { return Ok(()) };

    let mut counts = Counts::default();
    for figures in dispatches.iter().flat_map(|dispatch| &dispatch.instructions) {
        let pc = Pc { code_object: figures.code_object, address: figures.address };
        if let Some(index) = find(&kernel.instructions, pc) {
            let instruction = &mut kernel.instructions[index];
            let mut own = instruction.modelled.unwrap_or_default();
            add(&mut own, figures, Some(instruction));
            instruction.modelled = Some(own);
            add(&mut counts, figures, Some(instruction));
        } else {
            add(&mut counts, figures, None);
        }
    }
    let mean = |figure: fn(&SideFile) -> f64| dispatches.iter().map(figure).sum::<f64>() / dispatches.len() as f64;
    kernel.modelled = Some(Modelled {
        card: first.card.clone(),
        error: first.error,
        truncated: dispatches.iter().any(|dispatch| dispatch.truncated),
        seconds: mean(|dispatch| dispatch.kernel_cycles as f64 / dispatch.clock_hz.max(1) as f64),
        flops: mean(|dispatch| dispatch.flops as f64),
        memory_bytes: mean(|dispatch| dispatch.memory_bytes as f64),
        peak_flops_per_second: first.peak_flops_per_second,
        peak_bytes_per_second: first.peak_bytes_per_second,
        counts,
    });
    kernel.notes.extend(kernel.is_truncated().then(|| words::TRUNCATED.into()));
    Ok(())
}

fn add(counts: &mut Counts, figures: &InstructionFigures, instruction: Option<&Instruction>) {
    let name = instruction.map_or("", Instruction::mnemonic);
    if !name.starts_with("s_") {
        counts.lanes += figures.lanes as f64 * figures.executions as f64;
        counts.active_lanes += figures.active_lanes as f64;
    }
    counts.lds_cycles += figures.lds_cycles as f64;
    counts.lds_conflict_cycles += figures.lds_conflict_cycles as f64;
    counts.cache_lines += figures.cache_lines as f64;
    counts.ideal_cache_lines += figures.ideal_cache_lines as f64;
    if name.contains("load") || figures.cache_hits > 0 {
        counts.loaded_cache_lines += figures.cache_lines as f64;
        counts.cache_hits += figures.cache_hits as f64;
    }
}
