//! A kernel's arguments: from the command line, through the types that the kernel declares, to a block of bytes.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::{fmt, io};

use anyhow::{Context, Result, bail, ensure};
use wavetank_api::signature::{Element, Parameter, parameters};
use wavetank_api::{Buffer, Gpu, MemoryKind};
use wavetank_isa::Processor;
use wavetank_isa::parse::suggest;
use wavetank_object::Kernel;

use super::number::{encode, integer};
use crate::npy::{self, Header};

/// The most that a code object may declare for all of a kernel's arguments.
const MAX_VALUE_BYTES: usize = 1 << 20;

pub const HELP: &str = "\
Each ARG is one of:
  FILE.npy                 an array that the kernel gets a pointer to; for a struct passed by value, its bytes
  out:FILE.npy:TYPE:SHAPE  a new array, saved afterwards, such as out:c.npy:f32:128x64
  inout:FILE.npy           an array that is saved afterwards, in the same file
  raw:FILE.npy             an array whose type and order are not checked
  null                     a null pointer
  7, 0x10, -0.5, f16:1.5   a number, of the type that the kernel declares or of the TYPE before it

A TYPE is one of i8, u8, i16, u16, i32, u32, i64, u64, f16, bf16, f32, f64 and bool.
Exits with 66 after a finding of severity `error`.";

/// An argument, as it is written.
#[derive(Clone, Debug)]
pub enum Argument {
    Input { path: PathBuf, is_saved: bool, is_checked: bool },
    Output { path: PathBuf, header: Header },
    Null,
    Number(Option<Element>, String),
}

fn element(name: &str) -> Result<Element> {
    Element::named(name).with_context(|| format!("unknown type `{name}`{}", suggest(name, Element::names())))
}

impl FromStr for Argument {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let input = |path: &str, is_saved, is_checked| Self::Input { path: path.into(), is_saved, is_checked };
        let is_number = |text: &str| integer(text).is_some() || text.parse::<f64>().is_ok();
        Ok(match text.split_once(':') {
            Some(("out", rest)) => {
                let [shape, name, path] = rest.rsplitn(3, ':').collect::<Vec<_>>()[..] else {
                    bail!("expected out:FILE:TYPE:SHAPE, such as out:c.npy:f32:128x64")
                };
                let shape = shape.split(['x', ',']).map(str::parse).collect::<Result<_, _>>();
                let header = Header::new(element(name)?, shape.ok().context("expected a shape such as 128x64")?);
                Self::Output { path: path.into(), header }
            }
            Some(("inout", path)) => input(path, true, true),
            Some(("raw", path)) => input(path, false, false),
            Some((name, number)) if is_number(number) => Self::Number(Some(element(name)?), number.to_owned()),
            _ if text == "null" => Self::Null,
            _ if is_number(text) => Self::Number(None, text.to_owned()),
            _ => input(text, false, true),
        })
    }
}

fn number(parameter: &Parameter, stated: Option<Element>, text: &str) -> Result<Vec<u8>> {
    ensure!(
        parameter.is_pointer != Some(true) || integer(text) == Some(0),
        "expected a .npy file or `null`, not a number"
    );
    let kind = if integer(text).is_some() { 'i' } else { 'f' };
    let declared = parameter.element().filter(|_| parameter.is_pointer != Some(true));
    let element = stated.or(declared).unwrap_or(Element { kind, size: parameter.size().unwrap_or(4) });
    match Element::names().any(|name| Element::named(name) == Some(element)) {
        true => encode(element, text),
        // Padding, as hand-written kernels have.
        false if integer(text) == Some(0) => Ok(vec![0; element.size]),
        false => bail!("expected {} bytes, which a .npy file can give", element.size),
    }
}

fn check(parameter: &Parameter, path: &Path, header: &Header) -> Result<()> {
    let path = path.display();
    if let Some(expected) = parameter.element().filter(|expected| !expected.admits(header.element)) {
        bail!("{path} holds {}, not {expected}; convert it with astype, or write raw:{path}", header.element);
    }
    ensure!(
        !header.fortran_order || header.shape.iter().filter(|&&length| length > 1).count() < 2,
        "{path} is in Fortran order, as a transposed array is saved; save numpy.ascontiguousarray of it, or write \
             raw:{path} to pass it column by column"
    );
    Ok(())
}

