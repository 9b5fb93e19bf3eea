// The matrix instructions, with the layouts of AMD's manuals: CDNA3 section 7.1.4, RDNA3 7.9, and RDNA4 and
// CDNA5 7.12.2. Elements are small whole numbers, so every sum is exact. -DWAVE64 goes with -mwavefrontsize64.
// gfx10 has no such instructions.
// prints: all right

#include "check.h"

using f16 = _Float16;

enum Format { F64, F32, F16, BF16, I32, I8, U8, I4, FP8, BF8 };
constexpr u32 BITS[] = {64, 32, 16, 16, 32, 8, 8, 4, 8, 8};

static u64 encode(Format format, int value) {
  switch (format) {
    case F64: return bits_of(double(value));
    case F32: return bits_of(float(value));
    case F16: return bits_of(f16(value));
    case BF16: return bits_of(float(value)) >> 16;
    case FP8:
    case BF8: {
      // gfx942's formats have a bias that is higher by one.
      u32 fraction = format == FP8 ? 3 : 2, bias = (format == FP8 ? 7 : 15) + (target() == 0x942);
      u32 size = (bits_of(float(abs(value))) >> (23 - fraction)) - ((127 - bias) << fraction);
      return value ? size | (value < 0) << 7 : 0;
    }
    default: return value & (~0u >> (32 - BITS[format]));
  }
}

// One operand of a wave. A lane's items fill its registers from the low bits up.
struct Registers {
  alignas(128) u8 lanes[64][128];

  void set(u32 lane, u32 item, Format format, int value) {
    u64 bits = encode(format, value);
    if (format == I4) lanes[lane][item / 2] |= bits << item % 2 * 4;
    else memcpy(lanes[lane] + item * BITS[format] / 8, &bits, BITS[format] / 8);
  }
};

// Reads as whichever type the builtin takes.
struct Operand {
  const u8* bytes;
  template <class T> __device__ operator T() const { return *(const T*)bytes; }
};

struct Place { u32 lane, item; };

struct Shape {
  u32 side, depth, blocks;
  Format a, b, d;
  // gfx11's 16-bit results are in this half of a register each.
  u32 half = 0;

  std::vector<Place> factor(u32 block, u32 i, u32 k) const {
    static const u32 gfx = generation(), lanes = wave_size();
    if (gfx == 9) {
      u32 run = depth * side * blocks / 64;
      return {{i + side * (block + blocks * (k / run)), k % run}};
    }
    if (gfx == 11) return {{i, k}, {i + 16, k}, {i + 32, k}, {i + 48, k}};
    if (depth > 16 && a != I4) return {{i + 16 * (k / 8 % 2), k % 8 + k / 16 * 8}};
    u32 k2 = k >> 2 & 1, k3 = k >> 3 & 1, k4 = k >> 4;
    if (a == I4 && depth == 32) return {lanes == 32 ? Place{i + 16 * k4, k % 16} : Place{i + 16 * k4 + 32 * k3, k % 8}};
    if (a == I4 || (BITS[a] == 8 && lanes == 32)) return {{i + 16 * k3, k % 8}};
    if (BITS[a] == 8) return {{i + 16 * k3 + 32 * k2, k % 4}};
    return {lanes == 32 ? Place{i + 16 * k2, k % 4 + 4 * k3} : Place{i + 16 * (k / 4), k % 4}};
  }

  Place result(u32 block, u32 i, u32 j) const {
    static const u32 gfx = generation(), lanes = wave_size();
    if (gfx == 9) {
      u32 height = d == F64 ? 1 : 4, blocks_in_item = std::max(1u, 64 * height / (side * side));
      u32 rows_in_item = 64 / blocks_in_item / side, groups = side / (height * rows_in_item);
      return {j + side * (i / height % rows_in_item + rows_in_item * (block % blocks_in_item)),
              i % height + height * (i / (height * rows_in_item) + groups * (block / blocks_in_item))};
    }
    if (gfx == 11) return {j + i % (lanes / 16) * 16, i / (lanes / 16) * (32 / BITS[d]) + half};
    return lanes == 32 ? Place{j + i / 8 * 16, i % 8} : Place{j + i / 8 * 16 + i / 4 % 2 * 32, i % 4};
  }
};

static int element(Format format) {
  u64 bits = random_bits();
  return format == U8 ? u8(bits) : format == I8 ? int8_t(bits) : format == I4 ? int(bits % 16) - 8 : int(bits % 7) - 3;
}

