//! Decides whether two accesses race, by happens-before.
//!
//! Each line of memory keeps the accesses that a later one could still race with: for each byte the last plain write, and
//! two of each other kind that nothing orders.

use std::ops::Range;

use smallvec::SmallVec;

use super::clock::{Class, Clock};
use super::facts::{DEVICE, WORKGROUP};
use super::history::History;
use super::knowledge::Released;
use super::moment::{Moment, are_unordered};
use super::sync::WaveSync;

/// How many writes of one value by other workgroups a line remembers.
const ECHOES: usize = 16;

/// What an access is, as bits of [`Entry::traits`].
pub mod traits {
    pub const WRITES: u8 = 1;
    pub const ATOMIC: u8 = 2;
    /// It can be waiting for a flag.
    pub const POLLS: u8 = 4;
    /// It is the first guess of a compare-and-swap loop.
    pub const SEED: u8 = 8;
    /// It is a store that may be atomic, for all that its machine code shows.
    pub const MAYBE_ATOMIC: u8 = 16;
    /// It moves data between memory and LDS.
    pub const TRANSFER: u8 = 32;
    /// Another wave has stored the same value here.
    pub const ECHO: u8 = 64;
    /// The line was read before it, so that a cache may hold an old copy.
    pub const CACHED: u8 = 128;
}

use traits::*;

/// An access to some bytes of a line.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub bytes: u64,
    pub group: u64,
    pub time: u32,
    pub site: u32,
    pub wave: u8,
    pub class: Class,
    pub scope: u8,
    pub traits: u8,
}

pub type Line = SmallVec<[Entry; 2]>;

impl Entry {
    #[inline]
    pub fn is(&self, any: u8) -> bool {
        self.traits & any != 0
    }

    #[inline]
    fn is_plain_write(&self) -> bool {
        self.is(WRITES) && self.scope == 0
    }

    /// Whether all that races with one races with the other too, were they at the same time.
    #[inline]
    fn is_like(&self, other: &Self) -> bool {
        self.scope == other.scope && (self.traits ^ other.traits) & (WRITES | ATOMIC | POLLS | SEED) == 0
    }
}

/// How an earlier access stands to the present one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Ordered,
    Unordered,
    /// It came first, but may not be complete. The clock is that of its wave at the barrier or the flag, or now.
    InFlight(Clock),
    /// A flag at this site came after it, but no write-back did.
    Unreleased(u32),
    /// It was released by a flag at this site, but the reader's caches were not invalidated since.
    Unacquired(u32),
}

pub struct Race {
    pub earlier: Entry,
    pub relation: Relation,
    pub line: u64,
    pub bytes: u64,
}

/// What holds for a whole dispatch.
#[derive(Clone, Default)]
pub struct Rules {
    /// The numbers of its workgroups.
    pub groups: Range<u64>,
    /// Workgroups below these come before it, and before all that will ever run.
    pub floor: u64,
    pub retired: u64,
    pub moment: Option<Moment>,
    /// A workgroup spans two compute units, with a vector cache each.
    pub spans_units: bool,
    pub writes_back: bool,
    pub has_fences: bool,
}

pub struct Judge<'a> {
    pub rules: &'a Rules,
    pub history: &'a History,
    pub wave: &'a WaveSync,
    pub in_lds: bool,
    /// The present access is a load in a loop that waits for a flag.
    pub spins: bool,
}

/// The bytes that unordered accesses like the present one cover already.
#[derive(Default)]
struct Tally {
    /// By one and by two other waves of its workgroup.
    own: [u64; 2],
    /// By earlier other workgroups, by two of those, and by the one that is being counted.
    foreign: [u64; 3],
    group: u64,
}

impl Tally {
    #[inline]
    fn add(&mut self, old: &Entry, new: &Entry) {
        if old.group == new.group {
            self.own = [self.own[0] | old.bytes, self.own[1] | self.own[0] & old.bytes];
            return;
        }
        let [mut once, twice, mut current] = self.foreign;
        if std::mem::replace(&mut self.group, old.group) != old.group {
            once |= std::mem::take(&mut current);
        }
        self.foreign = [once, twice | once & old.bytes, current | old.bytes];
    }
}

