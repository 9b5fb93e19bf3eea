#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <thread>
#include <vector>

static char** arguments;

static std::map<std::string, void (*)()>& cases() {
  static std::map<std::string, void (*)()> all;
  return all;
}

#define CASE(name)                                           \
  static void case_##name();                                 \
  static auto entry_##name = cases()[#name] = case_##name;   \
  static void case_##name()

static void expect(long long found, long long wanted, const char* what, const char* file, int line) {
  if (found == wanted) return;
  printf("%s:%d: %s is %lld, not %lld\n", file, line, what, found, wanted);
  fflush(stdout);
  // Exit handlers would wait for a stream that the case is holding up.
  _Exit(1);
}

#define EQUAL(found, wanted) expect((long long)(found), (long long)(wanted), #found, __FILE__, __LINE__)
#define CHECK(condition) EQUAL(bool(condition), true)
#define OK(call) EQUAL(call, hipSuccess)

template <class T = int> static T* on_device(size_t count = 1) {
  T* pointer;
  OK(hipMalloc(&pointer, count * sizeof(T)));
  OK(hipMemset(pointer, 0, count * sizeof(T)));
  OK(hipDeviceSynchronize());
  return pointer;
}

template <class T = int> static T* pinned(size_t count = 1) {
  T* pointer;
  OK(hipHostMalloc(&pointer, count * sizeof(T)));
  memset(pointer, 0, count * sizeof(T));
  return pointer;
}

template <class T> static T fetch(const T* pointer) {
  T value;
  OK(hipMemcpy(&value, pointer, sizeof(T), hipMemcpyDeviceToHost));
  return value;
}

static hipStream_t new_stream(unsigned flags = hipStreamDefault) {
  hipStream_t stream;
  OK(hipStreamCreateWithFlags(&stream, flags));
  return stream;
}

static hipEvent_t new_event(unsigned flags = hipEventDefault) {
  hipEvent_t event;
  OK(hipEventCreateWithFlags(&event, flags));
  return event;
}

// Appends a digit to a number, which so records the order of launches.
__global__ void append(int* number, int digit) { *number = *number * 10 + digit; }

__global__ void wait_for(int* flag) {
  while (!__hip_atomic_load(flag, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_SYSTEM)) {}
}

// Holds up a stream with a kernel, until the host opens it.
struct Gate {
  int* flag = pinned();
  void hold(hipStream_t stream) { wait_for<<<1, 1, 0, stream>>>(flag); }
  void open() { __atomic_store_n(flag, 1, __ATOMIC_RELEASE); }
};
