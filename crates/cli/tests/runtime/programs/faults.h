// Kernels that go wrong. The tests find the marked lines by their comments.

#include "services.h"

__device__ __forceinline__ void put(int* place, int value) {
  *place = value;  // line: store
}

__global__ void scatter(int* items, size_t stride) {
  size_t index = blockIdx.x == 1 && threadIdx.x == 37 ? stride : 0;
  put(items + index, 1);  // line: call
}

// After a fault, queued work is dropped and calls fail, until the device is reset.
static void expect_fault() {
  int* number;
  EQUAL(hipDeviceSynchronize(), hipErrorIllegalAddress);
  EQUAL(hipGetLastError(), hipErrorIllegalAddress);
  EQUAL(hipGetLastError(), hipErrorIllegalAddress);
  EQUAL(hipMalloc(&number, 4), hipErrorIllegalAddress);
  OK(hipDeviceReset());
  number = on_device();
  append<<<1, 1>>>(number, 1);
  EQUAL(fetch(number), 1);
}

CASE(wild_address) {
  int *later = pinned(), *items = on_device(100);
  Gate gate, never;
  never.hold(new_stream(hipStreamNonBlocking));
  gate.hold(0);
  scatter<<<2, 64>>>(items, 1030);
  append<<<1, 1>>>(later, 1);
  gate.open();
  EQUAL(hipStreamSynchronize(0), hipErrorIllegalAddress);
  EQUAL(*later, 0);
  expect_fault();
}

CASE(read_only_address) {
  static const int constants[4] = {1, 2, 3, 4};
  OK(hipHostRegister((void*)constants, sizeof constants, 0));
  scatter<<<1, 1>>>((int*)constants, 0);
  expect_fault();
}

CASE(null_address) {
  scatter<<<1, 1>>>(nullptr, 0);
  expect_fault();
}

CASE(freed_address) {
  int *kept = on_device(), *freed = on_device(1 << 20);
  append<<<1, 1>>>(kept, 1);
  OK(hipFree(freed));
  scatter<<<1, 1>>>(freed + 2, 0);
  expect_fault();
}

CASE(stack_overflow) {
  recurse<<<1, 1>>>(on_device(), 500);
  expect_fault();
}

__global__ void never_finish(int* flags) {
  if (threadIdx.x == 0) __hip_atomic_store(flags, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_SYSTEM);
  if (threadIdx.x < 64) {
    while (!atomicAdd(flags + 1, 0)) {}  // line: spin
  }
  __syncthreads();  // line: barrier
  flags[2] = 1;
}

CASE(hang) {
  int* flags = pinned(3);
  never_finish<<<1, 128>>>(flags);
  while (!__atomic_load_n(flags, __ATOMIC_ACQUIRE)) std::this_thread::yield();
  puts("started");
  fflush(stdout);
  OK(hipDeviceSynchronize());
}

__global__ void unmodelled() { asm volatile("s_rfe_b64 s[0:1]"); }

CASE(unmodelled_instruction) {
  unmodelled<<<1, 1>>>();
  OK(hipDeviceSynchronize());
}
