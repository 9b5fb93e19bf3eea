#include <hip/hip_ext.h>
#include <sys/mman.h>

static std::string read_file(const char* path) {
  std::string bytes;
  FILE* file = fopen(path, "rb");
  for (int byte; (byte = getc(file)) != EOF;) bytes += char(byte);
  return bytes;
}

static void use_module(hipModule_t module) {
  hipFunction_t function;
  OK(hipModuleGetFunction(&function, module, "number_items"));
  struct {
    int* items;
    char step;
  } packed = {on_device(128), 2};
  void* each[] = {&packed.items, &packed.step};
  OK(hipModuleLaunchKernel(function, 2, 1, 1, 64, 1, 1, 0, 0, each, nullptr));
  EQUAL(fetch(packed.items + 127), 354);

  int* variable;
  OK(hipModuleGetGlobal((void**)&variable, nullptr, module, "base"));
  OK(hipMemsetD32(variable, 1000, 1));
  size_t size = sizeof packed;
  void* extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &packed, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size, HIP_LAUNCH_PARAM_END};
  OK(hipModuleLaunchKernel(function, 1, 1, 1, 64, 1, 1, 0, 0, nullptr, extra));
  CHECK(fetch(packed.items + 63) == 1126 && fetch(packed.items + 64) == 228);
  OK(hipModuleGetGlobal((void**)&variable, nullptr, module, "calls"));
  EQUAL(fetch(variable), 2);

  // Its grid counts work-items, so the last workgroup is partial.
  OK(hipExtModuleLaunchKernel(function, 70, 1, 1, 64, 1, 1, 0, 0, each, nullptr));
  CHECK(fetch(packed.items + 69) == 1138 && fetch(packed.items + 70) == 240);
  OK(hipModuleUnload(module));
  EQUAL(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, 0, each, nullptr), hipErrorInvalidHandle);
}

// Arguments: module.hip, compiled.
CASE(modules) {
  hipModule_t module;
  OK(hipModuleLoad(&module, arguments[0]));
  use_module(module);
  // The image need not outlive the call.
  OK(hipModuleLoadData(&module, read_file(arguments[0]).data()));
  use_module(module);
}

// Copies bytes to just before a page that cannot be read.
static char* before_guard(const std::string& bytes) {
  size_t size = (bytes.size() / 4096 + 1) * 4096;
  char* pages = (char*)mmap(nullptr, size + 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages + size, 4096, PROT_NONE);
  return (char*)memcpy(pages + size - bytes.size(), bytes.data(), bytes.size());
}

// Arguments: module.hip, compiled.
CASE(damaged_images) {
  std::string image = read_file(arguments[0]);
  hipModule_t module;
  OK(hipModuleLoadData(&module, before_guard(image)));
  for (size_t size = 1; size < image.size() - 8; size += size / 4 + 1) {
    EQUAL(hipModuleLoadData(&module, before_guard(image.substr(0, size))), hipErrorInvalidImage);
  }
  // Much damage to a header is harmless, but none may crash the host.
  for (size_t at = 0; at < 200; at++) {
    std::string damaged = image;
    damaged[at] ^= 0x90;
    hipError_t status = hipModuleLoadData(&module, before_guard(damaged));
    CHECK(status == hipSuccess || status == hipErrorInvalidImage || status == hipErrorNoBinaryForGpu);
  }
}

// Arguments: module.hip, compiled for another target.
CASE(module_for_another_target) {
  hipModule_t module;
  EQUAL(hipModuleLoad(&module, arguments[0]), hipErrorNoBinaryForGpu);
}

// To be run on a target that the program was not built for.
CASE(program_for_another_target) {
  append<<<1, 1>>>(on_device(), 1);
  EQUAL(hipGetLastError(), hipErrorNoBinaryForGpu);
}
