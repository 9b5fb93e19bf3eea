//! Random instances of every opcode, and which opcodes are modelled.

use std::collections::BTreeMap;

use fastrand::Rng;
use wavetank_isa::encoding::{Layout, Words};
use wavetank_isa::table::Opcode;
use wavetank_isa::{Decoder, Field, Instruction, Processor, WaveSize};

use super::awkward_word;
use crate::Fault;
use crate::exec::SystemUop;
use crate::lower::{Builder, lower};
use crate::mode::Mode;
use crate::uop::Uop;

const ROUNDS: usize = 4;
/// Random vector operands are drawn from so few registers that they often overlap.
pub const VGPRS: u16 = 6;

pub const TARGETS: [(&str, WaveSize); 5] = [
    ("gfx942", WaveSize::Wave64),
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
            let attempts = std::iter::repeat_with(|| {
                let bytes: Vec<u8> =
                    random_words(layout, opcode.number, rng).iter().flat_map(|word| word.to_le_bytes()).collect();
                decoder.decode(&bytes).ok()
            });
            all.extend(attempts.take(2 * ROUNDS).flatten().take(ROUNDS));
        }
    }
    all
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
    words[usize::from(layout.words).min(4)] |= awkward_word(rng);
    words
}

/// Parts of the mnemonics that are not modelled. `docs/emulator.md` lists them for users.
const UNMODELLED: &[&str] = &[
    // Graphics, images and ray tracing.
    "image_",
    "exp",
    "v_interp",
    "v_mullit",
    "_param_load",
    "_direct_load",
    "ds_bvh",
    "_gs_reg",
    "ordered",
    "ds_gws",
    // Formatted buffers, and other rare memory instructions.
    "_format_",
    "_block",
    "_load_tr_",
    "ds_condxchg",
    "s_store",
    "s_atomic",
    "s_buffer_store",
    "s_buffer_atomic",
    "s_scratch",
    // Sparse matrices, and the small f64 ones.
    "smfmac",
    "swmmac",
    "v_mfma_f64_4x4",
    // Rare moves.
    "v_swaprel",
    // Trap handlers, debuggers, dynamic registers, named barriers and old forms of control flow.
    "s_rfe",
    "s_sethalt",
    "s_setkill",
    "s_sendmsghalt",
    "s_endpgm_saved",
    "s_code_end",
    "s_setvskip",
    "s_alloc_vgpr",
    "s_get_barrier_state",
    "s_barrier_init",
    "s_barrier_join",
    "s_barrier_leave",
    "s_subvector_loop",
    "_fork",
    "s_cbranch_join",
    "v_illegal",
];

#[test]
fn every_opcode_is_modelled_but_for_those_listed() {
    let mut modelled = BTreeMap::new();
    for (name, wave_size) in TARGETS {
        let processor = Processor::from_name(name).unwrap();
        for instruction in instructions(Decoder::new(processor, wave_size), &mut Rng::with_seed(0)) {
            let mut builder = Builder::new(processor, wave_size, Mode::default());
            lower(&mut builder, &instruction, 0);
            let unknown = matches!(
                builder.uops[..],
                [Uop::System(SystemUop::Fault { fault: Fault::Unsupported { detail: None, .. }, .. })]
            );
            *modelled.entry((instruction.mnemonic(), name)).or_insert(false) |= !unknown;
        }
    }
    let missing: Vec<_> = modelled.into_iter().filter(|(_, modelled)| !modelled).map(|(opcode, _)| opcode).collect();
    let unlisted: Vec<_> =
        missing.iter().filter(|(mnemonic, _)| !UNMODELLED.iter().any(|part| matches(mnemonic, part))).collect();
    let stale: Vec<_> =
        UNMODELLED.iter().filter(|part| !missing.iter().any(|(mnemonic, _)| matches(mnemonic, part))).collect();
    assert!(unlisted.is_empty() && stale.is_empty(), "not modelled: {unlisted:?}\nlisted, but modelled: {stale:?}");
}

fn matches(mnemonic: &str, part: &str) -> bool {
    if part == "exp" { mnemonic.starts_with(part) } else { mnemonic.contains(part) }
}
