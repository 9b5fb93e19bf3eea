// usage: driver FOLDER TARGET [RUNS [REPEATS]]
// Loads FOLDER/<kernel>.<TARGET>.hsaco for each benchmark kernel. Prints what native.c prints:
// the checksum after one launch (0 if any two launches disagree), and the best CPU time of a launch
// over the whole process. Then come the best wall time; the CPU time of a first launch of one
// workgroup; and the best wall time of a launch that does the grid REPEATS times over, or 0.
#include <hip/hip_runtime.h>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string>
#include <vector>
#define CHECK(call) do { if ((call) != hipSuccess) puts("failed: " #call), exit(2); } while (0)

static std::string folder, target;
static int runs = 20, repeats = 0;

static uint32_t word(uint32_t i, uint32_t salt) {
  uint32_t h = i + salt * 0x9e3779b9u;
  h = (h ^ (h >> 16)) * 0x85ebca6bu;
  h = (h ^ (h >> 13)) * 0xc2b2ae35u;
  return h ^ (h >> 16);
}
static float small(uint32_t i, uint32_t salt) { return int(word(i, salt) >> 29) - 4; }
static uint32_t zero(uint32_t, uint32_t) { return 0; }

template <class T, class Fill> static T *buffer(size_t count, Fill fill, uint32_t salt = 0) {
  std::vector<T> host(count);
  for (size_t i = 0; i < count; i++) host[i] = fill(i, salt);
  T *device;
  CHECK(hipMalloc(&device, count * sizeof(T)));
  CHECK(hipMemcpy(device, host.data(), count * sizeof(T), hipMemcpyHostToDevice));
  return device;
}

static double ms(clockid_t clock) {
  timespec t;
  clock_gettime(clock, &t);
  return t.tv_sec * 1e3 + t.tv_nsec * 1e-6;
}

template <class... Rest>
static void bench(const char *name, int groups, int threads, size_t bytes, void *out, Rest... rest) {
  hipModule_t module;
  hipFunction_t kernel;
  CHECK(hipModuleLoad(&module, (folder + "/" + name + "." + target + ".hsaco").c_str()));
  CHECK(hipModuleGetFunction(&kernel, module, name));
  void *arguments[] = {&out, &rest...};
  std::vector<uint8_t> initial(bytes), first, result(bytes);
  CHECK(hipMemcpy(initial.data(), out, bytes, hipMemcpyDeviceToHost));
  auto time = [&](clockid_t clock, int columns, int rows) {
    double start = ms(clock);
    CHECK(hipModuleLaunchKernel(kernel, columns, rows, 1, threads, 1, 1, 0, nullptr, arguments, nullptr));
    CHECK(hipDeviceSynchronize());
    return ms(clock) - start;
  };
  bool steady = true;
  double best = 1e30, best_wall = 1e30, cold = time(CLOCK_PROCESS_CPUTIME_ID, 1, 1);
  for (int run = 0; run < runs; run++) {
    CHECK(hipMemcpy(out, initial.data(), bytes, hipMemcpyHostToDevice));
    double start = ms(CLOCK_PROCESS_CPUTIME_ID);
    best_wall = std::min(best_wall, time(CLOCK_MONOTONIC, groups, 1));
    best = std::min(best, ms(CLOCK_PROCESS_CPUTIME_ID) - start);
    CHECK(hipMemcpy(result.data(), out, bytes, hipMemcpyDeviceToHost));
    if (run == 0) first = result;
    steady &= result == first;
  }
  // The kernels ignore the second dimension.
  double repeated = repeats ? std::min(time(CLOCK_MONOTONIC, groups, repeats), time(CLOCK_MONOTONIC, groups, repeats)) : 0;
  uint32_t fnv = 0x811c9dc5u;
  for (uint8_t byte : first) fnv = (fnv ^ byte) * 0x01000193u;
  printf("%-10s %08x %8.3f ms %8.3f ms %8.3f ms %8.3f ms\n", name, steady ? fnv : 0, best, best_wall, cold, repeated);
}

int main(int argc, char **argv) {
  if (argc < 3) return puts("usage: driver FOLDER TARGET [RUNS [REPEATS]]"), 2;
  folder = argv[1], target = argv[2];
  if (argc > 3) runs = atoi(argv[3]);
  if (argc > 4) repeats = atoi(argv[4]);
  hipDeviceProp_t device;
  CHECK(hipGetDeviceProperties(&device, 0));
  bench("saxpy", 4096, 256, 4 << 20, buffer<float>(1 << 20, small, 2), buffer<float>(1 << 20, small, 1), 2.0f, 1u << 20);
  bench("sgemm", 256, 256, 4 << 16, buffer<float>(1 << 16, zero), buffer<float>(1 << 16, small, 1),
        buffer<float>(1 << 16, small, 2), 4u);
  bench("hgemm", 1024, device.warpSize, 4 << 18, buffer<float>(1 << 18, zero), buffer<_Float16>(1 << 18, small, 1),
        buffer<_Float16>(1 << 18, small, 2), 5u);
  bench("reduce", 2048, 256, 16, buffer<uint32_t>(4, zero), buffer<uint32_t>(1 << 21, word, 1));
  bench("mandelbrot", 256, 256, 4 << 16, buffer<uint32_t>(1 << 16, zero), 8u, 2.5f / 256, 256u);
  bench("hash", 512, 256, 4 << 17, buffer<uint32_t>(1 << 17, zero), 32u);
}
