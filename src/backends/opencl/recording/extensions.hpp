#pragma once

namespace backstall::opencl::recording {

// A recording wrapper for the driver's extension function `real`; `real` itself if we do not know `name`.
void* wrap_extension(const char* name, void* real);

}  // namespace backstall::opencl::recording
