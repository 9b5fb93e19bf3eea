//! Modifiers as text.

use std::fmt;

use super::{Printer, joined};
use crate::syntax::immediate::swizzle::{AND, FFT, OR, QUAD_PERM, ROTATE, XOR};
use crate::syntax::modifier::{DATA_FORMATS, Form, Modifier, NUMBER_FORMATS, buffer_format};
use crate::{Extension, Field, Generation};

impl Printer<'_> {
    pub(super) fn modifiers(&mut self) -> fmt::Result {
        let instruction = self.instruction;
        for modifier in instruction.modifiers() {
            let value = instruction.raw(modifier.field);
            if modifier.field == Field::RowMask && !self.has_lane_pattern() {
                self.out.write_str(" /* Invalid dpp_ctrl value */")?;
            }
            let shown = modifier.always || value != modifier.default || matches!(modifier.form, Form::List(_));
            if shown && modifier.covers(value) {
                self.modifier(modifier, value)?;
            }
        }
        Ok(())
    }

    fn has_lane_pattern(&self) -> bool {
        let pattern = self.instruction.raw(Field::DppCtrl);
        self.instruction.modifiers().any(|modifier| modifier.field == Field::DppCtrl && modifier.covers(pattern))
    }

    fn modifier(&mut self, &Modifier { field, name, form, .. }: &Modifier, value: u32) -> fmt::Result {
        let instruction = self.instruction;
        let out = &mut self.out;
        match form {
            Form::Flag | Form::Span(.., None) => write!(out, " {name}"),
            Form::Decimal => write!(out, " {name}:{}", instruction.field(field).unwrap_or(0)),
            Form::TruthTable if value <= 10 => write!(out, " {name}:{value}"),
            Form::TruthTable | Form::Hexadecimal => write!(out, " {name}:{value:#x}"),
            Form::Choice(prefix, names) => match names.get(value as usize) {
                Some(choice) => write!(out, " {name}:{prefix}{choice}"),
                None => write!(out, " {name}:{value}"),
            },
            Form::Array(entries, bits) => {
                let entries = (0..entries).map(|entry| value >> (bits * entry) & ((1 << bits) - 1));
                write!(out, " {name}:[{}]", joined(entries, ","))
            }
            Form::List(index) => {
                let default = instruction.list_default(field);
                let entries = instruction.signature.lists[index].chars();
                let entries = entries.map(|entry| entry.to_digit(10).map_or(default, |bit| value >> bit & 1));
                let always = field == Field::OpSelHi && instruction.extension() == Some(Extension::Scale);
                if always || entries.clone().any(|entry| entry != default) {
                    write!(out, " {name}:[{}]", joined(entries, ","))?;
                }
                Ok(())
            }
            Form::Span(first, _, Some(argument)) => write!(out, " {name}:{}", value - first + argument),
            Form::TemporalHint => {
                write!(out, " {name}:{}", instruction.temporal_hint(value, instruction.raw(Field::Scope)))
            }
            Form::Swizzle => write!(out, " {name}:").and_then(|()| self.swizzle(value as u16)),
            Form::BufferFormat => write!(out, " {name}:").and_then(|()| self.buffer_format(value)),
        }
    }

    fn swizzle(&mut self, pattern: u16) -> fmt::Result {
        let [and, or, xor] = [AND, OR, XOR].map(|part| part.get(pattern));
        let group = 32 - and;
        let out = &mut self.out;
        match pattern {
            FFT.. => write!(out, "swizzle(FFT,{and})"),
            ROTATE.. => write!(out, "swizzle(ROTATE,{},{or})", xor & 1),
            QUAD_PERM.. if pattern - QUAD_PERM > 255 => write!(out, "{pattern}"),
            QUAD_PERM.. => {
                write!(out, "swizzle(QUAD_PERM,{})", joined((0..4).map(|lane| pattern >> (2 * lane) & 3), ","))
            }
            _ if (and, or) == (31, 0) && xor.is_power_of_two() => write!(out, "swizzle(SWAP,{xor})"),
            _ if (and, or) == (31, 0) && xor > 0 && (xor + 1).is_power_of_two() => {
                write!(out, "swizzle(REVERSE,{})", xor + 1)
            }
            _ if group > 1 && group.is_power_of_two() && or < group && xor == 0 => {
                write!(out, "swizzle(BROADCAST,{group},{or})")
            }
            _ => {
                // What each bit of the lane number becomes, from a 0 and from a 1: fixed, preserved or inverted.
                let (from_zero, from_one) = (or ^ xor, (and | or) ^ xor);
                let letters = (0..5)
                    .rev()
                    .map(|bit| ['0', 'p', 'i', '1'][usize::from((from_zero >> bit & 1) << 1 | from_one >> bit & 1)]);
                write!(out, "swizzle(BITMASK_PERM,\"{}\")", joined(letters, ""))
            }
        }
    }

    fn buffer_format(&mut self, format: u32) -> fmt::Result {
        let generation = self.instruction.generation();
        match buffer_format(generation, format) {
            Some((data, number)) if generation == Generation::Gfx9 => {
                let parts = [("DATA", DATA_FORMATS[data], data != 1), ("NUM", NUMBER_FORMATS[number], number != 0)];
                let parts = parts
                    .iter()
                    .filter(|part| part.2)
                    .map(|(kind, name, _)| fmt::from_fn(move |f| write!(f, "BUF_{kind}_FORMAT_{name}")));
                write!(self.out, "[{}]", joined(parts, ","))
            }
            Some((data, number)) => write!(self.out, "[BUF_FMT_{}_{}]", DATA_FORMATS[data], NUMBER_FORMATS[number]),
            None if format == 0 => self.out.write_str("[BUF_FMT_INVALID]"),
            None => write!(self.out, "{format}"),
        }
    }
}
