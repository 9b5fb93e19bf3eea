//! Vector memory, one lane at a time: every case that the fast paths leave, and all atomics.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};

use super::address::Target;
use super::{Context, Flow, MemoryUop, Transfer};
use crate::memory::pointer;
use crate::ops::atomic::AtomicOp;
use crate::wave::{Vreg, Wave, lanes_of};
use crate::{Access, Fault};

impl MemoryUop {
    /// Does the access for the lanes in `mask`.
    #[inline(never)]
    pub(super) fn each_lane(&self, wave: &mut Wave, context: &mut Context<'_>, mask: u64) -> Flow {
        let mut first_read = None;
        for lane in lanes_of(mask) {
            let access = LaneAccess { uop: self, target: self.address.target(wave, context, lane), lane };
            let done = match self.transfer {
                Transfer::Load { .. } => access.load(wave, context, self.data, 0),
                Transfer::LoadPair { displacements: [first, second] } => access
                    .load(wave, context, self.data, first.into())
                    .and_then(|()| access.load(wave, context, self.data.plus(1), second.into())),
                Transfer::Store => access.store(wave, context),
                Transfer::Atomic { op, other, result } => access.atomic(wave, context, op, other, result).map(|read| {
                    first_read = first_read.or(read);
                }),
            };
            if let Err(fault) = done {
                return context.stop(wave, self.pc, fault, Some(lane));
            }
        }
        first_read.map_or(Flow::Next, |(address, value)| context.after_coherent_read(wave, self.pc, address, value))
    }
}

struct LaneAccess<'a> {
    uop: &'a MemoryUop,
    target: Target,
    lane: usize,
}

