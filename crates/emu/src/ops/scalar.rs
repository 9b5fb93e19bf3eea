//! Integer operations of the scalar ALU. Its floating-point instructions borrow the vector operations.

use wavetank_isa::BufferFormat;
use wavetank_isa::Generation::{Gfx9, Gfx10, Gfx11, Gfx12};

use super::formatted;
use crate::exec::{ScalarOperation, ScalarWord, Steps, push_scalar};
use crate::jit::Form;
use crate::jit::ir::Integer;
use crate::uop::ScalarUop;

#[derive(Clone, Copy)]
pub struct ScalarOp {
    pub push: fn(&mut Steps, &ScalarUop),
    /// Computes it from constants and SCC.
    pub evaluate: fn(u64, u64, &mut u32) -> u64,
    /// The widths of its sources and its result.
    pub dwords: [u8; 3],
    pub form: Form,
}

impl ScalarOp {
    const fn new<Op: ScalarOperation>() -> Self {
        Self {
            push: push_scalar::<Op>,
            evaluate: |a, b, scc| Op::apply(Op::A::from_bits(a), Op::B::from_bits(b), scc).to_bits(),
            dwords: [size_of::<Op::A>() as u8 / 4, size_of::<Op::B>() as u8 / 4, size_of::<Op::Result>() as u8 / 4],
            form: Form::Opaque,
        }
    }

    const fn compiled_as(self, form: Form) -> Self {
        Self { form, ..self }
    }
}

/// Defines an operation from the types of its sources and result. The body may read and set the word that holds SCC.
macro_rules! op {
    (|$a:tt: $A:ty, $b:tt: $B:ty, $scc:tt| -> $result:ty { $($body:tt)* }) => {{
        struct Op;
        impl ScalarOperation for Op {
            type A = $A;
            type B = $B;
            type Result = $result;
            #[inline(always)]
            fn apply($a: $A, $b: $B, $scc: &mut u32) -> $result {
                $($body)*
            }
        }
        ScalarOp::new::<Op>()
    }};
}

/// An operation that sets SCC where its result is not zero.
macro_rules! flagged {
    (|$a:tt: $A:ty, $b:tt: $B:ty| -> $result:ty { $($body:tt)* }) => {
        op!(|$a: $A, $b: $B, scc| -> $result {
            let result = { $($body)* };
            *scc = (result != 0).into();
            result
        })
    };
}

macro_rules! test {
    (|$a:tt: $A:ty, $b:tt: $B:ty| $condition:expr) => {
        op!(|$a: $A, $b: $B, scc| -> () { *scc = $condition.into() })
    };
}

/// An operation that gives its result and SCC.
macro_rules! with_scc {
    (|$a:tt: $A:ty, $b:tt: $B:ty, $scc:tt| $pair:expr) => {
        op!(|$a: $A, $b: $B, scc| -> $A {
            let $scc = *scc != 0;
            let (result, flag) = $pair;
            *scc = flag.into();
            result
        })
    };
}

