//! The observer of one dispatch. It keeps the waves and workgroups, and hands each event to the checks.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, MutexGuard};

use rustc_hash::FxHashMap;
use wavetank_emu::observe::{MemoryAccess, Observer, Origin, Pace, Site, Tags, Verdict, WaveView};
use wavetank_emu::{DispatchPacket, Memory};
use wavetank_isa::Generation;

use super::blanks::Blanks;
use super::blocks::Call;
use super::bounds::Reach;
use super::clock::Clock;
use super::cycle::Trace;
use super::data::Carried;
use super::divergence::{self, Attendance};
use super::evidence::{Case, Evidence};
use super::facts::{Facts, hides_atomic_stores, writes_back};
use super::follow::{Follower, Pending};
use super::hang::{Probation, Progress};
use super::history::{Dispatch, REMEMBERED};
use super::knowledge::Knowledge;
use super::memory::Scene;
use super::moment::Moment;
use super::program::Program;
use super::race::{Line, Race, Rules};
use super::shuffle::{self, Delays};
use super::sync::{GroupSync, WaveSync};
use super::undefined::{Slot, Undefined};
use super::words::{self, Use};
use super::{Checker, Known, State, dump, transfers, values};
use crate::findings::{Finding, Kind};

/// Accesses outside every allocation after which a dispatch is ended: zeros in place of data may keep it looping.
const MOST_WILD_ACCESSES: u64 = 1 << 20;

#[derive(Default)]
pub(super) struct Wave {
    pub is_live: bool,
    pub group: usize,
    /// The lanes that hold work-items.
    pub lanes: u64,
    pub sync: WaveSync,
    pub registers: Undefined,
    pub scratch: Undefined,
    pub carried: Carried,
    pub attendance: Attendance,
    /// The barrier that it waits at.
    pub parked: Option<u32>,
    pub call: Option<Call>,
    pub trace: Trace,
    pub pending: Pending,
    delays: Delays,
}

#[derive(Default)]
pub(super) struct Group {
    pub sync: GroupSync,
    /// Its waves that have not ended.
    unfinished: u32,
    pub blanks: Blanks,
    pub lines: Vec<Line>,
    /// For each line: a round of the barrier, and the bytes in which a plain read has nothing left to find or to leave then.
    pub settled: Vec<(u64, u64)>,
    pub flags: FxHashMap<u64, Knowledge>,
}

/// What does not change during a dispatch.
pub(super) struct Setting<'a> {
    pub memory: &'a Memory,
    pub program: Arc<Program>,
    pub packet: DispatchPacket,
    pub dispatch: Dispatch,
    pub rules: Rules,
    pub checks_races: bool,
    pub checks_values: bool,
    pub hides_atomic_stores: bool,
}

impl Setting<'_> {
    pub fn wave_name(&self, group: &Group, wave: &Wave) -> String {
        format!("wave {} of workgroup {}", wave.sync.index, words::triple(self.dispatch.workgroup(group.sync.number)))
    }

    pub fn work_item_name(&self, group: &Group, wave: &Wave, lane: usize) -> String {
        let id = self.dispatch.workgroup(group.sync.number);
        let [x, y] = [0, 1].map(|axis| {
            let full = u64::from(self.packet.workgroup_size[axis]);
            full.min(u64::from(self.packet.grid_size[axis]).saturating_sub(id[axis] * full)).max(1)
        });
        let index = (wave.sync.index * self.program.kernel.descriptor.wave_size().lanes() as usize + lane) as u64;
        format!(
            "work-item {} of workgroup {}",
            words::triple([index % x, index / x % y, index / x / y]),
            words::triple(id)
        )
    }
}

/// How a watched dispatch ended, beyond what the emulator says.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Outcome {
    /// Why the checker ended it.
    pub cause: Option<Finding>,
    /// The registers and the LDS of a wave that faulted, if the options ask for them.
    pub dump: Vec<String>,
}

