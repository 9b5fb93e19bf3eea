//! Token vectors. T1 to T40 and the single rules restate what AMD's unit tests assert.

use wavetank_trace::Generation::{self, Gfx9, Gfx10, Gfx11, Gfx12, Mi400};
use wavetank_trace::token::{Field, Kind, Token, Tokens, WaveFifo};
use wavetank_trace::wave::{Category, Operation};
use wavetank_trace::{Cause, Header};

use crate::bytes;

/// Each token that is delivered, as `NAME@time` and the fields to check. `front` is the slot at the front of the FIFO
/// afterwards, and `rt` a realtime sample.
#[rustfmt::skip]
const VECTORS: &[(&str, Generation, &str, &str)] = &[
    ("T1", Gfx10, "ab03", "VALU_INST@5 wid=7"),
    ("T2", Gfx10, "93d26a", "VALU_INST@2 wid=5; IMMEDONE@4 wid=13"),
    ("T3", Gfx10, "ec56c51e", "WAVE_START@3 sa=1 simd=2 cu=5 wid=10 pipe=2 me=1"),
    ("T4", Gfx10, "753e06", "WAVE_END@3 sa=0 simd=3 cu=7 wid=12"),
    ("T5", Gfx10, "d24f05", "INST@5 w64h=1 wid=15 code=42"),
    ("T6", Gfx10, "b018", "VALU_INST@1 wid=3"),
    ("T7", Gfx10, "a88300", "VALU_INST@14 wid=1"),
    ("T8", Gfx10, "0000b00b", "VALU_INST@7 wid=1"),
    ("T9", Gfx10, "83b012", "VALU_INST@0 wid=1; VALU_INST@5 wid=2"),
    ("T10", Gfx10, "00*16", ""),
    ("T11", Gfx10, "fb0f", "VALU_INST@7 wid=31 w64h=1"),
    ("T12", Gfx10, "032000008b201102132122049b21330623224408",
        "VALU_INST@0; INST@0; VALU_INST@1; INST@2; VALU_INST@4; INST@6; VALU_INST@9; INST@12; VALU_INST@16; INST@20"),
    ("T13", Gfx10, "015e4d3c2b1a09008300", "VALU_INST@39093746765 wid=1"),
    ("T14", Gfx10, "9b03", "VALU_INST@3 wid=7"),
    ("T15", Gfx10, "83b0109301", "VALU_INST@0 wid=1; VALU_INST@1 wid=2; VALU_INST@3 wid=3"),
    ("T16", Gfx10, "012b1a89f7e65500", ""),
    ("T17", Gfx10, "81a29100000000007b0a", "TIMESTAMP@0 rt=145; VALU_INST@7 wid=20"),
    ("T18", Gfx10, "aced210a324f55b579", "WAVE_START@1 wid=15 sa=1; INST@4 wid=15 code=42; WAVE_END@6 wid=15"),
    ("T19", Gfx10, "8b02", "VALU_INST@1 wid=5"),
    ("T20", Gfx11, "e304", "VALU_INST@4 wid=9 w64h=1"),
    ("T21", Gfx11, "4c8d2028324451a521", "WAVE_START@2 wid=4 cu=3; INST@5 wid=4 code=10; WAVE_END@7 wid=4"),
    ("T22", Gfx12, "b305", "VALU_INST@6 wid=11"),
    ("T23", Gfx12, "ac183432", "WAVE_START@1 sa=1 simd=0 cu=6 wid=8"),
    ("T24", Gfx12, "624a06", "INST@4 w64h=1 wid=20 code=100"),
    ("T25", Gfx12, "da8c0c", "INST@3 wid=25 code=200"),
    ("T26", Mi400, "c1b528", "WAVE_END@3 sa=1 simd=2 cu=5 wid=20"),
    ("T27", Mi400, "82b200", "INST@0 wid=5 code=11 front=5"),
    ("T28", Mi400, "00", ""),
    ("T29", Mi400, "0d44", "IMMEDONE@0 wid=17"),
    ("T30", Mi400, "51004a", "MISC@0 clf=1 clid=9"),
    ("T33", Gfx12, "2c9202148a0220290a9a4251432a",
        "WAVE_START@1 wid=5; INST@2 code=0; INST@4 code=10; INST@7 code=20; WAVE_END@8 wid=5"),
    ("T34", Mi400, "82a600 00*13", "INST@0 wid=13 code=10 front=13"),
    ("T35", Mi400, "00 82c300 00*12", "INST@0 wid=7 code=12 front=7"),
    ("T36", Mi400, "0e 02d300 00*12", "INST@1 wid=6 code=13 front=6"),
    ("T37", Mi400, "21 00*7 ab", "NEW_PC@0 bits8to71=12321848580485677056"),
    ("T38", Mi400, "21 00*7 ab 00*7", "NEW_PC@0 bits8to71=12321848580485677056"),
    ("T39", Mi400, "8190785634120000", "TIMESTAMP@0 rt=4886718345"),
    ("T40", Mi400, "91c2094c00000000", "HEADER@0 version=5 DWGP=3 DSIMD=2 DSA=1 UCF=1 DPRate=4 WSM=2"),
    ("T41", Gfx11, "8b00 140300 0b01 00*16", "WAVE_READY@0 mask=3; VALU_INST@1 wid=1; VALU_INST@2 wid=2"),
    ("T42", Gfx12, "6e bf 0b01", "ALU_EXEC@2 src=1; MEM_EXEC@5 src=2; VALU_INST@6 wid=2"),
    ("T43", Mi400, "a610 82a600 02b100 53 f3",
        "MEDIUM_TIME@16; INST@16; INST@16; VALU_INST@18 wid=13; VALU_INST@20 wid=31"),
    ("gfx11 fills a cut token with zeros", Gfx11, "ab", "VALU_INST@5 wid=1"),
    ("gfx12 drops a cut token", Gfx12, "ab", ""),
    ("extension bytes", Gfx12, "1c00000001 ff 00 0b 08 0b01", "WAVE_START_EXT@0 extlds=1; VALU_INST@5 wid=2"),
    ("gfx9 deltas count rounds", Gfx9, "3000 5a28 00*2 1d02", "INST@16 wid=2 code=5"),
    // The first reset only fixes the origin. The second takes the clock from the TIMESTAMP after the token between.
    ("gfx9 resets", Gfx9, "f02f 0100102700000000 f02f 1a00 1100204e00000000 1a00", "INST@11020; INST@11024"),
    ("gfx9 passes over a second reset", Gfx9, "f02f 1a00 f02f 1a00", "INST@1024; INST@1028"),
];

