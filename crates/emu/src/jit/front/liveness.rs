//! Which registers may still be read.
//!
//! A write under EXEC leaves the other lanes as they were, so a vector register has two lives: that of the lanes that
//! are active now, and that of the rest.

use super::program::{Instruction, Next, Program, mask_dwords};
use super::uses::Use;
use crate::uop::{Uniform, Uop};
use crate::wave::{Sreg, Vreg};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Set<const WORDS: usize>([u64; WORDS]);

impl<const WORDS: usize> Default for Set<WORDS> {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl<const WORDS: usize> Set<WORDS> {
    pub const EMPTY: Self = Self([0; WORDS]);
    const FULL: Self = Self([u64::MAX; WORDS]);

    pub fn contains(&self, index: impl Into<usize>) -> bool {
        let index = index.into();
        self.0.get(index / 64).is_some_and(|word| word >> (index % 64) & 1 != 0)
    }

    pub fn set(&mut self, first: impl Into<usize>, count: impl Into<usize>, member: bool) {
        for index in (first.into()..64 * WORDS).take(count.into()) {
            self.0[index / 64] = self.0[index / 64] & !(1 << (index % 64)) | u64::from(member) << (index % 64);
        }
    }

    fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(word, other)| *word |= other);
    }
}

pub type Scalars = Set<4>;
type Vectors = Set<{ (Vreg::COUNT as usize).div_ceil(64) }>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Live {
    pub scalars: Scalars,
    pub active: Vectors,
    pub inactive: Vectors,
}

impl Live {
    pub const NONE: Self = Self { scalars: Set::EMPTY, active: Set::EMPTY, inactive: Set::EMPTY };
    pub const ALL: Self = Self { scalars: Set::FULL, active: Set::FULL, inactive: Set::FULL };

    pub fn has_vector(&self, register: Vreg, exec_is_full: bool) -> bool {
        self.active.contains(register.index()) || !exec_is_full && self.inactive.contains(register.index())
    }

    pub fn with(mut self, other: &Self) -> Self {
        self.scalars.add(&other.scalars);
        self.active.add(&other.active);
        self.inactive.add(&other.inactive);
        self
    }

    /// Goes back over an instruction.
    fn undo(&mut self, instruction: &Instruction) {
        for used in instruction.uses.iter().rev() {
            match *used {
                Use::ReadScalar(first, count) => self.scalars.set(first.0, count, true),
                Use::WriteScalar(first, count) => self.scalars.set(first.0, count, false),
                Use::ReadVector(first, count) => {
                    self.active.set(first.index(), count, true);
                    if !instruction.is_masked {
                        self.inactive.set(first.index(), count, true);
                    }
                }
                Use::WriteVector(first, count, Sreg::EXEC) => self.active.set(first.index(), count, false),
                Use::WriteVector(first, count, Sreg::ONES) => {
                    self.active.set(first.index(), count, false);
                    self.inactive.set(first.index(), count, false);
                }
                Use::WriteVector(..) => {}
            }
            if used.writes_exec() {
                self.active.add(&self.inactive);
                if !narrows_exec(instruction) {
                    self.inactive = self.active;
                }
            }
        }
        self.scalars.set(Sreg::TEMPORARY.0, 256_u16, false);
        for vectors in [&mut self.active, &mut self.inactive] {
            vectors.set(0_u8, Vreg::VGPR.index(), false);
        }
        // The scheduler and the translator read these.
        for (first, count) in [(Sreg::EXEC, 2_u8), (Sreg::MODE, 1), (Sreg::M0, 1)] {
            self.scalars.set(first.0, count, true);
        }
    }
}

/// Whether no lane can become active through an instruction.
pub fn narrows_exec(instruction: &Instruction) -> bool {
    let whole = mask_dwords(instruction.entry.wave_size);
    let narrowing = |uop: &&Uop| match uop {
        Uop::Vector(uop) => uop.op.writes_flags && uop.flags == Sreg::EXEC && uop.mask == Sreg::EXEC,
        Uop::Scalar(uop) => {
            let keeps = |side: usize| uop.sources[side] == Uniform::Register(Sreg::EXEC) && uop.op.form.is_within(side);
            uop.result == Sreg::EXEC && uop.op.dwords[2] == whole && (keeps(0) || keeps(1))
        }
        _ => false,
    };
    instruction.uops.iter().filter(narrowing).count()
        == instruction.uses.iter().filter(|used| used.writes_exec()).count()
}

/// What is live before each instruction.
pub struct Liveness(pub Vec<Live>);

impl Liveness {
    pub fn new(program: &Program) -> Self {
        let mut this = Self(vec![Live::NONE; program.instructions.len()]);
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (index, instruction) in program.instructions.iter().enumerate().rev() {
                let mut live = this.after(instruction);
                live.undo(instruction);
                changed |= std::mem::replace(&mut this.0[index], live) != live;
            }
        }
        this
    }

    /// What is live after an instruction's micro-operations.
    pub fn after(&self, instruction: &Instruction) -> Live {
        let mut live = instruction.next.targets().fold(Live::NONE, |live, target| live.with(&self.0[target]));
        match instruction.next {
            Next::Branch { tested, .. } => live.scalars.set(tested.0, mask_dwords(instruction.entry.wave_size), true),
            Next::Jump(_) | Next::Interpret { faults: false } => live = Live::ALL,
            _ => {}
        }
        live
    }
}
