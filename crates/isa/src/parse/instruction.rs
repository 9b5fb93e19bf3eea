//! Reads a line as one encoding of its mnemonic asks.

use std::ops::Range;

use super::constant::{self, Number, Room};
use super::operand::{Register, Term, Written};
use super::{Cursor, Expression, Hole, Parsed, Pending, Result, Scope, SyntaxError, mnemonic, suggest};
use crate::encode::Encoding;
use crate::encoding::Meaning;
use crate::resolve::SADDR_OFF;
use crate::table::traits::{ABS, HALF, HIDDEN, NEG, RETURNED, SEXT};
use crate::table::{Slot, Source};
use crate::{
    Decoder, Extension, Family, Field, Format, Generation, Half, Instruction, NumberType, Operand, Role, Value, source,
};

/// The failure that got furthest into a line.
#[derive(Default)]
pub struct Furthest {
    progress: usize,
    error: Option<SyntaxError>,
    /// The encodings that got as far as a modifier which they lack.
    lacking: Vec<Instruction>,
}

impl Furthest {
    pub fn into_error(self, line: Cursor<'_>) -> SyntaxError {
        let error = self.error.unwrap_or_else(|| line.expected("other operands"));
        let Some(instruction) = self.lacking.first() else { return error };
        let word = &line.rest()[error.span.start - line.position()..][..error.span.len()];
        let choices = suggest(word, self.lacking.iter().flat_map(Instruction::modifiers).map(|modifier| modifier.name));
        let (name, processor) = (instruction.mnemonic(), instruction.processor());
        SyntaxError::new(error.span, format!("{name} takes no `{word}` here on {processor}{choices}"))
    }
}

/// An operand that is in its slot, or was left out of it.
struct Placed {
    slot: &'static Slot,
    operand: Option<Operand>,
    any_width: bool,
    span: Range<usize>,
}

pub struct Parser<'a, 'b> {
    pub cursor: Cursor<'a>,
    pub scope: &'b mut dyn Scope,
    /// Its instruction is the draft, and in a dual instruction the half that is being read.
    pub parsed: Parsed,
    /// It stopped at a word that is none of the draft's modifiers.
    pub lacks_modifier: bool,
    /// The operands that may be left out are taken to be.
    short: bool,
    placed: Vec<Placed>,
    /// The addresses of an image instruction that names each one.
    addresses: Vec<(Register, Range<usize>)>,
    /// How many of the checks that follow the reading have passed.
    checks: usize,
}

/// Whether the text may leave out the operand in a slot, without an `off` in its place.
fn is_optional(draft: &Instruction, slot: &Slot) -> bool {
    match slot.role {
        _ if slot.has(HIDDEN) => false,
        Role::Vdst => slot.has(RETURNED) || draft.signature.uses(Field::Lds),
        Role::Saddr => draft.format() == Format::Flat,
        Role::Vaddr2 | Role::Vaddr3 => true,
        Role::Sdst => slot.source == Source::Vcc && draft.format() == Format::Vopc,
        Role::Src2 => slot.source == Source::Vcc && draft.mnemonic().starts_with("v_cndmask"),
        _ => false,
    }
}

/// Reads the rest of a line as `encoding`, or notes how far that got.
pub fn parse(
    decoder: Decoder,
    encoding: Encoding,
    cursor: Cursor<'_>,
    scope: &mut dyn Scope,
    furthest: &mut Furthest,
) -> Option<Parsed> {
    let instruction = encoding.start(decoder, encoding.layout.blank());
    // gfx1250's flat accesses have two operands that may be missing, each without the other.
    let optional = || encoding.signature.slots.iter().any(|slot| is_optional(&instruction, slot));
    for short in [false, true].into_iter().take_while(|&short| !short || optional()) {
        let mut parser = Parser {
            cursor,
            scope,
            parsed: Parsed { instruction, pending: None, warning: None, next_free_vgpr: 0, next_free_sgpr: 0 },
            lacks_modifier: false,
            short,
            placed: Vec::with_capacity(8),
            addresses: Vec::new(),
            checks: 0,
        };
        let Err(error) = parser.line() else { return Some(parser.parsed) };
        let progress = 1 + parser.cursor.position() + parser.checks;
        if progress > furthest.progress || progress == furthest.progress && parser.prefers(furthest) {
            (furthest.progress, furthest.error) = (progress, Some(error));
            furthest.lacking.clear();
        }
        if progress == furthest.progress
            && parser.lacks_modifier
            && (!furthest.lacking.is_empty() || furthest.is_at(&parser))
        {
            furthest.lacking.push(parser.parsed.instruction);
        }
    }
    None
}

