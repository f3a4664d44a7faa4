// On Windows every OpenCL loader is hooked, and a second one is noted before its first call is passed on.

#include "backends/opencl/tracking/unseen_calls.hpp"

namespace backstall::opencl {

// Listing the modules would find nothing more, and would wait for any thread that is inside a DllMain.
bool look_for_unseen_calls() { return has_unseen_calls(); }

}  // namespace backstall::opencl
