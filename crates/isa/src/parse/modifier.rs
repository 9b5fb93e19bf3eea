//! Reads the modifiers that follow the operands.

use super::instruction::Parser;
use super::{Result, SyntaxError};
use crate::encoding::Meaning;
use crate::syntax::immediate::swizzle::{AND, FFT, OR, QUAD_PERM, ROTATE, XOR};
use crate::syntax::modifier::{DATA_FORMATS, Form, Modifier, NUMBER_FORMATS, buffer_format};
use crate::{Extension, Field, Format, Generation};

impl Parser<'_, '_> {
    pub fn modifiers(&mut self) -> Result<()> {
        let mut seen = 0_u128;
        while !self.cursor.is_at_end() && !self.cursor.rest().starts_with("::") {
            let (span, word) = (self.cursor.token(), self.cursor.peek_word());
            let named = |name: &str| self.draft().modifiers().find(|modifier| modifier.name == name);
            let negated = || named(word.strip_prefix("no")?).filter(|modifier| matches!(modifier.form, Form::Flag));
            let Some(modifier) = named(word).or_else(negated) else {
                self.lacks_modifier = word.starts_with(|first: char| first.is_ascii_alphabetic())
                    && !self.cursor.at_register(self.scope.processor());
                return Err(SyntaxError::new(span, "there are no more operands"));
            };
            self.cursor.word();
            if seen >> modifier.field as u32 & 1 != 0 {
                return Err(SyntaxError::new(span, format!("`{word}` repeats or contradicts an earlier modifier")));
            }
            seen |= 1 << modifier.field as u32;
            if word == modifier.name {
                self.modifier(modifier)?;
            }
            self.cursor.eat(",");
        }
        let draft = *self.draft();
        let needed = match draft.extension() {
            Some(Extension::Dpp16) => Some((Field::DppCtrl, "a lane pattern such as `row_shr:1`")),
            Some(Extension::Dpp8) => Some((Field::Dpp8, "a lane pattern such as `dpp8:[0,1,2,3,4,5,6,7]`")),
            _ => draft.signature.uses(Field::Dim).then_some((Field::Dim, "`dim`")),
        };
        match needed {
            Some((field, what)) if seen >> field as u32 & 1 == 0 => Err(self.cursor.expected(what)),
            // DPP8 has one layout for each value of `fi`.
            _ if !draft.layout.matches(&draft.words) => Err(self.cursor.expected("other modifiers")),
            _ => Ok(()),
        }
    }

    /// Reads a number that fits a field into it.
    pub fn field_value(&mut self, field: Field) -> Result<()> {
        let draft = self.draft();
        let Some(bits) = draft.layout.bits(field) else { return Ok(()) };
        let is_buffer = matches!(draft.format(), Format::Mubuf | Format::Mtbuf) || draft.mnemonic().contains("buffer");
        let range = match bits.meaning {
            Meaning::Signed if is_buffer => 0..=(1 << (bits.width() - 1)) - 1,
            Meaning::Signed => -1 << (bits.width() - 1)..=(1 << (bits.width() - 1)) - 1,
            // The top bit of a flat offset is ignored.
            _ if draft.format() == Format::Flat && field == Field::Offset => 0..=(1 << (bits.width() - 1)) - 1,
            _ => 0..=(1 << bits.width()) - 1,
        };
        let value = self.cursor.number(self.scope, range)?;
        self.set(field, value as u32);
        Ok(())
    }

    fn modifier(&mut self, modifier: &Modifier) -> Result<()> {
        let field = modifier.field;
        if !matches!(modifier.form, Form::Flag | Form::Span(.., None)) {
            self.cursor.expect(":")?;
        }
        let by_number = self.cursor.peek().is_some_and(|byte| byte.is_ascii_digit());
        let value = match modifier.form {
            Form::Flag => 1,
            Form::Span(value, _, None) => value,
            // `bound_ctrl:0` is the older spelling of `bound_ctrl:1`.
            Form::Decimal if field == Field::BoundCtrl => self.cursor.number(self.scope, 0..=1).map(|_| 1)?,
            Form::Decimal | Form::Hexadecimal | Form::TruthTable => return self.field_value(field),
            Form::Choice(_, names) if by_number && field != Field::Dim => {
                self.cursor.number(self.scope, 0..=names.len() as i64 - 1)? as u32
            }
            Form::Choice(prefix, names) => self.cursor.choice("value", prefix, names)? as u32,
            Form::Array(entries, bits) => {
                self.cursor.expect("[")?;
                let value = self.packed(entries, bits)?;
                self.cursor.expect("]").map(|()| value)?
            }
            Form::List(index) => return self.list(field, index),
            Form::Span(..) => self.span(modifier.name)?,
            Form::Swizzle if self.cursor.eat_call("swizzle") => self.swizzle()?.into(),
            Form::BufferFormat if self.cursor.peek() == Some(b'[') => self.buffer_format()?,
            Form::Swizzle | Form::BufferFormat => return self.field_value(field),
            Form::TemporalHint => self.temporal_hint()?,
        };
        self.set(field, value);
        Ok(())
    }

