// Values that were never written.

CASE(accumulator_not_cleared)
__global__ void add(float *sum, const float *in) {
  sum[threadIdx.x] += in[threadIdx.x]; // BUG: uninitialized
}
template <bool BUG> bool run() {
  float *sum = BUG ? blank<float>(64) : filled<float>(64);
  add<<<1, 64>>>(sum, filled<float>(64, 2));
  return at(sum) == 2;
}
END(accumulator_not_cleared)

CASE(memset_in_elements)
__global__ void histogram(int *bins) {
  atomicAdd(bins + threadIdx.x % 16, 1); // BUG: uninitialized
}
template <bool BUG> bool run() {
  int *bins = blank(16);
  CHECK(hipMemset(bins, 0, BUG ? 16 : 64));
  histogram<<<1, 64>>>(bins);
  return at(bins, 15) == 4;
}
END(memset_in_elements)

CASE(lds_bins_not_cleared)
template <bool BUG> __global__ void histogram(int *out) {
  __shared__ int bins[64];
  if (threadIdx.x < (BUG ? 32 : 48)) bins[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(bins + threadIdx.x % 64, 1); // BUG: uninitialized
  __syncthreads();
  if (threadIdx.x < 48) out[threadIdx.x] = bins[threadIdx.x];
}
template <bool BUG> bool run() {
  int *out = blank(48);
  histogram<BUG><<<1, 128>>>(out);
  return at(out, 47) == 2;
}
END(lds_bins_not_cleared)

CASE(local_array)
__global__ void pick(int *data, int count) {
  int local[80];
  for (int i = 0; i < count; i++) local[i] = i;
  data[threadIdx.x] = local[data[threadIdx.x]]; // BUG: uninitialized
}
template <bool BUG> bool run() {
  int *data = filled(64, 0, 1);
  pick<<<1, 64>>>(data, 64 - BUG);
  return at(data, 62) == 62;
}
END(local_array)

CASE(index_from_lds)
__global__ void look_up(int *data, int count) {
  __shared__ unsigned index[64];
  if (threadIdx.x < count) index[threadIdx.x] = 1;
  __syncthreads();
  data[64 + threadIdx.x] = data[index[63 - threadIdx.x] % 64]; // BUG: uninitialized
}
template <bool BUG> bool run() {
  int *data = filled(128, 0, 1);
  look_up<<<1, 64>>>(data, 64 - BUG);
  return at(data, 70) == 1;
}
END(index_from_lds)

CASE(branch_on_a_flag)
__global__ void mark(int *out, const int *flags) {
  if (flags[threadIdx.x] == 12345) out[threadIdx.x] = 1; // BUG: uninitialized
}
template <bool BUG> bool run() {
  int *out = filled(64);
  mark<<<1, 64>>>(out, BUG ? blank(64) : filled(64));
  return at(out) == 0;
}
END(branch_on_a_flag)

CASE(register_of_inline_assembly)
template <bool BUG> __global__ void add(int *data) {
  int sum;
  if (BUG) asm volatile("v_or_b32 %0, v40, %1" : "=v"(sum) : "v"(data[threadIdx.x]) : "v40"); // BUG: uninitialized
  else asm volatile("v_mov_b32 v40, 0\nv_or_b32 %0, v40, %1" : "=v"(sum) : "v"(data[threadIdx.x]) : "v40");
  data[threadIdx.x] = sum;
}
template <bool BUG> bool run() {
  int *data = filled(64, 3);
  add<BUG><<<1, 64>>>(data);
  return at(data) == 3;
}
END(register_of_inline_assembly)

// Zero times whatever LDS holds is no zero, if that is a NaN.
CASE(padding_times_zero)
template <bool BUG> __global__ void dot(float *data, int count) {
  __shared__ float padded[64];
  int t = threadIdx.x;
  if (t < count) padded[t] = data[t];
  __syncthreads();
  float value = padded[t], weight = t < count;
  asm volatile("" : "+v"(value), "+v"(weight));
  value = BUG ? value * weight : weight != 0 ? value : 0;
  for (int step = 16; step > 0; step /= 2) value += __shfl_down(value, step, 32);
  if (t % 32 == 0) data[t] = value; // BUG: uninitialized
}
template <bool BUG> bool run() {
  float *data = filled<float>(64, 1);
  dot<BUG><<<1, 64>>>(data, 50);
  return at(data, 32) == 18;
}
END(padding_times_zero)

CASE(copied_back)
__global__ void gather(int *out, const int *table) {
  out[threadIdx.x] = table[2 * threadIdx.x]; // BUG: uninitialized
}
template <bool BUG> bool run() {
  int *out = blank(64), *table = blank(128), host[64];
  CHECK(hipMemset(table, 0, 256));
  gather<<<1, 64>>>(out, table);
  CHECK(hipMemcpy(host, out, BUG ? 256 : 128, hipMemcpyDeviceToHost));
  return host[31] == 0;
}
END(copied_back)

CASE(padding_and_bit_fields)
struct Item { char tag; double weight; unsigned low : 3, high : 7; short unused[2]; };
__global__ void make(Item *items) {
  Item &item = items[threadIdx.x];
  item.tag = 1, item.weight = 2, item.low = 3;
}
__global__ void reverse(Item *out, const Item *in) {
  __shared__ Item stage[64];
  stage[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = stage[63 - threadIdx.x];
}
__global__ void use(int *out, const Item *items) { out[threadIdx.x] = items[threadIdx.x].tag + items[threadIdx.x].weight + items[threadIdx.x].low; }
template <bool BUG> bool run() {
  Item *items = blank<Item>(64), *reversed = blank<Item>(64), *copy = blank<Item>(64);
  int *out = blank(64);
  make<<<1, 64>>>(items);
  reverse<<<1, 64>>>(reversed, items);
  CHECK(hipMemcpy(copy, reversed, 64 * sizeof(Item), hipMemcpyDeviceToDevice));
  use<<<1, 64>>>(out, copy);
  return at(out) == 6;
}
END(padding_and_bit_fields)

CASE(masked_away)
__global__ void low_halves(unsigned *out, const uint2 *in, unsigned mask) {
  uint2 both = in[threadIdx.x];
  asm volatile("" : "+v"(both.x), "+v"(both.y));
  out[threadIdx.x] = (both.x & mask) + (both.x << 16) + (mask ? 0 : both.y * 3);
}
template <bool BUG> bool run() {
  unsigned *out = blank<unsigned>(64);
  uint2 *in = blank<uint2>(64);
  CHECK(hipMemset2D(in, 8, 1, 2, 64));
  low_halves<<<1, 64>>>(out, in, 0xffff);
  return at(out, 63) == 0x01010101;
}
END(masked_away)
