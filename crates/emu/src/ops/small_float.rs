//! Conversions from and to the floats of 8 bits and fewer, and stochastic rounding. A `format` indexes
//! [`SmallFloat::ALL`], and is the same in all lanes.

use wavetank_isa::{SmallFloat, SmallFloatFacts};

use crate::simd::{F32, Lanes};

/// What becomes of a number that is too large for a format that has NaNs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Saturation {
    None = 0,
    All = 1,
    /// Only infinities do not become the largest number.
    Finite = 2,
}

operations! {
    /// The code that begins at bit `shift`.
    F32_FROM_SMALL[6](a: V, shift: V, format: V) -> V = widen(a >> shift, small(format.first()).facts());
    F32_FROM_E8M0[2](a: V, shift: V) -> V = {
        let code = a >> shift & 0xff;
        code.eq(V::splat(0xff)).select(F32::default_nan().high, (code << 23).max_u(V::splat(1 << 22)))
    };
    /// The code of `a / scale`, where `scale` is a power of two.
    SMALL_FROM_F32[14](a: f32, scale: f32, format: u32, saturation: u32) -> u32 =
        small(format).round(unscaled(a, scale), saturates(a, saturation)).into();
    SMALL_FROM_F32_STOCHASTIC(a: f32, scale: f32, format: u32, saturation: u32, random: u32) -> u32 =
        small(format).round_stochastically(unscaled(a, scale), random, saturates(a, saturation)).into();
    /// One of the two neighbours of `a` that have so many bits of fraction, and at least this exponent.
    ROUND_STOCHASTICALLY(a: f32, random: u32, fraction_bits: i32, least_exponent: i32) -> f32 = {
        let exponent = ((a.to_bits() >> 23 & 0xff) as i32 - 127).max(least_exponent);
        let unit = libm::scalbn(1.0, exponent.wrapping_sub(fraction_bits));
        let units = (f64::from(a.abs()) / unit + f64::from(random) / 4_294_967_296.0).floor();
        if a.is_finite() { ((units * unit) as f32).copysign(a) } else { a }
    };
    /// The next state of the shift register that makes pseudo-random numbers.
    PRNG(a: V) -> V = a << 1 ^ a.sar(V::splat(31)) & 197;
}

#[inline(always)]
fn small(format: u32) -> SmallFloat {
    SmallFloat::ALL[format as usize % SmallFloat::ALL.len()]
}

fn unscaled(a: f32, scale: f32) -> f32 {
    if a.is_nan() { a } else { a / scale }
}

fn saturates(a: f32, saturation: u32) -> bool {
    saturation == Saturation::All as u32 || saturation == Saturation::Finite as u32 && a.is_finite()
}

/// [`SmallFloat::to_f32`] for the code in the low bits of each lane. No denormal is computed with, as those are slow.
#[inline(always)]
pub fn widen<V: Lanes>(code: V, facts: SmallFloatFacts) -> V {
    let SmallFloatFacts { bits, sign, fraction_bits, bias, largest, infinity, nan } = facts;
    let (magnitude, negative) = (code & ((1 << bits) - 1 - u32::from(sign)), (code & u32::from(sign)) << (32 - bits));
    let normal = (magnitude << (23 - fraction_bits)) + (((127 - bias) as u32) << 23);
    let denormal = magnitude.i32_to_f32().mul_f32(V::splat(((128 - bias) as u32 - fraction_bits) << 23));
    let mut value = magnitude.lt_i(V::splat(1 << fraction_bits)).select(denormal, normal);
    if let Some(infinity) = infinity {
        value = magnitude.eq(V::splat(infinity.into())).select(V::splat(F32::<V>::INFINITY), value);
    }
    let is_nan = match nan {
        None => return value | negative,
        Some(nan) if nan == sign => (code & 0xff).eq(V::splat(nan.into())),
        Some(_) => V::splat(infinity.unwrap_or(largest).into()).lt_i(magnitude),
    };
    is_nan.select(F32::default_nan().high, value | negative)
}
