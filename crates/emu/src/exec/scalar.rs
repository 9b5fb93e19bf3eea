//! Steps of the scalar unit: arithmetic and loads.

use std::marker::PhantomData;

use wavetank_isa::Family;

use super::{Action, Context, Flow, Shortcut, Steps};
use crate::memory::pointer;
use crate::simd::Lanes;
use crate::uop::{ScalarUop, Uniform};
use crate::wave::{Sreg, Wave};
use crate::{Access, Fault};

/// A type that scalar operations read and write.
pub trait ScalarWord: Copy {
    fn read(wave: &Wave, register: Sreg, constant: u64) -> Self;
    fn write(self, wave: &mut Wave, register: Sreg);
    fn from_bits(bits: u64) -> Self;
    fn to_bits(self) -> u64;
}

macro_rules! scalar_words {
    ($($word:ty: $bits:ty, $get:ident, $set:ident;)*) => {$(
        impl ScalarWord for $word {
            #[inline(always)]
            fn read(wave: &Wave, register: Sreg, constant: u64) -> Self {
                (wave.$get(register) | constant as $bits) as Self
            }

            #[inline(always)]
            fn write(self, wave: &mut Wave, register: Sreg) {
                wave.$set(register, self as $bits);
            }

            fn from_bits(bits: u64) -> Self {
                bits as Self
            }

            fn to_bits(self) -> u64 {
                (self as $bits).into()
            }
        }
    )*};
}

scalar_words! {
    u32: u32, scalar, set_scalar;
    i32: u32, scalar, set_scalar;
    u64: u64, pair, set_pair;
    i64: u64, pair, set_pair;
}

/// An operand that an operation lacks.
impl ScalarWord for () {
    #[inline(always)]
    fn read(_: &Wave, _: Sreg, _: u64) {}

    #[inline(always)]
    fn write(self, _: &mut Wave, _: Sreg) {}

    fn from_bits(_: u64) {}

    fn to_bits(self) -> u64 {
        0
    }
}

/// The arithmetic of a scalar operation.
pub trait ScalarOperation {
    type A: ScalarWord;
    type B: ScalarWord;
    type Result: ScalarWord;

    fn apply(a: Self::A, b: Self::B, scc: &mut u32) -> Self::Result;
}

/// Each source is its register ORed with its constant. One of the two is zero.
struct Apply<Op> {
    constants: [u64; 2],
    registers: [Sreg; 2],
    result: Sreg,
    op: PhantomData<Op>,
}

pub fn push_scalar<Op: ScalarOperation>(steps: &mut Steps, uop: &ScalarUop) {
    let [a, b] = uop.sources.map(|source| match source {
        Uniform::Register(register) => (register, 0),
        Uniform::Constant(constant) => (Sreg::ZERO, constant),
    });
    steps.push(Apply::<Op> { constants: [a.1, b.1], registers: [a.0, b.0], result: uop.result, op: PhantomData });
}

impl<Op: ScalarOperation> Action for Apply<Op> {
    const VECTORISED: bool = false;

    #[inline(always)]
    fn run<V: Lanes>(&self, wave: &mut Wave, _: &mut Context<'_>) -> Flow {
        let a = Op::A::read(wave, self.registers[0], self.constants[0]);
        let b = Op::B::read(wave, self.registers[1], self.constants[1]);
        let mut scc = wave.scalar(Sreg::SCC);
        let result = Op::apply(a, b, &mut scc);
        wave.set_scalar(Sreg::SCC, scc);
        result.write(wave, self.result);
        Flow::Next
    }
}

/// A load into scalar registers. Fewer than four bytes are zero-extended.
#[derive(Clone, Copy, Debug)]
pub struct ScalarLoad {
    pub pc: u64,
    pub immediate: i32,
    pub result: Sreg,
    /// An address, or a buffer resource.
    pub base: Sreg,
    pub offset: Sreg,
    /// 1, 2, or up to 16 dwords.
    pub bytes: u8,
    pub buffer: bool,
}

pub fn push_load(steps: &mut Steps, load: ScalarLoad) {
    match (load.buffer, load.bytes) {
        (false, 4) => steps.push_with_shortcut(Dwords::<1>(load), load),
        (false, 8) => steps.push_with_shortcut(Dwords::<2>(load), load),
        (false, 12) => steps.push_with_shortcut(Dwords::<3>(load), load),
        (false, 16) => steps.push_with_shortcut(Dwords::<4>(load), load),
        (false, 32) => steps.push_with_shortcut(Dwords::<8>(load), load),
        _ => steps.push(load),
    }
}

impl ScalarLoad {
    /// The address that offsets are from, and for a buffer the least that is out of range.
    pub fn range(&self, wave: &Wave, family: Family) -> (u64, u64) {
        if !self.buffer {
            return (wave.pair(self.base), u64::MAX);
        }
        let (low, high) = (wave.pair(self.base), wave.pair(self.base.plus(2)));
        let (address_bits, stride, records) = match family {
            Family::Gfx1250 => (57, high >> 44, low >> 57 | (high & ((1 << 38) - 1)) << 7),
            _ => (48, low >> 48, high & u64::from(u32::MAX)),
        };
        (low & ((1 << address_bits) - 1), (stride & 0x3fff).max(1) * records)
    }

    #[inline(always)]
    pub fn offset(&self, wave: &Wave) -> u64 {
        u64::from(wave.scalar(self.offset)).wrapping_add_signed(self.immediate.into())
    }
}

impl Action for ScalarLoad {
    const VECTORISED: bool = false;
    const HEAVY: bool = true;

    fn run<V: Lanes>(&self, wave: &mut Wave, context: &mut Context<'_>) -> Flow {
        let size = u32::from(self.bytes).min(4);
        let (base, limit) = self.range(wave, context.family);
        let offset = self.offset(wave);
        for dword in 0..self.bytes.div_ceil(4).min(16) {
            let offset = offset.wrapping_add(4 * u64::from(dword));
            let address = base.wrapping_add(offset) & !u64::from(size - 1);
            let mut value = [0; 4];
            if !self.buffer || offset < limit {
                if context.span(self.pc, address, false).is_some_and(|span| span.holds(address, size)) {
                    // SAFETY: the span is mapped and holds these bytes, of which there are at most four.
                    unsafe { std::ptr::copy_nonoverlapping(pointer(address), value.as_mut_ptr(), size as usize) };
                } else if !context.forgives(address, false) {
                    return context.stop(
                        wave,
                        self.pc,
                        Fault::BadAddress { access: Access::Read, address, size },
                        None,
                    );
                }
            }
            wave.scalars(self.result)[usize::from(dword)] = u32::from_le_bytes(value);
        }
        Flow::Next
    }
}

/// The usual load: whole dwords, from where the instruction loaded before.
struct Dwords<const COUNT: usize>(ScalarLoad);

impl<const COUNT: usize> Shortcut for Dwords<COUNT> {
    type Slow = ScalarLoad;
    const VECTORISED: bool = false;

    #[inline(always)]
    fn attempt<V: Lanes>(&self, wave: &mut Wave, context: &Context<'_>) -> bool {
        let load = &self.0;
        let address = wave.pair(load.base).wrapping_add(load.offset(wave)) & !3;
        if !context.last_span(load.pc, false).holds(address, 4 * COUNT as u32) {
            return false;
        }
        // SAFETY: the span is mapped and holds these dwords, and the address is aligned.
        let dwords = unsafe { pointer(address).cast::<[u32; COUNT]>().read() };
        wave.scalars(load.result)[..COUNT].copy_from_slice(&dwords);
        true
    }
}
