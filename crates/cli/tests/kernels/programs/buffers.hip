// Buffer loads, stores and atomics. Out of range, each dword reads as zero and is not written.
// prints: all right

#include "check.h"

constexpr u32 BYTES = 8192, RANGE = 1000, ITEMS = 300;

// The last dword of a raw buffer's descriptor: 32-bit elements and, on RDNA, the range check by byte offset.
// gfx1250 has neither field.
constexpr bool has_format(u32 gfx) { return gfx < 0x1250; }
__device__ __amdgpu_buffer_rsrc_t buffer(void* base, u32 range) {
  return __builtin_amdgcn_make_buffer_rsrc(base, 0, range, WITH(has_format, ON_GFX9(0x27000) + ON_RDNA(0x31027000)));
}

static u8* random_bytes() { return filled(BYTES, [](u32) { return u8(random_bits()); }); }

// Libraries mask a lane by giving it a huge offset.
BOTH u32 offset_of(u32 i, u32 step) { return i % 11 == 3 ? 0x80000000 : i * step; }

template <u32 size, class Load, class Store> static void check(Load load, Store store) {
  constexpr u32 step = size < 4 ? 4 + size : size;
  u8 *memory = random_bytes(), *loaded = managed<u8>(BYTES), *stored = managed<u8>(BYTES);
  for (u32 range : {0u, RANGE, RANGE + 4, BYTES}) {
    memset(stored, 0, BYTES);
    on_device(ITEMS, [=] __device__(u32 i) {
      auto value = load(buffer(memory, range), offset_of(i, step) + 16);
      __builtin_memcpy(loaded + i * size, &value, size);
      __builtin_memcpy(&value, memory + i * size, size);
      store(value, buffer(stored, range), offset_of(i, step) + 16);
    });
    std::vector<u8> wanted(BYTES);
    for (u32 i = 0; i < ITEMS * size; i++) {
      u32 at = offset_of(i / size, step) + 16 + i % size;
      expect_bits("load", size << 16 | i, loaded[i], at < range ? memory[at] : 0);
      if (at < range) wanted[at] = memory[i];
    }
    for (u32 i = 0; i < BYTES; i++) expect_bits("store", size << 16 | i, stored[i], wanted[i]);
  }
}

#define CHECK(bits)                                                                                              \
  check<bits / 8>(                                                                                               \
      [] __device__(auto buffer, u32 at) { return __builtin_amdgcn_raw_buffer_load_b##bits(buffer, at, 0, 0); }, \
      [] __device__(auto value, auto buffer, u32 at) {                                                           \
        __builtin_amdgcn_raw_buffer_store_b##bits(value, buffer, at, 0, 0);                                      \
      })

static void scalar_offsets() {
  u32* words = (u32*)random_bytes();
  for (u32 skip : {0, 64, 4100})
    compare(
        "scalar offset", ITEMS,
        [=] __device__(u32 i) { return __builtin_amdgcn_raw_buffer_load_b32(buffer(words, BYTES), 4 * i, skip, 0); },
        [=](u32 i) { return words[i + skip / 4]; });
  // The compiler loops over the descriptors that the lanes have.
  compare(
      "a descriptor for each lane", ITEMS,
      [=] __device__(u32 i) {
        return __builtin_amdgcn_raw_buffer_load_b32(buffer(words + i % 5, i % 3 * 400), 4 * i, 0, 0);
      },
      [=](u32 i) { return i < i % 3 * 100 ? words[i % 5 + i] : 0; });
}

constexpr bool has_float_sum(u32 gfx) { return gfx >> 8 != 0x10; }

static void atomics() {
  int* sums = managed<int>(ITEMS);
  float* reals = managed<float>(ITEMS);
  // The host's pass does not see into WITH, so it would not capture `reals` by itself.
  on_device(3 * ITEMS, [sums, reals] __device__(u32 i) {
    __builtin_amdgcn_raw_ptr_buffer_atomic_add_i32(i, buffer(sums, RANGE), i % ITEMS * 4, 0, 0);
    (void)WITH(has_float_sum, __builtin_amdgcn_raw_ptr_buffer_atomic_fadd_f32(i, buffer(reals, RANGE), i % ITEMS * 4, 0, 0));
  });
  for (u32 i = 0; i < ITEMS; i++) {
    int wanted = 4 * i < RANGE ? 3 * (i + ITEMS) : 0;
    expect_bits("integer sum", i, sums[i], wanted);
    if (has_float_sum(target())) expect_bits("float sum", i, reals[i], wanted);
  }
}

// gfx9 loads straight into LDS: each lane's dword goes to the wave's address plus four times its number.
static void loads_into_lds() {
  u32* words = (u32*)random_bytes();
  auto device = [=] __device__(u32 i) {
    __shared__ u32 lds[2][256];
    using Local = __attribute__((address_space(3))) void*;
    ON_GFX9(__builtin_amdgcn_raw_ptr_buffer_load_lds(buffer(words, RANGE), Local(&lds[0][i & 192]), 4, 8 * i, 0, 0, 0),
            __builtin_amdgcn_global_load_lds(words + 3 * i, Local(&lds[1][i & 192]), 4, 0, 0), 0);
    __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup");
    __builtin_amdgcn_s_barrier();
    return words ? u64(lds[0][i ^ 255]) << 32 | lds[1][i ^ 255] : 0;
  };
  compare("load into LDS", 256, device, [=](u32 i) {
    i ^= 255;
    return u64(8 * i < RANGE ? words[2 * i] : 0) << 32 | words[3 * i];
  });
}

int main() {
  CHECK(8), CHECK(16), CHECK(32), CHECK(64), CHECK(96), CHECK(128);
  scalar_offsets();
  atomics();
  if (generation() == 9) loads_into_lds();
  return verdict();
}
