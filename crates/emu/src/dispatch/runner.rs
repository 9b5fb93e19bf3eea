//! Gives a wave its turn: follows it from block to block, and into compiled code where there is any.

use super::Dispatch;
use super::kernel::Kernel;
use super::workgroup::{Seat, Workgroup};
use crate::Fault;
use crate::exec::{Context, Exit, StepPointer};
use crate::jit::{Function, Launch, OwnedFrame, Start};
use crate::mode::Mode;
use crate::translate::Entry;
use crate::wave::{OwnedWave, Wave};

/// The jumps that a wave may take before the next has its turn.
const TURN: u32 = 1024;
const JUMP_CACHE: usize = 64;

/// Where a jump led. Its function lives in a region that the context holds.
#[derive(Clone, Copy)]
struct Landing {
    entry: Entry,
    step: StepPointer,
    function: Option<*const Function>,
}

pub struct Runner<'a> {
    dispatch: &'a Dispatch<'a>,
    pub context: Context<'a>,
    /// Where the waves of the newest workgroup start.
    pub entry: StepPointer,
    interpreted_entry: StepPointer,
    /// The packed ids of the work-items in a workgroup of this size.
    size: [u32; 3],
    pub ids: [u32; 1024],
    /// The kernel, for that size.
    function: Option<&'a Function>,
    /// The blocks that have run since the function last heard.
    heat: u64,
    jumps: [Option<Landing>; JUMP_CACHE],
}

impl<'a> Runner<'a> {
    pub fn new(dispatch: &'a Dispatch<'a>, context: Context<'a>) -> Self {
        let entry = dispatch.kernel.code.block(dispatch.kernel.entry, dispatch.device.config());
        let (size, ids, jumps) = ([0; 3], [0; _], [None; _]);
        Self { dispatch, context, entry, interpreted_entry: entry, size, ids, function: None, heat: 0, jumps }
    }

    /// Without a frame, no code is compiled. It must outlive the dispatch.
    pub fn lend(&mut self, frame: &mut OwnedFrame) {
        // What an earlier dispatch could use may have been freed since.
        (frame.spans, frame.polled) = ([[Default::default(); _]; 2], false);
        self.context.frame = &raw mut **frame;
    }

    /// Gets ready for the waves of a workgroup.
    #[inline(always)]
    pub fn prepare(&mut self, workgroup: &Workgroup) {
        if self.size != workgroup.size {
            self.resize(workgroup.size);
        }
        if let Some(function) = self.function {
            self.entry = function.step().unwrap_or_else(|| self.warm(function, workgroup.seat()));
            // SAFETY: there is no function without a frame, and no compiled code is running.
            unsafe { (*self.context.frame).waves += u64::from(workgroup.wave_count) };
        }
    }

    #[cold]
    fn resize(&mut self, size @ [width, height, depth]: [u32; 3]) {
        let Dispatch { device, kernel, .. } = self.dispatch;
        let ids =
            (0..depth).flat_map(|z| (0..height).flat_map(move |y| (0..width).map(move |x| z << 20 | y << 10 | x)));
        (self.size, self.ids) = (size, [0; _]);
        self.ids.iter_mut().zip(ids).for_each(|(slot, id)| *slot = id & kernel.id_mask);
        let start = Start::Launch { kernel_object: kernel.packet.kernel_object, size };
        self.function = kernel
            .code
            .code
            .functions
            .get(kernel.entry, start, device.config())
            .filter(|_| !self.context.frame.is_null());
    }

    #[inline(never)]
    fn warm(&mut self, function: &Function, seat: Seat) -> StepPointer {
        let Dispatch { kernel, host, .. } = self.dispatch;
        function.warm(std::mem::take(&mut self.heat), &kernel.code, *host, || observe_launch(kernel, seat, &self.ids));
        function.step().unwrap_or(self.interpreted_entry)
    }

    /// Reports the heat of the last workgroup, which may be the only one.
    pub fn finish(&mut self) {
        self.function.map(|function| function.add_heat(self.heat));
    }

