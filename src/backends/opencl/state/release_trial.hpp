#pragma once

#include "backends/opencl/state/ledger.hpp"

namespace backstall::opencl {

// What stands between an object and the end of its last release. Compute it with the ledger locked.
struct ReleaseOutlook {
  explicit ReleaseOutlook(const MemoryState& memory);

  DeviceState* device = nullptr;  // Null if the object was never used.
  bool uses_pending = false;      // As far as we know.
  bool uses_are_newest = false;   // Nothing was enqueued behind any of them.
  bool other_work_pending = false;

  // By what was measured of this driver.
  [[nodiscard]] bool would_block() const;
};

// Makes the last release of `memory`, and learns from it whether this driver's releases wait.
cl_int release_on_trial(cl_mem memory, const ContextState& context, const ReleaseOutlook& outlook);

bool wants_release_trial(const ReleaseOutlook& outlook);

}  // namespace backstall::opencl
