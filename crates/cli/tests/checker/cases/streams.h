// Kernels and copies in several streams.

__global__ void add_one(int *out, const int *in) {
  out[threadIdx.x] = in[threadIdx.x] + 1;
}

inline hipStream_t new_stream(unsigned flags = hipStreamNonBlocking) {
  hipStream_t stream;
  CHECK(hipStreamCreateWithFlags(&stream, flags));
  return stream;
}

CASE(streams_without_an_event)
template <bool BUG> bool run() {
  hipStream_t first = new_stream(), second = new_stream();
  int *data = filled(64), *out = blank(64);
  hipEvent_t done;
  CHECK(hipEventCreate(&done));
  add_one<<<1, 64, 0, first>>>(data, data); // BUG: global-race
  CHECK(hipEventRecord(done, first));
  if (!BUG) CHECK(hipStreamWaitEvent(second, done));
  add_one<<<1, 64, 0, second>>>(out, data);
  return at(out) == 2;
}
END(streams_without_an_event)

CASE(copy_in_another_stream)
template <bool BUG> bool run() {
  hipStream_t first = new_stream(), second = BUG ? new_stream() : first;
  int *data = filled(64), *out = blank(64), *source = filled(64, 5);
  CHECK(hipMemcpyAsync(data, source, 256, hipMemcpyDeviceToDevice, first)); // BUG: global-race
  add_one<<<1, 64, 0, second>>>(out, data);
  return at(out) == 6;
}
END(copy_in_another_stream)

CASE(freed_in_another_stream)
template <bool BUG> bool run() {
  hipStream_t first = new_stream(), second = BUG ? new_stream() : first;
  int *data, *out = blank(64);
  CHECK(hipMallocAsync(&data, 256, first));
  CHECK(hipMemsetAsync(data, 0, 256, first));
  CHECK(hipStreamSynchronize(first));
  add_one<<<1, 64, 0, first>>>(out, data);
  CHECK(hipFreeAsync(data, second)); // BUG: use-after-free
  return at(out) == 1;
}
END(freed_in_another_stream)

CASE(every_way_to_order_streams)
template <bool BUG> bool run() {
  hipStream_t free[] = {new_stream(), new_stream()}, blocking = new_stream(0);
  int *data = filled(128);
  hipEvent_t done;
  CHECK(hipEventCreate(&done));
  add_one<<<1, 64>>>(data, data);
  add_one<<<1, 64, 0, blocking>>>(data, data);
  add_one<<<1, 64>>>(data, data);
  CHECK(hipStreamSynchronize(nullptr));
  add_one<<<1, 64, 0, free[0]>>>(data, data);
  add_one<<<1, 64, 0, free[1]>>>(data + 64, data + 64);
  while (hipStreamQuery(free[0]) != hipSuccess) {}
  add_one<<<1, 64, 0, free[1]>>>(data, data);
  CHECK(hipEventRecord(done, free[1]));
  CHECK(hipEventSynchronize(done));
  add_one<<<1, 64, 0, free[0]>>>(data, data + 64);
  CHECK(hipStreamDestroy(free[0]));
  add_one<<<1, 64, 0, blocking>>>(data, data);
  return at(data) == 3;
}
END(every_way_to_order_streams)

CASE(kernel_waits_for_another_stream)
__global__ void consume(int *data, int *flag) {
  while (!__hip_atomic_load(flag, __ATOMIC_ACQUIRE, AGENT)) {}
  data[64 + threadIdx.x] = data[threadIdx.x];
}
__global__ void announce(int *flag) { __hip_atomic_store(flag, 1, __ATOMIC_RELEASE, AGENT); }
template <bool BUG> bool run() {
  hipStream_t first = new_stream(), second = new_stream();
  int *data = filled(128), *flag = filled(1);
  consume<<<1, 64, 0, first>>>(data, flag);
  usleep(50000);
  add_one<<<1, 64, 0, second>>>(data, data);
  announce<<<1, 1, 0, second>>>(flag);
  return at(data, 64) == 1;
}
END(kernel_waits_for_another_stream)

CASE(pool_gives_the_block_again)
template <bool BUG> bool run() {
  hipStream_t stream = new_stream();
  int *old, *data, *out = blank(64);
  CHECK(hipMallocAsync(&old, 256, stream));
  CHECK(hipFreeAsync(old, stream)); // BUG: use-after-free
  CHECK(hipMallocAsync(&data, 256, stream));
  CHECK(hipMemsetAsync(data, 0, 256, stream));
  add_one<<<1, 64, 0, stream>>>(out, BUG ? old : data);
  return at(out) == 1;
}
END(pool_gives_the_block_again)

CASE(branches_of_a_graph)
template <bool BUG> bool run() {
  hipStream_t main = new_stream(), side = new_stream();
  int *data = filled(128), *out = blank(64);
  hipEvent_t fork, join;
  hipGraph_t graph;
  hipGraphExec_t executable;
  CHECK(hipEventCreate(&fork));
  CHECK(hipEventCreate(&join));
  CHECK(hipStreamBeginCapture(main, hipStreamCaptureModeGlobal));
  add_one<<<1, 128, 0, main>>>(data, data);
  CHECK(hipEventRecord(fork, main));
  CHECK(hipStreamWaitEvent(side, fork));
  add_one<<<1, 64, 0, main>>>(data, data);
  add_one<<<1, 64, 0, side>>>(data + 64, BUG ? data : data + 64);
  CHECK(hipEventRecord(join, side));
  CHECK(hipStreamWaitEvent(main, join));
  add_one<<<1, 64, 0, main>>>(out, data + 32);
  CHECK(hipStreamEndCapture(main, &graph));
  CHECK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  for (int launch = 0; launch < 2; launch++) CHECK(hipGraphLaunch(executable, main)); // BUG: global-race
  return at(out, 63) == 5;
}
END(branches_of_a_graph)