/// Observes one dispatch for a [`Checker`].
pub struct Watcher<'a> {
    checker: &'a Checker,
    /// Absent only while other threads have their turn.
    state: Option<MutexGuard<'a, State>>,
    setting: Setting<'a>,
    waves: Vec<Wave>,
    groups: Vec<Group>,
    vacant: [Vec<usize>; 2],
    /// The workgroups that have waves yet to start.
    starting: Vec<(u64, usize)>,
    /// What a wave knows of the others when it starts.
    unknown: Arc<[Clock]>,
    unwritten: [Vec<u64>; 2],
    /// What every wave attends to.
    attention: Tags,
    evidence: Evidence,
    dumped: usize,
    races: Vec<Race>,
    reach: Reach,
    follower: Option<Follower>,
    random: Option<fastrand::Rng>,
    probation: Probation,
    cause: Option<Case>,
    fault_dump: Vec<String>,
}

impl<'a> Watcher<'a> {
    pub(super) fn new(
        checker: &'a Checker,
        mut state: MutexGuard<'a, State>,
        program: Arc<Program>,
        number: u64,
    ) -> Self {
        state.running += 1;
        let (options, family) = (&checker.options, program.processor.family());
        let wanted = |kinds: &[Kind]| kinds.iter().any(|&kind| options.kinds.contains(kind));
        let follows = program.is_suspect && wanted(&[Kind::MissingWait, Kind::Hazard]);
        let setting = Setting {
            memory: &checker.memory,
            packet: DispatchPacket::default(),
            dispatch: Dispatch { groups: 0..0, grid: [1; 2], program: Arc::clone(&program), moment: Moment::current() },
            rules: Rules::default(),
            checks_races: wanted(&[Kind::LdsRace, Kind::GlobalRace, Kind::MissingWait]),
            checks_values: wanted(&[Kind::Uninitialized]),
            hides_atomic_stores: hides_atomic_stores(family),
            program,
        };
        Self {
            checker,
            state: Some(state),
            setting,
            waves: Vec::new(),
            groups: Vec::new(),
            vacant: Default::default(),
            starting: Vec::new(),
            unknown: Arc::default(),
            unwritten: Default::default(),
            attention: if follows || options.seed.is_some() { Tags::ALL } else { Tags::EVENTS },
            evidence: Evidence::default(),
            dumped: 0,
            races: Vec::new(),
            reach: Reach::default(),
            follower: follows.then(Default::default),
            random: options.seed.map(|seed| fastrand::Rng::with_seed(seed ^ number.rotate_right(16))),
            probation: Probation::default(),
            cause: None,
            fault_dump: Vec::new(),
        }
    }

    /// Files the dispatch's findings with its checker.
    pub fn finish(mut self) -> Outcome {
        let Some(mut state) = self.state.take() else { return Outcome::default() };
        let (name, mut last) = (Some(self.setting.program.name.as_str()), Evidence::default());
        state.running -= 1;
        state.activity += 1;
        self.probation.leave(&mut state);
        self.checker.file(&mut state, self.evidence, name);
        self.cause.into_iter().for_each(|case| last.add(case.draft.kind, [0; 2], || case));
        Outcome { cause: last.into_findings(&mut state, name).pop(), dump: self.fault_dump }
    }

    #[inline]
    fn dump_if_wanted(&mut self, view: &mut WaveView<'_, '_>) {
        if self.dumped < self.evidence.cases.len() {
            self.dump_new_cases(view);
        }
    }

    #[cold]
    fn dump_new_cases(&mut self, view: &mut WaveView<'_, '_>) {
        let lines = if self.checker.options.dumps { self.dump(view) } else { Vec::new() };
        self.evidence.cases[self.dumped..].iter_mut().for_each(|case| case.dump.clone_from(&lines));
        self.dumped = self.evidence.cases.len();
    }

    fn dump(&self, view: &mut WaveView<'_, '_>) -> Vec<String> {
        let wave = &self.waves[view.token()];
        dump::lines(view, &self.setting, self.setting.wave_name(&self.groups[wave.group], wave))
    }

