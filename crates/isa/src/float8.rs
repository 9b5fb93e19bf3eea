//! The 8-bit floating-point formats.

use crate::{Family, Processor};

/// An 8-bit floating-point format. AMD calls the E4M3 ones FP8, and the E5M2 ones BF8.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Float8 {
    /// The Open Compute Project's E4M3: no infinities, and NaN is all ones.
    E4m3,
    /// The Open Compute Project's E5M2: the high byte of an f16.
    E5m2,
    /// CDNA 3's E4M3: no infinities and no negative zero, whose place NaN takes.
    E4m3Fnuz,
    /// CDNA 3's E5M2, likewise.
    E5m2Fnuz,
}

impl Float8 {
    /// All of them, in the order of their discriminants.
    pub const ALL: [Self; 4] = [Self::E4m3, Self::E5m2, Self::E4m3Fnuz, Self::E5m2Fnuz];

    /// What `fp8` or `bf8` in a mnemonic means on a processor.
    pub fn named(name: &str, processor: Processor) -> Option<Self> {
        match (name, processor.family() == Family::Gfx942) {
            ("fp8", false) => Some(Self::E4m3),
            ("bf8", false) => Some(Self::E5m2),
            ("fp8", true) => Some(Self::E4m3Fnuz),
            ("bf8", true) => Some(Self::E5m2Fnuz),
            _ => None,
        }
    }

    /// The bits of the fraction.
    pub const fn fraction_bits(self) -> u32 {
        self.facts().0
    }

    /// The fraction's bits, the exponent's bias and the code of the largest finite value.
    const fn facts(self) -> (u32, i32, u8) {
        match self {
            Self::E4m3 => (3, 7, 0x7e),
            Self::E5m2 => (2, 15, 0x7b),
            Self::E4m3Fnuz => (3, 8, 0x7f),
            Self::E5m2Fnuz => (2, 16, 0x7f),
        }
    }

    const fn has_negative_zero(self) -> bool {
        matches!(self, Self::E4m3 | Self::E5m2)
    }

    /// The exact value of a code. Every NaN becomes the GPU's default one.
    #[inline]
    pub fn to_f32(self, code: u8) -> f32 {
        let (fraction_bits, bias, largest) = self.facts();
        let magnitude = code & 0x7f;
        let value = if self == Self::E5m2 && magnitude == largest + 1 {
            f32::INFINITY
        } else if magnitude > largest || (code == 0x80 && !self.has_negative_zero()) {
            return f32::from_bits(0xffc0_0000);
        } else {
            let (exponent, fraction) = (magnitude >> fraction_bits, magnitude & ((1 << fraction_bits) - 1));
            let significand = fraction | u8::from(exponent != 0) << fraction_bits;
            f32::from(significand) * power_of_two(i32::from(exponent.max(1)) - bias - fraction_bits as i32)
        };
        if code >= 0x80 { -value } else { value }
    }

    /// The nearest code, ties to even. Too large a value gives the largest if `saturate`, and else infinity or NaN.
    pub fn round(self, value: f32, saturate: bool) -> u8 {
        self.encode(value, saturate, f32::round_ties_even)
    }

    /// As [`round`](Self::round), but away from zero as often as the value's place between its neighbours says.
    /// The high bits of `random` count.
    pub fn round_stochastically(self, value: f32, random: u32, saturate: bool) -> u8 {
        let dropped_bits = 23 - self.fraction_bits();
        let nudge = f64::from(random >> (32 - dropped_bits)) / f64::from(1_u32 << dropped_bits);
        self.encode(value, saturate, |units| (f64::from(units) + nudge).floor() as f32)
    }

    fn encode(self, value: f32, saturate: bool, to_whole: impl Fn(f32) -> f32) -> u8 {
        let (fraction_bits, bias, largest) = self.facts();
        let sign = if value.is_sign_negative() { 0x80 } else { 0 };
        let nan = if self.has_negative_zero() { sign | 0x7f } else { 0x80 };
        if value.is_nan() {
            return nan;
        }
        // Counted in units of the last place, a carry out of the fraction moves into the exponent by itself.
        let exponent = ((value.to_bits() >> 23 & 0xff) as i32 - 127).clamp(1 - bias, 64);
        let units = to_whole(value.abs() * power_of_two(fraction_bits as i32 - exponent)).min(256.0) as i32;
        match u8::try_from(((exponent + bias - 1) << fraction_bits) + units) {
            Ok(0) if !self.has_negative_zero() => 0,
            Ok(magnitude) if magnitude <= largest => sign | magnitude,
            _ if saturate => sign | largest,
            _ if self == Self::E5m2 => sign | (largest + 1),
            _ => nan,
        }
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
        let limits = [(448.0, -9), (57344.0, -16), (240.0, -10), (57344.0, -17)];
        for (format, (largest, least)) in Float8::ALL.into_iter().zip(limits) {
            assert_eq!(format.to_f32(format.round(f32::INFINITY, true)), largest);
            assert_eq!(format.to_f32(1), 2_f32.powi(least));
            assert!(!format.to_f32(format.round(2.0 * largest, false)).is_finite());
            assert!(format.to_f32(format.round(f32::NAN, true)).is_nan());
        }
    }

    #[test]
    fn values_round_to_the_nearest_code_and_ties_to_the_even_one() {
        for format in Float8::ALL {
            for code in 0..format.facts().2 {
                let (low, high) = (format.to_f32(code), format.to_f32(code + 1));
                let middle = (low + high) / 2.0;
                let rounded = [low, middle.next_down(), middle, middle.next_up()].map(|x| format.round(x, false));
                assert_eq!(rounded, [code, code, code + code % 2, code + 1], "{format:?}");
                assert_eq!(format.round(-high, false), 0x80 | (code + 1));
                let by_chance = [0, u32::MAX].map(|random| format.round_stochastically(middle, random, false));
                assert_eq!(by_chance, [code, code + 1]);
            }
        }
    }
}
