//! One thread's share of a dispatch.
//!
//! A worker normally holds one workgroup, whose waves take turns. It admits more only while all that it holds seem to
//! be waiting for a workgroup that has not begun, so memory does not grow with the grid.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::Dispatch;
use super::workgroup::Workgroup;
use crate::exec::{Context, Exit, Link, StepPointer};
use crate::mode::Mode;
use crate::translate::Entry;
use crate::wave::{OwnedWave, Wave};
use crate::{Activity, Fault, PacketError, Stop};

/// The jumps that a wave may take before the next has its turn.
const TURN: u32 = 1024;
/// A thread costs about this much to start, so shorter dispatches stay on the caller's.
const RECRUIT_AFTER: Duration = Duration::from_micros(100);
/// Workgroups are claimed in batches that take about this long, up to a limit.
const BATCH_TIME: Duration = Duration::from_micros(20);
const MAX_BATCH: u64 = 64;
/// Turns used up without any workgroup ending, after which one more is admitted. This serves the ways of waiting that
/// are not recognised as polling.
const PATIENCE: u32 = 2048;
/// No compute unit holds more waves.
const WAVES_PER_UNIT: usize = 64;
/// Of a worker's waves, as many as the largest workgroup has are kept for the next dispatch.
const KEPT_WAVES: usize = 32;
const JUMP_CACHE: usize = 64;

/// What outlives a dispatch, so that the next maps no memory.
#[derive(Default)]
pub struct Spares {
    /// The address of a page for the packet and the queue.
    pub runtime_page: Option<u64>,
    waves: Vec<OwnedWave>,
    workgroups: Vec<Workgroup>,
}

impl std::fmt::Debug for Spares {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Spares")
    }
}

pub struct Worker<'a> {
    dispatch: &'a Dispatch<'a>,
    spares: &'a mut Spares,
    context: Context<'a>,
    entry: StepPointer,
    /// Where recent indirect jumps led.
    jumps: [Option<(Entry, StepPointer)>; JUMP_CACHE],
    /// The packed ids of the work-items in a workgroup of this size.
    ids: ([u32; 3], [u32; 1024]),
    batch: Range<u64>,
    batch_size: u64,
    batch_began: Instant,
    /// The index in the grid of the batch's first workgroup, and its compute unit.
    next_id: [u32; 3],
    next_unit: u32,
    spent_turns: u32,
}

impl<'a> Worker<'a> {
    pub fn new(dispatch: &'a Dispatch<'a>, spares: &'a mut Spares) -> Self {
        let Dispatch { device, kernel, host, .. } = dispatch;
        let (generation, scratch) = (device.config().target.processor.generation(), kernel.packet.private_segment_size);
        Self {
            dispatch,
            spares,
            context: Context::new(device.memory(), *host, generation, scratch.next_multiple_of(4)),
            entry: kernel.code.block(kernel.entry, device.config()),
            jumps: [None; _],
            ids: ([0; 3], [0; _]),
            batch: 0..0,
            batch_size: 1,
            batch_began: Instant::now(),
            next_id: [0; 3],
            next_unit: 0,
            spent_turns: 0,
        }
    }

    /// Works until no workgroup is left. `recruit` starts another worker, and says whether to ask again.
    pub fn run(mut self, recruit: impl Fn() -> bool) -> Result<(), Stop> {
        let config = self.dispatch.device.config();
        let capacity = WAVES_PER_UNIT.saturating_mul(config.compute_units.get() as usize);
        let mut recruit_at = (config.threads.get() > 1).then(|| self.batch_began + RECRUIT_AFTER);
        let mut resident: Vec<Workgroup> = Vec::new();
        let (mut wanted, mut finished) = (1, 0);
        let outcome = loop {
            while resident.len() < wanted
                && let Some(workgroup) = self.admit()
            {
                resident.push(workgroup);
            }
            if resident.is_empty() || self.dispatch.halted.load(Relaxed) && !self.dispatch.control.is_cancelled() {
                break Ok(());
            }
            if self.dispatch.control.is_cancelled() {
                let waves = resident
                    .iter()
                    .flat_map(|group| group.waves.iter().map(|(wave, doing)| (group.place(wave, None), *doing)));
                break Err(Stop::Cancelled { waves: waves.collect() });
            }
            let all_polled = match resident.iter_mut().try_fold(true, |all, group| Ok(self.round(group)? & all)) {
                Ok(all_polled) => all_polled,
                Err(stop) => break Err(stop),
            };
            let before = resident.len();
            self.spares.workgroups.extend(resident.extract_if(.., |group| group.waves.is_empty()));
            wanted = resident.len().max(1);
            if resident.len() < before {
                (finished, self.spent_turns) = (finished + (before - resident.len()) as u64, 0);
                if self.batch.is_empty() {
                    self.dispatch.control.finish(std::mem::take(&mut finished));
                }
            } else if all_polled || self.spent_turns >= PATIENCE {
                (self.spent_turns, self.batch_size) = (0, 1);
                if resident.iter().map(|group| group.wave_count as usize).sum::<usize>() < capacity {
                    wanted += 1 + if all_polled { wanted / 4 } else { 0 };
                }
                std::thread::yield_now();
            }
            if recruit_at.is_some_and(|time| Instant::now() >= time) {
                recruit_at = recruit().then(|| Instant::now() + RECRUIT_AFTER);
            }
        };
        self.dispatch.control.finish(finished);
        self.spares.waves.truncate(KEPT_WAVES);
        self.spares.workgroups.truncate(1);
        outcome
    }

