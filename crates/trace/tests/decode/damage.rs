//! Random and damaged traces: nothing panics, and summing in parts gives what whole waves give.

use std::collections::BTreeMap;

use fastrand::Rng;
use wavetank_trace::stats::{Tally, Totals};
use wavetank_trace::stitch::{CodeSource, Line, Stitcher};
use wavetank_trace::token::{Field, Kind, Tokens};
use wavetank_trace::wave::{self, Category, LoadedObject, Options, Pc, Records, Sink, Wave};
use wavetank_trace::{Generation, Header};

use crate::recorder::Recorder;
use crate::rounds;

const OBJECT: LoadedObject = LoadedObject { id: 1, address: 0x7f00_0000_0000, size: 1 << 16 };

/// A loop, of instructions of 4 bytes each.
const PROGRAM: &[(&str, Category)] = &[
    ("s_load_dword", Category::Smem),
    ("s_waitcnt 0", Category::Immed),
    ("v_add_f32", Category::Valu),
    ("v_mov_b64", Category::Valu),
    ("v_mfma_scale_f32", Category::Valu),
    ("ds_read_b32", Category::Lds),
    ("s_barrier_wait -1", Category::Immed),
    ("s_add_u32", Category::Salu),
    ("buffer_store_dword", Category::Vmem),
    ("s_cbranch_execz 7", Category::Next),
    ("s_branch 65525", Category::Jump),
];

fn source(generation: Generation, pc: Pc) -> Option<Line> {
    let (text, _) = PROGRAM.get(pc.address as usize / 4).filter(|_| pc.code_object == OBJECT.id)?;
    Line::from_text(generation, pc, text, 4)
}

/// Three waves go round the loop with stalls and jumps. One step in `odd` is any instruction code at all.
/// Gives the trace and how often each instruction was meant to run.
fn workload(rng: &mut Rng, generation: Generation, steps: usize, odd: u32) -> (Vec<u8>, Vec<u64>) {
    let excluded = generation == Generation::Gfx12 && rng.bool();
    let mut recorder =
        Recorder::new(Header::new(generation).with(Field::ExcludeBarrierWait, excluded.into()), OBJECT, 0);
    let (mut at, mut hits, gfx9) = ([0; 3], vec![0; PROGRAM.len()], generation == Generation::Gfx9);
    (0..3).for_each(|slot| recorder.start(slot));
    for _ in 0..steps {
        let slot = rng.u64(..3);
        let at = &mut at[slot as usize];
        recorder.time += 4 * rng.i64(0..3);
        match rng.u32(..odd) {
            0 => recorder
                .inst(slot, if gfx9 { rng.u64(..32) } else { *rng.choice(&[5, 6, 19, 79, 117, 20, 80]).unwrap() }),
            _ if rng.u8(..8) == 0 && gfx9 => recorder.write(Kind::Issue, &[(Field::Status, 1 << (2 * slot))]),
            _ if rng.u8(..8) == 0 && !gfx9 => recorder.write(Kind::WaveReady, &[(Field::Mask, 1 << slot)]),
            _ => {
                if *at == 7 && rng.u8(..8) == 0 {
                    // The scalar instruction turns out to be a jump to the start.
                    recorder.inst(slot, if gfx9 { 7 } else { 5 });
                    recorder.write(Kind::NewPc, &[(Field::Slot, slot), (Field::Pc, OBJECT.address / 4)]);
                    (hits[7], *at) = (hits[7] + 1, 0);
                    continue;
                }
                if !(excluded && *at == 6) {
                    recorder.run(slot, PROGRAM[*at].1);
                }
                (hits[*at], *at) = (hits[*at] + 1, (*at + 1) % PROGRAM.len());
            }
        }
    }
    // Each wave goes on to the load, so that no barrier wait or jump is left open.
    for (slot, at) in at.into_iter().enumerate() {
        for at in (at..PROGRAM.len()).filter(|_| at > 0) {
            if !(excluded && at == 6) {
                recorder.run(slot as u64, PROGRAM[at].1);
            }
            hits[at] += 1;
        }
        recorder.run(slot as u64, PROGRAM[0].1);
        hits[0] += 1;
    }
    (recorder.writer.finish(), hits)
}

fn sum_in_parts(trace: &[u8], source: impl CodeSource) -> Option<BTreeMap<Pc, Totals>> {
    let mut tally = Tally::new(source);
    tally.add(trace, &Options::default(), &|_| {}).ok()?;
    Some(tally.totals().collect())
}

pub fn sum_whole_waves(records: &mut Records, source: impl CodeSource) -> BTreeMap<Pc, Totals> {
    let (mut stitcher, mut totals) = (Stitcher::new(source), BTreeMap::<Pc, Totals>::new());
    for wave in &mut records.waves {
        stitcher.stitch(wave);
        let mut busy_until = wave.begin;
        for (entry, pc) in wave.instructions().filter(|(_, pc)| pc.is_known()) {
            *totals.entry(pc).or_default() += Totals::of(entry, &mut busy_until);
        }
    }
    totals
}

fn cases(usual: u64) -> impl Iterator<Item = (Generation, u64, Rng)> {
    (0..rounds(usual)).flat_map(|seed| Generation::ALL.map(|generation| (generation, seed, Rng::with_seed(seed))))
}

