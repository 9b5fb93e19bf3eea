//! Loads that are atomic in the source, or as good as that, although their machine code is a plain load's.

use rustc_hash::FxHashSet;
use wavetank_isa::{Access, Field, Format, Instruction, Registers, Role};

/// The most instructions in a loop that waits for a flag.
const SPIN_LENGTH: usize = 48;
/// The most instructions from a load to the compare-and-swap that it prepares.
const SEED_DISTANCE: usize = 96;

/// By ELF address.
#[derive(Default)]
pub struct Idioms {
    /// Loads of one address in a loop that stores nothing. A compiler would have hoisted any other.
    pub spins: FxHashSet<u64>,
    /// Loads of the first guess of a compare-and-swap loop, into which compilers expand many atomics.
    pub seeds: FxHashSet<u64>,
}

fn touches_memory(instruction: &Instruction) -> bool {
    let name = instruction.mnemonic();
    let is_memory = instruction.is_vmem() || matches!(instruction.format(), Format::Ds | Format::Smem);
    is_memory && instruction.operands().next().is_some() && !name.contains("permute") && !name.contains("swizzle")
}

fn is_word_load(instruction: &Instruction) -> bool {
    let result = instruction.operand(Role::Vdst).or(instruction.operand(Role::Sdata));
    let name = instruction.mnemonic();
    touches_memory(instruction)
        && (name.contains("load") || name.contains("read"))
        && result.is_some_and(|result| result.dwords <= 2)
}

fn is_barrier(instruction: &Instruction) -> bool {
    instruction.mnemonic().starts_with("s_barrier")
}

impl Idioms {
    /// The listing is in the order of its addresses.
    pub fn find(listing: &[(u64, Instruction)]) -> Self {
        let mut idioms = Self::default();
        for (index, (address, instruction)) in listing.iter().enumerate() {
            let name = instruction.mnemonic();
            if name.contains("cmpswap") || name.contains("cmpst") {
                idioms.find_seeds(&listing[index.saturating_sub(SEED_DISTANCE)..index], instruction);
            } else if let Some(target) = instruction.branch_target(*address)
                && let Ok(first) = listing[..=index].binary_search_by_key(&target, |(address, _)| *address)
                && index - first < SPIN_LENGTH
            {
                idioms.find_spins(&listing[first.saturating_sub(SPIN_LENGTH)..first], &listing[first..=index]);
            }
        }
        idioms
    }

    fn find_seeds(&mut self, before: &[(u64, Instruction)], swap: &Instruction) {
        let in_lds = |instruction: &Instruction| instruction.format() == Format::Ds;
        let near = before.iter().rev().take_while(|(_, instruction)| !is_barrier(instruction));
        let seeds = near.filter(|(_, load)| is_word_load(load) && in_lds(load) == in_lds(swap));
        self.seeds.extend(seeds.map(|(address, _)| address));
    }

    fn find_spins(&mut self, before: &[(u64, Instruction)], body: &[(u64, Instruction)]) {
        let stores =
            |instruction: &Instruction| touches_memory(instruction) && instruction.operand(Role::Data0).is_some();
        if body.iter().any(|(_, instruction)| stores(instruction) || is_barrier(instruction)) {
            return;
        }
        for (address, load) in body.iter().filter(|(_, load)| is_word_load(load)) {
            if !sources(load).all(|source| is_invariant(source, body, 2)) {
                continue;
            }
            self.spins.insert(*address);
            // Compilers peel the first round off such a loop.
            let previous = before.iter().rev().find(|(_, instruction)| touches_memory(instruction));
            let is_twin = |other: &Instruction| {
                (other.mnemonic(), other.field(Field::Offset)) == (load.mnemonic(), load.field(Field::Offset))
            };
            self.spins.extend(previous.filter(|(_, other)| is_twin(other)).map(|(address, _)| address));
        }
    }
}

fn sources(instruction: &Instruction) -> impl Iterator<Item = Registers> {
    let named = |access: &Access| !access.writes && access.role.is_some();
    instruction.accesses(0).into_iter().filter(named).map(|access| access.registers)
}

/// Whether a loop changes some registers only by moving into them what it does not change.
fn is_invariant(registers: Registers, body: &[(u64, Instruction)], depth: u8) -> bool {
    let writes = |access: &Access| access.writes && access.registers.overlap(registers).is_some();
    let mut writers = body.iter().map(|(_, instruction)| instruction).filter(|one| one.accesses(0).iter().any(writes));
    let is_move = |writer: &Instruction| writer.mnemonic().contains("_mov_");
    let is_load = |writer: &Instruction| touches_memory(writer);
    // A load may overwrite its own address, which a move then restores.
    let restored = body.iter().any(|(_, one)| is_move(one) && one.accesses(0).iter().any(writes));
    writers.all(|writer| {
        is_load(writer) && restored
            || depth > 0 && is_move(writer) && sources(writer).all(|source| is_invariant(source, body, depth - 1))
    })
}
