//! Tests that reach inside the emulator.

mod accuracy;
mod arithmetic;
mod back_ends;
mod engines;
mod matrices;
mod modifiers;
mod opcodes;

use fastrand::Rng;
use wavetank_isa::Processor;

/// The processor that each opcode table is made from.
fn namesakes() -> impl Iterator<Item = Processor> {
    Processor::all().filter(|processor| format!("{:?}", processor.family()).eq_ignore_ascii_case(processor.name()))
}

/// A dword that is often special as an integer, a pair of halves, a single, or the high word of a double.
fn awkward_word(rng: &mut Rng) -> u32 {
    const HALVES: [u32; 12] = [0, 1, 0x3ff, 0x400, 0x3c00, 0x7bff, 0x7c00, 0x7c01, 0x7e00, 0x7f80, 0x7ff0, 0x7fff];
    let half = |rng: &mut Rng| HALVES[rng.usize(..HALVES.len())] | rng.u32(..2) << 15;
    match rng.u32(..8) {
        0 => rng.u32(..70),
        1 => rng.u32(..70).wrapping_neg(),
        2 => half(rng) << 16,
        3 => half(rng) << 16 | half(rng),
        4 => (rng.i32(-300..300) as f32 / 4.0).to_bits(),
        5 => rng.u32(..) & 0x80ff_ffff,
        _ => rng.u32(..),
    }
}
