//! What can be wrong with a code object or with the file that should hold one.

use std::ops::RangeInclusive;

use wavetank_isa::Target;

/// The result of reading a code object.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a code object or a bundle cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The bytes begin with no magic number that wavetank knows.
    #[error("not a code object, an offload bundle or an ELF program")]
    UnknownFormat,
    /// A header points past the end of the data.
    #[error("truncated: {what} ends at byte {end}, but there are only {len}")]
    Truncated {
        /// The part that does not fit.
        what: &'static str,
        /// Where it would end.
        end: u64,
        /// How many bytes there are.
        len: u64,
    },
    /// The ELF structures contradict each other.
    #[error("damaged ELF file: {0}")]
    Elf(String),
    /// An ELF file for another machine was given as a code object.
    #[error("not an AMD GPU code object: its ELF machine is {0}")]
    NotAmdGpu(u16),
    /// A format's version is too old or too new.
    #[error("{what} version {version} is not supported: this wavetank reads versions {} to {}", known.start(), known.end())]
    UnsupportedVersion {
        /// The format.
        what: &'static str,
        /// Its version.
        version: u32,
        /// Those that can be read.
        known: RangeInclusive<u32>,
    },
    /// The code is for a GPU that wavetank does not know.
    #[error("built for an unknown processor (ELF machine flags {0:#x})")]
    UnknownProcessor(u32),
    /// A size is past a limit that no real object comes near.
    #[error("{what} would take {size} bytes, and the limit is {limit}")]
    TooLarge {
        /// What has the size.
        what: &'static str,
        /// The size in bytes.
        size: u64,
        /// The limit in bytes.
        limit: u64,
    },
    /// The host has too little memory for what a compressed bundle or section expands to.
    #[error("not enough memory for the {0} bytes that the compressed data expands to")]
    OutOfMemory(u64),
    /// A compressed bundle or section does not expand.
    #[error("damaged compressed data: {0}")]
    Compression(String),
    /// The metadata note is not the MessagePack that it should be.
    #[error("damaged metadata: {0}")]
    Metadata(String),
    /// A kernel has no descriptor, or one that leads outside the code.
    #[error("kernel {name} is damaged: {cause}")]
    Kernel {
        /// The kernel's mangled name.
        name: String,
        /// What is wrong with it.
        cause: &'static str,
    },
    /// The code object has not been through a linker, so it has nothing to load.
    #[error("the code object is not linked: link it with `ld.lld -shared`")]
    NotLinked,
    /// A relocation has a type that only a linker applies.
    #[error("the relocation at {address:#x} has type {kind}, which a loader cannot apply")]
    UnsupportedRelocation {
        /// The place to patch.
        address: u64,
        /// The `R_AMDGPU_*` number.
        kind: u32,
    },
    /// A relocation names a symbol that the code object lacks.
    #[error("undefined symbol {0}")]
    UndefinedSymbol(String),
    /// A host program or library holds no bundle.
    #[error("it holds no AMD GPU code")]
    NoDeviceCode,
    /// None of the code runs on the target.
    #[error("no code for {wanted}: it was built for {}", if found.is_empty() { "no GPU".into() } else { found.join(", ") })]
    NoMatchingTarget {
        /// The target that was asked for.
        wanted: Target,
        /// The targets that there is code for.
        found: Vec<String>,
    },
}

impl From<object::Error> for Error {
    fn from(error: object::Error) -> Self {
        Self::Elf(error.to_string())
    }
}

/// The `size` bytes of `what` at `offset`.
pub(crate) fn part<'a>(bytes: &'a [u8], what: &'static str, offset: u64, size: u64) -> Result<&'a [u8]> {
    let end = offset.saturating_add(size);
    bytes.get(offset as usize..end as usize).ok_or(Error::Truncated { what, end, len: bytes.len() as u64 })
}
