//! What atomics do to a word of memory.

use super::convert::bf16_from_f32;
use super::float::{NanRule, choose};
use crate::simd::{F32, F64, Float, Lanes, Portable};

/// From the old value and one or two operands to the new value. One on 32 bits gets them zero-extended, and only the low
/// half of its result counts.
pub type AtomicOp = fn(old: u64, data: u64, other: u64) -> u64;

/// How an atomic treats floating-point data.
#[derive(Clone, Copy, Debug)]
pub struct FloatRules {
    /// The single-precision adder takes denormals for zero.
    pub flush: bool,
}

static ADDITION: AtomicOp = addition;

#[inline(never)]
fn addition(old: u64, data: u64, _: u64) -> u64 {
    old.wrapping_add(data)
}

pub fn is_addition(op: AtomicOp) -> bool {
    std::ptr::fn_addr_eq(op, ADDITION)
}

/// The operation with this name and type, as gfx11 spells them. A compare-and-swap's `other` is what it expects.
pub fn named(name: &str, ty: &str, rules: FloatRules) -> Option<AtomicOp> {
    Some(match (name, ty) {
        ("swap", _) => |_, data, _| data,
        ("cmpswap", "b32" | "b64") => |old, data, other| if old == other { data } else { old },
        ("cmpswap", "f32") => |old, data, other| if single(old).eq(single(other)).any() { data } else { old },
        ("cmpswap", "f64") => |old, data, other| if double(old).eq(double(other)).any() { data } else { old },
        ("condxchg32", _) => |old, data, _| {
            let chosen = (data >> 31 & 0x1_0000_0001) * u64::from(u32::MAX);
            old & !chosen | data & chosen & 0x7fff_ffff_7fff_ffff
        },
        ("atomic_barrier_arrive", _) => arrive,
        ("and", _) => |old, data, _| old & data,
        ("or", _) => |old, data, _| old | data,
        ("xor", _) => |old, data, _| old ^ data,
        ("mskor", _) => |old, data, other| old & !data | other,
        ("add", "u32" | "u64") => ADDITION,
        ("sub", _) => |old, data, _| old.wrapping_sub(data),
        ("rsub", _) => |old, data, _| data.wrapping_sub(old),
        ("csub" | "sub_clamp", _) => |old, data, _| old.saturating_sub(data),
        ("cond_sub", _) => |old, data, _| old.checked_sub(data).unwrap_or(old),
        ("wrap", _) => |old, data, other| old.checked_sub(data).unwrap_or(old.wrapping_add(other)),
        ("inc", _) => |old, data, _| if old >= data { 0 } else { old + 1 },
        ("dec", _) => |old, data, _| if old == 0 || old > data { data } else { old - 1 },
        ("min", "u32" | "u64") => |old, data, _| old.min(data),
        ("max", "u32" | "u64") => |old, data, _| old.max(data),
        ("min", "i32") => |old, data, _| (old as i32).min(data as i32) as u64,
        ("max", "i32") => |old, data, _| (old as i32).max(data as i32) as u64,
        ("min", "i64") => |old, data, _| (old as i64).min(data as i64) as u64,
        ("max", "i64") => |old, data, _| (old as i64).max(data as i64) as u64,

        ("add", "f32") if rules.flush => {
            |old, data, _| bits(single(old).flushed().add(single(data).flushed()).flushed())
        }
        ("add", "f32") => |old, data, _| bits(single(old).add(single(data))),
        ("add", "f64") => |old, data, _| bits(double(old).add(double(data))),
        ("min", "f32") => |old, data, _| extreme(single(old), single(data), false, NanRule::Signalling),
        ("max", "f32") => |old, data, _| extreme(single(old), single(data), true, NanRule::Signalling),
        ("min", "f64") => |old, data, _| extreme(double(old), double(data), false, NanRule::Signalling),
        ("max", "f64") => |old, data, _| extreme(double(old), double(data), true, NanRule::Signalling),
        ("min_num", "f32") => |old, data, _| extreme(single(data), single(old), false, NanRule::None),
        ("max_num", "f32") => |old, data, _| extreme(single(data), single(old), true, NanRule::None),
        ("min_num", "f64") => |old, data, _| extreme(double(data), double(old), false, NanRule::None),
        ("max_num", "f64") => |old, data, _| extreme(double(data), double(old), true, NanRule::None),
        ("pk_add", "f16") => {
            |old, data, _| halves(old, data, |a, b| a.f16_to_f32().add_f32(b.f16_to_f32()).f32_to_f16())
        }
        ("pk_add", "bf16") => |old, data, _| halves(old, data, |a, b| bf16_from_f32((a << 16).add_f32(b << 16))),
        _ => return None,
    })
}

/// Counts down a barrier in LDS. It holds a count of 29 bits, a phase of 3, and then the count that each phase begins with.
pub fn arrive(old: u64, count: u64, _: u64) -> u64 {
    const PENDING: u64 = (1 << 29) - 1;
    let state = u64::from((old as u32).wrapping_sub(count as u32));
    let state = if count & PENDING > old & PENDING { state & !PENDING | old >> 32 & 0xffff } else { state };
    old >> 32 << 32 | state
}

fn single(bits: u64) -> F32<Portable> {
    Float::new(Portable(bits as u32))
}

fn double(bits: u64) -> F64<Portable> {
    Float { low: Portable(bits as u32), high: Portable((bits >> 32) as u32) }
}

fn bits<const DOUBLE: bool>(value: Float<Portable, DOUBLE>) -> u64 {
    if DOUBLE { u64::from(value.high.0) << 32 | u64::from(value.low.0) } else { value.high.0.into() }
}

fn extreme<const DOUBLE: bool>(
    a: Float<Portable, DOUBLE>,
    b: Float<Portable, DOUBLE>,
    max: bool,
    rule: NanRule,
) -> u64 {
    bits(choose(a, b, if max { b.precedes(a) } else { a.precedes(b) }, Portable(rule as u32)))
}

fn halves(a: u64, b: u64, op: impl Fn(Portable, Portable) -> Portable) -> u64 {
    let (a, b) = (Portable(a as u32), Portable(b as u32));
    (op(a, b) | op(a >> 16, b >> 16) << 16).0.into()
}
