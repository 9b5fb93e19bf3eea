//! Sixteen lanes in a 512-bit register.

use std::arch::x86_64::*;

use super::x86::quad;
use super::{Lanes, MAX_LANES, Mask, Operators};

#[derive(Clone, Copy)]
pub struct Avx512(__m512i);

operators!(Avx512);
ordered_arithmetic!("avx512f", __m512i, zmm_reg, "{{evex}} ");

impl Operators<Self> for Avx512 {}
impl Operators<u32> for Avx512 {}

impl Avx512 {
    intrinsics! {
        fn plus(self, other: Self) -> Self = Self(_mm512_add_epi32(self.0, other.0));
        fn minus(self, other: Self) -> Self = Self(_mm512_sub_epi32(self.0, other.0));
        fn times(self, other: Self) -> Self = Self(_mm512_mullo_epi32(self.0, other.0));
        fn and(self, other: Self) -> Self = Self(_mm512_and_si512(self.0, other.0));
        fn or(self, other: Self) -> Self = Self(_mm512_or_si512(self.0, other.0));
        fn xor(self, other: Self) -> Self = Self(_mm512_xor_si512(self.0, other.0));
        fn shift_left(self, count: Self) -> Self = Self(_mm512_sllv_epi32(self.0, count.0));
        fn shift_right(self, count: Self) -> Self = Self(_mm512_srlv_epi32(self.0, count.0));
        fn ps(self) -> __m512 = _mm512_castsi512_ps(self.0);
        fn from_ps(lanes: __m512) -> Self = Self(_mm512_castps_si512(lanes));
        fn pd(self) -> __m512d = _mm512_castsi512_pd(self.0);
        fn from_pd(lanes: __m512d) -> Self = Self(_mm512_castpd_si512(lanes));
    }
}

impl Lanes for Avx512 {
    const COUNT: usize = 16;
    type Truths = __mmask16;
    /// The first two lanes of every four, then the rest.
    type Wide = [Self; 2];

