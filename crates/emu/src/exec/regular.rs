//! Shortcuts for regular memory accesses: all lanes are active, and within each host vector they use neighbouring
//! dwords or one address. That covers coalesced accesses, broadcasts, and the rows and columns of a tile.

use std::marker::PhantomData;

use super::{Action, Context, MemoryUop, Shortcut, Space, Steps};
use crate::memory::pointer;
use crate::simd::Lanes;
use crate::wave::{Slot, Sreg, Wave};

/// The most vectors in a register, on the back ends that take these shortcuts.
const VECTORS: usize = 8;

const LDS: u8 = 0;
const GLOBAL: u8 = 1;
const FLAT: u8 = 2;

/// What is done for each vector of lanes.
pub trait Movement: Copy {
    const WRITES: bool = false;
    /// Which patterns of addresses it takes.
    const CONTIGUOUS: bool = true;
    const UNIFORM: bool = true;

    /// The bytes that one lane touches, from its address.
    fn extent(self) -> u32;

    /// `data` is the vector in the first data register, and `pitch` the distance to the same in the next.
    ///
    /// # Safety
    /// The extent must be usable for each lane, from `address` or, if `contiguous`, from its own dword there.
    unsafe fn apply<V: Lanes>(self, address: u64, contiguous: bool, data: *mut u32, pitch: usize);
}

#[inline(always)]
unsafe fn read<V: Lanes>(address: u64, contiguous: bool) -> V {
    let from = pointer(address).cast::<u32>();
    // SAFETY: as for `Movement::apply`.
    unsafe { if contiguous { V::load(from) } else { V::splat(from.read_unaligned()) } }
}

/// A load of neighbouring dwords.
#[derive(Clone, Copy)]
pub struct Dwords<const COUNT: usize>;

impl<const COUNT: usize> Movement for Dwords<COUNT> {
    const CONTIGUOUS: bool = COUNT == 1;

    #[inline(always)]
    fn extent(self) -> u32 {
        4 * COUNT as u32
    }

    #[inline(always)]
    unsafe fn apply<V: Lanes>(self, address: u64, contiguous: bool, data: *mut u32, pitch: usize) {
        for dword in 0..COUNT {
            // SAFETY: the caller's promise.
            unsafe { read::<V>(address + 4 * dword as u64, contiguous).store(data.add(dword * pitch)) };
        }
    }
}

/// A load of two dwords, each at its own distance.
#[derive(Clone, Copy)]
pub struct TwoDwords(pub [u16; 2]);

impl Movement for TwoDwords {
    #[inline(always)]
    fn extent(self) -> u32 {
        u32::from(self.0[0].max(self.0[1])) + 4
    }

    #[inline(always)]
    unsafe fn apply<V: Lanes>(self, address: u64, contiguous: bool, data: *mut u32, pitch: usize) {
        for (index, displacement) in self.0.into_iter().enumerate() {
            // SAFETY: the caller's promise.
            unsafe { read::<V>(address + u64::from(displacement), contiguous).store(data.add(index * pitch)) };
        }
    }
}

#[derive(Clone, Copy)]
pub struct StoredDword;

impl Movement for StoredDword {
    const WRITES: bool = true;
    const UNIFORM: bool = false;

    #[inline(always)]
    fn extent(self) -> u32 {
        4
    }

    #[inline(always)]
    unsafe fn apply<V: Lanes>(self, address: u64, _: bool, data: *mut u32, _: usize) {
        // SAFETY: the caller's promise.
        unsafe { V::load(data).store(pointer(address).cast()) }
    }
}

/// Adds `slow`, after a shortcut if the address space has one.
pub fn push<M: Movement, A: Action>(steps: &mut Steps, uop: &MemoryUop, movement: M, slow: A) {
    let mut operands = Operands {
        pc: uop.pc,
        immediate: uop.address.immediate,
        offsets: uop.address.register.slot(steps.wave_size),
        data: uop.data.slot(steps.wave_size),
        base: Sreg::ZERO,
        movement,
    };
    macro_rules! with {
        ($space:ident) => {
            if steps.is_wave64() {
                steps.push_with_shortcut(Regular::<M, A, $space, 64>(operands, PhantomData), slow)
            } else {
                steps.push_with_shortcut(Regular::<M, A, $space, 32>(operands, PhantomData), slow)
            }
        };
    }
    match uop.address.space {
        Space::Lds => with!(LDS),
        Space::Global { base } => {
            operands.base = base;
            with!(GLOBAL);
        }
        Space::Flat { .. } => with!(FLAT),
        Space::Scratch { .. } | Space::Buffer { .. } => steps.push(slow),
    }
}

