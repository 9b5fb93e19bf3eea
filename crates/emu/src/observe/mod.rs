//! Lets a checker or a profiler watch a dispatch.
//!
//! An observed wave runs a translation of its own, with probes between the steps. So other waves pay nothing. A probe
//! calls the observer only if its [`Tags`] meet the wave's, which lets an observer skip most instructions cheaply.
//!
//! An observed dispatch runs on the caller's thread alone, so it takes the same course every time.

mod access;
mod probe;
mod site;
mod view;

pub use access::{AddressSpace, MemoryAccess};
pub(crate) use probe::{Probe, Watch, insert_probes};
pub(crate) use site::Sites;
pub use site::{Site, Tags};
pub use view::WaveView;

use crate::DispatchPacket;

/// What to do with a workgroup.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    /// Run it under the observer.
    Observe,
    /// Run it at full speed.
    Run,
    /// Count it as finished without running it.
    Skip,
}

/// Whether a wave keeps its turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// It goes on.
    Go,
    /// The other waves run before it executes the instruction.
    Yield,
}

/// What the scheduler does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It goes on as usual.
    Go,
    /// It starts one more workgroup beside those that are resident, if there is room.
    Admit,
    /// It makes every observed wave attend to [`Tags::ALL`].
    Attend,
    /// It ends the dispatch as [cancelled](crate::Stop::Cancelled).
    Stop,
}

/// A wave's place in the grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Origin {
    /// The flat index of its workgroup, in which X runs fastest.
    pub workgroup: u64,
    /// Its index in the workgroup.
    pub wave: u32,
    /// How many waves the workgroup has. They start in order, and one may end before the next starts.
    pub waves: u32,
}

/// Watches one dispatch, through [`Device::observe`](crate::Device::observe).
pub trait Observer {
    /// The packet has been accepted. `entry` is the address of the kernel's first instruction.
    fn dispatch_starts(&mut self, _packet: &DispatchPacket, _entry: u64) {}

    /// Whether a global access outside every allocation reads zeros or is dropped, instead of ending the dispatch.
    fn forgives_bad_addresses(&self) -> bool {
        false
    }

    /// Called once for each workgroup, in the order of their flat indices.
    fn choose(&mut self, _workgroup: u64) -> Choice {
        Choice::Observe
    }

    /// A wave has its first registers. It attends to [`Tags::ALL`] unless this changes that.
    fn wave_starts(&mut self, wave: &mut WaveView<'_, '_>, origin: Origin);

    /// A wave is about to execute an instruction.
    fn instruction(&mut self, wave: &mut WaveView<'_, '_>, site: &Site) -> Pace;

    /// The instruction is about to access memory, and the wave attends to [`Tags::EVENTS`].
    ///
    /// One instruction may make several accesses, or none if no lane takes part.
    fn access(&mut self, _wave: &mut WaveView<'_, '_>, _site: &Site, _access: &MemoryAccess) {}

    /// A wave that attends to [`Tags::EVENTS`] has got past the wait of a barrier.
    fn barrier_passed(&mut self, _wave: &mut WaveView<'_, '_>, _site: &Site) {}

    /// A wave has executed `s_endpgm`.
    fn wave_ends(&mut self, _wave: &mut WaveView<'_, '_>) {}

    /// A wave has faulted, which ends the dispatch.
    fn wave_faults(&mut self, _wave: &mut WaveView<'_, '_>) {}

    /// Every resident wave has had a turn. `can_admit` says whether another workgroup waits and has room.
    fn round_ends(&mut self, _can_admit: bool) -> Verdict {
        Verdict::Go
    }
}
