//! The bits of a wave's registers, or of its scratch, that hold no defined value.

use wavetank_emu::observe::Tags;
use wavetank_isa::{RegisterFile, Registers};

use super::footprint::bits;

/// A register, or a dword of scratch. A scalar register has only lane 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot(pub u32);

impl Slot {
    pub const VCC: Self = Self(Registers::VCC.first as u32);
    pub const M0: Self = Self(Registers::M0.first as u32);
    pub const SCC: Self = Self(Tags::SCC as u32);
    pub const EXEC: Self = Self(Registers::EXEC.first as u32);
    pub const VGPR: Self = Self(128);
    pub const AGPR: Self = Self(Self::VGPR.0 + 1024);
    pub const END: Self = Self(Self::AGPR.0 + 256);

    pub fn all(registers: Registers) -> impl Iterator<Item = Self> {
        let (first, end) = match registers.file {
            RegisterFile::Scalar => (0, Self::VGPR.0),
            RegisterFile::Scc => (Self::SCC.0, Self::VGPR.0),
            RegisterFile::Hardware => (0, 0),
            RegisterFile::Vgpr => (Self::VGPR.0, Self::AGPR.0),
            RegisterFile::Agpr => (Self::AGPR.0, Self::END.0),
        };
        (first + u32::from(registers.first)..end).take(registers.count.into()).map(Self)
    }

    #[inline]
    pub fn is_scalar(self) -> bool {
        self < Self::VGPR
    }

    pub fn is_exec(self) -> bool {
        self >= Self::EXEC && self.is_scalar()
    }

    pub fn register(self) -> (RegisterFile, u16) {
        match self {
            Self::SCC => (RegisterFile::Scc, 0),
            _ if self.is_scalar() => (RegisterFile::Scalar, self.0 as u16),
            _ if self < Self::AGPR => (RegisterFile::Vgpr, (self.0 - Self::VGPR.0) as u16),
            _ => (RegisterFile::Agpr, (self.0 - Self::AGPR.0) as u16),
        }
    }

    pub fn name(self) -> String {
        let (file, first) = self.register();
        Registers { file, first, count: 1 }.to_string()
    }
}

/// What was never written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Register(Slot),
    Scratch(u64),
    Lds(u64),
    Global(u64),
}

/// Where an undefined value comes from.
#[derive(Clone, Copy, Debug)]
pub struct Cause {
    pub source: Source,
    /// The instruction that first read it.
    pub site: u32,
    /// It has been through arithmetic, so it is no mere copy.
    pub is_computed: bool,
}

#[derive(Clone)]
struct Cell {
    /// For each byte, the lanes in which `bits` counts. Defining a lane need only clear it here.
    lanes: [u64; 4],
    bits: [u32; 64],
    cause: Option<Cause>,
}

#[derive(Clone, Default)]
pub struct Undefined {
    /// The lanes that hold work-items. The others count as defined.
    live: u64,
    /// Slots below this are scalar.
    scalars: u32,
    /// For each 64 slots: those with any undefined bit, and those that nothing has written, which need no cell.
    words: Vec<[u64; 2]>,
    cells: Vec<Option<Box<Cell>>>,
}

impl Undefined {
    /// Starts a wave, in which the slots of `unwritten` are undefined.
    pub fn reset(&mut self, live: u64, scalars: u32, unwritten: &[u64]) {
        (self.live, self.scalars) = (live, scalars);
        self.words.clear();
        self.words.extend(unwritten.iter().map(|&word| [word; 2]));
    }

    /// The tags of the registers that have undefined bits.
    #[inline]
    pub fn tags(&self) -> Tags {
        let mut tags = Tags::NONE;
        if let Some((scalars, vectors)) = self.words.as_chunks::<2>().0.split_first() {
            tags.scalars = scalars.map(|word| word[0]);
            let fold = |pairs: &[[[u64; 2]; 2]]| {
                pairs.iter().fold([0; 2], |all, pair| [all[0] | pair[0][0], all[1] | pair[1][0]])
            };
            let (vgprs, agprs) = vectors.split_at(vectors.len().min((Slot::AGPR.0 - Slot::VGPR.0) as usize / 128));
            let (vgprs, agprs) = (fold(vgprs), fold(agprs));
            tags.vectors = [vgprs[0] | agprs[1], vgprs[1] | agprs[0]];
        }
        tags
    }

