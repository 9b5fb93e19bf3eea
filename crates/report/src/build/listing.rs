//! The instructions of a kernel, with their costs, their source lines and the accesses that they waited for.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use wavetank_trace::capture::Code;
use wavetank_trace::stats;
use wavetank_trace::wave::Pc;

use crate::measure::{KernelSums, Link};
use crate::model::{Awaited, Instruction, Place};

/// The most inlined calls that are kept, from the kernel inwards. Real code has a few dozen.
const DEEPEST_STACK: usize = 100;

/// Every function that ran. `file` gives the index of a source file.
pub(super) fn list(code: &Code, sums: &KernelSums, mut file: impl FnMut(String) -> usize) -> Vec<Instruction> {
    let totals: BTreeMap<Pc, _> = sums.costs.iter().map(|(&pc, (_, cost))| (pc, cost.totals)).collect();
    let (mut instructions, mut starts) = (Vec::new(), None);
    for row in stats::bare_listing(code, &totals) {
        if row.is_heading {
            starts = Some(wavetank_object::demangle(row.text.trim_start_matches("; ")));
            continue;
        }
        let cost = sums.costs.get(&row.pc).map(|&(_, cost)| cost).unwrap_or_default();
        let frames = code.object(row.pc.code_object).map(|object| object.source_lines(row.pc.address));
        let frames = frames.unwrap_or_default();
        let too_deep = frames.len().saturating_sub(DEEPEST_STACK);
        let place = |frame: wavetank_object::SourceFrame| {
            Some(Place { file: file(frame.file?), line: frame.line.unwrap_or(0) })
        };
        instructions.push(Instruction {
            code_object: row.pc.code_object,
            address: row.pc.address,
            text: row.text,
            starts: starts.take(),
            totals: row.totals.into(),
            runs: row.totals.hits - sums.course.arrivals.get(&row.pc).unwrap_or(&0),
            cycles: cost.cycles(),
            exposed: cost.exposed,
            state: None,
            unit: None,
            in_loop: None,
            stack: frames.into_iter().skip(too_deep).filter_map(place).collect(),
            waits_for: Vec::new(),
            modelled: None,
        });
    }
    for (&(wait, access), &Link { count, last, lead, waited }) in &sums.course.links {
        if let (Some(wait), Some(instruction)) = (find(&instructions, wait), find(&instructions, access)) {
            instructions[wait].waits_for.push(Awaited { instruction, count, last, lead, waited });
        }
    }
    for instruction in &mut instructions {
        instruction.waits_for.sort_by_key(|access| (Reverse(access.waited), access.instruction));
    }
    instructions
}

pub(super) fn pc(instruction: &Instruction) -> Pc {
    Pc { code_object: instruction.code_object, address: instruction.address }
}

/// The index of the instruction at `wanted`.
pub(super) fn find(instructions: &[Instruction], wanted: Pc) -> Option<usize> {
    instructions.binary_search_by_key(&wanted, pc).ok()
}
