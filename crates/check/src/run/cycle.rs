//! Finds that a wave is in a cycle: it comes back to an instruction with the same values in all that steered it.

use std::collections::{BTreeMap, BTreeSet};

use wavetank_emu::observe::WaveView;
use wavetank_isa::{Field, Role};

use super::Known;
use super::facts::{Facts, Operand, Purpose};
use super::footprint::bits;
use super::undefined::Slot;

/// The most instructions in a cycle.
const LONGEST_TRACE: usize = 1 << 16;

type Sites = [Option<Box<Known>>];

pub fn facts(sites: &Sites, id: u32) -> Option<&Facts> {
    Some(&sites.get(id as usize)?.as_ref()?.facts)
}

/// Instructions whose low result bits depend on no higher bits of their sources.
const CARRY_UPWARDS: &[&str] = &[
    "s_add_i32",
    "s_add_u32",
    "s_add_co_i32",
    "s_add_co_u32",
    "s_addk_i32",
    "s_addk_co_i32",
    "s_sub_i32",
    "s_sub_co_i32",
    "s_and_b32",
    "s_mov_b32",
    "v_add_u32",
    "v_add_nc_u32",
    "v_add3_u32",
    "v_sub_u32",
    "v_sub_nc_u32",
    "v_and_b32",
    "v_mov_b32",
];

/// What steers a cycle.
#[derive(Clone, Default)]
pub struct Slice {
    /// The bits of registers at its start. A counter that is only ever masked need not repeat in full.
    registers: BTreeMap<Slot, u32>,
    pub loads: BTreeSet<u32>,
    pub instructions: BTreeSet<u32>,
}

impl Slice {
    /// With `stores`, also what decides whether the stores change memory. `None` if it cannot be told, as for a clock.
    fn of(trace: &Trace, sites: &Sites, stores: bool) -> Option<Self> {
        let all = || trace.sites.iter().rev().filter_map(|&id| facts(sites, id));
        let changed: BTreeSet<_> =
            all().flat_map(|facts| &facts.operands).filter(|one| one.writes != 0).map(|one| one.slot).collect();
        let constant = |slot: Slot| {
            let (_, values) =
                trace.first_values.iter().find(|(known, _)| *known == slot && !changed.contains(known))?;
            Some(values.iter().fold(0, |all, value| all | value))
        };
        let mut slice = Self::default();
        loop {
            let at_start = slice.registers.clone();
            for facts in all() {
                let written = || facts.operands.iter().filter(|operand| operand.writes != 0);
                let matters = written().any(|operand| slice.registers.contains_key(&operand.slot));
                let is_load = matters && !facts.is_pure && !facts.raises.is_empty();
                let is_memory = facts.operands.iter().any(|operand| operand.purpose == Purpose::Address);
                let calls = facts.operands.iter().any(|operand| operand.purpose == Purpose::Branch);
                let waits_unseen = facts.is_gws || facts.barrier.is_some_and(|barrier| barrier.is_named);
                if facts.is_indexed || waits_unseen || matters && !facts.is_pure && !is_memory && !calls {
                    return None;
                }
                if !(matters || calls || stores && (!facts.data.is_empty() && !facts.is_pure || facts.is_transfer)) {
                    continue;
                }
                slice.loads.extend(is_load.then_some(facts.id));
                slice.instructions.extend((matters || calls).then_some(facts.id));
                let needed = slice.needed_bits(facts, constant);
                // A write of a vector register may leave some lanes as they were.
                written()
                    .filter(|operand| operand.slot.is_scalar())
                    .for_each(|operand| _ = slice.registers.remove(&operand.slot));
                for operand in facts.operands.iter().filter(|operand| operand.reads != 0) {
                    let read = bits(operand.reads.into()).fold(0, |mask, byte| mask | 0xff << (8 * byte));
                    *slice.registers.entry(operand.slot).or_default() |=
                        if operand.slot.is_exec() { read } else { read & needed };
                }
            }
            at_start.iter().for_each(|(&slot, bits)| *slice.registers.entry(slot).or_default() |= bits);
            if slice.registers == at_start {
                return Some(slice);
            }
        }
    }

