//! Steps that steer a wave: branches, barriers, messages and the like.

use std::ptr::NonNull;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering, fence};
use std::time::Instant;

use super::{
    Action, Address, Context, DivergenceUop, Exit, Flow, GwsUop, Handler, NamedBarrierUop, StepPointer, Steps,
};
use crate::Fault;
use crate::simd::Lanes;
use crate::wave::{Sreg, Wave, lanes_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Always,
    /// The register, read as a lane mask, is zero.
    Zero(Sreg),
    NotZero(Sreg),
}

/// A jump to a known address.
#[derive(Clone, Copy, Debug)]
pub struct Branch {
    pub pc: u64,
    pub target: u64,
    pub condition: Condition,
}

/// The block that a branch leads to, once that has been translated.
#[derive(Debug, Default)]
pub struct Link(AtomicPtr<Handler>);

impl Link {
    /// `target` must live as long as the link does.
    pub fn set(&self, target: StepPointer) {
        self.0.store(target.0.as_ptr(), Ordering::Release);
    }
}

struct Linked<const IF_ZERO: bool, const WAVE64: bool> {
    link: Link,
    target: u64,
    pc: u64,
    tested: Sreg,
}

pub fn push_branch(steps: &mut Steps, Branch { pc, target, condition }: Branch) {
    let (if_zero, tested) = match condition {
        Condition::Always => (true, Sreg::ZERO),
        Condition::Zero(register) => (true, register),
        Condition::NotZero(register) => (false, register),
    };
    let link = Link::default();
    // Reading both halves of SCC would stall, since only the low one has just been written.
    match (if_zero, steps.is_wave64() && tested != Sreg::SCC) {
        (true, true) => steps.push(Linked::<true, true> { link, target, pc, tested }),
        (true, false) => steps.push(Linked::<true, false> { link, target, pc, tested }),
        (false, true) => steps.push(Linked::<false, true> { link, target, pc, tested }),
        (false, false) => steps.push(Linked::<false, false> { link, target, pc, tested }),
    }
}

impl<const IF_ZERO: bool, const WAVE64: bool> Action for Linked<IF_ZERO, WAVE64> {
    const VECTORISED: bool = false;

    #[inline(always)]
    fn run<V: Lanes>(&self, wave: &mut Wave, context: &mut Context<'_>) -> Flow {
        let zero = if WAVE64 { wave.pair(self.tested) == 0 } else { wave.scalar(self.tested) == 0 };
        if zero != IF_ZERO {
            return Flow::Next;
        }
        wave.pc = self.target;
        let target = NonNull::new(self.link.0.load(Ordering::Acquire)).map(StepPointer);
        if target.is_none() {
            (context.exit, context.jump) = (Exit::Jump, (self.pc, Some(NonNull::from(&self.link))));
        }
        Flow::Leave(target)
    }
}

#[derive(Clone, Debug)]
pub enum SystemUop {
    End,
    /// Jumps to the address in a register, and finds the code for whatever MODE now holds.
    Jump {
        pc: u64,
        target: Sreg,
    },
    BarrierSignal,
    /// Sets SCC if no other wave has signalled yet.
    BarrierIsFirst,
    BarrierWait {
        pc: u64,
    },
    NamedBarrier(NamedBarrierUop),
    Gws(GwsUop),
    Divergence(DivergenceUop),
    Sleep {
        pc: u64,
    },
    Interrupt,
    /// Orders this wave's earlier stores before its later loads, for other threads.
    Fence,
    /// Writes 64 bits of a clock that ticks every so many nanoseconds.
    Clock {
        pc: u64,
        result: Sreg,
        period: u32,
    },
    /// Copies a scalar register, adding to each side's number the value of another. Out of range, s0 is read or
    /// nothing is written.
    MoveRelative {
        result: Sreg,
        result_index: Sreg,
        source: Sreg,
        source_index: Sreg,
    },
    /// Writes the mask of the active lanes for which all of so many bytes lie in a buffer's range. It touches no memory.
    LanesInRange {
        result: Sreg,
        address: Address,
        bytes: Sreg,
    },
    /// Tells the host that an instruction has run whose result may differ from a card's.
    Approximated {
        mnemonic: &'static str,
    },
    Fault {
        pc: u64,
        fault: Fault,
    },
}