impl LaneAccess<'_> {
    /// The host address of `size` bytes at a displacement, or `None` where the hardware skips the access.
    fn locate(
        &self,
        wave: &Wave,
        context: &mut Context<'_>,
        displacement: u32,
        size: u32,
        access: Access,
    ) -> Result<Option<u64>, Fault> {
        let address = match self.target {
            Target::Global(address) => address.wrapping_add(displacement.into()),
            Target::Buffer { resource, soffset, index, offset } => {
                let offset = offset.checked_add(displacement);
                match offset.and_then(|offset| resource.address(soffset, index, offset, size)) {
                    Some(address) => address,
                    None => return Ok(None),
                }
            }
            Target::Lds(offset) => {
                let address = context.lds.start + u64::from(offset.wrapping_add(displacement));
                return Ok(context.lds.holds(address, size).then_some(address));
            }
            Target::Scratch(offset) => {
                let (offset, limit) = (offset.wrapping_add(displacement), context.scratch_size);
                if offset.checked_add(size).is_none_or(|end| end > limit) {
                    return Err(Fault::BadScratchAddress { access, offset, size, limit });
                }
                let own = wave.scratch + self.lane as u64 * u64::from(context.scratch_stride);
                return Ok(Some(own + u64::from(offset)));
            }
        };
        if context.span(self.uop.pc, address, access != Access::Read).is_some_and(|span| span.holds(address, size)) {
            return Ok(Some(address));
        } else if context.forgives(address, access != Access::Read) {
            return Ok(None);
        }
        Err(match self.target {
            Target::Global(address) => Fault::BadAddress { access, address, size: self.uop.bytes.into() },
            _ => Fault::BadAddress { access, address, size },
        })
    }

    /// The access as parts that are checked and moved whole: their displacements and their size.
    fn pieces(&self) -> (impl Iterator<Item = u32> + use<>, u32) {
        let bytes = u32::from(self.uop.bytes);
        // Other threads must never see half of an 8-byte value.
        let size = if bytes == 8 && matches!(self.target, Target::Global(_)) { 8 } else { bytes.min(4) };
        ((0..bytes).step_by(size.max(1) as usize), size)
    }

    fn read(&self, wave: &mut Wave, register: Vreg, size: u32) -> u64 {
        let high = if size == 8 { wave.lanes_mut(register.plus(1))[self.lane] } else { 0 };
        u64::from(high) << 32 | u64::from(wave.lanes_mut(register)[self.lane])
    }

    fn write(&self, wave: &mut Wave, register: Vreg, size: u32, value: u64) {
        wave.lanes_mut(register)[self.lane] = value as u32;
        if size == 8 {
            wave.lanes_mut(register.plus(1))[self.lane] = (value >> 32) as u32;
        }
    }

    fn load(&self, wave: &mut Wave, context: &mut Context<'_>, result: Vreg, displacement: u32) -> Result<(), Fault> {
        let (pieces, size) = self.pieces();
        for piece in pieces {
            let address = self.locate(wave, context, displacement + piece, size, Access::Read)?;
            // SAFETY: `locate` gives mapped bytes.
            let value = address.map_or(0, |address| unsafe { read(address, size) });
            self.write(wave, result.plus(piece as u16 / 4), size, value);
        }
        Ok(())
    }

    fn store(&self, wave: &mut Wave, context: &mut Context<'_>) -> Result<(), Fault> {
        let (pieces, size) = self.pieces();
        for piece in pieces {
            if let Some(address) = self.locate(wave, context, piece, size, Access::Write)? {
                let value = self.read(wave, self.uop.data.plus(piece as u16 / 4), size);
                // SAFETY: `locate` gives writable bytes.
                unsafe { write(address, size, value) };
            }
        }
        Ok(())
    }

    /// Gives the address and the old value where the wave can learn something from another workgroup.
    fn atomic(
        &self,
        wave: &mut Wave,
        context: &mut Context<'_>,
        op: AtomicOp,
        other: Vreg,
        result: Option<Vreg>,
    ) -> Result<Option<(u64, u32)>, Fault> {
        let size = if self.uop.bytes == 8 { 8 } else { 4 };
        let (data, other) = (self.read(wave, self.uop.data, size), self.read(wave, other, size));
        let shared = matches!(self.target, Target::Global(_) | Target::Buffer { .. });
        let address = self.locate(wave, context, 0, size, Access::Atomic)?;
        let old = match (address, self.target) {
            (None, _) => 0,
            (_, Target::Lds(offset) | Target::Scratch(offset)) if offset % size != 0 => {
                return Err(Fault::Misaligned { address: offset.into(), size });
            }
            (Some(address), _) if shared && address % u64::from(size) != 0 => {
                return Err(Fault::Misaligned { address, size });
            }
            // SAFETY: `locate` gives writable bytes, and those that threads share are aligned.
            (Some(address), _) => unsafe {
                let update = |old: u64| op(old, data, other);
                match (shared, size) {
                    (true, 8) => AtomicU64::from_ptr(pointer(address).cast()).update(SeqCst, SeqCst, update),
                    (true, _) => AtomicU32::from_ptr(pointer(address).cast())
                        .update(SeqCst, SeqCst, |old| update(old.into()) as u32)
                        .into(),
                    (false, _) => {
                        let old = read(address, size);
                        write(address, size, update(old));
                        old
                    }
                }
            },
        };
        let Some(result) = result else { return Ok(None) };
        self.write(wave, result, size, old);
        Ok(address.filter(|_| shared).map(|address| (address, old as u32)))
    }
}

/// Accessed as volatile, so that the compiler does not split it into the two dwords that registers hold.
#[repr(C, packed)]
struct Unaligned(u64);

/// Reads 1, 2, 4 or 8 bytes at once.
///
/// # Safety
/// They must be mapped.
#[inline(always)]
pub(super) unsafe fn read(address: u64, size: u32) -> u64 {
    let from = pointer(address);
    // SAFETY: the caller's promise.
    unsafe {
        match size {
            8 => from.cast::<Unaligned>().read_volatile().0,
            4 => from.cast::<u32>().read_unaligned().into(),
            2 => from.cast::<u16>().read_unaligned().into(),
            _ => from.read().into(),
        }
    }
}

/// Writes 1, 2, 4 or 8 bytes at once.
///
/// # Safety
/// They must be writable.
#[inline(always)]
pub(super) unsafe fn write(address: u64, size: u32, value: u64) {
    let to = pointer(address);
    // SAFETY: the caller's promise.
    unsafe {
        match size {
            8 => to.cast::<Unaligned>().write_volatile(Unaligned(value)),
            4 => to.cast::<u32>().write_unaligned(value as u32),
            2 => to.cast::<u16>().write_unaligned(value as u16),
            _ => to.write(value as u8),
        }
    }
}
