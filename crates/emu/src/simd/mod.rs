//! Lanes as host vectors. Operations are written once against [`Lanes`], and each back end supplies the primitives.
//!
//! Everything here is `#[inline(always)]` and avoids closures: intrinsics only become instructions once they are inlined
//! into a handler that enables their CPU features.

use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Not, Shl, Shr, Sub};

/// Implements the operators for a back end's vector, from its ten primitives of the same meaning.
macro_rules! operators {
    ($vector:ident) => {
        operators!($vector: Add add plus, Sub sub minus, Mul mul times, BitAnd bitand and, BitOr bitor or,
            BitXor bitxor xor, Shl shl shift_left, Shr shr shift_right);

        impl std::ops::Not for $vector {
            type Output = Self;
            #[inline(always)]
            fn not(self) -> Self {
                self ^ u32::MAX
            }
        }
    };
    ($vector:ident: $($operator:ident $method:ident $primitive:ident),*) => {$(
        impl std::ops::$operator for $vector {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.$primitive(other)
            }
        }

        impl std::ops::$operator<u32> for $vector {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: u32) -> Self {
                self.$primitive(Self::splat(other))
            }
        }
    )*};
}

#[cfg(target_arch = "x86_64")]
#[macro_use]
mod x86;
#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod float;
mod portable;
mod traced;

pub use float::{F32, F64, Float};
pub use portable::{Portable, settle_f32, settle_f64};
pub use traced::{Traced, trace};
#[cfg(target_arch = "x86_64")]
pub use {avx2::Avx2, avx512::Avx512};

/// The most lanes in any back end's vector.
pub const MAX_LANES: usize = 16;

/// Arguments of [`Lanes::round`], numbered as x86 numbers them.
pub mod rounding {
    pub const NEAREST_EVEN: i32 = 0;
    pub const DOWN: i32 = 1;
    pub const UP: i32 = 2;
    pub const TO_ZERO: i32 = 3;
}

/// Integer arithmetic that wraps. Shifts are logical, and give zero from a count of 32.
pub trait Operators<Right>:
    Sized
    + Add<Right, Output = Self>
    + Sub<Right, Output = Self>
    + Mul<Right, Output = Self>
    + BitAnd<Right, Output = Self>
    + BitOr<Right, Output = Self>
    + BitXor<Right, Output = Self>
    + Shl<Right, Output = Self>
    + Shr<Right, Output = Self>
{
}

/// A vector of 32-bit lanes.
///
/// Floating point is IEEE 754's, rounded to nearest. Where a result is NaN, it is the first NaN operand made quiet, or
/// else the negative quiet NaN. x86 and AMD's GPUs agree on that.
pub trait Lanes: Copy + Operators<Self> + Operators<u32> + Not<Output = Self> {
    /// How many lanes it has. This divides 32.
    const COUNT: usize;
    /// One truth value for each lane.
    type Truths: Copy;
    /// As many 64-bit lanes, in whatever order suits the back end.
    type Wide: Copy;

    fn splat(value: u32) -> Self;
    /// Takes the first `COUNT`.
    fn from_array(lanes: &[u32; MAX_LANES]) -> Self;
    /// Lane 0.
    fn first(self) -> u32;
    /// # Safety
    /// `COUNT` dwords at `from` must be readable. They need no alignment.
    unsafe fn load(from: *const u32) -> Self;
    /// # Safety
    /// `COUNT` dwords at `to` must be writable. They need no alignment.
    unsafe fn store(self, to: *mut u32);
    /// Reads four dwords for each lane, from `base` plus that lane's byte offset.
    ///
    /// # Safety
    /// `offsets` must hold `COUNT` offsets, and all the dwords must be readable.
    unsafe fn gather_quads(base: *const u8, offsets: *const u32) -> [Self; 4];
    /// The same lanes, of which the compiler knows nothing.
    fn opaque(self) -> Self;
    /// Each lane takes the one that its `index`, modulo `COUNT`, names.
    fn permute(self, index: Self) -> Self;

    /// Shifts right, keeping the sign, by a count below 32.
    fn sar(self, count: Self) -> Self;
    fn min_u(self, other: Self) -> Self;
    fn max_u(self, other: Self) -> Self;
    fn min_i(self, other: Self) -> Self;
    fn max_i(self, other: Self) -> Self;
    /// The low and high words of the unsigned product.
    fn widening_mul(self, other: Self) -> [Self; 2];

    fn eq(self, other: Self) -> Mask<Self>;
    fn lt_u(self, other: Self) -> Mask<Self>;
    fn lt_i(self, other: Self) -> Mask<Self>;
    /// From `COUNT` bits, beginning with bit `first`.
    fn truths(bits: u32, first: usize) -> Self::Truths;
    fn bits(truths: Self::Truths) -> u32;
    fn both(a: Self::Truths, b: Self::Truths) -> Self::Truths;
    fn either(a: Self::Truths, b: Self::Truths) -> Self::Truths;
    fn invert(truths: Self::Truths) -> Self::Truths;
    fn blend(truths: Self::Truths, yes: Self, no: Self) -> Self;

