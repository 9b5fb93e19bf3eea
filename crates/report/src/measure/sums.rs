//! What is measured of a kernel, summed over its waves.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::ops::AddAssign;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use wavetank_trace::Cycle;
use wavetank_trace::stats::Totals;
use wavetank_trace::wave::Pc;

use crate::record::Kind;

/// What an instruction cost.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cost {
    /// As `trace stats` has them.
    pub totals: Totals,
    /// The gaps before it. Unlike [`Totals::idle`], they leave out trap handlers and unplaced entries.
    pub gap: Cycle,
    /// Its stalls, less what the instruction before was still running of them.
    pub stall: Cycle,
    /// The rest of its durations, likewise. With the two above, each cycle of a wave counts once.
    pub issue: Cycle,
    /// Its gaps and durations, less what other work hid.
    pub exposed: Cycle,
}

impl Cost {
    pub fn cycles(&self) -> Cycle {
        self.gap + self.stall + self.issue
    }
}

impl AddAssign for Cost {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        self.totals += other.totals;
        self.gap += other.gap;
        self.stall += other.stall;
        self.issue += other.issue;
        self.exposed += other.exposed;
    }
}

/// Between a wait and one of the memory instructions that it waited for.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Link {
    /// How many times the wait proved it done.
    pub count: u64,
    /// How many times the wait ended on it. The rest are sums over those times.
    pub last: u64,
    /// From its issue to the start of the wait.
    pub lead: Cycle,
    /// The length of the wait.
    pub waited: Cycle,
}

impl AddAssign for Link {
    fn add_assign(&mut self, other: Self) {
        self.count += other.count;
        self.last += other.last;
        self.lead += other.lead;
        self.waited += other.waited;
    }
}

/// The course that waves took, with each instruction named by a `K`.
#[derive(Debug)]
pub(crate) struct Course<K> {
    /// By the wait, then the access.
    pub links: FxHashMap<(K, K), Link>,
    /// How many times a branch or an indirect jump led to each instruction. Returns are left out.
    pub jumps: FxHashMap<(K, K), u64>,
    /// The cycles from each call to its return.
    pub calls: FxHashMap<K, Cycle>,
    /// The hits of each of gfx9's barriers that are arrivals, and so no run of their own.
    pub arrivals: FxHashMap<K, u64>,
}

impl<K> Default for Course<K> {
    fn default() -> Self {
        let (links, jumps, calls, arrivals) = Default::default();
        Self { links, jumps, calls, arrivals }
    }
}

impl Course<Pc> {
    pub(super) fn add<K>(&mut self, other: Course<K>, pc: impl Fn(K) -> Pc) {
        add_all(&mut self.links, other.links, |(wait, access)| (pc(wait), pc(access)));
        add_all(&mut self.jumps, other.jumps, |(from, to)| (pc(from), pc(to)));
        add_all(&mut self.calls, other.calls, &pc);
        add_all(&mut self.arrivals, other.arrivals, &pc);
    }
}

fn add_all<A, B: Eq + Hash, V: AddAssign + Default>(
    sums: &mut FxHashMap<B, V>,
    more: FxHashMap<A, V>,
    key: impl Fn(A) -> B,
) {
    more.into_iter().for_each(|(name, value)| *sums.entry(key(name)).or_default() += value);
}

/// The scopes or points of one name.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct MarkerSums {
    pub count: u64,
    /// Nothing for points.
    pub cycles: Option<Cycle>,
}

#[derive(Debug, Default)]
pub(crate) struct KernelSums {
    pub costs: FxHashMap<Pc, (Kind, Cost)>,
    /// The entries that have no instruction.
    pub unplaced: BTreeMap<Kind, Cost>,
    /// From each wave's last instruction to its end.
    pub tail: Cycle,
    pub course: Course<Pc>,
    pub markers: BTreeMap<Arc<str>, MarkerSums>,
    /// The values of `s_ttracedata` that nothing names.
    pub raw_values: u64,
}