// With `broadcast`, every block takes that block of A.
template <class Multiply> static void check(const char* what, Shape shape, Multiply multiply, int broadcast = -1) {
  Registers *a = managed<Registers>(5), *b = a + 1, *c = a + 2, *d = a + 3, *wanted = a + 4;
  u32 side = shape.side, depth = shape.depth;
  std::vector<int> rows(shape.blocks * side * depth), columns(rows.size());
  for (u32 n = 0; n < rows.size(); n++) {
    rows[n] = element(shape.a), columns[n] = element(shape.b);
    for (auto [lane, item] : shape.factor(n / depth / side, n / depth % side, n % depth))
      a->set(lane, item, shape.a, rows[n]), b->set(lane, item, shape.b, columns[n]);
  }
  for (u32 n = 0; n < shape.blocks * side * side; n++) {
    u32 block = n / side / side, i = n / side % side, j = n % side, from = broadcast < 0 ? block : broadcast;
    auto [lane, item] = shape.result(block, i, j);
    int sum = element(shape.d);
    c->set(lane, item, shape.d, sum);
    for (u32 k = 0; k < depth; k++)
      sum += rows[(from * side + i) * depth + k] * columns[(block * side + j) * depth + k];
    wanted->set(lane, item, shape.d, sum);
  }
  on_device(wave_size(), [=] __device__(u32 lane) {
    auto result = multiply(Operand{a->lanes[lane]}, Operand{b->lanes[lane]}, Operand{c->lanes[lane]});
    __builtin_memcpy(d->lanes[lane], &result, sizeof result);
  });
  for (u32 i = 0; i < sizeof(Registers) / 4; i++) expect_bits(what, i, ((u32*)d)[i], ((u32*)wanted)[i]);
}

