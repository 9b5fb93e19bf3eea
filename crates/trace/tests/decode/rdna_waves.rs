//! One wave from gfx10 on. W1 to W5 restate what AMD's unit tests assert, and W10 is a wave of a real gfx1100.

use wavetank_trace::Generation::{self, Gfx11, Gfx12, Mi400};
use wavetank_trace::Header;
use wavetank_trace::token::{Field, Kind, TokenWriter};
use wavetank_trace::wave::{Anchor, Category, Pc, State, Wave, register};

use crate::{decode, entries, timeline};

/// Decodes steps of the form `ACTION@time`: S launch, In INST with code n, V VALU_INST, M IMM_ONE, R WAVE_READY,
/// E WAVE_END, Pn NEW_PC to address n, X the warning of a save, Cn WAVE_START with count n.
fn wave(generation: Generation, steps: &str) -> Wave {
    let mut writer = TokenWriter::new(Header::new(generation));
    writer.write(0, Kind::Reg, &[(Field::Compute, 1), (Field::Address, register::PGM[0]), (Field::Data, 1)]).unwrap();
    for (action, time) in steps.split_whitespace().map(|step| step.split_once('@').unwrap()) {
        let number = action[1..].parse().unwrap_or(0);
        let (kind, field) = match &action[..1] {
            "S" => (Kind::WaveStart, (Field::Count, 127)),
            "C" => (Kind::WaveStart, (Field::Count, number)),
            "I" => (Kind::Inst, (Field::Code, number)),
            "V" => (Kind::ValuInst, (Field::Slot, 0)),
            "M" => (Kind::ImmOne, (Field::Slot, 0)),
            "R" => (Kind::WaveReady, (Field::Mask, 1)),
            "P" => (Kind::NewPc, (Field::Pc, number / 4)),
            "X" => (Kind::Misc, (Field::Save, 1)),
            _ => (Kind::WaveEnd, (Field::Slot, 0)),
        };
        writer.write(time.parse().unwrap(), kind, &[field]).unwrap();
    }
    let [wave] = decode(&writer.finish()).waves.try_into().unwrap();
    wave
}

/// The state that the steps leave the wave in: the one that a much later end is charged to.
fn state(generation: Generation, steps: &str) -> State {
    wave(generation, &format!("{steps} E@100000")).timeline.last().unwrap().state
}

#[rustfmt::skip]
const VECTORS: &[(&str, Generation, &str, &str, &str, State)] = &[
    ("W1", Mi400, "S@100 I0@150 I47@200 I19@300 I19@400 I79@500", "SALU(150,0,1)", "IDLE 50, EXEC 49", State::Stall),
    ("W2", Mi400, "S@100 I0@150 I47@200 I19@300 I19@400 I79@500 I47@700", "SALU(150,0,1) VMEM(199,501,502)",
        "IDLE 50, EXEC 49, STALL 501", State::Exec),
    ("W3", Mi400, "S@10 M@20 I0@30 R@40 I47@40 R@40 M@50 M@60 I79@70", "IMMED(20,0,1) SALU(30,0,1)",
        "IDLE 10, WAIT 1, EXEC 18", State::Stall),
    ("W4", Mi400, "S@10 I0@20 I79@30 R@30 I47@30 R@30", "SALU(20,0,1) VMEM(19,11,12)", "IDLE 9, STALL 11", State::Exec),
    ("W6", Gfx11, "S@0 I0@10 I19@12 V@40 E@50", "SALU(10,0,1) MESSAGE(11,1,29) VALU(40,0,1) MESSAGE(41,0,9)",
        "IDLE 10, EXEC 1, WAIT 30, EXEC 9", State::Empty),
    ("W7", Gfx12, "S@0 I0@5 R@6 I141@20", "SALU(5,0,1) VALU(6,14,30)", "IDLE 5, EXEC 1, STALL 14", State::Exec),
    ("W8", Gfx12, "S@0 I6@5 V@8 I117@20 I0@22", "CONTEXT(5,0,16) SALU(22,0,1)", "IDLE 22", State::Exec),
    ("W9", Mi400, "S@0 I183@10 I178@11", "VALU(10,0,9)", "IDLE 10", State::Exec),
    ("W10", Gfx11,
        "S@0 M@1263 I1@1264 I1@1265 V@1266 M@2670 M@2671 I33@2672 I33@2673 M@3458 V@3459 I36@3476 E@3803",
        "IMMED(1263,0,1) SMEM(1264,0,1) SMEM(1265,0,1) VALU(1266,0,1) IMMED(1267,1403,1404) IMMED(2671,0,1) \
         VMEM(2672,0,1) VMEM(2673,0,1) IMMED(2674,784,785) VALU(3459,0,1) VMEM(3476,0,2) MESSAGE(3478,0,325)",
        "IDLE 1263, WAIT 1, EXEC 3, WAIT 1405, EXEC 2, WAIT 785, EXEC 344", State::Empty),
];

#[test]
fn vectors() {
    for &(id, generation, steps, instructions, states, last) in VECTORS {
        let wave = wave(generation, steps);
        assert_eq!((entries(&wave).as_str(), timeline(&wave).as_str()), (instructions, states), "{id}");
        assert_eq!(if wave.ended { State::Empty } else { state(generation, steps) }, last, "{id}");
    }
}

#[test]
fn w5_each_replay_leaves_one_instruction() {
    let mut steps = String::from("S@10 I0@10");
    for (i, b) in (0..19).map(|i| (i, 20 * i + 20)) {
        let actions = [("R", b, i % 2 == 1), ("I47", b, true), ("R", b, i % 3 != 0), ("M", b + 5, i % 4 != 0)];
        for (action, time, _) in
            actions.into_iter().chain([("I79", b + 19, true), ("I47", b + 19, true)]).filter(|a| a.2)
        {
            steps += &format!(" {action}@{time}");
        }
    }
    let wave = wave(Mi400, &steps);
    let categories: Vec<_> = wave.entries.iter().map(|entry| entry.category).collect();
    assert_eq!(categories, [&[Category::Salu][..], &[Category::Vmem; 19]].concat());
    assert_eq!(state(Mi400, &steps), State::Exec);
    assert_eq!(
        wave.timeline[1..].iter().filter(|part| part.state != State::Stall).map(|part| part.cycles).sum::<i64>(),
        0
    );
}

fn anchor(entry: usize, address: u64) -> Anchor {
    Anchor { entry, pc: Pc { code_object: 0, address } }
}

#[test]
fn a_jump_and_a_context_switch_leave_anchors() {
    let wave = wave(Gfx12, "S@0 I5@5 P4096@6 V@7 X@10 V@11 C66@12 C68@500 V@501 I117@510 P4100@511 V@520 E@521");
    assert_eq!(entries(&wave), "SALU(5,0,1) VALU(7,0,1) CONTEXT(12,0,499) VALU(520,0,1)");
    assert_eq!(wave.anchors, [anchor(0, 256), anchor(1, 4096), anchor(3, 4100)]);
    assert_eq!(wave.contexts, 2);
}

#[test]
fn a_wave_with_no_end_lasts_past_its_last_instruction() {
    let wave = wave(Gfx12, "S@0 I143@10 V@11");
    assert_eq!((wave.end, wave.is_incomplete()), (10 + 64 + 4, true));
}

#[test]
fn a_long_wait_is_not_cut_to_amds_24_bits() {
    assert_eq!(entries(&wave(Gfx11, "S@0 V@1 M@5000000002")), "VALU(1,0,1) IMMED(2,5000000000,5000000001)");
}
