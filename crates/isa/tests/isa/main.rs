//! Tests of the public interface. The words in them come from LLVM's assembler.
#![allow(clippy::unwrap_used, reason = "the tests' helpers fail by panicking too")]

mod accesses;
mod decoding;
mod encoding;
mod operands;
mod targets;
mod waits;

use wavetank_isa::{DecodeError, Decoder, Instruction, Processor};

fn gpu(name: &str) -> Processor {
    name.parse().unwrap()
}

/// How many rounds a random test has: `usual`, or as many as `WAVETANK_TEST_ROUNDS` says.
fn rounds(usual: u64) -> u64 {
    std::env::var("WAVETANK_TEST_ROUNDS").map_or(usual, |rounds| rounds.parse().unwrap())
}

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn try_decode(name: &str, words: &[u32]) -> Result<Instruction, DecodeError> {
    Decoder::new(gpu(name), gpu(name).default_wave_size()).decode(&bytes(words))
}

/// Decodes `words`, which must be the whole of the instruction `text`.
#[track_caller]
fn decode(name: &str, words: &[u32], text: &str) -> Instruction {
    let instruction = try_decode(name, words).unwrap();
    assert_eq!((instruction.to_string().as_str(), instruction.words()), (text, words));
    instruction
}
