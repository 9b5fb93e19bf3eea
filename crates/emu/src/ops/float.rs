//! Floating-point arithmetic, rounded to nearest and with denormals. Lowering adds what MODE asks beyond that.
//!
//! Half precision uses the single-precision operations. Their 24 bits are enough that rounding twice changes no sum,
//! product, quotient or root. Only the fused multiply-add needs more care.

use crate::simd::rounding::{DOWN, NEAREST_EVEN, TO_ZERO, UP};
use crate::simd::{F32, F64, Float, Lanes, Mask, settle_f32, settle_f64};

operations! {
    ADD_F32[1, 2](a: V, b: V) -> V = a.add_f32(b);
    SUB_F32[1, 2](a: V, b: V) -> V = a.sub_f32(b);
    MUL_F32[1, 2](a: V, b: V) -> V = a.mul_f32(b);
    FMA_F32[1, 2, 4, 5, 6](a: V, b: V, c: V) -> V = a.fma_f32(b, c);
    ADD_F64[3, 12](a: F64<V>, b: F64<V>) -> F64<V> = a.add(b);
    MUL_F64[3, 12](a: F64<V>, b: F64<V>) -> F64<V> = a.mul(b);
    FMA_F64[3, 12, 48](a: F64<V>, b: F64<V>, c: F64<V>) -> F64<V> = a.fma(b, c);

    /// For operands that came from half precision, whose product is exact. An inexact sum is rounded to the odd
    /// neighbour, which keeps the later rounding to half precision right.
    FMA_TO_ODD(a: V, b: V, c: V) -> V = {
        let (product, sum) = (a.mul_f32(b), a.fma_f32(b, c));
        let kept = sum.sub_f32(product);
        let error = product.sub_f32(sum.sub_f32(kept)).add_f32(c.sub_f32(kept));
        let inexact = V::splat(0).lt_f32(error & 0x7fff_ffff);
        inexact.select((sum - ((sum ^ error) >> 31)) | 1, sum)
    };
    /// Direct3D 9's rule: zero times anything is zero.
    MUL_DX9(a: F32<V>, b: F32<V>) -> F32<V> = a.mul(b).unless(a.is_zero() | b.is_zero(), F32::new(V::splat(0)));
    FMA_DX9(a: F32<V>, b: F32<V>, c: F32<V>) -> F32<V> = a.fma(b, c).unless(a.is_zero() | b.is_zero(), c);
    /// The product for lighting: the most negative number, unless `b` is greater than that and `c` is positive.
    MULLIT(a: f32, b: f32, c: f32) -> f32 = match (b > f32::MIN && c > 0.0, a == 0.0 || b == 0.0) {
        (false, _) => f32::MIN,
        (true, true) => 0.0,
        (true, false) => settle_f32(a * b, [a, b]),
    };

    FLUSH_F16(a: V) -> V = (a & 0x7c00).is_zero().select(a & 0x8000, a);
    FLUSH_F32(a: F32<V>) -> F32<V> = a.flushed();
    FLUSH_F64(a: F64<V>) -> F64<V> = a.flushed();
    /// To the range from 0 to 1. NaN becomes zero, unless `keep_nan`.
    CLAMP_F32[2](a: F32<V>, keep_nan: V) -> F32<V> = clamp(a, keep_nan);
    CLAMP_F64(a: F64<V>, keep_nan: V) -> F64<V> = clamp(a, keep_nan);

    /// `rule` is a [`NanRule`].
    MIN_F32[4, 5, 6](a: F32<V>, b: F32<V>, rule: V) -> F32<V> = choose(a, b, a.precedes(b), rule);
    MAX_F32[4, 5, 6](a: F32<V>, b: F32<V>, rule: V) -> F32<V> = choose(a, b, b.precedes(a), rule);
    MIN_F64[16](a: F64<V>, b: F64<V>, rule: V) -> F64<V> = choose(a, b, a.precedes(b), rule);
    MAX_F64[16](a: F64<V>, b: F64<V>, rule: V) -> F64<V> = choose(a, b, b.precedes(a), rule);
    /// With a NaN among them, the least.
    MED3_F32[8](a: F32<V>, b: F32<V>, c: F32<V>, rule: V) -> F32<V> = {
        let (lesser, greater) = (choose(a, b, a.precedes(b), rule), choose(a, b, b.precedes(a), rule));
        let median = greater.unless(c.precedes(greater), lesser.unless(lesser.precedes(c), c));
        median.unless(a.is_nan() | b.is_nan() | c.is_nan(), choose(lesser, c, lesser.precedes(c), rule))
    };

    TRUNC_F32(a: V) -> V = a.round::<TO_ZERO>();
    CEIL_F32(a: V) -> V = a.round::<UP>();
    FLOOR_F32(a: V) -> V = a.round::<DOWN>();
    RNDNE_F32(a: V) -> V = a.round::<NEAREST_EVEN>();
    TRUNC_F64(a: f64) -> f64 = settle_f64(a.trunc(), [a]);
    CEIL_F64(a: f64) -> f64 = settle_f64(a.ceil(), [a]);
    FLOOR_F64(a: f64) -> f64 = settle_f64(a.floor(), [a]);
    RNDNE_F64(a: f64) -> f64 = settle_f64(a.round_ties_even(), [a]);
    /// `limit` is the greatest number below 1 in the result's precision.
    FRACT_F32[2](a: V, limit: V) -> V = {
        let fraction = a.sub_f32(a.round::<DOWN>());
        limit.lt_f32(fraction).select(limit, fraction)
    };
    FRACT_F64(a: f64) -> f64 = settle_f64(if a.is_finite() { (a - a.floor()).min(1_f64.next_down()) } else { f64::NAN }, [a]);

    LDEXP_F32[2](a: f32, exponent: i32) -> f32 = {
        let scale = f64::from_bits(((exponent.clamp(-400, 400) + 1023) as u64) << 52);
        settle_f32((f64::from(a) * scale) as f32, [a])
    };
    LDEXP_F64[4](a: f64, exponent: i32) -> f64 = settle_f64(libm::scalbn(a, exponent), [a]);
    FREXP_MANT_F32(a: f32) -> f32 = settle_f32(libm::frexpf(a).0, [a]);
    FREXP_MANT_F64(a: f64) -> f64 = settle_f64(libm::frexp(a).0, [a]);
    FREXP_EXP_F32(a: f32) -> i32 = if a.is_finite() { libm::frexpf(a).1 } else { 0 };
    FREXP_EXP_F64(a: f64) -> i32 = if a.is_finite() { libm::frexp(a).1 } else { 0 };

    /// Where a direction meets a cube map. `part` chooses the face, S, T or twice the major axis.
    CUBE(x: f32, y: f32, z: f32, part: u32) -> f32 = {
        let signed = |value: f32, axis: f32| if axis < 0.0 { -value } else { value };
        let (face, s, t, major) = if z.abs() >= x.abs() && z.abs() >= y.abs() {
            (4.0, signed(x, z), -y, z)
        } else if y.abs() >= x.abs() {
            (2.0, x, signed(z, y), y)
        } else {
            (0.0, signed(-z, x), -y, x)
        };
        [face + f32::from(major < 0.0), s, t, 2.0 * major][part as usize % 4]
    };
}

