//! Leaping over tokens with AVX2.
//!
//! Each token's start depends on the one before, so a plain walk waits for a load at every token. Here a *window* of 16
//! units has a byte lane for each, holding where the next token would start if one started there. Shuffling the window
//! by itself takes two steps at once, and four such doublings give the way out for every way in. None of that depends
//! on earlier windows: one shuffle for each is all that is serial.
//!
//! A lane holds a place plus [`BIAS`]. So a place beyond the window has its top bit set, and a shuffle by it gives 0.

use std::arch::x86_64::*;

use super::rare::{BLOCK, Leap, is_settled, needs_care, unit};
use crate::Generation;

const WINDOW: usize = 16;
const BIAS: u8 = 0x80 - WINDOW as u8;
/// The length given to a token that needs care. It leads beyond the next window too, which ends the leap.
const FAR: u8 = 0xff;

type Table = [u8; 16];

/// The lengths of tokens, in units, as tables that a shuffle can look up.
struct Lengths {
    /// By a token's first nibble, or 0 where that does not settle it.
    by_first: Table,
    /// Each first nibble that does not, with the lengths by the second.
    by_second: [Option<(u8, Table)>; 4],
    /// `by_first` for a token in mid-byte. Hardware starts only tokens there that one nibble settles.
    in_mid_byte: Table,
}

impl Lengths {
    const fn new(generation: Generation) -> Self {
        let mut lengths = Self { by_first: [0; 16], by_second: [None; 4], in_mid_byte: [FAR; 16] };
        let (mut first, mut unsettled) = (0, 0);
        while first < 16 {
            let (mut row, mut second) = ([0; 16], 0);
            while second < 16 {
                let frame = generation.frame((second << 4 | first) as u8);
                row[second] =
                    if needs_care(generation, frame.kind) { FAR } else { frame.length / unit(generation) as u8 };
                second += 1;
            }
            if is_settled(generation, first as u8) {
                (lengths.by_first[first], lengths.in_mid_byte[first]) = (row[0], row[0]);
            } else {
                lengths.by_second[unsettled] = Some((first as u8, row));
                unsettled += 1;
            }
            first += 1;
        }
        lengths
    }

    /// The length of the token that would start at each byte.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn of(&self, bytes: __m256i) -> __m256i {
        let (first, second) = (low_nibbles(bytes), high_nibbles(bytes));
        let mut lengths = look_up(&self.by_first, first);
        for (nibble, table) in self.by_second.iter().flatten() {
            let applies = _mm256_cmpeq_epi8(first, _mm256_set1_epi8(*nibble as i8));
            lengths = _mm256_or_si256(lengths, _mm256_and_si256(applies, look_up(table, second)));
        }
        lengths
    }
}

/// The leap for a generation, if this CPU has AVX2.
pub(super) fn leap_for(generation: Generation) -> Option<Leap> {
    fn detected<const GENERATION: usize>(bytes: &[u8], position: usize) -> usize {
        // SAFETY: this function is handed out only if the CPU has AVX2.
        unsafe { leap::<GENERATION>(bytes, position) }
    }
    let leaps: [Leap; Generation::ALL.len()] =
        [detected::<0>, detected::<1>, detected::<2>, detected::<3>, detected::<4>];
    is_x86_feature_detected!("avx2").then_some(leaps[generation as usize])
}

