//! The streaming reader.
//!
//! Tokens are read a batch at a time. That keeps the loop that finds them free of branches on their kind, and lets a
//! token that the hardware reports late be moved to its place.

use super::{Kind, Token, WaveFifo};
use crate::{Cause, Cycle, Generation, Header, TraceError};

pub(super) const BATCH: usize = 512;

/// The tokens of a trace, in order of time. Padding and the tokens that only pass time are left out; a TIMESTAMP comes
/// through when it has a [realtime sample](Token::realtime) or [reports loss](Token::reports_loss).
pub struct Tokens<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) generation: Generation,
    /// In bits.
    pub(super) position: usize,
    pub(super) clock: Cycle,
    pub(super) cut_token: Option<usize>,

    pub(super) fifo: WaveFifo,
    /// A WAVE_START_EXT was the last token, so extension bytes may follow.
    pub(super) in_extension: bool,
    /// gfx9: what a TIMESTAMP holds when the clock is 0.
    pub(super) origin: Cycle,
    /// gfx9: the position of the token that the last time reset used up.
    pub(super) used_ahead: usize,

    /// `batch[taken..settled]` is yet to be given out. `batch[settled..filled]` can still be overtaken.
    pub(super) batch: Box<[Token; BATCH]>,
    taken: usize,
    settled: usize,
    pub(super) filled: usize,
}

impl<'a> Tokens<'a> {
    /// Reads a whole trace, whose header names its generation.
    pub fn new(trace: &'a [u8]) -> Result<Self, TraceError> {
        let generation = Header::parse(trace)?.generation();
        let position = if generation == Generation::Gfx9 { 8 * Header::SIZE } else { 0 };
        Ok(Self { position, ..Self::headless(generation, trace)? })
    }

    /// Reads tokens that have no header before them.
    pub fn headless(generation: Generation, bytes: &'a [u8]) -> Result<Self, TraceError> {
        if bytes.is_empty() {
            return Err(TraceError { offset: 0, cause: Cause::Empty });
        }
        Ok(Self {
            bytes,
            generation,
            position: 0,
            clock: 0,
            cut_token: None,
            fifo: WaveFifo::default(),
            in_extension: false,
            origin: 0,
            used_ahead: usize::MAX,
            batch: Box::new([Token::from_bits(generation, Kind::Nop, 0); BATCH]),
            taken: 0,
            settled: 0,
            filled: 0,
        })
    }

    /// Carries on from the state in which an earlier part of the stream ended.
    #[must_use]
    pub fn resuming(self, clock: Cycle, fifo: WaveFifo) -> Self {
        Self { clock, fifo, ..self }
    }

    /// The next tokens; none at the end of the trace. This is faster than taking them one by one.
    pub fn next_batch(&mut self) -> &[Token] {
        if self.taken == self.settled {
            self.refill();
        }
        let first = std::mem::replace(&mut self.taken, self.settled);
        &self.batch[first..self.settled]
    }

    /// The bytes read so far. Like the clock and the FIFO, this runs up to a batch ahead of the tokens given out.
    pub fn bytes_read(&self) -> usize {
        (self.position / 8).min(self.bytes.len())
    }

    /// The time reached so far.
    pub fn clock(&self) -> Cycle {
        self.clock
    }

    /// MI400's wave FIFO, as it stands so far.
    pub fn fifo(&self) -> WaveFifo {
        self.fifo
    }

    /// The offset of the token that the end of the trace cuts in two, once that is reached. Whole captures can have one.
    pub fn cut_token(&self) -> Option<usize> {
        self.cut_token
    }

    pub(super) fn at_end(&self) -> bool {
        self.position / 8 >= self.bytes.len()
    }

    /// Moves past the next token, and says whether all of it was there.
    pub(super) fn step(&mut self) -> (Token, bool) {
        let token = Token::at(self.generation, self.bytes, self.position);
        self.position += usize::from(token.frame().length);
        let whole = self.position.div_ceil(8) <= self.bytes.len();
        if !whole {
            self.cut_token = Some(token.offset());
        }
        (token, whole)
    }

    pub(super) fn deliver(&mut self, token: Token) {
        self.batch[self.filled] = Token { time: self.clock, ..token };
        self.filled += 1;
    }

    fn refill(&mut self) {
        self.batch.copy_within(self.settled..self.filled, 0);
        self.filled -= self.settled;
        self.taken = 0;
        match self.generation {
            Generation::Gfx9 => self.fill_gfx9(),
            _ => self.fill_rdna(),
        }
        self.settled = self.filled;
        if self.generation.ready_comes_early() && !self.at_end() {
            // A whole batch within one cycle is more than hardware writes, and is let go as it stands.
            let earlier = self.batch[..self.filled].iter().rposition(|token| token.time < self.clock);
            self.settled = earlier.map_or(self.filled, |last| last + 1);
        }
    }
}

impl Iterator for Tokens<'_> {
    type Item = Token;

    fn next(&mut self) -> Option<Token> {
        if self.taken == self.settled {
            self.refill();
        }
        let token = *self.batch[..self.settled].get(self.taken)?;
        self.taken += 1;
        Some(token)
    }
}

/// The 57 or more bits from `position` on, unless the end is nearer than 8 bytes.
#[inline(always)]
pub(super) fn window(bytes: &[u8], position: usize) -> Option<u64> {
    let word = bytes.get(position / 8..position / 8 + 8)?.first_chunk()?;
    Some(u64::from_le_bytes(*word) >> (position % 8))
}
