//! Instructions that take no part in a mistake, but show where to look.

use wavetank_isa::Instruction;
use wavetank_isa::wait::Wait;
use wavetank_object::CodeObject;

use crate::findings::{Frame, Site};

/// How many instructions back to look.
const REACH: usize = 64;

/// The site of the instruction at an ELF address, with its source lines.
pub fn site(object: &CodeObject, role: &str, address: u64, instruction: Option<Instruction>) -> Site {
    let stack = object.source_stack(address).into_iter().map(|frame| Frame {
        function: frame.function,
        file: frame.file.unwrap_or_default(),
        line: frame.line.unwrap_or(0),
    });
    Site {
        role: role.to_owned(),
        address,
        instruction: instruction.map_or_else(|| "(no instruction)".to_owned(), |instruction| instruction.to_string()),
        stack: stack.collect(),
    }
}

/// The instructions that a kernel can reach, in the order of their addresses.
pub struct Listing(Vec<(u64, Instruction)>);

impl Listing {
    pub fn new<'a>(instructions: impl Iterator<Item = (u64, &'a Instruction)>) -> Self {
        let mut all = Vec::from_iter(instructions.map(|(address, instruction)| (address, *instruction)));
        all.sort_by_key(|(address, _)| *address);
        all.dedup_by_key(|(address, _)| *address);
        Self(all)
    }

    pub fn all(&self) -> &[(u64, Instruction)] {
        &self.0
    }

    /// The instructions that lead straight to an address, nearest first.
    fn before(&self, address: u64) -> impl Iterator<Item = &(u64, Instruction)> + Clone {
        let falls_through = |name: &str| !matches!(name, "s_branch" | "s_endpgm" | "s_setpc_b64" | "s_set_pc_i64");
        let earlier = self.0[..self.0.partition_point(|(other, _)| *other < address)].iter().rev();
        earlier.take(REACH).take_while(move |(_, instruction)| falls_through(instruction.mnemonic()))
    }

    /// The wait between an operation and a use that should have been `needed`: one for that counter, or else any.
    pub fn weak_wait(&self, object: &CodeObject, [issued, used]: [u64; 2], needed: Wait) -> Option<Site> {
        let between = self.before(used).take_while(|(address, _)| *address != issued);
        let mut waits = between.filter_map(|(address, instruction)| Some((address, instruction, instruction.wait()?)));
        let counts = |wait: &Wait| needed.thresholds().any(|(counter, _)| wait.threshold(counter).is_some());
        let (address, instruction, _) = waits.clone().find(|(.., wait)| counts(wait)).or_else(|| waits.next())?;
        Some(site(object, "wait", *address, Some(*instruction)))
    }

    /// For an instruction that the compiler has merged or moved, and so left without a line: the last that has one.
    pub fn near(&self, object: &CodeObject, lost: &Site) -> Option<Site> {
        let has_line = |site: &Site| site.stack.iter().all(|frame| frame.line > 0);
        let earlier = self.before(lost.address).take_while(|_| !has_line(lost));
        earlier.map(|(address, instruction)| site(object, "near", *address, Some(*instruction))).find(has_line)
    }
}
