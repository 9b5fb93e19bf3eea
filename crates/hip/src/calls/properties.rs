//! What the device says about itself. `hipDeviceProp_t` is filled in one place, and every other answer is read from it.

use std::ffi::c_char;

use crate::abi::*;
use crate::error::Result;
use crate::pointer::{In, Out};
use crate::runtime::device::{Device, gpu};
use crate::runtime::launch::MAX_GRID;
use crate::runtime::transfer::MAX_PITCH;

/// The first device's. As on ROCm, a UUID is 16 hexadecimal digits.
const UUID: usize = usize::from_be_bytes(*b"wavetan\0");
/// The bits of `hipDeviceArch_t`: from `hasGlobalInt32Atomics` to `hasWarpShuffle`, `hasThreadFenceSystem` and `has3dGrid`.
/// They match the headers' `__HIP_ARCH_HAS_*` macros.
const ARCH_FEATURES: u32 = 0b0_1001_0111_1111_1111;

fn name() -> String {
    format!("{} (wavetank)", gpu().properties().card)
}

fn pci_bus(device: Device) -> i32 {
    device.ordinal() + 1
}

fn pci_id(device: Device) -> String {
    format!("0000:{:02x}:00.0", pci_bus(device))
}

fn c_text<const N: usize>(text: &str) -> [u8; N] {
    std::array::from_fn(|index| text.as_bytes().get(index).copied().unwrap_or(0))
}

fn properties(ordinal: i32) -> Result<DeviceProp> {
    let (device, gpu) = (Device::find(ordinal)?, gpu().properties());
    let (workgroup, clock) = (gpu.max_workgroup_size as i32, (gpu.clock_rate / 1000) as i32);
    Ok(DeviceProp {
        name: c_text(&name()),
        gcnArchName: c_text(&gpu.target_id),
        uuid: c_text(&format!("{:016x}", UUID + device.index())),
        major: gpu.version[0] as i32,
        minor: gpu.version[1] as i32,
        arch: ARCH_FEATURES,
        pciBusID: pci_bus(device),
        ECCEnabled: gpu.target_id.contains("sramecc+").into(),

        multiProcessorCount: gpu.compute_units as i32,
        warpSize: gpu.wave_size as i32,
        maxThreadsPerBlock: workgroup,
        maxThreadsDim: [workgroup; 3],
        maxGridSize: MAX_GRID.map(|size| size as i32),
        maxThreadsPerMultiProcessor: gpu.work_items_per_compute_unit as i32,
        maxBlocksPerMultiProcessor: (gpu.work_items_per_compute_unit / gpu.max_workgroup_size) as i32,
        regsPerBlock: gpu.registers_per_compute_unit as i32,
        regsPerMultiprocessor: gpu.registers_per_compute_unit as i32,
        clockRate: clock,
        clockInstructionRate: clock,

        totalGlobalMem: gpu.memory_size,
        totalConstMem: i32::MAX as usize,
        sharedMemPerBlock: gpu.lds_size,
        sharedMemPerBlockOptin: gpu.lds_size,
        sharedMemPerMultiprocessor: gpu.lds_size,
        maxSharedMemoryPerMultiProcessor: gpu.lds_size,
        memPitch: MAX_PITCH,
        textureAlignment: 256,
        texturePitchAlignment: 256,
        surfaceAlignment: 256,
        memoryClockRate: (gpu.memory_clock_rate / 1000) as i32,
        memoryBusWidth: gpu.memory_bus_width as i32,
        l2CacheSize: gpu.l2_size as i32,
        // ROCm leaves it 0, but programs divide by it.
        singleToDoublePrecisionPerfRatio: 2,

        asyncEngineCount: 2,
        canMapHostMemory: 1,
        canUseHostPointerForRegisteredMem: 1,
        concurrentKernels: 1,
        concurrentManagedAccess: 1,
        cooperativeLaunch: 1,
        cooperativeMultiDeviceLaunch: 1,
        cooperativeMultiDeviceUnmatchedFunc: 1,
        cooperativeMultiDeviceUnmatchedGridDim: 1,
        cooperativeMultiDeviceUnmatchedBlockDim: 1,
        cooperativeMultiDeviceUnmatchedSharedMem: 1,
        deviceOverlap: 1,
        globalL1CacheSupported: 1,
        hostNativeAtomicSupported: 1,
        hostRegisterSupported: 1,
        isLargeBar: 1,
        localL1CacheSupported: 1,
        managedMemory: 1,
        memoryPoolsSupported: 1,
        streamPrioritiesSupported: 1,
        unifiedAddressing: 1,
        ..DeviceProp::default()
    })
}

