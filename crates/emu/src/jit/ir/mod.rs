//! What the JIT's two halves share: straight runs of code, as graphs of operations on host vectors.
//!
//! A node is pure and floats: it is computed where something first needs it, or never. Only effects keep their order.

mod evaluate;
mod graph;
mod scalar;
mod vector;

use std::ops::Range;

pub use evaluate::Value;
pub use graph::{Graph, possible_result};
pub use vector::Affine;

use crate::simd::MAX_LANES;

/// The lanes of one host vector. Those beyond the back end's are zero.
pub type Vector = [u32; MAX_LANES];

/// A node of a graph. Its arguments have lower numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub u32);

impl Id {
    /// An argument that an operation lacks.
    pub const NONE: Self = Self(u32::MAX);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    /// 64 bits.
    Scalar,
    Vector,
    /// One bit for each lane of a vector.
    Truths,
}

/// A scalar operation on 32 bits ignores the high halves of its arguments, and clears its result's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Width {
    W32,
    W64,
}

impl Width {
    pub fn ones(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub fn bits(self) -> u32 {
        if self == Self::W32 { 32 } else { 64 }
    }
}

/// A scalar shift takes its count modulo the width. A vector shift takes all of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Integer {
    Add,
    Sub,
    Mul,
    And,
    Or,
    Xor,
    /// `!a & b`.
    AndNot,
    Shl,
    Shr,
    Sar,
}

impl Integer {
    pub fn commutes(self) -> bool {
        matches!(self, Self::Add | Self::Mul | Self::And | Self::Or | Self::Xor)
    }

    pub fn shifts(self) -> bool {
        matches!(self, Self::Shl | Self::Shr | Self::Sar)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    Eq,
    Ne,
    LtU,
    GeU,
    LtI,
    GeI,
}

impl Relation {
    pub fn inverse(self) -> Self {
        [Self::Ne, Self::Eq, Self::GeU, Self::LtU, Self::GeI, Self::LtI][self as usize]
    }
}

/// The operations on doubles take two neighbouring lanes for each. The zips, and their inverses `Evens` and `Odds`, work
/// within each four lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    MinU,
    MaxU,
    MinI,
    MaxI,
    /// The 64-bit products of the even lanes.
    MulEven,
    AddF32,
    SubF32,
    MulF32,
    DivF32,
    AddF64,
    MulF64,
    DivF64,
    /// The lanes of the second argument that the first names.
    Permute,
    ZipLow,
    ZipHigh,
    ZipLow64,
    ZipHigh64,
    Evens,
    Odds,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    SqrtF32,
    SqrtF64,
    Round(u8),
    I32ToF32,
    F32ToI32,
    F16ToF32,
    F32ToF16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Eq,
    LtU,
    LtI,
    EqF32,
    LtF32,
    LeF32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// What a host register holds when the unit begins.
    Param(Class, u8),
    /// What the wave holds at an offset when the node is made: a scalar of 4 or 8 bytes, or else a vector.
    Get {
        offset: i32,
        bytes: u8,
    },

    Word(u64),
    Scalar(Integer, Width),
    /// 0 or 1.
    Test(Relation, Width),
    /// The second argument if the first is not zero, and else the third.
    Choose,
    Low,
    High,
    /// The first argument, which has no more than so many bits, below the second.
    Concat(u8),
    /// Of 64 bits. Zero has 64.
    TrailingZeros,
    Bits,
    First,
    /// Eight bytes of the frame.
    Frame(i32),
    Read {
        displacement: i32,
        bytes: u8,
    },

    /// An index into the graph's constants.
    Lanes(u32),
    Splat,
    Integer(Integer),
    Binary(Binary),
    Unary(Unary),
    Fma(Width),
    Select,
    /// Neighbouring elements, each zero-extended to its lane. With truths as a second argument, the other lanes are zero.
    Load {
        displacement: i32,
        bytes: u8,
    },
    Broadcast {
        displacement: i32,
    },
    /// Elements from a base plus a vector of offsets, in the order of [`collected_lane`].
    Collect {
        displacement: i32,
        bytes: u8,
        row: u8,
    },

