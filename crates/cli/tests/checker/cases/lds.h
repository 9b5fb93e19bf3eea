// Races in LDS, and waits around barriers.

#ifdef __GFX12__
#define WAIT_LDS "s_wait_dscnt 0\n"
#define BARRIER "s_barrier_signal -1\ns_barrier_wait -1\n"
#else
#define WAIT_LDS "s_waitcnt lgkmcnt(0)\n"
#define BARRIER "s_barrier\n"
#endif

CASE(tile_reused_too_soon)
template <bool BUG> __global__ void sum(int *out, const int *in, int tiles) {
  __shared__ int tile[128];
  int t = threadIdx.x, total = 0;
  for (int i = 0; i < tiles; i++) {
    tile[t] = in[i * 128 + t]; // BUG: lds-race
    __syncthreads();
    total += tile[127 - t];
    if (!BUG) __syncthreads();
  }
  out[t] = total;
}
template <bool BUG> bool run() {
  int *out = blank(128);
  sum<BUG><<<1, 128>>>(out, filled(512, 1), 4);
  return at(out) == 4;
}
END(tile_reused_too_soon)

CASE(assumes_64_lanes)
template <bool BUG> __global__ void reduce(int *data) {
  __shared__ volatile int part[64];
  int t = threadIdx.x;
  part[t] = data[t];
  for (int half = 32; half > 0; half /= 2) {
    if (!BUG) __syncthreads();
    if (t < half) part[t] = part[t] + part[t + half]; // BUG: lds-race gfx1100 gfx1201
  }
  if (t == 0) *data = part[0];
}
template <bool BUG> bool run() {
  int *data = filled(64, 1);
  reduce<BUG><<<1, 64>>>(data);
  return at(data) == 64;
}
END(assumes_64_lanes)

CASE(counter_cleared_without_barrier)
template <bool BUG> __global__ void number(int *out) {
  __shared__ int next;
  if (threadIdx.x == 0) next = 0;
  if (!BUG) __syncthreads();
  out[threadIdx.x] = atomicAdd(&next, 1) >= 0; // BUG: lds-race
}
template <bool BUG> bool run() {
  int *out = blank(256);
  number<BUG><<<1, 256>>>(out);
  return at(out, 255) == 1;
}
END(counter_cleared_without_barrier)

CASE(neighbouring_bytes)
__global__ void spread(char *data) {
  __shared__ char bytes[256];
  int t = threadIdx.x, place = t % 64 * 4 + t / 64;
  bytes[place] = data[t];
  __syncthreads();
  data[place] = bytes[t];
}
template <bool BUG> bool run() {
  char *data = filled<char>(256, 5);
  spread<<<1, 256>>>(data);
  return at(data, 77) == 5;
}
END(neighbouring_bytes)

CASE(every_wave_stores_the_same)
__global__ void find(int *found, const int *data) {
  __shared__ int table[32], any;
  if (threadIdx.x == 0) any = 0;
  __syncthreads();
  table[threadIdx.x % 32] = threadIdx.x % 32;
  __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "wavefront");
  if (table[data[threadIdx.x] % 32] == 3) any = 1;
  __syncthreads();
  if (any) *found = 1;
}
template <bool BUG> bool run() {
  int *found = filled(1);
  find<<<40, 256>>>(found, filled(256, 0, 1));
  return at(found) == 1;
}
END(every_wave_stores_the_same)

// One half of the workgroup runs a barrier behind the other, so that each loads while the other computes.
CASE(ping_pong)
template <bool BUG> __global__ void alternate(int *data, int rounds) {
  __shared__ int slot[64];
  int t = threadIdx.x % 64, value = data[t];
  bool second = __builtin_amdgcn_readfirstlane(threadIdx.x / 64);
  if (second && !BUG) __syncthreads();
  for (int round = 0; round < rounds; round++) {
    if (round > 0 || second) value = slot[t];
    slot[t] = value + 1; // BUG: lds-race
    __syncthreads();
    __syncthreads();
  }
  if (!second && !BUG) __syncthreads();
  if (second) data[t] = value;
}
template <bool BUG> bool run() {
  int *data = filled(64);
  alternate<BUG><<<1, 128>>>(data, 5);
  return at(data) == 9;
}
END(ping_pong)

CASE(flag_in_lds)
template <bool BUG> __global__ void hand_over(int *data) {
  __shared__ int box[32], ready;
  int t = threadIdx.x;
  if (t == 0) ready = 0;
  __syncthreads();
  if (t >= 64 && t < 96) {
    if (!BUG) box[t - 64] = data[t];
    __hip_atomic_store(&ready, 1, __ATOMIC_RELEASE, WORKGROUP);
    if (BUG) box[t - 64] = data[t]; // BUG: lds-race
  } else if (t < 32 || (t >= 128 && t < 160)) {
    while (!__hip_atomic_load(&ready, __ATOMIC_ACQUIRE, WORKGROUP)) __builtin_amdgcn_s_sleep(1);
    data[t] = box[t % 32];
  }
}
template <bool BUG> bool run() {
  int *data = filled(192, 0, 1);
  hand_over<BUG><<<1, 192>>>(data);
  return at(data, 3) == 67 && at(data, 131) == 67;
}
END(flag_in_lds)

CASE(lock_in_lds)
__global__ void count(float *out) {
  __shared__ int lock, total;
  __shared__ float product;
  if (threadIdx.x == 0) lock = total = 0, product = 1;
  __syncthreads();
  if (threadIdx.x % 64 == 0) {
    while (atomicCAS(&lock, 0, 1)) {}
    __threadfence_block();
    total++;
    __threadfence_block();
    atomicExch(&lock, 0);
    for (int old = __float_as_int(product), seen; (seen = atomicCAS((int *)&product, old, __float_as_int(__int_as_float(old) * 2))) != old;) old = seen;
  }
  __syncthreads();
  *out = total + product;
}
template <bool BUG> bool run() {
  float *out = blank<float>(1);
  count<<<1, 256>>>(out);
  return at(out) == 20;
}
END(lock_in_lds)

CASE(barrier_without_wait)
template <bool BUG> __global__ void reverse(int *data) {
  __shared__ int tile[128];
  tile[threadIdx.x] = data[threadIdx.x]; // BUG: missing-wait
  if (BUG) asm volatile(BARRIER ::: "memory");
  else asm volatile(WAIT_LDS BARRIER ::: "memory");
  data[threadIdx.x] = tile[127 - threadIdx.x];
}
template <bool BUG> bool run() {
  int *data = filled(128, 0, 1);
  reverse<BUG><<<1, 128>>>(data);
  return at(data) == 127;
}
END(barrier_without_wait)

CASE(transfer_read_too_soon)
template <bool BUG> __global__ void stage(int *data) {
  __shared__ int tile[64];
#if defined(__gfx942__) || defined(__gfx950__)
  asm volatile("s_mov_b32 m0, %1\ns_nop 0\nglobal_load_lds_dword %0, off" ::"v"(data + threadIdx.x), "s"((int)(size_t)tile) : "memory");
  if (!BUG) asm volatile("s_waitcnt vmcnt(0)" ::: "memory");
#else
  tile[threadIdx.x] = data[threadIdx.x];
#endif
  data[threadIdx.x] = ((volatile __attribute__((address_space(3))) int *)tile)[threadIdx.x] + 1; // BUG: missing-wait gfx942
}
template <bool BUG> bool run() {
  int *data = filled(64, 0, 1);
  stage<BUG><<<1, 64>>>(data);
  return at(data, 9) == 10;
}
END(transfer_read_too_soon)
