//! The steps that call the observer.

use std::marker::PhantomData;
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
    /// The frequent probes are steps of their own, which the host predicts better than it does a `match`.
    pub fn push(self, steps: &mut Steps) {
        match self {
            Self::Instruction(site) => push(steps, site.get().tags, InstructionProbe(site)),
            Self::Vector(site, uop, position) => push(steps, Tags::EVENTS, VectorProbe(site, uop, position)),
            Self::Scalar(site, load) => push(steps, Tags::EVENTS, ScalarProbe(site, load)),
            Self::Tensor(site, transfer) => push(steps, Tags::EVENTS, TensorProbe(site, transfer)),
            Self::BarrierPassed(site) => push(steps, Tags::EVENTS, BarrierProbe(site)),
        }
    }
}

fn push<P: Action>(steps: &mut Steps, tags: Tags, probe: P) {
    steps.push_with_shortcut(Unattended(tags, PhantomData), probe);
}

/// Skips a probe that the wave does not attend to.
struct Unattended<P>(Tags, PhantomData<P>);

impl<P: Action> crate::exec::Shortcut for Unattended<P> {
    type Slow = P;
    const VECTORISED: bool = false;

    #[inline(always)]
    fn attempt<V: Lanes>(&self, wave: &mut Wave, _: &Context<'_>) -> bool {
        !self.0.meets(&wave.watch.attention)
    }
}

/// Defines a step that runs with the observer and a view of the wave.
macro_rules! probes {
    ($($name:ident($($field:ident: $type:ty),*) $vectorised:literal |$observer:ident, $view:ident| $body:block)*) => {$(
        struct $name($($type),*);

        impl Action for $name {
            const VECTORISED: bool = $vectorised;
            const HEAVY: bool = true;

            #[inline(always)]
            fn run<V: Lanes>(&self, wave: &mut Wave, context: &mut Context<'_>) -> Flow {
                let Some($observer) = context.observer.take() else { return Flow::Next };
                let (Self($($field),*), $view) = (self, &mut WaveView { wave, context });
                let flow = $body;
                context.observer = Some($observer);
                flow
            }
        }
    )*};
}

probes! {
    InstructionProbe(site: SitePointer) false |observer, view| {
        match observer.instruction(view, site.get()) {
            Pace::Yield => view.context.pause(view.wave, site.get().pc, Exit::Yield),
            Pace::Go => Flow::Next,
        }
    }
    // It is vectorised for the sake of the loops over the lanes' addresses.
    VectorProbe(site: SitePointer, uop: MemoryUop, position: u32) true |observer, view| {
        each_vector_access(view, uop, *position, &mut |view, access| observer.access(view, site.get(), access));
        Flow::Next
    }
    ScalarProbe(site: SitePointer, load: ScalarLoad) false |observer, view| {
        each_scalar_access(view, load, |view, access| observer.access(view, site.get(), access));
        Flow::Next
    }
    // It loads too, since the observer may ask what each store is about to write.
    TensorProbe(site: SitePointer, transfer: TensorUop) false |observer, view| {
        transfer.accesses(view.wave, view.context, |uop, wave, context| {
            let mut view = WaveView { wave, context };
            each_vector_access(&mut view, uop, 0, &mut |view, access| observer.access(view, site.get(), access));
            if matches!(uop.transfer, Transfer::Load { .. }) { uop.perform(wave, context) } else { Flow::Next }
        })
    }
    BarrierProbe(site: SitePointer) false |observer, view| {
        observer.barrier_passed(view, site.get());
        Flow::Next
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
