//! One version of a function's machine code, and the step that runs it.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use memmap2::{Mmap, MmapMut};

use super::frame::Frame;
use super::front::{Exit, Guess, Guesses, Launch, Program, Translation, translate};
use super::function::Function;
use super::ir::{Label, Unit};
use super::x86::{self, Stop};
use crate::Backend;
use crate::exec::{self, Action, Block, Branch, Condition, Context, Flow, StepPointer};
use crate::simd::Lanes;
use crate::wave::Wave;

/// The loop headers that a wave may pass before the next has its turn.
const TURN: i32 = 4096;

pub struct Compiled {
    pub(super) function: *const Function,
    /// Never writable once it is executable.
    pages: Mmap,
    pub(super) origin: u64,
    labels: Vec<usize>,
    pub(super) restore: usize,
    pub(super) units: Vec<Unit>,
    pub(super) exits: Vec<Exit>,
    /// For each exit that is a guard's: what it leaves behind, and how often it has failed of late.
    pub(super) stops: Vec<(Stop, AtomicU32)>,
    /// For each unit at which a wave starts or resumes, the step that enters it.
    entrances: Vec<Option<Block>>,
    /// What the code calls.
    _steps: Vec<Block>,
}

// SAFETY: the function outlives its versions and is shared among threads itself. All else that changes is atomic.
unsafe impl Send for Compiled {}
// SAFETY: as for `Send`.
unsafe impl Sync for Compiled {}

impl Compiled {
    /// Gives nothing if the code is too large for the frame, or the host allows no new code.
    pub fn new(function: &Function, program: Program, start: &Launch, guesses: Guesses) -> Option<Box<Self>> {
        let (backend, wave_size) = (function.config.backend, program.wave_size);
        let wide = backend == Backend::Avx512;
        let Translation { mut units, order, exits, steps } =
            translate(&program, start, guesses, if wide { 16 } else { 8 });
        let last = Branch { pc: 0, target: 0, condition: Condition::Always };
        let mut uops: Vec<Vec<_>> = program
            .instructions
            .into_iter()
            .map(|instruction| instruction.uops.into_iter().map(Some).collect())
            .collect();
        let step = |&(instruction, uop): &(usize, usize)| {
            Block::new(uops[instruction][uop].take().into_iter().collect(), last, backend, wave_size)
        };
        let steps: Vec<Block> = steps.iter().map(step).collect();
        let arguments: Vec<u64> = steps.iter().map(|block| block.entry().address()).collect();
        let code = x86::compile(&units, &order, wide, (interpret, &arguments))?;

        let mut pages = MmapMut::map_anon(code.bytes.len()).ok()?;
        pages.copy_from_slice(&code.bytes);
        let pages = pages.make_exec().ok()?;
        let mut stops: Vec<_> = exits.iter().map(|_| Default::default()).collect();
        code.stops.into_iter().for_each(|(exit, stop)| stops[exit as usize] = (stop, AtomicU32::new(0)));
        units.iter_mut().for_each(|unit| unit.graph.freeze());
        let (origin, entrances) = (pages.as_ptr() as u64 + code.origin as u64, units.iter().map(|_| None).collect());
        let (labels, restore) = (code.labels, code.restore);
        let mut this =
            Box::new(Self { function, pages, origin, labels, restore, units, exits, stops, entrances, _steps: steps });
        let resumed = this.exits.iter().filter_map(|exit| match *exit {
            Exit::Barrier { resume, .. } | Exit::Turn { resume, .. } => Some(resume),
            _ => None,
        });
        for label in resumed.chain([0]).collect::<Vec<_>>() {
            this.entrances[label] =
                Some(Block::of(Entrance { compiled: &raw const *this, address: this.address(label) }));
        }
        Some(this)
    }

    #[inline(always)]
    fn address(&self, label: Label) -> u64 {
        self.origin + self.labels[label] as u64
    }

    #[inline(always)]
    fn entrance(&self, label: Label) -> Option<StepPointer> {
        self.entrances[label].as_ref().map(Block::entry)
    }

    #[inline(always)]
    pub fn entry(&self) -> Option<StepPointer> {
        self.entrance(0)
    }