/// The layout from before HIP 6.
fn old_properties(new: DeviceProp) -> DevicePropR0000 {
    macro_rules! copy {
        ($($field:ident)*) => { DevicePropR0000 { $($field: new.$field,)* ..DevicePropR0000::default() } };
    }
    copy! {
        name totalGlobalMem sharedMemPerBlock regsPerBlock warpSize maxThreadsPerBlock maxThreadsDim maxGridSize
        clockRate memoryClockRate memoryBusWidth totalConstMem major minor multiProcessorCount l2CacheSize
        maxThreadsPerMultiProcessor clockInstructionRate arch concurrentKernels pciBusID canMapHostMemory gcnArchName
        maxSharedMemoryPerMultiProcessor cooperativeLaunch memPitch textureAlignment texturePitchAlignment isLargeBar
        managedMemory concurrentManagedAccess ECCEnabled cooperativeMultiDeviceLaunch
        cooperativeMultiDeviceUnmatchedFunc cooperativeMultiDeviceUnmatchedGridDim
        cooperativeMultiDeviceUnmatchedBlockDim cooperativeMultiDeviceUnmatchedSharedMem
    }
}

fn attribute(attribute: u32, properties: &DeviceProp) -> Result<i32> {
    let size = |bytes: usize| bytes.try_into().unwrap_or(i32::MAX);
    let unmatched = hipDeviceAttributeCooperativeMultiDeviceUnmatchedFunc
        ..=hipDeviceAttributeCooperativeMultiDeviceUnmatchedSharedMem;
    Ok(match attribute {
        hipDeviceAttributeAsyncEngineCount => properties.asyncEngineCount,
        hipDeviceAttributeCanMapHostMemory => properties.canMapHostMemory,
        hipDeviceAttributeCanUseHostPointerForRegisteredMem => properties.canUseHostPointerForRegisteredMem,
        hipDeviceAttributeClockRate => properties.clockRate,
        hipDeviceAttributeConcurrentKernels => properties.concurrentKernels,
        hipDeviceAttributeConcurrentManagedAccess => properties.concurrentManagedAccess,
        hipDeviceAttributeCooperativeLaunch => properties.cooperativeLaunch,
        hipDeviceAttributeCooperativeMultiDeviceLaunch => properties.cooperativeMultiDeviceLaunch,
        _ if unmatched.contains(&attribute) => properties.cooperativeMultiDeviceUnmatchedFunc,
        hipDeviceAttributeEccEnabled => properties.ECCEnabled,
        hipDeviceAttributeVirtualMemoryManagementSupported => 1,
        hipDeviceAttributeDeviceOverlap => properties.deviceOverlap,
        hipDeviceAttributeGlobalL1CacheSupported => properties.globalL1CacheSupported,
        hipDeviceAttributeHostNativeAtomicSupported => properties.hostNativeAtomicSupported,
        hipDeviceAttributeL2CacheSize => properties.l2CacheSize,
        hipDeviceAttributeLocalL1CacheSupported => properties.localL1CacheSupported,
        hipDeviceAttributeComputeCapabilityMajor => properties.major,
        hipDeviceAttributeComputeCapabilityMinor => properties.minor,
        hipDeviceAttributeManagedMemory => properties.managedMemory,
        hipDeviceAttributeMaxBlocksPerMultiProcessor => properties.maxBlocksPerMultiProcessor,
        hipDeviceAttributeMaxBlockDimX => properties.maxThreadsDim[0],
        hipDeviceAttributeMaxBlockDimY => properties.maxThreadsDim[1],
        hipDeviceAttributeMaxBlockDimZ => properties.maxThreadsDim[2],
        hipDeviceAttributeMaxGridDimX => properties.maxGridSize[0],
        hipDeviceAttributeMaxGridDimY => properties.maxGridSize[1],
        hipDeviceAttributeMaxGridDimZ => properties.maxGridSize[2],
        hipDeviceAttributeMaxThreadsDim | hipDeviceAttributeMaxThreadsPerBlock => properties.maxThreadsPerBlock,
        hipDeviceAttributeMaxThreadsPerMultiProcessor => properties.maxThreadsPerMultiProcessor,
        hipDeviceAttributeMaxPitch => size(properties.memPitch),
        hipDeviceAttributeMemoryBusWidth => properties.memoryBusWidth,
        hipDeviceAttributeMemoryClockRate => properties.memoryClockRate,
        hipDeviceAttributeMultiprocessorCount => properties.multiProcessorCount,
        hipDeviceAttributePhysicalMultiProcessorCount => properties.multiProcessorCount,
        hipDeviceAttributePciBusId => properties.pciBusID,
        hipDeviceAttributeMaxRegistersPerBlock => properties.regsPerBlock,
        hipDeviceAttributeMaxRegistersPerMultiprocessor => properties.regsPerMultiprocessor,
        hipDeviceAttributeMaxSharedMemoryPerBlock => size(properties.sharedMemPerBlock),
        hipDeviceAttributeSharedMemPerBlockOptin => size(properties.sharedMemPerBlockOptin),
        hipDeviceAttributeSharedMemPerMultiprocessor => size(properties.sharedMemPerMultiprocessor),
        hipDeviceAttributeMaxSharedMemoryPerMultiprocessor => size(properties.maxSharedMemoryPerMultiProcessor),
        hipDeviceAttributeSingleToDoublePrecisionPerfRatio => properties.singleToDoublePrecisionPerfRatio,
        hipDeviceAttributeStreamPrioritiesSupported => properties.streamPrioritiesSupported,
        hipDeviceAttributeSurfaceAlignment => size(properties.surfaceAlignment),
        hipDeviceAttributeTextureAlignment => size(properties.textureAlignment),
        hipDeviceAttributeTexturePitchAlignment => size(properties.texturePitchAlignment),
        hipDeviceAttributeTotalConstantMemory => size(properties.totalConstMem),
        hipDeviceAttributeTotalGlobalMem => size(properties.totalGlobalMem),
        hipDeviceAttributeUnifiedAddressing => properties.unifiedAddressing,
        hipDeviceAttributeWarpSize => properties.warpSize,
        hipDeviceAttributeMemoryPoolsSupported => properties.memoryPoolsSupported,
        hipDeviceAttributeHostRegisterSupported => properties.hostRegisterSupported,
        hipDeviceAttributeClockInstructionRate => properties.clockInstructionRate,
        hipDeviceAttributeIsLargeBar => properties.isLargeBar,
        hipDeviceAttributeCanUseStreamWaitValue | hipDeviceAttributeFineGrainSupport => 1,
        hipDeviceAttributeWallClockRate => (gpu().properties().wall_clock_rate / 1000) as i32,
        // Textures and whatever else the device lacks, with room for what later headers add.
        0..128 | hipDeviceAttributeAmdSpecificBegin..10_064 => 0,
        _ => return Err(error!(InvalidValue, "{attribute} is not a hipDeviceAttribute_t")),
    })
}

