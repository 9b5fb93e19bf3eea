// Half, bfloat16 and 8-bit floats, rounding modes, and denormals. -DFLUSH goes with -fgpu-flush-denormals-to-zero.
// prints: all right

#include <hip/hip_runtime.h>

#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>
#include <hip/hip_fp8.h>

#include <cfenv>
#include <cmath>

#include "check.h"

using f16 = _Float16;
constexpr u32 COUNT = 1 << 16;

// The first of a work-item's halves takes every value.
BOTH f16 half_at(u32 i, u32 which = 0) { return bit_cast<f16>(u16(which ? scramble(i * 8 + which) : i)); }

// Exponents from `low`, and fractions that often end in zeros, and so tie.
BOTH float single_at(u32 i, u32 low, u32 exponents, u32 which = 0) {
  u64 bits = scramble(i * 8 + which);
  return bit_cast<float>(u32((bits & 0x807fffff & ~0u << (bits >> 32) % 23) | (low + (bits >> 40) % exponents) << 23));
}

#define COMPARE(device, host) \
  compare(#device, COUNT, [] __device__(u32 i) { return device; }, [](u32 i) { return host; })

#define HALF(device, host)                                                            \
  COMPARE(({ __half a = bit_cast<__half>(half_at(i)), b = bit_cast<__half>(half_at(i, 1)), \
                    c = bit_cast<__half>(half_at(i, 2));                              \
             bit_cast<f16>(__half(device)); }),                                       \
          ({ double a = half_at(i), b = half_at(i, 1), c = half_at(i, 2); f16(host); }))

template <class Device> static void within_an_ulp(const char* what, Device device, double host(double)) {
  f16* found = managed<f16>(COUNT);
  on_device(COUNT, [=] __device__(u32 i) { found[i] = bit_cast<f16>(device(bit_cast<__half>(half_at(i)))); });
  for (u32 i = 0; i < COUNT; i++) {
    f16 wanted = host(half_at(i));
    bool close = wanted != wanted ? found[i] != found[i] : std::llabs(bits_of(found[i]) - bits_of(wanted)) <= 1;
    expect(close, what, i, bits_of(found[i]), bits_of(wanted));
    record(bits_of(found[i]));
  }
}

#define NEAR(device, host) \
  within_an_ulp(#device, [] __device__(__half a) { return device(a); }, [](double a) { return host; })

static void halves() {
  HALF(__hadd(a, b), a + b), HALF(__hsub(a, b), a - b), HALF(__hmul(a, b), a * b), HALF(__hdiv(a, b), a / b);
  HALF(__hfma(a, b, c), std::fma(a, b, c)), HALF(__hlt(a, b) ? a : c, a < b ? a : c);
  HALF(hfloor(a), std::floor(a)), HALF(hrint(a), std::rint(a)), HALF(hsqrt(a), std::sqrt(a));
  HALF(__high2half(__hfma2(__halves2half2(c, a), __halves2half2(a, b), __halves2half2(b, c))), std::fma(a, b, c));
  HALF(__low2half(__hmul2(__lowhigh2highlow(__halves2half2(c, a)), __hneg2(__half2half2(b)))), a * -b);
  NEAR(hexp, std::exp(a)), NEAR(hexp2, std::exp2(a)), NEAR(hlog, std::log(a)), NEAR(hlog2, std::log2(a));
  NEAR(hrcp, 1 / a), NEAR(hrsqrt, 1 / std::sqrt(a)), NEAR(hsin, std::sin(a)), NEAR(hcos, std::cos(a));
  COMPARE(__half2float(bit_cast<__half>(half_at(i))), float(half_at(i)));
  COMPARE(bit_cast<f16>(__short2half_rn(i)), f16(short(i)));
}

// The library's host functions are integer code, and some targets have instructions.
static void narrow_formats() {
  compare("__float2bfloat16", COUNT, [](u32 i) { return __bfloat162float(__float2bfloat16(single_at(i, 1, 254))); });
  compare("bfloat16 product", COUNT, [](u32 i) {
    auto [a, b] = std::pair(__bf16(single_at(i, 100, 50)), __bf16(single_at(i, 100, 50, 1)));
    return float(__bf16(a * b));
  });
  for (auto format : {__HIP_E4M3_FNUZ, __HIP_E5M2_FNUZ}) {
    compare("to 8 bits", COUNT, [=](u32 i) {
      return __hip_cvt_float_to_fp8(single_at(i, 107, 40), __HIP_SATFINITE, format);
    });
    compare("from 8 bits", 256, [=](u32 i) { return f16(__hip_cvt_fp8_to_halfraw(i, format).data); });
  }
}

// Neither compiler may move `f` out of the mode, so its input and its result pass through memory.
template <class F> static void directed(const char* what, F f) {
  for (auto [mode, host_mode] : {std::pair(0, FE_TOWARDZERO), {1, FE_TONEAREST}, {2, FE_UPWARD}, {3, FE_DOWNWARD}}) {
    auto* results = managed<decltype(f(0))>(COUNT);
    auto device = [=, mode = mode] __device__(u32 i) {
      __builtin_set_flt_rounds(mode);
      asm volatile("" : "+v"(i));
      *(volatile decltype(f(0))*)&results[i] = f(i);
      return results[i];
    };
    compare(what, COUNT / 8, device, [=, host_mode = host_mode](volatile u32 i) {
      fesetround(host_mode);
      volatile auto result = f(i);
      fesetround(FE_TONEAREST);
      return decltype(f(0))(result);
    });
  }
}

#define DIRECTED(...) directed(#__VA_ARGS__, [](u32 i) { return __VA_ARGS__; })

BOTH double double_at(u32 i, u32 which = 0) {
  return bit_cast<double>((scramble(i * 8 + which) & 0x80ffffffffffffff) | 0x3f00000000000000);
}

static void rounding() {
  DIRECTED(single_at(i, 120, 30) + single_at(i, 120, 30, 1));
  DIRECTED(single_at(i, 70, 140) * single_at(i, 70, 140, 1));
  DIRECTED(__builtin_fmaf(single_at(i, 120, 9), single_at(i, 120, 9, 1), single_at(i, 100, 50, 2)));
  DIRECTED(double_at(i) - double_at(i, 1));
  DIRECTED(__builtin_fma(double_at(i), double_at(i, 1), double_at(i, 2)));
  DIRECTED(float(double_at(i)));
  DIRECTED(float(int(scramble(i))));
  DIRECTED(f16(single_at(i, 97, 50)));
  COMPARE(__float2int_rd(single_at(i, 120, 30)), int(std::floor(single_at(i, 120, 30))));
  COMPARE(__float2ll_ru(single_at(i, 120, 60)), i64(std::ceil(single_at(i, 120, 60))));
  COMPARE(__double2int_rn(double_at(i) * 1e9), int(std::rint(double_at(i) * 1e9)));
}

static float flushed(float x) {
#ifdef FLUSH
  if (std::fpclassify(x) == FP_SUBNORMAL) return std::copysign(0.f, x);
#endif
  return x;
}

#define TINY(low, exponents, expression)                                                         \
  COMPARE(({                                                                                     \
            float a = single_at(i, 0, 4), b = single_at(i, low, exponents, 1);                   \
            expression;                                                                          \
          }),                                                                                    \
          ({                                                                                     \
            float a = flushed(single_at(i, 0, 4)), b = flushed(single_at(i, low, exponents, 1)); \
            flushed(expression);                                                                 \
          }))

static void denormals() {
  TINY(0, 4, a + b), TINY(0, 4, float(a < b)), TINY(0, 4, __builtin_fmaf(a, 3, b));
  TINY(120, 12, a * __builtin_floorf(b)), TINY(0, 1, __builtin_ldexpf(a, -2)), TINY(0, 1, __builtin_ceilf(a));
  TINY(0, 1, float(double(a) * 0x1.0000000001p100)), TINY(0, 1, __builtin_canonicalizef(a));
  // Only single precision is flushed.
  COMPARE(double_at(i) * 0x1p-1030, double_at(i) * 0x1p-1030);
}

int main() {
  halves();
  narrow_formats();
  rounding();
  denormals();
  return verdict();
}
