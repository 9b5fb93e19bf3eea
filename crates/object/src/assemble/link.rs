//! Gives each section its address, fills in the values that waited for that, and writes the code object.

use object::elf;
use wavetank_isa::parse::{Expression, SyntaxError};

use super::line::Line;
use super::unit::{BASE, Definition, Fixup, LEB128_BYTES, Patch, Specifier};
use super::{Assembler, ERROR_LIMIT};
use crate::symbol::DESCRIPTOR_SUFFIX;
use crate::write::{self, Contents, Place, Writer};

/// A kernel's code starts at a multiple of this.
const ENTRY_ALIGNMENT: i64 = 256;

/// The section of the code object that a section of the source is part of.
pub fn output_name(name: &str) -> &str {
    let starts = |whole: &&str| name.strip_prefix(*whole).is_some_and(|rest| rest.starts_with('.'));
    [".text", ".rodata", ".data", ".bss", ".init_array", ".fini_array"].into_iter().find(starts).unwrap_or(name)
}

/// The bytes of a number that must fit in `size` of them, read as signed or as unsigned.
pub fn integer(value: i64, size: usize) -> Result<[u8; 8], String> {
    let bits = 8 * size;
    let fits = (-1 << (bits - 1)..1 << bits).contains(&i128::from(value));
    if fits { Ok(value.to_le_bytes()) } else { Err(format!("{value} does not fit in {bits} bits")) }
}

/// A symbol to write, before its section has an address.
struct Named {
    id: usize,
    /// Its section, unless it is a plain number.
    section: Option<usize>,
    value: u64,
    size: u64,
}

