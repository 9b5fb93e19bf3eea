//! Registers and constants, as they are written.

use std::ops::Range;

use super::{Cursor, Expression, Result, Scope, SyntaxError};
use crate::{Half, Processor, Value, source};

/// What an operand names.
#[derive(Clone)]
pub enum Term {
    Register(Register),
    Integer(Expression),
    Float(f64),
    Off,
}

#[derive(Clone, Copy)]
pub struct Register {
    pub value: Value,
    pub number: u16,
    /// `None` for `null` and the sources that are as wide as their place.
    pub dwords: Option<u8>,
    pub half: Option<Half>,
}

/// An operand, before its slot says what its constant stands for.
#[derive(Clone)]
pub struct Written {
    pub term: Term,
    pub neg: bool,
    pub abs: bool,
    pub sext: bool,
    /// The words of literal that `lit()` or `lit64()` asks for.
    pub forced_words: Option<u8>,
    pub span: Range<usize>,
}

/// The register files, by the prefixes of their names.
#[derive(Clone, Copy, PartialEq, Eq)]
enum File {
    Sgpr,
    Ttmp,
    Vgpr,
    Agpr,
}

/// The file that a word such as `v12`, `v12.h` or the `v` of `v[0:1]` names, and what follows its prefix.
fn file_of(cursor: &Cursor<'_>) -> Option<(File, usize)> {
    let word = cursor.peek_word();
    let (file, prefix) = match word.as_bytes() {
        [b'v', ..] => (File::Vgpr, 1),
        [b's', ..] => (File::Sgpr, 1),
        [b'a', b'c', b'c', ..] => (File::Agpr, 3),
        [b'a', ..] => (File::Agpr, 1),
        [b't', b't', b'm', b'p', ..] => (File::Ttmp, 4),
        _ => return None,
    };
    let is_register = match &word.as_bytes()[prefix..] {
        [] => cursor.rest()[prefix..].trim_start().starts_with('['),
        [digits @ .., b'.', b'l' | b'h'] | digits => !digits.is_empty() && digits.iter().all(u8::is_ascii_digit),
    };
    is_register.then_some((file, prefix))
}

fn special(processor: Processor, word: &str) -> Option<Register> {
    source::specials(processor.family()).find_map(|(special, number)| {
        let alone = special.name(false);
        let dwords = match alone.strip_prefix("src_") {
            Some(short) if word == alone || word == short => None,
            _ if word == alone => Some(1).filter(|_| alone != "null"),
            _ if word == special.name(true) => Some(2),
            _ => return None,
        };
        Some(Register { value: Value::Special(special), number, dwords, half: None })
    })
}

