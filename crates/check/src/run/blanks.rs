//! The bytes of LDS or of an allocation that hold no defined value.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::footprint::{LINE, each_line};
use super::undefined::Cause;

/// Lines in a chunk. Only a chunk that is partly defined has a bit for each byte.
const CHUNK: u64 = 1024;

#[derive(Clone)]
enum Chunk {
    Blank,
    Defined,
    Mixed(Box<[u64]>),
}

/// Undefined bytes that a kernel stored in a line.
#[derive(Clone, Copy)]
pub struct Stored {
    pub cause: Cause,
    pub site: u32,
    pub bytes: u64,
    /// Those that were all that a lane stored, so that they are no mere padding.
    pub whole: u64,
}

/// Offsets and lines count from the start of the memory.
#[derive(Default)]
pub struct Blanks {
    size: u64,
    chunks: Vec<Chunk>,
    remaining: u64,
    pub stored: FxHashMap<u64, Stored>,
}

impl Blanks {
    /// Makes it `size` bytes long, and all undefined.
    pub fn reset(&mut self, size: u64) {
        (self.size, self.remaining) = (size, size);
        self.chunks.clear();
        self.chunks.resize(size.div_ceil(CHUNK * LINE) as usize, Chunk::Blank);
        self.stored.clear();
    }

    /// Whether it can hold undefined bytes at all.
    pub fn is_tracked(&self) -> bool {
        self.size > 0
    }

    #[inline]
    pub fn any(&self) -> bool {
        self.remaining > 0
    }

    /// The undefined bytes of a line.
    #[inline]
    pub fn line(&self, line: u64) -> u64 {
        match self.chunks.get((line / CHUNK) as usize) {
            Some(Chunk::Blank) => u64::MAX,
            Some(Chunk::Mixed(lines)) => lines.get((line % CHUNK) as usize).copied().unwrap_or(0),
            _ => 0,
        }
    }

    /// A bit for each of up to 64 bytes.
    pub fn get(&self, offset: u64, size: u32) -> u64 {
        let both = u128::from(self.line(offset / LINE + 1)) << LINE | u128::from(self.line(offset / LINE));
        (both >> (offset % LINE)) as u64 & u64::MAX >> (64 - size.clamp(1, 64))
    }

    /// Makes the `bytes` of a line defined, except for those in `undefined`.
    #[inline]
    pub fn set(&mut self, line: u64, bytes: u64, undefined: u64) {
        let old = self.line(line);
        if (old ^ undefined) & bytes != 0 {
            self.change(line, old, old & !bytes | undefined & bytes);
        }
    }

    fn change(&mut self, line: u64, old: u64, new: u64) {
        let Some(chunk) = self.chunks.get_mut((line / CHUNK) as usize) else { return };
        if !matches!(chunk, Chunk::Mixed(_)) {
            *chunk = Chunk::Mixed(vec![old; self.size.div_ceil(LINE).min(CHUNK) as usize].into());
        }
        if let Chunk::Mixed(lines) = chunk
            && let Some(mask) = lines.get_mut((line % CHUNK) as usize)
        {
            *mask = new;
            self.remaining = (self.remaining + u64::from(new.count_ones())).saturating_sub(old.count_ones().into());
        }
        if !self.stored.is_empty()
            && let Some(stored) = self.stored.get_mut(&line)
        {
            (stored.bytes, stored.whole) = (stored.bytes & new, stored.whole & new);
        }
    }

    /// The parts of a range in each chunk.
    fn pieces(&self, range: Range<u64>) -> impl Iterator<Item = (usize, Range<u64>)> + use<> {
        let (span, end) = (CHUNK * LINE, range.end.min(self.size));
        let chunks = range.start / span..end.div_ceil(span);
        chunks.map(move |chunk| (chunk as usize, range.start.max(chunk * span)..end.min((chunk + 1) * span)))
    }

    pub fn fill(&mut self, range: Range<u64>, undefined: bool) {
        for (index, piece) in self.pieces(range) {
            let is_whole = piece.end.saturating_sub(piece.start) == CHUNK * LINE;
            match (&self.chunks[index], undefined) {
                (Chunk::Blank, true) | (Chunk::Defined, false) => {}
                (Chunk::Blank, false) if is_whole => {
                    (self.chunks[index], self.remaining) = (Chunk::Defined, self.remaining - CHUNK * LINE);
                }
                (Chunk::Defined, true) if is_whole => {
                    (self.chunks[index], self.remaining) = (Chunk::Blank, self.remaining + CHUNK * LINE);
                }
                _ => each_line(piece.start, piece.end, |line, bytes| {
                    self.set(line, bytes, if undefined { bytes } else { 0 })
                }),
            }
        }
    }

    /// The undefined parts of a range, in rising order.
    pub fn runs(&self, range: Range<u64>) -> Vec<Range<u64>> {
        let mut runs: Vec<Range<u64>> = Vec::new();
        let mut add = |run: Range<u64>| match runs.last_mut() {
            Some(last) if last.end == run.start => last.end = run.end,
            _ => runs.push(run),
        };
        for (index, piece) in self.pieces(range).take_while(|_| self.any()) {
            match self.chunks[index] {
                Chunk::Blank => add(piece),
                Chunk::Defined => {}
                Chunk::Mixed(_) => each_line(piece.start, piece.end, |line, bytes| {
                    let mut left = self.line(line) & bytes;
                    while left != 0 {
                        let (start, length) = (left.trailing_zeros(), (left >> left.trailing_zeros()).trailing_ones());
                        add(line * LINE + u64::from(start)..line * LINE + u64::from(start + length));
                        left &= u64::MAX.unbounded_shl(start + length);
                    }
                }),
            }
        }
        runs
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fills_agree_with_a_byte_array() {
        const SIZE: u64 = 3 * CHUNK * LINE + 100;
        let (mut random, mut blanks, mut bytes) =
            (fastrand::Rng::with_seed(2), Blanks::default(), vec![true; SIZE as usize]);
        blanks.reset(SIZE);
        for round in 0..60 {
            let start = random.u64(..SIZE);
            let (end, undefined) = (random.u64(start..=SIZE.min(start + [70, SIZE][round % 2])), random.bool());
            blanks.fill(start..end, undefined);
            bytes[start as usize..end as usize].fill(undefined);
            let mut listed = vec![false; SIZE as usize];
            blanks.runs(0..SIZE).into_iter().for_each(|run| listed[run.start as usize..run.end as usize].fill(true));
            assert!(listed == bytes);
            assert_eq!(blanks.remaining, bytes.iter().filter(|&&undefined| undefined).count() as u64);
        }
    }
}
