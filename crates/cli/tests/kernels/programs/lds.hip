// Sorts, scans, histograms and transposes through LDS.
// prints: all right

#include <hip/hip_runtime.h>

#include <numeric>

#include "check.h"

constexpr u32 GROUPS = 5;

template <class T> __global__ void bitonic_sort(T* keys) {
  extern __shared__ u64 dynamic_lds[];
  T* tile = (T*)dynamic_lds;
  u32 i = threadIdx.x, count = 2 * blockDim.x;
  keys += blockIdx.x * count;
  tile[i] = keys[i], tile[i + blockDim.x] = keys[i + blockDim.x];
  for (u32 run = 2; run <= count; run *= 2) {
    for (u32 gap = run / 2; gap; gap /= 2) {
      __syncthreads();
      u32 low = 2 * i - i % gap;
      T a = tile[low], b = tile[low + gap];
      if ((a > b) == !(low & run)) tile[low] = b, tile[low + gap] = a;
    }
  }
  __syncthreads();
  keys[i] = tile[i], keys[i + blockDim.x] = tile[i + blockDim.x];
}

// Each work-item's sum of the values before it; `total` is that of the workgroup.
template <class T> __device__ T exclusive_scan(T value, T& total) {
  __shared__ T wave_sums[32];
  u32 lane = threadIdx.x % warpSize, wave = threadIdx.x / warpSize;
  T sum = value;
  for (u32 gap = 1; gap < warpSize; gap *= 2) {
    T before = __shfl_up(sum, gap);
    if (lane >= gap) sum += before;
  }
  __syncthreads();
  if (lane == warpSize - 1 || threadIdx.x == blockDim.x - 1) wave_sums[wave] = sum;
  __syncthreads();
  total = 0;
  for (u32 w = 0; w * warpSize < blockDim.x; w++) sum += w < wave ? wave_sums[w] : 0, total += wave_sums[w];
  return sum - value;
}

__global__ void radix_sort(u32* keys) {
  __shared__ u32 tile[1024];
  u32 key = keys[blockIdx.x * blockDim.x + threadIdx.x], zeros;
  for (u32 bit = 1; bit; bit *= 2) {
    u32 before = exclusive_scan<u32>(!(key & bit), zeros);
    tile[key & bit ? zeros + threadIdx.x - before : before] = key;
    __syncthreads();
    key = tile[threadIdx.x];
  }
  keys[blockIdx.x * blockDim.x + threadIdx.x] = key;
}

template <class T, class Launch> static void sorts(const char* what, u32 count, Launch launch) {
  T* keys = filled(GROUPS * count, [](u32) { return T(i64(random_bits())); });
  std::vector<T> wanted(keys, keys + GROUPS * count);
  launch(keys);
  wait();
  for (u32 i = 0; i < GROUPS; i++) std::sort(&wanted[i * count], &wanted[i * count] + count);
  for (u32 i = 0; i < GROUPS * count; i++) expect_bits(what, i, keys[i], wanted[i]);
}

template <class T> static void bitonic(u32 count) {
  sorts<T>("bitonic sort", count, [=](T* keys) { bitonic_sort<<<GROUPS, count / 2, count * sizeof(T)>>>(keys); });
}

__global__ void scan(double* values) {
  double total, &value = values[blockIdx.x * blockDim.x + threadIdx.x];
  value = exclusive_scan(value, total);
}

static void scans(u32 count) {
  double* values = filled(GROUPS * count, [](u32) { return double(random_bits() >> 24); });
  std::vector<double> wanted(GROUPS * count);
  for (u32 i = 0; i < GROUPS * count; i += count) std::exclusive_scan(values + i, values + i + count, &wanted[i], 0.0);
  scan<<<GROUPS, count>>>(values);
  wait();
  for (u32 i = 0; i < GROUPS * count; i++) expect_bits("scan", i, values[i], wanted[i]);
}

// It takes all of the LDS that a workgroup may have.
__global__ void histogram(const u16* samples, u32 count, u32* totals) {
  __shared__ u32 bins[16384];
  for (u32 i = threadIdx.x; i < 16384; i += blockDim.x) bins[i] = 0;
  __syncthreads();
  for (u32 i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    atomicAdd(bins + samples[i] / 4, 1);
  __syncthreads();
  for (u32 i = threadIdx.x; i < 16384; i += blockDim.x)
    if (bins[i]) atomicAdd(totals + i, bins[i]);
}

static void histograms() {
  u16* samples = filled(100000, [](u32) { return u16(random_bits() | random_bits() | random_bits()); });
  u32* totals = managed<u32>(16384);
  std::vector<u32> wanted(16384);
  for (u32 i = 0; i < 100000; i++) wanted[samples[i] / 4]++;
  histogram<<<GROUPS, 300>>>(samples, 100000, totals);
  wait();
  for (u32 i = 0; i < 16384; i++) expect_bits("histogram", i, totals[i], wanted[i]);
}

constexpr u32 ROWS = 45, COLUMNS = 70;

// Waves that lie outside the matrix end before the barrier.
template <class T> __global__ void transpose(const T* from, T* to) {
  __shared__ T tile[32][33];
  u32 row = blockIdx.y * 32, column = blockIdx.x * 32, x = threadIdx.x, y = threadIdx.y;
  if (row + y >= ROWS && column + y >= COLUMNS) return;
  if (row + y < ROWS && column + x < COLUMNS) tile[y][x] = from[(row + y) * COLUMNS + column + x];
  __syncthreads();
  if (row + x < ROWS && column + y < COLUMNS) to[(column + y) * ROWS + row + x] = tile[x][y];
}

template <u32 size, u32 alignment> static void transposes() {
  struct alignas(alignment) Bytes { u8 bytes[size]; };
  u8 *from = filled(ROWS * COLUMNS * size, [](u32) { return u8(random_bits()); }),
     *to = managed<u8>(ROWS * COLUMNS * size);
  transpose<<<dim3(3, 2), dim3(32, 32)>>>((Bytes*)from, (Bytes*)to);
  wait();
  for (u32 i = 0; i < ROWS * COLUMNS; i++)
    expect(!memcmp(to + i * size, from + (i % ROWS * COLUMNS + i / ROWS) * size, size), "transpose", size);
}

int main() {
  bitonic<signed char>(16), bitonic<u16>(256), bitonic<float>(2048), bitonic<i64>(512), bitonic<double>(128);
  for (u32 count : {1, 33, 200, 1024}) {
    sorts<u32>("radix sort", count, [=](u32* keys) { radix_sort<<<GROUPS, count>>>(keys); });
    scans(count);
  }
  histograms();
  transposes<1, 1>(), transposes<3, 1>(), transposes<6, 2>(), transposes<8, 4>(), transposes<12, 4>();
  transposes<13, 1>(), transposes<16, 8>(), transposes<16, 16>(), transposes<48, 16>();
  return verdict();
}
