//! The operations of the control graph, on virtual registers.

use std::fmt;

use wavetank_isa::wait::Wait;

use crate::expression::Kind;
use crate::names::named;
use crate::{DataType, Expr, PointerType};

named! {
    /// What an operand is.
    RegisterType {
        /// A constant.
        Literal,
        /// Scalar registers.
        Scalar = "SGPR",
        /// Vector registers.
        Vector = "VGPR",
        /// Accumulation registers.
        Accumulator = "ACCVGPR",
        /// Bytes of LDS.
        LocalData = "LDS",
        /// The target of a branch.
        Label,
        /// The operand that reads as zero.
        NullLiteral,
        /// The scalar condition code.
        SCC,
        /// The register that holds the LDS address of a transfer.
        M0,
        /// The vector condition code of a wave of 64.
        VCC,
        /// Its low half, which is all of it in a wave of 32.
        VCC_LO,
        /// Its high half.
        VCC_HI,
        /// The active lanes of a wave of 64.
        EXEC,
        /// Its low half, which is all of it in a wave of 32.
        EXEC_LO,
        /// Its high half.
        EXEC_HI,
    }

    /// Which way data moves.
    MemoryDirection {
        /// It fills registers.
        Load,
        /// It writes them out.
        Store,
    }

    /// The instructions that reach memory.
    MemoryKind {
        /// A 64-bit address, and an offset for each lane.
        Global,
        /// Into scalar registers.
        Scalar,
        /// LDS.
        Local,
        /// A descriptor and an offset, which is checked against its bounds.
        Buffer,
        /// The same, straight into LDS.
        Buffer2LDS,
    }
}

/// Some consecutive dwords of a virtual register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register {
    pub id: u32,
    pub offset: u32,
    pub count: u32,
}

impl Register {
    pub fn slice(self, offset: u32, count: u32) -> Self {
        Self { id: self.id, offset: self.offset + offset, count }
    }

    pub fn word(self, offset: u32) -> Self {
        self.slice(offset, 1)
    }

    pub fn value(self, data_type: DataType) -> Expr {
        Expr::leaf(Kind::Register(self), data_type)
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.id == other.id && self.offset < other.offset + other.count && other.offset < self.offset + self.count
    }
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "r{}.{}", self.id, self.offset)
    }
}

/// A whole virtual register.
#[derive(Clone, Copy, Debug)]
pub struct RegisterInfo {
    pub file: RegisterType,
    pub dwords: u32,
    /// Its bit in [`Expr::reads`], if it is a variable.
    pub variable: u64,
}

impl RegisterInfo {
    /// Its first physical register is a multiple of this.
    pub fn alignment(&self) -> u32 {
        let most = if self.file == RegisterType::Scalar || self.dwords.is_multiple_of(4) { 4 } else { 2 };
        self.dwords.next_power_of_two().min(most)
    }
}

/// `bits` bits of a `UInt32`, from bit `at` up.
#[derive(Clone, Debug)]
pub struct Piece {
    pub value: Expr,
    pub at: u32,
    pub bits: u32,
}

/// One memory instruction.
#[derive(Clone, Debug)]
pub struct Access {
    pub direction: MemoryDirection,
    pub kind: MemoryKind,
    /// A transfer has none.
    pub data: Option<Register>,
    pub bytes: u32,
    /// A buffer descriptor, which starts with the address. LDS has none.
    pub pointer: Option<Register>,
    pub offset: Expr,
    /// Where a transfer puts each lane's data. Those of a wave are consecutive.
    pub lds: Option<Expr>,
    /// The instruction, if it is one that deals its data out among the lanes.
    pub transposing: Option<&'static str>,
}

/// A scale of a matrix instruction.
#[derive(Clone, Copy, Debug)]
pub struct Scale {
    pub register: Register,
    pub byte: u32,
}

/// `sum += factors[0] × factors[1]`
#[derive(Clone, Debug)]
pub struct Multiply {
    pub mnemonic: &'static str,
    pub modifiers: String,
    pub cycles: u32,
    pub sum: Register,
    pub factors: [Register; 2],
    pub scales: Option<[Scale; 2]>,
    /// The sum and the factors of an FMA that issues together with this one, if their registers allow it.
    pub partner: Option<[Register; 3]>,
}

