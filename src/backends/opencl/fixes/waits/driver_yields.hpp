// Puts a driver's thread to sleep when it does nothing but yield its core.
//
// NVIDIA's driver 580 has a thread that loops on sched_yield once GL objects have been acquired.
// Test: test_fixes.Waits.test_a_yielding_driver_thread_sleeps, on a test driver that does the same.

#pragma once

#include "backends/opencl/state/fix_options.hpp"
#include "backends/opencl/state/state_tracker.hpp"

namespace backstall::opencl::fixes {

// Replaces one yield. It yields while there may be work for the thread, and then sleeps for ever longer,
// until the program's next command. `serves_opencl` says that the thread was started inside an OpenCL call.
void yield_or_sleep(const StateTracker& tracker, const FixOptions& options, bool serves_opencl);

}  // namespace backstall::opencl::fixes
