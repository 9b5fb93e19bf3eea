//! Eight lanes in a 256-bit register.

use std::arch::x86_64::*;

use super::x86::quad;
use super::{Lanes, MAX_LANES, Mask, Operators};

#[derive(Clone, Copy)]
pub struct Avx2(__m256i);

operators!(Avx2);
ordered_arithmetic!("avx2,fma", __m256i, ymm_reg, "{{vex3}} ");

impl Operators<Self> for Avx2 {}
impl Operators<u32> for Avx2 {}

impl Avx2 {
    intrinsics! {
        fn plus(self, other: Self) -> Self = Self(_mm256_add_epi32(self.0, other.0));
        fn minus(self, other: Self) -> Self = Self(_mm256_sub_epi32(self.0, other.0));
        fn times(self, other: Self) -> Self = Self(_mm256_mullo_epi32(self.0, other.0));
        fn and(self, other: Self) -> Self = Self(_mm256_and_si256(self.0, other.0));
        fn or(self, other: Self) -> Self = Self(_mm256_or_si256(self.0, other.0));
        fn xor(self, other: Self) -> Self = Self(_mm256_xor_si256(self.0, other.0));
        fn shift_left(self, count: Self) -> Self = Self(_mm256_sllv_epi32(self.0, count.0));
        fn shift_right(self, count: Self) -> Self = Self(_mm256_srlv_epi32(self.0, count.0));
        fn ps(self) -> __m256 = _mm256_castsi256_ps(self.0);
        fn from_ps(lanes: __m256) -> Self = Self(_mm256_castps_si256(lanes));
        fn pd(self) -> __m256d = _mm256_castsi256_pd(self.0);
        fn from_pd(lanes: __m256d) -> Self = Self(_mm256_castpd_si256(lanes));
    }
}

impl Lanes for Avx2 {
    const COUNT: usize = 8;
    /// Only the sign bits count.
    type Truths = Self;
    /// Lanes 0, 1, 4 and 5, then the rest.
    type Wide = [Self; 2];

