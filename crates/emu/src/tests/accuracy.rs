//! The table of accuracies against what is lowered, and against the page of the manual that is made from it.

use std::collections::BTreeSet;
use std::fmt::Write;

use fastrand::Rng;
use wavetank_isa::encoding::Layout;
use wavetank_isa::table::Opcode;
use wavetank_isa::{Decoder, Instruction};

use super::namesakes;
use super::opcodes::instances;
use crate::accuracy::{TABLE, matches};
use crate::exec::SystemUop;
use crate::lower::{Builder, lower};
use crate::mode::Mode;
use crate::uop::Uop;
use crate::{Accuracy, Fault};

fn has_semantics(instruction: &Instruction) -> bool {
    let mut builder = Builder::new(instruction.processor(), instruction.wave_size(), Mode::default());
    lower(&mut builder, instruction, 0);
    !matches!(builder.uops[..], [Uop::System(SystemUop::Fault { fault: Fault::Unsupported { .. }, .. })])
}

/// Of all messages, random fields would hardly name an interrupt or the clock.
fn with_known_message(decoder: Decoder, instruction: Instruction) -> Option<Instruction> {
    let word = match instruction.mnemonic() {
        "s_sendmsg" => instruction.words()[0] & !0xffff | 1,
        "s_sendmsg_rtn_b32" | "s_sendmsg_rtn_b64" => instruction.words()[0] & !0xff | 0x83,
        _ => return Some(instruction),
    };
    decoder.decode(&word.to_le_bytes()).ok()
}

#[test]
fn every_opcode_has_semantics_unless_the_table_says_that_it_is_unsupported() {
    let (mut rng, mut wrong) = (Rng::with_seed(0), BTreeSet::new());
    for processor in namesakes() {
        let (decoder, generation) = (Decoder::new(processor, processor.default_wave_size()), processor.generation());
        for opcode in Opcode::all(processor.family()) {
            let supported = !matches!(Accuracy::of(opcode.mnemonic, generation), Accuracy::Unsupported(_));
            // Random fields often name a register or a message that does not exist, so one instance is enough.
            let layouts = Layout::all(generation).iter().filter(|layout| layout.format == opcode.format);
            let modelled = layouts.filter(|layout| opcode.signature(layout.extension).is_some()).any(|&layout| {
                // Some operations can only be the second half of a dual instruction.
                let attempts =
                    instances(decoder, layout, opcode.number, &mut rng).take(if supported { 2000 } else { 8 });
                let names = |instruction: &Instruction| {
                    [Some(*instruction), instruction.dual()].map(|half| Some(half?.mnemonic()))
                };
                attempts.flatten().filter_map(|instruction| with_known_message(decoder, instruction)).any(
                    |instruction| names(&instruction).contains(&Some(opcode.mnemonic)) && has_semantics(&instruction),
                )
            });
            if modelled != supported {
                wrong.insert(format!(
                    "{} on {processor} {}",
                    opcode.mnemonic,
                    if modelled { "is modelled" } else { "lacks semantics" }
                ));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn every_pattern_names_an_opcode() {
    let opcodes: BTreeSet<&str> =
        namesakes().flat_map(|processor| Opcode::all(processor.family())).map(|opcode| opcode.mnemonic).collect();
    for pattern in TABLE.iter().flat_map(|row| row.mnemonics) {
        assert!(opcodes.iter().any(|mnemonic| matches(pattern, mnemonic)), "{pattern}");
    }
    assert!(matches("v_{a,b}*_f32", "v_b_x_f32") && !matches("v_{a,b}*_f32", "v_c_f32") && !matches("exp", "export"));
}

fn page() -> Result<String, std::fmt::Error> {
    let mut page = String::from(
        "<!-- @generated from crates/emu/src/accuracy.rs by `WAVETANK_TEST_UPDATE=1 cargo test -p wavetank-emu accuracy` -->
# How exact each instruction is

An instruction that is not on this page is exact: AMD's manuals define it to the bit, and wavetank follows them.
[The emulated GPU](emulator.md#what-the-manuals-leave-open) lists the few readings that nothing else has confirmed.

In a name, `*` stands for any text, and `{a,b}` for each of its words.

## Approximate

A card may differ in the last places. `wavetank run --approximate` names those that a program executes.

| Instructions | wavetank's result is within |
|---|---|
",
    );
    let names =
        |patterns: &[&str]| patterns.iter().map(|pattern| format!("`{pattern}`")).collect::<Vec<_>>().join(", ");
    for row in TABLE {
        if let Accuracy::Approximate(bound) = row.accuracy {
            writeln!(page, "| {} | {bound} |", names(row.mnemonics))?;
        }
    }
    page += "\n## Unsupported\n\nEach stops the run, by name and address.\n\n| Instructions | Purpose |\n|---|---|\n";
    for row in TABLE {
        if let Accuracy::Unsupported(purpose) = row.accuracy {
            writeln!(page, "| {} | {purpose} |", names(row.mnemonics))?;
        }
    }
    page += "\n## Mnemonics by target\n\n| Target | Exact | Approximate | Unsupported |\n|---|---|---|---|\n";
    for processor in namesakes() {
        let mnemonics: BTreeSet<&str> = Opcode::all(processor.family()).map(|opcode| opcode.mnemonic).collect();
        let mut counts = [0; 3];
        for mnemonic in mnemonics {
            counts[match Accuracy::of(mnemonic, processor.generation()) {
                Accuracy::Exact => 0,
                Accuracy::Approximate(_) => 1,
                Accuracy::Unsupported(_) => 2,
            }] += 1;
        }
        writeln!(page, "| {processor} | {} | {} | {} |", counts[0], counts[1], counts[2])?;
    }
    Ok(page)
}

#[test]
fn the_page_of_the_manual_is_up_to_date() {
    let (path, page) = (concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/instructions.md"), page().unwrap());
    if std::env::var_os("WAVETANK_TEST_UPDATE").is_some() {
        std::fs::write(path, &page).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == page, "run the command in the first line of {path}");
}
