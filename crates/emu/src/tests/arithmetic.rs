//! Operations whose right answers the host, or a software float, can give.

use fastrand::Rng;
use rustc_apfloat::Float as _;
use rustc_apfloat::ieee::Half;

use super::awkward_word;
use crate::ops::{MAX_INPUTS, VectorOp, convert, directed, division, float, integer, transcendental};
use crate::simd::{Mask, Portable};

const CASES: usize = 200_000;

/// Applies an operation to values of `dwords` each. Gives its result and its flag.
fn apply(op: &VectorOp, dwords: usize, values: &[u64], carry: bool) -> (u64, bool) {
    let mut inputs = [Portable(0); MAX_INPUTS];
    let words = values.iter().flat_map(|value| [*value as u32, (value >> 32) as u32].into_iter().take(dwords));
    inputs.iter_mut().zip(words).for_each(|(input, word)| input.0 = word);
    let ([low, high], flag) = (op.evaluate)(&inputs, Mask(carry));
    (u64::from(low.0) | if op.outputs == 2 { u64::from(high.0) << 32 } else { 0 }, flag.0)
}

fn narrow(op: &VectorOp, values: &[u32]) -> u32 {
    apply(op, 1, &values.iter().map(|&value| value.into()).collect::<Vec<_>>(), false).0 as u32
}

/// The sequences that LLVM emits for `a / b`.
fn divide(a: u64, b: u64, double: bool) -> u64 {
    let (ops, dwords, sign, one) = match double {
        true => (
            [
                &division::SCALE_F64,
                &transcendental::RCP_F64,
                &float::FMA_F64,
                &float::MUL_F64,
                &division::FMAS_F64,
                &division::FIXUP_F64,
            ],
            2,
            1 << 63,
            1_f64.to_bits(),
        ),
        false => (
            [
                &division::SCALE_F32,
                &transcendental::RCP_F32,
                &float::FMA_F32,
                &float::MUL_F32,
                &division::FMAS_F32,
                &division::FIXUP_F32,
            ],
            1,
            1 << 31,
            1_f32.to_bits().into(),
        ),
    };
    let [scale, rcp, fma, mul, fmas, fixup] = ops;
    let call = |op, values: &[u64]| apply(op, dwords, values, false).0;
    let (divisor, (dividend, scaled)) = (call(scale, &[b, b, a]), apply(scale, dwords, &[a, b, a], false));
    let mut reciprocal = call(rcp, &[divisor]);
    for _ in 0..dwords {
        reciprocal = call(fma, &[call(fma, &[divisor ^ sign, reciprocal, one]), reciprocal, reciprocal]);
    }
    let residual = |quotient| call(fma, &[divisor ^ sign, quotient, dividend]);
    let mut quotient = call(mul, &[dividend, reciprocal]);
    if !double {
        quotient = call(fma, &[residual(quotient), reciprocal, quotient]);
    }
    call(fixup, &[apply(fmas, dwords, &[residual(quotient), reciprocal, quotient], scaled).0, b, a])
}

#[test]
fn the_division_sequences_round_as_the_host_does() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..CASES {
        let [a, b] = [(); 2].map(|()| f32::from_bits(awkward_word(&mut rng)));
        let got = f32::from_bits(divide(a.to_bits().into(), b.to_bits().into(), false) as u32);
        assert!(got.to_bits() == (a / b).to_bits() || (got.is_nan() && (a / b).is_nan()), "{a:e} / {b:e} = {got:e}");

        let [a, b] = [(); 2]
            .map(|()| f64::from_bits(u64::from(awkward_word(&mut rng)) << 32 | u64::from(awkward_word(&mut rng))));
        let got = f64::from_bits(divide(a.to_bits(), b.to_bits(), true));
        assert!(got.to_bits() == (a / b).to_bits() || (got.is_nan() && (a / b).is_nan()), "{a:e} / {b:e} = {got:e}");
    }
}

