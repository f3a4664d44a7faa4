// Records extension functions, which the program calls through the driver's own pointers and not the stack.

#pragma once

#include "backends/opencl/recording/forced_profiling_layer.hpp"
#include "backends/opencl/recording/recorder.hpp"

namespace backstall::opencl::recording {

// A recording wrapper for the driver's extension function `real`, or `real` itself if `name` is unknown.
// A wrapper is a plain C function, so all wrappers of a process use the objects of the latest call.
void* wrap_extension(Recorder& recorder, ForcedProfilingLayer& forced_profiling, const char* name,
                     void* real);

}  // namespace backstall::opencl::recording
