// Waves and workgroups that wait for each other, or for a clock.
// prints: all right

#include <hip/hip_runtime.h>

#include "check.h"

constexpr u32 GROUPS = 300, SIZE = 128;

template <class T> __device__ T acquire(T* place) {
  return __hip_atomic_load(place, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT);
}

template <class T> __device__ void release(T* place, T value) {
  __hip_atomic_store(place, value, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT);
}

// One lane of each wave takes the lock, and is slow to give it back.
__global__ void count_under_lock(u32* lock, volatile u32* counter) {
  if (threadIdx.x % 64) return;
  while (atomicCAS(lock, 0, 1)) {}
  __threadfence();
  u32 old = *counter;
  __builtin_amdgcn_s_sleep(2);
  *counter = old + 1;
  __threadfence();
  atomicExch(lock, 0);
}

__device__ u32 workgroup_sum(u32 value) {
  __shared__ u32 sum;
  if (threadIdx.x == 0) sum = 0;
  __syncthreads();
  atomicAdd(&sum, value);
  __syncthreads();
  value = sum;
  __syncthreads();
  return value;
}

// Decoupled look-back: a tile publishes its own sum, then that of all tiles up to it.
__global__ void look_back(const u32* values, u64* states, u32* prefixes) {
  constexpr u64 OWN = 1ull << 32, INCLUSIVE = 2ull << 32;
  u32 tile = blockIdx.x, sum = workgroup_sum(values[tile * SIZE + threadIdx.x]), before = 0;
  if (threadIdx.x) return;
  release(states + tile, OWN | sum);
  for (u64 earlier = tile, state = 0; earlier-- && state < INCLUSIVE; before += state)
    while (!(state = acquire(states + earlier))) {}
  release(states + tile, INCLUSIVE | (before + sum));
  prefixes[tile] = before;
}

__global__ void last_workgroup_sums(const u32* values, volatile u32* partial, u32* done, u32* total) {
  u32 sum = workgroup_sum(values[blockIdx.x * SIZE + threadIdx.x]);
  if (threadIdx.x == 0) partial[blockIdx.x] = sum, __threadfence();
  if (!__syncthreads_or(threadIdx.x == 0 && atomicInc(done, GROUPS - 1) == GROUPS - 1)) return;
  sum = 0;
  for (u32 i = threadIdx.x; i < GROUPS; i += SIZE) sum += partial[i];
  *total = workgroup_sum(sum);
}

// Each workgroup waits for a later one, which on a GPU is resident too. It polls with plain volatile loads.
__global__ void count_down(volatile u32* turn, u32* order) {
  while (*turn != gridDim.x - 1 - blockIdx.x) {}
  __syncthreads();
  if (threadIdx.x == 0) order[*turn] = blockIdx.x, __threadfence(), *turn = *turn + 1;
}

// The first wave and the last pass a number to and fro through LDS, with no barrier.
__global__ void rally(u32* results) {
  __shared__ volatile u32 ball;
  ball = 0;
  __syncthreads();
  if (threadIdx.x != 0 && threadIdx.x != SIZE - 1) return;
  for (u32 mine = threadIdx.x == 0; mine < 100; mine += 2) {
    while (ball != mine) {}
    ball = mine + 1;
  }
  if (threadIdx.x == 0) results[blockIdx.x] = ball;
}

static void sums() {
  u32* values = filled(GROUPS * SIZE, [](u32) { return u32(random_bits()); });
  u32 *prefixes = managed<u32>(GROUPS), *done = managed<u32>(), *total = managed<u32>(), sum = 0;
  look_back<<<GROUPS, SIZE>>>(values, managed<u64>(GROUPS), prefixes);
  last_workgroup_sums<<<GROUPS, SIZE>>>(values, managed<u32>(GROUPS), done, total);
  wait();
  for (u32 i = 0; i < GROUPS * SIZE; sum += values[i++])
    if (i % SIZE == 0) expect_bits("look-back", i / SIZE, prefixes[i / SIZE], sum);
  expect_bits("the last workgroup's sum", 0, *total, sum);
  expect_bits("the counter wraps", 0, *done, 0);
}

static void polling() {
  u32 *counter = managed<u32>(), *order = managed<u32>(16), *balls = managed<u32>(4);
  count_under_lock<<<GROUPS, SIZE>>>(managed<u32>(), counter);
  count_down<<<16, SIZE>>>(managed<u32>(), order);
  rally<<<4, SIZE>>>(balls);
  wait();
  expect_bits("count under a lock", 0, *counter, GROUPS * SIZE / 64);
  for (u32 i = 0; i < 16; i++) expect_bits("count down", i, order[i], 15 - i);
  for (u32 i = 0; i < 4; i++) expect_bits("rally", i, balls[i], 100);
}

static void clocks() {
  i64* readings = managed<i64>(4);
  on_device(1, [=] __device__(u32) {
    readings[0] = wall_clock64();
    // gfx11's cycle counter has 20 bits.
    for (i64 start = clock64(); (readings[1] = (clock64() - start) & 0xfffff) < 20000;) {}
    while ((readings[2] = wall_clock64()) < readings[0] + 1000) {}
  });
  on_device(1, [=] __device__(u32) { readings[3] = wall_clock64(); });
  expect(readings[1] >= 20000, "cycles advance");
  expect(readings[2] >= readings[0] + 1000, "the wall clock advances");
  expect(readings[3] >= readings[2], "the wall clock runs on between launches", 0, readings[3], readings[2]);
}

int main() {
  sums();
  polling();
  clocks();
  return verdict();
}
