//! Every matrix instruction of every target, on small whole numbers whose sums are exact.

use fastrand::Rng;
use half::{bf16, f16};
use wavetank_isa::encoding::Layout;
use wavetank_isa::table::Opcode;
use wavetank_isa::{
    Decoder, Family, Field, Generation, Instruction, MatrixLayout, MatrixName, MatrixPlace, MatrixShape, Role,
    SmallFloat, Value,
};

use super::namesakes;
use crate::exec::{Block, Branch, Condition, Context};
use crate::lower::{Builder, lower};
use crate::mode::Mode;
use crate::wave::{OwnedWave, Vreg};
use crate::{Backend, Memory};

const FACTORS: [Role; 2] = [Role::Src0, Role::Src1];

/// Its operands lie apart, its integers are signed, and its formats are random.
fn instance(decoder: Decoder, opcode: &Opcode, rng: &mut Rng) -> Option<Instruction> {
    let (family, mixed) = (decoder.processor().family(), opcode.mnemonic.ends_with("f8f6f4"));
    let mut format = |field| (field, if mixed { rng.u32(..5) } else { 0 });
    let formats = [Field::Cbsz, Field::Blgp, Field::MatrixAFormat, Field::MatrixBFormat].map(&mut format);
    let registers = [Field::Vdst, Field::Src0, Field::Src1, Field::Src2, Field::ScaleSrc0, Field::ScaleSrc1];
    let others = [(Field::Op, opcode.number.into()), (Field::Neg, if opcode.mnemonic.contains("_iu") { 3 } else { 0 })];
    Layout::all(family.generation()).iter().filter(|layout| layout.format == opcode.format).find_map(|layout| {
        let mut words = layout.blank();
        for (field, value) in others
            .into_iter()
            .chain(formats.into_iter().filter(|_| mixed))
            .chain(registers.into_iter().zip((256..).step_by(32)))
        {
            layout.bits(field).inspect(|bits| bits.set(&mut words, value));
        }
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        decoder.decode(&bytes).ok().filter(|instruction| instruction.mnemonic() == opcode.mnemonic)
    })
}

/// The width and the bits of a number.
fn encode(ty: &str, small: Option<SmallFloat>, value: f32) -> (u32, u64) {
    match (ty, small) {
        (_, Some(format)) => (format.bits(), format.round(value, false).into()),
        ("f64", _) => (64, f64::from(value).to_bits()),
        ("f32" | "xf32", _) => (32, value.to_bits().into()),
        ("f16", _) => (16, f16::from_f32(value).to_bits().into()),
        ("bf16", _) => (16, bf16::from_f32(value).to_bits().into()),
        _ => (ty.trim_start_matches(['i', 'u']).parse().unwrap(), value as i64 as u64),
    }
}

struct Case {
    instruction: Instruction,
    name: MatrixName<'static>,
    wave: OwnedWave,
}

impl Case {
    fn first(&self, role: Role) -> Vreg {
        match self.instruction.operand(role).unwrap().value {
            Value::Vgpr(number) => Vreg::VGPR.plus(number),
            Value::Agpr(number) => Vreg::AGPR.plus(number),
            value => panic!("{}: {value:?}", self.instruction),
        }
    }

    fn put(&mut self, first: Vreg, place: MatrixPlace, (width, bits): (u32, u64)) {
        for bit in 0..width {
            let at = place.item * width + bit;
            self.wave.lanes_mut(first.plus(at as u16 / 32))[place.lane as usize] |=
                ((bits >> bit) as u32 & 1) << (at % 32);
        }
    }

    fn layout(&self, element_bits: u32) -> MatrixLayout {
        let shape = MatrixShape { m: self.name.shape.n, ..self.name.shape };
        MatrixLayout { shape, element_bits, family: self.instruction.processor().family(), wave_size: self.wave.size() }
    }

