//! From the control graph to assembly: selection, scheduling, register allocation, and then waits and wait states.

mod allocate;
mod arithmetic;
mod code;
mod emit;
mod listing;
mod liveness;
mod memory;
mod mend;
mod schedule;
mod select;
mod streams;

use crate::error::{Result, require};
use crate::graph::{ControlGraph, RegisterType};
use crate::target::Gpu;
use crate::{Expr, SchedulerProcedure, Tuning};
pub use code::Dependency;
pub use listing::{AllocationState, Listing, RegisterLiveState};
use liveness::Liveness;

/// The registers above those that are live that scheduling should have, even if fewer waves then fit.
const HEADROOM: u32 = 24;
/// What alignment may waste.
const SLACK: u32 = 4;

/// Gives the listing, without its waits, and the kernel's arguments.
pub fn compile(gpu: &Gpu, graph: &ControlGraph, tuning: &Tuning, threads: u32) -> Result<(Listing, Vec<Expr>)> {
    let (code, arguments) = select::select(gpu, graph, tuning)?;
    let liveness = Liveness::new(&code);
    let [vgprs, sgprs] = liveness.peaks(&code);
    let sums = code.registers.iter().filter(|register| register.file == RegisterType::Accumulator);
    let agprs = sums.map(|register| register.dwords).sum();
    let (vgpr_limit, agpr_limit) = gpu.register_limits(threads, agprs);
    let limits = [vgpr_limit, gpu.processor.capabilities().addressable_sgprs, agpr_limit];
    let check = |needed: [u32; 3]| {
        for (index, name) in [(2, "AGPRs"), (0, "VGPRs"), (1, "SGPRs")] {
            let (needed, limit, processor) = (needed[index], limits[index], gpu.processor);
            let beside = if index == 0 && agprs > 0 { format!(" beside {agprs} AGPRs") } else { String::new() };
            require!(
                needed <= limit,
                Limit,
                "the kernel needs {needed} {name}{beside}, and in a workgroup of {threads} {processor} allows {limit}"
            );
        }
        Ok(())
    };
    check([vgprs, sgprs, agprs])?;

    // Scheduling may use all the registers that it can have without losing a wave.
    let shared = if gpu.processor.capabilities().unified_register_file { agprs } else { 0 };
    let waves = gpu.processor.waves_per_simd(gpu.wave_size, (vgprs + HEADROOM).max(agprs - shared) + shared, 0);
    let room = gpu.vector_registers(waves).saturating_sub(shared).min(vgpr_limit).saturating_sub(SLACK).max(vgprs);
    let mut attempts =
        vec![(room, tuning.scheduler), ((room + vgprs) / 2, tuning.scheduler), (vgprs, tuning.scheduler)];
    attempts.dedup();
    for (room, scheduler) in attempts {
        let budget = [room, (limits[1] - 4 * SLACK).max(sgprs)];
        let code = schedule::schedule(&code, &liveness, tuning, scheduler, budget);
        let allocation = allocate::allocate(&code, &liveness, tuning.allocator);
        if check(allocation.used).is_ok() {
            return Ok((Listing::new(gpu, code, liveness, allocation), arguments));
        }
    }
    let code = schedule::schedule(&code, &liveness, tuning, SchedulerProcedure::Sequential, [vgprs, sgprs]);
    let allocation = allocate::allocate(&code, &liveness, tuning.allocator);
    check(allocation.used)?;
    Ok((Listing::new(gpu, code, liveness, allocation), arguments))
}
