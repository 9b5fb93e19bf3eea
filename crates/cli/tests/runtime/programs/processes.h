// A child of `fork` has a copy of the queues, but none of the threads that serve them.

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>

template <class Work> static void in_child(Work work) {
  pid_t child = fork();
  if (child == 0) {
    work();
    exit(0);
  }
  int status;
  EQUAL(waitpid(child, &status, 0), child);
  EQUAL(status, 0);
}

CASE(forked_children) {
  size_t free, total;
  OK(hipMemGetInfo(&free, &total));
  in_child([] {
    int* number = on_device();
    append<<<1, 1>>>(number, 4);
    EQUAL(fetch(number), 4);
  });

  Gate gate;
  gate.hold(nullptr);
  in_child([] { EQUAL(hipDeviceSynchronize(), hipErrorNotInitialized); });
  in_child([] {});
  gate.open();
  OK(hipDeviceSynchronize());
}

// No work is queued, so the runtime has no threads. But a child may get a lock that the program's other thread holds.
CASE(forks_beside_calls) {
  auto allocate = [] {
    void* pointer;
    hipError_t status = hipMalloc(&pointer, 4);
    return status == hipSuccess ? hipFree(pointer) : status;
  };
  OK(allocate());
  std::atomic<bool> done = false;
  std::thread other([&] {
    while (!done) OK(allocate());
  });
  for (int child = 0; child < 40; child++) {
    in_child([&] {
      alarm(60);
      hipError_t status = allocate();
      CHECK(status == hipSuccess || status == hipErrorNotInitialized);
    });
  }
  done = true;
  other.join();
}
