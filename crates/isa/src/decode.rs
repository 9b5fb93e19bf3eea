//! Machine code to instructions.

use crate::{Instruction, Processor, WaveSize};

/// Why some bytes are not an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeError {
    /// The code ends inside the instruction.
    #[error("the code ends inside an instruction of at least {needed} bytes")]
    Truncated {
        /// The bytes that it has at least.
        needed: usize,
    },
    /// The first word belongs to no format.
    #[error("{word:#010x} is in no instruction format")]
    UnknownFormat {
        /// The first word.
        word: u32,
    },
    /// The processor has no such opcode.
    #[error("unknown {format:?} opcode {opcode}")]
    UnknownOpcode {
        /// The format.
        format: crate::Format,
        /// The opcode field.
        opcode: u16,
        /// The length in bytes that the format implies.
        size: usize,
    },
    /// An operand field holds a reserved value.
    #[error("{mnemonic} has a reserved value as its {role:?}")]
    BadOperand {
        /// The instruction.
        mnemonic: &'static str,
        /// The operand.
        role: crate::Role,
        /// The instruction's length in bytes.
        size: usize,
    },
}

impl DecodeError {
    /// The bytes to skip to reach the next instruction: one word where the format is unknown.
    pub fn size(&self) -> usize {
        match *self {
            Self::UnknownFormat { .. } => 4,
            Self::Truncated { needed: size } | Self::UnknownOpcode { size, .. } | Self::BadOperand { size, .. } => size,
        }
    }
}

/// Decodes the machine code of one processor. It costs nothing to make.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decoder {
    processor: Processor,
    wave_size: WaveSize,
}

impl Decoder {
    /// The wave size decides how wide lane masks and matrix operands are.
    pub fn new(processor: Processor, wave_size: WaveSize) -> Self {
        Self { processor, wave_size }
    }

    /// The processor that it decodes for.
    pub fn processor(&self) -> Processor {
        self.processor
    }

    /// The wave size that it decodes for.
    pub fn wave_size(&self) -> WaveSize {
        self.wave_size
    }

    /// Decodes the instruction at the start of `code`.
    pub fn decode(&self, code: &[u8]) -> Result<Instruction, DecodeError> {
        let word = code.first_chunk().ok_or(DecodeError::Truncated { needed: 4 })?;
        Err(DecodeError::UnknownFormat { word: u32::from_le_bytes(*word) })
    }

    /// Decodes all of `code`, giving each instruction's byte offset, and stepping over what is not an instruction.
    pub fn decode_all(self, code: &[u8]) -> impl Iterator<Item = (usize, Result<Instruction, DecodeError>)> {
        let mut next = 0;
        std::iter::from_fn(move || {
            let offset = next;
            let decoded = self.decode(code.get(offset..).filter(|rest| !rest.is_empty())?);
            next += decoded.as_ref().map_or_else(DecodeError::size, Instruction::size);
            Some((offset, decoded))
        })
    }
}
