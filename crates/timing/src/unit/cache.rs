//! A set-associative cache that replaces the least recently used line.

use wavetank_trace::Cycle;

const WAYS: usize = 8;

/// Each line is kept with the time at which its data arrives, so a hit on a line that is still on its way waits too.
pub struct Cache {
    /// A tag is the line plus one, and 0 is an empty way. The most recently used way comes first.
    sets: Vec<[(u64, Cycle); WAYS]>,
}

impl Cache {
    pub fn new(bytes: u32, line_bytes: u32) -> Self {
        Self { sets: vec![[(0, 0); WAYS]; (bytes / line_bytes) as usize / WAYS] }
    }

    /// Uses `line`, and gives whether it was there and the place for the time of its data. After a miss, set that.
    #[inline]
    pub fn touch(&mut self, line: u64) -> (bool, &mut Cycle) {
        // Folding in the high bits keeps strides of a power of two out of one set.
        let index = (line ^ line >> 5 ^ line >> 10 ^ line >> 15 ^ line >> 20) as usize & (self.sets.len() - 1);
        let (set, tag) = (&mut self.sets[index], line.wrapping_add(1));
        let way = set.iter().position(|&(own, _)| own == tag);
        let time = way.map_or(0, |way| set[way].1);
        for at in (0..way.unwrap_or(WAYS - 1)).rev() {
            set[at + 1] = set[at];
        }
        set[0] = (tag, time);
        (way.is_some(), &mut set[0].1)
    }
}
