//! Modules, the compiler's registration of fat binaries, and questions about kernels and variables.

use std::ffi::{OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::device::{check_bank_size, check_cache_config};
use crate::abi::*;
use crate::entry;
use crate::error::Result;
use crate::handle::{Handle, lock};
use crate::pointer::{In, Out};
use crate::runtime::device::gpu;
use crate::runtime::image;
use crate::runtime::module::{self, FUNCTIONS, Function};

#[unsafe(no_mangle)]
extern "C" fn __hipRegisterFatBinary(wrapper: usize) -> Handle {
    entry::contain(|| module::register_fat_binary(wrapper))
}

// The compiler passes more arguments than these take, and ignores their results. C's calling convention allows both.
export!(
    fn __hipUnregisterFatBinary(binary: Handle) {
        module::unregister_fat_binary(binary)
    }

    #[alias(__hipRegisterVar)]
    #[alias(__hipRegisterSurface)]
    #[alias(__hipRegisterTexture)]
    fn __hipRegisterFunction(binary: Handle, host: usize, _host_name: In<c_char>, name: In<c_char>) {
        module::register_symbol(binary, host, name.text()?)
    }

    /// The host may use the variable before any other call, so this loads the code object at once.
    fn __hipRegisterManagedVar(binary: Handle, pointer: Out<usize>, initial_value: usize, name: In<c_char>) {
        // If that fails, the host still needs somewhere to read and write.
        pointer.set(initial_value)?;
        pointer.set(module::register_managed(binary, name.text()?)?)
    }

    #[alias(hipLibraryLoadFromFile)]
    fn hipModuleLoad(module: Out<Handle>, path: In<c_char>) {
        let (module, path) = (module.check()?, path.name()?);
        let path = Path::new(OsStr::from_bytes(&path));
        let image =
            wavetank_object::read_file(path).map_err(|cause| error!(FileNotFound, "{}: {cause}", path.display()))?;
        module.set(module::load(&image)?)
    }

    /// The options of `hipModuleLoadDataEx` are for CUDA's compiler, and ROCm ignores them too.
    #[alias(hipModuleLoadDataEx)]
    #[alias(hipModuleLoadFatBinary)]
    #[alias(hipLibraryLoadData)]
    fn hipModuleLoadData(module: Out<Handle>, address: usize) {
        module.check()?.set(image::with_image(address, module::load)?)
    }

    /// A library is a module here, and its kernels are functions: both work on every device.
    #[alias(hipLibraryUnload)]
    fn hipModuleUnload(module: Handle) {
        module::unload(module)
    }

    #[alias(hipLibraryGetKernel)]
    fn hipModuleGetFunction(function: Out<Handle>, module: Handle, name: In<c_char>) {
        let name = name.text()?;
        function.check()?.set(module::find(module)?.function(&name)?.handle)
    }

    #[alias(hipLibraryGetKernelCount)]
    fn hipModuleGetFunctionCount(count: Out<u32>, module: Handle) {
        count.set(module::find(module)?.module.kernels().count() as u32)
    }

    fn hipModuleGetGlobal(address: Out<usize>, size: Out<usize>, module: Handle, name: In<c_char>) {
        require!(!address.is_null() || !size.is_null(), InvalidValue, "both pointers for the result are null");
        let variable = module::find(module)?.module.variable(&name.text()?)?;
        address.offer(variable.address);
        size.offer(variable.size);
        Ok(())
    }

    fn hipGetSymbolAddress(address: Out<usize>, symbol: usize) {
        address.check()?.set(module::variable(symbol)?.address)
    }

    fn hipGetSymbolSize(size: Out<usize>, symbol: usize) {
        size.check()?.set(module::variable(symbol)?.size)
    }

    #[alias(hipKernelGetFunction)]
    fn hipGetFuncBySymbol(function: Out<Handle>, host: Handle) {
        function.check()?.set(module::function(host)?.handle)
    }

    fn hipFuncGetAttributes(result: Out<FuncAttributes>, function: Handle) {
        result.check()?.set(attributes(&*module::function(function)?))
    }

    #[alias(hipKernelGetAttribute)]
    fn hipFuncGetAttribute(value: Out<i32>, attribute: u32, function: Handle) {
        let attributes = attributes(&*FUNCTIONS.get(function)?);
        value.set(match attribute {
            HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK => attributes.maxThreadsPerBlock,
            HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES => attributes.sharedSizeBytes as i32,
            HIP_FUNC_ATTRIBUTE_CONST_SIZE_BYTES => attributes.constSizeBytes as i32,
            HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES => attributes.localSizeBytes as i32,
            HIP_FUNC_ATTRIBUTE_NUM_REGS => attributes.numRegs,
            HIP_FUNC_ATTRIBUTE_PTX_VERSION => attributes.ptxVersion,
            HIP_FUNC_ATTRIBUTE_BINARY_VERSION => attributes.binaryVersion,
            HIP_FUNC_ATTRIBUTE_CACHE_MODE_CA => attributes.cacheModeCA,
            HIP_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES => attributes.maxDynamicSharedSizeBytes,
            HIP_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT => attributes.preferredShmemCarveout,
            _ => return Err(error!(InvalidValue, "{attribute} is not a hipFunction_attribute")),
        })
    }

    fn hipFuncSetAttribute(function: Handle, attribute: u32, value: i32) {
        let function = module::function(function)?;
        let mut preferences = lock(&function.preferences);
        match attribute {
            hipFuncAttributeMaxDynamicSharedMemorySize => {
                let most = spare_lds(&function);
                require!(
                    (0..=most).contains(&value),
                    InvalidValue,
                    "at most {most} bytes of LDS are left, not {value}"
                );
                preferences.max_dynamic_lds = Some(value);
            }
            hipFuncAttributePreferredSharedMemoryCarveout => {
                require!((-1..=100).contains(&value), InvalidValue, "{value} is not a percentage");
                preferences.carveout = value;
            }
            _ => return Err(error!(InvalidValue, "{attribute} is not a hipFuncAttribute")),
        }
        Ok(())
    }

    fn hipFuncSetCacheConfig(function: Handle, config: u32) {
        module::function(function).and(check_cache_config(config))
    }

    fn hipFuncSetSharedMemConfig(function: Handle, config: u32) {
        module::function(function).and(check_bank_size(config))
    }

    /// The flags of the longer calls concern a cache that AMD GPUs lack.
    #[alias(hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags)]
    #[alias(hipModuleOccupancyMaxActiveBlocksPerMultiprocessor)]
    #[alias(hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags)]
    fn hipOccupancyMaxActiveBlocksPerMultiprocessor(count: Out<u32>, function: Handle, block: i32, lds: usize) {
        let function = module::function(function)?;
        require!(block > 0, InvalidValue, "the block size is {block}");
        count.set(function.kernel.workgroups_per_compute_unit(block as u32, lds))
    }

    #[alias(hipModuleOccupancyMaxPotentialBlockSize)]
    #[alias(hipModuleOccupancyMaxPotentialBlockSizeWithFlags)]
    fn hipOccupancyMaxPotentialBlockSize(grid: Out<u32>, block: Out<u32>, function: Handle, lds: usize, limit: i32) {
        let (size, count) = fullest_workgroup(&*module::function(function)?, lds, limit)?;
        block.set(size).and(grid.set(count * gpu().properties().compute_units))
    }
);

#[unsafe(no_mangle)]
extern "C" fn hipKernelNameRef(function: Handle) -> *const c_char {
    // The table keeps the name alive until the function's module is unloaded.
    entry::contain(|| module::function(function).map_or(std::ptr::null(), |function| function.symbol.as_ptr()))
}

#[unsafe(no_mangle)]
extern "C" fn hipKernelNameRefByPtr(host: Handle, _stream: Handle) -> *const c_char {
    hipKernelNameRef(host)
}

fn spare_lds(function: &Function) -> i32 {
    gpu().properties().lds_size.saturating_sub(function.kernel.resources().lds) as i32
}

fn attributes(function: &Function) -> FuncAttributes {
    let (resources, preferences) = (function.kernel.resources(), *lock(&function.preferences));
    let [major, minor] = gpu().properties().version;
    let version = (10 * major + minor) as i32;
    FuncAttributes {
        binaryVersion: version,
        ptxVersion: version,
        localSizeBytes: resources.scratch,
        sharedSizeBytes: resources.lds,
        maxDynamicSharedSizeBytes: preferences.max_dynamic_lds.unwrap_or_else(|| spare_lds(function)),
        preferredShmemCarveout: preferences.carveout,
        maxThreadsPerBlock: resources.max_workgroup_size as i32,
        numRegs: resources.vgprs as i32,
        ..FuncAttributes::default()
    }
}

/// The largest workgroup that keeps the most work-items resident, and how many of it a compute unit holds.
fn fullest_workgroup(function: &Function, lds: usize, limit: i32) -> Result<(u32, u32)> {
    let resources = function.kernel.resources();
    let limit = if limit > 0 { resources.max_workgroup_size.min(limit as u32) } else { resources.max_workgroup_size };
    let sizes = (1..=limit.div_ceil(resources.wave_size)).map(|waves| (waves * resources.wave_size).min(limit));
    let choices = sizes.map(|size| (size, function.kernel.workgroups_per_compute_unit(size, lds)));
    choices.max_by_key(|(size, count)| size * count).ok_or_else(|| error!(InvalidValue, "the kernel allows no block"))
}
