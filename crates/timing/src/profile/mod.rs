//! Profiles a dispatch that an emulator runs.
//!
//! Workgroups go round the units of the card, so the first unit gets those whose index is a multiple of their number.
//! A [`Recorder`] is told what those do. It then times them, and gives a [`Profile`].

mod accesses;
mod att;
mod footprint;
mod record;
mod seats;

pub use accesses::Space;
use att::Tokens;
pub use record::{Recorder, WaveId};
use wavetank_object::Kernel;
use wavetank_trace::Cycle;
use wavetank_trace::modelled::{InstructionFigures, Modelled};
use wavetank_trace::token::WriteError;

use crate::machine::Machine;
use crate::op::{Flops, Port};
use crate::stream::Program;
use crate::unit::{FarCycles, Issue, Launch, SIMDS, Unit};

/// A dispatch, as the model needs to know it.
#[derive(Clone, Copy)]
pub struct Dispatch<'a> {
    /// The target.
    pub machine: Machine,
    /// The units of four SIMDs that share its workgroups.
    pub units: u32,
    /// The kernel.
    pub kernel: &'a Kernel,
    /// The id of its code object in the trace, which is not 0.
    pub code_object: u32,
    /// How many workgroups there are.
    pub workgroups: u64,
    /// The work-items of each.
    pub workgroup_size: [u32; 3],
    /// The LDS of each, static and dynamic.
    pub lds_bytes: u32,
}

impl Dispatch<'_> {
    fn lanes(&self) -> u32 {
        self.kernel.descriptor.wave_size().lanes()
    }

    fn work_items(&self) -> u32 {
        self.workgroup_size.iter().product()
    }

    fn waves_per_group(&self) -> u32 {
        self.work_items().div_ceil(self.lanes()).max(1)
    }
}

/// A timed dispatch.
pub struct Profile {
    /// What goes beside the trace. Its `dispatch` is for the caller to fill in.
    pub modelled: Modelled,
    /// The thread trace of the first unit, in the target's own format.
    pub trace: Vec<u8>,
}

