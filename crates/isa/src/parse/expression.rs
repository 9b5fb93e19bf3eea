//! Integer expressions, with the operators and the precedence of LLVM's assembler.
//!
//! An expression is folded as it is read. What depends on a symbol that has no value yet is kept for later.

use std::ops::RangeInclusive;

use super::{Cursor, Result, SyntaxError};
use crate::syntax::immediate::VERSION_SYMBOLS;
use crate::{Generation, Processor};

/// How deeply parentheses and signs may nest.
const DEPTH_LIMIT: usize = 64;

/// The symbols that an expression can name.
pub trait Scope {
    /// The processor that the code is for.
    fn processor(&self) -> Processor;

    /// What `name` stands for. `specifier` is what follows it from an `@`, such as `@rel32@lo`, or is empty.
    fn symbol(&mut self, name: &str, specifier: &str) -> std::result::Result<Expression, String>;
}

/// The scope that has only the symbols which LLVM defines for a processor.
impl Scope for Processor {
    fn processor(&self) -> Processor {
        *self
    }

    fn symbol(&mut self, name: &str, _: &str) -> std::result::Result<Expression, String> {
        // `gfx90a` is version 9.0.10, and `gfx10-3-generic` 10.3.0.
        let version = |part: usize| {
            let digits = self.covers().next()?.name().strip_prefix("gfx")?;
            let (major, rest) = digits.split_at(digits.len() - 2);
            i64::from_str_radix([major, &rest[..1], &rest[1..]][part], if part == 0 { 10 } else { 16 }).ok()
        };
        let value = match name {
            ".amdgcn.gfx_generation_number" => version(0),
            ".amdgcn.gfx_generation_minor" => version(1),
            ".amdgcn.gfx_generation_stepping" => version(2),
            _ => VERSION_SYMBOLS.iter().find(|symbol| symbol.0 == name).map(|symbol| symbol.1.into()),
        };
        value.map(Expression::Number).ok_or_else(|| format!("`{name}` is not defined"))
    }
}

/// The value of an expression, as far as it is known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expression {
    /// A number.
    Number(i64),
    /// An anchor, which the [`Scope`] numbers and whose value is not known yet, plus a number.
    Relative(u32, i64),
    /// Anything else, in postfix order.
    Later(Vec<Step>),
}

/// One step of an [`Expression::Later`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step(StepKind);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum StepKind {
    Number(i64),
    Relative(u32, i64),
    /// An operator or a function, and how many arguments it has.
    Apply(&'static str, usize),
}

/// The binary operators and how tightly they bind. Each comes before those that it starts with.
#[rustfmt::skip]
const OPERATORS: [(&str, u8); 20] = [
    ("||", 1), ("&&", 2), ("<<", 6), (">>", 6),
    ("==", 3), ("!=", 3), ("<>", 3), ("<=", 3), (">=", 3), ("<", 3), (">", 3),
    ("+", 4), ("-", 4), ("|", 5), ("!", 5), ("^", 5), ("&", 5), ("*", 6), ("/", 6), ("%", 6),
];

/// The functions in which compilers write a kernel's resources.
const FUNCTIONS: [&str; 7] = ["max", "min", "or", "alignto", "totalnumvgprs", "extrasgprs", "instprefsize"];

