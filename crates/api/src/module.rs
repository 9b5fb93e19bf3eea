//! Code objects on a GPU, and their kernels and variables.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use wavetank_emu::Image;
use wavetank_object::{Bundle, CodeObject, KernelKind, SymbolKind};

use crate::properties::SIMDS;
use crate::{Control, Error, Gpu, Launch, Shape, Stop};

/// A managed variable `v` is stored as `v.managed`. Kernels find it through a pointer, which has the name `v`.
const MANAGED_SUFFIX: &str = ".managed";

/// A code object that is loaded on a GPU. It stays so until this, its clones and its kernels are dropped.
#[derive(Clone)]
pub struct Module {
    pub(crate) gpu: Gpu,
    pub(crate) image: Arc<Image>,
}

/// A `__device__`, `__constant__` or `__managed__` variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Variable {
    /// Its first byte.
    pub address: usize,
    /// Its length in bytes.
    pub size: usize,
}

impl Module {
    pub(crate) fn load(gpu: &Gpu, image: &[u8]) -> Result<Self, Error> {
        let device = &gpu.0.device;
        let object = Bundle::parse(image.to_vec()).and_then(|bundle| bundle.select(device.config().target));
        // A copy of its own lets go of the bundle's code for other targets.
        let object = object.and_then(|object| CodeObject::parse(object.bytes().to_vec())).map_err(Error::of_object)?;
        object.kernels().map_err(Error::of_object)?;
        let image = device.load(&object).map_err(|error| Error::InvalidImage(error.to_string()))?;
        let module = Self { gpu: gpu.clone(), image: Arc::new(image) };
        module.share_managed(&module)?;
        Ok(module)
    }

    /// Makes its kernels use the managed variables of `owner`, which is another load of the same code object.
    #[doc(hidden)]
    pub fn share_managed(&self, owner: &Self) -> Result<(), Error> {
        for storage in owner.object().symbols() {
            if let Some(pointer) = storage.name.strip_suffix(MANAGED_SUFFIX).and_then(|name| self.image.symbol(name)) {
                let address = owner.image.address(storage.address).to_le_bytes();
                let written = self.gpu.0.device.memory().write(pointer, &address);
                written.map_err(|error| Error::InvalidImage(error.to_string()))?;
            }
        }
        Ok(())
    }

    pub(crate) fn object(&self) -> &CodeObject {
        self.image.code_object()
    }

    fn of_kind(&self, kind: KernelKind) -> impl Iterator<Item = &wavetank_object::Kernel> {
        // Loading has shown that they can be read.
        self.object().kernels().unwrap_or_default().iter().filter(move |kernel| kernel.metadata.kind == kind)
    }

    /// The kernels that can be launched.
    pub fn kernels(&self) -> impl Iterator<Item = Kernel> {
        self.of_kind(KernelKind::Normal).map(|kernel| Kernel::new(self, kernel))
    }

    /// The kernel with this symbol: its mangled name, unless it is `extern "C"`.
    pub fn kernel(&self, symbol: &str) -> Result<Kernel, Error> {
        let kernel = self.object().kernel(symbol).map_err(Error::of_object)?;
        let missing = || Error::NotFound { what: "kernel", name: symbol.to_owned() };
        kernel.map(|kernel| Kernel::new(self, kernel)).ok_or_else(missing)
    }

    /// The variable with this symbol.
    pub fn variable(&self, symbol: &str) -> Result<Variable, Error> {
        let object = self.object();
        let found = object.symbol(&format!("{symbol}{MANAGED_SUFFIX}")).or_else(|| object.symbol(symbol));
        let found = found.filter(|found| found.kind == SymbolKind::Variable);
        let found = found.ok_or_else(|| Error::NotFound { what: "variable", name: symbol.to_owned() })?;
        Ok(Variable { address: self.image.address(found.address) as usize, size: found.size as usize })
    }

    /// Runs its constructor functions. Few modules have any; one that does needs this before its first launch.
    pub fn construct(&self) -> Result<(), Stop> {
        self.run_all(KernelKind::Init)
    }

    /// Runs its destructor functions.
    pub fn destruct(&self) -> Result<(), Stop> {
        self.run_all(KernelKind::Fini)
    }

    fn run_all(&self, kind: KernelKind) -> Result<(), Stop> {
        self.of_kind(kind).try_for_each(|kernel| {
            let launch = Kernel::new(self, kernel).prepare(Shape::new([1; 3], [1; 3]), Vec::new());
            launch.map_err(|error| Stop::Refused(error.to_string()))?.run(&Control::default())
        })
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.kernels()).finish()
    }
}

/// A function that the host can launch. Clones share it.
#[derive(Clone)]
pub struct Kernel(Arc<KernelData>);

struct KernelData {
    module: Module,
    object: wavetank_object::Kernel,
    parameters: Vec<Range<usize>>,
    name: OnceLock<String>,
}