    Mask(u32),
    Compare(Comparison),
    /// The bits of a scalar, from this one.
    Truths(u8),
    Logic(Integer),
    Invert,
}

impl Op {
    pub fn class(self) -> Class {
        use Op::*;
        match self {
            Param(class, _) => class,
            Get { bytes: ..=8, .. } | Word(_) | Scalar(..) | Test(..) | Choose | Low | High | Concat(_) => {
                Class::Scalar
            }
            TrailingZeros | Bits | First | Frame(_) | Read { .. } => Class::Scalar,
            Mask(_) | Compare(_) | Truths(_) | Logic(_) | Invert => Class::Truths,
            _ => Class::Vector,
        }
    }

    /// Whether its value depends on memory that a store may change.
    pub fn loads(self) -> bool {
        matches!(self, Self::Read { .. } | Self::Load { .. } | Self::Broadcast { .. } | Self::Collect { .. })
    }
}

/// Elements of 8 or 16 bytes fill two or four rows. This is the lane whose element lies at `dword` of a row.
pub fn collected_lane(bytes: u8, row: u8, dword: usize) -> usize {
    let dwords = usize::from(bytes).div_ceil(4);
    dword / 4 * 4 + usize::from(row) * (4 / dwords) + dword % 4 / dwords
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub op: Op,
    pub arguments: [Id; 3],
}

impl Node {
    pub fn arguments(self) -> impl Iterator<Item = Id> {
        self.arguments.into_iter().filter(|&argument| argument != Id::NONE)
    }
}

/// The index of a unit.
pub type Label = usize;
/// The number with which the code returns.
pub type ExitCode = u32;

/// What a range of addresses must lie in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Limit {
    /// Below this power of two. The value has 32 bits.
    Bits(u8),
    /// Below the size of LDS. The value has 32 bits.
    Lds,
    /// The span at this offset in the frame.
    Span(i32),
}

#[derive(Clone, Debug)]
pub enum Check {
    NotZero(Id),
    Within { value: Id, displacements: Range<i32>, limit: Limit },
}

#[derive(Clone, Debug)]
pub enum Effect {
    /// Marks where a `Get` is made.
    Define(Id),
    /// Writes the wave, as `Get` reads it.
    Put { offset: i32, bytes: u8, value: Id },
    /// Runs a step of the interpreter, which may write these bytes of the wave. Returns if it faults.
    Call { step: usize, clobbers: Vec<Range<i32>>, exit: ExitCode },
    /// Returns unless the check holds, in such a way that `needs` can be evaluated.
    Guard { check: Check, exit: ExitCode, needs: Vec<Id> },
    /// The low bytes of each lane, side by side. `mask` is optional.
    Store { address: Id, displacement: i32, bytes: u8, value: Id, mask: Id },
    /// The inverse of `Collect`, lowest lane first, for the lanes whose bits a scalar has.
    Scatter { base: Id, offsets: Id, displacement: i32, bytes: u8, rows: [Id; 4], mask: Id },
    /// Adds a scalar to a dword.
    Add { address: Id, value: Id, atomic: bool },
}

#[derive(Clone, Copy, Debug)]
pub enum End {
    Jump(Label),
    Branch { condition: Id, taken: Label, otherwise: Label },
    Return(ExitCode),
}

/// Code with one entry, which only its guards and its end leave.
pub struct Unit {
    pub graph: Graph,
    /// Each with the number of nodes that were made before it.
    pub effects: Vec<(u32, Effect)>,
    /// What the next unit finds in host registers.
    pub outputs: Vec<(u8, Id)>,
    pub end: End,
    /// It takes one from the wave's turn, and goes here instead if none is left.
    pub overdue: Option<Label>,
}