impl Furthest {
    fn is_at(&self, parser: &Parser<'_, '_>) -> bool {
        self.error.as_ref().is_some_and(|error| error.span == parser.cursor.token())
    }
}

impl Parser<'_, '_> {
    /// Of two failures at one place, VOP3's says more than a short format's, since it has the fewest limits.
    fn prefers(&self, furthest: &Furthest) -> bool {
        let draft = self.draft();
        draft.format() == Format::Vop3 && draft.extension().is_none() && furthest.lacking.is_empty()
    }

    pub fn draft(&self) -> &Instruction {
        &self.parsed.instruction
    }

    pub fn set(&mut self, field: Field, value: u32) {
        self.parsed.instruction.set(field, value);
    }

    fn line(&mut self) -> Result<()> {
        let whole = self.cursor.position()..self.cursor.position() + self.cursor.rest().trim_end().len();
        self.half()?;
        let x = *self.draft();
        if let Some(layout) = x.layout.dual {
            if x.raw(Field::Op) != x.opcode.number.into() {
                return Err(SyntaxError::new(whole, format!("{} can only be the second of a pair", x.mnemonic())));
            }
            self.cursor.expect("::")?;
            let mut encodings = mnemonic::encodings(x.processor(), &mut self.cursor.clone())?;
            let y = encodings.find(|encoding| encoding.layout.format == layout.format);
            let y = y.ok_or_else(|| self.cursor.expected("a `v_dual_*` instruction that can pair with the first"))?;
            self.cursor.word();
            self.parsed.instruction =
                Instruction { length: x.length, ..Encoding { layout, ..y }.start(x.decoder, x.words) };
            self.placed.clear();
            self.half()?;
            self.parsed.instruction = Instruction { words: self.draft().words, length: self.draft().length, ..x };
        }
        self.cursor.expect_end()?;
        self.checks += 1;
        self.draft().check_restrictions().map_err(|(role, cause)| {
            let placed = self.placed.iter().find(|placed| Some(placed.slot.role) == role && x.layout.dual.is_none());
            SyntaxError::new(placed.map_or(whole, |placed| placed.span.clone()), cause)
        })
    }

    /// Reads the operands and the modifiers of an instruction, or of one half of a dual one.
    fn half(&mut self) -> Result<()> {
        let draft = *self.draft();
        self.immediate(draft.leading_immediate())?;
        for slot in draft.signature.slots.iter().filter(|slot| !slot.has(HIDDEN)) {
            if slot.source.field() == Some(Field::Src2) {
                self.attribute()?;
            }
            self.slot(slot)?;
        }
        self.immediate(draft.trailing_immediate())?;
        if !draft.signature.uses(Field::Src2) {
            self.attribute()?;
        }
        self.modifiers()?;
        // These wait for the modifiers, which say where they go.
        for placed in self.placed.iter().filter(|_| draft.format() == Format::Exp) {
            placed.operand.iter().for_each(|operand| self.parsed.instruction.put(placed.slot, operand));
        }
        let off = |role| self.placed.iter().any(|placed| placed.slot.role == role && placed.operand.is_none());
        if draft.format() == Format::Scratch
            && draft.generation() == Generation::Gfx10
            && off(Role::Vaddr)
            && off(Role::Saddr)
        {
            self.set(Field::Saddr, SADDR_OFF.into());
        }
        self.checks += 1;
        self.read_back()
    }

