//! Why bytes could not be read as a trace.

/// A fault in a trace, and where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("offset {offset}: {cause}")]
pub struct TraceError {
    /// Bytes from the start of the trace.
    pub offset: usize,
    /// What is wrong there.
    pub cause: Cause,
}

/// What is wrong with a trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// There are no bytes at all.
    #[error("the file is empty")]
    Empty,
    /// The bytes end before the first token.
    #[error("the file ends within the 8-byte header of a thread trace, or straight after it")]
    TooShort,
    /// The first word is no generation's header.
    #[error("not a thread trace: its first word, {0:#018x}, is no generation's header")]
    NoHeader(u64),
    /// The header is of a generation that came after MI400.
    #[error("the header has version {0}; versions 1 to 5 (gfx10 to MI400) are known")]
    UnknownVersion(u8),
    /// A gfx9 token names a wave slot that no SIMD has.
    #[error("a token names wave slot {0}, but a gfx9 SIMD has slots 0 to 9")]
    NoSuchSlot(u8),
}
