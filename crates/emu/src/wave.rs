//! The state of one wave.

use std::mem::offset_of;
use std::ops::{Deref, DerefMut};

use memmap2::MmapMut;
use wavetank_isa::{Family, WaveSize};

use crate::exec::StepPointer;
use crate::observe::Watch;

/// Lanes in a row, the unit of vector work. A wave64 has two rows for each register.
pub const ROW_LANES: usize = 32;

/// A place in the scalar file, which holds the SGPRs and all other uniform state. A 64-bit value takes two in a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Sreg(pub u8);

impl Sreg {
    pub const FLAT_SCRATCH: Self = Self(102);
    pub const XNACK_MASK: Self = Self(104);
    pub const VCC: Self = Self(106);
    pub const TTMP: Self = Self(108);
    pub const M0: Self = Self(124);
    pub const EXEC: Self = Self(126);
    /// The named barrier that the wave has joined, and how many its workgroup has.
    pub const JOINED_BARRIER: Self = Self(136);
    pub const NAMED_BARRIERS: Self = Self(137);
    /// How often the named or global barrier that it waits for had opened before.
    pub const PASSED_BARRIERS: Self = Self(138);
    /// It has arrived at a global barrier or semaphore, and not yet passed.
    pub const GWS_QUEUED: Self = Self(139);
    /// Its index in its workgroup, on gfx10.
    pub const WAVE_ID: Self = Self(140);
    /// From gfx10, where the scratch base is a hardware register. Nothing depends on what it holds.
    pub const SCRATCH_BASE: Self = Self(142);
    /// Takes what is written to NULL, up to 16 dwords. It cannot be read back, since compiled code drops such writes.
    pub const SINK: Self = Self(144);
    /// 0 or 1, with a high half that is always zero.
    pub const SCC: Self = Self(160);
    /// Always zero, in both halves.
    pub const ZERO: Self = Self(162);
    /// Always all ones, in both halves.
    pub const ONES: Self = Self(164);
    pub const MODE: Self = Self(166);
    /// The number of the compute unit that the wave is said to run on.
    pub const UNIT: Self = Self(167);
    /// The first of those that hold values within one instruction.
    pub const TEMPORARY: Self = Self(168);

    pub fn plus(self, count: u8) -> Self {
        Self(self.0.wrapping_add(count))
    }

    /// What it holds, if that never changes.
    pub fn constant(self) -> Option<u32> {
        match Self(self.0 & !1) {
            Self::ZERO => Some(0),
            Self::ONES => Some(u32::MAX),
            _ => (self == Self::SCC.plus(1)).then_some(0),
        }
    }
}

/// A vector register. Its number is always below `COUNT`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Vreg(u16);

impl Vreg {
    /// Each lane's own number.
    pub const LANE: Self = Self(0);
    /// Always zero. The gaps around it keep this and `LANE` intact when the file is reused at the other wave size.
    pub const ZERO: Self = Self(2);
    /// Eight registers that bring scalar sources to operations that take vectors there.
    pub const SPLAT: Self = Self(6);
    /// Registers that hold values within one instruction.
    pub const TEMPORARY: Self = Self(14);
    pub const TEMPORARIES: u16 = 82;
    pub const VGPR: Self = Self(Self::TEMPORARY.0 + Self::TEMPORARIES);
    /// How many VGPRs an instruction can name, and how many AGPRs.
    pub const NAMED: u16 = 256;
    pub const AGPR: Self = Self(Self::VGPR.0 + Self::NAMED);
    /// gfx1250 has this many VGPRs, and no AGPRs.
    pub const MAX_VGPRS: u16 = 1024;
    pub const COUNT: u16 = Self::VGPR.0 + Self::MAX_VGPRS;
    /// The most registers that an operand spans. The file is that much longer, so no span leaves it.
    pub const MAX_SPAN: usize = 32;

    #[inline(always)]
    pub fn plus(self, count: u16) -> Self {
        Self(self.0.saturating_add(count).min(Self::COUNT - 1))
    }

    /// How many VGPRs a wave can have.
    pub fn vgprs(family: Family) -> u16 {
        if family == Family::Gfx1250 { Self::MAX_VGPRS } else { Self::NAMED }
    }

