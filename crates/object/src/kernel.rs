//! A kernel: its descriptor, joined with what the metadata says of it.

use std::collections::HashMap;

use crate::symbol::DESCRIPTOR_SUFFIX;
use crate::{Argument, CodeObject, Error, KernelDescriptor, KernelMetadata, Result, Symbol, SymbolKind};

/// A function that the host can launch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kernel {
    /// Its mangled name, as `hipModuleGetFunction` takes it.
    pub name: String,
    /// The ELF address of its descriptor, which a dispatch packet points to.
    pub descriptor_address: u64,
    /// Its descriptor.
    pub descriptor: KernelDescriptor,
    /// The ELF address of its first instruction.
    pub entry: u64,
    /// Its arguments and limits. Where the code object has no metadata, only the names and segment sizes are set.
    pub metadata: KernelMetadata,
}

impl Kernel {
    /// Its name as C++ source spells it, such as `scan(int*)`.
    pub fn demangled_name(&self) -> String {
        crate::demangle(&self.name)
    }

    /// Whether a user means this kernel by `name`: mangled, demangled, or demangled without parameters.
    pub fn is_called(&self, name: &str) -> bool {
        name == self.name || name == self.demangled_name() || name == crate::demangle_without_parameters(&self.name)
    }

    /// The arguments that the caller gives.
    pub fn explicit_args(&self) -> impl Iterator<Item = &Argument> {
        self.metadata.args.iter().filter(|argument| !argument.kind.is_hidden())
    }

    /// The arguments that the runtime gives.
    pub fn hidden_args(&self) -> impl Iterator<Item = &Argument> {
        self.metadata.args.iter().filter(|argument| argument.kind.is_hidden())
    }
}

/// The most bytes of arguments that a kernel may have. HIP's own limit is 4 KiB.
const KERNARG_LIMIT: u64 = 1 << 20;

/// The kernels of `object`, in the order of their descriptors.
pub(crate) fn read(object: &CodeObject) -> Result<Vec<Kernel>> {
    let mut described: HashMap<&str, &KernelMetadata> =
        object.metadata()?.kernels.iter().map(|kernel| (kernel.symbol.as_str(), kernel)).collect();
    let descriptors = object.symbols().iter().filter(|symbol| symbol.kind == SymbolKind::KernelDescriptor);
    let kernels = descriptors.map(|symbol| kernel(object, symbol, described.remove(symbol.name.as_str())));
    let kernels = kernels.collect::<Result<_>>()?;
    match described.values().map(|kernel| &kernel.name).min() {
        Some(name) => Err(Error::Kernel { name: name.clone(), cause: "it has no descriptor" }),
        None => Ok(kernels),
    }
}

fn kernel(object: &CodeObject, symbol: &Symbol, metadata: Option<&KernelMetadata>) -> Result<Kernel> {
    let code_name = symbol.name.strip_suffix(DESCRIPTOR_SUFFIX).unwrap_or(&symbol.name);
    let name = metadata.map_or(code_name, |metadata| &metadata.name).to_owned();
    let damaged = |cause| Error::Kernel { name: name.clone(), cause };

    let bytes = object.bytes_from(symbol).and_then(<[u8]>::first_chunk);
    let descriptor = KernelDescriptor::parse(bytes.ok_or_else(|| damaged("its descriptor is outside its section"))?);
    let entry = if object.is_linked() {
        descriptor.entry(symbol.address)
    } else {
        object.symbol(code_name).ok_or_else(|| damaged("it has no code"))?.address
    };
    if object.code_at(entry).is_none() {
        return Err(damaged("its entry point is outside the code"));
    }

    let metadata = metadata.cloned().unwrap_or_else(|| KernelMetadata {
        name: name.clone(),
        symbol: symbol.name.clone(),
        kernarg_segment_size: descriptor.kernarg_size,
        group_segment_fixed_size: descriptor.group_segment_fixed_size,
        private_segment_fixed_size: descriptor.private_segment_fixed_size,
        uses_dynamic_stack: descriptor.uses_dynamic_stack(),
        ..KernelMetadata::default()
    });
    let ends = metadata.args.iter().map(|argument| u64::from(argument.offset) + u64::from(argument.size));
    if ends.chain([metadata.kernarg_segment_size.into()]).any(|end| end > KERNARG_LIMIT) {
        return Err(damaged("its arguments take more than 1 MiB"));
    }
    Ok(Kernel { name, descriptor_address: symbol.address, descriptor, entry, metadata })
}
