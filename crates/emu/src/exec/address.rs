//! Where the lanes of a vector memory instruction point.

use wavetank_isa::{Family, Generation};

use super::Context;
use crate::wave::{Sreg, Vreg, Wave};

/// The high words of the flat addresses that stand for LDS and scratch. No host address has them.
pub const SHARED_APERTURE: u32 = 0x1000_0000;
pub const PRIVATE_APERTURE: u32 = 0x2000_0000;

/// The base of the private segment buffer, which is no host address either.
const SCRATCH_BASE: u64 = 1 << 47;
/// The private segment buffer: swizzled, unlimited, and indexed by the lane. Before gfx942 and gfx11, compilers reach
/// scratch through it.
pub const SCRATCH_RESOURCE: [u32; 4] = [0, 1 << 31 | (SCRATCH_BASE >> 32) as u32, u32::MAX, 1 << 23];

/// What the vector register of an [`Address`] is relative to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Lds,
    /// The 64-bit address in a scalar pair.
    Global {
        base: Sreg,
    },
    /// Nothing: the next register holds the high word.
    Flat {
        apertures: bool,
    },
    /// The lane's scratch, plus a scalar offset.
    Scratch {
        base: Sreg,
    },
    Buffer {
        resource: Sreg,
        soffset: Sreg,
        index: Option<Vreg>,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub space: Space,
    pub register: Vreg,
    pub immediate: i32,
}

/// Where one lane points.
#[derive(Clone, Copy, Debug)]
pub enum Target {
    Global(u64),
    Lds(u32),
    Scratch(u32),
    Buffer { resource: Resource, soffset: u32, index: u32, offset: u32 },
}

impl Address {
    pub fn target(&self, wave: &mut Wave, context: &Context<'_>, lane: usize) -> Target {
        let low = wave.lanes_mut(self.register)[lane];
        let offset = low.wrapping_add_signed(self.immediate);
        let global =
            |base: u64| Target::Global(base.wrapping_add(low.into()).wrapping_add_signed(self.immediate.into()));
        match self.space {
            Space::Lds => Target::Lds(offset),
            Space::Global { base } => global(wave.pair(base)),
            Space::Flat { apertures } => match wave.lanes_mut(self.register.plus(1))[lane] {
                SHARED_APERTURE if apertures => Target::Lds(offset),
                PRIVATE_APERTURE if apertures => Target::Scratch(offset),
                high => global(u64::from(high) << 32),
            },
            Space::Scratch { base } => Target::Scratch(offset.wrapping_add(wave.scalar(base))),
            Space::Buffer { resource, soffset, index } => {
                let resource = Resource::read(wave, resource, context.family, index.is_some());
                if let Some(base) = resource.scratch_offset(wave.scalar(soffset), wave) {
                    return Target::Scratch(offset.wrapping_add(base));
                }
                let index = index.map_or(0, |index| wave.lanes_mut(index)[lane]);
                let index = index.wrapping_add(if resource.add_tid { lane as u32 } else { 0 });
                Target::Buffer { resource, soffset: wave.scalar(soffset), index, offset }
            }
        }
    }

    /// Whether a buffer's range check would pass each dword of a lane's `bytes` bytes.
    pub fn is_in_range(&self, wave: &mut Wave, context: &Context<'_>, lane: usize, bytes: u32) -> bool {
        let Target::Buffer { resource, soffset, index, offset } = self.target(wave, context, lane) else { return true };
        let last = offset.checked_add(bytes.saturating_sub(4));
        last.and_then(|offset| resource.address(soffset, index, offset, bytes.min(4))).is_some()
    }
}

/// How a buffer's range is checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Check {
    /// The index against the records, and the offset against the stride.
    Structured,
    Index,
    /// Only an empty buffer is out of range.
    Empty,
    Never,
    /// Nothing is in range, since the resource's format is INVALID.
    Unbound,
    /// The first byte against the records, as gfx9 does it.
    FirstByte,
    /// The last byte, with the scalar offset added.
    LastByte,
    /// The same with the index times the stride added too, as gfx1250 does it.
    Total {
        within_stride: bool,
    },
}

/// A buffer resource (V#). CDNA3 sections 9.1.5 and 9.1.8; RDNA3, RDNA4 and CDNA5 sections 9.4 and 9.6.
#[derive(Clone, Copy, Debug)]
pub struct Resource {
    pub base: u64,
    stride: u32,
    records: u64,
    /// The element size and the index stride.
    swizzle: Option<(u32, u32)>,
    add_tid: bool,
    check: Check,
}

