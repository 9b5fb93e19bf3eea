// These cases need two devices.

#include <hip/hip_cooperative_groups.h>

__device__ int own_count;
__managed__ int shared_count;

__global__ void count_both() {
  own_count++;
  shared_count++;
}

CASE(two_devices) {
  int count, value, *first = on_device();
  OK(hipGetDeviceCount(&count));
  EQUAL(count, 2);
  count_both<<<1, 1>>>();
  OK(hipDeviceSynchronize());
  Gate gate;
  gate.hold(0);

  // The first device's null stream is held up, and the second's is not.
  OK(hipSetDevice(1));
  size_t free, total;
  OK(hipMemGetInfo(&free, &total));
  EQUAL(free, total);
  int* second = on_device();
  count_both<<<1, 1>>>();
  count_both<<<1, 1>>>();
  OK(hipMemcpyFromSymbol(&value, HIP_SYMBOL(own_count), 4));
  EQUAL(value, 2);
  EQUAL(shared_count, 3);
  hipPointerAttribute_t about;
  OK(hipPointerGetAttributes(&about, second));
  EQUAL(about.device, 1);
  gate.open();

  append<<<1, 1>>>(first, 1);
  OK(hipDeviceEnablePeerAccess(0, 0));
  EQUAL(hipDeviceEnablePeerAccess(0, 0), hipErrorPeerAccessAlreadyEnabled);
  append<<<1, 1>>>(first, 2);
  OK(hipDeviceSynchronize());

  // A copy between devices comes after the work of both.
  OK(hipSetDevice(0));
  OK(hipLaunchHostFunc(0, [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(20)); }, nullptr));
  append<<<1, 1>>>(first, 3);
  OK(hipSetDevice(1));
  OK(hipMemcpyPeer(second, 1, first, 0, 4));
  EQUAL(fetch(second), 123);
  OK(hipDeviceReset());
  EQUAL(fetch(first), 123);
}

__global__ void pass_between_grids(int* slots) {
  auto all = cooperative_groups::this_multi_grid();
  slots[all.thread_rank()] = all.grid_rank() + 1;
  all.sync();
  slots[all.size() + all.thread_rank()] = slots[all.size() - 1 - all.thread_rank()];
}

CASE(grids_on_two_devices) {
  int* slots = pinned(512);
  void* each[] = {&slots};
  hipLaunchParams launches[2];
  for (int device = 0; device < 2; device++) {
    OK(hipSetDevice(device));
    launches[device] = {(void*)pass_between_grids, dim3(2), dim3(64), each, 0, new_stream()};
  }
  OK(hipLaunchCooperativeKernelMultiDevice(launches, 2, 0));
  OK(hipStreamSynchronize(launches[0].stream));
  for (int rank = 0; rank < 256; rank++) EQUAL(slots[256 + rank], rank < 128 ? 2 : 1);
}

CASE(card) {
  hipDeviceProp_t card;
  OK(hipGetDeviceProperties(&card, 0));
  printf("%s, %s, %d units, %zu GiB\n", card.name, card.gcnArchName, card.multiProcessorCount, card.totalGlobalMem >> 30);
}
