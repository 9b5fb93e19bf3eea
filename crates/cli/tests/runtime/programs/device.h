#include <dlfcn.h>

__global__ void report_wave_size(int* size) { *size = warpSize; }

// Arguments: the target.
CASE(properties) {
  hipDeviceProp_t properties;
  OK(hipGetDeviceProperties(&properties, 0));
  EQUAL(strcmp(strtok(properties.gcnArchName, ":"), arguments[0]), 0);
  EQUAL(properties.major, atoi(arguments[0] + 3) / 100);
  EQUAL(properties.minor, atoi(arguments[0] + 3) / 10 % 10);
  CHECK(properties.arch.hasWarpBallot && properties.arch.hasWarpVote && properties.arch.hasWarpShuffle);
  CHECK(!properties.arch.hasFunnelShift && properties.arch.hasThreadFenceSystem && !properties.arch.hasSyncThreadsExt);
  CHECK(properties.arch.has3dGrid && !properties.arch.hasSurfaceFuncs && !properties.arch.hasDynamicParallelism);
  EQUAL(properties.sharedMemPerBlock, 65536);
  EQUAL(properties.maxThreadsPerMultiProcessor, 2048);

  int* size = on_device();
  report_wave_size<<<1, 1>>>(size);
  EQUAL(fetch(size), properties.warpSize);

  int value;
  OK(hipDeviceGetAttribute(&value, hipDeviceAttributeMultiprocessorCount, 0));
  EQUAL(value, properties.multiProcessorCount);
  OK(hipDeviceGetAttribute(&value, hipDeviceAttributeImageSupport, 0));
  EQUAL(value, 0);
  OK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&value, append, 256, 0));
  EQUAL(value, 8);
  OK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&value, append, 256, 20000));
  EQUAL(value, 3);
}

CASE(functions_by_name) {
  void* function;
  OK(hipGetProcAddress("hipGetDeviceProperties", &function, 60241134, 0, nullptr));
  EQUAL(function, dlsym(RTLD_DEFAULT, "hipGetDevicePropertiesR0600"));
  OK(hipGetProcAddress("hipGetDeviceProperties", &function, 500, 0, nullptr));
  // The old layout has 792 bytes, and the wave size at 276.
  int old[199] = {};
  old[198] = 7;
  OK(((hipError_t(*)(void*, int))function)(old, 0));
  CHECK((old[69] == 32 || old[69] == 64) && old[198] == 7);

  auto per_thread = (decltype(&hipGetProcAddress))dlsym(RTLD_DEFAULT, "hipGetProcAddress_spt");
  OK(per_thread("hipMemcpy", &function, 600, 0, nullptr));
  EQUAL(function, dlsym(RTLD_DEFAULT, "hipMemcpy_spt"));

  hipDriverProcAddressQueryResult status;
  EQUAL(hipGetProcAddress("malloc", &function, 600, 0, &status), hipErrorInvalidValue);
  EQUAL(status, HIP_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
}

CASE(last_error) {
  EQUAL(hipSetDevice(1), hipErrorInvalidDevice);
  OK(hipSetDevice(0));
  EQUAL(hipPeekAtLastError(), hipErrorInvalidDevice);
  std::thread([] { OK(hipGetLastError()); }).join();
  EQUAL(hipGetLastError(), hipErrorInvalidDevice);
  OK(hipGetLastError());
  EQUAL(strcmp(hipGetErrorName(hipErrorNotReady), "hipErrorNotReady"), 0);
  EQUAL(strcmp(hipGetErrorString(hipErrorInvalidValue), "invalid argument"), 0);
}

// Arguments: the target.
CASE(tall_grid) {
  int* number = on_device();
  hipFunction_t function;
  OK(hipGetFuncBySymbol(&function, (void*)report_wave_size));
  void* each[] = {&number};
  EQUAL(hipModuleLaunchKernel(function, 1, 65537, 1, 1, 1, 1, 0, 0, each, nullptr), hipErrorInvalidValue);
  bool fits = atoi(arguments[0] + 3) < 1200;
  EQUAL(hipLaunchKernel((void*)report_wave_size, dim3(1, 65537), 1, each),
        fits ? hipSuccess : hipErrorInvalidConfiguration);
}

struct Mixed {
  char a;
  double b;
  short c[3];
};

__global__ void take_arguments(char a, Mixed b, short c, double* sum) { *sum = a + b.a + b.b + b.c[2] + c; }

__global__ void report_shape(unsigned* shape) {
  extern __shared__ unsigned shared[];
  if (blockIdx.z + 1 < gridDim.z || blockIdx.x + blockIdx.y + threadIdx.x + threadIdx.y + threadIdx.z > 0) return;
  volatile unsigned* last = shared + 16383;
  *last = gridDim.x * 100 + gridDim.y * 10 + gridDim.z;
  *shape = *last * 1000 + blockDim.x * 100 + blockDim.y * 10 + blockDim.z;
}

CASE(launch_arguments) {
  double* sum = on_device<double>();
  take_arguments<<<1, 1>>>(1, Mixed{20, 300, {0, 0, 4000}}, 30000, sum);
  EQUAL(fetch(sum), 34321);
  unsigned* shape = on_device<unsigned>();
  report_shape<<<dim3(2, 3, 4), dim3(5, 6, 7), 65536>>>(shape);
  EQUAL(fetch(shape), 234567);
}
