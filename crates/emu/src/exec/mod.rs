//! The interpreter: micro-operations as threaded code.
//!
//! A block is a run of steps, each a handler's address followed by that handler's operands. A handler does its work
//! and tail-calls the next. Where the compiler makes a plain call instead, the stack grows only until the block ends.

mod address;
mod context;
mod divergence;
mod lanes;
mod lanewise;
mod matrix;
mod memory;
mod per_lane;
mod regular;
mod scalar;
mod sync;
mod system;
mod tensor;
mod transpose;

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

pub use address::{Address, PRIVATE_APERTURE, Resource, SCRATCH_RESOURCE, SHARED_APERTURE, Space, Target};
pub use context::{Barrier, Context, Exit, Span};
pub use divergence::{Divergence, DivergenceUop};
pub use lanes::{LaneUop, Shuffle};
pub use lanewise::{Lanewise, Variant};
pub use matrix::{Element, Factor, MatrixUop, Product, Scales};
pub use memory::{MemoryUop, Transfer};
pub use scalar::{ScalarLoad, ScalarOperation, ScalarWord, push_scalar};
pub use sync::{Gws, GwsAction, GwsUop, NamedAction, NamedBarrierUop};
pub use system::{Branch, Condition, Link, SystemUop};
pub use tensor::TensorUop;
pub use transpose::Transpose;

use wavetank_isa::WaveSize;

use crate::Backend;
use crate::simd::{Lanes, Portable};
use crate::uop::Uop;
use crate::wave::Wave;

/// The address of a step. It is good for as long as the region that holds the step's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StepPointer(NonNull<Handler>);

/// Runs steps until one leaves the block. Gives the next block, or `None` once it has set [`Context::exit`].
type Handler = unsafe fn(StepPointer, &mut Wave, &mut Context<'_>) -> Option<StepPointer>;

impl StepPointer {
    pub fn address(self) -> u64 {
        self.0.as_ptr().expose_provenance() as u64
    }

    /// # Safety
    /// `address` must be a step's.
    pub unsafe fn at(address: u64) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { NonNull::new_unchecked(std::ptr::with_exposed_provenance_mut(address as usize)) })
    }

    /// # Safety
    /// The step's block must be alive, and translated for this wave's size on a back end that the CPU has.
    #[inline(always)]
    pub unsafe fn run(self, wave: &mut Wave, context: &mut Context<'_>) -> Option<StepPointer> {
        // SAFETY: every step begins with the handler that belongs to its operands.
        unsafe { self.0.read()(self, wave, context) }
    }
}

/// Where a wave goes after a step.
#[derive(Clone, Copy)]
pub enum Flow {
    Next,
    /// To the step after the next, which has this many bytes.
    Skip(usize),
    /// Back to the scheduler, and later on to the next step.
    Pause,
    /// Out of the block: to another, or back to the scheduler.
    Leave(Option<StepPointer>),
}

/// The work and the operands of a step.
pub trait Action: Sized {
    /// It uses `V`. The others are compiled once, not for each back end.
    const VECTORISED: bool;
    /// It is large or keeps arrays on the stack, so it gets a function of its own and leaves the tail call intact.
    const HEAVY: bool = false;

    fn run<V: Lanes>(&self, wave: &mut Wave, context: &mut Context<'_>) -> Flow;
}

/// Does the work of the step `Slow` in a common case, with so little code that it needs no stack frame.
pub trait Shortcut {
    type Slow: Action;
    const VECTORISED: bool;

    /// Gives whether it has done the work. If not, it has changed nothing.
    fn attempt<V: Lanes>(&self, wave: &mut Wave, context: &Context<'_>) -> bool;
}

struct Attempt<S>(S);

impl<S: Shortcut> Action for Attempt<S> {
    const VECTORISED: bool = S::VECTORISED;

