//! Proves that a dispatch will never end.
//!
//! When no wave has ended for a while, each is traced for some rounds. A wave in a cycle that no load steers will go round
//! for ever. Otherwise it will for as long as the memory that it reads stays the same; so the dispatch hangs if every
//! wave is in such a cycle or waits at a barrier, none changes that memory, and nothing else can.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use wavetank_emu::observe::{AddressSpace, MemoryAccess, Verdict, WaveView};
use wavetank_emu::{Access, Memory, MemoryKind};

use super::cycle::{Trace, facts};
use super::evidence::Case;
use super::facts::Facts;
use super::watcher::{Group, Setting, Wave};
use super::{Backlog, State};
use crate::findings::Kind;

/// Rounds without an end before the first trace, and how much longer the wait is after each that proves nothing.
const PATIENCE: u64 = 256;
const BACK_OFF: u64 = 2;
/// Waves that read more dwords than this in one trace are at work, and not waiting.
const MOST_POLLED: usize = 1 << 16;
/// How many lines of source a report shows beside the polls and the branches.
const SHOWN_LINES: usize = 4;
/// How long another thread of the host gets to end a wait on device memory, and on memory that it can write itself.
const GRACE: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(3)];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Goes(Verdict),
    /// Only another stream or the host can end the dispatch's wait.
    Waits,
    /// With the token of a wave that shows it.
    Hangs(usize),
}

#[derive(Default)]
pub struct Probation {
    /// Rounds since a wave last ended, and how many traces have proved nothing since.
    rounds: u64,
    failures: u32,
    /// The round at which the present trace began, and the checker's activity then.
    began: Option<(u64, u64)>,
    has_changed_memory: bool,
    /// For each dword: whether it has been read, and counted in by an atomic that returns nothing.
    dwords: FxHashMap<u64, [bool; 2]>,
    /// How many more workgroups to admit.
    admissions: usize,
    stuck_since: Option<Instant>,
    is_counted: bool,
}

impl Probation {
    #[inline]
    pub fn is_on(&self) -> bool {
        self.began.is_some()
    }

    #[inline]
    pub fn restart(&mut self) {
        (self.rounds, self.failures, self.began, self.stuck_since) = (0, 0, None, None);
    }

    pub fn leave(&mut self, state: &mut State) {
        state.stuck -= usize::from(std::mem::take(&mut self.is_counted));
    }

    pub fn access(
        &mut self,
        view: &mut WaveView<'_, '_>,
        trace: &mut Trace,
        facts: &Facts,
        access: &MemoryAccess,
        memory: &Memory,
    ) {
        // A count of tries ends no wait, unless some wave reads it.
        let counts = access.kind == Access::Atomic && facts.results.is_empty();
        self.has_changed_memory =
            self.has_changed_memory || access.kind != Access::Read && !counts && view.changing_lanes(access) != 0;
        if !self.has_changed_memory && access.kind != Access::Write && (!counts || view.changing_lanes(access) != 0) {
            for dword in access
                .addresses()
                .flat_map(|(_, start)| start / 4..start.saturating_add(access.size.into()).div_ceil(4))
            {
                let uses = self.dwords.entry(dword).or_default();
                uses[usize::from(counts)] = true;
                self.has_changed_memory |= *uses == [true; 2];
            }
            self.has_changed_memory |= self.dwords.len() > MOST_POLLED;
        }
        if access.kind != Access::Write
            && access.space == AddressSpace::Global
            && trace.cycle.is_none()
            && !self.has_changed_memory
        {
            let kind = access
                .addresses()
                .next()
                .and_then(|(_, address)| memory.find(address))
                .map(|allocation| allocation.kind);
            trace.reads = [
                true,
                trace.reads[1] || matches!(kind, Some(MemoryKind::Host | MemoryKind::Managed | MemoryKind::Registered)),
            ];
        }
    }

