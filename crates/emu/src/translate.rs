//! Translates code the first time that a wave reaches it, and keeps the result with the memory that holds it.

use std::collections::HashMap;
use std::sync::{PoisonError, RwLock};

use wavetank_isa::{DecodeError, Decoder, Instruction, WaveSize};

use crate::exec::{Block, Branch, Condition, StepPointer, SystemUop};
use crate::fuse::fuse;
use crate::jit::Functions;
use crate::lower::{Builder, Sequel, lower};
use crate::memory::{Region, pointer};
use crate::mode::Mode;
use crate::observe::{Sites, insert_probes};
use crate::uop::Uop;
use crate::{Config, Fault};

/// A block ends after this many instructions or micro-operations. That bounds the stack where tail calls fail, and the
/// code that is translated twice because a branch leads into the middle of a block.
const BLOCK_LENGTH: usize = 256;
/// No instruction is longer.
const INSTRUCTION_BYTES: usize = 20;

/// What a translation depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    pub pc: u64,
    pub mode: Mode,
    pub wave_size: WaveSize,
    /// It has probes for an observer.
    pub observed: bool,
}

/// The blocks of one region. None is ever dropped before the region is, so code that rewrites itself is not noticed.
#[derive(Default)]
pub struct Translations {
    blocks: RwLock<HashMap<Entry, Block>>,
    sites: Sites,
    pub functions: Functions,
}

impl std::fmt::Debug for Translations {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Translations")
    }
}

impl Region {
    /// The first step of the code at `entry`.
    pub fn block(&self, entry: Entry, config: &Config) -> StepPointer {
        if let Some(block) = self.code.blocks.read().unwrap_or_else(PoisonError::into_inner).get(&entry) {
            return block.entry();
        }
        let block = self.translate(entry, config);
        self.code.blocks.write().unwrap_or_else(PoisonError::into_inner).entry(entry).or_insert(block).entry()
    }

    /// The instruction at `pc`, which must lie in the allocation.
    pub fn decode(&self, decoder: &Decoder, pc: u64) -> Result<Instruction, DecodeError> {
        let mut bytes = [0; INSTRUCTION_BYTES];
        let length = (self.allocation.end() - pc).min(INSTRUCTION_BYTES as u64) as usize;
        // SAFETY: the region is mapped, and holds that many bytes from `pc`.
        unsafe { std::ptr::copy_nonoverlapping(pointer(pc), bytes.as_mut_ptr(), length) };
        decoder.decode(&bytes[..length])
    }

    /// Follows the code past conditional branches and through unconditional ones, until it comes round or ends.
    fn translate(&self, entry: Entry, config: &Config) -> Block {
        let decoder = Decoder::new(config.target.processor, entry.wave_size);
        let mut builder = Builder::for_device(config, entry.wave_size, entry.mode);
        let mut visited = Vec::new();
        let mut pc = entry.pc;
        while visited.len().max(builder.uops.len()) < BLOCK_LENGTH
            && !visited.contains(&pc)
            && self.allocation.holds(pc, 1)
        {
            visited.push(pc);
            let sequel = match self.decode(&decoder, pc) {
                Ok(instruction) => {
                    let (first, mode) = (builder.uops.len(), builder.mode);
                    let sequel = lower(&mut builder, &instruction, pc);
                    if entry.observed {
                        let site = self.code.sites.get(instruction, Entry { pc, mode, ..entry }, config.backend);
                        insert_probes(&mut builder.uops, first, &site);
                    }
                    sequel
                }
                Err(error) => {
                    builder.push(Uop::System(SystemUop::Fault { pc, fault: Fault::IllegalInstruction(error) }));
                    Sequel::None
                }
            };
            let Sequel::At(next) = sequel else { break };
            pc = next;
        }
        let last = Branch { pc: visited.last().copied().unwrap_or(pc), target: pc, condition: Condition::Always };
        Block::new(fuse(builder.uops), last, config.backend, entry.wave_size)
    }
}