export!(
    fn hipGetDevicePropertiesR0600(result: Out<DeviceProp>, ordinal: i32) {
        result.check()?.set(properties(ordinal)?)
    }

    #[alias(hipGetDevicePropertiesR0000)]
    fn hipGetDeviceProperties(result: Out<DevicePropR0000>, ordinal: i32) {
        result.check()?.set(old_properties(properties(ordinal)?))
    }

    fn hipDeviceGetAttribute(value: Out<i32>, which: u32, ordinal: i32) {
        value.check()?.set(attribute(which, &properties(ordinal)?)?)
    }

    fn hipDeviceGetName(text: Out<u8>, capacity: i32, ordinal: i32) {
        Device::find(ordinal).and_then(|_| text.set_text(capacity, &name()))
    }

    fn hipDeviceGetUuid(uuid: Out<[u8; 16]>, ordinal: i32) {
        uuid.set(properties(ordinal)?.uuid)
    }

    fn hipDeviceComputeCapability(major: Out<i32>, minor: Out<i32>, ordinal: i32) {
        let properties = properties(ordinal)?;
        major.set(properties.major).and(minor.set(properties.minor))
    }

    fn hipDeviceTotalMem(size: Out<usize>, ordinal: i32) {
        size.set(properties(ordinal)?.totalGlobalMem)
    }

    fn hipDeviceGetPCIBusId(text: Out<u8>, capacity: i32, ordinal: i32) {
        let id = pci_id(Device::find(ordinal)?);
        text.set_text(capacity, &id)?;
        require!(capacity as usize > id.len(), InvalidValue, "{capacity} bytes do not hold the id");
        Ok(())
    }

    fn hipDeviceGetByPCIBusId(ordinal: Out<i32>, id: In<c_char>) {
        let id = id.text()?;
        let device = Device::all().find(|&device| pci_id(device).eq_ignore_ascii_case(&id));
        ordinal.set(device.ok_or_else(|| error!(InvalidValue, "no device is at {id}"))?.ordinal())
    }
);