    #[inline]
    fn flag(&self, slot: Slot, which: usize) -> bool {
        self.words.get(slot.0 as usize / 64).is_some_and(|word| word[which] >> (slot.0 % 64) & 1 != 0)
    }

    #[inline]
    pub fn has_any(&self, slot: Slot) -> bool {
        self.flag(slot, 0)
    }

    #[inline]
    fn all_lanes(&self, slot: Slot) -> u64 {
        if slot.0 < self.scalars { 1 } else { self.live }
    }

    fn cell(&self, slot: Slot) -> Option<&Cell> {
        self.cells.get(slot.0 as usize)?.as_deref().filter(|_| self.has_any(slot) && !self.flag(slot, 1))
    }

    /// The lanes in which any of some bytes has an undefined bit.
    #[inline]
    pub fn lanes(&self, slot: Slot, bytes: u8) -> u64 {
        if bytes == 0 || !self.has_any(slot) {
            return 0;
        }
        self.cell(slot)
            .map_or(self.all_lanes(slot), |cell| bits(bytes.into()).fold(0, |all, byte| all | cell.lanes[byte % 4]))
    }

    /// The undefined bits of a lane.
    pub fn get(&self, slot: Slot, lane: usize) -> u32 {
        match self.cell(slot) {
            Some(cell) => {
                cell.bits[lane % 64] & u32::from_le_bytes(cell.lanes.map(|lanes| 0xff * (lanes >> lane & 1) as u8))
            }
            None if self.has_any(slot) && self.all_lanes(slot) >> lane & 1 != 0 => u32::MAX,
            None => 0,
        }
    }

    /// Why it is undefined; `None` if that is because nothing has written it.
    pub fn cause(&self, slot: Slot) -> Option<Cause> {
        self.cell(slot)?.cause
    }

    #[inline]
    pub fn define(&mut self, slot: Slot, bytes: u8, lanes: u64) {
        if bytes == 0 || !self.has_any(slot) {
            return;
        }
        let is_clean = bytes == 0xf && self.all_lanes(slot) & !lanes == 0
            || self.edit(slot).is_some_and(|cell| {
                bits(bytes.into()).for_each(|byte| cell.lanes[byte % 4] &= !lanes);
                cell.lanes == [0; 4]
            });
        if is_clean {
            self.words[slot.0 as usize / 64].iter_mut().for_each(|word| *word &= !(1 << (slot.0 % 64)));
        }
    }

    /// Makes some more bits of a lane undefined.
    pub fn spoil(&mut self, slot: Slot, lane: usize, undefined: u32, cause: Option<Cause>) {
        if undefined == 0 || self.all_lanes(slot) >> lane & 1 == 0 {
            return;
        }
        let undefined = undefined | self.get(slot, lane);
        let Some(cell) = self.edit(slot) else { return };
        (cell.bits[lane % 64], cell.cause) = (undefined, cause);
        for (lanes, byte) in cell.lanes.iter_mut().zip(undefined.to_le_bytes()) {
            *lanes |= u64::from(byte != 0) << lane;
        }
    }

    /// The cell of a slot, which from now on counts as having undefined bits.
    fn edit(&mut self, slot: Slot) -> Option<&mut Cell> {
        let (index, bit, lanes) = (slot.0 as usize, 1 << (slot.0 % 64), self.all_lanes(slot));
        let [any, unwritten] = self.words.get_mut(index / 64)?;
        if self.cells.len() <= index {
            self.cells.resize(index + 1, None);
        }
        let blank = |lanes| Cell { lanes: [lanes; 4], bits: [u32::MAX; 64], cause: None };
        let cell = self.cells[index].get_or_insert_with(|| Box::new(blank(0)));
        if *any & bit == 0 || *unwritten & bit != 0 {
            **cell = blank(if *any & bit == 0 { 0 } else { lanes });
        }
        (*any, *unwritten) = (*any | bit, *unwritten & !bit);
        Some(cell)
    }
}
