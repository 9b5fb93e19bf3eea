// Loads and stores of every width in every memory, with the regular patterns of addresses that an emulator has
// shortcuts for, and with patterns that just miss being regular.
// prints: all right

#include "check.h"

constexpr u32 ITEMS = 160, PLACES = 640, IDLE = ~0u;
enum Route { GLOBAL, LDS, FLAT };

template <u32 size> struct __attribute__((packed)) Bytes {
  std::conditional_t<(size < 4), std::conditional_t<size == 1, signed char, short>, vec<u32, (size + 3) / 4>> bits;
};

__device__ void barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

// A work-item loads from its offset, and stores the complement there unless an earlier one has the same offset.
template <u32 size> __device__ void swap(u8* memory, u32 offset, bool stores, u8* loaded) {
  Bytes<size> value = {};
  if (offset != IDLE) __builtin_memcpy(&value, memory + offset, size);
  barrier();
  __builtin_memcpy(loaded, &value, size);
  value.bits = ~value.bits;
  if (stores) __builtin_memcpy(memory + offset, &value, size);
}

template <u32 size>
__global__ void access(Route route, u32 bytes, u8* memory, const u32* offsets, const bool* stores, u8* loaded) {
  __shared__ u8 lds[PLACES * size + 4];
  u32 i = __builtin_amdgcn_workitem_id_x(), offset = offsets[i];
  for (u32 at = i; at < bytes; at += ITEMS) lds[at] = memory[at];
  barrier();
  // The empty statements keep the compiler from merging the branches into the flat one.
  if (route == GLOBAL) {
    swap<size>(memory, offset, stores[i], loaded + i * size);
    asm volatile("; global");
  } else if (route == LDS) {
    swap<size>(lds, offset, stores[i], loaded + i * size);
    asm volatile("; LDS");
  } else {
    swap<size>(i % 64 < 40 ? lds : memory, offset, stores[i], loaded + i * size);
  }
  barrier();
  if (route != GLOBAL && stores[i] && (route == LDS || i % 64 < 40))
    __builtin_memcpy(memory + offset, lds + offset, size);
}

static u32 (*const patterns[])(u32) = {
    [](u32 i) { return i; },
    [](u32 i) { return 7u; },
    [](u32 i) { return i * 2; },
    [](u32 i) { return i * 4; },
    [](u32 i) { return ITEMS - 1 - i; },
    [](u32 i) { return i % 16; },
    [](u32 i) { return i / 16 * 16; },
    [](u32 i) { return i / 4; },
    [](u32 i) { return i % 16 + i / 16 * 64; },
    [](u32 i) { return i % 16 * 16 + i / 16; },
    [](u32 i) { return i ^ 1; },
    [](u32 i) { return i % 32 == 13 ? i + 300 : i; },
    [](u32 i) { return i % 8 == 7 ? i : 0; },
    [](u32 i) { return u32(scramble(i) % 24); },
    [](u32 i) { return u32(scramble(i) % PLACES); },
};

static bool (*const masks[])(u32) = {
    [](u32 i) { return true; },
    [](u32 i) { return i < 101; },
    [](u32 i) { return i % 32 >= 3; },
    [](u32 i) { return i % 2 == 1; },
    [](u32 i) { return i % 64 == 31; },
    [](u32 i) { return scramble(i) % 4 != 0; },
};

template <u32 size> static void check(Route route, u32 (*pattern)(u32), bool (*mask)(u32), u32 misalignment) {
  static u32* offsets = managed<u32>(ITEMS);
  static bool* stores = managed<bool>(ITEMS);
  static u8* loaded = managed<u8>(ITEMS * size);
  u32 bytes = 0;
  for (u32 i = 0; i < ITEMS; i++) {
    offsets[i] = mask(i) ? pattern(i) * size + misalignment : IDLE;
    stores[i] = mask(i) && std::find(offsets, offsets + i, offsets[i]) == offsets + i;
    if (mask(i)) bytes = std::max(bytes, offsets[i] + size);
  }
  // The last access ends where the allocation does.
  u8* memory = filled(bytes, [](u32) { return u8(random_bits()); });
  std::vector<u8> before(memory, memory + bytes), after = before;
  access<size><<<1, ITEMS>>>(route, bytes, memory, offsets, stores, loaded);
  wait();
  for (u32 n = 0; n < ITEMS * size; n++) {
    u32 i = n / size, at = offsets[i] + n % size;
    expect_bits("load", size << 20 | route << 16 | i, loaded[n], mask(i) ? before[at] : 0);
    if (stores[i]) after[at] = ~before[at];
  }
  expect(std::equal(after.begin(), after.end(), memory), "store", size << 20 | route << 16);
  OK(hipFree(memory));
}

template <u32... size> static void patterns_of() {
  for (Route route : {GLOBAL, LDS, FLAT})
    for (auto pattern : patterns)
      for (auto mask : masks)
        for (u32 misalignment : {0, 1}) (check<size>(route, pattern, mask, misalignment), ...);
}

// Private memory is laid out dword by dword across the lanes, which an unaligned access straddles.
template <u32 size> static void private_memory() {
  for (u32 spread : {1, 61})
    compare("private memory", 300, [=](u32 i) {
      u8 bytes[200];
      for (u32 at = 0; at < 200; at++) bytes[at] = at * i;
      Bytes<size> value;
      __builtin_memcpy(&value, bytes + 5 + i % spread, size);
      value.bits += 1;
      __builtin_memcpy(bytes + 66 + i * 7 % spread, &value, size);
      u64 digest = 0;
#pragma nounroll
      for (u8 byte : bytes) digest = digest * 31 + byte;
      return digest;
    });
}

__constant__ short table[] = {-3, 500, -32768, 7, 11, 0, -1};

struct Arguments {
  u8 byte;
  short halves[7];
  double reals[40];
};

// Uniform addresses go to the scalar unit, which on gfx12 also loads bytes and shorts.
static void constant_memory() {
  Arguments arguments = {200, {-3, 500, -32768, 7, 11, 0, -1}};
  for (double& real : arguments.reals) real = random_bits();
  for (u32 k = 0; k < 7; k++) {
    compare("constants", 100, [=] __device__(u32 i) { return table[k] + 3 * table[i % 7]; },
            [=](u32 i) { return arguments.halves[k] + 3 * arguments.halves[i % 7]; });
    compare("kernel arguments", 100,
            [=](u32 i) { return arguments.byte + arguments.halves[k] + arguments.reals[k] * arguments.reals[i % 40]; });
  }
}

int main() {
  patterns_of<1, 2, 4, 8, 12, 16>();
  private_memory<1>(), private_memory<2>(), private_memory<4>(), private_memory<12>(), private_memory<16>();
  constant_memory();
  return verdict();
}
