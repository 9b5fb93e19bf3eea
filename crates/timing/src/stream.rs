//! The model's input: which instructions a wave ran, and what they touched. It holds no time.

use rustc_hash::FxHashMap;
use wavetank_isa::Instruction;
use wavetank_trace::wave::Pc;

use crate::machine::Machine;
use crate::op::Op;

/// Numbers the instructions of a [`Program`].
pub type OpId = u32;

/// The instructions that some waves ran.
pub struct Program {
    pub machine: Machine,
    pub ops: Vec<Op>,
    /// The instruction of each op, except [`Program::UNKNOWN`].
    pub instructions: Vec<Option<Instruction>>,
    ids: FxHashMap<Pc, OpId>,
}

impl Program {
    /// Stands for every instruction that cannot be found or decoded.
    pub const UNKNOWN: OpId = 0;

    pub fn new(machine: Machine) -> Self {
        Self { machine, ops: vec![Op::unknown(machine.core)], instructions: vec![None], ids: FxHashMap::default() }
    }

    /// The op at `pc`. `decode` is called the first time.
    pub fn id(&mut self, pc: Pc, decode: impl FnOnce() -> Option<Instruction>) -> OpId {
        *self.ids.entry(pc).or_insert_with(|| {
            let Some(instruction) = decode() else { return Self::UNKNOWN };
            self.ops.push(Op::new(&self.machine, pc, &instruction));
            self.instructions.push(Some(instruction));
            self.ops.len() as OpId - 1
        })
    }
}

/// What one run of a memory instruction touched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Access {
    /// Its cycles in the LDS banks, conflicts included. With 0, those of an access without conflicts.
    pub lds_cycles: u16,
    /// How many of the stream's lines are its own.
    pub lines: u16,
}

/// The instructions of one wave, in order.
#[derive(Clone, Debug, Default)]
pub struct Stream {
    pub ops: Vec<OpId>,
    /// One for each op that [accesses memory](Op::accesses_memory).
    pub accesses: Vec<Access>,
    /// The cache lines of those, each an address divided by the size of a line.
    pub lines: Vec<u64>,
}

/// Bytes in a line of the scalar cache.
pub const SCALAR_LINE_BYTES: u64 = 64;
