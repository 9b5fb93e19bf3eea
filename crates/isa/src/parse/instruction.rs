//! Reads a line as one encoding of its mnemonic asks.

use std::ops::Range;

use super::operand::{Register, Term, Written};
use super::place::Placed;
use super::{Cursor, Parsed, Result, Scope, SyntaxError, mnemonic, suggest};
use crate::encode::Encoding;
use crate::resolve::SADDR_OFF;
use crate::table::traits::{HIDDEN, RETURNED};
use crate::table::{Slot, Source};
use crate::{Decoder, Field, Format, Generation, Instruction, Role, Value, source};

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

pub struct Parser<'a, 'b> {
    pub cursor: Cursor<'a>,
    pub scope: &'b mut dyn Scope,
    /// Its instruction is the draft, and in a dual instruction the half that is being read.
    pub parsed: Parsed,
    /// It stopped at a word that is none of the draft's modifiers.
    pub lacks_modifier: bool,
    /// The operands that may be left out are taken to be.
    short: bool,
    pub placed: Vec<Placed>,
    /// The addresses of an image instruction that names each one.
    pub addresses: Vec<(Register, Range<usize>)>,
    /// How many of the checks that follow the reading have passed.
    checks: usize,
}

/// Whether the text may leave out the operand in a slot, without an `off` in its place.
fn is_optional(draft: &Instruction, slot: &Slot) -> bool {
    match slot.role {
        _ if slot.has(HIDDEN) => false,
        Role::Vdst => slot.has(RETURNED) || draft.signature.uses(Field::Lds),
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
        if let Some(doubt) = self.draft().doubt() {
            self.parsed.warning = Some(SyntaxError::new(whole.clone(), doubt));
        }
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
        let omitted = match slot.role {
            Role::Saddr if draft.format() == Format::Flat => {
                self.cursor.peek_word() != "off" && !self.cursor.at_register(draft.processor())
            }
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
}
