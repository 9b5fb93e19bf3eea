//! What the model has to beat: one fixed cost for each class of instruction, fitted to the same captures.

use wavetank_isa::{Format, Instruction};
use wavetank_timing::replay::{Replay, Times};
use wavetank_trace::capture::Code;

use crate::{Case, search};

const CLASSES: usize = 10;

/// For each class, its hits and its measured cycles.
pub type Counts = [(f64, f64); CLASSES];

fn class(instruction: &Instruction) -> usize {
    let name = instruction.mnemonic();
    match instruction.format() {
        _ if name.contains("mfma") || name.contains("wmma") => 1,
        _ if instruction.is_valu() => 2,
        _ if instruction.is_vmem() => 3,
        Format::Ds => 4,
        Format::Smem => 5,
        _ if instruction.wait().is_some() => 6,
        _ if name.starts_with("s_barrier") => 7,
        _ if name == "s_sleep" => 8,
        _ if name == "s_endpgm" => 9,
        _ => 0,
    }
}

pub fn count(code: &Code, replay: &Replay, measured: &Times) -> Counts {
    let mut counts = Counts::default();
    for (pc, spent) in replay.pcs().zip(&measured.instructions) {
        let (hits, cycles) = &mut counts[code.instruction(pc).and_then(Result::ok).map_or(0, |found| class(&found))];
        (*hits, *cycles) = (*hits + spent.hits as f64, *cycles + spent.cycles as f64);
    }
    counts
}

#[derive(Default)]
pub struct Baseline([f64; CLASSES]);

impl Baseline {
    /// Starts from the geometric mean of what each class cost in each capture, and lowers the error in wave time.
    pub fn fit(cases: &[Case]) -> Self {
        let start = std::array::from_fn(|class| {
            let ran = cases.iter().map(|case| case.classes[class]).filter(|&(hits, _)| hits > 0.0);
            let logs: Vec<f64> = ran.map(|(hits, cycles)| (cycles / hits).max(1.0).ln()).collect();
            (logs.iter().sum::<f64>() / logs.len().max(1) as f64).exp()
        });
        let error = |costs, case: &Case| (Self(costs).predict(case) / case.measured.cycles as f64).ln().abs();
        Self(search::minimise(start, |costs| cases.iter().map(|case| error(costs, case)).sum()))
    }

    pub fn predict(&self, case: &Case) -> f64 {
        self.0.iter().zip(case.classes).map(|(cost, (hits, _))| cost * hits).sum()
    }
}
