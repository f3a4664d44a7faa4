// Stops the fix's GL workers and Vulkan devices when the process exits.

#pragma once

#include <memory>

#include "backends/opencl/gl_sharing/shared_objects.hpp"

namespace backstall::opencl::gl_sharing {

// A driver can crash at exit if a Vulkan device is still alive, or if a GL context is current on another
// thread. So an exit handler closes the one and parks the other. The context stays usable for the program's
// own exit handlers. Tests: the checks `exits_while_acquired` and `shares_in_an_exit_handler` in
// tests/sharing/lifetimes.cpp.
void stop_at_exit(const std::shared_ptr<SharedContext>& context);

}  // namespace backstall::opencl::gl_sharing
