#include <hip/hip_runtime.h>

__device__ int calls[2];

__global__ void saxpy(float a, const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
  if (i == 0) calls[1]++;
}

struct Pair {
  short low;
  double high;
};

__global__ void echo(double* out, bool b, signed char c, _Float16 h, unsigned long u, Pair p, __bf16 t, void* none) {
  double all[] = {double(b), double(c), double(h), double(u), double(p.low), p.high, double(t), double(none == nullptr)};
  for (int i = 0; i < 8; i++) out[i] = all[i];
}

extern "C" __global__ void reverse(int* data, int synchronize) {
  extern __shared__ int tile[];
  tile[threadIdx.x] = data[threadIdx.x];
  if (synchronize) __syncthreads();
  data[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
}

__global__ void poke(int* data, long index) { data[index] = 7; }

__global__ void follow(int** table) { *table[threadIdx.x] = threadIdx.x + 1; }

// Tells the host that it runs, and waits for an answer.
__global__ void wait(int* flags) {
  atomicExch(flags, 1);
  while (atomicAdd(flags + 1, 0) == 0) {}
}

__global__ void give_up() { __builtin_trap(); }

template <class T>
__global__ void clear(T* data) { *data = 0; }
template __global__ void clear(int*);
template __global__ void clear(float*);