    /// Where its machine code lies.
    pub fn addresses(&self) -> Range<u64> {
        self.origin..self.pages.as_ptr_range().end as u64
    }

    pub(super) fn failing_guesses(&self) -> impl Iterator<Item = (u64, Guess)> {
        self.exits.iter().zip(&self.stops).filter_map(|(exit, (_, failures))| match exit {
            Exit::Guard { entry, guess, .. } if failures.load(Relaxed) > 0 => Some((entry.pc, *guess)),
            _ => None,
        })
    }

    /// Runs a wave from an address in the code until it must go back to the scheduler.
    #[inline(always)]
    fn run(&self, mut address: u64, wave: &mut Wave, context: &mut Context<'_>) -> Flow {
        let frame = context.frame;
        // SAFETY: a worker that runs compiled code has a frame, which nothing else uses meanwhile.
        unsafe { ((*frame).budget, (*frame).lds, (*frame).context) = (TURN, context.lds, (&raw mut *context).cast()) };
        loop {
            // SAFETY: the address is a unit's at which no host register is live, or where a guard's are restored.
            let code = unsafe { x86::enter(address, wave, frame) } as usize;
            context.exit = match self.exits[code] {
                Exit::End => exec::Exit::End,
                Exit::Barrier { signals, pc, resume } => {
                    if signals {
                        context.barrier.signal(wave);
                    }
                    if !context.barrier.holds_back(wave) {
                        address = self.address(resume);
                        continue;
                    }
                    (wave.pc, wave.resume) = (pc, self.entrance(resume));
                    exec::Exit::Barrier
                }
                _ => match self.leave(code, wave, context) {
                    Ok(flow) => return flow,
                    Err(retry) => {
                        address = retry;
                        continue;
                    }
                },
            };
            return Flow::Leave(None);
        }
    }

    /// Follows one of the rarer exits, or gives the address at which the code goes on.
    #[inline(never)]
    fn leave(&self, code: usize, wave: &mut Wave, context: &mut Context<'_>) -> Result<Flow, u64> {
        context.exit = match self.exits[code] {
            Exit::Turn { pc, resume } => {
                // The scheduler starts the remaining waves meanwhile.
                (wave.pc, wave.resume, wave.successors) = (pc, self.entrance(resume), 0);
                // SAFETY: as in `run`.
                let polled = std::mem::take(unsafe { &mut (*context.frame).polled });
                if polled { exec::Exit::Poll } else { exec::Exit::Yield }
            }
            Exit::Jump { pc, target } => {
                (wave.pc, context.jump) = (wave.pair(target), (pc, None));
                exec::Exit::Jump
            }
            Exit::Interpret(entry) => return Ok(self.hand_to_interpreter(entry, wave, context)),
            Exit::Guard { .. } => return self.recover(code, wave, context),
            _ => exec::Exit::Fault,
        };
        Ok(Flow::Leave(None))
    }
}

struct Entrance {
    compiled: *const Compiled,
    address: u64,
}

impl Action for Entrance {
    const VECTORISED: bool = false;

    #[inline(always)]
    fn run<V: Lanes>(&self, wave: &mut Wave, context: &mut Context<'_>) -> Flow {
        // SAFETY: this step is a part of what it points to.
        unsafe { &*self.compiled }.run(self.address, wave, context)
    }
}

/// Runs a block of one micro-operation. A wave that polls goes on to the head of its loop, and yields there.
unsafe extern "C" fn interpret(frame: *mut Frame, wave: *mut Wave, step: u64) -> bool {
    // SAFETY: compiled code passes on the frame and the wave that `run` gave it, and one of its own steps.
    unsafe {
        let (wave, context) = (&mut *wave, &mut *(*frame).context.cast::<Context<'_>>());
        let mut step = Some(StepPointer::at(step));
        while let Some(next) = step {
            next.run(wave, context);
            if !matches!(context.exit, exec::Exit::Poll) {
                break;
            }
            ((*frame).polled, (*frame).budget, step) = (true, 0, wave.resume);
        }
        !matches!(context.exit, exec::Exit::Fault)
    }
}
