//! The quick scan, on each path that this CPU has, against the token reader.

use wavetank_trace::Generation::{self, Gfx9, Gfx12, Mi400};
use wavetank_trace::Header;
use wavetank_trace::scan::{Chunk, RareTokens};
use wavetank_trace::token::{Kind, Token, Tokens};
use wavetank_trace::wave::{Dispatch, Effect, Options, Records, Registers};

use crate::bytes;
use crate::real::trace_starts;

fn places(tokens: impl Iterator<Item = Token>) -> Vec<(Kind, usize)> {
    tokens.map(|token| (token.kind, token.position)).collect()
}

fn scan(generation: Generation, bytes: &[u8]) -> RareTokens<'_> {
    RareTokens::new(generation, bytes, 0..bytes.len())
}

fn is_rare(generation: Generation, kind: Kind) -> bool {
    matches!(kind, Kind::Reg | Kind::RegCs | Kind::RegInit | Kind::EventSync | Kind::Unknown)
        || (kind == Kind::Event && generation != Gfx9)
}

#[test]
fn offsets_count_from_the_start_of_the_buffer() {
    let gfx12 = bytes(&("1102000000000000".repeat(4) + "00 7100000000000000"));
    assert_eq!(places(scan(Gfx12, &gfx12)), [(Kind::RegInit, 8 * 33)]);
    assert_eq!(places(scan(Mi400, &bytes("00 7100000000000000"))), [(Kind::RegInit, 8)]);
}

#[test]
fn a_token_that_the_end_cuts_off_is_filled_with_zeros() {
    assert_eq!(scan(Gfx12, &bytes("00 098007")).map(|token| token.raw()).collect::<Vec<_>>(), [0x078009]);
}

#[test]
fn a_first_chunk_may_be_the_header_alone() {
    for generation in Generation::ALL {
        let header = Header::new(generation).to_bytes();
        assert_eq!(Chunk::first(&header).unwrap().rare_tokens().count(), 0);
        assert!(Chunk::first(&header[..7]).is_err());
    }
}

/// Tokens with random fields. One in `rarity` may be any token anywhere; the rest are those that a leap can pass.
fn stream(random: &mut fastrand::Rng, generation: Generation, rarity: u32) -> Vec<u8> {
    let mut nibbles = Vec::new();
    let length = random.usize(1..6000);
    while nibbles.len() < length {
        let first = if random.u8(..4) == 0 { 0 } else { random.u8(..) };
        let frame = generation.frame(first);
        let may_start_in_mid_byte = matches!(frame.kind, Kind::Nop | Kind::Inst | Kind::ValuInst | Kind::WaveReady);
        let is_usual = !is_rare(generation, frame.kind)
            && frame.kind != Kind::WaveStartExt
            && (nibbles.len().is_multiple_of(2) || may_start_in_mid_byte);
        if is_usual || random.u32(..rarity) == 0 {
            let bits = random.u128(..) << 8 | u128::from(first);
            nibbles.extend((0..frame.length).step_by(4).map(|shift| (bits >> shift) as u8 & 15));
        }
    }
    nibbles.chunks(2).map(|pair| pair[0] | pair.get(1).unwrap_or(&0) << 4).collect()
}

#[test]
fn all_paths_find_the_tokens_that_the_reader_does() {
    let mut random = fastrand::Rng::with_seed(1);
    for generation in Generation::ALL {
        let mut found = 0;
        for round in 0..300 {
            let mut bytes = stream(&mut random, generation, [1, 30, 300, 3000][round % 4]);
            for narrower in [RareTokens::without_avx512, RareTokens::portable] {
                assert_eq!(places(scan(generation, &bytes)), places(narrower(scan(generation, &bytes))));
            }
            // The reader drops a token that is cut off.
            bytes.extend([0; 16]);
            let read = Tokens::headless(generation, &bytes).unwrap().filter(|token| is_rare(generation, token.kind));
            let read = places(read);
            assert_eq!(places(scan(generation, &bytes)), read, "{generation}, round {round}");
            found += read.len();
        }
        assert!(found > 1000, "{generation}: {found}");
    }
}

/// A window of padding alone is the longest walk that a leap has to compose.
#[test]
fn a_token_is_found_after_any_length_of_padding() {
    for generation in Generation::ALL {
        let prefix = generation.frame_of(Kind::Reg).unwrap().prefix;
        for offset in (0..1100).step_by(2) {
            let mut bytes = vec![0; 2048];
            bytes[offset] = prefix;
            assert_eq!(places(scan(generation, &bytes)), [(Kind::Reg, 8 * offset)], "{generation}");
        }
    }
}

#[test]
#[ignore = "needs the traces"]
fn real_captures_scan_to_the_dispatches_that_they_decode_to() {
    let mut compared = 0;
    for (name, trace) in trace_starts() {
        let chunk = Chunk::first(&trace).unwrap();
        assert_eq!(places(chunk.rare_tokens()), places(chunk.rare_tokens().portable()));
        let options = Options { instructions_only: true, ..Options::default() };
        let decoded = Records::decode(&trace, &options).unwrap().0.dispatches;
        let decoded = decoded.into_iter().map(|dispatch| Effect::Dispatch(Dispatch { time: 0, ..dispatch }));
        let mut scanned: Vec<_> = chunk.scan(&mut Registers::default()).collect();
        scanned.retain(|effect| matches!(effect, Effect::Dispatch(_)));
        assert_eq!(scanned, decoded.collect::<Vec<_>>(), "{name}");
        compared += scanned.len();
    }
    assert!(compared > 0);
}
