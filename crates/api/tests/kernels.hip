#include <hip/hip_runtime.h>

struct Greeter {
  __device__ Greeter() { printf("constructed\n"); }
  __device__ ~Greeter() { printf("destructed\n"); }
};

__device__ Greeter greeter;

extern "C" __global__ void ramp(int* items, short step) {
  int item = blockIdx.x * blockDim.x + threadIdx.x;
  items[item] = item * step;
}
