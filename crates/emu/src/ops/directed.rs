//! Arithmetic under the three directed rounding modes. Few kernels use them, so it is done in software.
//!
//! Each operation takes the value of MODE's rounding field last.

use rustc_apfloat::ieee::{Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use super::convert::f32_from_f64;
use crate::simd::{Portable, settle_f32, settle_f64};

operations! {
    ADD_F32[4](a: f32, b: f32, mode: u32) -> f32 = from_single(single(a).add_r(single(b), round(mode)).value, [a, b]);
    SUB_F32[4](a: f32, b: f32, mode: u32) -> f32 = from_single(single(a).sub_r(single(b), round(mode)).value, [a, b]);
    MUL_F32[4](a: f32, b: f32, mode: u32) -> f32 = from_single(single(a).mul_r(single(b), round(mode)).value, [a, b]);
    FMA_F32[8](a: f32, b: f32, c: f32, mode: u32) -> f32 =
        from_single(single(a).mul_add_r(single(b), single(c), round(mode)).value, [a, b, c]);
    LDEXP_F32[4](a: f32, exponent: i32, mode: u32) -> f32 = from_single(single(a).scalbn_r(exponent, round(mode)), [a]);

    ADD_F64[16](a: f64, b: f64, mode: u32) -> f64 = from_double(double(a).add_r(double(b), round(mode)).value, [a, b]);
    MUL_F64[16](a: f64, b: f64, mode: u32) -> f64 = from_double(double(a).mul_r(double(b), round(mode)).value, [a, b]);
    FMA_F64[64](a: f64, b: f64, c: f64, mode: u32) -> f64 =
        from_double(double(a).mul_add_r(double(b), double(c), round(mode)).value, [a, b, c]);
    LDEXP_F64[8](a: f64, exponent: i32, mode: u32) -> f64 = from_double(double(a).scalbn_r(exponent, round(mode)), [a]);

    F32_FROM_I32[2](a: i32, mode: u32) -> f32 = narrowed(a.into(), mode);
    F32_FROM_U32[2](a: u32, mode: u32) -> f32 = narrowed(a.into(), mode);
    F32_FROM_F64[4](a: f64, mode: u32) -> f32 = narrowed(a, mode);
    F16_FROM_F32[2](a: f32, mode: u32) -> u32 = {
        let half: Half = single(a).convert_r(round(mode), &mut false).value;
        if a.is_nan() { Portable(a.to_bits()).f32_to_f16().0 } else { half.to_bits() as u32 }
    };
}

fn round(mode: u32) -> Round {
    [Round::NearestTiesToEven, Round::TowardPositive, Round::TowardNegative, Round::TowardZero][mode as usize % 4]
}

fn single(value: f32) -> Single {
    Single::from_bits(value.to_bits().into())
}

fn double(value: f64) -> Double {
    Double::from_bits(value.to_bits().into())
}

fn from_single<const N: usize>(result: Single, operands: [f32; N]) -> f32 {
    settle_f32(f32::from_bits(result.to_bits() as u32), operands)
}

fn from_double<const N: usize>(result: Double, operands: [f64; N]) -> f64 {
    settle_f64(f64::from_bits(result.to_bits() as u64), operands)
}

fn narrowed(value: f64, mode: u32) -> f32 {
    from_single(double(value).convert_r(round(mode), &mut false).value, [f32_from_f64(value)])
}
