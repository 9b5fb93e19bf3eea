// What the runtime's commonest calls cost, in CPU time over all threads: wavetank run crates/hip/benches/calls.hip

#include <hip/hip_runtime.h>

#include <cstdio>
#include <ctime>

__global__ void touch(int* items) { items[threadIdx.x] = 1; }

template <class Call> static void measure(const char* name, Call call) {
  const int count = 50000;
  clock_t start = clock();
  for (int round = 0; round < count; round++) call();
  if (hipDeviceSynchronize() != hipSuccess || hipGetLastError() != hipSuccess) exit(1);
  printf("%-28s %6.2f us\n", name, 1e6 * (clock() - start) / CLOCKS_PER_SEC / count);
}

int main() {
  int *items, *other, host[64];
  (void)hipMalloc(&items, sizeof host);
  measure("launch", [&] { touch<<<1, 64>>>(items); });
  measure("launch and synchronize", [&] {
    touch<<<1, 64>>>(items);
    (void)hipDeviceSynchronize();
  });
  measure("hipMemcpy of 256 bytes", [&] { (void)hipMemcpy(host, items, sizeof host, hipMemcpyDeviceToHost); });
  measure("hipMalloc and hipFree", [&] {
    (void)hipMalloc(&other, 256);
    (void)hipFree(other);
  });
}
