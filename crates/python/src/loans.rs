//! Lends the memory of Python's arrays to a GPU, for the length of a launch.

use std::collections::BTreeMap;
use std::sync::Mutex;

use serde::Deserialize;
use wavetank_api::{Allocation, Buffer, Gpu};

use crate::error::Result;
use crate::objects::lock;

/// The memory behind an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub struct Extent {
    pub start: usize,
    pub end: usize,
    pub writable: bool,
}

/// What is lent to one GPU, by address, each with the number of launches that use it.
#[derive(Default)]
pub struct Loans(Mutex<BTreeMap<usize, (Buffer, usize)>>);

/// One launch's share of them.
pub struct Lent<'a> {
    loans: &'a Loans,
    addresses: Vec<usize>,
}

impl Loans {
    /// # Safety
    /// The memory must stay valid while the result lives.
    pub unsafe fn lend(&self, gpu: &Gpu, extents: Vec<Extent>) -> Result<Lent<'_>> {
        let mut lent = Lent { loans: self, addresses: Vec::new() };
        for Extent { start, end, writable } in joined(extents) {
            let mut loans = lock(&self.0);
            let covers = |known: &Allocation| end <= known.address + known.size;
            let address = match gpu.allocation(start).filter(covers) {
                Some(known) => known.address,
                None => {
                    // SAFETY: the caller's promise. Any other launch that shares the loan holds the same memory.
                    let buffer = unsafe {
                        if writable {
                            gpu.register(start, end - start)
                        } else {
                            gpu.register_read_only(start, end - start)
                        }
                    };
                    loans.insert(start, (buffer?, 0));
                    start
                }
            };
            // What is not among the loans is the GPU's own.
            if let Some((_, users)) = loans.get_mut(&address) {
                *users += 1;
                lent.addresses.push(address);
            }
        }
        Ok(lent)
    }
}

impl Drop for Lent<'_> {
    fn drop(&mut self) {
        let mut loans = lock(&self.loans.0);
        for address in &self.addresses {
            loans.entry(*address).and_modify(|(_, users)| *users -= 1);
        }
        loans.retain(|_, (_, users)| *users > 0);
    }
}

/// Joins those that overlap. Neighbours stay apart, so that the checker can tell one from the other.
fn joined(mut extents: Vec<Extent>) -> Vec<Extent> {
    extents.retain(|extent| extent.start < extent.end);
    extents.sort_by_key(|extent| extent.start);
    extents.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        if overlaps {
            (kept.end, kept.writable) = (kept.end.max(next.end), kept.writable || next.writable);
        }
        overlaps
    });
    extents
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_extents_are_joined_and_neighbours_are_not() {
        let extent = |start, end, writable| Extent { start, end, writable };
        let given = vec![extent(8, 12, false), extent(2, 8, true), extent(20, 20, true), extent(0, 4, false)];
        assert_eq!(joined(given), [extent(0, 8, true), extent(8, 12, false)]);
    }
}
