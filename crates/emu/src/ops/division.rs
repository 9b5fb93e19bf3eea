//! The steps from which compilers build a correctly rounded division, around a reciprocal and some multiply-adds.
//!
//! The manuals' pseudo-code misstates the direction or the size of two scalings. These are the ones under which the
//! sequence is right for all inputs, which the tests hold against the host's division.

use rustc_apfloat::ieee::{Double, Quad};
use rustc_apfloat::{Float as _, FloatConvert, Round, Status};

use crate::simd::{F32, F64, Float, Lanes, MAX_LANES, Mask};

operations! {
    SCALE_F32(value: F32<V>, divisor: F32<V>, dividend: F32<V>) -> (F32<V>, Mask<V>) = scale(value, divisor, dividend);
    SCALE_F64(value: F64<V>, divisor: F64<V>, dividend: F64<V>) -> (F64<V>, Mask<V>) = scale(value, divisor, dividend);
    FMAS_F32(a: F32<V>, b: F32<V>, c: F32<V>, scaled: Mask<V>) -> F32<V> = fmas(a, b, c, scaled);
    FMAS_F64(a: F64<V>, b: F64<V>, c: F64<V>, scaled: Mask<V>) -> F64<V> = fmas(a, b, c, scaled);
    FIXUP_F32(quotient: F32<V>, divisor: F32<V>, dividend: F32<V>) -> F32<V> = fixup(quotient, divisor, dividend);
    FIXUP_F64(quotient: F64<V>, divisor: F64<V>, dividend: F64<V>) -> F64<V> = fixup(quotient, divisor, dividend);
}

/// The power of two by which operands are scaled.
const fn step(double: bool) -> i32 {
    if double { 128 } else { 64 }
}

/// Scales `value`, which is one of the other two, so that no later step overflows or meets a denormal. The flag says
/// that only one of the two is scaled, and so the quotient is too.
#[inline(always)]
fn scale<V: Lanes, const DOUBLE: bool>(
    value: Float<V, DOUBLE>,
    divisor: Float<V, DOUBLE>,
    dividend: Float<V, DOUBLE>,
) -> (Float<V, DOUBLE>, Mask<V>) {
    let bias = Float::<V, DOUBLE>::BIAS;
    let (huge_gap, small_exponent) = if DOUBLE { (768, 53) } else { (96, 23) };
    let zero = divisor.is_zero() | dividend.is_zero();
    let gap = dividend.exponent() - divisor.exponent();
    let huge_quotient = !gap.lt_i(V::splat(huge_gap));
    let tiny_divisor = divisor.is_tiny();
    let huge_divisor = Float::power_of_two(bias as i32 - 1).precedes(divisor.abs());
    // The exponents alone say whether the quotient may be denormal, unless the dividend is.
    let tiny_quotient = (gap + bias).lt_i(V::splat(2)) | dividend.div(divisor).is_tiny() & !tiny_divisor;
    let tiny_dividend = !V::splat(small_exponent).lt_i(dividend.exponent());
    let (is_divisor, is_dividend) = (value.eq(divisor), value.eq(dividend));

    // Later cases override earlier ones.
    let (up, down) = (Float::power_of_two(step(DOUBLE)), Float::power_of_two(-step(DOUBLE)));
    let one = Float::power_of_two(0);
    let factor = one
        .unless(tiny_dividend, up)
        .unless(tiny_quotient, one.unless(is_dividend, up))
        .unless(huge_divisor, down)
        .unless(huge_divisor & tiny_quotient, one.unless(is_divisor, down))
        .unless(tiny_divisor, up)
        .unless(huge_quotient, one.unless(is_divisor, up));
    let scaled = value.mul(factor).unless(factor.eq(one), value).unless(zero, Float::default_nan());
    (scaled, huge_quotient | tiny_quotient | zero)
}

/// The last multiply-add, which undoes the quotient's scaling before it rounds.
#[inline(always)]
fn fmas<V: Lanes, const DOUBLE: bool>(
    a: Float<V, DOUBLE>,
    b: Float<V, DOUBLE>,
    c: Float<V, DOUBLE>,
    scaled: Mask<V>,
) -> Float<V, DOUBLE> {
    let plain = a.fma(b, c);
    let scaled = scaled & !plain.is_nan();
    if !scaled.any() {
        return plain;
    }
    let words =
        [a.low.to_array(), a.high.to_array(), b.low.to_array(), b.high.to_array(), c.low.to_array(), c.high.to_array()];
    let [low, high] = scaled_fma_lanes(&words, scaled.bits(), DOUBLE);

    plain.unless(scaled, Float { low: V::from_array(&low), high: V::from_array(&high) })
}

#[cold]
fn scaled_fma_lanes(words: &[[u32; MAX_LANES]; 6], lanes: u32, double: bool) -> [[u32; MAX_LANES]; 2] {
    let mut result = [[0; MAX_LANES]; 2];
    for lane in (0..MAX_LANES).filter(|lane| lanes >> lane & 1 != 0) {
        let [a, b, c] = [0, 2, 4].map(|operand| match (words[operand][lane], words[operand + 1][lane]) {
            (low, high) if double => f64::from_bits(u64::from(high) << 32 | u64::from(low)),
            (_, high) => f32::from_bits(high).into(),
        });
        let wide = |value: f64| -> Quad { Double::from_bits(value.to_bits().into()).convert(&mut false).value };
        // Rounding to odd in the wider format leaves the one rounding that counts to the conversion.
        let sum = wide(a).mul_add_r(wide(b), wide(c), Round::TowardZero);
        let odd = Quad::from_bits(sum.value.to_bits() | u128::from(sum.status.contains(Status::INEXACT)));
        let exact = odd.scalbn(if c.abs() >= 2.0 { step(double) } else { -step(double) });
        let bits = if double {
            FloatConvert::<Double>::convert(exact, &mut false).value.to_bits()
        } else {
            FloatConvert::<rustc_apfloat::ieee::Single>::convert(exact, &mut false).value.to_bits() << 32
        };
        [result[0][lane], result[1][lane]] = [bits as u32, (bits >> 32) as u32];
    }
    result
}

/// Gives the quotient its sign, and replaces it where the operands are special or it overflowed on the way.
#[inline(always)]
fn fixup<V: Lanes, const DOUBLE: bool>(
    quotient: Float<V, DOUBLE>,
    divisor: Float<V, DOUBLE>,
    dividend: Float<V, DOUBLE>,
) -> Float<V, DOUBLE> {
    let sign = divisor.sign() ^ dividend.sign();
    let (zero, infinity) = (Float::new(sign), Float::new(sign | Float::<V, DOUBLE>::INFINITY));
    let vanishes =
        (dividend.exponent() - divisor.exponent()).lt_i(V::splat(if DOUBLE { -1075_i32 } else { -150 } as u32));
    let invalid = divisor.is_zero() & dividend.is_zero() | divisor.is_infinite() & dividend.is_infinite();
    Float { low: quotient.low, high: quotient.abs().high | sign }
        .unless(quotient.is_nan(), infinity)
        .unless(vanishes | divisor.is_infinite() | dividend.is_zero(), zero)
        .unless(divisor.is_zero() | dividend.is_infinite(), infinity)
        .unless(invalid, Float::default_nan())
        .unless(divisor.is_nan(), divisor.quiet())
        .unless(dividend.is_nan(), dividend.quiet())
}
