//! What stitching needs to know about an instruction of the program.

use crate::Generation;
use crate::wave::{Category, Pc};

/// Which entries an instruction can leave in a trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// An entry of this category.
    Plain(Category),
    /// [`Category::Jump`] or [`Category::Next`].
    Branch,
    /// None: the sequencer deals with it, as with `s_delay_alu`.
    Skip,
    /// None that is known, as with exports.
    Unknown,
    /// gfx9's `s_barrier`: a message on arrival and an immediate on leaving, or only the immediate.
    Barrier,
    /// gfx12's `s_barrier_wait`: an immediate, or none if the capture leaves such waits out.
    BarrierWait,
    /// gfx9's `v_mfma_scale_`: a VALU entry that lacks the time to load the scales.
    Scaled,
    /// gfx12's `v_mov_b64`: a VALU entry that lacks the second cycle.
    Mov64,
}

/// Classes by the start of the mnemonic. The first row that fits decides.
#[rustfmt::skip]
const PREFIXES: &[(Class, &[&str])] = &[
    (Class::Plain(Category::Valu), &["v_"]),
    (Class::Skip, &["s_delay", "s_wait_alu", "s_wait_dep", "s_set_vgpr", "buffer_nop"]),
    (Class::Plain(Category::Salu), &["s_setprio_"]),
    (Class::Plain(Category::Immed), &[
        "s_waitcnt", "s_nop", "s_sleep", "s_wakeup", "s_sendmsg", "s_barrier", "s_endpgm", "s_trap", "s_ttrace",
        "s_clause", "s_version", "s_monitor", "s_sethalt", "s_setkill", "s_setvskip", "s_set_inst", "s_inst_prefetch",
        "s_icache_inv", "s_incperflevel", "s_decperflevel", "s_setprio", "s_wait_idle", "s_wait_event", "s_wait_kmcnt",
        "s_wait_loadcnt", "s_wait_storecnt", "s_wait_samplecnt", "s_wait_bvhcnt", "s_wait_expcnt", "s_wait_dscnt",
        "s_wait_xcnt", "s_wait_tensor", "s_wait_async"]),
    (Class::Plain(Category::Smem), &[
        "s_load", "s_store", "s_buffer", "s_scratch", "s_atomic", "s_atc", "s_dcache", "s_prefetch", "s_memrealtime"]),
    (Class::Plain(Category::Salu), &["s_"]),
    (Class::Plain(Category::Vmem), &[
        "buffer_", "tbuffer_", "global_", "scratch_", "cluster_", "tensor_", "dds_", "image_a", "image_g", "image_l",
        "image_m", "image_s"]),
    (Class::Plain(Category::Flat), &["flat_"]),
    (Class::Plain(Category::Lds), &["ds_", "lds_"]),
    (Class::Plain(Category::Bvh), &["image_bvh"]),
];

/// The rows that come before those, with the major version to which each applies.
const OVERRIDES: &[(u8, &str, Class)] = &[
    (9, "s_barrier", Class::Barrier),
    (9, "v_mfma_scale_", Class::Scaled),
    (12, "v_mov_b64", Class::Mov64),
    (12, "s_barrier_wait", Class::BarrierWait),
    (12, "ds_bvh", Class::Plain(Category::Bvh)),
];

impl Class {
    /// The class of an instruction, from its mnemonic in LLVM's syntax.
    pub fn of(generation: Generation, mnemonic: &str) -> Self {
        if mnemonic.contains("branch") {
            return Self::Branch;
        }
        let special =
            OVERRIDES.iter().find(|(major, prefix, _)| *major == generation.major() && mnemonic.starts_with(prefix));
        let usual = || PREFIXES.iter().find(|(_, prefixes)| prefixes.iter().any(|prefix| mnemonic.starts_with(prefix)));
        special.map(|row| row.2).or_else(|| usual().map(|row| row.0)).unwrap_or(Self::Unknown)
    }

    /// The category of the same name.
    pub(super) fn category(self) -> Option<Category> {
        match self {
            Self::Plain(category) => Some(category),
            Self::BarrierWait => Some(Category::Immed),
            _ => None,
        }
    }

    pub(super) fn leaves_no_entry(self) -> bool {
        matches!(self, Self::Skip | Self::Unknown)
    }

    /// Whether an entry of `category` is simply what such an instruction leaves.
    pub(super) fn fits(self, category: Category) -> bool {
        match (self.category(), category) {
            (Some(Category::Immed), Category::Message) | (Some(Category::Vmem), Category::Flat) => true,
            (Some(own), _) => own == category,
            (None, _) => self == Self::Branch && matches!(category, Category::Jump | Category::Next),
        }
    }

    /// From gfx10 on, the hardware may skip such an instruction and report an immediate in its place.
    pub(super) fn can_be_skipped(self) -> bool {
        matches!(self, Self::Plain(Category::Smem | Category::Vmem | Category::Flat | Category::Lds | Category::Valu))
    }
}

/// One instruction of the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line {
    /// Where it is.
    pub pc: Pc,
    /// Which entries it can leave.
    pub class: Class,
    /// The bytes from it to the instruction after it, and to where it goes if it is a branch that is taken.
    distances: [i32; 2],
    pub(super) is_waitcnt: bool,
    /// Its entry is a message, although its class lets it take an immediate too.
    pub(super) is_message: bool,
    /// It always leaves an entry, so the walk is lost if none fits.
    pub(super) must_match: bool,
}

impl Line {
    /// A decoded instruction of `size` bytes. `target` is the address to which a branch goes.
    pub fn new(generation: Generation, pc: Pc, mnemonic: &str, size: u64, target: Option<u64>) -> Self {
        let is_waitcnt = mnemonic.starts_with("s_waitcnt");
        let size = size.clamp(4, i32::MAX as u64) as i32;
        Self {
            pc,
            class: Class::of(generation, mnemonic),
            distances: [size, target.map_or(size, |target| target.wrapping_sub(pc.address) as i32)],
            is_waitcnt,
            is_message: mnemonic.starts_with("s_barrier_signal") || mnemonic.starts_with("s_endpgm"),
            must_match: (is_waitcnt || mnemonic.contains("_load_")) && !mnemonic.contains("scratch_"),
        }
    }

    /// Where the next instruction is, after this one has jumped or has not.
    pub(super) fn successor(&self, jump: bool) -> Pc {
        Pc { address: self.pc.address.wrapping_add_signed(self.distances[usize::from(jump)].into()), ..self.pc }
    }

    /// An instruction of `size` bytes, from LLVM's text for it. A branch ends in its distance in words, in decimal.
    /// Empty text is no instruction.
    pub fn from_text(generation: Generation, pc: Pc, text: &str, size: u64) -> Option<Self> {
        let mnemonic = text.split_whitespace().next()?;
        let operand = text.rsplit(' ').next().unwrap_or_default();
        let sign = usize::from(operand.starts_with(['-', '+']));
        let digits = operand[sign..].bytes().take_while(u8::is_ascii_digit).count();
        let number = i64::from(operand[..sign + digits].parse::<i32>().unwrap_or(0));
        let words = if number >= 1 << 15 { number - (1 << 16) } else { number };
        Some(Self::new(generation, pc, mnemonic, size, Some(pc.address.wrapping_add_signed(4 + 4 * words))))
    }
}
