//! Replaces frequent patterns of micro-operations with quicker ones.
//!
//! A result that one step stores and the next loads costs about ten cycles, which is more than most arithmetic does.

use crate::ops::integer::*;
use crate::ops::{MAX_INPUTS, VectorOp};
use crate::uop::{Source, Uop, VectorUop};
use crate::wave::Sreg;

pub fn fuse(uops: Vec<Uop>) -> Vec<Uop> {
    let mut fused = Vec::with_capacity(uops.len());
    for mut uop in uops {
        if let Uop::Vector(second) = &mut uop {
            shorten_shift(second);
            if let Some(Uop::Vector(first)) = fused.last_mut()
                && let Some(both) = long_addition(first, second).or_else(|| move_of_high_half(first, second))
            {
                *first = both;
                continue;
            }
        }
        fused.push(uop);
    }
    fused
}

fn is(uop: &VectorUop, op: &'static VectorOp) -> bool {
    std::ptr::eq(uop.op, op)
}

fn shorten_shift(uop: &mut VectorUop) {
    if is(uop, &SHL_64) && matches!(uop.sources[2], Source::Constant(0..=32)) {
        uop.op = &SHL_64_SHORT;
    }
}

/// RDNA adds addresses in two halves.
fn long_addition(low: &VectorUop, high: &VectorUop) -> Option<VectorUop> {
    let carry = low.flags;
    let changed = [Source::Vector(low.results[0]), Source::Scalar(carry), Source::Scalar(carry.plus(1))];
    let chained = is(low, &ADD_CO) && is(high, &ADD_CO_CI) && high.carry == carry && carry.0 <= Sreg::VCC.0 + 1;
    if !chained || high.mask != low.mask || high.sources().iter().any(|source| changed.contains(source)) {
        return None;
    }
    let op = match high.flags {
        Sreg::SINK => &ADD_64_LOW_CARRY,
        flags if flags == carry => &ADD_64_CARRY,
        _ => return None,
    };
    let mut sources = [Source::Constant(0); MAX_INPUTS];
    sources[..4].copy_from_slice(&[low.sources[0], high.sources[0], low.sources[1], high.sources[1]]);
    Some(VectorUop { op, sources, results: [low.results[0], high.results[0]], ..*low })
}

/// `v_mov_b16` from a high half shifts into a temporary, which nothing else reads, and merges that.
fn move_of_high_half(shift: &VectorUop, insert: &VectorUop) -> Option<VectorUop> {
    let halved = is(shift, &SHR) && shift.sources[1] == Source::Constant(16) && shift.results[0].is_temporary();
    let mut sources = insert.sources;
    let merged = std::mem::replace(&mut sources[1], shift.sources[0]);
    let is_last = !insert.results[0].is_temporary() && !sources.contains(&merged);
    (halved && is(insert, &INSERT) && merged == Source::Vector(shift.results[0]) && is_last).then_some(VectorUop {
        op: &INSERT_HIGH,
        sources,
        ..*insert
    })
}
