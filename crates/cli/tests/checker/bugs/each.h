// Each program in a namespace of its own.
namespace barrier_divergence {
#include "barrier-divergence.hip"
}
namespace global_race {
#include "global-race.hip"
}
namespace hang {
#include "hang.hip"
}
namespace hazard {
#include "hazard.hip"
}
namespace lds_out_of_bounds {
#include "lds-out-of-bounds.hip"
}
namespace lds_race {
#include "lds-race.hip"
}
namespace missing_wait {
#include "missing-wait.hip"
}
namespace out_of_bounds {
#include "out-of-bounds.hip"
}
namespace uninitialized {
#include "uninitialized.hip"
}
namespace use_after_free {
#include "use-after-free.hip"
}

int run(std::string name) {
  if (name == "barrier-divergence") return barrier_divergence::main();
  if (name == "global-race") return global_race::main();
  if (name == "hang") return hang::main();
  if (name == "hazard") return hazard::main();
  if (name == "lds-out-of-bounds") return lds_out_of_bounds::main();
  if (name == "lds-race") return lds_race::main();
  if (name == "missing-wait") return missing_wait::main();
  if (name == "out-of-bounds") return out_of_bounds::main();
  if (name == "uninitialized") return uninitialized::main();
  if (name == "use-after-free") return use_after_free::main();
  return 2;
}
