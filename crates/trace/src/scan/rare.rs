//! The walk from token to token. It leaps over the blocks that hold nothing of interest.

use std::ops::Range;

use super::portable;
use crate::Generation;
use crate::token::{Kind, Token};

/// A leap is made of blocks of so many [units](unit).
pub(super) const BLOCK: usize = 64;

/// From a token's position in the bytes, goes to that of a later one, passing no token that [`needs_care`].
pub(super) type Leap = fn(&[u8], usize) -> usize;

/// The bits of which every token's length is a multiple.
pub(super) const fn unit(generation: Generation) -> usize {
    match generation {
        Generation::Gfx9 => 16,
        Generation::Mi400 => 8,
        _ => 4,
    }
}

const fn is_rare(generation: Generation, kind: Kind) -> bool {
    match generation {
        Generation::Gfx9 => matches!(kind, Kind::Reg | Kind::RegCs),
        _ => matches!(kind, Kind::Unknown | Kind::Event | Kind::EventSync | Kind::Reg | Kind::RegInit),
    }
}

const fn starts_extension(generation: Generation, kind: Kind) -> bool {
    matches!(kind, Kind::WaveStartExt) && generation.has_extension_bytes()
}

/// Whether there is more to do for a token than to pass it.
pub(super) const fn needs_care(generation: Generation, kind: Kind) -> bool {
    is_rare(generation, kind) || starts_extension(generation, kind)
}

/// Whether all the tokens that start with a nibble are passed alike.
pub(super) const fn is_settled(generation: Generation, first: u8) -> bool {
    let (mut second, usual) = (0, generation.frame(first));
    while second < 16 {
        let frame = generation.frame(second << 4 | first);
        if frame.length != usual.length || needs_care(generation, frame.kind) != needs_care(generation, usual.kind) {
            return false;
        }
        second += 1;
    }
    true
}

/// The tokens that write registers, report the events of queues, or are unknown. Each has time 0, and one that the end
/// cuts off is filled with zeros.
#[derive(Clone, Debug)]
pub struct RareTokens<'a> {
    generation: Generation,
    bytes: &'a [u8],
    /// Tokens that start before this byte are taken.
    end: usize,
    /// In bits.
    position: usize,
    in_extension: bool,
    leap: Leap,
    /// The position from which to try the next leap.
    next_leap: usize,
}

impl<'a> RareTokens<'a> {
    /// Those that start in `bytes[span]`, which must begin where a token does.
    pub fn new(generation: Generation, bytes: &'a [u8], span: Range<usize>) -> Self {
        let leap = portable::LEAPS[generation as usize];
        #[cfg(target_arch = "x86_64")]
        let leap = super::vbmi::leap_for(generation).or(super::avx2::leap_for(generation)).unwrap_or(leap);
        let end = span.end.min(bytes.len());
        Self { generation, bytes, end, position: 8 * span.start.min(end), in_extension: false, leap, next_leap: 0 }
    }

    /// The same tokens, found without vector instructions.
    #[must_use]
    pub fn portable(self) -> Self {
        Self { leap: portable::LEAPS[self.generation as usize], ..self }
    }

    /// The same tokens, found as on a CPU that lacks AVX-512.
    #[must_use]
    pub fn without_avx512(self) -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Some(leap) = super::avx2::leap_for(self.generation) {
            return Self { leap, ..self };
        }
        self.portable()
    }

    /// Once all are taken: the position, in bits, of the first token after the span.
    pub(super) fn next_token(mut self) -> usize {
        while self.in_extension && self.position / 8 < self.bytes.len() {
            let first = self.first_byte();
            match self.generation.frame(first) {
                _ if first & 1 == 1 => self.position += 8,
                frame if frame.kind == Kind::Nop => self.position += usize::from(frame.length),
                _ => break,
            }
        }
        self.position
    }

    fn first_byte(&self) -> u8 {
        let byte = |offset| self.bytes.get(self.position / 8 + offset).copied().unwrap_or(0);
        (u16::from_le_bytes([byte(0), byte(1)]) >> (self.position % 8)) as u8
    }
}

impl Iterator for RareTokens<'_> {
    type Item = Token;

    fn next(&mut self) -> Option<Token> {
        while self.position / 8 < self.end {
            if self.position >= self.next_leap && !self.in_extension {
                self.position = (self.leap)(&self.bytes[..self.end], self.position);
                self.next_leap = self.position + BLOCK * unit(self.generation);
                continue;
            }
            let (start, first) = (self.position, self.first_byte());
            if self.in_extension && first & 1 == 1 {
                self.position += 8;
                continue;
            }
            let frame = self.generation.frame(first);
            self.position += usize::from(frame.length);
            self.in_extension =
                starts_extension(self.generation, frame.kind) || (self.in_extension && frame.kind == Kind::Nop);
            if is_rare(self.generation, frame.kind) {
                return Some(Token::at(self.generation, self.bytes, start));
            }
        }
        None
    }
}
