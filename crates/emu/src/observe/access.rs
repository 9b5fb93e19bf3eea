//! Where the lanes of a memory micro-operation point, in a form that is quick to make and to examine.

use super::WaveView;
use crate::Access;
use crate::exec::{MemoryUop, PRIVATE_APERTURE, Resource, SHARED_APERTURE, ScalarLoad, Space, Target, Transfer};
use crate::wave::{Vreg, Wave, lanes_of};

/// What an address is an address of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AddressSpace {
    /// The device's memory.
    Global,
    /// The workgroup's LDS.
    Lds,
    /// Each lane's own scratch.
    Scratch,
}

/// Lanes that each access the same number of bytes in one address space.
///
/// Lanes that a buffer's range check turns away are left out. Those beyond the LDS or any allocation are not.
#[derive(Clone, Debug)]
#[repr(C, align(32))]
pub struct MemoryAccess {
    /// Each lane's offset. Those of other lanes mean nothing.
    pub offsets: [u32; 64],
    /// Where they point.
    pub space: AddressSpace,
    /// What they do.
    pub kind: Access,
    /// Which lanes; never none. A scalar load counts as lane 0.
    pub lanes: u64,
    /// The bytes for each lane.
    pub size: u32,
    /// Where those lie among all the bytes that the instruction loads, or stores, for a lane.
    pub position: u32,
    /// What the offsets are from. It is 0 in LDS and scratch.
    pub base: u64,
    /// The scalar address or the buffer that the instruction names, if it names one.
    pub pointer: Option<u64>,
    /// What a store or an atomic does, and the register with its first dword.
    pub(super) transfer: Transfer,
    pub(super) data: Vreg,
}

impl MemoryAccess {
    /// The address of a lane's first byte.
    #[inline]
    pub fn address(&self, lane: usize) -> u64 {
        self.base.wrapping_add(self.offsets[lane % 64].into())
    }

    /// Each lane that takes part, with its address.
    #[inline]
    pub fn addresses(&self) -> impl Iterator<Item = (usize, u64)> {
        lanes_of(self.lanes).map(|lane| (lane, self.address(lane)))
    }
}

type Visit<'v> = &'v mut dyn FnMut(&mut WaveView<'_, '_>, &MemoryAccess);

#[inline(always)]
pub(super) fn each_vector_access(view: &mut WaveView<'_, '_>, uop: &MemoryUop, position: u32, visit: Visit<'_>) {
    let kind = match uop.transfer {
        Transfer::Store => Access::Write,
        Transfer::Atomic { .. } => Access::Atomic,
        _ => Access::Read,
    };
    let mut access = MemoryAccess {
        space: AddressSpace::Global,
        kind,
        lanes: view.exec(),
        size: uop.bytes.into(),
        position,
        base: 0,
        offsets: [0; 64],
        pointer: None,
        transfer: uop.transfer,
        data: uop.data,
    };
    if access.lanes == 0 {
        return;
    }
    let (displacements, count) = match uop.transfer {
        Transfer::LoadPair { displacements } => (displacements, 2),
        _ => ([0; 2], 1),
    };
    for &displacement in &displacements[..count] {
        let immediate = uop.address.immediate.wrapping_add(displacement.into());
        if locate_together(view, uop, immediate, &mut access) {
            visit(view, &access);
        } else {
            let mut uop = *uop;
            uop.address.immediate = immediate;
            lane_by_lane(view, &uop, access.clone(), visit);
        }
        access.position += access.size;
    }
}

/// Fills in the addresses, unless the lanes differ in more than their offsets.
#[inline(always)]
fn locate_together(view: &mut WaveView<'_, '_>, uop: &MemoryUop, immediate: i32, access: &mut MemoryAccess) -> bool {
    let (wave, address) = (&mut *view.wave, &uop.address);
    let from = |base: u64| base.wrapping_add_signed(immediate.into());
    let mut add = immediate as u32;
    let mut last = u32::MAX;
    match address.space {
        Space::Lds => access.space = AddressSpace::Lds,
        Space::Scratch { base } => (access.space, add) = (AddressSpace::Scratch, add.wrapping_add(wave.scalar(base))),
        Space::Global { base } => {
            (access.base, access.pointer, add) = (from(wave.pair(base)), Some(wave.pair(base)), 0)
        }
        Space::Flat { apertures } => {
            let highs = lanes(wave, address.register.plus(1));
            let high = highs[access.lanes.trailing_zeros() as usize % 64];
            if lanes_where(highs, |other| other != high) & access.lanes != 0 {
                return false;
            }
            match high {
                SHARED_APERTURE if apertures => access.space = AddressSpace::Lds,
                PRIVATE_APERTURE if apertures => access.space = AddressSpace::Scratch,
                _ => (access.base, add) = (from(u64::from(high) << 32), 0),
            }
        }
        Space::Buffer { resource, soffset, index: None } => {
            let (resource, soffset) =
                (Resource::read(wave, resource, view.context.family, false), wave.scalar(soffset));
            let Some(room) = resource.linear_bytes(soffset).and_then(|bytes| bytes.checked_sub(access.size)) else {
                return false;
            };
            (access.base, access.pointer, last) = (resource.base + u64::from(soffset), Some(resource.base), room);
        }
        _ => return false,
    }
    for (offset, register) in access.offsets.iter_mut().zip(lanes(wave, address.register)) {
        *offset = register.wrapping_add(add);
    }
    last == u32::MAX || lanes_where(&access.offsets, |offset| offset > last) & access.lanes == 0
}

