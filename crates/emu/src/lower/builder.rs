//! Collects the micro-operations of a block, and lends each instruction its temporary registers.
//!
//! Vector operations compute into temporaries, and results are written when the instruction is committed. Most writes
//! then vanish, because the operation that made the value can write the register itself.

use wavetank_isa::{Generation, Operand, Processor, Setting, Special, WaveSize};

use super::{Result, UNKNOWN, Unsupported};
use crate::Config;
use crate::exec::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::mode::Mode;
use crate::ops::{MAX_INPUTS, ScalarOp, VectorOp, convert, integer, scalar};
use crate::simd::{Mask, Portable};
use crate::uop::{ScalarUop, Source, Uniform, Uop, VectorUop};
use crate::wave::{Sreg, Vreg};

/// One or two dwords for each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value {
    pub low: Source,
    pub high: Option<Source>,
}

impl Value {
    pub fn pair(low: Self, high: Self) -> Self {
        Self { low: low.low, high: Some(high.low) }
    }

    /// The dword at `index`. Beyond the value's width it is zero.
    pub fn dword(self, index: usize) -> Self {
        if index == 0 { self.low } else { self.high.unwrap_or(Source::Constant(0)) }.into()
    }

    /// The dword so many registers on, in a wide operand. A constant stands for all of them.
    pub fn following(self, count: u16) -> Self {
        match self.low {
            Source::Vector(first) => Source::Vector(first.plus(count)),
            Source::Scalar(first) => Source::Scalar(first.plus(count as u8)),
            constant => constant,
        }
        .into()
    }

    pub fn dwords(self) -> impl Iterator<Item = Source> {
        [self.low].into_iter().chain(self.high)
    }
}

impl From<Source> for Value {
    fn from(low: Source) -> Self {
        Self { low, high: None }
    }
}

impl From<Vreg> for Value {
    fn from(register: Vreg) -> Self {
        Source::Vector(register).into()
    }
}

pub fn constant(value: u32) -> Value {
    Source::Constant(value).into()
}

/// What follows an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sequel {
    At(u64),
    /// It always leaves the block.
    None,
}

/// The lane masks of a vector operation that reads or writes one.
#[derive(Clone, Copy)]
pub struct Masks {
    pub carry: Sreg,
    pub flags: Sreg,
    pub invert: bool,
}

impl Masks {
    pub const NONE: Self = Self { carry: Sreg::ZERO, flags: Sreg::SINK, invert: false };
}

/// How many vector and scalar temporaries are in use.
#[derive(Clone, Copy)]
pub struct Mark(u16, u16);

pub struct Builder {
    pub processor: Processor,
    pub wave_size: WaveSize,
    pub mode: Mode,
    pub uops: Vec<Uop>,
    pub(super) reports_approximations: bool,
    /// Error correction is on, which can only write whole registers.
    pub(super) sramecc: bool,
    /// The address of the instruction being lowered, and of the one after it.
    pub(super) pc: u64,
    pub(super) next_pc: u64,
    pub(super) sequel: Sequel,
    /// The lanes whose results it writes: EXEC, unless DPP narrows that.
    pub(super) active: Sreg,
    first_uop: usize,
    vector_temporaries: u16,
    scalar_temporaries: u16,
    /// More temporaries were in use at once than there are.
    exhausted: bool,
    /// An operation was given the wrong number of dwords, so the instruction's types are not ones that it has.
    mismatched: bool,
    /// Registers, and the temporaries that they will get.
    writes: Vec<(Vreg, Vreg)>,
}

impl Builder {
    pub fn new(processor: Processor, wave_size: WaveSize, mode: Mode) -> Self {
        Self {
            processor,
            wave_size,
            mode,
            uops: Vec::new(),
            reports_approximations: false,
            sramecc: processor.capabilities().sramecc,
            pc: 0,
            next_pc: 0,
            sequel: Sequel::None,
            active: Sreg::EXEC,
            first_uop: 0,
            vector_temporaries: 0,
            scalar_temporaries: 0,
            exhausted: false,
            mismatched: false,
            writes: Vec::new(),
        }
    }

    /// As [`new`](Self::new), with the settings of a device.
    pub fn for_device(config: &Config, wave_size: WaveSize, mode: Mode) -> Self {
        let mut builder = Self::new(config.target.processor, wave_size, mode);
        builder.sramecc &= config.target.sramecc != Setting::Off;
        Self { reports_approximations: config.reports_approximations, ..builder }
    }

