static size_t pool_count(hipMemPool_t pool, hipMemPoolAttr attribute) {
  uint64_t value;
  OK(hipMemPoolGetAttribute(pool, attribute, &value));
  return value;
}

CASE(pools) {
  hipMemPoolProps properties = {hipMemAllocationTypePinned, hipMemHandleTypeNone, {hipMemLocationTypeDevice, 0}};
  properties.maxSize = 3000;
  hipMemPool_t pool;
  OK(hipMemPoolCreate(&pool, &properties));
  hipStream_t stream = new_stream(hipStreamNonBlocking), other = new_stream(hipStreamNonBlocking);
  int *first, *second, *third, *result = pinned();
  Gate gate;
  gate.hold(stream);
  OK(hipMallocFromPoolAsync((void**)&first, 1000, pool, stream));
  OK(hipFreeAsync(first, stream));
  // Only the stream that freed it can have it before that has happened.
  OK(hipMallocFromPoolAsync((void**)&second, 1000, pool, other));
  OK(hipMallocFromPoolAsync((void**)&third, 1000, pool, stream));
  CHECK(second != first && third == first);
  EQUAL(hipMallocFromPoolAsync((void**)&first, 1001, pool, stream), hipErrorOutOfMemory);
  OK(hipMemsetD32Async(third, 4, 1, stream));
  append<<<1, 1, 0, stream>>>(third, 2);
  OK(hipMemcpyAsync(result, third, 4, hipMemcpyDeviceToHost, stream));
  OK(hipFreeAsync(third, stream));
  EQUAL(pool_count(pool, hipMemPoolAttrUsedMemCurrent), 1000);
  EQUAL(pool_count(pool, hipMemPoolAttrReservedMemCurrent), 2000);

  uint64_t threshold = 1000;
  OK(hipMemPoolSetAttribute(pool, hipMemPoolAttrReleaseThreshold, &threshold));
  gate.open();
  OK(hipStreamSynchronize(stream));
  EQUAL(*result, 42);
  EQUAL(pool_count(pool, hipMemPoolAttrReservedMemCurrent), 2000);
  OK(hipMemPoolTrimTo(pool, 0));
  OK(hipFree(second));
  EQUAL(pool_count(pool, hipMemPoolAttrReservedMemCurrent), 0);
  EQUAL(pool_count(pool, hipMemPoolAttrUsedMemHigh), 2000);
}

CASE(pools_follow_events) {
  hipStream_t stream = new_stream(hipStreamNonBlocking), other = new_stream(hipStreamNonBlocking);
  hipEvent_t freed = new_event();
  void *first, *second;
  Gate gate;
  gate.hold(stream);
  OK(hipMallocAsync(&first, 4, stream));
  OK(hipFreeAsync(first, stream));
  OK(hipEventRecord(freed, stream));
  OK(hipStreamWaitEvent(other, freed));
  OK(hipMallocAsync(&second, 4, other));
  gate.open();
  EQUAL(second, first);
}

CASE(reused_blocks_are_there_at_once) {
  hipMemPool_t pool;
  uint64_t threshold = 4;
  OK(hipDeviceGetDefaultMemPool(&pool, 0));
  OK(hipMemPoolSetAttribute(pool, hipMemPoolAttrReleaseThreshold, &threshold));
  hipStream_t stream = new_stream(hipStreamNonBlocking), held = new_stream(hipStreamNonBlocking);
  int *first, *second;
  Gate gate;
  OK(hipMallocAsync((void**)&first, 4, stream));
  OK(hipFreeAsync(first, stream));
  OK(hipStreamSynchronize(stream));
  gate.hold(held);
  OK(hipMallocAsync((void**)&second, 4, held));
  EQUAL(second, first);
  append<<<1, 1, 0, stream>>>(second, 1);
  OK(hipStreamSynchronize(stream));
  gate.open();
}