/// The frequent ones get handlers of their own.
pub fn push(steps: &mut Steps, uop: SystemUop) {
    match uop {
        SystemUop::End => steps.push(End),
        SystemUop::BarrierSignal => steps.push(BarrierSignal),
        SystemUop::BarrierWait { pc } => steps.push(BarrierWait { pc }),
        SystemUop::Approximated { mnemonic } => steps.push(Approximated { mnemonic, told: false.into() }),
        _ => steps.push(uop),
    }
}

struct End;

impl Action for End {
    const VECTORISED: bool = false;

    #[inline(always)]
    fn run<V: Lanes>(&self, _: &mut Wave, context: &mut Context<'_>) -> Flow {
        context.exit = Exit::End;
        Flow::Leave(None)
    }
}

struct BarrierSignal;

impl Action for BarrierSignal {
    const VECTORISED: bool = false;

    #[inline(always)]
    fn run<V: Lanes>(&self, wave: &mut Wave, context: &mut Context<'_>) -> Flow {
        context.barrier.signal(wave);
        Flow::Next
    }
}

struct BarrierWait {
    pc: u64,
}

impl Action for BarrierWait {
    const VECTORISED: bool = false;

    #[inline(always)]
    fn run<V: Lanes>(&self, wave: &mut Wave, context: &mut Context<'_>) -> Flow {
        if context.barrier.holds_back(wave) { context.pause(wave, self.pc, Exit::Barrier) } else { Flow::Next }
    }
}

struct Approximated {
    mnemonic: &'static str,
    told: AtomicBool,
}

impl Action for Approximated {
    const VECTORISED: bool = false;

    fn run<V: Lanes>(&self, _: &mut Wave, context: &mut Context<'_>) -> Flow {
        if !self.told.load(Ordering::Relaxed) {
            self.told.store(true, Ordering::Relaxed);
            context.host.approximated(self.mnemonic);
        }
        Flow::Next
    }
}

impl Action for SystemUop {
    const VECTORISED: bool = false;
    const HEAVY: bool = true;

    fn run<V: Lanes>(&self, wave: &mut Wave, context: &mut Context<'_>) -> Flow {
        static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
        match *self {
            Self::End => return End.run::<V>(wave, context),
            Self::Jump { pc, target } => {
                wave.pc = wave.pair(target);
                (context.exit, context.jump) = (Exit::Jump, (pc, None));
                return Flow::Leave(None);
            }
            Self::BarrierSignal => return BarrierSignal.run::<V>(wave, context),
            Self::BarrierIsFirst => wave.set_scalar(Sreg::SCC, (context.barrier.arrived == 0).into()),
            Self::BarrierWait { pc } => return BarrierWait { pc }.run::<V>(wave, context),
            Self::NamedBarrier(uop) => return uop.run(wave, context),
            Self::Gws(uop) => return uop.run(wave, context),
            Self::Divergence(uop) => uop.run(wave),
            Self::Sleep { pc } => return context.pause(wave, pc, Exit::Poll),
            Self::Interrupt => context.host.interrupt(),
            Self::Fence => fence(Ordering::SeqCst),
            // It starts from one tick, since programs take zero for a clock that was never read.
            Self::Clock { pc, result, period } => {
                wave.set_pair(result, EPOCH.elapsed().as_nanos() as u64 / u64::from(period.max(1)) + 1);
                wave.clock_reads = wave.clock_reads.wrapping_add(1);
                // A wave that reads the time so often is waiting for it.
                if wave.clock_reads == 0 {
                    return context.pause(wave, pc, Exit::Poll);
                }
            }
            Self::MoveRelative { result, result_index, source, source_index } => {
                let indexed = |first: Sreg, index: Sreg| match wave.scalar(index) {
                    0 => Some(first),
                    index => {
                        u32::from(first.0).checked_add(index).filter(|&n| n < Sreg::VCC.0.into()).map(|n| Sreg(n as u8))
                    }
                };
                let value = wave.scalar(indexed(source, source_index).unwrap_or(Sreg(0)));
                wave.set_scalar(indexed(result, result_index).unwrap_or(Sreg::SINK), value);
            }
            Self::LanesInRange { result, address, bytes } => {
                let (active, bytes) = (lanes_of(wave.mask(Sreg::EXEC)), wave.scalar(bytes));
                let lanes =
                    active.filter(|&lane| address.is_in_range(wave, context, lane, bytes)).map(|lane| 1 << lane).sum();
                wave.set_pair(result, lanes);
            }
            Self::Approximated { mnemonic } => context.host.approximated(mnemonic),
            Self::Fault { pc, ref fault } => return context.stop(wave, pc, fault.clone(), None),
        }
        Flow::Next
    }
}
