//! Cuts, against the whole traces that they come from.

use wavetank_trace::Generation::{self, Gfx9, Gfx12, Mi400};
use wavetank_trace::scan::Chunk;
use wavetank_trace::token::{Field, Kind, TokenWriter, Tokens};
use wavetank_trace::wave::{Dispatch, LoadedObject, Options, Pc, Records, Registers, Wave, register, userdata};
use wavetank_trace::{Cycle, Header};

use crate::real::trace_starts;
use crate::{bytes, decode};

/// The waves of `records` that begin within `times`, with times that count from its start.
fn waves_within(records: &Records, times: std::ops::Range<Cycle>) -> Vec<Wave> {
    let mut waves: Vec<Wave> = records.waves.iter().filter(|wave| times.contains(&wave.begin)).cloned().collect();
    waves.sort_by_key(|wave| wave.id);
    for wave in &mut waves {
        (wave.id, wave.begin, wave.end) = (0, wave.begin - times.start, wave.end - times.start);
        wave.entries.iter_mut().for_each(|entry| entry.time -= times.start);
    }
    waves
}

/// Checks that the cut of a dispatch has its record and its waves, and gives the number of those.
#[track_caller]
fn assert_same_as_whole(trace: &[u8], whole: &Records, index: usize, name: &str) -> usize {
    let chunk = Chunk::first(trace).unwrap();
    let span = chunk.dispatch_spans()[index].clone();
    let end = whole.dispatches.iter().find(|next| next.offset == span.end).map_or(Cycle::MAX, |next| next.time);
    let (cut, summary) = Records::decode(&chunk.cut(Registers::default(), span), &Options::default()).unwrap();
    let (launch, own) = (whole.dispatches[index], cut.dispatches[0]);
    assert_eq!(Dispatch { time: launch.time, offset: launch.offset, ..own }, launch, "{name}");
    assert_eq!((summary.orphans, cut.realtime_frequency), (0, whole.realtime_frequency), "{name}");
    let waves = waves_within(whole, launch.time..end);
    assert!(waves_within(&cut, own.time..Cycle::MAX) == waves, "{name}: the waves differ");
    waves.len()
}

#[test]
fn a_cut_of_padding_is_the_header_six_registers_and_the_padding() {
    for header in ["1102000000000000", "9102000000000000"] {
        let padding = "00".repeat(16);
        let registers =
            ["07", "08", "09", "12", "13", "2d"].map(|address| format!("0980{address}00 00000000")).concat();
        let cut = Chunk::first(&bytes(&format!("{header}{padding}"))).unwrap().cut(Registers::default(), 8..24);
        assert_eq!(cut, bytes(&format!("{header}{registers}{padding}")));
    }
}

/// Writes made-up dispatches, at times that it picks.
struct Maker {
    writer: TokenWriter,
    random: fastrand::Rng,
}

impl Maker {
    fn new(generation: Generation, seed: u64) -> Self {
        Self { writer: TokenWriter::new(Header::new(generation)), random: fastrand::Rng::with_seed(seed) }
    }

    fn is_gfx9(&self) -> bool {
        self.writer.generation() == Gfx9
    }

    fn put(&mut self, kind: Kind, fields: &[(Field, u64)]) {
        // Now and then comes a quiet spell, long enough for gfx9 to reset its time.
        let ticks = if self.random.u8(..12) == 0 { self.random.i64(2000..9000) } else { self.random.i64(1..4) };
        let time = self.writer.clock() + ticks * self.writer.generation().tick();
        self.writer.write(time, kind, fields).unwrap();
    }

    fn compute(&mut self, address: u64, data: u64) {
        let (kind, me) = if self.is_gfx9() { (Kind::RegCs, (Field::Me, 1)) } else { (Kind::Reg, (Field::Compute, 1)) };
        self.put(kind, &[me, (Field::Address, address), (Field::Data, data)]);
    }

    fn userdata(&mut self, words: impl IntoIterator<Item = u32>) {
        let write = (Field::Write, self.is_gfx9().into());
        for word in words {
            self.put(Kind::Reg, &[write, (Field::Address, register::USERDATA_2), (Field::Data, word.into())]);
        }
    }

    fn launch(&mut self, program: u64) {
        self.compute(register::PGM[0], program);
        self.compute(register::NUM_THREAD[1], program & 15);
        match self.is_gfx9() {
            true => self.compute(register::DISPATCH_INITIATOR, 1),
            false => self.put(Kind::RegInit, &[(Field::Type, 2), (Field::Data, 1)]),
        }
    }

    fn waves_and_flush(&mut self) {
        (0..3).for_each(|slot| self.put(Kind::WaveStart, &[(Field::Slot, slot), (Field::Count, 32)]));
        for _ in 0..40 {
            let slot = self.random.u64(..3);
            if self.is_gfx9() {
                self.put(Kind::Issue, &[(Field::Status, 3 << (2 * slot))]);
            } else {
                self.put(Kind::ValuInst, &[(Field::Slot, slot)]);
            }
        }
        (0..3).for_each(|slot| self.put(Kind::WaveEnd, &[(Field::Slot, slot)]));
        match self.is_gfx9() {
            true => self.compute(register::NOWHERE, 7),
            false => self.put(Kind::Event, &[(Field::Id, 7)]),
        }
    }
}

