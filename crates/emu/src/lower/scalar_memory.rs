//! Scalar memory instructions. Stores and atomics are those of the vector unit, done by one lane.

use wavetank_isa::{Family, Field, Generation, Role};

use super::builder::scalar_register;
use super::memory::{Width, atomic_named};
use super::{Builder, Instruction, Result, UNKNOWN};
use crate::exec::{Address, LaneUop, ScalarLoad, Space, Transfer};
use crate::ops::scalar;
use crate::uop::{Source, Uniform, Uop};
use crate::wave::{Sreg, Vreg};

pub fn lower(b: &mut Builder, instruction: &Instruction) -> Result {
    let mnemonic = instruction.mnemonic();
    let (buffer, scratch) = (mnemonic.starts_with("s_buffer_"), mnemonic.starts_with("s_scratch_"));
    let mut words = mnemonic.splitn(3 + usize::from(buffer || scratch), '_').skip(1 + usize::from(buffer || scratch));
    let (verb, rest) = words.next().zip(words.next()).ok_or(UNKNOWN)?;
    let data = scalar_register(instruction.operand(Role::Sdata).ok_or(UNKNOWN)?)?;
    let has_immediate = b.generation() != Generation::Gfx9 || instruction.flag(Field::Imm);
    let immediate = instruction.field(Field::Offset).filter(|_| has_immediate).unwrap_or(0);
    let (base, mut offset) =
        (b.scalar_operand(instruction, Role::Sbase)?, b.scalar_operand(instruction, Role::Soffset)?);
    if scratch {
        offset = b.scalar_value(scalar::MUL_WIDE, offset, 64);
    }
    let place = Place { base, offset, immediate, buffer };
    match verb {
        "load" => {
            let Width { bytes, signed, .. } = Width::parse(rest)?;
            if !buffer && b.processor.family() == Family::Gfx1250 && instruction.flag(Field::ScaleOffset) {
                offset = b.scalar_value(scalar::MUL_WIDE, offset, u64::from(bytes));
            }
            b.push(Uop::ScalarLoad(ScalarLoad { pc: b.pc, immediate, result: data, base, offset, bytes, buffer }));
            if signed {
                b.scalar(scalar::named("sext", if bytes == 1 { "i8" } else { "i16" }).ok_or(UNKNOWN)?, data, data, 0);
            }
        }
        "store" => {
            for dword in 0..Width::parse(rest)?.bytes / 4 {
                let word = b.snapshot(Source::Scalar(data.plus(dword)).into());
                Place { immediate: immediate + 4 * i32::from(dword), ..place }.access(b, Transfer::Store, word, 4);
            }
        }
        "atomic" => {
            let (op, dwords) = atomic_named(b, rest)?;
            let words = b.gather(2 * dwords, |_, dword| Source::Scalar(data.plus(dword as u8)).into());
            let result = instruction.flag(Field::Glc).then(|| b.gather(dwords, |_, _| Source::Constant(0).into()));
            place.access(b, Transfer::Atomic { op, other: words.plus(dwords), result }, words, 4 * dwords as u8);
            for (old, dword) in result.into_iter().flat_map(|old| (0..dwords).map(move |dword| (old, dword))) {
                b.push(Uop::Lane(LaneUop::Read {
                    result: data.plus(dword as u8),
                    source: old.plus(dword),
                    lane: Sreg::ZERO,
                }));
            }
        }
        _ => return Err(UNKNOWN),
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Place {
    /// An address, or a buffer resource.
    base: Sreg,
    offset: Sreg,
    immediate: i32,
    buffer: bool,
}

impl Place {
    fn access(self, b: &mut Builder, transfer: Transfer, data: Vreg, bytes: u8) {
        let mark = b.mark();
        let offset = b.scalar_value(scalar::MUL_WIDE, self.offset, 1);
        b.scalar(scalar::ADD_64, offset, offset, i64::from(self.immediate) as u64);
        let (mut start, mut lanes) = (self.base, Uniform::Constant(1));
        if self.buffer {
            start = b.scalar_value(scalar::AND_64, self.base, (1 << 48) - 1);
            let size = b.scalar_value(scalar::BUFFER_BYTES, self.base.plus(1), self.base.plus(2));
            lanes = b.scalar_value(scalar::LESS_64, offset, size).into();
        }
        let base = b.scalar_value(scalar::ADD_64, start, offset);
        b.scalar(scalar::AND_64, base, base, !3);
        let address = Address { space: Space::Global { base }, register: Vreg::ZERO, immediate: 0 };
        b.with_exec(lanes, |b| b.access(address, transfer, data, bytes));
        b.release(mark);
    }
}
