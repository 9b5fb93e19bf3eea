//! Random instructions of every opcode, with LLVM's text for each.

use anyhow::Result;
use fastrand::Rng;
use wavetank_isa::encoding::{Bits, Layout, Meaning, Words};
use wavetank_isa::table::Opcode;
use wavetank_isa::{Family, Field, Processor, WaveSize};

use super::llvm::{self, Line, Llvm};
use super::seed;

/// Literals that equal an inline constant of some type, and some that do not.
const LITERALS: [u32; 10] = [0, 64, 65, 0xffff, 0xffff_fff0, 0x3c00, 0x3f80, 0x3f80_0000, 0x3ff0_0000, 0x8000_0000];

fn random_value(rng: &mut Rng, field: Field, bits: Bits) -> u32 {
    match (field, rng.u32(..8)) {
        // LLVM 22 crashes on the reserved selects.
        (Field::DstSel | Field::Src0Sel | Field::Src1Sel, _) => rng.u32(..7),
        (Field::DstUnused, _) => rng.u32(..3),
        (_, 0) => 0,
        (Field::Simm16 | Field::Offset, 1..4) => rng.u32(..256),
        _ if field >= Field::Op || bits.meaning == Meaning::Vgpr => rng.u32(..),
        (_, 1) => 255,
        (_, 2) => rng.u32(124..128),
        (_, 3) => rng.u32(240..256),
        (_, 4) => rng.u32(..32) * 4,
        _ => rng.u32(..),
    }
}

/// The illegal operands on which LLVM 22 crashes.
fn crashes_llvm(family: Family, layout: &Layout, mnemonic: &str, words: &Words) -> bool {
    layout.fields().any(|(field, bits)| match (field, bits.get(words)) {
        (Field::Src0 | Field::Src1, ..256 | 496..) if mnemonic.ends_with("f8f6f4") => true,
        (_, 254 | 255) => field < Field::Op && !llvm::survives_literal(family, layout, mnemonic),
        _ => false,
    })
}

/// For every form of every opcode, tries `rounds` variations of its fields, and passes on those that LLVM finds legal.
pub fn sweep(
    llvm: Llvm,
    processor: Processor,
    wave_size: WaveSize,
    rounds: u32,
    mut visit: impl FnMut(&Words, Line),
) -> Result<()> {
    let family = processor.family();
    let llvm = llvm.disassembler(processor, wave_size)?;
    let mut rng = Rng::with_seed(processor.elf_machine().into());
    for &first in Layout::all(family.generation()) {
        let halves = [Some((first, first.dual)), first.dual.map(|y| (y, Some(first)))];
        for (layout, other) in halves.into_iter().flatten() {
            let fields: Vec<_> = layout.fields().filter(|&(field, _)| field != Field::Op).collect();
            for opcode in Opcode::all(family).filter(|opcode| opcode.format == layout.format) {
                let Some(signature) = opcode.signature(layout.extension) else { continue };
                let Some(mut words) = seed::find(&llvm, family, layout, other, opcode.number.into()) else { continue };
                // A walk that keeps each legal step reaches combinations that independent draws would rarely hit.
                for _ in 0..rounds {
                    let mut next = words;
                    for word in &mut next[usize::from(layout.words)..] {
                        *word = rng.choice(LITERALS).filter(|_| rng.bool()).unwrap_or(rng.u32(..));
                    }
                    for &(field, bits) in &fields {
                        if rng.usize(..fields.len() * if signature.uses(field) { 1 } else { 8 }) < 3 {
                            bits.set(&mut next, random_value(&mut rng, field, bits));
                        }
                    }
                    let same_layout = layout.matches(&next)
                        && seed::owner(family, &next, layout).is_some_and(|owner| owner.extension == layout.extension);
                    if !same_layout || crashes_llvm(family, layout, opcode.mnemonic, &next) {
                        continue;
                    }
                    if let Some(line) =
                        llvm.line(&next).filter(|line| line.is_legal() && line.size >= 4 * usize::from(layout.words))
                    {
                        visit(&next, line);
                        words = next;
                    }
                }
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use wavetank_isa::Decoder;

    use super::super::{llvm, namesakes};
    use super::*;

    /// For each text, the bytes that LLVM's assembler makes of it; none if it refuses.
    fn assemble<'a>(processor: Processor, wave_size: WaveSize, texts: impl Iterator<Item = &'a str>) -> Vec<Vec<u8>> {
        let source = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&source, texts.map(|text| format!(".byte 0\n{text}\n")).collect::<String>()).unwrap();
        let options = [format!("-mcpu={processor}"), format!("-mattr={}", llvm::features(processor, wave_size))];
        let mut assembler = Command::new("llvm-mc-22");
        let output = assembler
            .args(["-triple=amdgcn-amd-amdhsa", "-show-encoding"])
            .args(options)
            .arg(source.path())
            .output()
            .unwrap();
        let bytes = |part: &str| {
            let list = part.split_once("encoding: [")?.1.split_once(']')?.0;
            list.split(',')
                .map(|byte| u8::from_str_radix(byte.strip_prefix("0x")?, 16).ok())
                .collect::<Option<Vec<_>>>()
        };
        String::from_utf8_lossy(&output.stdout)
            .split(".byte")
            .skip(1)
            .map(|part| bytes(part).unwrap_or_default())
            .collect()
    }

    /// Text may differ only where LLVM's own is wrong: where its assembler does not turn it back into the same bytes.
    #[test]
    #[ignore = "needs LLVM 22"]
    fn every_opcode_prints_as_llvm_prints_it() {
        let llvm = Llvm::load(llvm::LIBRARY.as_ref()).unwrap();
        let rounds = std::env::var("SWEEP_ROUNDS").map_or(20, |rounds| rounds.parse().unwrap());
        let (mut compared, mut excused, mut wrong) = (0, 0, 0);
        for processor in namesakes() {
            for &wave_size in processor.capabilities().wave_sizes {
                let mut differing = Vec::new();
                let compare = |words: &Words, line: Line| {
                    compared += 1;
                    let code = words.map(u32::to_le_bytes);
                    let ours = Decoder::new(processor, wave_size)
                        .decode(code.as_flattened())
                        .map(|ours| (ours.to_string(), ours.size()));
                    if !ours.as_ref().is_ok_and(|(text, size)| (text, *size) == (&line.text, line.size)) {
                        differing.push((*words, line, ours));
                    }
                };
                sweep(llvm, processor, wave_size, rounds, compare).unwrap();
                let assembled = assemble(processor, wave_size, differing.iter().map(|(_, line, _)| line.text.as_str()));
                assert_eq!(assembled.len(), differing.len());
                for ((words, line, ours), bytes) in differing.iter().zip(assembled) {
                    if bytes == words.map(u32::to_le_bytes).as_flattened()[..line.size] {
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
}