#[test]
fn half_precision_through_single_rounds_once() {
    let mut rng = Rng::with_seed(2);
    // Rounding twice would move this sum from just above a tie onto it.
    let near_tie = [0x3c01, 0x3e00, 0x8001];
    for halves in
        std::iter::repeat_with(|| [(); 3].map(|()| awkward_word(&mut rng) >> 16)).take(CASES).chain([near_tie])
    {
        let [a, b, c] = halves.map(|half| Half::from_bits(half.into()));
        let singles = halves.map(|half| narrow(&convert::F32_FROM_F16, &[half, 0]));
        for (op, want) in [(&float::FMA_TO_ODD, a.mul_add(b, c)), (&float::ADD_F32, a + b), (&float::MUL_F32, a * b)] {
            let got = Half::from_bits(narrow(&convert::F16_FROM_F32, &[narrow(op, &singles)]).into());
            assert!(got.bitwise_eq(want.value) || (got.is_nan() && want.value.is_nan()), "{halves:x?}");
        }
    }
}

#[test]
fn conversions_agree_with_the_host() {
    let mut rng = Rng::with_seed(3);
    for word in
        std::iter::repeat_with(|| awkward_word(&mut rng)).take(CASES).chain([0x4f00_0000, 0x4f80_0000, 0xcf00_0000])
    {
        let single = f32::from_bits(word);
        assert_eq!(narrow(&convert::I32_FROM_F32, &[word]) as i32, single as i32);
        assert_eq!(narrow(&convert::U32_FROM_F32, &[word]), single as u32);
        assert_eq!(narrow(&convert::I32_FROM_F32_NEAREST, &[word]) as i32, (f64::from(single) + 0.5).floor() as i32);
        assert_eq!(narrow(&convert::F32_FROM_U32, &[word]), (word as f32).to_bits());
        assert_eq!(narrow(&convert::BF16_FROM_F32, &[word]), half::bf16::from_f32(single).to_bits().into());
        assert_eq!(narrow(&convert::F16_FROM_F32_TO_ZERO, &[word]), narrow(&directed::F16_FROM_F32, &[word, 3]));
    }
}

#[test]
fn integer_operations_agree_with_the_host() {
    let mut rng = Rng::with_seed(4);
    for _ in 0..CASES {
        let [a, b, c, d] = [(); 4].map(|()| awkward_word(&mut rng));
        let (signed_a, signed_b, long) = (a as i32, b as i32, u64::from(d) << 32 | u64::from(c));
        let call =
            |op, words: &[u32], carry| apply(op, 1, &words.iter().map(|&word| word.into()).collect::<Vec<_>>(), carry);
        let widened = |(value, flag): (u32, bool)| (u64::from(value), flag);
        assert_eq!(call(&integer::ADD_CO_CI, &[a, b], c & 1 != 0), widened(a.carrying_add(b, c & 1 != 0)));
        assert_eq!(call(&integer::SUB_CO_CI, &[a, b], c & 1 != 0), widened(a.borrowing_sub(b, c & 1 != 0)));
        assert_eq!(call(&integer::MAD_U64, &[a, b, c, d], false), (u64::from(a) * u64::from(b)).overflowing_add(long));
        let exact = i128::from(signed_a) * i128::from(signed_b) + i128::from(long as i64);
        assert_eq!(call(&integer::MAD_I64, &[a, b, c, d], false), (exact as u64, exact < 0));
        assert_eq!(call(&integer::SHL_64, &[c, d, a], false).0, long.wrapping_shl(a));
        assert_eq!(call(&integer::SHR_64, &[c, d, a], false).0, long.wrapping_shr(a));
        assert_eq!(call(&integer::SAR_64, &[c, d, a], false).0, (long as i64).wrapping_shr(a) as u64);
        assert_eq!(narrow(&integer::ALIGNBIT, &[d, c, a]), (long >> (a & 31)) as u32);
        assert_eq!(narrow(&integer::ADD_SATURATING_U, &[a, b]), a.saturating_add(b));
        assert_eq!(narrow(&integer::SUB_SATURATING_U, &[a, b]), a.saturating_sub(b));
        assert_eq!(narrow(&integer::ADD_SATURATING_I, &[a, b]) as i32, signed_a.saturating_add(signed_b));
        assert_eq!(narrow(&integer::SUB_SATURATING_I, &[a, b]) as i32, signed_a.saturating_sub(signed_b));
        assert_eq!(narrow(&integer::BCNT, &[a, 0]), a.count_ones());
    }
}
