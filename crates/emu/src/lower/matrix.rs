//! The dense matrix instructions: MFMA and WMMA.

use wavetank_isa::{Field, Float8, Generation, Instruction, MatrixLayout, MatrixPlace, MatrixShape, Role};

use super::builder::{Value, constant};
use super::memory::register;
use super::{Builder, Result, UNKNOWN};
use crate::exec::{Element, MatrixUop, Shuffle};
use crate::ops::{VectorOp, convert, float, integer};
use crate::uop::{Source, Uop};
use crate::wave::{Sreg, Vreg};

pub fn lower(b: &mut Builder, instruction: &Instruction) -> Result {
    let mnemonic = instruction.mnemonic();
    if mnemonic == "v_mfma_f64_16x16x4_f64" {
        return doubles(b, instruction);
    }
    let shape = MatrixShape::of(mnemonic).ok_or(UNKNOWN)?;
    let words: Vec<&str> = mnemonic.split('_').collect();
    let (result_type, inputs) = (words[2], &words[if shape.blocks > 1 { 5 } else { 4 }..]);
    let bit = |field, index: usize| instruction.field(field).unwrap_or(0) >> index & 1 != 0;
    let [a, c] = [0, 1].map(|index| element(b, inputs[index.min(inputs.len() - 1)], bit(Field::Neg, index)));
    let elements = [a?, c?];
    let (generation, wave_size) = (b.generation(), b.wave_size);
    let layout = MatrixLayout { shape, element_bits: elements[0].bits(), generation, wave_size };
    let lanes = wave_size.lanes();
    let flat = |place: MatrixPlace| (place.item * lanes + place.lane) as u16;
    let factor_places =
        std::array::from_fn(|i| flat(layout.factor(i as u32 / shape.k % shape.blocks, 0, i as u32 % shape.k)));
    let result_places =
        std::array::from_fn(|i| flat(layout.result(i as u32 / shape.m % shape.blocks, i as u32 % shape.m, 0)));
    let items = factor_places.iter().map(|&place| u32::from(place) / lanes + 1).max().unwrap_or(0);
    let used_lanes = factor_places.iter().map(|&place| u32::from(place) % lanes + shape.m).max().unwrap_or(0);
    let results = (shape.m * shape.n * shape.blocks / lanes) as u16;

    let dwords = (items * layout.element_bits).div_ceil(32) as u16;
    let factors = [
        (factor(b, instruction, 0, dwords, elements[0])?, elements[0]),
        (factor(b, instruction, 1, dwords, elements[1])?, elements[1]),
    ];
    let destination = register(instruction, Role::Vdst)?;
    let addend = b.value(instruction.operand(Role::Src2).ok_or(UNKNOWN)?, false)?;
    let addend_at = |index: u16| match addend.low {
        Source::Vector(first) => first.plus(index).into(),
        _ => addend,
    };
    let mut uop = MatrixUop {
        factors,
        items: items as u8,
        used_lanes: used_lanes.next_multiple_of(16) as u8,
        addend: addend.low,
        result: destination,
        blocks: shape.blocks as u8,
        side: shape.m as u8,
        depth: shape.k as u8,
        factor_places,
        result_places,
    };

    let narrow = matches!(result_type, "f16" | "bf16");
    let saturates = result_type == "i32" && instruction.flag(Field::Clamp);
    let (neg, abs) = (result_type != "i32" && bit(Field::Neg, 2), result_type != "i32" && bit(Field::NegHi, 2));
    if !(narrow || saturates || neg || abs) {
        b.push(Uop::Matrix(Box::new(uop)));
        return Ok(());
    }
    // gfx11 keeps a 16-bit element in the half of each register that `op_sel` chooses, and gfx12 packs them.
    let place = |item: u16| match generation {
        _ if !narrow => (item, 0),
        Generation::Gfx12 => (item / 2, 16 * u32::from(item % 2)),
        _ => (item, 16 * u32::from(bit(Field::OpSel, 2))),
    };
    let sums = b.temporaries(results);
    for item in 0..results {
        let (index, offset) = place(item);
        let offset = if matches!(addend.low, Source::Vector(_)) { offset } else { 0 };
        let mut value = match result_type {
            "f16" => b.apply(&convert::F32_FROM_F16, &[addend_at(index), constant(offset)]),
            "bf16" if offset == 0 => b.apply(&integer::SHL, &[addend_at(index), constant(16)]),
            "bf16" => b.apply(&integer::AND, &[addend_at(index), constant(0xffff_0000)]),
            _ if saturates => constant(0),
            _ => addend_at(index),
        };
        for (_, op, bits) in
            [(abs, &integer::AND, !(1 << 31)), (neg, &integer::XOR, 1 << 31)].into_iter().filter(|row| row.0)
        {
            value = b.apply(op, &[value, constant(bits)]);
        }
        b.copy(sums.plus(item), value, Sreg::ONES);
    }
    (uop.addend, uop.result) = (Source::Vector(sums), sums);
    b.push(Uop::Matrix(Box::new(uop)));
    for item in 0..results {
        let ((index, offset), sum) = (place(item), Value::from(sums.plus(item)));
        let register = destination.plus(index);
        let value = if narrow {
            let narrowing: &'static VectorOp =
                if result_type == "f16" { &convert::F16_FROM_F32 } else { &convert::BF16_FROM_F32 };
            let half = b.apply(narrowing, &[sum]);
            b.apply(&integer::INSERT, &[register.into(), half, constant(offset), constant(0xffff << offset)])
        } else if saturates {
            b.apply(&integer::ADD_SATURATING_I, &[sum, addend_at(index)])
        } else {
            sum
        };
        b.copy(register, value, Sreg::ONES);
    }
    Ok(())
}

