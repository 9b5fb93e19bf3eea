//! Follows undefined bits through the instructions that work on registers.
//!
//! No instruction has a rule of its own. One that reads an undefined bit is rehearsed on a copy of the wave, with several
//! values in place of those bits, and a result bit is undefined if it differs between the tries. So a value that is
//! masked away, shifted out, multiplied by an integer zero or not selected does no harm, on any instruction set.

use smallvec::SmallVec;
use wavetank_emu::observe::{Site, WaveView};
use wavetank_isa::{Generation, RegisterFile};

use super::facts::{Against, Facts, Lanes, Operand, Purpose};
use super::footprint::bits;
use super::program::Program;
use super::undefined::{Cause, Slot, Source, Undefined};

/// What stands in for undefined bits: zero, all ones, and a large positive and negative number of every type.
const PATTERNS: [u32; 4] = [0, u32::MAX, 0x7b7b_7b7b, 0xfbfb_fbfb];
/// Tries with bits that differ between registers and lanes.
const RANDOM_TRIES: usize = 3;

/// An undefined value where it matters.
pub struct Misuse {
    pub cause: Cause,
    pub purpose: Purpose,
    pub lane: usize,
}

/// A bit for each register that the hardware does not set when it starts a wave.
pub fn unwritten_registers(program: &Program) -> Vec<u64> {
    let (descriptor, capabilities) = (&program.kernel.descriptor, program.processor.capabilities());
    let system = [
        descriptor.enable_sgpr_workgroup_id_x(),
        descriptor.enable_sgpr_workgroup_id_y(),
        descriptor.enable_sgpr_workgroup_id_z(),
        descriptor.enable_sgpr_workgroup_info(),
        !capabilities.architected_flat_scratch,
    ];
    let sgprs = descriptor.user_sgpr_count() + system.into_iter().map(u32::from).sum::<u32>();
    let last_sgpr =
        if program.processor.generation() == Generation::Gfx9 { capabilities.addressable_sgprs } else { Slot::VCC.0 };
    let ids = if capabilities.packed_workitem_ids { 1 } else { descriptor.enable_vgpr_workitem_id() + 1 };
    let [vgprs, agprs] = program.vector_registers();
    let runs = [
        sgprs..last_sgpr,
        Slot::VCC.0..Slot::VCC.0 + 2,
        Slot::M0.0..Slot::SCC.0 + 1,
        Slot::VGPR.0 + ids..(Slot::VGPR.0 + vgprs).min(Slot::AGPR.0),
        Slot::AGPR.0..(Slot::AGPR.0 + agprs).min(Slot::END.0),
    ];
    let end = if agprs > 0 { runs[4].end } else { runs[3].end };
    let mut words = vec![0; end.next_multiple_of(128) as usize / 64];
    runs.into_iter().flatten().for_each(|slot| words[slot as usize / 64] |= 1 << (slot % 64));
    words
}

impl Undefined {
    /// Why a register that the instruction at `site` reads is undefined.
    pub fn cause_at(&self, slot: Slot, site: u32) -> Cause {
        self.cause(slot).unwrap_or(Cause { source: Source::Register(slot), site, is_computed: false })
    }

    /// Steps over an instruction. What it loads counts as defined, until its accesses say otherwise.
    #[inline]
    pub fn step(&mut self, wave: &mut WaveView<'_, '_>, site: &Site, facts: &Facts) -> Option<Misuse> {
        if !facts.is_indexed {
            return self.step_with(wave, site, facts, &facts.operands);
        }
        let index = wave.register(RegisterFile::Scalar, Slot::M0.0 as u16)[0] & 0xff;
        let shifted = |operand: &Operand| Operand {
            slot: Slot(operand.slot.0 + index * u32::from(operand.is_indexed)),
            ..*operand
        };
        self.step_with(wave, site, facts, &Vec::from_iter(facts.operands.iter().map(shifted)))
    }

    #[inline]
    fn step_with(
        &mut self,
        wave: &mut WaveView<'_, '_>,
        site: &Site,
        facts: &Facts,
        operands: &[Operand],
    ) -> Option<Misuse> {
        let exec = wave.exec();
        let (read, written) = match facts.lanes {
            Lanes::Active => (exec, exec),
            Lanes::Gathers | Lanes::Merges => (u64::MAX, exec),
            Lanes::Fixed(lanes) => (lanes, lanes),
        };
        let of = |slot: Slot, lanes: u64| if slot.is_scalar() { 1 } else { lanes };
        let mut misuse = None;
        for operand in operands {
            if !self.has_any(operand.slot) {
                continue;
            }
            let lanes = self.lanes(operand.slot, operand.reads) & of(operand.slot, read);
            if facts.is_pure && (lanes != 0 || facts.lanes == Lanes::Merges && !operand.slot.is_scalar()) {
                return self.rehearse(wave, site, facts, operands, read);
            } else if lanes != 0 && operand.purpose != Purpose::Value {
                misuse = misuse.or_else(|| self.misuse(wave, facts, operand, lanes));
            }
        }
        for operand in operands {
            self.define(operand.slot, operand.writes, of(operand.slot, written));
        }
        misuse
    }