    /// Fills one row of A or column of B, and gives its numbers, scaled.
    fn line(&mut self, factor: usize, block: u32, index: u32, rng: &mut Rng) -> Vec<f32> {
        let (MatrixShape { n, k, sparse, .. }, ty) = (self.name.shape, self.name.factors[factor]);
        let fields = [[Field::Cbsz, Field::MatrixAFormat], [Field::Blgp, Field::MatrixBFormat]][factor];
        let chosen = fields.into_iter().find_map(|field| self.instruction.field(field)).filter(|_| ty == "f8f6f4");
        let small = chosen
            .map(|code| SmallFloat::MATRIX_FORMATS[code as usize])
            .or(SmallFloat::named(ty, self.instruction.processor()));
        let (first, layout) = (self.first(FACTORS[factor]), self.layout(encode(ty, small, 0.0).0));
        let mut line: Vec<f32> = (0..k).map(|_| rng.i8(-3..=3).into()).collect();
        for at in 0..k {
            if !(sparse && factor == 0) {
                let place = layout.factor(block, index % n, at);
                self.put(
                    first,
                    MatrixPlace { item: place.item + index / n * k / 2, ..place },
                    encode(ty, small, line[at as usize]),
                );
            } else if at % 4 == 0 {
                let kept = [[0, 1], [0, 2], [0, 3], [1, 2], [1, 3], [2, 3]][rng.usize(..6)];
                (0..4).filter(|column| !kept.contains(column)).for_each(|column| line[(at + column) as usize] = 0.0);
                for (stored, column) in (at / 2..).zip(kept) {
                    self.put(
                        first,
                        layout.sparse_factor(index, stored),
                        encode(ty, small, line[(at + column) as usize]),
                    );
                    self.put(self.first(Role::Src2), layout.sparse_factor(index, stored), (2, column.into()));
                }
            }
        }
        for (run, values) in (0..).zip(
            self.name
                .scale_block
                .iter()
                .flat_map(|&size| (0..k as usize).step_by(size as usize).map(move |at| at..at + size as usize))
                .collect::<Vec<_>>(),
        ) {
            let exponent = rng.i32(-2..=2);
            line[values].iter_mut().for_each(|value| *value *= 2_f32.powi(exponent));
            self.put(
                self.first([Role::ScaleSrc0, Role::ScaleSrc1][factor]),
                layout.scale(index, run),
                (8, (127 + exponent) as u64),
            );
        }
        line
    }

    /// Puts an element of C or D in its place.
    fn put_result(&mut self, first: Vreg, ty: &str, [block, row, column]: [u32; 3], value: f32) {
        let ((mut width, bits), side) = (encode(ty, None, value), self.name.shape.n);
        if self.instruction.processor().generation() == Generation::Gfx11 {
            width = 32;
        }
        let place = self.layout(width.max(32)).result(block, row % side, column);
        self.put(first, MatrixPlace { item: place.item + row / side * 8, ..place }, (width, bits));
    }

    fn comes_out_right(mut self, backend: Backend, rng: &mut Rng) -> bool {
        let MatrixName { shape: MatrixShape { m, n, blocks, sparse, .. }, addend, result, .. } = self.name;
        let (c, wanted) = (self.first(if sparse { Role::Vdst } else { Role::Src2 }), Vreg::VGPR.plus(200));
        for block in 0..blocks {
            let [rows, columns] = [(0, m), (1, n)].map(|(factor, count)| {
                (0..count).map(|index| self.line(factor, block, index, rng)).collect::<Vec<_>>()
            });
            for (row, column) in (0..m).flat_map(|row| (0..n).map(move |column| (row, column))) {
                let start = f32::from(rng.i8(-9..=9));
                let sum =
                    rows[row as usize].iter().zip(&columns[column as usize]).fold(start, |sum, (a, b)| sum + a * b);
                self.put_result(c, addend, [block, row, column], start);
                self.put_result(wanted, result, [block, row, column], sum);
            }
        }
        let (processor, size, memory) = (self.instruction.processor(), self.wave.size(), Memory::default());
        let mut builder = Builder::new(processor, size, Mode::default());
        lower(&mut builder, &self.instruction, 0);
        let block = Block::new(builder.uops, Branch { pc: 0, target: 0, condition: Condition::Always }, backend, size);
        // SAFETY: the block is alive, and made for this wave on an available back end.
        unsafe { block.entry().run(&mut self.wave, &mut Context::new(&memory, &(), processor.family(), 0)) };
        let dwords = (m * n * blocks * encode(result, None, 0.0).0 / 32) as usize;
        let [got, wanted] = [self.first(Role::Vdst), wanted].map(|first| self.wave.lanes_mut(first)[..dwords].to_vec());
        got == wanted
    }
}

#[test]
fn every_matrix_instruction_multiplies() {
    let (mut rng, mut count) = (Rng::with_seed(0), 0);
    let is_rdna4 = |opcode: &Opcode| Opcode::all(Family::Gfx1201).any(|other| other.mnemonic == opcode.mnemonic);
    for processor in namesakes() {
        let opcodes =
            Opcode::all(processor.family()).filter_map(|opcode| Some((opcode, MatrixName::of(opcode.mnemonic)?)));
        // LLVM decodes RDNA 4's matrix instructions on gfx1250, which lacks them.
        for (opcode, name) in opcodes.filter(|(opcode, _)| processor.family() != Family::Gfx1250 || !is_rdna4(opcode)) {
            for &wave_size in processor.capabilities().wave_sizes {
                for _ in 0..if opcode.mnemonic.ends_with("f8f6f4") { 12 } else { 1 } {
                    let instruction =
                        instance(Decoder::new(processor, wave_size), opcode, &mut rng).expect(opcode.mnemonic);
                    let mut case = Case { instruction, name, wave: OwnedWave::new().unwrap() };
                    case.wave.set_size(wave_size);
                    assert!(
                        case.comes_out_right(Backend::best(), &mut rng),
                        "{processor} {wave_size:?}: {instruction}"
                    );
                    count += 1;
                }
            }
        }
    }
    assert!(count > 300, "{count}");
}
