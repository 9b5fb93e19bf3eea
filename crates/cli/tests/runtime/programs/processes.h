// A child of `fork` has a copy of the queues, but none of the threads that serve them.

#include <sys/wait.h>
#include <unistd.h>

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
