//! The control graph: operations, nested in loops and conditions, and ordered only by what they share.

use std::fmt;
use std::sync::Arc;

use super::{MemoryDirection, MemoryKind, Operation, Register, RegisterInfo, RegisterType};
use crate::Expr;
use crate::names::named;

named! {
    /// How two nodes of the control graph are ordered.
    NodeOrdering {
        /// The left one runs first.
        LeftFirst,
        /// The left one is inside the right one.
        LeftInBodyOfRight,
        /// Their instructions may interleave.
        Undefined,
        /// The right one is inside the left one.
        RightInBodyOfLeft,
        /// The right one runs first.
        RightFirst,
    }
}

/// A node of a [`ControlGraph`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(usize);

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub operation: Operation,
    /// What it is for.
    pub note: Arc<str>,
    /// Its body is the nodes after it, up to this one.
    pub end: usize,
}

/// A kernel's operations. It prints as an indented list.
#[derive(Clone, Debug, Default)]
pub struct ControlGraph {
    /// In an order that is right, and that needs the fewest registers.
    pub(crate) nodes: Vec<Node>,
    pub(crate) registers: Vec<RegisterInfo>,
    note: Arc<str>,
    variables: u32,
}

impl ControlGraph {
    /// Every node, each before those in its body.
    pub fn nodes(&self) -> impl Iterator<Item = NodeId> + use<> {
        (0..self.nodes.len()).map(NodeId)
    }

