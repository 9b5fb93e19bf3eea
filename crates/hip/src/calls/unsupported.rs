//! Every other function of `libamdhip64.so`, up to HIP 7.2. They exist so that programs load, and say so when called.

use crate::abi::{ChannelFormatDesc, Status};
use crate::entry;

pub fn refuse(name: &str) -> Status {
    entry::call(name, &mut || Err(error!(NotSupported, "wavetank does not implement this call")))
}

/// Exports functions that ignore their arguments, as C's calling convention allows.
macro_rules! unsupported {
    ($type:ty, $result:expr; $($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> $type {
            $result(refuse(stringify!($name)))
        }
    )*};
}

/// Texture references call this before `main`, whether or not they are used.
#[unsafe(no_mangle)]
extern "C" fn hipCreateChannelDesc(x: i32, y: i32, z: i32, w: i32, f: u32) -> ChannelFormatDesc {
    ChannelFormatDesc { x, y, z, w, f }
}

unsupported! {
    *const std::ffi::c_char, |_| c"unknown".as_ptr();
    amd_dbgapi_get_build_name amd_dbgapi_get_git_hash hipApiName hipGetCmdName
}

unsupported! {
    usize, |_| 0;
    amd_dbgapi_get_build_id
}

unsupported! {
    Status, std::convert::identity;
    __hipGetPCH hipArray3DCreate hipArray3DGetDescriptor hipArrayCreate hipArrayDestroy hipArrayGetDescriptor
    hipArrayGetInfo hipBindTexture hipBindTexture2D hipBindTextureToArray hipBindTextureToMipmappedArray
    hipConfigureCall hipCreateSurfaceObject hipCreateTextureObject hipCtxDisablePeerAccess hipCtxEnablePeerAccess
    hipCtxGetApiVersion hipCtxGetCacheConfig hipCtxGetSharedMemConfig hipCtxSetCacheConfig hipCtxSetSharedMemConfig
    hipDestroyExternalMemory hipDestroyExternalSemaphore hipDestroySurfaceObject hipDestroyTextureObject
    hipDeviceGetGraphMemAttribute hipDeviceGetP2PAttribute hipDeviceGetTexture1DLinearMaxWidth hipDeviceGraphMemTrim
    hipDevicePrimaryCtxSetFlags hipDeviceSetGraphMemAttribute hipDrvGraphAddMemFreeNode hipDrvGraphAddMemcpyNode
    hipDrvGraphAddMemsetNode hipDrvGraphExecMemcpyNodeSetParams hipDrvGraphExecMemsetNodeSetParams
    hipDrvGraphMemcpyNodeGetParams hipDrvGraphMemcpyNodeSetParams hipDrvLaunchKernelEx hipExtDisableLogging
    hipExtEnableLogging hipExtGetLinkTypeAndHopCount hipExtLaunchMultiKernelMultiDevice hipExtSetLoggingParams
    hipExtStreamCreateWithCUMask hipExtStreamGetCUMask hipExternalMemoryGetMappedBuffer hipFreeArray
    hipFreeMipmappedArray hipGLGetDevices hipGetChannelDesc hipGetDriverEntryPoint_spt hipGetMipmappedArrayLevel
    hipGetProcAddress_spt hipGetTextureAlignmentOffset hipGetTextureObjectResourceDesc
    hipGetTextureObjectResourceViewDesc hipGetTextureObjectTextureDesc hipGetTextureReference hipGraphAddBatchMemOpNode
    hipGraphAddExternalSemaphoresSignalNode hipGraphAddExternalSemaphoresWaitNode hipGraphAddMemAllocNode
    hipGraphAddMemFreeNode hipGraphAddNode hipGraphBatchMemOpNodeGetParams hipGraphBatchMemOpNodeSetParams
    hipGraphDebugDotPrint hipGraphExecBatchMemOpNodeSetParams hipGraphExecExternalSemaphoresSignalNodeSetParams
    hipGraphExecExternalSemaphoresWaitNodeSetParams hipGraphExecNodeSetParams
    hipGraphExternalSemaphoresSignalNodeGetParams hipGraphExternalSemaphoresSignalNodeSetParams
    hipGraphExternalSemaphoresWaitNodeGetParams hipGraphExternalSemaphoresWaitNodeSetParams
    hipGraphKernelNodeCopyAttributes hipGraphKernelNodeGetAttribute hipGraphKernelNodeSetAttribute
    hipGraphMemAllocNodeGetParams hipGraphMemFreeNodeGetParams hipGraphNodeSetParams hipGraphReleaseUserObject
    hipGraphRetainUserObject hipGraphicsGLRegisterBuffer hipGraphicsGLRegisterImage hipGraphicsMapResources
    hipGraphicsResourceGetMappedPointer hipGraphicsSubResourceGetMappedArray hipGraphicsUnmapResources
    hipGraphicsUnregisterResource hipImportExternalMemory hipImportExternalSemaphore hipIpcCloseMemHandle
    hipIpcGetEventHandle hipIpcGetMemHandle hipIpcOpenEventHandle hipIpcOpenMemHandle hipKernelGetAttribute
    hipKernelGetFunction hipKernelGetLibrary hipKernelGetName hipKernelGetParamInfo hipKernelSetAttribute hipLaunchByPtr
    hipLaunchCooperativeKernelMultiDevice hipLaunchKernelExC hipLibraryEnumerateKernels hipLibraryGetKernel
    hipLibraryGetKernelCount hipLibraryLoadData hipLibraryLoadFromFile hipLibraryUnload hipLinkAddData hipLinkAddFile
    hipLinkComplete hipLinkCreate hipLinkDestroy hipMalloc3DArray hipMallocArray hipMallocMipmappedArray
    hipMemAddressFree hipMemAddressReserve hipMemAdvise_v2 hipMemCreate hipMemExportToShareableHandle hipMemGetAccess
    hipMemGetAllocationGranularity hipMemGetAllocationPropertiesFromHandle hipMemGetHandleForAddressRange
    hipMemGetMemPool hipMemImportFromShareableHandle hipMemMap hipMemMapArrayAsync hipMemPoolExportPointer
    hipMemPoolExportToShareableHandle hipMemPoolGetAccess hipMemPoolImportFromShareableHandle hipMemPoolImportPointer
    hipMemPoolSetAccess hipMemPrefetchAsync_v2 hipMemRelease hipMemRetainAllocationHandle hipMemSetAccess
    hipMemSetMemPool hipMemUnmap hipMemcpy2DArrayToArray hipMemcpy2DFromArray hipMemcpy2DFromArrayAsync
    hipMemcpy2DFromArrayAsync_spt hipMemcpy2DFromArray_spt hipMemcpy2DToArray hipMemcpy2DToArrayAsync
    hipMemcpy2DToArrayAsync_spt hipMemcpy2DToArray_spt hipMemcpy3DBatchAsync hipMemcpy3DPeer hipMemcpy3DPeerAsync
    hipMemcpyAtoA hipMemcpyAtoD hipMemcpyAtoH hipMemcpyAtoHAsync hipMemcpyBatchAsync hipMemcpyDtoA hipMemcpyFromArray
    hipMemcpyFromArray_spt hipMemcpyHtoA hipMemcpyHtoAAsync hipMemcpyToArray hipMemsetD2D16 hipMemsetD2D16Async
    hipMemsetD2D32 hipMemsetD2D32Async hipMemsetD2D8 hipMemsetD2D8Async hipMipmappedArrayCreate hipMipmappedArrayDestroy
    hipMipmappedArrayGetLevel hipMipmappedArrayGetMemoryRequirements hipModuleGetTexRef
    hipModuleLaunchCooperativeKernelMultiDevice hipOccupancyAvailableDynamicSMemPerBlock hipOccupancyMaxActiveClusters
    hipOccupancyMaxPotentialClusterSize hipRegisterTracerCallback hipSetupArgument hipSignalExternalSemaphoresAsync
    hipStreamBatchMemOp hipStreamCopyAttributes hipStreamGetAttribute hipStreamSetAttribute hipTexObjectCreate
    hipTexObjectDestroy hipTexObjectGetResourceDesc hipTexObjectGetResourceViewDesc hipTexObjectGetTextureDesc
    hipTexRefGetAddress hipTexRefGetAddressMode hipTexRefGetArray hipTexRefGetBorderColor hipTexRefGetFilterMode
    hipTexRefGetFlags hipTexRefGetFormat hipTexRefGetMaxAnisotropy hipTexRefGetMipMappedArray
    hipTexRefGetMipmapFilterMode hipTexRefGetMipmapLevelBias hipTexRefGetMipmapLevelClamp hipTexRefSetAddress
    hipTexRefSetAddress2D hipTexRefSetAddressMode hipTexRefSetArray hipTexRefSetBorderColor hipTexRefSetFilterMode
    hipTexRefSetFlags hipTexRefSetFormat hipTexRefSetMaxAnisotropy hipTexRefSetMipmapFilterMode
    hipTexRefSetMipmapLevelBias hipTexRefSetMipmapLevelClamp hipTexRefSetMipmappedArray hipUnbindTexture
    hipUserObjectCreate hipUserObjectRelease hipUserObjectRetain hipWaitExternalSemaphoresAsync
}
