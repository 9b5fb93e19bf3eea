//! The front half of the JIT: from micro-operations to units.

mod address;
mod boundary;
mod division;
mod lanes;
mod launch;
mod liveness;
mod memory;
mod path;
mod program;
mod salu;
mod shape;
mod uses;
mod valu;
mod walk;
mod writer;

pub use launch::Launch;
pub use path::Snapshot;
pub use program::{Next, Program};
use rustc_hash::FxHashSet;
pub use salu::Form;
pub use walk::translate;

use super::ir::{Label, Unit};
use crate::translate::Entry;
use crate::wave::Sreg;

/// What the code for an instruction takes for granted, behind a guard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Guess {
    /// All lanes are active.
    FullExec,
    /// Addresses that are affine in 32 bits do not wrap around, and those of inactive lanes are good too.
    Affine,
    /// All addresses lie in LDS, or in one allocation.
    OneRange,
    /// No lane meets an operation's rare case, such as a NaN in a minimum.
    Common,
    /// What begins as a division ends as one. This has no guard: the walk finds out.
    Division,
}

/// The guesses that must not be made.
#[derive(Clone, Default)]
pub struct Guesses {
    /// By address.
    pub refuted: FxHashSet<(u64, Guess)>,
    pub abandoned: Vec<Guess>,
}

impl Guesses {
    fn allow(&self, pc: u64, guess: Guess) -> bool {
        !self.abandoned.contains(&guess) && !self.refuted.contains(&(pc, guess))
    }
}

/// Why compiled code returned.
pub enum Exit {
    End,
    Barrier {
        signals: bool,
        pc: u64,
        resume: Label,
    },
    /// The wave has had its turn.
    Turn {
        pc: u64,
        resume: Label,
    },
    /// To the address in a pair. All registers are at home.
    Jump {
        pc: u64,
        target: Sreg,
    },
    /// The interpreter must go on from here. All registers are at home.
    Interpret(Entry),
    /// A step of the interpreter has set the fault.
    Fault,
    /// A guess was wrong, and the interpreter must go on from the start of the instruction.
    Guard {
        entry: Entry,
        guess: Guess,
        unit: Label,
        effect: usize,
        snapshot: Snapshot,
    },
}

/// The first unit is the entry.
#[derive(Default)]
pub struct Translation {
    pub units: Vec<Unit>,
    /// The order in which to lay them out.
    pub order: Vec<Label>,
    pub exits: Vec<Exit>,
    /// The micro-operations that the interpreter runs: each one's instruction, and its index there.
    pub steps: Vec<(usize, usize)>,
}
