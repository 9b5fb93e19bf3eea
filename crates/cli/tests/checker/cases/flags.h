// Races in global memory, and the ways in which workgroups order their accesses.

CASE(last_block)
template <bool BUG> __global__ void reduce(int *total, int *parts, unsigned *count) {
  __shared__ bool is_last;
  if (threadIdx.x == 0) {
    parts[blockIdx.x] = blockIdx.x; // BUG: global-race
    if (!BUG) __threadfence();
    is_last = atomicInc(count, gridDim.x) == gridDim.x - 1;
  }
  __syncthreads();
  if (is_last) {
    if (threadIdx.x < gridDim.x) atomicAdd(total, parts[threadIdx.x]);
    if (threadIdx.x == 0) *count = 0;
  }
}
template <bool BUG> bool run() {
  int *total = filled(1), *parts = blank(100);
  unsigned *count = filled<unsigned>(1);
  for (int launch = 0; launch < 2; launch++) reduce<BUG><<<100, 128>>>(total, parts, count);
  return at(total) == 9900;
}
END(last_block)

CASE(last_block_without_barrier)
template <bool BUG> __global__ void reduce(int *out, int *parts, int *count) {
  __shared__ int ticket;
  parts[blockIdx.x * 128 + threadIdx.x] = 1; // BUG: global-race
  __threadfence();
  if (!BUG) __syncthreads();
  if (threadIdx.x == 0) ticket = __hip_atomic_fetch_add(count, 1, __ATOMIC_ACQ_REL, AGENT);
  __syncthreads();
  int sum = 0;
  for (int block = 0; ticket == gridDim.x - 1 && block < gridDim.x; block++) out[threadIdx.x] = sum += parts[block * 128 + threadIdx.x];
}
template <bool BUG> bool run() {
  int *out = blank(128);
  reduce<BUG><<<6, 128>>>(out, blank(6 * 128), filled(1));
  return at(out, 127) == 6;
}
END(last_block_without_barrier)

// Each workgroup adds its share of a tile to what the one before has left.
CASE(stream_k)
template <bool BUG> __global__ void chain(int *partial, int *flags) {
  int block = blockIdx.x, value = 1;
  if (block > 0) {
    if (threadIdx.x == 0)
      while (!__hip_atomic_load(flags + block - 1, __ATOMIC_ACQUIRE, AGENT)) {}
    __syncthreads();
    value += partial[(block - 1) * 256 + 255 - threadIdx.x]; // BUG: global-race
  }
  if (BUG && threadIdx.x == 0) __hip_atomic_store(flags + block, 1, __ATOMIC_RELEASE, AGENT);
  partial[block * 256 + threadIdx.x] = value;
  __syncthreads();
  if (!BUG && threadIdx.x == 0) __hip_atomic_store(flags + block, 1, __ATOMIC_RELEASE, AGENT);
}
template <bool BUG> bool run() {
  int *partial = filled(8 * 256);
  chain<BUG><<<8, 256>>>(partial, filled(8));
  return at(partial, 7 * 256) == 8;
}
END(stream_k)

CASE(flag_without_release)
template <bool BUG> __global__ void pass(int *data, int *flag) {
  if (blockIdx.x == 1) {
    data[threadIdx.x] = 7; // BUG: global-race
    __hip_atomic_store(flag, 1, BUG ? __ATOMIC_RELAXED : __ATOMIC_RELEASE, AGENT); // BUG: missing-wait
  } else {
    while (!__hip_atomic_load(flag, __ATOMIC_ACQUIRE, AGENT)) {}
    data[32 + threadIdx.x] = data[threadIdx.x];
  }
}
template <bool BUG> bool run() {
  int *data = filled(64);
  pass<BUG><<<2, 32>>>(data, filled(1));
  return at(data, 40) == 7;
}
END(flag_without_release)

CASE(flag_without_acquire)
template <bool BUG> __global__ void pass(int *data, int *flag) {
  if (blockIdx.x == 0) {
    data[threadIdx.x] = 7;
    __hip_atomic_store(flag, 1, __ATOMIC_RELEASE, AGENT);
  } else {
    while (!__hip_atomic_load(flag, BUG ? __ATOMIC_RELAXED : __ATOMIC_ACQUIRE, AGENT)) {}
    data[32 + threadIdx.x] = data[threadIdx.x]; // BUG: global-race
  }
}
template <bool BUG> bool run() {
  int *data = filled(64);
  pass<BUG><<<2, 32>>>(data, filled(1));
  return at(data, 40) == 7;
}
END(flag_without_acquire)

// gfx12 waits for earlier stores before a volatile one, which is all that its fence does.
CASE(volatile_flag)
template <bool BUG> __global__ void pass(int *data, volatile int *flag) {
  if (blockIdx.x == 1) {
    data[threadIdx.x] = 7;
    if (!BUG) __threadfence();
    *flag = 1;
  } else {
    while (!*flag) {}
    data[32 + threadIdx.x] = ((volatile int *)data)[threadIdx.x]; // BUG: global-race gfx942 gfx1100
  }
}
template <bool BUG> bool run() {
  int *data = filled(64);
  pass<BUG><<<2, 32>>>(data, filled(1));
  return at(data, 40) == 7;
}
END(volatile_flag)

