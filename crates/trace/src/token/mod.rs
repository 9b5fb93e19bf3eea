//! Tokens: the units that the hardware writes. [`Tokens`] reads them and [`TokenWriter`] writes them, from one table.
//!
//! ```
//! use wavetank_trace::token::{Field, Kind, TokenWriter, Tokens};
//! use wavetank_trace::{Generation, Header};
//!
//! let mut writer = TokenWriter::new(Header::new(Generation::Gfx11));
//! writer.write(1000, Kind::ValuInst, &[(Field::Slot, 7)])?;
//! let trace = writer.finish();
//!
//! let token = Tokens::new(&trace)?.find(|token| token.kind == Kind::ValuInst).unwrap();
//! assert_eq!((token.time, token.get(Field::Slot)), (1000, 7));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod fifo;
mod format;
mod layout;
mod names;
mod read;
mod read_gfx9;
mod read_rdna;
mod write;

use std::fmt;

pub use fifo::WaveFifo;
pub use format::{Bits, Frame};
pub use names::{Field, Kind, misc};
pub use read::Tokens;
pub(crate) use write::PLAIN_VALU;
pub use write::{TokenWriter, WriteError};

use crate::{Cycle, Generation};

/// One token, with the time at which it happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    /// When it happened.
    pub time: Cycle,
    /// Where it starts, in bits from the start of the trace.
    pub position: usize,
    /// Bits 0 to 63.
    pub(crate) low: u64,
    /// Bits 64 to 71, which only NEW_PC has.
    high: u8,
    /// What it reports.
    pub kind: Kind,
    /// The format that gives its bits their meaning.
    pub generation: Generation,
}

impl Token {
    /// The token of `kind` that has exactly these bits, at time and position 0.
    pub const fn from_bits(generation: Generation, kind: Kind, bits: u128) -> Self {
        Self { time: 0, position: 0, low: bits as u64, high: (bits >> 64) as u8, kind, generation }
    }

    /// The token that starts `position` bits into `bytes`, without its time. Bits past the end read as zero.
    pub fn at(generation: Generation, bytes: &[u8], position: usize) -> Self {
        let rest = bytes.get(position / 8..).unwrap_or_default();
        let window = rest.first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [0; 16];
            padded[..rest.len()].copy_from_slice(rest);
            padded
        });
        let bits = u128::from_le_bytes(window) >> (position % 8);
        let frame = generation.frame(bits as u8);
        Self { position, ..Self::from_bits(generation, frame.kind, bits & ((1 << frame.length) - 1)) }
    }

    /// Its bits. A reader adds to an MI400 VALU_INST the slot that it stands for, above the token's one byte.
    pub const fn raw(&self) -> u128 {
        (self.high as u128) << 64 | self.low as u128
    }

    /// The byte in which it starts.
    pub const fn offset(&self) -> usize {
        self.position / 8
    }

    /// Its length and time field.
    pub fn frame(&self) -> &'static Frame {
        self.generation.frame(self.low as u8)
    }

    /// The value of a field, or 0 if this kind of token lacks it in this generation.
    pub fn get(&self, field: Field) -> u64 {
        self.generation.bits(self.kind, field).of_wide(self.raw())
    }

    /// The value of a field of at most 8 bits.
    pub fn byte(&self, field: Field) -> u8 {
        self.get(field) as u8
    }

    /// Whether a field is nonzero.
    pub fn flag(&self, field: Field) -> bool {
        self.get(field) != 0
    }

    /// Every field, with its value.
    pub fn fields(&self) -> impl Iterator<Item = (Field, u64)> {
        self.generation.fields(self.kind).iter().map(|&(field, bits)| (field, bits.of_wide(self.raw())))
    }

    /// The sample of the realtime clock that a TIMESTAMP carries. On gfx9 the samples are register writes instead.
    pub fn realtime(&self) -> Option<u64> {
        let sampled = match self.generation {
            Generation::Gfx9 => false,
            Generation::Gfx10 => self.get(Field::Type) == 2,
            _ => self.flag(Field::Realtime) && !self.flag(Field::PacketLost),
        };
        (self.kind == Kind::Timestamp && sampled).then(|| self.get(Field::Value))
    }

    /// Whether it says that the hardware dropped tokens.
    pub fn reports_loss(&self) -> bool {
        match (self.generation, self.kind) {
            (Generation::Gfx9, Kind::Misc) => self.get(Field::Type) == misc::PACKET_LOST,
            (Generation::Gfx10, Kind::Misc) => self.flag(Field::Spm),
            (_, Kind::Timestamp) => self.flag(Field::PacketLost) && !self.flag(Field::Realtime),
            _ => false,
        }
    }
}

/// The token's name, then `key:value` for each field, then its bits.
impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind.name())?;
        for (field, value) in self.fields() {
            match field {
                Field::Mask | Field::Address | Field::Data | Field::Pc | Field::Status => {
                    write!(f, " {}:{value:#x}", field.name())?;
                }
                _ => write!(f, " {}:{value}", field.name())?,
            }
        }
        let length = if self.kind == Kind::Header { 64 } else { self.frame().length };
        write!(f, " raw:{:#x}", self.raw() & ((1 << length) - 1))
    }
}