    #[inline(always)]
    fn run<V: Lanes>(&self, wave: &mut Wave, context: &mut Context<'_>) -> Flow {
        if self.0.attempt::<V>(wave, context) {
            return Flow::Skip(size_of::<Step<S::Slow>>());
        }
        // This keeps it a branch. As a selection, the next step's address would have to wait for the attempt.
        // SAFETY: it is no instruction at all.
        unsafe { std::arch::asm!("", options(nomem, nostack, preserves_flags)) };
        Flow::Next
    }
}

#[repr(C)]
struct Step<A> {
    handler: Handler,
    action: A,
}

macro_rules! handler {
    ($name:ident, $vector:ty $(, $features:literal)?) => {
        $(#[target_feature(enable = $features)])?
        unsafe fn $name<A: Action>(step: StepPointer, wave: &mut Wave, context: &mut Context<'_>) -> Option<StepPointer> {
            $(#[target_feature(enable = $features)])?
            #[inline(never)]
            fn apart<A: Action>(action: &A, wave: &mut Wave, context: &mut Context<'_>) -> Flow {
                action.run::<$vector>(wave, context)
            }

            let this = step.0.cast::<Step<A>>();
            // SAFETY: `Steps::push` wrote this handler before an `A`, a step that is skipped has the size given, and a
            // block's last step always leaves it.
            unsafe {
                let (action, next) = (&this.as_ref().action, StepPointer(this.add(1).cast()));
                let flow = if const { A::HEAVY } { apart(action, wave, context) } else { action.run::<$vector>(wave, context) };
                match flow {
                    Flow::Next => next.run(wave, context),
                    Flow::Skip(bytes) => StepPointer(next.0.byte_add(bytes)).run(wave, context),
                    Flow::Pause => {
                        wave.resume = Some(next);
                        None
                    }
                    Flow::Leave(target) => target,
                }
            }
        }
    };
}

handler!(portable, Portable);
#[cfg(target_arch = "x86_64")]
handler!(avx2, crate::simd::Avx2, "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt");
#[cfg(target_arch = "x86_64")]
handler!(
    avx512,
    crate::simd::Avx512,
    "avx512f,avx512bw,avx512cd,avx512dq,avx512vl,avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt"
);

/// Storage for steps. A branch changes its link while other threads run the block.
type Word = UnsafeCell<MaybeUninit<u64>>;

/// A block under construction.
pub struct Steps {
    words: Vec<Word>,
    backend: Backend,
    wave_size: WaveSize,
}

impl Steps {
    fn push<A: Action>(&mut self, action: A) {
        const { assert!(align_of::<Step<A>>() == size_of::<Word>() && !std::mem::needs_drop::<A>()) };
        let mut handler: Handler = portable::<A>;
        #[cfg(target_arch = "x86_64")]
        if const { A::VECTORISED } {
            match self.backend {
                Backend::Avx512 => handler = avx512::<A>,
                Backend::Avx2 => handler = avx2::<A>,
                Backend::Portable => {}
            }
        }
        let place = self.grow(size_of::<Step<A>>());
        // SAFETY: the new words are as large and as aligned as the step.
        unsafe { place.cast::<Step<A>>().write(Step { handler, action }) };
    }

    pub fn push_with_shortcut<S: Shortcut>(&mut self, shortcut: S, slow: S::Slow) {
        self.push(Attempt(shortcut));
        self.push(slow);
    }

    fn is_wave64(&self) -> bool {
        self.wave_size == WaveSize::Wave64
    }

    #[inline(never)]
    fn grow(&mut self, bytes: usize) -> *mut Word {
        let start = self.words.len();
        self.words.resize_with(start + bytes / size_of::<Word>(), || UnsafeCell::new(MaybeUninit::uninit()));
        self.words.as_mut_ptr().wrapping_add(start)
    }
}

/// Threaded code with one entry.
pub struct Block(Box<[Word]>);

// SAFETY: all that changes in a finished block is its links, which are atomic.
unsafe impl Sync for Block {}

impl Block {
    /// Compiles `uops`, and then `last`, which runs where they do not leave the block themselves.
    pub fn new(uops: Vec<Uop>, last: Branch, backend: Backend, wave_size: WaveSize) -> Self {
        let mut steps = Steps { words: Vec::new(), backend, wave_size };
        for uop in uops {
            match uop {
                Uop::Vector(uop) => lanewise::push(&mut steps, &uop),
                Uop::Scalar(uop) => (uop.op.push)(&mut steps, &uop),
                Uop::Fill(register, lanes) => steps.push(lanes::Fill(register, *lanes)),
                Uop::Shuffle(uop) => lanes::push_shuffle(&mut steps, uop),
                Uop::Lane(uop) => steps.push(uop),
                Uop::Transpose(uop) => transpose::push(&mut steps, uop),
                Uop::Matrix(uop) => steps.push(*uop),
                Uop::Memory(uop) => memory::push(&mut steps, uop),
                Uop::Tensor(uop) => steps.push(uop),
                Uop::ScalarLoad(uop) => scalar::push_load(&mut steps, uop),
                Uop::Branch(uop) => system::push_branch(&mut steps, uop),
                Uop::System(uop) => system::push(&mut steps, uop),
                Uop::Probe(probe) => probe.push(&mut steps),
            }
        }
        system::push_branch(&mut steps, Branch { condition: Condition::Always, ..last });
        Self(steps.words.into())
    }

    /// A block of one step, which must always leave it.
    pub fn of<A: Action>(action: A) -> Self {
        let mut steps = Steps { words: Vec::new(), backend: Backend::Portable, wave_size: WaveSize::Wave32 };
        steps.push(action);
        Self(steps.words.into())
    }

    pub fn entry(&self) -> StepPointer {
        StepPointer(NonNull::from(&*self.0).cast())
    }
}