#[derive(Clone, Copy)]
struct Operands<M> {
    pc: u64,
    immediate: i32,
    offsets: Slot,
    data: Slot,
    base: Sreg,
    movement: M,
}

struct Regular<M, A, const SPACE: u8, const LANES: usize>(Operands<M>, PhantomData<A>);

impl<M: Movement, A: Action, const SPACE: u8, const LANES: usize> Shortcut for Regular<M, A, SPACE, LANES> {
    type Slow = A;
    const VECTORISED: bool = true;

    #[inline(always)]
    fn attempt<V: Lanes>(&self, wave: &mut Wave, context: &Context<'_>) -> bool {
        let all_active =
            if LANES == 64 { wave.pair(Sreg::EXEC) == u64::MAX } else { wave.scalar(Sreg::EXEC) == u32::MAX };
        if const { LANES / V::COUNT > VECTORS } || !all_active {
            return false;
        }
        let Operands { pc, immediate, offsets, data, base, movement } = self.0;
        let (offsets, data) = (wave.file().at(offsets), wave.file().at(data));
        let vectors = LANES / V::COUNT;
        let (mut varies, mut skips, mut highs) = (V::splat(0), V::splat(0), V::splat(0));
        let (mut least, mut most) = (u32::MAX, 0);
        // SAFETY: the address has one register of `LANES` lanes, and two if it is flat.
        let high = unsafe {
            let high = if SPACE == FLAT { *offsets.add(LANES) } else { 0 };
            for lane in (0..vectors).map(|vector| vector * V::COUNT) {
                let first = *offsets.add(lane);
                let steps = V::load(offsets.add(lane)) - first;
                (varies, skips) = (varies | steps, skips | steps ^ V::indices() << 2);
                (least, most) = (least.min(first), most.max(first));
                if SPACE == FLAT {
                    highs = highs | V::load(offsets.add(LANES + lane)) ^ high;
                }
            }
            high
        };
        let contiguous = M::CONTIGUOUS && (skips | highs).is_zero().all();
        if !(contiguous || M::UNIFORM && (varies | highs).is_zero().all()) {
            return false;
        }

        let (base, span) = match SPACE {
            LDS => (context.lds.start, context.lds),
            GLOBAL => (wave.pair(base), context.last_span(pc, M::WRITES)),
            _ => (u64::from(high) << 32, context.last_span(pc, M::WRITES)),
        };
        let base = base.wrapping_add_signed(immediate.into());
        let end =
            u64::from(most) + u64::from(movement.extent()) + if contiguous { 4 * (V::COUNT as u64 - 1) } else { 0 };
        // An LDS address is no less than the start of LDS. Elsewhere, a run that wraps around 32 bits is not contiguous.
        let least = if SPACE == LDS { 0 } else { u64::from(least) };
        let start = base.wrapping_add(least).wrapping_sub(span.start);
        if start >= span.length || end - least > span.length - start || (SPACE != LDS && end > 1 << 32) {
            return false;
        }
        // SAFETY: the span holds all from the least address to the end of the greatest one's extent. Each vector's
        // offset is read before its data is written, which may be the same register.
        unsafe {
            if contiguous {
                for lane in (0..vectors).map(|vector| vector * V::COUNT) {
                    movement.apply::<V>(base.wrapping_add((*offsets.add(lane)).into()), true, data.add(lane), LANES);
                }
            } else {
                for lane in (0..vectors).map(|vector| vector * V::COUNT) {
                    movement.apply::<V>(base.wrapping_add((*offsets.add(lane)).into()), false, data.add(lane), LANES);
                }
            }
        }
        true
    }
}