#[target_feature(enable = "avx2")]
pub(super) fn leap<const GENERATION: usize>(bytes: &[u8], position: usize) -> usize {
    let (lengths, unit) = const { (&Lengths::new(Generation::ALL[GENERATION]), unit(Generation::ALL[GENERATION])) };
    let mut start = position / 8;
    let mut way_in = _mm_set1_epi8((BIAS + (position % 8 / unit) as u8) as i8);
    // A wider leap may have passed a last token that the end cuts off.
    for block in bytes.get(start..).unwrap_or_default().chunks_exact(BLOCK * unit / 8) {
        // Shuffles keep to their half of a register, so one has windows 0 and 2, and the other 1 and 3.
        let (even, odd) = match unit {
            4 => {
                let bytes = load(block, 0);
                let (aligned, halfway) = (lengths.of(bytes), look_up(&lengths.in_mid_byte, high_nibbles(bytes)));
                (_mm256_unpacklo_epi8(aligned, halfway), _mm256_unpackhi_epi8(aligned, halfway))
            }
            8 => {
                let (front, back) = (lengths.of(load(block, 0)), lengths.of(load(block, 1)));
                (_mm256_permute2x128_si256::<0x20>(front, back), _mm256_permute2x128_si256::<0x31>(front, back))
            }
            _ => (
                lengths.of(even_bytes(load(block, 0), load(block, 2))),
                lengths.of(even_bytes(load(block, 1), load(block, 3))),
            ),
        };
        let (even, odd) = (ways_out(even), ways_out(odd));
        let (mut place, mut all_places) = (way_in, _mm_setzero_si128());
        for window in [
            _mm256_castsi256_si128(even),
            _mm256_castsi256_si128(odd),
            _mm256_extracti128_si256::<1>(even),
            _mm256_extracti128_si256::<1>(odd),
        ] {
            place = _mm_shuffle_epi8(window, place);
            all_places = _mm_or_si128(all_places, place);
        }
        if _mm_movemask_epi8(all_places) != 0 {
            break;
        }
        way_in = place;
        start += block.len();
    }
    8 * start + usize::from(_mm_cvtsi128_si32(way_in) as u8 - BIAS) * unit
}

/// From the length of a token at each place of two windows, to where the walk from there enters the next window.
#[inline]
#[target_feature(enable = "avx2")]
fn ways_out(lengths: __m256i) -> __m256i {
    let places = _mm256_add_epi8(table(&[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]), splat(BIAS));
    let mut next = _mm256_adds_epu8(places, lengths);
    for _ in 0..WINDOW.ilog2() {
        // The walk only goes forward, so the maximum takes the further step or keeps a way out.
        next = _mm256_max_epu8(next, _mm256_shuffle_epi8(next, next));
    }
    _mm256_sub_epi8(next, splat(WINDOW as u8))
}

#[inline]
#[target_feature(enable = "avx2")]
fn load(block: &[u8], index: usize) -> __m256i {
    let bytes = &block[32 * index..][..32];
    // SAFETY: `bytes` has 32 of them, and the load needs no alignment.
    unsafe { _mm256_loadu_si256(bytes.as_ptr().cast()) }
}

#[inline]
#[target_feature(enable = "avx2")]
fn table(entries: &Table) -> __m256i {
    // SAFETY: a table has 16 bytes, and the load needs no alignment.
    _mm256_broadcastsi128_si256(unsafe { _mm_loadu_si128(entries.as_ptr().cast()) })
}

#[inline]
#[target_feature(enable = "avx2")]
fn look_up(entries: &Table, nibbles: __m256i) -> __m256i {
    _mm256_shuffle_epi8(table(entries), nibbles)
}

#[inline]
#[target_feature(enable = "avx2")]
fn splat(byte: u8) -> __m256i {
    _mm256_set1_epi8(byte as i8)
}

#[inline]
#[target_feature(enable = "avx2")]
fn low_nibbles(bytes: __m256i) -> __m256i {
    _mm256_and_si256(bytes, splat(0xf))
}

#[inline]
#[target_feature(enable = "avx2")]
fn high_nibbles(bytes: __m256i) -> __m256i {
    low_nibbles(_mm256_srli_epi16::<4>(bytes))
}

/// The even bytes of `front`, then those of `back`.
#[inline]
#[target_feature(enable = "avx2")]
fn even_bytes(front: __m256i, back: __m256i) -> __m256i {
    let mask = _mm256_set1_epi16(0xff);
    _mm256_permute4x64_epi64::<0b11_01_10_00>(_mm256_packus_epi16(
        _mm256_and_si256(front, mask),
        _mm256_and_si256(back, mask),
    ))
}
