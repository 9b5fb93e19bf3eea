//! Runs of registers, numbered alike on every processor.

use std::fmt;

use crate::{Operand, Special, Value};

/// A set of registers that are numbered from zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RegisterFile {
    /// SGPRs, VCC, trap temporaries, M0 and EXEC, by their source numbers on gfx9.
    Scalar,
    /// The scalar condition code.
    Scc,
    /// What `s_getreg_b32` and `s_setreg_b32` reach, by id.
    Hardware,
    /// Vector registers.
    Vgpr,
    /// Accumulation registers.
    Agpr,
}

/// Consecutive registers of one file. It prints as in assembly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Registers {
    /// Their file.
    pub file: RegisterFile,
    /// The number of the first.
    pub first: u16,
    /// How many there are.
    pub count: u16,
}

impl Registers {
    /// Both halves of VCC.
    pub const VCC: Self = Self { file: RegisterFile::Scalar, first: 106, count: 2 };
    /// M0.
    pub const M0: Self = Self { file: RegisterFile::Scalar, first: 124, count: 1 };
    /// Both halves of EXEC.
    pub const EXEC: Self = Self { file: RegisterFile::Scalar, first: 126, count: 2 };
    /// SCC.
    pub const SCC: Self = Self { file: RegisterFile::Scc, first: 0, count: 1 };

    /// The registers that an operand names; `None` for a constant, `null`, or a source that is derived from others.
    pub fn of(operand: &Operand) -> Option<Self> {
        let (file, first) = match operand.value {
            Value::Vgpr(index) => (RegisterFile::Vgpr, index),
            Value::Agpr(index) => (RegisterFile::Agpr, index),
            Value::Special(Special::M0) => return Some(Self::M0),
            Value::Special(Special::Scc) => return Some(Self::SCC),
            Value::Special(Special::Null) => return None,
            _ if operand.number < 128 => (RegisterFile::Scalar, operand.number),
            _ => return None,
        };
        Some(Self { file, first, count: operand.dwords.into() })
    }

    /// Whether they are VGPRs or AGPRs.
    pub fn is_vector(self) -> bool {
        matches!(self.file, RegisterFile::Vgpr | RegisterFile::Agpr)
    }

    /// The registers that are in both runs, if any.
    #[inline]
    pub fn overlap(self, other: Self) -> Option<Self> {
        let first = self.first.max(other.first);
        let end = self.first.saturating_add(self.count).min(other.first.saturating_add(other.count));
        (self.file == other.file && first < end).then(|| Self { first, count: end - first, ..self })
    }
}

impl fmt::Display for Registers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (prefix, first) = match (self.file, self.first, self.count) {
            (RegisterFile::Scc, ..) => return f.write_str("scc"),
            (RegisterFile::Hardware, id, _) => return write!(f, "hwreg({id})"),
            (RegisterFile::Scalar, 124, _) => return f.write_str("m0"),
            (RegisterFile::Scalar, first @ (106 | 107 | 126 | 127), count) => {
                let half = if count > 1 { "" } else { ["_lo", "_hi"][usize::from(first % 2)] };
                return write!(f, "{}{half}", if first < 126 { "vcc" } else { "exec" });
            }
            (RegisterFile::Scalar, first @ 108.., _) => ("ttmp", first - 108),
            (RegisterFile::Scalar, first, _) => ("s", first),
            (RegisterFile::Vgpr, first, _) => ("v", first),
            (RegisterFile::Agpr, first, _) => ("a", first),
        };
        match self.count {
            0 | 1 => write!(f, "{prefix}{first}"),
            count => write!(f, "{prefix}[{first}:{}]", first.saturating_add(count - 1)),
        }
    }
}
