//! Integer and bitwise operations. Those on 16 bits are lowered to these, between a widening and a narrowing.

use crate::simd::{Lanes, U64};

operations! {
    MOV[1](a: V) -> V = a;
    SELECT[1, 2, 3](no: V, yes: V, condition: Mask<V>) -> V = condition.select(yes, no);

    ADD[1, 2](a: V, b: V) -> V = a + b;
    SUB[1, 2](a: V, b: V) -> V = a - b;
    ADD3[1, 2, 4](a: V, b: V, c: V) -> V = a + b + c;
    ADD_CO[1, 2](a: V, b: V) -> (V, Mask<V>) = (a + b, (a + b).lt_u(a));
    SUB_CO[1, 2](a: V, b: V) -> (V, Mask<V>) = (a - b, a.lt_u(b));
    ADD_CO_CI[1, 2](a: V, b: V, carry: Mask<V>) -> (V, Mask<V>) = {
        let sum = a + b + carry.then(1);
        (sum, (a & b | (a | b) & !sum).is_negative())
    };
    SUB_CO_CI[1, 2](a: V, b: V, borrow: Mask<V>) -> (V, Mask<V>) = {
        let difference = a - b - borrow.then(1);
        (difference, (!a & b | (!a | b) & difference).is_negative())
    };
    ADD_SATURATING_U(a: V, b: V) -> V = a.min_u(!b) + b;
    SUB_SATURATING_U(a: V, b: V) -> V = a.max_u(b) - b;
    ADD_SATURATING_I(a: V, b: V) -> V = saturate(a, a + b, !(a ^ b));
    SUB_SATURATING_I(a: V, b: V) -> V = saturate(a, a - b, a ^ b);
    ADD_64[3, 12](a: U64<V>, b: U64<V>) -> U64<V> = a.overflowing_add(b).0;
    SUB_64(a: U64<V>, b: U64<V>) -> U64<V> = U64 { low: a.low - b.low, high: a.high - b.high - a.low.lt_u(b.low).then(1) };
    ADD_SATURATING_U64(a: u64, b: u64) -> u64 = a.saturating_add(b);
    SUB_SATURATING_U64(a: u64, b: u64) -> u64 = a.saturating_sub(b);

    /// What `ADD_CO` and then `ADD_CO_CI` give, with the flag of the first or of the second.
    ADD_64_LOW_CARRY[3, 12](a: U64<V>, b: U64<V>) -> (U64<V>, Mask<V>) = (a.overflowing_add(b).0, (a.low + b.low).lt_u(a.low));
    ADD_64_CARRY[3, 12](a: U64<V>, b: U64<V>) -> (U64<V>, Mask<V>) = a.overflowing_add(b);

    MUL[1, 2](a: V, b: V) -> V = a * b;
    MAD[2, 4](a: V, b: V, c: V) -> V = a * b + c;
    MUL_HI_U[1, 2](a: V, b: V) -> V = a.widening_mul(b)[1];
    MUL_HI_I[1, 2](a: V, b: V) -> V = signed_product(a, b).high;
    MAD_U24[1, 2](a: V, b: V, c: V) -> V = (a & 0xff_ffff) * (b & 0xff_ffff) + c;
    MAD_I24[1, 2](a: V, b: V, c: V) -> V = (a << 8).sar(V::splat(8)) * (b << 8).sar(V::splat(8)) + c;
    MAD_U64[1, 2](a: V, b: V, c: U64<V>) -> (U64<V>, Mask<V>) = {
        let [low, high] = a.widening_mul(b);
        c.overflowing_add(U64 { low, high })
    };
    /// The flag is bit 64 of the exact result.
    MAD_I64[1, 2](a: V, b: V, c: U64<V>) -> (U64<V>, Mask<V>) = {
        let product = signed_product(a, b);
        let (sum, carry) = c.overflowing_add(product);
        (sum, (product.high ^ c.high ^ carry.then(1 << 31)).is_negative())
    };
    /// `a * b + c`, saturated to 32 bits.
    MAD_SATURATING_U(a: u32, b: u32, c: u32) -> u32 =
        u32::try_from(u64::from(a) * u64::from(b) + u64::from(c)).unwrap_or(u32::MAX);
    MAD_SATURATING_I(a: i32, b: i32, c: i32) -> i32 =
        (i64::from(a) * i64::from(b) + i64::from(c)).clamp(i32::MIN.into(), i32::MAX.into()) as i32;
    /// The same, saturated to 64 bits.
    MAD_SATURATING_64(a: u32, b: u32, c: u64, signed: u32) -> u64 = match signed {
        0 => c.saturating_add(u64::from(a) * u64::from(b)),
        _ => (c as i64).saturating_add(i64::from(a as i32) * i64::from(b as i32)) as u64,
    };

    MIN_U[1, 2](a: V, b: V) -> V = a.min_u(b);
    MAX_U[1, 2](a: V, b: V) -> V = a.max_u(b);
    MIN_I[1, 2](a: V, b: V) -> V = a.min_i(b);
    MAX_I[1, 2](a: V, b: V) -> V = a.max_i(b);

    AND[1, 2](a: V, b: V) -> V = a & b;
    OR[1, 2](a: V, b: V) -> V = a | b;
    XOR[1, 2](a: V, b: V) -> V = a ^ b;
    AND_OR[2, 6](a: V, b: V, c: V) -> V = a & b | c;
    OR3(a: V, b: V, c: V) -> V = a | b | c;
    XOR3(a: V, b: V, c: V) -> V = a ^ b ^ c;
    /// The bits of `a` where `mask` is set, and those of `b` elsewhere.
    BFI[1, 3](mask: V, a: V, b: V) -> V = mask & a | !mask & b;
    /// The low halves of both.
    PACK(low: V, high: V) -> V = low & 0xffff | high << 16;
    /// Replaces the bits of `old` in `mask` with those of `new << shift`.
    INSERT[12, 14](old: V, new: V, shift: V, mask: V) -> V = old & !mask | new << shift & mask;

    /// The same with the high half of `new`.
    INSERT_HIGH[12](old: V, new: V, shift: V, mask: V) -> V = old & !mask | new >> 16 << shift & mask;

    SHL[1, 2](a: V, count: V) -> V = a << (count & 31);
    SHR[1, 2](a: V, count: V) -> V = a >> (count & 31);
    SAR[2](a: V, count: V) -> V = a.sar(count & 31);
    SHL_ADD[2, 3, 6](a: V, count: V, c: V) -> V = (a << (count & 31)) + c;
    SHL_OR[2, 3, 6](a: V, count: V, c: V) -> V = a << (count & 31) | c;
    ADD_SHL[4](a: V, b: V, count: V) -> V = (a + b) << (count & 31);
    // A count from 32 gives zero, so of the terms with `count - 32` and `32 - count` only the right one remains.
    SHL_64[4](a: U64<V>, count: V) -> U64<V> = {
        let count = count & 63;
        U64 { low: a.low << count, high: a.high << count | a.low >> (V::splat(32) - count) | a.low << (count - 32) }
    };
    /// For a count from 0 to 32.
    SHL_64_SHORT[4](a: U64<V>, count: V) -> U64<V> = U64 { low: a.low << count, high: a.high << count | a.low >> (V::splat(32) - count) };
    SHR_64[4](a: U64<V>, count: V) -> U64<V> = shift_right(a, count & 63);
    SAR_64[4](a: U64<V>, count: V) -> U64<V> = {
        let sign = a.high.sar(V::splat(31));
        let shifted = shift_right(U64 { low: a.low ^ sign, high: a.high ^ sign }, count & 63);
        U64 { low: shifted.low ^ sign, high: shifted.high ^ sign }
    };
    ALIGNBIT[4](high: V, low: V, count: V) -> V = low >> (count & 31) | high << (V::splat(32) - (count & 31));
    BFE_U[6](a: V, offset: V, width: V) -> V = a >> (offset & 31) & ((V::splat(1) << (width & 31)) - 1);
    BFE_I[6](a: V, offset: V, width: V) -> V = {
        let spare = V::splat(32) - (width & 31);
        (a.sar(offset & 31) << spare).sar(spare & 31)
    };
    PERM[4](high: V, low: V, selectors: V) -> V = {
        let mut result = V::splat(0);
        for shift in [0, 8, 16, 24] {
            result = result | permuted_byte(high, low, selectors >> shift & 0xff) << shift;
        }
        result
    };
    /// One dword of what 16 indices of 4 bits look up in a table. `part` has the bits of an entry, times 4, plus the
    /// number of the dword.
    LOOK_UP(low: u64, high: u64, indices: u64, part: u32) -> u32 = {
        let (table, bits) = (u128::from(high) << 64 | u128::from(low), part / 4 % 9);
        let entry = |position: u32| table >> (bits * (indices >> (4 * position) & 15) as u32) & ((1 << bits) - 1);
        ((0..16).rev().fold(0, |all, position| all << bits | entry(position)) >> (32 * (part % 4))) as u32
    };
    /// On gfx1250 the flat address of scratch holds the lane, from bit 52. This takes a lane's own number out again.
    WITHOUT_LANE(high: V, lane: V, aperture: V) -> V = ((high ^ aperture) >> 26).is_zero().select(high ^ lane << 20, high);

    /// The number of set bits, plus `b`.
    BCNT[2](a: V, b: V) -> V = count_ones(a) + b;
    /// The set bits of `mask` below the position `lane`, plus `b`. Positions are signed, and may exceed 31.
    MBCNT[1, 3](mask: V, b: V, lane: V) -> V = count_ones(mask & ((V::splat(1) << lane.max_i(V::splat(0))) - 1)) + b;
    BFREV(a: u32) -> u32 = a.reverse_bits();
    CLZ(a: u32) -> u32 = if a == 0 { u32::MAX } else { a.leading_zeros() };
    CTZ(a: u32) -> u32 = if a == 0 { u32::MAX } else { a.trailing_zeros() };

    /// Bit 0 of `signs` makes the elements of `a` signed, and bit 1 those of `b`.
    DOT4[8](a: V, b: V, c: V, signs: V) -> V = dot::<V, 8>(a, b, signs) + c;
    DOT8[8](a: V, b: V, c: V, signs: V) -> V = dot::<V, 4>(a, b, signs) + c;
    DOT2[8](a: V, b: V, c: V, signs: V) -> V = dot::<V, 16>(a, b, signs) + c;
    /// Two products of 16 bits can overflow by themselves, so this cannot be a sum and then a saturating addition.
    DOT2_SATURATING(a: u32, b: u32, c: u32, signs: u32) -> u32 = {
        let number = |bits: u32, spare: u32| match signs {
            0 => i64::from(bits << spare >> spare),
            _ => i64::from((bits << spare) as i32 >> spare),
        };
        let sum = number(a, 16) * number(b, 16) + number(a >> 16, 16) * number(b >> 16, 16) + number(c, 0);
        (if signs == 0 { sum.min(u32::MAX.into()) } else { sum.clamp(i32::MIN.into(), i32::MAX.into()) }) as u32
    };

    /// The sum of the bytes' absolute differences. If `masked`, bytes that are zero in `b` do not count.
    SAD_U8[4](a: u32, b: u32, masked: u32) -> u32 = {
        let pairs = a.to_le_bytes().into_iter().zip(b.to_le_bytes());
        pairs.filter(|&(_, b)| masked == 0 || b != 0).map(|(a, b)| u32::from(a.abs_diff(b))).sum()
    };
    SAD_U16(a: u32, b: u32) -> u32 = (a & 0xffff).abs_diff(b & 0xffff) + (a >> 16).abs_diff(b >> 16);
    /// The mean of each pair of bytes, rounded up where that byte of `round` is odd.
    LERP_U8(a: V, b: V, round: V) -> V = (a & b) + ((a ^ b) >> 1 & 0x7f7f_7f7f) + ((a ^ b) & round & 0x0101_0101);
}

