//! Reading gfx9.

use super::read::{BATCH, window};
use super::{Bits, Field, Kind, Token, Tokens, misc};
use crate::{Cycle, Generation};

const GFX9: Generation = Generation::Gfx9;
const MISC_TYPE: Bits = GFX9.bits(Kind::Misc, Field::Type);
const MISC_DELTA: Bits = GFX9.frame(0).delta;
/// A 1 in each of the four 16-bit lanes of a word.
const LANES: u64 = 0x0001_0001_0001_0001;
/// The bits, in each lane, that are zero in a MISC that only passes time.
const NOT_ONLY_TIME: u64 = (0xf | MISC_TYPE.place(u64::MAX) as u64) * LANES;

impl Tokens<'_> {
    pub(super) fn fill_gfx9(&mut self) {
        loop {
            self.read_plain_gfx9();
            if self.filled == BATCH || self.at_end() {
                return;
            }
            self.read_one_gfx9();
        }
    }

    /// Reads up to a token that needs care, the last bytes of the trace or the end of the batch.
    fn read_plain_gfx9(&mut self) {
        let bytes = self.bytes;
        let (mut position, mut clock, mut filled) = (self.position, self.clock, self.filled);
        while let Some(place) = self.batch.get_mut(filled)
            && let Some(word) = window(bytes, position & !7)
        {
            // Most tokens only pass time. Up to four are summed at once, by a product that adds up the lanes.
            let quiet = (word & NOT_ONLY_TIME).trailing_zeros() & !15;
            let lanes = word & !u64::MAX.unbounded_shl(quiet);
            let ticks = (lanes >> MISC_DELTA.shift & (MISC_DELTA.max() * LANES)).wrapping_mul(LANES) >> 48;
            clock += GFX9.tick() * ticks as Cycle;
            position += quiet as usize;
            if quiet == 64 {
                continue;
            }

            let Some(word) = window(bytes, position & !7) else { break };
            let frame = GFX9.frame(word as u8);
            if matches!(frame.kind, Kind::Misc | Kind::Timestamp) {
                break;
            }
            let low = word & u64::MAX >> (64 - frame.length);
            clock += GFX9.tick() * frame.delta.of(low) as Cycle;
            *place = Token { time: clock, position, low, high: 0, kind: frame.kind, generation: GFX9 };
            filled += 1;
            position += usize::from(frame.length);
        }
        (self.position, self.clock, self.filled) = (position, clock, filled);
    }

    fn read_one_gfx9(&mut self) {
        let (token, whole) = self.step();
        if !whole || token.position == self.used_ahead {
            return;
        }
        self.clock += GFX9.tick() * token.frame().delta.of(token.low) as Cycle;
        match (token.kind, token.get(Field::Type)) {
            (Kind::Timestamp, _) | (Kind::Misc, misc::TIME) => {}
            (Kind::Misc, misc::TIME_RESET) => self.reset_clock(),
            _ => self.deliver(token),
        }
    }

    /// Sets the clock after a long quiet spell. The TIMESTAMP that belongs here comes a few tokens later.
    fn reset_clock(&mut self) {
        let Some(token) = self.next_clock_token() else { return };
        self.used_ahead = token.position;
        if token.kind == Kind::Timestamp {
            let value = token.get(Field::Value) as Cycle;
            if self.origin == 0 {
                self.origin = value - self.clock + GFX9.tick();
            }
            if value > self.origin {
                self.clock = (value - self.origin) / GFX9.tick() * GFX9.tick();
            }
        }
    }

    fn next_clock_token(&self) -> Option<Token> {
        let mut position = self.position;
        loop {
            let token = Token::at(GFX9, self.bytes, position);
            position += usize::from(token.frame().length);
            if position / 8 > self.bytes.len() {
                return None;
            }
            if token.kind == Kind::Timestamp
                || (token.kind == Kind::Misc && MISC_TYPE.of(token.low) == misc::TIME_RESET)
            {
                return Some(token);
            }
        }
    }
}
