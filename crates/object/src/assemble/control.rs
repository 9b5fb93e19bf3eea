//! Goes through the lines: labels, conditions, repetitions, macros and included files.

use std::rc::Rc;

use wavetank_isa::parse::{Cursor, Result, SyntaxError};

use super::line::{self, Line};
use super::macros::{Macro, split_arguments, substitute};
use super::{Assembler, ERROR_LIMIT, SOURCE_LIMIT, directive, metadata};

/// How deeply macros, repetitions and included files may nest.
const DEPTH_LIMIT: usize = 100;
/// What a line counts for, beside its text.
const LINE_COST: usize = 16;

/// The directives that this module reads, beside the conditions.
pub const DIRECTIVES: &str = ".macro .endm .exitm .purgem .altmacro .noaltmacro .rept .irp .irpc .endr .include .end \
    .if .ifdef .ifndef .ifb .ifnb .ifc .ifnc .elseif .else .endif .amdgpu_metadata";

#[derive(Default)]
pub struct Budget {
    spent: usize,
    /// Nothing more is to be read: of the source, or of the innermost macro or repetition.
    ended: bool,
    leaving_macro: bool,
}

/// An `.if` that has not ended.
struct Condition<'a> {
    line: &'a Line,
    holds: bool,
    /// No later branch can be taken.
    settled: bool,
    in_else: bool,
}

/// Takes a label and its colon, if they come next.
fn label<'a>(cursor: &mut Cursor<'a>) -> Option<&'a str> {
    let mut ahead = *cursor;
    let name = if ahead.peek() == Some(b'"') { ahead.quoted().ok()? } else { ahead.word() };
    (!name.is_empty() && ahead.eat(":")).then(|| *cursor = ahead).map(|()| name)
}

/// Takes the lines up to the one of `ends` that belongs to the block which is open.
fn block<'a>(rest: &mut &'a [Line], starts: &[&str], ends: &[&str]) -> Option<&'a [Line]> {
    let mut depth = 1;
    let length = rest.iter().position(|line| {
        let word = Cursor::new(&line.text).peek_word();
        depth += i32::from(starts.contains(&word)) - i32::from(ends.contains(&word));
        depth == 0
    });
    let body = length.map(|length| &rest[..length]);
    *rest = length.map_or(&[], |length| &rest[length + 1..]);
    body
}

fn cost(lines: &[Line]) -> usize {
    lines.iter().map(|line| LINE_COST + line.text.len()).sum::<usize>() + LINE_COST
}

