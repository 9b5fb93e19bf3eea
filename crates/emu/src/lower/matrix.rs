//! The matrix instructions: MFMA and WMMA, dense, sparse and with block scales.

use wavetank_isa::{
    Family, Field, Generation, MatrixLayout, MatrixName, MatrixPlace, MatrixShape, Role, SmallFloat, Value as Place,
};

use super::builder::{Value, constant};
use super::memory::register;
use super::{Builder, Instruction, Result, UNKNOWN, Unsupported};
use crate::exec::{Element, Factor, MatrixUop, Product, Scales, Shuffle};
use crate::ops::small_float::{F32_FROM_E8M0, F32_FROM_SMALL};
use crate::ops::{convert, float, integer};
use crate::uop::{Source, Uop};
use crate::wave::{Sreg, Vreg};

const E8M0_ONE: u32 = 127;

pub fn lower(b: &mut Builder, instruction: &Instruction) -> Result {
    let name = MatrixName::of(instruction.mnemonic()).ok_or(UNKNOWN)?;
    b.active = Sreg::ONES;
    if name.result == "f64" {
        return doubles(b, instruction, name.shape);
    }
    for square in 0..(name.shape.m / name.shape.n) as u16 {
        let (mark, name) = (b.mark(), MatrixName { shape: MatrixShape { m: name.shape.n, ..name.shape }, ..name });
        Matrix { b, instruction, name, square }.lower()?;
        b.release(mark);
    }
    Ok(())
}

/// An instruction with square results, or one of the two squares of a taller one.
struct Matrix<'a> {
    b: &'a mut Builder,
    instruction: &'a Instruction,
    name: MatrixName<'a>,
    square: u16,
}

