//! Where the waves' time went, and how busy that kept each unit.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use wavetank_isa::{Generation, Instruction as Decoded};
use wavetank_trace::Cycle;
use wavetank_trace::capture::Code;

use super::listing::pc;
use crate::measure::{Cost, KernelSums};
use crate::model::{Activity, Instruction, State, Unit, Utilisation};
use crate::record::Kind;

type Part = ((State, Option<Unit>), Cycle);

/// The parts of an instruction's cycles. `awaited` is the length of a wait by the unit that it ended on.
fn parts(kind: Kind, cost: &Cost, awaited: &BTreeMap<Unit, Cycle>) -> Vec<Part> {
    let mut rest = cost.stall + cost.issue;
    let mut parts = vec![((if kind == Kind::Away { State::Away } else { State::Idle }, None), cost.gap)];
    match kind {
        Kind::Issue(unit) => {
            parts.extend([((State::Stall, Some(unit)), cost.stall), ((State::Issue, Some(unit)), cost.issue)]);
        }
        Kind::Wait => {
            for (&unit, &cycles) in awaited {
                parts.push(((State::Wait, Some(unit)), cycles.min(rest)));
                rest -= cycles.min(rest);
            }
            parts.push(((State::Wait, None), rest));
        }
        Kind::Barrier => parts.push(((State::Barrier, None), rest)),
        Kind::Other => parts.push(((State::Other, None), rest)),
        Kind::Away => parts.push(((State::Away, None), rest)),
    }
    parts
}

/// Splits a kernel's time into activities, and gives each instruction its state and unit.
pub(super) fn split(sums: &KernelSums, instructions: &mut [Instruction]) -> Vec<Activity> {
    // The time after a wave's last instruction counts as exposed, since nothing is measured against it.
    let mut time = BTreeMap::from([((State::Idle, None), (sums.tail, sums.tail as f64))]);
    // What hides an instruction is known only for the whole of it, so its parts share that evenly.
    let mut add = |cost: &Cost, parts: &[Part]| {
        let exposure = (cost.exposed as f64 / cost.cycles().max(1) as f64).min(1.0);
        for &(activity, cycles) in parts {
            let sum = time.entry(activity).or_default();
            *sum = (sum.0 + cycles, sum.1 + exposure * cycles as f64);
        }
    };
    for (&kind, cost) in &sums.unplaced {
        add(cost, &parts(kind, cost, &BTreeMap::new()));
    }
    for index in 0..instructions.len() {
        let Some((kind, cost)) = sums.costs.get(&pc(&instructions[index])) else { continue };
        let mut awaited = BTreeMap::new();
        for access in &instructions[index].waits_for {
            if let Some((Kind::Issue(unit), _)) = sums.costs.get(&pc(&instructions[access.instruction])) {
                *awaited.entry(*unit).or_default() += access.waited.max(0);
            }
        }
        let parts = parts(*kind, cost, &awaited);
        add(cost, &parts);
        let longest = |parts: &[Part]| parts.iter().max_by_key(|(_, cycles)| *cycles).map(|(activity, _)| *activity);
        instructions[index].state = longest(&parts).map(|(state, _)| state);
        instructions[index].unit = longest(&parts[1..]).and_then(|(_, unit)| unit);
    }
    let activity = |((state, unit), (cycles, exposed)): (_, (Cycle, f64))| Activity {
        state,
        unit,
        cycles,
        exposed: exposed.round() as Cycle,
    };
    let mut time: Vec<_> = time.into_iter().map(activity).filter(|activity| activity.cycles > 0).collect();
    time.sort_by_key(|activity| Reverse(activity.cycles));
    time
}

/// `simd_cycles` are those in which a traced SIMD held a wave of the kernel.
pub(super) fn utilisation(code: &Code, sums: &KernelSums, simd_cycles: Cycle) -> Vec<Utilisation> {
    let mut busy = [0; Unit::ALL.len()];
    let placed = sums.costs.iter().map(|(&pc, (kind, cost))| (Some(pc), *kind, cost.totals));
    for (pc, kind, totals) in placed.chain(sums.unplaced.iter().map(|(&kind, cost)| (None, kind, cost.totals))) {
        let Kind::Issue(unit) = kind else { continue };
        let stated = pc.filter(|_| unit == Unit::Matrix).and_then(|pc| matrix_cycles(&code.instruction(pc)?.ok()?));
        busy[unit as usize] += stated.map_or(totals.latency - totals.stall, |cycles| cycles * totals.hits as Cycle);
    }
    let of = |unit: Unit| Utilisation { unit, busy: (busy[unit as usize] as f64 / simd_cycles as f64).clamp(0.0, 1.0) };
    Unit::ALL.into_iter().filter(|_| simd_cycles > 0).map(of).collect()
}

/// How long a matrix instruction keeps its unit, where the trace shows only its issue. From gfx12 on it shows all.
fn matrix_cycles(instruction: &Decoded) -> Option<Cycle> {
    match instruction.processor().generation() {
        Generation::Gfx9 => instruction.passes().map(|passes| 4 * Cycle::from(passes)),
        // 8,192 operations, at RDNA 3's peak of 256 a cycle on each SIMD, or 512 of 4 bits.
        Generation::Gfx11 => Some(if instruction.mnemonic().ends_with("iu4") { 16 } else { 32 }),
        _ => None,
    }
}