    /// The bits of an instruction's sources on which the bits of its results that matter depend.
    fn needed_bits(&self, facts: &Facts, constant: impl Fn(Slot) -> Option<u32>) -> u32 {
        let (instruction, name) = (&facts.instruction, facts.instruction.mnemonic());
        let is_plain =
            instruction.extension().is_none() && instruction.dual().is_none() && !instruction.flag(Field::Clamp);
        if !is_plain || !CARRY_UPWARDS.contains(&name) {
            return u32::MAX;
        }
        let results = facts.operands.iter().filter(|operand| operand.writes != 0);
        let wanted = |operand: &Operand| {
            self.registers.get(&operand.slot).map(|&bits| if operand.slot == Slot::SCC { u32::MAX } else { bits })
        };
        let mut needed = results.filter_map(wanted).fold(0, |all, bits| all | bits);
        if name.contains("_and_") {
            let sources = facts.operands.iter().filter(|operand| operand.reads != 0 && !operand.slot.is_exec());
            let immediates = [Role::Src0, Role::Src1]
                .into_iter()
                .filter_map(|role| Some(instruction.operand(role)?.constant()? as u32));
            needed = sources
                .filter_map(|source| constant(source.slot))
                .chain(immediates)
                .fold(needed, |all, mask| all & mask);
        }
        u32::MAX.unbounded_shr(needed.leading_zeros())
    }
}

/// The instructions of one wave since some point.
#[derive(Default)]
pub struct Trace {
    pub sites: Vec<u32>,
    /// The values at its start of the registers that it has used so far.
    first_values: Vec<(Slot, Vec<u32>)>,
    used: BTreeSet<Slot>,
    /// The last slice, as a quick first test.
    guess: Option<Slice>,
    /// It starts anew at this length, which doubles, so that it finds a cycle of any length wherever that begins.
    limit: usize,
    pub cycle: Option<Slice>,
    is_new: bool,
    pub exec: u64,
    /// It reads global memory, and some that the host can write.
    pub reads: [bool; 2],
}

impl Trace {
    pub fn clear(&mut self) {
        if self.limit > 0 {
            *self = Self::default();
        }
    }

    pub fn has_just_closed(&mut self) -> bool {
        std::mem::take(&mut self.is_new)
    }

    pub fn step(&mut self, view: &mut WaveView<'_, '_>, id: u32, sites: &Sites) {
        if self.cycle.is_some() || self.limit > LONGEST_TRACE {
            return;
        }
        if self.sites.first() == Some(&id) && self.closes(view, sites) {
            return self.is_new = true;
        }
        if self.sites.len() >= self.limit {
            *self = Self { limit: (2 * self.limit).max(32), reads: self.reads, ..Self::default() };
        }
        let Some(facts) = facts(sites, id) else { return };
        self.sites.push(id);
        if facts.instruction.branch_target(facts.address).is_some() || self.exec == 0 {
            self.exec = view.exec();
        }
        for operand in facts.operands.iter().filter(|operand| self.used.insert(operand.slot)) {
            let (file, number) = operand.slot.register();
            self.first_values.push((operand.slot, view.register(file, number).to_vec()));
        }
    }

    fn closes(&mut self, view: &mut WaveView<'_, '_>, sites: &Sites) -> bool {
        let mut repeats = |slice: &Slice| {
            self.first_values.iter().filter_map(|(slot, first)| Some((slot, first, slice.registers.get(slot)?))).all(
                |(slot, first, bits)| {
                    let (file, number) = slot.register();
                    view.register(file, number).iter().zip(first).all(|(now, first)| (now ^ first) & bits == 0)
                },
            )
        };
        if self.guess.as_ref().is_some_and(|guess| !repeats(guess)) {
            return false;
        }
        let slice = Slice::of(self, sites, false);
        self.guess =
            slice.and_then(|slice| if slice.loads.is_empty() { Some(slice) } else { Slice::of(self, sites, true) });
        match &self.guess {
            Some(slice) if repeats(slice) => self.cycle = self.guess.take(),
            Some(_) => {}
            None => self.limit = usize::MAX,
        }
        self.cycle.is_some()
    }
}
