//! Text to instructions, in the syntax of LLVM 22.
//!
//! A mnemonic has several encodings. They are tried from the shortest: each reads the line as its signature asks, puts
//! the operands in their fields, and reads them back as the decoder would. The first that gives back what was written
//! is taken, and if none does, the error is that of the one which got furthest.
//!
//! ```
//! use wavetank_isa::WaveSize;
//! use wavetank_isa::parse::Encoder;
//!
//! let encoder = Encoder::new("gfx942".parse()?, WaveSize::Wave64);
//! assert_eq!(encoder.encode("v_add_f32 v1, 2 * 4, v[1 + 2]")?.words(), [0x0202_0688]);
//! assert_eq!(encoder.encode("v_add_f32 v1, v2, s3")?.to_string(), "v_add_f32_e64 v1, v2, s3");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod constant;
mod cursor;
mod expression;
mod immediate;
mod instruction;
mod mnemonic;
mod modifier;
mod operand;
mod place;

pub use cursor::{Cursor, Result, SyntaxError, is_name_byte, suggest};
pub use expression::{Expression, Scope, Step};

use std::ops::Range;

use crate::{Decoder, Instruction, Processor, WaveSize};

/// Assembles the instructions of one processor. It costs nothing to make.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoder {
    decoder: Decoder,
}

/// An instruction, and what its text leaves to the code around it.
#[derive(Clone, Debug)]
pub struct Parsed {
    /// The instruction, with zero where `pending` goes.
    pub instruction: Instruction,
    /// An operand whose value is not known yet.
    pub pending: Option<Pending>,
    /// What was legal, but did not go in as it was written.
    pub warning: Option<SyntaxError>,
    /// One more than the highest VGPR that the text names.
    pub next_free_vgpr: u16,
    /// One more than the highest SGPR that it names.
    pub next_free_sgpr: u16,
}

/// An operand whose value is not known yet.
#[derive(Clone, Debug)]
pub struct Pending {
    /// The value.
    pub expression: Expression,
    /// Where it goes.
    pub hole: Hole,
    /// Its text.
    pub span: Range<usize>,
}

/// The part of an instruction that waits for a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hole {
    /// The first two bytes, which count the words from the instruction's end to its target.
    Branch,
    /// The last so many bytes.
    Literal(usize),
}

impl Encoder {
    /// The wave size decides how wide lane masks and matrix operands are.
    pub fn new(processor: Processor, wave_size: WaveSize) -> Self {
        Self { decoder: Decoder::new(processor, wave_size) }
    }

    /// Assembles one instruction that has no comment, and names no symbol.
    pub fn encode(&self, text: &str) -> Result<Instruction> {
        Ok(self.parse(Cursor::new(text), &mut self.decoder.processor())?.instruction)
    }

    /// Assembles the instruction that fills the rest of a line.
    pub fn parse(&self, mut cursor: Cursor<'_>, scope: &mut dyn Scope) -> Result<Parsed> {
        let mut furthest = instruction::Furthest::default();
        for encoding in mnemonic::encodings(self.decoder.processor(), &mut cursor)? {
            if let Some(parsed) = instruction::parse(self.decoder, encoding, cursor, scope, &mut furthest) {
                return Ok(parsed);
            }
        }
        Err(furthest.into_error(cursor))
    }
}
