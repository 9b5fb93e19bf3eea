// Dot products and the other builtins that treat a register as several small numbers.
// prints: all right

#include <cmath>

#include "check.h"

#define AMDGCN(name) __builtin_amdgcn_##name

// Some are near the ends of the range, where sums saturate.
BOTH u32 word(u32 i, u32 which) {
  u64 bits = scramble(i * 4 + which);
  return bits >> 62 ? bits : (bits >> 30 & 0x80000000) + short(bits);
}

// Both expressions may use three words, `a`, `b` and `c`.
#define COMPARE(device, host)                                                                               \
  compare(#device, 4096, [] __device__(u32 i) { u32 a = word(i, 0), b = word(i, 1), c = word(i, 2); return device; }, \
          [](u32 i) { u32 a = word(i, 0), b = word(i, 1), c = word(i, 2); return host; })

BOTH i64 field(u32 word, u32 bits, u32 index, bool is_signed = false) {
  u32 top = word << (32 - bits * (index + 1));
  return is_signed ? i64(int(top) >> (32 - bits)) : top >> (32 - bits);
}

static u32 dot(u32 bits, u32 a, bool a_signed, u32 b, bool b_signed, u32 c, bool clamp) {
  bool is_signed = a_signed || b_signed;
  i64 sum = field(c, 32, 0, is_signed);
  for (u32 i = 0; i < 32 / bits; i++) sum += field(a, bits, i, a_signed) * field(b, bits, i, b_signed);
  return !clamp ? sum : is_signed ? std::clamp<i64>(sum, INT32_MIN, INT32_MAX) : std::min<i64>(sum, UINT32_MAX);
}

constexpr bool has_dots(u32 gfx) { return gfx != 0x1010; }
constexpr bool has_old_dots(u32 gfx) { return has_dots(gfx) && gfx < 0x1100; }
constexpr bool has_mixed_signs(u32 gfx) { return gfx >= 0x1100; }
constexpr bool has_float_dots(u32 gfx) { return has_dots(gfx) && gfx < 0x1250; }
constexpr bool has_narrow_dots(u32 gfx) { return gfx >= 0x1100 && gfx < 0x1250; }

#define COMPARE_WITH(has, device, ...) \
  if (has(target())) COMPARE(WITH(has, device), __VA_ARGS__)

template <bool clamp> static void integer_dots() {
  COMPARE_WITH(has_dots, AMDGCN(udot4)(a, b, c, clamp), dot(8, a, false, b, false, c, clamp));
  COMPARE_WITH(has_dots, AMDGCN(udot8)(a, b, c, clamp), dot(4, a, false, b, false, c, clamp));
  COMPARE_WITH(has_old_dots, AMDGCN(sdot4)(a, b, c, clamp), dot(8, a, true, b, true, c, clamp));
  COMPARE_WITH(has_old_dots, AMDGCN(sdot8)(a, b, c, clamp), dot(4, a, true, b, true, c, clamp));
  COMPARE_WITH(has_old_dots, AMDGCN(sdot2)(bit_cast<vec<short, 2>>(a), bit_cast<vec<short, 2>>(b), c, clamp),
               dot(16, a, true, b, true, c, clamp));
  COMPARE_WITH(has_old_dots, AMDGCN(udot2)(bit_cast<vec<u16, 2>>(a), bit_cast<vec<u16, 2>>(b), c, clamp),
               dot(16, a, false, b, false, c, clamp));
  COMPARE_WITH(has_mixed_signs, AMDGCN(sudot4)(true, a, true, b, c, clamp), dot(8, a, true, b, true, c, clamp));
  COMPARE_WITH(has_mixed_signs, AMDGCN(sudot8)(true, a, true, b, c, clamp), dot(4, a, true, b, true, c, clamp));
  COMPARE_WITH(has_mixed_signs, AMDGCN(sudot4)(false, a, true, b, c, clamp), dot(8, a, false, b, true, c, clamp));
  COMPARE_WITH(has_mixed_signs, AMDGCN(sudot8)(true, a, false, b, c, clamp), dot(4, a, true, b, false, c, clamp));
}

// The manuals leave the rounding of these sums open, so they are kept exact.
BOTH float small(u32 word, u32 index = 0) { return field(word, 4, index, true) + 0.5f; }
template <class T> BOTH vec<T, 2> pair(u32 word) { return {T(small(word)), T(small(word, 1))}; }
BOTH vec<short, 2> bfloats(u32 word) { return bit_cast<vec<short, 2>>(pair<__bf16>(word)); }
static float float_dot(u32 a, u32 b, float c) { return small(a) * small(b) + small(a, 1) * small(b, 1) + c; }

static void float_dots() {
  COMPARE_WITH(has_float_dots, AMDGCN(fdot2)(pair<_Float16>(a), pair<_Float16>(b), small(c), false),
               float_dot(a, b, small(c)));
  COMPARE_WITH(has_float_dots, AMDGCN(fdot2)(-pair<_Float16>(a), pair<_Float16>(b).yx, -small(c), false),
               -small(a) * small(b, 1) - small(a, 1) * small(b) - small(c));
  COMPARE_WITH(has_float_dots, AMDGCN(fdot2)(pair<_Float16>(a), (vec<_Float16, 2>)1, 2, false),
               small(a) + small(a, 1) + 2);
  COMPARE_WITH(has_narrow_dots, AMDGCN(fdot2_f32_bf16)(bfloats(a), bfloats(b), small(c), false),
               float_dot(a, b, small(c)));
  COMPARE_WITH(has_narrow_dots, AMDGCN(fdot2_f16_f16)(pair<_Float16>(a), pair<_Float16>(b), small(c)),
               _Float16(float_dot(a, b, small(c))));
  COMPARE_WITH(has_narrow_dots, AMDGCN(fdot2_bf16_bf16)(bfloats(a), bfloats(b), bfloats(c).x),
               bit_cast<short>(__bf16(float_dot(a, b, small(c)))));
}

