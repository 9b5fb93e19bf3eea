//! Micro-operations: what the instructions of every generation are lowered to.
//!
//! They know nothing of encodings, modifiers or the MODE register. Each becomes one step of threaded code.

use crate::exec::{Branch, LaneUop, MatrixUop, MemoryUop, ScalarLoad, Shuffle, SystemUop, TensorUop, Transpose};
use crate::observe::Probe;
use crate::ops::{MAX_INPUTS, ScalarOp, VectorOp};
use crate::wave::{Sreg, Vreg};

/// One dword for each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Vector(Vreg),
    Scalar(Sreg),
    Constant(u32),
}

/// One value for the whole wave, as wide as the operation that reads it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Uniform {
    Register(Sreg),
    Constant(u64),
}

/// An operation in which each lane's results depend on that lane's inputs alone.
#[derive(Clone, Copy)]
pub struct VectorUop {
    pub op: &'static VectorOp,
    /// The first `op.inputs` count.
    pub sources: [Source; MAX_INPUTS],
    /// The first `op.outputs` count.
    pub results: [Vreg; 2],
    /// The lanes whose results are written. The others' flags are zero.
    pub mask: Sreg,
    /// The lane mask that the operation reads, if it reads one.
    pub carry: Sreg,
    /// Where the lane mask that it gives goes, if it gives one.
    pub flags: Sreg,
    /// For a comparison: the active lanes' flags are written inverted.
    pub invert: bool,
}

impl VectorUop {
    pub fn sources(&self) -> &[Source] {
        &self.sources[..self.op.inputs]
    }
}

#[derive(Clone, Copy)]
pub struct ScalarUop {
    pub op: ScalarOp,
    pub sources: [Uniform; 2],
    pub result: Sreg,
}

pub enum Uop {
    Vector(VectorUop),
    Scalar(ScalarUop),
    /// Sets every lane of a register to a constant of its own.
    Fill(Vreg, Box<[u32; 64]>),
    Shuffle(Shuffle),
    Lane(LaneUop),
    Transpose(Transpose),
    Matrix(Box<MatrixUop>),
    Memory(MemoryUop),
    Tensor(TensorUop),
    ScalarLoad(ScalarLoad),
    Branch(Branch),
    System(SystemUop),
    Probe(Probe),
}

impl Uop {
    pub fn signals_barrier(&self) -> bool {
        matches!(self, Self::System(SystemUop::BarrierSignal | SystemUop::BarrierIsFirst))
    }
}

impl From<Sreg> for Uniform {
    fn from(register: Sreg) -> Self {
        Self::Register(register)
    }
}

impl From<u64> for Uniform {
    fn from(constant: u64) -> Self {
        Self::Constant(constant)
    }
}
