//! Reads the immediates that have a syntax of their own.

use super::instruction::Parser;
use super::{Expression, Hole, Pending, Result, SyntaxError};
use crate::syntax::immediate::{
    CHANNELS, DELAY, HARDWARE_REGISTER, INDEXED_OPERANDS, Immediate, PARAMETERS, Part, dependency_counters,
    export_target, message_operations, message_parts,
};
use crate::wait::unpack_waitcnt;
use crate::{Family, Field, Generation};

impl Parser<'_, '_> {
    pub fn immediate(&mut self, immediate: Option<(Field, Immediate)>) -> Result<()> {
        let Some((field, syntax)) = immediate else { return Ok(()) };
        let mut ahead = self.cursor;
        let is_call = !ahead.word().is_empty() && ahead.eat("(");
        let value = match syntax {
            Immediate::Optional if self.cursor.is_at_end() => 0,
            Immediate::Optional => self.cursor.number(self.scope, 0..=u16::MAX.into())? as u16,
            Immediate::Branch => self.branch()?,
            Immediate::HardwareRegister if self.cursor.eat_call("hwreg") => self.hardware_register()?,
            Immediate::Waitcnt if is_call => self.waitcnt()?,
            Immediate::DependencyCounters if is_call => self.dependency_counters()?,
            Immediate::Delay if is_call => self.delay()?,
            Immediate::Message if self.cursor.eat_call("sendmsg") => self.message()?,
            Immediate::IndexMode if self.cursor.eat_call("gpr_idx") => self.index_mode()?,
            Immediate::ExportTarget => self.export_target()?,
            _ if field == Field::Simm16 => self.cursor.number(self.scope, i16::MIN.into()..=u16::MAX.into())? as u16,
            _ => self.field_value(field).map(|()| self.draft().raw(field) as u16)?,
        };
        self.set(field, value.into());
        self.cursor.eat(",");
        Ok(())
    }

    fn part(&mut self, part: Part) -> Result<u16> {
        Ok(self.cursor.number(self.scope, 0..=part.largest.into())? as u16)
    }

    fn branch(&mut self) -> Result<u16> {
        let start = self.cursor.position();
        match self.cursor.expression(self.scope)? {
            Expression::Number(words @ -0x8000..=0xffff) => Ok(words as u16),
            Expression::Number(_) => Err(SyntaxError::new(self.cursor.since(start), "a branch has only 16 bits")),
            expression => {
                self.parsed.pending = Some(Pending { expression, hole: Hole::Branch, span: self.cursor.since(start) });
                Ok(0)
            }
        }
    }

    /// The number that `name_of` gives the next word, after `prefix`; or else the value of an expression.
    fn named(&mut self, prefix: &str, part: Part, name_of: fn(Family, u16) -> Option<&'static str>) -> Result<u16> {
        let family = self.draft().family();
        let Some(word) = self.cursor.peek_word().strip_prefix(prefix) else { return self.part(part) };
        let names = (0..=part.largest).filter_map(|id| Some((id, name_of(family, id)?)));
        // gfx12 put `WAVE_` before many names, and the older ones still hold.
        let found = names.clone().find(|named| named.1 == word || named.1.strip_prefix("WAVE_") == Some(word));
        let what = format!("name for {}", self.draft().processor());
        let (id, _) =
            found.ok_or_else(|| self.cursor.unknown(&what, names.map(|named| format!("{prefix}{}", named.1))))?;
        self.cursor.word();
        Ok(id)
    }

    fn hardware_register(&mut self) -> Result<u16> {
        let [id, offset, last] = HARDWARE_REGISTER;
        let mut value = last.with(self.named("HW_REG_", id, Family::hardware_register_name)?, 31);
        if self.cursor.eat(",") {
            value = offset.with(value, self.part(offset)?);
            self.cursor.expect(",")?;
            value = last.with(value, self.cursor.number(self.scope, 1..=32)? as u16 - 1);
        }
        self.cursor.expect(")").map(|()| value)
    }

    /// Reads `name(...)` up to the end of the line, giving `argument` the index of each name.
    fn calls(&mut self, names: &[&str], mut argument: impl FnMut(&mut Self, usize) -> Result<()>) -> Result<()> {
        while !self.cursor.is_at_end() {
            let index = self.cursor.choice("counter", "", names)?;
            self.cursor.expect("(")?;
            argument(self, index)?;
            self.cursor.expect(")")?;
            let _ = self.cursor.eat("&") || self.cursor.eat("|") || self.cursor.eat(",");
        }
        Ok(())
    }

