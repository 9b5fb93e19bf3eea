//! Reading gfx9.
//!
//! Tokens are whole 16-bit *lanes*, and most are MISCs that only pass time. So the trace is read in blocks: one pass finds
//! the other lanes and sums the deltas, and a second visits just those lanes. Neither waits for a token's length.

use super::read::BATCH;
use super::{Bits, Field, Frame, Kind, Token, Tokens, misc};
use crate::{Cycle, Generation};

const GFX9: Generation = Generation::Gfx9;
const MISC_TYPE: Bits = GFX9.bits(Kind::Misc, Field::Type);
const MISC_DELTA: Bits = GFX9.frame(0).delta;

/// The lanes of a block: one for each bit of a mask.
const LANES: usize = 64;
/// The bytes of a block, and those of a token that starts in its last lane.
const WINDOW: usize = 2 * LANES + 8;
/// A 1 in each of the four lanes of a word.
const ONES: u64 = 0x0001_0001_0001_0001;

/// A stretch of the trace, looked at as if every lane started a token.
struct Block {
    /// A bit for each lane that is more than a MISC that only passes time.
    busy: u64,
    /// For each lane, the sum of the deltas that the lanes before it would have as MISCs, as a little-endian `u16`.
    ticks_before: [[u8; 2]; LANES + 4],
}

impl Block {
    /// Works on four lanes at a time, in an ordinary word.
    #[inline(always)]
    fn new(window: &[u8; WINDOW]) -> Self {
        let mut block = Self { busy: 0, ticks_before: [[0; 2]; LANES + 4] };
        let mut ticks = 0;
        let sums = block.ticks_before[1..].as_flattened_mut().as_chunks_mut().0;
        for (index, (word, sums)) in window[..2 * LANES].as_chunks().0.iter().zip(sums).enumerate() {
            let word = u64::from_le_bytes(*word);
            // This product makes each lane the sum of the lanes up to it.
            let running = (word >> MISC_DELTA.shift & (MISC_DELTA.max() * ONES)).wrapping_mul(ONES);
            *sums = (running + ticks * ONES).to_le_bytes();
            ticks += running >> 48;
            // A prefix or a type other than 0 carries into bit 4 of its lane. This product gathers those bits.
            let marks = (word | word >> MISC_TYPE.shift & (MISC_TYPE.max() * ONES)) & (0xf * ONES);
            let busy = ((marks + 0xf * ONES) & (0x10 * ONES)).wrapping_mul(1 << 56 | 1 << 41 | 1 << 26 | 1 << 11) >> 60;
            block.busy |= busy << (4 * index);
        }
        block
    }

    /// The ticks that pass from lane `from` up to lane `to`, if all of those only pass time.
    #[inline(always)]
    fn ticks(&self, from: usize, to: usize) -> u64 {
        (u16::from_le_bytes(self.ticks_before[to]) - u16::from_le_bytes(self.ticks_before[from])).into()
    }
}

/// How to pass a token, by its first 4 bits.
#[derive(Clone, Copy)]
struct Step {
    /// Keeps the token's own bits. 0 for the kinds that may concern the clock in other ways than by a delta.
    mask: u64,
    lanes: u8,
    kind: Kind,
}

static STEPS: [Step; 16] = {
    let mut steps = [Step { mask: 0, lanes: 0, kind: Kind::Misc }; 16];
    let mut first = 0;
    while first < steps.len() {
        let &Frame { kind, length, .. } = GFX9.frame(first as u8);
        let mask = if matches!(kind, Kind::Misc | Kind::Timestamp) { 0 } else { u64::MAX >> (64 - length) };
        steps[first] = Step { mask, lanes: length / 16, kind };
        first += 1;
    }
    steps
};

impl Tokens<'_> {
    pub(super) fn fill_gfx9(&mut self) {
        while self.filled + LANES < BATCH && !self.at_end() {
            let window = self.bytes[self.position / 8..].first_chunk();
            if !window.is_some_and(|window| self.read_block(window)) {
                self.read_one_gfx9();
            }
        }
    }

    /// Reads a block, or says no and stops before a token that needs care.
    #[inline(never)]
    fn read_block(&mut self, window: &[u8; WINDOW]) -> bool {
        // Every kind but MISC has its delta in one place.
        const DELTA: Bits = GFX9.frame(0xf).delta;
        let block = Block::new(window);
        let (start, mut clock) = (self.position, self.clock);
        let mut places = self.batch[self.filled..].iter_mut();
        // The lane after the last token read, and the lane up to which only time passes after that.
        let (mut next, mut quiet_end) = (0, LANES);
        let mut busy = block.busy;
        while busy != 0 {
            let lane = busy.trailing_zeros() as usize % LANES;
            busy &= busy - 1;
            if lane < next {
                continue;
            }
            let word = window[2 * lane..].first_chunk().map_or(0, |word| u64::from_le_bytes(*word));
            let step = &STEPS[word as usize % STEPS.len()];
            let Some(place) = (if step.mask == 0 { None } else { places.next() }) else {
                quiet_end = lane;
                break;
            };
            clock += GFX9.tick() * (block.ticks(next, lane) + DELTA.of(word)) as Cycle;
            *place = Token {
                time: clock,
                position: start + 16 * lane,
                low: word & step.mask,
                high: 0,
                kind: step.kind,
                generation: GFX9,
            };
            next = lane + usize::from(step.lanes);
        }
        self.filled = BATCH - places.len();
        self.clock = clock + GFX9.tick() * block.ticks(next.min(quiet_end), quiet_end) as Cycle;
        self.position = start + 16 * next.max(quiet_end);
        quiet_end == LANES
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
