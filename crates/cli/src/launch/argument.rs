//! A kernel's arguments: from the command line, through the types that the kernel declares, to a block of bytes.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use wavetank_api::{Buffer, Gpu, MemoryKind};
use wavetank_isa::Processor;
use wavetank_isa::parse::suggest;
use wavetank_object::{Kernel, ValueKind};

use super::element::{Element, integer};
use super::npy::{self, Header};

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

/// What a kernel says of one parameter.
#[derive(Default)]
struct Parameter {
    /// Its offset and its size, unless the metadata is silent.
    place: Option<(usize, usize)>,
    is_pointer: Option<bool>,
    name: Option<String>,
    declared: Option<String>,
}

/// The types of the parameters in a demangled name.
fn declared_types(signature: &str) -> Vec<&str> {
    let (mut depth, mut end, mut types) = (0, signature.len().saturating_sub(1), Vec::new());
    for (at, letter) in signature.char_indices().rev().take_while(|_| signature.ends_with(')')) {
        depth += i32::from(")>".contains(letter)) - i32::from("(<".contains(letter));
        if depth == 0 || depth == 1 && letter == ',' {
            types.insert(0, signature[at + 1..end].trim());
            end = at;
        }
        if depth == 0 {
            break;
        }
    }
    types
}

fn parameters(kernel: &Kernel) -> Vec<Parameter> {
    let signature = kernel.demangled_name();
    let types = Some(declared_types(&signature)).filter(|types| types.len() == kernel.explicit_args().count());
    let parameter = |(index, argument): (usize, &wavetank_object::Argument)| Parameter {
        place: Some((argument.offset as usize, argument.size as usize)),
        is_pointer: Some(argument.kind == ValueKind::GlobalBuffer),
        name: argument.name.clone(),
        declared: types.as_ref().map(|types| types[index].to_owned()).or(argument.type_name.clone()),
    };
    kernel.explicit_args().enumerate().map(parameter).collect()
}

impl Parameter {
    /// The type of the number that it is, or that it points to.
    fn element(&self) -> Option<Element> {
        let bare = self.declared.as_ref()?.replacen('*', " ", 1);
        let words = bare.split_whitespace().filter(|word| !["const", "volatile", "restrict"].contains(word));
        Element::named(&words.collect::<Vec<_>>().join(" "))
    }

    fn size(&self) -> Option<usize> {
        self.place.map(|place| place.1)
    }

    fn number(&self, stated: Option<Element>, text: &str) -> Result<Vec<u8>> {
        ensure!(self.is_pointer != Some(true) || integer(text) == Some(0), "expected a .npy file or `null`, not a number");
        let kind = if integer(text).is_some() { 'i' } else { 'f' };
        let declared = self.element().filter(|_| self.is_pointer != Some(true));
        let element = stated.or(declared).unwrap_or(Element { kind, size: self.size().unwrap_or(4) });
        match Element::names().any(|name| Element::named(name) == Some(element)) {
            true => element.encode(text),
            // Padding, as hand-written kernels have.
            false if integer(text) == Some(0) => Ok(vec![0; element.size]),
            false => bail!("expected {} bytes, which a .npy file can give", element.size),
        }
    }

    fn check(&self, path: &Path, header: &Header) -> Result<()> {
        let path = path.display();
        if let Some(expected) = self.element().filter(|expected| !expected.admits(header.element)) {
            bail!("{path} holds {}, not {expected}; convert it with astype, or write raw:{path}", header.element);
        }
        ensure!(
            !header.fortran_order || header.shape.iter().filter(|&&length| length > 1).count() < 2,
            "{path} is in Fortran order, as a transposed array is saved; save numpy.ascontiguousarray of it, or write \
             raw:{path} to pass it column by column"
        );
        Ok(())
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.declared, self.is_pointer, self.size()) {
            (Some(declared), ..) => f.write_str(declared),
            (_, Some(false), Some(size)) => write!(f, "{size} bytes"),
            (_, Some(_), _) => f.write_str("pointer"),
            _ => f.write_str("not described"),
        }?;
        self.name.iter().try_for_each(|name| write!(f, " {name}"))
    }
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
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty() && !folder.is_dir());
        folder.map_or(Ok(()), |folder| Err(anyhow::anyhow!("there is no folder {}", folder.display())))?;
        Ok(Self { path: path.to_owned(), header, buffer: gpu.allocate(size.max(1), MemoryKind::Device)?, size, is_saved })
    }

    /// Writes it to its file, if it is an output. With a `processor`, that goes before the extension.
    pub fn save(&self, processor: Option<Processor>) -> Result<()> {
        if !self.is_saved {
            return Ok(());
        }
        let path = processor.map_or(self.path.clone(), |processor| self.path.with_extension(format!("{processor}.npy")));
        let mut data = vec![0; self.size];
        self.buffer.read(0, &mut data)?;
        npy::write(&path, &self.header, &data).with_context(|| format!("cannot write {}", path.display()))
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
    // Hand-written kernels often describe a pointer as a value of 8 bytes.
    let by_value = parameter.is_pointer == Some(false) && (parameter.size() != Some(8) || parameter.declared.is_some());
    let array = match argument {
        Argument::Number(stated, text) => return parameter.number(*stated, text),
        Argument::Input { path, is_saved, is_checked } => {
            let (header, data) = npy::read(path).with_context(|| format!("cannot read {}", path.display()))?;
            if *is_checked {
                parameter.check(path, &header)?;
            }
            if by_value && !is_saved {
                return Ok(data.to_vec());
            }
            let array = Array::new(gpu, path, header, *is_saved)?;
            array.buffer.write(0, &data)?;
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_come_from_the_last_parentheses() {
        assert_eq!(declared_types("void f<(a)1>(P<int, 2>, float const*, int (*)(int))"), ["P<int, 2>", "float const*", "int (*)(int)"]);
        assert!(declared_types("plain").is_empty());
    }
}