#define MULTIPLY(...) [] __device__(Operand a, Operand b, Operand c) { return __VA_ARGS__; }
template <u32 first, u32 last> constexpr bool within(u32 gfx) { return first <= gfx && gfx <= last; }
#define CHECK(first, last, name, arguments, ...) \
  if (within<first, last>(target()))             \
  check(#name, {__VA_ARGS__}, MULTIPLY(WITH((within<first, last>), __builtin_amdgcn_##name arguments)))
#define MFMA(first, name, ...) [] { CHECK(first, 0x950, mfma_##name, (a, b, c, 0, 0, 0), __VA_ARGS__); }()

static void cdna() {
  MFMA(0x908, f32_32x32x1f32, 32, 1, 2, F32, F32, F32), MFMA(0x908, f32_16x16x1f32, 16, 1, 4, F32, F32, F32);
  MFMA(0x908, f32_4x4x1f32, 4, 1, 16, F32, F32, F32), MFMA(0x908, f32_32x32x2f32, 32, 2, 1, F32, F32, F32);
  MFMA(0x908, f32_16x16x4f32, 16, 4, 1, F32, F32, F32);
  MFMA(0x908, f32_32x32x4f16, 32, 4, 2, F16, F16, F32), MFMA(0x908, f32_16x16x4f16, 16, 4, 4, F16, F16, F32);
  MFMA(0x908, f32_4x4x4f16, 4, 4, 16, F16, F16, F32), MFMA(0x908, f32_32x32x8f16, 32, 8, 1, F16, F16, F32);
  MFMA(0x908, f32_16x16x16f16, 16, 16, 1, F16, F16, F32);
  MFMA(0x90a, f32_32x32x4bf16_1k, 32, 4, 2, BF16, BF16, F32), MFMA(0x90a, f32_16x16x4bf16_1k, 16, 4, 4, BF16, BF16, F32);
  MFMA(0x90a, f32_4x4x4bf16_1k, 4, 4, 16, BF16, BF16, F32), MFMA(0x90a, f32_32x32x8bf16_1k, 32, 8, 1, BF16, BF16, F32);
  MFMA(0x90a, f32_16x16x16bf16_1k, 16, 16, 1, BF16, BF16, F32);
  MFMA(0x908, i32_32x32x4i8, 32, 4, 2, I8, I8, I32), MFMA(0x908, i32_16x16x4i8, 16, 4, 4, I8, I8, I32);
  MFMA(0x908, i32_4x4x4i8, 4, 4, 16, I8, I8, I32), MFMA(0x942, i32_32x32x16_i8, 32, 16, 1, I8, I8, I32);
  MFMA(0x942, i32_16x16x32_i8, 16, 32, 1, I8, I8, I32);
  MFMA(0x942, f32_16x16x32_fp8_bf8, 16, 32, 1, FP8, BF8, F32);
  MFMA(0x942, f32_32x32x16_bf8_fp8, 32, 16, 1, BF8, FP8, F32);
  MFMA(0x90a, f64_16x16x4f64, 16, 4, 1, F64, F64, F64);
  MFMA(0x950, f32_16x16x32_f16, 16, 32, 1, F16, F16, F32), MFMA(0x950, i32_32x32x32_i8, 32, 32, 1, I8, I8, I32);
  CHECK(0x942, 0x942, mfma_f32_16x16x8_xf32, (a, b, c, 0, 0, 0), 16, 8, 1, F32, F32, F32);
  CHECK(0x942, 0x942, mfma_f32_32x32x4_xf32, (a, b, c, 0, 0, 0), 32, 4, 1, F32, F32, F32);
  check("broadcast", {16, 1, 4, F32, F32, F32},
        MULTIPLY(ON_GFX9(__builtin_amdgcn_mfma_f32_16x16x1f32(a, b, c, 2, 1, 0))), 1);
}

static void cdna5() {
  CHECK(0x1250, 0x1251, wmma_f32_16x16x32_f16, (false, a, false, b, 0, c, false, false), 16, 32, 1, F16, F16, F32);
  CHECK(0x1250, 0x1251, wmma_f16_16x16x64_fp8_bf8, (a, b, 0, c, false, false), 16, 64, 1, FP8, BF8, F16);
}

#ifdef WAVE64
#define WMMA(name, suffix) __builtin_amdgcn_wmma_##name##_w64##suffix
#else
#define WMMA(name, suffix) __builtin_amdgcn_wmma_##name##_w32##suffix
#endif
#define RDNA3(name, arguments, ...) check(#name, {16, 16, 1, __VA_ARGS__}, MULTIPLY(ON_GFX11(WMMA(name, ) arguments)))
#define RDNA4(name, arguments, ...) check(#name, {16, __VA_ARGS__}, MULTIPLY(WITH((within<0x1200, 0x1201>), WMMA(name, _gfx12) arguments)))

static void rdna3() {
  RDNA3(f32_16x16x16_f16, (a, b, c), F16, F16, F32), RDNA3(f32_16x16x16_bf16, (a, b, c), BF16, BF16, F32);
  RDNA3(f16_16x16x16_f16_tied, (a, b, c, false), F16, F16, F16, 0);
  RDNA3(f16_16x16x16_f16_tied, (a, b, c, true), F16, F16, F16, 1);
  RDNA3(bf16_16x16x16_bf16_tied, (a, b, c, true), BF16, BF16, BF16, 1);
  RDNA3(i32_16x16x16_iu8, (true, a, true, b, c, false), I8, I8, I32);
  RDNA3(i32_16x16x16_iu8, (false, a, true, b, c, true), U8, I8, I32);
  RDNA3(i32_16x16x16_iu4, (true, a, true, b, c, false), I4, I4, I32);
}

static void rdna4() {
  RDNA4(f32_16x16x16_f16, (a, b, c), 16, 1, F16, F16, F32), RDNA4(f32_16x16x16_bf16, (a, b, c), 16, 1, BF16, BF16, F32);
  RDNA4(f16_16x16x16_f16, (a, b, c), 16, 1, F16, F16, F16);
  RDNA4(bf16_16x16x16_bf16, (a, b, c), 16, 1, BF16, BF16, BF16);
  RDNA4(i32_16x16x16_iu8, (true, a, true, b, c, false), 16, 1, I8, I8, I32);
  RDNA4(i32_16x16x16_iu8, (true, a, false, b, c, true), 16, 1, I8, U8, I32);
  RDNA4(i32_16x16x16_iu4, (true, a, true, b, c, false), 16, 1, I4, I4, I32);
  RDNA4(i32_16x16x32_iu4, (true, a, true, b, c, false), 32, 1, I4, I4, I32);
  RDNA4(f32_16x16x16_fp8_bf8, (a, b, c), 16, 1, FP8, BF8, F32);
}

int main() {
  generation() == 9 ? cdna() : generation() == 11 ? rdna3() : target() < 0x1250 ? rdna4() : cdna5();
  return verdict();
}