    pub fn push(&mut self, uop: Uop) {
        self.uops.push(uop);
    }

    pub(super) fn begin(&mut self, pc: u64, size: usize) {
        (self.pc, self.next_pc) = (pc, pc.wrapping_add(size as u64));
        (self.sequel, self.active, self.first_uop) = (Sequel::At(self.next_pc), Sreg::EXEC, self.uops.len());
        (self.vector_temporaries, self.scalar_temporaries, self.exhausted, self.mismatched) = (0, 0, false, false);
        self.writes.clear();
    }

    pub(super) fn abandon(&mut self) {
        self.uops.truncate(self.first_uop);
    }

    pub(super) fn commit(&mut self) -> Result {
        if self.mismatched {
            return Err(UNKNOWN);
        }
        if self.exhausted {
            return Err(Unsupported(Some("so many modifiers")));
        }
        let mut writes = std::mem::take(&mut self.writes);
        writes.retain(|&(register, temporary)| !self.retarget(register, temporary));
        for (register, temporary) in writes {
            self.copy(register, temporary.into(), self.active);
        }
        Ok(())
    }

    /// Makes the operation that computes `temporary` write `register`, unless a later one reads either.
    fn retarget(&mut self, register: Vreg, temporary: Vreg) -> bool {
        for uop in self.uops[self.first_uop..].iter_mut().rev() {
            match uop {
                Uop::Vector(uop) => {
                    if let Some(result) = uop.results[..uop.op.outputs].iter_mut().find(|result| **result == temporary)
                    {
                        (*result, uop.mask) = (register, self.active);
                        return true;
                    }
                    if [register, temporary].iter().any(|&read| uop.sources().contains(&Source::Vector(read))) {
                        return false;
                    }
                }
                Uop::Shuffle(uop) if uop.result == temporary && uop.source != register => {
                    (uop.result, uop.mask) = (register, self.active);
                    return true;
                }
                // An earlier step cannot write under a mask that is only made here.
                Uop::Scalar(uop) if uop.result != self.active => {}
                _ => return false,
            }
        }
        false
    }

    pub(super) fn generation(&self) -> Generation {
        self.processor.generation()
    }

    pub(super) fn is_wave64(&self) -> bool {
        self.wave_size == WaveSize::Wave64
    }

    /// Registers in a row.
    pub(super) fn temporaries(&mut self, count: u16) -> Vreg {
        self.vector_temporaries += count;
        self.exhausted |= self.vector_temporaries > Vreg::TEMPORARIES;
        Vreg::TEMPORARY.plus(self.vector_temporaries - count)
    }

    /// A pair.
    pub(super) fn scalar_temporary(&mut self) -> Sreg {
        self.scalar_temporaries += 2;
        self.exhausted |= u16::from(Sreg::TEMPORARY.0) + self.scalar_temporaries > 256;
        Sreg::TEMPORARY.plus((self.scalar_temporaries - 2) as u8)
    }

    pub(super) fn mark(&self) -> Mark {
        Mark(self.vector_temporaries, self.scalar_temporaries)
    }

    /// Frees the temporaries that were taken since `mark`.
    pub(super) fn release(&mut self, mark: Mark) {
        Mark(self.vector_temporaries, self.scalar_temporaries) = mark;
    }

    /// Temporaries in a row, each with the dword that `make` gives for its index.
    pub(super) fn gather(&mut self, count: u16, mut make: impl FnMut(&mut Self, u16) -> Value) -> Vreg {
        let first = self.temporaries(count);
        for index in 0..count {
            let (mark, value) = (self.mark(), make(self, index));
            self.copy(first.plus(index), value, Sreg::ONES);
            self.release(mark);
        }
        first
    }

    /// Adds micro-operations that run with another EXEC.
    pub(super) fn with_exec(&mut self, lanes: Uniform, add: impl FnOnce(&mut Self)) {
        let saved = self.scalar_value(scalar::MOV_64, Sreg::EXEC, 0);
        self.scalar(scalar::MOV_64, Sreg::EXEC, lanes, 0);
        add(self);
        self.scalar(scalar::MOV_64, Sreg::EXEC, saved, 0);
    }

    /// The bfloat16 at bit 0 or 16, as a single.
    pub(super) fn widen_bf16(&mut self, word: Value, offset: u32) -> Value {
        let (op, operand) = if offset == 0 { (&integer::SHL, 16) } else { (&integer::AND, 0xffff_0000) };
        self.apply(op, &[word, constant(operand)])
    }

