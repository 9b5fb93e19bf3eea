//! The types and operations of random kernels.

use std::fmt;

/// A scalar type of `prelude.h`, or a vector of `length` of them.
#[derive(Clone, Copy, PartialEq)]
pub struct Type {
    pub element: &'static str,
    pub length: usize,
}

pub const SCALARS: [&str; 11] = ["i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f16", "f32", "f64"];

impl Type {
    pub const fn scalar(element: &'static str) -> Self {
        Self { element, length: 1 }
    }

    pub fn is_float(self) -> bool {
        self.element.starts_with('f')
    }

    pub fn bits(self) -> u32 {
        self.element[1..].parse().unwrap()
    }

    /// Expressions that give this type once they are cast to it.
    pub fn operations(self) -> Vec<&'static str> {
        match (self.is_float(), self.length) {
            (false, 1) => [ANY, INTEGER, SCALAR, SCALAR_INTEGER].concat(),
            (true, 1) => [ANY, FLOAT, SCALAR, SCALAR_FLOAT].concat(),
            (false, _) => [ANY, INTEGER, VECTOR].concat(),
            (true, _) => [ANY, FLOAT, VECTOR].concat(),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.length {
            1 => f.write_str(self.element),
            length => write!(f, "vec<{}, {length}>", self.element),
        }
    }
}

// A `$` and a letter stand for something random:
//   $a  an expression of this type        $k  a constant of this type       $T  this type's name
//   $e  an expression of its element      $o  ... of any type of its length $v  ... of a vector of this type
//   $i  an expression of `u32`            $f  ... of a float of this width  $c  a condition
//   $n  a number from 1 to this type's bits, less one

const ANY: &[&str] = &[
    "$a + $a",
    "$a - $a",
    "$a * $a",
    "$a * $a + $a",
    "$a + $a + $a",
    "-$a",
    "$c ? $a : $a",
    "$a < $a ? $a : $a",
    "convert<$T>($o)",
    "convert<$T>($o)",
    "convert<$T>($o) * convert<$T>($o) + $a",
    "load<$T>(item, $i)",
];

const INTEGER: &[&str] = &[
    "$a & $a",
    "$a | $a",
    "$a ^ $a",
    "~$a",
    "$a & ~$a",
    "$a | ~$a",
    "~($a ^ $a)",
    "~($a & $a)",
    "~($a | $a)",
    "$a ^ $a ^ $a",
    "($a & $a) | $a",
    "($a ^ $a) + $a",
    "$a << low_bits($a)",
    "$a >> low_bits($a)",
    "$a >> $n",
    "($a << $n) + $a",
    "($a << $n) | $a",
    "($a + $a) << $n",
    "EACH(min)($a, $a)",
    "EACH(max)($a, $a)",
    "EACH(min)(EACH(min)($a, $a), $a)",
    "EACH(max)(EACH(min)($a, $a), $a)",
    "EACH(min)(EACH(max)($a, $k), $k)",
    "EACH(add_sat)($a, $a)",
    "EACH(sub_sat)($a, $a)",
    "EACH(popcount)($a)",
    "EACH(bitreverse)($a)",
    "EACH(fshl)($a, $a, $a)",
    "EACH(fshr)($a, $a, $a)",
    "EACH(fshr)($a, $a, $k)",
];

const SCALAR: &[&str] = &["$v[$i % 2]", "$v.y", "$c", "$a + $T($c)"];

const SCALAR_INTEGER: &[&str] = &[
    "quotient($a, $a)",
    "remainder($a, $a)",
    "quotient($a, $k)",
    "remainder($a, $k)",
    "leading_zeros($a)",
    "trailing_zeros($a)",
    "difference($a, $a) + $a",
    "difference($a, $T(0))",
    "swap_bytes($a)",
    "high_product($a, $a)",
    "sum_and_carry($a, $a, $a)",
    "difference_and_borrow($a, $a, $a)",
    "product_or($a, $a, $a)",
    "narrowed($a, $n) * narrowed($a, $n) + $a",
    "narrowed($T($a >> $n), $n)",
    "($a >> low_bits($a)) & (($T(1) << low_bits($a)) - 1)",
    "($a & 0xff00ff) | ($a << 8 & 0xff00ff00)",
    "__builtin_rotateleft32($a, $i)",
    "__builtin_rotateright64($a, $i)",
    "__builtin_rotateleft16($a, $i)",
    "__builtin_rotateright8($a, $i)",
    "__builtin_clrsb($a)",
    "__builtin_ffsl($a)",
    "bits_of($f)",
];

const FLOAT: &[&str] = &[
    "$a / $a",
    "$T(1) / $a",
    "$a * $k",
    "EACH(abs)($a) * -$a",
    "$a - EACH(abs)($a)",
    "EACH(sqrt)($a)",
    "fused($a, $a, $a)",
    "fused<$T>(-$a, $k, $a)",
    "fused($a, $a, $k)",
    "fused(convert<$T>($o), convert<$T>($o), $a)",
    "lesser($a, $a)",
    "greater($a, $a)",
    "EACH(minimum)($a, $a)",
    "EACH(maximum)($a, $a)",
    "EACH(maximum)(EACH(minimum)($a, $a), $a)",
    "EACH(minimumnum)(EACH(maximumnum)($a, $a), $a)",
    "EACH(maximumnum)(EACH(maximumnum)($a, $a), $a)",
    "EACH(minimumnum)(EACH(maximumnum)($a, $k), $k)",
    "EACH(minnum)(EACH(maxnum)($T($a * $a), $T(0)), $T(1)) + $T(0)",
    "EACH(floor)($a)",
    "EACH(ceil)($a)",
    "EACH(trunc)($a)",
    "EACH(rint)($a)",
    "EACH(round)($a)",
    "with_sign($a, $a)",
];

const SCALAR_FLOAT: &[&str] =
    &["scaled($a, i8($i))", "scaled($a, $i)", "mantissa_plus_exponent($a)", "from_bits<$T>($i * 0x100000001)"];

const VECTOR: &[&str] = &["$e", "inserted($a, $i, $e)", "inserted($a, 1, $e)", "swapped($a)", "swapped($a) * $a"];

/// Conditions on any scalar type.
pub const COMPARISONS: &[&str] = &[
    "$a < $a",
    "$a <= $a",
    "$a > $k",
    "$a >= $a",
    "$a == $a",
    "$a != $k",
    "!($a < $a)",
    "!($a >= $k)",
    "$i & 4",
    "$c && $c",
    "$c || $c",
    "$c != $c",
    "__builtin_isfpclass($f, $n * 16 + 3)",
    "__builtin_isfpclass($f, $n * 4)",
    "__builtin_isunordered($f, $f)",
    "__builtin_islessgreater($f, $f)",
];
