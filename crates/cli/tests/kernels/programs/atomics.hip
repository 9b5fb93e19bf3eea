// Every kind of atomic, in global memory and LDS, directly and through flat pointers.
// prints: all right

#include <hip/hip_runtime.h>

#include "check.h"

constexpr u32 ITEMS = 200, GROUPS = 6;
enum Route { GLOBAL, LDS, FLAT };

// Each work-item applies `op` to cell `index % cells`. With LDS, each workgroup has cells of its own.
template <class T, class Op> __device__ void apply(Op op, T* cell, T operand, T* old) {
  if (old) *old = op(cell, operand);
  else op(cell, operand);
}

template <class T, class Op>
__global__ void update(Op op, Route route, u32 cells, T* memory, const T* operands, T* olds) {
  __shared__ T lds[ITEMS];
  u32 i = blockIdx.x * ITEMS + threadIdx.x;
  lds[threadIdx.x] = route == GLOBAL ? T() : memory[i];
  __syncthreads();
  T* old = olds ? olds + i : nullptr;
  u32 cell = threadIdx.x % cells;
  // The empty statements keep the compiler from merging the branches into the flat one.
  if (route == GLOBAL) {
    apply(op, memory + i % (cells == ITEMS ? ITEMS * GROUPS : cells), operands[i], old);
    asm volatile("; global");
  } else if (route == LDS) {
    apply(op, lds + cell, operands[i], old);
    asm volatile("; LDS");
  } else {
    apply(op, cell % 2 ? lds + cell : memory + blockIdx.x * ITEMS + cell, operands[i], old);
  }
  __syncthreads();
  if (route == LDS || (route == FLAT && threadIdx.x % 2)) memory[i] = lds[threadIdx.x];
}

// Floats are small whole numbers, whose sums are exact in any order.
template <class T> static T any_value(u32) {
  if constexpr (std::is_integral_v<T>) return random_bits() % 2 ? random_bits() : random_bits() % 4;
  else if constexpr (sizeof(T) == 2) return int(random_bits() % 3) - 1;
  else return int(random_bits() % 200) - 100;
}

template <class T, class Op, class Host> static void check(const char* what, bool commutes, Op op, Host host) {
  constexpr u32 count = ITEMS * GROUPS;
  T *operands = filled(count, any_value<T>), *olds = managed<T>(count);
  for (Route route : {GLOBAL, LDS, FLAT}) {
    for (u32 cells : {ITEMS, commutes ? 5 : ITEMS, commutes ? 1 : ITEMS}) {
      for (bool returns : {false, true}) {
        T* memory = filled(count, any_value<T>);
        std::vector<T> wanted(memory, memory + count);
        update<<<GROUPS, ITEMS>>>(op, route, cells, memory, operands, returns ? olds : nullptr);
        wait();
        for (u32 i = 0; i < count; i++) {
          bool shared_by_all = route == GLOBAL && cells < ITEMS;
          T& cell = wanted[shared_by_all ? i % cells : i / ITEMS * ITEMS + i % ITEMS % cells];
          if (returns && cells == ITEMS) expect_bits(what, route, olds[i], cell);
          cell = host(cell, operands[i]);
        }
        for (u32 i = 0; i < count; i++) expect_bits(what, route, memory[i], wanted[i]);
      }
    }
  }
}