/// The limit on `a`'s side where `result` has left that side although `may_overflow` is negative.
#[inline(always)]
fn saturate<V: Lanes>(a: V, result: V, may_overflow: V) -> V {
    (may_overflow & (a ^ result)).is_negative().select((a >> 31) + i32::MAX as u32, result)
}

#[inline(always)]
fn signed_product<V: Lanes>(a: V, b: V) -> U64<V> {
    let [low, high] = a.widening_mul(b);
    U64 { low, high: high - (a.sar(V::splat(31)) & b) - (b.sar(V::splat(31)) & a) }
}

#[inline(always)]
fn shift_right<V: Lanes>(a: U64<V>, count: V) -> U64<V> {
    U64 { low: a.low >> count | a.high << (V::splat(32) - count) | a.high >> (count - 32), high: a.high >> count }
}

#[inline(always)]
fn count_ones<V: Lanes>(bits: V) -> V {
    let pairs = bits - (bits >> 1 & 0x5555_5555);
    let nibbles = (pairs & 0x3333_3333) + (pairs >> 2 & 0x3333_3333);
    (((nibbles + (nibbles >> 4)) & 0x0f0f_0f0f) * 0x0101_0101) >> 24
}

/// Selectors 0 to 7 take a byte, 8 to 11 spread the sign of a 16-bit half, 12 gives zero and the rest give ones.
#[inline(always)]
fn permuted_byte<V: Lanes>(high: V, low: V, selector: V) -> V {
    let byte = (selector & 4).is_zero().select(low, high) >> ((selector & 3) << 3);
    let sign = ((selector & 2).is_zero().select(low, high) << ((!selector & 1) << 4)).sar(V::splat(31));
    let constant = (!selector.eq(V::splat(12))).then(0xff);
    selector.lt_i(V::splat(8)).select(byte, selector.lt_i(V::splat(12)).select(sign, constant)) & 0xff
}

#[inline(always)]
fn dot<V: Lanes, const BITS: u32>(a: V, b: V, signs: V) -> V {
    // Flipping an element's top bit and taking that bit's weight off again extends its sign.
    let (a_top, b_top) = ((signs & 1) << (BITS - 1), (signs >> 1 & 1) << (BITS - 1));
    let mut sum = V::splat(0);
    for element in 0..32 / BITS {
        let (x, y) = (a >> (element * BITS) & ((1 << BITS) - 1), b >> (element * BITS) & ((1 << BITS) - 1));
        sum = sum + ((x ^ a_top) - a_top) * ((y ^ b_top) - b_top);
    }
    sum
}
