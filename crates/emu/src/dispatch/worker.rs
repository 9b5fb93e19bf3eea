//! One thread's share of a dispatch.
//!
//! A worker normally holds one workgroup, whose waves take turns. It admits more only while all that it holds seem to
//! be waiting for a workgroup that has not begun, so memory does not grow with the grid.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::Dispatch;
use super::runner::Runner;
use super::workgroup::{Workgroup, retire};
use crate::exec::{Context, Exit, StepPointer};
use crate::jit::OwnedFrame;
use crate::observe::{Choice, Observer, Origin, Tags, Verdict, Watch};
use crate::translate::Entry;
use crate::{Activity, Fault, PacketError, Stop};

/// A thread costs about this much to start, so shorter dispatches stay on the caller's.
const RECRUIT_AFTER: Duration = Duration::from_micros(100);
/// A dispatch whose first workgroups show that this much is left does not wait that long.
const LONG_DISPATCH: Duration = Duration::from_micros(400);
/// Workgroups are claimed in batches that take about this long, up to a limit. Neighbours tend to share cache lines.
const BATCH_TIME: Duration = Duration::from_micros(150);
const MAX_BATCH: u64 = 256;
/// Turns used up without any workgroup ending, after which one more is admitted. This serves the ways of waiting that
/// are not recognised as polling.
const PATIENCE: u32 = 2048;
/// No compute unit holds more waves.
const WAVES_PER_UNIT: usize = 64;

/// What outlives a dispatch, so that the next maps no memory.
#[derive(Default)]
pub struct Spares {
    /// The address of a page for the packet and the queue.
    pub runtime_page: Option<u64>,
    workgroups: Vec<Workgroup>,
    frame: Option<OwnedFrame>,
}

impl std::fmt::Debug for Spares {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Spares")
    }
}

pub struct Worker<'a> {
    dispatch: &'a Dispatch<'a>,
    runner: Runner<'a>,
    /// The kernel's first step with probes, if there is an observer.
    observed_entry: Option<StepPointer>,
    batch: Range<u64>,
    batch_size: u64,
    batch_began: Instant,
    /// The index in the grid of the batch's first workgroup, and its compute unit.
    next_id: [u32; 3],
    next_unit: u32,
    spent_turns: u32,
    /// Workgroups that have ended since the last report of progress.
    finished: u64,
}

impl<'a> Worker<'a> {
    pub fn new(dispatch: &'a Dispatch<'a>, mut observer: Option<&'a mut dyn Observer>) -> Self {
        let Dispatch { device, kernel, host, .. } = dispatch;
        let (family, scratch) = (device.config().target.processor.family(), kernel.packet.private_segment_size);
        let observed_entry = observer.as_mut().map(|observer| {
            observer.dispatch_starts(&kernel.packet, kernel.entry.pc);
            kernel.code.block(Entry { observed: true, ..kernel.entry }, device.config())
        });
        let mut context = Context::new(device.memory(), *host, family, scratch.next_multiple_of(4));
        (context.observer, context.gws) = (observer, Some(&kernel.gws));
        Self {
            dispatch,
            runner: Runner::new(dispatch, context),
            observed_entry,
            batch: 0..0,
            batch_size: 1,
            batch_began: Instant::now(),
            next_id: [0; 3],
            next_unit: 0,
            spent_turns: 0,
            finished: 0,
        }
    }

    /// Works until no workgroup is left. `recruit` starts another worker, and says whether to ask again.
    pub fn run(mut self, spares: &mut Spares, recruit: impl Fn() -> bool) -> Result<(), Stop> {
        spares.frame = spares.frame.take().or_else(OwnedFrame::new);
        spares.frame.iter_mut().for_each(|frame| self.runner.lend(frame));
        let outcome = self.schedule(&mut spares.workgroups, recruit);
        self.runner.finish();
        self.dispatch.control.finish(self.finished);
        spares.workgroups.truncate(1);
        outcome
    }