    /// Rounds a single to 16 bits, whatever MODE says. With `limits`, a finite one stays finite.
    pub(super) fn nearest_half(&mut self, mut value: Value, bfloat: bool, limits: bool) -> Value {
        if limits {
            value = self.apply(if bfloat { &convert::LIMIT_TO_BF16 } else { &convert::LIMIT_TO_F16 }, &[value]);
        }
        self.apply(if bfloat { &convert::BF16_FROM_F32 } else { &convert::F16_FROM_F32 }, &[value])
    }

    /// Applies an operation, or evaluates it now if all its inputs are constants.
    pub(super) fn apply(&mut self, op: &'static VectorOp, inputs: &[Value]) -> Value {
        self.apply_with(op, inputs, Masks::NONE)
    }

    pub(super) fn apply_with(&mut self, op: &'static VectorOp, inputs: &[Value], masks: Masks) -> Value {
        let mut sources = [Source::Constant(0); MAX_INPUTS];
        for (source, dword) in sources.iter_mut().zip(inputs.iter().flat_map(|input| input.dwords())) {
            *source = dword;
        }
        self.mismatched |= inputs.iter().flat_map(|input| input.dwords()).count() != op.inputs;
        let [low, high] = if !op.uses_masks && sources.iter().all(|source| matches!(source, Source::Constant(_))) {
            let constants =
                sources.map(|source| Portable(if let Source::Constant(value) = source { value } else { 0 }));
            (op.evaluate)(&constants, Mask::none()).0.map(|result| Source::Constant(result.0))
        } else {
            let first = self.temporaries(op.outputs as u16);
            let results = [first, first.plus(1)];
            // Computing every lane of a temporary is quicker than blending.
            let mask = if op.vectorised && !op.uses_masks { Sreg::ONES } else { self.active };
            let Masks { carry, flags, invert } = masks;
            self.push(Uop::Vector(VectorUop { op, sources, results, mask, carry, flags, invert }));
            results.map(Source::Vector)
        };
        Value { low, high: (op.outputs == 2).then_some(high) }
    }

    /// Copies one dword now.
    pub(super) fn copy(&mut self, register: Vreg, value: Value, mask: Sreg) {
        let Masks { carry, flags, invert } = Masks::NONE;
        let (sources, results) = ([value.low; MAX_INPUTS], [register; 2]);
        self.push(Uop::Vector(VectorUop { op: &integer::MOV, sources, results, mask, carry, flags, invert }));
    }

    /// A register that holds one dword.
    pub(super) fn in_register(&mut self, value: Value) -> Vreg {
        match value.low {
            Source::Vector(register) => register,
            Source::Constant(0) => Vreg::ZERO,
            _ => self.snapshot(value),
        }
    }

    /// A temporary with a copy of one dword.
    pub(super) fn snapshot(&mut self, value: Value) -> Vreg {
        let temporary = self.temporaries(1);
        self.copy(temporary, value, Sreg::ONES);
        temporary
    }

    /// Writes the active lanes of one or two registers, once the instruction has read all that it reads.
    pub(super) fn write(&mut self, first: Vreg, value: Value) {
        for (index, dword) in (0..).zip(value.dwords()) {
            let is_spare =
                |register: Vreg| register.is_temporary() && self.writes.iter().all(|write| write.1 != register);
            let temporary = match dword {
                Source::Vector(register) if is_spare(register) => register,
                _ => self.snapshot(dword.into()),
            };
            self.writes.push((first.plus(index), temporary));
        }
    }

    /// The same for any number of registers, from temporaries in a row.
    pub(super) fn write_all(&mut self, first: Vreg, temporaries: Vreg, count: u16) {
        (0..count).for_each(|index| self.write(first.plus(index), temporaries.plus(index).into()));
    }

    pub(super) fn scalar(&mut self, op: ScalarOp, result: Sreg, a: impl Into<Uniform>, b: impl Into<Uniform>) {
        self.push(Uop::Scalar(ScalarUop { op, sources: [a.into(), b.into()], result }));
    }

    /// As [`scalar`](Self::scalar), into a new temporary.
    pub(super) fn scalar_value(&mut self, op: ScalarOp, a: impl Into<Uniform>, b: impl Into<Uniform>) -> Sreg {
        let result = self.scalar_temporary();
        self.scalar(op, result, a, b);
        result
    }

