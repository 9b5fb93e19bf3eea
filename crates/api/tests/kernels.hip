#include <hip/hip_runtime.h>

__device__ __attribute__((constructor)) void greet() { printf("constructed\n"); }

__device__ __attribute__((destructor)) void farewell() { printf("destructed\n"); }

extern "C" __global__ void ramp(int* items, short step) {
  int item = blockIdx.x * blockDim.x + threadIdx.x;
  items[item] = item * step;
}
