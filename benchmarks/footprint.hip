// usage: footprint GIGABYTES GROUPS
// A whole program of one kernel, whose time and memory are measured from outside. It allocates GIGABYTES (or a few
// bytes, if that is 0) and touches only the last word, to which each of GROUPS workgroups adds one.
#include <hip/hip_runtime.h>
#include <cstdio>
#include <cstdlib>

__global__ void count(unsigned *total) {
  if (threadIdx.x == 0) atomicAdd(total, 1);
}

int main(int argc, char **argv) {
  if (argc < 3) return puts("usage: footprint GIGABYTES GROUPS"), 2;
  size_t words = (atol(argv[1]) << 28) + 1;
  unsigned groups = atol(argv[2]), total = 0, *memory;
  if (hipMalloc(&memory, 4 * words) || hipMemset(memory + words - 1, 0, 4)) return puts("cannot allocate"), 1;
  count<<<groups, 256>>>(memory + words - 1);
  return hipMemcpy(&total, memory + words - 1, 4, hipMemcpyDeviceToHost) || total != groups;
}
