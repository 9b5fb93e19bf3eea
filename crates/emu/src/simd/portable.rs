//! One lane in plain Rust: the back end for any CPU, and the definition that the others are tested against.

use half::f16;

use super::{Lanes, MAX_LANES, Mask, Operators, rounding};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Portable(pub u32);

operators!(Portable);

impl Operators<Self> for Portable {}
impl Operators<u32> for Portable {}

macro_rules! inline {
    ($(fn $name:ident$(<const $constant:ident: i32>)?($($parameters:tt)*) -> $result:ty = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name$(<const $constant: i32>)?($($parameters)*) -> $result {
            $body
        }
    )*};
}

/// Applies the rule of [`Lanes`] to a result that may be NaN, whose bits Rust leaves open.
#[inline(always)]
pub fn settle_f32<const N: usize>(result: f32, operands: [f32; N]) -> f32 {
    if !result.is_nan() {
        return result;
    }
    f32::from_bits(operands.into_iter().find(|operand| operand.is_nan()).map_or(0xffc << 20, f32::to_bits) | 1 << 22)
}

/// As [`settle_f32`].
#[inline(always)]
pub fn settle_f64<const N: usize>(result: f64, operands: [f64; N]) -> f64 {
    if !result.is_nan() {
        return result;
    }
    f64::from_bits(operands.into_iter().find(|operand| operand.is_nan()).map_or(0xfff8 << 48, f64::to_bits) | 1 << 51)
}

#[inline(always)]
fn single<const N: usize>(result: f32, operands: [Portable; N]) -> Portable {
    Portable(settle_f32(result, operands.map(Portable::f32)).to_bits())
}

impl Portable {
    inline! {
        fn plus(self, other: Self) -> Self = Self(self.0.wrapping_add(other.0));
        fn minus(self, other: Self) -> Self = Self(self.0.wrapping_sub(other.0));
        fn times(self, other: Self) -> Self = Self(self.0.wrapping_mul(other.0));
        fn and(self, other: Self) -> Self = Self(self.0 & other.0);
        fn or(self, other: Self) -> Self = Self(self.0 | other.0);
        fn xor(self, other: Self) -> Self = Self(self.0 ^ other.0);
        fn shift_left(self, count: Self) -> Self = Self(self.0.unbounded_shl(count.0));
        fn shift_right(self, count: Self) -> Self = Self(self.0.unbounded_shr(count.0));
        fn i32(self) -> i32 = self.0 as i32;
        fn f32(self) -> f32 = f32::from_bits(self.0);
    }
}

impl Lanes for Portable {
    const COUNT: usize = 1;
    type Truths = bool;
    type Wide = f64;

    #[inline(always)]
    unsafe fn load(from: *const u32) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { from.read_unaligned() })
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut u32) {
        // SAFETY: the caller's promise.
        unsafe { to.write_unaligned(self.0) }
    }

    #[inline(always)]
    unsafe fn gather_quads(base: *const u8, offsets: *const u32) -> [Self; 4] {
        // SAFETY: the caller's promise.
        unsafe { base.wrapping_add(*offsets as usize).cast::<[u32; 4]>().read_unaligned() }.map(Self)
    }

    inline! {
        fn splat(value: u32) -> Self = Self(value);
        fn from_array(lanes: &[u32; MAX_LANES]) -> Self = Self(lanes[0]);
        fn first(self) -> u32 = self.0;
        fn opaque(self) -> Self = self;
        fn permute(self, _: Self) -> Self = self;

        fn sar(self, count: Self) -> Self = Self(self.i32().unbounded_shr(count.0) as u32);
        fn min_u(self, other: Self) -> Self = Self(self.0.min(other.0));
        fn max_u(self, other: Self) -> Self = Self(self.0.max(other.0));
        fn min_i(self, other: Self) -> Self = Self(self.i32().min(other.i32()) as u32);
        fn max_i(self, other: Self) -> Self = Self(self.i32().max(other.i32()) as u32);
        fn widening_mul(self, other: Self) -> [Self; 2] = {
            let product = u64::from(self.0) * u64::from(other.0);
            [Self(product as u32), Self((product >> 32) as u32)]
        };

        fn eq(self, other: Self) -> Mask<Self> = Mask(self.0 == other.0);
        fn lt_u(self, other: Self) -> Mask<Self> = Mask(self.0 < other.0);
        fn lt_i(self, other: Self) -> Mask<Self> = Mask(self.i32() < other.i32());
        fn truths(bits: u32, first: usize) -> bool = bits >> first & 1 != 0;
        fn bits(truths: bool) -> u32 = truths.into();
        fn both(a: bool, b: bool) -> bool = a & b;
        fn either(a: bool, b: bool) -> bool = a | b;
        fn invert(truths: bool) -> bool = !truths;
        fn blend(truths: bool, yes: Self, no: Self) -> Self = if truths { yes } else { no };

        fn add_f32(self, other: Self) -> Self = single(self.f32() + other.f32(), [self, other]);
        fn sub_f32(self, other: Self) -> Self = single(self.f32() - other.f32(), [self, other]);
        fn mul_f32(self, other: Self) -> Self = single(self.f32() * other.f32(), [self, other]);
        fn div_f32(self, other: Self) -> Self = single(self.f32() / other.f32(), [self, other]);
        fn fma_f32(self, factor: Self, addend: Self) -> Self =
            single(self.f32().mul_add(factor.f32(), addend.f32()), [self, factor, addend]);
        fn sqrt_f32(self) -> Self = single(self.f32().sqrt(), [self]);
        fn round<const DIRECTION: i32>(self) -> Self = {
            let whole = match DIRECTION {
                rounding::NEAREST_EVEN => self.f32().round_ties_even(),
                rounding::DOWN => self.f32().floor(),
                rounding::UP => self.f32().ceil(),
                _ => self.f32().trunc(),
            };
            single(whole, [self])
        };
        fn eq_f32(self, other: Self) -> Mask<Self> = Mask(self.f32() == other.f32());
        fn lt_f32(self, other: Self) -> Mask<Self> = Mask(self.f32() < other.f32());
        fn le_f32(self, other: Self) -> Mask<Self> = Mask(self.f32() <= other.f32());
        fn i32_to_f32(self) -> Self = Self((self.i32() as f32).to_bits());
        fn f32_to_i32(self) -> Self =
            Self(if self.f32().abs() < 2_147_483_648.0 { self.f32() as i32 as u32 } else { 1 << 31 });
        fn f16_to_f32(self) -> Self = Self(f16::from_bits(self.0 as u16).to_f32_const().to_bits());
        fn f32_to_f16(self) -> Self = Self(f16::from_f32_const(self.f32()).to_bits().into());

        fn join(low: Self, high: Self) -> f64 = f64::from_bits(u64::from(high.0) << 32 | u64::from(low.0));
        fn split(wide: f64) -> [Self; 2] = [Self(wide.to_bits() as u32), Self((wide.to_bits() >> 32) as u32)];
        fn wide_from_array(lanes: &[u64; MAX_LANES]) -> f64 = f64::from_bits(lanes[0]);
        fn add_f64(a: f64, b: f64) -> f64 = settle_f64(a + b, [a, b]);
        fn mul_f64(a: f64, b: f64) -> f64 = settle_f64(a * b, [a, b]);
        fn div_f64(a: f64, b: f64) -> f64 = settle_f64(a / b, [a, b]);
        fn fma_f64(a: f64, b: f64, c: f64) -> f64 = settle_f64(a.mul_add(b, c), [a, b, c]);
        fn sqrt_f64(a: f64) -> f64 = settle_f64(a.sqrt(), [a]);
    }
}
