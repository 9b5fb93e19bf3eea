// Barriers that some work-items miss, and loops without an end.

CASE(barrier_in_both_branches)
template <bool BUG> __global__ void swap(int *data) {
  __shared__ int tile[128];
  int t = threadIdx.x;
  if (t % 2) {
    tile[t] = data[t];
    if (BUG) __syncthreads(); // BUG: barrier-divergence
    data[t] = 1;
  } else {
    tile[t] = -data[t];
    if (BUG) __syncthreads(); // BUG: barrier-divergence
  }
  if (!BUG) __syncthreads();
  data[t] = tile[t ^ 1];
}
template <bool BUG> bool run() {
  int *data = filled(128, 0, 1);
  swap<BUG><<<1, 128>>>(data);
  return at(data, 3) == -2;
}
END(barrier_in_both_branches)

CASE(wave_never_arrives)
template <bool BUG> __global__ void sum(int *data, int count) {
  int total = 0;
  for (int i = threadIdx.x; i < (BUG ? count : 256); i += 128) {
    total += data[i];
    __syncthreads(); // BUG: barrier-divergence
  }
  data[256 + threadIdx.x] = total;
}
template <bool BUG> bool run() {
  int *data = filled(384, 1);
  sum<BUG><<<1, 128>>>(data, 192);
  return at(data, 256) == 2;
}
END(wave_never_arrives)

CASE(lanes_that_have_returned)
__global__ void reverse(int *data, int count) {
  __shared__ int tile[128];
  if (threadIdx.x >= count) return;
  tile[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = tile[count - 1 - threadIdx.x];
}
template <bool BUG> bool run() {
  int *data = filled(128, 0, 1);
  reverse<<<1, 128>>>(data, 100);
  return at(data) == 99;
}
END(lanes_that_have_returned)

CASE(flag_read_once)
template <bool BUG> __global__ void wait(int *flag) {
  if (blockIdx.x == 1) atomicExch(flag, 1);
  int seen = 0;
  if (BUG) seen = *flag;
  while (!seen) { seen = BUG ? seen : atomicAdd(flag, 0); __builtin_amdgcn_s_sleep(1); } // BUG: hang
}
template <bool BUG> bool run() {
  int *flag = filled(1);
  wait<BUG><<<2, 64>>>(flag);
  return at(flag) == 1;
}
END(flag_read_once)

CASE(counter_wraps)
template <class Index> __global__ void sum(int *data, int count) {
  int total = 0;
  for (Index i = 0; i < count; i++) total = total * 3 + data[i] - 1; // BUG: hang
  data[300] = total;
}
template <bool BUG> bool run() {
  int *data = filled(301, 1 + BUG);
  sum<std::conditional_t<BUG, unsigned char, int>><<<1, 1>>>(data, 300);
  return at(data, 300) == 0;
}
END(counter_wraps)

CASE(waits_behind_a_barrier)
template <bool BUG> __global__ void wait(int *out) {
  __shared__ int flag;
  int tries = 0;
  if (threadIdx.x == 0) flag = 0;
  __syncthreads();
  if (!BUG && threadIdx.x == 64) atomicExch(&flag, 1);
  while (threadIdx.x < 32 && !atomicAdd(&flag, 0)) tries++; // BUG: hang
  __syncthreads();
  if (BUG && threadIdx.x == 64) atomicExch(&flag, 1);
  out[threadIdx.x] = tries >= 0;
}
template <bool BUG> bool run() {
  int *out = blank(128);
  wait<BUG><<<1, 128>>>(out);
  return at(out) == 1;
}
END(waits_behind_a_barrier)

CASE(more_blocks_than_fit)
__global__ void meet(int *arrived) {
  if (threadIdx.x == 0) {
    atomicAdd(arrived, 1);
    while (atomicAdd(arrived, 0) < gridDim.x) {} // BUG: hang
  }
  __syncthreads();
}
template <bool BUG> bool run() {
  int *arrived = filled(1);
  meet<<<BUG ? 100000 : 16, 256>>>(arrived);
  return at(arrived) == 16;
}
END(more_blocks_than_fit)

CASE(long_loops)
__global__ void spin(unsigned *out, int rounds) {
  unsigned state = threadIdx.x;
  for (int i = 0; i < rounds; i++) state = state * state + 1;
  for (long start = wall_clock64(); wall_clock64() - start < 2000000;) __builtin_amdgcn_s_sleep(1);
  out[threadIdx.x] = state | 1;
}
template <bool BUG> bool run() {
  unsigned *out = blank<unsigned>(64);
  spin<<<1, 64>>>(out, 3000000);
  return at(out) & 1;
}
END(long_loops)

CASE(lanes_leave_the_loop)
template <bool BUG> __global__ void shift(int *data, int count) {
  __shared__ int tile[128];
  for (int i = threadIdx.x; i < (BUG ? count : 256); i += 128) {
    tile[threadIdx.x] = i < count ? data[i] : 0;
    __syncthreads(); // BUG: barrier-divergence
    if (i < count) data[i] = tile[0] + 1;
    __syncthreads();
  }
}
template <bool BUG> bool run() {
  int *data = filled(256, 1);
  shift<BUG><<<1, 128>>>(data, 230);
  return at(data, 3) == 2;
}
END(lanes_leave_the_loop)

// It is the last barrier that lacks a partner, but the one in the branch that is at fault.
CASE(barrier_for_some_waves)
template <bool BUG> __global__ void fold(int *data) {
  __shared__ int tile[128];
  int t = threadIdx.x;
  tile[t] = data[t];
  __syncthreads();
  if (t < 64) {
    tile[t] += tile[t + 64];
    if (BUG) __syncthreads(); // BUG: barrier-divergence
  }
  __syncthreads();
  data[t] = tile[t % 64];
}
template <bool BUG> bool run() {
  int *data = filled(128, 1);
  fold<BUG><<<1, 128>>>(data);
  return at(data, 3) == 2;
}
END(barrier_for_some_waves)

CASE(counts_its_tries)
__global__ void wait(int *flag, int *tries, int signal) {
  if (blockIdx.x == 1) atomicExch(flag, signal);
  else while (atomicAdd(flag, 0) != 1) atomicAdd(tries, 1); // BUG: hang
}
template <bool BUG> bool run() {
  int *flag = filled(1);
  wait<<<2, 1>>>(flag, filled(1), 1 + BUG);
  return at(flag) == 1;
}
END(counts_its_tries)

CASE(waits_for_a_count)
__global__ void wait(int *flag, int *count) {
  if (blockIdx.x == 0) while (!atomicAdd(flag, 0)) atomicAdd(count, 1);
  else while (atomicAdd(count, 0) < 300000) {}
  atomicExch(flag, 1);
}
template <bool BUG> bool run() {
  int *flag = filled(1);
  wait<<<2, 1>>>(flag, filled(1));
  return at(flag) == 1;
}
END(waits_for_a_count)

CASE(full_hash_table)
__global__ void insert(int *table, unsigned mask) {
  for (unsigned probe = threadIdx.x; atomicCAS(table + (probe & mask), 0, 1);) probe++; // BUG: hang
}
template <bool BUG> bool run() {
  int *table = filled(64);
  insert<<<1, 64>>>(table, BUG ? 31 : 63);
  return at(table) == 1;
}
END(full_hash_table)
