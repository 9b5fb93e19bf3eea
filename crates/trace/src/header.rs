//! The first 8 bytes of a trace: its generation, and the settings it was captured with.

use std::fmt;

use crate::token::{Field, Kind, Token};
use crate::{Cause, TraceError};

/// A family of GPUs that share a token format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Generation {
    /// CDNA: MI200, MI300 and MI350.
    Gfx9,
    /// RDNA1 and RDNA2.
    Gfx10,
    /// RDNA3 and RDNA3.5.
    Gfx11,
    /// RDNA4.
    Gfx12,
    /// gfx1250.
    Mi400,
}

impl Generation {
    /// Every generation, oldest first.
    pub const ALL: [Self; 5] = [Self::Gfx9, Self::Gfx10, Self::Gfx11, Self::Gfx12, Self::Mi400];

    /// The major version of the instruction set.
    pub const fn major(self) -> u8 {
        match self {
            Self::Gfx9 => 9,
            Self::Gfx10 => 10,
            Self::Gfx11 => 11,
            Self::Gfx12 | Self::Mi400 => 12,
        }
    }

    /// Whether WAVE_READY belongs one cycle before the clock, ahead of the tokens that share its clock value.
    pub(crate) const fn ready_comes_early(self) -> bool {
        matches!(self, Self::Gfx10 | Self::Gfx11)
    }

    /// Whether extension bytes may follow a WAVE_START_EXT.
    pub const fn has_extension_bytes(self) -> bool {
        matches!(self, Self::Gfx12 | Self::Mi400)
    }
}

impl fmt::Display for Generation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mi400 => f.write_str("MI400"),
            _ => write!(f, "gfx{}", self.major()),
        }
    }
}

/// The header of a trace.
///
/// From gfx10 on it is the stream's first token. On gfx9 the capturing software puts it before the tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header(Token);

impl Header {
    /// Its length in bytes.
    pub const SIZE: usize = 8;

    /// The low bits of every header but the oldest gfx9 ones, which have zeros there.
    const TAG: u64 = 0x11;

    /// Reads the header at the start of `trace`.
    pub fn parse(trace: &[u8]) -> Result<Self, TraceError> {
        let short =
            TraceError { offset: trace.len(), cause: if trace.is_empty() { Cause::Empty } else { Cause::TooShort } };
        let word = u64::from_le_bytes(*trace.first_chunk().ok_or(short)?);
        let read_as = |generation| Self(Token::from_bits(generation, Kind::Header, word.into()));

        let gfx9 = read_as(Generation::Gfx9);
        if matches!(gfx9.0.get(Field::Tag), 0 | Self::TAG) && matches!(gfx9.version(), 4..=6) {
            return if trace.len() > Self::SIZE { Ok(gfx9) } else { Err(short) };
        }
        let fault = |cause| Err(TraceError { offset: 0, cause });
        if Generation::Gfx10.frame(word as u8).kind != Kind::Header {
            return fault(Cause::NoHeader(word));
        }
        match read_as(Generation::Gfx10).version() {
            0 => fault(Cause::NoHeader(word)),
            1 | 2 => Ok(read_as(Generation::Gfx10)),
            3 => Ok(read_as(Generation::Gfx11)),
            4 => Ok(read_as(Generation::Gfx12)),
            5 => Ok(read_as(Generation::Mi400)),
            version => fault(Cause::UnknownVersion(version)),
        }
    }

    /// The header of a new trace of SIMD 0 of CU 0 (on gfx9: of all its SIMDs). [`Header::with`] changes that.
    pub fn new(generation: Generation) -> Self {
        let header = Self(Token::from_bits(generation, Kind::Header, Self::TAG.into()));
        match generation {
            Generation::Gfx9 => header.with(Field::Version, 5).with(Field::SimdMask, 0xf),
            Generation::Gfx10 => header.with(Field::Version, 2),
            Generation::Gfx11 => header.with(Field::Version, 3),
            Generation::Gfx12 => header.with(Field::Version, 4),
            Generation::Mi400 => header.with(Field::Version, 5),
        }
    }

    /// The settings that a HEADER token brings in mid-stream.
    pub(crate) fn from_token(token: &Token) -> Self {
        Self(Token::from_bits(token.generation, Kind::Header, token.raw()))
    }

    /// This header with one field replaced. A field that the generation lacks is ignored.
    #[must_use]
    pub fn with(self, field: Field, value: u64) -> Self {
        let bits = self.generation().bits(Kind::Header, field);
        let raw = self.0.raw() & !bits.place(u64::MAX) | bits.place(value);
        Self(Token::from_bits(self.generation(), Kind::Header, raw))
    }

    /// The header as a token, with every field.
    pub fn token(&self) -> &Token {
        &self.0
    }

    /// The header as it is stored.
    pub fn to_bytes(self) -> [u8; Self::SIZE] {
        (self.0.raw() as u64).to_le_bytes()
    }

    /// The token format.
    pub fn generation(&self) -> Generation {
        self.0.generation
    }

    /// The format's version, 1 to 5. On gfx9, the chip: 4 MI200, 5 MI300, 6 MI350; some tools always write 4.
    pub fn version(&self) -> u8 {
        self.0.byte(Field::Version)
    }

    /// The only CU with instruction tokens. From gfx10 on a CU is a WGP, plus 128 in the second shader array.
    pub fn target_cu(&self) -> u8 {
        match self.generation() {
            Generation::Gfx9 => self.0.byte(Field::Cu),
            _ => self.0.byte(Field::Dsa) << 7 | self.0.byte(Field::Dwgp),
        }
    }

    /// The only SIMD with instruction tokens. On gfx9 all four can have them.
    pub fn target_simd(&self) -> Option<u8> {
        (self.generation() != Generation::Gfx9).then(|| self.0.byte(Field::Dsimd))
    }

    /// Whether the capture swapped between two buffers.
    pub fn double_buffered(&self) -> bool {
        self.0.flag(Field::DoubleBuffered)
    }

    /// Whether `s_barrier_wait` may have no token, so that stitching has to put it back.
    pub fn barrier_waits_excluded(&self) -> bool {
        self.generation() == Generation::Gfx12 && self.0.flag(Field::ExcludeBarrierWait)
    }

    /// The bytes that AMD's decoder takes a block of a launch's LDS to have.
    pub fn lds_block_bytes(&self) -> u32 {
        match (self.generation(), self.version()) {
            (Generation::Gfx9, 6) | (Generation::Gfx10, 1) => 1280,
            (Generation::Mi400, _) => 1024,
            _ => 512,
        }
    }

    /// Cycles that a double-precision instruction takes.
    pub fn dp_rate(&self) -> u32 {
        let exponent = self.0.get(Field::DpRate) & if self.generation() == Generation::Gfx10 { 15 } else { 7 };
        1 << exponent.saturating_sub(1)
    }
}
