//! Where the analysis gives something up.

use std::fmt;

use wavetank_isa::DecodeError;

/// A place where a clean result proves less than it seems to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gap {
    /// The instruction's address.
    pub address: u64,
    /// What is given up. It prints as a sentence.
    pub kind: GapKind,
}

/// Why the analysis gives something up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GapKind {
    /// The bytes are no instruction.
    Undecodable(DecodeError),
    /// A branch, or the next instruction, lies outside the code or past the end of the function.
    LeavesCode,
    /// A jump goes to an address that is computed at run time.
    UnknownJump,
    /// A call does so, or is recursive, or comes after too many others.
    UnknownCall,
    /// Registers are chosen at run time. Reported for the first such instruction.
    IndexedRegisters,
    /// Data moves between memory and LDS. Reported for the first such instruction.
    LdsTransfer,
    /// The processor has rules that are not modelled. Reported for the entry.
    UnmodelledRules,
}

impl fmt::Display for GapKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Undecodable(error) => return write!(f, "{error}; nothing after it on this path is checked"),
            Self::LeavesCode => "this path leaves the function's code, and is checked no further",
            Self::UnknownJump => "the target of this jump is not known; nothing after it on this path is checked",
            Self::UnknownCall => "this call is not followed; the callee is taken to wait for everything in flight",
            Self::IndexedRegisters => "registers that are chosen at run time are not checked",
            Self::LdsTransfer => "waits for transfers between memory and LDS are not checked: they depend on addresses",
            Self::UnmodelledRules => "xcnt and the hazards of co-executing instructions are not checked on this GPU",
        })
    }
}