    /// The resident workgroups are the first in `pool`.
    fn schedule(&mut self, pool: &mut Vec<Workgroup>, recruit: impl Fn() -> bool) -> Result<(), Stop> {
        let config = self.dispatch.device.config();
        let capacity = WAVES_PER_UNIT.saturating_mul(config.compute_units.get() as usize);
        let has_room =
            |resident: &[Workgroup]| resident.iter().map(|group| group.wave_count as usize).sum::<usize>() < capacity;
        let mut recruit_at = (config.threads.get() > 1 && self.runner.context.observer.is_none())
            .then(|| self.batch_began + RECRUIT_AFTER);
        let (mut resident, mut wanted) = (0, 1);
        loop {
            while resident < wanted && self.admit(pool, resident) {
                resident += 1;
            }
            if resident == 0 {
                return Ok(());
            } else if self.dispatch.control.is_cancelled() {
                return Err(Stop::Cancelled { waves: pool[..resident].iter().flat_map(Workgroup::places).collect() });
            } else if self.dispatch.halted.load(Relaxed) {
                return Ok(());
            }
            let (mut all_polled, mut index) = (true, 0);
            while index < resident {
                all_polled &= self.round(&mut pool[index])?;
                if pool[index].has_ended() {
                    retire(&mut pool[index..resident]);
                    (resident, all_polled, self.spent_turns) = (resident - 1, false, 0);
                    self.finished += 1;
                } else {
                    index += 1;
                }
            }
            wanted = resident.max(1);
            if all_polled || self.spent_turns >= PATIENCE {
                (self.spent_turns, self.batch_size) = (0, 1);
                if has_room(&pool[..resident]) {
                    wanted += 1 + if all_polled { wanted / 4 } else { 0 };
                }
                std::thread::yield_now();
            }
            if let Some(observer) = &mut self.runner.context.observer {
                let can_admit =
                    (!self.batch.is_empty() || self.dispatch.unclaimed() > 0) && has_room(&pool[..resident]);
                match observer.round_ends(can_admit) {
                    Verdict::Admit if can_admit => wanted = wanted.max(resident + 1),
                    Verdict::Attend => {
                        let waves = pool[..resident].iter_mut().flat_map(|group| &mut group.waves[..group.live]);
                        waves.for_each(|(wave, _)| wave.watch.attention = Tags::ALL);
                    }
                    Verdict::Stop => {
                        let waves = pool[..resident].iter().flat_map(Workgroup::places).collect();
                        return Err(Stop::Cancelled { waves });
                    }
                    _ => {}
                }
            }
            if recruit_at.is_some_and(|time| self.needs_help(time)) {
                recruit_at = recruit().then(|| Instant::now() + RECRUIT_AFTER);
            }
        }
    }

    fn needs_help(&self, deadline: Instant) -> bool {
        let now = Instant::now();
        // The first workgroup also pays for translation, so it says little of the others.
        let is_telling = self.batch.start > 1 && self.finished > 0;
        let left = || (now - self.batch_began).as_secs_f64() / self.finished as f64 * self.dispatch.unclaimed() as f64;
        now >= deadline || (is_telling && left() > LONG_DISPATCH.as_secs_f64())
    }

    /// Makes `pool[slot]` the next workgroup, if one is left.
    #[inline(always)]
    fn admit(&mut self, pool: &mut Vec<Workgroup>, slot: usize) -> bool {
        loop {
            if self.batch.is_empty() {
                self.claim_batch();
            }
            let Some(index) = self.batch.next() else { return false };
            let choice = self.runner.context.observer.as_mut().map_or(Choice::Run, |observer| observer.choose(index));
            if slot == pool.len() {
                pool.push(Workgroup::default());
            }
            pool[slot].become_next(&self.dispatch.kernel, self.next_id, self.next_unit);
            pool[slot].observed = (choice == Choice::Observe).then_some(index);
            self.pass_workgroup();
            if choice != Choice::Skip {
                return true;
            }
            self.finished += 1;
        }
    }

    #[inline(always)]
    fn pass_workgroup(&mut self) {
        for (index, &count) in self.next_id.iter_mut().zip(&self.dispatch.kernel.grid) {
            *index = if *index + 1 < count { *index + 1 } else { 0 };
            if *index != 0 {
                break;
            }
        }
        let units = self.dispatch.device.config().compute_units.get();
        self.next_unit = if self.next_unit + 1 < units { self.next_unit + 1 } else { 0 };
    }