impl Resource {
    #[inline(always)]
    pub fn read(wave: &Wave, first: Sreg, family: Family, indexed: bool) -> Self {
        if family == Family::Gfx1250 {
            return Self::from_gfx1250(wave.pair(first), wave.pair(first.plus(2)));
        }
        let generation = family.generation();
        let (address, records, flags) = (wave.pair(first), wave.scalar(first.plus(2)), wave.scalar(first.plus(3)));
        let (mut stride, add_tid) = ((address >> 48) as u32 & 0x3fff, flags >> 23 & 1 != 0);
        let swizzled = address >> if generation < Generation::Gfx11 { 63 } else { 62 } != 0;
        let element = if generation >= Generation::Gfx11 && address >> 62 == 3 { 16 } else { 4 };
        let check = if flags & Self::format_bits(generation) == 0 && !add_tid {
            Check::Unbound
        } else if generation == Generation::Gfx9 {
            stride |= if add_tid { (flags >> 15 & 0xf) << 14 } else { 0 };
            match (add_tid, indexed) {
                (true, false) => Check::Never,
                (_, true) if stride != 0 => Check::Index,
                _ => Check::FirstByte,
            }
        } else {
            stride *= if generation == Generation::Gfx12 { [1, 4, 8, 32][flags as usize >> 18 & 3] } else { 1 };
            match flags >> 28 & 3 {
                1 => Check::Index,
                2 => Check::Empty,
                3 if !swizzled || stride == 0 => Check::LastByte,
                _ => Check::Structured,
            }
        };
        let swizzle = swizzled.then_some((element, 8 << (flags >> 21 & 3)));
        Self { base: address & ((1 << 48) - 1), stride, records: records.into(), swizzle, add_tid, check }
    }

    /// The bits of the last dword that are all zero where the data format is INVALID. gfx1250 has no format.
    #[inline(always)]
    pub fn format_bits(generation: Generation) -> u32 {
        match generation {
            Generation::Gfx9 => 0xf << 15,
            Generation::Gfx10 => 0x7f << 12,
            Generation::Gfx11 | Generation::Gfx12 => 0x3f << 12,
        }
    }

    /// For each half of a resource, some bits and the values that make it a plain run of bytes from its base: not
    /// swizzled, not indexed by the lane, and checked by offset.
    pub fn plain_bits(family: Family) -> Option<[(u64, u64); 2]> {
        let check = if family.generation() == Generation::Gfx9 { 0 } else { 3 << 60 };
        (family != Family::Gfx1250).then_some([(3 << 62, 0), (1 << 55 | check, check)])
    }

    #[inline(always)]
    fn from_gfx1250(low: u64, high: u64) -> Self {
        let swizzled = high >> 60 & 1 != 0;
        Self {
            base: low & ((1 << 57) - 1),
            stride: (high >> 44 & 0x3fff) as u32 * [1, 4, 8, 32][(high >> 58) as usize & 3],
            records: low >> 57 | (high & ((1 << 38) - 1)) << 7,
            swizzle: swizzled.then_some((16, 32)),
            add_tid: false,
            check: if swizzled { Check::Never } else { Check::Total { within_stride: high >> 61 & 1 != 0 } },
        }
    }

    /// For the private segment buffer: what its base and the scalar offset, which count all lanes' bytes, add to one lane's.
    #[inline(always)]
    pub fn scratch_offset(&self, soffset: u32, wave: &Wave) -> Option<u32> {
        let is_scratch = self.add_tid && self.base & SCRATCH_BASE != 0;
        is_scratch.then(|| (self.base as u32).wrapping_add(soffset) >> wave.lanes().trailing_zeros())
    }

    /// For a buffer that is a plain run of bytes: how many of them surely pass its check.
    #[inline(always)]
    pub fn linear_bytes(&self, soffset: u32) -> Option<u32> {
        match self.check {
            _ if self.swizzle.is_some() || self.add_tid => None,
            Check::FirstByte => Some(self.records as u32),
            Check::LastByte | Check::Total { within_stride: false } => {
                self.records.checked_sub(soffset.into()).map(|bytes| bytes.min(u32::MAX.into()) as u32)
            }
            Check::Index | Check::Empty if self.records != 0 => Some(u32::MAX),
            _ => None,
        }
    }

    /// The address of `size` bytes, unless they are out of range.
    pub fn address(&self, soffset: u32, index: u32, offset: u32, size: u32) -> Option<u64> {
        let end = u64::from(offset) + u64::from(size);
        let in_range = match self.check {
            Check::Structured => u64::from(index) < self.records && end <= self.stride.into(),
            Check::Index => u64::from(index) < self.records,
            Check::Empty => self.records != 0,
            Check::Never => true,
            Check::Unbound => false,
            Check::FirstByte => u64::from(offset) < self.records,
            Check::LastByte => end + u64::from(soffset) <= self.records,
            Check::Total { within_stride } => {
                let (end, stride) = (end + u64::from(soffset), u64::from(self.stride));
                u64::from(index) * stride + end <= self.records && !(within_stride && end > stride)
            }
        };
        let within = match self.swizzle {
            None => index.wrapping_mul(self.stride).wrapping_add(offset),
            Some((element, group)) => {
                let outer = (index / group).wrapping_mul(self.stride).wrapping_add(offset / element * element);
                outer.wrapping_mul(group).wrapping_add(index % group * element + offset % element)
            }
        };
        in_range.then(|| self.base + u64::from(soffset) + u64::from(within))
    }
}
