static hipGraphExec_t instantiate(hipGraph_t graph) {
  hipGraphExec_t executable;
  OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  return executable;
}

static hipGraph_t capture_append(int* number, int digit) {
  hipStream_t stream = new_stream();
  hipGraph_t graph;
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  append<<<1, 1, 0, stream>>>(number, digit);
  OK(hipStreamEndCapture(stream, &graph));
  return graph;
}

CASE(capture) {
  hipStream_t origin = new_stream(), side = new_stream();
  hipEvent_t fork = new_event(), join = new_event();
  int *number = on_device(), *other = on_device(), input = 0, output = 0;
  hipGraph_t graph;
  OK(hipStreamBeginCapture(origin, hipStreamCaptureModeGlobal));
  OK(hipMemcpyAsync(number, &input, 4, hipMemcpyHostToDevice, origin));
  OK(hipEventRecord(fork, origin));
  OK(hipStreamWaitEvent(side, fork));
  append<<<1, 1, 0, side>>>(number, 2);
  append<<<1, 1, 0, origin>>>(other, 1);
  OK(hipEventRecord(join, side));
  OK(hipStreamWaitEvent(origin, join));
  OK(hipMemcpyWithStream(&output, number, 4, hipMemcpyDeviceToHost, origin));
  hipStreamCaptureStatus status;
  OK(hipStreamIsCapturing(side, &status));
  EQUAL(status, hipStreamCaptureStatusActive);
  OK(hipStreamEndCapture(origin, &graph));
  EQUAL(fetch(other), 0);

  size_t nodes, edges;
  OK(hipGraphGetNodes(graph, nullptr, &nodes));
  OK(hipGraphGetEdges(graph, nullptr, nullptr, &edges));
  CHECK(nodes == 4 && edges == 4);
  hipGraphExec_t executable = instantiate(graph);
  OK(hipGraphDestroy(graph));
  for (input = 5; input < 8; input++) {
    OK(hipGraphLaunch(executable, side));
    OK(hipStreamSynchronize(side));
    EQUAL(output, input * 10 + 2);
  }
  EQUAL(fetch(other), 111);
}

CASE(capture_rules) {
  hipStream_t origin = new_stream(), side = new_stream();
  hipEvent_t fork = new_event();
  int* number = on_device();
  hipGraph_t graph;
  auto spoils = [&](hipError_t wanted, auto call) {
    OK(hipStreamBeginCapture(origin, hipStreamCaptureModeGlobal));
    EQUAL(call(), wanted);
    EQUAL(hipStreamEndCapture(origin, &graph), hipErrorStreamCaptureInvalidated);
    CHECK(!graph);
  };
  spoils(hipErrorStreamCaptureUnsupported, [&] { return hipStreamSynchronize(origin); });
  spoils(hipErrorStreamCaptureUnsupported, [&] { return hipStreamQuery(side); });
  spoils(hipErrorStreamCaptureUnsupported, [&] { return hipFree(number); });
  spoils(hipErrorStreamCaptureImplicit, [&] { return hipMemset(number, 0, 4); });

  OK(hipStreamBeginCapture(origin, hipStreamCaptureModeRelaxed));
  OK(hipMalloc(&number, 4));
  OK(hipEventRecord(fork, origin));
  OK(hipStreamWaitEvent(side, fork));
  append<<<1, 1, 0, side>>>(number, 1);
  EQUAL(hipStreamEndCapture(side, &graph), hipErrorStreamCaptureUnmatched);
  EQUAL(hipStreamEndCapture(origin, &graph), hipErrorStreamCaptureUnjoined);
}

CASE(built_graph) {
  int *number = pinned(), digit = 3;
  hipGraph_t graph, clone;
  hipGraphNode_t kernel, child, host, clear;
  OK(hipGraphCreate(&graph, 0));
  // The nodes are added against the order that they must run in.
  void* each[] = {&number, &digit};
  hipKernelNodeParams launch = {dim3(1), nullptr, (void*)append, dim3(1), each, 0};
  OK(hipGraphAddKernelNode(&kernel, graph, nullptr, 0, &launch));
  hipMemsetParams fill = {number, 4, 1, 0, 0, 1};
  OK(hipGraphAddMemsetNode(&clear, graph, nullptr, 0, &fill));
  hipHostNodeParams call = {[](void* data) { ++*(int*)data; }, number};
  OK(hipGraphAddHostNode(&host, graph, &clear, 1, &call));
  OK(hipGraphAddChildGraphNode(&child, graph, &host, 1, capture_append(number, 2)));
  OK(hipGraphAddDependencies(graph, &child, &kernel, 1));
  digit = 4;

  auto run = [&](hipGraphExec_t executable) {
    OK(hipGraphLaunch(executable, 0));
    return fetch(number);
  };
  hipGraphExec_t executable = instantiate(graph);
  EQUAL(run(executable), 123);
  OK(hipGraphExecKernelNodeSetParams(executable, kernel, &launch));
  EQUAL(run(executable), 124);
  OK(hipGraphNodeSetEnabled(executable, kernel, 0));
  EQUAL(run(executable), 12);
  OK(hipGraphKernelNodeGetParams(kernel, &launch));
  EQUAL(*(int*)launch.kernelParams[1], 3);
  OK(hipGraphClone(&clone, graph));
  EQUAL(run(instantiate(clone)), 123);

  OK(hipGraphAddDependencies(graph, &kernel, &clear, 1));
  EQUAL(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0), hipErrorInvalidValue);
}

