//! Typed expressions for indices and data, each of which knows when it can be evaluated.
//!
//! An expression is simplified as it is built. Sums of 32-bit unsigned terms keep one canonical form, so equal addresses
//! are equal expressions, and an address's constant part is there to be moved into an instruction's offset.

mod build;
mod evaluate;
mod operation;
mod print;
mod sum;

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use rustc_hash::FxBuildHasher;

use crate::DataType;
use crate::graph::Register;
use crate::names::named;
pub use operation::{AlgebraicProperty, Category, Operator};
pub(crate) use sum::{Sum, gcd};

named! {
    /// When an expression's value is known.
    EvaluationTime {
        /// While generating: it is folded.
        Translate,
        /// On the host, at launch: unless it is cheap, it becomes a kernel argument.
        KernelLaunch,
        /// On the GPU.
        KernelExecute,
    }
}

/// An expression. Clones are cheap. The arithmetic and bitwise operators work on values and on references.
///
/// Operands of different types are promoted to the wider. An operator that does not suit its operands gives an
/// expression of [`DataType::None`], which is reported when a kernel is generated from it.
#[derive(Clone)]
pub struct Expr(Arc<Node>);

struct Node {
    kind: Kind,
    data_type: DataType,
    time: EvaluationTime,
    /// It is the same in all lanes, and the scalar ALU can compute it.
    scalar: bool,
    /// The largest value of a `UInt32`.
    max: u32,
    /// One bit for each variable that it reads, and [`Expr::DATA`].
    reads: u64,
    depth: u32,
    hash: u64,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Constant(u64),
    /// A parameter of the command, by its index, and its name.
    Parameter(usize, Arc<str>),
    /// A value of the command that differs from element to element, by its index.
    Input(usize),
    /// What a register holds when the expression is evaluated.
    Register(Register),
    WorkItem,
    Workgroup,
    Sum(Sum),
    Apply(Operator, Vec<Expr>),
    /// Why it has no type.
    IllTyped(Arc<str>),
}

impl Expr {
    /// The bit of [`Self::reads`] for registers other than variables.
    pub(crate) const DATA: u64 = 1 << 63;
    /// Passes over expressions recurse.
    const MAX_DEPTH: u32 = 256;

    fn new(kind: Kind, data_type: DataType, max: u32) -> Self {
        use EvaluationTime::*;
        let (time, scalar, reads) = match &kind {
            Kind::Parameter(..) => (KernelLaunch, true, 0),
            Kind::Workgroup => (KernelExecute, true, 0),
            Kind::WorkItem | Kind::Input(_) | Kind::IllTyped(_) => (KernelExecute, false, 0),
            Kind::Register(_) => (KernelExecute, false, Self::DATA),
            _ => (Translate, true, 0),
        };
        let hash = FxBuildHasher.hash_one((&kind, data_type));
        let mut node = Node { kind, data_type, time, scalar, max, reads, depth: 0, hash };
        let mut inherit = |operand: &Self| {
            node.time = node.time.max(operand.0.time);
            node.scalar &= operand.0.scalar;
            node.reads |= operand.0.reads;
            node.depth = node.depth.max(operand.0.depth + 1);
        };
        match &node.kind {
            Kind::Sum(sum) => sum.terms.iter().for_each(|(term, _)| inherit(term)),
            Kind::Apply(operator, operands) => {
                operands.iter().for_each(inherit);
                let floats = data_type.is_float() || operands.iter().any(|operand| operand.data_type().is_float());
                node.scalar = match operator {
                    Operator::FirstLane | Operator::AnyLane => true,
                    Operator::Reinterpret | Operator::LowWord | Operator::HighWord => node.scalar,
                    _ => node.scalar && !floats,
                };
            }
            _ => {}
        }
        if node.depth > Self::MAX_DEPTH {
            return Self::ill_typed(format!("an expression nests at most {} operations", Self::MAX_DEPTH));
        }
        Self(Arc::new(node))
    }

    fn ill_typed(why: String) -> Self {
        Self::new(Kind::IllTyped(why.into()), DataType::None, u32::MAX)
    }

    pub(crate) fn bits(bits: u64, data_type: DataType) -> Self {
        Self::new(Kind::Constant(bits), data_type, bits as u32)
    }

    pub(crate) fn leaf(kind: Kind, data_type: DataType) -> Self {
        Self::new(kind, data_type, u32::MAX)
    }

    /// An index that is at most `max`.
    pub(crate) fn index(kind: Kind, max: u32) -> Self {
        Self::new(kind, DataType::UInt32, max)
    }

    /// A scalar register that is assigned more than once, and has bit `number` of [`Self::reads`].
    pub(crate) fn variable(register: Register, number: u32, max: u32) -> Self {
        let kind = Kind::Register(register);
        let (hash, time) = (FxBuildHasher.hash_one(&kind), EvaluationTime::KernelExecute);
        let reads = 1 << number;
        Self(Arc::new(Node { kind, data_type: DataType::UInt32, time, scalar: true, max, reads, depth: 0, hash }))
    }

    /// Its type.
    pub fn data_type(&self) -> DataType {
        self.0.data_type
    }

    /// When its value is known.
    pub fn evaluation_time(&self) -> EvaluationTime {
        self.0.time
    }

    /// The rule that gives its type.
    pub fn category(&self) -> Category {
        match self.kind() {
            Kind::Apply(operator, _) => operator.category(),
            Kind::Sum(_) => Category::Arithmetic,
            _ => Category::Value,
        }
    }

    pub(crate) fn kind(&self) -> &Kind {
        &self.0.kind
    }

    pub(crate) fn is_scalar(&self) -> bool {
        self.0.scalar
    }

    pub(crate) fn largest(&self) -> u32 {
        self.0.max
    }

    pub(crate) fn reads(&self) -> u64 {
        self.0.reads
    }

    pub(crate) fn constant(&self) -> Option<u64> {
        match self.kind() {
            Kind::Constant(bits) => Some(*bits),
            _ => None,
        }
    }

    pub(crate) fn operands(&self) -> impl Iterator<Item = &Self> {
        let (terms, operands): (&[_], &[_]) = match self.kind() {
            Kind::Sum(sum) => (&sum.terms, &[]),
            Kind::Apply(_, operands) => (&[], operands),
            _ => (&[], &[]),
        };
        terms.iter().map(|(term, _)| term).chain(operands)
    }

    /// Why it has no type, if so.
    pub(crate) fn fault(&self) -> Option<&str> {
        match self.kind() {
            Kind::IllTyped(why) => Some(why),
            _ => None,
        }
    }
}

impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        let (this, that) = (&*self.0, &*other.0);
        Arc::ptr_eq(&self.0, &other.0)
            || this.hash == that.hash && this.data_type == that.data_type && this.kind == that.kind
    }
}

impl Eq for Expr {}

impl Hash for Expr {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}
