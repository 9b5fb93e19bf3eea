//! What the writer writes, the reader reads.

use fastrand::Rng;
use wavetank_trace::token::{Field, Kind, TokenWriter, Tokens, WriteError, misc};
use wavetank_trace::{Generation, Header};

use crate::{bytes, rounds};

fn random_fields(rng: &mut Rng, generation: Generation, kind: Kind) -> Vec<(Field, u64)> {
    let fields = generation.fields(kind).iter().filter_map(|&(field, bits)| match (generation, kind, field) {
        // The writer chooses how to name the slot. Few slots keep the FIFO in use.
        (Generation::Mi400, Kind::ValuInst, Field::Select | Field::Tp) => None,
        (Generation::Mi400, Kind::ValuInst, Field::Slot) => Some((field, rng.u64(..7))),
        (Generation::Gfx9, Kind::Misc, Field::Type) => Some((field, rng.u64(misc::PACKET_LOST..8))),
        _ => Some((field, rng.u64(..=bits.max()))),
    });
    fields.collect()
}

#[test]
fn every_token_of_every_generation_reads_back() {
    for (generation, seed) in Generation::ALL.into_iter().flat_map(|all| (0..rounds(10)).map(move |seed| (all, seed))) {
        let rng = &mut Rng::with_seed(seed);
        let is_writable = |kind: &&Kind| {
            generation.frame_of(**kind).is_some() && !matches!(kind, Kind::Nop | Kind::Time | Kind::Timestamp)
        };
        let kinds: Vec<Kind> = Kind::ALL.iter().filter(is_writable).copied().collect();
        let (mut writer, mut written) = (TokenWriter::new(Header::new(generation)), Vec::new());
        while written.len() < 2000 {
            // The first kinds are the instructions, which real traces are full of.
            let kind = if rng.bool() { kinds[rng.usize(..3)] } else { kinds[rng.usize(..kinds.len())] };
            let longest = *rng.choice(&[0, 1, 1, 3, 3, 8, 40, 300, 5000, 1 << 37]).unwrap();
            // A few of the longest gaps, which take gfx11 two TIMESTAMPs, are enough.
            let longest = if writer.clock() < 1 << 42 { longest } else { longest.min(1 << 20) };
            let time = writer.clock() + generation.tick() * rng.i64(0..=longest);
            let fields = random_fields(rng, generation, kind);
            match writer.write(time, kind, &fields) {
                Err(WriteError::LooksLikeExtension(_)) => {}
                outcome => written.push(outcome.map(|()| (time, kind, fields)).unwrap()),
            }
        }
        let trace = writer.finish();
        let read: Vec<_> = Tokens::new(&trace).unwrap().filter(|token| token.position > 0).collect();
        assert_eq!(read.len(), written.len(), "{generation}, seed {seed}");
        for (token, (time, kind, mut fields)) in read.iter().zip(written) {
            let stands_in = generation == Generation::Mi400 && (kind, token.kind) == (Kind::ValuInst, Kind::Inst);
            fields.extend(stands_in.then_some((Field::Code, 10)));
            let found: Vec<_> = fields.iter().map(|&(field, _)| (field, token.get(field))).collect();
            assert_eq!((token.time, found), (time, fields), "{generation}, seed {seed}: {token}");
            assert!(token.kind == kind || stands_in, "{generation}, seed {seed}: {token}");
        }
    }
}

#[test]
fn the_writer_gives_the_bytes_of_the_vectors() {
    let mut writer = TokenWriter::headless(Generation::Gfx10);
    writer.write(2, Kind::ValuInst, &[(Field::Slot, 5)]).unwrap();
    writer.write(4, Kind::ImmOne, &[(Field::Slot, 13)]).unwrap();
    assert_eq!(writer.finish(), bytes("93d26a"));

    let mut writer = TokenWriter::headless(Generation::Mi400);
    for (time, slot) in [(0, 13), (0, 2), (2, 13)] {
        writer.write(time, Kind::ValuInst, &[(Field::Slot, slot)]).unwrap();
    }
    assert_eq!(writer.finish(), bytes("82a600 02a100 53"));
}

#[test]
fn loss_and_realtime_read_back() {
    for generation in Generation::ALL {
        let mut writer = TokenWriter::new(Header::new(generation));
        writer.write_loss(400).unwrap();
        let has_realtime = writer.write_realtime(800, 12345).is_ok();
        let trace = writer.finish();
        let read: Vec<_> = (Tokens::new(&trace).unwrap().filter(|token| token.position > 0))
            .map(|token| (token.time, token.reports_loss(), token.realtime()))
            .collect();
        assert_eq!(has_realtime, generation != Generation::Gfx9);
        assert_eq!(read, [(400, true, None), (800, false, Some(12345))][..1 + usize::from(has_realtime)]);
    }
}

#[test]
fn the_writer_refuses_what_would_not_read_back() {
    let mut writer = TokenWriter::headless(Generation::Gfx9);
    writer.write(8, Kind::WaveEnd, &[]).unwrap();
    let before = writer.clone().finish();
    for (time, kind, fields, message) in [
        (4, Kind::Inst, &[][..], "the clock cannot go from 8 to 4"),
        (10, Kind::Inst, &[], "the clock cannot go from 8 to 10"),
        (12, Kind::ValuInst, &[], "VALU_INST tokens cannot be written on gfx9"),
        (12, Kind::Inst, &[(Field::Slot, 16)], "INST has no room for wid:16"),
        (12, Kind::Inst, &[(Field::Mask, 1)], "INST has no room for mask:1"),
    ] {
        assert_eq!(writer.write(time, kind, fields).unwrap_err().to_string(), message);
    }
    assert_eq!(writer.finish(), before);
}

#[test]
fn no_two_fields_of_a_token_overlap() {
    for generation in Generation::ALL {
        for frame in Kind::ALL.iter().filter_map(|&kind| generation.frame_of(kind)) {
            let mut used = frame.delta.place(u64::MAX) | u128::from(frame.prefix) | 7;
            for &(field, bits) in generation.fields(frame.kind) {
                let is_added = (generation, frame.kind, field) == (Generation::Mi400, Kind::ValuInst, Field::Slot);
                assert!(bits.shift + bits.width <= frame.length || is_added, "{generation} {frame:?} {field:?}");
                assert_eq!(used & bits.place(u64::MAX), 0, "{generation} {frame:?} {field:?}");
                used |= bits.place(u64::MAX);
            }
        }
    }
}
