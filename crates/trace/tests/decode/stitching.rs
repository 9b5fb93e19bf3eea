//! The walk, rule by rule. Every instruction here is 4 bytes long, and is named by its index.

use wavetank_trace::Generation::{self, Gfx9, Gfx11, Gfx12};
use wavetank_trace::stitch::{Class, Gap, Line, Stitched, Stitcher};
use wavetank_trace::wave::Category::{self, *};
use wavetank_trace::wave::{Anchor, Entry, Location, Pc, Segment, State, Wave};

use crate::{entries, timeline};

fn pc(index: u64) -> Pc {
    Pc { code_object: 1, address: 4 * index }
}

/// A wave that starts at instruction 0, with an entry of 4 cycles every 20.
fn wave(generation: Generation, categories: &[Category]) -> Wave {
    let entry = |(index, &category)| Entry { time: 20 * (index as i64 + 1), stall: 0, duration: 4, category };
    let entries: Vec<_> = categories.iter().enumerate().map(entry).collect();
    let anchors = vec![Anchor { entry: 0, pc: pc(0) }];
    Wave { end: 20 * (entries.len() as i64 + 1), entries, anchors, ..Wave::new(generation, Location::default(), 0) }
}

/// Gives the index of each entry's instruction, or `-`.
fn stitch(wave: &mut Wave, program: &str) -> (String, Stitched) {
    let lines: Vec<_> = program.split("; ").collect();
    let source = |generation, pc: Pc| {
        Line::from_text(generation, pc, lines.get(pc.address as usize / 4).filter(|_| pc.code_object == 1)?, 4)
    };
    let stitched = Stitcher::new(source).stitch(wave);
    let places = wave.pcs.iter().map(|pc| if pc.is_known() { (pc.address / 4).to_string() } else { "-".into() });
    (places.collect::<Vec<_>>().join(" "), stitched)
}

#[test]
fn rules() {
    #[rustfmt::skip]
    let cases: &[(&str, Generation, &str, &[Category], &str)] = &[
        ("a loop", Gfx11, "s_mov_b32; v_add_f32; s_cbranch_scc1 65534; s_endpgm",
            &[Salu, Valu, Jump, Valu, Jump, Valu, Next, Message], "0 1 2 1 2 1 2 3"),
        ("untraced lines", Gfx11, "s_delay_alu; v_nop; s_delay_alu; exp mrt0; v_nop", &[Valu, Valu], "1 4"),
        ("global is flat on gfx9", Gfx9, "s_nop 0; global_load_dword; s_endpgm", &[Immed, Flat, Message], "0 1 2"),
        ("a slide", Gfx11, "s_nop 0; s_mov_b32; s_mov_b32; v_nop", &[Immed, Valu], "0 3"),
        ("a slide stops at a load", Gfx11, "s_nop 0; s_load_b32; v_nop", &[Immed, Valu], "0 -"),
        ("but not at a scratch load", Gfx11, "s_nop 0; scratch_load_b32; v_nop", &[Immed, Valu], "0 2"),
        ("a slide stops at a branch", Gfx11, "s_nop 0; s_branch 0; v_nop", &[Immed, Valu], "0 -"),
        ("a skipped instruction frees a wait", Gfx11, "s_nop 0; ds_load_b32; s_waitcnt 0; s_waitcnt 0",
            &[Immed, Immed, Salu, Salu], "0 1 2 -"),
        ("a gfx9 barrier has two entries", Gfx9, "s_nop 0; s_barrier; s_barrier; v_nop",
            &[Immed, Message, Immed, Immed, Valu], "0 1 1 2 3"),
        ("so has one at an anchor", Gfx9, "s_barrier; v_nop", &[Message, Immed, Valu], "0 0 1"),
        ("gfx9 entries out of order", Gfx9, "s_nop 0; s_mov_b32; v_nop; s_nop 0", &[Immed, Valu, Salu, Immed], "0 1 2 3"),
        ("a trap has no line", Gfx9, "s_nop 0; v_nop", &[Immed, Context, Valu], "0 - 1"),
        ("an unresolved entry stops", Gfx9, "s_nop 0; v_nop; v_nop", &[Immed, Unresolved, Valu], "0 - -"),
    ];
    for &(rule, generation, program, categories, expected) in cases {
        assert_eq!(stitch(&mut wave(generation, categories), program).0, expected, "{rule}");
    }
}

#[test]
fn a_call_into_missing_code_is_leapt_over() {
    let mut wave = wave(Gfx11, &[Salu, Valu, Valu, Salu, Valu]);
    let missing = Pc { code_object: 2, address: 64 };
    wave.anchors.extend([Anchor { entry: 1, pc: missing }, Anchor { entry: 4, pc: pc(1) }]);
    let (places, stitched) = stitch(&mut wave, "s_swappc_b64; v_nop");
    assert_eq!(places, "0 - - - 1");
    assert_eq!(stitched, Stitched { unplaced: 3, gap: Some(Gap::NoCode(missing)), stopped: false });
}

