//! Compilers fold whatever modifier an instruction takes, so one that lowering overlooks gives a wrong result in silence.

use std::collections::BTreeSet;

use wavetank_isa::encoding::{Layout, Words};
use wavetank_isa::table::Opcode;
use wavetank_isa::{Decoder, Field, Format, Instruction};

use super::namesakes;
use crate::accuracy::matches;
use crate::lower::{Builder, lower};
use crate::mode::Mode;
use crate::uop::Uop;

const MODIFIERS: [Field; 9] = [
    Field::Clamp,
    Field::Omod,
    Field::Neg,
    Field::NegHi,
    Field::Abs,
    Field::OpSel,
    Field::OpSelHi,
    Field::ByteSel,
    Field::DstByteSel,
];

/// The instructions on which some modifiers have no effect.
const IGNORED: &[(&[Field], &[&str])] = &[
    // It only makes a comparison signal.
    (&[Field::Clamp], &["v_{cmp,cmpx}_*"]),
    // The result is an integer that is in range anyway.
    (&[Field::Clamp], &["v_*{min,max,med}*_{i,u}{16,32}", "v_cvt_pk*_{i,u}{8,16}_f{16,32}"]),
    (&[Field::Clamp, Field::Omod], &["v_{cvt,cvt_flr,cvt_floor,cvt_rpi,cvt_nearest,cvt_norm,frexp_exp}_{i,u}*"]),
    // The manuals say that it is ignored, or give it no meaning.
    (&[Field::Clamp], &["v_align*", "v_*{lshl,lshr,ashr}rev_*", "v_*mul_lo_u16", "v_{pack,pk_mov}_*", "v_dot2_f32_*"]),
    (&[Field::Clamp, Field::Omod], &["v_cvt*_f32_{fp,bf}8", "v_cvt_pk_{fp,bf}8_f16", "v_cvt_sr_pk_*"]),
    (&[Field::Omod], &["v_cvt_{pkrtz,pk_rtz}_*"]),
    // The sources do not count, or only a scale's exponent does.
    (&[Field::Neg, Field::Abs, Field::OpSel], &["v_{cmp,cmpx}_{f,t,tru}_*"]),
    (&[Field::Neg, Field::Abs], &["v_cvt_scalef32_*_{fp4,fp8,bf8}"]),
    // The sources are not floats.
    (&[Field::Neg, Field::NegHi], &["v_dot{4,8}_{i32_i,u32_u}{4,8}", "v_pk_mov_b32"]),
    (&[Field::NegHi], &["v_{dot4,dot8,wmma}_i32_*iu{4,8}"]),
    (&[Field::OpSelHi], &["v_pk_mov_b32", "v_wmma_{f16,bf16}_16x16x16_*"]),
    // Alone, it does nothing.
    (&[Field::OpSel, Field::OpSelHi], &["v_mfma_ld_scale_b32"]),
];

/// The micro-operations as text, unless the instruction is not modelled.
fn lowered(instruction: &Instruction) -> Option<Vec<String>> {
    let mut builder = Builder::new(instruction.processor(), instruction.wave_size(), Mode::default());
    lower(&mut builder, instruction, 0);
    let describe = |uop: &Uop| match uop {
        Uop::Vector(uop) => Some(format!("{:p} {:?}", uop.op, (uop.sources(), uop.results, uop.mask, uop.invert))),
        Uop::Scalar(uop) => Some(format!("{:?}", uop.sources)),
        Uop::Fill(_, lanes) => Some(format!("{lanes:?}")),
        Uop::Shuffle(uop) => Some(format!("{uop:?}")),
        Uop::Lane(uop) => Some(format!("{uop:?}")),
        Uop::Matrix(uop) => Some(format!("{uop:?}")),
        _ => None,
    };
    builder.uops.iter().map(describe).collect()
}

/// An opcode with a VGPR of its own for each operand, and without modifiers.
fn plain(layout: &Layout, opcode: u16) -> Words {
    let mut words = layout.blank();
    let fields =
        [(Field::Op, opcode.into()), (Field::Src0, 256 + 32), (Field::Src1, 256 + 64), (Field::Src2, 256 + 96)];
    for (field, value) in fields.into_iter().chain([(Field::OpSelHi, 7)]) {
        layout.bits(field).inspect(|bits| bits.set(&mut words, value));
    }
    words
}

/// The plain instruction, if it decodes. The sources that an opcode lacks may have to be zero.
fn decoded(decoder: Decoder, layout: &Layout, opcode: u16) -> Option<(Words, Instruction)> {
    let absent: [&[Field]; 3] = [&[], &[Field::Src2], &[Field::Src1, Field::Src2]];
    absent.into_iter().find_map(|fields| {
        let mut words = plain(layout, opcode);
        fields.iter().filter_map(|&field| layout.bits(field)).for_each(|bits| bits.set(&mut words, 0));
        Some((words, decode(decoder, words)?))
    })
}

fn decode(decoder: Decoder, words: Words) -> Option<Instruction> {
    decoder.decode(&words.map(u32::to_le_bytes).concat()).ok()
}

/// Each modifier that a listing of the opcode can show, and whether any of its bits changes the micro-operations.
fn effects(decoder: Decoder, layout: &Layout, opcode: u16) -> Option<Vec<(Field, bool)>> {
    let (words, instruction) = decoded(decoder, layout, opcode)?;
    let (uops, text) = (Some(lowered(&instruction)?), instruction.to_string());
    let effect = |field: Field| {
        let bits = instruction.field(field).and(layout.bits(field))?;
        let flipped = (0..bits.width()).filter_map(|bit| {
            let (mut words, value) = (words, bits.get(&words) ^ 1 << bit);
            bits.set(&mut words, value);
            decode(decoder, words).filter(|other| other.to_string() != text)
        });
        Some((field, flipped.map(|other| lowered(&other) != uops).max()?))
    };
    Some(MODIFIERS.into_iter().filter_map(effect).collect())
}

#[test]
fn every_modifier_has_an_effect_unless_it_is_listed() {
    let (mut overlooked, mut heeded) = (BTreeSet::new(), 0);
    for processor in namesakes() {
        let decoder = Decoder::new(processor, processor.default_wave_size());
        let layouts = Layout::all(processor.generation()).iter().filter(|layout| layout.extension.is_none());
        for layout in layouts.filter(|layout| matches!(layout.format, Format::Vop3 | Format::Vop3p)) {
            for opcode in Opcode::all(processor.family()).filter(|opcode| opcode.format == layout.format) {
                for (field, has_effect) in effects(decoder, layout, opcode.number).unwrap_or_default() {
                    let mut listed = IGNORED.iter().filter(|row| row.0.contains(&field)).flat_map(|row| row.1);
                    heeded += usize::from(has_effect);
                    if !has_effect && !listed.any(|pattern| matches(pattern, opcode.mnemonic)) {
                        overlooked.insert(format!("{field:?} of {} on {processor}", opcode.mnemonic));
                    }
                }
            }
        }
    }
    assert!(overlooked.is_empty(), "{overlooked:#?}");
    assert!(heeded > 9_000, "only {heeded} modifiers had an effect");
}
