//! Instructions of the local data share, some of which only borrow its crossbar.

use wavetank_isa::{Field, Generation, Role, Transposition};

use super::builder::{Value, constant, vector_register};
use super::memory::{Width, register};
use super::{Builder, Instruction, Result, UNKNOWN, Unsupported, split_types};
use crate::exec::{Address, LaneUop, Shuffle, Space, Transfer};
use crate::mode::Precision;
use crate::ops::atomic::{self, FloatRules};
use crate::ops::{integer, scalar};
use crate::uop::{Source, Uop};
use crate::wave::{Sreg, Vreg};

pub fn lower(b: &mut Builder, instruction: &Instruction) -> Result {
    if instruction.flag(Field::Gds) {
        return Err(Unsupported(Some("gds")));
    }
    // gfx11 renamed them.
    let name = [
        ("read2", "load_2addr"),
        ("write2", "store_2addr"),
        ("wrxchg2", "storexchg_2addr"),
        ("st64", "_stride64"),
        ("read", "load"),
        ("write", "store"),
        ("wrxchg", "storexchg"),
    ]
    .iter()
    .fold(instruction.mnemonic().trim_start_matches("ds_").replace("_rtn", ""), |name, (old, new)| {
        name.replace(old, new)
    });
    let offset = instruction.field(Field::Offset).unwrap_or(0);
    let vaddr = instruction.operand(Role::Vaddr).map_or(Ok(Vreg::ZERO), vector_register)?;
    let mut address = Address { space: Space::Lds, register: vaddr, immediate: offset };
    let (stem, ty, _) = split_types(&name);
    if let Some(transposition) = Transposition::of(&name) {
        b.load_transposed(address, transposition, register(instruction, Role::Vdst)?);
        return Ok(());
    }
    match (stem, name.split_once('_')) {
        ("swizzle" | "permute" | "bpermute" | "bpermute_fi", _) => permute(b, instruction, stem, address)?,
        ("append" | "consume", _) => count_lanes(b, instruction, stem, address)?,
        ("atomic_async_barrier_arrive", _) => {
            let one = b.gather(2, |_, dword| constant((dword == 0).into()));
            b.access(address, Transfer::Atomic { op: atomic::arrive, other: Vreg::ZERO, result: None }, one, 8);
        }
        _ if stem.ends_with("_src2") => from_second_address(b, stem.trim_end_matches("_src2"), ty, address)?,
        _ if stem.contains("2addr") => two_addresses(b, instruction, stem, ty, address)?,
        (_, Some((verb @ ("load" | "store"), width))) => {
            let width = Width::parse(width)?;
            if width.addtid {
                address.register = b.lds_offsets_from_m0(4);
            }
            match verb {
                "load" => b.load(address, width, register(instruction, Role::Vdst)?, false),
                _ => b.store(address, width, register(instruction, Role::Data0)?),
            }
        }
        _ => {
            let mut data = register(instruction, Role::Data0)?;
            let mut other = instruction.operand(Role::Data1).map_or(Ok(Vreg::ZERO), vector_register)?;
            // The old name goes with the old order of the operands.
            if stem == "cmpst" {
                (data, other) = (other, data);
            }
            let stem = match stem {
                "cmpst" | "cmpstore" => "cmpswap",
                "storexchg" => "swap",
                _ => stem,
            };
            if stem == "condxchg32" {
                let sum = b.apply(&integer::ADD, &[vaddr.into(), constant(offset as u32)]);
                let aligned = b.apply(&integer::AND, &[sum, constant(!7)]);
                (address.register, address.immediate) = (b.in_register(aligned), 0);
            }
            let rules = FloatRules { flush: b.mode.flushes_inputs(Precision::Single) };
            let op = atomic::named(stem, ty, rules).ok_or(UNKNOWN)?;
            let result = instruction.operand(Role::Vdst).map(vector_register).transpose()?;
            b.access(address, Transfer::Atomic { op, other, result }, data, if ty.ends_with("64") { 8 } else { 4 });
        }
    }
    Ok(())
}

/// The data comes from LDS too. Its distance in dwords is in the offset, or else in the address's high bits.
fn from_second_address(b: &mut Builder, stem: &str, ty: &str, address: Address) -> Result {
    let (mut first, offset) = (Value::from(address.register), address.immediate);
    let mut distance = constant((offset << 17 >> 17) as u32);
    if offset & 0x8000 != 0 {
        distance = b.apply(&integer::SAR, &[first, constant(17)]);
        first = b.apply(&integer::AND, &[first, constant(0x1_ffff)]);
    }
    let second = b.apply(&integer::SHL_ADD, &[distance, constant(2), first]);
    let [first, second] =
        [first, second].map(|offset| Address { register: b.in_register(offset), immediate: 0, ..address });
    let (data, bytes) = (b.temporaries(2), if ty.ends_with("64") { 8 } else { 4 });
    let rules = FloatRules { flush: b.mode.flushes_inputs(Precision::Single) };
    let transfer = match stem {
        "store" => Transfer::Store,
        _ => Transfer::Atomic { op: atomic::named(stem, ty, rules).ok_or(UNKNOWN)?, other: Vreg::ZERO, result: None },
    };
    b.access(second, Transfer::Load { coherent: false }, data, bytes);
    b.access(first, transfer, data, bytes);
    Ok(())
}