/// The operations that exist at both widths, for the unsigned type `U` and the signed `I`.
macro_rules! at_width {
    ($function:ident, $unsigned:ty, $signed:ty) => {
        fn $function(name: &str, signed: bool) -> Option<ScalarOp> {
            type U = $unsigned;
            type I = $signed;
            /// The offset is in the low bits of `field`, and the width in bits 22:16.
            fn spare_bits(field: u32) -> u32 {
                U::BITS.saturating_sub(field >> 16 & 0x7f)
            }
            Some(match (name, signed) {
                ("mov", _) => op!(|a: U, _: (), _| -> U { a }),
                ("cselect", _) => op!(|a: U, b: U, scc| -> U { std::hint::select_unpredictable(*scc != 0, a, b) }),
                ("not", _) => flagged!(|a: U, _: ()| -> U { !a }),
                ("and", _) => flagged!(|a: U, b: U| -> U { a & b }),
                ("or", _) => flagged!(|a: U, b: U| -> U { a | b }),
                ("xor", _) => flagged!(|a: U, b: U| -> U { a ^ b }),
                ("nand", _) => flagged!(|a: U, b: U| -> U { !(a & b) }),
                ("nor", _) => flagged!(|a: U, b: U| -> U { !(a | b) }),
                ("xnor", _) => flagged!(|a: U, b: U| -> U { !(a ^ b) }),
                ("andn1" | "and_not0", _) => flagged!(|a: U, b: U| -> U { !a & b }),
                ("andn2" | "and_not1", _) => flagged!(|a: U, b: U| -> U { a & !b }),
                ("orn1" | "or_not0", _) => flagged!(|a: U, b: U| -> U { !a | b }),
                ("orn2" | "or_not1", _) => flagged!(|a: U, b: U| -> U { a | !b }),
                ("lshl", _) => flagged!(|a: U, b: u32| -> U { a.wrapping_shl(b) }),
                ("lshr", _) => flagged!(|a: U, b: u32| -> U { a.wrapping_shr(b) }),
                ("ashr", _) => flagged!(|a: I, b: u32| -> I { a.wrapping_shr(b) }),
                ("bfm", _) => op!(|a: u32, b: u32, _| -> U { ((1 as U).wrapping_shl(a) - 1).wrapping_shl(b) }),
                ("bfe", false) => {
                    flagged!(|a: U, b: u32| -> U { a.wrapping_shr(b) & U::MAX.unbounded_shr(spare_bits(b)) })
                }
                ("bfe", true) => flagged!(|a: I, b: u32| -> I {
                    a.wrapping_shr(b).unbounded_shl(spare_bits(b)).unbounded_shr(spare_bits(b))
                }),
                ("brev", _) => op!(|a: U, _: (), _| -> U { a.reverse_bits() }),
                ("bcnt0", _) => flagged!(|a: U, _: ()| -> u32 { a.count_zeros() }),
                ("bcnt1", _) => flagged!(|a: U, _: ()| -> u32 { a.count_ones() }),
                ("ff0", _) => op!(|a: U, _: (), _| -> u32 { position(a.trailing_ones(), U::BITS) }),
                ("ff1" | "ctz", _) => op!(|a: U, _: (), _| -> u32 { position(a.trailing_zeros(), U::BITS) }),
                ("flbit" | "clz", false) => op!(|a: U, _: (), _| -> u32 { position(a.leading_zeros(), U::BITS) }),
                ("flbit" | "cls", true) => {
                    op!(|a: I, _: (), _| -> u32 { position((a ^ a >> (U::BITS - 1)).leading_zeros(), U::BITS) })
                }
                ("bitset0", _) => op!(|bit: u32, old: U, _| -> U { old & !(1 as U).wrapping_shl(bit) }),
                ("bitset1", _) => op!(|bit: u32, old: U, _| -> U { old | (1 as U).wrapping_shl(bit) }),
                ("bitcmp0", _) => test!(|a: U, bit: u32| (a.wrapping_shr(bit) & 1 == 0)),
                ("bitcmp1", _) => test!(|a: U, bit: u32| (a.wrapping_shr(bit) & 1 == 1)),
                ("cmp_eq", _) => test!(|a: U, b: U| (a == b)),
                ("cmp_lg", _) => test!(|a: U, b: U| (a != b)),
                ("wqm", _) => flagged!(|a: U, _: ()| -> U { ((a | a >> 1 | a >> 2 | a >> 3) & (U::MAX / 15)) * 15 }),
                ("quadmask", _) => flagged!(|a: U, _: ()| -> U {
                    (0..U::BITS / 4).fold(0, |mask, quad| mask | U::from(a >> (4 * quad) & 15 != 0) << quad)
                }),
                _ => return None,
            })
        }
    };
}

at_width!(narrow, u32, i32);
at_width!(wide, u64, i64);

fn position(count: u32, bits: u32) -> u32 {
    if count == bits { u32::MAX } else { count }
}

fn shifted_sum(a: u32, shift: u32, b: u32) -> (u32, bool) {
    let sum = (u64::from(a) << shift) + u64::from(b);
    (sum as u32, sum >> 32 != 0)
}

