// Accesses outside an allocation, a variable or the LDS.

CASE(vector_tail)
__global__ void scale(float4 *data, int quads) {
  if (threadIdx.x < quads) data[threadIdx.x] = data[threadIdx.x] * 2.0f; // BUG: out-of-bounds
}
template <bool BUG> bool run() {
  float *data = filled<float>(BUG ? 102 : 104, 1);
  scale<<<1, 64>>>((float4 *)data, 26);
  return at(data, 99) == 2;
}
END(vector_tail)

CASE(one_byte_before)
__global__ void differences(char *out, const char *in, int first) {
  int t = threadIdx.x;
  out[t] = t < first ? 0 : in[t] - in[t - 1]; // BUG: out-of-bounds
}
template <bool BUG> bool run() {
  char *out = blank<char>(64);
  differences<<<1, 64>>>(out, filled<char>(64, 0, 1), !BUG);
  return at(out, 9) == 1;
}
END(one_byte_before)

CASE(uniform_index)
__global__ void last(int *out, const int *__restrict__ in, int index) {
  out[threadIdx.x] = in[index]; // BUG: out-of-bounds
}
template <bool BUG> bool run() {
  int *out = blank(64);
  last<<<1, 64>>>(out, filled(10, 7), 9 + BUG);
  return at(out) == 7;
}
END(uniform_index)

CASE(into_another_allocation)
__global__ void gather(int *out, const int *table, const long *index) {
  out[threadIdx.x] = table[index[threadIdx.x]]; // BUG: out-of-bounds
}
template <bool BUG> bool run() {
  int *out = blank(64), *table = filled(64, 3), *other = filled(64, 3);
  long *index = filled<long>(64, 0, 1), stray = BUG ? other - table : 5;
  CHECK(hipMemcpy(index + 9, &stray, sizeof stray, hipMemcpyHostToDevice));
  gather<<<1, 64>>>(out, table, index);
  return at(out, 9) == 3;
}
END(into_another_allocation)

CASE(table_of_pointers)
__device__ int *extra;
__global__ void sum(int *out, int **rows) { out[threadIdx.x] = rows[threadIdx.x % 3][threadIdx.x] + *extra; }
template <bool BUG> bool run() {
  int *out = blank(64), *host[] = {filled(64, 1), filled(64, 2), filled(64, 3)}, **rows = blank<int *>(3);
  CHECK(hipMemcpy(rows, host, sizeof host, hipMemcpyHostToDevice));
  CHECK(hipMemcpyToSymbol(extra, host, sizeof *host));
  sum<<<1, 64>>>(out, rows);
  return at(out, 5) == 4;
}
END(table_of_pointers)

CASE(device_variable)
__device__ int bins[33];
__global__ void count(int *out, int limit) {
  bins[threadIdx.x % limit] = 1; // BUG: out-of-bounds
  *out = 1;
}
template <bool BUG> bool run() {
  int *out = blank(1);
  count<<<1, 64>>>(out, 33 + BUG);
  return at(out) == 1;
}
END(device_variable)

CASE(freed_and_allocated_again)
__global__ void copy(int *out, const int *in) {
  out[threadIdx.x] = in[threadIdx.x]; // BUG: use-after-free
}
template <bool BUG> bool run() {
  int *out = blank(64), *old = filled(1 << 20, 1);
  CHECK(hipFree(old)); // BUG: use-after-free
  int *in = filled(1 << 20, 1);
  copy<<<1, 64>>>(out, BUG ? old : in);
  return at(out) == 1;
}
END(freed_and_allocated_again)

CASE(static_lds_overrun)
template <bool BUG> __global__ void transpose(int *data, int pitch) {
  __shared__ int tile[16 * (BUG ? 16 : 17)];
  int x = threadIdx.x % 16, y = threadIdx.x / 16;
  tile[y * pitch + x] = data[threadIdx.x]; // BUG: lds-out-of-bounds
  __syncthreads();
  data[threadIdx.x] = tile[x * pitch + y];
}
template <bool BUG> bool run() {
  int *data = filled(256, 0, 1);
  transpose<BUG><<<1, 256>>>(data, 17);
  return at(data, 1) == 16;
}
END(static_lds_overrun)

CASE(constant_overrun)
__constant__ int taps[5] = {1, 1, 1, 1, 1};
__global__ void sum(int *out, int count) {
  int total = 0;
  for (int i = 0; i < count; i++) total += taps[i]; // BUG: out-of-bounds
  *out = total;
}
template <bool BUG> bool run() {
  int *out = blank(1);
  sum<<<1, 1>>>(out, 5 + BUG);
  return at(out) == 5;
}
END(constant_overrun)

CASE(device_malloc)
__global__ void make(int **rows) { rows[threadIdx.x] = (int *)malloc(40); }
__global__ void drop(int **rows) { free(rows[threadIdx.x]); }
__global__ void fill(int **rows, int last) {
  rows[threadIdx.x][last] = 7; // BUG: out-of-bounds
}
__global__ void use(int *out, int **rows) {
  out[threadIdx.x] = rows[threadIdx.x][9]; // BUG: use-after-free
}
template <bool BUG> bool run() {
  int **rows = blank<int *>(4), *out = blank(4);
  for (int round = 0; round < 2; round++) {
    make<<<1, 4>>>(rows);
    fill<<<1, 4>>>(rows, 9 + BUG);
    if (!BUG) use<<<1, 4>>>(out, rows);
    drop<<<1, 4>>>(rows);
    if (BUG) use<<<1, 4>>>(out, rows);
  }
  return at(out, 3) == 7;
}
END(device_malloc)

CASE(lane_masked_by_its_address)
__global__ void store(int *out, unsigned address) {
  *(volatile __attribute__((address_space(3))) int *)(size_t)(threadIdx.x ? address : 0) = 1; // BUG: lds-out-of-bounds
  *out = 1;
}
template <bool BUG> bool run() {
  int *out = blank(1);
  store<<<1, 32, 4>>>(out, BUG ? 0x70000000 : 0x7fffffff);
  return at(out) == 1;
}
END(lane_masked_by_its_address)
