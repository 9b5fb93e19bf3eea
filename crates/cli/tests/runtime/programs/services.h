#pragma once

#include <hip/hip_cooperative_groups.h>

#include <cassert>

__global__ void count_blocks_twice(int* counter, int* seen) {
  auto grid = cooperative_groups::this_grid();
  for (int round = 1; round <= 2; round++) {
    if (threadIdx.x == 0) atomicAdd(counter, 1);
    grid.sync();
    if (grid.is_valid() && atomicAdd(counter, 0) == round * gridDim.x) atomicAdd(seen, 1);
    grid.sync();
  }
}

CASE(cooperative) {
  int *counter = on_device(), *seen = on_device(), blocks, units;
  OK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, count_blocks_twice, 256, 0));
  OK(hipDeviceGetAttribute(&units, hipDeviceAttributeMultiprocessorCount, 0));
  void* each[] = {&counter, &seen};
  OK(hipLaunchCooperativeKernel(count_blocks_twice, blocks * units, 256, each, 0, 0));
  EQUAL(fetch(seen), 2 * blocks * units * 256);
  EQUAL(hipLaunchCooperativeKernel(count_blocks_twice, blocks * units + 1, 256, each, 0, 0),
        hipErrorCooperativeLaunchTooLarge);
}

// The first work-items take blocks that are too large for a slab.
__device__ int block_length(int item) { return item < 2 ? 100000 : item; }

__global__ void allocate_blocks(int** blocks) {
  int item = blockIdx.x * blockDim.x + threadIdx.x;
  blocks[item] = (int*)malloc(4 * block_length(item));
  blocks[item][0] = blocks[item][block_length(item) - 1] = item;
}

__global__ void free_blocks(int** blocks, int* intact) {
  int item = blockIdx.x * blockDim.x + threadIdx.x;
  if (blocks[item][0] == item && blocks[item][block_length(item) - 1] == item) atomicAdd(intact, 1);
  free(blocks[item]);
}

CASE(device_malloc) {
  int **blocks = on_device<int*>(96), *intact = on_device();
  for (int round = 0; round < 2; round++) {
    allocate_blocks<<<2, 48>>>(blocks);
    free_blocks<<<2, 48>>>(blocks, intact);
  }
  EQUAL(fetch(intact), 192);
}

// The array keeps the compiler from turning the recursion into a loop.
__device__ __noinline__ int descend(int depth) {
  volatile int frame[4];
  frame[depth & 3] = depth;
  int below = depth ? descend(depth - 1) : 0;
  return below + frame[depth & 3];
}

__global__ void recurse(int* sum, int depth) { *sum = descend(depth); }

CASE(recursion) {
  int* sum = on_device();
  recurse<<<1, 1>>>(sum, 5);
  EQUAL(fetch(sum), 15);
  OK(hipDeviceSetLimit(hipLimitStackSize, 64 << 10));
  recurse<<<1, 1>>>(sum, 500);
  EQUAL(fetch(sum), 125250);
}

__global__ void check_sign(int value) { assert(value > 0); }

CASE(failed_assertion) {
  check_sign<<<1, 1>>>(1);
  OK(hipDeviceSynchronize());
  puts("passed once");
  check_sign<<<1, 1>>>(-1);
  OK(hipDeviceSynchronize());
}
