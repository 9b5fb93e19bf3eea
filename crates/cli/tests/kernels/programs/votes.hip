// HIP's votes and shuffles, in waves and in workgroups.
// prints: all right

#define HIP_ENABLE_WARP_SYNC_BUILTINS
#include <hip/hip_runtime.h>

#include <hip/hip_cooperative_groups.h>

#include "waves.h"

namespace cg = cooperative_groups;

static void votes() {
  for (u64 chosen : {0ull, ~0ull, 0xaaaaaaaaaaaaaaaaull, 0xffff0000ffff0000ull, 1ull, random_bits()}) {
    LANES(__ballot(chosen >> lane & 1), wave.active & chosen);
    LANES(__any(chosen >> lane & 1), (wave.active & chosen) != 0);
    LANES(__all(chosen >> lane & 1), (wave.active & ~chosen) == 0);
  }
  LANES(__activemask(), wave.active);
  LANES(__lane_id(), lane);
  LANES(value & 1 ? __ballot(value & 2) : ~__ballot(value & 4),
        value & 1 ? wave.ballot([](u32 v, u32) { return (v & 3) == 3; })
                  : ~wave.ballot([](u32 v, u32) { return (v & 5) == 4; }));
  LANES(__match_any(value % 5), wave.ballot([&](u32 other, u32) { return other % 5 == value % 5; }));
}

// A lane whose source lies outside its segment of `width` lanes keeps its own value.
static void shuffles(u32 width) {
  LANES(__shfl(value, value >> 8 & 127, width), wave.value(lane / width * width + (value >> 8) % width));
  LANES(__shfl_up(value, 3, width), wave.value(lane % width >= 3 ? lane - 3 : lane));
  LANES(__shfl_down(value, 5, width), wave.value(lane % width + 5 < width ? lane + 5 : lane));
  LANES(__shfl_xor(value, width - 1, width), wave.value(lane ^ (width - 1)));
  LANES(u32(__shfl_xor(value * 3.0, 1, width) / 3), wave.value(lane ^ 1));
  LANES(__shfl(u64(value) << 20, 1, width) >> 20, wave.value(lane / width * width + 1));
}

static void groups() {
  LANES(cg::coalesced_threads().thread_rank(), __builtin_popcountll(wave.active & ((1ull << lane) - 1)));
  LANES(cg::coalesced_threads().shfl(value, 0), wave.values[__builtin_ctzll(wave.active)]);
  LANES(cg::tiled_partition<8>(cg::this_thread_block()).shfl_xor(value, 5), wave.value(lane ^ 5));
}

__global__ void vote_in_workgroup(u32 limit, int3* results) {
  u32 rank = cg::this_thread_block().thread_rank();
  results[rank] = {__syncthreads_count(rank < limit), __syncthreads_and(rank < limit), __syncthreads_or(rank < limit)};
}

static void workgroup_votes() {
  int3* results = managed<int3>(7 * 5 * 9);
  for (u32 limit : {0, 1, 100, 314, 315}) {
    vote_in_workgroup<<<1, dim3(7, 5, 9)>>>(limit, results);
    wait();
    for (u32 i = 0; i < 315; i++) {
      expect_bits("__syncthreads_count", limit, results[i].x, limit);
      expect_bits("__syncthreads_and", limit, results[i].y != 0, limit == 315);
      expect_bits("__syncthreads_or", limit, results[i].z != 0, limit > 0);
    }
  }
}

int main() {
  votes();
  for (u32 width = 2; width <= wave_size(); width *= 2) shuffles(width);
  groups();
  workgroup_votes();
  return verdict();
}
