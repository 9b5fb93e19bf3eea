// What the self-checking programs share. It needs only the host's half of HIP, so a program whose kernels keep to
// compiler builtins can also be built with -mwavefrontsize64, which the device's half does not support on RDNA.

#pragma once

#include <hip/hip_runtime_api.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <type_traits>
#include <vector>

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using i64 = long long;
template <class T, int N> using vec = T __attribute__((ext_vector_type(N)));

#define OK(call) ((call) == hipSuccess || (printf("line %d: %s failed\n", __LINE__, #call), exit(2), false))
#define BOTH __host__ __device__

// Device code for some generations only. The host and every target must see the same kernels, lambdas and captures.
#ifdef __GFX9__
#define ON_GFX9(...) (__VA_ARGS__)
#else
#define ON_GFX9(...) 0
#endif
#ifdef __GFX11__
#define ON_GFX11(...) (__VA_ARGS__)
#else
#define ON_GFX11(...) 0
#endif
#ifdef __GFX12__
#define ON_GFX12(...) (__VA_ARGS__)
#else
#define ON_GFX12(...) 0
#endif
#if defined(__GFX10__) || defined(__GFX11__) || defined(__GFX12__)
#define ON_RDNA(...) (__VA_ARGS__)
#else
#define ON_RDNA(...) 0
#endif

// A target's name as a hexadecimal number: 0x90a for gfx90a.
constexpr u32 number_of(const char* name) {
  u32 number = 0;
  for (name += 3; *name && *name != ':'; name++) number = number * 16 + (*name < 'a' ? *name - '0' : *name - 'a' + 10);
  return number;
}

// Device code for the targets whose number `has` accepts. The host asks `has(target())`.
#ifdef __HIP_DEVICE_COMPILE__
#define WITH(has, ...) (std::bool_constant<has(number_of(__amdgcn_processor__))>::value ? (__VA_ARGS__) : 0)
#else
#define WITH(has, ...) 0
#endif

template <class To, class From> BOTH To bit_cast(From from) { return __builtin_bit_cast(To, from); }

template <class T> BOTH u64 bits_of(T value) {
  static_assert(sizeof value <= 8);
  u64 bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  return bits;
}

// The host compiler calls this to round to bfloat16, and libgcc has it only from version 13. It returns in the same
// register as a half does; returning a bfloat16 would call it again.
extern "C" __attribute__((weak)) _Float16 __truncsfbf2(float x) {
  u32 bits = bit_cast<u32>(x);
  return bit_cast<_Float16>(u16(x != x ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16));
}

// A bijection that leaves no pattern.
BOTH inline u64 scramble(u64 x) {
  for (int round = 0; round < 3; round++) x = (x + 0x3243f6a8885a308d) * 0x2b7e151628aed2a7, x ^= x >> 31;
  return x;
}

inline u64 random_bits() {
  static u64 counter;
  return scramble(counter++);
}

// Zeroed memory that lasts until the program ends.
template <class T> T* managed(size_t count = 1) {
  void* memory;
  OK(hipMallocManaged(&memory, count * sizeof(T)));
  return (T*)memset(memory, 0, count * sizeof(T));
}

template <class Make> auto* filled(size_t count, Make make) {
  auto* values = managed<decltype(make(0))>(count);
  for (size_t i = 0; i < count; i++) values[i] = make(i);
  return values;
}

inline void wait() {
  OK(hipGetLastError());
  OK(hipDeviceSynchronize());
}

template <class F> __global__ void each_kernel(u32 count, F f) {
  u32 i = __builtin_amdgcn_workgroup_id_x() * 256 + __builtin_amdgcn_workitem_id_x();
  if (i < count) f(i);
}

// Calls `f` on the device with each number below `count`.
template <class F> void on_device(u32 count, F f) {
  each_kernel<<<(count + 255) / 256, 256>>>(count, f);
  wait();
}

inline u32 target() {
  hipDeviceProp_t device;
  OK(hipGetDeviceProperties(&device, 0));
  return number_of(device.gcnArchName);
}

// From 9 to 12.
inline int generation() { return target() >> 12 ? 10 + (target() >> 8 & 15) : 9; }

// That of this program's kernels, which need not be the device's default.
inline u32 wave_size() {
  u32* size = managed<u32>();
  on_device(1, [=] __device__(u32) { *size = __builtin_amdgcn_wavefrontsize(); });
  return *size;
}

inline struct {
  u64 checks, failures, digest;
  const char* last_failure;
} tally;

// Adds a result that has no single right value to those that every run must agree on.
inline void record(u64 bits) { tally.digest = scramble(tally.digest ^ bits); }

// Prints only the first of a run of failures with one name.
inline void expect(bool holds, const char* what, u64 at = 0, u64 found = 0, u64 wanted = 1) {
  tally.checks++;
  if (holds) return;
  if (what != tally.last_failure) printf("%s, at %#llx: %#llx, not %#llx\n", what, at, found, wanted);
  tally.failures++, tally.last_failure = what;
}

template <class T> void expect_bits(const char* what, u64 at, T found, std::common_type_t<T> wanted) {
  expect(bits_of(found) == bits_of(wanted), what, at, bits_of(found), bits_of(wanted));
}

// Any NaN stands for any other.
template <class T> void expect_equal(const char* what, u64 at, T found, std::common_type_t<T> wanted) {
  expect_bits(what, at, found, found != found && wanted != wanted ? found : wanted);
  record(bits_of(found));
}

// Compares a function of an index on the device with one on the host.
template <class Device, class Host> void compare(const char* what, u32 count, Device device, Host host) {
  auto* found = managed<decltype(host(0))>(count);
  on_device(count, [=] __device__(u32 i) { found[i] = device(i); });
  for (u32 i = 0; i < count; i++) expect_equal(what, i, found[i], host(i));
}

template <class F> void compare(const char* what, u32 count, F f) { compare(what, count, f, f); }

inline int verdict() {
  if (tally.failures || !tally.checks) return printf("%llu of %llu checks failed\n", tally.failures, tally.checks), 1;
  return printf("all right: %llu checks, digest %016llx\n", tally.checks, tally.digest), 0;
}