static u32 absolute_differences(u32 bits, u32 a, u32 b, bool masked = false) {
  u32 sum = 0;
  for (u32 i = 0; i < 32 / bits; i++)
    if (!masked || field(b, bits, i)) sum += std::abs(field(a, bits, i) - field(b, bits, i));
  return sum;
}

static u64 sliding_differences(u64 window, u32 b, u64 sums, bool masked) {
  vec<u16, 4> each = bit_cast<vec<u16, 4>>(sums);
  for (u32 i = 0; i < 4; i++) each[i] += absolute_differences(8, window >> 8 * i, b, masked);
  return bits_of(each);
}

static u32 permuted(u64 bytes, u32 selectors) {
  u32 result = 0;
  for (u32 i = 0; i < 4; i++) {
    u32 selector = field(selectors, 8, i);
    u8 byte = selector < 8    ? bytes >> 8 * selector
              : selector < 12 ? -(bytes >> (16 * (selector - 8) + 15) & 1)
                              : -(selector > 12);
    result |= byte << 8 * i;
  }
  return result;
}

static u32 averages(u32 a, u32 b, u32 c) {
  u32 result = 0;
  for (u32 i = 0; i < 4; i++) result |= (field(a, 8, i) + field(b, 8, i) + field(c, 8, i) % 2) / 2 << 8 * i;
  return result;
}

static void bytes() {
  COMPARE(AMDGCN(sad_u8)(a, b, c), absolute_differences(8, a, b) + c);
  COMPARE(AMDGCN(sad_hi_u8)(a, b, c), (absolute_differences(8, a, b) << 16) + c);
  COMPARE(AMDGCN(sad_u16)(a, b, c), absolute_differences(16, a, b) + c);
  COMPARE(AMDGCN(msad_u8)(a, b, c), absolute_differences(8, a, b, true) + c);
  COMPARE(AMDGCN(qsad_pk_u16_u8)(scramble(a), b, c & 0xfff0fff),
          sliding_differences(scramble(a), b, c & 0xfff0fff, false));
  COMPARE(AMDGCN(mqsad_pk_u16_u8)(scramble(a), b, c & 0xfff0fff),
          sliding_differences(scramble(a), b, c & 0xfff0fff, true));
  COMPARE(AMDGCN(mqsad_u32_u8)(scramble(a), b, (vec<u32, 4>)c)[i % 4],
          absolute_differences(8, scramble(a) >> i % 4 * 8, b, true) + c);
  COMPARE(AMDGCN(perm)(a, b, c & 0x1f0f0f0f), permuted(u64(a) << 32 | b, c & 0x1f0f0f0f));
  COMPARE(AMDGCN(alignbyte)(a, b, c % 4), u32((u64(a) << 32 | b) >> c % 4 * 8));
  COMPARE(AMDGCN(lerp)(a, b, c), averages(a, b, c));
  COMPARE(AMDGCN(ubfe)(a, b, c), a >> b % 32 & ((1u << c % 32) - 1));
  COMPARE(AMDGCN(sbfe)(a, b, c), u32(c % 32 ? field(int(a) >> b % 32, c % 32, 0, true) : 0));
}

static void conversions() {
  COMPARE(AMDGCN(cvt_pk_i16)(int(a) >> 15, b).x, short(std::clamp(int(a) >> 15, -32768, 32767)));
  COMPARE(AMDGCN(cvt_pk_u16)(a, b >> 15).y, u16(std::min(b >> 15, 65535u)));
  COMPARE(AMDGCN(cvt_pknorm_i16)(small(a) / 7, 0).x, short(std::rint(std::clamp(small(a) / 7, -1.f, 1.f) * 32767.0)));
  COMPARE(AMDGCN(cvt_pknorm_u16)(0, small(a) / 8).y, u16(std::rint(std::max(small(a) / 8, 0.f) * 65535.0)));
  COMPARE(AMDGCN(cvt_pk_u8_f32)(int(a) >> 22, b % 4, c),
          (c & ~(255 << b % 4 * 8)) | std::clamp(int(a) >> 22, 0, 255) << b % 4 * 8);
  COMPARE(float(AMDGCN(cvt_pkrtz)(0, short(a)).y), bit_cast<float>(bit_cast<u32>(float(short(a))) & ~0x1fff));
  COMPARE(AMDGCN(fmed3f)(int(a), int(b), int(c)),
          float(std::clamp(int(a), std::min<int>(b, c), std::max<int>(b, c))));
}

// The three components differ in size, so one face of the cube is nearest.
static void cube_maps() {
  COMPARE(AMDGCN(cubeid)(small(a), small(b) * 1.01f, small(c) * 1.02f), ({
            float v[] = {small(a), small(b) * 1.01f, small(c) * 1.02f};
            float* major = std::max_element(v, v + 3, [](float x, float y) { return std::abs(x) < std::abs(y); });
            float(2 * (major - v) + (*major < 0));
          }));
  COMPARE(AMDGCN(cubema)(small(a), 9 * small(b) / __builtin_fabsf(small(b)), small(c)), std::copysign(18.f, small(b)));
  COMPARE(AMDGCN(cubesc)(-9, small(b), small(c)), small(c));
  COMPARE(AMDGCN(cubetc)(small(a), small(b), 9), -small(b));
}

int main() {
  integer_dots<false>(), integer_dots<true>();
  float_dots();
  bytes();
  conversions();
  cube_maps();
  return verdict();
}
