//! Macros: their parameters, their arguments, and the text that they make.

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use wavetank_isa::parse::{Cursor, Result, Scope, SyntaxError, is_name_byte};

use super::line::Line;

const PARAMETER_LIMIT: usize = 256;

#[derive(Default)]
pub struct Macros {
    by_name: FxHashMap<String, Rc<Macro>>,
    /// After `.altmacro`, a parameter needs no backslash, `%expression` is a number and `<text>` a string.
    pub alternate: bool,
    invocations: usize,
}

pub struct Macro {
    parameters: Vec<Parameter>,
    pub body: Vec<Line>,
    invocations: Cell<usize>,
}

struct Parameter {
    name: String,
    default: String,
    required: bool,
    /// It takes the rest of the line.
    variadic: bool,
}

/// The arguments in `text`. Commas part them, and so does space that has no operator beside it.
pub fn split_arguments(text: &str, alternate: bool) -> Vec<Range<usize>> {
    let is_operator = |byte: u8| b"+-*/=|&^<>!~".contains(&byte) && !(alternate && b"<>".contains(&byte));
    let bytes = text.trim_ascii_end().as_bytes();
    let after_space = |at: usize| bytes.len() - bytes[at..].trim_ascii_start().len();
    let (mut arguments, mut start, mut at) = (Vec::new(), after_space(0), after_space(0));
    let (mut depth, mut closer) = (0_usize, None);
    while at < bytes.len() {
        match (bytes[at], closer) {
            (byte, Some(awaited)) => closer = Some(awaited).filter(|&awaited| awaited != byte),
            (b'"', _) => closer = Some(b'"'),
            (b'<', _) if alternate && at == start => closer = Some(b'>'),
            (b'(' | b'[', _) => depth += 1,
            (b')' | b']', _) => depth = depth.saturating_sub(1),
            (byte @ (b',' | b' ' | b'\t'), _) if depth == 0 => {
                let next = after_space(at);
                if byte == b',' || bytes[next] == b',' || !is_operator(bytes[at - 1]) && !is_operator(bytes[next]) {
                    arguments.push(start..at);
                    start = after_space(next + usize::from(bytes[next] == b','));
                    at = start;
                } else {
                    at = next;
                }
                continue;
            }
            _ => {}
        }
        at += 1;
    }
    arguments.extend((!bytes.is_empty()).then_some(start..bytes.len()));
    arguments
}

/// `text` with each `\name` of the `arguments` replaced, and without each `\()`. It is cut short once it is longer
/// than `room`.
pub fn substitute(text: &Rc<str>, arguments: &[(&str, &str)], macros: &Macros, room: usize) -> Rc<str> {
    if !macros.alternate && !text.contains('\\') {
        return text.clone();
    }
    let value = |name: &str| arguments.iter().find(|argument| argument.0 == name).map(|argument| argument.1);
    let word = |text: &str| text.bytes().take_while(|&byte| is_name_byte(byte)).count();
    let (mut made, mut rest) = (String::with_capacity(2 * text.len()), &**text);
    while let Some(first) = rest.chars().next().filter(|_| made.len() <= room) {
        let (replacement, length) = match rest.strip_prefix('\\') {
            Some(after) if after.starts_with("()") => (Some(""), 3),
            Some(after) if after.starts_with(['@', '+']) => (value(&after[..1]), 2),
            Some(after) => (value(&after[..word(after)]), 1 + word(after)),
            None => (value(&rest[..word(rest)]).filter(|_| macros.alternate), word(rest).max(first.len_utf8())),
        };
        made.push_str(replacement.unwrap_or(&rest[..length]));
        rest = &rest[length..];
        // In the alternate syntax, an ampersand joins a parameter to what follows.
        if replacement.is_some() && macros.alternate {
            rest = rest.strip_prefix('&').unwrap_or(rest);
        }
    }
    made.into()
}

impl Macros {
    pub fn get(&self, name: &str) -> Option<Rc<Macro>> {
        if self.by_name.is_empty() { None } else { self.by_name.get(name).cloned() }
    }