CASE(use_of_pooled_memory) {
  int* number;
  OK(hipMallocAsync((void**)&number, 4, 0));
  OK(hipFreeAsync(number, 0));
  append<<<1, 1>>>(number, 1);
  EQUAL(hipDeviceSynchronize(), hipErrorIllegalAddress);
}

__global__ void store_four(int* at) {
  typedef int four __attribute__((ext_vector_type(4), aligned(4)));
  *(four*)at = {1, 2, 3, 4};
}

CASE(virtual_memory) {
  hipMemAllocationProp properties = {hipMemAllocationTypePinned, hipMemHandleTypePosixFileDescriptor};
  properties.location = {hipMemLocationTypeDevice, 0};
  hipMemAccessDesc grant = {properties.location, hipMemAccessFlagsProtReadWrite};
  size_t page;
  OK(hipMemGetAllocationGranularity(&page, &properties, hipMemAllocationGranularityMinimum));
  char* base;
  OK(hipMemAddressReserve((void**)&base, 3 * page, 1 << 21, nullptr, 0));
  EQUAL((size_t)base % (1 << 21), 0);
  hipMemGenericAllocationHandle_t pieces[3];
  OK(hipMemCreate(&pieces[0], page, &properties, 0));
  OK(hipMemCreate(&pieces[1], page, &properties, 0));
  int descriptor;
  OK(hipMemExportToShareableHandle(&descriptor, pieces[1], hipMemHandleTypePosixFileDescriptor, 0));
  OK(hipMemImportFromShareableHandle(&pieces[2], &descriptor, hipMemHandleTypePosixFileDescriptor));
  for (int index = 0; index < 3; index++) {
    OK(hipMemMap(base + index * page, page, 0, pieces[index], 0));
    EQUAL(hipMemMap(base + index * page, page, 0, pieces[index], 0), hipErrorInvalidValue);
    OK(hipMemSetAccess(base + index * page, page, &grant, 1));
    OK(hipMemRelease(pieces[index]));
  }

  // One store and one copy, each across two pieces.
  int *seam = (int*)(base + page) - 2, seen[4];
  store_four<<<1, 1>>>(seam);
  OK(hipMemcpy(seen, seam, sizeof seen, hipMemcpyDeviceToHost));
  CHECK(seen[0] == 1 && seen[3] == 4);
  EQUAL(fetch((int*)(base + 2 * page)), 3);
  OK(hipMemUnmap(base + page, page));
  EQUAL(hipMemset(base + page, 0, 4), hipErrorInvalidValue);
  EQUAL(fetch((int*)(base + 2 * page)), 3);
  OK(hipMemAddressFree(base, 3 * page));
}

static size_t graph_memory() {
  size_t used;
  OK(hipDeviceGetGraphMemAttribute(0, hipGraphMemAttrUsedMemCurrent, &used));
  return used;
}

CASE(graph_memory) {
  hipStream_t stream = new_stream();
  hipGraph_t graph;
  hipGraphExec_t executable;
  int* number;
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  OK(hipMallocAsync((void**)&number, 4, stream));
  OK(hipMemsetD32Async(number, 4, 1, stream));
  append<<<1, 1, 0, stream>>>(number, 2);
  OK(hipStreamEndCapture(stream, &graph));
  executable = instantiate(graph);
  EQUAL(graph_memory(), 0);
  OK(hipGraphLaunch(executable, stream));
  EQUAL(fetch(number), 42);
  EQUAL(graph_memory(), 4);
  EQUAL(hipGraphLaunch(executable, stream), hipErrorInvalidValue);
  OK(hipFree(number));
  EQUAL(hipFree(number), hipErrorInvalidValue);
  EQUAL(graph_memory(), 0);
  OK(hipGraphExecDestroy(executable));

  OK(hipGraphInstantiateWithFlags(&executable, graph, hipGraphInstantiateFlagAutoFreeOnLaunch));
  OK(hipGraphLaunch(executable, stream));
  OK(hipGraphLaunch(executable, stream));
  OK(hipGraphExecDestroy(executable));
  OK(hipGraphDestroy(graph));
  EQUAL(fetch(number), 42);
}
