//! Takes one access through the checks: its bounds, its races, what it tells its wave, and the values that it moves.

use rustc_hash::FxHashMap;
use wavetank_emu::observe::{AddressSpace, MemoryAccess, WaveView};
use wavetank_emu::{Access, MemoryKind};

use super::bounds::Reach;
use super::evidence::Evidence;
use super::facts::{DEVICE, Facts, WORKGROUP};
use super::footprint::{Footprint, LINE, Shape, lanes_on};
use super::heap::Heap;
use super::history::History;
use super::knowledge::Knowledge;
use super::race::{Entry, Judge, Race, traits::*};
use super::watcher::{Group, Setting, Wave};
use super::words::{self, Parties};
use super::{divergence, transfers};

/// An access, and all that it can bear on.
pub(super) struct Scene<'s, 'a, 'b> {
    pub view: &'s mut WaveView<'a, 'b>,
    pub access: &'s MemoryAccess,
    pub facts: &'s Facts,
    pub setting: &'s Setting<'s>,
    pub wave: &'s mut Wave,
    pub group: &'s mut Group,
    pub heap: &'s mut Heap,
    pub history: &'s History,
    pub flags: &'s mut FxHashMap<u64, Knowledge>,
    pub evidence: &'s mut Evidence,
    pub races: &'s mut Vec<Race>,
    pub reach: &'s mut Reach,
}

