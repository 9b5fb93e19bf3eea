//! Hints about managed memory. They change nothing, but are kept for each page and reported.

use std::collections::BTreeMap;
use std::ops::Range;

use wavetank_api::settings::MAX_DEVICES;

const PAGE: usize = 4096;

#[derive(Clone, Copy, Default)]
pub struct Advice {
    pub read_mostly: bool,
    pub coarse_grain: bool,
    pub preferred_location: Option<i32>,
    /// For each device, and then the host.
    pub accessed_by: [bool; MAX_DEVICES + 1],
    pub last_prefetch: Option<i32>,
}

/// The advice for each run of pages, by the number of its first. Those before the first run have none.
#[derive(Default)]
pub struct Advised(BTreeMap<usize, Advice>);

fn pages(address: usize, size: usize) -> Range<usize> {
    address / PAGE..(address + size).div_ceil(PAGE)
}

impl Advised {
    fn at(&self, page: usize) -> Advice {
        self.0.range(..=page).next_back().map(|(_, advice)| *advice).unwrap_or_default()
    }

    pub fn change(&mut self, address: usize, size: usize, change: impl Fn(&mut Advice)) {
        let pages = pages(address, size);
        for edge in [pages.start, pages.end] {
            self.0.insert(edge, self.at(edge));
        }
        self.0.range_mut(pages).for_each(|(_, advice)| change(advice));
    }

    /// The answer to `question`, if it is the same for all pages of a range.
    pub fn common<T: PartialEq>(&self, address: usize, size: usize, question: impl Fn(&Advice) -> T) -> Option<T> {
        let pages = pages(address, size);
        let first = question(&self.at(pages.start));
        self.0.range(pages).all(|(_, advice)| question(advice) == first).then_some(first)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn advice_covers_the_pages_that_it_touches() {
        let mut advised = Advised::default();
        advised.change(PAGE + PAGE / 2, PAGE, |advice| advice.read_mostly = true);
        let ask = |page, count| advised.common(page * PAGE, count * PAGE, |advice| advice.read_mostly);
        assert_eq!([ask(0, 1), ask(1, 2), ask(1, 3), ask(3, 1)], [Some(false), Some(true), None, Some(false)]);
    }
}
