//! NumPy's `.npy` files, versions 1 to 3, as its manual's page `numpy.lib.format` lays them out.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use wavetank_api::signature::Element;
use wavetank_object::Bytes;

use crate::output;

const MAGIC: &[u8] = b"\x93NUMPY";
/// Three times what NumPy reads by default. Written back, such a header still fits version 1.
const MAX_HEADER_BYTES: u32 = 32 << 10;
/// Arrays are copied in pieces of so many elements or bytes, since one may take most of the host's memory.
const PIECE: usize = 1 << 16;
/// The size of `complex256`.
const MAX_NUMBER_BYTES: usize = 32;

/// What a file says of its array.
#[derive(Clone, Debug)]
pub struct Header {
    pub element: Element,
    pub shape: Vec<usize>,
    pub fortran_order: bool,
    /// The list of fields, if the elements are records.
    fields: Option<String>,
}

/// What follows `'key':` in the text of a Python dictionary.
fn value_of<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    let (_, after) = text.rsplit_once(&format!("'{key}'")).or_else(|| text.rsplit_once(&format!("\"{key}\"")))?;
    Some(after.trim_start().strip_prefix(':')?.trim_start())
}

impl Header {
    pub fn new(element: Element, shape: Vec<usize>) -> Self {
        Self { element, shape, fortran_order: false, fields: None }
    }

    fn count(&self) -> Option<usize> {
        self.shape.iter().try_fold(1_usize, |count, &length| count.checked_mul(length))
    }

    /// The bytes of its array.
    pub fn size(&self) -> Result<usize> {
        self.count().and_then(|count| count.checked_mul(self.element.size)).context("its shape is too large")
    }

    /// Reads a header for `data` bytes, and says whether they are big-endian.
    fn parse(text: &str, data: usize) -> Option<(Self, bool)> {
        let lengths = value_of(text, "shape")?.strip_prefix('(')?.split_once(')')?.0.split(',').map(str::trim);
        let shape = lengths.filter(|length| !length.is_empty()).map(|length| length.trim_end_matches('L').parse().ok());
        let mut header = Self::new(Element { kind: 'V', size: 0 }, shape.collect::<Option<_>>()?);
        header.fortran_order = value_of(text, "fortran_order")?.starts_with("True");
        let description = value_of(text, "descr")?;
        if description.starts_with('[') {
            header.fields = Some(description[..=description.rfind(']')?].to_owned());
            header.element.size = data.checked_div(header.count()?).unwrap_or(0);
            return Some((header, description.contains("'>")));
        }
        let name = description.get(1..)?.split(['\'', '"']).next()?;
        let mut letters = name.trim_start_matches(['<', '>', '|', '=']).chars();
        header.element = Element { kind: letters.next()?, size: letters.as_str().parse::<u32>().unwrap_or(0) as usize };
        Some((header, name.starts_with('>')))
    }
}

/// The elements of a file's array.
pub struct Data {
    bytes: Bytes,
    /// The size of each number, if they are big-endian.
    swapped: Option<usize>,
}

impl Data {
    /// The little-endian bytes of some whole elements.
    pub fn get(&self, start: usize, length: usize) -> Cow<'_, [u8]> {
        let mut bytes = Cow::Borrowed(&self.bytes[start..][..length]);
        if let Some(size) = self.swapped {
            bytes.to_mut().chunks_mut(size).for_each(<[u8]>::reverse);
        }
        bytes
    }

    /// All of them, each piece with its offset.
    pub fn pieces(&self) -> impl Iterator<Item = (usize, Cow<'_, [u8]>)> {
        let (length, step) = (self.bytes.len(), PIECE * self.swapped.unwrap_or(1));
        (0..length).step_by(step).map(move |start| (start, self.get(start, step.min(length - start))))
    }
}

pub fn read(path: &Path) -> Result<(Header, Data)> {
    let file = wavetank_object::read_file(path)?;
    let (start, length) = match file.strip_prefix(MAGIC) {
        Some(&[1, _, a, b, ..]) => (10, u32::from_le_bytes([a, b, 0, 0])),
        Some(&[2 | 3, _, a, b, c, d, ..]) => (12, u32::from_le_bytes([a, b, c, d])),
        Some(_) => bail!("it is cut short, or of a version after 3"),
        None if file.starts_with(b"PK") => {
            bail!("it is an archive, as numpy.savez writes; save one array with numpy.save")
        }
        None => bail!("it is no .npy file; numpy.save writes one"),
    };
    ensure!(length <= MAX_HEADER_BYTES, "its header has {length} bytes, and the limit is {MAX_HEADER_BYTES}");
    let text = file.get(start..start + length as usize).context("it ends inside its header")?;
    let data = file.slice(start + text.len()..);
    let (header, big_endian) =
        Header::parse(&String::from_utf8_lossy(text), data.len()).context("its header is damaged")?;
    let Element { kind, size } = header.element;
    ensure!("biufcV".contains(kind), "it holds text, dates or Python objects, and not numbers");
    ensure!(kind == 'V' || size <= MAX_NUMBER_BYTES, "its header is damaged");
    let expected = header.size()?;
    ensure!(data.len() == expected, "its shape {:?} needs {expected} bytes, and it has {}", header.shape, data.len());
    let swapped = (big_endian && size > 1).then_some(if kind == 'c' { size / 2 } else { size });
    ensure!(swapped.is_none() || kind != 'V', "its records are big-endian");
    Ok((header, Data { bytes: data, swapped }))
}

/// Writes a file. `fill` puts into each piece the array's bytes from an offset on, which is a multiple of any number's size.
pub fn write(path: &Path, header: &Header, fill: impl Fn(usize, &mut [u8]) -> io::Result<()>) -> Result<()> {
    let Element { kind, size } = header.element;
    let description = header.fields.clone().unwrap_or(format!("'<{kind}{size}'"));
    let shape: String = header.shape.iter().map(|length| format!("{length}, ")).collect();
    let order = if header.fortran_order { "True" } else { "False" };
    let mut text = format!("{{'descr': {description}, 'fortran_order': {order}, 'shape': ({shape})}}");
    // The array starts at a multiple of 64 bytes, after a line's end.
    let length = (10 + text.len() + 1).next_multiple_of(64) - 10;
    text.extend(std::iter::repeat_n(' ', length - text.len() - 1).chain(['\n']));
    let start = [MAGIC, &[1, 0], &u16::try_from(length)?.to_le_bytes(), text.as_bytes()].concat();
    let (size, mut piece) = (header.size()?, vec![0; PIECE]);
    output::write_with(path, |mut file| {
        file.write_all(&start)?;
        (0..size).step_by(PIECE).try_for_each(|offset| {
            let piece = &mut piece[..PIECE.min(size - offset)];
            fill(offset, piece).and_then(|()| file.write_all(piece))
        })
    })
}
