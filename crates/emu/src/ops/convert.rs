//! Conversions. Those to integers truncate and saturate, and turn NaN into zero.

use crate::simd::rounding::DOWN;
use crate::simd::{F32, Lanes};

const TWO_TO_31: u32 = 2_147_483_648_f32.to_bits();
const TWO_TO_32: u32 = 4_294_967_296_f32.to_bits();

operations! {
    /// The half that begins at bit `shift`.
    F32_FROM_F16[2](a: V, shift: V) -> V = (a >> shift).f16_to_f32();
    /// The same, but a signalling NaN stays one.
    F32_FROM_F16_EXACTLY[2](a: V, shift: V) -> V = {
        let (half, single) = (a >> shift, (a >> shift).f16_to_f32());
        single & !(F32::new(single).is_nan() & (half & 0x200).is_zero()).then(F32::<V>::QUIET)
    };
    F16_FROM_F32(a: V) -> V = a.f32_to_f16();
    F16_FROM_F32_TO_ZERO(a: V) -> V = {
        let nearest = a.f32_to_f16();
        nearest - (a & 0x7fff_ffff).lt_f32(nearest.f16_to_f32() & 0x7fff_ffff).then(1)
    };
    /// Limits finite values to the range of half precision.
    LIMIT_TO_F16(a: F32<V>) -> F32<V> = limit(a, 65504_f32.to_bits());
    LIMIT_TO_BF16(a: F32<V>) -> F32<V> = limit(a, 0x7f7f_0000);
    BF16_FROM_F32(a: V) -> V = bf16_from_f32(a);

    F32_FROM_I32(a: V) -> V = a.i32_to_f32();
    F32_FROM_U32(a: V) -> V = (a >> 16).i32_to_f32().fma_f32(V::splat(65536_f32.to_bits()), (a & 0xffff).i32_to_f32());
    I32_FROM_F32(a: V) -> V = i32_from_f32(a);
    /// Halves go up.
    I32_FROM_F32_NEAREST(a: V) -> V = {
        let floor = a.round::<DOWN>();
        i32_from_f32(floor) + V::splat(0.5_f32.to_bits()).le_f32(a.sub_f32(floor)).then(1)
    };
    U32_FROM_F32(a: V) -> V = {
        let large = V::splat(TWO_TO_31).le_f32(a);
        let whole = a.sub_f32(large.then(TWO_TO_31)).f32_to_i32() | large.then(1 << 31);
        V::splat(0).lt_f32(a).select(whole | V::splat(TWO_TO_32).le_f32(a).then(u32::MAX), V::splat(0))
    };

    F64_FROM_F32(a: f32) -> f64 = {
        let payload = u64::from(a.to_bits() & 0x7f_ffff) << 29 | u64::from(a.to_bits() >> 31) << 63;
        if a.is_nan() { f64::from_bits(payload | 0x7ff8 << 48) } else { a.into() }
    };
    F32_FROM_F64(a: f64) -> f32 = f32_from_f64(a);
    F64_FROM_I32(a: i32) -> f64 = a.into();
    F64_FROM_U32(a: u32) -> f64 = a.into();
    I32_FROM_F64(a: f64) -> i32 = a as i32;
    U32_FROM_F64(a: f64) -> u32 = a as u32;

    SNORM16_FROM_F32(a: f32) -> i32 = (f64::from(a.clamp(-1.0, 1.0)) * 32767.0).round_ties_even() as i32;
    UNORM16_FROM_F32(a: f32) -> u32 = (f64::from(a.clamp(0.0, 1.0)) * 65535.0).round_ties_even() as u32;
}

#[inline(always)]
fn limit<V: Lanes>(a: F32<V>, largest: u32) -> F32<V> {
    a.unless(V::splat(largest).lt_f32(a.magnitude()) & !a.is_infinite(), F32::new(a.sign() | largest))
}

#[inline(always)]
pub fn f32_from_f64(a: f64) -> f32 {
    let payload = (a.to_bits() >> 29) as u32 & 0x7f_ffff | ((a.to_bits() >> 63) as u32) << 31;
    if a.is_nan() { f32::from_bits(payload | 0x7fc << 20) } else { a as f32 }
}

#[inline(always)]
pub fn bf16_from_f32<V: Lanes>(a: V) -> V {
    let single = F32::new(a);
    single.is_nan().select(single.quiet().high, a + (a >> 16 & 1) + 0x7fff) >> 16
}

#[inline(always)]
fn i32_from_f32<V: Lanes>(a: V) -> V {
    let whole = V::splat(TWO_TO_31).le_f32(a).select(V::splat(i32::MAX as u32), a.f32_to_i32());
    F32::new(a).is_nan().select(V::splat(0), whole)
}