    fn claim_batch(&mut self) {
        self.dispatch.control.finish(std::mem::take(&mut self.finished));
        let (now, config) = (Instant::now(), self.dispatch.device.config());
        let quick = now - std::mem::replace(&mut self.batch_began, now) < BATCH_TIME && self.batch.end != 0;
        let fair_share = self.dispatch.unclaimed() / config.threads.get() as u64 / 4;
        self.batch_size =
            if quick { 2 * self.batch_size } else { self.batch_size / 2 }.min(MAX_BATCH).min(fair_share).max(1);
        self.batch = self.dispatch.claim(self.batch_size);
        if !self.batch.is_empty() {
            let (first, [x, y, _]) = (self.batch.start, self.dispatch.kernel.grid.map(u64::from));
            self.next_id = [first % x, first / x % y, first / x / y].map(|index| index as u32);
            self.next_unit = (first % u64::from(config.compute_units.get())) as u32;
        }
    }

    /// Gives each wave of a workgroup one turn. Says whether any of them polled.
    #[inline(always)]
    fn round(&mut self, workgroup: &mut Workgroup) -> Result<bool, Stop> {
        (self.runner.context.lds, self.runner.context.barrier) = (workgroup.lds(), workgroup.barrier);
        let mut polled = false;
        let mut index = 0;
        loop {
            if index == workgroup.live {
                if workgroup.started == workgroup.wave_count {
                    break;
                }
                self.start_wave(workgroup)?;
            }
            let (wave, activity) = &mut workgroup.waves[index];
            if *activity == Activity::AtBarrier && self.runner.context.barrier.holds_back(wave) {
                index += 1;
                continue;
            }
            let exit = self.runner.turn(wave);
            // Compiled code may have ended this wave, and gone on with later ones in its place.
            let passed = (wave.index + 1).saturating_sub(workgroup.started);
            workgroup.started += passed;
            self.runner.context.barrier.members -= passed;
            *activity = match exit {
                Exit::End => {
                    self.runner.context.tell(wave, |observer, wave| observer.wave_ends(wave));
                    self.runner.context.barrier.leave(wave);
                    retire(&mut workgroup.waves[index..workgroup.live]);
                    workgroup.live -= 1;
                    continue;
                }
                Exit::Barrier => Activity::AtBarrier,
                Exit::Poll => Activity::Polling,
                Exit::Jump | Exit::Yield => Activity::Running,
                Exit::Fault => return Err(self.fault(workgroup, index)),
            };
            polled |= *activity == Activity::Polling;
            index += 1;
        }
        workgroup.barrier = self.runner.context.barrier;
        self.spent_turns += 1;
        Ok(polled)
    }

    #[cold]
    fn fault(&mut self, workgroup: &mut Workgroup, index: usize) -> Stop {
        self.runner.context.tell(&mut workgroup.waves[index].0, |observer, wave| observer.wave_faults(wave));
        let wave = &workgroup.waves[index].0;
        let (fault, lane) = self.runner.context.fault.take().unwrap_or((Fault::BadJump { target: wave.pc }, None));
        Stop::Fault { place: workgroup.place(wave, lane), fault }
    }

    #[inline(always)]
    fn start_wave(&mut self, workgroup: &mut Workgroup) -> Result<(), PacketError> {
        let kernel = &self.dispatch.kernel;
        if workgroup.started == 0 {
            self.runner.prepare(workgroup);
        }
        let (seat, observed) = (workgroup.seat(), workgroup.observed);
        let scratch = self.runner.context.scratch_stride as usize * kernel.entry.wave_size.lanes() as usize;
        let wave = workgroup.add_wave(scratch).map_err(|_| PacketError::OutOfMemory)?;
        kernel.start(wave, seat, &self.runner.ids);
        (wave.resume, wave.watch.is_on) = (Some(self.runner.entry), false);
        if let Some(workgroup) = observed {
            wave.resume = self.observed_entry;
            wave.watch = Watch { is_on: true, attention: Tags::ALL, token: workgroup as usize };
            let origin = Origin { workgroup, wave: seat.index, waves: seat.wave_count };
            self.runner.context.tell(wave, |observer, wave| observer.wave_starts(wave, origin));
        }
        Ok(())
    }
}
