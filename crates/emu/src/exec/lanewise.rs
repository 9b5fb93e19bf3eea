//! The step that applies a vector operation to every lane.

use std::marker::PhantomData;

use super::{Action, Context, Flow, Steps};
use crate::ops::{MAX_INPUTS, integer};
use crate::simd::{Lanes, Mask};
use crate::uop::{Source, VectorUop};
use crate::wave::{ROW_LANES, Slot, Sreg, Vreg, Wave};

/// The arithmetic of a vector operation.
pub trait Lanewise {
    const OUTPUTS: usize;
    const READS_CARRY: bool;
    const WRITES_FLAGS: bool;
    /// Otherwise `apply` is only ever given one lane.
    const VECTORISED: bool;

    fn apply<V: Lanes>(inputs: &[V; MAX_INPUTS], carry: Mask<V>) -> ([V; 2], Mask<V>);
}

/// An operation compiled for one choice of which inputs are the same in all lanes.
#[derive(Clone, Copy)]
pub struct Variant {
    /// One bit for each input.
    uniform: u8,
    push: fn(&mut Steps, &VectorUop),
}

impl Variant {
    pub const fn new<Op: Lanewise, const INPUTS: usize, const UNIFORM: u8>() -> Self {
        Self {
            uniform: UNIFORM,
            push: |steps, uop| {
                let operands = Operands::new(uop, steps);
                if steps.is_wave64() {
                    steps.push(Apply::<Op, INPUTS, UNIFORM, 2>(operands, PhantomData));
                } else {
                    steps.push(Apply::<Op, INPUTS, UNIFORM, 1>(operands, PhantomData));
                }
            },
        }
    }
}

/// Adds the best variant for the sources, after spreading over a register those that it does not take as they are.
pub fn push(steps: &mut Steps, uop: &VectorUop) {
    let is_uniform = |source: &Source| !matches!(source, Source::Vector(_));
    let uniform = uop.sources().iter().rev().fold(0, |bits, source| bits << 1 | u8::from(is_uniform(source)));
    let fitting = uop.op.variants.iter().filter(|variant| variant.uniform & !uniform == 0);
    let variant = fitting.max_by_key(|variant| variant.uniform.count_ones()).unwrap_or(&uop.op.plain);
    let mut uop = *uop;
    for input in (0..uop.op.inputs).filter(|input| (uniform & !variant.uniform) >> input & 1 != 0) {
        let mut register = Vreg::ZERO;
        if uop.sources[input] != Source::Constant(0) {
            register = Vreg::SPLAT.plus(input as u16);
            let sources = [uop.sources[input]; MAX_INPUTS];
            push(steps, &VectorUop { op: &integer::MOV, sources, results: [register; 2], mask: Sreg::ONES, ..uop });
        }
        uop.sources[input] = Source::Vector(register);
    }
    (variant.push)(steps, &uop);
}

#[derive(Clone, Copy)]
struct Operands<const INPUTS: usize> {
    /// A uniform input is its scalar register ORed with its constant. One of the two is zero.
    inputs: [SlotOrConstant; INPUTS],
    results: [Slot; 2],
    scalars: [Sreg; INPUTS],
    mask: Sreg,
    carry: Sreg,
    flags: Sreg,
    invert: bool,
}

#[derive(Clone, Copy)]
union SlotOrConstant {
    slot: Slot,
    constant: u32,
}

impl<const INPUTS: usize> Operands<INPUTS> {
    #[inline(never)]
    fn new(uop: &VectorUop, steps: &Steps) -> Self {
        Self {
            inputs: std::array::from_fn(|input| match uop.sources[input] {
                Source::Vector(register) => SlotOrConstant { slot: register.slot(steps.wave_size) },
                Source::Scalar(_) => SlotOrConstant { constant: 0 },
                Source::Constant(constant) => SlotOrConstant { constant },
            }),
            scalars: std::array::from_fn(|input| match uop.sources[input] {
                Source::Scalar(register) => register,
                _ => Sreg::ZERO,
            }),
            results: uop.results.map(|register| register.slot(steps.wave_size)),
            mask: uop.mask,
            carry: uop.carry,
            flags: uop.flags,
            invert: uop.invert,
        }
    }
}