#[inline(always)]
fn lanes(wave: &mut Wave, register: Vreg) -> &[u32; 64] {
    &wave.lanes_mut(register).as_chunks().0[0]
}

#[inline(always)]
fn lanes_where(values: &[u32; 64], holds: impl Fn(u32) -> bool) -> u64 {
    // In 32 bits, twice as many lanes fit a host vector.
    let half = |half: &[u32]| (0..).zip(half).fold(0, |lanes, (lane, &value)| lanes | u32::from(holds(value)) << lane);
    u64::from(half(&values[..32])) | u64::from(half(&values[32..])) << 32
}

/// Asks the emulator's general path for each lane, and groups the lanes that agree in space and high word.
#[inline(never)]
fn lane_by_lane(view: &mut WaveView<'_, '_>, uop: &MemoryUop, whole: MemoryAccess, visit: Visit<'_>) {
    // A buffer's range check and its swizzle apply to each dword.
    let by_dword = matches!(uop.address.space, Space::Buffer { .. }) && whole.kind != Access::Atomic;
    let size = if by_dword { whole.size.min(4) } else { whole.size };
    for piece in (0..whole.size).step_by(size.max(1) as usize) {
        let (position, data) = (whole.position + piece, whole.data.plus(piece as u16 / 4));
        let mut access = MemoryAccess { size, position, data, pointer: None, ..whole };
        let mut places = [None; 64];
        for lane in lanes_of(whole.lanes) {
            places[lane] = match uop.address.target(view.wave, view.context, lane) {
                Target::Global(address) => Some((AddressSpace::Global, address)),
                Target::Lds(offset) => Some((AddressSpace::Lds, offset.into())),
                Target::Scratch(offset) => Some((AddressSpace::Scratch, offset.wrapping_add(piece).into())),
                Target::Buffer { resource, soffset, index, offset } => {
                    access.pointer = Some(resource.base);
                    let address =
                        offset.checked_add(piece).and_then(|offset| resource.address(soffset, index, offset, size));
                    address.map(|address| (AddressSpace::Global, address))
                }
            };
        }
        while let Some((space, first)) = places.iter().find_map(|place| *place) {
            (access.space, access.base, access.lanes) = (space, first >> 32 << 32, 0);
            for (lane, place) in places.iter_mut().enumerate() {
                if let Some((_, address)) = place.take_if(|place| (place.0, place.1 >> 32) == (space, first >> 32)) {
                    access.offsets[lane] = address as u32;
                    access.lanes |= 1 << lane;
                }
            }
            visit(view, &access);
        }
    }
}

#[inline(always)]
pub(super) fn each_scalar_access(
    view: &mut WaveView<'_, '_>,
    load: &ScalarLoad,
    visit: impl FnOnce(&mut WaveView<'_, '_>, &MemoryAccess),
) {
    let ((base, records), mut size) = (load.range(view.wave, view.context.family), u32::from(load.bytes));
    let (offset, alignment) = (load.offset(view.wave), u64::from(size.clamp(1, 4)));
    if load.buffer {
        size = records.saturating_sub(offset).next_multiple_of(alignment).min(size.into()) as u32;
    }
    let access = MemoryAccess {
        space: AddressSpace::Global,
        kind: Access::Read,
        lanes: 1,
        size,
        position: 0,
        base: base.wrapping_add(offset) & !(alignment - 1),
        offsets: [0; 64],
        pointer: Some(base),
        transfer: Transfer::Load { coherent: false },
        data: Vreg::ZERO,
    };
    if size > 0 {
        visit(view, &access);
    }
}
