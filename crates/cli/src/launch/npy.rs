//! NumPy's `.npy` files, versions 1 to 3, as its manual's page `numpy.lib.format` lays them out.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use wavetank_object::Bytes;

use wavetank_api::signature::Element;

const MAGIC: &[u8] = b"\x93NUMPY";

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

/// Reads a file. The array comes little-endian.
pub fn read(path: &Path) -> Result<(Header, Bytes)> {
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
    let text = file.get(start..start + length as usize).context("it ends inside its header")?;
    let data = file.slice(start + text.len()..);
    let (header, big_endian) =
        Header::parse(&String::from_utf8_lossy(text), data.len()).context("its header is damaged")?;
    let Element { kind, size } = header.element;
    ensure!("biufcV".contains(kind), "it holds text, dates or Python objects, and not numbers");
    let expected = header.size()?;
    ensure!(data.len() == expected, "its shape {:?} needs {expected} bytes, and it has {}", header.shape, data.len());
    if !big_endian || size < 2 {
        return Ok((header, data));
    }
    ensure!(kind != 'V', "its records are big-endian");
    let mut data = data.to_vec();
    data.chunks_mut(if kind == 'c' { size / 2 } else { size }).for_each(<[u8]>::reverse);
    Ok((header, data.into()))
}

pub fn write(path: &Path, header: &Header, data: &[u8]) -> Result<()> {
    let Element { kind, size } = header.element;
    let description = header.fields.clone().unwrap_or(format!("'<{kind}{size}'"));
    let shape: String = header.shape.iter().map(|length| format!("{length}, ")).collect();
    let order = if header.fortran_order { "True" } else { "False" };
    let mut text = format!("{{'descr': {description}, 'fortran_order': {order}, 'shape': ({shape})}}");
    // The array starts at a multiple of 64 bytes, after a line's end.
    let length = (10 + text.len() + 1).next_multiple_of(64) - 10;
    text.extend(std::iter::repeat_n(' ', length - text.len() - 1).chain(['\n']));
    let start = [MAGIC, &[1, 0], &u16::try_from(length)?.to_le_bytes(), text.as_bytes()].concat();
    Ok(wavetank_api::files::write_with(path, |mut file| file.write_all(&start).and_then(|()| file.write_all(data)))?)
}