struct Apply<Op, const INPUTS: usize, const UNIFORM: u8, const ROWS: usize>(Operands<INPUTS>, PhantomData<Op>);

impl<Op: Lanewise, const INPUTS: usize, const UNIFORM: u8, const ROWS: usize> Apply<Op, INPUTS, UNIFORM, ROWS> {
    /// Works on one row, and gives the flags of all its lanes.
    #[inline(always)]
    fn row<V: Lanes, const MASKED: bool>(
        operands: &Operands<INPUTS>,
        wave: &mut Wave,
        inputs: &mut [V; MAX_INPUTS],
        row: usize,
    ) -> u32 {
        let mask = if MASKED { wave.row_mask(operands.mask, row) } else { u32::MAX };
        let carry = if Op::READS_CARRY { wave.row_mask(operands.carry, row) } else { 0 };
        let file = wave.file();
        let mut flags = 0;
        for chunk in 0..ROW_LANES / V::COUNT {
            let first = chunk * V::COUNT;
            if V::COUNT == 1 && mask >> first & 1 == 0 {
                continue;
            }
            let lane = row * ROW_LANES + first;
            for (index, input) in inputs.iter_mut().enumerate().take(INPUTS) {
                if UNIFORM >> index & 1 == 0 {
                    // SAFETY: an input that is not uniform holds a slot, and a slot has all the wave's lanes.
                    *input = unsafe { V::load(file.at(operands.inputs[index].slot).add(lane)) };
                }
            }
            let (results, truths) = Op::apply(inputs, Mask::from_bits(carry, first));
            for (result, slot) in results.into_iter().zip(operands.results).take(Op::OUTPUTS) {
                let place = file.at(slot).wrapping_add(lane);
                // SAFETY: a slot has all the wave's lanes.
                unsafe {
                    if MASKED && V::COUNT > 1 {
                        Mask::from_bits(mask, first).merge(result, place)
                    } else {
                        result.store(place)
                    }
                }
            }
            flags |= truths.bits() << first;
        }
        flags
    }
}

impl<Op: Lanewise, const INPUTS: usize, const UNIFORM: u8, const ROWS: usize> Action
    for Apply<Op, INPUTS, UNIFORM, ROWS>
{
    const VECTORISED: bool = Op::VECTORISED;

    #[inline(always)]
    fn run<V: Lanes>(&self, wave: &mut Wave, _: &mut Context<'_>) -> Flow {
        let operands = self.0;
        let mut inputs = [V::splat(0); MAX_INPUTS];
        for (index, input) in inputs.iter_mut().enumerate().take(INPUTS) {
            if UNIFORM >> index & 1 != 0 {
                // SAFETY: both fields of the union are plain words.
                *input = V::splat(wave.scalar(operands.scalars[index]) | unsafe { operands.inputs[index].constant });
            }
        }
        let (mask, all) = if ROWS == 2 {
            (wave.pair(operands.mask), u64::MAX)
        } else {
            (wave.scalar(operands.mask).into(), u32::MAX.into())
        };
        let mut flags = 0;
        // One lane at a time there is nothing to blend, so one version of the loop does.
        if const { V::COUNT > 1 } && (mask == all || Op::OUTPUTS == 0) {
            for row in 0..ROWS {
                flags |= u64::from(Self::row::<V, false>(&operands, wave, &mut inputs, row)) << (ROW_LANES * row);
            }
        } else {
            for row in 0..ROWS {
                flags |= u64::from(Self::row::<V, true>(&operands, wave, &mut inputs, row)) << (ROW_LANES * row);
            }
        }
        if Op::WRITES_FLAGS {
            // Only comparisons, which have no other result, are ever inverted.
            let flags = (flags ^ u64::from(Op::OUTPUTS == 0 && operands.invert).wrapping_neg()) & mask;
            if ROWS == 2 { wave.set_pair(operands.flags, flags) } else { wave.set_scalar(operands.flags, flags as u32) }
        }
        Flow::Next
    }
}
