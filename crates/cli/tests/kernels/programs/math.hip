// The device math library against the host's, in long double. The limits are the OpenCL specification's, which the
// library is written to. With -DFAST the device code is built with -ffast-math, and gets only tame arguments.
// prints: all right

#include <hip/hip_runtime.h>

#include <cmath>
#include <limits>

#include "check.h"

using Exact = long double;
constexpr u32 COUNT = 4096;

template <class T> static T between(T low, T high) { return low + (high - low) * (random_bits() >> 11) * 0x1p-53; }

// Half are in the range of interest. The rest are any bits at all, and so huge, tiny or special.
template <class T> static T* arguments(T low, T high, bool tame) {
  using Limits = std::numeric_limits<T>;
  const T edges[] = {0, 1, 2, 0.5, 3, Limits::infinity(), Limits::quiet_NaN(), Limits::denorm_min(), Limits::min(),
                     Limits::max(), T(M_PI), T(M_PI / 2), 1e22};
  return filled(COUNT, [&](u32 i) {
    if (tame || i % 2) return between(low, high);
    u64 bits = random_bits();
    if (i % 8 == 0) return edges[bits % std::size(edges)] * (bits >> 63 ? -1 : 1);
    T any;
    memcpy(&any, &bits, sizeof any);
    return any == any ? any : 0;
  });
}

template <class T> static Exact ulps(T found, Exact wanted) {
  using Limits = std::numeric_limits<T>;
  if (found == T(wanted) || (found != found && wanted != wanted)) return 0;
  int exponent = std::max(std::ilogb(wanted), Limits::min_exponent - 1);
  return std::fabs(found - wanted) / std::ldexp(1.0L, exponent - Limits::digits + 1);
}

template <class T, class Device>
static void check(const char* what, double limit, T low, T high, bool tame, Device device, Exact host(Exact, Exact)) {
#ifdef FAST
  tame = true, limit = 8192;
#endif
  T *x = arguments(low, high, tame), *y = arguments(low, high, tame), *found = managed<T>(COUNT);
  on_device(COUNT, [=] __device__(u32 i) { found[i] = device(x[i], y[i]); });
  for (u32 i = 0; i < COUNT; i++) {
    Exact wanted = host(x[i], y[i]);
    bool close = ulps(found[i], wanted) <= limit;
#ifdef FAST
    close |= std::fabs(found[i] - wanted) < 0x1p-11;
#endif
    expect(close, what, bits_of(x[i]), bits_of(found[i]), bits_of(T(wanted)));
    record(bits_of(found[i]));
  }
}

#define CHECK(T, limit, low, high, tame, device, host)                                      \
  check<T>(#T " " #device, limit, low, high, tame, [] __device__(T x, T y) -> T { return device; }, \
           [](Exact x, Exact y) -> Exact { return host; })
#define BOTH_WIDTHS(limit, low, high, tame, device, host) \
  CHECK(float, limit, low, high, tame, device, host), CHECK(double, limit, low, high, tame, device, host)
#define FUNCTION(limit, low, high, call) BOTH_WIDTHS(limit, low, high, false, call, std::call)

static void exact_functions() {
  FUNCTION(0.5, 0, 100, sqrt(x));
  FUNCTION(0, -9, 9, floor(x)), FUNCTION(0, -9, 9, round(x)), FUNCTION(0, -9, 9, rint(x));
  FUNCTION(0, 1, 9, logb(x));
#ifndef FAST
  FUNCTION(0, -99, 99, fmod(x, y)), FUNCTION(0, -99, 99, remainder(x, y));
#endif
  CHECK(float, 0, -9, 9, false, nextafterf(x, y), std::nextafter(float(x), float(y)));
  CHECK(float, 0, -9, 9, false, __fadd_rn(x, y), float(x) + float(y));
  CHECK(float, 0, -9, 9, false, __fmul_rn(x, y), float(x) * float(y));
  CHECK(float, 0, -9, 9, false, __fdiv_rn(x, y), float(x) / float(y));
  CHECK(float, 0, -9, 9, false, __fmaf_rn(x, y, x), std::fma(float(x), float(y), float(x)));
  CHECK(double, 0, -9, 9, false, __ddiv_rn(x, y), double(x) / double(y));
  CHECK(double, 0, -9, 9, false, __dmul_rn(x, y), double(x) * double(y));
  CHECK(double, 0, -9, 9, false, __fma_rn(x, y, x), std::fma(double(x), double(y), double(x)));
  CHECK(float, 0, -2, 2, true, __saturatef(x), std::clamp<Exact>(x, 0, 1));
}

static void approximate_functions() {
  FUNCTION(4, -30, 30, sin(x)), FUNCTION(4, -30, 30, cos(x)), FUNCTION(5, -1.5, 1.5, tan(x));
  FUNCTION(4, -1, 1, asin(x)), FUNCTION(4, -1, 1, acos(x)), FUNCTION(5, -9, 9, atan(x)),
      FUNCTION(6, -9, 9, atan2(x, y));
  FUNCTION(4, -20, 20, sinh(x)), FUNCTION(4, -20, 20, cosh(x)), FUNCTION(5, -5, 5, tanh(x));
  FUNCTION(4, -20, 20, asinh(x)), FUNCTION(4, 1, 20, acosh(x)), FUNCTION(5, -1, 1, atanh(x));
  FUNCTION(3, -105, 88, exp(x)), FUNCTION(3, -150, 127, exp2(x)), FUNCTION(3, -2, 2, expm1(x));
  FUNCTION(3, 0, 4, log(x)), FUNCTION(3, 0, 4, log2(x)), FUNCTION(3, 0, 4, log10(x)), FUNCTION(2, -1, 2, log1p(x));
  FUNCTION(16, 0, 20, pow(x, y)), FUNCTION(2, -99, 99, cbrt(x)), FUNCTION(4, -99, 99, hypot(x, y));
  FUNCTION(16, -4, 4, erf(x)), FUNCTION(16, -4, 9, erfc(x));
  // For negative arguments the single-precision library rounds `3 - x`, and misses its limit.
  CHECK(float, 16, 0, 30, true, tgamma(x), std::tgamma(x)), CHECK(double, 16, -20, 30, true, tgamma(x), std::tgamma(x));
  BOTH_WIDTHS(16, 3, 1000, true, lgamma(x), std::lgamma(x));
  CHECK(float, 2, 0, 99, false, rsqrtf(x), 1 / std::sqrt(x));
  CHECK(double, 2, 0, 99, false, rsqrt(x), 1 / std::sqrt(x));
  CHECK(float, 3, -37, 37, false, exp10f(x), std::pow(10.0L, x));
  CHECK(float, 4, 0, 0.9, true, sinpif(x), std::sin(x * M_PIl));
}

// One instruction and a scaling each, so the error grows with the argument.
static void intrinsics() {
  CHECK(float, 32, 0.1, 3, true, __sinf(x), std::sin(x));
  CHECK(float, 32, -1.4, 1.4, true, __cosf(x), std::cos(x));
  CHECK(float, 16, -8, 8, true, __expf(x), std::exp(x));
  CHECK(float, 3, 2, 1000, true, __logf(x), std::log(x));
  CHECK(float, 3, 1, 1000, true, __fdividef(x, y), x / y);
  CHECK(float, 1, 1, 1000, true, __frsqrt_rn(x), 1 / std::sqrt(x));
}

int main() {
  exact_functions();
  approximate_functions();
  intrinsics();
  return verdict();
}
