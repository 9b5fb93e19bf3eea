//! Look-ups by first byte and by field, built at compile time from the [layout](super::layout) tables.

use super::layout::{FIELDS, FRAMES, Fields};
use super::{Field, Kind};
use crate::{Cycle, Generation};

/// A range of bits within a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bits {
    /// The lowest bit.
    pub shift: u8,
    /// The number of bits, under 64.
    pub width: u8,
}

impl Bits {
    /// No bits: reads as 0.
    pub const NONE: Self = Self { shift: 0, width: 0 };

    pub(super) const fn new(low: u8, high: u8) -> Self {
        Self { shift: low, width: high + 1 - low }
    }

    /// The largest value that fits.
    #[inline]
    pub const fn max(self) -> u64 {
        (1 << self.width) - 1
    }

    /// The value of a field that lies within the token's first 64 bits.
    #[inline]
    pub const fn of(self, word: u64) -> u64 {
        word >> self.shift & self.max()
    }

    /// The value of any field.
    #[inline]
    pub const fn of_wide(self, bits: u128) -> u64 {
        (bits >> self.shift) as u64 & self.max()
    }

    /// As much of `value` as fits, moved into position.
    pub const fn place(self, value: u64) -> u128 {
        ((value & self.max()) as u128) << self.shift
    }
}

/// What a token's first 8 bits say: its kind, its length and how it advances the clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    /// The kind of token.
    pub kind: Kind,
    /// The bits that identify it.
    pub prefix: u8,
    /// Its length in bits.
    pub length: u8,
    /// The field that advances the clock, in units of [`Generation::tick`].
    pub delta: Bits,
    /// Cycles by which it advances the clock beyond that.
    pub bias: u8,
}

const KINDS: usize = Kind::ALL.len();

struct Format {
    by_first_byte: [Frame; 256],
    written: [Option<Frame>; KINDS],
    fields: [Fields; KINDS],
    bits: [[Bits; Field::ALL.len()]; KINDS],
}

static FORMATS: [Format; 5] = [
    Format::new(Generation::Gfx9),
    Format::new(Generation::Gfx10),
    Format::new(Generation::Gfx11),
    Format::new(Generation::Gfx12),
    Format::new(Generation::Mi400),
];

impl Format {
    const fn new(generation: Generation) -> Self {
        let blank = Frame { kind: Kind::Unknown, prefix: 0, length: 0, delta: Bits::NONE, bias: 0 };
        let mut format = Self {
            by_first_byte: [blank; 256],
            written: [None; KINDS],
            fields: [&[]; KINDS],
            bits: [[Bits::NONE; Field::ALL.len()]; KINDS],
        };
        format.add_frames(generation);
        format.add_fields(generation);
        format
    }

    const fn add_frames(&mut self, generation: Generation) {
        let mut matched = [0; 256];
        let mut row = 0;
        while row < FRAMES.len() {
            let (kind, generations, digits, length, delta) = FRAMES[row];
            row += 1;
            if generations >> generation as u8 & 1 == 0 {
                continue;
            }
            let prefix = match u8::from_str_radix(digits, 2) {
                Ok(prefix) => prefix,
                Err(_) => 0,
            };
            let bias = match (kind, generation) {
                (Kind::Time, Generation::Mi400) => 1,
                (Kind::Time, _) => 4,
                _ => 0,
            };
            let frame = Frame { kind, prefix, length, delta, bias };
            if self.written[kind as usize].is_none() && !digits.is_empty() {
                self.written[kind as usize] = Some(frame);
            }
            let mut byte = prefix as usize;
            while byte < 256 {
                if digits.len() >= matched[byte] {
                    matched[byte] = digits.len();
                    self.by_first_byte[byte] = frame;
                }
                byte += 1 << digits.len();
            }
        }
    }

    const fn add_fields(&mut self, generation: Generation) {
        let mut row = 0;
        while row < FIELDS.len() {
            let (mut kinds, generations, fields) = FIELDS[row];
            row += 1;
            if generations >> generation as u8 & 1 == 0 {
                continue;
            }
            while let [kind, other_kinds @ ..] = kinds {
                self.fields[*kind as usize] = fields;
                let mut rest = fields;
                while let [(field, bits), other_fields @ ..] = rest {
                    self.bits[*kind as usize][*field as usize] = *bits;
                    rest = other_fields;
                }
                kinds = other_kinds;
            }
        }
    }
}

impl Generation {
    /// The frame of the token that starts with these 8 bits.
    #[inline]
    pub const fn frame(self, first: u8) -> &'static Frame {
        &FORMATS[self as usize].by_first_byte[first as usize]
    }

    /// The frame with which a kind of token is written, if this generation has that kind.
    pub const fn frame_of(self, kind: Kind) -> Option<Frame> {
        FORMATS[self as usize].written[kind as usize]
    }

    /// The fields of a kind of token, by rising position.
    pub const fn fields(self, kind: Kind) -> &'static [(Field, Bits)] {
        FORMATS[self as usize].fields[kind as usize]
    }

    /// Where a field lies, or [`Bits::NONE`] if this kind of token lacks it.
    #[inline]
    pub const fn bits(self, kind: Kind, field: Field) -> Bits {
        FORMATS[self as usize].bits[kind as usize][field as usize]
    }

    /// The cycles in one unit of a token's delta. Every token's time is a multiple of it.
    pub const fn tick(self) -> Cycle {
        match self {
            Self::Gfx9 => 4,
            _ => 1,
        }
    }
}
