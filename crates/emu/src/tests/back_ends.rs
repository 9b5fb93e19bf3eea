//! Runs every opcode, with random fields, registers and modes, on each back end. All must leave the same bits behind,
//! and none may panic or touch memory that is not the device's.

use fastrand::Rng;
use wavetank_isa::{Decoder, Format, Instruction, Processor, Role};

use super::awkward_word;
use super::opcodes::{TARGETS, VGPRS, instructions};
use crate::exec::{Barrier, Block, Branch, Condition, Context, Span};
use crate::lower::{Builder, lower};
use crate::mode::Mode;
use crate::wave::{OwnedWave, Sreg, Vreg};
use crate::{Backend, Fault, Memory, MemoryKind};

/// The size of the allocation, and of LDS.
const BYTES: usize = 4096;
const SCRATCH: u32 = 256;
/// The bits of MODE that lead to registers beyond those that are filled.
const OTHER_REGISTERS: u32 = Mode::GPR_IDX_EN | 0xff << Mode::VGPR_MSB_FIELD;

/// Gives an instruction's address operands values that mostly lie in memory, in the patterns that have code of their own.
fn aim(instruction: &Instruction, wave: &mut OwnedWave, base: u64, rng: &mut Rng) {
    let scalar =
        |role| instruction.operand(role).map(|operand| Sreg(operand.number as u8)).filter(|first| first.0 < 100);
    let scratch = instruction.format() == Format::Scratch;
    for first in [Role::Saddr, Role::Sbase, Role::Srsrc].into_iter().filter_map(scalar) {
        wave.scalars(first)[..4].copy_from_slice(&[
            if scratch { 0 } else { base as u32 },
            (base >> 32) as u32,
            2048,
            3 << 28 | 0x27000,
        ]);
    }
    let Some(vaddr) = instruction.operand(Role::Vaddr) else { return };
    let flat = vaddr.dwords == 2 && instruction.format() != Format::Mubuf;
    let (first, stride, run) =
        (4 * rng.u64(..if scratch { 32 } else { 900 }), [0, 4, 4, 16, 1][rng.usize(..5)], 1 << rng.u32(2..7));
    for lane in 0..wave.lanes() {
        let address = first + stride * (lane as u64 % run) + if flat { base } else { 0 };
        for dword in 0..=u16::from(flat) {
            wave.lanes_mut(Vreg::VGPR.plus(vaddr.number % 256 + dword))[lane] = (address >> (32 * dword)) as u32;
        }
    }
}

/// All that an instruction can change.
#[derive(PartialEq)]
struct Outcome {
    registers: Vec<u32>,
    memory: Vec<u8>,
    fault: Option<(Fault, Option<usize>)>,
}

struct Bench {
    processor: Processor,
    wave: OwnedWave,
    memory: Memory,
    /// Global memory, LDS and scratch, one after another.
    arena: u64,
    contents: Vec<u8>,
}

