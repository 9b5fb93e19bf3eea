// The ten programs of this folder and their fixed twins, in one program, which compiles ten times as fast.
// usage: all NAME bug|fixed
#include <hip/hip_runtime.h>
#include <cstdio>
#include <string>

namespace bug {
#include "each.h"
}
#define FIXED
namespace fixed {
#include "each.h"
}

int main(int, char **argv) { return std::string(argv[2]) == "bug" ? bug::run(argv[1]) : fixed::run(argv[1]); }
