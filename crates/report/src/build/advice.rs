//! What to try. Each rule speaks only if its figures show that much is at stake, and then quotes them.

use std::collections::BTreeMap;

use crate::model::{Advice, Counts, Instruction, Kernel, Modelled, Occupancy, Report, State, Unit};
use crate::words::{self, mean, number, percent};

/// A cause is worth a word once so much of a wave's time is exposed to it.
const WORTH_A_WORD: f64 = 0.08;
/// A unit is the bottleneck once it is busy for so much of the time.
const SATURATED: f64 = 0.7;

/// A shader engine cannot start waves of fewer cycles than about this fast enough to fill its SIMDs.
const SHORT_WAVE: f64 = 5000.0;

struct Adviser<'a> {
    report: &'a Report,
    kernel: &'a Kernel,
    /// Each with the share of the time that is at stake.
    given: Vec<(f64, Advice)>,
}

pub(super) fn give(report: &Report, kernel: &Kernel) -> Vec<Advice> {
    let mut adviser = Adviser { report, kernel, given: Vec::new() };
    // Of two with as much at stake, a cause comes before the wait that it explains.
    adviser.counted();
    adviser.saturation();
    adviser.waits();
    adviser.barriers();
    adviser.sleeps();
    adviser.stalls();
    adviser.gaps();
    adviser.occupancy();
    adviser.spills();
    adviser.given.sort_by(|a, b| b.0.total_cmp(&a.0));
    adviser.given.into_iter().map(|(_, advice)| advice).collect()
}

