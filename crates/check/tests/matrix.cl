// Each matrix instruction before each kind of consumer, so that the compiler pads every pair with s_nop.
#define VECTOR(name, type, n) typedef type name __attribute__((ext_vector_type(n)));
VECTOR(f4, float, 4) VECTOR(f16, float, 16) VECTOR(f32, float, 32) VECTOR(f2, float, 2) VECTOR(d4, double, 4)
VECTOR(i4, int, 4) VECTOR(i8, int, 8) VECTOR(i16, int, 16) VECTOR(h4, _Float16, 4) VECTOR(h8, _Float16, 8)
VECTOR(s2, short, 2) VECTOR(s4, short, 4)

#define KERNEL(name, A, C, body) kernel void name(global C *out, global A *in) { \
    int lane = __builtin_amdgcn_workitem_id_x(); A a = in[lane], b = in[lane + 64]; C c = out[lane]; \
    body; out[lane] = c; }
#define KERNELS(name, A, C, product) \
  KERNEL(name##_stored, A, C, c = product) \
  KERNEL(name##_scaled, A, C, c = product; c = c * c) \
  KERNEL(name##_summed, A, C, c = product; c = product) \
  KERNEL(name##_chained, A, C, c = product; __builtin_memcpy(&a, &c, sizeof a < sizeof c ? sizeof a : sizeof c); c = product)
#define MFMA(name, A, C) KERNELS(name, A, C, __builtin_amdgcn_mfma_##name(a, b, c, 0, 0, 0))

MFMA(f32_4x4x1f32, float, f4)
MFMA(f32_16x16x4f32, float, f4)
MFMA(f32_32x32x2f32, float, f16)
MFMA(f32_4x4x4f16, h4, f4)
MFMA(f32_16x16x4f16, h4, f16)
MFMA(f32_16x16x16f16, h4, f4)
MFMA(f32_32x32x4f16, h4, f32)
MFMA(f32_32x32x8f16, h4, f16)
#if defined(__gfx908__) || defined(__gfx90a__)
MFMA(f32_16x16x8bf16, s2, f4)
MFMA(i32_32x32x8i8, int, i16)
#else
MFMA(i32_16x16x32_i8, long, i4)
MFMA(f32_32x32x16_fp8_bf8, long, f16)
KERNELS(sparse, h4, f4, __builtin_amdgcn_smfmac_f32_16x16x32_f16(a, __builtin_shufflevector(b, a, 0, 1, 2, 3, 4, 5, 6, 7), c, lane, 0, 0))
#endif
#ifndef __gfx908__
MFMA(f32_16x16x16bf16_1k, s4, f4)
MFMA(f64_4x4x4f64, double, double)
MFMA(f64_16x16x4f64, double, d4)
#endif
#ifdef __gfx942__
MFMA(f32_16x16x8_xf32, f2, f4)
#endif
#ifdef __gfx950__
MFMA(f32_16x16x32_f16, h8, f4)
MFMA(f32_32x32x16_f16, h8, f16)
KERNELS(fp8, i8, f4, __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(a, b, c, 0, 4, 0, lane, 0, lane))
KERNELS(fp4, i8, f16, __builtin_amdgcn_mfma_scale_f32_32x32x64_f8f6f4(a, b, c, 4, 4, 0, lane, 0, lane))
#endif
