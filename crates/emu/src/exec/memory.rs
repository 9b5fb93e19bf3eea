//! Vector loads and stores, a row of lanes at a time.
//!
//! Where all the active lanes of a row lie in one range of host memory, it is a base and 32 offsets, whatever its
//! address space. Other rows go lane by lane.

use std::sync::atomic::{Ordering, fence};

use super::address::{Resource, Target};
use super::per_lane::{read, write};
use super::regular::{self, Dwords, StoredDword, TwoDwords};
use super::{Action, Address, Context, Flow, PRIVATE_APERTURE, SHARED_APERTURE, Space, Steps};
use crate::memory::pointer;
use crate::ops::atomic::AtomicOp;
use crate::simd::{Lanes, MAX_LANES, Mask, Portable};
use crate::wave::{ROW_LANES, Sreg, Vreg, Wave, lanes_of};

#[derive(Clone, Copy, Debug)]
pub enum Transfer {
    /// Fewer than four bytes are zero-extended. A coherent load may be waiting for another workgroup.
    Load {
        coherent: bool,
    },
    /// Two dwords, each at its own distance from the address.
    LoadPair {
        displacements: [u16; 2],
    },
    Store,
    Atomic {
        op: AtomicOp,
        other: Vreg,
        result: Option<Vreg>,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct MemoryUop {
    pub pc: u64,
    pub address: Address,
    pub transfer: Transfer,
    /// The first register that is loaded or stored.
    pub data: Vreg,
    /// For each lane: 1, 2, 4, 8, 12 or 16.
    pub bytes: u8,
}

pub fn push(steps: &mut Steps, uop: MemoryUop) {
    let coherent = matches!(uop.transfer, Transfer::Load { coherent: true });
    if coherent {
        steps.push(Acquire(uop));
    }
    match (uop.transfer, uop.bytes) {
        (Transfer::Load { .. }, 1) => steps.push(Load::<1>(uop)),
        (Transfer::Load { .. }, 2) => steps.push(Load::<2>(uop)),
        (Transfer::Load { .. }, 4) => regular::push(steps, &uop, Dwords::<1>, Load::<4>(uop)),
        (Transfer::Load { coherent: false }, 8) => regular::push(steps, &uop, Dwords::<2>, Load::<8>(uop)),
        (Transfer::Load { .. }, 8) => steps.push(Load::<8>(uop)),
        (Transfer::Load { .. }, 12) => steps.push(Load::<12>(uop)),
        (Transfer::Load { .. }, 16) => regular::push(steps, &uop, Dwords::<4>, Load::<16>(uop)),
        (Transfer::LoadPair { displacements }, _) => {
            regular::push(steps, &uop, TwoDwords(displacements), LoadPair(uop, displacements));
        }
        (Transfer::Store, 1) => steps.push(Store::<1>(uop)),
        (Transfer::Store, 2) => steps.push(Store::<2>(uop)),
        (Transfer::Store, 4) => regular::push(steps, &uop, StoredDword, Store::<4>(uop)),
        (Transfer::Store, 8) => steps.push(Store::<8>(uop)),
        (Transfer::Store, 12) => steps.push(Store::<12>(uop)),
        (Transfer::Store, 16) => steps.push(Store::<16>(uop)),
        _ => steps.push(uop),
    }
    if coherent {
        steps.push(Watch(uop));
    }
}

impl MemoryUop {
    /// Does the access for the active lanes, as part of another step.
    pub fn perform(&self, wave: &mut Wave, context: &mut Context<'_>) -> Flow {
        match (self.transfer, self.bytes) {
            (Transfer::Load { .. }, 16) => Load::<16>(*self).run::<Portable>(wave, context),
            (Transfer::Store, 16) => Store::<16>(*self).run::<Portable>(wave, context),
            _ => self.run::<Portable>(wave, context),
        }
    }
}

impl Action for MemoryUop {
    const VECTORISED: bool = false;

    fn run<V: Lanes>(&self, wave: &mut Wave, context: &mut Context<'_>) -> Flow {
        self.each_lane(wave, context, wave.mask(Sreg::EXEC))
    }
}

/// Before a coherent load: orders it after earlier stores, and notes its address, which the load may overwrite.
struct Acquire(MemoryUop);

impl Action for Acquire {
    const VECTORISED: bool = false;
    const HEAVY: bool = true;

    fn run<V: Lanes>(&self, wave: &mut Wave, context: &mut Context<'_>) -> Flow {
        fence(Ordering::SeqCst);
        let lane = lanes_of(wave.mask(Sreg::EXEC)).next();
        context.watched = lane.and_then(|lane| match self.0.address.target(wave, context, lane) {
            Target::Global(address) => Some((address, lane)),
            Target::Buffer { resource, offset, .. } => Some((resource.base + u64::from(offset), lane)),
            Target::Lds(_) | Target::Scratch(_) => None,
        });
        Flow::Next
    }
}

/// After a coherent load: sees whether the wave is polling.
struct Watch(MemoryUop);

impl Action for Watch {
    const VECTORISED: bool = false;

    fn run<V: Lanes>(&self, wave: &mut Wave, context: &mut Context<'_>) -> Flow {
        let Some((address, lane)) = context.watched else { return Flow::Next };
        let value = wave.lanes_mut(self.0.data)[lane];
        context.after_coherent_read(wave, self.0.pc, address, value)
    }
}

/// A range of host memory as a row's register sees it.
#[derive(Clone, Copy)]
struct Frame {
    base: u64,
    /// Added to the register to give the offset.
    add: u32,
    /// The offsets at which the whole access fits.
    lowest: u32,
    highest: u32,
    /// Added once more for each lane, after the check.
    stride: u32,
}

impl Frame {
    #[inline(always)]
    fn lds(context: &Context<'_>, add: u32, extent: u32) -> Option<Self> {
        let highest = (context.lds.length as u32).checked_sub(extent)?;
        Some(Self { base: context.lds.start, add, lowest: 0, highest, stride: 0 })
    }

    #[inline(always)]
    fn scratch(wave: &Wave, context: &Context<'_>, row: usize, add: u32, extent: u32) -> Option<Self> {
        let (highest, stride) = (context.scratch_size.checked_sub(extent)?, context.scratch_stride);
        Some(Self {
            base: wave.scratch + (row * ROW_LANES) as u64 * u64::from(stride),
            add,
            lowest: 0,
            highest,
            stride,
        })
    }

    /// The allocation around `base + offset`.
    #[inline(always)]
    fn global(context: &mut Context<'_>, pc: u64, base: u64, offset: u32, extent: u32, writing: bool) -> Option<Self> {
        let address = base.wrapping_add(offset.into());
        let span = context.span(pc, address, writing)?;
        let before = address - span.start;
        let after = (span.length - before).checked_sub(extent.into())?;
        let lowest = u64::from(offset).saturating_sub(before) as u32;
        let highest = (u64::from(offset) + after).min(u32::MAX.into()) as u32;
        Some(Self { base, add: 0, lowest, highest, stride: 0 })
    }
}

impl MemoryUop {
    /// Checks that `extent` bytes are usable for each lane in `mask`, and leaves their offsets in `context.offsets`.
    /// The other lanes get the first active one's. Gives the base address.
    #[inline(always)]
    fn offsets<V: Lanes>(
        &self,
        wave: &mut Wave,
        context: &mut Context<'_>,
        (row, mask): (usize, u32),
        extent: u32,
        writing: bool,
    ) -> Option<u64> {
        let Address { space, register, immediate } = self.address;
        let lanes = wave.vector(register).wrapping_add(row * ROW_LANES);
        let leader = mask.trailing_zeros() as usize % ROW_LANES;
        // SAFETY: the row lies in the register.
        let first = unsafe { *lanes.add(leader) };
        let add = immediate as u32;
        let frame = match space {
            Space::Lds => Frame::lds(context, add, extent)?,
            Space::Global { base } => {
                let base = wave.pair(base).wrapping_add_signed(immediate.into());
                Frame::global(context, self.pc, base, first, extent, writing)?
            }
            // SAFETY: the row lies in the next register too.
            Space::Flat { apertures } => match unsafe { common_word::<V>(lanes.add(wave.lanes()), leader, mask)? } {
                SHARED_APERTURE if apertures => Frame::lds(context, add, extent)?,
                PRIVATE_APERTURE if apertures => Frame::scratch(wave, context, row, add, extent)?,
                high => {
                    let base = (u64::from(high) << 32).wrapping_add_signed(immediate.into());
                    Frame::global(context, self.pc, base, first, extent, writing)?
                }
            },
            Space::Scratch { base } => Frame::scratch(wave, context, row, add.wrapping_add(wave.scalar(base)), extent)?,
            Space::Buffer { index: Some(_), .. } => return None,
            Space::Buffer { resource, soffset, index: None } => {
                let (resource, soffset) = (Resource::read(wave, resource, context.family, false), wave.scalar(soffset));
                if let Some(base) = resource.scratch_offset(soffset, wave) {
                    Frame::scratch(wave, context, row, add.wrapping_add(base), extent)?
                } else {
                    let base = resource.base + u64::from(soffset);
                    let frame = Frame::global(context, self.pc, base, first.wrapping_add(add), extent, writing)?;
                    let highest = frame.highest.min(resource.linear_bytes(soffset)?.checked_sub(extent)?);
                    Frame { add, highest, ..frame }
                }
            }
        };
        let (mut least, mut most) = (V::splat(u32::MAX), V::splat(0));
        for chunk in 0..ROW_LANES / V::COUNT {
            let lane = chunk * V::COUNT;
            // SAFETY: the register and `context.offsets` both have a row of lanes.
            unsafe {
                let mut offsets = V::load(lanes.add(lane));
                if mask != u32::MAX {
                    offsets = Mask::from_bits(mask, lane).select(offsets, V::splat(first));
                }
                offsets = offsets + frame.add;
                (least, most) = (least.min_u(offsets), most.max_u(offsets));
                if frame.stride != 0 {
                    offsets = offsets + (V::indices() + lane as u32) * frame.stride;
                }
                offsets.store(context.offsets.0.as_mut_ptr().add(lane));
            }
        }
        let outside = least.lt_u(V::splat(frame.lowest)) | V::splat(frame.highest).lt_u(most);
        (!outside.any()).then_some(frame.base)
    }
}

/// The word that all the lanes in `mask` hold, if they agree.
///
/// # Safety
/// `lanes` must point to a row.
#[inline(always)]
unsafe fn common_word<V: Lanes>(lanes: *const u32, leader: usize, mask: u32) -> Option<u32> {
    // SAFETY: the caller's promise.
    unsafe {
        let word = *lanes.add(leader);
        let mut agree = 0;
        for chunk in 0..ROW_LANES / V::COUNT {
            agree |= V::load(lanes.add(chunk * V::COUNT)).eq(V::splat(word)).bits() << (chunk * V::COUNT);
        }
        (mask & !agree == 0).then_some(word)
    }
}

/// Runs `$fast` for each row with active lanes that lies in one range, and the rest lane by lane.
macro_rules! each_row {
    ($uop:expr, $wave:ident, $context:ident, $extent:expr, $writing:literal, |$row:ident| $fast:expr) => {{
        for row in 0..$wave.rows() {
            let mask = $wave.row_mask(Sreg::EXEC, row);
            if mask == 0 {
                continue;
            }
            if let Some(base) = $uop.offsets::<V>($wave, $context, (row, mask), $extent, $writing) {
                let data = $wave.vector($uop.data).wrapping_add(row * ROW_LANES);
                let $row = Checked { base, mask, data, pitch: $wave.lanes(), offsets: $context.offsets.0.as_ptr() };
                // SAFETY: `offsets` has checked the extent at every offset, and the data registers lie in the file.
                unsafe { $fast };
            } else if let flow @ Flow::Leave(_) = $uop.each_lane($wave, $context, u64::from(mask) << (row * ROW_LANES))
            {
                return flow;
            }
        }
        Flow::Next
    }};
}

/// A row whose offsets have been checked.
#[derive(Clone, Copy)]
struct Checked {
    base: u64,
    offsets: *const u32,
    mask: u32,
    /// The row in the first data register, and the distance to the same row in the next.
    data: *mut u32,
    pitch: usize,
}

impl Checked {
    #[inline(always)]
    unsafe fn address(self, lane: usize) -> u64 {
        // SAFETY: the caller names a lane of the row.
        self.base.wrapping_add(unsafe { *self.offsets.add(lane) }.into())
    }

    #[inline(always)]
    unsafe fn put<V: Lanes>(self, dword: usize, lane: usize, value: V) {
        // SAFETY: the caller names a vector of the row, in a register of the access.
        unsafe {
            let place = self.data.add(dword * self.pitch + lane);
            if self.mask == u32::MAX {
                value.store(place)
            } else {
                Mask::from_bits(self.mask, lane).merge(value, place)
            }
        }
    }

    /// # Safety
    /// `BYTES` bytes must be readable at every offset.
    #[inline(always)]
    unsafe fn load<V: Lanes, const BYTES: u32>(self) {
        for chunk in 0..ROW_LANES / V::COUNT {
            // SAFETY: the caller's promise.
            unsafe { self.gather::<V, BYTES>(chunk * V::COUNT) };
        }
    }

    /// Plain loads beat the gather instructions on most CPUs.
    #[inline(always)]
    unsafe fn gather<V: Lanes, const BYTES: u32>(self, lane: usize) {
        // SAFETY: as for `load`.
        unsafe {
            if BYTES == 16 {
                let [a, b, c, d] = V::gather_quads(pointer(self.base), self.offsets.add(lane));
                self.put(0, lane, a);
                self.put(1, lane, b);
                self.put(2, lane, c);
                self.put(3, lane, d);
                return;
            }
            if BYTES >= 8 {
                let mut pairs = [0; MAX_LANES];
                for (index, pair) in pairs.iter_mut().enumerate().take(V::COUNT) {
                    *pair = read(self.address(lane + index), 8);
                }
                let [low, high] = V::split(V::wide_from_array(&pairs));
                self.put(0, lane, low);
                self.put(1, lane, high);
            }
            if BYTES != 8 {
                let skip = BYTES & 8;
                let mut words = [0; MAX_LANES];
                for (index, word) in words.iter_mut().enumerate().take(V::COUNT) {
                    *word = read(self.address(lane + index) + u64::from(skip), BYTES - skip) as u32;
                }
                self.put(skip as usize / 4, lane, V::from_array(&words));
            }
        }
    }

    /// # Safety
    /// `BYTES` bytes must be writable at the offset of every active lane.
    #[inline(always)]
    unsafe fn store<const BYTES: u32>(self) {
        // SAFETY: the caller's promise.
        unsafe {
            if self.mask == u32::MAX {
                (0..ROW_LANES).for_each(|lane| self.scatter::<BYTES>(lane));
            } else {
                lanes_of(self.mask.into()).for_each(|lane| self.scatter::<BYTES>(lane));
            }
        }
    }

    #[inline(always)]
    unsafe fn scatter<const BYTES: u32>(self, lane: usize) {
        // SAFETY: as for `store`.
        unsafe {
            let (address, data) = (self.address(lane), self.data.add(lane));
            if BYTES == 8 {
                return write(address, 8, u64::from(*data.add(self.pitch)) << 32 | u64::from(*data));
            }
            for dword in 0..BYTES.div_ceil(4) as usize {
                write(address + 4 * dword as u64, BYTES.min(4), (*data.add(dword * self.pitch)).into());
            }
        }
    }
}

struct Load<const BYTES: u32>(MemoryUop);

impl<const BYTES: u32> Action for Load<BYTES> {
    const VECTORISED: bool = true;

    #[inline(always)]
    fn run<V: Lanes>(&self, wave: &mut Wave, context: &mut Context<'_>) -> Flow {
        each_row!(self.0, wave, context, BYTES, false, |row| row.load::<V, BYTES>())
    }
}

struct LoadPair(MemoryUop, [u16; 2]);

impl Action for LoadPair {
    const VECTORISED: bool = true;

    #[inline(always)]
    fn run<V: Lanes>(&self, wave: &mut Wave, context: &mut Context<'_>) -> Flow {
        let [first, second] = self.1;
        each_row!(self.0, wave, context, u32::from(first.max(second)) + 4, false, |row| {
            Checked { base: row.base + u64::from(first), ..row }.load::<V, 4>();
            Checked { base: row.base + u64::from(second), data: row.data.add(row.pitch), ..row }.load::<V, 4>();
        })
    }
}

struct Store<const BYTES: u32>(MemoryUop);

impl<const BYTES: u32> Action for Store<BYTES> {
    const VECTORISED: bool = true;

    #[inline(always)]
    fn run<V: Lanes>(&self, wave: &mut Wave, context: &mut Context<'_>) -> Flow {
        each_row!(self.0, wave, context, BYTES, true, |row| row.store::<BYTES>())
    }
}
