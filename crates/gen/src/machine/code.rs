//! Machine instructions on virtual registers.

use std::sync::Arc;

use wavetank_isa::InlineFloat;
use wavetank_isa::wait::Wait;

use crate::PointerType;
use crate::graph::{MemoryDirection, MemoryKind, Register, RegisterInfo, RegisterType};
use crate::names::named;

named! {
    /// The implicit state that an instruction takes. The scheduler keeps others that need it out of the way.
    Dependency {
        /// It takes none.
        None,
        /// It is a branch, which nothing crosses.
        Branch,
        /// The LDS address of a transfer.
        M0,
        /// The vector condition code.
        VCC,
        /// The scalar condition code.
        SCC,
    }
}

/// The kinds of work whose instructions keep their order, and which a scheduler merges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Multiply,
    Argument,
    Scalar,
    /// Vector arithmetic that needs no loaded data.
    Address,
    Load,
    /// LDS, and barriers.
    Local,
    Data,
    Store,
}

impl Stream {
    pub const COUNT: usize = 8;
}

/// Implicit state, as bits. An access to memory reads it, and what orders accesses writes it.
pub mod state {
    pub const SCC: u8 = 1;
    pub const VCC: u8 = 2;
    pub const M0: u8 = 4;
    pub const LDS: u8 = 8;
    pub const MEMORY: u8 = 16;
    pub const COUNT: u32 = 5;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Register(Register),
    Negated(Register),
    Constant(u32),
    /// VCC, EXEC, M0 or the null register.
    Fixed(RegisterType),
    /// A block, by its index.
    Label(usize),
    Text(&'static str),
}

impl Operand {
    pub fn register(self) -> Option<Register> {
        match self {
            Self::Register(register) | Self::Negated(register) => Some(register),
            _ => None,
        }
    }

    /// Whether it is a constant that needs a word of its own.
    pub fn is_literal(self) -> bool {
        let Self::Constant(bits) = self else { return false };
        let float = InlineFloat::ALL.iter().any(|float| float.bits(wavetank_isa::NumberType::F32) == u64::from(bits));
        !(-16..=64).contains(&(bits as i32)) && !float
    }
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

#[derive(Clone, Debug)]
pub struct Instruction {
    /// Empty for a wait.
    pub mnemonic: &'static str,
    pub operands: Vec<Operand>,
    /// So many of the first operands are written, and if it accumulates, read.
    pub results: usize,
    pub accumulates: bool,
    pub modifiers: String,
    pub wait: Wait,
    pub stream: Stream,
    /// Sets of [`state`].
    pub reads_state: u8,
    pub writes_state: u8,
    /// How long a multiply keeps its unit busy.
    pub cycles: u32,
    pub access: Option<(MemoryDirection, MemoryKind, PointerType)>,
    pub note: Arc<str>,
}

impl Instruction {
    pub fn writes(&self) -> impl Iterator<Item = Register> {
        self.operands[..self.results].iter().filter_map(|operand| operand.register())
    }

    pub fn reads(&self) -> impl Iterator<Item = Register> {
        self.operands[if self.accumulates { 0 } else { self.results }..].iter().filter_map(|operand| operand.register())
    }

    pub fn target(&self) -> Option<usize> {
        match self.operands[..] {
            [Operand::Label(block)] => Some(block),
            _ => None,
        }
    }

    /// Whether it must be the last of its block.
    pub fn ends_block(&self) -> bool {
        self.target().is_some() || self.mnemonic == "s_endpgm"
    }

    pub fn dependency(&self) -> Dependency {
        let taken = [(state::M0, Dependency::M0), (state::VCC, Dependency::VCC), (state::SCC, Dependency::SCC)];
        let takes = taken.into_iter().find(|(bit, _)| (self.reads_state | self.writes_state) & bit != 0);
        if self.target().is_some() { Dependency::Branch } else { takes.map_or(Dependency::None, |taken| taken.1) }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    /// What starts here.
    pub title: String,
    /// Whether the main loop does.
    pub starts_main_loop: bool,
    pub instructions: Vec<Instruction>,
}

#[derive(Clone, Debug, Default)]
pub struct Code {
    pub blocks: Vec<Block>,
    pub registers: Vec<RegisterInfo>,
    /// The virtual registers that the hardware fills, and where.
    pub initial: Vec<(Register, u32)>,
}

impl Code {
    pub fn successors(&self, block: usize) -> impl Iterator<Item = usize> {
        let last = self.blocks[block].instructions.last();
        let falls = last.is_none_or(|last| !matches!(last.mnemonic, "s_branch" | "s_endpgm"));
        last.and_then(Instruction::target).into_iter().chain(falls.then_some(block + 1))
    }

    pub fn file(&self, register: Register) -> RegisterType {
        self.registers[register.id as usize].file
    }
}