CASE(lock_without_acquire)
template <bool BUG> __global__ void deposit(int *lock, int *balance) {
  if (threadIdx.x % 64 != 0) return;
  while (atomicCAS(lock, 0, 1) != 0) {}
  if (!BUG) __threadfence();
  balance[threadIdx.x / 256] += 1; // BUG: global-race
  __hip_atomic_store(lock, 0, __ATOMIC_RELEASE, AGENT);
}
template <bool BUG> bool run() {
  int *balance = filled(1);
  deposit<BUG><<<20, 256>>>(filled(1), balance);
  return at(balance) == 80;
}
END(lock_without_acquire)

CASE(lock_for_each_lane)
__global__ void insert(int *locks, int *buckets) {
  int bucket = (threadIdx.x * 7 + blockIdx.x) % 16;
  for (volatile bool done = false; !done;) {
    if (atomicCAS(locks + bucket, 0, 1) == 0) {
      __threadfence();
      buckets[bucket] += 1;
      __hip_atomic_store(locks + bucket, 0, __ATOMIC_RELEASE, AGENT);
      done = true;
    }
  }
}
template <bool BUG> bool run() {
  int *buckets = filled(16);
  insert<<<4, 128>>>(filled(16), buckets);
  return at(buckets, 3) == 32;
}
END(lock_for_each_lane)

CASE(ticket_lock)
__global__ void take_turns(unsigned *tickets, int *log) {
  if (threadIdx.x != 0) return;
  unsigned mine = atomicAdd(tickets, 1);
  while (__hip_atomic_load(tickets + 1, __ATOMIC_ACQUIRE, AGENT) != mine) __builtin_amdgcn_s_sleep(1);
  log[1 + log[0]++] = blockIdx.x;
  __hip_atomic_store(tickets + 1, mine + 1, __ATOMIC_RELEASE, AGENT);
}
template <bool BUG> bool run() {
  int *log = filled(31);
  take_turns<<<30, 64>>>(filled<unsigned>(2), log);
  return at(log) == 30;
}
END(ticket_lock)

CASE(grid_sync)
template <bool BUG> __global__ void rotate(int *data) {
  auto grid = cooperative_groups::this_grid();
  int i = grid.thread_rank();
  for (int round = 0; round < 3; round++) {
    int value = data[(i + 128) % 512];
    if (BUG) __syncthreads(); else grid.sync();
    data[i] = value; // BUG: global-race
    grid.sync();
  }
}
template <bool BUG> bool run() {
  int *data = filled(512, 0, 1);
  void *arguments[] = {&data};
  CHECK(hipLaunchCooperativeKernel((void *)rotate<BUG>, 4, 128, arguments, 0, nullptr));
  return at(data) == 384;
}
END(grid_sync)

CASE(cleared_by_the_first_block)
template <bool BUG> __global__ void count(int *total) {
  if (BUG && blockIdx.x == 0 && threadIdx.x == 0) *total = 0; // BUG: global-race
  __syncthreads();
  atomicAdd(total, 1);
}
template <bool BUG> bool run() {
  int *total = filled(1);
  count<BUG><<<4, 64>>>(total);
  return at(total) == 256;
}
END(cleared_by_the_first_block)

CASE(stencil_in_place)
__global__ void smooth(int *out, const int *in) {
  int i = blockIdx.x * 64 + threadIdx.x, sum = in[i] + in[i + 1];
  __syncthreads();
  out[i] = sum; // BUG: global-race
}
template <bool BUG> bool run() {
  int *in = filled(257, 1), *out = BUG ? in : blank(256);
  smooth<<<4, 64>>>(out, in);
  return at(out) == 2;
}
END(stencil_in_place)

CASE(atomics_by_compare_and_swap)
__global__ void extremes(double *sum, float *most, int *latest, unsigned short *halves) {
  atomicAdd(sum, 1.0);
  atomicMax(most, (float)threadIdx.x);
  __hip_atomic_fetch_add(halves + threadIdx.x % 3, 1, __ATOMIC_RELAXED, AGENT);
  if (__hip_atomic_load(latest, __ATOMIC_RELAXED, AGENT) >= 0) __hip_atomic_store(latest, (int)blockIdx.x, __ATOMIC_RELAXED, AGENT);
}
template <bool BUG> bool run() {
  double *sum = filled<double>(1);
  float *most = filled<float>(1);
  unsigned short *halves = filled<unsigned short>(3);
  extremes<<<4, 96>>>(sum, most, filled(1), halves);
  return at(sum) == 384 && at(most) == 95 && at(halves, 2) == 128;
}
END(atomics_by_compare_and_swap)

CASE(swapped_flag_without_acquire)
template <bool BUG> __global__ void pass(int *data, int *flag) {
  if (blockIdx.x == 0) {
    *data = 7;
    __threadfence();
    atomicExch(flag, 1);
  } else {
    while (atomicCAS(flag, 1, 2) != 1) {}
    if (!BUG) __threadfence();
    data[1] = data[threadIdx.x]; // BUG: global-race
  }
}
template <bool BUG> bool run() {
  int *data = filled(2);
  pass<BUG><<<2, 1>>>(data, filled(1));
  return at(data, 1) == 7;
}
END(swapped_flag_without_acquire)
