// The kernel of the stored profiles. It has a loop, an inlined call, bank conflicts and scattered loads.
#define THREAD __builtin_amdgcn_workitem_id_x()

__attribute__((device)) static float twice(float x) { return 2 * x + 1; }

extern "C" __attribute__((global)) void column(float *x, unsigned rounds) {
  __attribute__((shared)) float tile[64 * 32];
#pragma nounroll
  do {
    tile[32 * THREAD] = x[4 * THREAD];
    __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "workgroup");
    x[THREAD] = twice(tile[32 * (THREAD ^ 1)]);
  } while (--rounds);
}