    /// Lets other threads use the checker, after a pause if the dispatch has nothing to do but wait for them.
    fn share(&mut self, pauses: bool) {
        if pauses || self.checker.waiting.load(Relaxed) > 0 {
            self.state = None;
            if pauses {
                std::thread::sleep(std::time::Duration::from_millis(2));
            }
            // A mutex would let this thread take it again at once. Others may come and go, so the wait has a limit.
            (0..1000).take_while(|_| self.checker.waiting.load(Relaxed) > 0).for_each(|_| std::thread::yield_now());
            self.state = Some(self.checker.lock());
        }
    }
}

#[inline]
fn known<'s>(sites: &'s mut Vec<Option<Box<Known>>>, site: &Site, program: &Arc<Program>) -> &'s mut Known {
    if sites.len() <= site.id {
        sites.resize_with(site.id + 1, || None);
    }
    sites[site.id].get_or_insert_with(|| learn(site, program))
}

#[cold]
fn learn(site: &Site, program: &Arc<Program>) -> Box<Known> {
    Box::new(Known { facts: Facts::new(site, program), shape: Default::default(), shadow: 0 })
}

impl Observer for Watcher<'_> {
    fn dispatch_starts(&mut self, packet: &DispatchPacket, _: u64) {
        let (Some(state), setting) = (self.state.as_deref_mut(), &mut self.setting) else { return };
        let (grid, first, program) = (packet.workgroups(), state.history.next_group(), &setting.program);
        let count = grid.iter().fold(1_u64, |count, &size| count.saturating_mul(size.into()));
        setting.packet = *packet;
        (setting.dispatch.groups, setting.dispatch.grid) = (first..first.saturating_add(count), [grid[0], grid[1]]);
        let floor = state.history.floor(setting.dispatch.moment.as_ref());
        let (retired, lost_rival) = state.history.push(setting.dispatch.clone());
        if retired.min(floor) == first && state.running == 1 {
            state.flags = FxHashMap::default();
        }
        let (descriptor, generation) = (&program.kernel.descriptor, program.processor.generation());
        setting.rules = Rules {
            groups: setting.dispatch.groups.clone(),
            floor,
            retired: retired.min(floor),
            moment: setting.dispatch.moment.clone(),
            spans_units: generation > Generation::Gfx9 && descriptor.wgp_mode() && !program.unmodelled,
            writes_back: writes_back(program.processor.family()),
            has_fences: program.has_fences,
        };
        if setting.checks_values {
            let dwords = packet.private_segment_size.div_ceil(4) as usize;
            self.unwritten = [values::unwritten_registers(program), vec![u64::MAX; dwords.div_ceil(64)]];
        }
        let gaps = [
            (lost_rival, format!("races with dispatches more than {REMEMBERED} launches back are not checked")),
            (program.unmodelled, wavetank_flow::GapKind::UnmodelledRules.to_string()),
        ];
        for (index, (_, what)) in (1..).zip(gaps).filter(|(_, (applies, _))| *applies) {
            self.evidence.add(Kind::Unchecked, [u32::MAX - index; 2], || Case::new(Kind::Unchecked, what, &[], ""));
        }
    }

    fn forgives_bad_addresses(&self) -> bool {
        [Kind::OutOfBounds, Kind::UseAfterFree].into_iter().all(|kind| self.checker.options.kinds.contains(kind))
            && self.reach.wild_accesses < MOST_WILD_ACCESSES
    }

    fn wave_starts(&mut self, view: &mut WaveView<'_, '_>, origin: Origin) {
        if self.unknown.len() != origin.waves as usize {
            self.unknown = vec![Clock::default(); origin.waves as usize].into();
        }
        if origin.wave == 0 {
            let index = self.vacant[1].pop().unwrap_or(self.groups.len());
            self.groups.resize_with(self.groups.len().max(index + 1), Group::default);
            let (group, lds) = (&mut self.groups[index], self.setting.packet.group_segment_size.into());
            group.sync.reset(self.setting.rules.groups.start + origin.workgroup, &self.unknown);
            group.blanks.reset(if self.setting.checks_values { lds } else { 0 });
            group.lines.resize_with(lds.div_ceil(super::footprint::LINE) as usize, Line::new);
            group.settled.clear();
            group.settled.resize(group.lines.len(), (0, 0));
            group.flags.clear();
            group.unfinished = origin.waves;
            self.starting.push((origin.workgroup, index));
        }
        let position = self.starting.iter().rposition(|&(workgroup, _)| workgroup == origin.workgroup).unwrap_or(0);
        let group =
            if origin.wave + 1 == origin.waves { self.starting.swap_remove(position) } else { self.starting[position] }
                .1;
        let token = self.vacant[0].pop().unwrap_or(self.waves.len());
        self.waves.resize_with(self.waves.len().max(token + 1), Wave::default);
        let wave = &mut self.waves[token];
        (wave.is_live, wave.group, wave.lanes, wave.parked) = (true, group, view.exec(), None);
        wave.attendance.clear();
        wave.call = None;
        wave.sync = self.groups[group].sync.start(origin.wave as usize, &self.unknown);
        wave.registers.reset(wave.lanes, Slot::VGPR.0, &self.unwritten[0]);
        wave.scratch.reset(wave.lanes, 0, &self.unwritten[1]);
        wave.pending.clear();
        wave.trace.clear();
        if let Some(random) = &mut self.random {
            wave.delays.start(random);
        }
        view.set_token(token);
        view.attend(if self.probation.is_on() { Tags::ALL } else { self.attention | wave.registers.tags() });
    }

    fn instruction(&mut self, view: &mut WaveView<'_, '_>, site: &Site) -> Pace {
        let Some(state) = self.state.as_deref_mut() else { return Pace::Go };
        let (setting, evidence) = (&self.setting, &mut self.evidence);
        let facts = &known(&mut state.sites, site, &setting.program).facts;
        let (wave, exec) = (&mut self.waves[view.token()], view.exec());
        let group = &mut self.groups[wave.group];
        evidence.occasion += 1;

        facts.waits.iter().for_each(|&(class, threshold)| wave.sync.clock.wait(class, threshold));
        facts.raises.iter().for_each(|&(class, capacity)| wave.sync.clock.issue(class, capacity));
        let pace =
            self.random.as_mut().map_or(Pace::Go, |random| wave.delays.step(view, facts, &wave.sync.clock, random));
        if let Some(misuse) = wave.registers.step(view, site, facts) {
            evidence.add(Kind::Uninitialized, [facts.id, misuse.cause.site], || {
                let place = |address| transfers::describe(&state.heap, address);
                words::uninitialized(
                    &setting.work_item_name(group, wave, misuse.lane),
                    Use::Register(misuse.purpose),
                    facts.id,
                    misuse.cause,
                    place,
                )
            });
        }
        if let Some(follower) = &mut self.follower {
            for mut draft in follower.step(&mut wave.pending, site, facts, exec) {
                evidence.add(draft.kind, [0, 1].map(|index| draft.sites[index].1 as u32), || {
                    draft.message += &format!(", in {}", setting.wave_name(group, wave));
                    draft.into()
                });
            }
        }
        if let Some(barrier) = facts.barrier {
            if barrier.signals {
                divergence::arrive(setting, group, wave, facts.id, exec, evidence);
                group.sync.signal(&mut wave.sync, barrier.is_named, facts.id);
            }
            wave.parked = barrier.waits.then_some(facts.id);
        }
        if facts.enters_allocator || wave.call.is_some() {
            state.heap.blocks.step(&mut wave.call, view, facts);
        }
        if facts.is_gws {
            // It runs again until it passes, and so hears of all who have arrived. No dword of memory has this number.
            let flag = state.flags.entry(u64::MAX).or_default();
            flag.join(&group.sync.release(&wave.sync, super::clock::Class::Scalar, facts.id));
            group.sync.acquire(&mut wave.sync, flag, true);
            wave.sync.news.refresh();
        }
        if facts.fences != [false; 2] {
            wave.sync.has_tidings = true;
            if facts.fences[0] {
                wave.sync.news.refresh();
            }
            if facts.fences[1] {
                group.sync.write_back(&wave.sync);
            }
        }
        if self.probation.is_on() {
            let id = facts.id;
            wave.trace.step(view, id, &state.sites);
            if wave.trace.has_just_closed() && self.checker.options.dumps {
                self.fault_dump = self.dump(view);
            }
        } else {
            view.attend(if wave.call.is_some() { Tags::ALL } else { self.attention | wave.registers.tags() });
        }
        self.dump_if_wanted(view);
        pace
    }

    fn access(&mut self, view: &mut WaveView<'_, '_>, site: &Site, access: &MemoryAccess) {
        let Some(State { sites, heap, history, flags, .. }) = self.state.as_deref_mut() else { return };
        let Known { facts, shape, shadow } = known(sites, site, &self.setting.program);
        let wave = &mut self.waves[view.token()];
        if self.probation.is_on() {
            self.probation.access(view, &mut wave.trace, facts, access, self.setting.memory);
        }
        if self.random.is_some() {
            wave.delays.access(view, facts, access, &wave.sync.clock);
        }
        let (setting, group, evidence) = (&self.setting, &mut self.groups[wave.group], &mut self.evidence);
        let (races, reach) = (&mut self.races, &mut self.reach);
        Scene { view, access, facts, setting, wave, group, heap, history, flags, evidence, races, reach }
            .check(shape, shadow);
        self.dump_if_wanted(view);
    }

    fn barrier_passed(&mut self, view: &mut WaveView<'_, '_>, site: &Site) {
        let Some(state) = self.state.as_deref_mut() else { return };
        let facts = &known(&mut state.sites, site, &self.setting.program).facts;
        let wave = &mut self.waves[view.token()];
        let group = &mut self.groups[wave.group];
        wave.parked = None;
        if let Some(random) = &mut self.random {
            wave.delays.change_pace(random);
        }
        let is_named = facts.barrier.is_some_and(|barrier| barrier.is_named);
        if let Some(absent) = group.sync.pass(&mut wave.sync, is_named) {
            divergence::pass_without(&self.setting, group, wave, facts.id, absent, &mut self.evidence);
        }
    }

    fn wave_ends(&mut self, view: &mut WaveView<'_, '_>) {
        let wave = &mut self.waves[view.token()];
        let group = &mut self.groups[wave.group];
        if self.random.is_some() {
            wave.delays.finish(view);
        }
        (wave.is_live, group.unfinished) = (false, group.unfinished - 1);
        self.vacant[0].push(view.token());
        self.probation.restart();
        match group.unfinished {
            0 => self.vacant[1].push(wave.group),
            _ => group.sync.leave(&mut wave.sync),
        }
    }

    fn wave_faults(&mut self, view: &mut WaveView<'_, '_>) {
        if self.checker.options.dumps {
            self.fault_dump = self.dump(view);
        }
    }

    fn round_ends(&mut self, can_admit: bool) -> Verdict {
        let Some(state) = self.state.as_deref_mut() else { return Verdict::Go };
        let resident = self.groups.len() - self.vacant[1].len();
        let progress = match self.checker.options.kinds.contains(Kind::Hang) {
            true => self.probation.round_ends(&mut self.waves, state, can_admit, self.checker.backlog.get().copied()),
            false => Progress::Goes(Verdict::Go),
        };
        if let Progress::Hangs(token) = progress {
            let mut case = self.probation.explain(&self.setting, &self.groups, &self.waves, token, state);
            case.dump = std::mem::take(&mut self.fault_dump);
            self.cause = Some(case);
            return Verdict::Stop;
        }
        self.share(progress == Progress::Waits);
        match progress {
            Progress::Goes(Verdict::Go) if self.random.is_some() && resident < shuffle::RESIDENT => Verdict::Admit,
            Progress::Goes(verdict) => verdict,
            _ => Verdict::Go,
        }
    }
}
