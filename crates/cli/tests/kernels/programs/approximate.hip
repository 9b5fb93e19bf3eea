// Executes one approximate instruction, in two kernels, and branches round another.
// prints: all right

#include "check.h"

int main() {
  bool* never = managed<bool>();
  auto root = [](u32 i) { return float(i); };
  compare("root", 600, [] __device__(u32 i) { return __builtin_amdgcn_sqrtf(i * i); }, root);
  auto either = [=] __device__(u32 i) {
    float x = __builtin_amdgcn_sqrtf(i * i);
    if (*never) asm volatile("v_sin_f32 %0, %0" : "+v"(x));
    return x;
  };
  compare("root again", 600, either, root);
  return verdict();
}