impl Assembler<'_> {
    fn stops(&self) -> bool {
        self.budget.ended || self.budget.leaving_macro || self.errors.len() >= ERROR_LIMIT
    }

    pub(super) fn run(&mut self, mut rest: &[Line], depth: usize) {
        let mut conditions = Vec::new();
        while let Some(line) = rest.split_off_first() {
            if self.stops() {
                return;
            }
            let result = self.line(line, &mut rest, &mut conditions, depth);
            self.report(line, result);
        }
        if let Some(open) = conditions.pop().filter(|_| !self.stops()) {
            self.fail(open.line, "this has no `.endif`");
        }
    }

    fn line<'a>(
        &mut self,
        line: &'a Line,
        rest: &mut &[Line],
        conditions: &mut Vec<Condition<'a>>,
        depth: usize,
    ) -> Result<()> {
        let mut cursor = Cursor::new(&line.text);
        let active = conditions.last().is_none_or(|condition| condition.holds);
        let (start, word) = loop {
            let start = cursor;
            let word = cursor.word();
            if !matches!(cursor.peek(), Some(b':' | b'"')) {
                break (start, word);
            }
            let mut ahead = start;
            let Some(name) = label(&mut ahead) else { break (start, word) };
            cursor = ahead;
            if active {
                self.unit.define_label(name).map_err(|cause| SyntaxError::new(start.token(), cause))?;
            }
        };
        match word {
            _ if start.is_at_end() => Ok(()),
            _ if word.starts_with(".if") => {
                let holds = if active { self.test(start, &mut cursor) } else { Ok(false) };
                let settled = !active || holds != Ok(false);
                conditions.push(Condition { line, holds: holds == Ok(true), settled, in_else: false });
                holds.map(drop)
            }
            ".elseif" | ".else" | ".endif" => {
                let open = conditions.pop().filter(|open| !open.in_else || word == ".endif");
                let open = open.ok_or(SyntaxError::new(start.token(), "this belongs to no `.if`"))?;
                let holds =
                    if word == ".elseif" && !open.settled { self.test(start, &mut cursor) } else { Ok(!open.settled) };
                if word != ".endif" {
                    let settled = open.settled || holds != Ok(false);
                    conditions.push(Condition { holds: holds == Ok(true), settled, in_else: word == ".else", ..open });
                }
                holds.map(drop)
            }
            _ if !active => Ok(()),
            _ if !word.is_empty() && cursor.eat("=") => self.assign(start, &mut cursor),
            _ if let Some(found) = self.macros.get(word) => self.invoke(&found, line, start, cursor, depth),
            _ if word.starts_with('.') => self.control(line, start, cursor, rest, depth),
            _ => self.instruction(line, start),
        }
    }

    /// Whether the condition of the directive at `start` holds.
    fn test(&mut self, start: Cursor<'_>, cursor: &mut Cursor<'_>) -> Result<bool> {
        let mut number = || cursor.number(&mut self.unit, i64::MIN..=i64::MAX);
        let holds = match start.peek_word() {
            ".if" | ".elseif" | ".ifne" => number()? != 0,
            ".ifeq" => number()? == 0,
            ".ifgt" => number()? > 0,
            ".ifge" => number()? >= 0,
            ".iflt" => number()? < 0,
            ".ifle" => number()? <= 0,
            word @ (".ifdef" | ".ifndef" | ".ifnotdef") => self.unit.is_defined(cursor.name()?) == (word == ".ifdef"),
            word @ (".ifb" | ".ifnb") => return Ok(cursor.is_at_end() == (word == ".ifb")),
            word @ (".ifc" | ".ifnc" | ".ifeqs" | ".ifnes") => {
                let (left, right) = cursor.rest().split_once(',').ok_or_else(|| cursor.expected("two strings"))?;
                return Ok((left.trim() == right.trim()) == matches!(word, ".ifc" | ".ifeqs"));
            }
            _ => return Err(directive::unknown(start)),
        };
        cursor.expect_end().map(|()| holds)
    }

    /// Counts lines that are about to be made at `depth`.
    fn spend(&mut self, start: Cursor<'_>, cost: usize, depth: usize) -> Result<()> {
        self.budget.spent = self.budget.spent.saturating_add(cost);
        let cause = if depth >= DEPTH_LIMIT {
            format!("macros, repetitions and included files may nest {DEPTH_LIMIT} deep at most")
        } else if self.budget.spent > SOURCE_LIMIT {
            format!("macros, repetitions and included files may make {} MiB of source at most", SOURCE_LIMIT >> 20)
        } else {
            return Ok(());
        };
        self.budget.ended = true;
        Err(SyntaxError::new(start.token(), cause))
    }

    /// Runs `body` with `arguments` put in.
    fn expand(
        &mut self,
        start: Cursor<'_>,
        body: &[Line],
        arguments: &[(&str, &str)],
        caller: Option<Rc<Line>>,
        depth: usize,
    ) -> Result<()> {
        let mut lines = Vec::with_capacity(body.len());
        self.spend(start, LINE_COST + arguments.iter().map(|(_, value)| 1 + value.len()).sum::<usize>(), depth)?;
        for line in body {
            let text = substitute(&line.text, arguments, &self.macros, SOURCE_LIMIT.saturating_sub(self.budget.spent));
            self.spend(start, LINE_COST + text.len().max(line.text.len()), depth)?;
            lines.push(Line { text, caller: caller.clone().or_else(|| line.caller.clone()), ..line.clone() });
        }
        self.run(&lines, depth + 1);
        Ok(())
    }

    fn invoke(
        &mut self,
        found: &Macro,
        line: &Line,
        start: Cursor<'_>,
        cursor: Cursor<'_>,
        depth: usize,
    ) -> Result<()> {
        let values = found.bind(cursor, self.macros.alternate, &mut self.unit)?;
        let counts = self.macros.count(found).map(|count| count.to_string());
        let mut arguments: Vec<_> = found.names().zip(values.iter().map(String::as_str)).collect();
        arguments.extend([("@", counts[0].as_str()), ("+", counts[1].as_str())]);
        self.expand(start, &found.body, &arguments, Some(Rc::new(line.clone())), depth)?;
        self.budget.leaving_macro = false;
        Ok(())
    }

    fn control(
        &mut self,
        line: &Line,
        start: Cursor<'_>,
        mut cursor: Cursor<'_>,
        rest: &mut &[Line],
        depth: usize,
    ) -> Result<()> {
        let word = start.peek_word();
        let unended = |end: &str| SyntaxError::new(start.token(), format!("this has no `{end}`"));
        match word {
            ".macro" => {
                let body = block(rest, &[".macro"], &[".endm", ".endmacro"]).ok_or_else(|| unended(".endm"))?;
                return self.macros.define(cursor, body);
            }
            ".rept" | ".rep" | ".irp" | ".irpc" => {
                let body =
                    block(rest, &[".rept", ".rep", ".irp", ".irpc"], &[".endr"]).ok_or_else(|| unended(".endr"))?;
                let result = self.repeat(start, cursor, body, depth);
                self.budget.leaving_macro = false;
                return result;
            }
            ".amdgpu_metadata" => {
                let body =
                    block(rest, &[], &[".end_amdgpu_metadata"]).ok_or_else(|| unended(".end_amdgpu_metadata"))?;
                if self.metadata.is_some() {
                    return Err(SyntaxError::new(start.token(), "a code object has only one block of metadata"));
                }
                match metadata::Document::parse(line, body) {
                    Ok(document) => self.metadata = Some(document),
                    Err((line, error)) => self.report(&line, Err(error)),
                }
            }
            ".endm" | ".endmacro" | ".endr" | ".end_amdgpu_metadata" => {
                return Err(SyntaxError::new(start.token(), "this ends nothing"));
            }
            ".exitm" if line.caller.is_none() => return Err(SyntaxError::new(start.token(), "this is in no macro")),
            ".exitm" => self.budget.leaving_macro = true,
            ".purgem" => self.macros.purge(&mut cursor)?,
            ".altmacro" | ".noaltmacro" => self.macros.alternate = word == ".altmacro",
            ".end" => self.budget.ended = true,
            ".include" => self.include(line, start, &mut cursor, depth)?,
            _ => self.directive(line, start, &mut cursor)?,
        }
        cursor.expect_end()
    }

    fn repeat(&mut self, start: Cursor<'_>, mut cursor: Cursor<'_>, body: &[Line], depth: usize) -> Result<()> {
        let word = start.peek_word();
        if word.starts_with(".rep") {
            let count = cursor.number(&mut self.unit, 0..=i64::MAX)? as usize;
            cursor.expect_end()?;
            self.spend(start, cost(body).saturating_mul(count), depth)?;
            let counts = body.iter().any(|line| line.text.contains("\\+"));
            for index in 0..count {
                match (self.stops(), counts) {
                    (true, _) => break,
                    (_, true) => self.expand(start, body, &[("+", &index.to_string())], None, depth)?,
                    (_, false) => self.run(body, depth + 1),
                }
            }
            return Ok(());
        }
        let name = cursor.name()?;
        cursor.eat(",");
        let values: Vec<_> = if word == ".irp" {
            split_arguments(cursor.rest(), false).into_iter().map(|span| &cursor.rest()[span]).collect()
        } else {
            cursor.rest().trim().trim_matches('"').split_inclusive(|_| true).collect()
        };
        for (index, value) in values.into_iter().enumerate() {
            if !self.stops() {
                self.expand(start, body, &[(name, value), ("+", &index.to_string())], None, depth)?;
            }
        }
        Ok(())
    }

    fn include(&mut self, line: &Line, start: Cursor<'_>, cursor: &mut Cursor<'_>, depth: usize) -> Result<()> {
        let at = cursor.position();
        let name = cursor.quoted()?;
        let fail = |cause: String| SyntaxError::new(cursor.since(at), format!("cannot read {name}: {cause}"));
        let folders = line.file.parent().into_iter().chain(self.options.include_folders.iter().map(AsRef::as_ref));
        let path = folders.map(|folder| folder.join(name)).chain([name.into()]).find(|path| path.is_file());
        let path = path.ok_or_else(|| fail("it is neither beside this file nor in an include folder".into()))?;
        let size = path.metadata().map_err(|error| fail(error.to_string()))?.len();
        self.spend(start, (size as usize).saturating_add(LINE_COST), depth)?;
        let source = std::fs::read(&path).map_err(|error| fail(error.to_string()))?;
        match line::split(&String::from_utf8_lossy(&source), &path.into()) {
            Ok(lines) => self.run(&lines, depth + 1),
            Err(error) => self.errors.push(error),
        }
        Ok(())
    }
}
