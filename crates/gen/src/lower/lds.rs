//! How a tile lies in LDS: its lines as memory has them, swizzled or padded so that reads do not conflict.

use rustc_hash::FxHashSet;
use wavetank_isa::LdsBanks;

use crate::Expr;
use crate::expression::gcd;

/// A row's bytes are XORed with `(row / period % count) × step`. All three are powers of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Term {
    period: u32,
    count: u32,
    step: u32,
}

impl Term {
    const NONE: Self = Self { period: 1, count: 1, step: 1 };
}

/// One of the reads that a layout must suit.
pub struct Reads {
    /// Each lane's line and byte.
    pub lanes: Vec<[u32; 2]>,
    /// The `(line, byte, bytes)` of each access from there.
    pub accesses: Vec<[u32; 3]>,
}

#[derive(Clone, Copy, Debug)]
pub struct LdsLayout {
    pub line_bytes: u32,
    /// How many lines make a row, within which the swizzle moves bytes.
    fold: u32,
    swizzle: [Term; 3],
    /// After every so many bytes, so many more.
    pub padding: Option<(u32, u32)>,
}

impl LdsLayout {
    pub fn padded(line_bytes: u32, padding: Option<(u32, u32)>) -> Self {
        Self { line_bytes, fold: 1, swizzle: [Term::NONE; 3], padding }
    }

    /// A swizzle of `lines` lines that keeps each `unit` together. Where a line is too short to reach all banks, it may
    /// move bytes among neighbouring lines.
    pub fn swizzled(lines: u32, line_bytes: u32, unit: u32, banks: LdsBanks, reads: &Reads) -> Self {
        let folded = |fold| Self { fold, ..Self::padded(line_bytes, None) }.with_terms(unit, banks, reads);
        let (plain, fold) = (folded(1), gcd(lines, 4 * banks.count() / gcd(line_bytes, 4 * banks.count())));
        let conflicts = plain.conflicts(banks, reads);
        let wider = (conflicts > 0 && fold > 1 && line_bytes.is_power_of_two()).then(|| folded(fold));
        wider.filter(|wider| wider.conflicts(banks, reads) < conflicts).unwrap_or(plain)
    }

    /// Adds terms while there are conflicts: each time the one that leaves the fewest, and then needs the fewest address
    /// registers.
    fn with_terms(self, unit: u32, banks: LdsBanks, reads: &Reads) -> Self {
        let room = gcd(self.fold * self.line_bytes, 4 * banks.count());
        let powers = |from: u32, to: u32| (from.ilog2()..=to.ilog2()).map(|power| 1 << power);
        let terms = powers(unit, room).filter(|&step| step < room).flat_map(|step| {
            let periods = move |count| powers(1, 32).map(move |period| Term { period, count, step });
            powers(2, room / step).flat_map(periods)
        });
        let mut best = self;
        for index in 0..best.swizzle.len() {
            let with = |term| {
                let mut layout = best;
                layout.swizzle[index] = term;
                (layout.conflicts(banks, reads), layout)
            };
            if best.conflicts(banks, reads) > 0 {
                let layouts: Vec<_> = [Term::NONE].into_iter().chain(terms.clone()).map(with).collect();
                let fewest = layouts.iter().map(|layout| layout.0).min();
                let tied = layouts.into_iter().filter(|layout| Some(layout.0) == fewest).map(|layout| layout.1);
                best = tied.min_by_key(|layout| layout.registers(reads)).unwrap_or(best);
            }
        }
        best
    }

    /// The smallest padding after every `every` bytes that has the fewest conflicts.
    pub fn best_padded(line_bytes: u32, every: u32, unit: u32, banks: LdsBanks, reads: &Reads) -> Self {
        let layouts = (0..=8).map(|units| Self::padded(line_bytes, (units > 0).then_some((every, units * unit))));
        layouts.min_by_key(|layout| layout.conflicts(banks, reads)).unwrap_or(Self::padded(line_bytes, None))
    }

    fn pattern(&self, line: u32) -> u32 {
        let row = line / self.fold;
        self.swizzle.iter().fold(0, |bits, Term { period, count, step }| bits ^ (row / period % count * step))
    }

    /// The cycles that conflicts add to the first access. The others differ from it by a constant or an XOR.
    pub fn conflicts(&self, banks: LdsBanks, reads: &Reads) -> u32 {
        let [line, byte, bytes] = reads.accesses[0];
        let addresses = reads.lanes.iter().map(|lane| {
            let (line, byte) = (lane[0] + line, lane[1] + byte);
            self.size((line * self.line_bytes + byte) ^ self.pattern(line))
        });
        banks.cycles(true, bytes, (0..).zip(addresses)).conflicts
    }

    /// The first of the bytes' values that the swizzle changes, and the first above that it does not.
    fn reach(&self) -> (u32, u32) {
        let terms = self.swizzle.iter().filter(|term| term.count > 1);
        (
            terms.clone().map(|term| term.step).min().unwrap_or(1),
            terms.map(|term| term.step * term.count).max().unwrap_or(1),
        )
    }

    /// Accesses share an address register if they differ only outside the bits that are swizzled.
    fn registers(&self, reads: &Reads) -> usize {
        let (step, span) = self.reach();
        let class = |&[line, byte, _]: &[u32; 3]| (self.pattern(line), (line * self.line_bytes + byte) % span / step);
        let classes = reads.accesses.iter().map(class);
        classes.collect::<FxHashSet<_>>().len()
    }

    /// The room that some bytes take, with their padding.
    pub fn size(&self, bytes: u32) -> u32 {
        bytes + self.padding.map_or(0, |(every, padding)| bytes / every * padding)
    }

    /// Where in its row a byte goes. It is its own inverse.
    fn swizzle(&self, row: &Expr, byte: &Expr) -> Expr {
        let (step, span) = self.reach();
        let term = |term: &Term| row / term.period % term.count * (term.step / step);
        let pattern = self.swizzle.iter().map(term).fold(0_u32.into(), |bits: Expr, term| bits ^ term);
        byte / span * span + ((byte / step % (span / step)) ^ pattern) * step + byte % step
    }

    /// The line and byte of the vector that comes at some index among all the tile's.
    pub fn origin(&self, index: &Expr, vector: u32) -> [Expr; 2] {
        let per_row = self.fold * self.line_bytes / vector;
        let row = index / per_row;
        let byte = self.swizzle(&row, &(index % per_row * vector));
        if self.fold == 1 { [row, byte] } else { [row * self.fold + &byte / self.line_bytes, byte % self.line_bytes] }
    }

    /// The address of the byte that comes at some position among all the tile's.
    pub fn at(&self, position: Expr) -> Expr {
        self.padding.map_or(position.clone(), |(every, padding)| &position / every * padding + &position)
    }

    pub fn address(&self, line: &Expr, byte: &Expr) -> Expr {
        let (row, byte) = (line / self.fold, line % self.fold * self.line_bytes + byte);
        self.at(&row * (self.fold * self.line_bytes) + self.swizzle(&row, &byte))
    }
}
