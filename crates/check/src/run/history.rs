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
    /// Each, with the first workgroup that it was not sure to follow.
    dispatches: VecDeque<(Dispatch, u64)>,
    next_group: u64,
    /// Workgroups below this belong to dispatches that the host has seen finish.
    retired: u64,
}

impl History {
    pub fn next_group(&self) -> u64 {
        self.next_group
    }

    pub fn iter(&self) -> impl Iterator<Item = &Dispatch> {
        self.since(0)
    }

    /// The dispatches that start at `group` or later.
    fn since(&self, group: u64) -> impl Iterator<Item = &Dispatch> {
        let first = self.dispatches.partition_point(|(dispatch, _)| dispatch.groups.start < group);
        self.dispatches.range(first..).map(|(dispatch, _)| dispatch)
    }

    fn start_of(&self, dispatch: Option<&Dispatch>) -> u64 {
        dispatch.map_or(self.next_group, |dispatch| dispatch.groups.start)
    }

    pub fn find(&self, group: u64) -> Option<&Dispatch> {
        let index = self.dispatches.partition_point(|(dispatch, _)| dispatch.groups.end <= group);
        self.dispatches.get(index).map(|(dispatch, _)| dispatch).filter(|dispatch| dispatch.groups.contains(&group))
    }

    /// The first workgroup that `moment` is not sure to follow.
    fn first_unfollowed(&self, moment: &Moment) -> u64 {
        let follows = |old: &Dispatch| old.moment.as_ref().is_none_or(|old| moment.follows(old));
        // It follows all that any dispatch before it does, so the search can start where the latest one's ended.
        let follows_any = self.dispatches.front().is_some_and(|(oldest, _)| follows(oldest));
        let latest = follows_any.then(|| self.dispatches.iter().rfind(|(old, _)| follows(old))).flatten();
        self.start_of(self.since(latest.map_or(0, |&(_, unfollowed)| unfollowed)).find(|old| !follows(old)))
    }

    /// The first workgroup that may be unordered with work at `moment`.
    pub fn floor(&self, moment: Option<&Moment>) -> u64 {
        let mut unfollowed = self.since(moment.map_or(self.next_group, |moment| self.first_unfollowed(moment)));
        self.start_of(unfollowed.find(|old| are_unordered(old.moment.as_ref(), moment)))
    }

    /// Adds a dispatch. Gives the first workgroup that is not retired, and whether a rival had to be forgotten.
    pub fn push(&mut self, dispatch: Dispatch) -> (u64, bool) {
        let moment = dispatch.moment.as_ref();
        let is_settled = |old: &Dispatch| old.moment.as_ref().zip(moment).is_none_or(|(old, new)| new.has_settled(old));
        let retired = self.start_of(self.since(self.retired).find(|old| !is_settled(old)));
        let unfollowed = moment.map_or(0, |moment| self.first_unfollowed(moment));
        let forgotten = if self.dispatches.len() >= REMEMBERED { self.dispatches.pop_front() } else { None };
        let lost_rival = forgotten.is_some_and(|(old, _)| are_unordered(old.moment.as_ref(), moment));
        (self.retired, self.next_group) = (retired, dispatch.groups.end);
        self.dispatches.push_back((dispatch, unfollowed));
        (retired, lost_rival)
    }
}

#[cfg(test)]
mod tests {
    use wavetank_object::CodeObject;
    use wavetank_object::assemble::{Options, assemble};

    use super::*;

    #[test]
    fn the_floor_is_that_of_a_plain_search() {
        let source = ".amdgcn_target \"gfx900\"\n.p2align 8\nk: s_endpgm\n.rodata\n.amdhsa_kernel k\n\
            .amdhsa_next_free_vgpr 1\n.amdhsa_next_free_sgpr 1\n.end_amdhsa_kernel";
        let object = CodeObject::parse(assemble(source, &Options::default()).unwrap().code_object).unwrap();
        let program = Arc::new(Program::new(&object, 0, &object.kernels().unwrap()[0]));
        let mut random = fastrand::Rng::with_seed(1);
        for count in 1..6 {
            let (mut history, mut streams) = (History::default(), vec![Moment::default(); count]);
            let mut queued = Vec::new();
            for ticket in 1..500 {
                let (stream, other) = (random.usize(..count), streams[random.usize(..count)].clone());
                match random.u8(..20) {
                    0 => streams[stream].settle(random.u64(..ticket)),
                    1..8 => streams[stream].follow(&other),
                    _ => {}
                }
                streams[stream] = streams[stream].next(stream as u64, ticket);
                queued.push((random.u8(..20) > 0).then(|| streams[stream].clone()));
                // Work starts in any order, and a copy is not remembered.
                while queued.len() > random.usize(..4) {
                    let moment = queued.remove(random.usize(..queued.len()));
                    let first = history.iter().find(|old| are_unordered(old.moment.as_ref(), moment.as_ref()));
                    assert_eq!(history.floor(moment.as_ref()), history.start_of(first));
                    if random.u8(..5) > 0 {
                        let groups = history.next_group..history.next_group + random.u64(..3);
                        history.push(Dispatch { groups, grid: [1, 1], program: program.clone(), moment });
                    }
                }
            }
        }
    }
}