    fn waitcnt(&mut self) -> Result<u16> {
        let generation = self.draft().generation();
        let all = unpack_waitcnt(generation, u16::MAX);
        let mut counts = all.map(|(_, largest)| largest);
        let [load, export, lgkm] = all.map(|(counter, _)| counter.name(Generation::Gfx9));
        let names = [load, export, lgkm, "vmcnt_sat", "expcnt_sat", "lgkmcnt_sat"];
        self.calls(&names, |parser, index| {
            let largest = i64::from(all[index % 3].1);
            let count = parser.cursor.number(parser.scope, 0..=if index < 3 { largest } else { i64::MAX })?;
            counts[index % 3] = count.min(largest) as u8;
            Ok(())
        })?;
        // A bit is set if what it stands for is part of a count.
        let is_set =
            |bit: &u16| unpack_waitcnt(generation, *bit).iter().zip(counts).any(|(own, count)| own.1 & count != 0);
        Ok((0..16).map(|bit| 1 << bit).filter(is_set).sum())
    }

    fn dependency_counters(&mut self) -> Result<u16> {
        let counters = dependency_counters(self.draft().family());
        let mut value = counters.iter().fold(0, |all, (_, part)| part.with(all, part.largest));
        let names: Vec<_> = counters.iter().map(|counter| counter.0).collect();
        self.calls(&names, |parser, index| {
            value = counters[index].1.with(value, parser.part(counters[index].1)?);
            Ok(())
        })?;
        Ok(value)
    }

    fn delay(&mut self) -> Result<u16> {
        let mut value = 0;
        self.calls(&DELAY.map(|field| field.0), |parser, index| {
            let (_, part, names) = DELAY[index];
            value = part.with(value, parser.cursor.choice("value", "", names)? as u16);
            Ok(())
        })?;
        Ok(value)
    }

    fn message(&mut self) -> Result<u16> {
        let [id, operation, stream] = message_parts(self.draft().generation());
        let mut value = self.named("MSG_", id, Family::message_name)?;
        if self.cursor.eat(",") {
            let operations = self.draft().family().message_name(value).map_or(&[][..], message_operations);
            let named = operations.iter().find(|named| self.cursor.eat_word(named.1));
            value = operation.with(value, named.map_or_else(|| self.part(operation), |named| Ok(named.0))?);
        }
        if self.cursor.eat(",") {
            value = stream.with(value, self.part(stream)?);
        }
        self.cursor.expect(")").map(|()| value)
    }

    fn index_mode(&mut self) -> Result<u16> {
        let mut value = 0;
        while !self.cursor.eat(")") {
            value |= 1 << self.cursor.choice("operand", "", INDEXED_OPERANDS)?;
            self.cursor.eat(",");
        }
        Ok(value)
    }

    fn export_target(&mut self) -> Result<u16> {
        let generation = self.draft().generation();
        let targets = (0..64).map(|target| (target, export_target(generation, target).to_string()));
        let targets = targets.filter(|target| !target.1.starts_with("invalid"));
        let found = targets.clone().find(|target| self.cursor.eat_word(&target.1));
        found.map(|target| target.0).ok_or_else(|| self.cursor.unknown("target", targets.map(|target| target.1)))
    }

    /// The attribute of an interpolation, after the parameter that `v_interp_mov_f32` takes for a register.
    pub fn attribute(&mut self) -> Result<()> {
        if !self.draft().signature.uses(Field::Attr) {
            return Ok(());
        }
        if let Some(field) = self.draft().parameter_field() {
            let parameter = self.cursor.choice("parameter", "", PARAMETERS)?;
            self.set(field, parameter as u32);
            self.cursor.eat(",");
        }
        let attribute = self.cursor.peek_word().strip_prefix("attr").and_then(|rest| {
            let (number, channel) = rest.split_once('.')?;
            Some((
                number.parse().ok().filter(|&number| number < 64)?,
                CHANNELS.iter().position(|&name| name == channel)?,
            ))
        });
        let (number, channel) = attribute.ok_or_else(|| self.cursor.expected("an attribute such as `attr0.x`"))?;
        self.set(Field::Attr, number);
        self.set(Field::AttrChan, channel as u32);
        self.cursor.word();
        self.cursor.eat(",");
        Ok(())
    }
}
