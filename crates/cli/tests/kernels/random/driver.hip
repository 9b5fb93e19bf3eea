// usage: driver HOST_LIBRARY CODE_OBJECT LINES SEED
// Runs a random kernel of LINES lines on the host and on the GPU, and prints the first lines whose results differ.

#include <dlfcn.h>
#include <hip/hip_runtime.h>

#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

#include "shared.h"

#define OK(call) ((call) == hipSuccess || (puts("failed: " #call), exit(2), false))

static std::mt19937_64 bits;

template <class T> static T integer() {
  u64 power = 1ul << bits() % (8 * sizeof(T));
  u64 kinds[] = {bits(), bits(), bits() % power, bits() % 9, power, power - 1, power + 1};
  u64 value = kinds[bits() % std::size(kinds)];
  return bits() % 3 ? value : -value;
}

// Values near the edges of a format: those of its range, and ties between neighbours.
template <class T> static T real(int precision, int max_exponent) {
  auto near = [&](int exponent) {
    u64 fraction = integer<u64>() % (1ul << (precision - 1));
    return std::ldexp(1 + std::ldexp(fraction, 1 - precision), exponent);
  };
  double usual = near(bits() % 12 - 6), smallest = std::ldexp(1, 2 - max_exponent - precision);
  double edges[] = {0, 0, 1, INFINITY, NAN, smallest, near(max_exponent), near(1 - max_exponent)};
  double kinds[] = {usual, usual, usual, bits() % 64 / 2.0, near(bits() % 66), edges[bits() % std::size(edges)],
                    near(-max_exponent - bits() % precision), near(bits() % (2 * max_exponent) - max_exponent)};
  double value = kinds[bits() % std::size(kinds)];
  return bits() % 2 ? value : -value;
}

template <class T, class Make> static void fill(Column<T>& column, Make make) {
  for (T& value : column.values) value = make();
}

int main(int, char** arguments) {
  bits.seed(atol(arguments[4]));
  Inputs* inputs;
  OK(hipMallocManaged(&inputs, sizeof *inputs));
  fill<u8>(*inputs, integer<u8>);
  fill<u16>(*inputs, integer<u16>);
  fill<u32>(*inputs, integer<u32>);
  fill<u64>(*inputs, integer<u64>);
  fill<f16>(*inputs, [] { return real<f16>(11, 15); });
  fill<f32>(*inputs, [] { return real<f32>(24, 127); });
  fill<f64>(*inputs, [] { return real<f64>(53, 1023); });

  const u64 unwritten = 0x5555555555555555;
  size_t lines = atol(arguments[3]) + 1;
  std::vector<u64> wanted(lines * ITEMS, unwritten);
  void* library = dlopen(arguments[1], RTLD_NOW);
  if (!library) return puts(dlerror()), 2;
  ((void (*)(Inputs*, u64*))dlsym(library, "kernel"))(inputs, wanted.data());

  u64* found;
  hipModule_t module;
  hipFunction_t kernel;
  void* parameters[] = {&inputs, &found};
  OK(hipMallocManaged(&found, 8 * wanted.size()));
  std::fill_n(found, wanted.size(), unwritten);
  OK(hipModuleLoad(&module, arguments[2]));
  OK(hipModuleGetFunction(&kernel, module, "kernel"));
  OK(hipModuleLaunchKernel(kernel, GROUPS, 1, 1, GROUP_SIZE, 1, 1, 0, nullptr, parameters, nullptr));
  OK(hipDeviceSynchronize());

  int wrong_lines = 0;
  for (size_t line = 0; line < lines && wrong_lines < 5; line++) {
    u64 *first = found + line * ITEMS, *last = first + ITEMS;
    auto [a, b] = std::mismatch(first, last, &wanted[line * ITEMS]);
    if (a != last) printf("line %zu, work-item %td: %#lx, not %#lx\n", line, a - first, *a, *b), wrong_lines++;
  }
  size_t results = wanted.size() - std::count(wanted.begin(), wanted.end(), unwritten);
  printf("%zu results\n", results);
  return wrong_lines || !results;
}
