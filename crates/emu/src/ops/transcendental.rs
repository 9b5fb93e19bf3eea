//! Reciprocals, roots, exponentials and the like.
//!
//! The hardware approximates these to within an ulp, by tables that AMD does not publish. Here they are as near as the
//! host can make them, and the same on every host.

use std::f64::consts::TAU;

use crate::simd::{F32, F64, settle_f32};

operations! {
    RCP_F32(a: F32<V>) -> F32<V> = F32::power_of_two(0).div(a.flushed()).flushed();
    SQRT_F32(a: F32<V>) -> F32<V> = a.flushed().sqrt();
    RSQ_F32(a: f32) -> f32 = flushing(a, |a| (1.0 / f64::from(a).sqrt()) as f32);
    EXP_F32(a: f32) -> f32 = flushing(a, libm::exp2f);
    LOG_F32(a: f32) -> f32 = flushing(a, |a| libm::log2(a.into()) as f32);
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

/// These instructions take and give no denormals, whatever MODE says.
#[inline(always)]
fn flushing(a: f32, function: impl Fn(f32) -> f32) -> f32 {
    let flush = |value: f32| if value.is_subnormal() { 0_f32.copysign(value) } else { value };
    settle_f32(flush(function(flush(a))), [a])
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
