//! Why a kernel cannot be generated or launched.

/// Why a kernel cannot be generated or launched.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The command, or a setting, makes no sense on any target.
    #[error("{0}")]
    Invalid(String),
    /// The target lacks a type or an instruction.
    #[error("{0}")]
    Unsupported(String),
    /// The tuning asks for more registers, LDS or work-items than the target has, or for tiles that do not divide.
    #[error("{0}")]
    Limit(String),
    /// A launch's arguments are missing, or break what the kernel assumes.
    #[error("{0}")]
    Arguments(String),
    /// The assembler could not be run, or refused the kernel.
    #[error("{0}")]
    Assembler(String),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Returns an error of the given kind unless a condition holds.
macro_rules! require {
    ($condition:expr, $kind:ident, $($message:tt)+) => {
        if !$condition {
            return Err($crate::Error::$kind(format!($($message)+)));
        }
    };
}
pub(crate) use require;
