//! Random instructions of every opcode, with LLVM's text for each.

use anyhow::Result;
use fastrand::Rng;
use wavetank_isa::encoding::{Bits, Layout, Meaning, Words};
use wavetank_isa::table::Opcode;
use wavetank_isa::{Family, Field, Processor, WaveSize};

use super::llvm::{self, Line, Llvm};
use super::seed;

/// Literals that equal an inline constant of some type, and some that do not.
const LITERALS: [u32; 11] =
    [0, 64, 65, 0xffff, 0xffff_fff0, 0x3c00, 0x3c00_3c00, 0x3f80, 0x3f80_0000, 0x3ff0_0000, 0x8000_0000];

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
pub fn crashes_llvm(family: Family, layout: &Layout, mnemonic: &str, words: &Words) -> bool {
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
                    if let Some(line) = llvm.line(&next).filter(|line| line.fits(layout)) {
                        visit(&next, line);
                        words = next;
                    }
                }
            }
        }
    }
    Ok(())
}
