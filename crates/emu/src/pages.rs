//! The host pages behind an allocation.

use std::collections::VecDeque;
use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};

use memmap2::{Advice, MmapOptions, MmapRaw, UncheckedAdvice};

pub const PAGE: u64 = 4096;
/// From this size, a kernel may well touch pages sparsely, and huge pages would make each touch cost 2 MiB.
const SPARSE: u64 = 1 << 30;
/// Mappings of fewer than `1 << SIZE_CLASSES` pages are kept for reuse. Unmapping many small ones would split the host's
/// merged mappings into more than the 65,530 that Linux allows a process.
const SIZE_CLASSES: usize = 9;
/// So many of a class wait before one is reused, so that a stale pointer goes on faulting for a while.
const QUARANTINE: usize = 256;

static SPARE: [Mutex<VecDeque<MmapRaw>>; SIZE_CLASSES] = [const { Mutex::new(VecDeque::new()) }; SIZE_CLASSES];

/// The spare mappings whose length is the power of two that holds `length`.
fn spare(length: u64) -> Option<MutexGuard<'static, VecDeque<MmapRaw>>> {
    let class = SPARE.get(length.div_ceil(PAGE).next_power_of_two().ilog2() as usize)?;
    Some(class.lock().unwrap_or_else(PoisonError::into_inner))
}

/// Zeros that cost nothing until they are touched.
#[derive(Debug)]
pub struct Pages(Option<MmapRaw>);

impl Pages {
    pub fn new(mut length: u64) -> io::Result<Self> {
        if let Some(mut spare) = spare(length) {
            if spare.len() > QUARANTINE {
                return Ok(Self(spare.pop_front()));
            }
            length = length.next_power_of_two();
        }
        let mapping = MmapRaw::from(MmapOptions::new().len(length as usize).no_reserve_swap().map_anon()?);
        if length >= SPARSE {
            // This fails only where there are no huge pages to avoid.
            mapping.advise(Advice::NoHugePage).ok();
        }
        Ok(Self(Some(mapping)))
    }

    /// Gives the pages back to the host, and keeps their addresses.
    pub fn discard(&self) {
        if let Some(mapping) = &self.0 {
            // SAFETY: the pages stay mapped, and are only ever reached through raw pointers. They turn to zeros.
            unsafe { mapping.unchecked_advise(UncheckedAdvice::DontNeed) }.ok();
        }
    }

    pub fn address(&self) -> u64 {
        self.0.as_ref().map_or(0, |mapping| mapping.as_mut_ptr().expose_provenance() as u64)
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        if let Some(mapping) = self.0.take()
            && let Some(mut spare) = spare(mapping.len() as u64)
            // SAFETY: nothing refers to the pages any more, so they may turn to zeros.
            && unsafe { mapping.unchecked_advise(UncheckedAdvice::DontNeed) }.is_ok()
        {
            spare.push_back(mapping);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{Memory, MemoryKind};

    #[test]
    fn freeing_every_other_small_allocation_does_not_multiply_the_hosts_mappings() {
        let memory = Memory::default();
        let allocate = || memory.allocate(64, 1, MemoryKind::Device).unwrap().address;
        let addresses: Vec<u64> = std::iter::repeat_with(allocate).take(8000).collect();
        for &address in addresses.iter().step_by(2) {
            memory.write(address, &[1]).unwrap();
            memory.release(address).unwrap();
        }
        assert!(std::fs::read_to_string("/proc/self/maps").unwrap().lines().count() < 2000);

        let (reused, mut byte) = (allocate(), [1]);
        memory.read(reused, &mut byte).unwrap();
        assert_eq!(byte, [0]);
    }
}
