//! Scalar, global, flat, scratch and buffer memory instructions, and the loads and stores that LDS shares with them.

use wavetank_isa::{Field, Format, Generation, Instruction, Role};

use super::builder::{Value, constant, scalar_register, vector_register};
use super::{Builder, Result, UNKNOWN, Unsupported, split_types};
use crate::exec::{Address, MemoryUop, ScalarLoad, Space, Transfer};
use crate::ops::atomic::{self, FloatRules};
use crate::ops::{integer, scalar};
use crate::uop::{Source, Uop};
use crate::wave::{Sreg, Vreg};

/// What the end of a load's or a store's mnemonic says.
#[derive(Clone, Copy, Default)]
pub struct Width {
    pub bytes: u8,
    signed: bool,
    /// The bit at which the data begins, where it is one half of a register.
    half: Option<u32>,
    /// The address is the lane's number times four.
    pub addtid: bool,
    /// The data goes to LDS.
    to_lds: bool,
}

impl Width {
    pub fn parse(words: &str) -> Result<Self> {
        let mut width = Self::default();
        for word in words.split('_') {
            match word {
                "ubyte" | "byte" | "u8" | "b8" | "sbyte" | "i8" => width.bytes = 1,
                "ushort" | "short" | "u16" | "b16" | "sshort" | "i16" => width.bytes = 2,
                "dword" | "b32" => width.bytes = 4,
                "dwordx2" | "b64" => width.bytes = 8,
                "dwordx3" | "b96" => width.bytes = 12,
                "dwordx4" | "b128" => width.bytes = 16,
                "dwordx8" | "b256" => width.bytes = 32,
                "dwordx16" | "b512" => width.bytes = 64,
                "d16" => width.half = Some(0),
                "hi" => width.half = Some(16),
                "addtid" => width.addtid = true,
                "lds" => width.to_lds = true,
                _ => return Err(UNKNOWN),
            }
            width.signed |= matches!(word, "sbyte" | "i8" | "sshort" | "i16");
        }
        if width.bytes == 0 { Err(UNKNOWN) } else { Ok(width) }
    }
}

pub fn register(instruction: &Instruction, role: Role) -> Result<Vreg> {
    vector_register(instruction.operand(role).ok_or(UNKNOWN)?)
}

impl Builder {
    pub(super) fn access(&mut self, address: Address, transfer: Transfer, data: Vreg, bytes: u8) {
        self.push(Uop::Memory(MemoryUop { pc: self.pc, address, transfer, data, bytes }));
    }

    pub(super) fn load(&mut self, address: Address, width: Width, result: Vreg, coherent: bool) {
        let is_plain = !width.signed && width.half.is_none();
        let loaded = if is_plain { result } else { self.temporaries(1) };
        self.access(address, Transfer::Load { coherent }, loaded, width.bytes);
        let mut value = Value::from(loaded);
        if width.signed {
            value = self.apply(&integer::BFE_I, &[value, constant(0), constant(8 * u32::from(width.bytes))]);
        }
        if let Some(offset) = width.half {
            // Error correction can only write whole registers.
            let old = if self.processor.capabilities().sramecc { constant(0) } else { result.into() };
            value = self.apply(&integer::INSERT, &[old, value, constant(offset), constant(0xffff << offset)]);
        }
        if !is_plain {
            self.write(result, value);
        }
    }

    pub(super) fn store(&mut self, address: Address, width: Width, mut data: Vreg) {
        if width.half == Some(16) {
            let high = self.apply(&integer::SHR, &[data.into(), constant(16)]);
            data = self.in_register(high);
        }
        self.access(address, Transfer::Store, data, width.bytes);
    }

    /// Four bytes for each lane, from `first`.
    pub(super) fn lane_offsets(&mut self, first: Value) -> Vreg {
        let offsets = self.apply(&integer::SHL_ADD, &[Vreg::LANE.into(), constant(2), first]);
        self.in_register(offsets)
    }

    /// The same from the LDS address in M0.
    pub(super) fn lds_offsets_from_m0(&mut self) -> Vreg {
        let first = self.scalar_value(scalar::AND, Sreg::M0, 0xffff);
        self.lane_offsets(Source::Scalar(first).into())
    }

    /// A scalar operand in a register, or zero if the instruction lacks it.
    fn scalar_operand(&mut self, instruction: &Instruction, role: Role) -> Result<Sreg> {
        let Some(operand) = instruction.operand(role) else { return Ok(Sreg::ZERO) };
        let value = self.uniform(operand)?;
        Ok(self.in_scalar_register(value))
    }
}

