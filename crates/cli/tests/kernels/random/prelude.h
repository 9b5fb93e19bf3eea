// What random kernels are made of. It compiles, freestanding, for the GPU and for the host, with -fwrapv. Each function
// has one defined result for every input, save for the sign and payload of a NaN.

#include "shared.h"

#ifdef __HIP_DEVICE_COMPILE__
#define FUNCTION __attribute__((device)) static
#define SHARED __attribute__((shared))
#else
#define FUNCTION static
#define SHARED static
#endif
#define CALLED FUNCTION __attribute__((noinline))
#define GENERIC template <class T> FUNCTION inline
#define EACH(name) __builtin_elementwise_##name

template <class T, int N> using vec = T __attribute__((ext_vector_type(N)));
template <class T> struct Shape { using Element = T; enum { length = 0 }; };
template <class T, int N> struct Shape<vec<T, N>> { using Element = T; enum { length = N }; };
template <class T> using Element = typename Shape<T>::Element;

template <int bytes> struct Unsigned;
template <> struct Unsigned<1> { using Type = u8; };
template <> struct Unsigned<2> { using Type = u16; };
template <> struct Unsigned<4> { using Type = u32; };
template <> struct Unsigned<8> { using Type = u64; };
template <class T> using Bits = typename Unsigned<sizeof(T)>::Type;
template <class T> constexpr int width = 8 * sizeof(Element<T>);
template <class T> constexpr bool is_float = __is_floating_point(Element<T>);

struct Item {
  const Inputs* inputs;
  u64* results;
  u32 id, local, group;
};

GENERIC T load(const Item& item, u32 index) {
  const void* place;
  if constexpr (is_float<T>) place = item.inputs->Column<Element<T>>::values + index % INPUTS;
  else place = item.inputs->Column<Bits<Element<T>>>::values + index % INPUTS;
  T value;
  __builtin_memcpy(&value, (const Element<T>*)place, sizeof value);
  return value;
}

GENERIC T one_nan(T a) { return a != a ? T(__builtin_nanf("")) : a; }
GENERIC T from_bits(Bits<T> bits) { return one_nan(__builtin_bit_cast(T, bits)); }

GENERIC u64 bits_of(T a) {
  if constexpr (Shape<T>::length) {
    u64 all = 0;
    for (int i = 0; i < Shape<T>::length; i++) all = __builtin_rotateleft64(all, width<T> - 1) ^ bits_of(a[i]);
    return all;
  } else if constexpr (is_float<T>) {
    return a != a ? Bits<T>(-1) : __builtin_bit_cast(Bits<T>, a);
  } else {
    return Bits<T>(a);
  }
}

// Each line has its own result, so the first that differs points at the fault.
#define KEEP(...) (item.results[__LINE__ * ITEMS + item.id] = bits_of(__VA_ARGS__))

GENERIC T low_bits(T count) { return count & T(width<T> - 1); }
GENERIC bool divides(T a, T b) { return b && !(T(-1) < 0 && b == T(-1) && a == T(1ul << (width<T> - 1))); }
GENERIC T quotient(T a, T b) { return divides(a, b) ? a / b : a; }
GENERIC T remainder(T a, T b) { return divides(a, b) ? a % b : b; }
GENERIC T leading_zeros(T a) { return __builtin_clzg(Bits<T>(a), width<T>); }
GENERIC T trailing_zeros(T a) { return __builtin_ctzg(Bits<T>(a), -1); }
GENERIC T difference(T a, T b) { return a > b ? a - b : b - a; }
GENERIC T swap_bytes(T a) { return __builtin_bswap64(Bits<T>(a)) >> (64 - width<T>); }
GENERIC T high_product(T a, T b) { return (unsigned __int128)a * (unsigned __int128)b >> width<T>; }
GENERIC T sum_and_carry(T a, T b, T c) { return __builtin_add_overflow(a, b, &a) ? T(a + c) : a; }
GENERIC T difference_and_borrow(T a, T b, T c) { return c - __builtin_sub_overflow(a, b, &a) + a; }
GENERIC T product_or(T a, T b, T c) { return __builtin_mul_overflow(a, b, &a) ? c : a; }
GENERIC T narrowed(T a, int bits) { return T(a << (width<T> - bits)) >> (width<T> - bits); }

// C leaves open which zero these give.
GENERIC T lesser(T a, T b) { return EACH(minnum)(a, b) + T(0); }
GENERIC T greater(T a, T b) { return EACH(maxnum)(a, b) + T(0); }
GENERIC T with_sign(T a, T b) { return EACH(copysign)(a, b == b ? b : T(1)); }

GENERIC T fused(T a, T b, T c) {
#ifndef __HIP_DEVICE_COMPILE__
  // The host has no half-precision FMA, and single precision would round twice.
  if constexpr (__is_same(T, f16)) return __builtin_fma(a, b, c);
  else if constexpr (width<T> == 16) {
    for (int i = 0; i < Shape<T>::length; i++) a[i] = fused(a[i], b[i], c[i]);
    return a;
  } else
#endif
  return EACH(fma)(a, b, c);
}

GENERIC T scaled(T a, i32 exponent) {
  if constexpr (width<T> == 64) return __builtin_ldexp(a, exponent);
  else return __builtin_ldexpf(a, exponent);
}

GENERIC T mantissa_plus_exponent(T a) {
  if (!__builtin_isfinite(a)) return a;
  int exponent;
  T mantissa = width<T> == 64 ? T(__builtin_frexp(a, &exponent)) : T(__builtin_frexpf(a, &exponent));
  return mantissa + T(exponent);
}

template <class To, class From> FUNCTION inline To convert(From a) {
  if constexpr (is_float<From> && !is_float<To>) {
    // Rounding may raise the limit by one, which `<` makes up for.
    constexpr bool is_signed = Element<To>(-1) < 0;
    constexpr Element<From> limit = ~0ul >> (64 - width<To> + is_signed);
    a = a < limit && a > (is_signed ? -limit : Element<From>(-1)) ? a : From(1);
  }
  if constexpr (Shape<To>::length) return __builtin_convertvector(a, To);
  else return a;
}

GENERIC T inserted(T vector, u32 index, Element<T> element) {
  vector[index % Shape<T>::length] = element;
  return vector;
}

GENERIC T swapped(T vector) {
  vector.xy = vector.yx;
  return vector;
}

// The compiler cannot tell which memory `place` is in.
template <class T> CALLED T exchange(T* place, T value) {
  T old = *place;
  *place = value;
  return old;
}

FUNCTION inline void run(const Item& item);

#ifdef __HIP_DEVICE_COMPILE__
extern "C" __attribute__((global, amdgpu_flat_work_group_size(GROUP_SIZE, GROUP_SIZE))) void
kernel(const Inputs* __restrict inputs, u64* __restrict results) {
  u32 local = __builtin_amdgcn_workitem_id_x(), group = __builtin_amdgcn_workgroup_id_x();
  run({inputs, results, group * GROUP_SIZE + local, local, group});
}
#else
extern "C" void kernel(const Inputs* inputs, u64* results) {
  for (u32 id = 0; id < ITEMS; id++) run({inputs, results, id, id % GROUP_SIZE, id / GROUP_SIZE});
}
#endif
