//! The directives for sections, symbols and data.

use gimli::leb128::write::Leb128;
use object::elf;
use wavetank_isa::parse::{Cursor, Expression, Result, SyntaxError};
use wavetank_isa::{Setting, Target};

use super::line::Line;
use super::unit::{Fixup, LEB128_BYTES, Patch};
use super::{Assembler, control};
use crate::write::Contents;

/// The most bytes that a source's sections may hold, and the most zeros that they may stand for.
const DATA_LIMIT: u64 = 256 << 20;
const ZEROS_LIMIT: u64 = 32 << 30;
const ALIGNMENT_LIMIT: i64 = 16;
const SECTION_LIMIT: usize = 30_000;
/// How many values may wait for the end of the source.
const FIXUP_LIMIT: usize = 1 << 23;
const S_NOP: u64 = 0xbf80_0000;

const DIRECTIVES: &str = ".text .data .rodata .bss .section .pushsection .popsection .previous .globl .global .weak \
    .local .hidden .protected .type .size .comm .set .equ .equiv .byte .short .long .quad .float .double .ascii .asciz \
    .string .uleb128 .sleb128 .zero .space .skip .fill .org .p2align .p2alignl .balign .align .file .loc .error .warning \
    .amdgcn_target .amdhsa_code_object_version .amdhsa_kernel .end_amdhsa_kernel";

/// The error for a directive that there is not.
pub fn unknown(start: Cursor<'_>) -> SyntaxError {
    match start.peek_word() {
        ".hsa_code_object_version" | ".hsa_code_object_isa" | ".amd_kernel_code_t" | ".amdgpu_hsa_kernel" => {
            SyntaxError::new(
                start.token(),
                "this is from code object version 2; describe kernels with `.amdhsa_kernel`",
            )
        }
        _ => start.unknown("directive", DIRECTIVES.split_whitespace().chain(control::DIRECTIVES.split_whitespace())),
    }
}

/// Takes the argument of `.amdgcn_target`.
pub fn target(cursor: &mut Cursor<'_>) -> Result<Target> {
    let start = cursor.position();
    let id = cursor.quoted()?;
    let id = id.find("-gfx").map_or(id, |triple| &id[triple + 1..]);
    id.parse().map_err(|error| SyntaxError::new(cursor.since(start), format!("{error}")))
}

