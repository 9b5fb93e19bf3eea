//! Finds a legal instruction for an opcode, from which probes and random tests start.

use wavetank_isa::encoding::{Layout, Meaning, Words};
use wavetank_isa::{Extension, Family, Field, Format};

use super::llvm::Disassembler;

/// The opcode of `v_dual_mov_b32`, which fills the half of a dual instruction that is not under study.
const DUAL_MOV: u32 = 8;

/// The values to try in a field, the best first. The first turn on every optional operand.
fn choices(family: Family, layout: &Layout, field: Field) -> &'static [u32] {
    use Field::*;
    let Some(bits) = layout.bits(field) else { return &[0] };
    match (field, layout.format) {
        (Src0 | Src1 | Src2 | ScaleSrc0 | ScaleSrc1, _) if bits.width() == 9 => &[256, 0],
        (Src0, Format::Sop1) if bits.meaning == Meaning::Plain => &[0, 128],
        (OpSelHi, _) if layout.words < 4 => &[0, 7],
        (MatrixBFormat, _) if layout.words == 4 => &[0, 7],
        (Vdst, Format::Vop3) => &[0, 0x7e],
        (Abid, _) if layout.words == 4 => &[1],
        (DppCtrl, _) => &[0xe4, 0x151],
        (DstSel | Src0Sel | Src1Sel, _) => &[0, 6],
        (SdstEnable, _) => &[1],
        (Enable, _) => &[15],
        (Imm | SoffsetEnable | Offen | Glc | Th, _) => &[1, 0],
        (Sve, Format::Scratch) if family >= Family::Gfx942 => &[1, 0],
        (Gds | Unorm | R128 | Dim, _) | (Lds, Format::Mubuf | Format::Global) => &[0, 1],
        (Saddr | Soffset, _) => &[0, 0x7c, 0x7d, 0x7f],
        (Dmask, _) => &[1, 15, 3],
        (Vaddr4, _) => &[0, 0x7c],
        _ => &[0],
    }
}

/// The layout that `words` belongs to. A scale prefix counts as one only if `like` is one.
pub fn owner(family: Family, words: &Words, like: &Layout) -> Option<&'static Layout> {
    let scaled = |layout: &Layout| layout.extension == Some(Extension::Scale);
    Layout::all(family.generation())
        .iter()
        .copied()
        .find(|layout| layout.matches(words) && scaled(layout) == scaled(like))
}

/// An instruction with this opcode that LLVM finds legal. `other` is the other half of a dual format.
pub fn find(
    llvm: &Disassembler,
    family: Family,
    layout: &Layout,
    other: Option<&Layout>,
    opcode: u32,
) -> Option<Words> {
    let mut blank = layout.blank();
    for (half, opcode) in [(Some(layout), opcode), (other, DUAL_MOV)] {
        if let Some(bits) = half.and_then(|half| half.bits(Field::Op)) {
            bits.set(&mut blank, opcode);
        }
    }
    let choices: Vec<_> = layout
        .fields()
        .map(|(field, bits)| (bits, choices(family, layout, field)))
        .filter(|(_, values)| *values != [0])
        .collect();
    let count = choices.iter().map(|(_, values)| values.len()).product();
    let candidates = (0..count).map(|mut index| {
        let mut words = blank;
        for (bits, values) in &choices {
            bits.set(&mut words, values[index % values.len()]);
            index /= values.len();
        }
        words
    });
    // A large opcode number can spill into the bits that tell formats apart.
    if owner(family, &blank, layout)?.format != layout.format || !layout.matches(&blank) {
        return None;
    }
    candidates.into_iter().find(|words| llvm.line(words).is_some_and(|line| line.fits(layout)))
}
