//! From the addresses of one instruction's lanes to its cache lines and its cycles in the LDS banks.

use wavetank_isa::{LdsBanks, LdsCycles};

/// What an address is an address of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// The device's memory.
    Global,
    /// The workgroup's LDS.
    Lds,
    /// Each lane's own scratch.
    Scratch,
}

/// What the instruction that is running has touched so far. It may make several accesses.
#[derive(Default)]
pub struct Touched {
    /// The first byte and the end of each piece of memory.
    pieces: Vec<(u64, u64)>,
    pub bytes: u64,
    pub lds: LdsCycles,
    pub is_scratch: bool,
    pub writes: bool,
}

impl Touched {
    pub fn add_lds(&mut self, banks: LdsBanks, writes: bool, size: u32, lanes: impl Iterator<Item = (usize, u64)>) {
        let cycles = banks.cycles(!writes, size, lanes.map(|(lane, address)| (lane as u32, address as u32)));
        self.lds.phases += cycles.phases;
        self.lds.conflicts += cycles.conflicts;
    }

    pub fn add_memory(&mut self, size: u32, addresses: impl Iterator<Item = u64>) {
        for start in addresses {
            let end = start.saturating_add(size.into());
            self.bytes += u64::from(size);
            match self.pieces.last_mut() {
                Some(last) if (last.0..=last.1).contains(&start) => last.1 = last.1.max(end),
                _ => self.pieces.push((start, end)),
            }
        }
    }

    /// Appends the distinct lines in rising order, and gives the fewest that could hold the distinct bytes.
    pub fn lines(&mut self, line_bytes: u64, lines: &mut Vec<u64>) -> u64 {
        self.pieces.sort_unstable();
        let (mut distinct, mut covered, mut next_line, shift) = (0, 0, 0, line_bytes.ilog2());
        for &(start, end) in self.pieces.iter().filter(|(start, end)| start < end) {
            distinct += end.saturating_sub(start.max(covered));
            covered = covered.max(end);
            let last = (end - 1) >> shift;
            lines.extend((start >> shift).max(next_line)..=last);
            next_line = next_line.max(last + 1);
        }
        distinct.div_ceil(line_bytes)
    }

    pub fn clear(&mut self) {
        self.pieces.clear();
        *self = Self { pieces: std::mem::take(&mut self.pieces), ..Self::default() };
    }
}
