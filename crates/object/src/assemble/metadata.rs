//! `.amdgpu_metadata`: YAML in the source, MessagePack in the code object.

use std::convert::Infallible;
use std::ops::Range;

use rmp::encode::{self, ByteBuf, ValueWriteError};
use saphyr_parser::{Event, Marker, Parser, ScalarStyle, Span};
use wavetank_isa::parse::{SyntaxError, suggest};

use super::line::Line;
use crate::ValueKind;

/// Real metadata nests five deep.
const DEPTH_LIMIT: usize = 32;

// The keys that LLVM's verifier, and so AMD's runtime, requires.
const KERNEL_KEYS: &str = ".name .symbol .kernarg_segment_size .group_segment_fixed_size .private_segment_fixed_size \
    .kernarg_segment_align .wavefront_size .sgpr_count .vgpr_count .max_flat_workgroup_size";
const ARGUMENT_KEYS: &str = ".size .offset .value_kind";
/// The keys whose values are text, however they look.
const TEXT_KEYS: [&str; 4] = [".name", ".symbol", ".type_name", ".value_kind"];

enum Value {
    Null,
    Boolean(bool),
    Integer(i128),
    Float(f64),
    Text(String),
    List(Vec<Node>),
    /// In the order of the keys, as LLVM writes them.
    Map(Vec<(String, Node)>),
}

struct Node {
    value: Value,
    span: Span,
}

/// A fault, and its place in the YAML.
type Fault = (Span, String);

pub struct Document {
    root: Node,
    /// The directive's line, and then the YAML's.
    lines: Vec<Line>,
}

fn scalar(text: &str) -> Value {
    let integer = match text.strip_prefix("0x") {
        Some(digits) => i128::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    };
    match (text, integer.filter(|value| (i64::MIN.into()..=u64::MAX.into()).contains(value))) {
        (_, Some(value)) => Value::Integer(value),
        ("" | "~" | "null", _) => Value::Null,
        ("true" | "True" | "TRUE", _) => Value::Boolean(true),
        ("false" | "False" | "FALSE", _) => Value::Boolean(false),
        _ if text.ends_with(|last: char| last.is_ascii_digit())
            && let Ok(value) = text.parse() =>
        {
            Value::Float(value)
        }
        _ => Value::Text(text.to_owned()),
    }
}

type Events<'a> = Parser<'a, saphyr_parser::StrInput<'a>>;

/// The next node, or `None` at the end of what holds it.
fn node(events: &mut Events<'_>, is_text: bool, depth: usize) -> Result<Option<Node>, Fault> {
    let (event, span) = loop {
        match events.next().transpose().map_err(|error| (Span::empty(*error.marker()), error.info().to_owned()))? {
            Some((Event::StreamStart | Event::DocumentStart(_), _)) => {}
            Some(event) => break event,
            None => return Ok(None),
        }
    };
    let value = match event {
        _ if depth > DEPTH_LIMIT => return Err((span, format!("metadata may nest {DEPTH_LIMIT} deep at most"))),
        Event::Scalar(text, ScalarStyle::Plain, _, tag)
            if !is_text && tag.as_ref().is_none_or(|tag| tag.suffix != "str") =>
        {
            scalar(&text)
        }
        Event::Scalar(text, ..) => Value::Text(text.into_owned()),
        Event::SequenceStart(..) => {
            Value::List(std::iter::from_fn(|| node(events, false, depth + 1).transpose()).collect::<Result<_, _>>()?)
        }
        Event::MappingStart(..) => {
            let mut entries = Vec::new();
            while let Some(key) = node(events, true, depth + 1)? {
                let Value::Text(name) = key.value else { return Err((key.span, "a key must be text".into())) };
                let value = node(events, TEXT_KEYS.contains(&name.as_str()), depth + 1)?;
                entries.extend(value.map(|value| (name, value)));
            }
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            if let Some(twice) = entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
                return Err((twice[1].1.span, format!("`{}` is given twice", twice[1].0)));
            }
            Value::Map(entries)
        }
        Event::Alias(_) => return Err((span, "metadata cannot have aliases".into())),
        _ => return Ok(None),
    };
    Ok(Some(Node { value, span }))
}

impl Node {
    fn get(&self, key: &str) -> Option<&Self> {
        let Value::Map(entries) = &self.value else { return None };
        entries.iter().find(|entry| entry.0 == key).map(|entry| &entry.1)
    }

    fn items(&self, key: &str) -> Result<&[Self], Fault> {
        match self.get(key) {
            Some(Self { value: Value::List(items), .. }) => Ok(items),
            Some(other) => Err((other.span, format!("`{key}` must be a list"))),
            None => Ok(&[]),
        }
    }