fn compute(processor: Processor, name: &str, arguments: &[i64]) -> std::result::Result<i64, &'static str> {
    let align = |value: i64, to: i64| (value as u64).checked_next_multiple_of(to as u64).map(|value| value as i64);
    Ok(match (name, arguments) {
        ("/" | "%", [_, 0]) => return Err("this divides by zero"),
        ("+", &[a, b]) => a.wrapping_add(b),
        ("-", &[a, b]) => a.wrapping_sub(b),
        ("*", &[a, b]) => a.wrapping_mul(b),
        ("/", &[a, b]) => a.wrapping_div(b),
        ("%", &[a, b]) => a.wrapping_rem(b),
        ("<<", &[a, b]) => a.wrapping_shl(b as u32),
        (">>", &[a, b]) => (a as u64).wrapping_shr(b as u32) as i64,
        ("|", &[a, b]) => a | b,
        ("!", &[a, b]) => a | !b,
        ("^", &[a, b]) => a ^ b,
        ("&", &[a, b]) => a & b,
        ("||", &[a, b]) => i64::from(a != 0 || b != 0),
        ("&&", &[a, b]) => i64::from(a != 0 && b != 0),
        // A comparison that holds is -1.
        ("==", [a, b]) => -i64::from(a == b),
        ("!=" | "<>", [a, b]) => -i64::from(a != b),
        ("<", [a, b]) => -i64::from(a < b),
        ("<=", [a, b]) => -i64::from(a <= b),
        (">", [a, b]) => -i64::from(a > b),
        (">=", [a, b]) => -i64::from(a >= b),
        ("-", &[a]) => a.wrapping_neg(),
        ("~", &[a]) => !a,
        ("!", &[a]) => i64::from(a == 0),
        ("max", _) => arguments.iter().copied().fold(i64::MIN, i64::max),
        ("min", _) => arguments.iter().copied().fold(i64::MAX, i64::min),
        ("or", _) => arguments.iter().fold(0, |all, argument| all | argument),
        ("alignto", &[value, to]) => align(value, to).ok_or("this alignment is out of range")?,
        ("totalnumvgprs", &[agprs @ 1..=1024, vgprs @ 0..=1024]) if processor.capabilities().unified_register_file => {
            align(vgprs, 4).unwrap_or(vgprs) + agprs
        }
        ("totalnumvgprs", &[agprs, vgprs]) => agprs.max(vgprs),
        ("extrasgprs", &[vcc, scratch, xnack]) => processor.extra_sgprs(vcc != 0, scratch != 0, xnack != 0).into(),
        // Lines of the instruction cache, as far as the descriptor can count them.
        ("instprefsize", &[bytes]) => {
            (bytes as u64).div_ceil(128).min(if processor.generation() == Generation::Gfx11 { 63 } else { 255 }) as i64
        }
        _ => return Err("this function takes another number of arguments"),
    })
}

impl Processor {
    /// The SGPRs that a kernel needs beyond its numbered ones, if it uses VCC, flat scratch or the replay mask.
    pub fn extra_sgprs(self, vcc: bool, flat_scratch: bool, xnack: bool) -> u32 {
        match self.generation() {
            Generation::Gfx9 if flat_scratch || self.capabilities().architected_flat_scratch => 6,
            Generation::Gfx9 if xnack => 4,
            _ => 2 * u32::from(vcc),
        }
    }
}

