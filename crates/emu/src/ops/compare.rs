//! Comparisons. Swapping the operands and inverting the result give the rest.

use crate::simd::{F32, F64, Lanes, Mask, U64};

operations! {
    EQ[1, 2](a: V, b: V) -> Mask<V> = a.eq(b);
    LT_U[1, 2](a: V, b: V) -> Mask<V> = a.lt_u(b);
    LT_I[1, 2](a: V, b: V) -> Mask<V> = a.lt_i(b);
    EQ_64[3](a: U64<V>, b: U64<V>) -> Mask<V> = a.eq(b);
    LT_U64[3, 12](a: U64<V>, b: U64<V>) -> Mask<V> = a.lt_u(b);
    LT_I64[3, 12](a: U64<V>, b: U64<V>) -> Mask<V> = a.lt_i(b);

    EQ_F32[1](a: F32<V>, b: F32<V>) -> Mask<V> = a.eq(b);
    LT_F32[1, 2](a: F32<V>, b: F32<V>) -> Mask<V> = a.lt(b);
    LE_F32[1, 2](a: F32<V>, b: F32<V>) -> Mask<V> = a.le(b);
    LG_F32(a: F32<V>, b: F32<V>) -> Mask<V> = a.lt(b) | b.lt(a);
    ORDERED_F32(a: F32<V>, b: F32<V>) -> Mask<V> = a.is_ordered_with(b);
    EQ_F64(a: F64<V>, b: F64<V>) -> Mask<V> = a.eq(b);
    LT_F64(a: F64<V>, b: F64<V>) -> Mask<V> = a.lt(b);
    LE_F64(a: F64<V>, b: F64<V>) -> Mask<V> = a.le(b);
    LG_F64(a: F64<V>, b: F64<V>) -> Mask<V> = a.is_ordered_with(b) & !a.eq(b);
    ORDERED_F64(a: F64<V>, b: F64<V>) -> Mask<V> = a.is_ordered_with(b);

    CLASS_F16(a: V, classes: V) -> Mask<V> = class(a << 16, (a & 0x7fff) << 16, 26, classes);
    CLASS_F32[2](a: F32<V>, classes: V) -> Mask<V> = class(a.high, a.magnitude(), F32::<V>::FRACTION, classes);
    CLASS_F64(a: F64<V>, classes: V) -> Mask<V> = class(a.high, a.magnitude(), F64::<V>::FRACTION, classes);
}

/// Bit 0 of `classes` stands for signalling NaNs and bit 1 for quiet ones. Bits 2 to 9 run from -infinity to +infinity.
#[inline(always)]
fn class<V: Lanes>(signed: V, magnitude: V, fraction_bits: u32, classes: V) -> Mask<V> {
    let least_normal = 1 << fraction_bits;
    let infinity = (1 << 31) - least_normal;
    let mut rank = V::splat(0);
    for bound in [1, least_normal, infinity] {
        rank = rank + V::splat(bound - 1).lt_i(magnitude).then(1);
    }
    let number = signed.is_negative().select(V::splat(5) - rank, rank + 6);
    let bit = V::splat(infinity).lt_i(magnitude).select(magnitude >> (fraction_bits - 1) & 1, number);
    !(classes >> bit & 1).is_zero()
}