    fn slot(&mut self, slot: &'static Slot) -> Result<()> {
        let draft = self.draft();
        let start = self.cursor.position();
        let ends = || self.cursor.clone().register(&mut draft.processor()).is_ok_and(|register| register.is_none());
        let omitted = match slot.role {
            Role::Saddr => draft.format() == Format::Flat && self.cursor.peek_word() != "off" && ends(),
            _ => self.short && is_optional(draft, slot),
        };
        if omitted {
            if slot.source != Source::Vcc {
                self.placed.push(Placed { slot, operand: None, any_width: false, span: self.cursor.token() });
            }
            return Ok(());
        }
        match (draft.format(), slot.role) {
            (Format::Smem, Role::Soffset) => return self.scalar_offset(slot),
            (Format::Mimg | Format::Vsample, Role::Vaddr)
                if draft.generation() > Generation::Gfx9 && self.cursor.peek() == Some(b'[') =>
            {
                return self.address_list();
            }
            (Format::Mtbuf, Role::Soffset) => self.early_format()?,
            _ => {}
        }
        let written = self.cursor.operand(self.scope)?;
        self.place(slot, written, start)?;
        self.cursor.eat(",");
        Ok(())
    }

    /// The register, the immediate or both that a scalar access adds to its base.
    fn scalar_offset(&mut self, slot: &'static Slot) -> Result<()> {
        let (start, prefetch) = (self.cursor.position(), self.draft().has_prefetch_length());
        let word = self.cursor.peek_word();
        let mut register = self.cursor.register(self.scope)?;
        let left_out = self.cursor.is_at_end() || self.draft().modifiers().any(|modifier| modifier.name == word);
        self.cursor.eat(",");
        let mut ahead = self.cursor;
        let named = ahead.eat_word("offset") && ahead.eat(":");
        if named {
            self.cursor = ahead;
        }
        if named || register.is_none() {
            self.set(Field::Imm, 1);
        }
        if named || register.is_none() && !left_out {
            self.field_value(Field::Offset)?;
            self.cursor.eat(",");
        }
        if prefetch && register.is_none() {
            register = Some(self.cursor.register(self.scope)?.ok_or_else(|| self.cursor.expected("a register"))?);
            self.cursor.eat(",");
        }
        if let Some(register) = register.filter(|register| register.number != source::null(self.draft().family())) {
            let span = self.cursor.since(start);
            let term = Term::Register(register);
            self.place(slot, Written { term, neg: false, abs: false, sext: false, forced_words: None, span }, start)?;
        }
        if prefetch { self.field_value(Field::Sdata) } else { Ok(()) }
    }

    fn address_list(&mut self) -> Result<()> {
        self.cursor.advance(1);
        for index in 0..16 {
            let start = self.cursor.position();
            let register =
                self.cursor.register(self.scope)?.filter(|register| matches!(register.value, Value::Vgpr(_)));
            let register = register.ok_or_else(|| SyntaxError::new(self.cursor.since(start), "expected a VGPR"))?;
            self.note_registers(&register);
            self.parsed.instruction.put_image_address(index, register.number);
            self.addresses.push((register, self.cursor.since(start)));
            if !self.cursor.eat(",") {
                break;
            }
        }
        self.cursor.expect("]")?;
        self.cursor.eat(",");
        Ok(())
    }

    fn note_registers(&mut self, register: &Register) {
        let (next, index) = match register.value {
            Value::Vgpr(index) => (&mut self.parsed.next_free_vgpr, index),
            Value::Sgpr(index) => (&mut self.parsed.next_free_sgpr, index.into()),
            _ => return,
        };
        *next = (*next).max(index + u16::from(register.dwords.unwrap_or(1)));
    }

    fn place(&mut self, slot: &'static Slot, written: Written, start: usize) -> Result<()> {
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
            _ if vector && !holds_vgprs && width < 9 => "this operand cannot be a vector register",
            _ if !vector && !holds_vgprs && only_registers && operand.number >= 128 => "expected a scalar register",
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
    fn read_back(&self) -> Result<()> {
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
