// Self-checking uses of the HIP runtime. The first argument names the case to run, and the rest are its own.
// All are in one translation unit, since each unit takes seconds to compile.

#include "harness.h"

#include "bad_input.h"
#include "device.h"
#include "faults.h"
#include "graphs.h"
#include "memory.h"
#include "modules.h"
#include "peers.h"
#include "pools.h"
#include "processes.h"
#include "rtc.h"
#include "services.h"
#include "streams.h"

int main(int, char** argv) {
  arguments = argv + 2;
  cases().at(argv[1])();
  puts("ok");
}