/// Which NaNs a minimum or maximum passes on. It prefers a number to the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NanRule {
    /// gfx12's `_num` forms, and the older instructions outside IEEE mode.
    None = 0,
    /// The older instructions in IEEE mode.
    Signalling = 1,
    /// `minimum` and `maximum`.
    All = 2,
}

#[inline(always)]
pub fn choose<V: Lanes, const DOUBLE: bool>(
    a: Float<V, DOUBLE>,
    b: Float<V, DOUBLE>,
    a_wins: Mask<V>,
    rule: V,
) -> Float<V, DOUBLE> {
    let (a_nan, b_nan) = (a.is_nan(), b.is_nan());
    let number = b.unless(a_wins, a);
    if !(a_nan | b_nan).any() {
        return number;
    }
    let (signalling, all) = (!rule.is_zero(), rule.eq(V::splat(NanRule::All as u32)));
    number
        .unless(a_nan, b)
        .unless(b_nan, a)
        .unless(b_nan & all, b.quiet())
        .unless(a_nan & (all | b_nan), a.quiet())
        .unless(b.is_signalling() & signalling, b.quiet())
        .unless(a.is_signalling() & signalling, a.quiet())
}

#[inline(always)]
fn clamp<V: Lanes, const DOUBLE: bool>(a: Float<V, DOUBLE>, keep_nan: V) -> Float<V, DOUBLE> {
    let (zero, one) = (Float::new(V::splat(0)), Float::power_of_two(0));
    let nan = zero.unless(!keep_nan.is_zero(), a.quiet());
    a.unless(a.high.is_negative(), zero).unless(one.precedes(a), one).unless(a.is_nan(), nan)
}