/// Takes a string, and gives the bytes that its escapes stand for.
pub fn string(cursor: &mut Cursor<'_>) -> Result<Vec<u8>> {
    let start = cursor.position();
    let mut rest = cursor.quoted()?.as_bytes();
    let mut bytes = Vec::new();
    let digits = |text: &[u8], skip: usize, radix: u8, most: usize| {
        let digits = text[skip..].iter().take(most).map_while(|&digit| char::from(digit).to_digit(radix.into()));
        digits.fold((skip, 0_u8), |(count, value), digit| {
            (count + 1, value.wrapping_mul(radix).wrapping_add(digit as u8))
        })
    };
    while !rest.is_empty() {
        let (length, byte) = match *rest {
            [b'\\', b'0'..=b'7', ..] => digits(rest, 1, 8, 3),
            [b'\\', b'x' | b'X', ..] => digits(rest, 2, 16, usize::MAX),
            [b'\\', letter, ..] => match b"bfnrt\"\\".iter().position(|&known| known == letter) {
                Some(index) => (2, b"\x08\x0c\n\r\t\"\\"[index]),
                None => return Err(SyntaxError::new(cursor.since(start), "this string has an unknown escape")),
            },
            _ => (1, rest[0]),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    Ok(bytes)
}

/// What a section holds if its directive does not say.
fn contents_by_name(name: &str) -> Contents {
    match super::link::output_name(name) {
        ".text" => Contents::Code,
        ".rodata" => Contents::Constants,
        ".data" | ".got" | ".init_array" | ".fini_array" => Contents::Data,
        ".bss" => Contents::Zeros,
        _ => Contents::Other,
    }
}

impl Assembler<'_> {
    fn number(&mut self, cursor: &mut Cursor<'_>, least: i64, most: i64) -> Result<i64> {
        cursor.number(&mut self.unit, least..=most)
    }

    /// The number after a comma, unless either is left out.
    fn optional(&mut self, cursor: &mut Cursor<'_>, least: i64, most: i64) -> Result<Option<i64>> {
        let given = cursor.eat(",") && cursor.peek() != Some(b',');
        given.then(|| self.number(cursor, least, most)).transpose()
    }

    /// Reads items with commas between them.
    fn list(
        &mut self,
        cursor: &mut Cursor<'_>,
        mut item: impl FnMut(&mut Self, &mut Cursor<'_>) -> Result<()>,
    ) -> Result<()> {
        while !cursor.is_at_end() {
            item(self, cursor)?;
            if !cursor.eat(",") {
                break;
            }
        }
        Ok(())
    }

    /// Counts bytes for the current section.
    fn reserve(&mut self, line: &Line, size: u64) -> Result<()> {
        let zeros = self.unit.sections[self.unit.current].contents == Contents::Zeros;
        let (total, limit) = if zeros { (&mut self.emitted.1, ZEROS_LIMIT) } else { (&mut self.emitted.0, DATA_LIMIT) };
        if total.saturating_add(size) > limit {
            return Err(SyntaxError::new(line.span(), format!("such sections may hold {} MiB at most", limit >> 20)));
        }
        *total += size;
        Ok(())
    }

    /// Appends `count` copies of `pattern` to the current section.
    pub(super) fn emit(&mut self, line: &Line, pattern: &[u8], count: u64) -> Result<()> {
        let size = count.saturating_mul(pattern.len() as u64);
        self.reserve(line, size)?;
        let section = &mut self.unit.sections[self.unit.current];
        match (section.contents == Contents::Zeros, pattern.iter().all(|&byte| byte == 0)) {
            (true, true) => section.zeros += size,
            (true, false) => return Err(SyntaxError::new(line.span(), format!("{} holds only zeros", section.name))),
            (false, _) => section.data.extend(pattern.iter().cycle().take(size as usize)),
        }
        Ok(())
    }

    /// Reads the value of the symbol at `name`.
    pub(super) fn assign(&mut self, mut name: Cursor<'_>, cursor: &mut Cursor<'_>) -> Result<()> {
        let value = cursor.expression(&mut self.unit)?;
        cursor.expect_end()?;
        let span = name.token();
        self.unit.define_variable(name.name()?, value).map_err(|cause| SyntaxError::new(span, cause))
    }

    /// Reads the arguments of the directive at `start`.
    pub(super) fn directive(&mut self, line: &Line, start: Cursor<'_>, cursor: &mut Cursor<'_>) -> Result<()> {
        let word = start.peek_word();
        match word {
            ".text" | ".data" | ".rodata" | ".bss" => {
                let section = self.unit.section(word, contents_by_name(word));
                self.unit.switch_to(section);
            }
            ".section" => self.switch_section(cursor)?,
            ".pushsection" => {
                self.section_stack.push(self.unit.current);
                self.switch_section(cursor)?;
            }
            ".popsection" => {
                let section =
                    self.section_stack.pop().ok_or(SyntaxError::new(start.token(), "no section was pushed"))?;
                self.unit.switch_to(section);
            }
            ".previous" => self.unit.switch_to(self.unit.previous),
            ".set" | ".equ" | ".equiv" => {
                let name = *cursor;
                if self.unit.is_defined(cursor.name()?) && word == ".equiv" {
                    return Err(SyntaxError::new(name.token(), "this is defined already"));
                }
                cursor.expect(",")?;
                self.assign(name, cursor)?;
            }
            ".globl" | ".global" | ".weak" | ".local" | ".hidden" | ".internal" | ".protected" => {
                self.list(cursor, |assembler, cursor| {
                    let symbol = assembler.unit.named(cursor.name()?);
                    match word {
                        ".weak" => symbol.binding = elf::STB_WEAK,
                        ".local" => symbol.binding = elf::STB_LOCAL,
                        ".hidden" | ".internal" => symbol.visibility = elf::STV_HIDDEN,
                        ".protected" => symbol.visibility = elf::STV_PROTECTED,
                        _ => symbol.binding = elf::STB_GLOBAL,
                    }
                    Ok(())
                })?;
            }
            ".type" => {
                let name = cursor.name()?;
                cursor.eat(",");
                let _ = cursor.eat("@") || cursor.eat("%");
                let kind = cursor.choice("type", "", &["function", "object", "notype", "STT_FUNC", "STT_OBJECT"])?;
                self.unit.named(name).kind = [elf::STT_FUNC, elf::STT_OBJECT, elf::STT_NOTYPE][kind % 3];
            }
            ".size" => {
                let id = self.unit.id(cursor.name()?);
                cursor.expect(",")?;
                self.sizes.insert(id, (cursor.expression(&mut self.unit)?, line.clone()));
            }
            ".comm" | ".lcomm" => self.common(line, cursor, word == ".comm")?,
            ".error" | ".err" | ".warning" | ".print" => {
                let text = if cursor.is_at_end() { word.into() } else { string(cursor)? };
                let message =
                    SyntaxError::new(start.token(), String::from_utf8_lossy(&text).escape_debug().to_string());
                if word.starts_with(".err") { return Err(message) } else { self.warn(line, message) }
            }
            ".amdgcn_target" => self.stated_target(cursor)?,
            ".amdhsa_code_object_version" => self.unit.version = self.number(cursor, 4, 6)? as u8,
            ".file" => self.lines.file(cursor, &mut self.unit)?,
            ".loc" => self.lines.location(cursor, &mut self.unit)?,
            // These are for linkers and debuggers that unwind the stack.
            _ if word.starts_with(".cfi_") || matches!(word, ".ident" | ".addrsig" | ".addrsig_sym") => {
                cursor.advance(cursor.rest().len());
            }
            _ if word.starts_with(".amdhsa_") || word == ".end_amdhsa_kernel" => self.kernel(line, start, cursor)?,
            _ => self.data(line, start, cursor)?,
        }
        Ok(())
    }

    fn stated_target(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let start = cursor.position();
        let (stated, own) = (target(cursor)?, self.unit.target);
        if !own.runs(stated) {
            return Err(SyntaxError::new(cursor.since(start), format!("this source is for {stated}, not for {own}")));
        }
        let either = |stated, own| if stated == Setting::Any { own } else { stated };
        self.unit.target =
            Target { xnack: either(stated.xnack, own.xnack), sramecc: either(stated.sramecc, own.sramecc), ..own };
        Ok(())
    }

    fn switch_section(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let name = match cursor.rest().split([',', ' ', '\t']).next() {
            Some(bare) if !bare.is_empty() && !bare.starts_with('"') => cursor.advance(bare.len()),
            _ => cursor.quoted()?,
        };
        if self.unit.sections.len() > SECTION_LIMIT {
            return Err(SyntaxError::new(cursor.token(), format!("there may be {SECTION_LIMIT} sections at most")));
        }
        cursor.eat(",");
        let flags = if cursor.peek() == Some(b'"') { cursor.quoted()? } else { "" };
        let rest = cursor.advance(cursor.rest().len());
        // The table of source lines is added to the debug sections, so they must hold bytes.
        let is_loaded = (flags.contains('a') || rest.contains("#alloc")) && !name.starts_with(".debug");
        let contents = match (contents_by_name(name), is_loaded) {
            (Contents::Other, true) if rest.contains("nobits") => Contents::Zeros,
            (Contents::Other, true) if flags.contains('x') || rest.contains("#execinstr") => Contents::Code,
            (Contents::Other, true) if flags.contains('w') || rest.contains("#write") => Contents::Data,
            (Contents::Other, true) => Contents::Constants,
            (contents, _) => contents,
        };
        let section = self.unit.section(name, contents);
        self.unit.switch_to(section);
        Ok(())
    }

    fn common(&mut self, line: &Line, cursor: &mut Cursor<'_>, global: bool) -> Result<()> {
        let (span, name) = (cursor.token(), cursor.name()?);
        cursor.expect(",")?;
        let size = self.number(cursor, 0, i64::MAX)?;
        let alignment = self.optional(cursor, 1, 1 << ALIGNMENT_LIMIT)?.unwrap_or(1) as u64;
        let zeros = self.unit.section(".bss", Contents::Zeros);
        let outer = std::mem::replace(&mut self.unit.current, zeros);
        self.align(line, alignment.next_power_of_two(), None, u64::MAX)?;
        let defined = self.unit.define_label(name).map_err(|cause| SyntaxError::new(span, cause));
        let reserved = self.emit(line, &[0], size as u64);
        self.unit.current = outer;
        let id = self.unit.id(name);
        self.sizes.insert(id, (Expression::Number(size), line.clone()));
        self.unit.named(name).kind = elf::STT_OBJECT;
        if global {
            self.unit.named(name).binding = elf::STB_GLOBAL;
        }
        defined.and(reserved)
    }

    /// Pads with `fill`, or else with zeros, which in code are `s_nop`.
    pub(super) fn align(&mut self, line: &Line, alignment: u64, fill: Option<&[u8]>, most: u64) -> Result<()> {
        // So much padding may come before the section.
        self.reserve(line, alignment.saturating_sub(self.unit.sections[self.unit.current].alignment))?;
        let section = &mut self.unit.sections[self.unit.current];
        section.alignment = section.alignment.max(alignment);
        let padding = section.size().next_multiple_of(alignment) - section.size();
        let nop = S_NOP.to_le_bytes();
        let fill = fill.unwrap_or(if section.contents == Contents::Code { &nop[..4] } else { &[0] });
        if padding > most {
            return Ok(());
        }
        self.emit(line, &[0], padding % fill.len() as u64)?;
        self.emit(line, fill, padding / fill.len() as u64)
    }

    fn data(&mut self, line: &Line, start: Cursor<'_>, cursor: &mut Cursor<'_>) -> Result<()> {
        let word = start.peek_word();
        let patch = match word {
            ".byte" => Patch::Integer(1),
            ".short" | ".2byte" | ".value" => Patch::Integer(2),
            ".long" | ".int" | ".4byte" => Patch::Integer(4),
            ".quad" | ".8byte" => Patch::Integer(8),
            ".uleb128" | ".sleb128" => Patch::Leb128 { signed: word == ".sleb128" },
            ".ascii" | ".asciz" | ".string" => {
                return self.list(cursor, |assembler, cursor| {
                    assembler.emit(line, &string(cursor)?, 1)?;
                    assembler.emit(line, &[0], u64::from(word != ".ascii"))
                });
            }
            ".float" | ".single" | ".double" => {
                return self.list(cursor, |assembler, cursor| {
                    let value = match cursor.float() {
                        Some(value) => value,
                        None => assembler.number(cursor, i64::MIN, i64::MAX)? as f64,
                    };
                    let (single, double) = ((value as f32).to_le_bytes(), value.to_le_bytes());
                    assembler.emit(line, if word == ".double" { &double } else { &single }, 1)
                });
            }
            ".zero" | ".space" | ".skip" | ".org" => {
                let size = if word == ".org" { self.distance_to(cursor)? } else { self.number(cursor, 0, i64::MAX)? };
                let fill = self.optional(cursor, -128, 255)?.unwrap_or(0);
                return self.emit(line, &[fill as u8], size as u64);
            }
            ".fill" => {
                let count = self.number(cursor, 0, i64::MAX)?;
                let size = self.optional(cursor, 0, 8)?.unwrap_or(1) as usize;
                let value = self.optional(cursor, i32::MIN.into(), u32::MAX.into())?.unwrap_or(0);
                return self.emit(line, &u64::from(value as u32).to_le_bytes()[..size], count as u64);
            }
            ".p2align" | ".p2alignw" | ".p2alignl" | ".balign" | ".balignw" | ".balignl" | ".align" => {
                let (at, power) = (cursor.position(), word.starts_with(".p2"));
                let value = self.number(cursor, 0, if power { ALIGNMENT_LIMIT } else { 1 << ALIGNMENT_LIMIT })? as u64;
                let alignment =
                    Some(if power { 1 << value } else { value.max(1) }).filter(|value| value.is_power_of_two());
                let alignment = alignment.ok_or(SyntaxError::new(cursor.since(at), "expected a power of two"))?;
                let size = if word.ends_with('l') { 4 } else { 1 + usize::from(word.ends_with('w')) };
                let fill = self.optional(cursor, i64::MIN, i64::MAX)?.map(i64::to_le_bytes);
                let most = self.optional(cursor, 0, i64::MAX)?.map_or(u64::MAX, |most| most as u64);
                return self.align(line, alignment, fill.as_ref().map(|fill| &fill[..size]), most);
            }
            _ => return Err(unknown(start)),
        };
        self.list(cursor, |assembler, cursor| assembler.datum(line, cursor, patch))
    }

    /// The bytes from here to a place in this section.
    fn distance_to(&mut self, cursor: &mut Cursor<'_>) -> Result<i64> {
        let start = cursor.position();
        let place = cursor.expression(&mut self.unit)?;
        let section = &self.unit.sections[self.unit.current];
        let offset = match place {
            Expression::Number(offset) => Some(offset),
            Expression::Relative(anchor, offset) if anchor == section.anchor => Some(offset),
            _ => None,
        };
        let distance =
            offset.and_then(|offset| offset.checked_sub(section.size() as i64)).filter(|&distance| distance >= 0);
        distance.ok_or(SyntaxError::new(cursor.since(start), "expected a place further on in this section"))
    }

    fn datum(&mut self, line: &Line, cursor: &mut Cursor<'_>, patch: Patch) -> Result<()> {
        let start = cursor.position();
        let expression = cursor.expression(&mut self.unit)?;
        let (span, (section, offset)) = (cursor.since(start), self.unit.position());
        match (patch, expression) {
            (Patch::Leb128 { signed: true }, Expression::Number(value)) => {
                self.emit(line, Leb128::signed(value).bytes(), 1)
            }
            (Patch::Leb128 { .. }, Expression::Number(value)) => {
                self.emit(line, Leb128::unsigned(value as u64).bytes(), 1)
            }
            (Patch::Integer(size), Expression::Number(value)) => {
                let bytes = super::link::integer(value, size).map_err(|cause| SyntaxError::new(span, cause))?;
                self.emit(line, &bytes[..size], 1)
            }
            _ if self.unit.fixups.len() >= FIXUP_LIMIT => Err(SyntaxError::new(
                span,
                format!("{FIXUP_LIMIT} values at most may be addresses or be defined later"),
            )),
            (_, expression) => {
                // Not zeros, so that a section of zeros refuses it.
                self.emit(line, &[0xff], if let Patch::Integer(size) = patch { size } else { LEB128_BYTES } as u64)?;
                self.unit.fixups.push(Fixup { section, offset, patch, expression, line: line.clone(), span });
                Ok(())
            }
        }
    }
}