#[test]
fn a_gap_has_its_reason() {
    let stopped = |unplaced, gap| Stitched { unplaced, gap: Some(gap), stopped: true };
    assert_eq!(stitch(&mut wave(Gfx11, &[Valu; 3]), "v_nop").1, stopped(2, Gap::NoCode(pc(1))));
    assert_eq!(stitch(&mut wave(Gfx11, &[Valu; 3]), "v_nop; s_nop 0; s_waitcnt 0").1, stopped(2, Gap::Misfit(pc(1))));
    assert_eq!(stitch(&mut wave(Gfx11, &[Valu; 3]), "").1, stopped(3, Gap::NoCode(pc(0))));
    assert_eq!(stitch(&mut Wave { anchors: vec![], ..wave(Gfx11, &[Valu]) }, "v_nop").1, stopped(1, Gap::NoAnchor));
}

#[test]
fn a_source_with_no_end_does_not_hang_the_walk() {
    for text in ["s_delay_alu", "exp mrt0", "s_mov_b32"] {
        let mut wave = wave(Gfx11, &[Valu; 3]);
        assert!(Stitcher::new(|generation, pc| Line::from_text(generation, pc, text, 0)).stitch(&mut wave).stopped);
    }
}

#[test]
fn some_instructions_are_longer_than_their_tokens_say() {
    for (ended, last) in [(true, 8), (false, 4)] {
        let mut scaled = Wave { ended, ..wave(Gfx9, &[Immed, Valu, Valu]) };
        scaled.entries[2].time = 48;
        stitch(&mut scaled, "s_nop 0; v_mfma_scale_f32_16x16x128_f8f6f4; v_mfma_scale_f32_16x16x128_f8f6f4");
        assert_eq!(entries(&scaled), format!("IMMED(20,0,4) VALU(36,0,12) VALU(48,0,{last})"));
    }

    let mut wide = wave(Gfx12, &[Immed, Valu]);
    wide.entries[1].duration = 1;
    stitch(&mut wide, "s_nop 0; v_mov_b64_e32 v[0:1], 0");
    assert_eq!(entries(&wide), "IMMED(20,0,4) VALU(40,0,2)");
}

#[test]
fn an_untraced_barrier_wait_is_put_back() {
    let program = "s_barrier_signal -1; s_barrier_wait -1; v_nop";
    let timeline_before = vec![Segment { state: State::Idle, cycles: 20 }, Segment { state: State::Exec, cycles: 40 }];
    let mut silent = Wave { barrier_waits_excluded: true, timeline: timeline_before, ..wave(Gfx12, &[Message, Valu]) };
    assert_eq!(stitch(&mut silent, program).0, "0 1 2");
    assert_eq!(entries(&silent), "MESSAGE(20,0,4) IMMED(24,0,16) VALU(40,0,4)");
    assert_eq!(timeline(&silent), "IDLE 20, EXEC 4, WAIT 16, EXEC 20");

    // Here the immediate cannot be the scalar instruction after the wait, so it is the wait's own.
    let mut heard = Wave { barrier_waits_excluded: true, ..wave(Gfx12, &[Message, Immed, Salu]) };
    assert_eq!(stitch(&mut heard, "s_barrier_signal -1; s_barrier_wait -1; s_mov_b32; s_endpgm").0, "0 1 2");
    assert_eq!(entries(&heard), "MESSAGE(20,0,4) IMMED(40,0,4) SALU(60,0,4)");
}

#[test]
fn a_barrier_wait_among_immediates_is_told_by_the_next_message() {
    let program =
        "s_barrier_signal 0; s_barrier_wait 0; s_nop 0; s_barrier_signal 0; s_barrier_wait 0; s_nop 0; s_endpgm";
    let (traced, silent) = (&[Message, Immed, Immed][..], &[Message, Immed][..]);
    for (first, second) in [(traced, traced), (traced, silent), (silent, traced), (silent, silent)] {
        let mut wave = Wave { barrier_waits_excluded: true, ..wave(Gfx12, &[first, second, &[Message]].concat()) };
        assert_eq!(stitch(&mut wave, program), ("0 1 2 3 4 5 6".into(), Stitched::default()), "{first:?} {second:?}");
    }
}

#[test]
fn classes() {
    for (generation, mnemonic, class) in [
        (Gfx9, "s_setprio", Class::Plain(Immed)),
        (Gfx9, "s_setprio_inc_wg", Class::Plain(Salu)),
        (Gfx9, "s_memtime", Class::Plain(Salu)),
        (Gfx9, "s_barrier", Class::Barrier),
        (Gfx11, "s_barrier", Class::Plain(Immed)),
        (Gfx11, "ds_bvh_stack_rtn_b32", Class::Plain(Lds)),
        (Gfx12, "ds_bvh_stack_push4_pop1_rtn_b32", Class::Plain(Bvh)),
        (Gfx12, "s_wait_alu", Class::Skip),
        (Gfx12, "s_wait_loadcnt_dscnt", Class::Plain(Immed)),
        (Gfx12, "image_sample", Class::Plain(Vmem)),
        (Gfx12, "export", Class::Unknown),
    ] {
        assert_eq!(Class::of(generation, mnemonic), class, "{mnemonic}");
    }
}
