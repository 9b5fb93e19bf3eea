// Each refused call must give its code, and one line that holds the words printed here.
#define REFUSED(call, code, words) (EQUAL(call, code), puts(words))

__global__ void __launch_bounds__(64) bounded() {}

__global__ void use_lds(int* result) {
  __shared__ int lds[8192];
  lds[threadIdx.x] = *result;
  __syncthreads();
  *result = lds[*result];
}

CASE(bad_launches) {
  int* number = on_device();
  auto launch = [&](dim3 grid, dim3 block, size_t lds = 0) {
    use_lds<<<grid, block, lds>>>(number);
    return hipGetLastError();
  };
  REFUSED(launch(1, 1025), hipErrorInvalidConfiguration, "(1025, 1, 1) work-items: a workgroup has 1 to 1024");
  REFUSED(launch(1, dim3(1 << 16, 1 << 16, 1)), hipErrorInvalidConfiguration, "a workgroup has 1 to 1024");
  REFUSED(launch(1, 0), hipErrorInvalidConfiguration, "(0, 1, 1) work-items");
  REFUSED(launch(dim3(1, 0), 1), hipErrorInvalidConfiguration, "the grid is empty");
  REFUSED(launch(1 << 22, 1024), hipErrorInvalidConfiguration, "at most 4294967295 work-items");
  REFUSED(launch(1, 1, 32769), hipErrorInvalidValue, "32768 bytes of static LDS and 32769 of dynamic");
  REFUSED(launch(1, 1, 1ull << 32), hipErrorInvalidValue, "4294967296 of dynamic");
  REFUSED(hipLaunchKernel((void*)bounded, 1, 65, nullptr), hipErrorLaunchFailure, "launch bounds of 64");
  REFUSED(hipLaunchKernel((void*)append, 1, 1, nullptr), hipErrorInvalidValue, "append(int*, int) got no arguments");
  REFUSED(hipLaunchKernel((void*)puts, 1, 1, nullptr), hipErrorInvalidDeviceFunction, "is not a kernel");
  // None of them is sticky.
  EQUAL(hipGetLastError(), hipErrorInvalidDeviceFunction);
  OK(launch(1, 1024, 32768));
  OK(hipDeviceSynchronize());
}

CASE(bad_pointers) {
  int host[4], *device = on_device(2), *freed = on_device(), *wild = (int*)0x1230, *result;
  OK(hipFree(freed));
  REFUSED(hipMalloc((void**)nullptr, 4), hipErrorInvalidValue, "hipMalloc: the pointer for the result is null");
  REFUSED(hipMalloc(&result, -1), hipErrorOutOfMemory, "cannot allocate 18446744073709551615 bytes");
  REFUSED(hipMemcpy((void*)"constant", device, 4, hipMemcpyDeviceToHost), hipErrorInvalidValue, "is read-only");
  REFUSED(hipFree(host), hipErrorInvalidValue, "is not in any memory that HIP allocated");
  REFUSED(hipFree(device + 1), hipErrorInvalidValue, "is not the start of the 8-byte device allocation");
  REFUSED(hipFree(freed), hipErrorInvalidValue, "which was freed");
  REFUSED(hipMemcpy(nullptr, host, 4, hipMemcpyHostToDevice), hipErrorInvalidValue, "the destination is null");
  REFUSED(hipMemcpy(host, host + 1, 4, hipMemcpyHostToDevice), hipErrorInvalidValue, "hipMemcpy: the destination, 0x");
  REFUSED(hipMemcpy(device, wild, 4, hipMemcpyDefault), hipErrorInvalidValue, "neither device nor host memory");
  REFUSED(hipMemcpy(host, freed, 4, hipMemcpyDeviceToHost), hipErrorInvalidValue, "which was freed");
  REFUSED(hipMemcpy(host, device, 12, hipMemcpyDefault), hipErrorInvalidValue, "runs 4 bytes past the end");
  REFUSED(hipMemcpy(host, device, 4, (hipMemcpyKind)7), hipErrorInvalidMemcpyDirection, "not a hipMemcpyKind");
  REFUSED(hipMemcpy2D(host, 2, device, 4, 4, 2, hipMemcpyDefault), hipErrorInvalidPitchValue, "less than the width");
  REFUSED(hipMemset2D(device, 1 << 30, 0, 1, -1), hipErrorInvalidValue, "past the end");
  REFUSED(hipMemset(host, 0, 4), hipErrorInvalidValue, "is not in any memory that HIP allocated");
  REFUSED(hipMemcpyToSymbol((void*)host, host, 4), hipErrorInvalidSymbol, "is not a device variable");
  REFUSED(hipHostRegister(wild, 4, 0), hipErrorInvalidValue, "are not the host's");
  REFUSED(hipHostRegister(device, 4, 0), hipErrorHostMemoryAlreadyRegistered, "overlaps the 8-byte device allocation");
  REFUSED(hipMemAdvise(device, 4, hipMemAdviseSetReadMostly, 0), hipErrorInvalidValue, "is not managed memory");
  REFUSED(hipHostUnregister(device), hipErrorHostMemoryNotRegistered, "cannot release the 8-byte device allocation");
}

CASE(bad_handles) {
  hipStream_t stream = new_stream();
  hipEvent_t untimed = new_event(hipEventDisableTiming), unrecorded = new_event();
  hipModule_t module;
  hipArray_t array;
  hipChannelFormatDesc format = hipCreateChannelDesc<float>();
  float time;
  OK(hipStreamDestroy(stream));
  REFUSED(hipStreamSynchronize(stream), hipErrorContextIsDestroyed, "it was destroyed, or never created");
  REFUSED(hipEventRecord(nullptr), hipErrorInvalidHandle, "the event is null");
  REFUSED(hipEventQuery((hipEvent_t)&time), hipErrorInvalidHandle, "does not exist");
  REFUSED(hipEventElapsedTime(&time, untimed, untimed), hipErrorInvalidHandle, "has timing disabled");
  REFUSED(hipEventElapsedTime(&time, unrecorded, unrecorded), hipErrorInvalidHandle, "has not been recorded");
  REFUSED(hipModuleLoad(&module, "absent.co"), hipErrorFileNotFound, "absent.co");
  REFUSED(hipModuleLoadData(&module, "no code object"), hipErrorInvalidImage, "not a code object");
  REFUSED(hipModuleLoadData(&module, nullptr), hipErrorInvalidValue, "the image is null");
  REFUSED(hipMallocArray(&array, &format, 4), hipErrorNotSupported, "hipMallocArray: wavetank does not implement");
}
