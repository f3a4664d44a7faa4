// A scenario for the commands `compare` and `run`, which measures a device whose transfers matter.

#include "tests/cuda/scenario.hpp"

namespace scenario::commands {

// Says whether any bytes were staged, so its output shows whether the fix `transfers` acted.
SCENARIO(tells_of_staging) {
  const Memory device(32 * kMebibyte);
  const Memory host(device.size(), Memory::kPageable);
  for (int round = 0; round < 3; ++round) check(cuMemcpyHtoD_v2(device.address(), host.data(), host.size()));
  say("staged", test_cuda::count("pinned bytes") > 0 ? 1 : 0);
}

}  // namespace scenario::commands