pub fn lower_scalar(b: &mut Builder, instruction: &Instruction) -> Result {
    let (kind, width) = instruction.mnemonic().split_once("_load_").ok_or(UNKNOWN)?;
    let (width, buffer) = (Width::parse(width)?, kind == "s_buffer");
    if kind != "s" && !buffer {
        return Err(UNKNOWN);
    }
    let result = scalar_register(instruction.operand(Role::Sdata).ok_or(UNKNOWN)?)?;
    let has_immediate = b.generation() != Generation::Gfx9 || instruction.flag(Field::Imm);
    let immediate = instruction.field(Field::Offset).filter(|_| has_immediate).unwrap_or(0);
    let (base, offset) = (b.scalar_operand(instruction, Role::Sbase)?, b.scalar_operand(instruction, Role::Soffset)?);
    b.push(Uop::ScalarLoad(ScalarLoad { pc: b.pc, immediate, result, base, offset, bytes: width.bytes, buffer }));
    if width.signed {
        b.scalar(scalar::named("sext", if width.bytes == 1 { "i8" } else { "i16" }).ok_or(UNKNOWN)?, result, result, 0);
    }
    Ok(())
}

pub fn lower(b: &mut Builder, instruction: &Instruction) -> Result {
    let mut words = instruction.mnemonic().splitn(3, '_').skip(1);
    let (verb, rest) = words.next().zip(words.next()).ok_or(UNKNOWN)?;
    if instruction.flag(Field::Tfe) {
        return Err(Unsupported(Some("tfe")));
    }
    let mut address = address(b, instruction)?;
    if verb == "atomic" {
        return lower_atomic(b, instruction, address, rest);
    }
    let width = Width::parse(rest)?;
    if width.addtid {
        address = Address {
            space: Space::Global { base: b.scalar_operand(instruction, Role::Saddr)? },
            register: b.lane_offsets(constant(0)),
            ..address
        };
    }
    let coherent = [Field::Glc, Field::Scc, Field::Scope].into_iter().any(|field| instruction.flag(field));
    match verb {
        "load" if width.to_lds || instruction.flag(Field::Lds) => {
            if width.bytes > 4 {
                return Err(UNKNOWN);
            }
            let mut data = b.temporaries(1);
            b.access(address, Transfer::Load { coherent }, data, width.bytes);
            if width.signed {
                let extended =
                    b.apply(&integer::BFE_I, &[data.into(), constant(0), constant(8 * u32::from(width.bytes))]);
                data = b.in_register(extended);
            }
            let register = b.lds_offsets_from_m0();
            b.access(Address { space: Space::Lds, register, ..address }, Transfer::Store, data, 4);
        }
        "load" => b.load(address, width, register(instruction, Role::Vdst)?, coherent),
        "store" if !width.to_lds => b.store(address, width, register(instruction, Role::Data0)?),
        _ => return Err(UNKNOWN),
    }
    Ok(())
}

fn address(b: &mut Builder, instruction: &Instruction) -> Result<Address> {
    let mut register = instruction.operand(Role::Vaddr).map_or(Ok(Vreg::ZERO), vector_register)?;
    let space = match instruction.format() {
        Format::Flat => Space::Flat { apertures: true },
        Format::Global if instruction.operand(Role::Saddr).is_none() => Space::Flat { apertures: false },
        Format::Global => Space::Global { base: b.scalar_operand(instruction, Role::Saddr)? },
        Format::Scratch => Space::Scratch { base: b.scalar_operand(instruction, Role::Saddr)? },
        _ => {
            let index = instruction.flag(Field::Idxen).then_some(register);
            if index.is_some() {
                register = if instruction.flag(Field::Offen) { register.plus(1) } else { Vreg::ZERO };
            }
            let resource = b.scalar_operand(instruction, Role::Srsrc)?;
            Space::Buffer { resource, soffset: b.scalar_operand(instruction, Role::Soffset)?, index }
        }
    };
    Ok(Address { space, register, immediate: instruction.field(Field::Offset).unwrap_or(0) })
}

fn lower_atomic(b: &mut Builder, instruction: &Instruction, address: Address, name: &str) -> Result {
    // gfx9 leaves out the integer types, and says `smin` and `umin`.
    let (name, wide) = name.strip_suffix("_x2").map_or((name, false), |name| (name, true));
    let (name, ty) = match split_types(name) {
        ("smin" | "smax", "", _) => (&name[1..], if wide { "i64" } else { "i32" }),
        ("umin" | "umax", "", _) => (&name[1..], if wide { "u64" } else { "u32" }),
        ("cmpswap", "", _) => (name, if wide { "b64" } else { "b32" }),
        (_, "", _) => (name, if wide { "u64" } else { "u32" }),
        (name, ty, _) => (name, ty),
    };
    let op = atomic::named(name, ty, FloatRules { flush: b.generation() < Generation::Gfx12 }).ok_or(UNKNOWN)?;
    let (data, dwords) = (register(instruction, Role::Data0)?, if ty.ends_with("64") { 2 } else { 1 });
    let result = instruction.operand(Role::Vdst).map(vector_register).transpose()?;
    b.access(address, Transfer::Atomic { op, other: data.plus(dwords), result }, data, 4 * dwords as u8);
    Ok(())
}
