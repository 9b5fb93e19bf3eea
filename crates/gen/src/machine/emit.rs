//! Emitting instructions with legal operands, and remembering what has been computed.

use std::sync::Arc;

use wavetank_isa::Generation;
use wavetank_isa::wait::Wait;

use super::code::{Instruction, Operand, Stream, state};
use super::select::Selector;
use crate::error::Result;
use crate::expression::Kind;
use crate::graph::{Piece, Register, RegisterType};
use crate::{DataType, Expr};

/// Where a value is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// Wherever it is cheapest: a constant, an SGPR or a VGPR.
    Any,
    Scalar,
    Vector,
    /// A condition, as a bit for each lane.
    Mask,
}

/// The encodings that a vector instruction has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    /// Only VOP3, which on gfx9 takes no literal.
    Long,
    /// A short one too, in which the first source may be a literal and the second is a VGPR.
    Short,
    /// The same, and its sources may swap.
    Swapping,
}

impl Selector<'_> {
    pub fn push(
        &mut self,
        mnemonic: &'static str,
        stream: Stream,
        results: usize,
        operands: Vec<Operand>,
    ) -> &mut Instruction {
        let bit = |operand: &Operand| match operand {
            Operand::Fixed(RegisterType::VCC | RegisterType::VCC_LO | RegisterType::VCC_HI) => state::VCC,
            Operand::Fixed(RegisterType::M0) => state::M0,
            _ => 0,
        };
        let [writes_state, reads_state] =
            [&operands[..results], &operands[results..]].map(|part| part.iter().map(bit).sum());
        let (modifiers, wait, note) = (String::new(), Wait::default(), Arc::clone(&self.note));
        let instruction = Instruction {
            mnemonic,
            operands,
            results,
            accumulates: false,
            modifiers,
            wait,
            stream,
            reads_state,
            writes_state,
            cycles: 0,
            access: None,
            note,
        };
        self.code.blocks[self.block].instructions.push_mut(instruction)
    }

    pub fn file(&self, operand: Operand) -> RegisterType {
        operand.register().map_or(RegisterType::Literal, |register| self.code.file(register))
    }

    pub fn vcc(&self) -> Operand {
        Operand::Fixed(if self.gpu.lanes == 64 { RegisterType::VCC } else { RegisterType::VCC_LO })
    }

    /// `to` if it is of this file, and else a new register.
    pub fn destination(&mut self, to: Option<Register>, file: RegisterType, dwords: u32) -> Register {
        to.filter(|&to| self.code.file(to) == file).unwrap_or_else(|| self.code.register(file, dwords))
    }

    /// A value in a form, which is computed once. In the main loop, one that does not change is computed before it.
    pub fn operand(&mut self, value: &Expr, form: Form) -> Result<Operand> {
        if let (Some(bits), Form::Any, ..=32) = (value.constant(), form, value.data_type().bits()) {
            return Ok(Operand::Constant(bits as u32));
        }
        let key = (value.clone(), form);
        if let Some(&known) = self.known.get(&key) {
            return Ok(known);
        }
        let block = self.block;
        if let Some((before, _)) = self.invariants.filter(|(_, changed)| value.reads() & changed == 0) {
            self.block = before;
        }
        let operand = match form {
            Form::Any => self.compute(value, None),
            Form::Mask => self.mask(value),
            Form::Scalar | Form::Vector => self.value(value).map(|operand| {
                let file = if form == Form::Scalar { RegisterType::Scalar } else { RegisterType::Vector };
                if self.file(operand) == file {
                    return operand;
                }
                let copy = self.code.register(file, operand.register().map_or(1, |register| register.count));
                self.copy(copy, operand, stream_of(value));
                copy.into()
            }),
        };
        self.block = block;
        self.known.insert(key.clone(), operand.clone()?);
        self.trail.push(key);
        operand
    }

    pub fn value(&mut self, value: &Expr) -> Result<Operand> {
        self.operand(value, Form::Any)
    }

    pub fn copy(&mut self, to: Register, from: Operand, stream: Stream) {
        let (mnemonic, stream) = match (self.code.file(to), self.file(from)) {
            (RegisterType::Scalar, _) => ("s_mov_b32", Stream::Scalar),
            (RegisterType::Accumulator, _) => ("v_accvgpr_write_b32", stream),
            (_, RegisterType::Accumulator) => ("v_accvgpr_read_b32", stream),
            _ => ("v_mov_b32", stream),
        };
        for word in 0..to.count {
            let from = from.register().map_or(from, |from| from.word(word).into());
            self.push(mnemonic, stream, 1, vec![to.word(word).into(), from]);
        }
    }

    pub fn assign(&mut self, to: Register, value: &Expr) -> Result<()> {
        let fresh = value.constant().is_none() && !self.known.contains_key(&(value.clone(), Form::Any));
        let operand = if fresh { self.compute(value, Some(to))? } else { self.value(value)? };
        if operand != to.into() {
            self.copy(to, operand, stream_of(value));
        }
        self.wrote(to);
        Ok(())
    }

    /// A scalar instruction, which takes at most one literal.
    pub fn salu(&mut self, spellings: &str, to: Option<Operand>, sources: &[&Expr]) -> Result<&mut Instruction> {
        let mut operands: Vec<_> = to.into_iter().collect();
        for source in sources {
            let taken = operands.iter().any(|operand| operand.is_literal());
            let operand = self.value(source)?;
            operands.push(if taken && operand.is_literal() { self.operand(source, Form::Scalar)? } else { operand });
        }
        let mnemonic = self.gpu.spell(spellings)?;
        let instruction = self.push(mnemonic, Stream::Scalar, usize::from(to.is_some()), operands);
        if !["s_mul", "s_mov", "s_cselect"].iter().any(|start| mnemonic.starts_with(start)) {
            instruction.writes_state |= state::SCC;
        }
        Ok(instruction)
    }

    /// The sources of a vector instruction. All generations allow one that is scalar or literal; `buses` is 0 or 1.
    pub fn sources(&mut self, encoding: Encoding, sources: &[&Expr], mut buses: u32) -> Result<Vec<Operand>> {
        let mut sources = sources.to_vec();
        let mut operands = sources.iter().map(|source| self.value(source)).collect::<Result<Vec<_>>>()?;
        let vector = |this: &Self, operand| this.file(operand) == RegisterType::Vector;
        if encoding == Encoding::Swapping && !vector(self, operands[1]) {
            sources.swap(0, 1);
            operands.swap(0, 1);
        }
        let short = encoding != Encoding::Long && operands.get(1).is_none_or(|&second| vector(self, second));
        for (index, (operand, source)) in operands.iter_mut().zip(sources).enumerate() {
            let inline = matches!(operand, Operand::Constant(_)) && !operand.is_literal();
            if vector(self, *operand) || inline {
                continue;
            }
            if buses == 0 {
                *operand = self.operand(source, Form::Vector)?;
            } else if operand.is_literal() && self.gpu.generation() == Generation::Gfx9 && !(short && index == 0) {
                *operand = self.operand(source, Form::Scalar)?;
            }
            buses = 0;
        }
        Ok(operands)
    }

    pub fn valu(
        &mut self,
        spellings: &str,
        encoding: Encoding,
        to: Operand,
        sources: &[&Expr],
    ) -> Result<&mut Instruction> {
        let mnemonic = self.gpu.spell(spellings)?;
        let mut operands = self.sources(encoding, sources, 1)?;
        operands.insert(0, to);
        let data = sources.iter().any(|source| stream_of(source) == Stream::Data);
        Ok(self.push(mnemonic, if data { Stream::Data } else { Stream::Address }, 1, operands))
    }

    /// Fills a dword with pieces. Above the last it may hold anything.
    pub fn pack(&mut self, to: Register, pieces: &[Piece]) -> Result<()> {
        let temporary = |this: &mut Self| this.code.register(RegisterType::Vector, 1);
        let mut values: Vec<&Expr> = pieces.iter().map(|piece| &piece.value).collect();
        values.dedup();
        match pieces {
            [only] => return self.assign(to, &(&only.value >> only.at)),
            _ if pieces.iter().any(|piece| (piece.at | piece.bits) % 8 != 0) => {
                let (mut filled, mut sum) = (0_u32, Expr::from(0_u32));
                for (index, piece) in pieces.iter().enumerate() {
                    let (field, next) = (temporary(self), if index + 1 == pieces.len() { to } else { temporary(self) });
                    self.valu(
                        "v_bfe_u32",
                        Encoding::Long,
                        field.into(),
                        &[&piece.value, &piece.at.into(), &piece.bits.into()],
                    )?;
                    let field = field.value(DataType::UInt32);
                    self.valu("v_lshl_or_b32", Encoding::Long, next.into(), &[&field, &filled.into(), &sum])?;
                    (filled, sum) = (filled + piece.bits, next.value(DataType::UInt32));
                }
            }
            _ if values.len() > 2 => {
                let mut halves = Vec::new();
                for half in pieces.chunks(2) {
                    let (register, bits) = (temporary(self), half.iter().map(|piece| piece.bits).sum());
                    self.pack(register, half)?;
                    halves.push(Piece { value: register.value(DataType::UInt32), at: 0, bits });
                }
                return self.pack(to, &halves);
            }
            _ => {
                // Bytes 0 to 3 are the second source's, and 4 to 7 the first's.
                let bytes = pieces.iter().flat_map(|piece| {
                    let first = piece.at / 8 + 4 * u32::from(&piece.value != values[0]);
                    first..first + piece.bits / 8
                });
                let selector = bytes.zip(0..).map(|(byte, place)| byte << (8 * place)).sum::<u32>().into();
                let [low, high] = [values[0], values[values.len() - 1]].map(|value| self.operand(value, Form::Vector));
                let operands = vec![to.into(), high?, low?, self.operand(&selector, Form::Scalar)?];
                self.push("v_perm_b32", Stream::Data, 1, operands);
            }
        }
        self.wrote(to);
        Ok(())
    }

    /// Loads what the host works out at launch.
    pub fn argument(&mut self, value: &Expr) -> Result<Operand> {
        let index = self.arguments.iter().position(|known| known == value).unwrap_or(self.arguments.len());
        if index == self.arguments.len() {
            self.arguments.push(value.clone());
        }
        let (offset, size) = crate::launch::layout(&self.arguments)[index];
        let to = self.code.register(RegisterType::Scalar, size / 4);
        let note =
            if matches!(value.kind(), Kind::Parameter(..)) { value.to_string() } else { format!("argument {index}") };
        self.load_scalar(to, self.argument_pointer, offset)?.note = note.into();
        Ok(to.into())
    }
}

pub fn stream_of(value: &Expr) -> Stream {
    if value.reads() & Expr::DATA == 0 { Stream::Address } else { Stream::Data }
}
