//! The formats of the elements that formatted buffer instructions convert.

use crate::Generation;

/// The bits of each channel of each data format, from the lowest. The manuals name a format from the highest.
const CHANNELS: [&[u32]; 15] = [
    &[],
    &[8],
    &[16],
    &[8, 8],
    &[32],
    &[16, 16],
    &[11, 11, 10],
    &[10, 11, 11],
    &[2, 10, 10, 10],
    &[10, 10, 10, 2],
    &[8, 8, 8, 8],
    &[32, 32],
    &[16, 16, 16, 16],
    &[32, 32, 32],
    &[32, 32, 32, 32],
];

/// From gfx10, a format counts through the valid pairs. These are each data format's number formats, as bits.
const PAIRS_GFX10: [u8; 15] = [0, 0x3f, 0xbf, 0x3f, 0xb0, 0xbf, 0xbf, 0xbf, 0x3f, 0x3f, 0x3f, 0xb0, 0xbf, 0xb0, 0xb0];
const PAIRS_GFX11: [u8; 15] = [0, 0x3f, 0xbf, 0x3f, 0xb0, 0xbf, 0x80, 0x80, 0x33, 0x3f, 0x3f, 0xb0, 0xbf, 0xb0, 0xb0];

/// What the bits of a channel stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumberFormat {
    /// A fraction from 0 to 1.
    Unorm,
    /// A fraction from -1 to 1.
    Snorm,
    /// An unsigned integer, which a register holds as a float.
    Uscaled,
    /// A signed integer, which a register holds as a float.
    Sscaled,
    /// An unsigned integer.
    Uint,
    /// A signed integer.
    Sint,
    /// A float. One of 10 or 11 bits is a half without its sign and its last bits.
    Float,
}

/// A data format and a number format, by the numbers that gfx9 gives them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferFormat {
    /// DFMT: the channels and their widths.
    pub data: u8,
    /// NFMT: what their bits stand for.
    pub number: u8,
}

impl BufferFormat {
    /// Reads the format field of a typed buffer instruction, or from gfx10 that of a buffer resource.
    pub fn of(field: u32, generation: Generation) -> Option<Self> {
        let pairs = match generation {
            Generation::Gfx9 => return Some(Self { data: field as u8 & 15, number: field as u8 >> 4 & 7 }),
            Generation::Gfx10 => PAIRS_GFX10,
            Generation::Gfx11 | Generation::Gfx12 => PAIRS_GFX11,
        };
        let all = (0..15).flat_map(|data| (0..8).map(move |number| Self { data, number }));
        all.filter(|pair| pairs[usize::from(pair.data)] >> pair.number & 1 != 0).nth(field.checked_sub(1)? as usize)
    }

    /// Reads the last dword of a buffer resource.
    pub fn of_resource(word: u32, generation: Generation) -> Option<Self> {
        match generation {
            Generation::Gfx9 => Some(Self { data: (word >> 15) as u8 & 15, number: (word >> 12) as u8 & 7 }),
            Generation::Gfx10 => Self::of(word >> 12 & 0x7f, generation),
            Generation::Gfx11 | Generation::Gfx12 => Self::of(word >> 12 & 0x3f, generation),
        }
    }

    /// The bits of each channel, from the lowest. An invalid format has none.
    pub fn channels(self) -> &'static [u32] {
        CHANNELS.get(usize::from(self.data)).copied().unwrap_or_default()
    }

    /// What the channels' bits stand for, unless that number is reserved.
    pub fn number_format(self) -> Option<NumberFormat> {
        use NumberFormat::*;
        match self.number {
            7 => Some(Float),
            number => [Unorm, Snorm, Uscaled, Sscaled, Uint, Sint].get(usize::from(number)).copied(),
        }
    }
}