#[test]
fn a_cut_keeps_the_code_objects_that_were_loaded() {
    for generation in [Gfx12, Mi400] {
        let mut maker = Maker::new(generation, 0);
        maker.userdata([0x434f_5200, 0x104, 0x400, 0x204, 0x3456_7780, 0x304, 0x12, 4, 0x1e]);
        maker.launch(0x1234_5678);
        let trace = maker.writer.finish();
        let chunk = Chunk::first(&trace).unwrap();
        let cut = chunk.cut(Registers::default(), chunk.dispatch_spans()[0].clone());
        assert_eq!(decode(&cut).dispatches[0].entry_point, Pc { code_object: 7, address: 0x80 });
    }
}

pub fn three_dispatches(generation: Generation, seed: u64) -> Vec<u8> {
    let mut maker = Maker::new(generation, seed);
    maker.userdata([userdata::ENABLE].into_iter().chain(userdata::agent_info(Some(100_000_000), None)));
    for id in 1..=3 {
        maker.userdata(userdata::load(LoadedObject { id, address: id << 20, size: 1 << 16 }));
        maker.launch((id << 12) + id);
        maker.waves_and_flush();
    }
    maker.writer.finish()
}

#[test]
fn the_cut_of_a_dispatch_has_its_waves_on_every_generation() {
    for generation in Generation::ALL {
        for seed in 0..30 {
            let trace = three_dispatches(generation, seed);
            let whole = decode(&trace);
            assert_eq!(whole.dispatches[2].entry_point, Pc { code_object: 3, address: 0x300 });
            for index in 0..3 {
                assert_eq!(assert_same_as_whole(&trace, &whole, index, &format!("{generation}, seed {seed}")), 3);
            }
        }
    }
}

#[test]
fn a_later_chunk_is_cut_as_the_whole_trace_is() {
    let trace = three_dispatches(Gfx12, 0);
    let whole = Chunk::first(&trace).unwrap();
    let spans = whole.dispatch_spans();
    let (first, later) = trace.split_at(spans[1].start);
    let mut registers = Registers::default();
    Chunk::first(first).unwrap().scan(&mut registers).for_each(drop);
    let cut = Chunk::later(whole.header(), later).cut(registers, spans[2].start - first.len()..later.len());
    assert_eq!(cut, whole.cut(Registers::default(), spans[2].clone()));
}

#[test]
fn dispatches_with_no_flush_between_them_end_together() {
    let mut maker = Maker::new(Gfx12, 0);
    maker.launch(1);
    maker.put(Kind::Event, &[(Field::Id, 7), (Field::Pipe, 1)]);
    maker.launch(2);
    maker.waves_and_flush();
    maker.launch(3);
    let trace = maker.writer.finish();
    let spans = Chunk::first(&trace).unwrap().dispatch_spans();
    assert_eq!(spans.iter().map(|span| span.end).collect::<Vec<_>>(), [spans[2].start, spans[2].start, trace.len()]);
}

/// The bits of each token that starts at or after `offset`, and the time since the first of those.
fn tokens_from(trace: &[u8], offset: usize) -> Vec<(u128, Cycle)> {
    let tokens: Vec<_> = Tokens::new(trace).unwrap().filter(|token| token.offset() >= offset).collect();
    tokens.iter().map(|token| (token.raw(), token.time - tokens[0].time)).collect()
}

#[track_caller]
fn assert_cuts_anywhere(trace: &[u8]) {
    for begin in Header::SIZE..trace.len() {
        let cut = Chunk::first(trace).unwrap().cut(Registers::default(), begin..trace.len());
        let (wanted, found) = (tokens_from(trace, begin), tokens_from(&cut, 0));
        let tail = &found[found.len() - wanted.len()..];
        assert_eq!(
            tail.iter().map(|&(bits, time)| (bits, time - tail[0].1)).collect::<Vec<_>>(),
            wanted,
            "from {begin}"
        );
    }
}

#[test]
fn a_cut_at_any_offset_has_the_tokens_from_there_on() {
    Generation::ALL.into_iter().for_each(|generation| assert_cuts_anywhere(&three_dispatches(generation, 5)[..700]));
}

#[test]
fn a_gfx9_cut_keeps_time_from_between_a_reset_and_its_timestamp() {
    let (reset, wave_end) = ("f02f", "1600");
    // The stamps have their delta bits set, and are no multiples of 4 apart.
    let [first, second, third] = ["1100 010001000000", "1100 040005000000", "1100 020009000000"];
    let spell = |stamp| format!("{reset} {wave_end} 5000 {wave_end} {stamp} {wave_end} 3000 {wave_end}");
    let tokens = bytes(&[spell(first), spell(second), spell(third)].join(" "));
    assert_cuts_anywhere(&[&Header::new(Gfx9).to_bytes(), tokens.as_slice()].concat());
}

#[test]
fn any_bytes_can_be_cut_anywhere() {
    let mut random = fastrand::Rng::with_seed(2);
    for round in 0..2000 {
        let mut trace = Header::new(Generation::ALL[round % 5]).to_bytes().to_vec();
        trace.extend((0..random.usize(..400)).map(|_| [random.u8(..), 0xf0, 0x2f, 0x01][random.usize(..4)]));
        let (chunk, span) = (Chunk::first(&trace).unwrap(), random.usize(..500)..random.usize(..500));
        assert_eq!(chunk.cut(Registers::default(), span)[..Header::SIZE], trace[..Header::SIZE]);
        assert!(chunk.dispatch_spans().iter().all(|span| span.start < span.end && span.end <= trace.len()));
    }
}

#[test]
#[ignore = "needs the traces"]
fn the_cuts_of_real_captures_have_their_waves() {
    let mut waves = 0;
    for (name, trace) in trace_starts() {
        let whole = decode(&trace);
        if !whole.dispatches.is_empty() {
            waves += assert_same_as_whole(&trace, &whole, 0, &name);
        }
    }
    assert!(waves > 500, "{waves}");
}