#[test]
fn a_made_up_run_is_counted_exactly() {
    for (generation, seed, mut rng) in cases(4) {
        let (trace, hits) = workload(&mut rng, generation, 20_000, u32::MAX);
        let totals = sum_in_parts(&trace, source).unwrap();
        assert_eq!(totals.values().map(|totals| totals.hits).collect::<Vec<_>>(), hits, "{generation}, seed {seed}");
    }
}

#[test]
fn parts_sum_to_what_whole_waves_do() {
    // This one replays an access of long before.
    let late_replay = (Generation::Gfx9, 175, Rng::with_seed(175));
    for (generation, seed, mut rng) in cases(20).chain([late_replay]) {
        let odd = *rng.choice(&[300, 3000, u32::MAX]).unwrap();
        let trace = workload(&mut rng, generation, 6000, odd).0;
        let mut records = crate::decode(&trace);
        // What a barrier wait is found to do depends on which wave gets there first, once the waves disagree.
        if odd == u32::MAX || !records.waves[0].barrier_waits_excluded {
            assert_eq!(
                sum_in_parts(&trace, source),
                Some(sum_whole_waves(&mut records, source)),
                "{generation}, seed {seed}"
            );
        }
    }
}

#[test]
fn a_long_wave_is_never_held_whole() {
    /// Takes all that it is offered.
    #[derive(Default)]
    struct Longest(usize);
    impl Sink for Longest {
        fn wave_part(&mut self, wave: &mut Wave, settled: usize) -> usize {
            self.0 = self.0.max(wave.entries.len() + wave.anchors.len() + wave.timeline.len());
            settled
        }
        fn wave(&mut self, mut wave: Wave) {
            self.wave_part(&mut wave, 0);
        }
    }
    for (generation, _, mut rng) in cases(1).take(Generation::ALL.len()) {
        let (trace, mut longest) = (workload(&mut rng, generation, 50_000, u32::MAX).0, Longest::default());
        wave::decode(&trace, &Options { instructions_only: true, ..Options::default() }, &mut longest).unwrap();
        assert!((1..1000).contains(&longest.0), "{generation}: {}", longest.0);
    }
}

/// Puts a trace through every layer.
pub fn survive(trace: &[u8]) {
    let Ok(tokens) = Tokens::new(trace) else { return assert!(sum_in_parts(trace, source).is_none()) };
    assert!(
        tokens.take(50).all(|token| token.offset() < trace.len() && token.to_string().starts_with(token.kind.name()))
    );
    let mut records = crate::decode(trace);
    // Whatever address the damage leads to, there is code.
    let anywhere =
        |generation, pc: Pc| Line::from_text(generation, pc, PROGRAM[pc.address as usize / 4 % PROGRAM.len()].0, 4);
    sum_whole_waves(&mut records, anywhere);
    assert!(records.waves.iter().all(|wave| wave.pcs.len() == wave.entries.len()));
    assert!(sum_in_parts(trace, anywhere).is_some() && sum_in_parts(trace, source).is_some());
}

pub fn damage(rng: &mut Rng, trace: &mut Vec<u8>) {
    for _ in 0..rng.usize(1..20) {
        let (at, other) = (rng.usize(..trace.len()), rng.usize(..trace.len()));
        let span = at..trace.len().min(at + rng.usize(1..200));
        match rng.u8(..12) {
            0 => trace.truncate(at.max(trace.len() / 2) + 1),
            1 => rng.fill(&mut trace[span]),
            2 => trace[span].fill(*rng.choice(&[0, 1, 0xff]).unwrap()),
            3 if at > 0 => drop(trace.drain(span)),
            4 => drop(trace.splice(other..other, trace[span].to_vec())),
            _ => trace[at] ^= 1 << rng.u8(..8),
        }
    }
}

#[test]
fn damaged_traces_decode() {
    for (generation, _, mut rng) in cases(60) {
        let mut trace = workload(&mut rng, generation, 1500, 20).0;
        damage(&mut rng, &mut trace);
        survive(&trace);
    }
}

#[test]
fn noise_after_a_header_decodes() {
    for (generation, _, mut rng) in cases(100) {
        let mut trace = Header::new(generation).to_bytes().to_vec();
        // With few bits set, tokens often name the traced SIMD and low slots.
        let sparse = rng.bool();
        trace.extend((0..rng.usize(..3000)).map(|_| rng.u8(..) & if sparse { rng.u8(..) & rng.u8(..) } else { 0xff }));
        survive(&trace);
    }
}

#[test]
fn a_trace_cut_anywhere_gives_the_tokens_before_the_cut() {
    for (generation, _, mut rng) in cases(1).take(Generation::ALL.len()) {
        let trace = workload(&mut rng, generation, 100, 20).0;
        let whole_before = |bytes: &[u8], end: usize| -> Vec<_> {
            Tokens::new(bytes)
                .unwrap()
                .filter(|token| token.position + usize::from(token.frame().length) <= 8 * end)
                .collect()
        };
        for end in 9..trace.len() {
            assert_eq!(whole_before(&trace[..end], end), whole_before(&trace, end), "{generation} cut at {end}");
        }
    }
}
