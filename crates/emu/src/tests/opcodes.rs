//! Random instances of every opcode.

use fastrand::Rng;
use wavetank_isa::encoding::{Layout, Words};
use wavetank_isa::table::Opcode;
use wavetank_isa::{Decoder, Field, Instruction, WaveSize};

use super::awkward_word;

const ROUNDS: usize = 4;
/// Random vector operands are drawn from so few registers that they often overlap.
pub const VGPRS: u16 = 6;

pub const TARGETS: [(&str, WaveSize); 8] = [
    ("gfx908", WaveSize::Wave64),
    ("gfx950", WaveSize::Wave64),
    ("gfx1012", WaveSize::Wave32),
    ("gfx1250", WaveSize::Wave32),
    ("gfx1100", WaveSize::Wave32),
    ("gfx1100", WaveSize::Wave64),
    ("gfx1201", WaveSize::Wave32),
    ("gfx1201", WaveSize::Wave64),
];

/// Every form of every opcode that decodes, several times over.
pub fn instructions(decoder: Decoder, rng: &mut Rng) -> Vec<Instruction> {
    let family = decoder.processor().family();
    let mut all = Vec::new();
    for &layout in Layout::all(family.generation()) {
        for opcode in Opcode::all(family).filter(|opcode| opcode.format == layout.format) {
            all.extend(instances(decoder, layout, opcode.number, rng).take(2 * ROUNDS).flatten().take(ROUNDS));
        }
    }
    all
}

/// Endless attempts at one form of one opcode.
pub fn instances(
    decoder: Decoder,
    layout: &Layout,
    opcode: u16,
    rng: &mut Rng,
) -> impl Iterator<Item = Option<Instruction>> {
    std::iter::repeat_with(move || {
        let bytes: Vec<u8> = random_words(layout, opcode, rng).iter().flat_map(|word| word.to_le_bytes()).collect();
        decoder.decode(&bytes).ok()
    })
}

fn random_words(layout: &Layout, opcode: u16, rng: &mut Rng) -> Words {
    let mut words = layout.blank();
    for (field, bits) in layout.fields().chain(layout.dual.into_iter().flat_map(Layout::fields)) {
        let value = match field {
            Field::Op => rng.u32(..12),
            Field::Src0 | Field::Src1 | Field::Src2 if bits.width() == 9 && rng.u32(..4) != 0 => {
                256 + rng.u32(..u32::from(VGPRS))
            }
            Field::Src0 | Field::Src1 | Field::Src2 if bits.width() == 9 => rng.u32(..256),
            Field::Saddr if rng.bool() => {
                if layout.bits(Field::Scc).is_some() {
                    127
                } else {
                    124
                }
            }
            _ if field < Field::Op => rng.u32(..u32::from(VGPRS)),
            Field::Offset => 4 * rng.u32(..16),
            Field::DppCtrl => rng.u32(0xf0..0x170),
            Field::Gds | Field::Tfe => 0,
            _ if rng.bool() => 0,
            _ => rng.u32(..),
        };
        bits.set(&mut words, value);
    }
    layout.bits(Field::Op).inspect(|bits| bits.set(&mut words, opcode.into()));
    if let Some(bits) = layout.dual.and_then(|dual| dual.bits(Field::Op)).filter(|_| rng.bool()) {
        bits.set(&mut words, opcode.into());
        layout.bits(Field::Op).inspect(|bits| bits.set(&mut words, 0));
    }
    words[usize::from(layout.words).min(4)] |= awkward_word(rng);
    words
}
