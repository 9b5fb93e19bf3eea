//! Instructions as observers see them, and the tags that decide which they see.

use std::collections::HashMap;
use std::ops::BitOr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use wavetank_isa::{Access, Format, Instruction, RegisterFile};

use crate::Backend;
use crate::exec::{Block, Branch, Condition, SystemUop};
use crate::lower::{Builder, lower};
use crate::translate::Entry;
use crate::uop::Uop;

/// A set of things that an instruction is about, or that a wave attends to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tags {
    kinds: u64,
    /// A bit for each number of [`RegisterFile::Scalar`], and [`Tags::SCC`].
    pub scalars: [u64; 2],
    /// A bit for each VGPR's number modulo 128. An AGPR's is in the other word, away from the VGPRs of a small kernel.
    pub vectors: [u64; 2],
}

impl Tags {
    /// Nothing.
    pub const NONE: Self = Self { kinds: 0, scalars: [0; 2], vectors: [0; 2] };
    /// Memory accesses, whatever else raises a wait counter, waits, and barriers.
    pub const EVENTS: Self = Self { kinds: 1, ..Self::NONE };
    /// Every instruction.
    pub const ALL: Self = Self { kinds: 3, ..Self::NONE };
    const OTHERS: Self = Self { kinds: 2, ..Self::NONE };
    /// The bit of `scalars` that stands for SCC. No register has this number.
    pub const SCC: u16 = 125;

    /// Whether the two have anything in common.
    #[inline(always)]
    pub fn meets(&self, other: &Self) -> bool {
        let both = |a: [u64; 2], b: [u64; 2]| a[0] & b[0] | a[1] & b[1];
        self.kinds & other.kinds | both(self.scalars, other.scalars) | both(self.vectors, other.vectors) != 0
    }

    fn of(access: &Access) -> Self {
        let (mut tags, registers) = (Self::NONE, access.registers);
        for number in registers.first..registers.first.saturating_add(registers.count) {
            let (words, bit) = match registers.file {
                RegisterFile::Scalar => (&mut tags.scalars, number),
                RegisterFile::Scc => (&mut tags.scalars, Self::SCC),
                RegisterFile::Vgpr => (&mut tags.vectors, number),
                RegisterFile::Agpr => (&mut tags.vectors, number ^ 64),
                RegisterFile::Hardware => break,
            };
            words[usize::from(bit / 64 % 2)] |= 1 << (bit % 64);
        }
        tags
    }
}

impl BitOr for Tags {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        let either = |a: [u64; 2], b: [u64; 2]| [a[0] | b[0], a[1] | b[1]];
        Self {
            kinds: self.kinds | other.kinds,
            scalars: either(self.scalars, other.scalars),
            vectors: either(self.vectors, other.vectors),
        }
    }
}

/// An instruction of a loaded code object.
#[non_exhaustive]
pub struct Site {
    /// No other site of this process has it, and they count up from zero: it can index an observer's own table.
    pub id: usize,
    /// Its device address.
    pub pc: u64,
    /// What it is.
    pub instruction: Instruction,
    /// What `s_set_vgpr_msb` had set, for [`Instruction::accesses`].
    pub vgpr_msb: u8,
    /// Whether `s_set_gpr_idx_on` adds M0 to the VGPR numbers of its three sources and of its destination.
    pub indexed: [bool; 4],
    pub(super) tags: Tags,
    entry: Entry,
    backend: Backend,
    alone: OnceLock<Option<Block>>,
}

impl Site {
    fn new(instruction: Instruction, entry: Entry, backend: Backend) -> Self {
        static SITES: AtomicUsize = AtomicUsize::new(0);
        let (name, vgpr_msb) = (instruction.mnemonic(), entry.mode.vgpr_msb(instruction.processor().family()));
        let indexed = [0, 1, 2, 3].map(|operand| instruction.is_valu() && entry.mode.indexes(operand));
        let is_event = instruction.counts().next().is_some()
            || instruction.is_vmem()
            || instruction.wait().is_some()
            || name.starts_with("s_barrier");
        let mut tags = if is_event { Tags::EVENTS } else { Tags::OTHERS };
        tags = instruction.accesses(vgpr_msb).iter().map(Tags::of).fold(tags, Tags::bitor);
        if indexed.contains(&true) || name.contains("_movrel") || name.contains("_swaprel") {
            (tags.scalars, tags.vectors) = ([u64::MAX; 2], [u64::MAX; 2]);
        }
        let (id, pc) = (SITES.fetch_add(1, Relaxed), entry.pc);
        Self { id, pc, instruction, vgpr_msb, indexed, tags, entry, backend, alone: OnceLock::new() }
    }

    /// Whether all that it does is to compute registers from registers, so that it can be
    /// [rehearsed](super::WaveView::rehearse).
    pub fn is_pure(&self) -> bool {
        self.alone().is_some()
    }

    /// Its steps without probes, if it is pure.
    pub(super) fn alone(&self) -> Option<&Block> {
        let translate = || {
            let (instruction, Entry { pc, mode, wave_size, .. }) = (&self.instruction, self.entry);
            let mut builder = Builder::new(instruction.processor(), wave_size, mode);
            lower(&mut builder, instruction, pc);
            let computes = |uop: &Uop| {
                use Uop::{Fill, Lane, Matrix, Scalar, Shuffle, System, Vector};
                matches!(
                    uop,
                    Vector(_)
                        | Scalar(_)
                        | Fill(..)
                        | Shuffle(_)
                        | Lane(_)
                        | Matrix(_)
                        | System(SystemUop::MoveRelative { .. })
                )
            };
            let is_alu = instruction.is_valu() || instruction.is_salu() || instruction.format() == Format::Ds;
            let last = Branch { pc, target: pc, condition: Condition::Always };
            (is_alu && builder.uops.iter().all(computes))
                .then(|| Block::new(builder.uops, last, self.backend, wave_size))
        };
        self.alone.get_or_init(translate).as_ref()
    }
}

impl std::fmt::Debug for Site {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:#x}: {}", self.pc, self.instruction)
    }
}

/// The sites of one region. Several blocks may hold the same instruction, and share its site.
#[derive(Default)]
pub(crate) struct Sites(Mutex<HashMap<Entry, Arc<Site>>>);

impl Sites {
    /// The site lives as long as this table does.
    pub fn get(&self, instruction: Instruction, entry: Entry, backend: Backend) -> Arc<Site> {
        let mut sites = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        Arc::clone(sites.entry(entry).or_insert_with(|| Arc::new(Site::new(instruction, entry, backend))))
    }
}
