//! Leaping over tokens with AVX-512 VBMI.
//!
//! This is [the AVX2 way](super::avx2) with windows of 64 units. Composing a window with itself is a chain of slow
//! permutes, so several windows are worked on abreast.

use std::arch::x86_64::*;
use std::array;

use super::avx2;
use super::rare::{Leap, is_settled, needs_care, unit};
use crate::Generation;

const WINDOW: usize = 64;
const ABREAST: usize = 4;
/// The length given to a token that needs care. No other leads to a place with the top bit set.
const FAR: u8 = 0xff;

type Table = [u8; WINDOW];

macro_rules! table {
    ($count:expr, |$index:ident| $entry:expr) => {{
        let (mut table, mut $index) = ([0; $count], 0);
        while $index < $count {
            table[$index] = $entry as u8;
            $index += 1;
        }
        table
    }};
}

const PLACES: Table = table!(WINDOW, |place| place);
/// These pick from two registers: the even bytes, and the bytes of their front or back halves in turn.
const EVEN: Table = table!(WINDOW, |place| 2 * place);
const ZIPPED: [Table; 2] =
    [table!(WINDOW, |place| place / 2 + place % 2 * 64), table!(WINDOW, |place| 32 + place / 2 + place % 2 * 64)];

/// The lengths of tokens, in units.
struct Lengths {
    by_first_byte: [u8; 256],
    /// By the low 4 bits of the index. Hardware starts a token in mid-byte only if one nibble settles it.
    in_mid_byte: Table,
}

impl Lengths {
    const fn new(generation: Generation) -> Self {
        let by_first_byte = table!(256, |byte| match generation.frame(byte as u8) {
            frame if needs_care(generation, frame.kind) => FAR,
            frame => frame.length / unit(generation) as u8,
        });
        let in_mid_byte = table!(WINDOW, |index| if is_settled(generation, index as u8 % 16) {
            by_first_byte[index % 16]
        } else {
            FAR
        });
        Self { by_first_byte, in_mid_byte }
    }

    /// The length of the token that would start at each byte.
    #[inline]
    #[target_feature(enable = "avx512bw,avx512vbmi")]
    fn of(&self, bytes: __m512i) -> __m512i {
        let table = &self.by_first_byte;
        let low = _mm512_permutex2var_epi8(load(table, 0), bytes, load(table, 1));
        let high = _mm512_permutex2var_epi8(load(table, 2), bytes, load(table, 3));
        _mm512_mask_blend_epi8(_mm512_movepi8_mask(bytes), low, high)
    }
}

/// The leap for a generation, if this CPU has AVX-512 VBMI.
pub(super) fn leap_for(generation: Generation) -> Option<Leap> {
    fn detected<const GENERATION: usize>(bytes: &[u8], position: usize) -> usize {
        // SAFETY: this function is handed out only if the CPU has these features.
        unsafe { leap::<GENERATION>(bytes, position) }
    }
    let leaps: [Leap; Generation::ALL.len()] =
        [detected::<0>, detected::<1>, detected::<2>, detected::<3>, detected::<4>];
    (is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512vbmi"))
        .then_some(leaps[generation as usize])
}

#[target_feature(enable = "avx512bw,avx512vbmi")]
fn leap<const GENERATION: usize>(bytes: &[u8], position: usize) -> usize {
    let (lengths, unit) = const { (&Lengths::new(Generation::ALL[GENERATION]), unit(Generation::ALL[GENERATION])) };
    let mut start = position / 8;
    let mut way_in = _mm512_set1_epi8((position % 8 / unit) as i8);
    for group in bytes[start..].chunks_exact(ABREAST * WINDOW * unit / 8) {
        let mut windows = [_mm512_setzero_si512(); ABREAST];
        for (index, window) in windows.iter_mut().enumerate() {
            *window = match unit {
                4 => {
                    let bytes = load(group, index / 2);
                    let halfway = _mm512_permutexvar_epi8(_mm512_srli_epi16::<4>(bytes), load(&lengths.in_mid_byte, 0));
                    _mm512_permutex2var_epi8(lengths.of(bytes), load(&ZIPPED[index % 2], 0), halfway)
                }
                8 => lengths.of(load(group, index)),
                // On gfx9 one nibble settles every token.
                _ => {
                    let (front, back) = (load(group, 2 * index), load(group, 2 * index + 1));
                    let first_bytes = _mm512_permutex2var_epi8(front, load(&EVEN, 0), back);
                    _mm512_permutexvar_epi8(first_bytes, load(&lengths.by_first_byte, 0))
                }
            };
        }
        // A permute heeds only the low 6 bits of a place, so a way out of one window is the way into the next.
        let (mut place, mut all_places) = (way_in, _mm512_setzero_si512());
        for window in ways_out(windows) {
            place = _mm512_permutexvar_epi8(place, window);
            all_places = _mm512_or_si512(all_places, place);
        }
        if _mm512_movepi8_mask(all_places) != 0 {
            break;
        }
        way_in = place;
        start += group.len();
    }
    // Smaller steps close in on the token that needs care, or on the end.
    avx2::leap::<GENERATION>(bytes, 8 * start + _mm512_cvtsi512_si32(way_in) as usize % WINDOW * unit)
}

/// From the length of a token at each place of some windows, to where the walk from there leaves its window.
#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi")]
fn ways_out(lengths: [__m512i; ABREAST]) -> [__m512i; ABREAST] {
    let (places, end) = (load(&PLACES, 0), _mm512_set1_epi8(WINDOW as i8));
    let ends = lengths.map(|lengths| _mm512_adds_epu8(places, lengths));
    // A token that leads out of the window leads to itself, so every walk comes to rest on its last token.
    let mut last = ends.map(|ends| _mm512_mask_mov_epi8(places, _mm512_cmplt_epu8_mask(ends, end), ends));
    for _ in 0..WINDOW.ilog2() {
        for next in &mut last {
            *next = _mm512_permutexvar_epi8(*next, *next);
        }
    }
    array::from_fn(|window| _mm512_permutexvar_epi8(last[window], ends[window]))
}

#[inline]
#[target_feature(enable = "avx512f")]
fn load(bytes: &[u8], index: usize) -> __m512i {
    let bytes = &bytes[WINDOW * index..][..WINDOW];
    // SAFETY: `bytes` has 64 of them, and the load needs no alignment.
    unsafe { _mm512_loadu_si512(bytes.as_ptr().cast()) }
}
