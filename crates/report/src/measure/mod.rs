//! Following each wave of a recording: what its instructions cost, what hid that, and what its waits were for.

mod busy;
mod in_flight;
mod presence;
mod sums;

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use wavetank_trace::stats::Totals;
use wavetank_trace::wave::{Category, Entry, Pc};
use wavetank_trace::{Cycle, cpu};

pub(crate) use in_flight::InFlight;
pub(crate) use presence::{Presence, presence};
pub(crate) use sums::{Cost, KernelSums, Link};

use crate::model::Unit;
use crate::record::{Flow, Kind, Recording, Site, SiteId, Sites, TracedWave, tame};
use busy::{Busy, Filling, Set};
use sums::Course;

/// A return lands within so many bytes after its call, past any instructions that leave no entry.
const RETURN_REACH: u64 = 64;

/// The sums of each kernel, by its start.
pub(crate) type Sums = Mutex<BTreeMap<Pc, KernelSums>>;

/// A short form of [`Cost`].
#[derive(Clone, Copy, Default)]
struct Usual {
    hits: u64,
    gap: Cycle,
    stall: Cycle,
    duration: Cycle,
    hidden: Cycle,
}

impl From<Usual> for Cost {
    fn from(Usual { hits, gap, stall, duration, hidden }: Usual) -> Self {
        let totals = Totals { hits, latency: duration, stall, idle: gap };
        Self { totals, gap, stall, issue: duration - stall, exposed: gap + duration - hidden }
    }
}

/// Measures the recordings of one [`Recorder`](crate::record::Recorder).
#[derive(Default)]
pub(crate) struct Meter {
    /// By site: the entries that are placed and simply follow the one before, and the others.
    usual: Vec<Usual>,
    costs: Vec<Cost>,
    course: Course<SiteId>,
    tail: Cycle,
    in_flight: InFlight,
    /// The calls that the wave is in, each with its time.
    calls: Vec<(SiteId, Cycle)>,
}

impl Meter {
    /// Adds a recording to `sums`.
    pub fn measure(&mut self, recording: &Recording, sites: &Sites, sums: &Sums) {
        self.costs.resize(sites.len(), Cost::default());
        self.usual.resize(sites.len(), Usual::default());
        let lock = || sums.lock().unwrap_or_else(PoisonError::into_inner);
        let mut waves: Vec<&TracedWave> = recording.waves.iter().collect();
        waves.sort_by_key(|wave| (wave.location.simd, wave.kernel));
        for waves in waves.chunk_by(|a, b| a.location.simd == b.location.simd) {
            let busy = busy_cycles(recording, waves, sites);
            for waves in waves.chunk_by(|a, b| a.kernel == b.kernel) {
                for wave in waves {
                    cpu::at_best(
                        #[inline(always)]
                        || self.follow(wave, sites, &busy),
                    );
                }
                self.empty_into(lock().entry(waves[0].kernel).or_default(), sites);
            }
        }

        let mut sums = lock();
        for mark in &recording.marks.named {
            let kernel = sums.entry(recording.stays[mark.stay].kernel).or_default();
            let marker = kernel.markers.entry(mark.name.clone()).or_default();
            marker.count += 1;
            marker.cycles = mark.end.map(|end| end - mark.begin + marker.cycles.unwrap_or(0)).or(marker.cycles);
        }
        for &(stay, _) in &recording.marks.raw {
            sums.entry(recording.stays[stay].kernel).or_default().raw_values += 1;
        }
    }

    #[inline(always)]
    fn follow(&mut self, wave: &TracedWave, sites: &Sites, busy: &Busy) {
        self.in_flight.clear();
        self.calls.clear();
        let mut cursor = busy.cursor(wave.begin);
        // The latest end among the wave's entries, and among those that were placed.
        let (mut until, mut placed_until) = (wave.begin, wave.begin);
        let mut jump: Option<SiteId> = None;
        for (step, (id, Entry { time, stall, duration, category })) in wave.steps.iter().enumerate() {
            let entry = || Entry { time, stall, duration, category };
            let (site, end) = (&sites[id], time + duration);
            let set = Set::of(category, site.kind == Kind::Issue(Unit::Matrix));
            let hidden = cursor.hidden(set, until.min(time), time + stall, end);
            let is_in_order = until <= time && 0 <= stall && stall <= duration;
            if is_in_order && placed_until == until && id.is_placed() && category != Category::Context {
                let usual = &mut self.usual[id.index()];
                usual.hits += 1;
                usual.gap += time - until;
                usual.stall += stall;
                usual.duration += duration;
                usual.hidden += hidden;
                (until, placed_until) = (end, end);
            } else {
                placed_until = self.add_unusual(id, entry(), hidden, [until, placed_until, wave.end]);
                until = until.max(end);
                if !id.is_placed() || category == Category::Context {
                    continue;
                }
            }
            if let Some(from) = jump.take() {
                self.land(from, id, time, sites);
            }
            if !site.is_plain {
                self.follow_counters(id, site, step, &entry());
                jump = (site.flow != Flow::Onward).then_some(id);
            }
        }
        self.tail += (wave.end - until).max(0);
    }