/// Doubles have a layout of their own: `A[i][k]` is in lane `16k + i`, `B[k][j]` in lane `16k + j`, and `D[i][j]` is
/// item `i / 4` of lane `16 (i % 4) + j`. BLGP's bits negate A, B and C.
fn doubles(b: &mut Builder, instruction: &Instruction) -> Result {
    b.active = Sreg::ONES;
    let negated = instruction.field(Field::Blgp).unwrap_or(0);
    let operand = |b: &mut Builder, index: usize, item: u16| {
        let value = b.value(instruction.operand([Role::Src0, Role::Src1, Role::Src2][index]).ok_or(UNKNOWN)?, true)?;
        let [low, mut high] = match value.low {
            Source::Vector(first) => [0, 1].map(|dword| first.plus(2 * item + dword).into()),
            _ => [value.dword(0), value.dword(1)],
        };
        if negated >> index & 1 != 0 {
            high = b.apply(&integer::XOR, &[high, constant(1 << 31)]);
        }
        Ok([low, high])
    };
    let fetch = |b: &mut Builder, dwords: [Value; 2], selector: Vreg, add: u16| {
        let [low, high] = dwords.map(|dword| {
            let source = b.in_register(dword);
            let shuffle = b.shuffle_of(source, selector, Sreg::ONES);
            b.shuffle(Shuffle { add: add.into(), ..shuffle })
        });
        Value::pair(low, high)
    };
    let (rows, columns) = (b.lane_table(|lane| lane / 16), b.lane_table(|lane| lane % 16));
    let (left, right) = (operand(b, 0, 0)?, operand(b, 1, 0)?);
    let right = [0, 1, 2, 3].map(|k| fetch(b, right, columns, 16 * k));
    for item in 0..4 {
        let [low, high] = operand(b, 2, item)?;
        let mut sum = Value::pair(low, high);
        for (k, right) in (0..).zip(right) {
            let left = fetch(b, left, rows, 16 * k + 4 * item);
            sum = b.apply(&float::FMA_F64, &[left, right, sum]);
        }
        b.write(register(instruction, Role::Vdst)?.plus(2 * item), sum);
    }
    Ok(())
}

fn element(b: &Builder, name: &str, neg: bool) -> Result<Element> {
    Ok(match name {
        "f32" => Element::F32,
        "xf32" => Element::Xf32,
        "f16" => Element::F16,
        "bf16" => Element::Bf16,
        "i8" => Element::Integer { bits: 8, signed: true },
        "iu8" => Element::Integer { bits: 8, signed: neg },
        "iu4" => Element::Integer { bits: 4, signed: neg },
        _ => Element::Float8(Float8::named(name, b.processor).ok_or(UNKNOWN)?),
    })
}

/// The registers of A or B, after MFMA's broadcasts and WMMA's negations.
fn factor(b: &mut Builder, instruction: &Instruction, index: usize, dwords: u16, element: Element) -> Result<Vreg> {
    let first = register(instruction, [Role::Src0, Role::Src1][index])?;
    let field = |field| instruction.field(field).unwrap_or(0) as u32;
    let (size, chosen, pattern) = (64 >> field(Field::Cbsz).min(6), field(Field::Abid), field(Field::Blgp));
    let source = |lane: u32| match (index, pattern) {
        (0, _) => (lane % size + size * chosen) % 64,
        (_, 0) => lane,
        (_, 1 | 2) => lane % 32 + 32 * (pattern - 1),
        (_, 3) => (lane + 16) % 64,
        _ => lane % 16 + 16 * (pattern & 3),
    };
    let signs = (field(Field::Neg) >> index & 1) << 15 | (field(Field::NegHi) >> index & 1) << 31;
    let signs = if element.bits() == 16 { signs } else { 0 };
    let selector = (0..64).any(|lane| source(lane) != lane).then(|| b.lane_table(source));
    if selector.is_none() && signs == 0 {
        return Ok(first);
    }
    let copy = b.temporaries(dwords);
    for dword in 0..dwords {
        let value = match selector {
            Some(selector) => {
                let shuffle = b.shuffle_of(first.plus(dword), selector, Sreg::ONES);
                b.shuffle(shuffle)
            }
            None => b.apply(&integer::XOR, &[first.plus(dword).into(), constant(signs)]),
        };
        b.copy(copy.plus(dword), value, Sreg::ONES);
    }
    Ok(copy)
}
