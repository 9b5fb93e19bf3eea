#include <sys/resource.h>

__device__ int table[4] = {1, 2, 3, 4};
__constant__ int factor;
__managed__ int shared_counter = 40;

__global__ void scale_table() { table[threadIdx.x] *= factor; }
__global__ void count() { atomicAdd(&shared_counter, 1); }

CASE(copies) {
  int host[4] = {1, 2, 3, 4}, *a = on_device(4), *b = on_device(4);
  OK(hipMemcpy(a, host, sizeof host, hipMemcpyHostToDevice));
  OK(hipMemcpy(b + 1, a, 12, hipMemcpyDeviceToDevice));
  OK(hipMemsetD16((hipDeviceptr_t)(b + 3), 0x0102, 2));
  OK(hipMemset(b, 0x301, 2));
  OK(hipMemcpy(host, b, sizeof host, hipMemcpyDefault));
  CHECK(host[0] == 0x0101 && host[1] == 1 && host[2] == 2 && host[3] == 0x01020102);
  OK(hipMemcpy(nullptr, nullptr, 0, hipMemcpyDefault));
}

CASE(boxes) {
  char host[] = "abcdefghijkl", back[13] = {};
  hipPitchedPtr box;
  OK(hipMalloc3D(&box, make_hipExtent(4, 3, 3)));
  OK(hipMemset3D(box, '.', make_hipExtent(4, 3, 3)));
  hipMemcpy3DParms copy = {};
  copy.srcPtr = make_hipPitchedPtr(host, 3, 3, 2);
  copy.dstPtr = box;
  copy.dstPos = make_hipPos(1, 1, 1);
  copy.extent = make_hipExtent(2, 2, 2);
  copy.kind = hipMemcpyHostToDevice;
  OK(hipMemcpy3D(&copy));
  char* last_slice = (char*)box.ptr + 6 * box.pitch;
  OK(hipMemset2D(last_slice + 3, box.pitch, '#', 1, 2));
  OK(hipMemcpy2D(back, 4, last_slice, box.pitch, 4, 3, hipMemcpyDeviceToHost));
  EQUAL(strcmp(back, "...#.gh#.jk."), 0);
}

CASE(variables) {
  int three = 3, back[2];
  size_t size;
  OK(hipMemcpyToSymbol(HIP_SYMBOL(factor), &three, 4));
  scale_table<<<1, 4>>>();
  OK(hipMemcpyFromSymbol(back, HIP_SYMBOL(table), 8, 8));
  CHECK(back[0] == 9 && back[1] == 12);
  OK(hipGetSymbolSize(&size, HIP_SYMBOL(table)));
  EQUAL(size, 16);
}

CASE(managed) {
  EQUAL(shared_counter, 40);
  shared_counter++;
  count<<<1, 2>>>();
  OK(hipDeviceSynchronize());
  EQUAL(shared_counter, 43);

  int* number;
  OK(hipMallocManaged(&number, 4));
  *number = 1;
  OK(hipMemAdvise(number, 4, hipMemAdviseSetReadMostly, 0));
  OK(hipMemPrefetchAsync(number, 4, 0));
  append<<<1, 1>>>(number, 2);
  OK(hipDeviceSynchronize());
  EQUAL(*number, 12);
}

CASE(pointer_kinds) {
  int *device = on_device(8), *host = pinned(), own = 1;
  hipPointerAttribute_t about;
  OK(hipPointerGetAttributes(&about, device + 7));
  CHECK(about.type == hipMemoryTypeDevice && about.devicePointer == device + 7 && !about.hostPointer);
  OK(hipPointerGetAttributes(&about, host));
  CHECK(about.type == hipMemoryTypeHost && about.hostPointer == host);
  OK(hipPointerGetAttributes(&about, &own));
  EQUAL(about.type, hipMemoryTypeUnregistered);

  OK(hipHostRegister(&own, 4, 0));
  OK(hipHostRegister(&own, 4, 0));
  append<<<1, 1>>>(&own, 2);
  OK(hipHostUnregister(&own));
  EQUAL(own, 12);
}

CASE(stream_ordered_memory) {
  hipStream_t stream = new_stream();
  int *number, *result = pinned();
  size_t before, after;
  Gate gate;
  OK(hipMemGetInfo(&before, nullptr));
  gate.hold(stream);
  OK(hipMallocAsync((void**)&number, 4, stream));
  OK(hipMemsetD32Async(number, 4, 1, stream));
  append<<<1, 1, 0, stream>>>(number, 2);
  OK(hipMemcpyAsync(result, number, 4, hipMemcpyDeviceToHost, stream));
  OK(hipFreeAsync(number, stream));
  gate.open();
  OK(hipStreamSynchronize(stream));
  EQUAL(*result, 42);
  OK(hipMemGetInfo(&after, nullptr));
  EQUAL(after, before);
}

CASE(huge_allocation) {
  size_t count = 16ull << 30;
  int* huge;
  OK(hipMalloc(&huge, count * 4));
  for (size_t at : {size_t(0), count / 2, count - 1}) append<<<1, 1>>>(huge + at, 7);
  EQUAL(fetch(huge + count - 1), 7);
  OK(hipMemset(huge + 1, 0, count * 4 - 4));
  CHECK(fetch(huge) == 7 && fetch(huge + count / 2) == 0 && fetch(huge + count - 1) == 0);
  rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  CHECK(usage.ru_maxrss < 100 << 10);
  OK(hipFree(huge));
}