    pub(super) fn round_ends(
        &mut self,
        waves: &mut [Wave],
        state: &mut State,
        can_admit: bool,
        backlog: Option<Backlog>,
    ) -> Progress {
        self.rounds += 1;
        if self.stuck_since.is_none() {
            self.leave(state);
            state.activity += 1;
        }
        if self.admissions > 0 {
            self.admissions = if can_admit { self.admissions - 1 } else { 0 };
            return Progress::Goes(Verdict::Admit);
        }
        let due = PATIENCE.saturating_mul(BACK_OFF.saturating_pow(self.failures));
        let Some((began, activity)) = self.began else {
            if self.rounds < due {
                return Progress::Goes(Verdict::Go);
            }
            waves.iter_mut().for_each(|wave| wave.trace.clear());
            self.dwords.clear();
            (self.began, self.has_changed_memory) = (Some((self.rounds, state.activity)), false);
            return Progress::Goes(Verdict::Attend);
        };

        let live = || waves.iter().enumerate().filter(|(_, wave)| wave.is_live);
        let cycling = || live().filter_map(|(token, wave)| Some((token, wave, wave.trace.cycle.as_ref()?)));
        if let Some((token, ..)) = cycling().find(|(.., cycle)| cycle.loads.is_empty()) {
            return Progress::Hangs(token);
        }
        let signals = |wave: &Wave| {
            wave.trace.sites.iter().filter_map(|&id| facts(&state.sites, id)).any(|facts| facts.barrier.is_some())
        };
        let is_held = |wave: &Wave| {
            wave.parked.is_some()
                && wave.trace.sites.is_empty()
                && !cycling().any(|(_, other, _)| other.group == wave.group && signals(other))
        };
        let elapsed = self.rounds - began;
        if self.has_changed_memory
            || elapsed < 3
            || !live().all(|(_, wave)| wave.trace.cycle.is_some() || is_held(wave))
        {
            if elapsed > 8 + due / 64 {
                (self.began, self.failures, self.stuck_since) = (None, self.failures + 1, None);
            }
            return Progress::Goes(Verdict::Go);
        }

        // A wave whose other lanes are masked off is the likeliest to hold what all wait for.
        let shown = cycling().max_by_key(|(token, wave, _)| {
            (wave.lanes & !wave.trace.exec != 0 && wave.trace.exec.count_ones() > 1, std::cmp::Reverse(*token))
        });
        let Some(shown) = shown.map(|(token, ..)| token).or(live().next().map(|(token, _)| token)) else {
            return Progress::Goes(Verdict::Go);
        };
        let reads = [0, 1].map(|index| cycling().any(|(_, wave, _)| wave.trace.reads[index]));
        if !reads[0] {
            return Progress::Hangs(shown);
        }
        self.began = None;
        if can_admit {
            (self.admissions, self.stuck_since) = (live().count(), None);
            return Progress::Goes(Verdict::Admit);
        }
        state.stuck += usize::from(!std::mem::replace(&mut self.is_counted, true));
        let is_alone = backlog.map_or(Some(state.running), |backlog| backlog()).is_some_and(|busy| busy <= state.stuck);
        let since = self.stuck_since.filter(|_| is_alone && activity == state.activity).unwrap_or_else(Instant::now);
        self.stuck_since = Some(since);
        if since.elapsed() >= GRACE[usize::from(reads[1])] { Progress::Hangs(shown) } else { Progress::Waits }
    }

    pub(super) fn explain(
        &self,
        setting: &Setting<'_>,
        groups: &[Group],
        waves: &[Wave],
        token: usize,
        state: &State,
    ) -> Case {
        let (wave, live) = (&waves[token], || waves.iter().filter(|wave| wave.is_live));
        let (who, trace) = (setting.wave_name(&groups[wave.group], wave), &wave.trace);
        let Some(cycle) = &trace.cycle else {
            let message = format!("{who} waits at a barrier, as every wave does, and none is left to signal it");
            return Case::new(Kind::Hang, message, &Vec::from_iter(wave.parked.map(|site| ("barrier", site))), "");
        };
        let branches = trace
            .sites
            .iter()
            .filter_map(|&id| facts(&state.sites, id))
            .filter(|facts| facts.instruction.branch_target(0).is_some());
        let branches: BTreeSet<_> = branches.map(|facts| (facts.address, facts.id)).collect();
        let mut sites = Vec::from_iter(cycle.loads.iter().take(2).map(|&site| ("poll", site)));
        sites.extend(branches.iter().rev().take(2).map(|&(_, site)| ("loop", site)));
        let lines = |id| {
            facts(&state.sites, id).map(|facts| facts.program.object.source_stack(facts.address)).unwrap_or_default()
        };
        let line = |id| Vec::from_iter(lines(id).iter().map(|frame| frame.line.unwrap_or(0)));
        let mut shown = BTreeSet::from_iter(sites.iter().map(|&(_, id)| line(id)).chain([Vec::new()]));
        let others = cycle.instructions.iter().filter(|&&id| !line(id).contains(&0) && shown.insert(line(id)));
        sites.extend(others.take(SHOWN_LINES).map(|&id| ("in the loop", id)));
        let waiting = live().filter(|other| other.trace.cycle.is_none()).filter_map(|other| other.parked);
        sites.extend(waiting.clone().next().map(|site| ("barrier", site)));

        let masked = wave.lanes & !trace.exec;
        let mut message = format!("{who} goes round a loop for ever, with EXEC {:#x}: ", trace.exec);
        let fix = if cycle.loads.is_empty() {
            message += "nothing that decides its branches changes";
            "check the loop's condition; a flag must be read with an atomic or a volatile load, or the compiler reads it once"
        } else {
            let (looping, held) = (live().count() - waiting.clone().count(), waiting.count());
            message += &format!(
                "it waits for memory to change, but every resident wave is stuck ({looping} in loops, {held} at barriers)"
            );
            let started = groups.iter().map(|group| group.sync.number + 1).max().unwrap_or(0);
            if let unstarted @ 1.. = setting.rules.groups.end.saturating_sub(started) {
                message += &format!(", and {unstarted} more workgroups have no room to start");
                "a workgroup can only wait for those that are resident: launch fewer, or cooperatively"
            } else if masked != 0 && trace.exec.count_ones() > 1 {
                "lanes that leave a loop wait for the rest of their wave: do the locked work inside the loop, or lock in one lane"
            } else {
                "check that some work-item writes the value that it waits for"
            }
        };
        Case::new(Kind::Hang, message, &sites, fix)
    }
}
