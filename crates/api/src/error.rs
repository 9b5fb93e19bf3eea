//! Why a request was refused before any kernel ran.

use wavetank_emu::MemoryError;

use crate::Allocation;

/// Why a request was refused.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The settings ask for a GPU that cannot be made.
    #[error("{0}")]
    Settings(String),
    /// The GPU's memory, or the host's address space, is used up.
    #[error("cannot allocate {size} bytes: {cause}")]
    #[non_exhaustive]
    OutOfMemory {
        /// The bytes asked for.
        size: usize,
        /// What stands in the way.
        cause: String,
    },
    /// Part of a range is known to the GPU already.
    #[error("the range overlaps {0}")]
    AlreadyRegistered(Allocation),
    /// A range of memory is empty, or is not within its allocation.
    #[error("{0}")]
    Range(String),
    /// A code object or a bundle is damaged, or is neither.
    #[error("{0}")]
    InvalidImage(String),
    /// A code object or a bundle has no code for this GPU.
    #[error("{0}")]
    WrongTarget(String),
    /// A module has no such kernel or variable.
    #[error("the module has no {what} named {name}")]
    #[non_exhaustive]
    NotFound {
        /// `kernel` or `variable`.
        what: &'static str,
        /// The name that was asked for.
        name: String,
    },
    /// The arguments do not fit the kernel's parameters.
    #[error("{0}")]
    Arguments(String),
    /// No GPU runs a grid or a workgroup of this size.
    #[error("{0}")]
    LaunchSize(String),
    /// The kernel was not compiled for a workgroup of this size.
    #[error("{0}")]
    LaunchBounds(String),
    /// A workgroup needs more LDS than there is.
    #[error("the kernel needs {fixed} bytes of static LDS and {dynamic} of dynamic, but a workgroup has only {limit}")]
    #[non_exhaustive]
    TooMuchLds {
        /// The bytes that the kernel declares.
        fixed: usize,
        /// The bytes that the launch adds.
        dynamic: usize,
        /// The GPU's limit.
        limit: usize,
    },
    /// The workgroups of a cooperative launch cannot all be resident.
    #[error(
        "{workgroups} cooperative workgroups do not fit: the limit is {limit}, and WAVETANK_COMPUTE_UNITS raises it"
    )]
    #[non_exhaustive]
    TooManyCooperativeWorkgroups {
        /// How many the launch has.
        workgroups: u64,
        /// How many fit.
        limit: u64,
    },
}

// These are not `From`, which would make the other crates' errors part of this one's interface.
impl Error {
    pub(crate) fn of_memory(error: MemoryError) -> Self {
        match error {
            MemoryError::Exhausted { size, cause } => {
                Self::OutOfMemory { size: size as usize, cause: cause.to_string() }
            }
            MemoryError::Overlaps(other) => Self::AlreadyRegistered(Allocation::of(other)),
            other => Self::Range(other.to_string()),
        }
    }

    pub(crate) fn of_object(error: wavetank_object::Error) -> Self {
        use wavetank_object::Error::{NoMatchingTarget, UnknownProcessor};
        match error {
            NoMatchingTarget { .. } | UnknownProcessor(_) => Self::WrongTarget(error.to_string()),
            _ => Self::InvalidImage(error.to_string()),
        }
    }
}