fn check(id: &str, mut tokens: Tokens<'_>, expected: &str) {
    let got: Vec<Token> = tokens.by_ref().collect();
    let expected: Vec<_> = expected.split_terminator("; ").collect();
    assert_eq!(got.len(), expected.len(), "{id}: {got:?}");
    for (token, expected) in got.iter().zip(expected) {
        let mut words = expected.split(' ');
        assert_eq!(format!("{}@{}", token.kind.name(), token.time), words.next().unwrap(), "{id}");
        for (name, value) in words.map(|word| word.split_once('=').unwrap()) {
            let found = match name {
                "front" => tokens.fifo().slots()[0].map(u64::from),
                "rt" => token.realtime(),
                "bits8to71" => Some((token.raw() >> 8) as u64),
                "version" => Some(token.get(Field::Version)),
                _ => token.fields().find(|(field, _)| field.name() == name).map(|(_, value)| value),
            };
            assert_eq!(found, Some(value.parse().unwrap()), "{id}: {name} in {token}");
        }
    }
    assert_eq!(tokens.next(), None, "{id} stays ended");
}

#[test]
fn vectors() {
    for &(id, generation, hex, expected) in VECTORS {
        check(id, Tokens::headless(generation, &bytes(hex)).unwrap(), expected);
        // Away from the end of a trace, other code reads the tokens.
        if !id.contains("cut") && !id.contains("rounds") {
            check(id, Tokens::headless(generation, &bytes(&format!("{hex} 00*200"))).unwrap(), expected);
        }
    }
}

/// A FIFO with these slots, the first in front.
fn fifo(slots: &[u8]) -> WaveFifo {
    let mut fifo = WaveFifo::default();
    slots.iter().rev().for_each(|&slot| fifo.touch(slot));
    fifo
}

fn held(fifo: WaveFifo) -> Vec<u8> {
    fifo.slots().into_iter().flatten().collect()
}

#[test]
fn t31_and_t32_a_valu_takes_its_slot_from_the_fifo() {
    for hex in ["03", "03 00*15"] {
        check(hex, Tokens::headless(Mi400, &bytes(hex)).unwrap().resuming(0, fifo(&[9])), "VALU_INST@1 wid=9");
    }
}

#[test]
fn the_fifo_keeps_the_most_recent_in_front() {
    let mut list = WaveFifo::default();
    for (slot, after) in [(5, &[5][..]), (10, &[10, 5]), (15, &[15, 10, 5])] {
        list.touch(slot);
        assert_eq!(held(list), after);
    }
    assert_eq!([0, 4, 8].map(|select| list.select(select).0), [15, 10, 5]);

    let mut list = fifo(&[15, 10, 5]);
    list.touch(5);
    assert_eq!(held(list), [5, 15, 10]);
    assert_eq!(list.select(0).0, 5);

    for (select, after) in [(12, [6, 9, 8, 7, 5]), (14, [5, 9, 8, 7, 6])] {
        let mut list = fifo(&[9, 8, 7, 6, 5]);
        assert_eq!(list.select(select), (after[0], 1));
        assert_eq!(held(list), after);
    }
    let advances: Vec<_> = (0..16).map(|select| fifo(&[1]).select(select).1).collect();
    assert_eq!(advances, [1, 2, 3, 4, 1, 2, 3, 4, 1, 2, 3, 4, 1, 2, 1, 2]);
}