impl Assembler<'_> {
    pub(super) fn link(&mut self, whole: &Line) -> Vec<u8> {
        let kernels = std::mem::take(&mut self.kernels);
        if let Some(open) = kernels.last().filter(|_| self.in_kernel) {
            self.fail(&open.line, "this has no `.end_amdhsa_kernel`");
        }
        if self.unit.target.processor.is_generic() && self.unit.version < 6 {
            self.fail(whole, "a generic target needs code object version 6");
        }
        for kernel in &kernels {
            self.finish_kernel(kernel);
            let descriptor = format!("{}{DESCRIPTOR_SUFFIX}", kernel.name);
            if !self.metadata.as_ref().is_some_and(|metadata| metadata.describes(&descriptor)) {
                let message = "AMD's runtime cannot launch a kernel that `.amdgpu_metadata` does not describe";
                self.warn(&kernel.line, SyntaxError::new(kernel.line.span(), message));
            }
        }
        std::mem::take(&mut self.lines).write(&mut self.unit, whole);
        self.fill_offset_table(whole);
        let named = self.named_symbols();

        let mut writer = Writer::new();
        let names = named.iter().map(|named| &self.unit.symbols[named.id].name);
        let descriptors: Vec<_> = names.filter(|name| name.ends_with(DESCRIPTOR_SUFFIX)).cloned().collect();
        match self.metadata.as_ref().map(|metadata| metadata.encode(&descriptors)) {
            Some(Ok(metadata)) => writer.add_metadata(&metadata),
            Some(Err((line, error))) => self.report(&line, Err(error)),
            None => {}
        }
        // The loader's tables come between the sections that are loaded and the others, and need the former's addresses.
        let mut places = vec![Place::default(); self.unit.sections.len()];
        let (loaded, others): (Vec<_>, _) = std::mem::take(&mut self.unit.fixups)
            .into_iter()
            .partition(|fixup| self.unit.sections[fixup.section].contents != Contents::Other);
        self.place_sections(&mut writer, &mut places, |contents| contents != Contents::Other);
        let relocations = self.fill_in(&mut writer, &places, loaded);
        writer.add_dynamic_tables(&self.definitions(&named, &places), &relocations);
        self.place_sections(&mut writer, &mut places, |contents| contents == Contents::Other);
        self.fill_in(&mut writer, &places, others);
        writer.finish(self.unit.target, self.unit.version, &self.definitions(&named, &places))
    }

    /// Makes each entry of the global offset table point to its symbol.
    fn fill_offset_table(&mut self, whole: &Line) {
        for (symbol, entry) in std::mem::take(&mut self.unit.table_entries) {
            if let Definition::Label(Expression::Relative(_, offset)) = self.unit.symbols[entry as usize].definition {
                let (section, expression) =
                    (self.unit.section(".got", Contents::Data), Expression::Relative(symbol, 0));
                let (offset, patch) = (offset as u64, Patch::Integer(8));
                self.unit.fixups.push(Fixup { section, offset, patch, expression, line: whole.clone(), span: 0..0 });
            }
        }
    }

    /// The labels that are not temporary, and the variables that are global.
    fn named_symbols(&mut self) -> Vec<Named> {
        let mut named = Vec::new();
        for id in 0..self.unit.symbols.len() {
            let symbol = &mut self.unit.symbols[id];
            let is_wanted = match symbol.definition {
                Definition::Undefined if symbol.binding == elf::STB_WEAK => {
                    symbol.definition = Definition::Variable(Expression::Number(0));
                    false
                }
                Definition::Label(_) => !symbol.name.is_empty() && !symbol.name.starts_with(".L"),
                Definition::Variable(_) => symbol.binding != elf::STB_LOCAL || symbol.kind != elf::STT_NOTYPE,
                _ => false,
            };
            let place = is_wanted.then(|| self.unit.resolve(&Expression::Relative(id as u32, 0)).ok()).flatten();
            let (section, value) = match place {
                Some(Expression::Number(value)) => (None, value as u64),
                Some(Expression::Relative(anchor, offset)) => match self.unit.symbols[anchor as usize].definition {
                    Definition::Anchor(Some(section)) if self.unit.sections[section].contents != Contents::Other => {
                        (Some(section), offset as u64)
                    }
                    _ => continue,
                },
                _ => continue,
            };
            named.push(Named { id, section, value, size: self.size(id as u32) });
        }
        named
    }

    fn size(&mut self, id: u32) -> u64 {
        let Some((size, line)) = self.sizes.remove(&id) else { return 0 };
        match self.unit.resolve(&size) {
            Ok(Expression::Number(size @ 0..)) => return size as u64,
            Ok(_) => self.fail(&line, "a size must be a number that is not negative"),
            Err(unknown) => self.fail(&line, self.unit.explain(unknown)),
        }
        0
    }

    fn definitions(&self, named: &[Named], places: &[Place]) -> Vec<write::Definition<'_>> {
        let definition = |named: &Named| {
            let (symbol, place) = (&self.unit.symbols[named.id], named.section.map(|section| places[section]));
            write::Definition {
                name: &symbol.name,
                section: place.map(|place| place.index),
                value: named.value.wrapping_add(place.map_or(0, |place| place.address)),
                size: named.size,
                kind: symbol.kind,
                binding: if symbol.visibility == elf::STV_HIDDEN { elf::STB_LOCAL } else { symbol.binding },
                visibility: symbol.visibility,
            }
        };
        named.iter().map(definition).collect()
    }

    /// Writes the sections that are `wanted`, joining those of one name, and defines their anchors.
    fn place_sections(&mut self, writer: &mut Writer, places: &mut [Place], wanted: impl Fn(Contents) -> bool) {
        let sections = &self.unit.sections;
        let key = |&index: &usize| (sections[index].contents, output_name(&sections[index].name));
        let mut order: Vec<_> = (0..sections.len()).filter(|&index| wanted(sections[index].contents)).collect();
        order.sort_by_key(key);
        for parts in order.chunk_by(|a, b| key(a) == key(b)) {
            let (contents, name) = key(&parts[0]);
            let (mut data, mut size, mut alignment) = (Vec::new(), 0_u64, 1);
            for &part in parts {
                let section = &sections[part];
                places[part].address = size.next_multiple_of(section.alignment);
                (size, alignment) = (places[part].address + section.size(), section.alignment.max(alignment));
                if contents != Contents::Zeros {
                    data.resize(places[part].address as usize, 0);
                    data.extend_from_slice(&section.data);
                }
            }
            // What only holds a compiler's comments is left out.
            let is_empty = size == 0 && contents == Contents::Other;
            let whole = if is_empty { Place::default() } else { writer.add(name, contents, alignment, &data, size) };
            for &part in parts {
                let start = places[part].address;
                places[part] = Place { address: whole.address + start, offset: whole.offset + start as usize, ..whole };
                let address = places[part].address as i64;
                self.unit.symbols[sections[part].anchor as usize].definition = Definition::Label(match contents {
                    Contents::Other => Expression::Number(address),
                    _ => Expression::Relative(BASE, address),
                });
            }
        }
    }

    /// Gives the addresses of the pointers that the loader must adjust, and what they point to.
    fn fill_in(&mut self, writer: &mut Writer, places: &[Place], fixups: Vec<Fixup>) -> Vec<(u64, i64)> {
        let mut relocations = Vec::new();
        for fixup in fixups {
            // An error looks through every symbol for a similar name.
            if self.errors.len() >= ERROR_LIMIT {
                break;
            }
            let place = places[fixup.section];
            match self.patch(&fixup, place.address + fixup.offset, &mut relocations) {
                Ok((bytes, size)) => {
                    writer.file[place.offset + fixup.offset as usize..][..size].copy_from_slice(&bytes[..size]);
                }
                Err(cause) => self.report(&fixup.line, Err(SyntaxError::new(fixup.span, cause))),
            }
        }
        relocations
    }

    /// The value of an expression, whether that is an address, and what its specifier asks for.
    fn value(&mut self, expression: &Expression) -> Result<(i64, bool, Option<Specifier>), String> {
        match self.unit.resolve(expression).map_err(|unknown| self.unit.explain(unknown))? {
            Expression::Number(value) => Ok((value, false, None)),
            Expression::Relative(BASE, address) => Ok((address, true, None)),
            Expression::Relative(anchor, addend)
                if let Definition::Specified(symbol, specifier) = self.unit.symbols[anchor as usize].definition =>
            {
                match self
                    .unit
                    .resolve(&Expression::Relative(symbol, addend))
                    .map_err(|unknown| self.unit.explain(unknown))?
                {
                    Expression::Number(value) => Ok((value, false, Some(specifier))),
                    Expression::Relative(BASE, address) => Ok((address, true, Some(specifier))),
                    _ => Err("a specifier needs an address or a number".into()),
                }
            }
            _ => Err("this is neither a number nor an address plus a number".into()),
        }
    }

    /// The bytes that go at `address`, and how many they are.
    fn patch(
        &mut self,
        fixup: &Fixup,
        address: u64,
        relocations: &mut Vec<(u64, i64)>,
    ) -> Result<([u8; 8], usize), String> {
        let (mut value, mut is_address, specifier) = self.value(&fixup.expression)?;
        let distance = value.wrapping_sub(address as i64);
        if let Some(Specifier { relative, half }) = specifier {
            if relative && !is_address {
                return Err("a distance needs an address, and this is a number".into());
            } else if relative {
                (value, is_address) = (distance, false);
            }
            value = half.map_or(value, |low| i64::from((value >> low) as u32));
        }
        let contents = self.unit.sections[fixup.section].contents;
        let (value, size) = match (fixup.patch, is_address && contents != Contents::Other) {
            (Patch::Branch, true) => {
                let words = i16::try_from(distance.wrapping_sub(4) / 4).ok().filter(|_| distance % 4 == 0);
                (
                    words
                        .ok_or(format!("a branch cannot reach {distance} bytes: it counts up to 32,767 words"))?
                        .into(),
                    2,
                )
            }
            (Patch::Branch, false) => (value, 2),
            (Patch::Distance(_), _) if value % ENTRY_ALIGNMENT != 0 || !is_address => {
                return Err(format!(
                    "a kernel must start at a multiple of {ENTRY_ALIGNMENT} bytes; put `.p2align 8` before it"
                ));
            }
            (Patch::Distance(before), _) => (distance.wrapping_add(before), 8),
            (Patch::Literal(size), true) if specifier.is_none() => (distance, size),
            (Patch::Integer(8), true) if contents != Contents::Code => {
                relocations.push((address, value));
                (0, 8)
            }
            (_, true) => {
                return Err("an address is not known before loading; only `.quad` outside code can hold one".into());
            }
            (Patch::Integer(size) | Patch::Literal(size), false) => (value, size),
            (Patch::Leb128 { signed }, false) => {
                if !(if signed { -1 << 34..1 << 34 } else { 0..1 << 35 }).contains(&value) {
                    return Err(format!("{value} is too large for a number that is defined after its use"));
                }
                let group =
                    |index: usize| (value >> (7 * index) & 0x7f) as u8 | u8::from(index + 1 < LEB128_BYTES) << 7;
                return Ok((std::array::from_fn(group), LEB128_BYTES));
            }
        };
        Ok((integer(value, size)?, size))
    }
}