/// The operation that a mnemonic names, given without `s_` and its types, and the type of its first source.
pub fn named(name: &str, ty: &str) -> Option<ScalarOp> {
    Some(arithmetic(name, ty)?.compiled_as(Form::named(name, ty)))
}

fn arithmetic(name: &str, ty: &str) -> Option<ScalarOp> {
    Some(match (name, ty) {
        ("add" | "add_co", "u32") => with_scc!(|a: u32, b: u32, _| a.overflowing_add(b)),
        ("sub" | "sub_co", "u32") => with_scc!(|a: u32, b: u32, _| a.overflowing_sub(b)),
        ("add" | "add_co", "i32") => with_scc!(|a: i32, b: i32, _| a.overflowing_add(b)),
        ("sub" | "sub_co", "i32") => with_scc!(|a: i32, b: i32, _| a.overflowing_sub(b)),
        ("addc" | "add_co_ci", _) => with_scc!(|a: u32, b: u32, carry| a.carrying_add(b, carry)),
        ("subb" | "sub_co_ci", _) => with_scc!(|a: u32, b: u32, borrow| a.borrowing_sub(b, borrow)),
        ("add_nc", "u64") => op!(|a: u64, b: u64, _| -> u64 { a.wrapping_add(b) }),
        ("sub_nc", "u64") => op!(|a: u64, b: u64, _| -> u64 { a.wrapping_sub(b) }),
        ("lshl1_add", _) => with_scc!(|a: u32, b: u32, _| shifted_sum(a, 1, b)),
        ("lshl2_add", _) => with_scc!(|a: u32, b: u32, _| shifted_sum(a, 2, b)),
        ("lshl3_add", _) => with_scc!(|a: u32, b: u32, _| shifted_sum(a, 3, b)),
        ("lshl4_add", _) => with_scc!(|a: u32, b: u32, _| shifted_sum(a, 4, b)),
        ("mul", "i32") => op!(|a: u32, b: u32, _| -> u32 { a.wrapping_mul(b) }),
        ("mul", "u64") => op!(|a: u64, b: u64, _| -> u64 { a.wrapping_mul(b) }),
        ("mul_hi", "u32") => op!(|a: u32, b: u32, _| -> u32 { a.carrying_mul(b, 0).1 }),
        ("mul_hi", "i32") => op!(|a: i32, b: i32, _| -> i32 { ((i64::from(a) * i64::from(b)) >> 32) as i32 }),
        ("min", "u32") => with_scc!(|a: u32, b: u32, _| (a.min(b), a < b)),
        ("min", "i32") => with_scc!(|a: i32, b: i32, _| (a.min(b), a < b)),
        ("max", "u32") => with_scc!(|a: u32, b: u32, _| (a.max(b), a >= b)),
        ("max", "i32") => with_scc!(|a: i32, b: i32, _| (a.max(b), a >= b)),
        ("abs", _) => flagged!(|a: i32, _: ()| -> i32 { a.wrapping_abs() }),
        ("absdiff", _) => flagged!(|a: i32, b: i32| -> i32 { a.wrapping_sub(b).wrapping_abs() }),
        ("sext", "i8") => op!(|a: u32, _: (), _| -> i32 { (a as i8).into() }),
        ("sext", "i16") => op!(|a: u32, _: (), _| -> i32 { (a as i16).into() }),
        ("pack_ll", _) => op!(|a: u32, b: u32, _| -> u32 { a & 0xffff | b << 16 }),
        ("pack_lh", _) => op!(|a: u32, b: u32, _| -> u32 { a & 0xffff | b & !0xffff }),
        ("pack_hl", _) => op!(|a: u32, b: u32, _| -> u32 { a >> 16 | b << 16 }),
        ("pack_hh", _) => op!(|a: u32, b: u32, _| -> u32 { a >> 16 | b & !0xffff }),
        ("bitreplicate", _) => {
            op!(|a: u32, _: (), _| -> u64 {
                (0..32).fold(0, |all, bit| all | (u64::from(a >> bit & 1) * 3) << (2 * bit))
            })
        }
        ("cmp_lt", "u32") => test!(|a: u32, b: u32| (a < b)),
        ("cmp_le", "u32") => test!(|a: u32, b: u32| (a <= b)),
        ("cmp_gt", "u32") => test!(|a: u32, b: u32| (a > b)),
        ("cmp_ge", "u32") => test!(|a: u32, b: u32| (a >= b)),
        ("cmp_lt", "i32") => test!(|a: i32, b: i32| (a < b)),
        ("cmp_le", "i32") => test!(|a: i32, b: i32| (a <= b)),
        ("cmp_gt", "i32") => test!(|a: i32, b: i32| (a > b)),
        ("cmp_ge", "i32") => test!(|a: i32, b: i32| (a >= b)),
        (_, "b32" | "u32" | "i32") => return narrow(name, ty == "i32"),
        (_, "b64" | "u64" | "i64") => return wide(name, ty == "i64"),
        _ => return None,
    })
}