impl Adviser<'_> {
    fn say(&mut self, stake: f64, kind: &'static str, title: &str, evidence: String, action: &str, at: Option<usize>) {
        let advice = Advice { kind, title: title.into(), evidence, action: action.into(), instruction: at };
        self.given.push((stake, advice));
    }

    /// The exposed share of an activity, if that is worth a word, and its most exposed instruction.
    fn exposed(&self, state: State, unit: Option<Unit>) -> Option<(f64, usize)> {
        let share = self.kernel.share(self.kernel.spent(state, unit).1);
        let worst = self.worst(|of| of.state == Some(state) && (unit.is_none() || of.unit == unit))?;
        (share >= WORTH_A_WORD).then_some((share, worst))
    }

    fn worst(&self, among: impl Fn(&Instruction) -> bool) -> Option<usize> {
        let instructions = self.kernel.instructions.iter().enumerate();
        instructions.filter(|(_, of)| of.runs > 0 && among(of)).max_by_key(|(_, of)| of.exposed).map(|(index, _)| index)
    }

    fn site(&self, index: usize) -> String {
        let instruction = &self.kernel.instructions[index];
        format!("{} at {}", instruction.mnemonic(), words::site(&self.report.files, instruction))
    }

    fn each_time(&self, index: usize) -> String {
        let instruction = &self.kernel.instructions[index];
        format!("{} cycles", number(instruction.cycles as f64 / instruction.runs.max(1) as f64))
    }

    fn runs(&self, among: impl Fn(&Instruction) -> bool) -> f64 {
        self.kernel.instructions.iter().filter(|of| among(of)).map(|of| of.runs as f64).sum()
    }

    fn saturation(&mut self) {
        let rules = [
            (
                Unit::Matrix,
                "matrix-bound",
                "The matrix unit is the limit",
                "Only less matrix work, a narrower type or sparsity can make it much faster.",
            ),
            (
                Unit::Valu,
                "valu-bound",
                "The VALU is the limit",
                "Do less arithmetic: hoist it out of loops, pack it, or move it to the scalar or matrix unit.",
            ),
            (
                Unit::Scalar,
                "scalar-bound",
                "The scalar unit is the limit",
                "Unroll the loops, and hoist their address and condition arithmetic.",
            ),
        ];
        for (unit, kind, title, action) in rules {
            let busy = self.kernel.busy(unit);
            let mut by_name = BTreeMap::<&str, u64>::new();
            for of in
                self.kernel.instructions.iter().filter(|of| of.unit == Some(unit) && of.state != Some(State::Wait))
            {
                *by_name.entry(of.mnemonic()).or_default() += of.runs;
            }
            let all: u64 = by_name.values().sum();
            if let Some((name, runs)) = by_name.into_iter().max_by_key(|&(_, runs)| runs).filter(|_| busy >= SATURATED)
            {
                let evidence = format!(
                    "It is busy {} of the time. The commonest of its instructions is {name}, at {} of them.",
                    percent(busy),
                    percent(runs as f64 / all as f64),
                );
                self.say(busy, kind, title, evidence, action, self.worst(|of| of.mnemonic() == name));
            }
        }
    }

    fn waits(&mut self) {
        for unit in [Unit::Memory, Unit::Lds, Unit::Scalar] {
            let Some((share, worst)) = self.exposed(State::Wait, Some(unit)) else { continue };
            let wait = &self.kernel.instructions[worst];
            let Some(last) = wait.waits_for.first().filter(|access| access.last > 0) else { continue };
            let [lead, waited] = [last.lead, last.waited].map(|cycles| cycles as f64 / last.last as f64);
            let evidence = format!(
                "{} of a wave's time is exposed waiting for it. The worst is {}. It waits for {}, which takes {} \
                 cycles \
                 and is issued {} ahead.",
                percent(share),
                self.site(worst),
                self.site(last.instruction),
                number(lead + waited),
                number(lead),
            );
            let Occupancy { mean: waves, limit, .. } = &self.kernel.occupancy;
            let is_full = limit.as_ref().is_some_and(|limit| *waves >= 0.75 * f64::from(limit.max_waves_per_simd));
            let is_store = self.kernel.instructions[last.instruction].mnemonic().contains("store");
            let (kind, title, action) = match unit {
                Unit::Memory if is_store => (
                    "memory-latency",
                    "Memory latency is not hidden",
                    "The wait is for a store. Load before storing, and drop any fence that is not needed.",
                ),
                Unit::Memory if is_full => (
                    "memory-traffic",
                    "Memory cannot keep up",
                    "The SIMDs are full of waves, so the loads are queueing. Move fewer bytes: reuse them through \
                     registers or LDS, coalesce them, or use a narrower type.",
                ),
                Unit::Memory if wait.in_loop.is_some() => (
                    "memory-latency",
                    "Memory latency is not hidden",
                    "Load further ahead: prefetch for a later iteration (num_stages in Triton), or unroll so that \
                     more loads share one wait.",
                ),
                Unit::Memory => (
                    "memory-latency",
                    "Memory latency is not hidden",
                    "Issue the loads earlier and together, or give each work-item more of them, so that they overlap.",
                ),
                Unit::Lds => (
                    "lds-latency",
                    "LDS latency is not hidden",
                    "Read LDS earlier and in batches, a step ahead of the arithmetic. If the accesses take hundreds \
                     of cycles, look for bank conflicts.",
                ),
                _ => (
                    "scalar-latency",
                    "Scalar loads are not hidden",
                    "Give each wave more work, preload the kernel's arguments, or load constants before they are \
                     needed.",
                ),
            };
            self.say(share, kind, title, evidence, action, Some(worst));
        }
    }

    fn barriers(&mut self) {
        let Some((share, worst)) = self.exposed(State::Barrier, None) else { return };
        let evidence = format!(
            "{} of a wave's time is exposed at them. The worst is {}: {} each time, {} times a wave.",
            percent(share),
            self.site(worst),
            self.each_time(worst),
            mean(self.kernel.per_wave(self.kernel.instructions[worst].runs as i64)),
        );
        let action = "A barrier lasts until the slowest wave arrives. Even out the work and the loads before it, or \
                      double-buffer LDS so that fewer are needed.";
        self.say(share, "barriers", "Waves wait for each other at barriers", evidence, action, Some(worst));
    }

    fn sleeps(&mut self) {
        let is_sleep = |of: &Instruction| of.text.starts_with("s_sleep");
        let asleep = self.kernel.instructions.iter().filter(|of| is_sleep(of)).map(|of| of.exposed).sum();
        let share = self.kernel.share(asleep);
        if let Some(worst) = self.worst(is_sleep).filter(|_| share >= WORTH_A_WORD) {
            let evidence =
                format!("{} of a wave's time is exposed in sleeps, most in {}.", percent(share), self.site(worst));
            let action = "If they poll, the time is that of whatever they wait for. Speed that up, or sleep for less.";
            self.say(share, "sleeps", "Waves are asleep", evidence, action, Some(worst));
        }
    }

    fn stalls(&mut self) {
        let rules = [
            (
                Unit::Memory,
                "memory-queue",
                "The memory pipeline is backed up",
                "Touch fewer cache lines: coalesce the lanes' addresses, use wider accesses, and spread them among \
                 other work.",
            ),
            (
                Unit::Lds,
                "lds-queue",
                "The LDS pipeline is backed up",
                "Look for bank conflicts, and pad or swizzle the layout. Wider accesses need fewer turns.",
            ),
            (
                Unit::Matrix,
                "matrix-dependence",
                "Matrix instructions wait for each other",
                "Interleave instructions that have different accumulators, and put other work between them.",
            ),
            (
                Unit::Valu,
                "valu-dependence",
                "VALU instructions wait for their operands or their turn",
                "Give each work-item independent chains of arithmetic, or fit more waves.",
            ),
        ];
        for (unit, kind, title, action) in rules {
            let busy = self.kernel.busy(unit);
            let Some((share, worst)) =
                self.exposed(State::Stall, Some(unit)).filter(|_| busy < SATURATED || unit > Unit::Valu)
            else {
                continue;
            };
            let mut evidence = format!(
                "{} of a wave's time is exposed in stalls there. The worst is {}: {} each time.",
                percent(share),
                self.site(worst),
                self.each_time(worst),
            );
            if matches!(unit, Unit::Memory | Unit::Lds) {
                let is_access = |of: &Instruction| of.unit == Some(unit) && !of.text.starts_with("s_");
                let narrow = self.runs(|of| is_access(of) && is_narrow(of.mnemonic())) / self.runs(is_access);
                if narrow >= 0.5 {
                    evidence += &format!(" {} of the accesses move at most 4 bytes a lane.", percent(narrow));
                }
            }
            self.say(share, kind, title, evidence, action, Some(worst));
        }
    }

    fn gaps(&mut self) {
        let Some((share, worst)) = self.exposed(State::Idle, None).filter(|&(share, _)| share >= 2.5 * WORTH_A_WORD)
        else {
            return;
        };
        let evidence = format!(
            "{} of a wave's time is exposed between them. The longest gap is before {}: {} each time.",
            percent(share),
            self.site(worst),
            self.each_time(worst),
        );
        let action = if self.kernel.instructions[worst].in_loop.is_some() {
            "In a loop that is mostly a dependence on the instruction before, or a taken branch. Unroll, interleave \
             independent work, or fit more waves."
        } else {
            "Code that runs once waits to be fetched. Give each wave more work, so that starting it counts for less."
        };
        self.say(share, "gaps", "Instructions are slow to start", evidence, action, Some(worst));
    }

    fn occupancy(&mut self) {
        let kernel = self.kernel;
        let latency =
            kernel.share([State::Wait, State::Barrier].iter().map(|&state| kernel.spent(state, None).1).sum());
        let Some(limit) = kernel.occupancy.limit.as_ref().filter(|_| latency >= 3.0 * WORTH_A_WORD) else { return };
        let (peak, fit) = (kernel.occupancy.peak, limit.waves_per_simd);
        let exposed = format!("and {} of a wave's time is exposed in waits and barriers", percent(latency));
        // More waves hide latency only in part, so this comes after the advice to remove it.
        let (stake, wave) = (latency / 2.0, kernel.per_wave(kernel.cycles));
        if 4 * peak <= 3 * fit && kernel.duration() < 1.5 * wave {
            let evidence =
                format!("All of them start at once, no SIMD holds more than {peak} of the {fit} that fit, {exposed}.");
            let action = "Launch more workgroups, with smaller tiles or by splitting the reduction.";
            self.say(stake, "small-launch", "The launch has too few waves", evidence, action, None);
        } else if 4 * peak <= 3 * fit && wave < SHORT_WAVE {
            let evidence = format!(
                "One takes {} cycles, no SIMD holds more than {peak} of the {fit} that fit, {exposed}.",
                number(wave)
            );
            let action = "Give each work-item several elements.";
            self.say(stake, "short-waves", "Waves end faster than they are started", evidence, action, None);
        } else if let Some(next) = limit.next.filter(|_| 2 * fit <= limit.max_waves_per_simd && peak >= fit) {
            let evidence = format!("A SIMD has room for {fit}, limited by {}, {exposed}.", limit.limited_by);
            let action = format!("Use less: {}.", next.words());
            self.say(stake, "occupancy", "Too few waves fit", evidence, &action, None);
        }
    }

    /// What `--profile` counted.
    fn counted(&mut self) {
        let kernel = self.kernel;
        let Some(Modelled { counts, .. }) = kernel.modelled else { return };
        let worst = |waste: fn(&Counts) -> f64| {
            let counted = kernel.instructions.iter().enumerate().filter_map(|(index, of)| Some((index, of.modelled?)));
            counted.max_by(|a, b| waste(&a.1).total_cmp(&waste(&b.1)))
        };
        let at_unit = |unit| {
            kernel.share([State::Wait, State::Stall].iter().map(|&state| kernel.spent(state, Some(unit)).0).sum())
        };
        if let Some(share) = counts.conflicts().filter(|&share| share >= 0.2)
            && let Some((index, own)) = worst(|of| of.lds_conflict_cycles)
        {
            let evidence = format!(
                "They are {} of its cycles. The worst is {}, which takes {} times as long as it would without.",
                percent(share),
                self.site(index),
                mean(own.lds_cycles / (own.lds_cycles - own.lds_conflict_cycles).max(1.0)),
            );
            let action =
                "Pad the rows, or swizzle the addresses, so that the lanes of an access reach different banks.";
            self.say(at_unit(Unit::Lds), "bank-conflicts", "LDS has bank conflicts", evidence, action, Some(index));
        }
        if let Some(share) = counts.coalescing().filter(|&share| share <= 0.6)
            && let Some((index, own)) = worst(|of| of.cache_lines - of.ideal_cache_lines)
        {
            let evidence = format!(
                "Their bytes would fit in {} of the cache lines that they touch. The worst is {}, which touches {} \
                 times as many as it needs.",
                percent(share),
                self.site(index),
                mean(own.cache_lines / own.ideal_cache_lines.max(1.0)),
            );
            let action =
                "Give neighbouring lanes neighbouring addresses. Transpose through LDS if the layout is fixed.";
            self.say(
                at_unit(Unit::Memory),
                "coalescing",
                "Memory accesses are scattered",
                evidence,
                action,
                Some(index),
            );
        }
        if let Some(share) = counts.lane_use().filter(|&share| share <= 0.6)
            && let Some((index, _)) = worst(|of| of.lanes - of.active_lanes)
        {
            let evidence = format!(
                "Vector instructions run with {} of their lanes on. Most are lost at {}.",
                percent(share),
                self.site(index)
            );
            let action = "Make workgroups whole waves, and group the work so that the lanes of a wave branch alike.";
            let stake = (1.0 - share) * kernel.busy(Unit::Valu);
            self.say(stake, "idle-lanes", "Many lanes are idle", evidence, action, Some(index));
        }
    }

    fn spills(&mut self) {
        let is_scratch = |of: &Instruction| of.text.starts_with("scratch_");
        let Some(worst) = self.worst(|of| is_scratch(of) && of.in_loop.is_some()) else { return };
        let share = self.runs(is_scratch) / self.runs(|of| of.unit == Some(Unit::Memory) && !of.text.starts_with("s_"));
        if share >= WORTH_A_WORD {
            let evidence = format!(
                "A wave runs {} scratch instructions, {} of its memory accesses; {} is in a loop.",
                mean(self.runs(is_scratch) / self.kernel.waves as f64),
                percent(share),
                self.site(worst),
            );
            let action = "Keep fewer values live, index private arrays by constants, or allow more registers with \
                          __launch_bounds__.";
            let memory = [State::Wait, State::Stall].map(|state| self.kernel.spent(state, Some(Unit::Memory)).1);
            let stake = share * self.kernel.share(memory.iter().sum());
            self.say(stake, "scratch", "Registers or arrays are in scratch memory", evidence, action, Some(worst));
        }
    }
}

/// Whether an access moves a dword or less for each lane.
fn is_narrow(mnemonic: &str) -> bool {
    let wide = ["x2", "x3", "x4", "64", "96", "128", "_xy", "read2", "write2", "2addr", "image_", "tensor_"];
    !wide.iter().any(|part| mnemonic.contains(part))
}
