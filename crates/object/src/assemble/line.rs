//! Lines of source without their comments, and messages that point into them.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use wavetank_isa::parse::SyntaxError;

/// A line of a file, or what a macro made of one.
#[derive(Clone)]
pub(super) struct Line {
    pub text: Rc<str>,
    pub file: Rc<Path>,
    /// From 1. Zero stands for the file as a whole.
    pub number: u32,
    /// The line that invoked the macro which this one is from.
    pub caller: Option<Rc<Line>>,
}

/// A line of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine {
    /// The file.
    pub file: PathBuf,
    /// From 1, or 0 for the file as a whole.
    pub number: u32,
}

/// An error or a warning. It prints as a compiler's does, with its line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// The cause.
    pub message: String,
    /// Where it is.
    pub line: SourceLine,
    /// That line, with any macro's arguments put in.
    pub text: String,
    /// The bytes of `text` that are at fault.
    pub span: Range<usize>,
    /// The invocations of the macros that the line is in, innermost first.
    pub invocations: Vec<SourceLine>,
}

/// Why a source does not assemble.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", errors.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n"))]
pub struct AssemblyError {
    /// The first errors. There is at least one.
    pub errors: Vec<Diagnostic>,
}

impl Diagnostic {
    /// The character at which the fault starts, from 1.
    pub fn column(&self) -> usize {
        1 + self.text.char_indices().take_while(|letter| letter.0 < self.span.start).count()
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const CONTEXT: usize = 120;
        let SourceLine { file, number } = &self.line;
        if *number == 0 {
            return write!(f, "{}: {}", file.display(), self.message);
        }
        writeln!(f, "{}:{number}:{}: {}", file.display(), self.column(), self.message)?;
        let shown = self.text.trim_end().char_indices().skip(self.column().saturating_sub(CONTEXT)).take(2 * CONTEXT);
        let text: String = shown.clone().map(|(_, letter)| if letter.is_control() { ' ' } else { letter }).collect();
        let indent = shown.clone().filter(|letter| letter.0 < self.span.start).count();
        let marks = "^".repeat(shown.filter(|letter| self.span.contains(&letter.0)).count().max(1));
        write!(f, "{number:5} | {text}\n      | {:indent$}{marks}", "")?;
        let mut invocations = self.invocations.iter().take(5);
        invocations.try_for_each(|line| write!(f, "\n      = in the macro at {}:{}", line.file.display(), line.number))
    }
}

impl Line {
    pub fn whole_file(file: &Rc<Path>) -> Self {
        Self { text: "".into(), file: file.clone(), number: 0, caller: None }
    }

    /// Its text without the space around it.
    pub fn span(&self) -> Range<usize> {
        let end = self.text.trim_end().len();
        end - self.text.trim().len()..end
    }

    /// Itself, and then the invocations that it is in.
    pub fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |line| line.caller.as_deref())
    }

    pub fn diagnostic(&self, error: SyntaxError) -> Diagnostic {
        let place = |line: &Self| SourceLine { file: line.file.to_path_buf(), number: line.number };
        Diagnostic {
            message: error.message.into_owned(),
            line: place(self),
            text: self.text.to_string(),
            span: error.span,
            invocations: self.chain().skip(1).map(place).collect(),
        }
    }
}

/// `text` without its comments. Those in its middle become spaces, so that columns stay true.
fn uncomment(text: &str, in_block: &mut bool) -> Rc<str> {
    let mut kept = String::new();
    let mut rest = if !*in_block && text.trim_ascii_start().starts_with('#') { "" } else { text };
    loop {
        if *in_block {
            let Some((comment, after)) = rest.split_once("*/") else { return kept.into() };
            kept.extend(comment.chars().map(|_| ' ').chain([' '; 2]));
            (rest, *in_block) = (after, false);
        }
        let bytes = rest.as_bytes();
        let mut at = 0;
        while at < bytes.len() {
            match (bytes[at], bytes.get(at + 1)) {
                (b';', _) | (b'/', Some(b'/' | b'*')) => break,
                (quote @ (b'"' | b'\''), _) => {
                    let mut escaped = false;
                    let closes = |&byte: &u8| {
                        let closes = byte == quote && !escaped;
                        escaped = byte == b'\\' && !escaped;
                        closes
                    };
                    at += bytes[at + 1..].iter().position(closes).map_or(bytes.len() - at, |length| length + 2);
                }
                _ => at += 1,
            }
        }
        match rest[at..].strip_prefix("/*") {
            Some(after) => {
                kept.extend([&rest[..at], "  "]);
                (rest, *in_block) = (after, true);
            }
            None if kept.is_empty() => return rest[..at].into(),
            None => return (kept + &rest[..at]).into(),
        }
    }
}

/// The lines of a file that hold more than comments.
pub(super) fn split(source: &str, file: &Rc<Path>) -> Result<Vec<Line>, Diagnostic> {
    let line = |text, number| Line { text, file: file.clone(), number, caller: None };
    let (mut lines, mut in_block, mut opener) = (Vec::new(), false, ("", 0));
    for (number, text) in (1..).zip(source.strip_prefix('\u{feff}').unwrap_or(source).lines()) {
        if !in_block || text.contains("*/") {
            opener = (text, number);
        }
        let kept = uncomment(text, &mut in_block);
        if !kept.trim_ascii().is_empty() {
            lines.push(line(kept, number));
        }
    }
    if in_block {
        let (text, number) = opener;
        let start = text.rfind("/*").unwrap_or(0);
        return Err(line(text.into(), number).diagnostic(SyntaxError::new(start..start + 2, "this has no `*/`")));
    }
    Ok(lines)
}
