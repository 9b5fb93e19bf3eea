//! Reads the tokens of one line, and says where it is wrong.

use std::borrow::Cow;
use std::ops::Range;

/// What is wrong with a line, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SyntaxError {
    /// The bytes of the line that are at fault.
    pub span: Range<usize>,
    /// The cause.
    pub message: Cow<'static, str>,
}

impl SyntaxError {
    /// An error in these bytes of the line.
    pub fn new(span: Range<usize>, message: impl Into<Cow<'static, str>>) -> Self {
        Self { span, message: message.into() }
    }
}

/// A value, or what is wrong with its text.
pub type Result<T> = std::result::Result<T, SyntaxError>;

/// What to say after an unknown `word`: all the `choices` if they are few, and else the nearest.
pub fn suggest<T: AsRef<str>>(word: &str, choices: impl IntoIterator<Item = T>) -> String {
    let choices: Vec<T> = choices.into_iter().collect();
    let mut names: Vec<&str> = Vec::new();
    for name in choices.iter().map(AsRef::as_ref) {
        if choices.len() > 100 || !names.contains(&name) {
            names.push(name);
        }
    }
    if names.len() <= 24 {
        return if names.is_empty() { String::new() } else { format!("; the choices are {}", names.join(", ")) };
    }
    let near = |name: &&str| name.len().abs_diff(word.len()) <= 8;
    let mut ranked: Vec<_> =
        names.into_iter().filter(near).map(|name| (strsim::osa_distance(word, name), name)).collect();
    ranked.sort_unstable();
    ranked.dedup();
    let limit = ranked.first().map_or(0, |best| best.0 + 1).min(word.len() / 3 + 1);
    let nearest: Vec<_> = ranked.iter().take(3).filter(|name| name.0 <= limit).map(|name| name.1).collect();
    if nearest.is_empty() { String::new() } else { format!("; did you mean {}?", nearest.join(" or ")) }
}

/// Whether a byte can be part of a name.
pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$')
}

/// A position in a line that has no comments. It always stands at a token or at the end.
#[derive(Clone, Copy, Debug)]
pub struct Cursor<'a> {
    line: &'a str,
    position: usize,
    /// Where the last token ended.
    end: usize,
}

impl<'a> Cursor<'a> {
    /// Stands at the first token of `line`.
    pub fn new(line: &'a str) -> Self {
        let mut cursor = Self { line, position: 0, end: 0 };
        cursor.advance(0);
        cursor
    }

    /// The offset of the next token.
    pub fn position(&self) -> usize {
        self.position
    }

    /// The bytes from `start` to the end of the last token.
    pub fn since(&self, start: usize) -> Range<usize> {
        start..self.end.max(start)
    }

    /// What is left of the line.
    pub fn rest(&self) -> &'a str {
        &self.line[self.position..]
    }

    /// The next byte.
    #[inline]
    pub fn peek(&self) -> Option<u8> {
        self.line.as_bytes().get(self.position).copied()
    }

    /// Whether nothing is left.
    pub fn is_at_end(&self) -> bool {
        self.position == self.line.len()
    }

    /// Takes `length` bytes, which must end between characters.
    #[inline]
    pub fn advance(&mut self, length: usize) -> &'a str {
        let token = &self.line[self.position..self.position + length];
        self.end = self.position + length;
        self.position = self.end;
        while self.peek().is_some_and(|byte| byte.is_ascii_whitespace()) {
            self.position += 1;
        }
        token
    }

    /// Takes `text` if it comes next.
    #[inline]
    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.line.as_bytes()[self.position..].starts_with(text.as_bytes());
        if found {
            self.advance(text.len());
        }
        found
    }

    /// Takes `text`, which must come next.
    #[inline]
    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    /// Fails if anything is left.
    pub fn expect_end(&self) -> Result<()> {
        if self.is_at_end() { Ok(()) } else { Err(self.expected("the end of the line")) }
    }

    /// The run of letters, digits, `_`, `.` and `$` that comes next.
    #[inline]
    pub fn peek_word(&self) -> &'a str {
        let rest = self.rest();
        &rest[..rest.bytes().position(|byte| !is_name_byte(byte)).unwrap_or(rest.len())]
    }

    /// Takes that run, which may be empty.
    pub fn word(&mut self) -> &'a str {
        match self.peek_word() {
            "" => "",
            word => self.advance(word.len()),
        }
    }

    /// Takes `word` if it comes next, whole.
    pub fn eat_word(&mut self, word: &str) -> bool {
        self.rest().starts_with(word) && self.peek_word().len() == word.len() && self.eat(word)
    }

    /// Takes `word(` if it comes next.
    pub fn eat_call(&mut self, word: &str) -> bool {
        let mut ahead = *self;
        let found = ahead.eat_word(word) && ahead.eat("(");
        if found {
            *self = ahead;
        }
        found
    }

    /// Takes a symbol's name, which may be quoted.
    pub fn name(&mut self) -> Result<&'a str> {
        match self.peek() {
            Some(b'"') => self.quoted(),
            Some(byte) if is_name_byte(byte) && !byte.is_ascii_digit() => Ok(self.word()),
            _ => Err(self.expected("a name")),
        }
    }

    /// Takes a string, and gives what is between its quotes with the escapes left in.
    pub fn quoted(&mut self) -> Result<&'a str> {
        let Some(inside) = self.rest().strip_prefix('"') else { return Err(self.expected("a string in quotes")) };
        let mut escaped = false;
        let length = inside.bytes().position(|byte| {
            let ends = byte == b'"' && !escaped;
            escaped = byte == b'\\' && !escaped;
            ends
        });
        let length = length.ok_or(SyntaxError::new(self.position..self.line.len(), "this string has no end"))?;
        self.advance(length + 2);
        Ok(&inside[..length])
    }

    /// Takes one of `names`, each of which may follow `prefix`, and gives its index.
    pub fn choice(&mut self, what: &str, prefix: &str, names: &[&str]) -> Result<usize> {
        let word = self.peek_word();
        let index = names.iter().position(|&name| name == word.strip_prefix(prefix).unwrap_or(word));
        let index = index.ok_or_else(|| self.unknown(what, names.iter().map(|name| format!("{prefix}{name}"))))?;
        self.word();
        Ok(index)
    }

    /// The bytes of the next token.
    pub fn token(&self) -> Range<usize> {
        let first = self.rest().chars().next().map_or(0, char::len_utf8);
        self.position..self.position + self.peek_word().len().max(first)
    }

    /// An error for a next token that is not `what`.
    #[cold]
    pub fn expected(&self, what: &str) -> SyntaxError {
        let message = match &self.line[self.token()] {
            "" => format!("expected {what}, but the line ends"),
            found => format!("expected {what}, not `{}`", found.escape_debug()),
        };
        SyntaxError::new(self.token(), message)
    }

    /// An error for a next word that is none of the `choices`.
    #[cold]
    pub fn unknown<T: AsRef<str>>(&self, what: &str, choices: impl IntoIterator<Item = T>) -> SyntaxError {
        let message = match self.peek_word() {
            "" => format!("the {what} is missing{}", suggest("", choices)),
            word => format!("unknown {what} `{word}`{}", suggest(word, choices)),
        };
        SyntaxError::new(self.token(), message)
    }
}
