// Calls of every kind, and the stack that they need.
// prints: all right

#include <new>

#include "check.h"

#define CALLED __host__ __device__ __attribute__((noinline))

constexpr u32 COUNT = 1000;

CALLED u32 fibonacci(u32 n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

CALLED u32 collatz_odd(u64 n, u32 left);
CALLED u32 collatz_even(u64 n, u32 left) {
  if (n == 1 || !left) return n;
  return 3 * (n % 2 ? collatz_odd(n, left - 1) : collatz_even(n / 2, left - 1)) ^ left;
}
CALLED u32 collatz_odd(u64 n, u32 left) { return collatz_even(3 * n + 1, left) + 1; }

// Each frame's array is reached from the frames below it.
CALLED void merge_sort(u16* items, u32 count) {
  if (count < 2) return;
  u16 merged[24];
  u32 half = count / 2;
  merge_sort(items, half), merge_sort(items + half, count - half);
  for (u32 i = 0, a = 0, b = half; i < count; i++)
    merged[i] = items[b == count || (a < half && items[a] < items[b]) ? a++ : b++];
  __builtin_memcpy(items, merged, count * sizeof *items);
}

CALLED u64 twice(u64 x) { return 2 * x; }
CALLED u64 square(u64 x) { return x * x; }
CALLED u64 by_recursion(u64 x) { return fibonacci(x % 9); }
using Step = u64 (*)(u64);
__device__ Step device_steps[] = {twice, square, by_recursion, scramble};
Step host_steps[] = {twice, square, by_recursion, scramble};

BOTH u64 follow(const Step* steps, u64 choices) {
  u64 x = choices;
  for (; choices; choices /= 4) x = steps[choices % 4](x) + 1;
  return x;
}

struct Shape {
  BOTH virtual double area() const = 0;
  BOTH virtual int corners() const { return 0; }
};
struct Tagged {
  BOTH virtual char tag() const { return 't'; }
};
struct Circle : Shape {
  float radius;
  BOTH Circle(float radius) : radius(radius) {}
  BOTH double area() const override { return 3.25 * radius * radius; }
};
struct Rectangle : Tagged, Shape {
  short width, height;
  BOTH Rectangle(short width, short height) : width(width), height(height) {}
  BOTH double area() const override { return width * height + tag(); }
  BOTH int corners() const override { return 4; }
};

CALLED double describe(const Shape& shape) { return shape.area() + shape.corners(); }

struct Large {
  u8 bytes[37];
  double reals[5];
  u32 words[40];
};

CALLED Large make_large(u32 seed) {
  Large large;
  for (u8& byte : large.bytes) byte = seed = scramble(seed);
  for (double& real : large.reals) real = seed = scramble(seed);
  for (u32& word : large.words) word = seed = scramble(seed);
  return large;
}

CALLED double pick(Large large, u32 i) { return large.bytes[i % 37] + large.reals[i % 5] + large.words[i % 40]; }

// More arguments than fit in registers.
template <class... T> CALLED u64 weigh(T... values) {
  u64 sum = 0;
  return ((sum = sum * 3 + u64(values)), ...);
}
template <size_t... n> BOTH u64 spread(u32 i, std::index_sequence<n...>) {
  return weigh(u8(i + n)..., scramble(i + n)..., float(i * n)...);
}

CALLED u32 with_alloca(u32 count) {
  auto* words = (volatile u32*)__builtin_alloca(4 * count);
  for (u32 i = 0; i < count; i++) words[i] = i * count;
  return words[count / 2] + fibonacci(count % 5) + words[count - 1];
}

// More values are alive across the call than there are registers.
BOTH u64 spill(u32 i) {
  u64 values[150], sum = 0;
#pragma unroll
  for (u32 k = 0; k < 150; k++) values[k] = twice(i + k);
#pragma unroll
  for (u32 k = 0; k < 150; k++) sum = sum * 7 + values[k * 7 % 150];
  return sum;
}

int main() {
  OK(hipDeviceSetLimit(hipLimitStackSize, 16384));
  compare("recursion", COUNT, [](u32 i) { return fibonacci(i % 13); });
  compare("mutual recursion", COUNT, [](u32 i) { return collatz_even(i + 1, 20); });
  compare("recursion with arrays", COUNT, [](u32 i) {
    u16 items[24];
    u32 count = 1 + i % 24;
    for (u32 k = 0; k < count; k++) items[k] = scramble(i + k);
    merge_sort(items, count);
    return items[i / 24 % count];
  });
  compare("function pointers", COUNT, [] __device__(u32 i) { return follow(device_steps, i * 77); },
          [](u32 i) { return follow(host_steps, i * 77); });
  compare("virtual calls", COUNT, [](u32 i) {
    alignas(Rectangle) char place[sizeof(Rectangle) + sizeof(Circle)];
    return describe(scramble(i) % 3 ? *(Shape*)new (place) Circle(i) : *new (place) Rectangle(i, -3));
  });
  compare("structs by value", COUNT, [](u32 i) { return pick(make_large(i), i); });
  compare("arguments on the stack", COUNT, [](u32 i) { return spread(i, std::make_index_sequence<14>()); });
  compare("alloca", COUNT, [](u32 i) { return with_alloca(1 + i % 50); });
  compare("spills", COUNT, [](u32 i) { return spill(i); });
  return verdict();
}