    /// So many numbers of so many bits each, with commas between them.
    fn packed(&mut self, entries: u32, bits: u32) -> Result<u32> {
        (0..entries).try_fold(0, |all, entry| {
            if entry > 0 {
                self.cursor.expect(",")?;
            }
            Ok(all | (self.cursor.number(self.scope, 0..=(1 << bits) - 1)? as u32) << (bits * entry))
        })
    }

    fn list(&mut self, field: Field, index: usize) -> Result<()> {
        self.cursor.expect("[")?;
        let mut bits = self.draft().signature.lists[index].chars().map(|entry| entry.to_digit(10));
        for _ in 0..4 {
            let start = self.cursor.position();
            let value = self.cursor.number(self.scope, 0..=1)? != 0;
            match bits.next() {
                // A register's `.h` may have set its bit already.
                Some(Some(bit)) if value || field == Field::OpSelHi => {
                    self.parsed.instruction.set_bit(field, bit, value)
                }
                Some(None) if value && field != Field::OpSelHi => {
                    return Err(SyntaxError::new(self.cursor.since(start), "this entry must be 0"));
                }
                _ => {}
            }
            if !self.cursor.eat(",") {
                break;
            }
        }
        for bit in bits.flatten().filter(|_| field == Field::OpSelHi) {
            self.parsed.instruction.set_bit(field, bit, false);
        }
        self.cursor.expect("]")
    }

    fn span(&mut self, name: &str) -> Result<u32> {
        let start = self.cursor.position();
        let argument = self.cursor.number(self.scope, i64::MIN..=i64::MAX)?;
        let choices = || {
            self.draft().modifiers().filter(|modifier| modifier.name == name).flat_map(|modifier| match modifier.form {
                Form::Span(first, last, Some(argument)) => (first..last + 1).zip(argument..),
                _ => (0..0).zip(0..),
            })
        };
        choices().find(|choice| i64::from(choice.1) == argument).map(|choice| choice.0).ok_or_else(|| {
            let choices = super::suggest("", choices().map(|choice| choice.1.to_string()));
            SyntaxError::new(self.cursor.since(start), format!("`{name}` cannot be {argument}{choices}"))
        })
    }

    fn temporal_hint(&mut self) -> Result<u32> {
        let draft = *self.draft();
        let count = draft.layout.bits(Field::Th).map_or(0, |bits| 1 << bits.width());
        // The scope, which may come later, chooses between two names for one value.
        let hints =
            (0..count).flat_map(|hint| [2, 3].map(|scope| (hint, draft.temporal_hint(hint, scope).to_string())));
        let word = self.cursor.peek_word().replace("_RT_RETURN", "_RETURN");
        let found =
            if word == "TH_DEFAULT" { Some(0) } else { hints.clone().find(|hint| hint.1 == word).map(|hint| hint.0) };
        let hint = found.ok_or_else(|| self.cursor.unknown("hint", hints.map(|hint| hint.1)))?;
        self.cursor.word();
        Ok(hint)
    }