#define ATOMIC(T, commutes, device, host) \
  check<T>(                               \
      #T " " #device, commutes, [] __device__(T* p, T b) -> T { return device; }, [](T a, T b) -> T { return host; })

template <class T> static void unsigned_atomics() {
  ATOMIC(T, true, atomicAdd(p, b), a + b);
  ATOMIC(T, true, __atomic_fetch_sub(p, b, __ATOMIC_SEQ_CST), a - b);
  ATOMIC(T, true, atomicMin(p, b), std::min(a, b));
  ATOMIC(T, true, atomicMax(p, b), std::max(a, b));
  ATOMIC(T, true, atomicAnd(p, b), a & b);
  ATOMIC(T, true, atomicOr(p, b), a | b);
  ATOMIC(T, true, atomicXor(p, b), a ^ b);
  ATOMIC(T, false, atomicExch(p, b), b);
  ATOMIC(T, false, atomicCAS(p, b % 4, b + 9), a == b % 4 ? b + 9 : a);
}

// These scopes and promises let the compiler choose one instruction over a loop of compare-and-swap.
#define DIRECT(name, p, b)                                                                    \
  ({                                                                                          \
    auto old = b;                                                                             \
    [[clang::atomic(no_remote_memory, no_fine_grained_memory, ignore_denormal_mode)]] {       \
      old = __scoped_atomic_fetch_##name(p, b, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);      \
    }                                                                                         \
    old;                                                                                      \
  })

template <class T> static void ordered_atomics() {
  ATOMIC(T, true, DIRECT(add, p, b), std::is_integral_v<T> ? T(u64(a) + u64(b)) : T(a + b));
  ATOMIC(T, true, DIRECT(min, p, b), std::min(a, b));
  ATOMIC(T, true, DIRECT(max, p, b), std::max(a, b));
}

// Few targets have all the packed atomics.
template <class Half> static void packed_sum(const char* what) {
  using Pair = vec<Half, 2>;
  auto pair = [](u32 bits) { return Pair{Half(int(bits % 3) - 1), Half(int(bits / 3 % 3) - 1)}; };
  u32* cells = managed<u32>(16);
  on_device(256, [=] __device__(u32 i) {
    __shared__ Pair lds[8];
    if (i < 8) lds[i] = 0;
    __syncthreads();
#if defined(__gfx942__) || defined(__gfx950__) || defined(__GFX12__)
    using Global = __attribute__((address_space(1))) u32*;
    using Local = __attribute__((address_space(3))) Pair*;
    using Raw = std::conditional_t<std::is_same_v<Half, __bf16>, vec<short, 2>, Pair>;
    auto *global = (__attribute__((address_space(1))) Raw*)Global(cells + i % 8);
    auto *local = (__attribute__((address_space(3))) Raw*)Local(lds + i % 8);
    Raw operand = bit_cast<Raw>(pair(scramble(i)));
    if constexpr (std::is_same_v<Half, __bf16>)
      __builtin_amdgcn_global_atomic_fadd_v2bf16(global, operand),
          __builtin_amdgcn_ds_atomic_fadd_v2bf16(local, operand);
    else
      __builtin_amdgcn_global_atomic_fadd_v2f16(global, operand), __builtin_amdgcn_ds_atomic_fadd_v2f16(local, operand);
#else
    (void)pair;
#endif
    __syncthreads();
    if (i < 8) cells[8 + i] = bit_cast<u32>(lds[i]);
  });
  Pair wanted[8] = {};
  for (u32 i = 0; i < 256; i++) wanted[i % 8] += pair(scramble(i));
  for (u32 i = 0; i < 16; i++) expect_bits(what, i, cells[i], bit_cast<u32>(wanted[i % 8]));
}

// The compiler makes one atomic of a wave's, and hands out the results with a scan.
static void tickets_are_unique() {
  constexpr u32 count = 20000;
  u32 *next = managed<u32>(), *owners = managed<u32>(3 * count), total = 0;
  on_device(count, [=] __device__(u32 i) {
    if (i % 7 == 0) return;
    for (u32 first = atomicAdd(next, 1 + i % 3), k = 0; k <= i % 3; k++) atomicAdd(owners + first + k, 1);
  });
  for (u32 i = 0; i < count; i++) total += i % 7 ? 1 + i % 3 : 0;
  for (u32 i = 0; i < 3 * count; i++) expect_bits("owners of a ticket", i, owners[i], i < total);
}

int main() {
  unsigned_atomics<u32>(), unsigned_atomics<u64>();
  ordered_atomics<int>(), ordered_atomics<i64>(), ordered_atomics<float>(), ordered_atomics<double>();
  ATOMIC(u32, false, atomicInc(p, b), a >= b ? 0 : a + 1);
  ATOMIC(u32, false, atomicDec(p, b), a == 0 || a > b ? b : a - 1);
  ATOMIC(u64, false, __builtin_amdgcn_atomic_inc64((size_t*)p, b, __ATOMIC_RELAXED, "agent"), a >= b ? 0 : a + 1);
  ATOMIC(u64, false, __builtin_amdgcn_atomic_dec64((size_t*)p, b, __ATOMIC_RELAXED, "agent"), !a || a > b ? b : a - 1);
  ATOMIC(float, true, atomicAdd(p, b), a + b);
  ATOMIC(float, true, atomicMax(p, b), std::max(a, b));
  ATOMIC(double, true, atomicAdd_system(p, b), a + b);
  ATOMIC(u8, true, __atomic_fetch_add(p, b, __ATOMIC_RELAXED), a + b);
  ATOMIC(u16, true, __atomic_fetch_or(p, b, __ATOMIC_ACQ_REL), a | b);
  ATOMIC(_Float16, true, DIRECT(add, p, b), a + b);
  if (target() == 0x942 || target() == 0x950 || generation() == 12)
    packed_sum<_Float16>("packed f16 sum"), packed_sum<__bf16>("packed bf16 sum");
  tickets_are_unique();
  return verdict();
}