impl Expression {
    fn number(&self) -> Option<i64> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }

    fn apply(
        processor: Processor,
        name: &'static str,
        arguments: &mut [Self],
    ) -> std::result::Result<Self, &'static str> {
        use Expression::{Later, Number, Relative};
        Ok(match (name, &*arguments) {
            (_, &[Number(a), Number(b)]) => Number(compute(processor, name, &[a, b])?),
            ("+", &[Relative(anchor, a), Number(b)] | &[Number(a), Relative(anchor, b)]) => {
                Relative(anchor, a.wrapping_add(b))
            }
            ("-", &[Relative(anchor, a), Number(b)]) => Relative(anchor, a.wrapping_sub(b)),
            ("-", &[Relative(left, a), Relative(right, b)]) if left == right => Number(a.wrapping_sub(b)),
            _ => match arguments.iter().map(Self::number).collect::<Option<Vec<_>>>() {
                Some(numbers) => Number(compute(processor, name, &numbers)?),
                None => {
                    let mut steps = Vec::new();
                    for argument in &mut *arguments {
                        match argument {
                            Number(number) => steps.push(Step(StepKind::Number(*number))),
                            Relative(anchor, offset) => steps.push(Step(StepKind::Relative(*anchor, *offset))),
                            Later(own) if steps.is_empty() => steps = std::mem::take(own),
                            Later(own) => steps.append(own),
                        }
                    }
                    steps.push(Step(StepKind::Apply(name, arguments.len())));
                    Later(steps)
                }
            },
        })
    }

    /// Folds it again, with what `value` gives in place of each anchor.
    pub fn substitute<E: From<&'static str>>(
        &self,
        processor: Processor,
        mut value: impl FnMut(u32) -> std::result::Result<Self, E>,
    ) -> std::result::Result<Self, E> {
        let mut relative = |anchor, offset| -> std::result::Result<Self, E> {
            Ok(Self::apply(processor, "+", &mut [value(anchor)?, Self::Number(offset)])?)
        };
        let steps = match *self {
            Self::Number(number) => return Ok(Self::Number(number)),
            Self::Relative(anchor, offset) => return relative(anchor, offset),
            Self::Later(ref steps) => steps,
        };
        let mut stack = Vec::new();
        for step in steps {
            let next = match step.0 {
                StepKind::Number(number) => Self::Number(number),
                StepKind::Relative(anchor, offset) => relative(anchor, offset)?,
                StepKind::Apply(name, count) => {
                    Self::apply(processor, name, &mut stack.split_off(stack.len().saturating_sub(count)))?
                }
            };
            stack.push(next);
        }
        Ok(stack.pop().ok_or("this expression is empty")?)
    }
}

impl<'a> Cursor<'a> {
    /// Takes an expression.
    pub fn expression(&mut self, scope: &mut dyn Scope) -> Result<Expression> {
        self.binary(scope, 1, 0)
    }

    /// Takes an expression whose value must be known here, and be in `range`.
    pub fn number(&mut self, scope: &mut dyn Scope, range: RangeInclusive<i64>) -> Result<i64> {
        let (start, text) = (self.position(), self.rest());
        let message = match self.expression(scope)? {
            Expression::Number(number) if range.contains(&number) => return Ok(number),
            Expression::Number(number) if range.start() == range.end() => {
                format!("expected {}, not {number}", range.start())
            }
            Expression::Number(number) => {
                format!("{number} is out of range: expected {} to {}", range.start(), range.end())
            }
            _ => format!("expected a number, but `{}` has no value here", &text[..self.since(start).len()]),
        };
        Err(SyntaxError::new(self.since(start), message))
    }

    fn binary(&mut self, scope: &mut dyn Scope, weakest: u8, depth: usize) -> Result<Expression> {
        let start = self.position();
        let mut left = self.primary(scope, depth)?;
        while self.peek().is_some_and(|byte| b"|&<>=!+-^*/%".contains(&byte))
            && let Some(&(name, strength)) = OPERATORS.iter().find(|operator| self.rest().starts_with(operator.0))
            && strength >= weakest
        {
            self.advance(name.len());
            let right = self.binary(scope, strength + 1, depth)?;
            left = self.apply(scope, start, name, &mut [left, right])?;
        }
        Ok(left)
    }

    fn apply(
        &self,
        scope: &dyn Scope,
        start: usize,
        name: &'static str,
        arguments: &mut [Expression],
    ) -> Result<Expression> {
        Expression::apply(scope.processor(), name, arguments)
            .map_err(|cause| SyntaxError::new(self.since(start), cause))
    }