    fn add_f32(self, other: Self) -> Self;
    fn sub_f32(self, other: Self) -> Self;
    fn mul_f32(self, other: Self) -> Self;
    fn div_f32(self, other: Self) -> Self;
    fn fma_f32(self, factor: Self, addend: Self) -> Self;
    fn sqrt_f32(self) -> Self;
    /// To a whole number, in one of the directions of [`rounding`].
    fn round<const DIRECTION: i32>(self) -> Self;
    fn eq_f32(self, other: Self) -> Mask<Self>;
    fn lt_f32(self, other: Self) -> Mask<Self>;
    fn le_f32(self, other: Self) -> Mask<Self>;
    fn i32_to_f32(self) -> Self;
    /// Truncates. NaN and all that is out of range give `i32::MIN`.
    fn f32_to_i32(self) -> Self;
    /// Widens the low half of each lane.
    fn f16_to_f32(self) -> Self;
    /// Leaves the high half of each lane zero.
    fn f32_to_f16(self) -> Self;

    fn join(low: Self, high: Self) -> Self::Wide;
    fn split(wide: Self::Wide) -> [Self; 2];
    /// Takes the first `COUNT`.
    fn wide_from_array(lanes: &[u64; MAX_LANES]) -> Self::Wide;
    fn add_f64(a: Self::Wide, b: Self::Wide) -> Self::Wide;
    fn mul_f64(a: Self::Wide, b: Self::Wide) -> Self::Wide;
    fn div_f64(a: Self::Wide, b: Self::Wide) -> Self::Wide;
    fn fma_f64(a: Self::Wide, b: Self::Wide, c: Self::Wide) -> Self::Wide;
    fn sqrt_f64(a: Self::Wide) -> Self::Wide;

    /// Operations ask this of their rare cases. The JIT takes the answer to be no, behind a guard.
    #[inline(always)]
    fn any(truths: Self::Truths) -> bool {
        Self::bits(truths) != 0
    }

    /// Widens the low halves, and the high halves.
    #[inline(always)]
    fn f16_pairs_to_f32(self) -> [Self; 2] {
        [self.f16_to_f32(), (self >> 16).f16_to_f32()]
    }

    /// 0, 1, 2 and so on.
    #[inline(always)]
    fn indices() -> Self {
        Self::from_array(&[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15])
    }

    /// Fills the first `COUNT`.
    #[inline(always)]
    fn to_array(self) -> [u32; MAX_LANES] {
        let mut lanes = [0; MAX_LANES];
        // SAFETY: no vector has more than `MAX_LANES` lanes.
        unsafe { self.store(lanes.as_mut_ptr()) };
        lanes
    }

    #[inline(always)]
    fn is_zero(self) -> Mask<Self> {
        self.eq(Self::splat(0))
    }

    #[inline(always)]
    fn is_negative(self) -> Mask<Self> {
        self.lt_i(Self::splat(0))
    }
}

/// One truth value for each lane of `V`.
#[derive(Clone, Copy)]
pub struct Mask<V: Lanes>(pub V::Truths);

impl<V: Lanes> Mask<V> {
    /// The part of a row's lane mask that begins with lane `first`.
    #[inline(always)]
    pub fn from_bits(bits: u32, first: usize) -> Self {
        Self(V::truths(bits, first))
    }

    #[inline(always)]
    pub fn none() -> Self {
        Self::from_bits(0, 0)
    }

    /// Stores the lanes that are true, and stores again what the others held.
    ///
    /// Left to itself the compiler makes this a masked store, which is slow on AMD's CPUs and stalls the next load on
    /// all.
    ///
    /// # Safety
    /// As for [`Lanes::load`] and [`Lanes::store`].
    #[inline(always)]
    pub unsafe fn merge(self, value: V, place: *mut u32) {
        // SAFETY: the caller's promise.
        unsafe { self.select(value, V::load(place).opaque()).store(place) }
    }

    #[inline(always)]
    pub fn bits(self) -> u32 {
        V::bits(self.0)
    }

    #[inline(always)]
    pub fn any(self) -> bool {
        V::any(self.0)
    }

    #[inline(always)]
    pub fn all(self) -> bool {
        self.bits() == (1 << V::COUNT) - 1
    }

    #[inline(always)]
    pub fn select(self, yes: V, no: V) -> V {
        V::blend(self.0, yes, no)
    }

    /// `yes` where true, and zero elsewhere.
    #[inline(always)]
    pub fn then(self, yes: u32) -> V {
        self.select(V::splat(yes), V::splat(0))
    }
}

impl<V: Lanes> BitAnd for Mask<V> {
    type Output = Self;
    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Self(V::both(self.0, other.0))
    }
}

impl<V: Lanes> BitOr for Mask<V> {
    type Output = Self;
    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(V::either(self.0, other.0))
    }
}

impl<V: Lanes> Not for Mask<V> {
    type Output = Self;
    #[inline(always)]
    fn not(self) -> Self {
        Self(V::invert(self.0))
    }
}

/// 64-bit integer lanes, as the two registers that hold them.
#[derive(Clone, Copy)]
pub struct U64<V> {
    pub low: V,
    pub high: V,
}

impl<V: Lanes> U64<V> {
    /// The sum, and whether it carries out.
    #[inline(always)]
    pub fn overflowing_add(self, other: Self) -> (Self, Mask<V>) {
        let low = self.low + other.low;
        let sum = Self { low, high: self.high + other.high + low.lt_u(self.low).then(1) };
        (sum, sum.lt_u(self))
    }

    #[inline(always)]
    pub fn eq(self, other: Self) -> Mask<V> {
        self.low.eq(other.low) & self.high.eq(other.high)
    }

    #[inline(always)]
    pub fn lt_u(self, other: Self) -> Mask<V> {
        self.high.lt_u(other.high) | self.high.eq(other.high) & self.low.lt_u(other.low)
    }

    #[inline(always)]
    pub fn lt_i(self, other: Self) -> Mask<V> {
        self.high.lt_i(other.high) | self.high.eq(other.high) & self.low.lt_u(other.low)
    }
}
