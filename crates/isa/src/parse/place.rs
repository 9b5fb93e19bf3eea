//! Puts an operand in its slot, and checks that the decoder finds it there.

use std::ops::Range;

use super::constant::{self, Number, Room};
use super::instruction::Parser;
use super::operand::{Register, Term, Written};
use super::{Expression, Hole, Pending, Result, SyntaxError};
use crate::encoding::Meaning;
use crate::table::traits::{ABS, HALF, NEG, NO_INLINE, NO_LITERAL, NO_SCALAR, NO_VECTOR, RETURNED, SEXT};
use crate::table::{Slot, Source};
use crate::{Extension, Family, Field, Format, Generation, Half, NumberType, Operand, Role, Special, Value, source};

/// An operand that is in its slot, or was left out of it.
pub struct Placed {
    pub slot: &'static Slot,
    pub operand: Option<Operand>,
    pub any_width: bool,
    pub span: Range<usize>,
}

impl Parser<'_, '_> {
    pub fn note_registers(&mut self, register: &Register) {
        let (next, index) = match register.value {
            Value::Vgpr(index) => (&mut self.parsed.next_free_vgpr, index),
            Value::Sgpr(index) => (&mut self.parsed.next_free_sgpr, index.into()),
            _ => return,
        };
        *next = (*next).max(index + u16::from(register.dwords.unwrap_or(1)));
    }

    pub fn place(&mut self, slot: &'static Slot, written: Written, start: usize) -> Result<()> {
        let draft = *self.draft();
        let span = start..written.span.end;
        let fail = |message: &'static str| Err(SyntaxError::new(span.clone(), message));
        let mut operand = Operand {
            value: Value::Integer(0),
            number: 0,
            dwords: slot.dwords[draft.wave_size() as usize],
            number_type: slot.printed_type,
            neg: written.neg,
            abs: written.abs,
            sext: written.sext,
            half: None,
            fills_halves: draft.fills_halves(slot),
        };
        let mut any_width = true;
        match written.term {
            Term::Off if matches!(slot.role, Role::Vaddr | Role::Saddr) || draft.format() == Format::Exp => {
                self.placed.push(Placed { slot, operand: None, any_width, span });
                return Ok(());
            }
            Term::Off => return fail("this operand cannot be `off`"),
            Term::Register(_) if written.forced_words.is_some() => return fail("a register cannot be a literal"),
            Term::Register(register) => {
                self.note_registers(&register);
                any_width = register.dwords.is_none();
                let dwords = register.dwords.unwrap_or(operand.dwords);
                operand =
                    Operand { value: register.value, number: register.number, dwords, half: register.half, ..operand };
            }
            Term::Integer(Expression::Number(value)) => {
                self.constant(slot, &mut operand, Number::Integer(value), &written)?;
            }
            Term::Float(value) => self.constant(slot, &mut operand, Number::Float(value), &written)?,
            Term::Integer(expression) => {
                let long = draft.family() == Family::Gfx1250 && operand.is_64_bit() && draft.layout.words == 1;
                let words = written.forced_words.unwrap_or(1 + u8::from(long));
                operand.value = if words == 2 && long { Value::Literal64(0) } else { Value::Literal(0) };
                if draft.length > draft.layout.words {
                    return fail("an instruction can have only one literal");
                }
                let hole = Hole::Literal(if operand.value == Value::Literal(0) { 4 } else { 8 });
                self.literal(slot, &mut operand, &span)
                    .map_err(|error| SyntaxError::new(error.span, "this is no register, and has no value here"))?;
                self.parsed.pending = Some(Pending { expression, hole, span: span.clone() });
            }
        }
        if let Some(cause) = self.misfit(slot, &operand) {
            return fail(cause);
        }
        if draft.format() != Format::Exp {
            self.parsed.instruction.put(slot, &operand);
        }
        self.placed.push(Placed { slot, operand: Some(operand), any_width, span });
        Ok(())
    }

