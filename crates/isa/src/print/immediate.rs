//! Immediates with a syntax of their own, as text.

use std::fmt;

use super::{Printer, joined};
use crate::syntax::immediate::{
    CHANNELS, DELAY, HARDWARE_REGISTER, INDEXED_OPERANDS, Immediate, PARAMETERS, VERSION_SYMBOLS, dependency_counters,
    export_target, message_operations, message_parts,
};
use crate::wait::unpack_waitcnt;
use crate::{Field, Generation};

impl Printer<'_> {
    pub(super) fn immediate(&mut self, immediate: Option<(Field, Immediate)>) -> fmt::Result {
        let Some((field, syntax)) = immediate else { return Ok(()) };
        let value = self.instruction.raw(field) as u16;
        match (syntax, self.surroundings.target_label) {
            (Immediate::Optional, _) if value == 0 => Ok(()),
            (Immediate::Branch, Some(label)) => self.item(label),
            (Immediate::Optional | Immediate::Branch, _) => self.item(value),
            (Immediate::Small, _) if value <= 64 => self.item(value),
            (Immediate::Small | Immediate::Hexadecimal, _) => self.item(format_args!("{value:#x}")),
            (Immediate::HardwareRegister, _) => self.hardware_register(value),
            (Immediate::Waitcnt, _) => self.waitcnt(value),
            (Immediate::DependencyCounters, _) => self.dependency_counters(value),
            (Immediate::Delay, _) => self.delay(value),
            (Immediate::Message, _) => self.message(value),
            (Immediate::IndexMode, _) => self.index_mode(value),
            (Immediate::Version, _) => self.version(value),
            (Immediate::ExportTarget, _) => {
                write!(self.out, " {}", export_target(self.instruction.generation(), value))
            }
        }
    }

    fn hardware_register(&mut self, value: u16) -> fmt::Result {
        let [id, offset, last] = HARDWARE_REGISTER.map(|part| part.get(value));
        match self.instruction.family().hardware_register_name(id) {
            Some(name) => self.item(format_args!("hwreg(HW_REG_{name}"))?,
            None => self.item(format_args!("hwreg({id}"))?,
        }
        if (offset, last) == (0, 31) { self.out.write_str(")") } else { write!(self.out, ", {offset}, {})", last + 1) }
    }

    /// Prints `name(value)` for those below their largest value, or for all if none is.
    fn thresholds(&mut self, all: impl Iterator<Item = (&'static str, u16, u16)> + Clone) -> fmt::Result {
        let none = all.clone().all(|(_, value, largest)| value == largest);
        all.filter(|(_, value, largest)| none || value != largest)
            .try_for_each(|(name, value, _)| write!(self.out, " {name}({value})"))
    }

    fn waitcnt(&mut self, value: u16) -> fmt::Result {
        let generation = self.instruction.generation();
        let both = unpack_waitcnt(generation, value).into_iter().zip(unpack_waitcnt(generation, u16::MAX));
        self.thresholds(
            both.map(|((counter, value), (_, largest))| (counter.name(Generation::Gfx9), value.into(), largest.into())),
        )
    }

    fn dependency_counters(&mut self, value: u16) -> fmt::Result {
        let fields = dependency_counters(self.instruction.family()).iter();
        if fields.clone().fold(value, |rest, (_, part)| part.with(rest, 0)) != 0 {
            return self.item(format_args!("{value:#x}"));
        }
        self.thresholds(fields.map(|&(name, part)| (name, part.get(value), part.largest)))
    }

    fn delay(&mut self, value: u16) -> fmt::Result {
        let parts = DELAY.iter().filter(|(_, part, _)| part.get(value) != 0).map(|&(name, part, names)| {
            fmt::from_fn(move |f| match names.get(usize::from(part.get(value))) {
                Some(choice) => write!(f, "{name}({choice})"),
                None => write!(f, "{name}(/* invalid {} value */)", name.trim_end_matches(['0', '1'])),
            })
        });
        if parts.clone().next().is_none() { self.item(0) } else { self.item(joined(parts, " | ")) }
    }

    fn message(&mut self, value: u16) -> fmt::Result {
        let parts = message_parts(self.instruction.generation());
        let [id, operation, stream] = parts.map(|part| part.get(value));
        if let Some(name) = self.instruction.family().message_name(id) {
            let operations = message_operations(name);
            match operations.iter().find(|named| named.0 == operation) {
                Some((1.., operation)) if name.starts_with("GS") => {
                    return self.item(format_args!("sendmsg(MSG_{name}, {operation}, {stream})"));
                }
                Some((_, operation)) if stream == 0 => {
                    return self.item(format_args!("sendmsg(MSG_{name}, {operation})"));
                }
                None if operations.is_empty() && (operation, stream) == (0, 0) => {
                    return self.item(format_args!("sendmsg(MSG_{name})"));
                }
                _ => {}
            }
        }
        match parts.iter().fold(value, |rest, part| part.with(rest, 0)) {
            0 => self.item(format_args!("sendmsg({id}, {operation}, {stream})")),
            _ => self.item(value),
        }
    }

    fn index_mode(&mut self, value: u16) -> fmt::Result {
        let operands = INDEXED_OPERANDS.iter().enumerate().filter(|(bit, _)| value >> bit & 1 != 0);
        match value >> INDEXED_OPERANDS.len() {
            0 => self.item(format_args!("gpr_idx({})", joined(operands.map(|(_, name)| name), ","))),
            _ => self.item(format_args!("{value:#x}")),
        }
    }

    fn version(&mut self, value: u16) -> fmt::Result {
        if value & 0x1f00 != 0 {
            return self.item(format_args!("{value:#x}"));
        }
        let named = VERSION_SYMBOLS.iter().find(|symbol| symbol.1 == value & 255);
        let mut text = named.map_or_else(|| (value & 255).to_string(), |symbol| symbol.0.to_owned());
        for (flag, _) in VERSION_SYMBOLS.iter().filter(|symbol| symbol.1 & value > 255) {
            text = if text.contains('|') { format!("({text})|{flag}") } else { format!("{text}|{flag}") };
        }
        self.item(text)
    }

    /// The attribute of an interpolation, after the parameter that `v_interp_mov_f32` takes for a register.
    pub(super) fn attribute(&mut self) -> fmt::Result {
        let instruction = self.instruction;
        let Some(attribute) = instruction.field(Field::Attr) else { return Ok(()) };
        if let Some(parameter) = instruction.parameter_field().map(|field| instruction.raw(field)) {
            match PARAMETERS.get(parameter as usize) {
                Some(name) => self.item(name)?,
                None => self.item(format_args!("invalid_param_{parameter}"))?,
            }
        }
        self.item(format_args!("attr{attribute}.{}", CHANNELS[instruction.raw(Field::AttrChan) as usize]))
    }
}