impl Judge<'_> {
    /// Adds an access to a line, and its races to `races`. `is_silent` says whether it leaves some bytes as they are.
    ///
    /// Gives the bytes in which no later read that is like this one can find or change anything: in LDS until the next
    /// barrier, and otherwise in this dispatch.
    #[inline(always)]
    pub fn record(
        &self,
        entries: &mut Line,
        line: u64,
        mut new: Entry,
        races: &mut Vec<Race>,
        is_silent: &mut dyn FnMut(u64, u64) -> bool,
    ) -> u64 {
        let (mut tally, mut written, mut clashes) = (Tally::default(), 0, false);
        let mut has_gaps = false;
        // Entries are changed in place: copying one just after writing a field of it would stall the host.
        for old in entries.iter_mut() {
            if old.group < self.rules.retired || self.in_lds && old.group != new.group {
                (old.bytes, has_gaps) = (0, true);
                continue;
            }
            let is_live = old.group >= self.rules.floor;
            if is_live && (!old.is(WRITES) || old.is(CACHED)) {
                new.traits |= CACHED;
            }
            if old.bytes & new.bytes != 0 {
                let is_open = || !self.in_lds || !self.is_seen_done(old);
                written |= if is_live && old.is(WRITES) && is_open() { old.bytes } else { 0 };
                if self.is_plainly_ordered(old, &new) || self.relation(old, &new) == Relation::Ordered {
                    if new.is_plain_write() || new.is_like(old) {
                        old.bytes &= !new.bytes;
                        has_gaps |= old.bytes == 0;
                    }
                } else {
                    clashes |= old.is(WRITES) || new.is(WRITES);
                    if new.is_like(old) && !new.is_plain_write() {
                        tally.add(old, &new);
                    }
                }
            }
        }
        if has_gaps {
            let mut kept = 0;
            for index in 0..entries.len() {
                if entries[index].bytes != 0 {
                    if kept != index {
                        entries[kept] = entries[index];
                    }
                    kept += 1;
                }
            }
            entries.truncate(kept);
        }
        if clashes {
            new.traits = self.settle_clashes(entries, line, new, races, is_silent);
        }
        let settled = if self.in_lds { tally.own[1] } else { tally.foreign[1] } & new.bytes & !written;
        new.bytes &= !(tally.own[1] | tally.foreign[1]);
        if new.bytes != 0 {
            entries.push(new);
        }
        settled
    }

    /// The usual cases of [`Relation::Ordered`].
    #[inline]
    fn is_plainly_ordered(&self, old: &Entry, new: &Entry) -> bool {
        if old.group != new.group {
            return old.group < self.rules.floor;
        }
        if old.wave == new.wave { !old.is(TRANSFER) } else { self.is_seen_done(old) }
    }

    /// Whether a barrier or a flag has shown an access of this workgroup to be complete.
    #[inline]
    fn is_seen_done(&self, old: &Entry) -> bool {
        self.wave.seen.get(usize::from(old.wave)).is_some_and(|seen| old.time <= seen.done[old.class as usize])
    }

    #[inline(always)]
    fn relation(&self, old: &Entry, new: &Entry) -> Relation {
        if old.group != new.group {
            let is_alone = self.wave.news.heard.is_empty() && self.rules.groups.contains(&old.group);
            return if is_alone { Relation::Unordered } else { self.across_workgroups(old, *new) };
        }
        let (class, is_own) = (old.class as usize, old.wave == new.wave);
        let clock = if is_own { &self.wave.clock } else { &self.wave.seen[usize::from(old.wave)] };
        let must_be_done = match old.class {
            _ if is_own => old.class != new.class && (self.in_lds || !old.class.is_cached()),
            Class::Scalar => false,
            class => self.in_lds || !class.is_cached() || self.rules.spans_units && old.is(WRITES),
        };
        if old.time > clock.issued[class] {
            Relation::Unordered
        } else if old.time > clock.done[class] && must_be_done {
            Relation::InFlight(*clock)
        } else {
            Relation::Ordered
        }
    }

    fn across_workgroups(&self, old: &Entry, new: Entry) -> Relation {
        let news = &self.wave.news;
        if !self.rules.groups.contains(&old.group) {
            let moment = self.history.find(old.group).and_then(|dispatch| dispatch.moment.as_ref());
            let follows_it =
                |other: &Option<Moment>| moment.zip(other.as_ref()).is_some_and(|(old, other)| other.follows(old));
            let mut later =
                self.history.iter().filter(|other| other.groups.start > old.group && follows_it(&other.moment));
            if !are_unordered(moment, self.rules.moment.as_ref())
                || !news.heard.is_empty() && later.any(|other| news.heard.knows_any(&other.groups))
            {
                return Relation::Ordered;
            }
        }
        let class = old.class as usize;
        let covering = |waves: Option<&[Released]>| {
            waves?.get(usize::from(old.wave)).copied().filter(|released| old.time <= released.clock.issued[class])
        };
        let Some(Released { clock, written_back, flag }) = covering(news.heard.get(old.group)) else {
            return Relation::Unordered;
        };
        let is_flag = flag == Some((old.class, old.time));
        let stays_in_l2 = self.rules.writes_back && old.is(WRITES) && old.scope < DEVICE;
        // A workgroup that takes the last ticket and then reads what no cache can hold yet needs no invalidation.
        let may_be_stale = old.is(CACHED) || news.has_polled || !self.rules.has_fences;
        if old.time > clock.done[class] && old.class != Class::Scalar && !is_flag {
            Relation::InFlight(clock)
        } else if stays_in_l2 && old.time > written_back[class] {
            Relation::Unreleased(clock.passed_at)
        } else if old.is(WRITES)
            && !new.is(WRITES)
            && new.scope < DEVICE
            && may_be_stale
            && covering(news.fresh.get(old.group)).is_none()
        {
            Relation::Unacquired(clock.passed_at)
        } else {
            Relation::Ordered
        }
    }

    /// Whether two accesses may meet although nothing orders them.
    fn may_meet(&self, old: &Entry, new: &Entry, relation: Relation) -> bool {
        let scope = if old.group == new.group { WORKGROUP } else { DEVICE };
        let is_data = old.is(WRITES) && !old.is(ATOMIC) && !new.is(WRITES) && !self.spins;
        let flag_came_first = is_data && scope == DEVICE && matches!(relation, Relation::InFlight(_));
        let pairs =
            |a: &Entry, b: &Entry| a.is(SEED) && b.is(ATOMIC) || a.is(MAYBE_ATOMIC) && b.is(POLLS) && b.scope >= scope;
        !flag_came_first && (old.scope.min(new.scope) >= scope || pairs(old, new) || pairs(new, old))
    }

    /// Gives the traits of the new access.
    #[inline(never)]
    fn settle_clashes(
        &self,
        entries: &mut Line,
        line: u64,
        mut new: Entry,
        races: &mut Vec<Race>,
        is_silent: &mut dyn FnMut(u64, u64) -> bool,
    ) -> u8 {
        let new = &mut new;
        let covered = |holds: &dyn Fn(&Entry) -> bool| {
            entries.iter().filter(|old| holds(old)).fold(0, |all, old| all | old.bytes)
        };
        let is_ordered = |old: &Entry| self.relation(old, new) == Relation::Ordered;
        let mut unchanged = |is_rival: &dyn Fn(&Entry) -> bool| {
            let rivals = new.bytes & covered(&|old| old.is(WRITES) && is_rival(old) && !is_ordered(old));
            if rivals != 0 && is_silent(line, rivals) { rivals } else { 0 }
        };
        // Waves that store one value side by side do no harm, and a reader need follow only one of them.
        let (mut repeated, mut flags) = (0, 0);
        if !new.is(WRITES) {
            repeated = covered(&|old| old.is(ECHO) && is_ordered(old));
        } else if !new.is(ATOMIC | TRANSFER) {
            repeated = unchanged(&|old| !old.is(ATOMIC));
            flags = if new.is(MAYBE_ATOMIC) { covered(&|old| old.is(POLLS)) } else { 0 };
        } else if new.is(TRANSFER) && self.in_lds {
            repeated = unchanged(&|old| old.is(TRANSFER));
        }
        for old in entries.iter_mut() {
            let both = old.bytes & new.bytes;
            if both == 0 || !old.is(WRITES) && !new.is(WRITES) {
                continue;
            }
            let relation = self.relation(old, new);
            if relation == Relation::Ordered || self.may_meet(old, new, relation) {
                continue;
            }
            if new.is(WRITES) && old.is(WRITES) && both & repeated != 0 {
                old.traits |= ECHO;
                new.traits |= ECHO;
            }
            let excused = if new.is(WRITES) || old.is(ECHO) { repeated } else { 0 }
                | if old.is(MAYBE_ATOMIC) { flags } else { 0 };
            if both & !excused != 0 {
                races.push(Race { earlier: *old, relation, line, bytes: both & !excused });
            }
            if new.is_plain_write() {
                old.bytes &= !both | repeated;
            }
        }
        let is_foreign = |old: &Entry| old.group != new.group && old.is_plain_write() && old.bytes & new.bytes != 0;
        if new.is_plain_write()
            && entries.iter().filter(|old| is_foreign(old)).count() > ECHOES
            && let Some(oldest) = entries.iter_mut().find(|old| is_foreign(old))
        {
            oldest.bytes &= !new.bytes;
        }
        entries.retain(|old| old.bytes != 0);
        new.traits
    }
}
