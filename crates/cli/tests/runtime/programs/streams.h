CASE(work_is_asynchronous) {
  hipStream_t stream = new_stream();
  hipEvent_t done = new_event();
  int* number = pinned();
  Gate gate;
  gate.hold(stream);
  append<<<1, 1, 0, stream>>>(number, 1);
  OK(hipEventRecord(done, stream));
  EQUAL(hipStreamQuery(stream), hipErrorNotReady);
  EQUAL(hipStreamQuery(0), hipErrorNotReady);
  EQUAL(hipEventQuery(done), hipErrorNotReady);
  OK(hipGetLastError());
  gate.open();
  // No call into the runtime helps the work along.
  while (!__atomic_load_n(number, __ATOMIC_ACQUIRE)) std::this_thread::yield();
  OK(hipEventSynchronize(done));
  OK(hipStreamQuery(stream));
}

CASE(null_stream) {
  hipStream_t before = new_stream(), after = new_stream(), free = new_stream(hipStreamNonBlocking);
  int* number = on_device();
  Gate gate;
  gate.hold(before);
  append<<<1, 1, 0, before>>>(number, 2);
  append<<<1, 1>>>(number, 3);
  append<<<1, 1, 0, after>>>(number, 4);
  append<<<1, 1, 0, free>>>(number, 1);
  OK(hipStreamSynchronize(free));
  gate.open();
  EQUAL(fetch(number), 1234);
}

CASE(stream_for_each_thread) {
  int* number = on_device();
  Gate gate;
  gate.hold(hipStreamPerThread);
  append<<<1, 1, 0, hipStreamPerThread>>>(number, 2);
  std::thread([&] {
    append<<<1, 1, 0, hipStreamPerThread>>>(number, 1);
    OK(hipStreamSynchronize(hipStreamPerThread));
  }).join();
  gate.open();
  EQUAL(fetch(number), 12);
}

CASE(events) {
  hipStream_t first = new_stream(), second = new_stream();
  hipEvent_t start = new_event(), stop = new_event();
  int* number = on_device();
  float milliseconds;
  Gate gate;
  OK(hipEventRecord(start, first));
  OK(hipEventSynchronize(start));
  gate.hold(first);
  append<<<1, 1, 0, first>>>(number, 1);
  OK(hipEventRecord(stop, first));
  OK(hipStreamWaitEvent(second, stop));
  append<<<1, 1, 0, second>>>(number, 2);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  EQUAL(hipEventElapsedTime(&milliseconds, start, stop), hipErrorNotReady);
  gate.open();
  EQUAL(fetch(number), 12);
  OK(hipEventElapsedTime(&milliseconds, start, stop));
  CHECK(milliseconds >= 20);
  OK(hipEventElapsedTime(&milliseconds, stop, start));
  CHECK(milliseconds <= -20);
}

CASE(kernels_wait_for_other_streams) {
  int* flags = on_device(4);
  // Each kernel waits for the one that is launched after it.
  for (int index = 0; index < 3; index++) {
    hipStream_t stream = new_stream();
    wait_for<<<1, 1, 0, stream>>>(flags + index + 1);
    append<<<1, 1, 0, stream>>>(flags + index, 1);
  }
  OK(hipMemsetAsync(flags + 3, 1, 1, new_stream()));
  EQUAL(fetch(flags), 1);
}

CASE(callbacks) {
  hipStream_t stream = new_stream();
  int* number = pinned();
  append<<<1, 1, 0, stream>>>(number, 1);
  OK(hipLaunchHostFunc(stream, [](void* data) { *(int*)data = *(int*)data * 10 + 2; }, number));
  append<<<1, 1, 0, stream>>>(number, 3);
  auto callback = [](hipStream_t, hipError_t status, void* data) { *(int*)data = *(int*)data * 10 + 4 + status; };
  OK(hipStreamAddCallback(stream, callback, number, 0));
  OK(hipStreamDestroy(stream));
  EQUAL(*number, 1234);
}

CASE(pageable_copies) {
  hipStream_t stream = new_stream();
  int *number = on_device(), host = 5;
  Gate gate;
  gate.hold(stream);
  // The source is read before the call returns, and the destination written.
  OK(hipMemcpyAsync(number, &host, 4, hipMemcpyHostToDevice, stream));
  host = 0;
  gate.open();
  OK(hipMemcpyAsync(&host, number, 4, hipMemcpyDeviceToHost, stream));
  EQUAL(host, 5);
}

CASE(stream_values) {
  hipStream_t waiter = new_stream(), writer = new_stream();
  int *signal = pinned(), *number = on_device();
  OK(hipStreamWaitValue32(waiter, signal, 3, hipStreamWaitValueGte));
  append<<<1, 1, 0, waiter>>>(number, 2);
  append<<<1, 1, 0, writer>>>(number, 1);
  OK(hipStreamWriteValue32(writer, signal, 4, 0));
  EQUAL(fetch(number), 12);
}

__global__ void add_one(int* sum) { atomicAdd(sum, 1); }

CASE(many_threads) {
  int* sum = on_device();
  std::vector<std::thread> threads;
  for (int thread = 0; thread < 6; thread++) {
    threads.emplace_back([=] {
      hipStream_t stream = thread % 3 ? new_stream(thread % 3 - 1) : nullptr;
      for (int launch = 0; launch < 200; launch++) {
        add_one<<<1, 1, 0, stream>>>(sum);
        if (launch % 7 == 0) OK(hipStreamSynchronize(stream));
        if (launch % 50 == 0) OK(hipFree(on_device()));
      }
    });
  }
  for (auto& thread : threads) thread.join();
  OK(hipDeviceSynchronize());
  EQUAL(fetch(sum), 1200);
}

CASE(copies_within_the_host_wait) {
  int *from = pinned(), *to = pinned();
  append<<<1, 1>>>(from, 3);
  OK(hipMemcpyAsync(to, from, 4, hipMemcpyHostToHost, 0));
  EQUAL(*to, 3);
}

CASE(copies_can_be_made_to_wait) {
  int *from = on_device(), *to = on_device(), yes = 1;
  for (int* side : {from, to}) OK(hipPointerSetAttribute(&yes, HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS, side));
  append<<<1, 1>>>(from, 3);
  OK(hipMemcpy(to, from, 4, hipMemcpyDeviceToDevice));
  OK(hipStreamQuery(0));
}
