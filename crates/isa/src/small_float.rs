//! The floating-point formats of 8 bits and fewer, and those of block scales.

use crate::{Family, Processor};

/// A floating-point format of at most 8 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SmallFloat {
    /// FP8, as the Open Compute Project has it: no infinities, and NaN is all ones.
    E4m3,
    /// BF8, as the Open Compute Project has it: the high byte of an f16.
    E5m2,
    /// CDNA 3's FP8: no infinities and no negative zero, whose place NaN takes.
    E4m3Fnuz,
    /// CDNA 3's BF8, likewise.
    E5m2Fnuz,
    /// FP6. All its codes are finite.
    E2m3,
    /// BF6. All its codes are finite.
    E3m2,
    /// FP4. All its codes are finite.
    E2m1,
    /// A scale of CDNA 5: no sign and no infinity, and NaN is all ones.
    E5m3,
}

/// How the codes of a [`SmallFloat`] are read. Every format has denormals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SmallFloatFacts {
    /// The bits of a code.
    pub bits: u32,
    /// The sign bit, or zero if it has none.
    pub sign: u8,
    /// The bits of the fraction.
    pub fraction_bits: u32,
    /// The exponent field of 1.0.
    pub bias: i32,
    /// The code of the largest finite value. Greater magnitudes are infinity or NaN.
    pub largest: u8,
    /// The code of infinity.
    pub infinity: Option<u8>,
    /// The code of a NaN. Where it is the sign bit alone, there is no negative zero.
    pub nan: Option<u8>,
}

impl SmallFloat {
    /// All of them, in the order of their discriminants.
    pub const ALL: [Self; 8] =
        [Self::E4m3, Self::E5m2, Self::E4m3Fnuz, Self::E5m2Fnuz, Self::E2m3, Self::E3m2, Self::E2m1, Self::E5m3];

    /// What the format field of an `f8f6f4` instruction counts through.
    pub const MATRIX_FORMATS: [Self; 5] = [Self::E4m3, Self::E5m2, Self::E2m3, Self::E3m2, Self::E2m1];

    /// What `fp8`, `bf8`, `fp6`, `bf6` or `fp4` in a mnemonic means on a processor.
    pub fn named(name: &str, processor: Processor) -> Option<Self> {
        Some(match (name, processor.family() == Family::Gfx942) {
            ("fp8", false) => Self::E4m3,
            ("bf8", false) => Self::E5m2,
            ("fp8", true) => Self::E4m3Fnuz,
            ("bf8", true) => Self::E5m2Fnuz,
            ("fp6", _) => Self::E2m3,
            ("bf6", _) => Self::E3m2,
            ("fp4" | "f4", _) => Self::E2m1,
            _ => return None,
        })
    }

    /// How its codes are read.
    #[inline]
    pub const fn facts(self) -> SmallFloatFacts {
        let (bits, sign, fraction_bits, bias, largest, infinity, nan) = match self {
            Self::E4m3 => (8, 0x80, 3, 7, 0x7e, None, Some(0x7f)),
            Self::E5m2 => (8, 0x80, 2, 15, 0x7b, Some(0x7c), Some(0x7f)),
            Self::E4m3Fnuz => (8, 0x80, 3, 8, 0x7f, None, Some(0x80)),
            Self::E5m2Fnuz => (8, 0x80, 2, 16, 0x7f, None, Some(0x80)),
            Self::E2m3 => (6, 0x20, 3, 1, 0x1f, None, None),
            Self::E3m2 => (6, 0x20, 2, 3, 0x1f, None, None),
            Self::E2m1 => (4, 0x08, 1, 1, 0x07, None, None),
            Self::E5m3 => (8, 0x00, 3, 15, 0xfe, None, Some(0xff)),
        };
        SmallFloatFacts { bits, sign, fraction_bits, bias, largest, infinity, nan }
    }

    /// The bits of a code.
    #[inline]
    pub const fn bits(self) -> u32 {
        self.facts().bits
    }

    /// The exact value of the code in the low bits. Every NaN becomes the GPU's default one.
    #[inline]
    pub fn to_f32(self, code: u8) -> f32 {
        let SmallFloatFacts { bits, sign, fraction_bits, bias, largest, infinity, nan } = self.facts();
        let code = code & u8::MAX >> (8 - bits);
        let magnitude = code & !sign;
        let value = if Some(magnitude) == infinity {
            f32::INFINITY
        } else if magnitude > largest || Some(code) == nan {
            return DEFAULT_NAN;
        } else {
            let (exponent, fraction) = (magnitude >> fraction_bits, magnitude & ((1 << fraction_bits) - 1));
            let significand = fraction | u8::from(exponent != 0) << fraction_bits;
            f32::from(significand) * power_of_two(i32::from(exponent.max(1)) - bias - fraction_bits as i32)
        };
        if code & sign != 0 { -value } else { value }
    }