impl Bench {
    fn run(&mut self, instruction: &Instruction, backend: Backend, seed: u64) -> Outcome {
        let (mut rng, wave) = (Rng::with_seed(seed), &mut self.wave);
        let in_memory = !["s_", "v_"].iter().any(|unit| instruction.mnemonic().starts_with(unit))
            || instruction.format() == Format::Smem;
        let span = if instruction.operands().any(|(_, operand)| operand.dwords > 4) { 40 } else { VGPRS + 4 };
        let vectors =
            [Vreg::VGPR, Vreg::AGPR].into_iter().flat_map(|first| (0..span).map(move |number| first.plus(number)));
        let lanes = wave.lanes();
        for register in vectors.clone() {
            wave.lanes_mut(register)[..lanes].fill_with(|| awkward_word(&mut rng));
        }
        (0..128).for_each(|number| wave.set_scalar(Sreg(number), awkward_word(&mut rng)));
        wave.set_scalar(Sreg::M0, rng.u32(..3));
        wave.set_scalar(Sreg::SCC, rng.u32(..2));
        wave.set_pair(Sreg::EXEC, [u64::MAX, u64::MAX, rng.u64(..), 1 << rng.u32(..64)][rng.usize(..4)]);
        wave.set_scalar(Sreg::MODE, if rng.bool() { 0x3f0 } else { rng.u32(..) & !OTHER_REGISTERS });
        aim(instruction, wave, self.arena, &mut rng);
        wave.scratch = self.arena + 2 * BYTES as u64;
        wave.repeats = 0;

        let mut builder = Builder::new(self.processor, wave.size(), Mode::of(wave));
        lower(&mut builder, instruction, 0);
        let block =
            Block::new(builder.uops, Branch { pc: 0, target: 0, condition: Condition::Always }, backend, wave.size());
        let mut context = Context::new(&self.memory, &(), self.processor.family(), SCRATCH);
        context.lds = Span { start: self.arena + BYTES as u64, length: BYTES as u64 };
        context.barrier = Barrier { members: 1, ..Barrier::default() };
        // The shortcuts only serve an instruction that has used the allocation before.
        for write in [false, true] {
            context.span(0, self.arena, write);
        }
        let mut memory = vec![0; if in_memory { self.contents.len() } else { 0 }];
        self.memory.write(self.arena, &self.contents[..memory.len()]).unwrap();
        // SAFETY: the block is alive, and made for this wave on an available back end.
        unsafe { block.entry().run(wave, &mut context) };
        self.memory.read(self.arena, &mut memory).unwrap();

        let mut registers: Vec<u32> =
            (0..128).map(Sreg).chain([Sreg::SCC]).map(|register| wave.scalar(register)).collect();
        vectors.for_each(|register| registers.extend(&wave.lanes_mut(register)[..lanes]));
        Outcome { registers, memory, fault: context.fault }
    }
}

fn agrees_with_portable_code(backend: Backend) {
    assert!(backend.is_available());
    let mut differing = Vec::new();
    for (name, wave_size) in TARGETS {
        let (processor, mut rng) = (Processor::from_name(name).unwrap(), Rng::with_seed(wave_size.lanes().into()));
        let contents: Vec<u8> =
            std::iter::repeat_with(|| rng.u8(..)).take(2 * BYTES + 64 * (SCRATCH as usize + 64)).collect();
        let memory = Memory::default();
        let arena = memory.allocate(contents.len() as u64, 1, MemoryKind::Device).unwrap().address;
        let mut bench = Bench { processor, wave: OwnedWave::new().unwrap(), memory, arena, contents };
        bench.wave.set_size(wave_size);
        let mut executed = 0;
        for instruction in instructions(Decoder::new(processor, wave_size), &mut rng) {
            // Clocks move on, and a register beyond those that are filled holds what an earlier case left there.
            let mnemonic = instruction.mnemonic();
            let reaches_far = instruction.operands().any(|(_, operand)| operand.number >= 256 + 2 * VGPRS)
                || mnemonic.contains("movrel");
            if ["time", "cycles", "getreg", "sendmsg"].iter().any(|clock| mnemonic.contains(clock)) || reaches_far {
                continue;
            }
            let seed = rng.u64(..);
            let want = bench.run(&instruction, Backend::Portable, seed);
            let got = bench.run(&instruction, backend, seed);
            executed += usize::from(want.fault.is_none());
            if got != want {
                let first = got.registers.iter().zip(&want.registers).find(|(got, want)| got != want);
                differing.push(format!("{name} {wave_size:?}: {instruction}: {first:x?}"));
            }
        }
        assert!(executed > 4000, "only {executed} instructions ran on {name}");
    }
    assert!(differing.is_empty(), "{} differ:\n{}", differing.len(), differing.join("\n"));
}

#[test]
#[ignore = "needs AVX2"]
fn avx2_agrees_with_portable_code() {
    agrees_with_portable_code(Backend::Avx2);
}

#[test]
#[ignore = "needs AVX-512"]
fn avx512_agrees_with_portable_code() {
    agrees_with_portable_code(Backend::Avx512);
}