// Lowering builds other instructions from these, which leave SCC alone.
pub const MOV: ScalarOp = op!(|a: u32, _: (), _| -> u32 { a }).compiled_as(Form::Move);
pub const MOV_64: ScalarOp = op!(|a: u64, _: (), _| -> u64 { a }).compiled_as(Form::Move);
pub const AND: ScalarOp = op!(|a: u32, b: u32, _| -> u32 { a & b }).compiled_as(Form::Plain(Integer::And));
pub const AND_64: ScalarOp = op!(|a: u64, b: u64, _| -> u64 { a & b }).compiled_as(Form::Plain(Integer::And));
pub const IS_ZERO: ScalarOp = op!(|a: u32, _: (), _| -> u64 { (a == 0).into() });
pub const IS_ZERO_64: ScalarOp = op!(|a: u64, _: (), _| -> u64 { (a == 0).into() });
pub const COUNT_ONES_64: ScalarOp = op!(|a: u64, _: (), _| -> u32 { a.count_ones() });
/// Takes the bits of `a` in the mask that is the high half of `field`, and shifts them down by its low half.
pub const EXTRACT: ScalarOp =
    op!(|a: u32, field: u64, _| -> u32 { (a & (field >> 32) as u32).wrapping_shr(field as u32) });
/// The reverse: shifts `a` up, and keeps the bits in the mask.
pub const DEPOSIT: ScalarOp =
    op!(|a: u32, field: u64, _| -> u32 { a.wrapping_shl(field as u32) & (field >> 32) as u32 });
pub const OR: ScalarOp = op!(|a: u32, b: u32, _| -> u32 { a | b }).compiled_as(Form::Plain(Integer::Or));
pub const ADD: ScalarOp = op!(|a: u32, b: u32, _| -> u32 { a.wrapping_add(b) }).compiled_as(Form::Plain(Integer::Add));
pub const ADD_64: ScalarOp =
    op!(|a: u64, b: u64, _| -> u64 { a.wrapping_add(b) }).compiled_as(Form::Plain(Integer::Add));
/// The whole product.
pub const MUL_WIDE: ScalarOp =
    op!(|a: u32, b: u32, _| -> u64 { u64::from(a) * u64::from(b) }).compiled_as(Form::Plain(Integer::Mul));
/// All ones if the two are equal, and else zero.
pub const EQUAL: ScalarOp = op!(|a: u32, b: u32, _| -> u64 { if a == b { u64::MAX } else { 0 } });
pub const LESS_64: ScalarOp = op!(|a: u64, b: u64, _| -> u64 { (a < b).into() });
/// The bytes that scalar instructions may use of a buffer, from the second and the third dword of its resource.
pub const BUFFER_BYTES: ScalarOp =
    op!(|a: u32, records: u32, _| -> u64 { u64::from(a >> 16 & 0x3fff).max(1) * u64::from(records) });
/// The format that the last dword of a buffer resource names, in the generation of this number.
pub const BUFFER_FORMAT: ScalarOp = op!(|word: u32, generation: u32, _| -> u32 {
    let generation = [Gfx9, Gfx10, Gfx11, Gfx12][generation as usize % 4];
    formatted::pack(BufferFormat::of_resource(word, generation))
});
