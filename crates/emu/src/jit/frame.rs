//! The memory that compiled code has beside its wave. Each worker thread has one.

use std::mem::offset_of;
use std::ops::{Deref, DerefMut};

use memmap2::MmapMut;

use super::ir::Vector;
use crate::exec::Span;

/// Entries in each of the two tables of spans, which the accesses of all compiled code share.
pub const SITES: usize = 128;
/// The most values that one unit can hold outside registers and the wave.
pub const SPILLS: usize = 4096;

/// All zeros is a valid value.
#[repr(C, align(64))]
pub struct Frame {
    /// How many more loop headers the wave may pass in this turn.
    pub budget: i32,
    /// The wave seems to be waiting for another, and so has given up its turn.
    pub polled: bool,
    pub lds: Span,
    /// The `Context`, for steps of the interpreter.
    pub context: *mut (),
    /// How many waves have entered compiled code, and how many had when a guess was last wrong.
    pub waves: u64,
    pub last_failure: u64,
    /// Where to go on once the registers are restored.
    pub retry: u64,
    /// The host's registers when a guard failed.
    pub scalars: [u64; 16],
    pub truths: [u64; 8],
    /// What loads, and then stores, may touch. No span is longer than 2 GiB.
    pub spans: [[Span; SITES]; 2],
    pub vectors: [Slot; 32],
    spills: [Slot; SPILLS],
}

#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Slot(pub Vector);

impl Frame {
    pub const BUDGET: i32 = offset_of!(Self, budget) as i32;
    pub const LDS: i32 = offset_of!(Self, lds) as i32;
    pub const RETRY: i32 = offset_of!(Self, retry) as i32;
    pub const SCALARS: i32 = offset_of!(Self, scalars) as i32;
    pub const TRUTHS: i32 = offset_of!(Self, truths) as i32;
    pub const VECTORS: i32 = offset_of!(Self, vectors) as i32;
    pub const SPILLS: i32 = offset_of!(Self, spills) as i32;
    /// Within a span.
    pub const START: i32 = offset_of!(Span, start) as i32;
    pub const LENGTH: i32 = offset_of!(Span, length) as i32;

    pub fn span_offset(site: usize, write: bool) -> i32 {
        (offset_of!(Self, spans) + (usize::from(write) * SITES + site % SITES) * size_of::<Span>()) as i32
    }

    /// The span at such an offset, and whether it is for stores.
    pub fn span_at(&mut self, offset: i32) -> (&mut Span, bool) {
        let index = (offset as usize - offset_of!(Self, spans)) / size_of::<Span>();
        (&mut self.spans[index / SITES][index % SITES], index >= SITES)
    }
}

/// A frame in pages of its own, of which only the touched ones cost memory.
pub struct OwnedFrame(MmapMut);

impl OwnedFrame {
    pub fn new() -> Option<Self> {
        MmapMut::map_anon(size_of::<Frame>()).ok().map(Self)
    }
}

impl Deref for OwnedFrame {
    type Target = Frame;

    #[inline(always)]
    fn deref(&self) -> &Frame {
        // SAFETY: the pages are large enough and aligned, and began as zeros.
        unsafe { &*self.0.as_ptr().cast() }
    }
}

impl DerefMut for OwnedFrame {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Frame {
        // SAFETY: as for `deref`.
        unsafe { &mut *self.0.as_mut_ptr().cast() }
    }
}
