//! Reading gfx9.
//!
//! Tokens are whole 16-bit *lanes*, and most are MISCs that only pass time. So the trace is read in blocks: one pass finds
//! the other lanes and sums the deltas, and a second visits just those lanes. Neither waits for a token's length.

use super::read::BATCH;
use super::{Bits, Field, Frame, Kind, Token, Tokens, misc};
use crate::{Cycle, Generation, cpu};

const GFX9: Generation = Generation::Gfx9;
const MISC_TYPE: Bits = GFX9.bits(Kind::Misc, Field::Type);
const MISC_DELTA: Bits = GFX9.frame(0).delta;

/// The lanes of a block: one for each bit of a mask.
const LANES: usize = 64;
/// The bytes of a block, and those of a token that starts in its last lane.
const WINDOW: usize = 2 * LANES + 8;
/// The bits of a lane that are 0 in a MISC that only passes time.
const NOT_ONLY_TIME: u16 = 0xf | MISC_TYPE.place(u64::MAX) as u16;

/// A stretch of the trace, looked at as if every lane started a token.
#[derive(Debug, PartialEq, Eq)]
struct Block {
    /// A bit for each lane that is more than a MISC that only passes time.
    busy: u64,
    /// For each lane, the cycles that the lanes before it would pass as MISCs. They just fit.
    cycles_before: [u16; LANES + 1],
}

impl Block {
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn new(window: &[u8; WINDOW]) -> Self {
        use std::arch::x86_64::*;
        let mut block = Self { busy: 0, cycles_before: [0; LANES + 1] };
        let sums = block.cycles_before[1..].as_chunks_mut::<8>().0;
        // SAFETY: every x86-64 CPU has SSE2. Each load and store is of one whole array of 16 bytes, and may be unaligned.
        unsafe {
            let zero = _mm_setzero_si128();
            let (mut before, mut quiet) = (zero, [zero; LANES / 8]);
            for ((lanes, sums), quiet) in window.as_chunks::<16>().0.iter().zip(sums).zip(&mut quiet) {
                let lanes = _mm_loadu_si128(lanes.as_ptr().cast());
                *quiet = _mm_cmpeq_epi16(_mm_and_si128(lanes, _mm_set1_epi16(NOT_ONLY_TIME as i16)), zero);
                let deltas = _mm_and_si128(lanes, _mm_set1_epi16(MISC_DELTA.place(u64::MAX) as i16));
                let mut within = _mm_srli_epi16::<{ MISC_DELTA.shift as i32 - GFX9.tick().ilog2() as i32 }>(deltas);
                within = _mm_add_epi16(within, _mm_slli_si128::<2>(within));
                within = _mm_add_epi16(within, _mm_slli_si128::<4>(within));
                within = _mm_add_epi16(within, _mm_slli_si128::<8>(within));
                _mm_storeu_si128(sums.as_mut_ptr().cast(), _mm_add_epi16(before, within));
                before = _mm_add_epi16(before, _mm_shuffle_epi32::<0xff>(_mm_shufflehi_epi16::<0xff>(within)));
            }
            for &[low, high] in quiet.as_chunks().0.iter().rev() {
                block.busy = block.busy << 16 | u64::from(!_mm_movemask_epi8(_mm_packs_epi16(low, high)) as u16);
            }
        }
        block
    }

    #[cfg(not(target_arch = "x86_64"))]
    #[inline(always)]
    fn new(window: &[u8; WINDOW]) -> Self {
        Self::lane_by_lane(window)
    }

    #[cfg(any(test, not(target_arch = "x86_64")))]
    fn lane_by_lane(window: &[u8; WINDOW]) -> Self {
        let mut block = Self { busy: 0, cycles_before: [0; LANES + 1] };
        for (lane, &bytes) in window.as_chunks().0[..LANES].iter().enumerate() {
            let bits = u16::from_le_bytes(bytes);
            block.busy |= u64::from(bits & NOT_ONLY_TIME != 0) << lane;
            block.cycles_before[lane + 1] =
                block.cycles_before[lane] + (MISC_DELTA.of(bits.into()) * GFX9.tick() as u64) as u16;
        }
        block
    }

    /// The cycles that pass from lane `from` up to lane `to`, if all of those only pass time.
    #[inline(always)]
    fn cycles(&self, from: usize, to: usize) -> Cycle {
        let before = |lane: usize| Cycle::from(self.cycles_before[lane]);
        before(to) - before(from)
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
        while self.has_room_for_block() && !self.at_end() {
            cpu::at_best(
                #[inline(always)]
                || self.read_blocks(),
            );
            if self.has_room_for_block() && !self.at_end() {
                self.read_one_gfx9();
            }
        }
    }

    fn has_room_for_block(&self) -> bool {
        self.filled + LANES < BATCH
    }

    /// Reads up to a token that needs care, the last bytes of the trace or the end of the batch.
    #[inline(always)]
    fn read_blocks(&mut self) {
        while self.has_room_for_block()
            && let Some(window) = self.bytes.get(self.position / 8..).and_then(<[u8]>::first_chunk)
            && self.read_block(window)
        {}
    }

    /// Reads a block, or says no and stops before a token that needs care.
    #[inline(always)]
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
            clock += block.cycles(next, lane) + GFX9.tick() * DELTA.of(word) as Cycle;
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
        self.clock = clock + block.cycles(next.min(quiet_end), quiet_end);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_is_what_its_lanes_say() {
        let mut random = fastrand::Rng::with_seed(0);
        let mut sparse = || std::array::from_fn(|_| if random.bool() { 0 } else { random.u8(..) & random.u8(..) });
        for window in std::iter::repeat_with(&mut sparse).take(100).chain([[0xff; WINDOW]]) {
            assert_eq!(Block::new(&window), Block::lane_by_lane(&window));
        }
    }
}