/// An array on the GPU.
pub struct Array {
    path: PathBuf,
    header: Header,
    buffer: Buffer,
    size: usize,
    is_saved: bool,
}

impl Array {
    fn new(gpu: &Gpu, path: &Path, header: Header, is_saved: bool) -> Result<Self> {
        let size = header.size()?;
        if let Some(folder) = path.parent().filter(|folder| !folder.as_os_str().is_empty() && !folder.is_dir()) {
            bail!("there is no folder {}", folder.display());
        }
        Ok(Self {
            path: path.to_owned(),
            header,
            buffer: gpu.allocate(size.max(1), MemoryKind::Device)?,
            size,
            is_saved,
        })
    }

    /// Writes it to its file, if it is an output. With a `processor`, that goes before the extension.
    pub fn save(&self, processor: Option<Processor>) -> Result<()> {
        if !self.is_saved {
            return Ok(());
        }
        let path =
            processor.map_or(self.path.clone(), |processor| self.path.with_extension(format!("{processor}.npy")));
        npy::write(&path, &self.header, |offset, piece| self.buffer.read(offset, piece).map_err(io::Error::other))
    }
}

impl fmt::Display for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (path, Header { element, shape, .. }) = (self.path.display(), &self.header);
        write!(f, "{path} is {element} {shape:?}: {} bytes at {:#x}", self.size, self.buffer.address())
    }
}

/// The bytes of one argument.
fn bytes(gpu: &Gpu, parameter: &Parameter, argument: &Argument, arrays: &mut Vec<Array>) -> Result<Vec<u8>> {
    let by_value = parameter.is_value();
    let array = match argument {
        Argument::Number(stated, text) => return number(parameter, *stated, text),
        Argument::Input { path, is_saved, is_checked } => {
            let (header, data) = npy::read(path).with_context(|| format!("cannot read {}", path.display()))?;
            if *is_checked {
                check(parameter, path, &header)?;
            }
            if by_value && !is_saved {
                let size = header.size()?;
                ensure!(size <= MAX_VALUE_BYTES, "this is passed by value, and {} has {size} bytes", path.display());
                return Ok(data.get(0, size).into_owned());
            }
            let array = Array::new(gpu, path, header, *is_saved)?;
            data.pieces().try_for_each(|(offset, piece)| array.buffer.write(offset, &piece))?;
            array
        }
        Argument::Output { path, header } => {
            if let Some(expected) = parameter.element().filter(|expected| !expected.admits(header.element)) {
                bail!("the kernel writes {expected}, not {}", header.element);
            }
            let array = Array::new(gpu, path, header.clone(), true)?;
            array.buffer.leave_uninitialized();
            array
        }
        Argument::Null if !by_value => return Ok(vec![0; 8]),
        Argument::Null => bail!("expected a value, not a pointer"),
    };
    ensure!(!by_value, "this is passed by value, so it cannot be an output");
    let address = array.buffer.address().to_le_bytes();
    arrays.push(array);
    Ok(address.to_vec())
}

/// Puts the arrays on the GPU, and lays out the block of arguments.
pub fn prepare(gpu: &Gpu, kernel: &Kernel, arguments: &[Argument]) -> Result<(Vec<u8>, Vec<Array>)> {
    let name = wavetank_object::demangle_without_parameters(&kernel.name);
    let mut parameters = parameters(kernel);
    if kernel.metadata.args.is_empty() && kernel.metadata.kernarg_segment_size > 0 {
        parameters.resize_with(arguments.len(), Parameter::default);
    }
    if parameters.len() != arguments.len() {
        let list: Vec<_> = parameters.iter().map(Parameter::to_string).collect();
        bail!("{name} takes {} arguments ({}), not {}", list.len(), list.join(", "), arguments.len());
    }
    let (mut block, mut arrays) = (Vec::new(), Vec::new());
    for (number, (parameter, argument)) in (1..).zip(parameters.iter().zip(arguments)) {
        let which = || format!("argument {number} of {name} ({parameter})");
        let bytes = bytes(gpu, parameter, argument, &mut arrays).with_context(which)?;
        let (offset, size) = parameter.place.unwrap_or((block.len().next_multiple_of(bytes.len().max(1)), bytes.len()));
        ensure!(bytes.len() == size, "{}: expected {size} bytes, not {}", which(), bytes.len());
        block.resize(block.len().max(offset + size), 0);
        block[offset..][..size].copy_from_slice(&bytes);
    }
    Ok((block, arrays))
}