impl Scene<'_, '_, '_> {
    pub fn who(&self, lane: usize) -> String {
        match self.facts.classes[0] {
            super::clock::Class::Scalar if self.access.space == AddressSpace::Global => {
                self.setting.wave_name(self.group, self.wave)
            }
            _ => self.setting.work_item_name(self.group, self.wave, lane),
        }
    }

    /// `shadow` is the index of the shadow that the instruction used last.
    #[inline]
    pub fn check(&mut self, shape: &mut Shape, shadow: &mut usize) {
        let access = self.access;
        if access.kind != Access::Read
            && access.lanes & self.wave.attendance.absent != 0
            && access.space != AddressSpace::Scratch
        {
            divergence::reappear(
                self.setting,
                self.group,
                self.wave,
                ("later write", self.facts.id),
                access.lanes,
                self.evidence,
            );
        }
        let footprint = shape.fit(access, access.lanes);
        match access.space {
            AddressSpace::Scratch => self.move_scratch(footprint),
            AddressSpace::Lds if footprint.end <= self.setting.packet.group_segment_size.into() => {
                self.in_lds(footprint, access.lanes)
            }
            AddressSpace::Lds => {
                if let lanes @ 1.. = self.lanes_within_lds() {
                    self.in_lds(shape.fit(access, lanes), lanes);
                }
            }
            AddressSpace::Global if self.is_within(*shadow, footprint) => {
                self.in_memory(*shadow, footprint, access.lanes)
            }
            AddressSpace::Global => {
                let mut left = access.lanes;
                while let Some((index, lanes)) = self.next_allocation(&mut left) {
                    *shadow = index;
                    self.in_memory(index, shape.fit(access, lanes), lanes);
                }
            }
        }
    }

    #[inline]
    fn entry(&mut self, in_lds: bool) -> Entry {
        let (facts, access) = (self.facts, self.access);
        let class = facts.classes[usize::from(in_lds)];
        // Cache bits mean nothing in LDS, where they only show that the pointer was volatile.
        let scope = if in_lds { 0 } else { facts.scope };
        let (scope, traits) = match access.kind {
            Access::Read if facts.spins => (scope.max(WORKGROUP), POLLS),
            Access::Read => (scope, if scope > 0 { POLLS } else { 0 } | if facts.is_seed { SEED } else { 0 }),
            Access::Write if access.size <= 8 && (in_lds || self.setting.hides_atomic_stores) => {
                (scope, WRITES | MAYBE_ATOMIC)
            }
            Access::Write => (scope, WRITES),
            Access::Atomic => {
                let polls = !facts.results.is_empty() && (facts.locks || self.view.changing_lanes(access) == 0);
                (DEVICE, WRITES | ATOMIC | if polls { POLLS } else { 0 })
            }
        };
        Entry {
            bytes: 0,
            group: self.group.sync.number,
            time: self.wave.sync.clock.issued[class as usize],
            site: facts.id,
            wave: self.wave.sync.index as u8,
            class,
            scope,
            traits: if facts.is_transfer { traits & !MAYBE_ATOMIC | TRANSFER } else { traits },
        }
    }

    #[inline]
    fn in_lds(&mut self, footprint: Footprint<'_>, lanes: u64) {
        if self.setting.checks_races {
            let (new, access, mut changing) = (self.entry(true), self.access, None);
            let judge = Judge {
                rules: &self.setting.rules,
                history: self.history,
                wave: &self.wave.sync,
                in_lds: true,
                spins: self.facts.spins,
            };
            let mut is_silent = |line, bytes| {
                *changing.get_or_insert_with(|| self.view.changing_lanes(access)) & lanes_on(access, line, bytes) == 0
            };
            let round = self.wave.sync.round.filter(|_| new.traits == 0 && new.scope == 0);
            footprint.each_line(|line, bytes| {
                let Some(settled) = self.group.settled.get_mut(line as usize) else { return };
                let known = if round == Some(settled.0) { settled.1 } else { 0 };
                if bytes & !known != 0 {
                    let entries = &mut self.group.lines[line as usize];
                    let more = judge.record(entries, line, Entry { bytes, ..new }, self.races, &mut is_silent);
                    *settled = round.map_or((0, 0), |round| (round, known | more));
                }
            });
            if !self.races.is_empty() {
                self.report_races(&new, None);
            }
            if self.setting.program.listens[1] {
                self.pass_flags(&new, footprint, None);
            }
        }
        if self.setting.checks_values {
            self.move_values(None, footprint, lanes);
        }
    }

    #[inline]
    fn in_memory(&mut self, index: usize, footprint: Footprint<'_>, lanes: u64) {
        if self.setting.checks_races {
            let new = self.entry(false);
            self.record_global(index, footprint, new);
            if !self.races.is_empty() {
                self.report_races(&new, Some(index));
            }
            if new.scope > 0 || new.is(MAYBE_ATOMIC) && (self.setting.program.listens[0] || self.may_announce()) {
                self.pass_flags(&new, footprint, Some(index));
            }
            if new.is(WRITES) && !new.is(ATOMIC) {
                (self.wave.sync.has_tidings, self.group.sync.has_stored) = (true, true);
            }
        }
        if self.setting.checks_values {
            self.move_values(Some(index), footprint, lanes);
        }
    }

    #[inline]
    fn record_global(&mut self, index: usize, footprint: Footprint<'_>, new: Entry) {
        let Heap { shadows, budget, .. } = &mut *self.heap;
        let Some(shadow) = shadows[index].as_mut().filter(|shadow| shadow.checks_races()) else { return };
        let (rules, access, mut changing, mut is_full) = (&self.setting.rules, self.access, None, false);
        let judge =
            Judge { rules, history: self.history, wave: &self.wave.sync, in_lds: false, spins: self.facts.spins };
        let mut is_silent = |line, bytes| {
            *changing.get_or_insert_with(|| self.view.changing_lanes(access)) & lanes_on(access, line, bytes) == 0
        };
        let is_plain_read = new.traits & !TRANSFER == 0 && new.scope == 0 && self.wave.sync.news.heard.is_empty();
        footprint.each_line(|line, bytes| {
            let Some((page, index)) = shadow.pages.entry(line - shadow.first_line, budget) else {
                return is_full = true;
            };
            if page.dispatch != rules.groups.end {
                (page.dispatch, page.settled) = (rules.groups.end, [0; _]);
            }
            if !is_plain_read || bytes & !page.settled[index] != 0 {
                let settled =
                    judge.record(&mut page.lines[index], line, Entry { bytes, ..new }, self.races, &mut is_silent);
                page.settled[index] = page.settled[index] & !bytes | if is_plain_read { settled } else { 0 };
            }
        });
        if is_full {
            self.evidence.give_up(
                new.site,
                "the record of accesses has taken half of the host's memory; races in further pages are not checked",
            );
        }
        for transfer in &shadow.rivals {
            if let Some((start, _)) =
                footprint.runs().find(|&(start, end)| start < transfer.range.end && transfer.range.start < end)
            {
                let who = || self.setting.wave_name(self.group, self.wave);
                transfers::clash(
                    self.evidence,
                    shadow,
                    (&new, rules.moment.as_ref()),
                    transfer,
                    start.max(transfer.range.start),
                    who,
                );
            }
        }
    }

    /// Whether a store may be all that a kernel is for: to tell another stream's kernel that its own has come this far.
    fn may_announce(&self) -> bool {
        let groups = &self.setting.rules.groups;
        groups.end - groups.start == 1 && !self.group.sync.has_stored
    }

    /// Lets an access that may be to a flag take what the flag tells, and leave what its wave knows.
    #[inline(never)]
    fn pass_flags(&mut self, new: &Entry, footprint: Footprint<'_>, shadow: Option<usize>) {
        let (in_lds, may_announce) = (shadow.is_none(), self.may_announce());
        let shadow = shadow.and_then(|index| self.heap.shadows[index].as_ref());
        let (program, sync) = (&self.setting.program, &mut self.wave.sync);
        let flags = if in_lds { &mut self.group.flags } else { &mut *self.flags };
        let dwords = || footprint.runs().flat_map(|(start, end)| start / 4..end.div_ceil(4));
        if new.scope > 0 && !self.facts.results.is_empty() && !flags.is_empty() {
            for flag in dwords().filter_map(|dword| flags.get(&dword)) {
                self.group.sync.acquire(sync, flag, new.is(POLLS) && !in_lds);
            }
            // The device library's `grid.sync()` has had no acquire in some releases, which no user could mend.
            if shadow.is_some_and(|shadow| shadow.allocation.kind == MemoryKind::Runtime) {
                sync.news.refresh();
            }
        }
        // A flag for each lane is rare, and takes a fence. Without this test every store would cost as much as a flag.
        let class = new.class as usize;
        let follows_wait = in_lds || new.is(ATOMIC) || sync.clock.done[class] + 1 >= sync.clock.issued[class];
        let may_be_flags = if in_lds {
            !program.idioms.spins.is_empty() || new.is(POLLS)
        } else {
            program.has_fences && sync.has_tidings
        };
        let may_be_heard =
            in_lds || may_announce || program.listens[0] || self.group.sync.has_stored || program.has_fences;
        if !new.is(WRITES)
            || self.access.size > 8
            || !may_be_heard
            || !(footprint.is_word() || may_be_flags && follows_wait)
        {
            return;
        }
        // An attempt on a lock that fails releases nothing.
        if new.is(POLLS) && self.view.changing_lanes(self.access) == 0 {
            return;
        }
        let released = self.group.sync.release(sync, new.class, new.site);
        for dword in dwords() {
            let flag = flags.entry(dword).or_default();
            if new.is(ATOMIC) { flag.join(&released) } else { flag.clone_from(&released) }
        }
    }

    #[cold]
    fn report_races(&mut self, new: &Entry, shadow: Option<usize>) {
        let shadow = shadow.and_then(|index| self.heap.shadows[index].as_ref());
        for race in std::mem::take(self.races) {
            for (kind, other) in words::kinds_of(&race, new, shadow.is_none()).into_iter().flatten() {
                let (setting, old) = (self.setting, &race.earlier);
                let word = || {
                    let same_dispatch = setting.rules.groups.contains(&old.group);
                    let dispatch = self.history.find(old.group).filter(|_| !same_dispatch).unwrap_or(&setting.dispatch);
                    let earlier = match (old.group == new.group, same_dispatch) {
                        (true, _) if old.wave == new.wave => "its wave".to_owned(),
                        (true, _) => format!("wave {}", old.wave),
                        (_, true) => {
                            format!("wave {} of workgroup {}", old.wave, words::triple(dispatch.workgroup(old.group)))
                        }
                        _ => format!("{} in another stream", dispatch.program.name),
                    };
                    let address = race.line * LINE + u64::from(race.bytes.trailing_zeros());
                    let place = match shadow {
                        Some(shadow) => format!(
                            "byte {} of {}",
                            address - shadow.allocation.address,
                            words::name(&shadow.allocation)
                        ),
                        None => format!("byte {address} of LDS"),
                    };
                    let lane = lanes_on(self.access, race.line, race.bytes & race.bytes.wrapping_neg()).trailing_zeros()
                        as usize;
                    let present = setting.work_item_name(self.group, self.wave, lane % 64);
                    let parties =
                        Parties { present, earlier, place, generation: setting.program.processor.generation() };
                    let case = words::race(kind, &race, new, &parties, same_dispatch);
                    let launches = [&setting.dispatch, dispatch].into_iter().filter(|_| !same_dispatch);
                    launches.fold(case, |case, one| {
                        case.with_host("launch", one.moment.as_ref().and_then(|moment| moment.queued_at.as_ref()))
                    })
                };
                self.evidence.add(kind, [old.site, other], word);
            }
        }
    }
}