    /// Why an operand is not of the kind that a slot holds.
    fn misfit(&self, slot: &Slot, operand: &Operand) -> Option<&'static str> {
        let draft = self.draft();
        let vector = operand.number >= source::FIRST_VGPR;
        let bits = slot.source.field().and_then(|field| draft.layout.bits(field));
        let (width, meaning) = bits.map_or((0, Meaning::Plain), |bits| (bits.width(), bits.meaning));
        let sdwa_source = draft.extension() == Some(Extension::Sdwa) && slot.role != Role::Vdst;
        let holds_vgprs = meaning == Meaning::Vgpr && !matches!(slot.source, Source::Scalar(_));
        let only_registers = width < 8 || matches!(slot.source, Source::Scalar(_)) || slot.role == Role::Sdst;
        Some(match (slot.source, operand.value) {
            (Source::Vcc, _) if operand.number != source::VCC => "this form has only VCC here",
            (Source::Vcc, _) => return None,
            (Source::Literal, Value::Literal(_) | Value::Literal64(_)) if !operand.neg && !operand.abs => return None,
            (Source::Literal, _) => "expected a number",
            (Source::Agpr(_), value) if !matches!(value, Value::Agpr(_)) => "expected an accumulation register",
            (Source::Plain(_), Value::Agpr(_)) => "this operand cannot be an accumulation register",
            _ if holds_vgprs && !vector && !sdwa_source => "expected a VGPR",
            (_, Value::Literal(_) | Value::Literal64(_)) if slot.has(NO_LITERAL) => "this operand cannot be a literal",
            (_, Value::Integer(_) | Value::Float(_)) if slot.has(NO_INLINE) => "this operand cannot be a constant",
            (_, Value::Special(Special::Null))
                if slot.role == Role::Src2 && !slot.has(NO_INLINE) && !operand.abs && !operand.neg =>
            {
                return None;
            }
            (_, Value::Special(Special::LdsDirect)) if slot.role != Role::Src0 => "only the first source can be this",
            (_, Value::Sgpr(_) | Value::Ttmp(_) | Value::Special(_)) if slot.has(NO_SCALAR) => {
                "this operand cannot be a scalar register"
            }
            _ if vector
                && (slot.has(NO_VECTOR) || slot.number_type == NumberType::LaneMask || !holds_vgprs && width < 9) =>
            {
                "this operand cannot be a vector register"
            }
            _ if !vector
                && !holds_vgprs
                && only_registers
                && (operand.constant().is_some() || operand.number >> width.max(7) != 0) =>
            {
                "expected a scalar register"
            }
            _ if operand.neg && !slot.has(NEG) => "this operand cannot be negated",
            _ if operand.abs && !slot.has(ABS) => "this operand cannot have its absolute value taken",
            _ if operand.sext && !slot.has(SEXT) => "this operand cannot be sign-extended",
            _ if operand.half.is_some() && !slot.has(HALF) => "this operand is a whole register",
            _ if vector && slot.has(HALF) && draft.half_is_in_register_field() && operand.number & 0x80 != 0 => {
                "this form reaches the halves of v0 to v127 only"
            }
            _ => return None,
        })
    }

    fn constant(&mut self, slot: &Slot, operand: &mut Operand, number: Number, written: &Written) -> Result<()> {
        let draft = *self.draft();
        let fail = |message: &'static str| SyntaxError::new(written.span.clone(), message);
        let mut bits = constant::bits(operand, number).map_err(fail)?;
        // A short format has no bits for modifiers, so they change the number.
        let sign = match operand.number_type {
            NumberType::F16 | NumberType::Bf16 => Some(1 << 15),
            NumberType::F32 => Some(1 << 31),
            NumberType::F64 if matches!(number, Number::Float(_)) => Some(1 << 63),
            _ => None,
        };
        if let Some(sign) = sign.filter(|_| draft.half_is_in_register_field() && draft.extension().is_none()) {
            bits &= !(u64::from(std::mem::take(&mut operand.abs)) * sign);
            bits ^= u64::from(std::mem::take(&mut operand.neg)) * sign;
        }
        let implied = (slot.source == Source::Literal).then_some(operand.dwords);
        let room = Room {
            long_literal: draft.family() == Family::Gfx1250 && draft.layout.words == 1,
            forced_words: implied.or(written.forced_words),
        };
        let number = if implied == Some(2) { Number::Integer(bits as i64) } else { number };
        let (value, rounded) = constant::encode(operand, number, bits, room).map_err(fail)?;
        if rounded {
            self.parsed.warning = Some(fail("a literal holds the high 32 bits of a double, so the low ones are lost"));
        }
        operand.value = value;
        match source::of_constant(value) {
            Some(number) => operand.number = number,
            None => self.literal(slot, operand, &written.span)?,
        }
        Ok(())
    }

    fn literal(&mut self, slot: &Slot, operand: &mut Operand, span: &Range<usize>) -> Result<()> {
        let draft = &mut self.parsed.instruction;
        let fail = |message: &'static str| Err(SyntaxError::new(span.clone(), message));
        if !draft.layout.takes_literal(draft.generation()) {
            return fail("this needs a literal, and only a register or an inline constant can go here");
        }
        let (number, fits) = match operand.value {
            Value::Literal64(bits) => (source::LITERAL64, draft.put_literal(&[bits as u32, (bits >> 32) as u32])),
            Value::Literal(word) => (source::LITERAL, draft.put_literal(&[word])),
            _ => return Ok(()),
        };
        operand.number = if slot.source == Source::Literal { source::LITERAL } else { number };
        if fits && self.parsed.pending.is_none() { Ok(()) } else { fail("an instruction can have only one literal") }
    }

    /// Compares what the decoder makes of the draft with what was written.
    pub fn read_back(&self) -> Result<()> {
        let draft = self.draft();
        let registers = |count: u8| if count == 1 { "one register".to_owned() } else { format!("{count} registers") };
        for Placed { slot, operand, any_width, span } in &self.placed {
            let returns = match draft.family() {
                Family::Gfx942 | Family::Gfx950 => "sc0",
                Family::Gfx1201 | Family::Gfx1250 => "th:TH_ATOMIC_RETURN",
                _ => "glc",
            };
            // Before gfx10, nothing in an image instruction says how many addresses it has.
            let any_width = *any_width
                || draft.format() == Format::Mimg && slot.role == Role::Vaddr && draft.generation() == Generation::Gfx9;
            let message = match (operand, draft.resolve(slot)) {
                (None, None) => continue,
                (Some(written), None) if written.number == source::null(draft.family()) => continue,
                (None, Some(_)) if slot.has(RETURNED) => format!("with {returns}, an atomic needs a destination"),
                (Some(_), None) if slot.has(RETURNED) => format!("an atomic has a destination only with {returns}"),
                (None, Some(found)) => format!("expected {} here", registers(found.dwords)),
                (Some(_), None) if slot.role == Role::Vdst => "a load into LDS has no destination".to_owned(),
                (Some(_), None) if draft.signature.uses(Field::Offen) && slot.role == Role::Vaddr => {
                    "an address needs `offen` or `idxen`; without them, write `off`".to_owned()
                }
                (Some(_), None) => "this register cannot go here".to_owned(),
                (Some(written), Some(found)) => match found.value {
                    _ if written.dwords != found.dwords && !any_width && slot.number_type == NumberType::LaneMask => {
                        format!("a lane mask is {} in waves of {}", registers(found.dwords), draft.wave_size().lanes())
                    }
                    _ if written.dwords != found.dwords && !any_width => {
                        format!("expected {}, not {}", registers(found.dwords), written.dwords)
                    }
                    _ if source::align(written.number, found.dwords) != written.number => {
                        format!(
                            "{} must start at a multiple of {}",
                            registers(found.dwords),
                            found.dwords.next_power_of_two().min(4)
                        )
                    }
                    Value::Agpr(_) if matches!(written.value, Value::Vgpr(_)) => {
                        "expected an accumulation register, like the instruction's other data".to_owned()
                    }
                    _ if written.number != found.number && draft.format() == Format::Vopd => {
                        "of the two destinations, one must be even and one odd".to_owned()
                    }
                    _ if written.number != found.number => "this register cannot go here".to_owned(),
                    _ if written.half == Some(Half::Low) && found.half == Some(Half::High) => {
                        "`op_sel` names the other half".to_owned()
                    }
                    _ => continue,
                },
            };
            return Err(SyntaxError::new(span.clone(), message));
        }
        let written = self.addresses.iter().map(|(register, _)| (register.number, register.dwords.unwrap_or(0)));
        match self.addresses.first().zip(self.addresses.last()) {
            Some((first, last)) if !written.eq((0..).map_while(|index| draft.image_address(index))) => Err(
                SyntaxError::new(first.1.start..last.1.end, "these are not the addresses that `dim` and `a16` ask for"),
            ),
            _ => Ok(()),
        }
    }
}
