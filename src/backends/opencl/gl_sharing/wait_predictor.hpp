#pragma once

#include "backends/opencl/api/opencl.hpp"

// Whether a thread waits for each release as soon as it has made it. It then loses nothing if the release
// waits.
namespace backstall::opencl::gl_sharing {

// As a release returns. The event may be null.
void note_release(cl_command_queue queue, cl_event event);
bool thread_waits_after_releases();

}  // namespace backstall::opencl::gl_sharing
