//! The cycles in which one SIMD did useful work, and how much of an instruction's cost that hides.
//!
//! The definition is that of AMD's ROCprof Compute Viewer. The cycles in which instructions issue make four sets, and
//! a span that overlaps others of its set is queued behind them. Queueing is done here by taking the first free cycles
//! from the span's start on, which gives the same set in any order, so the waves need not be merged by time.

use rustc_hash::FxHashMap;
use wavetank_trace::Cycle;
use wavetank_trace::wave::Category;

/// A cell is 64 cycles. Only the pages in which something issued exist, since a trace can be idle for seconds.
const CELLS: Cycle = 8;
/// No instruction takes so long to issue. The limit keeps a damaged trace from filling memory.
const LONGEST_ISSUE: Cycle = 1024;

/// The sets, of which each hides the cost of those after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Set {
    Matrix,
    Valu,
    Memory,
    Scalar,
    None,
}

impl Set {
    #[inline(always)]
    pub fn of(category: Category, is_matrix: bool) -> Self {
        const BY_CATEGORY: [Set; 16] = {
            let mut sets = [Set::None; 16];
            sets[Category::Valu as usize] = Set::Valu;
            sets[Category::Vmem as usize] = Set::Memory;
            sets[Category::Flat as usize] = Set::Memory;
            sets[Category::Lds as usize] = Set::Memory;
            sets[Category::Salu as usize] = Set::Scalar;
            sets[Category::Smem as usize] = Set::Scalar;
            sets
        };
        if is_matrix && category == Category::Valu { Self::Matrix } else { BY_CATEGORY[category as usize] }
    }
}

/// For each set, a bit for each cycle.
type Cell = [u64; 4];
type Page = [Cell; CELLS as usize];

/// The bits of the cycles before `time` in the cell that starts at `start`.
#[inline(always)]
fn before(time: Cycle, start: Cycle) -> u64 {
    let count = (time - start).clamp(0, 64) as u32;
    u64::MAX.unbounded_shr(64 - count)
}

/// The sets while they are filled.
#[derive(Default)]
pub(super) struct Filling {
    pages: Vec<Page>,
    numbers: Vec<Cycle>,
    by_number: FxHashMap<Cycle, usize>,
    /// The number and index of the page last used.
    recent: Option<(Cycle, usize)>,
    /// For each set, cycles that are known to be taken. With it a long queue is not searched again for each span.
    taken: [(Cycle, Cycle); 4],
}

impl Filling {
    #[inline(always)]
    pub fn add(&mut self, set: Set, start: Cycle, cycles: Cycle) {
        if set == Set::None {
            return;
        }
        if set == Set::Matrix {
            self.queue(Set::Valu, start, cycles * 3 / 4);
        }
        let offset = start & 63;
        if (1..=64 - offset).contains(&cycles) {
            let (bits, wanted) = (&mut self.cell(start)[set as usize % 4], u64::MAX >> (64 - cycles) << offset);
            if *bits & wanted == 0 {
                *bits |= wanted;
                return;
            }
        }
        self.queue(set, start, cycles);
    }

    #[inline(never)]
    fn queue(&mut self, set: Set, start: Cycle, cycles: Cycle) {
        let (from, to) = self.taken[set as usize];
        let (from, mut time) = if (from..=to).contains(&start) { (from, to) } else { (start, start) };
        let mut left = cycles.min(LONGEST_ISSUE);
        while left > 0 {
            let (offset, bits) = (time & 63, &mut self.cell(time)[set as usize]);
            let ahead = *bits >> offset;
            if ahead & 1 == 1 {
                time += Cycle::from(ahead.trailing_ones());
            } else {
                let run = Cycle::from(ahead.trailing_zeros()).min(64 - offset).min(left);
                *bits |= u64::MAX >> (64 - run) << offset;
                (time, left) = (time + run, left - run);
            }
        }
        self.taken[set as usize] = (from, time);
    }

    #[inline(always)]
    fn cell(&mut self, time: Cycle) -> &mut Cell {
        let number = (time >> 6).div_euclid(CELLS);
        let index = match self.recent {
            Some((recent, index)) if recent == number => index,
            _ => self.turn_to(number),
        };
        &mut self.pages[index][(time >> 6).rem_euclid(CELLS) as usize]
    }

    #[inline(never)]
    fn turn_to(&mut self, number: Cycle) -> usize {
        // Pages are mostly added in order of time.
        let next = self.recent.map(|(_, index)| index + 1).filter(|&next| self.numbers.get(next) == Some(&number));
        let index = next.unwrap_or_else(|| *self.by_number.entry(number).or_insert(self.pages.len()));
        if index == self.pages.len() {
            self.pages.push(Page::default());
            self.numbers.push(number);
        }
        self.recent = Some((number, index));
        index
    }

    pub fn finish(self) -> Busy {
        let mut order: Vec<_> = self.numbers.into_iter().zip(0..).collect();
        order.sort();
        Busy { pages: self.pages, order }
    }
}

/// The sets of one SIMD.
pub(super) struct Busy {
    pages: Vec<Page>,
    /// The number and index of each page, by number.
    order: Vec<(Cycle, usize)>,
}

impl Busy {
    pub fn cursor(&self, time: Cycle) -> Cursor<'_> {
        let page = self.order.partition_point(|&(number, _)| number < (time >> 6).div_euclid(CELLS));
        let mut cursor = Cursor { busy: self, page, start: 0, unions: [0; 8] };
        cursor.seek(time, time);
        cursor
    }
}

/// A wave's place in time. Its next entry is mostly in the same cell.
pub(super) struct Cursor<'a> {
    busy: &'a Busy,
    /// The first of [`Busy::order`] that is not before the cell.
    page: usize,
    /// The first cycle of the cell.
    start: Cycle,
    /// The cell's four sets; the unions of the first two, three and four; and nothing.
    unions: [u64; 8],
}

