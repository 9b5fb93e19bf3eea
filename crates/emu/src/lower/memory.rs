//! Global, flat, scratch and buffer memory instructions, and the loads and stores that LDS shares with them.

use wavetank_isa::{Family, Field, Format, Generation, Role, Transposition};

use super::builder::{Value, constant, vector_register};
use super::{Builder, Instruction, Result, UNKNOWN, formatted, split_types, transfer};
use crate::exec::{Address, MemoryUop, PRIVATE_APERTURE, Space, Transfer};
use crate::ops::atomic::{self, AtomicOp, FloatRules};
use crate::ops::{integer, scalar};
use crate::uop::{Source, Uop};
use crate::wave::{Sreg, Vreg};

/// What the end of a load's or a store's mnemonic says.
#[derive(Clone, Copy, Default)]
pub struct Width {
    pub bytes: u8,
    pub signed: bool,
    /// The bit at which the data begins, where it is one half of a register.
    pub half: Option<u32>,
    /// The address is the lane's number times four.
    pub addtid: bool,
    /// The data goes to or comes from LDS.
    pub lds: bool,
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
                "lds" => width.lds = true,
                "async" | "to" | "from" | "monitor" => {}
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
        if !is_plain {
            let value = self.merge_half(width, result, value);
            self.write(result, value);
        }
    }

    /// What a register holds once a value is loaded into it, or into the half that `width` names.
    pub(super) fn merge_half(&mut self, width: Width, register: Vreg, value: Value) -> Value {
        let Some(offset) = width.half else { return value };
        let old = if self.sramecc { constant(0) } else { register.into() };
        self.apply(&integer::INSERT, &[old, value, constant(offset), constant(0xffff << offset)])
    }

    pub(super) fn store(&mut self, address: Address, width: Width, mut data: Vreg) {
        if width.half == Some(16) {
            let high = self.apply(&integer::SHR, &[data.into(), constant(16)]);
            data = self.in_register(high);
        }
        self.access(address, Transfer::Store, data, width.bytes);
    }

    /// So many bytes for each lane, from `first`.
    fn lane_offsets(&mut self, first: Value, bytes: u32) -> Vreg {
        let offsets = self.apply(&integer::SHL_ADD, &[Vreg::LANE.into(), constant(bytes.ilog2()), first]);
        self.in_register(offsets)
    }

    /// The same from the LDS address in M0.
    pub(super) fn lds_offsets_from_m0(&mut self, bytes: u32) -> Vreg {
        let first = self.lds_address_in_m0();
        self.lane_offsets(Source::Scalar(first).into(), bytes)
    }

    pub(super) fn lds_address_in_m0(&mut self) -> Sreg {
        let reach = self.processor.capabilities().lds_bytes_per_workgroup.next_power_of_two();
        self.scalar_value(scalar::AND, Sreg::M0, u64::from(reach - 1))
    }

    /// A scalar operand in a register, or zero if the instruction lacks it.
    pub(super) fn scalar_operand(&mut self, instruction: &Instruction, role: Role) -> Result<Sreg> {
        let Some(operand) = instruction.operand(role) else { return Ok(Sreg::ZERO) };
        let value = self.uniform(operand)?;
        Ok(self.in_scalar_register(value))
    }
}

pub fn lower(b: &mut Builder, instruction: &Instruction) -> Result {
    let mut words = instruction.mnemonic().splitn(3, '_').skip(1);
    let (verb, rest) = words.next().zip(words.next()).ok_or(UNKNOWN)?;
    if verb == "atomic" {
        let (op, dwords) = atomic_named(b, rest)?;
        let (address, data) = (address(b, instruction, 4 * dwords as u8)?, register(instruction, Role::Data0)?);
        let result = instruction.operand(Role::Vdst).map(vector_register).transpose()?;
        b.access(address, Transfer::Atomic { op, other: data.plus(dwords), result }, data, 4 * dwords as u8);
    } else if let Some(transposition) = Transposition::of(instruction.mnemonic()) {
        let address = address(b, instruction, (transposition.items() * transposition.element_bits / 8) as u8)?;
        b.load_transposed(address, transposition, register(instruction, Role::Vdst)?);
    } else if rest == "block" {
        let address = address(b, instruction, 128)?;
        transfer::lower_block(b, instruction, address, verb)?;
    } else if rest.contains("format") {
        let address = address(b, instruction, 1)?;
        formatted::lower(b, instruction, address, verb, rest)?;
    } else {
        load_or_store(b, instruction, verb, rest)?;
    }
    // No page is ever absent, so the status that `tfe` asks for is zero.
    if let Some(result) = instruction.operand(Role::Vdst).filter(|_| instruction.flag(Field::Tfe)) {
        b.write(vector_register(result)?.plus(u16::from(result.dwords) - 1), constant(0));
    }
    Ok(())
}

