// Freestanding HIP with a little of everything that a code object can describe.
#define KERNEL __attribute__((global))
#define DEVICE __attribute__((device))
#define LOCAL_ID __builtin_amdgcn_workitem_id_x()

// All that the host's half needs to compile.
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);

DEVICE int table[4] = {11, 22, 33, 44};
DEVICE int *third = &table[2];
DEVICE static int unnamed[2] = {5, 6};
DEVICE int *second = &unnamed[1];
DEVICE int zeroes[1000];

DEVICE static inline void put(int *place, int value) { *place = value; }
DEVICE static inline void put_square(int *place, int value) { put(place, value * value); }

KERNEL void squares(int *out, char offset, double scale) {
  put_square(out + LOCAL_ID, LOCAL_ID * scale + offset + __builtin_amdgcn_workgroup_size_x());
}

template <int BYTES, int THREADS> KERNEL __attribute__((amdgpu_flat_work_group_size(1, THREADS))) void staged(char *data) {
  __attribute__((shared)) volatile char stage[BYTES];
  stage[LOCAL_ID] = data[__builtin_amdgcn_workgroup_id_z()];
  data[__builtin_amdgcn_workitem_id_y()] = stage[data[1]];
}
template KERNEL void staged<20000, 128>(char *);
template KERNEL void staged<40000, 256>(char *);
template KERNEL void staged<1024, 768>(char *);

DEVICE __attribute__((noinline)) int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
extern "C" KERNEL void recursive(int *n) { *n = fibonacci(*n); }

extern "C" KERNEL __attribute__((amdgpu_flat_work_group_size(1, 256))) void hungry() {
#ifdef __HIP_DEVICE_COMPILE__
  asm volatile("" ::: "v150");
#endif
}
