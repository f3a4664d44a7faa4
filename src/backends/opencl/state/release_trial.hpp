// Times the program's releases, to learn whether this driver's releases block.

#pragma once

#include "backends/opencl/state/state_tracker.hpp"

namespace backstall::opencl {

// Makes the last release of `memory`, which was used on `device` and has `work` pending. If the device's
// behaviour is in doubt, the release is a trial.
cl_int release_and_learn(const StateTracker& tracker, cl_mem memory, const ContextState& context,
                         DeviceState& device, const policies::PendingWork& work);

}  // namespace backstall::opencl