    #[inline(always)]
    unsafe fn load(from: *const u32) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { _mm256_loadu_si256(from.cast()) })
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut u32) {
        // SAFETY: the caller's promise.
        unsafe { _mm256_storeu_si256(to.cast(), self.0) }
    }

    #[inline(always)]
    unsafe fn gather_quads(base: *const u8, offsets: *const u32) -> [Self; 4] {
        // SAFETY: the caller's promise.
        unsafe {
            let mut rows = [_mm256_setzero_si256(); 4];
            for (lane, row) in rows.iter_mut().enumerate() {
                *row = _mm256_setr_m128i(quad(base, offsets, lane), quad(base, offsets, lane + 4));
            }
            let [a, b, c, d] = rows;
            let (ab_low, ab_high) = (_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
            let (cd_low, cd_high) = (_mm256_unpacklo_epi32(c, d), _mm256_unpackhi_epi32(c, d));
            [
                Self(_mm256_unpacklo_epi64(ab_low, cd_low)),
                Self(_mm256_unpackhi_epi64(ab_low, cd_low)),
                Self(_mm256_unpacklo_epi64(ab_high, cd_high)),
                Self(_mm256_unpackhi_epi64(ab_high, cd_high)),
            ]
        }
    }

    #[inline(always)]
    fn lt_u(self, other: Self) -> Mask<Self> {
        !self.max_u(other).eq(self)
    }

    #[inline(always)]
    fn truths(bits: u32, first: usize) -> Self {
        Self::splat(bits) << (Self::splat(31 - first as u32) - Self::indices())
    }

    #[inline(always)]
    fn both(a: Self, b: Self) -> Self {
        a & b
    }

    #[inline(always)]
    fn either(a: Self, b: Self) -> Self {
        a | b
    }

    #[inline(always)]
    fn invert(truths: Self) -> Self {
        !truths
    }

    intrinsics! {
        fn splat(value: u32) -> Self = Self(_mm256_set1_epi32(value as i32));
        fn from_array(lanes: &[u32; MAX_LANES]) -> Self = {
            let [a, b, c, d, e, f, g, h, ..] = *lanes;
            Self(_mm256_setr_epi32(a as _, b as _, c as _, d as _, e as _, f as _, g as _, h as _))
        };
        fn first(self) -> u32 = _mm256_cvtsi256_si32(self.0) as u32;
        fn opaque(self) -> Self = Self(unknown(self.0));
        fn permute(self, index: Self) -> Self = Self(_mm256_permutevar8x32_epi32(self.0, index.0));

        fn sar(self, count: Self) -> Self = Self(_mm256_srav_epi32(self.0, count.0));
        fn min_u(self, other: Self) -> Self = Self(_mm256_min_epu32(self.0, other.0));
        fn max_u(self, other: Self) -> Self = Self(_mm256_max_epu32(self.0, other.0));
        fn min_i(self, other: Self) -> Self = Self(_mm256_min_epi32(self.0, other.0));
        fn max_i(self, other: Self) -> Self = Self(_mm256_max_epi32(self.0, other.0));
        fn widening_mul(self, other: Self) -> [Self; 2] = {
            let even = _mm256_mul_epu32(self.0, other.0);
            let odd = _mm256_mul_epu32(_mm256_srli_epi64::<32>(self.0), _mm256_srli_epi64::<32>(other.0));
            [
                Self(_mm256_blend_epi32::<0xaa>(even, _mm256_slli_epi64::<32>(odd))),
                Self(_mm256_blend_epi32::<0xaa>(_mm256_srli_epi64::<32>(even), odd)),
            ]
        };

        fn eq(self, other: Self) -> Mask<Self> = Mask(Self(_mm256_cmpeq_epi32(self.0, other.0)));
        fn lt_i(self, other: Self) -> Mask<Self> = Mask(Self(_mm256_cmpgt_epi32(other.0, self.0)));
        fn bits(truths: Self) -> u32 = _mm256_movemask_ps(truths.ps()) as u32;
        fn blend(truths: Self, yes: Self, no: Self) -> Self =
            Self::from_ps(_mm256_blendv_ps(no.ps(), yes.ps(), truths.ps()));

        fn add_f32(self, other: Self) -> Self = Self(vaddps(self.0, other.0));
        fn sub_f32(self, other: Self) -> Self = Self::from_ps(_mm256_sub_ps(self.ps(), other.ps()));
        fn mul_f32(self, other: Self) -> Self = Self(vmulps(self.0, other.0));
        fn div_f32(self, other: Self) -> Self = Self::from_ps(_mm256_div_ps(self.ps(), other.ps()));
        fn fma_f32(self, factor: Self, addend: Self) -> Self = Self(vfmadd231ps(self.0, factor.0, addend.0));
        fn sqrt_f32(self) -> Self = Self::from_ps(_mm256_sqrt_ps(self.ps()));
        fn round<const DIRECTION: i32>(self) -> Self = Self::from_ps(_mm256_round_ps::<DIRECTION>(self.ps()));
        fn eq_f32(self, other: Self) -> Mask<Self> =
            Mask(Self::from_ps(_mm256_cmp_ps::<_CMP_EQ_OQ>(self.ps(), other.ps())));
        fn lt_f32(self, other: Self) -> Mask<Self> =
            Mask(Self::from_ps(_mm256_cmp_ps::<_CMP_LT_OQ>(self.ps(), other.ps())));
        fn le_f32(self, other: Self) -> Mask<Self> =
            Mask(Self::from_ps(_mm256_cmp_ps::<_CMP_LE_OQ>(self.ps(), other.ps())));
        fn i32_to_f32(self) -> Self = Self::from_ps(_mm256_cvtepi32_ps(self.0));
        fn f32_to_i32(self) -> Self = Self(_mm256_cvttps_epi32(self.ps()));
        fn f16_to_f32(self) -> Self = {
            let halves = (self & 0xffff).0;
            let packed = _mm_packus_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256::<1>(halves));
            Self::from_ps(_mm256_cvtph_ps(packed))
        };
        fn f16_pairs_to_f32(self) -> [Self; 2] = {
            let order = _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15));
            let sorted = _mm256_permute4x64_epi64::<0xd8>(_mm256_shuffle_epi8(self.0, order));
            [
                Self::from_ps(_mm256_cvtph_ps(_mm256_castsi256_si128(sorted))),
                Self::from_ps(_mm256_cvtph_ps(_mm256_extracti128_si256::<1>(sorted))),
            ]
        };
        fn f32_to_f16(self) -> Self =
            Self(_mm256_cvtepu16_epi32(_mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(self.ps())));

        fn join(low: Self, high: Self) -> [Self; 2] =
            [Self(_mm256_unpacklo_epi32(low.0, high.0)), Self(_mm256_unpackhi_epi32(low.0, high.0))];
        fn split(wide: [Self; 2]) -> [Self; 2] = [
            Self::from_ps(_mm256_shuffle_ps::<0x88>(wide[0].ps(), wide[1].ps())),
            Self::from_ps(_mm256_shuffle_ps::<0xdd>(wide[0].ps(), wide[1].ps())),
        ];
        fn wide_from_array(lanes: &[u64; MAX_LANES]) -> [Self; 2] = {
            let [a, b, c, d, e, f, g, h, ..] = *lanes;
            [
                Self(_mm256_setr_epi64x(a as _, b as _, e as _, f as _)),
                Self(_mm256_setr_epi64x(c as _, d as _, g as _, h as _)),
            ]
        };
        fn add_f64(a: [Self; 2], b: [Self; 2]) -> [Self; 2] =
            [Self(vaddpd(a[0].0, b[0].0)), Self(vaddpd(a[1].0, b[1].0))];
        fn mul_f64(a: [Self; 2], b: [Self; 2]) -> [Self; 2] =
            [Self(vmulpd(a[0].0, b[0].0)), Self(vmulpd(a[1].0, b[1].0))];
        fn div_f64(a: [Self; 2], b: [Self; 2]) -> [Self; 2] =
            [Self::from_pd(_mm256_div_pd(a[0].pd(), b[0].pd())), Self::from_pd(_mm256_div_pd(a[1].pd(), b[1].pd()))];
        fn fma_f64(a: [Self; 2], b: [Self; 2], c: [Self; 2]) -> [Self; 2] =
            [Self(vfmadd231pd(a[0].0, b[0].0, c[0].0)), Self(vfmadd231pd(a[1].0, b[1].0, c[1].0))];
        fn sqrt_f64(a: [Self; 2]) -> [Self; 2] =
            [Self::from_pd(_mm256_sqrt_pd(a[0].pd())), Self::from_pd(_mm256_sqrt_pd(a[1].pd()))];
    }
}