    /// What kind of operation a node is: `Load`, `Store`, `Multiply`, `Assign`, `Loop`, `If`, `Barrier` and so on.
    pub fn name(&self, node: NodeId) -> Option<&'static str> {
        Some(self.nodes.get(node.0)?.operation.name())
    }

    /// How a node reaches memory, if it does.
    pub fn access(&self, node: NodeId) -> Option<(MemoryDirection, MemoryKind)> {
        match &self.nodes.get(node.0)?.operation {
            Operation::Access(access) => Some((access.direction, access.kind)),
            _ => None,
        }
    }

    /// How two nodes are ordered, by nesting, branches, barriers and the registers that they share.
    pub fn ordering(&self, left: NodeId, right: NodeId) -> NodeOrdering {
        let (first, then) = (left.0.min(right.0), left.0.max(right.0));
        let (nested, ordered) = match left < right {
            true => (NodeOrdering::RightInBodyOfLeft, NodeOrdering::LeftFirst),
            false => (NodeOrdering::LeftInBodyOfRight, NodeOrdering::RightFirst),
        };
        match self.nodes.get(first) {
            Some(_) if first == then || then >= self.nodes.len() => NodeOrdering::Undefined,
            Some(node) if then < node.end => nested,
            Some(_) if self.leads_to(first, then) => ordered,
            _ => NodeOrdering::Undefined,
        }
    }

    fn leads_to(&self, first: usize, then: usize) -> bool {
        use Operation::{Access, Acquire, AtomicAdd, Barrier, Break, If, Loop, MoveTensor, Release};
        let branches = |(index, node): (usize, &Node)| {
            let within = |place| (first..=then).contains(&place);
            matches!(node.operation, If(_) | Loop { .. } | Break(_))
                && (within(index) || node.end > first && node.end <= then)
        };
        if self.nodes[..=then].iter().enumerate().any(branches) {
            return true;
        }
        let (mut written, mut read, mut fenced, mut accessed) = (Vec::new(), Vec::new(), false, false);
        let shares =
            |these: &[Register], those: &[Register]| these.iter().any(|a| those.iter().any(|b| a.overlaps(*b)));
        for index in first..self.nodes[then].end {
            let operation = &self.nodes[index].operation;
            let (writes, reads) = operation.registers();
            let fences = matches!(operation, Barrier(_) | Release | Acquire | AtomicAdd(..));
            let accesses = fences || matches!(operation, Access(_) | MoveTensor(_));
            let follows = shares(&reads, &written) || shares(&writes, &written) || shares(&writes, &read);
            if index < self.nodes[first].end || follows || fenced && accesses || accessed && fences {
                if index >= then {
                    return true;
                }
                written.extend(writes);
                read.extend(reads);
                (fenced, accessed) = (fenced || fences, accessed || accesses);
            }
        }
        false
    }

    pub(crate) fn register(&mut self, file: RegisterType, dwords: u32) -> Register {
        self.registers.push(RegisterInfo { file, dwords, variable: 0 });
        Register { id: self.registers.len() as u32 - 1, offset: 0, count: dwords }
    }

    /// A scalar that starts as `value` and stays at most `max`, and the register by which to assign it.
    pub(crate) fn variable(&mut self, value: impl Into<Expr>, max: u32) -> (Expr, Register) {
        // Variables that share a bit only make each other seem to change.
        let (register, number) = (self.register(RegisterType::Scalar, 1), self.variables % 63);
        self.variables += 1;
        self.registers[register.id as usize].variable = 1 << number;
        self.assign(register, value);
        (Expr::variable(register, number, max), register)
    }

    /// Computes a scalar here, once.
    pub(crate) fn keep(&mut self, value: Expr) -> Expr {
        if value.constant().is_some() { value } else { self.variable(&value, value.largest()).0 }
    }

    /// Says what the next operations are for.
    pub(crate) fn note(&mut self, note: impl Into<Arc<str>>) {
        self.note = note.into();
    }

    pub(crate) fn push(&mut self, operation: Operation) {
        self.nodes.push(Node { operation, note: Arc::clone(&self.note), end: self.nodes.len() + 1 });
    }

    pub(crate) fn assign(&mut self, to: Register, value: impl Into<Expr>) {
        self.push(Operation::Assign(to, value.into()));
    }

    pub(crate) fn access_memory(&mut self, access: super::Access) {
        self.push(Operation::Access(access));
    }

    /// Adds an operation whose body is all that follows, until it is [closed](Self::close).
    pub(crate) fn open(&mut self, operation: Operation) -> NodeId {
        self.push(operation);
        NodeId(self.nodes.len() - 1)
    }

    pub(crate) fn close(&mut self, node: NodeId) {
        self.nodes[node.0].end = self.nodes.len();
    }

    pub(crate) fn nest<T>(&mut self, operation: Operation, body: impl FnOnce(&mut Self) -> T) -> T {
        let node = self.open(operation);
        let result = body(self);
        self.close(node);
        result
    }

    pub(crate) fn stage<T>(&mut self, title: impl Into<String>, body: impl FnOnce(&mut Self) -> T) -> T {
        self.nest(Operation::Stage(title.into()), body)
    }

    pub(crate) fn when<T>(&mut self, condition: Expr, title: &str, body: impl FnOnce(&mut Self) -> T) -> T {
        self.note(title);
        self.nest(Operation::If(condition), |graph| graph.stage(title, body))
    }

    /// Runs `body` for each index from `start`, which must be below `end`. Indices are at most `max`.
    pub(crate) fn repeat<T>(
        &mut self,
        start: Expr,
        end: Expr,
        max: u32,
        body: impl FnOnce(&mut Self, &Expr) -> T,
    ) -> T {
        // The index is one more than `max` when the loop ends.
        let (index, register) = self.variable(start, max);
        let again = index.retype(crate::DataType::Int32).less_than(end.retype(crate::DataType::Int32));
        self.nest(Operation::Loop { again, main: false }, |graph| {
            let result = body(graph, &index);
            graph.note("next");
            graph.assign(register, &index + 1_u32);
            result
        })
    }
}

impl fmt::Display for ControlGraph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut ends = Vec::new();
        for (index, Node { operation, note, end }) in self.nodes.iter().enumerate() {
            ends.retain(|&end| end > index);
            write!(f, "{:1$}{2}", "", 2 * ends.len(), operation.name())?;
            match operation {
                Operation::Stage(title) => writeln!(f, ": {title}"),
                Operation::Access(access) => writeln!(f, " {} {} bytes: {note}", access.kind, access.bytes),
                _ => writeln!(f, ": {note}"),
            }?;
            ends.push(*end);
        }
        Ok(())
    }
}