fn two_addresses(b: &mut Builder, instruction: &Instruction, stem: &str, ty: &str, address: Address) -> Result {
    let (bytes, dwords) = if ty == "b64" { (8, 2) } else { (4, 1) };
    let unit = i32::from(bytes) * if stem.ends_with("stride64") { 64 } else { 1 };
    let offsets = [Field::Offset0, Field::Offset1].map(|field| instruction.field(field).unwrap_or(0) * unit);
    let result = instruction.operand(Role::Vdst).map(vector_register).transpose()?;
    let is_load = stem.starts_with("load");
    if let (true, 4, Some(result)) = (is_load, bytes, result) {
        let transfer = Transfer::LoadPair { displacements: offsets.map(|offset| offset as u16) };
        b.access(Address { immediate: 0, ..address }, transfer, result, bytes);
        return Ok(());
    }
    // The first result must not overwrite what the second access reads.
    let overlaps = |result: Vreg| !is_load || address.register.since(result).is_some_and(|distance| distance < dwords);
    let landing = result.map(|result| if overlaps(result) { b.temporaries(2 * dwords) } else { result });
    for ((index, immediate), role) in (0..).zip(offsets).zip([Role::Data0, Role::Data1]) {
        let (address, result) = (Address { immediate, ..address }, landing.map(|first| first.plus(index * dwords)));
        let (transfer, data) = match result {
            Some(result) if is_load => (Transfer::Load { coherent: false }, result),
            None => (Transfer::Store, register(instruction, role)?),
            Some(_) => {
                let op = atomic::named("swap", ty, FloatRules { flush: false }).ok_or(UNKNOWN)?;
                (Transfer::Atomic { op, other: Vreg::ZERO, result }, register(instruction, role)?)
            }
        };
        b.access(address, transfer, data, bytes);
    }
    if let Some((result, landing)) = result.zip(landing).filter(|(result, landing)| result != landing) {
        (0..2 * dwords).for_each(|dword| b.write(result.plus(dword), landing.plus(dword).into()));
    }
    Ok(())
}

fn permute(b: &mut Builder, instruction: &Instruction, stem: &str, address: Address) -> Result {
    let (selector, add) = (address.register, address.immediate as u32);
    // gfx10 and gfx11 treat a wave64 as two waves.
    let in_halves = matches!(b.generation(), Generation::Gfx10 | Generation::Gfx11);
    let group = if in_halves { 32 } else { b.wave_size.lanes() as u8 };
    let source = register(instruction, Role::Data0).unwrap_or(address.register);
    let value: Value = match stem {
        "swizzle" => {
            let selector = b.lane_table(|lane| lane & 32 | swizzled(add, lane & 31));
            let shuffle = b.shuffle_of(source, selector, Sreg::EXEC);
            b.shuffle(shuffle)
        }
        "permute" => {
            let result = b.temporaries(1);
            b.push(Uop::Lane(LaneUop::Scatter { result, source, selector, add, group }));
            result.into()
        }
        _ => {
            let shuffle = b.shuffle_of(source, selector, if stem == "bpermute_fi" { Sreg::ONES } else { Sreg::EXEC });
            b.shuffle(Shuffle { add, shift: 2, group, ..shuffle })
        }
    };
    b.write(register(instruction, Role::Vdst)?, value);
    Ok(())
}

/// The lane, of 32, that `ds_swizzle_b32` reads.
fn swizzled(pattern: u32, lane: u32) -> u32 {
    let [low, middle, high] = [0, 5, 10].map(|shift| pattern >> shift & 31);
    match pattern {
        0xe000.. => lane.reverse_bits() >> 27 >> low.count_ones() | lane & low,
        0xc000.. => {
            let rotated = if high & 1 == 0 { lane + middle } else { lane + 32 - middle };
            lane & low | rotated & !low & 31
        }
        0x8000.. => lane & !3 | pattern >> (2 * (lane & 3)) & 3,
        _ => (lane & low | middle) ^ high,
    }
}

/// Adds or subtracts the number of active lanes, once, and gives every lane the old value.
fn count_lanes(b: &mut Builder, instruction: &Instruction, stem: &str, address: Address) -> Result {
    let base = if b.generation() >= Generation::Gfx12 { Sreg::ZERO } else { b.lds_address_in_m0() };
    let address = Address { register: b.in_register(Source::Scalar(base).into()), ..address };
    let lanes = b.scalar_value(scalar::AND_64, Sreg::EXEC, u64::MAX >> (64 - b.wave_size.lanes()));
    let count = b.scalar_value(scalar::COUNT_ONES_64, lanes, 0);
    let old = b.temporaries(1);
    b.access(address, Transfer::Load { coherent: false }, old, 4);
    let sign = constant(if stem == "append" { 1 } else { u32::MAX });
    let new = b.apply(&integer::MAD, &[Source::Scalar(count).into(), sign, old.into()]);
    let new = b.in_register(new);
    b.access(address, Transfer::Store, new, 4);
    b.write(register(instruction, Role::Vdst)?, old.into());
    Ok(())
}