    /// Adds an entry by all the rules, and gives the new `placed_until`.
    #[cold]
    fn add_unusual(
        &mut self,
        id: SiteId,
        entry: Entry,
        hidden: Cycle,
        [until, mut placed_until, wave_end]: [Cycle; 3],
    ) -> Cycle {
        let mut unplaced_until = until;
        let totals = Totals::of(&entry, if id.is_placed() { &mut placed_until } else { &mut unplaced_until });
        if entry.category == Category::Context {
            // A slot's last wave is told of a save even if it has ended.
            let issue = (entry.end().min(wave_end) - until).max(0);
            self.costs[id.index()].totals += totals;
            self.costs[SiteId::AWAY.index()].issue += issue;
        } else {
            let (gap, overlap) = ((entry.time - until).max(0), (until - entry.time).max(0));
            let stall = (entry.stall - overlap).max(0);
            let issue = (entry.duration - overlap - stall).max(0);
            let exposed = (gap + entry.duration - hidden).max(0);
            self.costs[id.index()] += Cost { totals, gap, stall, issue, exposed };
        }
        placed_until
    }

    #[inline(always)]
    fn follow_counters(&mut self, id: SiteId, site: &Site, step: usize, entry: &Entry) {
        if site.kind == Kind::Wait {
            let links = &mut self.course.links;
            let last = self.in_flight.wait(site, |access| links.entry((id, access.site)).or_default().count += 1);
            if let Some(last) = last {
                let lead = (entry.time - last.issued).max(0);
                *links.entry((id, last.site)).or_default() += Link { count: 0, last: 1, lead, waited: entry.duration };
            }
        } else if site.counts_arrival && entry.category == Category::Message {
            *self.course.arrivals.entry(id).or_default() += 1;
        } else {
            self.in_flight.issue(id, site, step, entry.time + entry.stall);
        }
    }

    /// The wave has come from a branch, a call or an indirect jump.
    fn land(&mut self, from: SiteId, to: SiteId, time: Cycle, sites: &Sites) {
        let returns_after = |(call, _): &mut (SiteId, Cycle)| {
            let (call, pc) = (sites[*call].pc, sites[to].pc);
            call.code_object == pc.code_object && (1..RETURN_REACH).contains(&pc.address.wrapping_sub(call.address))
        };
        if sites[from].flow == Flow::Call {
            self.calls.push((from, time));
        } else if sites[from].flow == Flow::Indirect
            && let Some((call, since)) = self.calls.pop_if(returns_after)
        {
            *self.course.calls.entry(call).or_default() += time - since;
        } else {
            *self.course.jumps.entry((from, to)).or_default() += 1;
        }
    }

    fn empty_into(&mut self, kernel: &mut KernelSums, sites: &Sites) {
        for (id, (cost, usual)) in (0..).map(SiteId).zip(self.costs.iter_mut().zip(&mut self.usual)) {
            *cost += std::mem::take(usual).into();
            if cost.totals.hits > 0 || cost.cycles() > 0 {
                let Site { pc, kind, .. } = sites[id];
                let sum = if id.is_placed() {
                    &mut kernel.costs.entry(pc).or_insert((kind, Cost::default())).1
                } else {
                    kernel.unplaced.entry(kind).or_default()
                };
                *sum += std::mem::take(cost);
            }
        }
        kernel.tail += std::mem::take(&mut self.tail);
        kernel.course.add(std::mem::take(&mut self.course), |id| sites[id].pc);
    }
}

/// The useful work of the SIMD that ran `waves`.
fn busy_cycles(recording: &Recording, waves: &[&TracedWave], sites: &Sites) -> Busy {
    let mut filling = Filling::default();
    for wave in waves {
        cpu::at_best(
            #[inline(always)]
            || {
                for (id, entry) in wave.steps.iter() {
                    let set = Set::of(entry.category, sites[id].kind == Kind::Issue(Unit::Matrix));
                    filling.add(set, entry.time + entry.stall, entry.duration - entry.stall);
                }
            },
        );
    }
    for record in &recording.other_simd {
        filling.add(Set::Memory, tame(record.time), record.cycles.into());
    }
    filling.finish()
}