impl Matrix<'_> {
    fn field(&self, field: Field) -> u32 {
        self.instruction.field(field).unwrap_or(0) as u32
    }

    fn bit(&self, field: Field, index: usize) -> bool {
        self.field(field) >> index & 1 != 0
    }

    fn layout(&self, element_bits: u32) -> MatrixLayout {
        let (family, wave_size) = (self.b.processor.family(), self.b.wave_size);
        MatrixLayout { shape: self.name.shape, element_bits, family, wave_size }
    }

    fn flat(&self, place: MatrixPlace) -> u16 {
        (place.item * self.b.wave_size.lanes() + place.lane) as u16
    }

    fn lower(&mut self) -> Result {
        let MatrixShape { m, n, k, blocks, sparse } = self.name.shape;
        let results = (m * n * blocks / self.b.wave_size.lanes()) as u16;
        let factors = [self.factor(0)?, self.factor(1)?];
        let product = match self.name.scale_block {
            Some(run) => {
                Product::Scaled { scales: [self.scales(0, k / run)?, self.scales(1, k / run)?], run: run as u8 }
            }
            None if sparse => self.sparsity(factors[0].items)?,
            None => Product::Dense,
        };
        let addend = self.instruction.operand(if sparse { Role::Vdst } else { Role::Src2 }).ok_or(UNKNOWN)?;
        let addend = match self.b.value(addend, false)?.low {
            Source::Vector(first) => Source::Vector(first.plus(self.square * results)),
            uniform => uniform,
        };
        let place = |index: usize| self.flat(self.layout(32).result(index as u32 / m % blocks, index as u32 % m, 0));
        let uop = MatrixUop {
            factors,
            product,
            addend,
            result: register(self.instruction, Role::Vdst)?.plus(self.square * results),
            blocks: blocks as u8,
            side: m as u8,
            depth: k as u8,
            result_places: std::array::from_fn(place),
        };
        self.accumulate(uop, results);
        Ok(())
    }

    fn element(&self, index: usize) -> Result<Element> {
        let signed = self.bit(Field::Neg, index);
        Ok(match self.name.factors[index] {
            "f32" => Element::F32,
            "xf32" => Element::Xf32,
            "f16" => Element::F16,
            "bf16" => Element::Bf16,
            "i8" => Element::Integer { bits: 8, signed: true },
            "iu8" => Element::Integer { bits: 8, signed },
            "iu4" => Element::Integer { bits: 4, signed },
            "f8f6f4" => {
                let [mfma, wmma] = [[Field::Cbsz, Field::MatrixAFormat], [Field::Blgp, Field::MatrixBFormat]][index];
                let format = SmallFloat::MATRIX_FORMATS.get((self.field(mfma) | self.field(wmma)) as usize);
                Element::Small(*format.ok_or(Unsupported(Some("this format")))?)
            }
            name => Element::Small(SmallFloat::named(name, self.b.processor).ok_or(UNKNOWN)?),
        })
    }

    fn factor(&mut self, index: usize) -> Result<Factor> {
        let (MatrixShape { n, k, blocks, sparse, .. }, element) = (self.name.shape, self.element(index)?);
        let layout = self.layout(element.bits());
        let places: [MatrixPlace; 128] = std::array::from_fn(|at| match at as u32 {
            at if sparse && index == 0 => layout.sparse_factor(0, at % (k / 2)),
            at => layout.factor(at / k % blocks, 0, at % k),
        });
        let mut factor = Factor {
            register: register(self.instruction, [Role::Src0, Role::Src1][index])?,
            element,
            items: places.iter().map(|place| place.item + 1).max().unwrap_or(0) as u8,
            used_lanes: places.iter().map(|place| place.lane + n).max().unwrap_or(0).next_multiple_of(16) as u8,
            places: places.map(|place| self.flat(place)),
        };
        if index == 0 {
            factor.register = factor.register.plus(self.square * factor.dwords());
        }
        factor.register = self.modified(index, &factor);
        Ok(factor)
    }

    /// The registers of A or B, after MFMA's broadcasts and WMMA's negations.
    fn modified(&mut self, index: usize, factor: &Factor) -> Vreg {
        let broadcasts = !self.name.shape.sparse && self.name.factors[index] != "f8f6f4";
        let (block, pattern) = (self.name.shape.m, self.field(Field::Blgp));
        let (group, chosen) = (block << self.field(Field::Cbsz), self.field(Field::Abid));
        let source = |lane: u32| match (index, pattern) {
            // Each group of 2^CBSZ neighbouring blocks reads one of its own.
            (0, _) => (lane - lane % group + chosen * block + lane % block) % 64,
            (_, 0) => lane,
            (_, 1 | 2) => lane % 32 + 32 * (pattern - 1),
            (_, 3) => (lane + 16) % 64,
            _ => lane % 16 + 16 * (pattern & 3),
        };
        let [low, high] = [Field::Neg, Field::NegHi].map(|field| u32::from(self.bit(field, index)));
        let signs = match factor.element.bits() {
            32 => low << 31,
            16 => low << 15 | high << 31,
            _ => 0,
        };
        let b = &mut *self.b;
        let selector = (broadcasts && (0..64).any(|lane| source(lane) != lane)).then(|| b.lane_table(source));
        if selector.is_none() && signs == 0 {
            return factor.register;
        }
        b.gather(factor.dwords(), |b, dword| match selector {
            Some(selector) => {
                let shuffle = b.shuffle_of(factor.register.plus(dword), selector, Sreg::ONES);
                b.shuffle(shuffle)
            }
            None => b.apply(&integer::XOR, &[factor.register.plus(dword).into(), constant(signs)]),
        })
    }

    fn sparsity(&self, items: u8) -> Result<Product> {
        let key = match self.b.processor.family() {
            Family::Gfx1250 if self.instruction.flag(Field::IndexKey) => return Err(Unsupported(Some("index_key"))),
            _ if self.field(Field::Cbsz) & 3 != 0 => 0,
            _ => self.field(Field::Abid) | self.field(Field::IndexKey),
        };
        Ok(Product::Sparse {
            index: register(self.instruction, Role::Src2)?,
            first_bit: (key * 2 * u32::from(items) % 32) as u8,
        })
    }

    fn scales(&mut self, index: usize, runs: u32) -> Result<Scales> {
        let operand = self.instruction.operand([Role::ScaleSrc0, Role::ScaleSrc1][index]).ok_or(UNKNOWN)?;
        let (word, is_mfma) = (self.b.value(operand, false)?, self.b.generation() == Generation::Gfx9);
        let chosen_byte = u32::from(self.bit(Field::OpSel, index)) + 2 * u32::from(self.bit(Field::OpSelHi, index));
        let format = match self.field([Field::MatrixAScaleFormat, Field::MatrixBScaleFormat][index]) {
            0 => None,
            1 => Some(SmallFloat::E5m3),
            2 => Some(SmallFloat::E4m3),
            _ => return Err(Unsupported(Some("this format"))),
        };
        let dwords = if is_mfma { 1 } else { runs as u16 };
        let register = self.b.gather(dwords, |b, item| {
            let (word, shift) = match (word.low, operand.value) {
                (_, Place::Float(_)) if is_mfma => (word, 23),
                _ if is_mfma => (word, 8 * chosen_byte),
                (Source::Vector(first), _) => (first.plus(item / 4).into(), 8 * u32::from(item % 4)),
                (_, Place::Integer(0)) => return b.apply(&F32_FROM_E8M0, &[constant(E8M0_ONE), constant(0)]),
                _ => (word, 0),
            };
            match format {
                None => b.apply(&F32_FROM_E8M0, &[word, constant(shift)]),
                Some(format) => {
                    // A scale has no sign.
                    let bits = b.apply(
                        &integer::BFE_U,
                        &[word, constant(shift), constant(8 - format.facts().sign.count_ones())],
                    );
                    b.apply(&F32_FROM_SMALL, &[bits, constant(0), constant(format as u32)])
                }
            }
        });
        let upper_lanes = match index {
            0 if self.instruction.mnemonic().contains("32x16") => self.square.into(),
            _ => self.field([Field::MatrixAScale, Field::MatrixBScale][index]),
        };
        let places = std::array::from_fn(|run| self.flat(self.layout(8).scale(16 * upper_lanes, run as u32 % runs)));
        Ok(Scales { register, places })
    }

    /// Adds the step, between the conversions of C and of D if those need any.
    fn accumulate(&mut self, mut uop: MatrixUop, results: u16) {
        let MatrixName { addend: addend_type, result: result_type, .. } = self.name;
        let (addend, destination, is_float) = (uop.addend, uop.result, result_type != "i32");
        let saturates = !is_float && self.instruction.flag(Field::Clamp);
        let modifies = is_float && !self.name.shape.sparse;
        let (neg, abs) = (modifies && self.bit(Field::Neg, 2), modifies && self.bit(Field::NegHi, 2));
        // The step writes D a part at a time, which must not change what it has yet to read.
        let is_shifted = |from: Vreg, to: Vreg| from.since(to).is_some_and(|distance| (1..results).contains(&distance));
        let overlaps = match (uop.product, addend) {
            (Product::Sparse { index, .. }, _) => {
                index.plus(1).since(destination).is_some_and(|distance| distance <= results)
            }
            (_, Source::Vector(first)) => is_shifted(first, destination) || is_shifted(destination, first),
            _ => false,
        };
        if !(result_type.ends_with("16") || saturates || neg || abs || overlaps) {
            return self.b.push(Uop::Matrix(Box::new(uop)));
        }
        // gfx11 keeps a 16-bit element in the half of each register that `op_sel` chooses, and gfx12 packs them.
        let (generation, high_halves) = (self.b.generation(), self.bit(Field::OpSel, 2));
        let place = |ty: &str, item: u16| match generation {
            _ if !ty.ends_with("16") => (item, 0),
            Generation::Gfx12 => (item / 2, 16 * u32::from(item % 2)),
            _ => (item, 16 * u32::from(high_halves)),
        };
        let addend_at = |item: u16| match (addend, place(addend_type, item)) {
            (Source::Vector(first), (index, offset)) => (Value::from(first.plus(index)), offset),
            _ => (addend.into(), 0),
        };
        let b = &mut *self.b;
        let sums = b.gather(results, |b, item| {
            let (word, offset) = addend_at(item);
            let mut value = match addend_type {
                "f16" => b.apply(&convert::F32_FROM_F16, &[word, constant(offset)]),
                "bf16" => b.widen_bf16(word, offset),
                _ if saturates => constant(0),
                _ => word,
            };
            for (_, op, bits) in
                [(abs, &integer::AND, !(1 << 31)), (neg, &integer::XOR, 1 << 31)].into_iter().filter(|row| row.0)
            {
                value = b.apply(op, &[value, constant(bits)]);
            }
            value
        });
        (uop.addend, uop.result) = (Source::Vector(sums), sums);
        b.push(Uop::Matrix(Box::new(uop)));
        let limits = b.processor.family() == Family::Gfx1250 && b.mode.fp16_overflow_clamps();
        for item in 0..results {
            let (mark, (index, offset), sum) = (b.mark(), place(result_type, item), Value::from(sums.plus(item)));
            let register = destination.plus(index);
            let value = if result_type.ends_with("16") {
                let half = b.nearest_half(sum, result_type == "bf16", limits);
                b.apply(&integer::INSERT, &[register.into(), half, constant(offset), constant(0xffff << offset)])
            } else if saturates {
                b.apply(&integer::ADD_SATURATING_I, &[sum, addend_at(item).0])
            } else {
                sum
            };
            b.copy(register, value, Sreg::ONES);
            b.release(mark);
        }
    }
}

