#include <hip/hiprtc.h>

static hiprtcProgram rtc_program(const char* source) {
  const char *header = "#define DIGIT (BASE + 1)", *name = "digits/digit.h";
  hiprtcProgram program;
  OK(hiprtcCreateProgram(&program, source, "mine.hip", 1, &header, &name));
  return program;
}

static int run_from_image(const void* image, const char* symbol) {
  hipModule_t module;
  hipFunction_t function;
  OK(hipModuleLoadData(&module, image));
  OK(hipModuleGetFunction(&function, module, symbol));
  int* number = on_device();
  void* each[] = {&number};
  OK(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, 0, each, nullptr));
  return fetch(number);
}

CASE(rtc) {
  // With the C library's headers, this typedef would be an error. PyTorch's kernels have it.
  hiprtcProgram program = rtc_program(R"(
    #include "digits/digit.h"
    typedef long long int64_t;
    template <class T> __global__ void put(T* at) { atomicAdd(at, DIGIT + (T)__half2float(__half(sqrtf(1600)))); })");
  const char *option = "-DBASE=1", *symbol;
  OK(hiprtcAddNameExpression(program, "put<int>"));
  OK(hiprtcCompileProgram(program, 1, &option));
  OK(hiprtcGetLoweredName(program, "put<int>", &symbol));
  EQUAL(strcmp(symbol, "_Z3putIiEvPT_"), 0);
  size_t size;
  OK(hiprtcGetCodeSize(program, &size));
  std::string code(size, 0);
  OK(hiprtcGetCode(program, code.data()));
  EQUAL(run_from_image(code.data(), symbol), 42);
  OK(hiprtcDestroyProgram(&program));

  program = rtc_program("\n__global__ void wrong() { missing(); }");
  EQUAL(hiprtcCompileProgram(program, 0, nullptr), HIPRTC_ERROR_COMPILATION);
  OK(hiprtcGetProgramLogSize(program, &size));
  std::string log(size, 0);
  OK(hiprtcGetProgramLog(program, log.data()));
  EQUAL(log.find("mine.hip:2:27: error: use of undeclared identifier 'missing'"), 0);

  hiprtcLinkState link;
  OK(hiprtcLinkCreate(0, nullptr, nullptr, &link));
  for (const char* part : {"__device__ int seven() { return 7; }",
                           "__device__ int seven(); extern \"C\" __global__ void put(int* at) { *at = seven(); }"}) {
    program = rtc_program(part);
    option = "-fgpu-rdc";
    OK(hiprtcCompileProgram(program, 1, &option));
    OK(hiprtcGetBitcodeSize(program, &size));
    code.resize(size);
    OK(hiprtcGetBitcode(program, code.data()));
    OK(hiprtcLinkAddData(link, HIPRTC_JIT_INPUT_LLVM_BITCODE, code.data(), size, "", 0, nullptr, nullptr));
  }
  void* image;
  OK(hiprtcLinkComplete(link, &image, &size));
  EQUAL(run_from_image(image, "put"), 7);
}