/// What a kernel needs, and allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resources {
    /// The lanes of each wave.
    pub wave_size: u32,
    /// The vector registers of each work-item.
    pub vgprs: u32,
    /// The bytes of LDS that each workgroup has before a launch adds any.
    pub lds: usize,
    /// The bytes of scratch that each work-item has, apart from a dynamic stack.
    pub scratch: usize,
    /// The most work-items in a workgroup.
    pub max_workgroup_size: u32,
}

impl Kernel {
    fn new(module: &Module, kernel: &wavetank_object::Kernel) -> Self {
        let bytes = |offset: u32, size: u32| offset as usize..offset as usize + size as usize;
        let parameters = kernel.explicit_args().map(|argument| bytes(argument.offset, argument.size)).collect();
        Self(Arc::new(KernelData { module: module.clone(), object: kernel.clone(), parameters, name: OnceLock::new() }))
    }

    pub(crate) fn module(&self) -> &Module {
        &self.0.module
    }

    pub(crate) fn object(&self) -> &wavetank_object::Kernel {
        &self.0.object
    }

    /// Its name as C++ spells it, such as `scan(int*)`.
    pub fn name(&self) -> &str {
        self.0.name.get_or_init(|| self.object().demangled_name())
    }

    /// Its name without its parameters, such as `scan`.
    pub fn short_name(&self) -> String {
        wavetank_object::demangle_without_parameters(self.symbol())
    }

    /// Its name in the code object.
    pub fn symbol(&self) -> &str {
        &self.object().name
    }

    /// Where each of its arguments goes in their block of bytes.
    pub fn parameters(&self) -> &[Range<usize>] {
        &self.0.parameters
    }

    /// The length of the block of arguments.
    pub fn arguments_size(&self) -> usize {
        let metadata = &self.object().metadata;
        // Assembly kernels often describe no arguments, and only state their total size.
        let undescribed = if metadata.args.is_empty() { metadata.kernarg_segment_size as usize } else { 0 };
        self.parameters().iter().map(|bytes| bytes.end).max().unwrap_or(undescribed)
    }

    /// Lays out a block of arguments from the little-endian bytes of each.
    pub fn pack(&self, arguments: &[&[u8]]) -> Result<Vec<u8>, Error> {
        let wanted: Vec<_> = self.parameters().iter().map(Range::len).collect();
        let given: Vec<_> = arguments.iter().map(|argument| argument.len()).collect();
        if wanted != given {
            return Err(Error::Arguments(format!(
                "{} takes arguments of {wanted:?} bytes, not {given:?}",
                self.name()
            )));
        }
        let mut block = vec![0; self.arguments_size()];
        for (bytes, argument) in self.parameters().iter().zip(arguments) {
            block[bytes.clone()].copy_from_slice(argument);
        }
        Ok(block)
    }

    /// Checks that the kernel can run in this shape with this block of arguments.
    pub fn prepare(&self, shape: Shape, arguments: Vec<u8>) -> Result<Launch, Error> {
        Launch::new(self.clone(), shape, arguments)
    }

    /// What it needs, and allows.
    pub fn resources(&self) -> Resources {
        let wavetank_object::Kernel { descriptor, metadata, .. } = self.object();
        let limit = self.module().gpu.properties().max_workgroup_size;
        Resources {
            wave_size: descriptor.wave_size().lanes(),
            vgprs: metadata.vgpr_count,
            lds: descriptor.group_segment_fixed_size.max(metadata.group_segment_fixed_size) as usize,
            scratch: descriptor.private_segment_fixed_size.max(metadata.private_segment_fixed_size) as usize,
            max_workgroup_size: metadata.max_flat_workgroup_size.map_or(limit, |size| size.min(limit)),
        }
    }

    /// How many of its workgroups are resident in a compute unit, if each has `workgroup_size` work-items and
    /// `dynamic_lds` more bytes of LDS.
    ///
    /// This is HIP's figure, which does not round LDS up to the blocks in which a card hands it out.
    pub fn workgroups_per_compute_unit(&self, workgroup_size: u32, dynamic_lds: usize) -> u32 {
        let (gpu, kernel, resources) = (&self.module().gpu, self.object(), self.resources());
        if !(1..=resources.max_workgroup_size).contains(&workgroup_size) {
            return 0;
        }
        let processor = gpu.0.device.config().target.processor;
        let (vgprs, sgprs) = (kernel.allocated_vgprs(processor), kernel.metadata.sgpr_count);
        let waves = SIMDS * processor.waves_per_simd(kernel.descriptor.wave_size(), vgprs, sgprs);
        let by_lds = gpu.properties().lds_size.checked_div(resources.lds.saturating_add(dynamic_lds));
        (waves / workgroup_size.div_ceil(resources.wave_size)).min(by_lds.map_or(u32::MAX, |count| count as u32))
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Kernel").field(&self.name()).finish()
    }
}