/// Each lane fetches the factors of its own results. BLGP's bits negate A, B and C.
fn doubles(b: &mut Builder, instruction: &Instruction, shape: MatrixShape) -> Result {
    let layout = MatrixLayout { shape, element_bits: 64, family: b.processor.family(), wave_size: b.wave_size };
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
    let fetch = |b: &mut Builder, dwords: [Value; 2], selector: Vreg, add: u32| {
        let [low, high] = dwords.map(|dword| {
            let source = b.in_register(dword);
            let shuffle = b.shuffle_of(source, selector, Sreg::ONES);
            b.shuffle(Shuffle { add, ..shuffle })
        });
        Value::pair(low, high)
    };
    // For the first result in each lane, the lanes that hold its factors at K = 0. Later results lie four rows on.
    let mut origins = [[0; 2]; 64];
    for at in 0..shape.blocks * 4 * shape.n {
        let (block, row, column) = (at / shape.n / 4, at / shape.n % 4, at % shape.n);
        origins[layout.result(block, row, column).lane as usize % 64] =
            [row, column].map(|index| layout.factor(block, index, 0).lane);
    }
    let [rows, columns] = [0, 1].map(|factor| b.lane_table(|lane| origins[lane as usize][factor]));
    let along_k = [0, 1, 2, 3].map(|k| layout.factor(0, 0, k).lane);
    let (left, right) = (operand(b, 0, 0)?, operand(b, 1, 0)?);
    let right = along_k.map(|step| fetch(b, right, columns, step));
    let results = b.temporaries(shape.m as u16 / 2);
    for item in 0..shape.m as u16 / 4 {
        let mark = b.mark();
        let [low, high] = operand(b, 2, item)?;
        let mut sum = Value::pair(low, high);
        for (step, right) in along_k.into_iter().zip(right) {
            let left = fetch(b, left, rows, step + 4 * u32::from(item));
            sum = b.apply(&float::FMA_F64, &[left, right, sum]);
        }
        (0..2).for_each(|dword| b.copy(results.plus(2 * item + dword), sum.dword(dword.into()), Sreg::ONES));
        b.release(mark);
    }
    b.write_all(register(instruction, Role::Vdst)?, results, shape.m as u16 / 2);
    Ok(())
}
