// Kernels with one bug each, which `BUG` turns on, and correct kernels that a checker could take for buggy.
// usage: all NAME bug|fixed
//
// A line that a finding must name ends in `// BUG: KIND`, with the targets after it if it is not for all of them.
// A case with no such line is only run without its bug.
#include <hip/hip_runtime.h>
#include <hip/hip_cooperative_groups.h>
#include <cstdio>
#include <map>
#include <string>
#include <unistd.h>
#include <vector>

#define CHECK(call) do { if ((call) != hipSuccess) puts("failed: " #call), exit(2); } while (0)
#define AGENT __HIP_MEMORY_SCOPE_AGENT
#define WORKGROUP __HIP_MEMORY_SCOPE_WORKGROUP

// Starts a case. Its `run` follows, and says whether the result is right.
#define CASE(name) namespace name { template <bool BUG> bool run();
#define END(name) static bool added = (cases[#name] = {run<false>, run<true>}, true); }
static std::map<std::string, std::pair<bool (*)(), bool (*)()>> cases;

template <class T = int> T *blank(size_t count) {
  T *device;
  CHECK(hipMalloc(&device, count * sizeof(T)));
  return device;
}

// Element i is `first + i * step`.
template <class T = int> T *filled(size_t count, int first = 0, int step = 0) {
  std::vector<T> host(count);
  for (size_t i = 0; i < count; i++) host[i] = first + i * step;
  T *device = blank<T>(count);
  CHECK(hipMemcpy(device, host.data(), count * sizeof(T), hipMemcpyHostToDevice));
  return device;
}

template <class T> T at(const T *device, size_t index = 0) {
  T value;
  CHECK(hipDeviceSynchronize());
  CHECK(hipMemcpy(&value, device + index, sizeof value, hipMemcpyDeviceToHost));
  return value;
}

#include "bounds.h"
#include "control.h"
#include "flags.h"
#include "lds.h"
#include "streams.h"
#include "values.h"
#include "waits.h"

int main(int, char **argv) {
  auto [fixed, bug] = cases.at(argv[1]);
  bool right = std::string(argv[2]) == "bug" ? bug() : fixed();
  puts(right ? "ok" : "wrong");
  return !right;
}