    #[cold]
    fn misuse(&mut self, wave: &mut WaveView<'_, '_>, facts: &Facts, operand: &Operand, lanes: u64) -> Option<Misuse> {
        // One lane that is surely set decides a branch on a lane mask.
        let is_decided = facts.instruction.mnemonic().starts_with("s_cbranch_vcc")
            && facts.operands.iter().any(|half| {
                let (file, number) = half.slot.register();
                wave.register(file, number)[0] & !self.get(half.slot, 0) != 0
            });
        if is_decided
            || facts.instruction.format() != wavetank_isa::Format::Smem
                && operand.purpose == Purpose::Address
                && wave.exec() == 0
        {
            return None;
        }
        let lane = if operand.slot.is_scalar() { wave.exec() } else { lanes }.trailing_zeros() as usize % 64;
        Some(Misuse { cause: self.cause_at(operand.slot, facts.id), purpose: operand.purpose, lane })
    }

    #[cold]
    fn rehearse(
        &mut self,
        wave: &mut WaveView<'_, '_>,
        site: &Site,
        facts: &Facts,
        operands: &[Operand],
        read: u64,
    ) -> Option<Misuse> {
        let registers: SmallVec<[_; 8]> = operands.iter().map(|operand| operand.slot.register()).collect();
        let trials: Vec<_> = operands.iter().map(|operand| Trial::new(self, wave, operand)).collect();
        let is_source = |operand: &&Operand| {
            self.lanes(operand.slot, operand.reads) & (read | u64::from(operand.slot.is_scalar())) != 0
        };
        let sources = operands.iter().filter(is_source).map(|operand| self.cause_at(operand.slot, facts.id));
        // Of several causes, one in memory says more than a register that the compiler left unset.
        let cause = sources.min_by_key(|cause| matches!(cause.source, Source::Register(_)));
        let cause = cause.map(|cause| Cause { is_computed: cause.is_computed || facts.computes, ..cause });

        let mut random = fastrand::Rng::with_seed(facts.address);
        let compares = operands.iter().any(|operand| operand.against.is_some());
        let mut results = vec![[[0; 64], [u32::MAX; 64]]; operands.len()];
        for attempt in 0..PATTERNS.len() + RANDOM_TRIES + usize::from(compares) {
            let mut before = |index: usize, values: &mut [u32]| trials[index].alter(attempt, values, &mut random);
            let mut after = |index: usize, values: &[u32]| {
                let [any, all] = &mut results[index];
                for ((any, all), value) in any.iter_mut().zip(all).zip(values) {
                    (*any, *all) = (*any | value, *all & value);
                }
            };
            wave.rehearse(site, &registers, &mut before, &mut after);
        }

        let mut misuse = None;
        for (operand, [any, all]) in operands.iter().zip(&results).filter(|(operand, _)| operand.writes != 0) {
            let (slot, cause) = (operand.slot, cause.or(self.cause(operand.slot)));
            self.define(slot, 0xf, u64::MAX);
            for lane in 0..if slot.is_scalar() { 1 } else { wave.lanes() } {
                let mut undefined = any[lane] & !all[lane];
                if undefined != 0 && facts.computes && !slot.is_scalar() {
                    // A bit between two that differ has only stayed the same by chance.
                    undefined = u32::MAX >> undefined.leading_zeros() & u32::MAX << undefined.trailing_zeros();
                }
                match cause.filter(|_| slot.is_exec() && undefined != 0) {
                    Some(cause) => {
                        let lane = (32 * (slot.0 - Slot::EXEC.0) + undefined.trailing_zeros()) as usize;
                        misuse = Some(Misuse { cause, purpose: Purpose::Branch, lane });
                    }
                    None => self.spoil(slot, lane, undefined, cause),
                }
            }
        }
        misuse
    }
}

/// One register of a rehearsal.
struct Trial {
    lanes: u64,
    undefined: [u32; 64],
    /// What it is compared with. No other value would show that a test for equality can go both ways.
    equal: [u32; 64],
}

impl Trial {
    fn new(shadow: &Undefined, wave: &mut WaveView<'_, '_>, operand: &Operand) -> Self {
        let mut trial = Self { lanes: shadow.lanes(operand.slot, 0xf), undefined: [0; 64], equal: [0; 64] };
        bits(trial.lanes).for_each(|lane| trial.undefined[lane] = shadow.get(operand.slot, lane));
        match operand.against {
            Some(Against::Constant(value)) => trial.equal.fill(value),
            Some(Against::Register(slot)) => {
                let (file, number) = slot.register();
                let values = wave.register(file, number).iter().cycle();
                trial.equal.iter_mut().zip(values).for_each(|(equal, value)| *equal = *value);
            }
            None => {}
        }
        trial
    }

    fn alter(&self, attempt: usize, values: &mut [u32], random: &mut fastrand::Rng) {
        if self.lanes == 0 {
            return;
        }
        let patterns = match PATTERNS.get(attempt) {
            Some(&pattern) => [pattern; 64],
            None if attempt < PATTERNS.len() + RANDOM_TRIES => {
                let (first, step) = (random.u32(..), random.u32(..) | 1);
                std::array::from_fn(|lane| first.wrapping_add(step.wrapping_mul(lane as u32)))
            }
            None => self.equal,
        };
        for ((value, undefined), pattern) in values.iter_mut().zip(self.undefined).zip(patterns) {
            *value = *value & !undefined | pattern & undefined;
        }
    }
}
