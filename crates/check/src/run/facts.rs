//! What the checks need to know of an instruction, worked out once.

use std::sync::Arc;

use smallvec::SmallVec;
use wavetank_emu::observe::Site;
use wavetank_isa::{Access, Extension, Family, Field, Format, Generation, Instruction, Role, Value};

use super::clock::Class;
use super::program::Program;
use super::undefined::Slot;

/// Scopes: the accesses of two waves may meet if both have a scope that holds the two.
pub const WORKGROUP: u8 = 1;
pub const DEVICE: u8 = 2;

/// The scope that a load's or a store's cache bits give it, or 0.
pub fn scope(instruction: &Instruction) -> u8 {
    let (flag, processor) = (|field| instruction.flag(field), instruction.processor());
    match processor.generation() {
        Generation::Gfx12 => instruction.field(Field::Scope).unwrap_or(0).min(DEVICE.into()) as u8,
        _ if writes_back(processor.family()) && instruction.format() != Format::Smem => {
            if flag(Field::Scc) {
                DEVICE
            } else {
                flag(Field::Glc).into()
            }
        }
        // gfx11 marks a volatile store with DLC alone, and a non-temporal one with all three bits.
        _ if instruction.mnemonic().contains("store") => {
            DEVICE * u8::from((flag(Field::Glc) || flag(Field::Dlc)) && !flag(Field::Slc))
        }
        _ => DEVICE * u8::from(flag(Field::Glc)),
    }
}

/// Whether plain stores stay in an L2 that other workgroups may not share, until they are written back.
pub fn writes_back(family: Family) -> bool {
    matches!(family, Family::Gfx942 | Family::Gfx950)
}

/// Whether an atomic store to global memory looks just as a plain one does.
pub fn hides_atomic_stores(family: Family) -> bool {
    !writes_back(family) && family.generation() < Generation::Gfx12
}

/// Whether it invalidates, and whether it writes back, for the whole device.
pub fn fences(instruction: &Instruction) -> [bool; 2] {
    let wide = || instruction.flag(Field::Scc) || instruction.field(Field::Scope) >= Some(DEVICE.into());
    match instruction.mnemonic() {
        "buffer_gl1_inv" | "buffer_wbinvl1" | "buffer_wbinvl1_vol" => [true, false],
        "buffer_inv" | "global_inv" => [wide(), false],
        "buffer_wbl2" | "global_wb" => [false, wide()],
        "global_wbinv" => [wide(); 2],
        _ => [false; 2],
    }
}

/// Parts of the names of the instructions that move, select or mask bits. All others compute.
const MOVES: &[&str] = &[
    "mov", "accvgpr", "lane", "perm", "swizzle", "swap", "cndmask", "cselect", "_and", "_or", "_bfi", "_bfe", "align",
    "_pack_", "lshl_or", "lshlrev", "lshrrev", "s_lshl_", "s_lshr_",
];

/// What an instruction does with a register that it reads, if that makes its value matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Value,
    Address,
    Branch,
}

/// One register of an instruction.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub slot: Slot,
    /// The bytes that it reads, and those that it writes.
    pub reads: u8,
    pub writes: u8,
    pub purpose: Purpose,
    /// M0 is added to its number.
    pub is_indexed: bool,
    /// What a comparison sets it against.
    pub against: Option<Against>,
}

#[derive(Clone, Copy, Debug)]
pub enum Against {
    Register(Slot),
    Constant(u32),
}

