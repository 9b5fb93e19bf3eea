//! Compiles hot code to x86-64 vector code, from the micro-operations that the interpreter runs.
//!
//! `front` turns the micro-operations that direct branches lead to into units of `ir`, and `x86` those into machine
//! code. That code guesses at what is usual, such as a full EXEC. Where a guard finds a guess wrong, `recover` rebuilds
//! the wave's registers and the interpreter goes on. `function` decides what to compile, and when to guess less.

mod compiled;
mod frame;
mod front;
mod function;
pub mod ir;
mod recover;
mod x86;

pub use frame::{Frame, OwnedFrame};
pub use front::{Form, Launch};
pub use function::{Function, Functions, Start};

/// What runs the instructions. All give the same bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Engine {
    /// Code is interpreted until compiling it is likely to pay.
    #[default]
    Tiered,
    /// Nothing is compiled.
    Interpreter,
    /// All code is compiled before it first runs, unless the back end is the portable one.
    Jit,
}