fn load_or_store(b: &mut Builder, instruction: &Instruction, verb: &str, words: &str) -> Result {
    let width = Width::parse(words)?;
    let mut address = address(b, instruction, width.bytes)?;
    if width.addtid {
        address = Address {
            space: Space::Global { base: b.scalar_operand(instruction, Role::Saddr)? },
            register: b.lane_offsets(constant(0), 4),
            ..address
        };
    }
    let coherent = [Field::Glc, Field::Scc, Field::Scope].into_iter().any(|field| instruction.flag(field));
    let data = || register(instruction, if verb == "load" { Role::Vdst } else { Role::Data0 });
    match (verb, width.lds || instruction.flag(Field::Lds)) {
        ("load" | "store", _) if words.starts_with("async") => {
            b.transfer_async(address, data()?, width.bytes, verb == "load")
        }
        ("load", true) => b.load_into_lds(address, width, coherent),
        ("store", true) => b.store_from_lds(address),
        ("load", false) => b.load(address, width, data()?, coherent),
        ("store", false) => b.store(address, width, data()?),
        _ => return Err(UNKNOWN),
    }
    Ok(())
}

/// On gfx1250 a vector offset is signed and may count elements, and a flat address of scratch holds the lane.
fn gfx1250_pointer(b: &mut Builder, instruction: &Instruction, mut register: Vreg, scale: u32) -> Result<Vreg> {
    if let Some(base) = instruction.operand(Role::Saddr) {
        let base = b.value(base, true)?;
        let pointer = b.apply(&integer::MAD_I64, &[register.into(), constant(scale), base]);
        register = b.in_register(pointer);
    }
    if instruction.format() != Format::Flat {
        return Ok(register);
    }
    let high = [register.plus(1).into(), Vreg::LANE.into(), constant(PRIVATE_APERTURE)];
    Ok(b.gather(2, |b, dword| if dword == 0 { register.into() } else { b.apply(&integer::WITHOUT_LANE, &high) }))
}

fn address(b: &mut Builder, instruction: &Instruction, bytes: u8) -> Result<Address> {
    let mut register = instruction.operand(Role::Vaddr).map_or(Ok(Vreg::ZERO), vector_register)?;
    let gfx1250 = b.processor.family() == Family::Gfx1250;
    let scale = if gfx1250 && instruction.flag(Field::ScaleOffset) { bytes.into() } else { 1 };
    let space = match instruction.format() {
        format @ (Format::Flat | Format::Global) if gfx1250 => {
            register = gfx1250_pointer(b, instruction, register, scale)?;
            Space::Flat { apertures: format == Format::Flat }
        }
        Format::Flat => Space::Flat { apertures: true },
        Format::Global if instruction.operand(Role::Saddr).is_none() => Space::Flat { apertures: false },
        Format::Global => Space::Global { base: b.scalar_operand(instruction, Role::Saddr)? },
        Format::Scratch => {
            if scale != 1 {
                let offset = b.apply(&integer::MUL, &[register.into(), constant(scale)]);
                register = b.in_register(offset);
            }
            Space::Scratch { base: b.scalar_operand(instruction, Role::Saddr)? }
        }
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

/// The operation that the end of a mnemonic names, and the dwords that it works on.
pub fn atomic_named(b: &Builder, name: &str) -> Result<(AtomicOp, u16)> {
    // gfx9 and gfx10 leave out the types, and say `smin`, `umin` and `fmin`.
    let (name, wide) = name.strip_suffix("_x2").map_or((name, false), |name| (name, true));
    let (name, ty) = match split_types(name) {
        ("smin" | "smax", "", _) => (&name[1..], if wide { "i64" } else { "i32" }),
        ("umin" | "umax", "", _) => (&name[1..], if wide { "u64" } else { "u32" }),
        ("fmin" | "fmax" | "fcmpswap", "", _) => (&name[1..], if wide { "f64" } else { "f32" }),
        ("cmpswap", "", _) => (name, if wide { "b64" } else { "b32" }),
        (_, "", _) => (name, if wide { "u64" } else { "u32" }),
        (name, ty, _) => (name, ty),
    };
    let op = atomic::named(name, ty, FloatRules { flush: b.generation() < Generation::Gfx12 }).ok_or(UNKNOWN)?;
    Ok((op, if ty.ends_with("64") { 2 } else { 1 }))
}