    #[inline(always)]
    unsafe fn load(from: *const u32) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { _mm512_loadu_si512(from.cast()) })
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut u32) {
        // SAFETY: the caller's promise.
        unsafe { _mm512_storeu_si512(to.cast(), self.0) }
    }

    #[inline(always)]
    unsafe fn gather_quads(base: *const u8, offsets: *const u32) -> [Self; 4] {
        // SAFETY: the caller's promise.
        unsafe {
            let mut rows = [_mm512_setzero_si512(); 4];
            for (lane, row) in rows.iter_mut().enumerate() {
                let low = _mm256_setr_m128i(quad(base, offsets, lane), quad(base, offsets, lane + 4));
                let high = _mm256_setr_m128i(quad(base, offsets, lane + 8), quad(base, offsets, lane + 12));
                *row = _mm512_inserti64x4::<1>(_mm512_castsi256_si512(low), high);
            }
            let [a, b, c, d] = rows;
            let (ab_low, ab_high) = (_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b));
            let (cd_low, cd_high) = (_mm512_unpacklo_epi32(c, d), _mm512_unpackhi_epi32(c, d));
            [
                Self(_mm512_unpacklo_epi64(ab_low, cd_low)),
                Self(_mm512_unpackhi_epi64(ab_low, cd_low)),
                Self(_mm512_unpacklo_epi64(ab_high, cd_high)),
                Self(_mm512_unpackhi_epi64(ab_high, cd_high)),
            ]
        }
    }

    #[inline(always)]
    fn truths(bits: u32, first: usize) -> u16 {
        (bits >> first) as u16
    }

    #[inline(always)]
    fn bits(truths: u16) -> u32 {
        truths.into()
    }

    #[inline(always)]
    fn both(a: u16, b: u16) -> u16 {
        a & b
    }

    #[inline(always)]
    fn either(a: u16, b: u16) -> u16 {
        a | b
    }

    #[inline(always)]
    fn invert(truths: u16) -> u16 {
        !truths
    }

    intrinsics! {
        fn splat(value: u32) -> Self = Self(_mm512_set1_epi32(value as i32));
        fn from_array(lanes: &[u32; MAX_LANES]) -> Self = {
            let [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p] = *lanes;
            Self(_mm512_setr_epi32(
                a as _, b as _, c as _, d as _, e as _, f as _, g as _, h as _,
                i as _, j as _, k as _, l as _, m as _, n as _, o as _, p as _,
            ))
        };
        fn first(self) -> u32 = _mm512_cvtsi512_si32(self.0) as u32;
        fn opaque(self) -> Self = Self(unknown(self.0));
        fn permute(self, index: Self) -> Self = Self(_mm512_permutexvar_epi32(index.0, self.0));

        fn sar(self, count: Self) -> Self = Self(_mm512_srav_epi32(self.0, count.0));
        fn min_u(self, other: Self) -> Self = Self(_mm512_min_epu32(self.0, other.0));
        fn max_u(self, other: Self) -> Self = Self(_mm512_max_epu32(self.0, other.0));
        fn min_i(self, other: Self) -> Self = Self(_mm512_min_epi32(self.0, other.0));
        fn max_i(self, other: Self) -> Self = Self(_mm512_max_epi32(self.0, other.0));
        fn widening_mul(self, other: Self) -> [Self; 2] = {
            let even = _mm512_mul_epu32(self.0, other.0);
            let odd = _mm512_mul_epu32(_mm512_srli_epi64::<32>(self.0), _mm512_srli_epi64::<32>(other.0));
            [
                Self(_mm512_mask_blend_epi32(0xaaaa, even, _mm512_slli_epi64::<32>(odd))),
                Self(_mm512_mask_blend_epi32(0xaaaa, _mm512_srli_epi64::<32>(even), odd)),
            ]
        };

        fn eq(self, other: Self) -> Mask<Self> = Mask(_mm512_cmpeq_epi32_mask(self.0, other.0));
        fn lt_u(self, other: Self) -> Mask<Self> = Mask(_mm512_cmplt_epu32_mask(self.0, other.0));
        fn lt_i(self, other: Self) -> Mask<Self> = Mask(_mm512_cmplt_epi32_mask(self.0, other.0));
        fn blend(truths: u16, yes: Self, no: Self) -> Self = Self(_mm512_mask_blend_epi32(truths, no.0, yes.0));

        fn add_f32(self, other: Self) -> Self = Self(vaddps(self.0, other.0));
        fn sub_f32(self, other: Self) -> Self = Self::from_ps(_mm512_sub_ps(self.ps(), other.ps()));
        fn mul_f32(self, other: Self) -> Self = Self(vmulps(self.0, other.0));
        fn div_f32(self, other: Self) -> Self = Self::from_ps(_mm512_div_ps(self.ps(), other.ps()));
        fn fma_f32(self, factor: Self, addend: Self) -> Self = Self(vfmadd231ps(self.0, factor.0, addend.0));
        fn sqrt_f32(self) -> Self = Self::from_ps(_mm512_sqrt_ps(self.ps()));
        fn round<const DIRECTION: i32>(self) -> Self = Self::from_ps(_mm512_roundscale_ps::<DIRECTION>(self.ps()));
        fn eq_f32(self, other: Self) -> Mask<Self> = Mask(_mm512_cmp_ps_mask::<_CMP_EQ_OQ>(self.ps(), other.ps()));
        fn lt_f32(self, other: Self) -> Mask<Self> = Mask(_mm512_cmp_ps_mask::<_CMP_LT_OQ>(self.ps(), other.ps()));
        fn le_f32(self, other: Self) -> Mask<Self> = Mask(_mm512_cmp_ps_mask::<_CMP_LE_OQ>(self.ps(), other.ps()));
        fn i32_to_f32(self) -> Self = Self::from_ps(_mm512_cvtepi32_ps(self.0));
        fn f32_to_i32(self) -> Self = Self(_mm512_cvttps_epi32(self.ps()));
        fn f16_to_f32(self) -> Self = Self::from_ps(_mm512_cvtph_ps(_mm512_cvtepi32_epi16(self.0)));
        fn f32_to_f16(self) -> Self =
            Self(_mm512_cvtepu16_epi32(_mm512_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(self.ps())));

        fn join(low: Self, high: Self) -> [Self; 2] =
            [Self(_mm512_unpacklo_epi32(low.0, high.0)), Self(_mm512_unpackhi_epi32(low.0, high.0))];
        fn split(wide: [Self; 2]) -> [Self; 2] = [
            Self::from_ps(_mm512_shuffle_ps::<0x88>(wide[0].ps(), wide[1].ps())),
            Self::from_ps(_mm512_shuffle_ps::<0xdd>(wide[0].ps(), wide[1].ps())),
        ];
        fn wide_from_array(lanes: &[u64; MAX_LANES]) -> [Self; 2] = {
            let [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p] = *lanes;
            [
                Self(_mm512_setr_epi64(a as _, b as _, e as _, f as _, i as _, j as _, m as _, n as _)),
                Self(_mm512_setr_epi64(c as _, d as _, g as _, h as _, k as _, l as _, o as _, p as _)),
            ]
        };
        fn add_f64(a: [Self; 2], b: [Self; 2]) -> [Self; 2] =
            [Self(vaddpd(a[0].0, b[0].0)), Self(vaddpd(a[1].0, b[1].0))];
        fn mul_f64(a: [Self; 2], b: [Self; 2]) -> [Self; 2] =
            [Self(vmulpd(a[0].0, b[0].0)), Self(vmulpd(a[1].0, b[1].0))];
        fn div_f64(a: [Self; 2], b: [Self; 2]) -> [Self; 2] =
            [Self::from_pd(_mm512_div_pd(a[0].pd(), b[0].pd())), Self::from_pd(_mm512_div_pd(a[1].pd(), b[1].pd()))];
        fn fma_f64(a: [Self; 2], b: [Self; 2], c: [Self; 2]) -> [Self; 2] =
            [Self(vfmadd231pd(a[0].0, b[0].0, c[0].0)), Self(vfmadd231pd(a[1].0, b[1].0, c[1].0))];
        fn sqrt_f64(a: [Self; 2]) -> [Self; 2] =
            [Self::from_pd(_mm512_sqrt_pd(a[0].pd())), Self::from_pd(_mm512_sqrt_pd(a[1].pd()))];
    }
}
