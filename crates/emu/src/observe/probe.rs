//! The steps that call the observer.

use std::ptr::NonNull;

use super::access::{each_scalar_access, each_vector_access};
use super::{Observer, Pace, Site, Tags, WaveView};
use crate::exec::{Action, Context, Exit, Flow, MemoryUop, ScalarLoad, Steps, TensorUop, Transfer};
use crate::simd::Lanes;
use crate::uop::Uop;
use crate::wave::Wave;

/// An observer's part of a wave's state. All zeros is a valid value.
#[derive(Clone, Copy, Default)]
pub(crate) struct Watch {
    /// The wave runs the translation with probes.
    pub is_on: bool,
    pub attention: Tags,
    pub token: usize,
}

/// A site that the region of the probe's block keeps alive.
#[derive(Clone, Copy)]
pub(crate) struct SitePointer(NonNull<Site>);

impl SitePointer {
    #[inline(always)]
    fn get(&self) -> &Site {
        // SAFETY: a step runs only while its region is held, and a region drops no site.
        unsafe { self.0.as_ref() }
    }
}

pub(crate) enum Probe {
    Instruction(SitePointer),
    /// With the offset in each lane's data at which the access begins.
    Vector(SitePointer, MemoryUop, u32),
    Scalar(SitePointer, ScalarLoad),
    Tensor(SitePointer, TensorUop),
    BarrierPassed(SitePointer),
}

/// Puts probes among the micro-operations of one instruction, which begin at `first`.
pub(crate) fn insert_probes(uops: &mut Vec<Uop>, first: usize, site: &Site) {
    let (own, pointer) = (uops.split_off(first), SitePointer(NonNull::from(site)));
    uops.push(Uop::Probe(Probe::Instruction(pointer)));
    let mut moved = [0; 2];
    for uop in own {
        match uop {
            Uop::Memory(access) => {
                let moved = &mut moved[usize::from(matches!(access.transfer, Transfer::Store))];
                uops.push(Uop::Probe(Probe::Vector(pointer, access, *moved)));
                *moved += u32::from(access.bytes);
            }
            Uop::ScalarLoad(load) => uops.push(Uop::Probe(Probe::Scalar(pointer, load))),
            Uop::Tensor(transfer) => uops.push(Uop::Probe(Probe::Tensor(pointer, transfer))),
            _ => {}
        }
        uops.push(uop);
    }
    if matches!(site.instruction.mnemonic(), "s_barrier" | "s_barrier_wait") {
        uops.push(Uop::Probe(Probe::BarrierPassed(pointer)));
    }
}

impl Probe {
    pub fn push(self, steps: &mut Steps) {
        match self {
            Self::Instruction(site) => {
                steps.push_with_shortcut(Unattended(site.get().tags), self);
            }
            _ => steps.push_with_shortcut(Unattended(Tags::EVENTS), self),
        }
    }
}

/// Skips a probe that the wave does not attend to.
struct Unattended(Tags);

impl crate::exec::Shortcut for Unattended {
    type Slow = Probe;
    const VECTORISED: bool = true;

    #[inline(always)]
    fn attempt<V: Lanes>(&self, wave: &mut Wave, _: &Context<'_>) -> bool {
        !self.0.meets(&wave.watch.attention)
    }
}

impl Action for Probe {
    // For the sake of the loops over the lanes' addresses.
    const VECTORISED: bool = true;
    const HEAVY: bool = true;

    #[inline(always)]
    fn run<V: Lanes>(&self, wave: &mut Wave, context: &mut Context<'_>) -> Flow {
        let Some(observer) = context.observer.take() else { return Flow::Next };
        let (mut view, mut flow) = (WaveView { wave, context }, Flow::Next);
        match self {
            Self::Instruction(site) => {
                if observer.instruction(&mut view, site.get()) == Pace::Yield {
                    flow = context.pause(wave, site.get().pc, Exit::Yield);
                }
            }
            Self::Vector(site, uop, position) => {
                each_vector_access(&mut view, uop, *position, &mut |view, access| {
                    observer.access(view, site.get(), access)
                });
            }
            Self::Scalar(site, load) => {
                each_scalar_access(&mut view, load, |view, access| observer.access(view, site.get(), access));
            }
            // It loads too, since the observer may ask what each store is about to write.
            Self::Tensor(site, transfer) => {
                flow = transfer.accesses(wave, context, |uop, wave, context| {
                    let mut view = WaveView { wave, context };
                    each_vector_access(&mut view, uop, 0, &mut |view, access| {
                        observer.access(view, site.get(), access)
                    });
                    if matches!(uop.transfer, Transfer::Load { .. }) { uop.perform(wave, context) } else { Flow::Next }
                });
            }
            Self::BarrierPassed(site) => observer.barrier_passed(&mut view, site.get()),
        }
        context.observer = Some(observer);
        flow
    }
}

impl Context<'_> {
    /// Calls the observer about a wave that it watches.
    #[inline(always)]
    pub(crate) fn tell(&mut self, wave: &mut Wave, call: impl FnOnce(&mut dyn Observer, &mut WaveView<'_, '_>)) {
        if wave.watch.is_on
            && let Some(observer) = self.observer.take()
        {
            call(observer, &mut WaveView { wave, context: self });
            self.observer = Some(observer);
        }
    }
}
