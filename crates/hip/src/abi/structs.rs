//! The structures that cross the C boundary, with C's field names. Pointers that are only passed on are `usize`.

use crate::pointer::In;

/// `hipHostFn_t`.
pub type HostFunction = extern "C" fn(data: usize);

macro_rules! structs {
    ($($name:ident = $c_name:ident { $($field:ident: $type:ty,)* })*) => {
        $(
            #[doc = concat!("`", stringify!($c_name), "`.")]
            #[derive(Clone, Copy)]
            #[repr(C)]
            pub struct $name { $(pub $field: $type,)* }

            impl Default for $name {
                fn default() -> Self {
                    // SAFETY: every field is made of numbers and nullable pointers.
                    unsafe { std::mem::zeroed() }
                }
            }
        )*

        /// Pairs of a C expression and the value that these definitions give it.
        #[cfg(test)]
        pub(super) const LAYOUTS: &[(&str, usize)] = &[$(
            (concat!("sizeof(", stringify!($c_name), ")"), size_of::<$name>()),
            $((
                concat!("offsetof(", stringify!($c_name), ", ", stringify!($field), ")"),
                std::mem::offset_of!($name, $field),
            ),)*
        )*];
    };
}

structs! {
    Dim3 = dim3 {
        x: u32, y: u32, z: u32,
    }
    Pos = hipPos {
        x: usize, y: usize, z: usize,
    }
    Extent = hipExtent {
        width: usize, height: usize, depth: usize,
    }
    PitchedPtr = hipPitchedPtr {
        ptr: usize, pitch: usize, xsize: usize, ysize: usize,
    }
    Memcpy3D = hipMemcpy3DParms {
        srcArray: usize, srcPos: Pos, srcPtr: PitchedPtr, dstArray: usize, dstPos: Pos, dstPtr: PitchedPtr,
        extent: Extent, kind: u32,
    }
    DriverMemcpy2D = hip_Memcpy2D {
        srcXInBytes: usize, srcY: usize, srcMemoryType: u32, srcHost: usize, srcDevice: usize, srcArray: usize,
        srcPitch: usize, dstXInBytes: usize, dstY: usize, dstMemoryType: u32, dstHost: usize, dstDevice: usize,
        dstArray: usize, dstPitch: usize, WidthInBytes: usize, Height: usize,
    }
    DriverMemcpy3D = HIP_MEMCPY3D {
        srcXInBytes: usize, srcY: usize, srcZ: usize, srcLOD: usize, srcMemoryType: u32, srcHost: usize,
        srcDevice: usize, srcArray: usize, srcPitch: usize, srcHeight: usize, dstXInBytes: usize, dstY: usize,
        dstZ: usize, dstLOD: usize, dstMemoryType: u32, dstHost: usize, dstDevice: usize, dstArray: usize,
        dstPitch: usize, dstHeight: usize, WidthInBytes: usize, Height: usize, Depth: usize,
    }
    MemsetParams = hipMemsetParams {
        dst: usize, elementSize: u32, height: usize, pitch: usize, value: u32, width: usize,
    }
    KernelNodeParams = hipKernelNodeParams {
        blockDim: Dim3, extra: In<usize>, func: usize, gridDim: Dim3, kernelParams: In<In<u8>>, sharedMemBytes: u32,
    }
    HostNodeParams = hipHostNodeParams {
        r#fn: Option<HostFunction>, userData: usize,
    }
    DriverMemsetParams = HIP_MEMSET_NODE_PARAMS {
        dst: usize, pitch: usize, value: u32, elementSize: u32, width: usize, height: usize,
    }
    MemLocation = hipMemLocation {
        r#type: u32, id: i32,
    }
    MemAccessDesc = hipMemAccessDesc {
        location: MemLocation, flags: u32,
    }
    MemPoolProps = hipMemPoolProps {
        allocType: u32, handleTypes: u32, location: MemLocation, win32SecurityAttributes: usize, maxSize: usize,
        reserved: [u8; 56],
    }
    MemAllocationProp = hipMemAllocationProp {
        r#type: u32, requestedHandleType: u32, location: MemLocation, win32HandleMetaData: usize, allocFlags: u32,
    }
    MemAllocNodeParams = hipMemAllocNodeParams {
        poolProps: MemPoolProps, accessDescs: In<MemAccessDesc>, accessDescCount: usize, bytesize: usize, dptr: usize,
    }
    MemcpyNodeParams = hipMemcpyNodeParams {
        flags: i32, reserved: [i32; 3], copyParams: Memcpy3D,
    }
    AccessPolicyWindow = hipAccessPolicyWindow {
        base_ptr: usize, hitProp: u32, hitRatio: f32, missProp: u32, num_bytes: usize,
    }
    LaunchParams = hipLaunchParams {
        func: usize, gridDim: Dim3, blockDim: Dim3, args: In<In<u8>>, sharedMem: usize, stream: usize,
    }
    FunctionLaunchParams = hipFunctionLaunchParams {
        function: usize, gridDimX: u32, gridDimY: u32, gridDimZ: u32, blockDimX: u32, blockDimY: u32, blockDimZ: u32,
        sharedMemBytes: u32, hStream: usize, kernelParams: In<In<u8>>,
    }
    InstantiateParams = hipGraphInstantiateParams {
        errNode_out: usize, flags: u64, result_out: u32, uploadStream: usize,
    }
    ChannelFormatDesc = hipChannelFormatDesc {
        x: i32, y: i32, z: i32, w: i32, f: u32,
    }
    FuncAttributes = hipFuncAttributes {
        binaryVersion: i32, cacheModeCA: i32, constSizeBytes: usize, localSizeBytes: usize,
        maxDynamicSharedSizeBytes: i32, maxThreadsPerBlock: i32, numRegs: i32, preferredShmemCarveout: i32,
        ptxVersion: i32, sharedSizeBytes: usize,
    }
    PointerAttributes = hipPointerAttribute_t {
        r#type: u32, device: i32, devicePointer: usize, hostPointer: usize, isManaged: i32, allocationFlags: u32,
    }
    DeviceProp = hipDeviceProp_tR0600 {
        name: [u8; 256], uuid: [u8; 16], luid: [u8; 8], luidDeviceNodeMask: u32, totalGlobalMem: usize,
        sharedMemPerBlock: usize, regsPerBlock: i32, warpSize: i32, memPitch: usize, maxThreadsPerBlock: i32,
        maxThreadsDim: [i32; 3], maxGridSize: [i32; 3], clockRate: i32, totalConstMem: usize, major: i32, minor: i32,
        textureAlignment: usize, texturePitchAlignment: usize, deviceOverlap: i32, multiProcessorCount: i32,
        kernelExecTimeoutEnabled: i32, integrated: i32, canMapHostMemory: i32, computeMode: i32, maxTexture1D: i32,
        maxTexture1DMipmap: i32, maxTexture1DLinear: i32, maxTexture2D: [i32; 2], maxTexture2DMipmap: [i32; 2],
        maxTexture2DLinear: [i32; 3], maxTexture2DGather: [i32; 2], maxTexture3D: [i32; 3], maxTexture3DAlt: [i32; 3],
        maxTextureCubemap: i32, maxTexture1DLayered: [i32; 2], maxTexture2DLayered: [i32; 3],
        maxTextureCubemapLayered: [i32; 2], maxSurface1D: i32, maxSurface2D: [i32; 2], maxSurface3D: [i32; 3],
        maxSurface1DLayered: [i32; 2], maxSurface2DLayered: [i32; 3], maxSurfaceCubemap: i32,
        maxSurfaceCubemapLayered: [i32; 2], surfaceAlignment: usize, concurrentKernels: i32, ECCEnabled: i32,
        pciBusID: i32, pciDeviceID: i32, pciDomainID: i32, tccDriver: i32, asyncEngineCount: i32,
        unifiedAddressing: i32, memoryClockRate: i32, memoryBusWidth: i32, l2CacheSize: i32,
        persistingL2CacheMaxSize: i32, maxThreadsPerMultiProcessor: i32, streamPrioritiesSupported: i32,
        globalL1CacheSupported: i32, localL1CacheSupported: i32, sharedMemPerMultiprocessor: usize,
        regsPerMultiprocessor: i32, managedMemory: i32, isMultiGpuBoard: i32, multiGpuBoardGroupID: i32,
        hostNativeAtomicSupported: i32, singleToDoublePrecisionPerfRatio: i32, pageableMemoryAccess: i32,
        concurrentManagedAccess: i32, computePreemptionSupported: i32, canUseHostPointerForRegisteredMem: i32,
        cooperativeLaunch: i32, cooperativeMultiDeviceLaunch: i32, sharedMemPerBlockOptin: usize,
        pageableMemoryAccessUsesHostPageTables: i32, directManagedMemAccessFromHost: i32,
        maxBlocksPerMultiProcessor: i32, accessPolicyMaxWindowSize: i32, reservedSharedMemPerBlock: usize,
        hostRegisterSupported: i32, sparseHipArraySupported: i32, hostRegisterReadOnlySupported: i32,
        timelineSemaphoreInteropSupported: i32, memoryPoolsSupported: i32, gpuDirectRDMASupported: i32,
        gpuDirectRDMAFlushWritesOptions: u32, gpuDirectRDMAWritesOrdering: i32, memoryPoolSupportedHandleTypes: u32,
        deferredMappingHipArraySupported: i32, ipcEventSupported: i32, clusterLaunch: i32, unifiedFunctionPointers: i32,
        reserved: [i32; 63], hipReserved: [i32; 32], gcnArchName: [u8; 256], maxSharedMemoryPerMultiProcessor: usize,
        clockInstructionRate: i32, arch: u32, hdpMemFlushCntl: usize, hdpRegFlushCntl: usize,
        cooperativeMultiDeviceUnmatchedFunc: i32, cooperativeMultiDeviceUnmatchedGridDim: i32,
        cooperativeMultiDeviceUnmatchedBlockDim: i32, cooperativeMultiDeviceUnmatchedSharedMem: i32, isLargeBar: i32,
        asicRevision: i32,
    }
    DevicePropR0000 = hipDeviceProp_tR0000 {
        name: [u8; 256], totalGlobalMem: usize, sharedMemPerBlock: usize, regsPerBlock: i32, warpSize: i32,
        maxThreadsPerBlock: i32, maxThreadsDim: [i32; 3], maxGridSize: [i32; 3], clockRate: i32, memoryClockRate: i32,
        memoryBusWidth: i32, totalConstMem: usize, major: i32, minor: i32, multiProcessorCount: i32, l2CacheSize: i32,
        maxThreadsPerMultiProcessor: i32, computeMode: i32, clockInstructionRate: i32, arch: u32,
        concurrentKernels: i32, pciDomainID: i32, pciBusID: i32, pciDeviceID: i32,
        maxSharedMemoryPerMultiProcessor: usize, isMultiGpuBoard: i32, canMapHostMemory: i32, gcnArch: i32,
        gcnArchName: [u8; 256], integrated: i32, cooperativeLaunch: i32, cooperativeMultiDeviceLaunch: i32,
        maxTexture1DLinear: i32, maxTexture1D: i32, maxTexture2D: [i32; 2], maxTexture3D: [i32; 3],
        hdpMemFlushCntl: usize, hdpRegFlushCntl: usize, memPitch: usize, textureAlignment: usize,
        texturePitchAlignment: usize, kernelExecTimeoutEnabled: i32, ECCEnabled: i32, tccDriver: i32,
        cooperativeMultiDeviceUnmatchedFunc: i32, cooperativeMultiDeviceUnmatchedGridDim: i32,
        cooperativeMultiDeviceUnmatchedBlockDim: i32, cooperativeMultiDeviceUnmatchedSharedMem: i32, isLargeBar: i32,
        asicRevision: i32, managedMemory: i32, directManagedMemAccessFromHost: i32, concurrentManagedAccess: i32,
        pageableMemoryAccess: i32, pageableMemoryAccessUsesHostPageTables: i32,
    }
}