/// The lanes of vector registers that an instruction reads, and those that it writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lanes {
    Active,
    /// It reads any, and writes the active ones.
    Gathers,
    /// It reads any, and only running it tells which it writes.
    Merges,
    Fixed(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BarrierUse {
    pub signals: bool,
    pub waits: bool,
    /// It is one of gfx1250's barriers for some of a workgroup's waves.
    pub is_named: bool,
}

pub struct Facts {
    pub id: u32,
    /// Its ELF address.
    pub address: u64,
    pub instruction: Instruction,
    /// The first kernel that ran it.
    pub program: Arc<Program>,

    pub operands: Box<[Operand]>,
    pub lanes: Lanes,
    pub is_pure: bool,
    pub is_indexed: bool,
    pub computes: bool,

    /// The classes that it raises, with their capacities, and those that it waits for, with their thresholds.
    pub raises: SmallVec<[(Class, u32); 2]>,
    pub waits: SmallVec<[(Class, u32); 4]>,
    pub barrier: Option<BarrierUse>,
    pub fences: [bool; 2],
    /// It is a barrier or a semaphore of the global wave sync, which spans workgroups.
    pub is_gws: bool,
    /// It is the first of the device's `malloc` or `free`.
    pub enters_allocator: bool,

    /// The class of its accesses to global memory, and to LDS.
    pub classes: [Class; 2],
    pub scope: u8,
    pub spins: bool,
    pub is_seed: bool,
    /// It moves data between memory and LDS.
    pub is_transfer: bool,
    /// The registers that it stores and those that it loads, in the order of memory, and the byte at which they begin.
    pub data: Box<[Slot]>,
    pub results: Box<[Slot]>,
    pub first_byte: u32,
    /// Its results are not simply the bytes that each lane loaded.
    pub rearranges: bool,
    /// An atomic that ignores the old value, and one that can take a lock.
    pub exchanges: bool,
    pub locks: bool,
}

impl Facts {
    pub fn new(site: &Site, program: &Arc<Program>) -> Self {
        let (instruction, address) = (site.instruction, site.pc.wrapping_sub(program.base));
        let (name, processor) = (instruction.mnemonic(), instruction.processor());
        let named = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        let accesses = instruction.accesses(site.vgpr_msb);
        let slots = |roles: &[Role], writes: bool| {
            let chosen =
                |access: &&Access| access.writes == writes && access.role.is_some_and(|role| roles.contains(&role));
            accesses.iter().filter(chosen).flat_map(|access| Slot::all(access.registers)).collect()
        };
        let capacity = |class: Class| {
            class
                .counter(processor.generation())
                .maximum(processor)
                .filter(|_| class.is_ordered())
                .map_or(u32::MAX, u32::from)
        };
        let raises: SmallVec<_> = (instruction.counts().filter_map(|count| Class::of(&instruction, count)))
            .map(|class| (class, capacity(class)))
            .collect();
        let waits = Class::ALL.into_iter().filter_map(|class| {
            let threshold = instruction.wait()?.threshold(class.counter(processor.generation()))?;
            (class.is_ordered() || threshold == 0).then_some((class, threshold.into()))
        });
        let class =
            |in_lds| raises.iter().map(|&(class, _): &(Class, u32)| class).find(|class| class.is_lds() == in_lds);
        let in_memory = class(false).unwrap_or(Class::Scalar);
        let operands = operands(site, &accesses);
        Self {
            id: site.id as u32,
            address,
            program: Arc::clone(program),
            is_indexed: operands.iter().any(|operand| operand.is_indexed),
            operands,
            lanes: lanes(&instruction),
            is_pure: site.is_pure(),
            computes: !named(MOVES) || instruction.dual().is_some_and(|other| !other.mnemonic().contains("mov")),
            waits: waits.collect(),
            barrier: barrier(&instruction),
            fences: fences(&instruction),
            enters_allocator: program.allocator.starts_at(address),
            is_gws: name.starts_with("ds_gws"),
            classes: [in_memory, class(true).unwrap_or(in_memory)],
            raises,
            scope: scope(&instruction),
            spins: program.idioms.spins.contains(&address),
            is_seed: program.idioms.seeds.contains(&address),
            is_transfer: instruction.is_lds_transfer(),
            data: if name.contains("_format") { Box::default() } else { slots(&[Role::Data0, Role::Data1], false) },
            results: slots(&[Role::Vdst, Role::Sdata], true),
            first_byte: if name.contains("_d16_hi") { 2 } else { 0 },
            rearranges: named(&["_tr", "_format", "image_", "ds_append", "ds_consume"]),
            exchanges: named(&["_swap", "xchg"]),
            locks: named(&["swap", "xchg", "cmpst", "_or", "_and"]),
            instruction,
        }
    }
}

fn barrier(instruction: &Instruction) -> Option<BarrierUse> {
    let (signals, waits, is_named) = match instruction.mnemonic() {
        "s_barrier" => (true, true, false),
        "s_barrier_wait" => (false, true, instruction.field(Field::Simm16).map(|id| id as u16) != Some(u16::MAX)),
        "s_barrier_signal" | "s_barrier_signal_isfirst" => {
            let id = instruction.operand(Role::Src0).and_then(|id| id.constant());
            (true, false, id != Some(u32::MAX.into()))
        }
        _ => return None,
    };
    Some(BarrierUse { signals, waits, is_named })
}

fn lanes(instruction: &Instruction) -> Lanes {
    let name = instruction.mnemonic();
    match instruction.operand(Role::Src1).map(|lane| lane.value) {
        Some(Value::Integer(lane)) if matches!(name, "v_readlane_b32" | "v_writelane_b32") => {
            Lanes::Fixed(1 << (lane as u32 % instruction.wave_size().lanes()))
        }
        _ if name.contains("mfma") || name.contains("wmma") => Lanes::Fixed(u64::MAX),
        _ if name.contains("permute") || name.contains("swizzle") => Lanes::Gathers,
        _ if name.contains("lane") || matches!(instruction.extension(), Some(Extension::Dpp16 | Extension::Dpp8)) => {
            Lanes::Merges
        }
        _ => Lanes::Active,
    }
}

fn operands(site: &Site, accesses: &[Access]) -> Box<[Operand]> {
    let (instruction, name) = (&site.instruction, site.instruction.mnemonic());
    let branches =
        ["s_cbranch", "s_setpc", "s_swappc", "s_set_pc", "s_swap_pc"].iter().any(|start| name.starts_with(start));
    let addresses = !site.is_pure()
        && !name.starts_with("ds_gws")
        && (instruction.is_vmem() || matches!(instruction.format(), Format::Ds | Format::Smem));
    // Error correction can only write whole registers.
    let fills_registers = addresses && instruction.processor().capabilities().sramecc;
    let mut operands: Vec<Operand> = Vec::new();
    for access in accesses {
        let purpose = match access.role {
            _ if access.writes => Purpose::Value,
            _ if branches => Purpose::Branch,
            Some(Role::Data0 | Role::Data1 | Role::Sdata) => Purpose::Value,
            _ if addresses => Purpose::Address,
            _ => Purpose::Value,
        };
        let position =
            [Role::Src0, Role::Src1, Role::Src2, Role::Vdst].iter().position(|&role| access.role == Some(role));
        let is_indexed = match access.role {
            Some(Role::Src0) if name.contains("movrels") => true,
            Some(Role::Vdst | Role::Sdst) if name.contains("movreld") || name.contains("movrelsd") => true,
            _ => access.registers.is_vector() && position.is_some_and(|position| site.indexed[position]),
        };
        let other = position
            .filter(|&position| position < 2 && name.contains("_cmp"))
            .map(|position| [Role::Src1, Role::Src0][position]);
        let against = |dword: usize| match accesses.iter().find(|access| other.is_some() && access.role == other) {
            Some(access) => Slot::all(access.registers).nth(dword).map(Against::Register),
            None => {
                let immediate = || instruction.field(Field::Simm16).map(|value| value as u64);
                let bits = instruction.operand(other?).and_then(|operand| operand.constant()).or_else(immediate)?;
                Some(Against::Constant((bits >> (32 * (dword % 2))) as u32))
            }
        };
        for (dword, slot) in Slot::all(access.registers).enumerate() {
            let written = if fills_registers { Access::WHOLE } else { access.bytes };
            let (reads, writes) = if access.writes { (0, written) } else { (access.bytes, 0) };
            match operands.iter_mut().find(|known| (known.slot, known.is_indexed) == (slot, is_indexed)) {
                Some(known) => {
                    (known.reads, known.writes) = (known.reads | reads, known.writes | writes);
                    known.purpose = if purpose == Purpose::Value { known.purpose } else { purpose };
                }
                None => operands.push(Operand { slot, reads, writes, purpose, is_indexed, against: against(dword) }),
            }
        }
    }
    operands.into()
}
