//! The instructions that one wave ran, at 8 bytes each.

use wavetank_trace::Cycle;
use wavetank_trace::stitch::{LineId, Placements};
use wavetank_trace::wave::{Category, Entry};

use super::sites::SiteId;

/// No wave lasts this long, which is minutes. Cutting a damaged trace's times to it keeps every sum in range.
pub(crate) const LONGEST: Cycle = 1 << 40;

/// By their values.
pub(super) const CATEGORIES: [Category; 16] = {
    use Category::*;
    let none = Unresolved;
    [none, Smem, Salu, Vmem, Flat, Lds, Valu, Jump, Next, Immed, Context, Message, Bvh, none, none, none]
};

#[derive(Clone, Copy)]
struct Packed {
    /// The site, then the category in the low 4 bits. Without a category, the entry is in [`Steps::outsized`].
    what: u32,
    /// From the end of the entry before.
    gap: i8,
    issue: u8,
    stall: u16,
}

/// The entries of a wave, each with its site.
pub(crate) struct Steps {
    begin: Cycle,
    last_end: Cycle,
    packed: Vec<Packed>,
    outsized: Vec<Entry>,
}

impl Steps {
    pub fn new(begin: Cycle) -> Self {
        Self { begin, last_end: begin, packed: Vec::new(), outsized: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.packed.len()
    }

    #[inline(always)]
    pub fn iter(&self) -> Iter<'_> {
        Iter { packed: self.packed.iter(), outsized: self.outsized.iter(), last_end: self.begin }
    }

    #[cold]
    fn push_outsized(&mut self, entry: &Entry, what: u32) {
        let entry = Entry {
            time: entry.time.clamp(self.begin - LONGEST, self.begin + LONGEST),
            stall: entry.stall.clamp(-LONGEST, LONGEST),
            duration: entry.duration.clamp(-LONGEST, LONGEST),
            category: entry.category,
        };
        self.packed.push(Packed { what, gap: 0, issue: 0, stall: 0 });
        self.outsized.push(entry);
        self.last_end = entry.end();
    }
}

impl Placements for Steps {
    #[inline(always)]
    fn place(&mut self, entry: &Entry, line: Option<LineId>) {
        let what = SiteId::new(line, entry.category).0 << 4;
        let (gap, issue) = (entry.time.wrapping_sub(self.last_end), entry.duration.wrapping_sub(entry.stall));
        if let (Ok(gap), Ok(issue), Ok(stall)) = (gap.try_into(), issue.try_into(), entry.stall.try_into()) {
            self.packed.push(Packed { what: what | entry.category as u32, gap, issue, stall });
            self.last_end = entry.end();
        } else {
            self.push_outsized(entry, what);
        }
    }
}

pub(crate) struct Iter<'a> {
    packed: std::slice::Iter<'a, Packed>,
    outsized: std::slice::Iter<'a, Entry>,
    last_end: Cycle,
}

impl Iterator for Iter<'_> {
    type Item = (SiteId, Entry);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let &Packed { what, gap, issue, stall } = self.packed.next()?;
        // Field by field: copying a whole entry here keeps it out of registers.
        let (time, stall, duration, category) = match what as usize % 16 {
            0 => self.outsized.next().map(|entry| (entry.time, entry.stall, entry.duration, entry.category))?,
            category => {
                let (stall, issue) = (Cycle::from(stall), Cycle::from(issue));
                (self.last_end + Cycle::from(gap), stall, stall + issue, CATEGORIES[category])
            }
        };
        self.last_end = time + duration;
        Some((SiteId(what >> 4), Entry { time, stall, duration, category }))
    }
}
