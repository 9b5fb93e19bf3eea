//! Tests of the decoder and the printer against LLVM.

use anyhow::Result;
use fastrand::Rng;
use wavetank_isa::encoding::{Layout, Words};
use wavetank_isa::{Decoder, Extension, Family, Field, Format, Processor, WaveSize};

use super::llvm::{self, Line, Llvm};
use super::sweep::{crashes_llvm, sweep};
use super::{path, tables};

/// Passes on what LLVM finds legal among words that owe nothing to the tables, and so can show an opcode that they lack.
fn blind_sweep(
    llvm: Llvm,
    processor: Processor,
    wave_size: WaveSize,
    rounds: u32,
    mut visit: impl FnMut(&Words, Line),
) -> Result<()> {
    let family = processor.family();
    let llvm = llvm.disassembler(processor, wave_size)?;
    let mut rng = Rng::with_seed(processor.elf_machine().into());
    for &layout in Layout::all(family.generation()).iter().filter(|layout| layout.extension != Some(Extension::Sdwa)) {
        let Some(op) = layout.bits(Field::Op) else { continue };
        for round in 0..rounds << op.width() {
            let mut words = layout.blank();
            op.set(&mut words, round);
            for (field, bits) in layout.fields().filter(|&(field, _)| field != Field::Op) {
                let values = match field {
                    Field::Src0 | Field::Src1 | Field::Src2 => [0, 0, 128, 256, 256, 256],
                    _ if field < Field::Op => [0, 0, 0, 0x7c, 0x7d + rng.u32(..3), 0x7e],
                    _ => [0, 0, 0, 0, 1, u32::MAX],
                };
                // Zero is left out, so that it does not wipe a field that overlaps this one.
                if let Some(value) = rng.choice(values).filter(|&value| value != 0) {
                    bits.set(&mut words, value);
                }
            }
            let name = if matches!(family, Family::Gfx950 | Family::Gfx1250) && layout.format == Format::Vop3p {
                "f8f6f4"
            } else {
                ""
            };
            let safe = layout.matches(&words) && !crashes_llvm(family, layout, name, &words);
            if let Some(line) = safe.then(|| llvm.line(&words)).flatten().filter(|line| line.fits(layout)) {
                visit(&words, line);
            }
        }
    }
    Ok(())
}

/// Text may differ only where LLVM's own is wrong: where its assembler does not turn it back into the same bytes.
#[test]
#[ignore = "needs LLVM 22"]
fn every_opcode_prints_as_llvm_prints_it() {
    let llvm = Llvm::load(llvm::LIBRARY.as_ref()).unwrap();
    let rounds = std::env::var("SWEEP_ROUNDS").map_or(8, |rounds| rounds.parse().unwrap());
    let (mut compared, mut excused, mut wrong) = (0, 0, 0);
    for processor in Processor::namesakes() {
        for &wave_size in processor.capabilities().wave_sizes {
            let mut differing = Vec::new();
            let mut compare = |words: &Words, line: Line| {
                compared += 1;
                let code = words.map(u32::to_le_bytes);
                let ours = Decoder::new(processor, wave_size)
                    .decode(code.as_flattened())
                    .map(|ours| (ours.to_string(), ours.size()));
                if !ours.as_ref().is_ok_and(|(text, size)| (text, *size) == (&line.text, line.size)) {
                    differing.push((*words, line, ours));
                }
            };
            sweep(llvm, processor, wave_size, rounds, &mut compare).unwrap();
            blind_sweep(llvm, processor, wave_size, rounds, &mut compare).unwrap();
            let verdicts =
                llvm::round_trips(processor, wave_size, differing.iter().map(|(words, line, _)| (words, line)))
                    .unwrap();

            for ((words, line, ours), round_trips) in differing.iter().zip(verdicts) {
                if round_trips {
                    println!("{processor} {wave_size:?} {words:08x?}\t{:?}\t{ours:?}", (&line.text, line.size));
                    wrong += 1;
                } else {
                    excused += 1;
                }
            }
        }
    }
    println!("{compared} instructions compared; {excused} differ where LLVM's text does not assemble back");
    assert!(compared > 20_000 * rounds);
    assert_eq!(wrong, 0);
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_committed_tables_are_the_generated_ones() {
    for (name, text) in tables(Llvm::load(llvm::LIBRARY.as_ref()).unwrap()).unwrap() {
        assert!(std::fs::read_to_string(path(&name)).unwrap() == text, "{name} is stale; run `cargo xtask tables`");
    }
}