    /// How many registers lie between `first` and this one, if it is not before `first`.
    pub fn since(self, first: Self) -> Option<u16> {
        self.0.checked_sub(first.0)
    }

    pub fn index(self) -> u16 {
        self.0
    }

    pub fn is_temporary(self) -> bool {
        (Self::TEMPORARY.0..Self::VGPR.0).contains(&self.0)
    }

    #[inline(always)]
    pub fn slot(self, wave_size: WaveSize) -> Slot {
        Slot(u32::from(self.0) * 4 * wave_size.lanes())
    }
}

/// Where a vector register begins in the file, in bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Slot(u32);

/// 32 lanes of one register.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Row(pub [u32; ROW_LANES]);

/// A wave's registers and progress. All zeros is a valid value.
#[repr(C)]
pub struct Wave {
    /// Longer than a byte can count, so that no span from any [`Sreg`] leaves it.
    scalars: [u32; 256 + 16],
    wave64: bool,
    /// Its index in its workgroup.
    pub index: u32,
    /// The instruction that it last stopped at or jumped to.
    pub pc: u64,
    /// The step that it goes on with.
    pub resume: Option<StepPointer>,
    /// It may pass a barrier wait once the workgroup has completed this many barriers.
    pub barrier: u64,
    /// The addresses and values of its last different coherent reads, and how many reads in a row were among them.
    pub last_reads: [(u64, u32); 8],
    pub repeats: u32,
    /// How often it has read a clock, modulo 256.
    pub clock_reads: u8,
    /// Compiled code may go on here with the workgroup's waves below this index, and keeps some scalars for them.
    pub successors: u32,
    inheritance: [u32; Self::INHERITED],
    /// The address of lane 0's scratch.
    pub scratch: u64,
    pub(crate) watch: Watch,
    rows: [Row; 2 * (Vreg::COUNT as usize + Vreg::MAX_SPAN)],
}

impl Wave {
    pub const INHERITED: usize = 48;
    /// Where some fields lie, in bytes.
    pub const INDEX: i32 = offset_of!(Self, index) as i32;
    pub const REPEATS: i32 = offset_of!(Self, repeats) as i32;
    pub const SUCCESSORS: i32 = offset_of!(Self, successors) as i32;
    pub const INHERITANCE: i32 = offset_of!(Self, inheritance) as i32;

    /// Where a register lies in a wave, in bytes.
    pub fn scalar_offset(register: Sreg) -> i32 {
        offset_of!(Self, scalars) as i32 + 4 * i32::from(register.0)
    }

    pub fn vector_offset(register: Vreg, size: WaveSize) -> i32 {
        offset_of!(Self, rows) as i32 + register.slot(size).0 as i32
    }

    #[inline(always)]
    pub fn size(&self) -> WaveSize {
        if self.wave64 { WaveSize::Wave64 } else { WaveSize::Wave32 }
    }

    pub fn set_size(&mut self, size: WaveSize) {
        self.wave64 = size == WaveSize::Wave64;
    }

    /// Takes another wave's size and scalar file.
    pub fn copy_scalars(&mut self, other: &Self) {
        (self.scalars, self.wave64) = (other.scalars, other.wave64);
    }

    /// Rows for each register.
    #[inline(always)]
    pub fn rows(&self) -> usize {
        1 + usize::from(self.wave64)
    }

    #[inline(always)]
    pub fn lanes(&self) -> usize {
        ROW_LANES * self.rows()
    }

    #[inline(always)]
    pub fn scalar(&self, register: Sreg) -> u32 {
        self.scalars[usize::from(register.0)]
    }

    #[inline(always)]
    pub fn set_scalar(&mut self, register: Sreg, value: u32) {
        self.scalars[usize::from(register.0)] = value;
    }

    /// Sixteen scalars from `first`.
    #[inline(always)]
    pub fn scalars(&mut self, first: Sreg) -> &mut [u32] {
        &mut self.scalars[usize::from(first.0)..][..16]
    }

