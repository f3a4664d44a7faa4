#pragma once

#include "backends/opencl/gl_sharing/state.hpp"

namespace backstall::opencl::gl_sharing {

// Drivers can crash at exit under a live Vulkan device, or a GL context that is current on another thread.
// The program's own exit handlers may still use the group afterwards.
void stop_at_exit(const std::shared_ptr<SharedContext>& group);

}  // namespace backstall::opencl::gl_sharing
