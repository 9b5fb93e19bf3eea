//! One gfx9 wave, on the rules that the real captures reach seldom or never.

use wavetank_trace::token::{Field, Kind, TokenWriter, misc};
use wavetank_trace::wave::{Anchor, Options, Pc, Records, Wave, register};
use wavetank_trace::{Cause, Generation, Header};

use crate::{decode, entries, timeline};

/// Writes steps of the form `ACTION@time`: S launch, E end, A issued, W stalled, M immediate, In INST of type n,
/// Pn INST_PC of address n, X the warning of a save, C a WAVE_START that switches contexts.
fn trace(steps: &str) -> Vec<u8> {
    let mut writer = TokenWriter::new(Header::new(Generation::Gfx9));
    writer.write(0, Kind::RegCs, &[(Field::Me, 1), (Field::Address, register::PGM[0]), (Field::Data, 1)]).unwrap();
    for (action, time) in steps.split_whitespace().map(|step| step.split_once('@').unwrap()) {
        let number = action[1..].parse().unwrap_or(0);
        let (kind, field) = match &action[..1] {
            "S" => (Kind::WaveStart, (Field::Count, 64)),
            "C" => (Kind::WaveStart, (Field::Count, 65)),
            "W" => (Kind::Issue, (Field::Status, 1)),
            "A" => (Kind::Issue, (Field::Status, 2)),
            "M" => (Kind::Issue, (Field::Status, 3)),
            "I" => (Kind::Inst, (Field::Code, number)),
            "P" => (Kind::NewPc, (Field::Pc, number / 4)),
            "X" => (Kind::Misc, (Field::Type, misc::SAVE_CONTEXT)),
            _ => (Kind::WaveEnd, (Field::Slot, number)),
        };
        writer.write(time.parse().unwrap(), kind, &[field]).unwrap();
    }
    writer.finish()
}

fn wave(steps: &str) -> Wave {
    let [wave] = decode(&trace(steps)).waves.try_into().unwrap();
    wave
}

#[test]
fn stalls_and_waits() {
    let wave = wave("S@0 A@8 I1@16 W@20 A@32 I5@36 M@100 E@200");
    assert_eq!(entries(&wave), "SALU(8,0,4) VALU(20,12,16) IMMED(36,68,68)");
    assert_eq!(timeline(&wave), "IDLE 8, EXEC 12, STALL 12, EXEC 4, WAIT 68, EXEC 100");
    assert_eq!(wave.end, 204);
}

#[test]
fn a_replay_lengthens_the_instruction_that_it_retries() {
    let wave = wave("S@0 A@8 I2@8 A@12 I5@16 A@100 A@104 I21@104 I5@108 E@200");
    assert_eq!(entries(&wave), "VMEM(8,96,100) VALU(12,0,4) VALU(104,0,4)");
}

#[test]
fn an_export_is_no_instruction() {
    assert_eq!(entries(&wave("S@0 A@8 I8@12 A@16 I5@20 E@40")), "VALU(16,0,4)");
}

#[test]
fn a_trap_hides_its_handler() {
    let wave = wave("S@0 A@8 I7@8 P4096@12 A@16 I29@16 A@20 I1@24 E@28 I7@100 P4096@104 A@108 I5@112 E@200");
    assert_eq!(entries(&wave), "SALU(8,0,4) CONTEXT(16,0,88) VALU(108,0,4)");
    let anchor = |entry, address| Anchor { entry, pc: Pc { code_object: 0, address } };
    assert_eq!(wave.anchors, [anchor(0, 256), anchor(2, 4096), anchor(2, 4096)]);
}

#[test]
fn a_saved_wave_comes_back() {
    let back = wave("S@0 A@8 I5@12 X@16 C@20 E@24 C@500 I7@600 A@608 I5@612 E@700");
    assert_eq!((entries(&back).as_str(), back.contexts), ("VALU(8,0,4) CONTEXT(20,0,584) VALU(608,0,4)", 1));
    let gone = wave("S@0 A@8 I5@12 X@16 C@20 E@24");
    assert!(!gone.ended && !gone.is_incomplete());
}

#[test]
fn a_wave_may_lack_its_start_or_its_end() {
    let headless = wave("I5@8 A@12 I5@16 E@40");
    assert_eq!((headless.begin, entries(&headless).as_str(), headless.anchors.len()), (8, "VALU(12,0,4)", 0));
    let endless = wave("S@0 A@8 I5@12 A@16");
    assert_eq!((entries(&endless).as_str(), endless.end), ("VALU(8,0,4) UNRESOLVED(16,0,0)", 20));
    assert!(endless.is_incomplete());
}

#[test]
fn a_slot_that_does_not_exist_ends_decoding_but_keeps_what_came_before() {
    let (records, summary) = Records::decode(&trace("S@0 A@4 I5@8 E12@12 A@16"), &Options::default()).unwrap();
    assert_eq!(summary.fault.map(|fault| (fault.offset, fault.cause)), Some((24, Cause::NoSuchSlot(12))));
    assert_eq!(entries(&records.waves[0]), "VALU(4,0,4)");
}