    fn swizzle(&mut self) -> Result<u16> {
        const MODES: [&str; 7] = ["QUAD_PERM", "BITMASK_PERM", "BROADCAST", "SWAP", "REVERSE", "FFT", "ROTATE"];
        let mode = MODES[self.cursor.choice("mode", "", &MODES)?];
        self.cursor.expect(",")?;
        let masks = |and, or, xor| XOR.with(OR.with(AND.with(0, and), or), xor);
        let pattern = match mode {
            "QUAD_PERM" => QUAD_PERM | self.packed(4, 2)? as u16,
            "FFT" => FFT | self.packed(1, 5)? as u16,
            "SWAP" => masks(31, 0, self.group_size(1, 16)?),
            "REVERSE" => masks(31, 0, self.group_size(2, 32)? - 1),
            "ROTATE" => {
                let direction = self.packed(1, 1)? as u16;
                self.cursor.expect(",")?;
                ROTATE | masks(0, self.packed(1, 5)? as u16, direction)
            }
            "BROADCAST" => {
                let size = self.group_size(2, 32)?;
                self.cursor.expect(",")?;
                masks(32 - size, self.packed(1, size.ilog2())? as u16, 0)
            }
            _ => {
                let start = self.cursor.position();
                let letters = self.cursor.quoted()?;
                if letters.len() != 5 || !letters.chars().all(|letter| "01pi".contains(letter)) {
                    return Err(SyntaxError::new(self.cursor.since(start), "expected five of 0, 1, p and i"));
                }
                let mask =
                    |set: &str| letters.chars().fold(0, |mask, letter| mask << 1 | u16::from(set.contains(letter)));
                masks(mask("pi"), mask("1"), mask("i"))
            }
        };
        self.cursor.expect(")").map(|()| pattern)
    }

    fn group_size(&mut self, least: i64, most: i64) -> Result<u16> {
        let start = self.cursor.position();
        let size = Some(self.cursor.number(self.scope, least..=most)? as u16).filter(|size| size.is_power_of_two());
        size.ok_or_else(|| SyntaxError::new(self.cursor.since(start), "expected a power of two"))
    }

    /// `[BUF_FMT_32_FLOAT]`, or a data format and a number format of which either may be left out.
    fn buffer_format(&mut self) -> Result<u32> {
        let (start, generation) = (self.cursor.position(), self.draft().generation());
        self.cursor.expect("[")?;
        let (mut data, mut number) = (1, 0);
        loop {
            let word = self.cursor.peek_word();
            if word == "BUF_FMT_INVALID" && generation > Generation::Gfx9 {
                self.cursor.word();
                return self.cursor.expect("]").map(|()| 0);
            } else if word.starts_with("BUF_FMT_") {
                let pairs = (0..128).filter_map(|format| buffer_format(generation, format));
                let name =
                    |pair: (usize, usize)| format!("BUF_FMT_{}_{}", DATA_FORMATS[pair.0], NUMBER_FORMATS[pair.1]);
                let found = pairs.clone().find(|&pair| name(pair) == word);
                (data, number) = found.ok_or_else(|| self.cursor.unknown("format", pairs.map(name)))?;
                self.cursor.word();
            } else if word.starts_with("BUF_NUM_") {
                number = self.cursor.choice("format", "BUF_NUM_FORMAT_", &NUMBER_FORMATS)?;
            } else {
                data = self.cursor.choice("format", "BUF_DATA_FORMAT_", &DATA_FORMATS)?;
            }
            if !self.cursor.eat(",") {
                break;
            }
        }
        self.cursor.expect("]")?;
        self.format_of(data, number, start)
    }

    fn format_of(&self, data: usize, number: usize, start: usize) -> Result<u32> {
        let found = (0..128).find(|&format| buffer_format(self.draft().generation(), format) == Some((data, number)));
        found.ok_or_else(|| SyntaxError::new(self.cursor.since(start), "no buffer format has this pair"))
    }

    /// The older places of a typed buffer's format, before its scalar offset: `format:22` or `dfmt:4, nfmt:7`.
    pub fn early_format(&mut self) -> Result<()> {
        let start = self.cursor.position();
        let (mut data, mut number) = (None, None);
        loop {
            let mut ahead = self.cursor;
            let name = ahead.word();
            if !matches!(name, "format" | "dfmt" | "nfmt") || !ahead.eat(":") {
                break;
            }
            self.cursor = ahead;
            match name {
                "dfmt" => data = Some(self.packed(1, 4)? as usize),
                "nfmt" => number = Some(self.packed(1, 3)? as usize),
                _ => self.field_value(Field::BufferFormat)?,
            }
            self.cursor.eat(",");
        }
        if data.or(number).is_some() {
            self.set(Field::BufferFormat, self.format_of(data.unwrap_or(1), number.unwrap_or(0), start)?);
        }
        Ok(())
    }
}
