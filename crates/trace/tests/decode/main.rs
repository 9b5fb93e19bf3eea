//! The layers of the decoder, on stated vectors, on made-up traces and on real captures.
#![allow(clippy::unwrap_used, clippy::panic, reason = "the tests' helpers fail by panicking too")]

mod cut;
mod damage;
mod export;
mod gfx9_waves;
mod rdna_waves;
mod real;
mod recorder;
mod records;
mod round_trip;
mod scan;
mod stitching;
mod token_vectors;

use wavetank_trace::wave::{Options, Records, Wave};

/// Bytes from hexadecimal digits. `00*n` stands for n zero bytes.
fn bytes(text: &str) -> Vec<u8> {
    let word = |word: &str| match word.strip_prefix("00*") {
        Some(count) => vec![0; count.parse().unwrap()],
        None => (0..word.len()).step_by(2).map(|at| u8::from_str_radix(&word[at..at + 2], 16).unwrap()).collect(),
    };
    text.split_whitespace().flat_map(word).collect()
}

fn decode(trace: &[u8]) -> Records {
    Records::decode(trace, &Options::default()).unwrap().0
}

/// A wave's entries, each as `CATEGORY(time,stall,duration)`.
fn entries(wave: &Wave) -> String {
    let entries = wave.entries.iter().map(|e| format!("{:?}({},{},{})", e.category, e.time, e.stall, e.duration));
    entries.collect::<Vec<_>>().join(" ").to_uppercase()
}

fn timeline(wave: &Wave) -> String {
    let segments = wave.timeline.iter().map(|segment| format!("{:?} {}", segment.state, segment.cycles));
    segments.collect::<Vec<_>>().join(", ").to_uppercase()
}

/// How many rounds a random test has: `usual`, or as many as `WAVETANK_TEST_ROUNDS` says.
fn rounds(usual: u64) -> u64 {
    std::env::var("WAVETANK_TEST_ROUNDS").map_or(usual, |rounds| rounds.parse().unwrap())
}
