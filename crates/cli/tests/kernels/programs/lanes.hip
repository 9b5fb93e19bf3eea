// The builtins that move data between lanes, against the definitions in AMD's ISA manuals.
// prints: all right

#include "waves.h"

#define AMDGCN(name) __builtin_amdgcn_##name

extern "C" __device__ u32 write_lane(u32 value, u32 lane, u32 old) __asm("llvm.amdgcn.writelane.i32");

static void ballots() {
  for (u64 chosen : {0ull, ~0ull, 0xaaaaaaaaaaaaaaaaull, 0xffff0000ffff0000ull, random_bits()}) {
    LANES(AMDGCN(ballot_w64)(chosen >> lane & 1), wave.active & chosen);
    LANES(AMDGCN(mbcnt_hi)(chosen >> 32, AMDGCN(mbcnt_lo)(chosen, value)),
          value + __builtin_popcountll(chosen & ((1ull << lane) - 1)));
  }
  LANES(AMDGCN(read_exec)(), wave.active);
  LANES(u32(AMDGCN(readfirstlane)(value)), wave.values[__builtin_ctzll(wave.active)]);
  for (u32 chosen : {0u, 17u, wave_size() - 1}) {
    LANES(u32(AMDGCN(readlane)(value, chosen)), wave.value(chosen));
    LANES(write_lane(chosen + 1000, chosen, value), lane == chosen ? chosen + 1000 : value);
  }
}

// The lane that DPP reads, or one that no wave has.
static u32 dpp_source(u32 control, u32 lane) {
  u32 row = lane & ~15, column = lane & 15, count = control & 15, none = 64;
  if (control < 0x100) return (lane & ~3) + (control >> lane % 4 * 2 & 3);
  switch (control) {
    case 0x101 ... 0x10f: return column + count < 16 ? lane + count : none;
    case 0x111 ... 0x11f: return column >= count ? lane - count : none;
    case 0x121 ... 0x12f: return row + (column - count) % 16;
    case 0x130: return lane + 1;
    case 0x134: return (lane + 1) % 64;
    case 0x138: return lane - 1;
    case 0x13c: return (lane - 1) % 64;
    case 0x140: return lane ^ 15;
    case 0x141: return lane ^ 7;
    case 0x142: return row - 1;
    case 0x143: return lane >= 32 ? 31 : none;
    case 0x150 ... 0x15f: return row + count;
    default: return lane ^ count;
  }
}

template <u32 control> constexpr bool has_dpp(u32 gfx) {
  if (control >> 4 == 0x13 || control >> 1 == 0xa1) return gfx < 0x1000;
  return gfx >= (control >= 0x160 ? 0x1000 : control >= 0x150 ? 0x90a : 0);
}

constexpr bool has_permlane64(u32 gfx) { return gfx >= 0x1100; }

template <u32 control, u32 rows = 15, u32 banks = 15, bool zero = false> static void dpp() {
  if (!has_dpp<control>(target())) return;
  auto device = [] __device__(u32 old, u32 value) -> u32 {
    return WITH(has_dpp<control>, AMDGCN(update_dpp)(old, value, control, rows, banks, zero));
  };
  auto host = [](const Wave& wave, u32 lane, u32 old) {
    bool written = rows >> lane / 16 & banks >> lane / 4 % 4 & 1;
    return written ? wave.value_or(dpp_source(control, lane), zero ? 0 : old) : old;
  };
  LANES(device(~value, value), host(wave, lane, ~value));
  // The compiler folds these moves into the instruction that uses them.
  LANES(device(0, value) + value, host(wave, lane, 0) + value);
  LANES(std::min(device(~0u, value), value), std::min(host(wave, lane, ~0u), value));
}

static void data_parallel_primitives() {
  dpp<0x1b>(), dpp<0xb1, 5, 6>(), dpp<0x103>(), dpp<0x10f, 15, 15, true>(), dpp<0x111, 15, 15, true>();
  dpp<0x114, 15, 14>(), dpp<0x125>(), dpp<0x140>(), dpp<0x141, 10, 15, true>(), dpp<0x157>(), dpp<0x16b>();
  dpp<0x130>(), dpp<0x134>(), dpp<0x138, 15, 15, true>(), dpp<0x13c>(), dpp<0x142, 10>(), dpp<0x143, 12>();
  if (has_dpp<0x152>(target()))
    LANES(WITH(has_dpp<0x152>, AMDGCN(update_dpp)(7ull, value * 0x100000003ull, 0x152, 15, 15, false)),
          wave.has(lane / 16 * 16 + 2) ? wave.values[lane / 16 * 16 + 2] * 0x100000003ull : 7);
  LANES(u32(-AMDGCN(update_dpp)(0.f, -float(value >> 12), 0x112, 15, 15, true) * float(lane % 8)),
        (wave.value_or(dpp_source(0x112, lane), 0) >> 12) * (lane % 8));
}