    fn require(&self, what: &str, keys: &str) -> Result<(), Fault> {
        let missing: Vec<_> = keys.split_whitespace().filter(|key| self.get(key).is_none()).collect();
        if !missing.is_empty() {
            return Err((self.span, format!("{what} lacks {}", missing.join(", "))));
        }
        let numbers = keys.split_whitespace().filter(|key| key.starts_with('.') && !TEXT_KEYS.contains(key));
        let mut numbers = numbers.filter_map(|key| Some((key, self.get(key)?)));
        match numbers.find(|(_, node)| !matches!(node.value, Value::Integer(0..=0xffff_ffff))) {
            Some((key, node)) => Err((node.span, format!("`{key}` must be a whole number"))),
            None => Ok(()),
        }
    }

    fn text(&self) -> &str {
        if let Value::Text(text) = &self.value { text } else { "" }
    }

    fn write(&self, out: &mut ByteBuf) -> Result<(), ValueWriteError<Infallible>> {
        match &self.value {
            Value::Null => encode::write_nil(out).map_err(ValueWriteError::InvalidMarkerWrite),
            Value::Boolean(value) => encode::write_bool(out, *value).map_err(ValueWriteError::InvalidMarkerWrite),
            Value::Integer(value @ ..0) => encode::write_sint(out, *value as i64).map(drop),
            Value::Integer(value) => encode::write_uint(out, *value as u64).map(drop),
            Value::Float(value) => encode::write_f64(out, *value),
            Value::Text(text) => encode::write_str(out, text),
            Value::List(items) => {
                encode::write_array_len(out, items.len() as u32)?;
                items.iter().try_for_each(|item| item.write(out))
            }
            Value::Map(entries) => {
                encode::write_map_len(out, entries.len() as u32)?;
                entries.iter().try_for_each(|(key, value)| encode::write_str(out, key).and_then(|()| value.write(out)))
            }
        }
    }
}

fn locate(lines: &[Line], (span, message): Fault) -> (Line, SyntaxError) {
    let line = &lines[span.start.line().min(lines.len() - 1)];
    let offset = |mark: Marker| line.text.char_indices().nth(mark.col()).map_or(line.text.len(), |letter| letter.0);
    let end = if span.end.line() == span.start.line() { span.end } else { span.start };
    let span: Range<usize> = offset(span.start)..offset(end);
    (line.clone(), SyntaxError::new(span, message))
}

impl Document {
    pub fn parse(directive: &Line, body: &[Line]) -> Result<Self, (Line, SyntaxError)> {
        let lines = [std::slice::from_ref(directive), body].concat();
        let text: String = body.iter().flat_map(|line| [&*line.text, "\n"]).collect();
        match node(&mut Parser::new_from_str(&text), false, 0) {
            Ok(Some(root)) => Ok(Self { root, lines }),
            Ok(None) => Err((directive.clone(), SyntaxError::new(directive.span(), "this metadata is empty"))),
            Err(fault) => Err(locate(&lines, fault)),
        }
    }

    /// Checks what a runtime relies on, and gives the MessagePack. `descriptors` names those that the source has.
    pub fn encode(&self, descriptors: &[String]) -> Result<Vec<u8>, (Line, SyntaxError)> {
        self.check(descriptors).map_err(|fault| locate(&self.lines, fault))?;
        let mut out = ByteBuf::new();
        let Ok(()) = self.root.write(&mut out);
        let bytes = out.into_vec();
        match crate::Metadata::default().add_note(&bytes) {
            Ok(()) => Ok(bytes),
            Err(error) => Err((self.lines[0].clone(), SyntaxError::new(self.lines[0].span(), error.to_string()))),
        }
    }

    fn check(&self, descriptors: &[String]) -> Result<(), Fault> {
        self.root.require("the metadata", "amdhsa.version amdhsa.kernels")?;
        for kernel in self.root.items("amdhsa.kernels")? {
            kernel.require("this kernel", KERNEL_KEYS)?;
            if let Some(symbol) =
                kernel.get(".symbol").filter(|symbol| !descriptors.iter().any(|own| own == symbol.text()))
            {
                let choices = suggest(symbol.text(), descriptors);
                return Err((symbol.span, format!("no descriptor is called `{}`{choices}", symbol.text())));
            }
            for argument in kernel.items(".args")? {
                argument.require("this argument", ARGUMENT_KEYS)?;
                if let Some(kind) = argument.get(".value_kind").filter(|kind| !ValueKind::NAMES.contains(&kind.text()))
                {
                    let choices = suggest(kind.text(), ValueKind::NAMES);
                    return Err((kind.span, format!("unknown kind of value `{}`{choices}", kind.text())));
                }
            }
        }
        Ok(())
    }

    /// Whether a kernel with this descriptor is described.
    pub fn describes(&self, descriptor: &str) -> bool {
        let kernels = self.root.items("amdhsa.kernels").unwrap_or_default();
        kernels.iter().any(|kernel| kernel.get(".symbol").is_some_and(|symbol| symbol.text() == descriptor))
    }
}
