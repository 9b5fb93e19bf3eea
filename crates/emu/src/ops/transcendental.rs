//! Reciprocals, roots, exponentials and the like.
//!
//! The hardware approximates these to within an ulp, by tables that AMD does not publish. Here they are within an ulp
//! too, and the same on every host.

use std::f32::consts::LN_2;
use std::f64::consts::TAU;

use crate::simd::{F32, F64, Lanes, rounding, settle_f32};

operations! {
    RCP_F32(a: F32<V>) -> F32<V> = F32::power_of_two(0).div(a.flushed()).flushed();
    SQRT_F32(a: F32<V>) -> F32<V> = a.flushed().sqrt();
    RSQ_F32(a: F32<V>) -> F32<V> = reciprocal_root(a.flushed());
    EXP_F32(a: F32<V>) -> F32<V> = exp2(a);
    LOG_F32(a: f32) -> f32 = settle_f32(libm::log2(if a.is_subnormal() { 0.0 } else { a.into() }) as f32, [a]);
    TANH_F32(a: f32) -> f32 = settle_f32(libm::tanh(a.into()) as f32, [a]);
    /// The angle is in whole turns.
    SIN_F32(a: f32) -> f32 = settle_f32(if a == 0.0 { a } else { sine(reduced(a)) }, [a]);
    COS_F32(a: f32) -> f32 = settle_f32(sine(0.25 - reduced(a).abs()), [a]);

    RCP_F64(a: F64<V>) -> F64<V> = F64::power_of_two(0).div(a);
    SQRT_F64(a: F64<V>) -> F64<V> = a.sqrt();
    RSQ_F64(a: F64<V>) -> F64<V> = F64::power_of_two(0).div(a.sqrt());
    /// 53 bits of 2/π, the `segment`th run of those that matter when reducing the angle `a`.
    TRIG_PREOP_F64(a: f64, segment: u32) -> f64 = {
        let exponent = (a.to_bits() >> 52 & 0x7ff) as u32;
        let shift = (segment & 31) * 53 + exponent.saturating_sub(1077);
        let word = |index: u32| u128::from(TWO_OVER_PI.get(index as usize).copied().unwrap_or(0));
        let bits = (word(shift / 64) << 64 | word(shift / 64 + 1)) << (shift % 64) >> (128 - 53);
        libm::scalbn(bits as f64, -53 - shift as i32 + if exponent >= 1968 { 128 } else { 0 })
    };
}

/// The first 1201 bits after the point.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9836e4e441529,
    0xfc2757d1f534ddc0,
    0xdb6295993c439041,
    0xfe5163abdebbc561,
    0xb7246e3a424dd2e0,
    0x06492eea09d1921c,
    0xfe1deb1cb129a73e,
    0xe88235f52ebb4484,
    0xe99c7026b45f7e41,
    0x3991d639835339f4,
    0x9c845f8bbdf9283b,
    0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f,
    0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea,
    0x6bfb5fb11f8d5d08,
    0x56033046fc7b0000,
];

#[inline(always)]
fn constant<V: Lanes>(value: f32) -> F32<V> {
    F32::new(V::splat(value.to_bits()))
}

/// Corrects the estimate by the exact remainders of its root and its division.
#[inline(always)]
fn reciprocal_root<V: Lanes>(a: F32<V>) -> F32<V> {
    let root = a.sqrt();
    let (estimate, negated) = (constant(1.0).div(root), F32::new(root.high ^ 1 << 31));
    let (of_division, of_root) = (negated.fma(estimate, constant(1.0)), negated.fma(root, a));
    let corrected = estimate.fma(of_root.mul(estimate).fma(estimate.mul(constant(-0.5)), of_division), estimate);
    corrected.unless(corrected.is_nan(), estimate)
}

/// It gives no denormals, whatever MODE says.
#[inline(always)]
fn exp2<V: Lanes>(a: F32<V>) -> F32<V> {
    // From the highest power down. They interpolate (2^x - 1) / x at the Chebyshev nodes of -1/2 to 1/2.
    const TERMS: [f32; 7] = [1.545_316_3e-4, 1.339_086_3e-3, 9.618_082e-3, 5.550_357e-2, 0.240_226_5, LN_2, 1.0];
    let whole = a.high.round::<{ rounding::NEAREST_EVEN }>();
    let (fraction, mut sum) = (F32::new(a.high.sub_f32(whole)), constant(TERMS[0]));
    for &term in &TERMS[1..] {
        sum = sum.fma(fraction, constant(term));
    }
    F32::new(sum.high + (whole.f32_to_i32() << 23))
        .unless(a.lt(constant(-126.0)), constant(0.0))
        .unless(constant(128.0).le(a), constant(f32::INFINITY))
        .unless(a.is_nan(), a.quiet())
}

/// The angle between -1/2 and 1/2 of a turn, exactly.
fn reduced(turns: f32) -> f64 {
    f64::from(turns) - f64::from(turns).round_ties_even()
}

/// Folding into the first quadrant makes the zeros and the peaks exact.
fn sine(turns: f64) -> f32 {
    let folded = if turns.abs() > 0.25 { 0.5_f64.copysign(turns) - turns } else { turns };
    libm::sin(folded * TAU) as f32
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::Portable;

    #[test]
    fn exp_and_rsq_are_within_an_ulp_of_the_hosts_doubles() {
        for bits in (0..=u32::MAX).step_by(1021).chain([0x7f80_0000, 0xff80_0000, 1 << 31]) {
            let (a, lanes) = (f32::from_bits(bits), F32::new(Portable::splat(bits)));
            let a = f64::from(if a.is_subnormal() { 0_f32.copysign(a) } else { a });
            for (got, exact) in [(exp2(lanes), a.exp2()), (reciprocal_root(lanes.flushed()), a.sqrt().recip())] {
                let (got, near) = (f32::from_bits(got.high.first()), exact as f32);
                let is_right = match near {
                    _ if near.is_normal() => (f64::from(got) - exact).abs() < f64::from(near.next_up() - near),
                    _ if near.is_subnormal() => got == 0.0,
                    _ => got == near || got.is_nan() && near.is_nan(),
                };
                assert!(is_right, "{a:e}: {got:e}, not {exact:e}");
            }
        }
    }
}
