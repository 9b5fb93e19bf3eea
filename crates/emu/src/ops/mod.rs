//! The arithmetic of every operation, written once for all generations and back ends.

/// Defines vector operations. The types of the parameters say how many registers each takes.
///
/// An operation on `V` and the types made of it works on whole vectors. One on plain numbers runs lane by lane. The
/// list after the name holds the patterns of uniform inputs that deserve code of their own, one bit for each dword.
macro_rules! operations {
    ($($(#[$doc:meta])* $name:ident$([$($uniform:literal),*])?($($input:ident: $type:ty),*) -> $output:ty = $body:expr;)*) => {$(
        $(#[$doc])*
        pub static $name: $crate::ops::VectorOp = {
            use $crate::exec::{Lanewise, Variant};
            use $crate::ops::{Input, MAX_INPUTS, Output};
            use $crate::simd::{Lanes, Mask};

            type V = $crate::simd::Portable;
            const INPUTS: usize = 0 $(+ <$type as Input<V>>::DWORDS)*;
            struct Op;

            impl Lanewise for Op {
                const OUTPUTS: usize = <$output as Output<V>>::DWORDS;
                const READS_CARRY: bool = false $(|| <$type as Input<V>>::DWORDS == 0)*;
                const WRITES_FLAGS: bool = <$output as Output<V>>::FLAGS;
                const VECTORISED: bool = <$output as Output<V>>::VECTORISED;

                #[inline(always)]
                fn apply<V: Lanes>(inputs: &[V; MAX_INPUTS], carry: Mask<V>) -> ([V; 2], Mask<V>) {
                    let mut rest = &inputs[..];
                    $(let $input: $type = $crate::ops::take(&mut rest, carry);)*
                    let output: $output = $body;
                    Output::<V>::words(output)
                }
            }

            $crate::ops::VectorOp {
                inputs: INPUTS,
                outputs: Op::OUTPUTS,
                uses_masks: Op::READS_CARRY || Op::WRITES_FLAGS,
                writes_flags: Op::WRITES_FLAGS,
                vectorised: Op::VECTORISED,
                trace: if Op::VECTORISED { Some(Op::apply::<$crate::simd::Traced>) } else { None },
                evaluate: Op::apply::<V>,
                plain: Variant::new::<Op, INPUTS, 0>(),
                variants: &[$($(Variant::new::<Op, INPUTS, $uniform>()),*)?],
            }
        };
    )*};
}

pub mod atomic;
pub mod compare;
pub mod convert;
pub mod directed;
pub mod division;
pub mod float;
pub mod formatted;
pub mod integer;
pub mod scalar;
pub mod small_float;
pub mod transcendental;

pub use scalar::ScalarOp;

use crate::exec::Variant;
use crate::simd::{Float, Lanes, Mask, Portable, Traced, U64};

/// The most dwords that an operation reads: three doubles and a rounding mode.
pub const MAX_INPUTS: usize = 7;

type Evaluate<V> = fn(&[V; MAX_INPUTS], Mask<V>) -> ([V; 2], Mask<V>);

/// An operation on lanes.
pub struct VectorOp {
    /// The dwords that it reads and writes for each lane.
    pub inputs: usize,
    pub outputs: usize,
    /// It reads or writes a lane mask.
    pub uses_masks: bool,
    pub writes_flags: bool,
    /// Otherwise each lane costs time.
    pub vectorised: bool,
    /// Computes one lane.
    pub evaluate: Evaluate<Portable>,
    /// Tells the JIT how, if it is vectorised.
    pub trace: Option<Evaluate<Traced>>,
    /// The code for inputs that are all vector registers, and for other patterns.
    pub plain: Variant,
    pub variants: &'static [Variant],
}

/// A parameter of an operation. One of no dwords is the lane mask.
pub trait Input<V: Lanes> {
    const DWORDS: usize;
    fn from_words(words: &[V], carry: Mask<V>) -> Self;
}

/// The result of an operation.
pub trait Output<V: Lanes> {
    const DWORDS: usize;
    const FLAGS: bool = false;
    const VECTORISED: bool = true;
    fn words(self) -> ([V; 2], Mask<V>);
}

#[inline(always)]
fn take<V: Lanes, T: Input<V>>(rest: &mut &[V], carry: Mask<V>) -> T {
    let words;
    (words, *rest) = rest.split_at(T::DWORDS);
    T::from_words(words, carry)
}

macro_rules! conversions {
    ($([$($generics:tt)*] $type:ty: $dwords:expr, $vectorised:literal, |$words:ident| $read:expr, |$value:ident| $write:expr;)*) => {$(
        impl<V: Lanes, $($generics)*> Input<V> for $type {
            const DWORDS: usize = $dwords;
            #[inline(always)]
            fn from_words($words: &[V], _: Mask<V>) -> Self {
                $read
            }
        }

        impl<V: Lanes, $($generics)*> Output<V> for $type {
            const DWORDS: usize = $dwords;
            const VECTORISED: bool = $vectorised;
            #[inline(always)]
            fn words(self) -> ([V; 2], Mask<V>) {
                let $value = self;
                ($write, Mask::none())
            }
        }
    )*};
}

conversions! {
    [] V: 1, true, |words| words[0], |value| [value; 2];
    [] U64<V>: 2, true, |words| U64 { low: words[0], high: words[1] }, |value| [value.low, value.high];
    [const DOUBLE: bool] Float<V, DOUBLE>: 1 + DOUBLE as usize, true,
        |words| if DOUBLE { Self { low: words[0], high: words[1] } } else { Self::new(words[0]) },
        |value| [if DOUBLE { value.low } else { value.high }, value.high];
    [] u32: 1, false, |words| words[0].first(), |value| [V::splat(value); 2];
    [] i32: 1, false, |words| words[0].first() as i32, |value| [V::splat(value as u32); 2];
    [] f32: 1, false, |words| f32::from_bits(words[0].first()), |value| [V::splat(value.to_bits()); 2];
    [] u64: 2, false, |words| u64::from(words[1].first()) << 32 | u64::from(words[0].first()),
        |value| [V::splat(value as u32), V::splat((value >> 32) as u32)];
    [] f64: 2, false, |words| f64::from_bits(u64::from(words[1].first()) << 32 | u64::from(words[0].first())),
        |value| [V::splat(value.to_bits() as u32), V::splat((value.to_bits() >> 32) as u32)];
}

impl<V: Lanes> Input<V> for Mask<V> {
    const DWORDS: usize = 0;
    #[inline(always)]
    fn from_words(_: &[V], carry: Mask<V>) -> Self {
        carry
    }
}

impl<V: Lanes> Output<V> for Mask<V> {
    const DWORDS: usize = 0;
    const FLAGS: bool = true;
    #[inline(always)]
    fn words(self) -> ([V; 2], Mask<V>) {
        ([V::splat(0); 2], self)
    }
}

impl<V: Lanes, T: Output<V>> Output<V> for (T, Mask<V>) {
    const DWORDS: usize = T::DWORDS;
    const FLAGS: bool = true;
    #[inline(always)]
    fn words(self) -> ([V; 2], Mask<V>) {
        (self.0.words().0, self.1)
    }
}