impl Cursor<'_> {
    /// The cycles of an entry and of the gap before it during which the SIMD did work that ranks as high.
    #[inline(always)]
    pub fn hidden(&mut self, set: Set, from: Cycle, issue: Cycle, end: Cycle) -> Cycle {
        // For each set, the union that hides the time before the issue, and the one that hides it up to the end.
        const RIVALS: [[u8; 2]; 5] = [[0, 1], [1, 0], [2, 4], [3, 5], [7, 6]];
        let [own, higher] = RIVALS[set as usize].map(|index| usize::from(index) % 8);
        let to = if set == Set::Matrix { issue } else { end };
        if from >= self.start && issue <= to && to < self.start + 64 && from <= issue {
            let before = |time: Cycle| (1 << (time & 63)) - 1;
            let by_own = self.unions[own] & (before(issue) - before(from));
            let by_higher = self.unions[higher] & (before(to) - before(from));
            return by_own.count_ones().max(by_higher.count_ones()).into();
        }
        let (mut by_own, mut by_higher) = (0, 0);
        let last = to.max(issue);
        if !(self.start..self.start + 64).contains(&from) {
            self.seek(from, last);
        }
        loop {
            let since = !before(from, self.start);
            by_own += Cycle::from((self.unions[own] & since & before(issue, self.start)).count_ones());
            by_higher += Cycle::from((self.unions[higher] & since & before(to, self.start)).count_ones());
            if last < self.start + 64 {
                return by_own.max(by_higher);
            }
            self.seek(self.start + 64, last);
        }
    }

    /// Goes to the cell of `time`. If its page is empty, goes on to the next that is not, but no further than `last`.
    #[inline(always)]
    fn seek(&mut self, time: Cycle, last: Cycle) {
        let (Busy { pages, order }, mut cell) = (self.busy, time >> 6);
        let number = cell.div_euclid(CELLS);
        if order.get(self.page).is_none_or(|page| page.0 != number) {
            while self.page > 0 && order[self.page - 1].0 >= number {
                self.page -= 1;
            }
            while order.get(self.page).is_some_and(|page| page.0 < number) {
                self.page += 1;
            }
            cell = cell.max(order.get(self.page).map_or(Cycle::MAX, |page| page.0 * CELLS).min(last >> 6));
        }
        let page = order.get(self.page).filter(|page| page.0 == cell.div_euclid(CELLS));
        let [matrix, valu, memory, scalar] = page.map_or([0; 4], |page| pages[page.1][cell.rem_euclid(CELLS) as usize]);
        let vector = matrix | valu;
        self.unions = [matrix, valu, memory, scalar, vector, vector | memory, vector | memory | scalar, 0];
        self.start = cell << 6;
    }
}

#[cfg(test)]
mod tests {
    use wavetank_trace::wave::Entry;

    use super::*;

    const SETS: [Set; 5] = [Set::Matrix, Set::Valu, Set::Memory, Set::Scalar, Set::None];

    /// The definition as it is stated: spans in order of starting, each lengthening the run that it touches.
    fn runs(mut spans: Vec<(Cycle, Cycle)>) -> Vec<(Cycle, Cycle)> {
        spans.sort();
        let mut runs: Vec<(Cycle, Cycle)> = Vec::new();
        for (start, cycles) in spans {
            match runs.last_mut() {
                Some(run) if start <= run.1 => run.1 += cycles,
                _ => runs.push((start, start + cycles)),
            }
        }
        runs
    }

    #[test]
    fn hidden_cycles_are_those_of_the_definition() {
        for seed in 0..30 {
            let mut random = fastrand::Rng::with_seed(seed);
            // From a SIMD that is far behind with its work to one with empty pages.
            let length = [300, 2000, 12_000][seed as usize % 3];
            let entries: Vec<(Set, Cycle, Entry)> = (0..60)
                .map(|_| {
                    let (stall, issue) =
                        (random.i64(0..2) * random.i64(0..700), 1 + random.i64(0..80) / random.i64(1..9));
                    let entry =
                        Entry { time: random.i64(0..length), stall, duration: stall + issue, category: Category::Valu };
                    (SETS[random.usize(0..5)], random.i64(0..2) * random.i64(0..90), entry)
                })
                .collect();
            let (mut filling, mut spans) = (Filling::default(), [const { Vec::new() }; 5]);
            for &(set, _, entry) in &entries {
                let (start, cycles) = (entry.time + entry.stall, entry.duration - entry.stall);
                filling.add(set, start, cycles);
                spans[set as usize].push((start, cycles));
                spans[Set::Valu as usize].extend((set == Set::Matrix).then_some((start, cycles * 3 / 4)));
            }
            let (busy, runs) = (filling.finish(), spans.map(runs));
            let overlap = |sets: &[Vec<(Cycle, Cycle)>], from, to| {
                (from..to).filter(|time| sets.iter().flatten().any(|run| (run.0..run.1).contains(time))).count()
            };
            let mut cursor = busy.cursor(0);
            for (set, idle, entry) in entries {
                let (rank, from, issue) = (set as usize, entry.time - idle, entry.time + entry.stall);
                let expected = match set {
                    Set::Matrix => overlap(&runs[..1], from, issue).max(overlap(&runs[1..2], from, issue)),
                    Set::None => overlap(&runs[..4], from, entry.end()),
                    _ => overlap(&runs[rank..=rank], from, issue).max(overlap(&runs[..rank], from, entry.end())),
                };
                assert_eq!(cursor.hidden(set, from, issue, entry.end()), expected as Cycle, "{seed} {set:?} {entry:?}");
            }
        }
    }
}
