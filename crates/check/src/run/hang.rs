//! Proves that a dispatch will never end.
//!
//! When no wave has ended for a while, each is traced for some rounds. A wave is in a cycle if it comes back to an
//! instruction with the same values in all the registers that steered it on the way. If no load steered it, it will go
//! round for ever. Otherwise it will for as long as memory stays the same; so the dispatch hangs if every wave is in such
//! a cycle or waits at a barrier, none changes memory, and nothing else can.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use wavetank_emu::observe::{AddressSpace, MemoryAccess, Verdict, WaveView};
use wavetank_emu::{Access, Memory, MemoryKind};

use super::evidence::Case;
use super::facts::{Facts, Purpose};
use super::undefined::Slot;
use super::watcher::{Group, Setting, Wave};
use super::{Backlog, Known, State};
use crate::findings::Kind;

/// Rounds without an end before the first trace, and how much longer the wait is after each that proves nothing.
const PATIENCE: u64 = 256;
const BACK_OFF: u64 = 2;
/// The most instructions in a cycle.
const LONGEST_TRACE: usize = 1 << 16;
/// How long another thread of the host gets to end a wait on device memory, and on memory that it can write itself.
const GRACE: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(3)];

type Sites = [Option<Box<Known>>];

fn facts(sites: &Sites, id: u32) -> Option<&Facts> {
    Some(&sites.get(id as usize)?.as_ref()?.facts)
}

/// The registers at the start of a cycle that steer it, and the loads that do.
#[derive(Clone, Default)]
struct Slice {
    registers: BTreeSet<Slot>,
    loads: BTreeSet<u32>,
}

impl Slice {
    /// With `stores`, also what decides whether the stores change memory. `None` if it cannot be told, as for a clock.
    fn of(trace: &[u32], sites: &Sites, stores: bool) -> Option<Self> {
        let mut slice = Self::default();
        loop {
            let at_start = slice.registers.clone();
            for facts in trace.iter().rev().filter_map(|&id| facts(sites, id)) {
                let written = || facts.operands.iter().filter(|operand| operand.writes != 0);
                let matters = written().any(|operand| slice.registers.contains(&operand.slot));
                let is_load = matters && !facts.is_pure && !facts.raises.is_empty();
                let is_memory = facts.operands.iter().any(|operand| operand.purpose == Purpose::Address);
                let calls = facts.operands.iter().any(|operand| operand.purpose == Purpose::Branch);
                let waits_unseen = facts.is_gws || facts.barrier.is_some_and(|barrier| barrier.is_named);
                if facts.is_indexed || waits_unseen || matters && !facts.is_pure && !is_memory && !calls {
                    return None;
                }
                slice.loads.extend(is_load.then_some(facts.id));
                // A write of a vector register may leave some lanes as they were.
                written()
                    .filter(|operand| operand.slot.is_scalar())
                    .for_each(|operand| _ = slice.registers.remove(&operand.slot));
                let all = matters || calls || stores && (!facts.data.is_empty() && !facts.is_pure || facts.is_transfer);
                slice.registers.extend(
                    facts.operands.iter().filter(|operand| all && operand.reads != 0).map(|operand| operand.slot),
                );
            }
            slice.registers.extend(&at_start);
            if slice.registers == at_start {
                return Some(slice);
            }
        }
    }
}

/// The instructions of one wave since some point.
#[derive(Default)]
pub struct Trace {
    sites: Vec<u32>,
    /// The values at its start of the registers that it has used so far.
    first_values: Vec<(Slot, Vec<u32>)>,
    used: BTreeSet<Slot>,
    /// The last slice, as a quick first test.
    guess: Option<Slice>,
    /// It starts anew at this length, which doubles, so that it finds a cycle of any length wherever that begins.
    limit: usize,
    cycle: Option<Slice>,
    is_new: bool,
    exec: u64,
    /// It reads global memory, and some that the host can write.
    reads: [bool; 2],
}

impl Trace {
    pub fn clear(&mut self) {
        if self.limit > 0 {
            *self = Self::default();
        }
    }

    pub fn has_just_closed(&mut self) -> bool {
        std::mem::take(&mut self.is_new)
    }

    pub fn step(&mut self, view: &mut WaveView<'_, '_>, id: u32, sites: &Sites) {
        if self.cycle.is_some() || self.limit > LONGEST_TRACE {
            return;
        }
        if self.sites.first() == Some(&id) && self.closes(view, sites) {
            return self.is_new = true;
        }
        if self.sites.len() >= self.limit {
            *self = Self { limit: (2 * self.limit).max(32), reads: self.reads, ..Self::default() };
        }
        let Some(facts) = facts(sites, id) else { return };
        self.sites.push(id);
        if facts.instruction.branch_target(facts.address).is_some() || self.exec == 0 {
            self.exec = view.exec();
        }
        for operand in facts.operands.iter().filter(|operand| self.used.insert(operand.slot)) {
            let (file, number) = operand.slot.register();
            self.first_values.push((operand.slot, view.register(file, number).to_vec()));
        }
    }

    fn closes(&mut self, view: &mut WaveView<'_, '_>, sites: &Sites) -> bool {
        let mut repeats = |slice: &Slice| {
            self.first_values.iter().filter(|(slot, _)| slice.registers.contains(slot)).all(|(slot, first)| {
                let (file, number) = slot.register();
                view.register(file, number) == first
            })
        };
        if self.guess.as_ref().is_some_and(|guess| !repeats(guess)) {
            return false;
        }
        let slice = Slice::of(&self.sites, sites, false);
        self.guess = slice
            .and_then(|slice| if slice.loads.is_empty() { Some(slice) } else { Slice::of(&self.sites, sites, true) });
        match &self.guess {
            Some(slice) if repeats(slice) => self.cycle = self.guess.take(),
            Some(_) => {}
            None => self.limit = usize::MAX,
        }
        self.cycle.is_some()
    }
}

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

    pub fn access(&mut self, view: &mut WaveView<'_, '_>, trace: &mut Trace, access: &MemoryAccess, memory: &Memory) {
        self.has_changed_memory =
            self.has_changed_memory || access.kind != Access::Read && view.changing_lanes(access) != 0;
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