impl Cursor<'_> {
    pub(super) fn at_register(&self, processor: Processor) -> bool {
        self.peek() == Some(b'[') || file_of(self).is_some() || special(processor, self.peek_word()).is_some()
    }

    /// Takes a register or a run of them, if one comes next.
    pub(super) fn register(&mut self, scope: &mut dyn Scope) -> Result<Option<Register>> {
        if self.peek() == Some(b'[') { self.register_list(scope).map(Some) } else { self.named_register(scope) }
    }

    fn named_register(&mut self, scope: &mut dyn Scope) -> Result<Option<Register>> {
        let (start, processor) = (self.position(), scope.processor());
        let Some((file, prefix)) = file_of(self) else {
            let word = self.peek_word();
            if !word.starts_with(|first: char| first.is_ascii_lowercase()) {
                return Ok(None);
            }
            let found = special(processor, word);
            if found.is_some() {
                self.word();
            } else if matches!(word, "null" | "flat_scratch" | "xnack_mask") {
                return Err(SyntaxError::new(self.token(), format!("{processor} has no `{word}`")));
            }
            return Ok(found);
        };
        let digits = self.rest()[prefix..].bytes().take_while(u8::is_ascii_digit).count();
        let (first, last) = match &self.advance(prefix + digits)[prefix..] {
            "" => {
                self.expect("[")?;
                let first = self.number(scope, 0..=i64::MAX)?;
                let last = if self.eat(":") { self.number(scope, first..=first.saturating_add(31))? } else { first };
                self.expect("]")?;
                (first, last)
            }
            digits => digits.parse().map_or((i64::MAX, i64::MAX), |index| (index, index)),
        };
        let half = match self.peek() {
            Some(b'.') if file == File::Vgpr && self.eat_word(".l") => Some(Half::Low),
            Some(b'.') if file == File::Vgpr && self.eat_word(".h") => Some(Half::High),
            _ => None,
        };
        let (letter, count, base) = match file {
            File::Sgpr => ("s", processor.capabilities().addressable_sgprs as u16, 0),
            File::Ttmp => ("ttmp", 16, source::FIRST_TTMP),
            File::Vgpr => ("v", 256, source::FIRST_VGPR),
            File::Agpr => ("a", if processor.capabilities().agprs { 256 } else { 0 }, source::FIRST_VGPR),
        };
        // With `s_set_vgpr_msb`, a run may cross from one set of 256 into the next.
        let crosses =
            file == File::Vgpr && !processor.capabilities().agprs && processor.capabilities().addressable_vgprs > 256;
        if (if crosses { first } else { last }) >= count.into() {
            let message = match count {
                0 => format!("{processor} has no accumulation registers"),
                _ => format!("an instruction of {processor} can name {letter}0 to {letter}{}", count - 1),
            };
            return Err(SyntaxError::new(self.since(start), message));
        }
        let (index, dwords) = (first as u16, (last - first + 1) as u8);
        let value = match file {
            File::Sgpr => Value::Sgpr(index as u8),
            File::Ttmp => Value::Ttmp(index as u8),
            File::Vgpr => Value::Vgpr(index),
            File::Agpr => Value::Agpr(index),
        };
        Ok(Some(Register { value, number: base + index, dwords: Some(dwords), half }))
    }

    /// `[s0, s1]`, which is `s[0:1]`.
    fn register_list(&mut self, scope: &mut dyn Scope) -> Result<Register> {
        self.advance(1);
        let mut run = self.named_register(scope)?.ok_or_else(|| self.expected("a register"))?;
        while self.eat(",") {
            let start = self.position();
            let next = self.named_register(scope)?.ok_or_else(|| self.expected("a register"))?;
            let same_file = std::mem::discriminant(&run.value) == std::mem::discriminant(&next.value);
            match (run.dwords, next.dwords) {
                (Some(dwords @ ..32), Some(1)) if same_file && next.number == run.number + u16::from(dwords) => {
                    run.dwords = Some(dwords + 1);
                }
                _ => return Err(SyntaxError::new(self.since(start), "the registers of a list must follow each other")),
            }
        }
        self.expect("]").map(|()| run)
    }

    /// Takes an operand with its modifiers.
    pub(super) fn operand(&mut self, scope: &mut dyn Scope) -> Result<Written> {
        let start = self.position();
        let mut written =
            Written { term: Term::Off, neg: false, abs: false, sext: false, forced_words: None, span: start..start };
        if self.is_at_end() {
            return Err(self.expected("another operand"));
        }
        if let Some(register) = self.register(scope)? {
            return Ok(Written { term: Term::Register(register), span: self.since(start), ..written });
        }
        let mut closers = [""; 4];
        if self.eat_call("sext") {
            (written.sext, closers[3]) = (true, ")");
        }
        // Before a number, a minus is part of it.
        let mut ahead = *self;
        if ahead.eat("-")
            && (ahead.at_register(scope.processor()) || ahead.peek() == Some(b'|') || ahead.peek_word() == "abs")
        {
            (written.neg, *self) = (true, ahead);
        } else if self.eat_call("neg") {
            (written.neg, closers[2]) = (true, ")");
        }
        if self.eat("|") {
            (written.abs, closers[1]) = (true, "|");
        } else if self.eat_call("abs") {
            (written.abs, closers[1]) = (true, ")");
        }
        if let Some((_, words)) = [("lit", 1), ("lit64", 2)].into_iter().find(|(name, _)| self.eat_call(name)) {
            (written.forced_words, closers[0]) = (Some(words), ")");
        }
        written.term = if self.eat_word("off") {
            Term::Off
        } else if let Some(register) = self.register(scope)? {
            Term::Register(register)
        } else if let Some(float) = self.float() {
            Term::Float(float)
        } else if closers[..2] == ["", "|"] {
            // The closing bar would read as an operator.
            Term::Integer(self.primary(scope, 0)?)
        } else {
            Term::Integer(self.expression(scope)?)
        };
        closers.iter().filter(|closer| !closer.is_empty()).try_for_each(|closer| self.expect(closer))?;
        Ok(Written { span: self.since(start), ..written })
    }
}
