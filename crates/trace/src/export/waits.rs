//! Which memory instructions each wait was waiting for. The viewer draws these as arrows.

use std::collections::VecDeque;

use wavetank_isa::Instruction;
use wavetank_isa::wait::{Count, Counter};

/// What an instruction does with the wait counters.
#[derive(Default)]
pub(super) struct Usage {
    raises: Vec<Count>,
    /// In the order in which rocprofv3 lists them on gfx9.
    awaits: Vec<(Counter, u8)>,
}

impl Usage {
    pub fn of(instruction: &Instruction) -> Self {
        let mut awaits: Vec<_> = instruction.wait().unwrap_or_default().thresholds().collect();
        awaits.reverse();
        Self { raises: instruction.counts().collect(), awaits }
    }
}

/// The rows that have raised a counter, oldest first.
#[derive(Default)]
struct InFlight {
    rows: VecDeque<u32>,
    /// Some may finish out of turn, so only a wait for zero proves any done.
    unordered: bool,
}

/// Follows the rows that a wave ran. Gives each wait's row with the rows that it proved done, once for each counter.
pub(super) fn dependencies(rows: impl Iterator<Item = u32>, usages: &[Usage]) -> Vec<(u32, Vec<u32>)> {
    let mut counters: [InFlight; Counter::ALL.len()] = Default::default();
    let mut found = Vec::new();
    for (row, usage) in rows.filter_map(|row| Some((row, usages.get(row as usize)?))) {
        for &(counter, threshold) in &usage.awaits {
            let in_flight = &mut counters[counter as usize];
            in_flight.unordered &= threshold > 0;
            let done = in_flight.rows.len().saturating_sub(threshold.into());
            if done > 0 && !in_flight.unordered {
                found.push((row, in_flight.rows.drain(..done).collect()));
            }
        }
        for count in &usage.raises {
            let in_flight = &mut counters[count.counter as usize];
            in_flight.rows.push_back(row);
            in_flight.unordered |= count.stream.is_none();
        }
    }
    found
}
