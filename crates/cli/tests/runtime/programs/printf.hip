// Prints the same lines from the device and from the host, with "host" between the two.

#include <hip/hip_runtime.h>

#include <cstdio>

__host__ __device__ void print(int item, const char* format) {
  printf("%d: %u %x %lld %hhd %c %%\n", item, 0xffffffffu, -item, -(1ll << 40), 255 + item, 'a' + item % 26);
  printf("%d: %f %.3e %g %8.2f|%-*d|\n", item, 1.5f * item, 1e-300, 1e10, -2.25, 4, item);
  printf("%d: %s|%10s|%.2s|%s\n", item, "", "eight ch", "cut",
         "a string that takes more than one packet's seven words to send");
  printf(format, item);
}

__constant__ char device_format[] = "%d: from a variable\n";

__global__ void kernel() { print(threadIdx.x, device_format); }

__global__ void farewell() { printf("from a kernel that nobody waits for\n"); }

int main() {
  kernel<<<1, 70>>>();
  if (hipDeviceSynchronize() != hipSuccess) return 1;
  puts("host");
  for (int item = 0; item < 70; item++) print(item, "%d: from a variable\n");
  farewell<<<1, 1>>>();
}