#[derive(Clone, Debug)]
pub enum Operation {
    Assign(Register, Expr),
    /// Fills a dword with pieces, from its low bits up.
    Pack(Register, Vec<Piece>),
    /// Sets a 64-bit address to a base plus some products.
    Point(Register, Expr, Vec<(Expr, Expr)>),
    /// Adds to one.
    Advance(Register, Expr),
    Access(Access),
    /// Starts the tensor data mover on a [`PointerType::TDM`] descriptor.
    MoveTensor(Register),
    /// Adds a register to the word at an offset from a descriptor, and gives it the old word.
    AtomicAdd(Register, Register, Expr),
    Multiply(Multiply),
    /// Waits for this wave's LDS accesses and for some transfers, and then for the other waves.
    Barrier(Wait),
    /// Makes earlier stores visible to the whole GPU.
    Release,
    /// Makes later loads see what others released.
    Acquire,
    /// An assertion has failed.
    Trap(String),
    /// Its body runs in place. What is computed there is not kept for later.
    Stage(String),
    /// Its body runs if a scalar condition holds.
    If(Expr),
    /// Its body runs, and again while a scalar condition holds. What the main loop does not change is computed before it.
    Loop {
        again: Expr,
        main: bool,
    },
    /// Leaves the innermost loop if a scalar condition holds.
    Break(Expr),
}

impl Operation {
    /// The registers that it writes, and those that it reads.
    pub fn registers(&self) -> (Vec<Register>, Vec<Register>) {
        fn leaves(value: &Expr, found: &mut Vec<Register>) {
            match value.kind() {
                Kind::Register(register) => found.push(*register),
                _ if value.reads() != 0 => value.operands().for_each(|operand| leaves(operand, found)),
                _ => {}
            }
        }
        let (writes, mut reads, values): (Vec<Register>, Vec<Register>, Vec<&Expr>) = match self {
            Self::Assign(to, value) => (vec![*to], vec![], vec![value]),
            Self::Pack(to, pieces) => (vec![*to], vec![], pieces.iter().map(|piece| &piece.value).collect()),
            Self::Point(to, _, products) => (vec![*to], vec![], products.iter().flat_map(|(a, b)| [a, b]).collect()),
            Self::Advance(to, bytes) => (vec![*to], vec![*to], vec![bytes]),
            Self::Access(Access { direction, data, pointer, offset, lds, .. }) => {
                let loaded = data.filter(|_| *direction == MemoryDirection::Load);
                let read = pointer.iter().chain(data.iter().filter(|_| loaded.is_none()));
                (loaded.into_iter().collect(), read.copied().collect(), lds.iter().chain([offset]).collect())
            }
            Self::MoveTensor(descriptor) => (vec![], vec![descriptor.slice(0, PointerType::TDM.dwords())], vec![]),
            Self::AtomicAdd(data, pointer, offset) => (vec![*data], vec![*data, *pointer], vec![offset]),
            Self::Multiply(Multiply { sum, factors, scales, partner, .. }) => {
                let scales = scales.iter().flatten().map(|scale| &scale.register);
                let reads = [sum].into_iter().chain(factors).chain(scales).chain(partner.iter().flatten());
                (
                    [*sum].into_iter().chain(partner.map(|partner| partner[0])).collect(),
                    reads.copied().collect(),
                    vec![],
                )
            }
            Self::If(condition) | Self::Break(condition) | Self::Loop { again: condition, .. } => {
                (vec![], vec![], vec![condition])
            }
            Self::Barrier(_) | Self::Release | Self::Acquire | Self::Trap(_) | Self::Stage(_) => Default::default(),
        };
        values.into_iter().for_each(|value| leaves(value, &mut reads));
        (writes, reads)
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Assign(..) | Self::Pack(..) | Self::Point(..) | Self::Advance(..) => "Assign",
            Self::Access(access) => access.direction.name(),
            Self::MoveTensor(_) => "Load",
            Self::AtomicAdd(..) => "AtomicAdd",
            Self::Multiply(_) => "Multiply",
            Self::Barrier(_) => "Barrier",
            Self::Release | Self::Acquire => "Fence",
            Self::Trap(_) => "Trap",
            Self::Stage(_) => "Stage",
            Self::If(_) => "If",
            Self::Loop { .. } => "Loop",
            Self::Break(_) => "Break",
        }
    }
}
