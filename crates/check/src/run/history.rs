//! The latest dispatches, by the numbers of their workgroups.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::moment::{Moment, are_unordered};
use super::program::Program;

/// Races with dispatches that are further back go unnoticed.
pub const REMEMBERED: usize = 4096;

#[derive(Clone)]
pub struct Dispatch {
    pub groups: Range<u64>,
    /// The workgroups in X and in Y.
    pub grid: [u32; 2],
    pub program: Arc<Program>,
    pub moment: Option<Moment>,
}

impl Dispatch {
    /// The index in the grid of one of its workgroups.
    pub fn workgroup(&self, number: u64) -> [u64; 3] {
        let (index, [x, y]) = (number - self.groups.start, self.grid.map(|count| u64::from(count.max(1))));
        [index % x, index / x % y, index / x / y]
    }
}

#[derive(Default)]
pub struct History {
    dispatches: VecDeque<Dispatch>,
    next_group: u64,
    /// Workgroups below this belong to dispatches that the host has seen finish.
    retired: u64,
}

impl History {
    pub fn next_group(&self) -> u64 {
        self.next_group
    }

    pub fn iter(&self) -> impl Iterator<Item = &Dispatch> {
        self.dispatches.iter()
    }

    pub fn find(&self, group: u64) -> Option<&Dispatch> {
        let index = self.dispatches.partition_point(|dispatch| dispatch.groups.end <= group);
        self.dispatches.get(index).filter(|dispatch| dispatch.groups.contains(&group))
    }

    /// The first workgroup that may be unordered with work at `moment`.
    pub fn floor(&self, moment: Option<&Moment>) -> u64 {
        let first = self.iter().find(|dispatch| are_unordered(dispatch.moment.as_ref(), moment));
        first.map_or(self.next_group, |dispatch| dispatch.groups.start)
    }

    /// Adds a dispatch. Gives the first workgroup that is not retired, and whether a rival had to be forgotten.
    pub fn push(&mut self, dispatch: Dispatch) -> (u64, bool) {
        let moment = dispatch.moment.as_ref();
        let is_settled = |old: &Dispatch| old.moment.as_ref().zip(moment).is_none_or(|(old, new)| new.has_settled(old));
        let unsettled = self.iter().find(|old| old.groups.start >= self.retired && !is_settled(old));
        self.retired = unsettled.map_or(self.next_group, |old| old.groups.start);
        let forgotten = if self.dispatches.len() >= REMEMBERED { self.dispatches.pop_front() } else { None };
        let lost_rival = forgotten.is_some_and(|old| are_unordered(old.moment.as_ref(), moment));
        self.next_group = dispatch.groups.end;
        self.dispatches.push_back(dispatch);
        (self.retired, lost_rival)
    }
}
