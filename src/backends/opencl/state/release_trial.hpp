// Times one of the program's releases, to learn whether this driver's releases block.

#pragma once

#include "backends/opencl/state/state_tracker.hpp"

namespace backstall::opencl {

// Makes the last release of `memory`, which was used on `device` and has `work` pending.
cl_int release_as_trial(const StateTracker& tracker, cl_mem memory, const ContextState& context,
                        DeviceState& device, const policies::PendingWork& work);

}  // namespace backstall::opencl
