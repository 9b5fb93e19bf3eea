//! Leaping over tokens on any CPU.
//!
//! The state is the number of units still to pass before the next token. Each byte has a word with the next state for
//! all 16 states, so the look-up does not wait for the state, and a rotation and a mask are all that is serial.

use super::rare::{BLOCK, Leap, is_settled, needs_care, unit};
use crate::Generation;

/// The state after a token that needs care or is too long for the others. It is never left.
const STOPPED: u32 = 15;

/// The leap of each generation.
pub(super) const LEAPS: [Leap; Generation::ALL.len()] = [leap::<0>, leap::<1>, leap::<2>, leap::<3>, leap::<4>];

fn leap<const GENERATION: usize>(bytes: &[u8], position: usize) -> usize {
    let (words, unit) = const { (&words(Generation::ALL[GENERATION]), unit(Generation::ALL[GENERATION])) };
    // A state is kept times 4, which is where its nibble lies in a word.
    let (mut start, mut state) = (position / 8, 4 * (position % 8 / unit) as u32);
    for block in bytes[start..].chunks_exact(BLOCK * unit / 8) {
        let steps = block.chunks_exact(unit.div_ceil(8));
        let next = steps.fold(state, |state, step| words[usize::from(step[0])].rotate_right(state) as u32 & 0x3c);
        if next == 4 * STOPPED {
            break;
        }
        (start, state) = (start + block.len(), next);
    }
    8 * start + state as usize / 4 * unit
}

const fn words(generation: Generation) -> [u64; 256] {
    let mut words = [0; 256];
    let mut index = 0;
    while index < 256 * 16 {
        let (byte, state) = (index / 16, index as u32 % 16);
        // Two bits further up, a nibble reads as four times its value.
        words[byte] |= (next_state(generation, byte as u8, state) as u64).rotate_left(4 * state + 2);
        index += 1;
    }
    words
}

/// The state after one step: a byte, or on gfx9 the two bytes that start with it.
const fn next_state(generation: Generation, byte: u8, state: u32) -> u32 {
    let units = if unit(generation) == 4 { 2 } else { 1 };
    let mut place = state;
    while place < units {
        let frame = generation.frame(if place == 0 { byte } else { byte >> 4 });
        // Hardware starts a token in mid-byte only if one nibble settles it.
        if needs_care(generation, frame.kind) || (place == 1 && !is_settled(generation, byte >> 4)) {
            return STOPPED;
        }
        place += frame.length as u32 / unit(generation) as u32;
    }
    if state == STOPPED || place - units > STOPPED { STOPPED } else { place - units }
}
