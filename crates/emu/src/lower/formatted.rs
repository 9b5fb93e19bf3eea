//! Buffer instructions that convert elements of a format, which the instruction or the resource names.

use wavetank_isa::{BufferFormat, Field, Generation, Role};

use super::builder::{Value, constant};
use super::memory::{Width, register};
use super::{Builder, Instruction, Result, UNKNOWN};
use crate::exec::{Address, Space, SystemUop, Transfer};
use crate::ops::formatted::{self, D16, IDENTITY, PACK_ELEMENT, UNPACK_ELEMENT};
use crate::ops::{integer, scalar};
use crate::uop::Source;
use crate::wave::{Sreg, Vreg};

/// `words` is the end of the mnemonic, such as `format_d16_xy`.
pub fn lower(b: &mut Builder, instruction: &Instruction, address: Address, verb: &str, words: &str) -> Result {
    let Space::Buffer { resource, .. } = address.space else { return Err(UNKNOWN) };
    let (components, half) = (words.rsplit('_').next().map_or(0, str::len) as u16, words.contains("d16"));
    let (format, selects) = match instruction.field(Field::BufferFormat) {
        Some(field) => {
            let format = formatted::pack(BufferFormat::of(field as u32, b.generation()));
            (b.in_scalar_register(u64::from(format).into()), constant(IDENTITY))
        }
        None => {
            let format = b.scalar_value(scalar::BUFFER_FORMAT, resource.plus(3), b.generation() as u64);
            (format, Source::Scalar(resource.plus(3)).into())
        }
    };
    let how =
        |part: u16| [Source::Scalar(format).into(), selects, constant(u32::from(part) | if half { D16 } else { 0 })];
    // The register and the bit at which a component lies.
    let place = |component: u16| match half {
        true => (component / 2, 16 * u32::from(component % 2 == 1 || words.contains("hi"))),
        false => (component, 0),
    };
    if verb == "store" {
        let data = register(instruction, Role::Data0)?;
        let values = [0, 1, 2, 3].map(|component| {
            // gfx12 repeats the first component for those that the instruction lacks.
            let given =
                (component < components).then_some(component).or((b.generation() >= Generation::Gfx12).then_some(0));
            given.map(place).map_or(constant(0), |(index, shift)| {
                b.apply(&integer::SHR, &[data.plus(index).into(), constant(shift)])
            })
        });
        let element = b.gather(4, |b, dword| b.apply(&PACK_ELEMENT, &[&values[..], &how(dword)].concat()));
        access(b, address, format, Transfer::Store, element);
        return Ok(());
    }
    let element = b.gather(4, |_, _| constant(0));
    access(b, address, format, Transfer::Load { coherent: false }, element);
    let pairs = [0, 2].map(|dword| Value::pair(element.plus(dword).into(), element.plus(dword + 1).into()));
    let values: Vec<Value> =
        (0..components).map(|component| b.apply(&UNPACK_ELEMENT, &[&pairs[..], &how(component)].concat())).collect();
    if instruction.flag(Field::Lds) {
        let (register, data) = (b.lds_offsets_from_m0(4), b.in_register(values[0]));
        b.access(Address { space: Space::Lds, register, ..address }, Transfer::Store, data, 4);
        return Ok(());
    }
    let result = register(instruction, Role::Vdst)?;
    for (index, values) in (0..).zip(values.chunks(1 + usize::from(half))) {
        let value = match *values {
            [low, high] => b.apply(&integer::PACK, &[low, high]),
            _ if half => b.merge_half(
                Width { half: Some(place(2 * index).1), ..Width::default() },
                result.plus(index),
                values[0],
            ),
            _ => values[0],
        };
        b.write(result.plus(index), value);
    }
    Ok(())
}

/// The size of an element is only known while running, so there is an access for each, of which one has active lanes.
fn access(b: &mut Builder, address: Address, format: Sreg, transfer: Transfer, element: Vreg) {
    let (bytes, in_range) = (b.extract(format, 16, 16), b.scalar_temporary());
    b.system(SystemUop::LanesInRange { result: in_range, address, bytes });
    for size in [1, 2, 4, 8, 12, 16] {
        let all = b.scalar_value(scalar::EQUAL, bytes, u64::from(size));
        let lanes = b.scalar_value(scalar::AND_64, in_range, all);
        b.with_exec(lanes.into(), |b| b.access(address, transfer, element, size));
    }
}