    #[inline(always)]
    fn admit(&mut self) -> Option<Workgroup> {
        if self.batch.is_empty() {
            self.claim_batch();
        }
        self.batch.next()?;
        let mut workgroup = self.spares.workgroups.pop().unwrap_or_default();
        workgroup.become_next(&self.dispatch.kernel, self.next_id, self.next_unit);
        for (index, &count) in self.next_id.iter_mut().zip(&self.dispatch.kernel.grid) {
            *index = if *index + 1 < count { *index + 1 } else { 0 };
            if *index != 0 {
                break;
            }
        }
        let units = self.dispatch.device.config().compute_units.get();
        self.next_unit = if self.next_unit + 1 < units { self.next_unit + 1 } else { 0 };
        Some(workgroup)
    }

    fn claim_batch(&mut self) {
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
        (self.context.lds, self.context.barrier) = (workgroup.lds(), workgroup.barrier);
        let mut polled = false;
        let mut index = 0;
        loop {
            if index == workgroup.waves.len() {
                if workgroup.started == workgroup.wave_count {
                    break;
                }
                let wave = self.start_wave(workgroup)?;
                workgroup.waves.push((wave, Activity::Running));
            }
            let (wave, activity) = &mut workgroup.waves[index];
            if *activity == Activity::AtBarrier && self.context.barrier.holds_back(wave) {
                index += 1;
                continue;
            }
            *activity = match self.turn(wave) {
                Exit::End => {
                    self.context.barrier.leave(wave);
                    self.spares.waves.push(workgroup.waves.remove(index).0);
                    continue;
                }
                Exit::Barrier => Activity::AtBarrier,
                Exit::Poll => Activity::Polling,
                Exit::Jump { .. } => Activity::Running,
                Exit::Fault => return Err(self.fault(workgroup, index)),
            };
            polled |= *activity == Activity::Polling;
            index += 1;
        }
        workgroup.barrier = self.context.barrier;
        self.spent_turns += 1;
        Ok(polled)
    }

    #[cold]
    fn fault(&mut self, workgroup: &Workgroup, index: usize) -> Stop {
        let wave = &workgroup.waves[index].0;
        let (fault, lane) = self.context.fault.take().unwrap_or((Fault::BadJump { target: wave.pc }, None));
        Stop::Fault { place: workgroup.place(wave, lane), fault }
    }

    #[inline(always)]
    fn start_wave(&mut self, workgroup: &mut Workgroup) -> Result<OwnedWave, PacketError> {
        let kernel = &self.dispatch.kernel;
        if self.ids.0 != workgroup.size {
            self.number_work_items(workgroup);
        }
        let mut wave = self.spares.waves.pop().map_or_else(OwnedWave::new, Ok).map_err(|_| PacketError::OutOfMemory)?;
        let scratch = self.context.scratch_stride as usize * kernel.entry.wave_size.lanes() as usize;
        wave.reserve_scratch(scratch).map_err(|_| PacketError::OutOfMemory)?;
        kernel.start(&mut wave, workgroup, workgroup.started, &self.ids.1);
        wave.resume = Some(self.entry);
        workgroup.started += 1;
        Ok(wave)
    }

    #[cold]
    fn number_work_items(&mut self, workgroup: &Workgroup) {
        let [width, height, depth] = workgroup.size;
        let ids =
            (0..depth).flat_map(|z| (0..height).flat_map(move |y| (0..width).map(move |x| z << 20 | y << 10 | x)));
        self.ids = (workgroup.size, [0; _]);
        self.ids.1.iter_mut().zip(ids).for_each(|(slot, id)| *slot = id & self.dispatch.kernel.id_mask);
    }

    /// Runs a wave until it stops, or has used its turn, which it reports as a jump.
    #[inline(always)]
    fn turn(&mut self, wave: &mut Wave) -> Exit {
        let Some(mut step) = wave.resume else { return Exit::Fault };
        for _ in 0..TURN {
            // SAFETY: the step was translated for this device and wave size, and the kernel or the context holds its region.
            step = match unsafe { step.run(wave, &mut self.context) } {
                Some(next) => next,
                None => match self.context.exit {
                    Exit::Jump { from, link } => match self.resolve(wave, from, link) {
                        Some(next) => next,
                        None => return Exit::Fault,
                    },
                    exit => return exit,
                },
            };
        }
        wave.resume = Some(step);
        Exit::Jump { from: wave.pc, link: None }
    }

    /// Finds the code at the wave's `pc`.
    fn resolve(&mut self, wave: &mut Wave, from: u64, link: Option<NonNull<Link>>) -> Option<StepPointer> {
        let entry = Entry { pc: wave.pc, mode: Mode::of(wave), wave_size: wave.size() };
        let cached = &mut self.jumps[((entry.pc as usize / 4) ^ entry.mode.bits() as usize) % JUMP_CACHE];
        if let (None, Some((known, step))) = (link, *cached)
            && known == entry
        {
            return Some(step);
        }
        let region = self.context.region(entry.pc, false);
        let Some(region) = region.filter(|region| entry.pc.is_multiple_of(4) && region.allocation.holds(entry.pc, 4))
        else {
            self.context.stop(wave, from, Fault::BadJump { target: entry.pc }, None);
            return None;
        };
        let step = region.block(entry, self.dispatch.device.config());
        *cached = Some((entry, step));
        // A link into another region could outlive its target.
        if let Some(link) = link.filter(|_| region.allocation.holds(from, 1)) {
            // SAFETY: the link lies in the block that the wave has just left, whose region is still held.
            unsafe { link.as_ref() }.set(step);
        }
        Some(step)
    }
}
