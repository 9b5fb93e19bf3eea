//! Which dwords of which virtual registers are live where. Scheduling a block does not change what is live at its ends.

use std::ops::Range;

use super::code::{Code, Instruction};
use crate::graph::{Register, RegisterType};

/// A set of units.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bits(Vec<u64>);

impl Bits {
    pub fn new(size: usize) -> Self {
        Self(vec![0; size.div_ceil(64)])
    }

    pub fn contains(&self, index: usize) -> bool {
        self.0[index / 64] >> (index % 64) & 1 != 0
    }

    /// Tells whether that changed it.
    pub fn set(&mut self, index: usize, present: bool) -> bool {
        let changes = self.contains(index) != present;
        self.0[index / 64] ^= u64::from(changes) << (index % 64);
        changes
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        let words = self.0.iter().enumerate().filter(|word| *word.1 != 0);
        words.flat_map(|(at, word)| (0..64).filter(move |bit| word >> bit & 1 != 0).map(move |bit| 64 * at + bit))
    }

    /// The words that a range touches, each with the range's bits in it.
    fn masks(range: &Range<usize>) -> impl Iterator<Item = (usize, u64)> {
        let (first, last) = (range.start, range.end - 1);
        (first / 64..=last / 64).map(move |at| {
            let (low, high) = (first.max(64 * at) % 64, last.min(64 * at + 63) % 64);
            (at, u64::MAX << low & u64::MAX >> (63 - high))
        })
    }

    pub fn meets(&self, range: &Range<usize>) -> bool {
        Self::masks(range).any(|(at, mask)| self.0[at] & mask != 0)
    }

    pub fn fill(&mut self, range: &Range<usize>) {
        Self::masks(range).for_each(|(at, mask)| self.0[at] |= mask);
    }
}

/// A unit is one dword of a virtual register.
#[derive(Clone, Debug)]
pub struct Liveness {
    first_units: Vec<usize>,
    /// For each unit, its virtual register.
    pub owners: Vec<u32>,
    /// For each block.
    pub live_out: Vec<Bits>,
}

/// The files whose pressure is tracked: VGPRs and SGPRs.
pub fn class(file: RegisterType) -> Option<usize> {
    [RegisterType::Vector, RegisterType::Scalar].iter().position(|&tracked| tracked == file)
}

impl Liveness {
    pub fn new(code: &Code) -> Self {
        let (mut first_units, mut owners) = (Vec::new(), Vec::new());
        for (register, id) in code.registers.iter().zip(0..) {
            first_units.push(owners.len());
            owners.resize(owners.len() + register.dwords as usize, id);
        }
        let empty = Bits::new(owners.len());
        let mut this = Self { first_units, owners, live_out: vec![empty.clone(); code.blocks.len()] };
        let effects = code.blocks.iter().map(|block| {
            let (mut needs, mut defines) = (empty.clone(), empty.clone());
            for instruction in block.instructions.iter().rev() {
                this.step_back(instruction, &mut needs, |_, _| {});
                instruction
                    .writes()
                    .flat_map(|register| this.units(register))
                    .for_each(|unit| _ = defines.set(unit, true));
            }
            (needs, defines)
        });
        let (effects, mut changed): (Vec<_>, _) = (effects.collect(), true);
        while std::mem::take(&mut changed) {
            for (block, next) in
                (0..code.blocks.len()).rev().flat_map(|block| code.successors(block).map(move |next| (block, next)))
            {
                for word in 0..empty.0.len() {
                    let live_in = effects[next].0.0[word] | this.live_out[next].0[word] & !effects[next].1.0[word];
                    changed |= live_in & !this.live_out[block].0[word] != 0;
                    this.live_out[block].0[word] |= live_in;
                }
            }
        }
        this
    }

    pub fn units(&self, register: Register) -> Range<usize> {
        let first = self.first_units[register.id as usize] + register.offset as usize;
        first..first + register.count as usize
    }

    /// Turns what is live after an instruction into what is live before it. A result that is never read is live for
    /// that instruction alone. Units come to life, and then die, through `changed`; results never share with sources.
    pub fn step_back(&self, instruction: &Instruction, live: &mut Bits, mut changed: impl FnMut(usize, bool)) {
        for unit in instruction.writes().chain(instruction.reads()).flat_map(|register| self.units(register)) {
            if live.set(unit, true) {
                changed(unit, true);
            }
        }
        for written in instruction.writes().filter(|_| !instruction.accumulates) {
            let is_read = |unit: &usize| instruction.reads().any(|read| self.units(read).contains(unit));
            for unit in self.units(written).filter(|unit| !is_read(unit)) {
                live.set(unit, false);
                changed(unit, false);
            }
        }
    }

    pub fn class_of(&self, code: &Code, unit: usize) -> Option<usize> {
        class(code.registers[self.owners[unit] as usize].file)
    }

    /// The registers of each class in use at each instruction of a block.
    pub fn pressure(&self, code: &Code, block: usize) -> [Vec<u32>; 2] {
        let (mut live, mut counts) = (self.live_out[block].clone(), [0; 2]);
        live.iter().filter_map(|unit| self.class_of(code, unit)).for_each(|class| counts[class] += 1);
        let instructions = &code.blocks[block].instructions;
        let mut pressure = [vec![0; instructions.len()], vec![0; instructions.len()]];
        for (index, instruction) in instructions.iter().enumerate().rev() {
            let mut peak = counts;
            self.step_back(instruction, &mut live, |unit, lives| {
                if let Some(class) = self.class_of(code, unit) {
                    counts[class] = if lives { counts[class] + 1 } else { counts[class] - 1 };
                    peak[class] = peak[class].max(counts[class]);
                }
            });
            (pressure[0][index], pressure[1][index]) = (peak[0], peak[1]);
        }
        pressure
    }

    pub fn peaks(&self, code: &Code) -> [u32; 2] {
        let pressures = (0..code.blocks.len()).map(|block| self.pressure(code, block));
        pressures.fold([0; 2], |peaks, pressure| {
            [0, 1].map(|class| pressure[class].iter().fold(peaks[class], |a, &b| a.max(b)))
        })
    }
}
