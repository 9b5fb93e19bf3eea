//! Single and double precision behind one type, so that the rules for NaNs, zeros and denormals are written once.

use super::{Lanes, Mask, U64};

const SIGN: u32 = 1 << 31;

/// Floating-point lanes. `high` holds the sign and the exponent; in single precision `low` is zero and folds away.
#[derive(Clone, Copy)]
pub struct Float<V, const DOUBLE: bool> {
    pub low: V,
    pub high: V,
}

pub type F32<V> = Float<V, false>;
pub type F64<V> = Float<V, true>;

impl<V: Lanes, const DOUBLE: bool> Float<V, DOUBLE> {
    /// The bits of `high` that belong to the fraction.
    pub const FRACTION: u32 = if DOUBLE { 20 } else { 23 };
    /// The exponent field of 1.0.
    pub const BIAS: u32 = if DOUBLE { 1023 } else { 127 };
    /// `high` of an infinity, which is also the exponent's mask.
    pub const INFINITY: u32 = (2 * Self::BIAS + 1) << Self::FRACTION;
    /// The bit of `high` that makes a NaN quiet.
    pub const QUIET: u32 = 1 << (Self::FRACTION - 1);

    /// The numbers whose low words are zero.
    #[inline(always)]
    pub fn new(high: V) -> Self {
        Self { low: V::splat(0), high }
    }

    #[inline(always)]
    pub fn power_of_two(exponent: i32) -> Self {
        Self::new(V::splat(Self::BIAS.wrapping_add_signed(exponent) << Self::FRACTION))
    }

    /// What an invalid operation gives.
    #[inline(always)]
    pub fn default_nan() -> Self {
        Self::new(V::splat(SIGN | Self::INFINITY | Self::QUIET))
    }

    #[inline(always)]
    fn wide(self) -> V::Wide {
        V::join(self.low, self.high)
    }

    #[inline(always)]
    fn from_wide(wide: V::Wide) -> Self {
        let [low, high] = V::split(wide);
        Self { low, high }
    }

    #[inline(always)]
    pub fn add(self, other: Self) -> Self {
        if DOUBLE {
            Self::from_wide(V::add_f64(self.wide(), other.wide()))
        } else {
            Self::new(self.high.add_f32(other.high))
        }
    }

    #[inline(always)]
    pub fn mul(self, other: Self) -> Self {
        if DOUBLE {
            Self::from_wide(V::mul_f64(self.wide(), other.wide()))
        } else {
            Self::new(self.high.mul_f32(other.high))
        }
    }

    #[inline(always)]
    pub fn div(self, other: Self) -> Self {
        if DOUBLE {
            Self::from_wide(V::div_f64(self.wide(), other.wide()))
        } else {
            Self::new(self.high.div_f32(other.high))
        }
    }

    #[inline(always)]
    pub fn fma(self, factor: Self, addend: Self) -> Self {
        if DOUBLE {
            Self::from_wide(V::fma_f64(self.wide(), factor.wide(), addend.wide()))
        } else {
            Self::new(self.high.fma_f32(factor.high, addend.high))
        }
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        if DOUBLE { Self::from_wide(V::sqrt_f64(self.wide())) } else { Self::new(self.high.sqrt_f32()) }
    }

    /// These lanes, but `other`'s where `condition` holds.
    #[inline(always)]
    pub fn unless(self, condition: Mask<V>, other: Self) -> Self {
        let low = if DOUBLE { condition.select(other.low, self.low) } else { V::splat(0) };
        Self { low, high: condition.select(other.high, self.high) }
    }

    /// The sign bit, in place.
    #[inline(always)]
    pub fn sign(self) -> V {
        self.high & SIGN
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        Self { low: self.low, high: self.high & !SIGN }
    }

    /// The biased exponent.
    #[inline(always)]
    pub fn exponent(self) -> V {
        self.abs().high >> Self::FRACTION
    }

    /// Sets the quiet bit, which suits NaNs alone.
    #[inline(always)]
    pub fn quiet(self) -> Self {
        Self { low: self.low, high: self.high | Self::QUIET }
    }

    /// `high` without its sign, and odd if `low` is not zero: enough to tell the class.
    #[inline(always)]
    pub fn magnitude(self) -> V {
        if DOUBLE { self.abs().high | self.low.min_u(V::splat(1)) } else { self.abs().high }
    }

    #[inline(always)]
    pub fn is_zero(self) -> Mask<V> {
        self.magnitude().is_zero()
    }

    /// Zero or denormal.
    #[inline(always)]
    pub fn is_tiny(self) -> Mask<V> {
        (self.high & Self::INFINITY).is_zero()
    }

    #[inline(always)]
    pub fn is_infinite(self) -> Mask<V> {
        self.magnitude().eq(V::splat(Self::INFINITY))
    }

    #[inline(always)]
    pub fn is_nan(self) -> Mask<V> {
        V::splat(Self::INFINITY).lt_i(self.magnitude())
    }

    #[inline(always)]
    pub fn is_signalling(self) -> Mask<V> {
        self.is_nan() & (self.high & Self::QUIET).is_zero()
    }

    /// Denormals become zeros of their sign.
    #[inline(always)]
    pub fn flushed(self) -> Self {
        self.unless(self.is_tiny(), Self::new(self.sign()))
    }

    /// Less than, in the order of the bits: -0 comes before +0, and NaNs lie beyond the infinities.
    #[inline(always)]
    pub fn precedes(self, other: Self) -> Mask<V> {
        if DOUBLE { self.key().lt_i(other.key()) } else { self.key().high.lt_i(other.key().high) }
    }

    #[inline(always)]
    fn key(self) -> U64<V> {
        let negative = self.high.sar(V::splat(31));
        U64 { low: self.low ^ negative, high: self.high ^ negative >> 1 }
    }

    /// Neither is NaN.
    #[inline(always)]
    pub fn is_ordered_with(self, other: Self) -> Mask<V> {
        !(self.is_nan() | other.is_nan())
    }

    #[inline(always)]
    pub fn lt(self, other: Self) -> Mask<V> {
        if DOUBLE {
            self.precedes(other) & self.is_ordered_with(other) & !(self.is_zero() & other.is_zero())
        } else {
            self.high.lt_f32(other.high)
        }
    }

    #[inline(always)]
    pub fn le(self, other: Self) -> Mask<V> {
        if DOUBLE { !other.lt(self) & self.is_ordered_with(other) } else { self.high.le_f32(other.high) }
    }

    #[inline(always)]
    pub fn eq(self, other: Self) -> Mask<V> {
        if DOUBLE {
            self.low.eq(other.low) & self.high.eq(other.high) & !self.is_nan() | self.is_zero() & other.is_zero()
        } else {
            self.high.eq_f32(other.high)
        }
    }
}
