// Runs an operation across lanes in workgroups of many shapes, with many lanes switched off.

#pragma once

#include <optional>

#include "check.h"

// What the host knows of one wave.
struct Wave {
  u32 size;
  u64 active;
  const u32* values;

  bool has(u32 lane) const { return lane < size && active >> lane & 1; }
  u32 value_or(u32 lane, u32 otherwise) const { return has(lane) ? values[lane] : otherwise; }

  // For operations that leave open what an inactive lane gives.
  std::optional<u64> value(u32 lane) const { return has(lane) ? std::optional<u64>(values[lane]) : std::nullopt; }

  template <class T, class F> T fold(T sum, F f) const {
    for (u32 lane = 0; lane < size; lane++) sum = has(lane) ? f(sum, values[lane], lane) : sum;
    return sum;
  }

  template <class Predicate> u64 ballot(Predicate holds) const {
    return fold(0ull, [&](u64 sum, u32 value, u32 lane) { return sum | u64(bool(holds(value, lane))) << lane; });
  }
};

constexpr u32 GROUPS = 12, SLOTS = 1024;

template <class F> __global__ void each_lane(F f, dim3 block, const u64* masks, const u32* values, u64* results) {
  u32 group = (__builtin_amdgcn_workgroup_id_z() * 2 + __builtin_amdgcn_workgroup_id_y()) * 3 +
              __builtin_amdgcn_workgroup_id_x();
  u32 rank = (__builtin_amdgcn_workitem_id_z() * block.y + __builtin_amdgcn_workitem_id_y()) * block.x +
             __builtin_amdgcn_workitem_id_x();
  u32 slot = group * SLOTS + rank, size = __builtin_amdgcn_wavefrontsize(), lane = rank % size;
  if (masks[slot / size] >> lane & 1) results[slot] = f(values[slot], lane);
}

// `device(value, lane)` must give `host(wave, value, lane)`, unless that is nothing.
template <class Device, class Host> void across_lanes(const char* what, Device device, Host host) {
  static const u32 size = wave_size();
  static const u32* values = filled(GROUPS * SLOTS, [](u32) { return u32(random_bits()); });
  static const u64* masks = filled(GROUPS * SLOTS / size, [](u32 wave) {
    u64 any = random_bits();
    u64 kinds[] = {~0ull, any, 0xaaaaaaaaaaaaaaaa, ~0ull, 0x5555555555555555, any & random_bits(), 0xffffffff00000000,
                   0, 0xffff0000ffff, 1ull << any % size, any | random_bits()};
    return kinds[wave % std::size(kinds)];
  });
  static u64* results = managed<u64>(GROUPS * SLOTS);

  const u64 untouched = 0x1111111111111111;
  for (dim3 block : {dim3(1), dim3(size / 2), dim3(size), dim3(1, size * 3 / 2), dim3(1, 1, size - 3),
                     dim3(size - 1, 3, 3), dim3(size + 1, 3, 3), dim3(16, 8, 8)}) {
    std::fill_n(results, GROUPS * SLOTS, untouched);
    each_lane<<<dim3(3, 2, 2), block>>>(device, block, masks, values, results);
    wait();
    u32 items = block.x * block.y * block.z;
    for (u32 first = 0; first < GROUPS * SLOTS; first += size) {
      if (first % SLOTS >= items) continue;
      u32 present = std::min(size, items - first % SLOTS);
      Wave wave{size, masks[first / size] & ~0ull >> (64 - present), values + first};
      for (u32 lane = 0; lane < size; lane++) {
        std::optional<u64> wanted = untouched;
        if (wave.has(lane)) wanted = host(wave, wave.values[lane], lane);
        if (wanted) expect_bits(what, first + lane, results[first + lane], *wanted);
      }
    }
  }
}

// Both expressions may use the lane's `value` and its number, `lane`; the host's also the `wave`.
#define LANES(device, ...)                                                                  \
  across_lanes(#device, [=] __device__(u32 value, u32 lane) -> u64 { return device; },      \
               [=](const Wave& wave, u32 value, u32 lane) { return __VA_ARGS__; })
