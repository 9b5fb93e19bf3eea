//! Machine code to instructions.

use crate::encoding::{Layout, Words};
use crate::table::{Opcode, Source};
use crate::{Extension, Family, Field, Format, Instruction, NumberType, Processor, Role, WaveSize, source};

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
        format: Format,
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
        role: Role,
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
        let mut words = Words::default();
        for (word, bytes) in words.iter_mut().zip(code.as_chunks().0) {
            *word = u32::from_le_bytes(*bytes);
        }
        let decoded = self.identify(words).and_then(Self::complete);
        match decoded.as_ref().map_or_else(DecodeError::size, Instruction::size) {
            needed if needed > code.len() => Err(DecodeError::Truncated { needed }),
            _ => decoded,
        }
    }

    /// Finds the layout and the opcode.
    fn identify(&self, words: Words) -> Result<Instruction, DecodeError> {
        for layout in Layout::all(self.processor.generation()).iter().filter(|layout| layout.matches(&words)) {
            match self.look_up(layout, words) {
                // A scale prefix with no matrix instruction after it stands alone.
                Err(_) if layout.extension == Some(Extension::Scale) => {}
                found => return found,
            }
        }
        Err(DecodeError::UnknownFormat { word: words[0] })
    }

    pub(crate) fn look_up(&self, layout: &'static Layout, words: Words) -> Result<Instruction, DecodeError> {
        let get = |field| layout.bits(field).map_or(0, |bits| bits.get(&words));
        let number = get(Field::Op) as u16;
        let length = layout.words + get(Field::Nsa) as u8;
        match Opcode::find(self.processor.family(), layout.format, number, layout.extension) {
            Some((opcode, signature)) => Ok(Instruction { decoder: *self, layout, opcode, signature, words, length }),
            None => {
                let literal = [Field::Src0, Field::Src1, Field::Src2].into_iter().any(|field| {
                    layout.bits(field).is_some_and(|bits| source::number(bits, &words) == source::LITERAL)
                });
                let size = 4 * usize::from(length + u8::from(literal));
                Err(DecodeError::UnknownOpcode { format: layout.format, opcode: number, size })
            }
        }
    }

    /// Checks the operands, and adds the literal to the length.
    fn complete(mut instruction: Instruction) -> Result<Instruction, DecodeError> {
        let (mut literal_words, mut bad) = Self::inspect(&instruction);
        if let Some(layout) = instruction.layout.dual {
            let (words, bad_in_y) = Self::inspect(&instruction.decoder.look_up(layout, instruction.words)?);
            (literal_words, bad) = (literal_words.max(words), bad.or(bad_in_y));
        }
        instruction.length += literal_words;
        match bad {
            Some(role) => {
                Err(DecodeError::BadOperand { mnemonic: instruction.mnemonic(), role, size: instruction.size() })
            }
            None => Ok(instruction),
        }
    }

    /// The words of literal that the operands need, and an operand that is invalid.
    fn inspect(instruction: &Instruction) -> (u8, Option<Role>) {
        let (mut literal_words, mut bad) = (0, None);
        for slot in instruction.signature.slots {
            let Some((number, dwords)) = instruction.locate(slot) else { continue };
            match number {
                _ if slot.source == Source::Literal && slot.number_type == NumberType::F64 => literal_words = 2,
                source::LITERAL | source::LITERAL64
                    if !instruction.layout.takes_literal(instruction.generation())
                        && source::is_literal(instruction.family(), number) =>
                {
                    bad = Some(slot.role);
                }
                source::LITERAL => literal_words = literal_words.max(1),
                source::LITERAL64 if instruction.family() == Family::Gfx1250 => literal_words = 2,
                _ if source::value(instruction.family(), number, dwords).is_none() => bad = Some(slot.role),
                _ => {}
            }
        }
        (literal_words, bad)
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