CASE(graph_update) {
  int* number = on_device();
  hipGraphExec_t executable = instantiate(capture_append(number, 1));
  hipGraph_t other = capture_append(number, 2);
  hipGraphNode_t node;
  hipGraphExecUpdateResult result;
  OK(hipGraphLaunch(executable, 0));
  OK(hipGraphExecUpdate(executable, other, &node, &result));
  OK(hipGraphLaunch(executable, 0));
  EQUAL(fetch(number), 12);
  OK(hipGraphAddEmptyNode(&node, other, nullptr, 0));
  EQUAL(hipGraphExecUpdate(executable, other, &node, &result), hipErrorGraphExecUpdateFailure);
  EQUAL(result, hipGraphExecUpdateErrorTopologyChanged);

  auto copy = [&](int* to, int* from, hipMemcpyKind kind) {
    OK(hipGraphCreate(&other, 0));
    OK(hipGraphAddMemcpyNode1D(&node, other, nullptr, 0, to, from, 4, kind));
    return other;
  };
  executable = instantiate(copy(number, pinned(), hipMemcpyHostToDevice));
  other = copy(pinned(), number, hipMemcpyDeviceToHost);
  EQUAL(hipGraphExecUpdate(executable, other, &node, &result), hipErrorGraphExecUpdateFailure);
  EQUAL(result, hipGraphExecUpdateErrorParametersChanged);
}

CASE(user_objects) {
  int destroyed = 0;
  hipUserObject_t object;
  OK(hipUserObjectCreate(&object, &destroyed, [](void* count) { ++*(int*)count; }, 1, hipUserObjectNoDestructorSync));
  hipGraph_t graph = capture_append(on_device(), 1);
  OK(hipGraphRetainUserObject(graph, object, 1, hipGraphUserObjectMove));
  hipGraphExec_t executable = instantiate(graph);
  OK(hipGraphDestroy(graph));
  Gate gate;
  gate.hold(0);
  OK(hipGraphLaunch(executable, 0));
  OK(hipGraphExecDestroy(executable));
  EQUAL(destroyed, 0);
  gate.open();
  OK(hipDeviceSynchronize());
  EQUAL(destroyed, 1);
}

CASE(node_attributes) {
  int *number = on_device(), digit = 7;
  void* each[] = {&number, &digit};
  hipGraph_t graph;
  hipGraphNode_t node;
  OK(hipGraphCreate(&graph, 0));
  hipGraphNodeParams tagged = {hipGraphNodeTypeKernel};
  tagged.kernel = {dim3(1), nullptr, (void*)append, dim3(1), each, 0};
  OK(hipGraphAddNode(&node, graph, nullptr, 0, &tagged));
  hipKernelNodeAttrValue value;
  value.cooperative = 1;
  OK(hipGraphKernelNodeSetAttribute(node, hipKernelNodeAttributeCooperative, &value));
  tagged.kernel.gridDim = dim3(1 << 20);
  EQUAL(hipGraphKernelNodeSetParams(node, &tagged.kernel), hipErrorCooperativeLaunchTooLarge);
  OK(hipGraphLaunch(instantiate(graph), 0));
  EQUAL(fetch(number), 7);
  OK(hipGraphDebugDotPrint(graph, "/dev/stdout", 0));
}

CASE(copy_nodes) {
  int *number = on_device(), result = 0;
  hipGraph_t graph = capture_append(number, 5);
  hipGraphNode_t kernel, copy;
  size_t one = 1;
  OK(hipGraphGetNodes(graph, &kernel, &one));
  EQUAL(hipGraphAddMemcpyNode1D(&copy, graph, &kernel, 1, &result, number, 0, hipMemcpyDefault), hipErrorInvalidValue);
  OK(hipGraphAddMemcpyNode1D(&copy, graph, &kernel, 1, &result, number, 4, hipMemcpyDeviceToHost));
  EQUAL(hipGraphMemcpyNodeSetParams1D(copy, number, number, 4, hipMemcpyDefault), hipErrorInvalidValue);
  EQUAL(hipGraphMemcpyNodeSetParams1D(copy, &result, number, 4, hipMemcpyDeviceToDevice), hipErrorInvalidValue);
  hipGraphExec_t executable = instantiate(graph);
  hipMemcpy3DParms box;
  OK(hipGraphMemcpyNodeGetParams(copy, &box));
  box.srcPtr.pitch = 2;
  EQUAL(hipGraphExecMemcpyNodeSetParams(executable, copy, &box), hipErrorInvalidValue);
  EQUAL(hipGraphExecMemcpyNodeSetParams1D(executable, copy, &result, number, 4, hipMemcpyDefault), hipErrorInvalidValue);
  // The copy is into pageable memory, so the launch waits for it.
  OK(hipGraphLaunch(executable, 0));
  EQUAL(result, 5);
  OK(hipGraphDestroyNode(copy));
  EQUAL(hipGraphNodeSetEnabled(executable, copy, 0), hipErrorInvalidValue);
  EQUAL(hipGraphInstantiateWithFlags(&executable, graph, 10), hipErrorInvalidValue);
}