    /// So many bits of a scalar register, from bit `offset`.
    pub(super) fn extract(&mut self, register: Sreg, offset: u32, width: u32) -> Sreg {
        let mask = u32::MAX >> (32 - width) << offset;
        self.scalar_value(scalar::EXTRACT, register, u64::from(mask) << 32 | u64::from(offset))
    }

    /// A scalar pair that holds a value.
    pub(super) fn in_scalar_register(&mut self, value: Uniform) -> Sreg {
        match value {
            Uniform::Register(register) => register,
            Uniform::Constant(0) => Sreg::ZERO,
            Uniform::Constant(_) => self.scalar_value(scalar::MOV_64, value, 0),
        }
    }

    /// Reads an operand that is not a vector register.
    pub(super) fn uniform(&mut self, operand: Operand) -> Result<Uniform> {
        if let Some(bits) = operand.constant() {
            return Ok(Uniform::Constant(bits));
        }
        let wavetank_isa::Value::Special(special) = operand.value else {
            return Ok(scalar_register(operand)?.into());
        };
        let aperture = |high: u32, low: u32| Uniform::Constant(u64::from(high) << 32 | u64::from(low));
        let is_zero = if self.is_wave64() { scalar::IS_ZERO_64 } else { scalar::IS_ZERO };
        Ok(match special {
            Special::Null => Uniform::Constant(0),
            Special::SharedBase => aperture(SHARED_APERTURE, 0),
            Special::SharedLimit => aperture(SHARED_APERTURE, u32::MAX),
            Special::FlatScratchBaseHi => Uniform::Constant(PRIVATE_APERTURE.into()),
            Special::PrivateBase | Special::FlatScratchBaseLo => aperture(PRIVATE_APERTURE, 0),
            Special::PrivateLimit => aperture(PRIVATE_APERTURE, u32::MAX),
            Special::Scc => Sreg::SCC.into(),
            Special::Vccz => self.scalar_value(is_zero, Sreg::VCC, 0).into(),
            Special::Execz => self.scalar_value(is_zero, Sreg::EXEC, 0).into(),
            _ => scalar_register(operand)?.into(),
        })
    }

    /// Reads any operand, as two dwords if `wide`.
    pub(super) fn value(&mut self, operand: Operand, wide: bool) -> Result<Value> {
        let [low, high] = match operand.value {
            wavetank_isa::Value::Vgpr(_) | wavetank_isa::Value::Agpr(_) => {
                let first = vector_register(operand)?;
                [first, first.plus(1)].map(Source::Vector)
            }
            _ => match self.uniform(operand)? {
                Uniform::Register(first) => [first, first.plus(1)].map(Source::Scalar),
                Uniform::Constant(bits) => [bits as u32, (bits >> 32) as u32].map(Source::Constant),
            },
        };
        Ok(Value { low, high: wide.then_some(high) })
    }
}

/// The first register of a vector operand.
pub fn vector_register(operand: Operand) -> Result<Vreg> {
    match operand.value {
        wavetank_isa::Value::Vgpr(number) => Ok(Vreg::VGPR.plus(number)),
        wavetank_isa::Value::Agpr(number) => Ok(Vreg::AGPR.plus(number)),
        _ => Err(Unsupported(Some("an operand that is no vector register"))),
    }
}

/// The first register of a scalar operand that can be written.
pub fn scalar_register(operand: Operand) -> Result<Sreg> {
    Ok(match operand.value {
        wavetank_isa::Value::Sgpr(number) if number < Sreg::VCC.0 => Sreg(number),
        wavetank_isa::Value::Ttmp(number) if number < 16 => Sreg::TTMP.plus(number),
        wavetank_isa::Value::Special(special) => match special {
            Special::FlatScratchLo => Sreg::FLAT_SCRATCH,
            Special::FlatScratchHi => Sreg::FLAT_SCRATCH.plus(1),
            Special::XnackMaskLo => Sreg::XNACK_MASK,
            Special::XnackMaskHi => Sreg::XNACK_MASK.plus(1),
            Special::VccLo => Sreg::VCC,
            Special::VccHi => Sreg::VCC.plus(1),
            Special::M0 => Sreg::M0,
            Special::Null => Sreg::SINK,
            Special::ExecLo => Sreg::EXEC,
            Special::ExecHi => Sreg::EXEC.plus(1),
            _ => return Err(Unsupported(Some("this special register"))),
        },
        _ => return Err(UNKNOWN),
    })
}
