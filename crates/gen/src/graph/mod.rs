//! A kernel between its command and its instructions: what it does in what order, and where each lane's data lies.

mod control;
mod coordinates;
mod operation;

pub use control::{ControlGraph, NodeId, NodeOrdering};
pub use coordinates::{CoordinateGraph, Direction, EdgeType, ElementId, ElementType, LayoutType, NaryArgument};
pub(crate) use operation::{Access, Multiply, Operation, Piece, Register, RegisterInfo, Scale};
pub use operation::{MemoryDirection, MemoryKind, RegisterType};
