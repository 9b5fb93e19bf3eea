//! What is worked out once for each kernel, before it runs.

use rustc_hash::FxHashSet;
use wavetank_flow::{GapKind, Graph};
use wavetank_isa::{Format, Processor, Role};
use wavetank_object::{CodeObject, Kernel, Symbol, SymbolKind};

use super::blocks::Allocator;
use super::facts::{fences, scope};
use super::idioms::Idioms;
use crate::Subject;
use crate::context::Listing;

/// A kernel as it is loaded.
pub struct Program {
    pub object: CodeObject,
    /// The device address of ELF address 0.
    pub base: u64,
    pub kernel: Kernel,
    pub name: String,
    pub processor: Processor,
    /// Its code object's variables, in the order of their addresses.
    variables: Vec<Symbol>,
    pub listing: Listing,
    pub allocator: Allocator,
    pub idioms: Idioms,
    /// Some path may lack a wait for a register, or wait states. Only then are waves followed through every instruction.
    pub is_suspect: bool,
    /// The second instructions of the hazards that stalls of MFMAs cover.
    pub stalled: FxHashSet<u64>,
    /// It has rules that are not modelled.
    pub unmodelled: bool,
    /// It may read flags in global memory, and in LDS.
    pub listens: [bool; 2],
    /// It invalidates or writes back caches for the whole device.
    pub has_fences: bool,
}

impl Program {
    pub fn new(object: &CodeObject, base: u64, kernel: &Kernel) -> Self {
        let subjects = Subject::all(object).unwrap_or_default();
        let graph = |subject: &Subject<'_>| Graph::new(&subject.code(), subject.entries());
        let own =
            subjects.iter().find(|subject| subject.is_kernel() && subject.entries().first() == Some(&kernel.entry));
        let mut graphs = Vec::from_iter(own.map(graph));
        let gaps: Vec<_> = graphs.iter().flat_map(Graph::gaps).map(|gap| gap.kind).collect();
        let is_open = gaps.iter().any(|gap| matches!(gap, GapKind::UnknownCall | GapKind::UnknownJump));
        if is_open {
            graphs.extend(subjects.iter().filter(|subject| !subject.is_kernel()).map(graph));
        }

        let hazards: Vec<_> = graphs.iter().flat_map(Graph::hazards).collect();
        let lacks_waits =
            |graph: &Graph| graph.waits().missing.iter().any(|missing| missing.clash != wavetank_flow::Clash::Barrier);
        let is_lost = own.is_none() || gaps.contains(&GapKind::UnknownJump) || gaps.contains(&GapKind::LeavesCode);
        let listing = Listing::new(graphs.iter().flat_map(Graph::instructions));
        let idioms = Idioms::find(listing.all());
        let listens = |reaches: fn(Format) -> bool, by_scope: bool| {
            listing.all().iter().any(|(address, instruction)| {
                let returns = instruction.operand(Role::Vdst).is_some() || instruction.format() == Format::Smem;
                let is_atomic =
                    instruction.operand(Role::Data0).is_some() && !instruction.mnemonic().contains("permute");
                let is_marked = is_atomic || idioms.spins.contains(address) || by_scope && scope(instruction) > 0;
                returns && instruction.counts().next().is_some() && reaches(instruction.format()) && is_marked
            })
        };
        // The compiler's own data is no variable: a byte that names the source file, and constants that it has made.
        let is_variable = |symbol: &&Symbol| {
            symbol.kind == SymbolKind::Variable
                && !["__hip_cuid_", "__unnamed_"].iter().any(|prefix| symbol.name.starts_with(prefix))
        };
        Self {
            object: object.clone(),
            base,
            kernel: kernel.clone(),
            name: kernel.demangled_name(),
            processor: object.target().processor,
            is_suspect: is_lost || !hazards.is_empty() || graphs.iter().any(lacks_waits),
            stalled: hazards.iter().filter(|hazard| hazard.covered_by_stalls).map(|hazard| hazard.then).collect(),
            unmodelled: gaps.contains(&GapKind::UnmodelledRules),
            listens: [
                listens(|format| format != Format::Ds, true),
                listens(|format| matches!(format, Format::Ds | Format::Flat), false),
            ],
            has_fences: listing.all().iter().any(|(_, instruction)| fences(instruction) != [false; 2]),
            idioms,
            allocator: Allocator::find(object),
            listing,
            variables: object.symbols().iter().filter(is_variable).cloned().collect(),
        }
    }

    /// The variable that starts at or last before an ELF address.
    pub fn variable_from(&self, address: u64) -> Option<&Symbol> {
        self.variables[..self.variables.partition_point(|variable| variable.address <= address)].last()
    }

    /// How many VGPRs and AGPRs each wave has.
    pub fn vector_registers(&self) -> [u32; 2] {
        let (capabilities, allocated) = (self.processor.capabilities(), self.kernel.allocated_vgprs(self.processor));
        match capabilities.unified_register_file {
            true => [
                self.kernel.descriptor.accum_offset().min(allocated),
                allocated.saturating_sub(self.kernel.descriptor.accum_offset()),
            ],
            false => [allocated, allocated * u32::from(capabilities.agprs)],
        }
    }

    /// The bytes of its arguments, if it says.
    pub fn arguments_size(&self) -> u64 {
        match self.kernel.metadata.kernarg_segment_size.max(self.kernel.descriptor.kernarg_size) {
            0 => u64::MAX,
            size => size.into(),
        }
    }
}