impl Recorder<'_> {
    /// Times what was recorded, and writes its trace.
    pub fn profile(self) -> Result<Profile, WriteError> {
        let mut tokens = Tokens::new(&self.dispatch, &self.program);
        let modelled = self.time(Some(&mut tokens));
        Ok(Profile { modelled, trace: tokens.write()? })
    }

    /// Times what was recorded.
    pub fn estimate(self) -> Modelled {
        self.time(None)
    }

    fn time(&self, tokens: Option<&mut Tokens<'_>>) -> Modelled {
        let Dispatch { machine, workgroups, units, kernel, .. } = self.dispatch;
        let (card, timed) = (machine.card, self.timed_groups().count().max(1) as f64);
        // From the timed workgroups to the whole dispatch, and to the work of the busiest unit.
        let ((mean, longest), per_unit) = (self.imbalance(), workgroups.div_ceil(units.into()) as f64);
        let (to_dispatch, to_unit) = (mean * workgroups as f64 / timed, longest.max(mean * per_unit) / timed);

        // Over the dispatch, the lines that are new to a unit take as long as memory needs for the bytes of all units.
        let memory_lines = self.footprint.lines(to_dispatch);
        let own_lines = self.footprint.touched().max(1) as f64 * to_unit;
        let line_cycles = machine.memory_line_cycles() * memory_lines / own_lines;
        let far = FarCycles { usual: line_cycles, streamed: line_cycles };

        let mut figures = self.figures.clone();
        let span = self.run(far, &mut figures, tokens) as f64;
        // Only the first workgroups wait for cold caches.
        let cold = ((machine.fitted.first_fetch + machine.fitted.kernarg) as f64).min(span / 2.0);
        let kernel_cycles = cold + (span - cold) * to_unit / self.recorded_share();

        let flops_per_cycle = count_flops(&self.program, &mut figures);
        let mut instructions: Vec<_> = figures.into_iter().skip(1).filter(|figures| figures.executions > 0).collect();
        instructions.sort_by_key(|figures| figures.address);
        Modelled {
            version: Modelled::VERSION,
            target: machine.processor.to_string(),
            card: if units == card.compute_units {
                card.name.to_owned()
            } else {
                format!("{} with {units} compute units", card.name)
            },
            dispatch: 0,
            kernel: kernel.name.clone(),
            error: machine.error,
            workgroups,
            timed_workgroups: timed as u64,
            truncated: self.recorded_share() < 1.0,
            kernel_cycles: kernel_cycles as u64,
            clock_hz: card.clock_hz(),
            flops: (instructions.iter().map(|figures| figures.flops).sum::<u64>() as f64 * to_dispatch).round() as u64,
            memory_bytes: memory_lines as u64 * u64::from(machine.core.line_bytes),
            peak_flops_per_second: flops_per_cycle * f64::from(units) * SIMDS as f64 * card.clock_hz() as f64,
            peak_bytes_per_second: card.bytes_per_second(),
            instructions,
        }
    }

    /// Runs the timed workgroups through one unit, and gives the time at which the last ends.
    fn run(&self, far: FarCycles, figures: &mut [InstructionFigures], mut tokens: Option<&mut Tokens<'_>>) -> Cycle {
        let core = self.dispatch.machine.core;
        let mut unit = Unit::new(&self.dispatch.machine, &self.program.ops, far);
        let [least, per_wave] = core.launch;
        let interval = least.max(per_wave * Cycle::from(self.dispatch.waves_per_group()));
        let mut groups = self.timed_groups();
        // A wave's id is its workgroup's seat.
        let mut running = vec![0; self.seats.len()];
        let (mut now, mut next_launch) = (0, 0);
        loop {
            while let Some(seat) = running.iter().position(|&waves| waves == 0)
                && let Some(group) = groups.next()
            {
                let first = next_launch.max(now + least);
                let starts = (first..).step_by(core.turn.max(2).into());
                let launches: Vec<_> = (group.iter().zip(&self.seats[seat]).zip(starts))
                    .map(|((wave, &place), start)| Launch {
                        id: seat,
                        place,
                        start,
                        stream: &wave.stream,
                        line_offset: 0,
                    })
                    .collect();
                if let Some(tokens) = &mut tokens {
                    launches.iter().zip(0..).for_each(|(launch, index)| tokens.start(launch, index));
                }
                (running[seat], next_launch) = (launches.len(), first + interval);
                unit.launch(launches);
            }
            let Some(ended) = unit.run(&mut |issue: &Issue| {
                figures[issue.op as usize].cache_hits += u64::from(issue.hits);
                tokens.iter_mut().for_each(|tokens| tokens.issue(issue));
            }) else {
                return now;
            };
            tokens.iter_mut().for_each(|tokens| tokens.end(&ended));
            running[ended.wave] -= 1;
            now = ended.time;
        }
    }
}

/// Fills in the operations of each instruction, and gives a SIMD's peak in a cycle for the kind that there is most of.
fn count_flops(program: &Program, figures: &mut [InstructionFigures]) -> f64 {
    let (mut vector, mut matrix, mut matrix_cycles) = (0, 0, 0);
    for ((op, instruction), figures) in program.ops.iter().zip(&program.instructions).zip(figures) {
        let Flops { per_lane, per_wave } = instruction.as_ref().map(Flops::of).unwrap_or_default();
        figures.flops = u64::from(per_lane) * figures.active_lanes + u64::from(per_wave) * figures.executions;
        if op.port == Port::Matrix {
            matrix += figures.flops;
            matrix_cycles += u64::from(op.cycles) * figures.executions;
        } else {
            vector += figures.flops;
        }
    }
    if matrix > vector { matrix as f64 / matrix_cycles as f64 } else { program.machine.core.vector_flops.into() }
}