    /// Takes an expression that has no binary operator outside parentheses.
    pub(super) fn primary(&mut self, scope: &mut dyn Scope, depth: usize) -> Result<Expression> {
        let start = self.position();
        if depth > DEPTH_LIMIT {
            return Err(SyntaxError::new(self.token(), format!("expressions may nest {DEPTH_LIMIT} deep at most")));
        }
        match self.peek() {
            Some(b'0'..=b'9') => self.numeral(scope),
            Some(b'(') => {
                self.advance(1);
                let inner = self.binary(scope, 1, depth + 1)?;
                self.expect(")").map(|()| inner)
            }
            Some(sign @ (b'+' | b'-' | b'~' | b'!')) => {
                self.advance(1);
                let inner = self.primary(scope, depth + 1)?;
                match (sign, inner) {
                    (b'+', inner) => Ok(inner),
                    (b'-', Expression::Number(number)) => Ok(Expression::Number(number.wrapping_neg())),
                    (b'-', inner) => self.apply(scope, start, "-", &mut [inner]),
                    (b'~', inner) => self.apply(scope, start, "~", &mut [inner]),
                    (_, inner) => self.apply(scope, start, "!", &mut [inner]),
                }
            }
            Some(b'\'') => match *self.rest().as_bytes() {
                [_, b'\\', letter, b'\'', ..] => {
                    self.advance(4);
                    let control = b"bfnrt".iter().position(|&known| known == letter);
                    Ok(Expression::Number(control.map_or(letter, |index| b"\x08\x0c\n\r\t"[index]).into()))
                }
                [_, letter, b'\'', ..] => {
                    self.advance(3);
                    Ok(Expression::Number(letter.into()))
                }
                _ => Err(self.expected("one character in quotes")),
            },
            _ => self.symbol_or_call(scope, depth),
        }
    }

    fn symbol_or_call(&mut self, scope: &mut dyn Scope, depth: usize) -> Result<Expression> {
        let start = self.position();
        let name = self.name().map_err(|_| self.expected("a number or a symbol"))?;
        if self.peek() == Some(b'(')
            && let Some(function) = FUNCTIONS.into_iter().find(|&function| function == name)
        {
            self.advance(1);
            let mut arguments = vec![self.binary(scope, 1, depth + 1)?];
            while self.eat(",") {
                arguments.push(self.binary(scope, 1, depth + 1)?);
            }
            self.expect(")")?;
            return self.apply(scope, start, function, &mut arguments);
        }
        let (rest, at) = (self.rest(), self.position());
        while self.eat("@") {
            self.word();
        }
        scope.symbol(name, &rest[..self.since(at).len()]).map_err(|cause| SyntaxError::new(self.since(start), cause))
    }

    fn numeral(&mut self, scope: &mut dyn Scope) -> Result<Expression> {
        let (span, word) = (self.token(), self.peek_word());
        let parsed = match word.as_bytes() {
            [b'0', b'x' | b'X', ..] => u64::from_str_radix(&word[2..], 16),
            [.., b'h' | b'H'] => u64::from_str_radix(&word[..word.len() - 1], 16),
            [b'0', b'b' | b'B', _, ..] => u64::from_str_radix(&word[2..], 2),
            // The nearest label of this number, backwards or forwards.
            [digits @ .., b'b' | b'f'] if digits.iter().all(u8::is_ascii_digit) => {
                return scope.symbol(self.word(), "").map_err(|cause| SyntaxError::new(span, cause));
            }
            [b'0', _, ..] => u64::from_str_radix(word, 8),
            _ => word.parse(),
        };
        let wanted = if word.contains('.') { "an integer" } else { "an integer of at most 64 bits" };
        let number = parsed.map_err(|_| self.expected(wanted))?;
        self.advance(word.len());
        Ok(Expression::Number(number as i64))
    }

    /// Takes a number with a point or an exponent, if one comes next.
    pub fn float(&mut self) -> Option<f64> {
        let mut ahead = *self;
        let sign = if ahead.eat("-") { -1.0 } else { 1.0 };
        let (rest, word) = (ahead.rest(), ahead.peek_word());
        if !word.starts_with(|first: char| first.is_ascii_digit() || first == '.') || !word.contains(['.', 'e', 'E']) {
            return None;
        }
        let signed = word.ends_with(['e', 'E']) && rest[word.len()..].starts_with(['+', '-']);
        let exponent =
            if signed { 1 + rest[word.len() + 1..].bytes().take_while(u8::is_ascii_digit).count() } else { 0 };
        let value: f64 = rest[..word.len() + exponent].parse().ok()?;
        ahead.advance(word.len() + exponent);
        *self = ahead;
        Some(sign * value)
    }
}
