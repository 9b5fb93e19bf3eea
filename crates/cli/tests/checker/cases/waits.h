// Waits and wait states in inline assembly, and compiled kernels that need many of both.

#ifdef __GFX12__
#define LOAD "global_load_b32 %0, %1, off"
#define WAIT_LOADS(count) "s_wait_loadcnt " #count
#else
#define LOAD "global_load_dword %0, %1, off"
#define WAIT_LOADS(count) "s_waitcnt vmcnt(" #count ")"
#endif

CASE(weak_wait_is_named)
template <bool BUG> __global__ void add(int *data) {
  int first, second;
  asm volatile(LOAD : "=&v"(first) : "v"(data + threadIdx.x));
  asm volatile(LOAD : "=&v"(second) : "v"(data + 64 + threadIdx.x));
  if (BUG) asm volatile(WAIT_LOADS(1) : "+v"(first), "+v"(second)); // BUG: missing-wait
  else asm volatile(WAIT_LOADS(0) : "+v"(first), "+v"(second));
  data[threadIdx.x] = first + second;
}
template <bool BUG> bool run() {
  int *data = filled(128, 1);
  add<BUG><<<1, 64>>>(data);
  return at(data) == 2;
}
END(weak_wait_is_named)

// Each of four waves multiplies its 16 rows by 16 columns, through two buffers in LDS.
CASE(matrix_product)
template <int N, class T> using Vector = T __attribute__((ext_vector_type(N)));
template <class V> __device__ V part(const _Float16 *row, int lane) {
  constexpr int count = sizeof(V) / 2;
  return *(const V *)(row + lane / 16 * count % 16);
}
__global__ void multiply(float *out, const _Float16 *a, const _Float16 *b, int tiles, float divisor) {
  __shared__ alignas(32) _Float16 rows[2][64][16], columns[2][16][16];
  int t = threadIdx.x, lane = t % warpSize, row = t / warpSize * 16 + lane % 16;
  auto fetch = [&](int tile) {
    for (int i = t; i < 1024; i += blockDim.x) rows[tile % 2][i / 16][i % 16] = a[tile * 1024 + i];
    for (int i = t; i < 256; i += blockDim.x) columns[tile % 2][i / 16][i % 16] = b[tile * 256 + i];
  };
#ifdef __GFX9__
  Vector<4, float> sum = 0;
#else
  Vector<8, float> sum = 0;
#endif
  fetch(0);
  for (int tile = 0; tile < tiles; tile++) {
    __syncthreads();
    if (tile + 1 < tiles) fetch(tile + 1);
    const _Float16 *x = rows[tile % 2][row], *y = columns[tile % 2][lane % 16];
#if defined(__GFX9__)
    sum = __builtin_amdgcn_mfma_f32_16x16x16f16(part<Vector<4, _Float16>>(x, lane), part<Vector<4, _Float16>>(y, lane), sum, 0, 0, 0);
#elif defined(__GFX11__)
    sum = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(part<Vector<16, _Float16>>(x, lane), part<Vector<16, _Float16>>(y, lane), sum);
#elif defined(__gfx1201__)
    sum = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(part<Vector<8, _Float16>>(x, lane), part<Vector<8, _Float16>>(y, lane), sum);
#else
    for (int k = 0; k < 16; k++) sum += (float)x[k] * (float)y[k];
#endif
  }
  float value = (sum[0] + sum[3]) / divisor;
  value += __int_as_float(__builtin_amdgcn_mov_dpp(__float_as_int(value), 0xb1, 15, 15, true));
  out[t] = exp2f(value);
}
template <bool BUG> bool run() {
  int lanes;
  CHECK(hipDeviceGetAttribute(&lanes, hipDeviceAttributeWarpSize, 0));
  float *out = blank<float>(4 * lanes);
  multiply<<<1, 4 * lanes>>>(out, filled<_Float16>(4096, 1), filled<_Float16>(1024, 2), 4, 128);
  return at(out) == 16 && at(out, 4 * lanes - 1) == 16;
}
END(matrix_product)