#[test]
fn first_bytes_name_tokens() {
    assert_eq!([0x02, 0x03, 0x41].map(|byte| Mi400.frame(byte).kind), [Kind::Inst, Kind::ValuInst, Kind::WaveEnd]);
}

#[test]
fn no_bytes_are_no_stream() {
    for generation in Generation::ALL {
        assert_eq!(Tokens::headless(generation, &[]).err().unwrap().cause, Cause::Empty);
    }
}

#[test]
fn time_tokens_move_the_clock() {
    for (hex, clock, realtime, loss) in [
        ("01803e0000000000", 1500, None, false),
        ("8190030300000000", 500, Some(12345), false),
        ("01813e0000000000", 1500, None, true),
        ("0e", 501, None, false),
    ] {
        let bytes = bytes(hex);
        let mut tokens = Tokens::headless(Mi400, &bytes).unwrap().resuming(500, WaveFifo::default());
        let token = tokens.next();
        let told = (token.and_then(|token| token.realtime()), token.is_some_and(|token| token.reports_loss()));
        assert_eq!((tokens.clock(), told), (clock, (realtime, loss)), "{hex}");
    }
}

#[test]
fn mi400_codes() {
    let header = Header::new(Mi400);
    let of = |code| Operation::of(&header, code);
    assert_eq!([of(0), of(6), of(79)], [Operation::Issue(Category::Salu, 1), Operation::Trap, Operation::Replay]);
    assert_eq!(of(11), Operation::Issue(Category::Valu, 4));
    assert_eq!(Operation::of(&header.with(Field::Trans2, 1), 11), Operation::Issue(Category::Valu, 2));
    for (codes, category) in [(80..=84, Category::Lds), (85..=89, Category::Flat), (188..=221, Category::Vmem)] {
        for code in codes {
            assert!(matches!(of(code), Operation::OtherSimd(found, 1..) if found == category), "{code}");
        }
    }
    assert!((90..=102).all(|code| of(code) == Operation::Nothing));
    for (code, category, cycles) in
        [(222, Category::Vmem, 1), (225, Category::Vmem, 4), (184, Category::Valu, 4), (187, Category::Valu, 32)]
    {
        assert_eq!(of(code), Operation::Issue(category, cycles));
    }
}

#[test]
fn double_precision_takes_the_rate_in_the_header() {
    let of =
        |generation, code| Operation::of(&Header::new(generation).with(Field::DpRate, 6).with(Field::Derate, 2), code);
    let valu = |cycles| Operation::Issue(Category::Valu, cycles);
    assert_eq!([of(Gfx10, 15), of(Gfx11, 10), of(Gfx12, 146), of(Gfx12, 147)], [512, 32, 32, 128].map(valu));
}

#[test]
fn tokens_print() {
    for (hex, name, parts) in [
        ("0d44", "IMMEDONE ", &["wid:17"][..]),
        ("51004a", "MISC ", &["raw:0x4a0051"]),
        ("91c2094c00000000", "HEADER ", &["TT Version:5", "DWGP:3", "DSIMD:2", "DSA:1", "UCF:1", "DPRate:4", "WSM:2"]),
    ] {
        let text = Token::at(Mi400, &bytes(hex), 0).to_string();
        assert!(text.starts_with(name) && parts.iter().all(|part| text.contains(part)), "{text}");
    }
}

#[test]
fn the_header_names_the_generation() {
    for (hex, expected) in [
        ("11a0 00*8", Ok(Gfx9)),
        ("0080 00*8", Ok(Gfx9)),
        ("9100 00*6", Ok(Gfx10)),
        ("1101 00*6", Ok(Gfx10)),
        ("9101 00*6", Ok(Gfx11)),
        ("1102 00*6", Ok(Gfx12)),
        ("9102 00*6", Ok(Mi400)),
        ("1103 00*6", Err(Cause::UnknownVersion(6))),
        ("11a0 00*6", Err(Cause::TooShort)),
        ("1102 00*5", Err(Cause::TooShort)),
        ("00*16", Err(Cause::NoHeader(0))),
        ("", Err(Cause::Empty)),
    ] {
        let found = Header::parse(&bytes(hex)).map(|header| header.generation()).map_err(|error| error.cause);
        assert_eq!(found, expected, "{hex}");
    }
}