static u32 nibble(u64 nibbles, u32 lane) { return nibbles >> lane % 16 * 4 & 15; }

static void rdna_permutes() {
  LANES(ON_RDNA(AMDGCN(mov_dpp8)(value, 031570426)), wave.value_or(lane / 8 * 8 + (031570426 >> lane % 8 * 3 & 7), 0));
  static constexpr u64 picks = 0x3c07f1e2a95b48d6;
  LANES(ON_RDNA(AMDGCN(permlane16)(9, value, picks, picks >> 32, false, false)),
        wave.value_or(lane / 16 * 16 + nibble(picks, lane), 9));
  LANES(ON_RDNA(AMDGCN(permlanex16)(9, value, picks, picks >> 32, false, true)),
        wave.value_or((lane / 16 ^ 1) * 16 + nibble(picks, lane), 0));
  if (wave_size() == 64 && has_permlane64(target()))
    LANES(WITH(has_permlane64, AMDGCN(permlane64)(value)), wave.value(lane ^ 32));
  if (generation() < 12) return;
  LANES(ON_GFX12(AMDGCN(permlane16_var)(9, value, value >> 8, false, false)),
        wave.value_or(lane / 16 * 16 + (value >> 8 & 15), 9));
  LANES(ON_GFX12(AMDGCN(permlanex16_var)(9, value, value >> 8, false, true)),
        wave.value_or((lane / 16 ^ 1) * 16 + (value >> 8 & 15), 0));
}

static void through_the_lds_crossbar() {
  LANES(u32(AMDGCN(ds_swizzle)(value, 0x801b)), wave.value_or(lane ^ 3, 0));
  LANES(u32(AMDGCN(ds_swizzle)(value, 0x401f)), wave.value_or(lane ^ 16, 0));
  LANES(u32(AMDGCN(ds_swizzle)(value, 1 << 10 | 4 << 5 | 0x19)), wave.value_or(((lane & 0x39) | 4) ^ 1, 0));
  LANES(u32(AMDGCN(ds_swizzle)(value, 0xc000 | 3 << 5)), wave.value_or((lane & 32) + (lane + 3) % 32, 0));
  LANES(u32(AMDGCN(ds_swizzle)(value, 0xc400 | 3 << 5)), wave.value_or((lane & 32) + (lane - 3) % 32, 0));
  LANES(u32(AMDGCN(ds_swizzle)(value, 0xe000)), wave.value_or((lane & 32) + (__builtin_bitreverse32(lane) >> 27), 0));
  // gfx11 permutes each half of a wave64 on its own.
  u32 span = generation() == 10 || generation() == 11 ? 32 : wave_size();
  LANES(u32(AMDGCN(ds_bpermute)(value & 0xfff, value)), wave.value_or(lane / span * span + value / 4 % span, 0));
  LANES(u32(AMDGCN(ds_permute)((lane + 5) * 4, value)), wave.value_or(lane / span * span + (lane - 5) % span, 0));
}

#define REDUCTION(name, T, start, combined)                                                 \
  LANES(T(AMDGCN(wave_reduce_##name)(T(value * 0x100000001), 0)),                           \
        wave.fold(T(start), [](T a, u32 next, u32) { T b = next * 0x100000001; return T(combined); }))

static void reductions() {
  REDUCTION(add_u32, u32, 0, a + b);
  REDUCTION(add_u64, u64, 0, a + b);
  REDUCTION(sub_u32, u32, 0, a - b);
  REDUCTION(min_i32, int, INT32_MAX, std::min(a, b));
  REDUCTION(max_u32, u32, 0, std::max(a, b));
  REDUCTION(min_u64, u64, -1, std::min(a, b));
  REDUCTION(max_i64, i64, INT64_MIN, std::max(a, b));
  REDUCTION(and_b32, u32, -1, a & b);
  REDUCTION(or_b64, u64, 0, a | b);
  REDUCTION(xor_b32, u32, 0, a ^ b);
  u32 uniform = random_bits();
  LANES(AMDGCN(wave_reduce_add_u32)(uniform, 0), uniform * __builtin_popcountll(wave.active));
}

int main() {
  ballots();
  data_parallel_primitives();
  if (generation() > 9) rdna_permutes();
  through_the_lds_crossbar();
  reductions();
  return verdict();
}
