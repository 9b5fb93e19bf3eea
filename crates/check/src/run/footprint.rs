//! The bytes that an access touches, as runs and as lines.
//!
//! An instruction's lanes nearly always lie as they did the last time, only elsewhere. So each keeps its last shape, and
//! the work for an access grows with the lines that it touches, not with its lanes.

use wavetank_emu::observe::MemoryAccess;

/// Bytes in a line: one for each bit of a mask.
pub const LINE: u64 = 64;

/// The mask of `length` bytes from `start` within a line.
#[inline]
pub fn byte_mask(start: u64, length: u64) -> u64 {
    u64::MAX >> (LINE - length) << start
}

/// Calls `visit` with the number of each line that a range touches, and with the mask of its bytes there.
#[inline]
pub fn each_line(mut start: u64, end: u64, mut visit: impl FnMut(u64, u64)) {
    while start < end {
        let length = (LINE - start % LINE).min(end - start);
        visit(start / LINE, byte_mask(start % LINE, length));
        start += length;
    }
}

/// The numbers of the bits of a mask, lowest first.
#[inline]
pub fn bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then_some(mask.trailing_zeros() as usize % 64);
        mask &= mask.wrapping_sub(1);
        bit
    })
}

/// How the lanes of an access lie.
pub struct Shape {
    lanes: u64,
    size: u32,
    /// The lane with the lowest offset, how far each lane is from it, and how far the furthest is.
    lowest: usize,
    distances: [u32; 64],
    furthest: u32,
    /// The starts and ends of the runs, from the lowest offset, in rising order.
    runs: Vec<(u64, u64)>,
}

impl Default for Shape {
    fn default() -> Self {
        Self { lanes: 0, size: 0, lowest: 0, distances: [0; 64], furthest: 0, runs: Vec::new() }
    }
}

impl Shape {
    /// The footprint of some lanes of an access; there must be one at least.
    #[inline]
    pub fn fit(&mut self, access: &MemoryAccess, lanes: u64) -> Footprint<'_> {
        if !self.fits(access, lanes) {
            self.learn(access, lanes);
        }
        let start = access.address(self.lowest);
        Footprint {
            start,
            end: start.saturating_add(u64::from(self.furthest) + u64::from(self.size)),
            runs: &self.runs,
        }
    }

    #[inline]
    fn fits(&self, access: &MemoryAccess, lanes: u64) -> bool {
        let first = access.offsets[self.lowest % 64];
        let stray = |lane: usize| access.offsets[lane].wrapping_sub(first) ^ self.distances[lane];
        let strays = || match lanes {
            u64::MAX => (0..64).fold(0, |strays, lane| strays | stray(lane)),
            0xffff_ffff => (0..32).fold(0, |strays, lane| strays | stray(lane)),
            _ => bits(lanes).fold(0, |strays, lane| strays | stray(lane)),
        };
        (lanes, access.size) == (self.lanes, self.size) && first.checked_add(self.furthest).is_some() && strays() == 0
    }

    fn learn(&mut self, access: &MemoryAccess, lanes: u64) {
        (self.lanes, self.size) = (lanes, access.size);
        self.lowest = bits(lanes).min_by_key(|&lane| access.offsets[lane]).unwrap_or(0);
        self.distances = access.offsets.map(|offset| offset.wrapping_sub(access.offsets[self.lowest]));
        let (mut sorted, count) = ([0; 64], lanes.count_ones() as usize);
        sorted.iter_mut().zip(bits(lanes)).for_each(|(slot, lane)| *slot = self.distances[lane]);
        sorted[..count].sort_unstable();
        self.runs.clear();
        for &start in &sorted[..count] {
            let end = u64::from(start) + u64::from(self.size);
            match self.runs.last_mut() {
                Some(last) if last.1 >= start.into() => last.1 = end,
                _ => self.runs.push((start.into(), end)),
            }
            self.furthest = start;
        }
    }
}

/// The bytes of one access.
#[derive(Clone, Copy)]
pub struct Footprint<'a> {
    /// The first byte, and that after the last.
    pub start: u64,
    pub end: u64,
    runs: &'a [(u64, u64)],
}

impl Footprint<'_> {
    /// Whether it is one word, as a flag is.
    pub fn is_word(&self) -> bool {
        self.end - self.start <= 8
    }

    pub fn runs(&self) -> impl Iterator<Item = (u64, u64)> {
        self.runs.iter().map(|(start, end)| (self.start + start, self.start + end))
    }

    /// As [`each_line`], once for each line.
    #[inline]
    pub fn each_line(&self, mut visit: impl FnMut(u64, u64)) {
        let (mut line, mut mask) = (self.start / LINE, 0);
        for (start, end) in self.runs() {
            each_line(start, end, |next, bytes| {
                if next != line {
                    visit(line, mask);
                    (line, mask) = (next, 0);
                }
                mask |= bytes;
            });
        }
        visit(line, mask);
    }
}

/// The lanes of an access that touch some bytes of a line.
pub fn lanes_on(access: &MemoryAccess, line: u64, bytes: u64) -> u64 {
    access.addresses().fold(0, |lanes, (lane, address)| {
        let mut touches = false;
        each_line(address, address.saturating_add(access.size.into()), |own, mask| {
            touches |= own == line && mask & bytes != 0
        });
        lanes | u64::from(touches) << lane
    })
}