    /// The nearest code, ties to even. Too large a value gives the largest if `saturate`, and else infinity or NaN.
    /// A format that has neither always saturates, NaNs too.
    pub fn round(self, value: f32, saturate: bool) -> u8 {
        self.encode(value, saturate, f32::round_ties_even)
    }

    /// As [`round`](Self::round), but away from zero as often as the value's place between its neighbours says.
    /// The high bits of `random` count.
    pub fn round_stochastically(self, value: f32, random: u32, saturate: bool) -> u8 {
        let dropped_bits = 23 - self.facts().fraction_bits;
        let nudge = f64::from(random >> (32 - dropped_bits)) / f64::from(1_u32 << dropped_bits);
        self.encode(value, saturate, |units| (f64::from(units) + nudge).floor() as f32)
    }

    fn encode(self, value: f32, saturate: bool, to_whole: impl Fn(f32) -> f32) -> u8 {
        let SmallFloatFacts { sign: sign_bit, fraction_bits, bias, largest, infinity, nan, .. } = self.facts();
        let sign = if value.is_sign_negative() { sign_bit } else { 0 };
        if value.is_nan() {
            return sign | nan.unwrap_or(largest);
        }
        // Counted in units of the last place, a carry out of the fraction moves into the exponent by itself.
        let exponent = ((value.to_bits() >> 23 & 0xff) as i32 - 127).clamp(1 - bias, 64);
        let units = to_whole(value.abs() * power_of_two(fraction_bits as i32 - exponent)).min(256.0) as i32;
        match u8::try_from(((exponent + bias - 1) << fraction_bits) + units) {
            Ok(0) if nan == Some(sign_bit) => 0,
            Ok(magnitude) if magnitude <= largest => sign | magnitude,
            _ if saturate => sign | largest,
            _ => sign | infinity.or(nan).unwrap_or(largest),
        }
    }
}

const DEFAULT_NAN: f32 = f32::from_bits(0xffc0_0000);

/// The value of an E8M0 block scale: a power of two with a bias of 127, or NaN for all ones.
pub fn e8m0_to_f32(code: u8) -> f32 {
    match code {
        0 => f32::MIN_POSITIVE / 2.0,
        u8::MAX => DEFAULT_NAN,
        _ => power_of_two(i32::from(code) - 127),
    }
}

fn power_of_two(exponent: i32) -> f32 {
    f32::from_bits(((exponent + 127) as u32) << 23)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limits_are_those_of_the_manuals() {
        let limits = [
            (448.0, -9),
            (57344.0, -16),
            (240.0, -10),
            (57344.0, -17),
            (7.5, -3),
            (28.0, -4),
            (6.0, -1),
            (114688.0, -17),
        ];
        for (format, (largest, least)) in SmallFloat::ALL.into_iter().zip(limits) {
            assert_eq!(format.to_f32(format.round(f32::INFINITY, true)), largest);
            assert_eq!(format.to_f32(1), 2_f32.powi(least));
            let beyond = [2.0 * largest, f32::NAN].map(|value| format.to_f32(format.round(value, false)));
            if format.bits() == 8 {
                assert!(!beyond[0].is_finite() && beyond[1].is_nan());
            } else {
                assert_eq!(beyond, [largest; 2]);
            }
        }
        assert_eq!([0, 127, 254].map(e8m0_to_f32), [-127.0, 0.0, 127.0].map(f32::exp2));
    }

    #[test]
    fn values_round_to_the_nearest_code_and_ties_to_the_even_one() {
        for format in SmallFloat::ALL {
            for code in 0..format.facts().largest {
                let (low, high) = (format.to_f32(code), format.to_f32(code + 1));
                let middle = (low + high) / 2.0;
                let rounded = [low, middle.next_down(), middle, middle.next_up()].map(|x| format.round(x, false));
                assert_eq!(rounded, [code, code, code + code % 2, code + 1], "{format:?}");
                assert_eq!(format.round(-high, false), format.facts().sign | (code + 1));
                let by_chance = [0, u32::MAX].map(|random| format.round_stochastically(middle, random, false));
                assert_eq!(by_chance, [code, code + 1]);
            }
        }
    }
}
