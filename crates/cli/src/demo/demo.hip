// The kernels of `wavetank demo`, in freestanding HIP. `cargo xtask demo-kernels` compiles them to demo.hipfb.
#define KERNEL extern "C" __attribute__((global))
#define THREAD __builtin_amdgcn_workitem_id_x()
#define BLOCK_X __builtin_amdgcn_workgroup_id_x()
#define BLOCK_Y __builtin_amdgcn_workgroup_id_y()

// How many steps each point takes to escape. Lanes leave the loop at different times.
KERNEL void mandelbrot(unsigned *steps, unsigned width, unsigned limit, float left, float top, float pitch) {
  unsigned column = BLOCK_X * 64 + THREAD, row = BLOCK_Y, step = 0;
  float cx = left + column * pitch, cy = top - row * pitch;
  for (float x = 0, y = 0; step < limit && x * x + y * y <= 4; step++) {
    float next = x * x - y * y + cx;
    y = 2 * x * y + cy;
    x = next;
  }
  steps[row * width + column] = step;
}

// Each generation's matrix instruction spreads a 16 x 16 x 16 product over the lanes in its own way.
#if defined(__GFX9__)
#define MULTIPLY_ADD(a, b, c) __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, c, 0, 0, 0)
enum { INPUTS = 4, OUTPUTS = 4, ROW_PER_GROUP = 4, ROW_PER_OUTPUT = 1 };
#elif defined(__GFX11__)
#define MULTIPLY_ADD __builtin_amdgcn_wmma_f32_16x16x16_f16_w32
enum { INPUTS = 16, OUTPUTS = 8, ROW_PER_GROUP = 1, ROW_PER_OUTPUT = 2 };
#else
#define MULTIPLY_ADD __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12
enum { INPUTS = 8, OUTPUTS = 8, ROW_PER_GROUP = 8, ROW_PER_OUTPUT = 1 };
#endif

using Inputs = _Float16 __attribute__((ext_vector_type(INPUTS)));
using Outputs = float __attribute__((ext_vector_type(OUTPUTS)));

// C = A B for n x n matrices, with A and C stored by rows and B by columns. Each wave makes one tile of C.
KERNEL void matrix_product(float *c, const _Float16 *a, const _Float16 *b, unsigned n) {
  unsigned line = THREAD % 16, group = THREAD / 16, top = BLOCK_Y * 16, column = BLOCK_X * 16 + line;
  Outputs sums = 0;
  for (unsigned k = group * INPUTS % 16; k < n; k += 16)
    sums = MULTIPLY_ADD(*(const Inputs *)&a[(top + line) * n + k], *(const Inputs *)&b[column * n + k], sums);
  for (unsigned i = 0; i < OUTPUTS; i++) c[(top + group * ROW_PER_GROUP + i * ROW_PER_OUTPUT) * n + column] = sums[i];
}

// Wrong on purpose: the test should be i < n.
KERNEL void fill(unsigned *out, unsigned n) {
  unsigned i = BLOCK_X * 64 + THREAD;
  if (i <= n) out[i] = i;
}
