//! A choice of dispatches by number.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

/// Some of a process's dispatches, which count from 1. It reads and prints as `all`, or as a list such as `2,5-7`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dispatches(Vec<RangeInclusive<u64>>);

const ALL: RangeInclusive<u64> = 1..=u64::MAX;

impl Dispatches {
    /// Whether it has the dispatch with this number.
    pub fn contains(&self, dispatch: u64) -> bool {
        self.0.iter().any(|range| range.contains(&dispatch))
    }
}

impl FromStr for Dispatches {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let range = |item: &str| {
            let (first, last) = item.split_once('-').unwrap_or((item, item));
            let (first, last) = (first.trim().parse().ok()?, last.trim().parse().ok()?);
            (1 <= first && first <= last).then_some(first..=last)
        };
        let ranges = if text == "all" { Some(vec![ALL]) } else { text.split(',').map(range).collect() };
        ranges.map(Self).ok_or_else(|| "expected `all`, or numbers from 1 and ranges, such as 2,5-7".to_owned())
    }
}

impl fmt::Display for Dispatches {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ranges: Vec<String> = self.0.iter().map(|range| format!("{}-{}", range.start(), range.end())).collect();
        if self.0 == [ALL] { f.write_str("all") } else { f.write_str(&ranges.join(",")) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_are_read_and_printed() {
        for (text, chosen) in [("2, 5-7", &[2, 5, 6, 7][..]), ("all", &[1, 2, 3, 4, 5, 6, 7, 8])] {
            let dispatches: Dispatches = text.parse().unwrap();
            assert_eq!((0..9).filter(|&number| dispatches.contains(number)).collect::<Vec<_>>(), chosen);
            assert_eq!(dispatches.to_string().parse(), Ok(dispatches));
        }
        for text in ["", "0", "3-2", "1,", "1-", "first"] {
            assert!(text.parse::<Dispatches>().is_err(), "{text}");
        }
    }
}