    /// Counts an invocation. Gives how many came before it: of any macro, and of this one.
    pub fn count(&mut self, invoked: &Macro) -> [usize; 2] {
        self.invocations += 1;
        [self.invocations - 1, invoked.invocations.replace(invoked.invocations.get() + 1)]
    }

    pub fn define(&mut self, mut cursor: Cursor<'_>, body: &[Line]) -> Result<()> {
        let (span, name) = (cursor.token(), cursor.name()?);
        let mut parameters = Vec::new();
        cursor.eat(",");
        while !cursor.is_at_end() {
            if parameters.len() == PARAMETER_LIMIT {
                let message = format!("a macro may have {PARAMETER_LIMIT} parameters at most");
                return Err(SyntaxError::new(cursor.token(), message));
            }
            let name = cursor.name()?.to_owned();
            let qualifier =
                if cursor.eat(":") { Some(cursor.choice("qualifier", "", &["req", "vararg"])?) } else { None };
            let length = cursor.eat("=").then(|| split_arguments(cursor.rest(), self.alternate).into_iter().next());
            let default = cursor.advance(length.flatten().map_or(0, |span| span.end)).trim_matches('"').to_owned();
            parameters.push(Parameter {
                name,
                default,
                required: qualifier == Some(0),
                variadic: qualifier == Some(1),
            });
            cursor.eat(",");
        }
        let defined = Macro { parameters, body: body.to_vec(), invocations: Cell::new(0) };
        match self.by_name.insert(name.to_owned(), Rc::new(defined)) {
            Some(_) => Err(SyntaxError::new(span, format!("the macro `{name}` is defined already"))),
            None => Ok(()),
        }
    }

    pub fn purge(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let mut ahead = *cursor;
        self.by_name.remove(ahead.name()?).ok_or_else(|| cursor.unknown("macro", self.by_name.keys()))?;
        *cursor = ahead;
        Ok(())
    }
}

impl Macro {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.parameters.iter().map(|parameter| parameter.name.as_str())
    }

    /// The value of each parameter, from the arguments that fill the rest of a line.
    pub fn bind(&self, cursor: Cursor<'_>, alternate: bool, scope: &mut dyn Scope) -> Result<Vec<String>> {
        let text = cursor.rest();
        let mut values: Vec<_> = self.parameters.iter().map(|parameter| parameter.default.clone()).collect();
        for (position, span) in split_arguments(text, alternate).into_iter().enumerate() {
            let (mut argument, end) = (cursor, cursor.position() + span.end);
            argument.advance(span.start);
            let mut ahead = argument;
            let name = ahead.word();
            let index = if !name.is_empty() && ahead.position() < end && ahead.eat("=") && ahead.peek() != Some(b'=') {
                let index = self.names().position(|own| own == name);
                let index = index.ok_or_else(|| argument.unknown("parameter", self.names()))?;
                argument = ahead;
                index
            } else {
                position
            };
            let value = &argument.rest()[..end.saturating_sub(argument.position())];
            let enclosed = |open, close| value.strip_prefix(open)?.strip_suffix(close);
            match self.parameters.get(index) {
                _ if value.is_empty() => {}
                None => {
                    let message = format!("this macro takes {} arguments at most", self.parameters.len());
                    return Err(SyntaxError::new(argument.position()..end, message));
                }
                Some(parameter) if parameter.variadic => {
                    argument.rest().trim_end().clone_into(&mut values[index]);
                    break;
                }
                Some(_) if alternate && argument.eat("%") => {
                    values[index] = argument.number(scope, i64::MIN..=i64::MAX)?.to_string();
                }
                Some(_) => {
                    let inside = enclosed('"', '"').or(enclosed('<', '>').filter(|_| alternate));
                    inside.unwrap_or(value).clone_into(&mut values[index]);
                }
            }
        }
        match self.parameters.iter().zip(&values).find(|(parameter, value)| parameter.required && value.is_empty()) {
            Some((missing, _)) => Err(SyntaxError::new(cursor.token(), format!("`{}` needs a value", missing.name))),
            None => Ok(values),
        }
    }
}
