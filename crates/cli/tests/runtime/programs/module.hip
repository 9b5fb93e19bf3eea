// Device code that the cases load as a module.

#include <hip/hip_runtime.h>

__device__ int base = 100;
__managed__ int calls;
// A pointer in data needs a relocation.
__device__ int* base_pointer = &base;

extern "C" __global__ void number_items(int* items, char step) {
  int item = blockIdx.x * 64 + threadIdx.x;
  items[item] = *base_pointer + item * step;
  if (item == 0) calls++;
}