    #[inline(always)]
    pub fn pair(&self, register: Sreg) -> u64 {
        let first = usize::from(register.0);
        u64::from(self.scalars[first]) | u64::from(self.scalars[first + 1]) << 32
    }

    #[inline(always)]
    pub fn set_pair(&mut self, register: Sreg, value: u64) {
        // One store, so that a later load of both halves can be forwarded from it.
        // SAFETY: `scalars` gives more than eight bytes.
        unsafe { self.scalars(register).as_mut_ptr().cast::<u64>().write_unaligned(value.to_le()) }
    }

    /// A lane mask, with no bits beyond the wave's lanes.
    #[inline(always)]
    pub fn mask(&self, register: Sreg) -> u64 {
        if self.wave64 { self.pair(register) } else { self.scalar(register).into() }
    }

    #[inline(always)]
    pub fn set_mask(&mut self, register: Sreg, mask: u64) {
        if self.wave64 { self.set_pair(register, mask) } else { self.set_scalar(register, mask as u32) }
    }

    /// The bits of a lane mask for one row.
    #[inline(always)]
    pub fn row_mask(&self, register: Sreg, row: usize) -> u32 {
        self.scalars[usize::from(register.0) + (row & 1)]
    }

    /// The first lane of a register. [`Vreg::MAX_SPAN`] registers of 64 lanes may be used through the pointer.
    #[inline(always)]
    pub fn vector(&mut self, register: Vreg) -> *mut u32 {
        self.file().at(register.slot(self.size()))
    }

    #[inline(always)]
    pub fn file(&mut self) -> File {
        File(self.rows.as_mut_ptr().cast())
    }

    /// The lanes of a register, followed by those of the next ones.
    #[inline(always)]
    pub fn lanes_mut(&mut self, register: Vreg) -> &mut [u32; 64 * Vreg::MAX_SPAN] {
        // SAFETY: a register lies below `Vreg::COUNT` registers of 64 lanes, and `MAX_SPAN` more follow.
        unsafe { &mut *self.vector(register).cast() }
    }
}

/// The vector file of a wave, for steps that use several of its registers at once.
#[derive(Clone, Copy)]
pub struct File(*mut u32);

impl File {
    /// As [`Wave::vector`].
    #[inline(always)]
    pub fn at(self, slot: Slot) -> *mut u32 {
        self.0.wrapping_byte_add(slot.0 as usize)
    }
}

/// A wave in pages of its own, of which only the touched ones cost memory.
pub struct OwnedWave {
    pages: MmapMut,
    scratch: Option<MmapMut>,
}

impl OwnedWave {
    pub fn new() -> std::io::Result<Self> {
        let mut wave = Self { pages: MmapMut::map_anon(size_of::<Wave>())?, scratch: None };
        wave.set_pair(Sreg::ONES, u64::MAX);
        for (lane, number) in wave.lanes_mut(Vreg::LANE).iter_mut().zip(0..64) {
            *lane = number;
        }
        Ok(wave)
    }

    /// Makes `scratch` the address of at least `bytes` bytes.
    #[inline]
    pub fn reserve_scratch(&mut self, bytes: usize) -> std::io::Result<()> {
        if bytes > self.scratch.as_ref().map_or(0, |pages| pages.len()) {
            let pages = self.scratch.insert(memmap2::MmapOptions::new().len(bytes).no_reserve_swap().map_anon()?);
            self.deref_mut().scratch = pages.as_mut_ptr().expose_provenance() as u64;
        }
        Ok(())
    }
}

impl Deref for OwnedWave {
    type Target = Wave;

    #[inline(always)]
    fn deref(&self) -> &Wave {
        // SAFETY: the pages are large enough and aligned, and began as zeros, which are a valid `Wave`.
        unsafe { &*self.pages.as_ptr().cast() }
    }
}

impl DerefMut for OwnedWave {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Wave {
        // SAFETY: as for `deref`.
        unsafe { &mut *self.pages.as_mut_ptr().cast() }
    }
}

/// The numbers of the lanes in a mask, lowest first.
#[inline(always)]
pub fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then_some(mask.trailing_zeros() as usize & 63);
        mask &= mask.wrapping_sub(1);
        lane
    })
}