    /// Runs a wave until it stops, or has used its turn, which it reports as a jump.
    #[inline(always)]
    pub fn turn(&mut self, wave: &mut Wave) -> Exit {
        let Some(mut step) = wave.resume else { return Exit::Fault };
        for blocks in 1..=TURN {
            // SAFETY: the step was translated for this device and wave size, and the kernel or the context holds its region.
            step = match unsafe { step.run(wave, &mut self.context) } {
                Some(next) => next,
                None => match self.context.exit {
                    Exit::Jump => match self.resolve(wave) {
                        Ok(next) => next,
                        Err(exit) => return exit,
                    },
                    exit => {
                        self.heat += u64::from(blocks);
                        return exit;
                    }
                },
            };
        }
        self.end_turn(wave, step);
        Exit::Jump
    }

    /// A wave that runs for long moves to compiled code from wherever it is.
    #[cold]
    fn end_turn(&mut self, wave: &mut Wave, step: StepPointer) {
        self.heat += u64::from(TURN);
        wave.resume = self.land(wave).and_then(|landing| self.compiled(landing, TURN)).or(Some(step));
    }

    /// Finds the code at the wave's `pc`.
    fn resolve(&mut self, wave: &mut Wave) -> Result<StepPointer, Exit> {
        let (from, link) = self.context.jump;
        let Some(landing) = self.land(wave) else {
            self.context.stop(wave, from, Fault::BadJump { target: wave.pc }, None);
            return Err(Exit::Fault);
        };
        if let Some(link) = link {
            // A link into another region could outlive its target.
            if self.context.region(wave.pc, false).is_some_and(|region| region.allocation.holds(from, 1)) {
                // SAFETY: the link lies in the block that the wave has just left, whose region is still held.
                unsafe { link.as_ref() }.set(landing.step);
            }
            return Ok(landing.step);
        }
        let step = self.compiled(landing, 1).unwrap_or(landing.step);
        // SAFETY: no compiled code is running.
        if unsafe { self.context.frame.as_mut() }.is_some_and(|frame| std::mem::take(&mut frame.polled)) {
            wave.resume = Some(step);
            return Err(Exit::Poll);
        }
        Ok(step)
    }

    fn land(&mut self, wave: &Wave) -> Option<Landing> {
        let entry = Entry { pc: wave.pc, mode: Mode::of(wave), wave_size: wave.size(), observed: wave.watch.is_on };
        let cached = &mut self.jumps[((entry.pc as usize / 4) ^ entry.mode.bits() as usize) % JUMP_CACHE];
        if cached.is_none_or(|landing| landing.entry != entry) {
            let (config, has_frame) = (self.dispatch.device.config(), !self.context.frame.is_null());
            let region = self.context.region(entry.pc, false).filter(|region| region.holds_code(entry.pc))?;
            let function =
                region.code.functions.get(entry, Start::Jump, config).filter(|_| has_frame).map(std::ptr::from_ref);
            *cached = Some(Landing { entry, step: region.block(entry, config), function });
        }
        *cached
    }

    fn compiled(&mut self, landing: Landing, heat: u32) -> Option<StepPointer> {
        // SAFETY: see `Landing`. There is no function without a frame, and no compiled code is running.
        let function = unsafe {
            let function = &*landing.function?;
            (*self.context.frame).waves += 1;
            function
        };
        function.step().or_else(|| {
            function.warm(
                heat.into(),
                self.context.region(landing.entry.pc, false)?,
                self.dispatch.host,
                Launch::default,
            );
            function.step()
        })
    }
}

/// What all the waves of such a workgroup have in common when they start.
fn observe_launch(kernel: &Kernel, seat: Seat, ids: &[u32; 1024]) -> Launch {
    let Ok(mut wave) = OwnedWave::new() else { return Launch::default() };
    wave.set_size(kernel.entry.wave_size);
    Launch::observe(&mut wave, seat.wave_count, |wave, index| kernel.start(wave, Seat { index, ..seat }, ids))
}
